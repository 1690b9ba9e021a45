/* Walks the present thread's stack by rules that the recorder works out, once for each address.
 * No rule or content of a stack can make it fault: the worst result is a cut stack. */
#ifndef DEVICE_PRELOAD_WALKER_H
#define DEVICE_PRELOAD_WALKER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "device/preload/processor.h"
#include "device/preload/protocol.h"

enum {
    WALKER_MOST_FRAMES = 256
};

/* A place is never freed, and code that is loaded in the room of other code gets new ones. */
struct place {
    struct preload_place facts;
    bool is_ours; /* in this library */
    bool is_stale;
};

struct walker {
    uintptr_t registers[PLACE_REGISTERS];
    uintptr_t pc;
};

/* A walker holds until the function that began it returns. */
#define WALKER_BEGIN(start)                                                                        \
    do {                                                                                           \
        *(start) = (struct walker){ 0 };                                                           \
        (start)->pc = processor_capture((start)->registers);                                       \
    } while (0)

/* The stack of an allocator's caller, innermost first, without this library and C++'s operators. */
struct walked_stack {
    uint64_t hash;
    size_t count;
    bool is_whole;
};

/* `out` is NULL, or has room for WALKER_MOST_FRAMES. */
struct walked_stack walker_take_stack(const struct walker *start, const struct place **out);

/* The stack pointer with which the first function outside this library was called, or 0. */
uintptr_t walker_caller_sp(const struct walker *start);
/* Once main has returned, the stack is dead up to the program's entry: this gives the stack pointer
 * there. It gives 0 if a frame on the way lies outside this library and the code at `libc`. It
 * needs the session's lock. */
uintptr_t walker_entry_sp(const struct walker *start, uintptr_t libc);

/* It needs the session's lock. */
void walker_forget_code(uintptr_t start, uintptr_t end);

#endif
