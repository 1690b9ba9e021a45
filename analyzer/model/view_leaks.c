/* The views of what is wrong in a heap: leaks and bad frees. */
#include "analyzer/model/breakdown.h"
#include "analyzer/model/view_exact_parts.h"
#include "base/quantity.h"
#include "base/text.h"

enum leak_sum {
    LEAKED_BYTES,
    LEAKED_BLOCKS,
    INDIRECT_BYTES,
    INDIRECT_BLOCKS,
};

static const struct column stack_column[] = { { "stack", "Stack", COLUMN_NOTE, false } };

static void add_leak(struct breakdown *breakdown, const struct leak *leak, bool by_stack)
{
    const uint32_t path = breakdown_passing_path(breakdown, &leak->site);

    if (path == ID_NONE || leak->blocks == 0)
        return;
    struct row_key key = breakdown_key_of_path(breakdown, leak->site.thread, path);
    key.path = by_stack ? path : PATH_ROOT;
    struct breakdown_row *row = breakdown_row(breakdown, key);
    if (!row)
        return;
    row->sums[LEAKED_BYTES] += leak->bytes;
    row->sums[LEAKED_BLOCKS] += leak->blocks;
    row->sums[INDIRECT_BYTES] += leak->indirect_bytes;
    row->sums[INDIRECT_BLOCKS] += leak->indirect_blocks;
}

/* A leak has no time of its own, so the filter's times do not apply. */
static void fill_leaks(struct table *table, const struct view_request *request, bool by_stack)
{
    static const struct column columns[] = {
        { "blocks", "Blocks", COLUMN_NUMBER, false },
        { "bytes", "Leaked", COLUMN_BYTES, false },
        { "indirect_blocks", "Indirect blocks", COLUMN_NUMBER, true },
        { "indirect_bytes", "Indirect", COLUMN_BYTES, false },
    };
    const struct grouping by_line = { { BY_LINE }, 1 };
    const struct exact_store *store = &request->profile->exact;
    struct breakdown breakdown;

    breakdown_init(&breakdown, table, request, by_stack ? by_line : view_grouping(request));
    for (size_t i = 0; i < store->leaks.count; i++)
        add_leak(&breakdown, &store->leaks.items[i], by_stack);
    breakdown_rank(&breakdown);
    VIEW_ADD_COLUMNS(table, columns);
    breakdown_add_columns(&breakdown);
    if (by_stack) {
        breakdown_make_details(&breakdown, BREAKDOWN_PLACE_COLUMNS);
        VIEW_ADD_COLUMNS(table, stack_column);
    }
    for (size_t i = 0; i < breakdown.rows.count; i++) {
        const struct breakdown_row *row = &breakdown.rows.items[i];
        breakdown_start_row(&breakdown, row);
        table_put_unsigned(table, row->sums[LEAKED_BLOCKS]);
        table_put_unsigned(table, row->sums[LEAKED_BYTES]);
        table_put_unsigned(table, row->sums[INDIRECT_BLOCKS]);
        table_put_unsigned(table, row->sums[INDIRECT_BYTES]);
        breakdown_put_names(&breakdown, row);
        if (by_stack)
            breakdown_put_stack(&breakdown, row->key.path);
    }
    breakdown_deinit(&breakdown);
}

void view_leaks(struct table *table, const struct view_request *request)
{
    fill_leaks(table, request, false);
}

void view_leak_stacks(struct table *table, const struct view_request *request)
{
    fill_leaks(table, request, true);
}

static void put_scan(struct table *table, struct profile *profile, const struct process_heap *heap)
{
    static const char *const moments[] = { [SCAN_AT_EXIT] = "at exit",
                                           [SCAN_WHILE_RUNNING] = "while running",
                                           [SCAN_NOT_MADE] = "not made" };
    const struct record_heap_scan *scan = &heap->scan;
    const uint64_t found[] = { scan->leaked_blocks, scan->leaked_bytes, scan->reachable_blocks,
                               scan->reachable_bytes };

    table_add_row(table, view_exact_tag(ID_NONE, ID_NONE));
    view_put_key(table, profile, BY_PROCESS, heap->process);
    table_put_text(table, moments[scan->moment]);
    for (size_t i = 0; i < COUNT_OF(found); i++) {
        if (scan->moment == SCAN_NOT_MADE)
            table_put_empty(table);
        else
            table_put_unsigned(table, found[i]);
    }
    table_put_unsigned(table, heap->missed);
    table_put_text(table, scan->reason);
}

void view_leak_scans(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "scan", "Search", COLUMN_TEXT, false },
        { "leaked_blocks", "Leaked blocks", COLUMN_NUMBER, false },
        { "leaked_bytes", "Leaked", COLUMN_BYTES, false },
        { "reachable_blocks", "Reachable blocks", COLUMN_NUMBER, false },
        { "reachable_bytes", "Reachable", COLUMN_BYTES, false },
        { "missed", "Not counted", COLUMN_NUMBER, true },
        { "reason", "Note", COLUMN_NOTE, false },
    };
    const struct exact_store *store = &request->profile->exact;
    struct matcher matcher = { .profile = request->profile, .filter = request->filter };

    view_add_key_columns(table, BY_PROCESS);
    VIEW_ADD_COLUMNS(table, columns);
    for (size_t i = 0; i < store->heaps.count; i++) {
        if (matcher_passes(&matcher, BY_PROCESS, store->heaps.items[i].process))
            put_scan(table, request->profile, &store->heaps.items[i]);
    }
    matcher_deinit(&matcher);
}

/* Where the block of a double free was allocated, or else PATH_ROOT. */
static uint32_t allocation_path(struct breakdown *breakdown, const struct bad_free *bad)
{
    const struct exact_store *store = &breakdown->profile->exact;

    for (size_t i = 0; bad->site_id != 0 && i < store->sites.count; i++) {
        const struct heap_site *site = &store->sites.items[i];
        if (site->id != bad->site_id || site->site.recording != bad->site.recording)
            continue;
        const uint32_t path = path_of_site(breakdown->tree, &site->site);
        return path == ID_NONE ? PATH_ROOT : path;
    }
    return PATH_ROOT;
}

void view_bad_frees(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "time_s", "Time (s)", COLUMN_SECONDS, false },
        { "kind", "Kind", COLUMN_TEXT, false },
        { "address", "Address", COLUMN_ADDRESS, false },
    };
    static const struct column origin[] = { { "allocation_stack", "Made at", COLUMN_NOTE, false } };
    const struct exact_store *store = &request->profile->exact;
    struct breakdown breakdown;

    breakdown_init(&breakdown, table, request, (struct grouping){ { BY_THREAD, BY_LINE }, 2 });
    VIEW_ADD_COLUMNS(table, columns);
    breakdown_add_columns(&breakdown);
    breakdown_make_details(&breakdown, BREAKDOWN_PLACE_COLUMNS);
    VIEW_ADD_COLUMNS(table, stack_column);
    VIEW_ADD_COLUMNS(table, origin);
    for (size_t i = 0; i < store->bad_frees.count; i++) {
        const struct bad_free *bad = &store->bad_frees.items[i];
        const uint32_t path = breakdown_passing_path(&breakdown, &bad->site);
        if (path == ID_NONE || !view_times_hold(breakdown.times, bad->time_ns))
            continue;
        const struct breakdown_row row = {
            .key = breakdown_key_of_path(&breakdown, bad->site.thread, path),
        };
        breakdown_start_row(&breakdown, &row);
        table_put_seconds(table, bad->time_ns);
        table_put_text(table, bad->kind == BAD_FREE_DOUBLE ? "double" : "invalid");
        table_put_unsigned(table, bad->address);
        breakdown_put_names(&breakdown, &row);
        breakdown_put_stack(&breakdown, path);
        breakdown_put_stack(&breakdown, allocation_path(&breakdown, bad));
    }
    breakdown_deinit(&breakdown);
}

size_t view_heap_scan_count(const struct profile *profile)
{
    size_t count = 0;

    for (size_t i = 0; i < profile->exact.heaps.count; i++)
        count += profile->exact.heaps.items[i].scan.moment != SCAN_NOT_MADE;
    return count;
}

/* NULL when every process was searched. */
static const struct process_heap *first_unsearched(const struct profile *profile)
{
    for (size_t i = 0; i < profile->exact.heaps.count; i++) {
        if (profile->exact.heaps.items[i].scan.moment == SCAN_NOT_MADE)
            return &profile->exact.heaps.items[i];
    }
    return NULL;
}

bool view_heap_explains(const struct table_view *view, const struct profile *profile)
{
    return profile->exact.heaps.count > 0 &&
           (view->fill == view_leaks || view->fill == view_leak_stacks ||
            view->fill == view_heap_blocks || view->fill == view_bad_frees);
}

static void explain_leaks(const struct profile *profile, char *out, size_t size)
{
    const struct process_heap *unsearched = first_unsearched(profile);
    const size_t searched = view_heap_scan_count(profile);
    uint64_t leaked_blocks = 0;

    for (size_t i = 0; i < profile->exact.heaps.count; i++)
        leaked_blocks += profile->exact.heaps.items[i].scan.leaked_blocks;
    if (unsearched && searched == 0)
        text_format(out, size, "leaks are not known, as no search was made: %s",
                    unsearched->scan.reason);
    else if (leaked_blocks > 0)
        text_format(out, size, "%s blocks leaked, but their stacks are not in the recording",
                    quantity_count(leaked_blocks).text);
    else if (unsearched)
        text_format(out, size,
                    "only %zu of %zu processes were searched, and they leaked nothing; the "
                    "leak-scans view says why",
                    searched, profile->exact.heaps.count);
    else
        text_copy(out, size, "no leaks: a pointer leads to every live block");
}

void view_heap_explain(const struct table_view *view, const struct profile *profile, char *out,
                       size_t size)
{
    if (view->fill == view_bad_frees)
        text_copy(out, size, "no double or invalid free was seen");
    else if (view->fill == view_heap_blocks)
        text_copy(out, size, "no block is live at the end; choose an earlier time");
    else
        explain_leaks(profile, out, size);
}

bool view_leaks_caveat(const struct table_view *view, const struct profile *profile, char *out,
                       size_t size)
{
    const struct process_heap *unsearched = first_unsearched(profile);

    if (!unsearched || (view->fill != view_leaks && view->fill != view_leak_stacks))
        return false;
    const size_t more = profile->exact.heaps.count - view_heap_scan_count(profile) - 1;
    const struct process *process = profile_process(profile, unsearched->process);
    text_format(out, size, "%s (%u) was not searched for leaks: %s", process->name,
                (unsigned)process->pid, unsearched->scan.reason);
    if (more > 0)
        text_append(out, size, "; the leak-scans view has %zu more", more);
    return true;
}

void view_heap_warnings(const struct profile *profile,
                        void (*warn)(void *context, const char *text), void *context)
{
    const struct exact_store *store = &profile->exact;
    uint64_t missed = 0;
    char line[1024];

    for (size_t i = 0; i < store->heaps.count; i++)
        missed += store->heaps.items[i].missed;
    if (missed > 0) {
        text_format(line, sizeof line,
                    "%s allocations and frees could not be counted; the heap's figures lack them",
                    quantity_count(missed).text);
        warn(context, line);
    }
    if (store->bad_frees.count > 0) {
        text_format(line, sizeof line, "%zu double or invalid free%s; see --view bad-frees",
                    store->bad_frees.count, store->bad_frees.count == 1 ? "" : "s");
        warn(context, line);
    }
}
