/* This process's tie to the recorder. It begins at the first hook, and anew after a fork. */
#ifndef DEVICE_PRELOAD_SESSION_H
#define DEVICE_PRELOAD_SESSION_H

#include <signal.h>
#include <stddef.h>

#include "device/preload/counter.h"
#include "device/preload/link.h"
#include "device/preload/lock.h"
#include "device/preload/shared.h"

#define EXPORTED __attribute__((visibility("default")))
/* Any other model of thread-local storage may allocate. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
/* The stack pointer of the present function's caller, and the address that it returns to. */
#define CALLER_SP() ((uintptr_t)__builtin_dwarf_cfa())
#define CALLER_PC() ((uintptr_t)__builtin_return_address(0))

/* A fork leaves it zeroed in the child. */
struct session_gate {
    uint32_t is_open; /* hooks need not call session_attend */
    bool has_begun;
    struct lock lock;
    struct lock heap_lock;
};

struct session {
    struct session_gate *gate;
    struct shared_header *header; /* never NULL */
    uint32_t serial;              /* above 0, and higher in a child than in its parent */
    uint32_t pid;
};

struct session_thread {
    uint32_t serial; /* of the session that knows it; 0 while it holds the session's lock */
    uint32_t tid;
    uint32_t number; /* of its entry, or 0 when there was no room for one */
    bool is_named;   /* the entry is its own */
    bool is_locking;
};

extern struct session session;
extern THREAD_LOCAL struct session_thread session_thread;

/* The slow half of session_traces. */
uint32_t session_attend(void);

/* The traces that are on, as enum shared_trace. Every hook starts here. They are all off for a hook
 * that the library itself has set off. */
static inline uint32_t session_traces(void)
{
    if (!__atomic_load_n(&session.gate->is_open, __ATOMIC_ACQUIRE) ||
        session_thread.serial != session.serial)
        return session_attend();
    return __atomic_load_n(&session.header->traces, __ATOMIC_RELAXED);
}

/* What session_lock changed. */
struct session_hold {
    sigset_t signals;
    uint32_t serial;
    int cancel_state;
    int cause;
};

/* Guards all that is done only once for an address, a stack or a thread. No signal handler or
 * cancellation can come in between, and errno is kept. It cannot be taken twice. */
void session_lock(struct session_hold *hold);
void session_unlock(const struct session_hold *hold);

/* These need the lock. A recorder that has gone ends all traces. */
enum link_result session_ask(enum preload_request_kind kind, uint64_t address,
                             struct preload_reply *reply);
/* Copies an entry, whose kind is set, to the shared memory. NULL when that is full. */
void *session_append(const void *entry, size_t size, uint32_t *number);
/* The rest of the shared memory should be kept for short stacks. */
bool session_is_short_of_room(void);

void session_note_trouble(enum shared_trouble trouble);
/* Code may have been unmapped; the next hook will ask. */
void session_note_unloading(void);
/* For pthread_atfork, where the kernel cannot wipe the gate. */
void session_note_fork(void);

/* Whether the thread is in a handler on its alternate signal stack, and where that lies. */
bool session_is_on_signal_stack(uintptr_t *low, uintptr_t *high);
/* A hook whose caller had `hook_sp` has not finished, and now one is called with `sp`. True when a
 * signal handler must have jumped out of the first; false when it may still be running. */
bool session_hook_was_left(uintptr_t hook_sp, uintptr_t sp);

uint64_t session_now_ns(void);

static inline uint64_t session_ticks(void)
{
    return session.header->has_counter ? counter_read() : session_now_ns();
}

#endif
