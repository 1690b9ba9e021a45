#include "device/preload/processor.h"

#define CAPTURE(body)                                                                              \
    __asm__(".pushsection .text\n"                                                                 \
            ".p2align 2\n"                                                                         \
            ".globl processor_capture\n"                                                           \
            ".hidden processor_capture\n"                                                          \
            ".type processor_capture, %function\n"                                                 \
            "processor_capture:\n" body ".size processor_capture, . - processor_capture\n"         \
            ".popsection\n")

#if PROCESSOR_ELF_MACHINE == EM_X86_64
CAPTURE("lea 8(%rsp), %rax\n"
        "mov %rax, (%rdi)\n"
        "mov %rbp, 8(%rdi)\n"
        "mov %rbx, 16(%rdi)\n"
        "mov (%rsp), %rax\n"
        "ret\n");
#elif PROCESSOR_ELF_MACHINE == EM_AARCH64
CAPTURE("mov x1, sp\n"
        "stp x1, x29, [x0]\n"
        "str x19, [x0, 16]\n"
        "mov x0, x30\n"
        "ret\n");
#elif PROCESSOR_ELF_MACHINE == EM_ARM
CAPTURE("mov r1, sp\n"
        "str r1, [r0]\n"
        "mov r1, r11\n"
        "str r1, [r0, #4]\n"
        "str r7, [r0, #8]\n"
        "mov r0, lr\n"
        "bx lr\n");
#else
uintptr_t processor_capture(uintptr_t *registers)
{
    registers[0] = 0;
    return 0;
}
#endif
