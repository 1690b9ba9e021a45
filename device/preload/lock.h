/* A lock that knows its holder and is free when zeroed, so that a fork can wipe it. */
#ifndef DEVICE_PRELOAD_LOCK_H
#define DEVICE_PRELOAD_LOCK_H

#include <stdbool.h>
#include <stdint.h>

#define LOCK_HAS_WAITERS UINT32_C(0x80000000)

struct lock {
    uint32_t word; /* the holder's tid, and LOCK_HAS_WAITERS */
};

/* The slow halves of the two below. They keep errno. */
void lock_wait(struct lock *lock, uint32_t tid);
void lock_wake(struct lock *lock);

static inline void lock_take(struct lock *lock, uint32_t tid)
{
    uint32_t seen = 0;

    if (!__atomic_compare_exchange_n(&lock->word, &seen, tid, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED))
        lock_wait(lock, tid);
}

static inline void lock_release(struct lock *lock)
{
    if (__atomic_exchange_n(&lock->word, 0, __ATOMIC_RELEASE) & LOCK_HAS_WAITERS)
        lock_wake(lock);
}

static inline bool lock_is_held_by(const struct lock *lock, uint32_t tid)
{
    return (__atomic_load_n(&lock->word, __ATOMIC_RELAXED) & ~LOCK_HAS_WAITERS) == tid;
}

#endif
