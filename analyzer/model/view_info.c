/* The facts of one recording. */
#include <math.h>
#include <time.h>

#include "analyzer/model/selection.h"
#include "analyzer/model/view_parts.h"
#include "base/clock.h"
#include "base/text.h"

enum {
    LISTED_CUTTERS = 3
};

static void put_date(struct table *table, uint64_t wall_us)
{
    const time_t seconds = (time_t)(wall_us / 1000000);
    struct tm date;
    char text[64];

    if (wall_us != 0 && gmtime_r(&seconds, &date) &&
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &date) > 0)
        table_put_format(table, "%s", text);
    else
        table_put_empty(table);
}

static void put_known_seconds(struct table *table, uint64_t time_ns)
{
    table_put_real(table, time_ns > 0 ? (double)time_ns / NS_PER_S : NAN);
}

static const struct column setting_columns[] = {
    { "file", "File", COLUMN_TEXT, false },
    { "file_bytes", "Size", COLUMN_BYTES, false },
    { "started", "Started", COLUMN_TEXT, false },
    { "duration_s", "Duration (s)", COLUMN_SECONDS, false },
    { "device", "Device", COLUMN_TEXT, false },
    { "arch", "Architecture", COLUMN_TEXT, false },
    { "cpus", "CPUs", COLUMN_NUMBER, false },
    { "kernel", "Kernel", COLUMN_TEXT, false },
    { "recorder", "Recorder", COLUMN_TEXT, false },
    { "sampler", "Sampler", COLUMN_TEXT, false },
    { "scope", "Scope", COLUMN_TEXT, false },
    { "target", "Target", COLUMN_TEXT, false },
    { "traces", "Traces", COLUMN_LIST, false },
    { "settings", "Settings", COLUMN_TEXT, false },
    { "interval_ms", "Interval (ms)", COLUMN_ID, false },
    { "period_ms", "Real period (ms)", COLUMN_REAL, false },
};

static void put_settings(struct table *table, const struct recording *recording)
{
    static const char *const scopes[] = { "system", "processes", "command" };
    const struct record_header *header = &recording->header;

    table_put_text(table, recording->path);
    table_put_unsigned(table, recording->file_bytes);
    put_date(table, header->wall_start_us);
    table_put_seconds(table, recording->to_ns - recording->from_ns);
    table_put_text(table, header->device);
    table_put_text(table, header->arch);
    table_put_unsigned(table, header->cpus);
    table_put_text(table, header->kernel_release);
    table_put_text(table, recording->start.recorder);
    table_put_text(table, header->sampler);
    table_put_text(table, header->scope < COUNT_OF(scopes) ? scopes[header->scope] : "unknown");
    table_put_text(table, recording->start.target);
    table_put_text(table, header->traces);
    table_put_text(table, recording->start.settings);
    table_put_unsigned(table, header->interval_ms);
    table_put_real(table, (double)header->period_ns / NS_PER_MS);
}

static const struct column outcome_columns[] = {
    { "samples", "Samples", COLUMN_NUMBER, false },
    { "lost_samples", "Lost samples", COLUMN_NUMBER, false },
    { "damaged_bytes", "Damaged bytes", COLUMN_NUMBER, false },
    { "complete", "Complete", COLUMN_FLAG, false },
    { "end_reason", "Ended by", COLUMN_TEXT, false },
    { "sampled_cpu_s", "CPU time sampled (s)", COLUMN_SECONDS, false },
    { "target_cpu_s", "CPU time used (s)", COLUMN_SECONDS, false },
    { "recorder_cpu_s", "Recorder's CPU time (s)", COLUMN_SECONDS, false },
};

static void put_outcome(struct table *table, const struct recording *recording)
{
    table_put_unsigned(table, recording->samples);
    table_put_unsigned(table, recording->lost_samples);
    table_put_unsigned(table, recording->damaged_bytes);
    table_put_integer(table, recording->has_start && recording->has_end);
    table_put_text(table, recording->end.reason);
    table_put_seconds(table, recording->sampled_ns);
    put_known_seconds(table, recording->end.target_cpu_ns);
    put_known_seconds(table, recording->end.recorder_cpu_ns);
}

static const struct column sample_columns[] = {
    { "selected_samples", "Selected samples", COLUMN_NUMBER, true },
    { "idle_percent", "Idle", COLUMN_PERCENT, false },
    { "named_percent", "Named", COLUMN_PERCENT, false },
    { "whole_stacks_percent", "Whole stacks", COLUMN_PERCENT, false },
    { "cut_stacks", "Cut stacks", COLUMN_NUMBER, false },
    { "shed_stacks", "Shed stacks", COLUMN_NUMBER, false },
    { "cut_in", "Cut in", COLUMN_NOTE, false },
};

static void put_shares(struct table *table, const struct selection *selection, bool has_idle)
{
    const struct profile *profile = selection->profile;
    struct amount busy = { 0 };
    struct amount named = { 0 };
    uint64_t stored_samples = 0;

    for (size_t i = 0; i < selection->stacks.list.count; i++) {
        const struct entry *entry = &selection->stacks.list.items[i];
        stored_samples += entry->site.stack == STACK_IDLE ? 0 : entry->amount.samples;
        if (entry->path == PATH_IDLE)
            continue;
        amount_add(&busy, entry->amount);
        if (profile_function(profile, store_location_of(profile, entry->site.stack)->function)
                ->named)
            amount_add(&named, entry->amount);
    }
    table_put_unsigned(table, stored_samples);
    has_idle = has_idle && selection->total.weight > 0;
    table_put_real(table, has_idle ? 100 - amount_percent(busy, selection->total) : NAN);
    table_put_real(table, busy.weight > 0 ? amount_percent(named, busy) : NAN);
}

static const struct cell *cell_named(const struct table *table, size_t row, const char *name)
{
    return table_cell(table, row, (size_t)table_find_column(table, name));
}

static void put_cutters(struct table *table, const struct view_request *request)
{
    struct table cutters = { 0 };
    char text[2048] = "";

    view_stacks(&cutters, request);
    table->failed |= cutters.failed;
    for (size_t i = 0; !cutters.failed && i < MIN_OF(table_rows(&cutters), LISTED_CUTTERS); i++)
        text_append(text, sizeof text, "%s%s, %.1f%%: %s", i > 0 ? "; " : "",
                    cell_named(&cutters, i, "binary")->text,
                    cell_named(&cutters, i, "percent")->real,
                    cell_named(&cutters, i, "remedy")->text);
    table_put_format(table, "%s", text);
    table_deinit(&cutters);
}

static void put_stacks(struct table *table, const struct view_request *request,
                       const struct selection *selection)
{
    const struct stack_ends ends = view_stack_ends(selection);
    const uint64_t all =
        ends.samples[STACK_WHOLE] + ends.samples[STACK_CUT] + ends.samples[STACK_SHED];

    if (all == 0)
        return;
    table_put_real(table, 100 * (double)ends.samples[STACK_WHOLE] / (double)all);
    table_put_unsigned(table, ends.samples[STACK_CUT]);
    table_put_unsigned(table, ends.samples[STACK_SHED]);
    put_cutters(table, request);
}

void view_info_filtered(struct table *table, struct profile *profile, size_t recording,
                        const struct filter *filter)
{
    const struct recording *facts = profile_recording(profile, recording);
    struct filter within = *filter;
    const struct view_request request = { .profile = profile, .filter = &within };

    within.from_ns = MAX_OF(filter->from_ns, facts->from_ns);
    within.to_ns = filter->to_ns == 0 ? facts->to_ns : MIN_OF(filter->to_ns, facts->to_ns);
    VIEW_ADD_COLUMNS(table, setting_columns);
    VIEW_ADD_COLUMNS(table, outcome_columns);
    VIEW_ADD_COLUMNS(table, sample_columns);
    table_add_row(table, recording);
    put_settings(table, facts);
    put_outcome(table, facts);

    struct selection *selection = view_select(table, &request);
    if (!selection)
        return;
    put_shares(table, selection,
               profile->recordings.items[recording].has_idle_task &&
                   filter->measure == MEASURE_CPU);
    put_stacks(table, &request, selection);
    selection_close(selection);
}

void view_info(struct table *table, struct profile *profile, size_t recording)
{
    view_info_filtered(table, profile, recording, &(struct filter){ 0 });
}
