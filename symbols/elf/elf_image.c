#include "symbols/elf/elf_image.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

enum {
    MAX_SEGMENTS = 256,
    MAX_SECTION_NAME_BYTES = 4 << 20,
};

uint64_t elf_image_number(const struct elf_image *image, struct cursor *cursor, size_t width)
{
    return image->big_endian ? cursor_be(cursor, width) : cursor_le(cursor, width);
}

uint64_t elf_image_word(const struct elf_image *image, struct cursor *cursor)
{
    return elf_image_number(image, cursor, elf_image_word_size(image));
}

static bool holds(const struct elf_image *image, uint64_t offset, uint64_t size)
{
    return offset <= image->size && size <= image->size - offset;
}

bool elf_image_read(const struct elf_image *image, uint64_t offset, void *out, size_t size)
{
    if (!holds(image, offset, size))
        return false;
    if (image->fd >= 0)
        return file_read_at(image->fd, out, size, offset) == (ssize_t)size;
    memcpy(out, image->bytes + offset, size);
    return true;
}

bool elf_image_read_address(const struct elf_image *image, uint64_t address, void *out, size_t size)
{
    const struct elf_segment *segment = elf_image_segment_at(image, address);

    if (!segment || size > segment->file_size - (address - segment->address))
        return false;
    return elf_image_read(image, segment->offset + (address - segment->address), out, size);
}

bool elf_image_load(const struct elf_image *image, uint64_t offset, uint64_t size, size_t limit,
                    struct buffer *out)
{
    out->size = 0;
    if (size > limit || !holds(image, offset, size))
        return false;
    uint8_t *room = buffer_reserve(out, (size_t)size + 1);
    if (!room || !elf_image_read(image, offset, room, (size_t)size))
        return false;
    room[size] = '\0';
    out->size = (size_t)size;
    return true;
}

static struct elf_segment take_segment(const struct elf_image *image, struct cursor *table)
{
    struct elf_segment segment = { .type = (uint32_t)elf_image_number(image, table, 4) };

    if (image->wide)
        segment.flags = (uint32_t)elf_image_number(image, table, 4);
    segment.offset = elf_image_word(image, table);
    segment.address = elf_image_word(image, table);
    elf_image_word(image, table); /* the physical address */
    segment.file_size = elf_image_word(image, table);
    segment.memory_size = elf_image_word(image, table);
    if (!image->wide)
        segment.flags = (uint32_t)elf_image_number(image, table, 4);
    segment.alignment = elf_image_word(image, table);
    return segment;
}

static bool read_segments(struct elf_image *image, size_t count)
{
    uint8_t bytes[MAX_SEGMENTS * sizeof(Elf64_Phdr)];
    const size_t size = count * elf_image_segment_entry_size(image);

    if (count > MAX_SEGMENTS || !elf_image_read(image, image->segment_table_offset, bytes, size) ||
        !ARRAY_RESERVE(&image->segments, count))
        return false;
    struct cursor table = cursor_over(bytes, size);
    while (image->segments.count < count)
        image->segments.items[image->segments.count++] = take_segment(image, &table);
    return true;
}

static bool read_header(struct elf_image *image)
{
    uint8_t bytes[sizeof(Elf64_Ehdr)];

    if (!elf_image_read(image, 0, bytes, sizeof bytes) || memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return false;
    if (bytes[EI_CLASS] != ELFCLASS32 && bytes[EI_CLASS] != ELFCLASS64)
        return false;
    image->wide = bytes[EI_CLASS] == ELFCLASS64;
    image->big_endian = bytes[EI_DATA] == ELFDATA2MSB;

    struct cursor header = cursor_over(bytes + EI_NIDENT, sizeof bytes - EI_NIDENT);
    image->type = (uint16_t)elf_image_number(image, &header, 2);
    image->machine = (uint16_t)elf_image_number(image, &header, 2);
    cursor_take(&header, 4); /* the version */
    image->entry = elf_image_word(image, &header);
    image->segment_table_offset = elf_image_word(image, &header);
    image->section_table_offset = elf_image_word(image, &header);
    cursor_take(&header, 4 + 2); /* the flags and the header's size */
    const uint64_t segment_entry_size = elf_image_number(image, &header, 2);
    const size_t segment_count = (size_t)elf_image_number(image, &header, 2);
    cursor_take(&header, 2); /* a section header's size */
    image->section_table_count = (uint16_t)elf_image_number(image, &header, 2);
    image->section_names_index = (uint16_t)elf_image_number(image, &header, 2);
    if (segment_count == 0)
        return true;
    return segment_entry_size == elf_image_segment_entry_size(image) &&
           read_segments(image, segment_count);
}

bool elf_image_init(struct elf_image *image, int fd)
{
    struct stat status;

    *image = (struct elf_image){ .fd = fd };
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return false;
    image->size = (uint64_t)status.st_size;
    return read_header(image);
}

bool elf_image_init_memory(struct elf_image *image, const void *bytes, size_t size)
{
    *image = (struct elf_image){ .fd = -1, .bytes = bytes, .size = size };
    return read_header(image);
}

void elf_image_deinit(struct elf_image *image)
{
    ARRAY_DEINIT(&image->segments);
    ARRAY_DEINIT(&image->sections);
    buffer_deinit(&image->section_names);
}

static struct elf_section take_section(const struct elf_image *image, struct cursor *table)
{
    const uint64_t name_offset = elf_image_number(image, table, 4);
    struct elf_section section = { .name = "" };

    if (name_offset < image->section_names.size)
        section.name = (const char *)image->section_names.bytes + name_offset;
    section.type = (uint32_t)elf_image_number(image, table, 4);
    section.flags = elf_image_word(image, table);
    section.address = elf_image_word(image, table);
    section.offset = elf_image_word(image, table);
    section.size = elf_image_word(image, table);
    section.link = (uint32_t)elf_image_number(image, table, 4);
    cursor_take(table, 4 + 2 * elf_image_word_size(image)); /* info, alignment and entry size */
    return section;
}

bool elf_image_read_sections(struct elf_image *image)
{
    const size_t entry_size = image->wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
    const size_t count = image->section_table_count;
    struct buffer bytes = { 0 };

    if (image->sections.count > 0)
        return true;
    if (image->section_table_offset != 0 && image->section_names_index < count &&
        elf_image_load(image, image->section_table_offset, count * entry_size, SIZE_MAX, &bytes) &&
        ARRAY_RESERVE(&image->sections, count)) {
        struct cursor table =
            cursor_over(bytes.bytes + image->section_names_index * entry_size, entry_size);
        const struct elf_section names = take_section(image, &table);
        elf_image_load(image, names.offset, names.size, MAX_SECTION_NAME_BYTES,
                       &image->section_names);
        table = cursor_over(bytes.bytes, bytes.size);
        while (image->sections.count < count)
            image->sections.items[image->sections.count++] = take_section(image, &table);
    }
    buffer_deinit(&bytes);
    return image->sections.count > 0;
}

const struct elf_section *elf_image_section(const struct elf_image *image, const char *name)
{
    for (size_t i = 0; i < image->sections.count; i++) {
        if (strcmp(image->sections.items[i].name, name) == 0)
            return &image->sections.items[i];
    }
    return NULL;
}

const struct elf_section *elf_image_section_of_type(const struct elf_image *image, uint32_t type)
{
    for (size_t i = 0; i < image->sections.count; i++) {
        if (image->sections.items[i].type == type)
            return &image->sections.items[i];
    }
    return NULL;
}

const struct elf_segment *elf_image_segment_of_type(const struct elf_image *image, uint32_t type)
{
    for (size_t i = 0; i < image->segments.count; i++) {
        if (image->segments.items[i].type == type)
            return &image->segments.items[i];
    }
    return NULL;
}

const struct elf_segment *elf_image_segment_at(const struct elf_image *image, uint64_t address)
{
    for (size_t i = 0; i < image->segments.count; i++) {
        const struct elf_segment *segment = &image->segments.items[i];
        if (segment->type == PT_LOAD && address - segment->address < segment->file_size)
            return segment;
    }
    return NULL;
}

bool elf_image_address_to_offset(const struct elf_image *image, uint64_t address, uint64_t *offset)
{
    const struct elf_segment *segment = elf_image_segment_at(image, address);

    if (segment)
        *offset = segment->offset + (address - segment->address);
    return segment != NULL;
}
