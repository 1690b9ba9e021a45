#include "tests/fuzz/queries.h"

#include "analyzer/export/export.h"
#include "analyzer/model/annotate.h"
#include "analyzer/model/call_tree.h"
#include "analyzer/model/diff.h"
#include "analyzer/model/timeline.h"
#include "analyzer/model/traces.h"
#include "analyzer/report/table_writer.h"
#include "tests/fuzz/fuzz.h"

enum {
    GRAPH_COLUMNS = 16,
    TIME_STEPS = 16,
};

struct query {
    struct view_request request;
    struct selection *selection;
    uint8_t which; /* of the views, formats or functions */
    uint8_t style;
};

static void choose_filter(struct filter *filter, const struct profile *profile,
                          struct cursor *choices)
{
    const struct profile_totals *totals = profile_totals(profile);
    const uint64_t step_ns = (totals->to_ns - totals->from_ns) / TIME_STEPS;
    const uint8_t times = cursor_u8(choices);
    const uint8_t flags = cursor_u8(choices);
    const uint8_t mining = cursor_u8(choices);

    if (times != 0) {
        filter->from_ns = totals->from_ns + step_ns * (times % TIME_STEPS);
        filter->to_ns = filter->from_ns + step_ns * (times / TIME_STEPS) + 1;
    }
    filter->measure = (enum measure)((flags & 7) % MEASURE_COUNT);
    filter->hide_idle = (flags & 8) != 0;
    if (flags & 16)
        filter->globs[flags >> 6] = "*a*";
    for (unsigned kind = 0; kind <= TRANSFORM_SHOW_INLINED; kind++) {
        if (mining & 1U << kind)
            filter->transforms[filter->transform_count++] =
                (struct transform){ .kind = (enum transform_kind)kind, .glob = "*a*" };
    }
}

static const struct table_view *chosen_view(const struct query *query)
{
    size_t count = 1;

    while (table_view_at(count))
        count++;
    return table_view_at(query->which % count);
}

static void ask_view(const struct query *query)
{
    const struct table_view *view = chosen_view(query);
    const enum table_format format = (enum table_format)(query->style % (TABLE_JSON + 1));
    char explanation[256];

    if (table_write_view(fuzz_nowhere(), view, &query->request, format) == 0)
        table_view_explain_empty(view, &query->request, explanation, sizeof explanation);
}

static void ask_export(const struct query *query)
{
    size_t count = 1;

    while (export_format_at(count))
        count++;
    export_format_at(query->which % count)->write(fuzz_nowhere(), query->selection);
}

static void ask_diff(const struct query *query)
{
    const struct filter everything = { 0 };
    const struct view_request after = { query->request.profile, &everything,
                                        query->request.grouping };
    struct table table = { 0 };
    struct error err;

    if (diff_view(&table, chosen_view(query)->name, &query->request, &after, &err) == 0)
        table_write(fuzz_nowhere(), &table, TABLE_TEXT);
    table_deinit(&table);
}

static void touch_warning(void *context, const char *text)
{
    (void)context;
    fuzz_touch(text);
}

static void ask_info(const struct query *query)
{
    struct table table = { 0 };

    view_info_filtered(&table, query->request.profile, 0, query->request.filter);
    table_write_facts(fuzz_nowhere(), &table, (enum table_format)(query->style % (TABLE_JSON + 1)));
    table_deinit(&table);
    profile_warnings(query->request.profile, touch_warning, NULL);
}

static void ask_graphs(const struct query *query)
{
    struct profile *profile = query->request.profile;
    const struct filter *filter = selection_filter(query->selection);
    const uint32_t layer = query->which % profile_count(profile, BY_THREAD);
    const struct timeline_request request = {
        .from_ns = filter->from_ns,
        .to_ns = MAX_OF(filter->to_ns, filter->from_ns + 1),
        .columns = GRAPH_COLUMNS,
        .per_cpu = query->style & 1,
        .key = BY_THREAD,
        .ids = &layer,
        .id_count = 1,
    };
    struct timeline timeline;
    double means[GRAPH_COLUMNS];

    if (timeline_init(&timeline, profile, filter, &request))
        timeline_deinit(&timeline);
    for (size_t i = 0; i < profile_series_count(profile); i++) {
        const struct series *series = profile_series(profile, i);
        series_summarise(series, request.from_ns, request.to_ns);
        series_resample(series, request.from_ns, request.to_ns, means, GRAPH_COLUMNS);
    }
}

static void ask_tree_and_source(const struct query *query)
{
    const uint32_t function = query->which % profile_count(query->request.profile, BY_FUNCTION);
    struct annotation annotation;
    struct call_tree tree;

    if (call_tree_init(&tree, query->selection,
                       query->style & 1 ? TREE_BOTTOM_UP : TREE_TOP_DOWN)) {
        for (uint32_t node = 0; node < tree.nodes.count; node++)
            call_tree_grow(&tree, node);
        call_tree_deinit(&tree);
    }
    if (annotation_init_source(&annotation, query->selection, function))
        annotation_deinit(&annotation);
    if (annotation_init_code(&annotation, query->selection, function))
        annotation_deinit(&annotation);
}

void queries_ask(struct profile *profile, struct cursor choices)
{
    static void (*const questions[])(const struct query *) = {
        ask_view, ask_view, ask_view,   ask_export,
        ask_diff, ask_info, ask_graphs, ask_tree_and_source,
    };
    const uint8_t kind = cursor_u8(&choices);
    struct filter filter = { 0 };
    struct query query = { .request = { .profile = profile, .filter = &filter } };

    query.which = cursor_u8(&choices);
    query.style = cursor_u8(&choices);
    query.request.grouping = (struct grouping){
        .keys = { (enum key)(kind / COUNT_OF(questions) % BY_COUNT) },
        .count = 1,
    };
    choose_filter(&filter, profile, &choices);
    query.selection = selection_open(profile, &filter);
    FUZZ_REQUIRE(query.selection != NULL);
    questions[kind % COUNT_OF(questions)](&query);
    selection_close(query.selection);
}

void queries_ask_file(const char *path, struct cursor choices)
{
    struct profile *profile = profile_open();
    struct error err;

    FUZZ_REQUIRE(profile != NULL);
    if (profile_load(profile, path, NULL, &err) == 0)
        queries_ask(profile, choices);
    profile_close(profile);
}
