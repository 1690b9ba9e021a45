#include "symbols/elf/elf_identity.h"

#include <string.h>
#include <zlib.h>

enum {
    MAX_NOTE_BYTES = 16 * 1024,
    MAX_CHECKSUM_BYTES = 256 << 20,
    CHECKSUM_STEP_BYTES = 32 * 1024,
};

static const struct identity no_identity = { .kind = IDENTITY_NONE };

static void skip_padding(struct cursor *notes, size_t size, size_t alignment)
{
    const size_t padding = (0 - (size - notes->left)) & (alignment - 1);

    cursor_take(notes, MIN_OF(padding, notes->left));
}

/* Only the byte order of `image` is used. */
static struct identity find_build_id(const struct elf_image *image, const void *bytes, size_t size,
                                     size_t alignment)
{
    struct cursor notes = cursor_over(bytes, size);

    while (notes.left > 0) {
        const uint64_t name_size = elf_image_number(image, &notes, 4);
        const uint64_t value_size = elf_image_number(image, &notes, 4);
        const uint64_t type = elf_image_number(image, &notes, 4);
        const uint8_t *name = cursor_take(&notes, name_size);
        skip_padding(&notes, size, alignment);
        const uint8_t *value = cursor_take(&notes, value_size);
        skip_padding(&notes, size, alignment);
        if (notes.failed)
            break;
        if (type == NT_GNU_BUILD_ID && name_size == sizeof ELF_NOTE_GNU &&
            memcmp(name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            return identity_make(IDENTITY_BUILD_ID, value, (size_t)value_size);
    }
    return no_identity;
}

struct identity elf_identity_from_notes(const void *notes, size_t size)
{
    const struct elf_image native = { .big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };

    return find_build_id(&native, notes, size, 4);
}

static struct identity read_build_id(const struct elf_image *image, uint64_t offset, uint64_t size,
                                     uint64_t alignment)
{
    uint8_t notes[MAX_NOTE_BYTES];
    const size_t wanted = (size_t)MIN_OF(size, sizeof notes);

    if (!elf_image_read(image, offset, notes, wanted))
        return no_identity;
    const struct identity found = find_build_id(image, notes, wanted, 4);
    if (found.kind == IDENTITY_NONE && alignment == 8)
        return find_build_id(image, notes, wanted, 8);
    return found;
}

struct identity elf_identity_image_build_id(const struct elf_image *image)
{
    struct identity found = no_identity;

    /* Sections come first, since the program headers of a separate debug file are stale. */
    for (size_t i = 0; i < image->sections.count && found.kind == IDENTITY_NONE; i++) {
        const struct elf_section *section = &image->sections.items[i];
        if (section->type == SHT_NOTE)
            found = read_build_id(image, section->offset, section->size, 4);
    }
    for (size_t i = 0; i < image->segments.count && found.kind == IDENTITY_NONE; i++) {
        const struct elf_segment *segment = &image->segments.items[i];
        if (segment->type == PT_NOTE)
            found = read_build_id(image, segment->offset, segment->file_size, segment->alignment);
    }
    return found;
}

/* Bytes of the file on their way into the checksum. */
struct piece {
    uint64_t offset;
    size_t size;
    uint8_t bytes[CHECKSUM_STEP_BYTES];
};

static void blank(struct piece *piece, uint64_t offset, uint64_t size)
{
    const uint64_t start = MAX_OF(offset, piece->offset);
    const uint64_t end = MIN_OF(offset + size, piece->offset + piece->size);

    if (start < end)
        memset(piece->bytes + (start - piece->offset), 0, (size_t)(end - start));
}

/* On ARM the code segment starts with the headers and notes, which stripping rewrites. */
static void blank_what_stripping_changes(const struct elf_image *image, struct piece *piece)
{
    blank(piece, 0, elf_image_header_size(image));
    blank(piece, image->segment_table_offset,
          image->segments.count * elf_image_segment_entry_size(image));
    for (size_t i = 0; i < image->segments.count; i++) {
        const struct elf_segment *segment = &image->segments.items[i];
        if (segment->type == PT_NOTE)
            blank(piece, segment->offset, segment->file_size);
    }
}

static bool sum_bytes(const struct elf_image *image, uint64_t offset, uint64_t size, uLong *crc)
{
    struct piece piece;

    for (uint64_t done = 0; done < size; done += piece.size) {
        piece.offset = offset + done;
        piece.size = (size_t)MIN_OF(size - done, sizeof piece.bytes);
        if (!elf_image_read(image, piece.offset, piece.bytes, piece.size))
            return false;
        blank_what_stripping_changes(image, &piece);
        *crc = crc32(*crc, piece.bytes, (uInt)piece.size);
    }
    return true;
}

struct identity elf_identity_image_checksum(const struct elf_image *image)
{
    uint64_t allowed = MAX_CHECKSUM_BYTES;
    uint64_t total = 0;
    uLong crc = 0;

    for (size_t i = 0; i < image->segments.count; i++) {
        const struct elf_segment *segment = &image->segments.items[i];
        if (!elf_segment_is_code(segment))
            continue;
        const uint64_t size = MIN_OF(segment->file_size, allowed);
        if (!sum_bytes(image, segment->offset, size, &crc))
            return no_identity;
        allowed -= size;
        total += segment->file_size;
    }
    if (total == 0)
        return no_identity;

    const uint64_t value = (uint64_t)crc << 32 | (uint32_t)total;
    uint8_t bytes[sizeof value];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(value >> (56 - 8 * i));
    return identity_make(IDENTITY_CHECKSUM, bytes, sizeof bytes);
}

static struct identity identify(int fd, bool may_sum)
{
    struct identity found = no_identity;
    struct elf_image image;

    if (!elf_image_init(&image, fd))
        return found;
    found = elf_identity_image_build_id(&image);
    if (found.kind == IDENTITY_NONE && may_sum)
        found = elf_identity_image_checksum(&image);
    elf_image_deinit(&image);
    return found;
}

struct identity elf_identity_build_id(int fd)
{
    return identify(fd, false);
}

struct identity elf_identity(int fd)
{
    return identify(fd, true);
}
