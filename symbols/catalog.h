/* The files that the user offered, so that they can be found by identity and by name. A zeroed
 * catalog is empty. */
#ifndef SYMBOLS_CATALOG_H
#define SYMBOLS_CATALOG_H

#include "symbols/elf_file.h"

struct catalog_entry {
    const char *path;
    const char *name; /* within `path` */
    bool given;       /* named by the user, not found in a folder */
    bool examined;    /* the rest is filled in */
    bool is_elf;
    enum placement placement;
    struct identity build_id;
    uint32_t code_size; /* as a checksum states it */
    struct identity checksum;
    struct listing *listing; /* for a linker map, once read */
};

struct catalog {
    ARRAY(struct catalog_entry) entries;
    struct arena paths;
};

void catalog_deinit(struct catalog *catalog);

/* These only note names; a file is opened when a search first needs to know what it is. */
int catalog_add_file(struct catalog *catalog, const char *path, struct error *err);
int catalog_add_folder(struct catalog *catalog, const char *path, struct error *err);

/* Fills in what the file is. */
void catalog_examine(struct catalog_entry *entry);
bool catalog_has_identity(struct catalog_entry *entry, const struct identity *identity);

#endif
