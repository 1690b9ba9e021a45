#include "symbols/plt.h"

#include <string.h>

#include "base/hash_map.h"
#include "base/text.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf_file.h"

#define STUB_SUFFIX "@plt"
#define X86_ENDBR64 UINT32_C(0xfa1e0ff3)
#define ARM64_BTI_C UINT32_C(0xd503245f)
#define ARM64_BR_X17 UINT32_C(0xd61f0220)
#define THUMB_BX_PC 0x4778U

struct stub {
    uint64_t slot; /* the address of the pointer that it jumps through */
    uint64_t size;
};

struct plt {
    struct elf_image *image;
    const struct symbol_table *known;
    struct elf_symbols imports;
    struct hash_map slots; /* to an index in `targets`, plus one */
    ARRAY(const char *) targets;
};

/* Each decoder reads a stub at `address`; they return false for anything else. */

static bool decode_x86_64(struct cursor code, uint64_t address, struct stub *stub)
{
    const size_t available = code.left;
    struct cursor ahead = code;
    const bool has_landing_pad = cursor_le32(&ahead) == X86_ENDBR64;

    if (has_landing_pad)
        code = ahead;
    if (code.left >= 4 && code.at[0] == 0x41 && code.at[1] == 0xbb)
        cursor_take(&code, 6); /* mold: mov $INDEX, %r11d */
    if (code.left > 0 && code.at[0] == 0xf2)
        cursor_u8(&code); /* the bnd prefix */
    if (cursor_le16(&code) != 0x25ff)
        return false;
    const int32_t distance = (int32_t)cursor_le32(&code);
    stub->slot = address + (available - code.left) + (uint64_t)(int64_t)distance;
    const bool is_lazy = code.left > 0 && code.at[0] == 0x68; /* push $INDEX */
    stub->size = has_landing_pad || is_lazy ? 16 : 8;
    return !code.failed;
}

static bool decode_arm64(struct cursor code, uint64_t address, struct stub *stub)
{
    const size_t available = code.left;
    uint32_t adrp = cursor_le32(&code);

    if (adrp == ARM64_BTI_C) {
        adrp = cursor_le32(&code);
        address += 4;
    }
    const uint32_t load = cursor_le32(&code);
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return false; /* not adrp x16, PAGE; ldr x17, [x16, OFFSET] */
    const uint32_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    stub->slot = (address & ~UINT64_C(0xfff)) + (uint64_t)((int64_t)(int32_t)(pages << 11) * 2) +
                 (uint64_t)(load >> 10 & 0xfff) * 8;
    cursor_le32(&code); /* add x16, x16, OFFSET */
    /* Pointer authentication puts one more instruction before the branch. */
    const bool branches = cursor_le32(&code) == ARM64_BR_X17;
    if (!branches && cursor_le32(&code) != ARM64_BR_X17)
        return false;
    stub->size = available - code.left;
    return true;
}

static uint32_t arm_immediate(uint32_t instruction)
{
    const uint32_t value = instruction & 0xff;
    const uint32_t rotation = (instruction >> 8 & 0xf) * 2;

    return rotation ? value >> rotation | value << (32 - rotation) : value;
}

static bool decode_arm(struct cursor code, uint64_t address, struct stub *stub)
{
    const size_t available = code.left;
    uint32_t instruction = cursor_le32(&code);

    if ((instruction & 0xffff) == THUMB_BX_PC) {
        instruction = cursor_le32(&code);
        address += 4;
    }
    if ((instruction & 0xfffff000) != 0xe28fc000) /* add ip, pc, N */
        return false;
    uint32_t slot = (uint32_t)address + 8 + arm_immediate(instruction);
    while (((instruction = cursor_le32(&code)) & 0xfffff000) == 0xe28cc000) /* add ip, ip, N */
        slot += arm_immediate(instruction);
    stub->slot = slot + (instruction & 0xfff);
    stub->size = available - code.left;
    return (instruction & 0xfffff000) == 0xe5bcf000; /* ldr pc, [ip, N]! */
}

static bool decode_stub(uint16_t machine, struct cursor code, uint64_t address, struct stub *stub)
{
    if (machine == EM_X86_64)
        return decode_x86_64(code, address, stub);
    if (machine == EM_AARCH64)
        return decode_arm64(code, address, stub);
    return machine == EM_ARM && decode_arm(code, address, stub);
}

static bool is_indirect(uint16_t machine, uint64_t relocation_type)
{
    return (machine == EM_X86_64 && relocation_type == R_X86_64_IRELATIVE) ||
           (machine == EM_AARCH64 && relocation_type == R_AARCH64_IRELATIVE) ||
           (machine == EM_ARM && relocation_type == R_ARM_IRELATIVE);
}

/* A stub jumps through no other kind of slot, and an interpreter has thousands of others. */
static bool fills_a_slot(uint16_t machine, uint64_t type)
{
    if (machine == EM_X86_64)
        return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
    if (machine == EM_AARCH64)
        return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
    return type == R_ARM_JUMP_SLOT || type == R_ARM_GLOB_DAT;
}

/* The name of the indirect function whose chooser is at `address`, or is stored in the slot. */
static const char *indirect_target(const struct plt *plt, uint64_t slot, uint64_t address)
{
    uint8_t stored[4];

    if (plt->image->machine == EM_ARM &&
        elf_image_read_address(plt->image, slot, stored, sizeof stored)) {
        struct cursor cursor = cursor_over(stored, sizeof stored);
        address = elf_image_word(plt->image, &cursor) & ~UINT64_C(1);
    }
    const struct symbol *symbol = symbol_table_find(plt->known, address);
    return symbol && symbol->address == address ? symbol->name : "";
}

static bool take_relocation(struct plt *plt, struct cursor *table, bool has_addend)
{
    const struct elf_image *image = plt->image;
    const uint64_t slot = elf_image_word(image, table);
    const uint64_t info = elf_image_word(image, table);
    const uint64_t addend = has_addend ? elf_image_word(image, table) : 0;
    const uint64_t index = image->wide ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
    const uint64_t type = image->wide ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info);
    const char *name = "";

    if (is_indirect(image->machine, type))
        name = indirect_target(plt, slot, addend);
    else if (fills_a_slot(image->machine, type) && index > 0 && index < plt->imports.count)
        name = elf_symbols_get(&plt->imports, (size_t)index).name;
    if (table->failed || name[0] == '\0')
        return true;
    const char **target = ARRAY_PUSH(&plt->targets);
    if (!target)
        return false;
    *target = name;
    return hash_map_put(&plt->slots, slot, 0, (uint32_t)plt->targets.count);
}

static bool add_stub(const struct plt *plt, uint64_t address, const struct stub *stub,
                     struct symbol_table *stubs, struct arena *names)
{
    const uint32_t number = hash_map_get(&plt->slots, stub->slot, 0);

    if (number == 0)
        return true;
    const char *target = plt->targets.items[number - 1];
    const size_t size = strlen(target) + sizeof STUB_SUFFIX;
    char *name = arena_alloc(names, size);
    if (!name)
        return false;
    text_format(name, size, "%s" STUB_SUFFIX, target);
    return symbol_table_add(
        stubs,
        (struct symbol){ .address = address, .size = stub->size, .name = name, .sized = true });
}

static bool scan_stubs(const struct plt *plt, const struct buffer *code, uint64_t address,
                       struct symbol_table *stubs, struct arena *names)
{
    const size_t alignment = plt->image->machine == EM_X86_64 ? 8 : 4;

    for (size_t at = 0; at < code->size;) {
        struct stub stub;
        if (!decode_stub(plt->image->machine, cursor_over(code->bytes + at, code->size - at),
                         address + at, &stub)) {
            at += alignment;
            continue;
        }
        if (!add_stub(plt, address + at, &stub, stubs, names))
            return false;
        at += (size_t)stub.size;
    }
    return true;
}

static bool load_section(const struct plt *plt, const struct elf_section *section,
                         struct buffer *content)
{
    return (section->flags & SHF_ALLOC) && section->type != SHT_NOBITS &&
           elf_image_load(plt->image, section->offset, section->size, ELF_FILE_MAX_TABLE_BYTES,
                          content);
}

bool plt_read_stubs(struct elf_image *image, const struct symbol_table *known,
                    struct symbol_table *stubs, struct arena *names)
{
    struct plt plt = { .image = image, .known = known };
    struct buffer content = { 0 };
    bool done = true;

    elf_symbols_init(&plt.imports, image, SHT_DYNSYM, ELF_FILE_MAX_TABLE_BYTES);
    for (size_t i = 0; done && i < image->sections.count; i++) {
        const struct elf_section *section = &image->sections.items[i];
        if ((section->type != SHT_RELA && section->type != SHT_REL) ||
            !load_section(&plt, section, &content))
            continue;
        struct cursor table = cursor_over(content.bytes, content.size);
        while (done && table.left > 0 && !table.failed)
            done = take_relocation(&plt, &table, section->type == SHT_RELA);
    }
    for (size_t i = 0; done && i < image->sections.count; i++) {
        const struct elf_section *section = &image->sections.items[i];
        if ((text_starts_with(section->name, ".plt") || strcmp(section->name, ".iplt") == 0) &&
            load_section(&plt, section, &content))
            done = scan_stubs(&plt, &content, section->address, stubs, names);
    }
    buffer_deinit(&content);
    elf_symbols_deinit(&plt.imports);
    hash_map_deinit(&plt.slots);
    ARRAY_DEINIT(&plt.targets);
    return done;
}
