#include "device/unwind/exidx.h"

#define COMPACT_MODEL UINT32_C(0x80000000)

enum {
    ROW_BYTES = 8,
    CANNOT_UNWIND = 1,
    MAX_EXTRA_WORDS = 15,
    OP_FINISH = 0xb0,
};

struct program {
    uint8_t bytes[3 + 4 * MAX_EXTRA_WORDS];
    size_t size;
};

/* The address that a 31-bit offset stored at `place` points to. */
static uint32_t resolve_offset(uint32_t word, uint64_t place)
{
    const uint32_t offset = word & 0x40000000 ? word | COMPACT_MODEL : word & ~COMPACT_MODEL;

    return (uint32_t)place + offset;
}

static bool find_row(const struct rule_span *table, uint64_t address, uint64_t *row)
{
    uint64_t low = 0;
    uint64_t high = table->size / ROW_BYTES;

    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        const uint64_t place = table->address + middle * ROW_BYTES;
        uint32_t word;
        if (!rule_span_number_at(table, place, 4, &word))
            return false;
        if ((resolve_offset(word, place) & ~UINT32_C(1)) <= address) {
            *row = place;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > 0;
}

static void add_low_bytes(struct program *program, uint32_t word, unsigned count)
{
    while (count-- > 0)
        program->bytes[program->size++] = (uint8_t)(word >> (8 * count));
}

static bool read_extab(const struct image *image, uint64_t place, struct program *program)
{
    const struct rule_span *segment = image_segment_at_address(image, place);
    uint32_t word;
    uint32_t extra_words = 0;

    if (!segment || !rule_span_number_at(segment, place, 4, &word))
        return false;
    if (!(word & COMPACT_MODEL)) {
        /* A personality routine, followed by what those of GCC and LLVM expect. */
        place += 4;
        if (!rule_span_number_at(segment, place, 4, &word))
            return false;
        extra_words = word >> 24;
        add_low_bytes(program, word, 3);
    } else if (word >> 24 == 0x80) {
        add_low_bytes(program, word, 3);
    } else if (word >> 24 <= 0x82) {
        extra_words = word >> 16 & 0xff;
        add_low_bytes(program, word, 2);
    } else {
        return false;
    }
    if (extra_words > MAX_EXTRA_WORDS)
        return false;
    for (uint64_t i = 1; i <= extra_words; i++) {
        if (!rule_span_number_at(segment, place + 4 * i, 4, &word))
            return false;
        add_low_bytes(program, word, 4);
    }
    return true;
}

static bool read_program(const struct image *image, uint64_t address, struct program *program)
{
    uint64_t row = 0;
    uint32_t word;

    if (!find_row(&image->exidx, address, &row) ||
        !rule_span_number_at(&image->exidx, row + 4, 4, &word) || word == CANNOT_UNWIND)
        return false;
    if (!(word & COMPACT_MODEL))
        return read_extab(image, resolve_offset(word, row + 4), program);
    add_low_bytes(program, word, 3);
    return word >> 24 == 0x80;
}

static bool move_sp(struct rule_value *values, int64_t amount)
{
    values[ARM_SP] = rule_value_plus(values[ARM_SP], amount);
    return true;
}

static bool pop_registers(struct rule_value *values, uint32_t mask)
{
    struct rule_value place = values[ARM_SP];

    for (unsigned number = 0; number <= ARM_PC; number++) {
        if (mask & rule_bit(number)) {
            values[number] = rule_value_load(place);
            place = rule_value_plus(place, 4);
        }
    }
    if (!(mask & rule_bit(ARM_SP)))
        values[ARM_SP] = place;
    return mask != 0;
}

/* The operations that pass over floating-point and iWMMXt registers. */
static bool skip_other_registers(struct rule_value *values, unsigned op, struct cursor *ops)
{
    if (op == 0xb3)
        return move_sp(values, 8 * (cursor_u8(ops) & 15) + 12);
    if (op >= 0xb8 && op <= 0xbf)
        return move_sp(values, 8 * (op & 7) + 12);
    if (op == 0xc6 || op == 0xc8 || op == 0xc9)
        return move_sp(values, 8 * (cursor_u8(ops) & 15) + 8);
    if (op == 0xc7)
        return move_sp(values, (int64_t)4 * __builtin_popcount(cursor_u8(ops)));
    if ((op >= 0xc0 && op <= 0xc5) || (op >= 0xd0 && op <= 0xd7))
        return move_sp(values, 8 * (op & 7) + 8);
    return false;
}

static bool run(struct rule_value *values, unsigned op, struct cursor *ops)
{
    if (op < 0x40)
        return move_sp(values, 4 * op + 4);
    if (op < 0x80)
        return move_sp(values, -(int64_t)(4 * (op & 0x3f) + 4));
    if (op < 0x90)
        return pop_registers(values, (op & 15) << 12 | (uint32_t)cursor_u8(ops) << 4);
    if (op < 0xa0) {
        values[ARM_SP] = values[op & 15];
        return (op & 15) != ARM_SP;
    }
    if (op < 0xb0)
        return pop_registers(values, ((2U << (op & 7)) - 1) << 4 | (op & 8 ? rule_bit(ARM_LR) : 0));
    if (op == 0xb1) {
        const uint8_t mask = cursor_u8(ops);
        return mask < 16 && pop_registers(values, mask);
    }
    if (op == 0xb2)
        return move_sp(values, 0x204 + 4 * (int64_t)(uint32_t)cursor_varint(ops));
    return skip_other_registers(values, op, ops);
}

bool exidx_rule_at(const struct image *image, uint64_t address, struct rule *out)
{
    struct program program = { .size = 0 };
    struct rule_value values[ARM_PC + 1];

    if (!read_program(image, address, &program))
        return false;
    for (unsigned number = 0; number <= ARM_PC; number++)
        values[number] = rule_register(number);
    for (struct cursor ops = cursor_over(program.bytes, program.size); ops.left > 0;) {
        const unsigned op = cursor_u8(&ops);
        if (op == OP_FINISH)
            break;
        if (!run(values, op, &ops) || ops.failed)
            return false;
    }

    *out = (struct rule){ .kind = RULE_CHECKED, .cfa = values[ARM_SP] };
    out->return_address = values[rule_value_is_register(values[ARM_PC], ARM_PC) ? ARM_LR : ARM_PC];
    for (unsigned number = 0; number < ARM_SP; number++) {
        if (rule_abi_of(RULE_MACHINE_ARM)->preserved & rule_bit(number))
            rule_save(out, number, values[number]);
    }
    return out->cfa.kind != RULE_UNKNOWN && out->return_address.kind != RULE_UNKNOWN;
}
