#include "device/preload/allocator.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "device/preload/heap.h"
#include "device/preload/session.h"

enum {
    EARLY_BYTES = 2048,
    EARLY_ALIGNMENT = 16,
};

static struct {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*valloc)(size_t);
    void (*free)(void *);
#ifdef __GLIBC__
    void *(*pvalloc)(size_t);
#endif
} next;

/* What dlsym allocates while it finds the allocator. The process has but one thread then, since
 * starting another allocates or follows our constructor. */
static _Alignas(EARLY_ALIGNMENT) char early[EARLY_BYTES];
static size_t early_used;
static bool is_finding;
static THREAD_LOCAL volatile bool was_asked_to_free_nothing;

void (*allocator_next_function(const char *name))(void)
{
    const union {
        void *object;
        void (*function)(void);
    } found = { dlsym(RTLD_NEXT, name) };

    return found.function;
}

#define FIND(name) next.name = (__typeof__(next.name))allocator_next_function(#name)

static __attribute__((noinline)) bool find_allocator(void)
{
    const int cause = errno;

    if (is_finding)
        return false;
    is_finding = true;
    FIND(malloc);
    FIND(calloc);
    FIND(realloc);
    FIND(memalign);
    FIND(aligned_alloc);
    FIND(posix_memalign);
    FIND(valloc);
#ifdef __GLIBC__
    FIND(pvalloc);
#endif
    FIND(free);
    errno = cause;
    return true;
}

static inline bool has_allocator(void)
{
    return next.free || find_allocator();
}

static void *take_early(size_t size)
{
    if (size > EARLY_BYTES - early_used)
        return NULL;

    void *block = early + early_used;
    early_used += (size + EARLY_ALIGNMENT - 1) / EARLY_ALIGNMENT * EARLY_ALIGNMENT;
    return block;
}

static bool is_early(const void *block)
{
    return (uintptr_t)block - (uintptr_t)early < EARLY_BYTES;
}

/* Inlined into each hook, so that a walk has just one frame of ours to pass. A blank block is one
 * whose content the program may expect nothing of. */
static inline __attribute__((always_inline)) void *count(void *block, size_t size, bool is_blank)
{
    struct walker walker;

    if (block) {
        WALKER_BEGIN(&walker);
        heap_note_allocation(&walker, (uintptr_t)block, size, CALLER_PC());
        if (is_blank)
            heap_clear_stale_pointers(block, size);
    }
    return block;
}

/* The body of a hook that allocates `size` bytes by `call`. */
#define ALLOCATE(call, size, is_blank)                                                             \
    do {                                                                                           \
        if (!has_allocator())                                                                      \
            return take_early(size);                                                               \
        if (!heap_enter(CALLER_SP()))                                                              \
            return call;                                                                           \
        void *block = count(call, size, is_blank);                                                 \
        heap_leave();                                                                              \
        return block;                                                                              \
    } while (0)

/* The C library's headers have reserved names for the parameters. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

EXPORTED void *malloc(size_t size)
{
    ALLOCATE(next.malloc(size), size, true);
}

EXPORTED void *calloc(size_t items, size_t size)
{
    ALLOCATE(next.calloc(items, size), items * size, false);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    ALLOCATE(next.memalign(alignment, size), size, true);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    ALLOCATE(next.aligned_alloc(alignment, size), size, true);
}

EXPORTED void *valloc(size_t size)
{
    ALLOCATE(next.valloc(size), size, true);
}

#ifdef __GLIBC__
EXPORTED void *pvalloc(size_t size)
{
    ALLOCATE(next.pvalloc(size), size, true);
}
#endif

EXPORTED int posix_memalign(void **out, size_t alignment, size_t size)
{
    if (!has_allocator())
        return ENOMEM;
    if (!heap_enter(CALLER_SP()))
        return next.posix_memalign(out, alignment, size);

    const int result = next.posix_memalign(out, alignment, size);
    count(result == 0 ? *out : NULL, size, true);
    heap_leave();
    return result;
}

static void *move_early(void *old, size_t size)
{
    const size_t available = old ? (size_t)(early + EARLY_BYTES - (char *)old) : 0;
    void *block = malloc(size); // NOLINT(clang-analyzer-optin.portability.UnixAPI): as asked

    if (block && old)
        memmove(block, old, size < available ? size : available);
    return block;
}

EXPORTED void *realloc(void *old, size_t size)
{
    if (is_early(old) || !has_allocator())
        return move_early(old, size);
    if (!old)
        ALLOCATE(next.realloc(NULL, size), size, true);
    if (!heap_enter(CALLER_SP()))
        return next.realloc(old, size);

    const struct block moving = heap_begin_move((uintptr_t)old, CALLER_PC());
    void *moved = next.realloc(old, size);
    heap_count_moved(&moving, moved || size == 0);
    count(moved, size, false);
    heap_end_move();
    heap_leave();
    return moved;
}

/* The loader frees its description of a library just after unmapping it. Unlike a hook of dlclose,
 * this also sees the modules that the C library unloads by itself. musl unloads nothing. */
static inline void watch_for_unloading(void)
{
#ifdef __GLIBC__
    if (_r_debug.r_state == RT_DELETE)
        session_note_unloading();
#endif
}

EXPORTED void free(void *block)
{
    if (!block) {
        was_asked_to_free_nothing = true;
        return;
    }
    if (is_early(block) || !has_allocator())
        return;
    if (heap_enter(CALLER_SP())) {
        heap_note_free((uintptr_t)block, CALLER_PC());
        heap_leave();
    }
    watch_for_unloading();
    next.free(block);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

bool allocator_is_in_use(void)
{
    /* The address of an exported function is that of the definition which everyone gets. */
    void (*volatile everyone_s_free)(void *) = free;

    has_allocator();
    was_asked_to_free_nothing = false;
    everyone_s_free(NULL);
    return was_asked_to_free_nothing;
}
