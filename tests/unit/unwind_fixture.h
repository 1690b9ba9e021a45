/* A made-up process for the unwinder: one small ELF file of any processor, and a stack. */
#ifndef TESTS_UNIT_UNWIND_FIXTURE_H
#define TESTS_UNIT_UNWIND_FIXTURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/array.h"
#include "base/buffer.h"
#include "device/unwind/unwind.h"

/* Tests speak of places: distances from the start of the code. The file offset, the link-time
 * address and the run-time address of a place all differ. */
enum {
    FIXTURE_CODE_BYTES = 0x400,
    FIXTURE_LOADED_AT = 0x40010400, /* the run-time address of place 0 */
    FIXTURE_JIT_AT = 0x50000000,    /* executable memory without a file */
    FIXTURE_STACK_AT = 0x7e000000,
    FIXTURE_STACK_BYTES = 2048,
};

#define AT(place) ((uint64_t)FIXTURE_LOADED_AT + (place))
#define STACK(offset) ((uint64_t)FIXTURE_STACK_AT + (offset))

enum fixture_table {
    TABLE_EH_FRAME,
    TABLE_EH_FRAME_WITHOUT_HEADER,
    TABLE_EH_FRAME_WITHOUT_SECTIONS,
    TABLE_DEBUG_FRAME,
    TABLE_DEBUG_FRAME_COMPRESSED,
    TABLE_NONE,
};

struct fixture_function {
    uint32_t place;
    uint32_t size;
    const char *instructions;
    size_t instruction_bytes;
};

struct fixture {
    enum rule_machine machine;
    enum fixture_table table;
    uint32_t entry_place; /* 0 for no entry point */
    uint8_t code[FIXTURE_CODE_BYTES];
    ARRAY(struct fixture_function) functions;
    struct buffer exidx;

    struct unwind_registers registers;
    uint8_t stack[FIXTURE_STACK_BYTES];
    size_t stack_size;
    bool in_kernel;

    int fd; /* of the file, once it is written */
    uint32_t binary;
    struct identity identity;
    bool refuses_file;
    unsigned files_opened;
    unsigned warnings;
    const char *rule_dir;
    struct unwinder *unwinder;
    struct unwind_frame frames[64];
    struct unwind_result result;
};

/* For cmocka_unit_test_setup_teardown. */
int fixture_set_up(void **state);
int fixture_tear_down(void **state);
/* Starts afresh. */
struct fixture *fixture_for(void **state, enum rule_machine machine);

/* Hexadecimal units as a disassembler prints them: bytes, halves or words by their length. */
void fixture_code(struct fixture *fixture, uint32_t place, const char *units);
/* Call-frame instructions, with a code alignment of 1 and a data alignment of minus one word.
 * Functions are described in the order of their places, and so are the rows of .ARM.exidx. */
#define FIXTURE_DESCRIBE(fixture, place, size, text)                                               \
    fixture_describe(fixture, (struct fixture_function){ place, size, text, sizeof(text) - 1 })
void fixture_describe(struct fixture *fixture, struct fixture_function function);
void fixture_exidx(struct fixture *fixture, uint32_t place, uint32_t word);
/* A word on the stack. */
void fixture_put(struct fixture *fixture, size_t offset, uint64_t word);

void fixture_encode(const struct fixture *fixture, struct buffer *out);
/* Makes these bytes the file, as a new binary. Without it, fixture_unwind encodes the fixture. */
void fixture_install(struct fixture *fixture, const void *bytes, size_t size);

/* Unwinds from `pc` with sp at an offset in the stack, and with the fixture's other registers. */
void fixture_unwind(struct fixture *fixture, uint64_t pc, size_t sp_offset);

/* The last stack is exactly the given addresses. */
#define ASSERT_STACK(fixture, wanted_end, ...)                                                     \
    do {                                                                                           \
        const uint64_t wanted[] = { __VA_ARGS__ };                                                 \
        assert_int_equal((fixture)->result.count, COUNT_OF(wanted));                               \
        assert_memory_equal(fixture_addresses(fixture).items, wanted, sizeof(wanted));             \
        assert_int_equal((fixture)->result.end, wanted_end);                                       \
    } while (0)

struct fixture_addresses {
    uint64_t items[64];
};

struct fixture_addresses fixture_addresses(const struct fixture *fixture);

#define FIXTURE_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_set_up, fixture_tear_down)

#endif
