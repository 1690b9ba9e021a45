#include "device/sampler/carried_names.h"

#include <stdlib.h>

void carried_names_deinit(struct carried_names *names)
{
    for (size_t i = 0; i < names->wanted.count; i++)
        binary_release(names->wanted.items[i].binary);
    ARRAY_DEINIT(&names->wanted);
    hash_map_deinit(&names->seen);
    hash_map_deinit(&names->stated);
}

void carried_names_restart(struct carried_names *names)
{
    hash_map_clear(&names->seen);
    hash_map_clear(&names->stated);
}

void carried_names_want(struct carried_names *names, struct binary *binary, uint64_t offset)
{
    if (binary->record.kind == BINARY_FILE || hash_map_get(&names->seen, offset, binary->record.id))
        return;

    struct wanted_name *wanted = ARRAY_PUSH(&names->wanted);
    if (wanted) {
        *wanted = (struct wanted_name){ binary, offset };
        binary_use(binary);
    }
    if (!wanted || !hash_map_put(&names->seen, offset, binary->record.id, 1))
        journal_fail_memory(names->journal);
}

static void state(struct carried_names *names, const struct binary *binary, uint64_t start,
                  uint64_t size, const char *name)
{
    struct record record = { .type = RECORD_SYMBOL };

    if (hash_map_get(&names->stated, start, binary->record.id))
        return;
    if (!hash_map_put(&names->stated, start, binary->record.id, 1))
        journal_fail_memory(names->journal);
    record.symbol = (struct record_symbol){ &binary->record, start, size, name };
    journal_put(names->journal, &record);
}

/* Each of the three takes the wanted names of one binary, sorted by offset. */

static void state_kernel(struct carried_names *names, const struct wanted_name *wanted,
                         size_t count)
{
    struct kallsyms_function function = { 0 };

    for (size_t i = 0; i < count; i++) {
        if (wanted[i].offset - function.start < function.size)
            continue;
        if (kernel_code_name(names->kernel, wanted->binary, wanted[i].offset, &function))
            state(names, wanted->binary, function.start, function.size, function.name);
        else
            function.size = 0;
    }
}

static void state_vdso(struct carried_names *names, const struct wanted_name *wanted, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct elf_vdso_function *function =
            elf_vdso_find(&wanted->binary->vdso, wanted[i].offset);
        if (function)
            state(names, wanted->binary, function->offset, function->size, function->name);
    }
}

static void state_generated(struct carried_names *names, const struct wanted_name *wanted,
                            size_t count)
{
    struct jit_query *queries = calloc(count, sizeof *queries);
    struct arena storage = { 0 };

    if (!queries) {
        journal_fail_memory(names->journal);
        return;
    }
    for (size_t i = 0; i < count; i++)
        queries[i].address = wanted[i].offset;
    jit_map_look_up(&wanted->binary->jit, queries, count, &storage);

    /* Functions may overlap, so each is stated only up to where another one won. */
    for (size_t first = 0, end = 0; first < count; first = end) {
        const struct jit_query *query = &queries[first];
        while (end < count && queries[end].name == query->name)
            end++;
        if (query->size == 0)
            continue;
        const bool follows_overlap = first > 0 && queries[first - 1].address >= query->start;
        const bool meets_overlap = end < count && queries[end].address - query->start < query->size;
        const uint64_t from = follows_overlap ? query->address : query->start;
        const uint64_t to =
            meets_overlap ? queries[end - 1].address + 1 : query->start + query->size;
        state(names, wanted->binary, from, to - from, query->name);
    }
    arena_deinit(&storage);
    free(queries);
}

/* False when they have to wait. A compiler's map can be long, so it is read once a segment. */
static bool state_binary(struct carried_names *names, const struct wanted_name *wanted,
                         size_t count, bool all)
{
    const uint32_t kind = wanted->binary->record.kind;

    if (kind == BINARY_VDSO)
        state_vdso(names, wanted, count);
    else if (kind == BINARY_ANONYMOUS && all)
        state_generated(names, wanted, count);
    else if (kind != BINARY_ANONYMOUS && kernel_code_names_are_ready(names->kernel, all))
        state_kernel(names, wanted, count);
    else
        return false;
    return true;
}

static int compare_wanted(const void *a, const void *b)
{
    const struct wanted_name *first = a;
    const struct wanted_name *second = b;

    if (first->binary != second->binary)
        return first->binary->record.id < second->binary->record.id ? -1 : 1;
    return (first->offset > second->offset) - (first->offset < second->offset);
}

void carried_names_state(struct carried_names *names, bool all)
{
    struct wanted_name *items = names->wanted.items;
    size_t kept = 0;

    ARRAY_SORT(&names->wanted, compare_wanted);
    for (size_t first = 0, end = 0; first < names->wanted.count; first = end) {
        while (end < names->wanted.count && items[end].binary == items[first].binary)
            end++;

        const bool is_done = state_binary(names, items + first, end - first, all);
        for (size_t i = first; i < end; i++) {
            if (is_done)
                binary_release(items[i].binary);
            else
                items[kept++] = items[i];
        }
    }
    names->wanted.count = kept;
}
