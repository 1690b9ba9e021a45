/* The places where a binary's ELF files may be, and the check that a file is the recorded build. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/debug_server.h"
#include "symbols/elf/elf_identity.h"
#include "symbols/file_tree.h"
#include "symbols/resolver_state.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define UNCHECKABLE "no code to check it by"

struct search {
    struct resolver *resolver;
    struct binary *binary;
    struct naming *naming;
    bool quiet; /* the names are known already, so what is missing is of no interest */
    char link_name[NAME_MAX + 1]; /* the debuglink of the file with the code, or "" */
    uint32_t link_crc;
};

/* How a file came up, which decides what it must prove. */
enum lead {
    LEAD_GUESS,     /* it must have the identity */
    LEAD_USER,      /* it may pass unchecked where the recording has no identity */
    LEAD_DEBUGLINK, /* the CRC will do instead */
};

static bool is_complete(const struct naming *naming)
{
    return naming->code_path && naming->symbols_path && naming->lines_path;
}

static bool was_tried(const struct naming *naming, const char *path)
{
    for (size_t i = 0; i < naming->attempts.count; i++) {
        if (strcmp(naming->attempts.items[i].place, path) == 0)
            return true;
    }
    return false;
}

static struct identity identity_of(const struct elf_file *file, enum identity_kind kind)
{
    if (kind == IDENTITY_CHECKSUM || (kind == IDENTITY_NONE && file->build_id.size == 0))
        return file->has_code ? elf_identity_image_checksum(&file->image) : (struct identity){ 0 };
    return file->build_id;
}

static bool has_right_placement(const struct search *search, const struct elf_file *file)
{
    const enum placement placement = elf_file_placement(file);

    switch (search->binary->description.kind) {
    case RESOLVER_KERNEL:
        return placement == PLACEMENT_KERNEL || placement == PLACEMENT_FIXED;
    case RESOLVER_MODULE:
        return file->image.type == ET_REL;
    case RESOLVER_RAW:
        return placement == PLACEMENT_FIXED;
    default:
        return file->image.type != ET_REL;
    }
}

static const char *refuse_other_build(struct search *search, const char *path,
                                      const struct identity *found)
{
    const bool by_checksum = search->naming->identity.kind == IDENTITY_CHECKSUM;

    if (by_checksum && found->kind == IDENTITY_NONE)
        return UNCHECKABLE;
    if (!search->naming->other_build)
        search->naming->other_build = resolver_keep(search->resolver, path);
    if (found->kind == IDENTITY_NONE)
        return "other build (it has no build ID)";
    return resolver_keep_format(search->resolver, "%s (%s)",
                                by_checksum ? "other code checksum" : "other build ID",
                                identity_hex(found).text);
}

/* NULL when the file may be used; else why not. */
static const char *check(struct search *search, const struct elf_file *file, const char *path,
                         enum lead lead)
{
    struct naming *naming = search->naming;
    const struct identity found = identity_of(file, naming->identity.kind);

    if (identity_matches(&found, &naming->identity))
        return NULL;
    if (lead == LEAD_DEBUGLINK)
        return elf_file_has_crc(file, search->link_crc) ? NULL : "wrong debuglink CRC";
    if (!elf_file_runs_on(file, search->binary->description.arch))
        return "other architecture";
    if (naming->identity.kind != IDENTITY_NONE)
        return refuse_other_build(search, path, &found);
    if (!has_right_placement(search, file))
        return search->binary->description.kind == RESOLVER_RAW ? "not at a fixed address"
                                                                : "another kind of file";
    if (lead != LEAD_USER || naming->symbols_path)
        return "the recording has no identity to check it by";
    naming->identity = found; /* so that all the files are of one build */
    search_warn_unchecked(search->resolver, search->binary, path);
    return NULL;
}

/* Takes from a matching file what is still lacking, and returns the outcome to note. */
static const char *adopt(struct search *search, struct elf_file *file, const char *kept_path)
{
    struct naming *naming = search->naming;
    const bool gives_lines = file->has_lines && !naming->lines_path;
    const char *outcome = file->has_symtab ? "not needed" : "stripped";

    if (file->has_code && !naming->code_path) {
        naming->code_path = kept_path;
        if (!elf_file_debuglink(file, search->link_name, sizeof search->link_name,
                                &search->link_crc))
            search->link_name[0] = '\0';
    }
    if (gives_lines) {
        naming->lines_path = kept_path;
        outcome = "used for lines";
    }
    /* A partly stripped file can have a .symtab that lacks what its debug file has. */
    if (!naming->table && file->has_symtab && (!naming->symbols_path || gives_lines)) {
        if (functions_add_symtab(&naming->functions, file) == 0)
            return "no function in its symbol table";
        naming->symbols_path = kept_path;
        outcome = "used";
    }
    return outcome;
}

static void try_file(struct search *search, const char *path, enum lead lead)
{
    struct naming *naming = search->naming;
    const bool quiet = search->quiet || naming->symbols_path;
    struct elf_file file;

    if (is_complete(naming) || was_tried(naming, path))
        return;
    const char *refusal = elf_file_init(&file, path);
    if (!refusal)
        refusal = check(search, &file, path, lead);
    if (!refusal)
        search_note(search->resolver, search->binary, path,
                    adopt(search, &file, resolver_keep(search->resolver, path)));
    else if (!quiet)
        search_note(search->resolver, search->binary, path, refusal);
    elf_file_deinit(&file);
}

static bool is_named_file(const struct search *search, struct catalog_entry *entry)
{
    static const char *const suffixes[] = { "", ".debug", ".dbg", ".unstripped", ".elf" };
    const struct resolver_binary *description = &search->binary->description;

    if (description->kind == RESOLVER_KERNEL && entry->given) {
        catalog_examine(entry);
        if (entry->placement == PLACEMENT_KERNEL)
            return true;
    }
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (text_ends_with(entry->name, suffixes[i]) &&
            search_is_named(description, entry->name, strlen(entry->name) - strlen(suffixes[i]))) {
            catalog_examine(entry);
            return entry->is_elf || description->kind != RESOLVER_RAW;
        }
    }
    return false;
}

static void try_catalog(struct search *search)
{
    struct catalog *catalog = &search->resolver->catalog;
    const struct naming *naming = search->naming;
    const size_t noted = naming->attempts.count;

    for (size_t i = 0; i < catalog->entries.count && !is_complete(naming); i++) {
        if (naming->identity.kind != IDENTITY_NONE &&
            catalog_has_identity(&catalog->entries.items[i], &naming->identity))
            try_file(search, catalog->entries.items[i].path, LEAD_GUESS);
    }
    for (size_t i = 0; i < catalog->entries.count && !is_complete(naming); i++) {
        struct catalog_entry *entry = &catalog->entries.items[i];
        if (search->link_name[0] != '\0' && strcmp(entry->name, search->link_name) == 0)
            continue; /* it is tried with the other debuglinks */
        if (is_named_file(search, entry))
            try_file(search, entry->path, LEAD_USER);
    }
    if (catalog->entries.count > 0 && naming->attempts.count == noted && !search->quiet)
        search_note(search->resolver, search->binary, "--symbols",
                    "no file of that identity or name");
}

/* Tries the device's `path` in the sysroot, and then on the PC itself. */
static void try_device_path(struct search *search, const char *path, enum lead sysroot_lead,
                            enum lead own_lead)
{
    char resolved[PATH_MAX];

    if (search->resolver->sysroot && file_tree_resolve(search->resolver->sysroot, path, resolved))
        try_file(search, resolved, sysroot_lead);
    try_file(search, path, own_lead);
}

static void try_build_id_trees(struct search *search)
{
    const struct identity *identity = &search->naming->identity;
    const struct identity_text hex = identity_hex(identity);
    char path[PATH_MAX];

    if (identity->kind != IDENTITY_BUILD_ID)
        return;
    text_format(path, sizeof path, DEBUG_FOLDER "/.build-id/%.2s/%s.debug", hex.text, hex.text + 2);
    try_device_path(search, path, LEAD_GUESS, LEAD_GUESS);
}

/* Tries `name` in the three places where debuggers look, for a binary at the device's `path`. */
static void try_debug_folders(struct search *search, const char *path, const char *name,
                              enum lead lead)
{
    static const struct {
        const char *before;
        const char *after;
    } places[] = { { "", "" }, { "", ".debug/" }, { DEBUG_FOLDER, "" } };
    const int folder_length = (int)(text_file_name(path) - path);

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char candidate[PATH_MAX];
        if (text_format(candidate, sizeof candidate, "%s%.*s%s%s", places[i].before, folder_length,
                        path, places[i].after, name))
            try_device_path(search, candidate, lead, lead);
    }
}

static void try_debuglink(struct search *search)
{
    const struct catalog *catalog = &search->resolver->catalog;
    const char *code_path = search->naming->code_path;
    const int folder_length = (int)(text_file_name(code_path) - code_path);
    char path[PATH_MAX];

    for (size_t i = 0; i < catalog->entries.count; i++) {
        if (strcmp(catalog->entries.items[i].name, search->link_name) == 0)
            try_file(search, catalog->entries.items[i].path, LEAD_DEBUGLINK);
    }
    if (text_format(path, sizeof path, "%.*s%s", folder_length, code_path, search->link_name))
        try_file(search, path, LEAD_DEBUGLINK);
    if (text_format(path, sizeof path, "%.*s.debug/%s", folder_length, code_path,
                    search->link_name))
        try_file(search, path, LEAD_DEBUGLINK);
    if (search->binary->description.path[0] == '/')
        try_debug_folders(search, search->binary->description.path, search->link_name,
                          LEAD_DEBUGLINK);
}

/* Yocto keeps the debug file of /usr/bin/app as /usr/bin/.debug/app. */
static void try_yocto_folder(struct search *search, const char *path)
{
    const char *name = text_file_name(path);
    char candidate[PATH_MAX];

    if (text_format(candidate, sizeof candidate, "%.*s.debug/%s", (int)(name - path), path, name))
        try_device_path(search, candidate, LEAD_GUESS, LEAD_GUESS);
}

/* A debug file without a build ID gets a second chance once a debuglink's CRC is known. */
static void forget_unchecked_attempts(struct naming *naming)
{
    size_t kept = 0;

    for (size_t i = 0; i < naming->attempts.count; i++) {
        if (strcmp(naming->attempts.items[i].outcome, UNCHECKABLE) != 0)
            naming->attempts.items[kept++] = naming->attempts.items[i];
    }
    naming->attempts.count = kept;
}

void search_elf_files(struct resolver *resolver, struct binary *binary)
{
    struct naming *naming = &binary->naming;
    struct search search = {
        .resolver = resolver, .binary = binary, .naming = naming, .quiet = naming->table != NULL
    };
    const char *path = binary->description.path;
    const bool has_path = binary->description.kind == RESOLVER_FILE && path[0] == '/';

    try_catalog(&search);
    if (has_path)
        try_device_path(&search, path, LEAD_USER, LEAD_GUESS);
    try_build_id_trees(&search);
    if (search.link_name[0] != '\0') {
        forget_unchecked_attempts(naming);
        try_debuglink(&search);
    }
    if (has_path)
        try_yocto_folder(&search, path);
}

static void ask_server(struct search *search, enum debug_server_file file)
{
    struct resolver *resolver = search->resolver;
    const struct identity *identity = &search->naming->identity;
    char *path = NULL;
    int fd = debug_server_find(resolver->server, file, identity, &path);

    if (fd >= 0) {
        try_file(search, path, LEAD_GUESS);
    } else {
        /* A server that is down would make every further binary wait for it too. */
        resolver->server_failed = fd != -ENOENT;
        search_note(resolver, search->binary, "debuginfod",
                    fd == -ENOENT ? "missing" : strerror(-fd));
    }
    if (resolver->server_failed)
        resolver_warn(resolver, resolver_keep_format(resolver,
                                                     "debuginfod: %s; it is not asked again, so "
                                                     "check DEBUGINFOD_URLS",
                                                     strerror(-fd)));
    free(path);
    file_close(&fd);
}

void search_server(struct resolver *resolver, struct binary *binary)
{
    struct naming *naming = &binary->naming;
    struct search search = { .resolver = resolver, .binary = binary, .naming = naming };

    if (!debug_server_is_wanted() || naming->identity.kind != IDENTITY_BUILD_ID ||
        naming->server_asked || resolver->server_failed)
        return;
    /* A kernel's debug file is hundreds of megabytes, and the recording has its names. */
    if (binary->description.kind != RESOLVER_FILE && binary->carried.any_named)
        return;
    naming->server_asked = true;
    if (!resolver->server)
        resolver->server = debug_server_open();
    if (!resolver->server) {
        resolver->server_failed = true;
        resolver_warn(resolver, "DEBUGINFOD_URLS is set, but " DEBUG_SERVER_LIBRARY
                                " cannot be loaded; install it, or unset the variable");
        return;
    }
    ask_server(&search, DEBUG_SERVER_DEBUG_FILE);
    if (!naming->code_path && !resolver->server_failed)
        ask_server(&search, DEBUG_SERVER_EXECUTABLE);
}

void search_server_close(struct resolver *resolver)
{
    debug_server_close(resolver->server);
    resolver->server = NULL;
}

bool search_still_holds(struct resolver *resolver, const struct naming *naming, const char *path)
{
    struct elf_file file;
    bool holds = elf_file_init(&file, path) == NULL;

    if (holds && naming->identity.kind != IDENTITY_NONE) {
        /* A debug file that passed by its CRC has no identity. */
        const struct identity found = identity_of(&file, naming->identity.kind);
        holds = identity_matches(&found, &naming->identity) || found.kind == IDENTITY_NONE;
    }
    elf_file_deinit(&file);
    if (!holds)
        resolver_warn(resolver, resolver_keep_format(resolver,
                                                     "%s has changed since it was opened; give the "
                                                     "recorded build with --symbols",
                                                     path));
    return holds;
}

/* A relative link starts where the debug file really is, not at a symbolic link to it. */
static const char *place_of_link(struct resolver *resolver, const char *from, const char *link)
{
    char real[PATH_MAX];

    if (link[0] == '/' || !realpath(from, real))
        return resolver_keep(resolver, link);
    return resolver_keep_format(resolver, "%.*s%s", (int)(text_file_name(real) - real), real, link);
}

bool search_shared_dwarf(struct resolver *resolver, const struct binary *binary,
                         const char **shared_path)
{
    const char *lines_path = binary->naming.lines_path;
    struct binary shared = { .description = { .kind = RESOLVER_FILE, .arch = "" } };
    struct elf_file file;
    char link[PATH_MAX];
    const bool has_link = !elf_file_init(&file, lines_path) &&
                          elf_file_shared_link(&file, link, &shared.naming.identity);

    elf_file_deinit(&file);
    *shared_path = NULL;
    if (!has_link)
        return true;
    shared.description.path = place_of_link(resolver, lines_path, link);
    if (shared.naming.identity.kind != IDENTITY_NONE)
        search_elf_files(resolver, &shared);
    if (!shared.naming.lines_path)
        search_server(resolver, &shared);
    *shared_path = shared.naming.lines_path;
    resolver_forget_naming(&shared.naming);
    if (!*shared_path)
        resolver_warn(resolver,
                      resolver_keep_format(resolver,
                                           "%s has no lines without %s of the same build; "
                                           "give that with --symbols or --sysroot",
                                           lines_path, link));
    return *shared_path != NULL;
}
