#include "device/sampler/kernel_code.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/sorted.h"
#include "base/text.h"
#include "base/text_lines.h"
#include "base/thread.h"
#include "symbols/elf/elf_identity.h"

enum {
    MODULE_NAME_BYTES = 64,
    MOST_MODULE_LIST_BYTES = 1 << 20
};

static const char listing_path[] = "/proc/kallsyms";

struct module {
    uint64_t start;
    uint64_t size;
    char name[MODULE_NAME_BYTES];
};

struct module_list {
    ARRAY(struct module) modules;
};

static struct identity identity_in(const char *notes_path)
{
    char notes[1024];
    const ssize_t size = file_read_text(notes_path, notes, sizeof notes);

    return elf_identity_from_notes(notes, size < 0 ? 0 : (size_t)size);
}

void kernel_code_init(struct kernel_code *code, struct tasks *tasks)
{
    FILE *listing = fopen(listing_path, "re");

    code->tasks = tasks;
    code->identity = identity_in("/sys/kernel/notes");
    if (listing) {
        code->text_start = kallsyms_text_start(listing);
        fclose(listing);
    }
}

static void forget_names(struct kernel_code *code)
{
    kernel_code_names_are_ready(code, true);
    kallsyms_deinit(&code->names);
    code->names_asked_for = false;
}

void kernel_code_deinit(struct kernel_code *code)
{
    forget_names(code);
    address_space_deinit(&code->modules);
    binary_release(code->kernel.binary);
}

static void *read_names(void *argument)
{
    struct kernel_code *code = argument;
    FILE *listing = fopen(listing_path, "re");
    char page[4096];

    if (listing) {
        /* The kernel gives a page at a time, while stdio would ask /proc for a quarter of that. */
        setvbuf(listing, page, _IOFBF, sizeof page);
        kallsyms_init(&code->names, listing);
        fclose(listing);
    }
    atomic_store(&code->reader_done, true);
    return NULL;
}

static void ask_for_names(struct kernel_code *code)
{
    struct error unused;

    code->names_asked_for = true;
    if (code->text_start == 0) {
        journal_notice(code->tasks->journal,
                       "kernel functions have no names, as /proc/kallsyms hides their addresses or "
                       "is absent; run as root with kernel.kptr_restrict below 2");
        return;
    }
    atomic_store(&code->reader_done, false);
    code->reader_runs = thread_start(&code->reader, "piprof-names", read_names, code, &unused) == 0;
    if (!code->reader_runs)
        read_names(code);
}

bool kernel_code_names_are_ready(struct kernel_code *code, bool wait)
{
    if (code->reader_runs && (wait || atomic_load(&code->reader_done))) {
        pthread_join(code->reader, NULL);
        code->reader_runs = false;
    }
    return !code->reader_runs;
}

/* "NAME SIZE USERS DEPENDENTS STATE ADDRESS" */
static bool parse_module(char *line, struct module *out)
{
    const char *address = strstr(line, " 0x");
    char *space = strchr(line, ' ');

    if (!address || !space)
        return false;
    out->start = strtoull(address, NULL, 16);
    out->size = strtoull(space, NULL, 10);
    *space = '\0';
    text_copy(out->name, sizeof out->name, line);
    return out->start != 0 && out->start + out->size > out->start;
}

static void read_module_list(struct module_list *list)
{
    struct buffer content = { 0 };
    struct text_lines lines;
    int fd = open("/proc/modules", O_RDONLY | O_CLOEXEC);

    if (fd >= 0 && file_read_all(fd, MOST_MODULE_LIST_BYTES, &content) == 0 &&
        text_lines_init(&lines, &content)) {
        for (char *line = text_lines_next(&lines); line; line = text_lines_next(&lines)) {
            struct module *module = ARRAY_PUSH(&list->modules);
            if (module && !parse_module(line, module))
                list->modules.count--;
        }
    }
    ARRAY_SORT(&list->modules, sorted_compare);
    buffer_deinit(&content);
    file_close(&fd);
}

static struct mapping make_mapping(struct kernel_code *code, struct binary *binary, uint64_t start,
                                   uint64_t length)
{
    struct mapping mapping = { .binary = binary, .from = start, .to = start + length };

    mapping.record = (struct record_mapping){
        .id = ++code->tasks->last_mapping_id,
        .binary = binary ? &binary->record : NULL,
        .start = start,
        .length = length,
    };
    return mapping;
}

/* A module that is still where it was keeps its binary. */
static void add_module(struct kernel_code *code, struct address_space *space,
                       const struct module *module)
{
    const struct mapping *known = address_space_find(&code->modules, module->start);
    char label[MODULE_NAME_BYTES + 2];
    char notes_path[MODULE_NAME_BYTES + 64];
    struct mapping mapping;

    text_format(label, sizeof label, "[%s]", module->name);
    text_format(notes_path, sizeof notes_path, "/sys/module/%s/notes/.note.gnu.build-id",
                module->name);
    if (known && known->record.start == module->start && known->record.length == module->size &&
        strcmp(known->binary->path, label) == 0) {
        mapping = *known;
        mapping.to = module->start + module->size;
        binary_use(mapping.binary);
    } else {
        const struct identity identity = identity_in(notes_path);
        struct binary *binary =
            binaries_create(code->tasks->binaries, BINARY_MODULE, label, &identity);
        mapping = make_mapping(code, binary, module->start, module->size);
    }
    if (mapping.binary && !address_space_insert(space, &mapping))
        journal_fail_memory(code->tasks->journal);
    binary_release(mapping.binary);
}

/* Since Linux 6.4 a module's size counts data that lies elsewhere; going up by address lets each
 * module's code cut short the range of the one before. */
static void check_modules(struct kernel_code *code)
{
    struct module_list list = { 0 };
    struct address_space space = { 0 };

    read_module_list(&list);
    const uint64_t hash =
        hash_bytes(list.modules.items, list.modules.count * sizeof(struct module));
    if (hash != code->module_list_hash) {
        for (size_t i = 0; i < list.modules.count; i++)
            add_module(code, &space, &list.modules.items[i]);
        address_space_deinit(&code->modules);
        code->modules = space;
        code->module_list_hash = hash;
        forget_names(code);
    }
    ARRAY_DEINIT(&list.modules);
    code->modules_checked = true;
}

void kernel_code_expire(struct kernel_code *code)
{
    code->modules_checked = false;
}

struct mapping *kernel_code_find(struct kernel_code *code, uint64_t address)
{
    if (!code->modules_checked)
        check_modules(code);
    if (!code->names_asked_for)
        ask_for_names(code);

    struct mapping *module = address_space_find(&code->modules, address);
    if (module)
        return module;
    if (!code->kernel.binary) {
        struct binary *binary =
            binaries_create(code->tasks->binaries, BINARY_KERNEL, "[kernel]", &code->identity);
        code->kernel = make_mapping(code, binary, code->text_start, UINT64_MAX - code->text_start);
        code->kernel.record.offset = code->text_start;
    }
    return code->kernel.binary ? &code->kernel : NULL;
}

bool kernel_code_name(const struct kernel_code *code, const struct binary *binary, uint64_t offset,
                      struct kallsyms_function *out)
{
    if (binary == code->kernel.binary)
        return kallsyms_find(&code->names, offset, false, out);

    for (size_t i = 0; i < code->modules.mappings.count; i++) {
        const struct mapping *module = &code->modules.mappings.items[i];
        if (module->binary != binary)
            continue;
        if (!kallsyms_find(&code->names, module->from + offset, true, out) ||
            out->start < module->from || out->start >= module->to)
            return false;
        out->size = MIN_OF(out->size, module->to - out->start);
        out->start -= module->from;
        return true;
    }
    return false;
}
