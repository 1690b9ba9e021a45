#include "symbols/elf/elf_symbols.h"

enum {
    MAX_DYNAMIC_BYTES = 16 * 1024,
};

static size_t entry_size(const struct elf_image *image)
{
    return image->wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

uint64_t elf_dynamic_value(const struct elf_image *image, uint64_t tag)
{
    const struct elf_segment *segment = elf_image_segment_of_type(image, PT_DYNAMIC);
    uint8_t bytes[MAX_DYNAMIC_BYTES];
    const size_t size = segment ? (size_t)MIN_OF(segment->file_size, sizeof bytes) : 0;

    if (!segment || !elf_image_read(image, segment->offset, bytes, size))
        return 0;
    struct cursor entries = cursor_over(bytes, size);
    for (uint64_t found; (found = elf_image_word(image, &entries)) != DT_NULL;) {
        const uint64_t value = elf_image_word(image, &entries);
        if (found == tag)
            return value;
    }
    return 0;
}

/* The 32-bit number at `address`, or `otherwise`. */
static uint32_t read_u32(const struct elf_image *image, uint64_t address, uint32_t otherwise)
{
    uint8_t bytes[4];

    if (!elf_image_read_address(image, address, bytes, sizeof bytes))
        return otherwise;
    struct cursor cursor = cursor_over(bytes, sizeof bytes);
    return (uint32_t)elf_image_number(image, &cursor, sizeof bytes);
}

/* The GNU hash table states no count: the symbols end with the chain that starts last. */
static uint64_t count_by_gnu_hash(const struct elf_image *image, uint64_t table, uint64_t most)
{
    const uint64_t bucket_count = read_u32(image, table, 0);
    const uint64_t first_hashed = read_u32(image, table + 4, 0);
    const uint64_t filter_words = read_u32(image, table + 8, 0);
    const uint64_t buckets = table + 16 + filter_words * elf_image_word_size(image);
    const uint64_t chains = buckets + 4 * bucket_count;
    uint64_t last = 0;

    if (bucket_count > most)
        return 0;
    for (uint64_t i = bucket_count; i > 0 && last == 0; i--)
        last = read_u32(image, buckets + 4 * (i - 1), 0);
    if (last < first_hashed)
        return first_hashed;
    while (last < most && !(read_u32(image, chains + 4 * (last - first_hashed), 1) & 1))
        last++;
    return last + 1;
}

static bool load_by_dynamic_segment(struct elf_symbols *symbols, size_t limit)
{
    const struct elf_image *image = symbols->image;
    const uint64_t entries = elf_dynamic_value(image, DT_SYMTAB);
    const uint64_t hash = elf_dynamic_value(image, DT_HASH);
    const uint64_t gnu_hash = elf_dynamic_value(image, DT_GNU_HASH);
    uint64_t entries_offset;
    uint64_t names_offset;

    if (!entries || (!hash && !gnu_hash) ||
        !elf_image_address_to_offset(image, entries, &entries_offset) ||
        !elf_image_address_to_offset(image, elf_dynamic_value(image, DT_STRTAB), &names_offset))
        return false;
    const uint64_t most = MIN_OF(image->size, limit) / entry_size(image);
    const uint64_t count =
        hash ? read_u32(image, hash + 4, 0) : count_by_gnu_hash(image, gnu_hash, most);
    return elf_image_load(image, entries_offset, count * entry_size(image), limit,
                          &symbols->entries) &&
           elf_image_load(image, names_offset, elf_dynamic_value(image, DT_STRSZ), limit,
                          &symbols->names);
}

static bool load_by_section(struct elf_symbols *symbols, uint32_t type, size_t limit)
{
    const struct elf_image *image = symbols->image;
    const struct elf_section *entries = elf_image_section_of_type(image, type);

    if (!entries || entries->link >= image->sections.count)
        return false;
    const struct elf_section *names = &image->sections.items[entries->link];
    return names->type == SHT_STRTAB &&
           elf_image_load(image, entries->offset, entries->size, limit, &symbols->entries) &&
           elf_image_load(image, names->offset, names->size, limit, &symbols->names);
}

bool elf_symbols_init(struct elf_symbols *symbols, struct elf_image *image, uint32_t type,
                      size_t limit)
{
    *symbols = (struct elf_symbols){ .image = image };
    if (elf_image_read_sections(image)
            ? load_by_section(symbols, type, limit)
            : type == SHT_DYNSYM && load_by_dynamic_segment(symbols, limit))
        symbols->count = symbols->entries.size / entry_size(image);
    return symbols->count > 0;
}

void elf_symbols_deinit(struct elf_symbols *symbols)
{
    buffer_deinit(&symbols->entries);
    buffer_deinit(&symbols->names);
    symbols->count = 0;
}

struct elf_symbol elf_symbols_get(const struct elf_symbols *symbols, size_t index)
{
    const struct elf_image *image = symbols->image;
    struct cursor entry =
        cursor_over(symbols->entries.bytes + index * entry_size(image), entry_size(image));
    const uint64_t name_offset = elf_image_number(image, &entry, 4);
    struct elf_symbol symbol = { .name = "" };

    if (name_offset < symbols->names.size)
        symbol.name = (const char *)symbols->names.bytes + name_offset;
    /* The two word sizes order their fields differently. */
    struct cursor extent = image->wide ? entry : cursor_slice(&entry, 8);
    if (image->wide)
        cursor_take(&extent, 4);
    symbol.address = elf_image_word(image, &extent);
    symbol.size = elf_image_word(image, &extent);
    const uint8_t info = cursor_u8(&entry);
    cursor_u8(&entry); /* the visibility */
    symbol.section = (uint16_t)elf_image_number(image, &entry, 2);
    symbol.type = ELF64_ST_TYPE(info);
    symbol.binding = ELF64_ST_BIND(info);
    if (image->machine == EM_ARM && (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC)) {
        symbol.thumb = symbol.address & 1;
        symbol.address &= ~UINT64_C(1);
    }
    return symbol;
}

bool elf_symbol_is_function(const struct elf_symbol *symbol)
{
    return (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC) &&
           symbol->section != SHN_UNDEF && symbol->name[0] != '\0';
}
