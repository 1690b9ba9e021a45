#include <strings.h>

#include "analyzer/model/view_exact_parts.h"
#include "analyzer/model/view_parts.h"
#include "base/clock.h"
#include "base/text.h"

#define NO_SAMPLES "record for longer, or with a shorter --interval"
#define NO_HEAP "record with piprof run --heap"
#define NO_COUNTS "record with piprof --count PATTERN, such as 'syscall:*'"
#define NO_COVERAGE "build with -finstrument-functions, and record with piprof run --coverage"
#define NO_EXACT "build with -finstrument-functions, and record with piprof run --instrument"

static const struct table_view views[] = {
    { "load", "where the time goes, grouped --by keys", NO_SAMPLES, true, view_load },
    { "calls", "each caller and callee", "record with piprof --calls", false, view_calls },
    { "samples", "every sample", NO_SAMPLES, false, view_samples },
    { "stacks", "the binaries in which stacks were cut, and the remedies",
      "no stack was cut, or none was recorded; piprof --calls records them", false, view_stacks },
    { "symbols", "where each binary's names came from, or why it has none", NO_SAMPLES, false,
      view_symbols },
    { "maps", "each process's code, and when it was loaded", "record with piprof --binaries", false,
      view_maps },
    { "priority", "each thread's policy and priority", "record with piprof --priority", false,
      view_priority },
    { "memory", "each process's memory over time", "record with piprof --memory", false,
      view_memory },
    { "memory-summary", "each process's peak, and its growth", "record with piprof --memory", false,
      view_memory_summary },
    { "regions", "each process's memory by kind", "record with piprof --memory", false,
      view_regions },
    { "system-memory", "used and free memory", "record with piprof --memory", false,
      view_system_memory },
    { "power", "voltage, current and power over time", "record with piprof --power", false,
      view_power },
    { "power-summary", "mean power, energy and battery life", "record with piprof --power", false,
      view_power_summary },
    { "energy", "an estimate of each thread's energy", "record with piprof --power", false,
      view_energy },
    { "counters", "frequencies, temperatures, interrupts and other counters",
      "record with piprof --counters", false, view_counters },
    { "counter-summary", "each counter's mean, least and most", "record with piprof --counters",
      false, view_counter_summary },
    { "buttons", "keys and touches", "record with piprof --buttons", false, view_buttons },
    { "marks", "marks and log lines", "use piprof mark TEXT, or record with piprof --log FILE",
      false, view_marks },
    { "heap", "allocations, bytes and peak, grouped --by keys", NO_HEAP, true, view_heap },
    { "heap-time", "each process's heap over time", NO_HEAP, false, view_heap_time },
    { "heap-blocks", "the blocks that are live at --to, by size and stack", NO_HEAP, false,
      view_heap_blocks },
    { "leaks", "blocks that no pointer leads to, grouped --by keys", NO_HEAP, true, view_leaks },
    { "leak-stacks", "the same by stack", NO_HEAP, false, view_leak_stacks },
    { "leak-scans", "each process's search for leaks, or why there was none", NO_HEAP, false,
      view_leak_scans },
    { "bad-frees", "double and invalid frees", NO_HEAP, false, view_bad_frees },
    { "exact", "exact calls and their time, grouped --by keys", NO_EXACT, true, view_exact },
    { "exact-tree", "the same as a tree for each thread", NO_EXACT, false, view_exact_tree },
    { "exact-sites", "the same by the line that made the call", NO_EXACT, false, view_exact_sites },
    { "counts", "counted functions and system calls, grouped --by keys", NO_COUNTS, true,
      view_counts },
    { "counts-time", "the same for each thread over time", NO_COUNTS, false, view_counts_time },
    { "coverage", "the functions that ran and that never ran", NO_COVERAGE, false, view_coverage },
    { "coverage-files", "their sums for each source file", NO_COVERAGE, false,
      view_coverage_files },
    { "coverage-binaries", "their sums for each binary", NO_COVERAGE, false,
      view_coverage_binaries },
    { "losses", "what was lost, and when", "nothing was lost", false, view_losses },
};

const struct table_view *table_view_at(size_t index)
{
    return index < COUNT_OF(views) ? &views[index] : NULL;
}

const struct table_view *table_view_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        if (strcasecmp(views[i].name, name) == 0)
            return &views[i];
    }
    return NULL;
}

void table_view_explain_empty(const struct table_view *view, const struct view_request *request,
                              char *out, size_t size)
{
    const enum measure measure = request->filter->measure;
    const struct filter everything = { .measure = measure };
    const struct view_request unfiltered = { request->profile, &everything, request->grouping };
    const bool lacks_measure = profile_totals(request->profile)->samples[measure] == 0;
    struct table table = { 0 };

    /* Every sample makes a row of "load" too, which is far shorter than their list. */
    (view->fill == view_samples ? view_load : view->fill)(&table, &unfiltered);
    if (table_rows(&table) > 0)
        text_copy(out, size, "nothing passes the filters; widen them");
    else if (view_heap_explains(view, request->profile))
        view_heap_explain(view, request->profile, out, size);
    else if ((view->fill == view_counts || view->fill == view_counts_time) &&
             view_counts_were_made(request->profile))
        text_copy(out, size, "nothing that --count named was called");
    else if (measure != MEASURE_CPU && lacks_measure)
        text_format(out, size, "there is no %s data; %s", measure_name(measure),
                    measure_remedy(measure));
    else
        text_format(out, size, "the %s view is empty; %s", view->name, view->remedy);
    table_deinit(&table);
}

void view_add_key_columns(struct table *table, enum key key)
{
    static const struct column columns[BY_COUNT][3] = {
        [BY_PROCESS] = { { "process", "Process", COLUMN_TEXT, false },
                         { "pid", "PID", COLUMN_ID, false } },
        [BY_THREAD] = { { "thread", "Thread", COLUMN_TEXT, false },
                        { "tid", "TID", COLUMN_ID, false } },
        [BY_BINARY] = { { "binary", "Binary", COLUMN_TEXT, false },
                        { "path", "Path", COLUMN_TEXT, true } },
        [BY_FUNCTION] = { { "function", "Function", COLUMN_TEXT, false },
                          { "start_address", "Start address", COLUMN_ADDRESS, true } },
        [BY_LINE] = { { "file", "File", COLUMN_TEXT, false },
                      { "line", "Line", COLUMN_ID, false },
                      { "inlined", "Inlined", COLUMN_TEXT, false } },
        [BY_CPU] = { { "cpu", "CPU", COLUMN_ID, false } },
    };

    for (size_t i = 0; i < COUNT_OF(columns[key]) && columns[key][i].name; i++)
        table_add_columns(table, &columns[key][i], 1);
}

static void put_function(struct table *table, const struct function *function)
{
    table_put_text(table, function->name);
    if (function->address != 0)
        table_put_unsigned(table, function->address);
    else
        table_put_empty(table);
}

void view_put_key(struct table *table, struct profile *profile, enum key key, uint32_t id)
{
    if (id == ID_NONE) {
        const size_t cells = key == BY_CPU ? 1 : 2 + (size_t)(key == BY_LINE);
        for (size_t i = 0; i < cells; i++)
            table_put_empty(table);
    } else if (key == BY_PROCESS) {
        table_put_text(table, profile_process(profile, id)->name);
        table_put_integer(table, (int32_t)profile_process(profile, id)->pid);
    } else if (key == BY_THREAD) {
        table_put_text(table, profile_thread(profile, id)->name);
        table_put_integer(table, (int32_t)profile_thread(profile, id)->tid);
    } else if (key == BY_BINARY) {
        table_put_text(table, profile_binary(profile, id)->name);
        table_put_text(table, profile_binary(profile, id)->path);
    } else if (key == BY_FUNCTION) {
        put_function(table, profile_function(profile, id));
    } else if (key == BY_LINE) {
        table_put_text(table, profile_source_path(profile, profile_line(profile, id)->file));
        table_put_unsigned(table, profile_line(profile, id)->line);
        table_put_text(table, profile_line(profile, id)->inlined);
    } else {
        table_put_unsigned(table, id);
    }
}

struct selection *view_select(struct table *table, const struct view_request *request)
{
    struct selection *selection = selection_open(request->profile, request->filter);

    table->failed |= !selection;
    return selection;
}

struct grouping view_grouping(const struct view_request *request)
{
    const struct grouping by_function = { { BY_FUNCTION }, 1 };

    return request->grouping.count > 0 ? request->grouping : by_function;
}

struct view_times view_times(const struct view_request *request)
{
    const struct filter *filter = request->filter;
    const bool to_end =
        filter->to_ns == 0 || filter->to_ns >= profile_totals(request->profile)->to_ns;

    return (struct view_times){ filter->from_ns, to_end ? TIME_NEVER : filter->to_ns };
}
