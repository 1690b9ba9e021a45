#include "analyzer/model/intake.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/model/labels.h"
#include "analyzer/model/names.h"
#include "analyzer/model/time_account.h"
#include "base/clock.h"
#include "format/limits.h"
#include "format/reader.h"

#define MAX_PERIOD_NS (NS_PER_S * 3600)

void intake_deinit(struct intake *intake)
{
    reader_close(intake->reader);
    intake->reader = NULL;
    intake->reader_damaged_bytes = 0;
    intake->last_binary_id = 0;
    hash_map_deinit(&intake->ids);
    ARRAY_DEINIT(&intake->stack_of_frame);
    hash_map_deinit(&intake->raw_stacks);
    ARRAY_DEINIT(&intake->chain);
}

uint64_t intake_time(const struct profile *profile, uint64_t time_ns)
{
    return store_newest(profile)->facts.shift_ns + MIN_OF(time_ns, INTAKE_MAX_TIME_NS);
}

void intake_extend(struct profile *profile, uint64_t from_ns, uint64_t to_ns)
{
    struct recording *facts = &store_newest(profile)->facts;

    facts->from_ns = facts->to_ns == facts->from_ns ? from_ns : MIN_OF(facts->from_ns, from_ns);
    facts->to_ns = MAX_OF(facts->to_ns, to_ns);
}

int intake_begin(struct profile *profile, const char *path, struct error *err)
{
    const uint64_t shift_ns = profile->totals.to_ns;
    const struct recording facts = {
        .path = store_text(profile, path),
        .header = { .period_ns = NS_PER_MS,
                    .arch = "",
                    .sampler = "",
                    .traces = "",
                    .device = "",
                    .kernel_release = "" },
        .start = { .recorder = "", .target = "", .settings = "" },
        .end = { .reason = "" },
        .shift_ns = shift_ns,
        .from_ns = shift_ns,
        .to_ns = shift_ns,
        .open = true,
    };
    const struct stored_recording recording = { facts, .raw_path = store_raw_text(profile, path) };

    if (profile->recordings.count == SITE_MAX_RECORDINGS || shift_ns > UINT64_MAX / 4)
        return error_set(err, "too many recordings to merge; name fewer");
    intake_deinit(&profile->intake);
    return STORE_APPEND(profile, &profile->recordings, recording) ? 0 : error_no_memory(err);
}

static void take_sample(struct profile *profile, const struct record_sample *sample)
{
    struct stored_recording *recording = store_newest(profile);
    const uint64_t time_ns = intake_time(profile, sample->time_ns);
    const struct site site = intake_site(profile, sample->thread, sample->stack, sample->cpu);

    if (profile->failed)
        return;
    store_check(profile, sample_set_add(&profile->samples[MEASURE_CPU], time_ns, site, NULL));
    intake_extend(profile, time_ns, time_ns + 1);
    recording->facts.samples++;
    recording->idle_task_samples += site.thread == ID_IDLE;
    profile->totals.has_stacks |= sample->stack->caller || sample->stack->end != STACK_NONE;
}

static void take_wait(struct profile *profile, const struct record_off_cpu *wait)
{
    const uint64_t time_ns = intake_time(profile, wait->time_ns);
    const uint64_t weight = MIN_OF(wait->duration_ns, INTAKE_MAX_TIME_NS);
    const struct site site = intake_site(profile, wait->thread, wait->stack, wait->cpu);

    if (profile->failed || site.thread == ID_IDLE)
        return;
    store_check(profile,
                sample_set_add(&profile->samples[MEASURE_OFF_CPU], time_ns, site, &weight));
    intake_extend(profile, time_ns, time_ns + MAX_OF(weight, 1));
}

static void take_header(struct profile *profile, const struct record_header *header)
{
    struct stored_recording *recording = store_newest(profile);
    struct record_header *kept = &recording->facts.header;

    profile->intake.stack_of_frame.count = 0;
    hash_map_deinit(&profile->intake.raw_stacks);
    /* Segment by segment, the sort never has more than a little to do. */
    store_check(profile, sample_set_sort(&profile->samples[MEASURE_CPU]));

    *kept = *header;
    kept->arch = store_text(profile, header->arch);
    kept->sampler = store_text(profile, header->sampler);
    kept->traces = store_text(profile, header->traces);
    kept->device = store_text(profile, header->device);
    kept->kernel_release = store_text(profile, header->kernel_release);
    if (kept->period_ns == 0 || kept->period_ns > MAX_PERIOD_NS)
        kept->period_ns = MIN_OF(MAX_OF(header->interval_ms, 1) * NS_PER_MS, MAX_PERIOD_NS);
    kept->cpus = MIN_OF(MAX_OF(header->cpus, 1), FORMAT_MAX_CPUS);
    profile->totals.cpus = MAX_OF(profile->totals.cpus, kept->cpus);
    recording->has_header = true;
    recording->has_idle_task =
        header->scope == SCOPE_SYSTEM && strcmp(header->sampler, "symbian") != 0;
}

/* The settings come as lines, and are kept as one. */
static const char *store_settings(struct profile *profile, const char *lines)
{
    char *joined = malloc(2 * strlen(lines) + 1);
    char *end = joined;

    if (!joined) {
        profile->failed = true;
        return "";
    }
    for (const char *at = lines; *at; at++) {
        if (*at != '\n')
            *end++ = *at;
        else if (at[1] != '\0')
            end = stpcpy(end, ", ");
    }
    *end = '\0';
    const char *stored = store_text(profile, joined);
    free(joined);
    return stored;
}

static void take_start(struct profile *profile, const struct record_start *start)
{
    struct recording *facts = &store_newest(profile)->facts;
    const uint64_t time_ns = intake_time(profile, start->time_ns);

    facts->has_start = true;
    facts->start = (struct record_start){
        .time_ns = start->time_ns,
        .recorder = store_text(profile, start->recorder),
        .target = store_text(profile, start->target),
        .settings = store_settings(profile, start->settings),
    };
    intake_extend(profile, time_ns, time_ns + 1);
}

static void take_end(struct profile *profile, const struct record_end *end)
{
    struct recording *facts = &store_newest(profile)->facts;
    const uint64_t time_ns = intake_time(profile, end->time_ns);

    facts->has_end = true;
    facts->end = *end;
    facts->end.reason = store_text(profile, end->reason);
    intake_extend(profile, time_ns, time_ns);
}

static void take_span(struct profile *profile, const struct record_span *span)
{
    const uint64_t from_ns = intake_time(profile, span->time_ns);
    const uint64_t to_ns = from_ns + MIN_OF(span->duration_ns, INTAKE_MAX_TIME_NS);

    time_account_add_span(profile, span->cpu, (struct span){ from_ns, to_ns });
    intake_extend(profile, from_ns, to_ns);
}

static void take_loss(struct profile *profile, const struct record_loss *loss)
{
    const struct loss kept = {
        .time_ns = intake_time(profile, loss->time_ns),
        .duration_ns = MIN_OF(loss->duration_ns, INTAKE_MAX_TIME_NS),
        .count = MIN_OF(loss->count, (uint64_t)UINT32_MAX << 8),
        .cpu = loss->cpu,
        .kind = loss->kind,
        .recording = store_newest_number(profile),
    };

    (void)STORE_APPEND(profile, &profile->losses, kept);
}

static void take_notice(struct profile *profile, const struct record_notice *notice)
{
    const struct notice kept = { store_newest_number(profile), store_text(profile, notice->text) };
    const uint64_t key = (uintptr_t)kept.text;

    if (hash_map_get(&profile->intake.ids, key, RECORD_NOTICE) == 0 &&
        STORE_APPEND(profile, &profile->notices, kept))
        store_check(profile, hash_map_put(&profile->intake.ids, key, RECORD_NOTICE, 1));
}

static void take_exit(struct profile *profile, const struct record_exit *exit)
{
    const uint32_t id = intake_process(profile, exit->process);

    if (id != ID_NONE)
        profile->processes.items[id].exit_ns = intake_time(profile, exit->time_ns);
}

static void take(struct profile *profile, const struct record *record)
{
    switch (record->type) {
    case RECORD_SAMPLE:
        take_sample(profile, &record->sample);
        break;
    case RECORD_OFF_CPU:
        take_wait(profile, &record->off_cpu);
        break;
    case RECORD_HEADER:
        take_header(profile, &record->header);
        break;
    case RECORD_START:
        take_start(profile, &record->start);
        break;
    case RECORD_END:
        take_end(profile, &record->end);
        break;
    case RECORD_PROCESS:
        intake_restate_process(profile, &record->process);
        break;
    case RECORD_THREAD:
        intake_restate_thread(profile, &record->thread);
        break;
    case RECORD_BINARY:
        intake_restate_binary(profile, &record->binary);
        break;
    case RECORD_MAPPING:
        intake_mapping(profile, &record->mapping);
        break;
    case RECORD_SPAN:
        take_span(profile, &record->span);
        break;
    case RECORD_LOSS:
        take_loss(profile, &record->loss);
        break;
    case RECORD_NOTICE:
        take_notice(profile, &record->notice);
        break;
    case RECORD_EXIT:
        take_exit(profile, &record->exit);
        break;
    case RECORD_SYMBOL:
        names_add_symbol(profile, intake_image(profile, record->symbol.binary), &record->symbol);
        break;
    case RECORD_LINE:
        names_add_line(profile, intake_image(profile, record->line.binary), &record->line);
        break;
    default:
        trace_store_take(profile, record);
        exact_store_take(profile, record);
    }
}

static int put_record(void *context, const struct record *record, struct error *err)
{
    struct profile *profile = context;

    take(profile, record);
    return profile->failed ? error_no_memory(err) : 0;
}

struct record_sink intake_sink(struct profile *profile)
{
    return (struct record_sink){ put_record, profile };
}

static void sum_totals(struct profile *profile)
{
    struct profile_totals *totals = &profile->totals;

    totals->lost_samples = 0;
    totals->damaged_bytes = 0;
    totals->period_ns = 0;
    for (size_t i = 0; i < profile->recordings.count; i++) {
        struct stored_recording *recording = &profile->recordings.items[i];
        struct recording *facts = &recording->facts;
        facts->sampled_ns =
            (facts->samples - recording->idle_task_samples) * facts->header.period_ns;
        totals->from_ns = i == 0 ? facts->from_ns : totals->from_ns;
        totals->to_ns = facts->to_ns;
        totals->lost_samples += facts->lost_samples;
        totals->damaged_bytes += facts->damaged_bytes;
        totals->period_ns = MAX_OF(totals->period_ns, facts->header.period_ns);
        totals->whole_system |= recording->has_header && facts->header.scope == SCOPE_SYSTEM;
    }
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        totals->samples[i] = profile->samples[i].times.count;
}

int intake_settle(struct profile *profile, const struct progress *progress, struct error *err)
{
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        store_check(profile, sample_set_sort(&profile->samples[i]));
    if (profile->failed)
        return error_no_memory(err);

    /* A trace may outlast the samples, and a Symbian recording may have nothing else. */
    struct recording *facts = &store_newest(profile)->facts;
    facts->to_ns = MAX_OF(facts->to_ns, profile->traces.latest_ns);
    labels_apply(profile);
    time_account_settle(profile);
    sum_totals(profile);
    return names_settle(profile, progress, err);
}
