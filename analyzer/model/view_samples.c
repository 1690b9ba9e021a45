/* The views of samples: summed into groups, into calls, and one by one. */
#include "analyzer/model/calls.h"
#include "analyzer/model/matcher.h"
#include "analyzer/model/selection.h"
#include "analyzer/model/view_parts.h"

static void add_weight_column(struct table *table, enum measure measure)
{
    static const struct column columns[MEASURE_COUNT] = {
        [MEASURE_CPU] = { "cpu_s", "CPU (s)", COLUMN_SECONDS, true },
        [MEASURE_OFF_CPU] = { "off_cpu_s", "Waited (s)", COLUMN_SECONDS, false },
        [MEASURE_HEAP] = { "bytes", "Bytes", COLUMN_BYTES, false },
    };

    table_add_columns(table, &columns[measure], 1);
}

void view_put_weight(struct table *table, enum measure measure, uint64_t weight)
{
    if (measure == MEASURE_HEAP)
        table_put_unsigned(table, weight);
    else
        table_put_seconds(table, weight);
}

struct grouping view_shown_keys(const struct grouping *grouping)
{
    static const enum key implied[BY_COUNT][3] = {
        [BY_PROCESS] = { BY_PROCESS, BY_PROCESS, BY_PROCESS },
        [BY_THREAD] = { BY_PROCESS, BY_THREAD, BY_THREAD },
        [BY_BINARY] = { BY_BINARY, BY_BINARY, BY_BINARY },
        [BY_FUNCTION] = { BY_BINARY, BY_FUNCTION, BY_FUNCTION },
        [BY_LINE] = { BY_BINARY, BY_FUNCTION, BY_LINE },
        [BY_CPU] = { BY_CPU, BY_CPU, BY_CPU },
    };
    struct grouping shown = { 0 };
    bool seen[BY_COUNT] = { false };

    for (size_t i = 0; i < grouping->count; i++) {
        for (size_t j = 0; j < COUNT_OF(implied[0]); j++) {
            const enum key key = implied[grouping->keys[i]][j];
            if (!seen[key])
                shown.keys[shown.count++] = key;
            seen[key] = true;
        }
    }
    return shown;
}

static void add_load_columns(struct table *table, const struct selection *selection,
                             const struct grouping *shown)
{
    static const char *const counted[MEASURE_COUNT] = { "Samples", "Waits", "Allocations" };
    const bool has_code = grouping_has(shown, BY_BINARY);
    const bool is_cpu = selection->filter.measure == MEASURE_CPU;
    const struct column self[] = {
        { "samples", counted[selection->filter.measure], COLUMN_NUMBER, false },
        { "percent", is_cpu ? "Load" : "Share", COLUMN_PERCENT, false },
    };
    const struct column total[] = {
        { "total_samples", "Total samples", COLUMN_NUMBER, true },
        { "total_percent", "Total", COLUMN_PERCENT, !has_code },
    };

    VIEW_ADD_COLUMNS(table, self);
    if (selection_has_stacks(selection))
        VIEW_ADD_COLUMNS(table, total);
    add_weight_column(table, selection->filter.measure);
    for (size_t i = 0; i < shown->count; i++)
        view_add_key_columns(table, shown->keys[i]);

    const int path = table_find_column(table, "path");
    if (path >= 0)
        table->columns.items[path].detail = grouping_has(shown, BY_FUNCTION);
}

void view_load_of(struct table *table, struct selection *selection, const struct grouping *grouping,
                  const struct groups *groups)
{
    const struct grouping shown = view_shown_keys(grouping);

    add_load_columns(table, selection, &shown);
    for (size_t i = 0; i < groups->rows.count; i++) {
        const struct group *group = &groups->rows.items[i];
        table_add_row(table, i);
        table_put_unsigned(table, group->self.samples);
        table_put_real(table, amount_percent(group->self, selection->total));
        if (selection_has_stacks(selection)) {
            table_put_unsigned(table, group->total.samples);
            table_put_real(table, amount_percent(group->total, selection->total));
        }
        view_put_weight(table, selection->filter.measure, group->self.weight);
        if (group->idle && shown.count == 1 && shown.keys[0] == BY_CPU) {
            table_put_text(table, IDLE_NAME);
            continue;
        }
        for (size_t j = 0; j < shown.count; j++)
            view_put_key(table, selection->profile, shown.keys[j], group->ids[shown.keys[j]]);
    }
}

void view_load(struct table *table, const struct view_request *request)
{
    const struct grouping grouping = view_grouping(request);
    struct selection *selection = view_select(table, request);
    struct groups groups = { 0 };

    if (selection && groups_init(&groups, selection, &grouping))
        view_load_of(table, selection, &grouping, &groups);
    else
        table->failed = true;
    groups_deinit(&groups);
    selection_close(selection);
}

static void put_party(struct table *table, const struct profile *profile, uint32_t id)
{
    const struct function *function = profile_function(profile, id);

    table_put_text(table, function->name);
    table_put_text(table, profile_binary(profile, function->binary)->name);
}

/* Here a filter on code picks the calls from or to it, not the stacks that end in it. */
void view_calls(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "samples", "Samples", COLUMN_NUMBER, false },
        { "percent", "Share", COLUMN_PERCENT, false },
        { "caller", "Caller", COLUMN_TEXT, false },
        { "caller_binary", "Caller's binary", COLUMN_TEXT, false },
        { "callee", "Callee", COLUMN_TEXT, false },
        { "callee_binary", "Callee's binary", COLUMN_TEXT, false },
    };
    struct matcher matcher = { .profile = request->profile, .filter = request->filter };
    struct filter any_code = *request->filter;
    struct calls calls = { 0 };

    any_code.globs[BY_BINARY] = any_code.globs[BY_FUNCTION] = NULL;
    any_code.sets[BY_BINARY] = any_code.sets[BY_FUNCTION] = NULL;
    struct selection *selection = selection_open(request->profile, &any_code);
    table->failed |= !selection || !calls_init(&calls, selection);

    VIEW_ADD_COLUMNS(table, columns);
    for (size_t i = 0; i < calls.rows.count; i++) {
        const struct call *call = &calls.rows.items[i];
        if (!matcher_passes_code(&matcher, call->caller) &&
            !matcher_passes_code(&matcher, call->callee))
            continue;
        table_add_row(table, i);
        table_put_unsigned(table, call->amount.samples);
        table_put_real(table, amount_percent(call->amount, selection_total(selection)));
        put_party(table, request->profile, call->caller);
        put_party(table, request->profile, call->callee);
    }
    matcher_deinit(&matcher);
    calls_deinit(&calls);
    selection_close(selection);
}

struct sample_lister {
    struct table *table;
    const struct selection *selection;
};

static void list_sample(void *context, const struct selected_sample *sample)
{
    const struct sample_lister *lister = context;
    struct table *table = lister->table;
    struct profile *profile = lister->selection->profile;
    const struct site *site = sample->site;
    const uint32_t function = lister->selection->tree->paths.items[sample->path].function;

    table_add_row(table, sample->time_ns);
    table_put_seconds(table, sample->time_ns);
    view_put_weight(table, lister->selection->filter.measure, sample->weight);
    view_put_key(table, profile, BY_CPU, site_cpu(site));
    view_put_key(table, profile, BY_PROCESS, profile_thread(profile, site->thread)->process);
    view_put_key(table, profile, BY_THREAD, site->thread);
    table_put_text(table, store_location_of(profile, site->stack)->kernel ? "kernel" : "user");
    table_put_unsigned(table, site->shift + store_location_of(profile, site->stack)->offset);
    view_put_key(table, profile, BY_BINARY, profile_function(profile, function)->binary);
    view_put_key(table, profile, BY_FUNCTION, function);
}

void view_samples(struct table *table, const struct view_request *request)
{
    static const struct column time[] = { { "time_s", "Time (s)", COLUMN_SECONDS, false } };
    static const struct column place[] = {
        { "mode", "Mode", COLUMN_TEXT, true },
        { "address", "Address", COLUMN_ADDRESS, false },
    };
    struct selection *selection = view_select(table, request);
    struct sample_lister lister = { table, selection };

    VIEW_ADD_COLUMNS(table, time);
    add_weight_column(table, request->filter->measure);
    view_add_key_columns(table, BY_CPU);
    view_add_key_columns(table, BY_PROCESS);
    view_add_key_columns(table, BY_THREAD);
    VIEW_ADD_COLUMNS(table, place);
    view_add_key_columns(table, BY_BINARY);
    view_add_key_columns(table, BY_FUNCTION);
    table->failed |= !selection || !selection_walk(selection, list_sample, &lister);
    selection_close(selection);
}
