/* Helper threads, and the descriptors through which threads wake each other. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

#include "base/error.h"

/* Starts a thread with a small stack and every signal blocked. `name` shows in profiles. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                 struct error *err);

/* A thread that returns once `quit_fd` is readable. A zeroed one is closed. */
struct worker {
    pthread_t thread;
    int quit_fd;
    bool is_open;
    bool is_running;
};

/* Opens `quit_fd`. */
int worker_open(struct worker *worker, struct error *err);
int worker_start(struct worker *worker, const char *name, void *(*run)(void *), void *argument,
                 struct error *err);
/* Ends the thread, if it was started, and waits for it. */
void worker_close(struct worker *worker);

/* A descriptor that is readable from wakeup_send until wakeup_clear, or -1 with `err` filled. */
int wakeup_open(struct error *err);
void wakeup_send(int fd);
void wakeup_clear(int fd);

#endif
