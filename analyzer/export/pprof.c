/* pprof: a gzipped protocol buffer of perftools.profiles.Profile. Repeated fields may come in any
 * order, so each string, mapping, function and location is written when it is first needed. */
#define ZLIB_CONST
#include <string.h>
#include <zlib.h>

#include "analyzer/export/formats.h"
#include "base/buffer.h"
#include "base/clock.h"

/* The field numbers of profile.proto. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME_NANOS = 9,
    PROFILE_DURATION_NANOS = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    VALUE_TYPE_TYPE = 1,
    VALUE_TYPE_UNIT = 2,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUE = 2,
    SAMPLE_LABEL = 3,
    LABEL_KEY = 1,
    LABEL_TEXT = 2,
    LABEL_NUMBER = 3,
    MAPPING_ID = 1,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_FILES = 8,
    MAPPING_HAS_LINES = 9,
    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
};

enum {
    WIRE_VARINT = 0,
    WIRE_COUNTED = 2,
    GZIP_WINDOW_BITS = 15 + 16,
    GZIP_MEMORY_LEVEL = 8,
    PIECE_BYTES = 1 << 16,
};

struct encoder {
    const struct selection *selection;
    struct buffer profile;
    struct string_pool strings; /* string N of the pool is N - 1 of the table */
    struct hash_map mappings, functions, locations;
    bool failed;
};

static void put_number(struct buffer *message, unsigned field, uint64_t value)
{
    buffer_put_varint(message, field << 3 | WIRE_VARINT);
    buffer_put_varint(message, value);
}

static void put_bytes(struct buffer *message, unsigned field, const void *bytes, size_t size)
{
    buffer_put_varint(message, field << 3 | WIRE_COUNTED);
    buffer_put_counted(message, bytes, size);
}

/* Frees `inner`. */
static void put_message(struct buffer *message, unsigned field, struct buffer *inner)
{
    put_bytes(message, field, inner->bytes, inner->size);
    message->failed |= inner->failed;
    buffer_deinit(inner);
}

static uint32_t string_index(struct encoder *encoder, const char *text)
{
    const size_t known = encoder->strings.strings.count;
    const uint32_t number = string_pool_add(&encoder->strings, text);

    encoder->failed |= number == 0;
    if (encoder->strings.strings.count > known)
        put_bytes(&encoder->profile, PROFILE_STRING, text, strlen(text));
    return number - 1;
}

/* Finds or gives out an id. True when it is new, and its message has yet to be written. */
static bool claim_id(struct encoder *encoder, struct hash_map *ids, uint64_t key, uint32_t subkey,
                     uint32_t *id)
{
    *id = hash_map_get(ids, key, subkey);
    if (*id != 0)
        return false;
    *id = (uint32_t)ids->count + 1;
    encoder->failed |= !hash_map_put(ids, key, subkey, *id);
    return true;
}

static uint32_t mapping_id(struct encoder *encoder, uint32_t binary)
{
    const struct binary *facts = profile_binary(encoder->selection->profile, binary);
    struct buffer message = { 0 };
    uint32_t id = 0;

    if (!claim_id(encoder, &encoder->mappings, binary, 0, &id))
        return id;
    put_number(&message, MAPPING_ID, id);
    put_number(&message, MAPPING_FILE,
               string_index(encoder, *facts->path ? facts->path : facts->name));
    /* These tell the reader that there is nothing left to look up. */
    put_number(&message, MAPPING_HAS_FUNCTIONS, 1);
    put_number(&message, MAPPING_HAS_FILES, 1);
    put_number(&message, MAPPING_HAS_LINES, 1);
    put_message(&encoder->profile, PROFILE_MAPPING, &message);
    return id;
}

/* A function there has one file, so code inlined from another makes a second of the same name. */
static uint32_t function_id(struct encoder *encoder, uint32_t function, const char *file)
{
    struct profile *profile = encoder->selection->profile;
    struct buffer message = { 0 };
    uint32_t id = 0;

    if (!claim_id(encoder, &encoder->functions, (uintptr_t)file, function, &id))
        return id;
    put_number(&message, FUNCTION_ID, id);
    put_number(&message, FUNCTION_NAME,
               string_index(encoder, profile_function(profile, function)->name));
    put_number(&message, FUNCTION_FILE, string_index(encoder, profile_source_path(profile, file)));
    put_message(&encoder->profile, PROFILE_FUNCTION, &message);
    return id;
}

static uint32_t location_id(struct encoder *encoder, const struct path *path)
{
    const struct profile *profile = encoder->selection->profile;
    const struct source_line *source = profile_line(profile, path->line);
    struct buffer message = { 0 };
    struct buffer line = { 0 };
    uint32_t id = 0;

    if (!claim_id(encoder, &encoder->locations, path->function, path->line, &id))
        return id;
    put_number(&line, LINE_FUNCTION, function_id(encoder, path->function, source->file));
    put_number(&line, LINE_NUMBER, source->line);
    put_number(&message, LOCATION_ID, id);
    put_number(&message, LOCATION_MAPPING,
               mapping_id(encoder, profile_function(profile, path->function)->binary));
    put_message(&message, LOCATION_LINE, &line);
    put_message(&encoder->profile, PROFILE_LOCATION, &message);
    return id;
}

static void put_label(struct encoder *encoder, struct buffer *sample, const char *key,
                      unsigned field, uint64_t value)
{
    struct buffer label = { 0 };

    put_number(&label, LABEL_KEY, string_index(encoder, key));
    put_number(&label, field, value);
    put_message(sample, SAMPLE_LABEL, &label);
}

static void put_sample(struct encoder *encoder, const struct entry *entry)
{
    const struct selection *selection = encoder->selection;
    const struct thread *thread = profile_thread(selection->profile, entry->site.thread);
    const struct process *process = profile_process(selection->profile, thread->process);
    struct buffer sample = { 0 };
    struct buffer locations = { 0 };

    for (uint32_t at = entry->path; at != PATH_ROOT; at = export_path(selection, at)->parent)
        buffer_put_varint(&locations, location_id(encoder, export_path(selection, at)));
    put_message(&sample, SAMPLE_LOCATIONS, &locations);
    put_number(&sample, SAMPLE_VALUE, entry->amount.samples);
    put_number(&sample, SAMPLE_VALUE, entry->amount.weight);
    put_label(encoder, &sample, "process", LABEL_TEXT, string_index(encoder, process->name));
    put_label(encoder, &sample, "thread", LABEL_TEXT, string_index(encoder, thread->name));
    put_label(encoder, &sample, "pid", LABEL_NUMBER, process->pid);
    put_label(encoder, &sample, "tid", LABEL_NUMBER, thread->tid);
    put_message(&encoder->profile, PROFILE_SAMPLE, &sample);
}

static void put_value_type(struct encoder *encoder, unsigned field, const char *type,
                           const char *unit)
{
    struct buffer message = { 0 };

    put_number(&message, VALUE_TYPE_TYPE, string_index(encoder, type));
    put_number(&message, VALUE_TYPE_UNIT, string_index(encoder, unit));
    put_message(&encoder->profile, field, &message);
}

static void put_heading(struct encoder *encoder)
{
    static const char *const types[MEASURE_COUNT][3] = {
        [MEASURE_CPU] = { "samples", "cpu", "nanoseconds" },
        [MEASURE_OFF_CPU] = { "waits", "off_cpu", "nanoseconds" },
        [MEASURE_HEAP] = { "alloc_objects", "alloc_space", "bytes" },
    };
    const struct selection *selection = encoder->selection;
    const struct filter *filter = &selection->filter;
    const char *const *type = types[filter->measure];
    const uint64_t wall_us = profile_recording_count(selection->profile) > 0
                                 ? profile_recording(selection->profile, 0)->header.wall_start_us
                                 : 0;

    string_index(encoder, "");
    put_value_type(encoder, PROFILE_SAMPLE_TYPE, type[0], "count");
    put_value_type(encoder, PROFILE_SAMPLE_TYPE, type[1], type[2]);
    put_value_type(encoder, PROFILE_PERIOD_TYPE, type[1], type[2]);
    put_number(&encoder->profile, PROFILE_PERIOD,
               filter->measure == MEASURE_CPU ? export_unit(selection) : 1);
    put_number(&encoder->profile, PROFILE_DURATION_NANOS, filter->to_ns - filter->from_ns);
    if (wall_us != 0)
        put_number(&encoder->profile, PROFILE_TIME_NANOS, wall_us * NS_PER_US + filter->from_ns);
}

/* The first mapping is taken for the main program: that of the heaviest stack outside the kernel.
 */
static void put_main_mapping(struct encoder *encoder)
{
    const struct selection *selection = encoder->selection;
    uint32_t binary = ID_NONE;
    uint64_t heaviest = 0;

    for (size_t i = 0; i < selection->stacks.list.count; i++) {
        const struct entry *entry = &selection->stacks.list.items[i];
        const uint32_t own = export_function(selection, entry->path)->binary;
        if (own > ID_UNKNOWN && !profile_binary(selection->profile, own)->kernel &&
            entry->amount.weight > heaviest) {
            heaviest = entry->amount.weight;
            binary = own;
        }
    }
    if (binary != ID_NONE)
        mapping_id(encoder, binary);
}

/* Compresses and empties `bytes`. */
static void write_compressed(FILE *out, z_stream *stream, struct buffer *bytes, int flush)
{
    uint8_t piece[PIECE_BYTES];

    stream->next_in = bytes->bytes;
    stream->avail_in = (uInt)bytes->size;
    do {
        stream->next_out = piece;
        stream->avail_out = sizeof piece;
        deflate(stream, flush);
        fwrite(piece, 1, sizeof piece - stream->avail_out, out);
    } while (stream->avail_out == 0);
    bytes->size = 0;
}

static bool write_profile(FILE *out, const struct selection *selection, z_stream *stream)
{
    const struct grouping by_thread = { { BY_THREAD }, 1 };
    struct encoder encoder = { .selection = selection };
    struct entries entries = { 0 };

    encoder.failed = !selection_sum_pairs(selection, &by_thread, &entries);
    put_heading(&encoder);
    put_main_mapping(&encoder);
    for (size_t i = 0; i < entries.list.count; i++) {
        put_sample(&encoder, &entries.list.items[i]);
        if (encoder.profile.size >= PIECE_BYTES)
            write_compressed(out, stream, &encoder.profile, Z_NO_FLUSH);
    }
    write_compressed(out, stream, &encoder.profile, Z_FINISH);

    const bool good = !encoder.failed && !encoder.profile.failed;
    ARRAY_DEINIT(&entries.list);
    buffer_deinit(&encoder.profile);
    string_pool_deinit(&encoder.strings);
    hash_map_deinit(&encoder.mappings);
    hash_map_deinit(&encoder.functions);
    hash_map_deinit(&encoder.locations);
    return good;
}

bool export_pprof(FILE *out, struct selection *selection)
{
    z_stream stream = { 0 };

    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    struct selection *with_lines = selection_open_with_lines(selection);
    const bool good = with_lines && write_profile(out, with_lines, &stream);
    selection_close(with_lines);
    deflateEnd(&stream);
    return good;
}
