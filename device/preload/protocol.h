/* What libpiprof.so asks the recorder, which alone reads binaries and unwind tables. A request is
 * one datagram to an abstract socket, and its thread waits for the reply. The layouts are the same
 * for every word size. */
#ifndef DEVICE_PRELOAD_PROTOCOL_H
#define DEVICE_PRELOAD_PROTOCOL_H

#include <stdint.h>

/* Its value is "SOCKET:SECRET:UID:PID", the last two being the recorder's. Anyone can see and reach
 * the socket; only the command and its descendants know the secret. */
#define PRELOAD_VARIABLE "PIPROF_RECORDER"

enum {
    PRELOAD_VERSION = 1, /* of this file and shared.h */
    PRELOAD_SOCKET_CHARS = 24,
    PRELOAD_SECRET_CHARS = 32,
    PRELOAD_PATIENCE_S = 180, /* a process that waits longer for a reply goes on untraced */
};

enum preload_request_kind {
    /* A new process. Gives its `number`, and the shared file with its first `start` to `end`. */
    REQUEST_HELLO,
    /* Gives the shared file again, with a further part. */
    REQUEST_ROOM,
    /* Gives the `number`, `start` and `end` of the executable mapping that holds `address`. */
    REQUEST_MAPPING,
    /* Gives the `place` of the return address, or the interrupted instruction, at `address`. */
    REQUEST_RETURN_PLACE,
    REQUEST_INTERRUPTED_PLACE,
    /* Gives the `start` and `end` of one mapping that has gone since it was asked about. */
    REQUEST_UNMAPPED,
    /* The process is exiting: search it for leaks. Its thread's stack is live from `address` up. */
    REQUEST_SCAN,
};

struct preload_request {
    uint32_t version;
    uint32_t kind; /* enum preload_request_kind */
    char secret[PRELOAD_SECRET_CHARS];
    uint32_t client; /* the number that REQUEST_HELLO gave */
    uint32_t tid;
    uint32_t elf_machine; /* 0 for a processor that the library cannot unwind */
    uint32_t word_size;
    uint64_t address;
};

/* The registers that compilers find frames by: rbp and rbx, x29 and x19, or r11 and r7. */
enum place_register {
    PLACE_SP,
    PLACE_FP,
    PLACE_OTHER_FP,
    PLACE_LR,
    PLACE_CFA,
    PLACE_ZERO, /* the base of a value that is not known */
    PLACE_REGISTERS,
};

/* base + offset; or with `is_loaded`, the word at that address plus `addend`. */
struct place_value {
    uint8_t base; /* enum place_register */
    uint8_t is_loaded;
    int16_t addend;
    int32_t offset;
};

enum place_flag {
    PLACE_IS_CALLER = 1 << 0,   /* a call or a signal could have left this address on a stack */
    PLACE_RETURNS = 1 << 1,     /* it is named by the call before it */
    PLACE_IS_ROOT = 1 << 2,     /* it has no caller */
    PLACE_HAS_RULE = 1 << 3,    /* the values below are set */
    PLACE_IS_SIGNAL = 1 << 4,   /* they lead to an interrupted instruction */
    PLACE_IS_OPERATOR = 1 << 5, /* in C++'s new or delete, which are part of the allocator */
    PLACE_IS_PLAIN = 1 << 6,    /* the caller's sp is the CFA, and its lr is not known */
};

/* What is known about one address of code, and the rule that leads from it to its caller. */
struct preload_place {
    uint64_t address;  /* without the Thumb bit */
    uint64_t function; /* where its function starts, or else `address` */
    uint32_t flags;    /* enum place_flag */
    uint32_t unused;
    struct place_value cfa;
    struct place_value pc;
    struct place_value registers[PLACE_CFA];
};

struct preload_reply {
    uint32_t is_granted;
    uint32_t number;
    uint64_t start;
    uint64_t end;
    struct preload_place place;
};

#endif
