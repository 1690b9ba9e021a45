#include "base/thread.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    STACK_BYTES = 256 * 1024
};

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                 struct error *err)
{
    pthread_attr_t attributes;
    sigset_t all;
    sigset_t before;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int failure = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);

    if (failure != 0)
        return error_set(err, "cannot start a thread: %s; free some memory or raise ulimit -u",
                         strerror(failure));
    pthread_setname_np(*thread, name);
    return 0;
}

int worker_open(struct worker *worker, struct error *err)
{
    worker->quit_fd = wakeup_open(err);
    worker->is_open = worker->quit_fd >= 0;
    return worker->is_open ? 0 : -1;
}

int worker_start(struct worker *worker, const char *name, void *(*run)(void *), void *argument,
                 struct error *err)
{
    worker->is_running = thread_start(&worker->thread, name, run, argument, err) == 0;
    return worker->is_running ? 0 : -1;
}

void worker_close(struct worker *worker)
{
    if (worker->is_running) {
        wakeup_send(worker->quit_fd);
        pthread_join(worker->thread, NULL);
    }
    if (worker->is_open)
        close(worker->quit_fd);
    *worker = (struct worker){ 0 };
}

int wakeup_open(struct error *err)
{
    const int fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

    if (fd < 0)
        return error_set(err, "cannot open a descriptor: %s; raise ulimit -n", strerror(errno));
    return fd;
}

void wakeup_send(int fd)
{
    eventfd_write(fd, 1);
}

void wakeup_clear(int fd)
{
    eventfd_t count = 0;

    eventfd_read(fd, &count);
}
