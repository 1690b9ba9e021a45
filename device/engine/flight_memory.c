#include "device/engine/flight_memory.h"

#include <errno.h>
#include <string.h>

#include "base/cursor.h"
#include "format/lone_segment.h"
#include "format/schema.h"

enum {
    MOST_OPENING_RECORDS = 64
};

void flight_memory_deinit(struct flight_memory *memory)
{
    for (size_t i = 0; i < memory->segments.count; i++)
        buffer_deinit(&memory->segments.items[i].payloads);
    ARRAY_DEINIT(&memory->segments);
    ARRAY_DEINIT(&memory->opening);
    arena_deinit(&memory->strings);
}

bool flight_memory_see_record(struct flight_memory *memory, const struct record *record)
{
    const bool opens = record->type == RECORD_START || record->type == RECORD_NOTICE;
    const struct schema_field *first_field = schema_of(record->type)->fields;

    if (first_field->kind == FIELD_TIME)
        memory->unframed_latest_ns =
            MAX_OF(memory->unframed_latest_ns, schema_number(record, first_field));
    if (record->type == RECORD_HEADER)
        return schema_keep(&memory->header, record, &memory->strings);
    if (record->type == RECORD_LOSS && record->loss.kind <= LOSS_THROTTLED)
        memory->unframed_lost += record->loss.count;
    if (!opens || memory->opening.count == MOST_OPENING_RECORDS)
        return true;

    struct record *kept = ARRAY_PUSH(&memory->opening);
    return kept && schema_keep(kept, record, &memory->strings);
}

static void let_go_of_old(struct flight_memory *memory, uint64_t now_ns)
{
    struct held_segment *oldest = memory->segments.items;

    while (memory->segments.count > 1) {
        const uint64_t to_ns = MAX_OF(oldest->latest_ns, oldest[1].from_ns);
        const bool is_wanted = now_ns - MIN_OF(to_ns, now_ns) < memory->keep_ns;
        if (is_wanted && memory->bytes <= memory->most_bytes)
            break;
        memory->was_cut_short |= is_wanted;
        memory->has_let_go = true;
        memory->bytes -= oldest->file_bytes;
        buffer_deinit(&oldest->payloads);
        memmove(oldest, oldest + 1, --memory->segments.count * sizeof *oldest);
    }
}

bool flight_memory_take_frame(struct flight_memory *memory, const struct frame *frame,
                              const struct frame_facts *facts)
{
    if (frame->opens_segment) {
        struct held_segment *opened = ARRAY_PUSH(&memory->segments);
        if (!opened)
            return false;
        opened->from_ns = facts->segment_from_ns;
        opened->samples_before = memory->samples;
    }

    struct held_segment *newest = &memory->segments.items[memory->segments.count - 1];
    buffer_put_counted(&newest->payloads, frame->payload, frame->payload_size);
    if (newest->payloads.failed)
        return false;
    newest->file_bytes += FRAME_OVERHEAD_BYTES + frame->payload_size;
    newest->latest_ns = MAX_OF(newest->latest_ns, memory->unframed_latest_ns);
    newest->samples += facts->samples;
    newest->lost_samples += memory->unframed_lost;
    memory->bytes += FRAME_OVERHEAD_BYTES + frame->payload_size;
    memory->samples += facts->samples;
    memory->unframed_lost = 0;
    memory->unframed_latest_ns = 0;
    let_go_of_old(memory, facts->now_ns);
    return true;
}

/* The frames are copied as they are, with new numbers: a snapshot costs no compression. */
static void put_segment(struct buffer *out, uint32_t *sequence, const struct held_segment *segment)
{
    struct cursor in = cursor_over(segment->payloads.bytes, segment->payloads.size);

    for (bool is_first = true; in.left > 0 && !in.failed; is_first = false) {
        const struct cursor payload = cursor_counted(&in);
        frame_put(out, &(struct frame){ (*sequence)++, is_first, payload.at, payload.left });
    }
}

static int compose(struct flight_memory *memory, size_t first, const struct record_end *end,
                   struct buffer *out, struct snapshot_facts *facts, struct error *err)
{
    const struct held_segment *segments = memory->segments.items;
    struct record_header header = memory->header.header;
    uint32_t sequence = 0;

    out->size = 0;
    frame_put_preamble(out);
    header.samples_before = segments[first].samples_before;
    memory->opening.items[0].start.time_ns = segments[first].from_ns;
    if ((first > 0 || memory->has_let_go) &&
        lone_segment_put(out, &sequence, &header, memory->opening.items, memory->opening.count,
                         err) < 0)
        return -1;

    facts->samples = 0;
    facts->lost_samples = 0;
    for (size_t i = first; i < memory->segments.count; i++) {
        put_segment(out, &sequence, &segments[i]);
        facts->samples += segments[i].samples;
        facts->lost_samples += segments[i].lost_samples;
    }
    facts->duration_ns = end->time_ns - segments[first].from_ns;

    /* The CPU times are of the whole recording, and would be held against these samples. */
    struct record last = { .type = RECORD_END, .end = *end };
    if (segments[first].from_ns > 0)
        last.end.target_cpu_ns = last.end.recorder_cpu_ns = 0;
    header.samples_before = memory->samples;
    const int result = lone_segment_put(out, &sequence, &header, &last, 1, err);
    facts->bytes = out->size;
    return result;
}

int flight_memory_snapshot(struct flight_memory *memory, const struct record_end *end,
                           uint64_t room_bytes, struct buffer *out, struct snapshot_facts *facts,
                           struct error *err)
{
    let_go_of_old(memory, end->time_ns);

    uint64_t bytes = memory->bytes;
    for (size_t first = 0; first < memory->segments.count; first++) {
        if (bytes <= room_bytes) {
            if (compose(memory, first, end, out, facts, err) < 0)
                return -1;
            if (out->size <= room_bytes)
                return 0;
        }
        bytes -= memory->segments.items[first].file_bytes;
    }
    errno = EFBIG;
    return error_set(err, "the snapshot does not fit under --max-size; raise that");
}
