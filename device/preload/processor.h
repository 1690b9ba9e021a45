/* All that depends on the processor. On one that is not listed, stacks have a single frame. */
#ifndef DEVICE_PRELOAD_PROCESSOR_H
#define DEVICE_PRELOAD_PROCESSOR_H

#include <elf.h>
#include <stdint.h>

#if defined(__x86_64__) && !defined(__ILP32__)
#define PROCESSOR_ELF_MACHINE EM_X86_64
#elif defined(__AARCH64EL__)
#define PROCESSOR_ELF_MACHINE EM_AARCH64
#elif defined(__ARMEL__)
#define PROCESSOR_ELF_MACHINE EM_ARM
#else
#define PROCESSOR_ELF_MACHINE EM_NONE
#endif

/* Stores PLACE_SP, PLACE_FP and PLACE_OTHER_FP as they are after this call, and returns its return
 * address; or 0 on an unknown processor. */
__attribute__((visibility("hidden"))) uintptr_t processor_capture(uintptr_t *registers);

/* Takes the signature off a return address that was read from a stack. */
static inline uintptr_t processor_unsign(uintptr_t address)
{
#if PROCESSOR_ELF_MACHINE == EM_AARCH64
    register uintptr_t link __asm__("x30") = address;

    __asm__("hint 7" : "+r"(link)); /* xpaclri, which older processors pass over */
    return link;
#else
    return address;
#endif
}

/* Takes the Thumb bit off a pointer to code. */
static inline uintptr_t processor_code_address(uintptr_t pointer)
{
    return PROCESSOR_ELF_MACHINE == EM_ARM ? pointer & ~(uintptr_t)1 : pointer;
}

#endif
