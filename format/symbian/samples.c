/* The address/thread trace (GPP), and the link registers (GFC) that give its samples a caller. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "format/symbian/import.h"
#include "format/symbian/symbian.h"

enum {
    MAX_NUMBER_BYTES = 5,
    MAX_PERIOD_MS = 3600 * 1000,
    GFC_ESCAPE = 0xff,
};

/* What one CPU's stream has named so far; each sends the names again. */
enum known_kind {
    KNOWN_THREAD,
    KNOWN_PROCESS,
};

bool samples_have_tag(const struct buffer *stream)
{
    static const char *const starts[] = { "Bappea_GPP_V", "profile" };

    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        const size_t length = strlen(starts[i]);
        if (stream->size > length && stream->bytes[0] >= length &&
            stream->size > stream->bytes[0] && memcmp(stream->bytes + 1, starts[i], length) == 0)
            return true;
    }
    return false;
}

/* Seven bits a byte, lowest first; unlike in LEB128, the top bit marks the last byte. */
static uint32_t take_number(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 7 * MAX_NUMBER_BYTES && !cursor->failed; shift += 7) {
        const uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            return (uint32_t)(is_signed && (byte & 0x40) ? value | UINT64_MAX << (shift + 7)
                                                         : value);
    }
    cursor->failed = true;
    return 0;
}

/* Names end in a bracketed number that tells them apart. */
static const char *take_name(struct import *import, struct cursor *cursor)
{
    const char *name = import_string(import, cursor);
    const char *open = text_ends_with(name, "]") ? strrchr(name, '[') : NULL;

    return open ? import_text_part(import, name, (size_t)(open - name)) : name;
}

static bool is_new(struct import *import, struct hash_map *known, uint32_t id, enum known_kind kind)
{
    return !hash_map_get(known, id, kind) && import_check(import, hash_map_put(known, id, kind, 1));
}

static const struct record_thread *take_thread(struct import *import, struct cursor *records,
                                               struct hash_map *known)
{
    const uint32_t tid = take_number(records, false);

    if (!is_new(import, known, tid, KNOWN_THREAD))
        return import_thread(import, tid);
    const uint32_t pid = take_number(records, false);
    const char *process_name =
        is_new(import, known, pid, KNOWN_PROCESS) ? take_name(import, records) : "";
    const char *name = take_name(import, records);
    if (records->failed || import_thread(import, tid))
        return import_thread(import, tid);
    const struct record_process *process = import_process(import, pid);
    return import_add_thread(
        import, process ? process : import_add_process(import, pid, process_name), tid, name);
}

static const struct record_thread *unknown_thread(struct import *import)
{
    const struct record_thread *thread = import_thread(import, SYMBIAN_UNKNOWN_ID);

    return thread ? thread
                  : import_add_thread(import,
                                      import_add_process(import, SYMBIAN_UNKNOWN_ID, "[unknown]"),
                                      SYMBIAN_UNKNOWN_ID, "[unknown]");
}

static uint32_t take_period_ms(const char *tag, struct cursor *records)
{
    if (strcmp(tag, "profile") == 0) {
        take_number(records, false);
        return 1;
    }
    /* Older samplers write the period too when it is above 1, without saying so in their tag. */
    if (!text_starts_with(tag, "Bappea_GPP_V2.01") &&
        !(records->left >= 2 && records->at[0] == 0 && records->at[1] == 0))
        return 1;
    const uint64_t period_ms = cursor_be(records, 4);
    return (uint32_t)MIN_OF(MAX_OF(period_ms, 1), MAX_PERIOD_MS);
}

static void add_run(struct import *import, struct cpu_trace *cpu, struct sample_run run)
{
    struct sample_run *added = ARRAY_PUSH(&cpu->runs);

    if (!run.thread)
        run.thread = unknown_thread(import);
    /* A task of the second operating system has no program counter that means anything. */
    if (run.thread && strcmp(run.thread->name, "*Native*") == 0)
        run.pc = 0;
    if (added)
        *added = run;
    import_check(import, added != NULL);
    cpu->samples += run.count;
}

static void parse_cpu(struct import *import, struct cpu_trace *cpu, unsigned id)
{
    struct sample_run run = { 0 };
    struct hash_map known = { 0 };
    struct cursor records;
    const char *tag = import_stream(import, id, &records);

    cpu->period_ms = take_period_ms(tag, &records);
    while (records.left > 0 && !records.failed && !import->failed &&
           cpu->samples <= SYMBIAN_MAX_SAMPLES) {
        const uint32_t change = take_number(&records, true);
        run.count = change == 0 ? take_number(&records, false) : 1;
        run.pc += change & ~1U;
        if (change & 1)
            run.thread = take_thread(import, &records, &known);
        if (!records.failed && run.count > 0)
            add_run(import, cpu, run);
    }
    /* A stream may stop inside a record, but more than a name's length is not such a stop. */
    if (records.failed && records.left > UINT8_MAX) {
        import->container.holes++;
        import->container.damaged_bytes += records.left;
    }
    hash_map_deinit(&known);
}

static uint32_t take_change(struct cursor *records, uint8_t header)
{
    const size_t width = header & 0x0f;

    records->failed |= width > 4;
    const uint32_t size = (uint32_t)cursor_le(records, MIN_OF(width, 4));
    return header & 0x80 ? size : 0 - size;
}

/* `run` holds the last sample of the run before, and becomes the next run. */
static void take_call(struct cursor *records, uint32_t period_ms, struct call_run *run)
{
    const uint8_t pc_header = cursor_u8(records);
    const uint8_t lr_header = cursor_u8(records);
    const uint8_t step_ms = cursor_u8(records);

    if (pc_header == GFC_ESCAPE) {
        run->count = (uint32_t)lr_header << 8 | step_ms;
        run->time_ms += period_ms;
        return;
    }
    run->count = 1;
    run->pc += take_change(records, pc_header);
    run->lr += take_change(records, lr_header);
    run->time_ms = step_ms == GFC_ESCAPE ? cursor_le32(records) : run->time_ms + step_ms;
}

static void take_untagged_call(struct cursor *records, struct call_run *run)
{
    run->count = 1;
    run->pc = cursor_le32(records);
    run->lr = cursor_le32(records);
    run->time_ms = cursor_le32(records);
}

static void parse_calls(struct import *import)
{
    const uint32_t period_ms = import->cpus[0].period_ms;
    struct call_run run = { 0 };
    struct cursor records;
    const bool is_tagged = import_stream(import, STREAM_GFC, &records)[0] != '\0';

    while (records.left > 0 && !import->failed) {
        if (is_tagged)
            take_call(&records, period_ms, &run);
        else
            take_untagged_call(&records, &run);
        if (records.failed)
            break;
        struct call_run *added = ARRAY_PUSH(&import->calls);
        if (added)
            *added = run;
        import_check(import, added != NULL);
        run.time_ms += (uint64_t)run.count * period_ms - period_ms;
    }
}

void samples_parse(struct import *import)
{
    for (unsigned cpu = 0; cpu < SYMBIAN_MAX_CPUS; cpu++) {
        const unsigned id = STREAM_GPP + cpu * STREAM_IDS_PER_CPU;
        if (samples_have_tag(&import->container.streams[id]))
            parse_cpu(import, &import->cpus[cpu], id);
    }
    parse_calls(import);
}

/* A place in one CPU's samples. */
struct position {
    size_t run;
    uint32_t taken; /* from that run */
    uint64_t time_ms;
};

struct call_matcher {
    size_t run;
    uint64_t mismatches;
};

/* The link-register sample of that time, or NULL. */
static const struct call_run *match_call(const struct import *import, struct call_matcher *matcher,
                                         uint64_t time_ms, uint32_t pc)
{
    for (; matcher->run < import->calls.count; matcher->run++) {
        const struct call_run *run = &import->calls.items[matcher->run];
        if (run->time_ms > time_ms)
            break;
        if (time_ms - run->time_ms >= (uint64_t)run->count * import->cpus[0].period_ms)
            continue;
        if ((run->pc & ~1U) == pc)
            return run;
        /* The device dropped samples from one of the two, so this caller is of another moment. */
        matcher->mismatches += pc != 0;
        break;
    }
    return NULL;
}

static void put_sample(struct import *import, uint32_t cpu, const struct sample_run *run,
                       uint64_t time_ms, const struct call_run *call)
{
    struct record_frame frame = { .mapping = loads_find(import, run->pc, time_ms),
                                  .address = run->pc };
    struct record_frame caller = { .end = STACK_CUT };

    if (call) {
        caller.address = call->lr & ~1U;
        caller.mapping = loads_find(import, call->lr & ~1U, time_ms);
        frame.caller = &caller;
    }
    const struct record_sample sample = { .time_ns = import_time_ns(import, time_ms),
                                          .cpu = cpu,
                                          .thread = run->thread,
                                          .stack = &frame };
    import_put(import, &(struct record){ .type = RECORD_SAMPLE, .sample = sample });
}

/* The CPU whose next sample is the earliest; SYMBIAN_MAX_CPUS when none has any left. */
static uint32_t earliest_cpu(const struct import *import, const struct position *positions)
{
    uint32_t earliest = SYMBIAN_MAX_CPUS;
    uint64_t earliest_ms = UINT64_MAX;

    for (uint32_t cpu = 0; cpu < SYMBIAN_MAX_CPUS; cpu++) {
        const uint64_t next_ms = positions[cpu].time_ms + import->cpus[cpu].period_ms;
        if (positions[cpu].run < import->cpus[cpu].runs.count && next_ms < earliest_ms) {
            earliest = cpu;
            earliest_ms = next_ms;
        }
    }
    return earliest;
}

void samples_put(struct import *import)
{
    struct position positions[SYMBIAN_MAX_CPUS] = { 0 };
    struct call_matcher matcher = { 0 };

    for (uint32_t cpu;
         !import->failed && (cpu = earliest_cpu(import, positions)) < SYMBIAN_MAX_CPUS;) {
        struct position *at = &positions[cpu];
        const struct sample_run *run = &import->cpus[cpu].runs.items[at->run];
        at->time_ms += import->cpus[cpu].period_ms;
        put_sample(import, cpu, run, at->time_ms,
                   cpu == 0 ? match_call(import, &matcher, at->time_ms, run->pc) : NULL);
        if (++at->taken == run->count)
            *at = (struct position){ .run = at->run + 1, .time_ms = at->time_ms };
    }
    for (uint32_t cpu = 0; cpu < SYMBIAN_MAX_CPUS; cpu++) {
        const struct record_span span = { .duration_ns = positions[cpu].time_ms * NS_PER_MS,
                                          .cpu = cpu };
        if (span.duration_ns > 0)
            import_put(import, &(struct record){ .type = RECORD_SPAN, .span = span });
    }
    if (matcher.mismatches > 0)
        import_notice(import,
                      "%" PRIu64 " samples have no caller, since the call trace is out of step "
                      "with the address trace",
                      matcher.mismatches);
}
