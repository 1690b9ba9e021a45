/* The list of views, and what all of them do alike. */
#include <ctype.h>
#include <string.h>

#include "analyzer/ui/screen.h"
#include "base/text.h"

static const struct view_ops *const all_views[] = {
    &threads_view,
    &processes_view,
    &cpus_view,
    &binaries_view,
    &functions_view,
    &calls_view,
    &top_down_view,
    &bottom_up_view,
    &flame_view,
    &memory_view,
    &system_memory_view,
    &regions_view,
    &libraries_view,
    &power_view,
    &energy_view,
    &counters_view,
    &events_view,
    &priorities_view,
    &losses_view,
    &samples_view,
    &info_view,
    &compare_functions_view,
    &compare_binaries_view,
    &compare_threads_view,
    &heap_view,
    &heap_time_view,
    &live_blocks_view,
    &leaks_view,
    &scans_view,
    &bad_frees_view,
    &exact_view,
    &exact_tree_view,
    &call_sites_view,
    &counts_view,
    &thread_counts_view,
    &coverage_view,
    &file_coverage_view,
    &binary_coverage_view,
    &source_view,
    &disassembly_view,
    &recordings_view,
    &help_view,
};

const struct view_ops *view_ops_at(size_t index)
{
    return index < COUNT_OF(all_views) ? all_views[index] : NULL;
}

enum key view_table_key(const struct view *view)
{
    return view->ops->table_key ? view->ops->table_key(view) : BY_COUNT;
}

struct subject subject_of_function(const struct profile *profile, uint32_t function)
{
    struct subject subject = { ID_NONE, ID_NONE, function };

    if (function != ID_NONE)
        subject.binary = profile_function(profile, function)->binary;
    return subject;
}

struct subject view_subject(const struct view *view)
{
    if (view->ops->subject && view->stamp != 0 && !*view->empty)
        return view->ops->subject(view);
    return (struct subject){ ID_NONE, ID_NONE, ID_NONE };
}

struct selection *view_open_selection(const struct view *view)
{
    const struct filter filter = scope_filter(&view->ui->scope, view_table_key(view));

    return selection_open(view->ui->profile, &filter);
}

static const char *reason_for_no_samples(const struct ui *ui, const struct selection *selection,
                                         bool needs_stacks)
{
    const enum measure measure = selection_filter(selection)->measure;
    const struct profile_totals *totals = profile_totals(ui->profile);
    const bool any_recorded = totals->samples[measure] > 0;

    if (!any_recorded && ui->live)
        return "Waiting for the first samples. On the device, record with piprof --port.";
    if (!any_recorded && measure == MEASURE_OFF_CPU)
        return "This recording has no waiting times. Record with piprof --off-cpu, or press w for "
               "CPU time.";
    if (needs_stacks && any_recorded && measure == MEASURE_CPU && !totals->has_stacks)
        return "This recording has no call stacks. Record with piprof --calls.";
    if (selection_total(selection).weight > 0)
        return "";
    if (!any_recorded)
        return "This recording has no samples. Record for longer, or with a shorter piprof "
               "--interval.";
    return "No samples pass the selection and the filters. Esc undoes the last step, and U all.";
}

bool view_explain_no_samples(struct view *view, const struct selection *selection,
                             bool needs_stacks)
{
    text_copy(view->empty, sizeof view->empty,
              reason_for_no_samples(view->ui, selection, needs_stacks));
    return *view->empty;
}

void view_explain_no_rows(struct view *view, const char *things, const char *remedy)
{
    const bool narrowed = view->ui->scope.count > 0;

    text_format(view->empty, sizeof view->empty, "There are no %s in %s.", things,
                narrowed ? "the selection, which U undoes" : "this recording");
    if (remedy && *remedy)
        text_append(view->empty, sizeof view->empty, " %c%s.", toupper(*remedy), remedy + 1);
}

void view_update(struct view *view)
{
    const uint64_t stamp = ui_stamp(view->ui, view_table_key(view), true);

    if (view->stamp == stamp)
        return;
    view->stamp = stamp;
    view->empty[0] = '\0';
    if (!view->ops->refresh(view)) {
        grid_begin(&view->grid);
        text_copy(view->empty, sizeof view->empty,
                  "There is not enough memory for this view. Select a shorter time.");
    }
}

void view_clear(struct view *view)
{
    if (view->state && view->ops->deinit)
        view->ops->deinit(view);
    if (view->state)
        memset(view->state, 0, view->ops->state_size);
    grid_deinit(&view->grid);
    view->stamp = 0;
}
