/* libdw runs the call-frame instructions. Given a binary, it would read whole sections (megabytes
 * for a compiler) and keep every entry that it ever saw. So it gets a tiny ELF file in memory that
 * describes just the one address. */
#include "device/unwind/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/buffer.h"
#include "device/unwind/cfi_expression.h"

enum {
    MAX_INSTRUCTION_BYTES = 64 << 10,
    USUAL_PROGRAM_BYTES = 512, /* before screening */
    MAX_REGISTER = 320,        /* ARM numbers its floating-point registers up to 287 */
    MAX_REMEMBERED = 16,
    PRIMARY_OPCODE = 0xc0,
};

#define SECTION_NAMES "\0.eh_frame\0.shstrtab"

struct wrapper {
    Elf64_Ehdr file;
    Elf64_Shdr sections[3];
    char names[24];
};

struct program_head {
    uint32_t common_bytes;
    uint16_t machine;       /* enum rule_machine */
    uint8_t data_alignment; /* as a signed varint */
    uint8_t return_register;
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

/* Keeps only the instructions that are in force at the place, and so leaves libdw no state to
 * remember. It would allocate for any depth of those, and for any register number. */
static bool screen_instructions(uint8_t *bytes, size_t *size, struct row_place *place)
{
    struct cursor program = cursor_over(bytes, *size);
    size_t remembered[MAX_REMEMBERED];
    size_t depth = 0;
    size_t kept = 0;
    size_t superseded =
        SIZE_MAX; /* where the last instruction kept starts, if it sets the offset */

    while (program.left > 0) {
        const uint8_t *start = program.at;
        const uint8_t opcode = cursor_u8(&program);
        if (!skip_operands(&program, opcode))
            return false;

        if (advances(opcode)) {
            const uint64_t units = advance_of(start);
            if (units > place->behind) {
                place->ahead = units - place->behind;
                break;
            }
            place->behind -= units;
        } else if (opcode == DW_CFA_remember_state) {
            if (depth == MAX_REMEMBERED)
                return false;
            remembered[depth++] = kept;
            superseded = SIZE_MAX;
        } else if (opcode == DW_CFA_restore_state) {
            if (depth == 0)
                return false;
            kept = remembered[--depth];
            superseded = SIZE_MAX;
        } else if (changes_rule(opcode)) {
            /* Each argument that is pushed would otherwise make the program a new one. */
            if (opcode == DW_CFA_def_cfa_offset)
                kept = MIN_OF(kept, superseded);
            superseded = opcode == DW_CFA_def_cfa_offset ? kept : SIZE_MAX;
            while (start < program.at)
                bytes[kept++] = *start++;
        }
    }
    *size = kept;
    return true;
}

/* Appends those of the instructions that are in force at the place. */
static bool put_instructions(struct buffer *program, const struct rule_span *instructions,
                             struct row_place *place)
{
    if (instructions->size > MAX_INSTRUCTION_BYTES)
        return false;
    size_t size = (size_t)instructions->size;
    uint8_t *room = buffer_reserve(program, size + 1);
    if (!room || !rule_span_read(instructions, 0, room, size) ||
        !screen_instructions(room, &size, place))
        return false;
    program->size += size;
    return true;
}

/* Damage can make a row seem shorter than it is, but never longer. */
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

/* A program is all that decides the rule at an address: its head, the common instructions and the
 * function's own. */
static bool put_program(struct buffer *program, const struct rule_description *description,
                        const struct cfi_place *place, struct cfi_row *row)
{
    struct row_place in_row = { 0 };

    if (description->return_register >= RULE_REGISTERS || description->code_alignment == 0 ||
        description->data_alignment < -64 || description->data_alignment > 63 ||
        !buffer_reserve(program, USUAL_PROGRAM_BYTES))
        return false;
    program->size = sizeof(struct program_head);
    if (!put_instructions(program, &description->initial_instructions, &in_row))
        return false;

    const struct program_head head = {
        .common_bytes = (uint32_t)(program->size - sizeof(head)),
        .machine = (uint16_t)place->machine,
        .data_alignment = (uint8_t)description->data_alignment & 0x7f,
        .return_register = (uint8_t)description->return_register,
    };
    memcpy(program->bytes, &head, sizeof(head));
    in_row = (struct row_place){ .behind = (place->address - description->start) /
                                           description->code_alignment };
    if (!put_instructions(program, &description->instructions, &in_row))
        return false;
    bound_row(description, place->address, in_row, row);
    return true;
}

static uint32_t wanted_registers(const struct rule_abi *abi)
{
    return abi->preserved | rule_bit(abi->sp);
}

/* Ends the entry whose length field is at `start` with the given instructions. */
static void finish_entry(struct buffer *file, size_t start, struct cursor instructions)
{
    buffer_put(file, instructions.at, instructions.left);

    const uint32_t length = (uint32_t)(file->size - start - sizeof(length));
    if (!file->failed)
        memcpy(file->bytes + start, &length, sizeof(length));
}

static void put_common_entry(struct buffer *file, const struct program_head *head,
                             struct cursor instructions)
{
    const uint32_t registers = wanted_registers(rule_abi_of((enum rule_machine)head->machine)) |
                               rule_bit(head->return_register);

    buffer_put_le32(file, 0); /* length */
    buffer_put_le32(file, 0); /* id */
    buffer_put_u8(file, 1);   /* version */
    buffer_put_u8(file, 0);   /* no augmentation */
    buffer_put_u8(file, 1);   /* code alignment, which no instruction that is kept uses */
    buffer_put_u8(file, head->data_alignment);
    buffer_put_u8(file, head->return_register);
    /* libdw's defaults vary, and would not tell "never mentioned" from "undefined". */
    for (uint32_t left = registers; left; left &= left - 1) {
        buffer_put_u8(file, DW_CFA_same_value);
        buffer_put_u8(file, (uint8_t)__builtin_ctz(left));
    }
    finish_entry(file, sizeof(struct wrapper), instructions);
}

/* The address becomes a function of one byte, at 0. */
static void put_description(struct buffer *file, struct cursor instructions)
{
    const size_t start = file->size;
    const uint64_t range[2] = { 0, 1 };

    buffer_put_le32(file, 0); /* length */
    buffer_put_le32(file, (uint32_t)(file->size - sizeof(struct wrapper)));
    buffer_put(file, range, sizeof(range));
    finish_entry(file, start, instructions);
}

static bool wrap(const struct program_head *head, struct cursor instructions, struct buffer *file)
{
    struct wrapper wrapper = {
        .file = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                               EV_CURRENT },
                  .e_type = ET_DYN,
                  .e_machine = rule_abi_of((enum rule_machine)head->machine)->elf_machine,
                  .e_version = EV_CURRENT,
                  .e_shoff = offsetof(struct wrapper, sections),
                  .e_ehsize = sizeof(Elf64_Ehdr),
                  .e_shentsize = sizeof(Elf64_Shdr),
                  .e_shnum = 3,
                  .e_shstrndx = 2 },
        .sections[1] = { .sh_name = 1, .sh_type = SHT_PROGBITS, .sh_offset = sizeof(wrapper) },
        .sections[2] = { .sh_name = sizeof("\0.eh_frame"),
                         .sh_type = SHT_STRTAB,
                         .sh_offset = offsetof(struct wrapper, names),
                         .sh_size = sizeof(SECTION_NAMES) },
        .names = SECTION_NAMES,
    };

    buffer_reserve(file, 2 * sizeof(wrapper));
    buffer_put(file, &wrapper, sizeof(wrapper));
    put_common_entry(file, head, cursor_slice(&instructions, head->common_bytes));
    put_description(file, instructions);
    if (file->failed)
        return false;
    wrapper.sections[1].sh_size = file->size - sizeof(wrapper);
    memcpy(file->bytes, &wrapper, sizeof(wrapper));
    return true;
}

/* Returns false for a register that is declared undefined. */
static bool read_register(Dwarf_Frame *frame, unsigned number, struct cfi_place *place,
                          struct rule_value *out)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops;
    size_t count;

    *out = (struct rule_value){ 0 };
    if (dwarf_frame_register(frame, (int)number, room, &ops, &count) < 0)
        return true;
    if (count > 0)
        *out = cfi_expression_location(ops, count, place);
    else if (!ops)
        *out = rule_register(number);
    return count > 0 || !ops;
}

/* A frame includes its saved return address. glibc's lazy binding on arm64 forgets the 16 bytes
 * that the stub pushed, which would show the caller twice. */
static void enclose_return_address(struct rule *rule)
{
    enum {
        STUB_BYTES = 16
    };
    const struct rule_value place = rule->return_address;

    if (place.kind != RULE_LOAD || place.base != RULE_CFA || place.offset != STUB_BYTES - 8)
        return;
    rule->cfa = rule_value_plus(rule->cfa, STUB_BYTES);
    rule->return_address.offset -= STUB_BYTES;
    for (size_t i = 0; i < rule->count; i++) {
        if (rule->saved[i].base == RULE_CFA && rule->saved[i].offset > INT32_MIN + STUB_BYTES)
            rule->saved[i].offset -= STUB_BYTES;
    }
}

static bool read_rule(Dwarf_Frame *frame, unsigned return_register, struct cfi_place *place,
                      struct rule *out)
{
    Dwarf_Op *ops;
    size_t count;

    *out = (struct rule){ .kind = RULE_TRUSTED };
    if (!read_register(frame, return_register, place, &out->return_address)) {
        out->kind = RULE_ROOT;
        return true;
    }
    if (dwarf_frame_cfa(frame, &ops, &count) < 0)
        return false;
    out->cfa = cfi_expression_value(ops, count, place);
    for (uint32_t left = wanted_registers(rule_abi_of(place->machine)); left; left &= left - 1) {
        const unsigned number = (unsigned)__builtin_ctz(left);
        struct rule_value value;
        read_register(frame, number, place, &value);
        rule_save(out, number, value);
    }
    if (place->machine == RULE_MACHINE_ARM64)
        enclose_return_address(out);
    return out->cfa.kind != RULE_UNKNOWN && out->return_address.kind != RULE_UNKNOWN;
}

static bool ask_libdw(const struct buffer *program, struct cfi_place *place, struct rule *out)
{
    struct cursor instructions = cursor_over(program->bytes, program->size);
    struct program_head head;
    struct buffer file = { 0 };
    Dwarf_Frame *frame = NULL;

    memcpy(&head, program->bytes, sizeof(head));
    cursor_take(&instructions, sizeof(head));
    elf_version(EV_CURRENT);
    Elf *elf = wrap(&head, instructions, &file) ? elf_memory((char *)file.bytes, file.size) : NULL;
    Dwarf_CFI *cfi = elf ? dwarf_getcfi_elf(elf) : NULL;
    const bool found = cfi && dwarf_cfi_addrframe(cfi, 0, &frame) == 0 &&
                       read_rule(frame, head.return_register, place, out);

    free(frame);
    dwarf_cfi_end(cfi);
    elf_end(elf);
    buffer_deinit(&file);
    return found;
}

static bool ask_cache_first(struct cfi_cache *cache, const struct buffer *program,
                            struct cfi_row row, struct cfi_place *place, struct rule *out)
{
    const struct cfi_answer *answer = cache ? cfi_cache_answer_to(cache, program) : NULL;

    if (answer)
        *out = answer->rule;
    else if (!ask_libdw(program, place, out))
        return false;
    else if (cache && !place->address_was_used)
        answer = cfi_cache_put_answer(cache, program, out);
    if (answer)
        cfi_cache_put_row(cache, row, place->address, answer);
    return true;
}

/* A file has one table of each dialect at most. */
static uint32_t table_of(const struct rule_frames *frames)
{
    const uint32_t serial = frames->entries.serial;

    return serial == 0 || serial > UINT32_MAX / 2 ? 0 : 2 * serial + frames->debug;
}

bool cfi_rule_at(const struct rule_frames *frames, struct cfi_cache *cache,
                 enum rule_machine machine, uint64_t address, struct rule *out)
{
    struct cfi_row row = { .table = table_of(frames) };
    const struct cfi_answer *known = cache ? cfi_cache_answer_at(cache, row.table, address) : NULL;

    if (known) {
        *out = known->rule;
        return true;
    }

    struct cfi_place place = { .machine = machine, .address = address };
    struct rule_description description;
    struct buffer program = { 0 };
    const bool found = rule_frames_find(frames, address, &description) &&
                       put_program(&program, &description, &place, &row) &&
                       ask_cache_first(cache, &program, row, &place, out);

    buffer_deinit(&program);
    return found;
}
