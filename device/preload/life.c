#include "device/preload/life.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "device/preload/allocator.h"
#include "device/preload/calls.h"
#include "device/preload/heap.h"
#include "device/preload/lane.h"
#include "device/preload/session.h"

enum {
    SCRUBBED_WORDS = 128
};

int __cxa_atexit(void (*function)(void *), void *argument, void *library);

static void (*next_exit)(int);
static void (*next_immediate_exit)(int);
static bool has_own_allocator;
static bool has_inherited_places;
static bool was_scanned;
static pthread_key_t thread_key;
static bool has_thread_key;
static uint32_t ended_threads;

static THREAD_LOCAL uint32_t ended_mark;
static THREAD_LOCAL unsigned destructor_rounds;

/* Threads */

/* Other destructors may call hooks, so this one waits for the last round. */
static void end_thread(void *value)
{
    if (++destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(thread_key, value);
        return;
    }
    if (session_traces() == 0)
        return;
    calls_end_thread();
    ended_mark = SHARED_ENDED_MARK;

    const uint32_t count = __atomic_fetch_add(&ended_threads, 1, __ATOMIC_RELAXED);
    session.header->ended_threads[count % SHARED_ENDED_THREADS] =
        (struct shared_ended_thread){ (uintptr_t)pthread_self(), (uintptr_t)&ended_mark };
}

void life_begin_thread(void)
{
    if (has_thread_key)
        pthread_setspecific(thread_key, &thread_key);
    calls_adopt_inherited();
}

/* Code */

static void forget_code(uintptr_t start, uintptr_t end)
{
    walker_forget_code(start, end);
    frames_forget_code(start, end);
    __atomic_fetch_add(&lane_generation, 1, __ATOMIC_RELAXED);
}

void life_forget_unloaded_code(void)
{
    struct preload_reply reply;
    enum link_result result = LINK_GRANTED;

    while ((result = session_ask(REQUEST_UNMAPPED, 0, &reply)) == LINK_GRANTED)
        forget_code((uintptr_t)reply.start, (uintptr_t)reply.end);
    /* The recorder knows only of the code that this very process has asked about. */
    if (has_inherited_places || result == LINK_BUSY)
        forget_code(0, UINTPTR_MAX);
    has_inherited_places = false;
}

/* Where our free is not called, it cannot see the loader at work. */
EXPORTED int dlclose(void *library) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    const int result = ((int (*)(void *))allocator_next_function("dlclose"))(library);

    if (has_own_allocator)
        session_note_unloading();
    return result;
}

/* Processes */

void life_begin_process(bool has_unknown_blocks)
{
    has_inherited_places = session.serial > 1;
    was_scanned = false;
    if (!has_thread_key)
        has_thread_key = pthread_key_create(&thread_key, end_thread) == 0;
    if (has_own_allocator)
        session_note_trouble(TROUBLE_OWN_ALLOCATOR);
    if (session.header->traces & SHARED_HEAP)
        link_admit_recorder();
    frames_restart();
    lane_restart();
    heap_restart(has_unknown_blocks);
}

static __attribute__((noinline)) void ask_for_scan(void)
{
    struct session_hold hold;
    struct preload_reply reply;
    struct walker walker;

    WALKER_BEGIN(&walker);
    session_lock(&hold);
    if (!was_scanned) {
        const uintptr_t entry_sp = walker_entry_sp(&walker, (uintptr_t)next_exit);
        session_ask(REQUEST_SCAN, entry_sp ? entry_sp : CALLER_SP(), &reply);
    }
    was_scanned = true;
    session_unlock(&hold);
}

/* A child that has called no hook has nothing to tell, and one of vfork has its parent's memory. */
static __attribute__((noinline)) void end_process(void *unused)
{
    (void)unused;
    /* This puts the registers, with any pointers in them, where the search will find them. */
    __builtin_unwind_init();
    if (session.pid != (uint32_t)getpid())
        return;

    const uint32_t traces = session_traces();
    if (traces != 0)
        calls_end_thread();
    if (traces & SHARED_HEAP && session.header->live_blocks > 0)
        ask_for_scan();
    __asm__ volatile("" ::: "memory"); /* no tail call, which would restore the registers */
}

/* Pointers that earlier calls left on the stack would show through the gaps in the frames of exit,
 * and hide leaks. */
static __attribute__((noinline)) void scrub_stack(void)
{
    volatile uintptr_t words[SCRUBBED_WORDS];

    for (size_t i = 0; i < SCRUBBED_WORDS; i++)
        words[i] = 0;
    (void)words[0];
}

static void find_exits(void)
{
    next_exit = (void (*)(int))allocator_next_function("exit");
    next_immediate_exit = (void (*)(int))allocator_next_function("_exit");
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

EXPORTED void exit(int status)
{
    if (!next_exit)
        find_exits();
    scrub_stack();
    next_exit(status);
    __builtin_unreachable();
}

EXPORTED void _exit(int status)
{
    if (!next_immediate_exit)
        find_exits();
    scrub_stack();
    end_process(NULL);
    next_immediate_exit(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

/* glibc registers the running of all destructors later than this, and so ends with our handler,
 * as it belongs to no library. */
static __attribute__((constructor)) void start(void)
{
    struct session_hold hold;

    find_exits();
    has_own_allocator = !allocator_is_in_use();
    session_traces();
    if (has_own_allocator)
        session_note_trouble(TROUBLE_OWN_ALLOCATOR);
    /* musl allocates for this, which is not the program's doing. */
    session_lock(&hold);
    pthread_atfork(NULL, NULL, session_note_fork);
    session_unlock(&hold);
    __cxa_atexit(end_process, NULL, NULL);
}
