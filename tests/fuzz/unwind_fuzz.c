/* The unwinder, on a well-formed ELF file that holds any code, call-frame instructions and
 * .ARM.exidx rows, with any stack and registers, and a rule file with any content under its CRC. */
#include <string.h>
#include <zlib.h>

#include "tests/fuzz/fuzz.h"
#include "tests/unit/unwind_fixture.h"

enum {
    MODE_RULE_FILE = 1,
    MODE_ENTRY = 2,
    MOST_FUNCTIONS = 4,
    PLACE_STEP = 4,
    EXIDX_ROW_BYTES = 5,
    WORD_CHOICE_BYTES = 2,
};

/* Two bytes stand for a word, most often one that points into the code or the stack. */
static uint64_t take_word(struct cursor *in)
{
    const uint16_t choice = cursor_le16(in);
    const uint64_t rest = choice >> 2;
    const uint64_t words[] = {
        AT(rest % FIXTURE_CODE_BYTES),
        STACK(rest % FIXTURE_STACK_BYTES),
        rest << (rest % 64),
        rest & 1 ? FIXTURE_JIT_AT + rest : ~rest,
    };

    return words[choice & 3];
}

static void take_tables(struct fixture *fixture, struct cursor *in)
{
    const size_t functions = cursor_u8(in) % (MOST_FUNCTIONS + 1);
    uint32_t place = 0;

    for (size_t i = 0; i < functions; i++) {
        const uint32_t size = cursor_u8(in);
        const struct cursor text = fuzz_take(in, cursor_u8(in));
        fixture_describe(
            fixture, (struct fixture_function){ place, size, (const char *)text.at, text.left });
        place += size;
    }

    struct cursor rows = fuzz_take(in, cursor_u8(in));
    while (rows.left >= EXIDX_ROW_BYTES) {
        place = cursor_u8(&rows) * (uint32_t)PLACE_STEP;
        fixture_exidx(fixture, place, cursor_le32(&rows));
    }
}

static void take_state(struct fixture *fixture, struct cursor *in)
{
    const struct rule_abi *abi = rule_abi_of(fixture->machine);
    struct cursor registers = fuzz_take(in, cursor_u8(in));
    struct cursor stack = fuzz_take(in, cursor_u8(in));

    while (registers.left > WORD_CHOICE_BYTES) {
        const uint8_t number = cursor_u8(&registers) % RULE_REGISTERS;
        const uint64_t word = take_word(&registers);
        fixture->registers.values[number] = abi->word_size == 4 ? (uint32_t)word : word;
    }
    for (size_t offset = 0; stack.left >= WORD_CHOICE_BYTES; offset += abi->word_size)
        fixture_put(fixture, offset, take_word(&stack));
}

/* docs/calls.md has the layout. */
static void write_rule_file(struct fixture *fixture, struct cursor *in)
{
    const struct cursor rows = fuzz_take(in, cursor_u8(in));
    const struct cursor entries = fuzz_take_part(in);
    struct buffer file = { 0 };
    char name[sizeof(struct identity_text) + 8];

    buffer_put(&file, "PIUNWIND\1\0\0\0", 12);
    buffer_put_le16(&file, rule_abi_of(fixture->machine)->elf_machine);
    buffer_put_u8(&file, fixture->identity.kind);
    buffer_put_u8(&file, fixture->identity.size);
    buffer_put(&file, fixture->identity.bytes, IDENTITY_MAX_BYTES);
    buffer_put_le32(&file, cursor_le32(in));
    buffer_put_le32(&file, cursor_le32(in));
    buffer_put_le32(&file, (uint32_t)rows.left);
    buffer_put_le32(&file, (uint32_t)entries.left);
    buffer_put(&file, rows.at, rows.left);
    buffer_put(&file, entries.at, entries.left);
    const size_t spoilt = cursor_u8(in);
    if (spoilt > 0 && spoilt <= file.size)
        file.bytes[spoilt - 1]++;
    buffer_put_le32(&file, (uint32_t)crc32(0, file.bytes, (uInt)file.size));

    (void)snprintf(name, sizeof name, "%s.unwind", identity_hex(&fixture->identity).text);
    fuzz_write_file(name, cursor_over(file.bytes, file.size));
    fixture->rule_dir = ".";
    buffer_deinit(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    const uint8_t machine = cursor_u8(&in) % (RULE_MACHINE_COUNT - 1);
    const uint8_t mode = cursor_u8(&in);
    const uint64_t pc = AT(cursor_le16(&in) % FIXTURE_CODE_BYTES);
    void *state = NULL;

    FUZZ_REQUIRE(fixture_set_up(&state) == 0);
    struct fixture *fixture = fixture_for(&state, (enum rule_machine)(machine + 1));
    fixture->table = (enum fixture_table)(cursor_u8(&in) % (TABLE_NONE + 1));
    fixture->entry_place = mode & MODE_ENTRY ? PLACE_STEP : 0;
    fixture->stack_size = FIXTURE_STACK_BYTES - cursor_u8(&in) * 8U;
    take_tables(fixture, &in);
    take_state(fixture, &in);
    if (mode & MODE_RULE_FILE)
        write_rule_file(fixture, &in);
    const struct cursor code = fuzz_take(&in, FIXTURE_CODE_BYTES);
    memcpy(fixture->code, code.at, code.left);

    /* The second time, the rules come from the cache. */
    fixture_unwind(fixture, pc, 0);
    const struct unwind_result first = fixture->result;
    fixture_unwind(fixture, pc, 0);
    FUZZ_REQUIRE(first.count >= 1 && first.count <= COUNT_OF(fixture->frames));
    FUZZ_REQUIRE(first.count == fixture->result.count && first.end == fixture->result.end);
    fixture_tear_down(&state);
    return 0;
}
