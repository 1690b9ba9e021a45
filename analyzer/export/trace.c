/* Chrome's trace events: each thread's stacks as nested slices, which last while successive samples
 * share them; the other traces as counters; buttons and marks as instants. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analyzer/export/formats.h"
#include "analyzer/model/labels.h"
#include "analyzer/model/matcher.h"
#include "base/clock.h"
#include "base/text.h"

enum {
    /* Above any pid of Linux: readers treat 0 as theirs. */
    DEVICE_PID = 1 << 23,
    NAME_BYTES = 256,
};

/* A pid and tid, which is all that the format knows of a thread. */
struct track {
    uint32_t pid, tid;
    uint32_t path;   /* the slices that are open */
    uint64_t end_ns; /* of its last sample */
    uint32_t thread; /* the last one seen on it */
    char name[NAME_BYTES];
};

struct tracer {
    FILE *out;
    const struct selection *selection;
    ARRAY(struct track) tracks;
    struct hash_map numbers;
    struct id_list open, wanted;
    size_t events;
    bool failed;
};

/* Writes the fields that all events have; the caller adds its own and the closing brace. */
static void begin_event(struct tracer *tracer, char phase, const char *name, uint32_t pid,
                        uint32_t tid, uint64_t time_ns)
{
    fprintf(tracer->out,
            "%s\n{\"ph\":\"%c\",\"pid\":%" PRId32 ",\"tid\":%" PRId32 ",\"ts\":%" PRIu64
            ".%03" PRIu64 ",\"name\":",
            tracer->events++ > 0 ? "," : "", phase, (int32_t)pid, (int32_t)tid, time_ns / NS_PER_US,
            time_ns % NS_PER_US);
    text_write_json(tracer->out, name);
}

static void end_event_with(struct tracer *tracer, const char *key, const char *text)
{
    fprintf(tracer->out, ",\"args\":{\"%s\":", key);
    text_write_json(tracer->out, text);
    fputs("}}", tracer->out);
}

/* Ends the open slices that `path` does not have, and begins its others. */
static void move_to(struct tracer *tracer, struct track *track, uint32_t path, uint64_t time_ns)
{
    const struct selection *selection = tracer->selection;
    size_t shared = 0;

    if (path == track->path)
        return;
    tracer->failed |= !selection_unfold(selection, track->path, &tracer->open) ||
                      !selection_unfold(selection, path, &tracer->wanted);
    const uint32_t *open = tracer->open.ids.items;
    const uint32_t *wanted = tracer->wanted.ids.items;
    while (shared < MIN_OF(tracer->open.ids.count, tracer->wanted.ids.count) &&
           open[shared] == wanted[shared])
        shared++;

    for (size_t depth = tracer->open.ids.count; depth > shared; depth--) {
        begin_event(tracer, 'E', export_function(selection, open[depth - 1])->name, track->pid,
                    track->tid, time_ns);
        fputc('}', tracer->out);
    }
    for (size_t depth = shared; depth < tracer->wanted.ids.count; depth++) {
        const struct function *function = export_function(selection, wanted[depth]);
        begin_event(tracer, 'B', function->name, track->pid, track->tid, time_ns);
        end_event_with(tracer, "binary",
                       profile_binary(selection->profile, function->binary)->name);
    }
    track->path = path;
}

static void add_name(char names[NAME_BYTES], const char *name)
{
    if (!text_ends_with(names, name))
        text_append(names, NAME_BYTES, "%s%s", *names ? " > " : "", name);
}

/* The idle task's interrupts get a track for each CPU. NULL when memory runs out. */
static struct track *track_of(struct tracer *tracer, const struct site *site)
{
    const struct profile *profile = tracer->selection->profile;
    const struct thread *thread = profile_thread(profile, site->thread);
    const bool idle = site->thread == ID_IDLE;
    const uint32_t pid = idle ? DEVICE_PID : profile_process(profile, thread->process)->pid;
    const uint32_t tid = idle ? DEVICE_PID + 1U + site->cpu : thread->tid;
    uint32_t number = hash_map_get(&tracer->numbers, pid, tid);

    if (number == 0) {
        number = (uint32_t)tracer->tracks.count + 1;
        if (!ARRAY_PUSH(&tracer->tracks) || !hash_map_put(&tracer->numbers, pid, tid, number))
            return NULL;
        tracer->tracks.items[number - 1] = (struct track){ pid, tid, .thread = ID_NONE };
    }
    struct track *track = &tracer->tracks.items[number - 1];
    if (track->thread != site->thread && idle)
        text_format(track->name, sizeof track->name, "interrupts on idle CPU %u", site->cpu);
    else if (track->thread != site->thread)
        add_name(track->name, thread->name);
    track->thread = site->thread;
    return track;
}

static void trace_sample(void *context, const struct selected_sample *sample)
{
    struct tracer *tracer = context;
    const enum measure measure = tracer->selection->filter.measure;

    if (sample->path == PATH_IDLE)
        return;
    struct track *track = track_of(tracer, sample->site);
    if (!track) {
        tracer->failed = true;
        return;
    }
    /* Samples jitter: one that is up to half an interval late still follows the last. */
    const uint64_t slack_ns = measure == MEASURE_CPU ? sample->weight / 2 : 0;
    const uint64_t length_ns = measure == MEASURE_HEAP ? 1 : sample->weight;
    const bool follows = track->path != PATH_ROOT && sample->time_ns <= track->end_ns + slack_ns;
    if (!follows)
        move_to(tracer, track, PATH_ROOT, track->end_ns);
    move_to(tracer, track, sample->path, sample->time_ns);
    track->end_ns = sample->time_ns + length_ns;
}

/* A pid keeps the names of all the programs that it ran, as in "sh > make". */
static void name_process(struct tracer *tracer, uint32_t first, const struct hash_map *next_of)
{
    const struct profile *profile = tracer->selection->profile;
    char names[NAME_BYTES] = "";

    for (uint32_t id = first; id != 0; id = hash_map_get(next_of, id, 0))
        add_name(names, profile_process(profile, id)->name);
    begin_event(tracer, 'M', "process_name", profile_process(profile, first)->pid, 0, 0);
    end_event_with(tracer, "name", names);
}

static void name_processes(struct tracer *tracer, struct matcher *matcher)
{
    const struct profile *profile = tracer->selection->profile;
    struct hash_map first_of = { 0 };
    struct hash_map next_of = { 0 };

    for (uint32_t id = profile_count(profile, BY_PROCESS) - 1; id > ID_IDLE; id--) {
        const uint32_t pid = profile_process(profile, id)->pid;
        const uint32_t next = hash_map_get(&first_of, pid, 0);
        if (matcher_passes(matcher, BY_PROCESS, id))
            tracer->failed |= (next != 0 && !hash_map_put(&next_of, id, 0, next)) ||
                              !hash_map_put(&first_of, pid, 0, id);
    }
    for (size_t i = 0; i < first_of.capacity; i++) {
        if (first_of.slots[i].value != 0)
            name_process(tracer, first_of.slots[i].value, &next_of);
    }
    begin_event(tracer, 'M', "process_name", DEVICE_PID, 0, 0);
    end_event_with(tracer, "name", "Device");
    hash_map_deinit(&first_of);
    hash_map_deinit(&next_of);
}

static void trace_series(struct tracer *tracer, const struct series *series, uint32_t pid,
                         const char *name)
{
    const struct filter *filter = &tracer->selection->filter;
    const struct point *points = series->points.items;

    for (size_t i = 0; i < series->points.count && points[i].time_ns <= filter->to_ns; i++) {
        const bool replaced = i + 1 < series->points.count && points[i].time_ns < filter->from_ns &&
                              points[i + 1].time_ns <= filter->from_ns;
        if (replaced || !isfinite(points[i].value))
            continue;
        begin_event(tracer, 'C', name, pid, pid, MAX_OF(points[i].time_ns, filter->from_ns));
        fprintf(tracer->out, ",\"args\":{\"value\":%.15g}}", points[i].value);
    }
}

static void trace_counters(struct tracer *tracer, struct matcher *matcher)
{
    const struct profile *profile = tracer->selection->profile;
    char name[2 * NAME_BYTES];

    for (size_t i = 0; i < profile_series_count(profile); i++) {
        const struct series *series = profile_series(profile, i);
        const bool of_thread = series->kind == SERIES_PRIORITY;
        const bool of_system =
            series->kind == SERIES_SYSTEM_USED || series->kind == SERIES_SYSTEM_FREE;
        uint32_t process = series->owner;
        if (process != ID_NONE &&
            !matcher_passes(matcher, of_thread ? BY_THREAD : BY_PROCESS, process))
            continue;

        text_format(name, sizeof name, "%s%s", series->name, of_system ? " memory" : "");
        if (of_thread) {
            const struct thread *thread = profile_thread(profile, series->owner);
            text_append(name, sizeof name, " of %s (%" PRIu32 ")", thread->name, thread->tid);
            process = thread->process;
        } else if (*series->unit) {
            text_append(name, sizeof name, " (%s)", series->unit);
        }
        trace_series(tracer, series,
                     process == ID_NONE ? DEVICE_PID : profile_process(profile, process)->pid,
                     name);
    }
}

static void trace_events(struct tracer *tracer)
{
    const struct filter *filter = &tracer->selection->filter;
    size_t count = 0;
    const struct event *events = profile_events(tracer->selection->profile, &count);

    for (size_t i = 0; i < count; i++) {
        if (events[i].time_ns < filter->from_ns || events[i].time_ns >= filter->to_ns)
            continue;
        begin_event(tracer, 'i', events[i].label, DEVICE_PID, DEVICE_PID, events[i].time_ns);
        fprintf(tracer->out, ",\"s\":\"g\",\"cat\":\"%s\"", event_action_name(&events[i]));
        end_event_with(tracer, "comment", events[i].comment);
    }
}

bool export_trace(FILE *out, struct selection *selection)
{
    struct tracer tracer = { .out = out, .selection = selection };
    struct matcher matcher = { .profile = selection->profile, .filter = &selection->filter };

    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", out);
    name_processes(&tracer, &matcher);
    const bool walked = selection_walk(selection, trace_sample, &tracer);
    for (size_t i = 0; i < tracer.tracks.count; i++) {
        struct track *track = &tracer.tracks.items[i];
        move_to(&tracer, track, PATH_ROOT, track->end_ns);
        begin_event(&tracer, 'M', "thread_name", track->pid, track->tid, 0);
        end_event_with(&tracer, "name", track->name);
    }
    trace_counters(&tracer, &matcher);
    trace_events(&tracer);
    fputs("\n]}\n", out);

    matcher_deinit(&matcher);
    ARRAY_DEINIT(&tracer.tracks);
    ARRAY_DEINIT(&tracer.open.ids);
    ARRAY_DEINIT(&tracer.wanted.ids);
    hash_map_deinit(&tracer.numbers);
    return walked && !tracer.failed;
}
