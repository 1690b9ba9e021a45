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
#include "device/unwind/cfi_expression.h"
#include "device/unwind/cfi_program.h"

#define SECTION_NAMES "\0.eh_frame\0.shstrtab"

struct wrapper {
    Elf64_Ehdr file;
    Elf64_Shdr sections[3];
    char names[24];
};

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

static void put_common_entry(struct buffer *file, const struct cfi_program_head *head,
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

static bool wrap(const struct cfi_program_head *head, struct cursor instructions,
                 struct buffer *file)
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
    struct cfi_program_head head;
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
                       cfi_program_at(&description, machine, address, &program, &row) &&
                       ask_cache_first(cache, &program, row, &place, out);

    buffer_deinit(&program);
    return found;
}
