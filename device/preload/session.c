#include "device/preload/session.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "device/preload/life.h"
#include "device/preload/store.h"

#ifndef MADV_WIPEONFORK
#define MADV_WIPEONFORK 18
#endif

static struct session_gate first_gate;
static struct shared_header no_recorder;

struct session session = { .gate = &first_gate, .header = &no_recorder };
THREAD_LOCAL struct session_thread session_thread;

/* The part of the shared file that is being filled. A parent's parts stay mapped in its child,
 * since a signal handler can fork in the middle of a hook. */
static struct room {
    char *next;
    uint32_t offset; /* of `next` in the file */
    uint32_t end;
    bool is_full;
    uint32_t counts[ENTRY_KINDS];
    uint32_t other_threads; /* the entry of all threads that have none of their own */
} room;

/* The lock */

void session_lock(struct session_hold *hold)
{
    sigset_t all;

    hold->cause = errno;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &hold->signals);
    hold->serial = session_thread.serial;
    session_thread.serial = 0;
    session_thread.is_locking = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &hold->cancel_state);
    lock_take(&session.gate->lock, 1);
}

void session_unlock(const struct session_hold *hold)
{
    lock_release(&session.gate->lock);
    pthread_setcancelstate(hold->cancel_state, NULL);
    session_thread.is_locking = false;
    session_thread.serial = hold->serial;
    errno = hold->cause;
    pthread_sigmask(SIG_SETMASK, &hold->signals, NULL);
}

/* The recorder and the shared memory */

void session_note_trouble(enum shared_trouble trouble)
{
    __atomic_fetch_or(&session.header->troubles, trouble, __ATOMIC_RELAXED);
}

static enum link_result ask(enum preload_request_kind kind, uint64_t address,
                            struct preload_reply *reply, int *fd)
{
    if (__atomic_load_n(&session.header->traces, __ATOMIC_RELAXED) == 0)
        return LINK_GONE;

    const enum link_result result = link_ask(kind, address, reply, fd);
    if (result == LINK_GONE) {
        session_note_trouble(TROUBLE_CUT_OFF);
        __atomic_store_n(&session.header->traces, 0, __ATOMIC_RELAXED);
    }
    return result;
}

enum link_result session_ask(enum preload_request_kind kind, uint64_t address,
                             struct preload_reply *reply)
{
    return ask(kind, address, reply, NULL);
}

static bool map_part(int fd, const struct preload_reply *reply)
{
    void *part = mmap(NULL, (size_t)(reply->end - reply->start), PROT_READ | PROT_WRITE, MAP_SHARED,
                      fd, (off_t)reply->start);

    close(fd);
    if (part == MAP_FAILED)
        return false;
    room.next = part;
    room.offset = (uint32_t)reply->start;
    room.end = (uint32_t)reply->end;
    return true;
}

static bool find_more_room(void)
{
    struct preload_reply reply;
    int fd = -1;

    if (room.is_full)
        return false;
    const enum link_result result = ask(REQUEST_ROOM, room.end, &reply, &fd);
    room.is_full = result == LINK_REFUSED;
    return result == LINK_GRANTED && map_part(fd, &reply);
}

void *session_append(const void *entry, size_t size, uint32_t *number)
{
    const uint32_t *kind = entry;

    if (size > room.end - room.offset && !find_more_room())
        return NULL;

    void *copy = memcpy(room.next, entry, size);
    room.next += size;
    room.offset += (uint32_t)size;
    *number = ++room.counts[*kind];
    __atomic_store_n(&session.header->used, room.offset, __ATOMIC_RELEASE);
    return copy;
}

bool session_is_short_of_room(void)
{
    const bool is_short = room.offset > session.header->limit / 4 * 3;

    if (is_short)
        session_note_trouble(TROUBLE_SHORT_OF_ROOM);
    return is_short;
}

/* Beginning */

static void open_gate(void)
{
    const int cause = errno;
    struct session_gate *first = &first_gate;
    struct session_gate *gate =
        mmap(NULL, sizeof *gate, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (gate != MAP_FAILED) {
        /* Unlike pthread_atfork, this sees a raw clone too. It needs Linux 4.14. */
        madvise(gate, sizeof *gate, MADV_WIPEONFORK);
        __atomic_compare_exchange_n(&session.gate, &first, gate, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE);
    }
    errno = cause;
}

void session_note_fork(void)
{
    if (session.pid != (uint32_t)getpid())
        *session.gate = (struct session_gate){ 0 };
}

static void begin(void)
{
    struct preload_reply reply;
    int fd = -1;
    /* The child of a process that missed blocks has them too. */
    const bool has_unknown_blocks = session.header->missed_blocks > 0;

    session.gate->has_begun = true;
    session.serial++;
    session.pid = (uint32_t)getpid();
    session.header = &no_recorder;
    room = (struct room){ 0 };
    store_restart();
    if (!link_find_recorder() || link_ask(REQUEST_HELLO, 0, &reply, &fd) != LINK_GRANTED ||
        !map_part(fd, &reply)) {
        no_recorder.missed_blocks = 1;
        return;
    }
    session.header = (void *)room.next;
    room.next += sizeof *session.header;
    room.offset += sizeof *session.header;
    life_begin_process(has_unknown_blocks);
}

static void add_thread(void)
{
    struct shared_thread entry = { .kind = ENTRY_THREAD };

    session_thread.tid = (uint32_t)syscall(SYS_gettid);
    session_thread.is_named = room.counts[ENTRY_THREAD] < SHARED_NAMED_THREADS;
    session_thread.number = 0;
    if (session_thread.is_named) {
        entry.tid = session_thread.tid;
        prctl(PR_GET_NAME, entry.name, 0, 0, 0);
        session_append(&entry, sizeof entry, &session_thread.number);
    } else {
        if (room.other_threads == 0)
            session_append(&entry, sizeof entry, &room.other_threads);
        session_thread.number = room.other_threads;
    }
    life_begin_thread();
}

uint32_t session_attend(void)
{
    struct session_hold hold;

    if (session_thread.is_locking)
        return 0;
    /* The C library has yet to start. What is allocated now will be unknown when it is freed. */
    if (!environ && session.serial == 0) {
        no_recorder.missed_blocks = 1;
        return 0;
    }
    if (session.gate == &first_gate && !first_gate.has_begun)
        open_gate();

    session_lock(&hold);
    if (!session.gate->has_begun)
        begin();
    else if (!session.gate->is_open)
        life_forget_unloaded_code();
    __atomic_store_n(&session.gate->is_open, 1, __ATOMIC_RELEASE);
    if (hold.serial != session.serial && session.header->traces != 0)
        add_thread();
    hold.serial = session.serial;
    session_unlock(&hold);
    return __atomic_load_n(&session.header->traces, __ATOMIC_RELAXED);
}

void session_note_unloading(void)
{
    struct session_hold hold;

    /* Under the lock, so that a check which has begun too early cannot open the gate again. */
    if (session_thread.is_locking)
        return;
    session_lock(&hold);
    __atomic_store_n(&session.gate->is_open, 0, __ATOMIC_RELEASE);
    session_unlock(&hold);
}

/* Signals and time */

bool session_is_on_signal_stack(uintptr_t *low, uintptr_t *high)
{
    const int cause = errno;
    stack_t stack = { .ss_flags = SS_DISABLE };

    sigaltstack(NULL, &stack);
    errno = cause;
    *low = (uintptr_t)stack.ss_sp;
    *high = stack.ss_flags & SS_DISABLE ? *low : *low + stack.ss_size;
    return stack.ss_flags & SS_ONSTACK;
}

bool session_hook_was_left(uintptr_t hook_sp, uintptr_t sp)
{
    uintptr_t low = 0;
    uintptr_t high = 0;

    return sp >= hook_sp && !session_is_on_signal_stack(&low, &high);
}

uint64_t session_now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
