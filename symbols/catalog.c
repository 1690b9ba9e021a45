#include "symbols/catalog.h"

#include <string.h>

#include "base/text.h"
#include "symbols/elf/elf_identity.h"
#include "symbols/file_tree.h"

void catalog_deinit(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->entries.count; i++)
        listing_close(catalog->entries.items[i].listing);
    ARRAY_DEINIT(&catalog->entries);
    arena_deinit(&catalog->paths);
}

static struct catalog_entry *add_entry(struct catalog *catalog, const char *path)
{
    const char *copy = arena_text(&catalog->paths, path, strlen(path));
    struct catalog_entry *entry = copy ? ARRAY_PUSH(&catalog->entries) : NULL;

    if (entry) {
        entry->path = copy;
        entry->name = text_file_name(copy);
    }
    return entry;
}

int catalog_add_file(struct catalog *catalog, const char *path, struct error *err)
{
    struct catalog_entry *entry = add_entry(catalog, path);

    if (!entry)
        return error_no_memory(err);
    entry->given = true;
    return 0;
}

/* A build tree is mostly sources and objects, which no recording maps. */
static bool is_never_wanted(const char *path)
{
    static const char *const suffixes[] = { ".o", ".a", ".c", ".h", ".cpp", ".d", ".cmd", ".dwo" };

    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (text_ends_with(path, suffixes[i]))
            return true;
    }
    return false;
}

static bool visit_file(void *catalog, const char *path, bool is_link)
{
    (void)is_link;
    return is_never_wanted(path) || add_entry(catalog, path);
}

int catalog_add_folder(struct catalog *catalog, const char *path, struct error *err)
{
    const size_t count = catalog->entries.count;

    if (file_tree_walk(path, (struct file_tree_visitor){ visit_file, catalog }, err) == 0)
        return 0;
    catalog->entries.count = count;
    return -1;
}

void catalog_examine(struct catalog_entry *entry)
{
    struct elf_file file;

    if (entry->examined)
        return;
    entry->examined = true;
    entry->is_elf = elf_file_init(&file, entry->path) == NULL;
    if (!entry->is_elf)
        return;
    entry->placement = elf_file_placement(&file);
    entry->build_id = file.build_id;
    for (size_t i = 0; file.has_code && i < file.image.segments.count; i++) {
        if (elf_segment_is_code(&file.image.segments.items[i]))
            entry->code_size += (uint32_t)file.image.segments.items[i].file_size;
    }
    elf_file_deinit(&file);
}

bool catalog_has_identity(struct catalog_entry *entry, const struct identity *identity)
{
    struct cursor checksum = cursor_over(identity->bytes, identity->size);
    struct elf_file file;

    catalog_examine(entry);
    if (identity->kind != IDENTITY_CHECKSUM)
        return identity_matches(&entry->build_id, identity);
    /* Only the files whose code has the right size are worth summing. */
    if (!entry->is_elf || (uint32_t)cursor_be(&checksum, 8) != entry->code_size)
        return false;
    if (entry->checksum.kind == IDENTITY_NONE && !elf_file_init(&file, entry->path)) {
        entry->checksum = elf_identity_image_checksum(&file.image);
        elf_file_deinit(&file);
    }
    return identity_matches(&entry->checksum, identity);
}
