#include "symbols/elf/elf_ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/sorted.h"

enum {
    ENCODING_FORMAT = 0x0f,
    ENCODING_BASE = 0x70,
    EXIDX_ENTRY_BYTES = 8,
};

/* An unwind table in memory. */
struct table {
    const struct elf_image *image;
    struct buffer content;
    uint64_t address;
};

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
    const uint64_t sign = UINT64_C(1) << (bits - 1);

    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

static uint64_t fit_word(const struct elf_image *image, uint64_t address)
{
    return image->wide ? address : (uint32_t)address;
}

static uint64_t take_encoded(const struct elf_image *image, struct cursor *cursor, uint8_t encoding)
{
    switch (encoding & ENCODING_FORMAT) {
    case DW_EH_PE_absptr:
        return elf_image_word(image, cursor);
    case DW_EH_PE_uleb128:
        return cursor_varint(cursor);
    case DW_EH_PE_udata2:
        return elf_image_number(image, cursor, 2);
    case DW_EH_PE_sdata2:
        return sign_extend(elf_image_number(image, cursor, 2), 16);
    case DW_EH_PE_udata4:
        return elf_image_number(image, cursor, 4);
    case DW_EH_PE_sdata4:
        return sign_extend(elf_image_number(image, cursor, 4), 32);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return elf_image_number(image, cursor, 8);
    default:
        cursor->failed = true;
        return 0;
    }
}

/* `place` is the address of the field itself. */
static uint64_t take_pointer(const struct elf_image *image, struct cursor *cursor, uint8_t encoding,
                             uint64_t place)
{
    const uint64_t value = take_encoded(image, cursor, encoding);

    if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
        return fit_word(image, place + value);
    cursor->failed |= (encoding & ENCODING_BASE) != DW_EH_PE_absptr;
    return value;
}

static uint8_t address_encoding(const struct elf_image *image, const Dwarf_CIE *cie)
{
    struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);

    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            return cursor_u8(&data);
        if (*letter == 'L')
            cursor_u8(&data);
        if (*letter == 'P')
            take_encoded(image, &data, cursor_u8(&data));
    }
    return DW_EH_PE_absptr;
}

static bool add_range(struct elf_ranges *ranges, const struct elf_image *image, uint64_t address,
                      uint64_t size)
{
    if (image->machine == EM_ARM)
        address &= ~UINT64_C(1);
    const struct elf_segment *segment = elf_image_segment_at(image, address);
    if (size == 0 || !segment || !elf_segment_is_code(segment))
        return true;
    struct elf_range *range = ARRAY_PUSH(&ranges->list);
    if (!range)
        return false;
    range->address = address;
    range->size = MIN_OF(size, segment->file_size - (address - segment->address));
    return true;
}

/* 0 when an entry was read. */
static int read_entry(const struct table *table, Dwarf_Off offset, Dwarf_Off *next,
                      Dwarf_CFI_Entry *entry)
{
    const unsigned char ident[EI_NIDENT] = {
        [EI_CLASS] = table->image->wide ? ELFCLASS64 : ELFCLASS32,
        [EI_DATA] = table->image->big_endian ? ELFDATA2MSB : ELFDATA2LSB,
    };
    Elf_Data data = { .d_buf = table->content.bytes, .d_size = table->content.size };

    if (offset >= table->content.size)
        return -1;
    return dwarf_next_cfi(ident, &data, true, offset, next, entry);
}

static bool add_eh_frame(struct elf_ranges *ranges, const struct table *table)
{
    Dwarf_Off known_cie = (Dwarf_Off)-1;
    uint8_t encoding = DW_EH_PE_omit;
    Dwarf_CFI_Entry entry;
    Dwarf_Off next;

    for (Dwarf_Off at = 0; read_entry(table, at, &next, &entry) == 0; at = next) {
        if (dwarf_cfi_cie_p(&entry))
            continue;
        if (entry.fde.CIE_pointer != known_cie) {
            Dwarf_CFI_Entry cie;
            Dwarf_Off unused;
            known_cie = entry.fde.CIE_pointer;
            if (read_entry(table, known_cie, &unused, &cie) != 0 || !dwarf_cfi_cie_p(&cie))
                break;
            encoding = address_encoding(table->image, &cie.cie);
        }
        struct cursor fields =
            cursor_over(entry.fde.start, (size_t)(entry.fde.end - entry.fde.start));
        const uint64_t place = table->address + (uint64_t)(fields.at - table->content.bytes);
        const uint64_t address = take_pointer(table->image, &fields, encoding, place);
        const uint64_t size = take_encoded(table->image, &fields, encoding);
        if (!fields.failed && !add_range(ranges, table->image, address, size))
            return false;
    }
    return true;
}

/* An entry holds until the next one. The last is the linker's end mark, or runs to the table. */
static bool add_exidx(struct elf_ranges *ranges, const struct table *table)
{
    struct cursor entries = cursor_over(table->content.bytes, table->content.size);
    uint64_t previous = UINT64_MAX;

    for (uint64_t place = table->address; entries.left >= EXIDX_ENTRY_BYTES;
         place += EXIDX_ENTRY_BYTES) {
        const uint64_t distance = sign_extend(elf_image_number(table->image, &entries, 4), 31);
        const uint64_t address = fit_word(table->image, place + distance) & ~UINT64_C(1);
        cursor_take(&entries, 4);
        if (address > previous && !add_range(ranges, table->image, previous, address - previous))
            return false;
        previous = address;
    }
    return previous >= table->address ||
           add_range(ranges, table->image, previous, table->address - previous);
}

/* Loads up to `size` bytes from `address`, stopping at the end of the segment. */
static bool load_table(struct table *table, uint64_t address, uint64_t size)
{
    const struct elf_segment *segment = elf_image_segment_at(table->image, address);

    if (!segment)
        return false;
    const uint64_t skipped = address - segment->address;
    table->address = address;
    return elf_image_load(table->image, segment->offset + skipped,
                          MIN_OF(size, segment->file_size - skipped), SIZE_MAX - 1,
                          &table->content);
}

static bool load_eh_frame(struct table *table, size_t limit)
{
    const struct elf_section *section = elf_image_section(table->image, ".eh_frame");
    const struct elf_segment *header = elf_image_segment_of_type(table->image, PT_GNU_EH_FRAME);

    if (section)
        return section->type != SHT_NOBITS &&
               load_table(table, section->address, MIN_OF(section->size, limit));
    if (!header || !load_table(table, header->address, 12))
        return false;

    struct cursor fields = cursor_over(table->content.bytes, table->content.size);
    const uint8_t version = cursor_u8(&fields);
    const uint8_t encoding = cursor_u8(&fields);
    cursor_take(&fields, 2); /* the encodings of the search table */
    const uint64_t address = take_pointer(table->image, &fields, encoding, header->address + 4);
    return !fields.failed && version == 1 && load_table(table, address, limit);
}

bool elf_ranges_read(struct elf_ranges *ranges, struct elf_image *image, size_t limit)
{
    const struct elf_segment *exidx =
        image->machine == EM_ARM ? elf_image_segment_of_type(image, PT_ARM_EXIDX) : NULL;
    struct table table = { .image = image };
    bool done = true;

    elf_image_read_sections(image);
    if (load_eh_frame(&table, limit))
        done = add_eh_frame(ranges, &table);
    if (done && exidx && load_table(&table, exidx->address, MIN_OF(exidx->file_size, limit)))
        done = add_exidx(ranges, &table);
    buffer_deinit(&table.content);
    ARRAY_SORT(&ranges->list, sorted_compare);
    return done;
}

void elf_ranges_deinit(struct elf_ranges *ranges)
{
    ARRAY_DEINIT(&ranges->list);
}

const struct elf_range *elf_ranges_find(const struct elf_ranges *ranges, uint64_t address)
{
    const size_t rank = SORTED_RANK(&ranges->list, address);

    if (rank == 0)
        return NULL;
    const struct elf_range *range = &ranges->list.items[rank - 1];
    return address - range->address < range->size ? range : NULL;
}
