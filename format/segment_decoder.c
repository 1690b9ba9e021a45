#include "format/segment_decoder.h"

#include <string.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "format/column.h"
#include "format/limits.h"

enum {
    ADDRESS_COLUMNS = 2,
    CALLER_COLUMNS = 2,
    SAMPLE_COLUMNS = 5
};

void segment_decoder_deinit(struct segment_decoder *decoder)
{
    arena_deinit(&decoder->kept);
    arena_deinit(&decoder->passing);
    for (size_t i = 0; i < DEFINITION_KINDS; i++)
        ARRAY_DEINIT(&decoder->definitions[i]);
    ARRAY_DEINIT(&decoder->leaves.entries);
    ARRAY_DEINIT(&decoder->call_sites.entries);
    ARRAY_DEINIT(&decoder->callers);
    ARRAY_DEINIT(&decoder->cpus);
    ARRAY_DEINIT(&decoder->cells);
}

void segment_decoder_reset(struct segment_decoder *decoder)
{
    arena_deinit(&decoder->kept);
    for (size_t i = 0; i < DEFINITION_KINDS; i++)
        decoder->definitions[i].count = 0;
    decoder->leaves.entries.count = 0;
    decoder->call_sites.entries.count = 0;
    decoder->callers.count = 0;
    decoder->cpus.count = 0;
    memset(&decoder->history, 0, sizeof decoder->history);
    decoder->highest_leaf = 0;
    decoder->highest_call_site = 0;
    decoder->highest_caller = 0;
    decoder->has_header = false;
}

/* Fails the cursor unless `holds`, and returns whether the cursor is still good. */
static bool require(struct cursor *in, bool holds)
{
    in->failed |= !holds;
    return !in->failed;
}

static bool require_memory(struct segment_decoder *decoder, struct cursor *in, bool granted)
{
    decoder->out_of_memory |= !granted;
    return require(in, granted);
}

static bool require_within(struct segment_decoder *decoder, struct cursor *in,
                           enum format_limit limit, bool is_within)
{
    if (!is_within && !in->failed)
        decoder->passed_limit = limit;
    return require(in, is_within);
}

/* NULL for number 0. */
static const void *definition_at(const struct segment_decoder *decoder, struct cursor *in,
                                 enum record_type type, uint64_t number)
{
    const size_t kind = (size_t)type - RECORD_PROCESS;

    if (number == 0 || !require(in, number <= decoder->definitions[kind].count))
        return NULL;
    return decoder->definitions[kind].items[number - 1];
}

/* Tables */

/* Reads a record's columns into `cells`, and returns the count of rows. */
static size_t take_rows(struct segment_decoder *decoder, struct cursor *in, size_t columns,
                        size_t most_rows)
{
    const size_t rows = cursor_le32(in);
    const enum format_limit limit = columns == SAMPLE_COLUMNS ? LIMIT_SAMPLES : LIMIT_ENTRIES;

    if (!require_within(decoder, in, limit, rows <= most_rows) ||
        !require(in, rows * columns <= in->left) || rows == 0)
        return 0;
    if (!require_memory(decoder, in, ARRAY_RESERVE(&decoder->cells, rows * columns)))
        return 0;
    for (size_t i = 0; i < columns; i++)
        column_take(in, decoder->cells.items + i * rows, rows);
    return in->failed ? 0 : rows;
}

static void take_addresses(struct segment_decoder *decoder, struct cursor *in,
                           struct frame_table *table)
{
    const size_t room = FORMAT_MAX_TABLE_ENTRIES - table->entries.count;
    const size_t rows = take_rows(decoder, in, ADDRESS_COLUMNS, room);

    require_memory(decoder, in, ARRAY_RESERVE(&table->entries, table->entries.count + rows));
    for (size_t i = 0; i < rows && !in->failed; i++) {
        const uint64_t place = decoder->cells.items[i];
        const struct record_mapping *mapping =
            definition_at(decoder, in, RECORD_MAPPING, place >> PLACE_SHIFT);
        table->entries.items[table->entries.count++] = (struct record_frame){
            .mapping = mapping,
            .address = decoder->cells.items[rows + i] + (mapping ? mapping->start : 0),
            .kernel = (place & PLACE_KERNEL) != 0,
            .returns = (place & PLACE_RETURNS) != 0,
        };
    }
}

/* Fills `frame` with an address of `table` under a caller, and returns its depth: 0 on failure. */
static uint32_t join_frame(struct segment_decoder *decoder, struct cursor *in,
                           const struct frame_table *table, uint64_t address, uint64_t caller,
                           struct record_frame *frame)
{
    if (!require(in, address >= 1 && address <= table->entries.count &&
                         caller <= LAST_STACK_END + decoder->callers.count))
        return 0;

    *frame = table->entries.items[address - 1];
    if (caller <= LAST_STACK_END) {
        frame->end = (uint8_t)caller;
        return 1;
    }
    const struct caller_entry *outer = &decoder->callers.items[caller - LAST_STACK_END - 1];
    frame->caller = outer->frame;
    frame->end = outer->frame->end;
    if (!require_within(decoder, in, LIMIT_DEPTH, outer->depth < FORMAT_MAX_STACK_DEPTH))
        return 0;
    return outer->depth + 1;
}

static void take_callers(struct segment_decoder *decoder, struct cursor *in)
{
    const size_t room = FORMAT_MAX_TABLE_ENTRIES - decoder->callers.count;
    const size_t rows = take_rows(decoder, in, CALLER_COLUMNS, room);
    struct record_frame *frames = arena_alloc(&decoder->kept, rows * sizeof *frames);

    if (!require_memory(decoder, in,
                        frames && ARRAY_RESERVE(&decoder->callers, decoder->callers.count + rows)))
        return;
    for (size_t i = 0; frames && i < rows; i++) {
        const uint64_t stored_outer = decoder->cells.items[i];
        const uint64_t outer =
            stored_outer ? stored_outer : LAST_STACK_END + decoder->callers.count;
        const uint64_t site = coding_follow(&decoder->highest_call_site,
                                            decoder->cells.items[rows + i], ADDRESS_REACH);
        const uint32_t depth =
            join_frame(decoder, in, &decoder->call_sites, site, outer, &frames[i]);
        if (depth == 0)
            return;
        decoder->callers.items[decoder->callers.count++] =
            (struct caller_entry){ &frames[i], depth };
        frames[i].id = (uint32_t)decoder->callers.count;
    }
}

/* Samples */

static struct cpu_history *history_of(struct segment_decoder *decoder, struct cursor *in,
                                      uint64_t stored_cpu)
{
    if (!require_within(decoder, in, LIMIT_CPUS, stored_cpu <= FORMAT_MAX_CPUS))
        return NULL;
    while (decoder->cpus.count <= stored_cpu) {
        if (!require_memory(decoder, in, ARRAY_PUSH(&decoder->cpus) != NULL))
            return NULL;
    }
    return &decoder->cpus.items[stored_cpu];
}

/* `cell` is the row's first value; its others lie `rows` apart. */
static bool decode_sample(struct segment_decoder *decoder, struct cursor *in, const uint64_t *cell,
                          size_t rows, struct record_sample *sample, struct record_frame *frame)
{
    const uint64_t stored_cpu = cell[0];
    const int64_t steps = zigzag_decode(cell[rows]);
    const uint64_t stored_thread = cell[2 * rows];
    const uint64_t leaf = coding_follow(&decoder->highest_leaf, cell[3 * rows], ADDRESS_REACH);
    const uint64_t caller = coding_follow(&decoder->highest_caller, cell[4 * rows], CALLER_REACH);
    struct cpu_history *history = history_of(decoder, in, stored_cpu);

    if (!history)
        return false;
    const uint64_t thread = stored_thread ? stored_thread : history->thread;
    history->thread = (uint32_t)thread;
    history->time_ns += decoder->period_ns + (uint64_t)steps * SAMPLE_TIME_STEP_NS;

    /* Rounding can put a sample just before the start. */
    sample->time_ns = (int64_t)history->time_ns < 0 ? 0 : history->time_ns;
    sample->cpu = (uint32_t)stored_cpu - 1;
    sample->thread = definition_at(decoder, in, RECORD_THREAD, thread);
    sample->stack = frame;
    join_frame(decoder, in, &decoder->leaves, leaf, caller, frame);
    require_within(decoder, in, LIMIT_TIME, sample->time_ns <= FORMAT_MAX_TIME_NS);
    return require(in, sample->thread != NULL);
}

static int take_samples(struct segment_decoder *decoder, struct cursor *in, struct error *err)
{
    const size_t rows = take_rows(decoder, in, SAMPLE_COLUMNS, FORMAT_MAX_FRAME_SAMPLES);
    struct record record = { .type = RECORD_SAMPLE };
    struct record_frame frame;

    for (size_t i = 0; i < rows; i++) {
        if (!decode_sample(decoder, in, decoder->cells.items + i, rows, &record.sample, &frame))
            break;
        if (decoder->sink.put(decoder->sink.context, &record, err) < 0)
            return -1;
    }
    return 0;
}

/* All other records */

static uint64_t take_change(struct cursor *in, uint64_t *previous)
{
    *previous += (uint64_t)zigzag_decode(cursor_varint(in));
    return *previous;
}

static uint64_t scale_time(struct segment_decoder *decoder, struct cursor *in, uint64_t time_us)
{
    require_within(decoder, in, LIMIT_TIME, time_us <= FORMAT_MAX_TIME_NS / NS_PER_US);
    return time_us * NS_PER_US;
}

static uint64_t take_cpu(struct segment_decoder *decoder, struct cursor *in)
{
    const uint64_t stored_cpu = cursor_varint(in);

    require_within(decoder, in, LIMIT_CPUS, stored_cpu <= FORMAT_MAX_CPUS);
    return stored_cpu - 1;
}

static uint64_t take_bounded(struct cursor *in, uint64_t most)
{
    const uint64_t value = cursor_varint(in);

    return require(in, value <= most) ? value : 0;
}

static const char *take_string(struct segment_decoder *decoder, struct cursor *in,
                               struct arena *storage)
{
    const struct cursor text = cursor_counted(in);

    if (!require_within(decoder, in, LIMIT_STRING, text.left <= FORMAT_MAX_STRING_BYTES))
        return NULL;

    const char *copy = arena_text(storage, text.at, text.left);
    require_memory(decoder, in, copy != NULL);
    return copy;
}

static struct identity take_identity(struct cursor *in)
{
    const uint64_t kind = take_bounded(in, UINT8_MAX);
    const struct cursor bytes = cursor_counted(in);

    return identity_make((enum identity_kind)kind, bytes.at, bytes.left);
}

static const struct record_frame *take_stack(struct segment_decoder *decoder, struct cursor *in)
{
    const uint64_t leaf = cursor_varint(in);
    const uint64_t caller = cursor_varint(in);
    struct record_frame *frame = arena_alloc(&decoder->passing, sizeof *frame);

    if (require_memory(decoder, in, frame != NULL) && frame)
        join_frame(decoder, in, &decoder->leaves, leaf, caller, frame);
    return frame;
}

static const void *take_reference(const struct segment_decoder *decoder, struct cursor *in,
                                  const struct schema_field *field, enum record_type type)
{
    const void *definition = definition_at(decoder, in, type, cursor_varint(in));

    require(in, definition || field->optional);
    return definition;
}

static void take_field(struct segment_decoder *decoder, struct cursor *in, struct record *record,
                       const struct schema_field *field, uint64_t *previous)
{
    struct arena *strings = coding_is_definition(record->type) ? &decoder->kept : &decoder->passing;
    struct identity identity;

    switch (field->kind) {
    case FIELD_U32:
        schema_set_number(record, field, take_bounded(in, UINT32_MAX));
        break;
    case FIELD_U64:
        schema_set_number(record, field, cursor_varint(in));
        break;
    case FIELD_ADDRESS:
        schema_set_number(record, field, take_change(in, previous));
        break;
    case FIELD_I64:
        schema_set_number(record, field, (uint64_t)zigzag_decode(cursor_varint(in) - 1));
        break;
    case FIELD_CPU:
        schema_set_number(record, field, take_cpu(decoder, in));
        break;
    case FIELD_TIME:
        schema_set_number(record, field, scale_time(decoder, in, take_change(in, previous)));
        break;
    case FIELD_DURATION:
        schema_set_number(record, field, scale_time(decoder, in, cursor_varint(in)));
        break;
    case FIELD_STRING:
        schema_set_pointer(record, field, take_string(decoder, in, strings));
        break;
    case FIELD_IDENTITY:
        identity = take_identity(in);
        schema_set_pointer(record, field, &identity);
        break;
    case FIELD_PROCESS:
        schema_set_pointer(record, field, take_reference(decoder, in, field, RECORD_PROCESS));
        break;
    case FIELD_THREAD:
        schema_set_pointer(record, field, take_reference(decoder, in, field, RECORD_THREAD));
        break;
    case FIELD_BINARY:
        schema_set_pointer(record, field, take_reference(decoder, in, field, RECORD_BINARY));
        break;
    case FIELD_STACK:
        schema_set_pointer(record, field, take_stack(decoder, in));
        break;
    }
}

static void keep_definition(struct segment_decoder *decoder, struct cursor *in,
                            const struct record *record)
{
    static const size_t sizes[DEFINITION_KINDS] = {
        sizeof record->process,
        sizeof record->thread,
        sizeof record->binary,
        sizeof record->mapping,
    };
    const size_t kind = (size_t)record->type - RECORD_PROCESS;

    /* Each of the four structs starts with its id. */
    if (!require(in, record->process.id != 0) ||
        !require_within(decoder, in, LIMIT_ENTRIES,
                        decoder->definitions[kind].count < FORMAT_MAX_TABLE_ENTRIES))
        return;

    void *copy = arena_alloc(&decoder->kept, sizes[kind]);
    const void **slot = copy ? ARRAY_PUSH(&decoder->definitions[kind]) : NULL;
    if (require_memory(decoder, in, slot != NULL) && slot)
        *slot =
            memcpy(copy, (const uint8_t *)record + offsetof(struct record, process), sizes[kind]);
}

static void keep_header(struct segment_decoder *decoder, struct cursor *in,
                        const struct record_header *header)
{
    require_within(decoder, in, LIMIT_PERIOD, header->period_ns <= FORMAT_MAX_PERIOD_NS);
    require_within(decoder, in, LIMIT_CPUS, header->cpus <= FORMAT_MAX_CPUS);
    decoder->has_header = require(in, header->period_ns > 0);
    decoder->period_ns = header->period_ns;
}

static int take_plain(struct segment_decoder *decoder, struct cursor *in, enum record_type type,
                      struct error *err)
{
    const struct schema *schema = schema_of(type);
    struct record record = { .type = type };

    for (size_t i = 0; i < schema->field_count; i++) {
        /* A field that an earlier release did not have reads as if zeros were stored. */
        static const uint8_t zeros[2];
        struct cursor absent = cursor_over(zeros, sizeof zeros);
        take_field(decoder, in->left > 0 ? in : &absent, &record, &schema->fields[i],
                   &decoder->history.values[type][i]);
        require(in, !absent.failed);
    }
    if (type == RECORD_HEADER)
        keep_header(decoder, in, &record.header);
    if (coding_is_definition(type))
        keep_definition(decoder, in, &record);
    return in->failed ? 0 : decoder->sink.put(decoder->sink.context, &record, err);
}

/* Returns -1 when the sink fails; bad input fails the cursor. */
static int take_record(struct segment_decoder *decoder, struct cursor *in, uint64_t type,
                       struct error *err)
{
    if (!require(in, (type == RECORD_HEADER) != decoder->has_header))
        return 0;
    if (type == TYPE_LEAVES)
        take_addresses(decoder, in, &decoder->leaves);
    else if (type == TYPE_CALL_SITES)
        take_addresses(decoder, in, &decoder->call_sites);
    else if (type == TYPE_CALLERS)
        take_callers(decoder, in);
    else if (type == RECORD_SAMPLE)
        return take_samples(decoder, in, err);
    else if (schema_of(type))
        return take_plain(decoder, in, (enum record_type)type, err);
    return 0;
}

enum decode_result segment_decoder_frame(struct segment_decoder *decoder, struct cursor records,
                                         struct error *err)
{
    arena_deinit(&decoder->passing);
    while (records.left > 0) {
        const uint64_t type = cursor_varint(&records);
        struct cursor body = cursor_counted(&records);

        if (take_record(decoder, &body, type, err) < 0)
            return DECODE_FAILED;
        if (decoder->out_of_memory) {
            error_no_memory(err);
            return DECODE_FAILED;
        }
        if (body.failed)
            return DECODE_MALFORMED;
    }
    return DECODED;
}
