/* libdw runs the call-frame instructions. Given a binary, it would read whole sections (megabytes
 * for a compiler) and keep every entry that it ever saw. So it gets a tiny ELF file in memory that
 * describes just the one address. */
#include "device/unwind/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/hash_map.h"
#include "device/unwind/cfi_expression.h"

enum {
    MAX_INSTRUCTION_BYTES = 64 << 10,
    MAX_REGISTER = 320, /* ARM numbers its floating-point registers up to 287 */
    MAX_REMEMBERED = 16,
    PRIMARY_OPCODE = 0xc0,
};

#define SECTION_NAMES "\0.eh_frame\0.shstrtab"

struct wrapper {
    Elf64_Ehdr file;
    Elf64_Shdr sections[3];
    char names[24];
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

/* How many units of code the instruction at the cursor moves on. */
static uint64_t advance_of(struct cursor program)
{
    const uint8_t opcode = cursor_u8(&program);

    if ((opcode & PRIMARY_OPCODE) == DW_CFA_advance_loc)
        return opcode - DW_CFA_advance_loc;
    if (opcode >= DW_CFA_advance_loc1 && opcode <= DW_CFA_advance_loc4)
        return cursor_le(&program, (size_t)1 << (opcode - DW_CFA_advance_loc1));
    return 0;
}

static bool changes_rule(uint8_t opcode)
{
    const bool advances = (opcode & PRIMARY_OPCODE) == DW_CFA_advance_loc ||
                          (opcode >= DW_CFA_advance_loc1 && opcode <= DW_CFA_advance_loc4);

    /* On arm64, window_save says that the return address is signed, which older libdw refuses.
     * Signatures are removed without being told. */
    return !advances && opcode != DW_CFA_nop && opcode != DW_CFA_GNU_args_size &&
           opcode != DW_CFA_GNU_window_save;
}

/* Keeps only the instructions that are in force after `units` of code, and so leaves libdw no state
 * to remember. It would allocate for any depth of those, and for any register number. */
static bool screen_instructions(uint8_t *bytes, size_t *size, uint64_t units)
{
    struct cursor program = cursor_over(bytes, *size);
    size_t remembered[MAX_REMEMBERED];
    size_t depth = 0;
    size_t kept = 0;

    while (program.left > 0 && !__builtin_sub_overflow(units, advance_of(program), &units)) {
        const uint8_t *start = program.at;
        const uint8_t opcode = cursor_u8(&program);
        if (!skip_operands(&program, opcode))
            return false;

        if (opcode == DW_CFA_remember_state) {
            if (depth == MAX_REMEMBERED)
                return false;
            remembered[depth++] = kept;
        } else if (opcode == DW_CFA_restore_state) {
            if (depth == 0)
                return false;
            kept = remembered[--depth];
        } else if (changes_rule(opcode)) {
            while (start < program.at)
                bytes[kept++] = *start++;
        }
    }
    *size = kept;
    return true;
}

/* Ends the entry whose length field is at `start` with the given instructions. */
static bool finish_entry(struct buffer *file, size_t start, const struct rule_span *instructions,
                         uint64_t units)
{
    if (instructions->size > MAX_INSTRUCTION_BYTES)
        return false;
    size_t size = (size_t)instructions->size;
    uint8_t *room = buffer_reserve(file, size + 1);
    if (!room || !rule_span_read(instructions, 0, room, size) ||
        !screen_instructions(room, &size, units))
        return false;
    file->size += size;

    const uint32_t length = (uint32_t)(file->size - start - sizeof(length));
    memcpy(file->bytes + start, &length, sizeof(length));
    return true;
}

static uint32_t wanted_registers(const struct rule_abi *abi)
{
    return abi->preserved | rule_bit(abi->sp);
}

static bool put_common_entry(struct buffer *file, const struct rule_description *description,
                             const struct rule_abi *abi)
{
    const uint32_t registers =
        wanted_registers(abi) | rule_bit((unsigned)description->return_register);

    buffer_put_le32(file, 0); /* length */
    buffer_put_le32(file, 0); /* id */
    buffer_put_u8(file, 1);   /* version */
    buffer_put_u8(file, 0);   /* no augmentation */
    buffer_put_varint(file, description->code_alignment);
    buffer_put_u8(file, (uint8_t)description->data_alignment & 0x7f);
    buffer_put_u8(file, (uint8_t)description->return_register);
    /* libdw's defaults vary, and would not tell "never mentioned" from "undefined". */
    for (uint32_t left = registers; left; left &= left - 1) {
        buffer_put_u8(file, DW_CFA_same_value);
        buffer_put_u8(file, (uint8_t)__builtin_ctz(left));
    }
    return finish_entry(file, sizeof(struct wrapper), &description->initial_instructions, 0);
}

/* The address becomes a function of one byte, at 0. */
static bool put_description(struct buffer *file, const struct rule_description *description,
                            uint64_t address)
{
    const size_t start = file->size;
    const uint64_t range[2] = { 0, 1 };

    buffer_put_le32(file, 0); /* length */
    buffer_put_le32(file, (uint32_t)(file->size - sizeof(struct wrapper)));
    buffer_put(file, range, sizeof(range));
    return finish_entry(file, start, &description->instructions,
                        (address - description->start) / description->code_alignment);
}

static bool wrap(const struct rule_description *description, uint64_t address,
                 const struct rule_abi *abi, struct buffer *file)
{
    struct wrapper wrapper = {
        .file = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                               EV_CURRENT },
                  .e_type = ET_DYN,
                  .e_machine = abi->elf_machine,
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

    if (description->return_register >= RULE_REGISTERS || description->code_alignment == 0 ||
        description->data_alignment < -64 || description->data_alignment > 63)
        return false;
    buffer_reserve(file, 3 * sizeof(wrapper));
    buffer_put(file, &wrapper, sizeof(wrapper));
    if (!put_common_entry(file, description, abi) || !put_description(file, description, address))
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

static bool ask_libdw(struct buffer *file, const struct rule_description *description,
                      struct cfi_place *place, struct rule *out)
{
    Dwarf_Frame *frame = NULL;

    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)file->bytes, file->size);
    Dwarf_CFI *cfi = elf ? dwarf_getcfi_elf(elf) : NULL;
    const bool found = cfi && dwarf_cfi_addrframe(cfi, 0, &frame) == 0 &&
                       read_rule(frame, (unsigned)description->return_register, place, out);

    free(frame);
    dwarf_cfi_end(cfi);
    elf_end(elf);
    return found;
}

static bool ask_cache_first(struct cfi_cache *cache, struct buffer *file,
                            const struct rule_description *description, struct cfi_place *place,
                            struct rule *out)
{
    const uint8_t *program = file->bytes + sizeof(struct wrapper);
    const size_t size = file->size - sizeof(struct wrapper);

    if (!cache || size > CFI_CACHE_PROGRAM_BYTES)
        return ask_libdw(file, description, place, out);

    struct cfi_answer *answer = &cache->slots[hash_bytes(program, size) % CFI_CACHE_SLOTS];
    if (answer->machine == place->machine && answer->size == size &&
        memcmp(answer->program, program, size) == 0) {
        *out = answer->rule;
        return true;
    }
    if (!ask_libdw(file, description, place, out))
        return false;
    if (!place->address_was_used) {
        *answer = (struct cfi_answer){ .machine = (uint8_t)place->machine,
                                       .size = (uint8_t)size,
                                       .rule = *out };
        memcpy(answer->program, program, size);
    }
    return true;
}

bool cfi_rule_at(const struct rule_frames *frames, struct cfi_cache *cache,
                 enum rule_machine machine, uint64_t address, struct rule *out)
{
    struct cfi_place place = { .machine = machine, .address = address };
    struct rule_description description;
    struct buffer file = { 0 };
    const bool found = rule_frames_find(frames, address, &description) &&
                       wrap(&description, address, rule_abi_of(machine), &file) &&
                       ask_cache_first(cache, &file, &description, &place, out);

    buffer_deinit(&file);
    return found;
}
