#include "device/preload/lock.h"

#include <errno.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The 32-bit processors that came after 2018 have only this one. */
#ifndef SYS_futex
#define SYS_futex SYS_futex_time64
#endif

/* From linux/futex.h, which musl's compilers may lack. */
enum {
    WAIT_PRIVATELY = 128,
    WAKE_PRIVATELY = 129,
};

enum {
    SPINS = 200
};

static void futex(struct lock *lock, int operation, uint32_t value)
{
    const int cause = errno;

    syscall(SYS_futex, &lock->word, operation, value, NULL);
    errno = cause;
}

static bool replace(struct lock *lock, uint32_t seen, uint32_t wanted)
{
    return __atomic_compare_exchange_n(&lock->word, &seen, wanted, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

void lock_wait(struct lock *lock, uint32_t tid)
{
    for (unsigned i = 0; i < SPINS; i++) {
        if (__atomic_load_n(&lock->word, __ATOMIC_RELAXED) == 0 && replace(lock, 0, tid))
            return;
    }
    while (!replace(lock, 0, tid | LOCK_HAS_WAITERS)) {
        const uint32_t seen = __atomic_load_n(&lock->word, __ATOMIC_RELAXED);
        if (seen != 0 && replace(lock, seen, seen | LOCK_HAS_WAITERS))
            futex(lock, WAIT_PRIVATELY, seen | LOCK_HAS_WAITERS);
    }
}

void lock_wake(struct lock *lock)
{
    futex(lock, WAKE_PRIVATELY, 1);
}
