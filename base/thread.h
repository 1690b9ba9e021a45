/* Helper threads, and the descriptors through which threads wake each other. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>

#include "base/error.h"

/* Starts a thread with a small stack and every signal blocked. `name` shows in profiles. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                 struct error *err);

/* A descriptor that is readable from wakeup_send until wakeup_clear, or -1 with `err` filled. */
int wakeup_open(struct error *err);
void wakeup_send(int fd);
void wakeup_clear(int fd);

#endif
