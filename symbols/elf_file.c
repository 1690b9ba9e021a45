#include "symbols/elf_file.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/elf/elf_identity.h"

enum {
    MAX_DEBUGLINK_BYTES = 512,
    CRC_STEP_BYTES = 64 * 1024,
};

static bool is_code_section(const struct elf_section *section)
{
    return (section->flags & SHF_EXECINSTR) && (section->flags & SHF_ALLOC) && section->size > 0;
}

static bool has_code(const struct elf_image *image)
{
    for (size_t i = 0; i < image->sections.count; i++) {
        if (is_code_section(&image->sections.items[i]))
            return image->sections.items[i].type != SHT_NOBITS;
    }
    for (size_t i = 0; i < image->segments.count; i++) {
        if (elf_segment_is_code(&image->segments.items[i]))
            return image->segments.items[i].file_size > 0;
    }
    return false;
}

static bool has_content(const struct elf_image *image, const char *section_name)
{
    const struct elf_section *section = elf_image_section(image, section_name);

    return section && section->type != SHT_NOBITS && section->size > 0;
}

static const char *open_failure(int code)
{
    if (code == ENOENT || code == ENOTDIR)
        return "missing";
    return code == EINVAL || code == EISDIR ? "not a regular file" : strerror(code);
}

const char *elf_file_init(struct elf_file *file, const char *path)
{
    struct elf_image *image = &file->image;
    int fd = file_open_regular(path);

    *file = (struct elf_file){ .image.fd = -1 };
    if (fd < 0)
        return open_failure(errno);
    if (!elf_image_init(image, fd)) {
        char magic[SELFMAG];
        const bool is_elf =
            elf_image_read(image, 0, magic, sizeof magic) && memcmp(magic, ELFMAG, SELFMAG) == 0;
        file_close(&image->fd);
        return is_elf ? ELF_FILE_BROKEN : ELF_FILE_NOT_ELF;
    }
    elf_image_read_sections(image);
    file->build_id = elf_identity_image_build_id(image);
    file->has_code = has_code(image);
    file->has_symtab = elf_image_section_of_type(image, SHT_SYMTAB) != NULL;
    file->has_lines = has_content(image, ".debug_info") || has_content(image, ".zdebug_info");
    return NULL;
}

void elf_file_deinit(struct elf_file *file)
{
    elf_image_deinit(&file->image);
    file_close(&file->image.fd);
}

enum placement elf_file_placement(const struct elf_file *file)
{
    const struct elf_image *image = &file->image;

    if (image->type == ET_REL)
        return elf_image_section(image, ".modinfo") ? PLACEMENT_MODULE : PLACEMENT_UNKNOWN;
    if (image->type != ET_EXEC && image->type != ET_DYN)
        return PLACEMENT_UNKNOWN;
    if (elf_image_section(image, ".init.text"))
        return PLACEMENT_KERNEL;
    return image->type == ET_EXEC ? PLACEMENT_FIXED : PLACEMENT_MOVABLE;
}

const struct elf_section *elf_file_module_text(const struct elf_file *file)
{
    for (size_t i = 0; i < file->image.sections.count; i++) {
        const struct elf_section *section = &file->image.sections.items[i];
        /* The kernel turns the PLT into code as it loads the module, and puts .init elsewhere. */
        if (strcmp(section->name, ".plt") == 0)
            return NULL;
        if (is_code_section(section) && !text_starts_with(section->name, ".init"))
            return strcmp(section->name, ".text") == 0 ? section : NULL;
    }
    return NULL;
}

/* Linkers give a segment the first free offset that is congruent to its address. */
static uint64_t next_offset(const struct elf_segment *segment, uint64_t free_offset)
{
    if (segment->alignment <= 1)
        return free_offset;
    return free_offset + (segment->address - free_offset) % segment->alignment;
}

struct code_layout elf_file_layout(const struct elf_file *file)
{
    const struct elf_section *text = file->image.type == ET_REL ? elf_file_module_text(file) : NULL;
    struct code_layout layout = { .count = 0 };
    uint64_t free_offset = 0;

    if (text)
        layout.extents[layout.count++] = (struct code_extent){ .size = text->size };
    for (size_t i = 0; i < file->image.segments.count; i++) {
        const struct elf_segment *segment = &file->image.segments.items[i];
        if (segment->type != PT_LOAD)
            continue;
        const struct code_extent extent = {
            .offset = file->has_code ? segment->offset : next_offset(segment, free_offset),
            .address = segment->address,
            .size = file->has_code ? segment->file_size : segment->memory_size,
        };
        if (elf_segment_is_code(segment) && layout.count < COUNT_OF(layout.extents))
            layout.extents[layout.count++] = extent;
        if (!file->has_code && (segment->flags & PF_W))
            break; /* how much of it was in the file is lost */
        free_offset = extent.offset + extent.size;
    }
    return layout;
}

bool elf_file_debuglink(const struct elf_file *file, char *name, size_t size, uint32_t *crc)
{
    const struct elf_section *section = elf_image_section(&file->image, ".gnu_debuglink");
    char bytes[MAX_DEBUGLINK_BYTES] = "";

    if (!section || section->size <= sizeof *crc || section->size >= sizeof bytes ||
        !elf_image_read(&file->image, section->offset, bytes, (size_t)section->size))
        return false;
    struct cursor tail = cursor_over(bytes + section->size - sizeof *crc, sizeof *crc);
    *crc = (uint32_t)elf_image_number(&file->image, &tail, sizeof *crc);
    return text_copy(name, size, text_file_name(bytes)) && name[0] != '\0';
}

bool elf_file_shared_link(const struct elf_file *file, char path[PATH_MAX], struct identity *id)
{
    const struct elf_section *section = elf_image_section(&file->image, ".gnu_debugaltlink");

    if (!section)
        return false;
    size_t size = (size_t)MIN_OF(section->size, PATH_MAX - 1);
    if (!elf_image_read(&file->image, section->offset, path, size))
        size = 0;
    path[size] = '\0';
    const size_t id_start = MIN_OF(strlen(path) + 1, size);
    *id = identity_make(IDENTITY_BUILD_ID, path + id_start, size - id_start);
    return true;
}

bool elf_file_has_crc(const struct elf_file *file, uint32_t crc)
{
    uint8_t bytes[CRC_STEP_BYTES];
    uLong sum = 0;

    for (uint64_t offset = 0; offset < file->image.size; offset += sizeof bytes) {
        const size_t size = (size_t)MIN_OF(file->image.size - offset, sizeof bytes);
        if (!elf_image_read(&file->image, offset, bytes, size))
            return false;
        sum = crc32(sum, bytes, (uInt)size);
    }
    return sum == crc;
}

bool elf_file_runs_on(const struct elf_file *file, const char *arch)
{
    const uint16_t machine = file->image.machine;

    if (strcmp(arch, "amd64") == 0)
        return machine == EM_X86_64 || machine == EM_386;
    /* A 32-bit recorder may run on a 64-bit kernel, and the other way round. */
    if (text_starts_with(arch, "arm"))
        return machine == EM_AARCH64 || machine == EM_ARM;
    return true;
}
