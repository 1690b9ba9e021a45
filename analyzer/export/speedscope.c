/* speedscope: a "sampled" profile for each thread, busiest first, with its samples in time order.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/export/formats.h"
#include "base/text.h"
#include "base/version.h"

/* Successive samples with one stack. */
struct run {
    uint32_t path;
    uint64_t weight;
};

struct track {
    uint32_t thread;
    uint64_t weight;
    ARRAY(struct run) runs;
};

struct collector {
    const struct selection *selection;
    struct track *tracks;        /* by thread, until they are sorted */
    uint32_t *frame_of_function; /* plus one */
    struct id_list functions;    /* by frame */
    struct id_list stack;
    bool failed;
};

static void collect(void *context, const struct selected_sample *sample)
{
    struct collector *collector = context;
    struct track *track = &collector->tracks[sample->site->thread];

    if (sample->path == PATH_IDLE)
        return;
    if (track->runs.count == 0 || track->runs.items[track->runs.count - 1].path != sample->path) {
        if (!ARRAY_PUSH(&track->runs)) {
            collector->failed = true;
            return;
        }
    }
    track->runs.items[track->runs.count - 1].path = sample->path;
    track->runs.items[track->runs.count - 1].weight += sample->weight;
    track->thread = sample->site->thread;
    track->weight += sample->weight;
}

static int compare_tracks(const void *left, const void *right)
{
    const struct track *a = left;
    const struct track *b = right;

    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return a->thread < b->thread ? -1 : a->thread > b->thread;
}

static void write_stack(FILE *out, struct collector *collector, uint32_t path)
{
    collector->failed |= !selection_unfold(collector->selection, path, &collector->stack);
    fputc('[', out);
    for (size_t i = 0; i < collector->stack.ids.count; i++) {
        const uint32_t function =
            export_path(collector->selection, collector->stack.ids.items[i])->function;
        uint32_t *frame = &collector->frame_of_function[function];
        if (*frame == 0) {
            collector->functions.ids.items[collector->functions.ids.count++] = function;
            *frame = (uint32_t)collector->functions.ids.count;
        }
        fprintf(out, "%s%" PRIu32, i > 0 ? "," : "", *frame - 1);
    }
    fputc(']', out);
}

static void write_track(FILE *out, struct collector *collector, const struct track *track)
{
    const struct selection *selection = collector->selection;
    const struct thread *thread = profile_thread(selection->profile, track->thread);
    char name[512];

    text_format(name, sizeof name, "%s::%s (%" PRId32 ")",
                profile_process(selection->profile, thread->process)->name, thread->name,
                (int32_t)thread->tid);
    fputs("{\"type\":\"sampled\",\"name\":", out);
    text_write_json(out, track->weight > 0 ? name : "no samples");
    fprintf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 ",\n\"samples\":[",
            selection->filter.measure == MEASURE_HEAP ? "bytes" : "nanoseconds", track->weight);
    for (size_t i = 0; i < track->runs.count; i++) {
        fputs(i > 0 ? "," : "", out);
        write_stack(out, collector, track->runs.items[i].path);
    }
    fputs("],\n\"weights\":[", out);
    for (size_t i = 0; i < track->runs.count; i++)
        fprintf(out, "%s%" PRIu64, i > 0 ? "," : "", track->runs.items[i].weight);
    fputs("]}", out);
}

static void write_file(FILE *out, struct collector *collector, size_t track_count)
{
    const struct profile *profile = collector->selection->profile;

    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
          "\"exporter\":\"piview@" PI_VERSION "\",\"activeProfileIndex\":0,\"name\":",
          out);
    text_write_json(out, export_title(collector->selection));
    fputs(",\n\"profiles\":[\n", out);
    /* A file must have a profile, even an empty one. */
    for (size_t i = 0; i < track_count && (i == 0 || collector->tracks[i].weight > 0); i++) {
        fputs(i > 0 ? ",\n" : "", out);
        write_track(out, collector, &collector->tracks[i]);
    }
    fputs("],\n\"shared\":{\"frames\":[", out);
    for (size_t i = 0; i < collector->functions.ids.count; i++) {
        const struct function *function =
            profile_function(profile, collector->functions.ids.items[i]);
        fputs(i > 0 ? ",\n{\"name\":" : "\n{\"name\":", out);
        text_write_json(out, function->name);
        fputs(",\"file\":", out);
        text_write_json(out, profile_binary(profile, function->binary)->name);
        fputc('}', out);
    }
    fputs("]}}\n", out);
}

bool export_speedscope(FILE *out, struct selection *selection)
{
    const size_t threads = profile_count(selection->profile, BY_THREAD);
    const size_t functions = profile_count(selection->profile, BY_FUNCTION);
    struct collector collector = {
        .selection = selection,
        .tracks = calloc(threads, sizeof *collector.tracks),
        .frame_of_function = calloc(functions, sizeof *collector.frame_of_function),
    };
    const bool collected = collector.tracks && collector.frame_of_function &&
                           ARRAY_RESERVE(&collector.functions.ids, functions) &&
                           selection_walk(selection, collect, &collector) && !collector.failed;

    if (collected) {
        qsort(collector.tracks, threads, sizeof *collector.tracks, compare_tracks);
        write_file(out, &collector, threads);
    }
    for (size_t i = 0; collector.tracks && i < threads; i++)
        ARRAY_DEINIT(&collector.tracks[i].runs);
    free(collector.tracks);
    free(collector.frame_of_function);
    ARRAY_DEINIT(&collector.functions.ids);
    ARRAY_DEINIT(&collector.stack.ids);
    return collected && !collector.failed;
}
