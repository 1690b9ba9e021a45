/* A text file of symbols, of any kind that docs/symbols.md lists, told apart by its content. */
#ifndef SYMBOLS_TEXT_LISTING_H
#define SYMBOLS_TEXT_LISTING_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/identity.h"
#include "symbols/text/symbol_table.h"

/* What a ROM symbol file calls a function that has no name. */
#define LISTING_UNNAMED "[unnamed]"

enum listing_kind {
    LISTING_UNKNOWN,
    LISTING_ROM, /* .symbol, of a ROM, of a ROFS or from mksym */
    LISTING_NM,  /* nm, System.map or kallsyms */
    LISTING_GNU_MAP,
    LISTING_RVCT_MAP,
    LISTING_BUILD_FILE, /* .oby, .iby or .pkg: no symbols, only renames */
};

/* What a binary's addresses mean. */
enum placement {
    PLACEMENT_UNKNOWN, /* link-time addresses; the listing does not say of what */
    PLACEMENT_FIXED,   /* it runs at its link-time addresses */
    PLACEMENT_MOVABLE, /* it is loaded anywhere */
    PLACEMENT_KERNEL,
    PLACEMENT_MODULE,        /* offsets in a kernel module */
    PLACEMENT_LOADED_MODULE, /* where a kernel module was during one boot */
};

/* `size` bytes of code, from `offset` in the file, have link-time addresses from `address`. */
struct code_extent {
    uint64_t offset;
    uint64_t address;
    uint64_t size;
};

enum {
    CODE_LAYOUT_MAX_EXTENTS = 8
};

struct code_layout {
    struct code_extent extents[CODE_LAYOUT_MAX_EXTENTS];
    size_t count;
};

struct listing_binary {
    const char *path; /* as listed; else the module's name, or the file's own without its suffix */
    enum placement placement;
    uint64_t base;        /* the address of the first byte of code, from which Symbian counts */
    uint64_t kernel_text; /* the address of _stext, or 0 */
    bool from_mksym;      /* only then are the next five stated */
    struct identity build_id;
    struct identity checksum;
    struct code_layout layout;
    ARRAY(const char *) links; /* other names under which a fixed program is started */
    bool stripped;
    /* Read it through listing_table. */
    struct symbol_table table;
    enum alias_rule alias_rule;
    bool finished;
};

/* A binary that got another name on its way to the device. */
struct listing_rename {
    const char *host_path;
    const char *device_path;
};

struct listing {
    const char *path;
    enum listing_kind kind;
    ARRAY(struct listing_binary) binaries;
    ARRAY(struct listing_rename) renames;
    size_t skipped_lines; /* that should have held a symbol and did not */
    size_t first_skipped_line;
    struct buffer content; /* names point into it */
    struct arena texts;
};

/* Reads the file, which may be compressed by gzip. NULL when it has no usable line. */
struct listing *listing_open(const char *path, struct error *err);
void listing_close(struct listing *listing);

/* "ROM symbol file", "linker map"... */
const char *listing_kind_name(enum listing_kind kind);
/* The word for a placement in a ROM symbol file; NULL for one that it cannot state. */
const char *listing_placement_word(enum placement placement);

/* The binary's symbols, sorted on first use. `arm` says that odd addresses mark Thumb code. */
const struct symbol_table *listing_table(struct listing_binary *binary, bool arm);

static inline bool listing_binary_has_identity(const struct listing_binary *binary)
{
    return binary->build_id.kind != IDENTITY_NONE || binary->checksum.kind != IDENTITY_NONE;
}

/* What follows the last '/', '\' or ':'. */
const char *listing_file_name(const char *path);

#endif
