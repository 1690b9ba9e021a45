#include "symbols/text/listing.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/text/listing_parser.h"
#include "symbols/text/symbol_line.h"

enum {
    MAX_CONTENT_BYTES = 1 << 30,
    READ_STEP_BYTES = 1 << 20,
    PROBE_BYTES = 1024,
};

const char *listing_kind_name(enum listing_kind kind)
{
    static const char *const names[] = {
        [LISTING_UNKNOWN] = "",
        [LISTING_ROM] = "ROM symbol file",
        [LISTING_NM] = "symbol listing",
        [LISTING_GNU_MAP] = "GNU linker map",
        [LISTING_RVCT_MAP] = "RVCT linker map",
        [LISTING_BUILD_FILE] = "build file",
    };

    return names[kind];
}

const char *listing_file_name(const char *path)
{
    const char *name = path;

    for (const char *at = path; *at; at++) {
        if (*at == '/' || *at == '\\' || *at == ':')
            name = at + 1;
    }
    return name;
}

char *listing_next_line(struct listing_parser *parser)
{
    char *line = parser->held;

    parser->held = NULL;
    while (!line || *symbol_line_skip_blanks(line) == '\0') {
        line = text_lines_next(&parser->lines);
        if (!line)
            break;
    }
    return parser->out_of_memory ? NULL : line;
}

void listing_skip_line(struct listing_parser *parser)
{
    if (parser->listing->skipped_lines++ == 0)
        parser->listing->first_skipped_line = parser->lines.number;
}

static void cut_suffix(char *name, const char *suffix)
{
    char *dot = strrchr(name, '.');

    if (dot && dot != name && strcasecmp(dot, suffix) == 0)
        *dot = '\0';
}

/* "out/app.map.gz" lists "app". */
static const char *own_name(struct listing *listing)
{
    static const char *const suffixes[] = { ".gz", ".txt", ".map", ".nm", ".sym", ".syms" };
    const char *file_name = text_file_name(listing->path);
    char *name = arena_text(&listing->texts, file_name, strlen(file_name));

    for (size_t i = 0; name && i < COUNT_OF(suffixes); i++)
        cut_suffix(name, suffixes[i]);
    return name;
}

struct listing_binary *listing_add_binary(struct listing_parser *parser, const char *path)
{
    if (!path)
        path = own_name(parser->listing);
    struct listing_binary *binary = path ? ARRAY_PUSH(&parser->listing->binaries) : NULL;
    if (!binary) {
        parser->out_of_memory = true;
        return NULL;
    }
    binary->path = path;
    binary->alias_rule = ALIAS_LAST_LISTED;
    return binary;
}

void listing_add_symbol(struct listing_parser *parser, struct listing_binary *binary,
                        struct symbol symbol)
{
    parser->out_of_memory |= !symbol_table_add(&binary->table, symbol);
}

const struct symbol_table *listing_table(struct listing_binary *binary, bool arm)
{
    if (binary->finished)
        return &binary->table;
    if (arm && !listing_binary_has_identity(binary)) {
        for (size_t i = 0; i < binary->table.symbols.count; i++) {
            struct symbol *symbol = &binary->table.symbols.items[i];
            symbol->thumb = symbol->address & 1;
            symbol->address &= ~UINT64_C(1);
            if (symbol->thumb && !symbol->sized && symbol->size > 0)
                symbol->size++; /* its bound stays where it was */
        }
    }
    symbol_table_finish(&binary->table, binary->alias_rule);
    binary->finished = true;
    return &binary->table;
}

static int inflate_content(gzFile file, struct buffer *content, struct error *err)
{
    int code = Z_OK;

    for (int got = 1; got > 0;) {
        uint8_t *room = buffer_reserve(content, READ_STEP_BYTES);
        if (!room)
            return error_no_memory(err);
        got = gzread(file, room, READ_STEP_BYTES);
        content->size += (size_t)MAX_OF(got, 0);
        if (content->size > MAX_CONTENT_BYTES)
            return error_set(err, "it unpacks to more than 1 GiB; split it into several files");
    }
    gzerror(file, &code);
    if (code == Z_ERRNO)
        return error_set(err, "%s", strerror(errno));
    if (code != Z_OK)
        return error_set(err, "its compressed data is cut or damaged; copy it again");
    return 0;
}

/* zlib passes on what is not compressed as it is. */
static int read_content(const char *path, struct buffer *content, struct error *err)
{
    struct stat status;
    int fd = file_open_regular(path);

    if (fd < 0)
        return error_set(err, "%s; give the path of a symbol file",
                         errno == EINVAL ? "not a regular file" : strerror(errno));
    if (fstat(fd, &status) < 0 || status.st_size > MAX_CONTENT_BYTES) {
        file_close(&fd);
        return error_set(err, "larger than 1 GiB; split it into several files");
    }
    gzFile file = gzdopen(fd, "rb");
    if (!file) {
        file_close(&fd);
        return error_no_memory(err);
    }
    buffer_reserve(content, (size_t)status.st_size + READ_STEP_BYTES);
    const int result = inflate_content(file, content, err);
    gzclose(file);
    return result;
}

static bool is_gnu_map_line(char *line)
{
    char *numbers = line + strlen(".text");
    uint64_t address;

    return text_starts_with(line, "Linker script and memory map") ||
           (text_starts_with(line, ".text") && symbol_line_is_blank(*numbers) &&
            symbol_line_take_hex(&numbers, &address));
}

/* The kind that a line gives away. `after_from` says that a "From" line came before it. */
static enum listing_kind kind_of_line(const char *original, bool after_from)
{
    char line[PROBE_BYTES];
    struct listing_rename rename;
    struct symbol_line symbol;

    text_copy(line, sizeof line, original);
    if (strstr(line, "ARM Linker") || strstr(line, "Image Symbol Table"))
        return LISTING_RVCT_MAP;
    if (is_gnu_map_line(line))
        return LISTING_GNU_MAP;
    if (symbol_line_parse_nm(line, &symbol))
        return LISTING_NM;
    if (after_from && (text_starts_with(symbol_line_skip_blanks(line), "Kind") ||
                       symbol_line_parse_jit(line, &symbol)))
        return LISTING_ROM;
    return listing_parse_rename(line, &rename) ? LISTING_BUILD_FILE : LISTING_UNKNOWN;
}

static void parse(struct listing_parser *parser)
{
    struct listing *listing = parser->listing;
    const char *from = NULL;
    char *line = NULL;

    while (listing->kind == LISTING_UNKNOWN && (line = listing_next_line(parser))) {
        const char *path = listing_rom_header(line);
        if (path)
            from = path;
        else
            listing->kind = kind_of_line(line, from != NULL);
        if (!path && listing->kind == LISTING_UNKNOWN)
            listing_skip_line(parser);
    }
    parser->held = line;
    if (listing->kind != LISTING_ROM && listing->kind != LISTING_NM)
        listing->skipped_lines = 0; /* the other kinds are mostly prose */

    if (listing->kind == LISTING_ROM)
        listing_parse_rom(parser, from);
    else if (listing->kind == LISTING_NM)
        listing_parse_nm(parser);
    else if (listing->kind == LISTING_GNU_MAP)
        listing_parse_gnu_map(parser);
    else if (listing->kind == LISTING_RVCT_MAP)
        listing_parse_rvct_map(parser);
    else if (listing->kind == LISTING_BUILD_FILE)
        listing_parse_build_file(parser);
}

static int check_usable(const struct listing *listing, struct error *err)
{
    size_t zeros = 0;

    if (listing->renames.count > 0)
        return 0;
    for (size_t i = 0; i < listing->binaries.count; i++) {
        const struct symbol_table *table = &listing->binaries.items[i].table;
        for (size_t j = 0; j < table->symbols.count; j++) {
            const struct symbol *symbol = &table->symbols.items[j];
            if (symbol->name && (symbol->address != 0 || listing->kind != LISTING_NM))
                return 0;
            zeros += symbol->name != NULL;
        }
    }
    if (zeros > 0)
        return error_set(err, "every address in it is zero; copy /proc/kallsyms as root, with "
                              "kernel.kptr_restrict below 2");
    return error_set(err, "no line in it names a function; give a .symbol file, System.map, "
                          "kallsyms, nm listing, linker map or ELF file");
}

static int load(struct listing *listing, const char *path, struct error *err)
{
    struct listing_parser parser = { .listing = listing };

    if (read_content(path, &listing->content, err) < 0)
        return -1;
    listing->path = arena_text(&listing->texts, path, strlen(path));
    if (!listing->path || !text_lines_init(&parser.lines, &listing->content))
        return error_no_memory(err);
    parse(&parser);
    return parser.out_of_memory ? error_no_memory(err) : check_usable(listing, err);
}

struct listing *listing_open(const char *path, struct error *err)
{
    struct listing *listing = calloc(1, sizeof *listing);

    if ((listing ? load(listing, path, err) : error_no_memory(err)) == 0)
        return listing;
    error_prefix(err, "%s", path);
    listing_close(listing);
    return NULL;
}

void listing_close(struct listing *listing)
{
    if (!listing)
        return;
    for (size_t i = 0; i < listing->binaries.count; i++) {
        symbol_table_deinit(&listing->binaries.items[i].table);
        ARRAY_DEINIT(&listing->binaries.items[i].links);
    }
    ARRAY_DEINIT(&listing->binaries);
    ARRAY_DEINIT(&listing->renames);
    buffer_deinit(&listing->content);
    arena_deinit(&listing->texts);
    free(listing);
}
