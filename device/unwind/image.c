/* The headers are read here, a few bytes at a time, because libelf sets memory aside for as many
 * sections as a file claims to have and reads each section whole. */
#include "device/unwind/image.h"

#include <elf.h>
#include <string.h>

#include "base/array.h"

enum {
    MAX_HEADERS = 512, /* of either kind; linked binaries have a few dozen */
    MAX_INDEXED_ENTRIES = IMAGE_MAX_HELD_BYTES / 2 / RULE_FRAMES_ROW_BYTES,
    MAX_INFLATED_BYTES = IMAGE_MAX_HELD_BYTES / 2,
};

struct header_table {
    uint64_t offset;
    uint16_t entry_size;
    uint16_t count;
};

struct layout {
    const struct rule_span *file;
    size_t word;
    struct header_table segments;
    struct header_table sections;
    uint16_t names_index;
};

struct section {
    uint32_t name;
    uint64_t flags;
    struct rule_span bytes;
};

static bool read_file_header(struct image *image, struct layout *layout)
{
    uint8_t room[sizeof(Elf64_Ehdr)];
    struct cursor fields = rule_span_peek(layout->file, 0, room, sizeof(room));
    const uint8_t *ident = cursor_take(&fields, EI_NIDENT);

    if (!ident || memcmp(ident, ELFMAG, SELFMAG) != 0)
        return false;
    cursor_le16(&fields); /* e_type */
    image->machine = rule_machine_of(cursor_le16(&fields), ident[EI_CLASS], ident[EI_DATA]);
    layout->word = rule_abi_of(image->machine)->word_size;
    cursor_le32(&fields); /* e_version */
    image->entry = cursor_le(&fields, layout->word);
    layout->segments.offset = cursor_le(&fields, layout->word);
    layout->sections.offset = cursor_le(&fields, layout->word);
    cursor_take(&fields, 6); /* e_flags, e_ehsize */
    layout->segments.entry_size = cursor_le16(&fields);
    layout->segments.count = cursor_le16(&fields);
    layout->sections.entry_size = cursor_le16(&fields);
    layout->sections.count = cursor_le16(&fields);
    layout->names_index = cursor_le16(&fields);
    return !fields.failed && image->machine != RULE_MACHINE_NONE;
}

static struct rule_span placed_part(const struct layout *layout, uint64_t offset, uint64_t size,
                                    uint64_t address)
{
    struct rule_span part = rule_span_part(layout->file, offset, size);

    part.address = address;
    return part;
}

/* Returns the segment's type. */
static uint32_t read_segment(const struct layout *layout, size_t index, struct rule_span *out)
{
    uint8_t room[sizeof(Elf64_Phdr)];
    struct cursor fields =
        rule_span_peek(layout->file, layout->segments.offset + index * layout->segments.entry_size,
                       room, sizeof(room));
    const uint32_t type = cursor_le32(&fields);

    cursor_take(&fields, layout->word - 4); /* p_flags, in 64-bit files */
    const uint64_t offset = cursor_le(&fields, layout->word);
    const uint64_t address = cursor_le(&fields, layout->word);
    cursor_take(&fields, layout->word); /* p_paddr */
    *out = placed_part(layout, offset, cursor_le(&fields, layout->word), address);
    return fields.failed ? PT_NULL : type;
}

static bool read_section(const struct layout *layout, size_t index, struct section *out)
{
    uint8_t room[sizeof(Elf64_Shdr)];
    struct cursor fields =
        rule_span_peek(layout->file, layout->sections.offset + index * layout->sections.entry_size,
                       room, sizeof(room));

    out->name = cursor_le32(&fields);
    const uint32_t type = cursor_le32(&fields);
    out->flags = cursor_le(&fields, layout->word);
    const uint64_t address = cursor_le(&fields, layout->word);
    const uint64_t offset = cursor_le(&fields, layout->word);
    out->bytes = placed_part(layout, offset, cursor_le(&fields, layout->word), address);
    return !fields.failed && type != SHT_NOBITS;
}

static bool find_section(const struct layout *layout, const char *name, struct section *out)
{
    const size_t size = strlen(name) + 1;
    struct section names;
    char found[16];

    if (!read_section(layout, layout->names_index, &names))
        return false;
    for (size_t i = 1; i < layout->sections.count && i < MAX_HEADERS; i++) {
        if (read_section(layout, i, out) && rule_span_read(&names.bytes, out->name, found, size) &&
            memcmp(found, name, size) == 0)
            return true;
    }
    return false;
}

static void load_segments(struct image *image, const struct layout *layout,
                          struct rule_span *eh_frame_header)
{
    for (size_t i = 0; i < layout->segments.count && i < MAX_HEADERS; i++) {
        struct rule_span segment;
        const uint32_t type = read_segment(layout, i, &segment);
        if (type == PT_LOAD && image->segment_count < IMAGE_MAX_SEGMENTS)
            image->segments[image->segment_count++] = segment;
        else if (type == PT_GNU_EH_FRAME)
            *eh_frame_header = segment;
        else if (type == PT_ARM_EXIDX && image->machine == RULE_MACHINE_ARM)
            image->exidx = segment;
    }
}

static void build_index(struct rule_frames *frames, size_t max_entries, struct buffer *rows)
{
    if (!rule_frames_build_index(frames, max_entries, rows))
        buffer_deinit(rows);
}

static void load_eh_frame(struct image *image, const struct layout *layout,
                          const struct rule_span *header)
{
    struct rule_frames *frames = &image->eh_frame;
    struct section section;

    frames->word_size = (uint8_t)layout->word;
    frames->guide = image->eh_frame_guide;
    const uint64_t address = rule_frames_use_header(frames, header);
    const struct rule_span *segment = address ? image_segment_at_address(image, address) : NULL;
    if (segment)
        frames->entries = rule_span_part(segment, address - segment->address, UINT64_MAX);
    if (segment && frames->rows.size > 0)
        return;
    if (find_section(layout, ".eh_frame", &section))
        frames->entries = section.bytes;
    build_index(frames, MAX_INDEXED_ENTRIES, &image->eh_frame_rows);
}

static void load_debug_frame(struct image *image, const struct layout *layout)
{
    struct section section;

    if (!find_section(layout, ".debug_frame", &section))
        return;
    if (section.flags & SHF_COMPRESSED)
        section.bytes =
            rule_span_inflate(&section.bytes, layout->word, MAX_INFLATED_BYTES, &image->inflated);
    image->debug_frame = (struct rule_frames){ .entries = section.bytes,
                                               .word_size = (uint8_t)layout->word,
                                               .debug = true };
    const size_t room =
        IMAGE_MAX_HELD_BYTES - MIN_OF(image_held_bytes(image), IMAGE_MAX_HELD_BYTES);
    build_index(&image->debug_frame, MIN_OF(room / RULE_FRAMES_ROW_BYTES, MAX_INDEXED_ENTRIES),
                &image->debug_frame_rows);
}

void image_init(struct image *image, const struct rule_span *file)
{
    struct layout layout = { .file = file };
    struct rule_span eh_frame_header = { 0 };

    *image = (struct image){ 0 };
    if (!read_file_header(image, &layout))
        return;
    load_segments(image, &layout, &eh_frame_header);
    load_eh_frame(image, &layout, &eh_frame_header);
    load_debug_frame(image, &layout);
}

void image_deinit(struct image *image)
{
    buffer_deinit(&image->eh_frame_rows);
    buffer_deinit(&image->debug_frame_rows);
    buffer_deinit(&image->inflated);
    *image = (struct image){ 0 };
}

size_t image_held_bytes(const struct image *image)
{
    return image->eh_frame_rows.size + image->debug_frame_rows.size + image->inflated.size;
}

const struct rule_span *image_segment_at_offset(const struct image *image, uint64_t offset)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        if (offset - image->segments[i].offset < image->segments[i].size)
            return &image->segments[i];
    }
    return NULL;
}

const struct rule_span *image_segment_at_address(const struct image *image, uint64_t address)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        if (address - image->segments[i].address < image->segments[i].size)
            return &image->segments[i];
    }
    return NULL;
}
