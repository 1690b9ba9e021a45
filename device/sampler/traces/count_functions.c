#include "device/sampler/traces/count_functions.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "device/settings/count_pattern.h"
#include "symbols/elf/elf_symbols.h"

#define STANDARD_FOLDERS                                                                           \
    ".:/lib:/lib64:/usr/lib:/usr/lib64:/usr/local/lib:/lib/*-linux-*:/usr/lib/*-linux-*:"          \
    "/usr/local/lib/*-linux-*"

enum {
    MOST_TABLE_BYTES = 64 << 20
};

/* Why a function that a pattern names is left out. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_THUMB,
    OBSTACLE_COMPAT,
    OBSTACLE_INDIRECT,
    OBSTACLE_COUNT,
};

/* Of one pattern. */
struct search {
    struct count_functions *functions;
    const struct trace_host *host;
    struct count_pattern pattern;
    struct hash_map *numbers;   /* of the listed functions, by file and offset; NULL: list none */
    struct hash_map read_files; /* for this pattern */
    struct hash_map read_folders;
    size_t files, matches;
    size_t left_out[OBSTACLE_COUNT];
    const char *examples[OBSTACLE_COUNT];
    bool failed;
};

/* A file that is being read. */
struct source {
    struct elf_image image;
    const char *name;
    uint32_t number; /* its value in `known_files` */
    bool is_used;
};

void count_functions_close_files(struct count_functions *functions)
{
    while (functions->file_fds.count > 0)
        file_close(&functions->file_fds.items[--functions->file_fds.count]);
}

void count_functions_deinit(struct count_functions *functions)
{
    count_functions_close_files(functions);
    ARRAY_DEINIT(&functions->list);
    ARRAY_DEINIT(&functions->file_fds);
    string_pool_deinit(&functions->names);
    hash_map_deinit(&functions->known_files);
}

static bool is_done(const struct search *search)
{
    return search->failed || search->functions->list.count > COUNT_MOST_FUNCTIONS;
}

/* Files and folders have many names. */
static uint32_t number_in(const struct hash_map *map, const struct stat *status)
{
    return hash_map_get(map, status->st_ino, (uint32_t)hash_bytes(&status->st_dev, sizeof(dev_t)));
}

static uint32_t enter_in(struct search *search, struct hash_map *map, const struct stat *status)
{
    if (number_in(map, status) == 0)
        search->failed |=
            !hash_map_put(map, status->st_ino, (uint32_t)hash_bytes(&status->st_dev, sizeof(dev_t)),
                          (uint32_t)map->count + 1);
    return number_in(map, status);
}

/* The kernel would take Thumb code for ARM code, and break it. */
static enum obstacle obstacle_of(const struct elf_image *image, const struct elf_symbol *symbol)
{
    struct utsname system;

    if (image->machine == EM_ARM && uname(&system) == 0 &&
        (text_starts_with(system.machine, "aarch64") || strcmp(system.machine, "armv8l") == 0))
        return OBSTACLE_COMPAT;
    if (symbol->thumb)
        return OBSTACLE_THUMB;
    return symbol->type == STT_GNU_IFUNC ? OBSTACLE_INDIRECT : OBSTACLE_NONE;
}

/* Of a function's names, the one that its callers write: malloc, not __libc_malloc. */
static bool is_plainer(const char *name, const char *other)
{
    const size_t marks = strspn(strchr(name, ':') + 1, "_");
    const size_t other_marks = strspn(strchr(other, ':') + 1, "_");

    return marks != other_marks ? marks < other_marks : strlen(name) < strlen(other);
}

static void list_function(struct search *search, struct source *source, const char *name,
                          uint64_t offset)
{
    struct count_functions *functions = search->functions;
    const uint32_t known = hash_map_get(search->numbers, offset, source->number);

    if (known != 0) {
        if (is_plainer(name, functions->list.items[known - 1].name))
            functions->list.items[known - 1].name = name;
        return;
    }
    struct counted_function *added = ARRAY_PUSH(&functions->list);
    if (added)
        *added = (struct counted_function){ name, source->image.fd, offset };
    source->is_used = true;
    search->failed |= !added || !hash_map_put(search->numbers, offset, source->number,
                                              (uint32_t)functions->list.count);
}

static void consider(struct search *search, struct source *source, const struct elf_symbol *symbol)
{
    const struct elf_segment *segment = elf_image_segment_at(&source->image, symbol->address);
    char name[1024];
    uint64_t offset = 0;

    /* A function's cold part is jumped to, not called. */
    if (!segment || !elf_segment_is_code(segment) || strstr(symbol->name, ".cold") ||
        !elf_image_address_to_offset(&source->image, symbol->address, &offset) ||
        !text_format(name, sizeof name, "%s:%.*s", source->name, (int)strcspn(symbol->name, "@"),
                     symbol->name) ||
        fnmatch(search->pattern.name, name + strlen(source->name) + 1, 0) != 0)
        return;
    search->matches++;
    if (!search->numbers)
        return;

    const uint32_t number = string_pool_add(&search->functions->names, name);
    const char *kept = string_pool_text(&search->functions->names, number);
    const enum obstacle obstacle = obstacle_of(&source->image, symbol);
    search->failed |= number == 0;
    if (obstacle == OBSTACLE_NONE && number != 0)
        list_function(search, source, kept, offset);
    else if (search->left_out[obstacle]++ == 0)
        search->examples[obstacle] = kept;
}

static void read_symbols(struct search *search, struct source *source)
{
    struct elf_symbols symbols;

    if (!elf_symbols_init(&symbols, &source->image, SHT_SYMTAB, MOST_TABLE_BYTES)) {
        elf_symbols_deinit(&symbols);
        elf_symbols_init(&symbols, &source->image, SHT_DYNSYM, MOST_TABLE_BYTES);
    }
    for (size_t i = 0; i < symbols.count && !is_done(search); i++) {
        const struct elf_symbol symbol = elf_symbols_get(&symbols, i);
        if (elf_symbol_is_function(&symbol))
            consider(search, source, &symbol);
    }
    elf_symbols_deinit(&symbols);
}

/* Takes the descriptor over. */
static void read_file(struct search *search, int fd, const char *name)
{
    struct source source = { .name = name };
    struct stat status;

    if (fd >= 0 && !is_done(search) && fstat(fd, &status) == 0 &&
        number_in(&search->read_files, &status) == 0 && elf_image_init(&source.image, fd)) {
        enter_in(search, &search->read_files, &status);
        source.number = enter_in(search, &search->functions->known_files, &status);
        search->files++;
        read_symbols(search, &source);
        elf_image_deinit(&source.image);
    }
    int *kept = source.is_used ? ARRAY_PUSH(&search->functions->file_fds) : NULL;
    search->failed |= source.is_used && !kept;
    if (kept)
        *kept = fd;
    else
        file_close(&fd);
}

/* A library is named as the recording's mappings name it, after its links. */
static void read_path(struct search *search, const char *path)
{
    char real[PATH_MAX];

    if (realpath(path, real))
        read_file(search, file_open_regular(real), text_file_name(real));
}

static bool fits_binary(const struct count_pattern *pattern, const char *path)
{
    const char *compared = strchr(pattern->binary, '/') ? path : text_file_name(path);

    return strcmp(pattern->binary, compared) == 0 || fnmatch(pattern->binary, compared, 0) == 0;
}

static void read_folder(struct search *search, const char *folder)
{
    struct stat status;
    char path[PATH_MAX];

    if (stat(folder, &status) < 0 || number_in(&search->read_folders, &status) != 0)
        return;
    enter_in(search, &search->read_folders, &status);
    DIR *entries = opendir(folder);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (fits_binary(&search->pattern, entry->d_name) &&
            text_format(path, sizeof path, "%s/%s", folder, entry->d_name))
            read_path(search, path);
    }
    if (entries)
        closedir(entries);
}

/* Visits the paths that fit a glob, of which the first `settled` bytes are plain. The C library's
 * glob would bring its user database and resolver into a static program. */
static void visit_glob(struct search *search, const char *glob, size_t settled,
                       void (*visit)(struct search *, const char *))
{
    const char *wildcard = strpbrk(glob + settled, "*?[");
    char part[NAME_MAX + 1];
    char path[PATH_MAX];

    if (!wildcard || access(glob, F_OK) == 0) {
        visit(search, glob);
        return;
    }
    const char *slash = memrchr(glob, '/', (size_t)(wildcard - glob));
    const int start = slash ? (int)(slash + 1 - glob) : 0;
    const char *rest = strchrnul(wildcard, '/');
    text_format(part, sizeof part, "%.*s", (int)(rest - glob) - start, glob + start);
    text_format(path, sizeof path, "%.*s.", start, glob);

    DIR *entries = opendir(path);
    for (const struct dirent *entry; entries && !is_done(search) && (entry = readdir(entries));) {
        if (fnmatch(part, entry->d_name, FNM_PERIOD) == 0 &&
            text_format(path, sizeof path, "%.*s%s%s", start, glob, entry->d_name, rest))
            visit_glob(search, path, strlen(path) - strlen(rest), visit);
    }
    if (entries)
        closedir(entries);
}

static void read_folders(struct search *search, const char *list)
{
    char folder[PATH_MAX];

    while (list && *list) {
        const size_t length = strcspn(list, ":");
        if (length > 0 && text_format(folder, sizeof folder, "%.*s", (int)length, list))
            visit_glob(search, folder, 0, read_folder);
        list += length + (list[length] == ':');
    }
}

static void read_program_s_folder(struct search *search, const char *program)
{
    char folder[PATH_MAX];

    if (!strchr(program, '/') || !realpath(program, folder))
        return;
    *strrchr(folder, '/') = '\0';
    read_folder(search, folder[0] ? folder : "/");
}

static void read_mapping(void *context, const struct event *event)
{
    struct search *search = context;
    char path[PATH_MAX];
    const struct mapped_place place = mapped_file_place(event, path);

    if (path[0] != '/' || !fits_binary(&search->pattern, path))
        return;
    const struct file_stamp stamp = mapped_file_stamp(&place, event);
    read_file(search, mapped_file_open(&place, &stamp, &event->map.build_id), text_file_name(path));
}

/* The first thread may have exited, and then it has no memory to show. */
static void read_process(struct search *search, uint32_t pid)
{
    struct pid_list tids = { 0 };

    procfs_list_threads(pid, &tids);
    for (size_t i = 0; i < tids.ids.count; i++) {
        if (procfs_read_maps(pid, tids.ids.items[i], read_mapping, search))
            break;
    }
    ARRAY_DEINIT(&tids.ids);
}

static void read_running(struct search *search)
{
    const struct target *target = search->host->target;
    struct pid_list everyone = { 0 };
    const struct pid_list *pids = target->scope == SCOPE_SYSTEM ? &everyone : &target->pids;

    if (target->scope == SCOPE_SYSTEM)
        procfs_list_processes(&everyone);
    for (size_t i = 0; i < pids->ids.count; i++)
        read_process(search, pids->ids.items[i]);
    ARRAY_DEINIT(&everyone.ids);
}

static void read_all(struct search *search)
{
    const struct target *target = search->host->target;

    if (target->scope != SCOPE_COMMAND)
        read_running(search);
    if (strchr(search->pattern.binary, '/')) {
        visit_glob(search, search->pattern.binary, 0, read_path);
        return;
    }
    if (target->program)
        read_program_s_folder(search, target->program);
    read_folders(search, getenv("LD_LIBRARY_PATH"));
    read_folders(search, STANDARD_FOLDERS);
    read_folders(search, getenv("PATH"));
}

static void tell_of_obstacles(const struct search *search)
{
    static const char *const reasons[OBSTACLE_COUNT] = {
        [OBSTACLE_THUMB] = "the kernel cannot probe Thumb code; build it with -marm",
        [OBSTACLE_COMPAT] = "a 64-bit ARM kernel cannot probe 32-bit code",
        [OBSTACLE_INDIRECT] = "its code is chosen at run time (an IFUNC); name that code instead",
    };

    for (size_t i = OBSTACLE_THUMB; i < OBSTACLE_COUNT; i++) {
        char others[48] = "";
        if (search->left_out[i] > 1)
            text_format(others, sizeof others, " (and %zu more)", search->left_out[i] - 1);
        if (search->left_out[i] > 0)
            journal_notice(search->host->journal, "%s%s cannot be counted: %s", search->examples[i],
                           others, reasons[i]);
    }
}

static int judge(const struct search *search, struct error *err)
{
    const struct count_pattern *pattern = &search->pattern;

    if (search->failed)
        return error_no_memory(err);
    if (search->functions->list.count > COUNT_MOST_FUNCTIONS)
        return error_set(err, "--count %s:%s: that is more than %d functions; narrow the pattern",
                         pattern->binary, pattern->name, COUNT_MOST_FUNCTIONS);
    if (search->files == 0)
        return error_set(err,
                         "--count %s:%s: no program or library of that name was found; give its "
                         "path, as in /opt/lib/libapp.so:%s",
                         pattern->binary, pattern->name, pattern->name);
    if (search->matches == 0)
        return error_set(err,
                         "--count %s:%s: there is no such function; a stripped file names only "
                         "those that it exports, and C++ names are mangled, so try '%s:*NAME*'",
                         pattern->binary, pattern->name, pattern->binary);
    tell_of_obstacles(search);
    return 0;
}

static void search_deinit(struct search *search)
{
    hash_map_deinit(&search->read_files);
    hash_map_deinit(&search->read_folders);
}

int count_functions_find(struct count_functions *functions, const struct trace_host *host,
                         struct error *err)
{
    struct hash_map numbers = { 0 };
    struct count_pattern pattern;
    int result = 0;

    for (const char *list = host->settings->count_list;
         result == 0 && count_pattern_next(&list, &pattern);) {
        struct search search = { functions, host, pattern, .numbers = &numbers };
        if (pattern.is_syscall)
            continue;
        read_all(&search);
        result = judge(&search, err);
        search_deinit(&search);
    }
    hash_map_deinit(&numbers);
    return result;
}

void count_functions_check_late(struct count_functions *functions, const struct trace_host *host,
                                const char *path)
{
    struct count_pattern pattern;
    struct stat status;
    bool is_new = false;

    for (const char *list = host->settings->count_list; count_pattern_next(&list, &pattern);) {
        if (pattern.is_syscall || path[0] != '/' || !fits_binary(&pattern, path))
            continue;
        if (!is_new &&
            (stat(path, &status) < 0 || number_in(&functions->known_files, &status) != 0))
            return;
        is_new = true;

        struct search search = { functions, host, pattern, .numbers = NULL };
        read_path(&search, path);
        if (search.matches > 0)
            journal_notice(host->journal,
                           "calls in %s are not counted, as it was not found at the start; give "
                           "--count '%s:%s'",
                           path, path, pattern.name);
        search_deinit(&search);
    }
}
