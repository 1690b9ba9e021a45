#include "device/unwind/cfi_program.h"

#include <dwarf.h>
#include <string.h>

#include "base/array.h"

enum {
    MAX_INSTRUCTION_BYTES = 64 << 10,
    USUAL_PROGRAM_BYTES = 512, /* before screening */
    MAX_REGISTER = 320,        /* ARM numbers its floating-point registers up to 287 */
    MAX_REMEMBERED = 16,
    PRIMARY_OPCODE = 0xc0,
};

/* Operands: r register, v varint, b block, and a digit for that many bytes. */
static const char *const operands_of[] = {
    [DW_CFA_nop] = "",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_offset_extended] = "rv",
    [DW_CFA_restore_extended] = "r",
    [DW_CFA_undefined] = "r",
    [DW_CFA_same_value] = "r",
    [DW_CFA_register] = "rr",
    [DW_CFA_remember_state] = "",
    [DW_CFA_restore_state] = "",
    [DW_CFA_def_cfa] = "rv",
    [DW_CFA_def_cfa_register] = "r",
    [DW_CFA_def_cfa_offset] = "v",
    [DW_CFA_def_cfa_expression] = "b",
    [DW_CFA_expression] = "rb",
    [DW_CFA_offset_extended_sf] = "rv",
    [DW_CFA_def_cfa_sf] = "rv",
    [DW_CFA_def_cfa_offset_sf] = "v",
    [DW_CFA_val_offset] = "rv",
    [DW_CFA_val_offset_sf] = "rv",
    [DW_CFA_val_expression] = "rb",
    [DW_CFA_GNU_window_save] = "",
    [DW_CFA_GNU_args_size] = "v",
    [DW_CFA_GNU_negative_offset_extended] = "rv",
    [0x3f] = NULL,
};

static bool skip_operands(struct cursor *program, uint8_t opcode)
{
    if ((opcode & PRIMARY_OPCODE) == DW_CFA_offset)
        cursor_varint(program);
    if (opcode & PRIMARY_OPCODE)
        return !program->failed;

    const char *operands = operands_of[opcode];
    if (!operands)
        return false;
    for (; *operands; operands++) {
        if (*operands == 'b')
            cursor_counted(program);
        else if (*operands == 'v')
            cursor_varint(program);
        else if (*operands != 'r')
            cursor_take(program, (uint64_t)(*operands - '0'));
        else if (cursor_varint(program) > MAX_REGISTER)
            return false;
    }
    return !program->failed;
}

static bool advances(uint8_t opcode)
{
    return (opcode & PRIMARY_OPCODE) == DW_CFA_advance_loc ||
           (opcode >= DW_CFA_advance_loc1 && opcode <= DW_CFA_advance_loc4);
}

/* How many units of code a whole instruction of that kind moves on. */
static uint64_t advance_of(const uint8_t *instruction)
{
    const uint8_t opcode = instruction[0];

    if (opcode & PRIMARY_OPCODE)
        return opcode - DW_CFA_advance_loc;

    const size_t width = (size_t)1 << (opcode - DW_CFA_advance_loc1);
    struct cursor operand = cursor_over(instruction + 1, width);
    return cursor_le(&operand, width);
}

static bool changes_rule(uint8_t opcode)
{
    /* On arm64, window_save says that the return address is signed, which older libdw refuses.
     * Signatures are removed without being told. */
    return opcode != DW_CFA_nop && opcode != DW_CFA_GNU_args_size &&
           opcode != DW_CFA_GNU_window_save;
}

/* How far an address lies from the two ends of its row, in units of code. */
struct row_place {
    uint64_t behind; /* at first, from the start of the function */
    uint64_t ahead;  /* 0 in the last row */
};

static void advance(struct row_place *place, uint64_t units)
{
    if (units > place->behind)
        place->ahead = units - place->behind;
    else
        place->behind -= units;
}

/* The instructions that are kept, written over those that were read. */
struct screen {
    uint8_t *bytes;
    size_t kept;
    size_t last_offset; /* where the last one starts if it sets the frame's size, else SIZE_MAX */
    size_t remembered[MAX_REMEMBERED];
    size_t depth;
};

static void keep(struct screen *screen, const uint8_t *start, const uint8_t *end)
{
    const bool sets_offset = *start == DW_CFA_def_cfa_offset;

    /* Each argument that is pushed would otherwise make the program a new one. */
    if (sets_offset)
        screen->kept = MIN_OF(screen->kept, screen->last_offset);
    screen->last_offset = sets_offset ? screen->kept : SIZE_MAX;
    while (start < end)
        screen->bytes[screen->kept++] = *start++;
}

static bool screen_one(struct screen *screen, const uint8_t *start, const uint8_t *end)
{
    if (*start == DW_CFA_remember_state) {
        if (screen->depth == MAX_REMEMBERED)
            return false;
        screen->remembered[screen->depth++] = screen->kept;
        screen->last_offset = SIZE_MAX;
    } else if (*start == DW_CFA_restore_state) {
        if (screen->depth == 0)
            return false;
        screen->kept = screen->remembered[--screen->depth];
        screen->last_offset = SIZE_MAX;
    } else if (changes_rule(*start)) {
        keep(screen, start, end);
    }
    return true;
}

/* Keeps only the instructions that are in force at the place, and so leaves libdw no state to
 * remember. It would allocate for any depth of those, and for any register number. */
static bool screen_instructions(struct screen *screen, size_t size, struct row_place *place)
{
    struct cursor program = cursor_over(screen->bytes, size);

    while (program.left > 0 && place->ahead == 0) {
        const uint8_t *start = program.at;
        if (!skip_operands(&program, cursor_u8(&program)))
            return false;
        if (advances(*start))
            advance(place, advance_of(start));
        else if (!screen_one(screen, start, program.at))
            return false;
    }
    return true;
}

/* Appends those of the instructions that are in force at the place. */
static bool put_instructions(struct buffer *program, const struct rule_span *instructions,
                             struct row_place *place)
{
    if (instructions->size > MAX_INSTRUCTION_BYTES)
        return false;
    const size_t size = (size_t)instructions->size;
    struct screen screen = { .bytes = buffer_reserve(program, size + 1), .last_offset = SIZE_MAX };
    if (!screen.bytes || !rule_span_read(instructions, 0, screen.bytes, size) ||
        !screen_instructions(&screen, size, place))
        return false;
    program->size += screen.kept;
    return true;
}

static void bound_row(const struct rule_description *description, uint64_t address,
                      struct row_place place, struct cfi_row *row)
{
    const uint64_t unit = description->code_alignment;
    const uint64_t here = (address - description->start) / unit;
    uint64_t length = description->length;
    uint64_t to_next_row;

    if (place.ahead > 0 && !__builtin_mul_overflow(here + place.ahead, unit, &to_next_row))
        length = MIN_OF(length, to_next_row);
    row->start = description->start + (here - place.behind) * unit;
    row->end = description->start + length;
}

bool cfi_program_at(const struct rule_description *description, enum rule_machine machine,
                    uint64_t address, struct buffer *program, struct cfi_row *row)
{
    struct row_place in_row = { 0 };

    if (description->return_register >= RULE_REGISTERS || description->code_alignment == 0 ||
        description->data_alignment < -64 || description->data_alignment > 63 ||
        !buffer_reserve(program, USUAL_PROGRAM_BYTES))
        return false;
    program->size = sizeof(struct cfi_program_head);
    if (!put_instructions(program, &description->initial_instructions, &in_row))
        return false;

    const struct cfi_program_head head = {
        .common_bytes = (uint32_t)(program->size - sizeof(head)),
        .machine = (uint16_t)machine,
        .data_alignment = (uint8_t)description->data_alignment & 0x7f,
        .return_register = (uint8_t)description->return_register,
    };
    memcpy(program->bytes, &head, sizeof(head));
    in_row = (struct row_place){ .behind =
                                     (address - description->start) / description->code_alignment };
    if (!put_instructions(program, &description->instructions, &in_row))
        return false;
    bound_row(description, address, in_row, row);
    return true;
}
