/* The flight recorder: frames are held in memory, and each snapshot is a recording of its own. */
#include <errno.h>
#include <stdlib.h>

#include "base/quantity.h"
#include "base/text.h"
#include "device/engine/file_destination.h"
#include "device/engine/flight_memory.h"

enum {
    MOST_HELD_BYTES = 8 * 1024 * 1024
};

struct flight {
    const struct settings *settings;
    struct port *port; /* NULL for files */
    struct flight_memory memory;
    bool told_of_cut;

    struct output *output; /* NULL unless a snapshot is being written */
    struct recording_file file;
    struct snapshot_facts under_way;

    struct snapshot_facts latest; /* that was written */
    char latest_path[PATH_MAX];
    uint64_t written_bytes; /* of all snapshots */
    struct error refusal;
    bool owes_warning;
    bool is_full;

    enum {
        FLYING,
        OWES_LAST,
        BEGAN_LAST
    } stage;
    struct record_end end;
};

static void *open_flight(const struct settings *settings, struct port *port, struct error *err)
{
    struct recording_file trial;

    /* Better to learn now than at the moment that matters. */
    if (!port && recording_file_create(&trial, settings->dir, settings->prefix, err) < 0)
        return NULL;
    if (!port)
        recording_file_discard(&trial);

    struct flight *flight = calloc(1, sizeof *flight);
    if (!flight) {
        error_no_memory(err);
        return NULL;
    }
    flight->settings = settings;
    flight->port = port;
    flight->file = (struct recording_file){ .fd = -1, .dir_fd = -1 };
    flight->memory.keep_ns = settings->keep_ns;
    flight->memory.most_bytes = MOST_HELD_BYTES;
    if (port)
        port_limit_patience(port);
    return flight;
}

static void close_flight(void *route)
{
    struct flight *flight = route;

    output_close(flight->output);
    recording_file_close(&flight->file);
    flight_memory_deinit(&flight->memory);
    free(flight);
}

static int see_record(void *route, const struct record *record, struct error *err)
{
    struct flight *flight = route;

    return flight_memory_see_record(&flight->memory, record) ? 0 : error_no_memory(err);
}

static int take_frame(void *route, const struct frame *frame, const struct frame_facts *facts,
                      struct error *err)
{
    struct flight *flight = route;

    return flight_memory_take_frame(&flight->memory, frame, facts) ? 0 : error_no_memory(err);
}

static uint64_t room_bytes(const struct flight *flight)
{
    const uint64_t limit = flight->settings->max_size_bytes;

    return limit ? limit - flight->written_bytes : UINT64_MAX;
}

static void refuse(struct flight *flight, const struct error *err)
{
    error_set(&flight->refusal, "no snapshot was written: %s", err->message);
    flight->owes_warning = flight->stage == FLYING;
    recording_file_discard(&flight->file);
}

static int begin_writing(struct flight *flight, struct buffer *bytes, struct error *err)
{
    const struct settings *settings = flight->settings;

    if (!flight->port &&
        recording_file_create(&flight->file, settings->dir, settings->prefix, err) < 0)
        return -1;
    flight->output = output_open(
        flight->port ? port_destination(flight->port) : file_destination(&flight->file), err);
    if (!flight->output)
        return -1;
    output_put_bytes(flight->output, bytes);
    output_end(flight->output);
    return 0;
}

static void snapshot(void *route, const struct record_end *end)
{
    struct flight *flight = route;
    struct buffer bytes = { 0 };
    struct error err;

    if (flight->output)
        return;
    flight->refusal.message[0] = '\0';
    errno = 0;
    int result = flight_memory_snapshot(&flight->memory, end, room_bytes(flight), &bytes,
                                        &flight->under_way, &err);
    flight->is_full |= result < 0 && errno == EFBIG;
    if (result == 0)
        result = begin_writing(flight, &bytes, &err);
    if (result < 0)
        refuse(flight, &err);
    buffer_deinit(&bytes);
}

static void end_writing(struct flight *flight)
{
    struct error err;
    const bool failed = output_has_failed(flight->output, &err) ||
                        (!flight->port && recording_file_commit(&flight->file, &err) < 0);

    output_close(flight->output);
    flight->output = NULL;
    if (failed) {
        refuse(flight, &err);
        return;
    }
    if (!flight->port)
        file_destination_path(&flight->file, flight->settings->dir, flight->latest_path);
    recording_file_close(&flight->file);
    flight->under_way.count = flight->latest.count + 1;
    flight->latest = flight->under_way;
    flight->written_bytes += flight->latest.bytes;
    flight->is_full |= room_bytes(flight) < flight->latest.bytes;
}

static int end_flight(void *route, struct writer *writer, const struct record_end *end,
                      struct error *err)
{
    struct flight *flight = route;

    (void)writer;
    (void)err;
    flight->end = *end;
    /* Stopped by its size limit, it has just written what it held. */
    flight->stage = flight->is_full ? BEGAN_LAST : OWES_LAST;
    return 0;
}

static int descriptor(const void *route)
{
    const struct flight *flight = route;

    return flight->output ? output_descriptor(flight->output) : -1;
}

static void work(void *route, struct route_news *news)
{
    struct flight *flight = route;

    if (flight->output && output_totals(flight->output).is_over)
        end_writing(flight);
    if (flight->stage == OWES_LAST && !flight->output) {
        flight->stage = BEGAN_LAST;
        snapshot(flight, &flight->end);
    }

    news->snapshots = flight->latest.count;
    news->is_writing = flight->output != NULL;
    news->is_full = flight->is_full;
    news->is_over = flight->stage == BEGAN_LAST && !flight->output;
    news->has_failed = news->is_over && flight->refusal.message[0];
    news->failure = flight->refusal;
    news->refusal = flight->refusal;
    if (flight->owes_warning) {
        flight->owes_warning = false;
        news->warning = flight->refusal;
    } else if (flight->memory.was_cut_short && !flight->told_of_cut) {
        flight->told_of_cut = true;
        error_set(&news->warning,
                  "the flight recorder's %s hold less than --keep asks for; use a longer "
                  "--interval or fewer traces",
                  quantity_size(MOST_HELD_BYTES).text);
    }
}

static void describe(void *route, struct status *status)
{
    const struct flight *flight = route;

    text_copy(status->file, sizeof status->file, flight->latest_path);
    text_copy(status->port, sizeof status->port, flight->port ? port_name(flight->port) : "");
    status->snapshot = flight->latest;
    status->bytes = flight->memory.bytes;
    /* Once the memory is gone, the figures are those of the file that is named. */
    if (status->state == STATE_FINISHED) {
        status->bytes = flight->latest.bytes;
        status->samples = flight->latest.samples;
        status->lost_samples = flight->latest.lost_samples;
    }
}

const struct route_ops flight_route = {
    .open = open_flight,
    .close = close_flight,
    .see_record = see_record,
    .take_frame = take_frame,
    .snapshot = snapshot,
    .end = end_flight,
    .descriptor = descriptor,
    .work = work,
    .describe = describe,
};
