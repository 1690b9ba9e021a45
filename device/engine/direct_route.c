/* Frames go to the file or the port as they are made. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"
#include "device/engine/file_destination.h"
#include "device/engine/route.h"

/* Fewer samples cost more bytes each, and a link is never busy all the time. */
#define INTERVAL_MARGIN 1.5

enum {
    LONGEST_INTERVAL_MS = 10000
};

struct direct {
    const struct settings *settings;
    struct port *port; /* NULL for a file */
    struct recording_file file;
    char absolute_path[PATH_MAX];
    struct output *output; /* NULL until the commit */
    struct buffer opening; /* the frames from before the commit */
    uint64_t bytes_before_output;
    uint64_t largest_frame_bytes;
    uint64_t offered_bytes; /* since the first second, which has the mappings */
    uint64_t offered_ns;
    struct error advice; /* for a link that is too slow; "" until then */
    bool over_size;
    bool is_ending;
};

static void *open_direct(const struct settings *settings, struct port *port, struct error *err)
{
    struct direct *direct = calloc(1, sizeof *direct);

    if (!direct) {
        error_no_memory(err);
        return NULL;
    }
    if (!port && recording_file_create(&direct->file, settings->dir, settings->prefix, err) < 0) {
        free(direct);
        return NULL;
    }
    if (!port)
        file_destination_path(&direct->file, settings->dir, direct->absolute_path);
    direct->settings = settings;
    direct->port = port;
    frame_put_preamble(&direct->opening);
    return direct;
}

static void close_direct(void *route)
{
    struct direct *direct = route;

    output_close(direct->output);
    if (!direct->port && direct->output)
        recording_file_close(&direct->file);
    else if (!direct->port)
        recording_file_discard(&direct->file);
    buffer_deinit(&direct->opening);
    free(direct);
}

static bool has_room_for(struct direct *direct, uint64_t bytes)
{
    const uint64_t limit = direct->settings->max_size_bytes;
    const uint64_t taken = direct->output ? output_totals(direct->output).accepted_bytes : 0;

    return limit == 0 || direct->bytes_before_output + taken + bytes + ROUTE_END_BYTES <= limit;
}

static int take_frame(void *route, const struct frame *frame, const struct frame_facts *facts,
                      struct error *err)
{
    struct direct *direct = route;
    const uint64_t size = frame->payload_size + FRAME_OVERHEAD_BYTES;

    if (!direct->output) {
        frame_put(&direct->opening, frame);
        return direct->opening.failed ? error_no_memory(err) : 0;
    }
    if (facts->now_ns > NS_PER_S) {
        direct->offered_bytes += size;
        direct->offered_ns = facts->now_ns - NS_PER_S;
    }
    direct->largest_frame_bytes = MAX_OF(direct->largest_frame_bytes, size);
    direct->over_size |= !has_room_for(direct, size);
    if (direct->over_size && !direct->is_ending)
        output_drop(direct->output, facts->samples);
    else
        output_put(direct->output, frame, facts->samples, direct->is_ending);
    return 0;
}

static int write_opening(void *route, struct error *err)
{
    struct direct *direct = route;
    const struct destination file = file_destination(&direct->file);

    if (!has_room_for(direct, direct->opening.size))
        return error_set(err, "the recording's start alone is larger than --max-size; raise that");
    /* Nothing waits for a port, and it hears nothing of a command that cannot be run. */
    if (direct->port)
        return 0;
    direct->bytes_before_output = direct->opening.size;
    return file.write(file.context, direct->opening.bytes, direct->opening.size, err);
}

static int commit(void *route, struct error *err)
{
    struct direct *direct = route;
    struct output *output = output_open(
        direct->port ? port_destination(direct->port) : file_destination(&direct->file), err);

    if (!output || (!direct->port && recording_file_commit(&direct->file, err) < 0)) {
        output_close(output);
        return -1;
    }
    if (direct->port)
        output_put_bytes(output, &direct->opening);
    buffer_deinit(&direct->opening);
    direct->output = output;
    return 0;
}

static int end_direct(void *route, struct writer *writer, const struct record_end *end,
                      struct error *err)
{
    struct direct *direct = route;
    const struct record advice = { .type = RECORD_NOTICE,
                                   .notice = { end->time_ns, direct->advice.message } };
    int result = 0;

    /* After frames that were dropped here or damaged on a line, only a new segment can be read. */
    direct->is_ending = true;
    if (direct->port || direct->over_size || output_totals(direct->output).dropped_samples > 0)
        result = writer_end_segment(writer, err);
    /* When it was first given, it went into a segment that was dropped. */
    if (result == 0 && direct->advice.message[0] && has_room_for(direct, ROUTE_END_BYTES))
        result = writer_put(writer, &advice, err);
    if (result == 0)
        result = writer_put(writer, &(struct record){ .type = RECORD_END, .end = *end }, err);
    if (result == 0)
        result = writer_flush(writer, err);
    if (direct->port)
        port_limit_patience(direct->port);
    output_end(direct->output);
    return result;
}

static int descriptor(const void *route)
{
    const struct direct *direct = route;

    return direct->output ? output_descriptor(direct->output) : -1;
}

static void advise(struct direct *direct)
{
    const struct settings *settings = direct->settings;
    const double taken = port_speed(direct->port);
    const double needed =
        (double)direct->offered_bytes * NS_PER_S / (double)MAX_OF(direct->offered_ns, NS_PER_S);
    const double factor = INTERVAL_MARGIN * MAX_OF(needed, taken) / MAX_OF(taken, 1);
    const double interval_ms = MIN_OF(settings->interval_ms * factor + 1, LONGEST_INTERVAL_MS);

    if (taken < 1)
        error_set(&direct->advice,
                  "%s takes nothing, so whole segments are dropped and counted as lost; check that "
                  "the receiver runs, and that no flow control holds the line",
                  port_name(direct->port));
    else
        error_set(&direct->advice,
                  "%s takes %s/s and the recording needs %s/s, so whole segments are dropped and "
                  "counted as lost; --interval %" PRIu32 " would fit%s",
                  port_name(direct->port), quantity_size((uint64_t)taken).text,
                  quantity_size((uint64_t)needed).text, (uint32_t)interval_ms,
                  settings->calls ? ", or leave out --calls" : "");
}

static void work(void *route, struct route_news *news)
{
    struct direct *direct = route;
    const struct output_totals totals = output_totals(direct->output);

    news->is_over = totals.is_over;
    news->has_failed = output_has_failed(direct->output, &news->failure);
    news->is_full = direct->over_size || !has_room_for(direct, direct->largest_frame_bytes);
    if (direct->port && totals.dropped_segments > 0 && !direct->advice.message[0]) {
        advise(direct);
        news->warning = direct->advice;
    }
}

static void describe(void *route, struct status *status)
{
    struct direct *direct = route;

    if (!direct->output)
        return;

    const struct output_totals totals = output_totals(direct->output);
    text_copy(status->file, sizeof status->file, direct->absolute_path);
    text_copy(status->port, sizeof status->port, direct->port ? port_name(direct->port) : "");
    status->bytes = direct->bytes_before_output + totals.written_bytes;
    status->samples -= totals.dropped_samples;
    status->lost_samples += totals.dropped_samples;
}

const struct route_ops direct_route = {
    .open = open_direct,
    .close = close_direct,
    .take_frame = take_frame,
    .write_opening = write_opening,
    .commit = commit,
    .end = end_direct,
    .descriptor = descriptor,
    .work = work,
    .describe = describe,
};
