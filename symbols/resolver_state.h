/* The inside of a resolver, which its search files share. Private to this folder. */
#ifndef SYMBOLS_RESOLVER_STATE_H
#define SYMBOLS_RESOLVER_STATE_H

#include "base/string_pool.h"
#include "symbols/carried.h"
#include "symbols/catalog.h"
#include "symbols/functions.h"
#include "symbols/resolver.h"

/* What the search found for one binary. Its strings live as long as the resolver. */
struct naming {
    bool searched;
    const struct symbol_table *table; /* a listing's, that of `functions`, or NULL */
    struct functions functions;
    struct code_layout layout;   /* from the recording's offsets to the table's addresses */
    const char *binary_path;     /* for raw addresses, the program that they are in */
    struct listing *module_list; /* for the kernel, a kallsyms of the same boot */
    /* Matching ELF files; each may be NULL. */
    const char *code_path;
    const char *symbols_path;
    const char *lines_path;
    struct identity identity; /* what further files must match */
    struct source_lines *lines;
    bool lines_opened;
    bool server_asked;
    const struct listing *rom; /* the ROM file that has named an address by its place alone */

    enum resolver_quality quality;
    const char *source;
    const char *method;
    const char *remedy;
    const char *other_build; /* the first file that was refused as such */
    ARRAY(struct resolver_attempt) attempts;
};

struct binary {
    struct resolver_binary description;
    struct carried carried;
    struct naming naming;
};

/* A listed binary that runs at its listed addresses. */
struct rom_span {
    uint64_t start;
    uint64_t end;
    struct listing *listing;
    struct listing_binary *binary;
};

struct resolver {
    ARRAY(struct listing *) listings;
    struct catalog catalog;
    const char *sysroot; /* or NULL */
    ARRAY(struct binary *) binaries;
    ARRAY(struct rom_span) rom;
    bool rom_indexed;
    struct debug_server *server;
    bool server_failed;
    struct string_pool texts;
    struct hash_map demangled; /* between numbers in `texts` */
    ARRAY(const char *) warnings;
};

/* A copy that lives as long as the resolver; "" when memory runs out. */
const char *resolver_keep(struct resolver *resolver, const char *text);
const char *resolver_keep_format(struct resolver *resolver, const char *format, ...) PRINTF_LIKE(2);
/* Adds a kept text to the warnings, unless it is there already. */
void resolver_warn(struct resolver *resolver, const char *kept_text);
/* The binary of that number, or NULL. The second has been searched for. */
struct binary *resolver_binary_of(const struct resolver *resolver, uint32_t number);
struct binary *resolver_searched_binary(struct resolver *resolver, uint32_t number);

/* Frees what the search found, so that the next question searches again. */
void resolver_forget_naming(struct naming *naming);

/* search.c */
void search_binary(struct resolver *resolver, struct binary *binary);
void search_note(struct resolver *resolver, struct binary *binary, const char *place,
                 const char *outcome);
void search_warn_unchecked(struct resolver *resolver, const struct binary *binary,
                           const char *source);
/* A layout under which `offset`, and all around it, stands for `address`. */
struct code_layout layout_of_shift(uint64_t offset, uint64_t address);
bool layout_to_address(const struct code_layout *layout, uint64_t offset, uint64_t *address);
bool layout_to_offset(const struct code_layout *layout, uint64_t address, uint64_t *offset);
/* Lays a kernel whose _stext is listed at `text` over the recorded one. NULL, or why it cannot. */
const char *search_place_kernel(struct resolver *resolver, struct binary *binary, uint64_t text);
/* True when a file or listing of that name is meant for the binary. */
bool search_is_named(const struct resolver_binary *description, const char *name, size_t length);

/* search_elf.c: these fill in the paths and add to `functions`. */
void search_elf_files(struct resolver *resolver, struct binary *binary);
void search_server(struct resolver *resolver, struct binary *binary);
void search_server_close(struct resolver *resolver);
/* False, with a warning, when a file that the search found is now gone or of another build. */
bool search_still_holds(struct resolver *resolver, const struct naming *naming, const char *path);
/* Sets `shared_path` to the file that the binary's DWARF depends on, or to NULL where it needs
 * none. False, with a warning, when that file is not found. */
bool search_shared_dwarf(struct resolver *resolver, const struct binary *binary,
                         const char **shared_path);

/* search_listings.c: these return true when they have set the table, layout and source. */
bool search_listings_by_identity(struct resolver *resolver, struct binary *binary, bool stripped);
/* `code` is the binary's stripped ELF file, whose ranges have been read, or NULL. */
bool search_listings_by_name(struct resolver *resolver, struct binary *binary,
                             struct elf_file *code);
/* The listed binary that is at a run-time address, or NULL. */
const struct rom_span *search_rom(struct resolver *resolver, const struct binary *binary,
                                  uint64_t address);
/* Reads a catalogued linker map, once. NULL, with the reason noted, when it is none. */
struct listing *search_open_map(struct resolver *resolver, struct binary *binary,
                                struct catalog_entry *entry);
void search_use_listing(struct resolver *resolver, struct binary *binary,
                        const struct listing *listing, struct listing_binary *listed);
bool search_is_arm(const struct binary *binary);

/* search_symbian.c */
void search_symbian(struct resolver *resolver, struct binary *binary);

#endif
