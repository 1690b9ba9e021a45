/* The layout of an ELF file of any word size and byte order, from a descriptor or from memory.
 * The file may be hostile or may shrink: it is only ever read with pread, and no count in it is
 * trusted beyond a fixed bound. Section headers are optional and are read only on request. */
#ifndef SYMBOLS_ELF_ELF_IMAGE_H
#define SYMBOLS_ELF_ELF_IMAGE_H

#include <elf.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/cursor.h"

struct elf_segment {
    uint32_t type;  /* PT_... */
    uint32_t flags; /* PF_... */
    uint64_t offset;
    uint64_t address; /* at link time, as all addresses here are */
    uint64_t file_size;
    uint64_t memory_size;
    uint64_t alignment;
};

struct elf_section {
    const char *name; /* never NULL */
    uint32_t type;    /* SHT_... */
    uint32_t link;
    uint64_t flags; /* SHF_... */
    uint64_t address;
    uint64_t offset;
    uint64_t size;
};

struct elf_image {
    int fd;               /* borrowed; -1 for an image in memory */
    const uint8_t *bytes; /* borrowed */
    uint64_t size;
    bool wide; /* 64-bit */
    bool big_endian;
    uint16_t type;    /* ET_... */
    uint16_t machine; /* EM_... */
    uint64_t entry;
    uint64_t segment_table_offset;
    uint64_t section_table_offset;
    uint16_t section_table_count;
    uint16_t section_names_index;
    ARRAY(struct elf_segment) segments;
    ARRAY(struct elf_section) sections; /* empty until elf_image_read_sections */
    struct buffer section_names;
};

/* Both read the header and the program headers. False when this is no ELF file or memory runs
 * out; the image then needs no deinit, though it accepts one. */
bool elf_image_init(struct elf_image *image, int fd);
bool elf_image_init_memory(struct elf_image *image, const void *bytes, size_t size);
void elf_image_deinit(struct elf_image *image);

/* Fills `sections`, once. False when there are none or they cannot be read. */
bool elf_image_read_sections(struct elf_image *image);
/* The first of that name or type, or NULL. */
const struct elf_section *elf_image_section(const struct elf_image *image, const char *name);
const struct elf_section *elf_image_section_of_type(const struct elf_image *image, uint32_t type);
const struct elf_segment *elf_image_segment_of_type(const struct elf_image *image, uint32_t type);

/* The load segment whose bytes in the file hold `address`, or NULL. */
const struct elf_segment *elf_image_segment_at(const struct elf_image *image, uint64_t address);
/* From a link-time address to a file offset. False outside every load segment. */
bool elf_image_address_to_offset(const struct elf_image *image, uint64_t address, uint64_t *offset);

/* True when all `size` bytes were read. */
bool elf_image_read(const struct elf_image *image, uint64_t offset, void *out, size_t size);
bool elf_image_read_address(const struct elf_image *image, uint64_t address, void *out,
                            size_t size);
/* Replaces the content of `out` by `size` bytes and an uncounted NUL. False past `limit` bytes. */
bool elf_image_load(const struct elf_image *image, uint64_t offset, uint64_t size, size_t limit,
                    struct buffer *out);

/* The next number of `width` bytes, or of the image's word size, in the image's byte order. */
uint64_t elf_image_number(const struct elf_image *image, struct cursor *cursor, size_t width);
uint64_t elf_image_word(const struct elf_image *image, struct cursor *cursor);

static inline size_t elf_image_word_size(const struct elf_image *image)
{
    return image->wide ? 8 : 4;
}

static inline size_t elf_image_header_size(const struct elf_image *image)
{
    return image->wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
}

static inline size_t elf_image_segment_entry_size(const struct elf_image *image)
{
    return image->wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
}

static inline bool elf_segment_is_code(const struct elf_segment *segment)
{
    return segment->type == PT_LOAD && (segment->flags & PF_X);
}

#endif
