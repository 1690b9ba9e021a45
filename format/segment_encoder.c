#include "format/segment_encoder.h"

#include <string.h>

#include "base/clock.h"

struct stack_numbers {
    uint32_t leaf;
    uint32_t caller;
};

static void rows_deinit(struct pending_rows *rows)
{
    for (size_t i = 0; i < MOST_COLUMNS; i++)
        buffer_deinit(&rows->columns[i]);
}

static size_t rows_bytes(const struct pending_rows *rows)
{
    size_t bytes = 0;

    for (size_t i = 0; i < MOST_COLUMNS; i++)
        bytes += rows->columns[i].size;
    return bytes;
}

static void rows_add(struct pending_rows *rows, const uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_put_varint(&rows->columns[i], values[i]);
    rows->count++;
}

static void for_each_table(struct segment_encoder *encoder, void (*visit)(struct entry_table *))
{
    for (size_t i = 0; i < DEFINITION_KINDS; i++)
        visit(&encoder->definitions[i]);
    visit(&encoder->leaves);
    visit(&encoder->call_sites);
    visit(&encoder->callers);
}

static void table_deinit(struct entry_table *table)
{
    hash_map_deinit(&table->numbers);
    rows_deinit(&table->pending);
}

static void table_reset(struct entry_table *table)
{
    hash_map_clear(&table->numbers);
    table->count = 0;
}

void segment_encoder_deinit(struct segment_encoder *encoder)
{
    for_each_table(encoder, table_deinit);
    rows_deinit(&encoder->samples);
    buffer_deinit(&encoder->leading);
    buffer_deinit(&encoder->trailing);
    buffer_deinit(&encoder->body);
    ARRAY_DEINIT(&encoder->chained_sites);
    for (size_t i = 0; i < KEPT_PATHS; i++)
        ARRAY_DEINIT(&encoder->paths[i].frames);
    ARRAY_DEINIT(&encoder->cpus);
}

static void forget_paths(struct segment_encoder *encoder)
{
    for (size_t i = 0; i < KEPT_PATHS; i++)
        encoder->paths[i].frames.count = 0;
}

void segment_encoder_reset(struct segment_encoder *encoder)
{
    forget_paths(encoder);
    for_each_table(encoder, table_reset);
    encoder->chained_sites.count = 0;
    encoder->cpus.count = 0;
    memset(&encoder->history, 0, sizeof encoder->history);
    encoder->highest_leaf = 0;
    encoder->highest_call_site = 0;
    encoder->highest_caller = 0;
}

static uint32_t table_add(struct segment_encoder *encoder, struct entry_table *table, uint64_t key,
                          uint32_t subkey)
{
    table->count++;
    encoder->failed |= !hash_map_put(&table->numbers, key, subkey, table->count);
    return table->count;
}

/* Definitions */

static uint32_t put_plain(struct segment_encoder *encoder, const struct record *record);

static struct entry_table *table_of(struct segment_encoder *encoder, enum record_type type)
{
    return &encoder->definitions[type - RECORD_PROCESS];
}

/* Each of the four structs starts with its id. */
static uint32_t id_of(const void *definition)
{
    return *(const uint32_t *)definition;
}

/* The definition's number in this segment, stating it first if need be. 0 for NULL. */
static uint32_t refer(struct segment_encoder *encoder, enum record_type type,
                      const void *definition, size_t size)
{
    if (!definition)
        return 0;

    const uint32_t number = hash_map_get(&table_of(encoder, type)->numbers, id_of(definition), 0);
    if (number != 0)
        return number;

    struct record record = { .type = type };
    memcpy((uint8_t *)&record + offsetof(struct record, process), definition, size);
    return put_plain(encoder, &record);
}

/* Stacks */

static uint32_t place_bits_of(const struct record_frame *frame)
{
    return (frame->kernel ? PLACE_KERNEL : 0U) | (frame->returns ? PLACE_RETURNS : 0U);
}

static bool shares_mapping(const struct record_frame *frame, const struct numbered_frame *other)
{
    const bool other_has_one = other->place >> PLACE_SHIFT != 0;

    return frame->mapping ? other_has_one && frame->mapping->id == other->mapping_id
                          : !other_has_one;
}

/* `outer` is the frame's caller, or NULL; it is often in the same mapping. */
static uint32_t place_of(struct segment_encoder *encoder, const struct record_frame *frame,
                         const struct numbered_frame *outer)
{
    const uint32_t mapping =
        outer && shares_mapping(frame, outer)
            ? outer->place >> PLACE_SHIFT
            : refer(encoder, RECORD_MAPPING, frame->mapping, sizeof *frame->mapping);

    return mapping << PLACE_SHIFT | place_bits_of(frame);
}

static uint32_t address_number(struct segment_encoder *encoder, struct entry_table *table,
                               const struct record_frame *frame, uint32_t place)
{
    const struct record_mapping *mapping = frame->mapping;
    const uint32_t known = hash_map_get(&table->numbers, frame->address, place);

    if (known != 0)
        return known;

    const uint64_t row[] = { place, frame->address - (mapping ? mapping->start : 0) };
    rows_add(&table->pending, row, COUNT_OF(row));
    return table_add(encoder, table, frame->address, place);
}

/* `chained_sites` has room for it. */
static uint32_t add_caller(struct segment_encoder *encoder, uint32_t outer, uint32_t site)
{
    struct entry_table *table = &encoder->callers;
    const bool extends_previous = outer == LAST_STACK_END + table->count;
    const uint64_t row[] = {
        extends_previous ? 0 : outer,
        coding_refer(&encoder->highest_call_site, site, ADDRESS_REACH),
    };

    rows_add(&table->pending, row, COUNT_OF(row));
    encoder->chained_sites.items[encoder->chained_sites.count++] = extends_previous ? site : 0;
    return LAST_STACK_END +
           (extends_previous ? ++table->count : table_add(encoder, table, site, outer));
}

static uint32_t caller_number(struct segment_encoder *encoder, uint32_t outer,
                              const struct record_frame *frame, uint32_t place)
{
    const uint32_t site = address_number(encoder, &encoder->call_sites, frame, place);
    const uint32_t next = outer - LAST_STACK_END; /* out of range for the other ends of a stack */

    if (next < encoder->chained_sites.count && encoder->chained_sites.items[next] == site)
        return outer + 1;

    const bool is_newest = next == encoder->callers.count;
    const uint32_t known = is_newest ? 0 : hash_map_get(&encoder->callers.numbers, site, outer);
    return known != 0 ? LAST_STACK_END + known : add_caller(encoder, outer, site);
}

/* Fills `frames`, and gives their count. */
static size_t list_callers(struct segment_encoder *encoder, const struct record_frame *leaf,
                           uint32_t *end)
{
    const struct record_frame *outermost = leaf;
    size_t depth = 0;

    while (outermost->caller && depth + 1 < FORMAT_MAX_STACK_DEPTH) {
        outermost = outermost->caller;
        encoder->frames[depth++] = outermost;
    }

    const bool says_no_stack = depth > 0 && outermost->end == STACK_NONE;
    const bool is_cut = outermost->caller || outermost->end > LAST_STACK_END || says_no_stack;
    *end = is_cut ? STACK_CUT : outermost->end;
    return depth;
}

/* How many of the outermost callers the path has already. */
static size_t count_shared(const struct segment_encoder *encoder, const struct caller_path *path,
                           size_t depth)
{
    const size_t most = MIN_OF(depth, path->frames.count);

    for (size_t i = 0; i < most; i++) {
        const struct record_frame *frame = encoder->frames[depth - 1 - i];
        const struct numbered_frame *known = &path->frames.items[i];
        if (frame->address != known->address || !shares_mapping(frame, known) ||
            place_bits_of(frame) != (known->place & (PLACE_KERNEL | PLACE_RETURNS)))
            return i;
    }
    return most;
}

/* Makes the path `depth` long, and gives the leaf's place. In a large program, most look-ups of
 * addresses would miss the cache. */
static uint32_t place_frames(struct segment_encoder *encoder, struct caller_path *path,
                             const struct record_frame *leaf, size_t depth)
{
    const size_t shared = path->frames.count;
    const struct numbered_frame *outer = shared > 0 ? &path->frames.items[shared - 1] : NULL;

    for (size_t i = shared; i < depth; i++) {
        const struct record_frame *frame = encoder->frames[depth - 1 - i];
        const uint32_t place = place_of(encoder, frame, outer);
        hash_map_prefetch(&encoder->call_sites.numbers, frame->address, place);
        path->frames.items[i] = (struct numbered_frame){
            .address = frame->address,
            .mapping_id = frame->mapping ? frame->mapping->id : 0,
            .place = place,
        };
        outer = &path->frames.items[i];
    }
    path->frames.count = depth;

    const uint32_t leaf_place = place_of(encoder, leaf, outer);
    hash_map_prefetch(&encoder->leaves.numbers, leaf->address, leaf_place);
    return leaf_place;
}

/* `thread` is the thread's number, or 0. */
static struct stack_numbers number_stack(struct segment_encoder *encoder,
                                         const struct record_frame *leaf, uint32_t thread)
{
    struct caller_path *path = &encoder->paths[thread % KEPT_PATHS];
    struct stack_numbers numbers = { 0 };
    const size_t depth = list_callers(encoder, leaf, &numbers.caller);

    if (!ARRAY_RESERVE(&path->frames, depth) ||
        !ARRAY_RESERVE(&encoder->chained_sites, encoder->chained_sites.count + depth)) {
        encoder->failed = true;
        return numbers;
    }
    const size_t shared = path->end == numbers.caller ? count_shared(encoder, path, depth) : 0;
    path->end = numbers.caller;
    path->frames.count = shared;

    const uint32_t leaf_place = place_frames(encoder, path, leaf, depth);
    if (shared > 0)
        numbers.caller = path->frames.items[shared - 1].caller;
    for (size_t i = shared; i < depth; i++) {
        struct numbered_frame *numbered = &path->frames.items[i];
        numbers.caller =
            caller_number(encoder, numbers.caller, encoder->frames[depth - 1 - i], numbered->place);
        numbered->caller = numbers.caller;
    }
    numbers.leaf = address_number(encoder, &encoder->leaves, leaf, leaf_place);
    return numbers;
}

/* Samples */

/* A time past the limit would cost the reader the rest of the segment. */
static uint64_t within_limit(uint64_t time_ns)
{
    return MIN_OF(time_ns, FORMAT_MAX_TIME_NS - SAMPLE_TIME_STEP_NS);
}

static uint32_t cpu_as_stored(uint64_t cpu)
{
    return cpu < FORMAT_MAX_CPUS ? (uint32_t)cpu + 1 : 0;
}

static struct cpu_history *history_of(struct segment_encoder *encoder, uint32_t stored_cpu)
{
    while (encoder->cpus.count <= stored_cpu) {
        if (!ARRAY_PUSH(&encoder->cpus))
            return NULL;
    }
    return &encoder->cpus.items[stored_cpu];
}

static void put_sample(struct segment_encoder *encoder, const struct record_sample *sample)
{
    const uint32_t stored_cpu = cpu_as_stored(sample->cpu);
    const uint32_t thread = refer(encoder, RECORD_THREAD, sample->thread, sizeof *sample->thread);
    const struct stack_numbers stack = number_stack(encoder, sample->stack, thread);
    struct cpu_history *history = history_of(encoder, stored_cpu);

    encoder->failed |= !history;
    if (!history)
        return;

    const uint64_t expected_ns = history->time_ns + encoder->period_ns;
    const int64_t late_ns = (int64_t)(within_limit(sample->time_ns) - expected_ns);
    const int64_t steps = (late_ns / (SAMPLE_TIME_STEP_NS / 2) + (late_ns < 0 ? -1 : 1)) / 2;
    const uint64_t row[] = {
        stored_cpu,
        zigzag_encode(steps),
        thread == history->thread ? 0 : thread,
        coding_refer(&encoder->highest_leaf, stack.leaf, ADDRESS_REACH),
        coding_refer(&encoder->highest_caller, stack.caller, CALLER_REACH),
    };
    rows_add(&encoder->samples, row, COUNT_OF(row));
    history->time_ns = expected_ns + (uint64_t)steps * SAMPLE_TIME_STEP_NS;
    history->thread = thread;
}

/* All other records */

static uint64_t change_since(uint64_t *previous, uint64_t value)
{
    const uint64_t change = value - *previous;

    *previous = value;
    return zigzag_encode((int64_t)change);
}

/* The one or two numbers of a field that points to something, which this may have to state. */
static struct stack_numbers number_pointer(struct segment_encoder *encoder,
                                           const struct record *record,
                                           const struct schema_field *field)
{
    struct stack_numbers numbers = { 0 };

    if (field->kind == FIELD_PROCESS)
        numbers.leaf = refer(encoder, RECORD_PROCESS, schema_pointer(record, field),
                             sizeof(struct record_process));
    else if (field->kind == FIELD_THREAD)
        numbers.leaf = refer(encoder, RECORD_THREAD, schema_pointer(record, field),
                             sizeof(struct record_thread));
    else if (field->kind == FIELD_BINARY)
        numbers.leaf = refer(encoder, RECORD_BINARY, schema_pointer(record, field),
                             sizeof(struct record_binary));
    else if (field->kind == FIELD_STACK)
        numbers = number_stack(encoder, schema_pointer(record, field), 0);
    return numbers;
}

static void put_string(struct buffer *out, const char *text)
{
    buffer_put_counted(out, text, text ? strnlen(text, FORMAT_MAX_STRING_BYTES) : 0);
}

static void put_identity(struct buffer *out, const struct identity *identity)
{
    buffer_put_varint(out, identity->kind);
    buffer_put_counted(out, identity->bytes, identity->size);
}

static void put_field(struct buffer *out, const struct record *record,
                      const struct schema_field *field, uint64_t *previous,
                      struct stack_numbers numbers)
{
    switch (field->kind) {
    case FIELD_U32:
    case FIELD_U64:
        buffer_put_varint(out, schema_number(record, field));
        break;
    case FIELD_ADDRESS:
        buffer_put_varint(out, change_since(previous, schema_number(record, field)));
        break;
    case FIELD_I64: /* adding 1 wraps VALUE_UNKNOWN round to a single byte */
        buffer_put_varint(out, zigzag_encode((int64_t)schema_number(record, field)) + 1);
        break;
    case FIELD_CPU:
        buffer_put_varint(out, cpu_as_stored(schema_number(record, field)));
        break;
    case FIELD_TIME:
        buffer_put_varint(
            out, change_since(previous, within_limit(schema_number(record, field)) / NS_PER_US));
        break;
    case FIELD_DURATION:
        buffer_put_varint(out, within_limit(schema_number(record, field)) / NS_PER_US);
        break;
    case FIELD_STRING:
        put_string(out, schema_pointer(record, field));
        break;
    case FIELD_IDENTITY:
        put_identity(out, schema_pointer(record, field));
        break;
    case FIELD_PROCESS:
    case FIELD_THREAD:
    case FIELD_BINARY:
        buffer_put_varint(out, numbers.leaf);
        break;
    case FIELD_STACK:
        buffer_put_varint(out, numbers.leaf);
        buffer_put_varint(out, numbers.caller);
        break;
    }
}

/* Returns a definition's number. */
static uint32_t put_plain(struct segment_encoder *encoder, const struct record *record)
{
    const struct schema *schema = schema_of(record->type);
    const bool defines = coding_is_definition(record->type);
    const bool leads = defines || record->type == RECORD_HEADER || record->type == RECORD_START;
    struct buffer *out = leads ? &encoder->leading : &encoder->trailing;
    struct stack_numbers numbers[MOST_FIELDS];

    /* First, since stating what the record points to uses `body` too. */
    for (size_t i = 0; i < schema->field_count; i++)
        numbers[i] = number_pointer(encoder, record, &schema->fields[i]);

    encoder->body.size = 0;
    for (size_t i = 0; i < schema->field_count; i++)
        put_field(&encoder->body, record, &schema->fields[i],
                  &encoder->history.values[record->type][i], numbers[i]);
    buffer_put_varint(out, record->type);
    buffer_put_counted(out, encoder->body.bytes, encoder->body.size);

    if (!defines)
        return 0;
    return table_add(encoder, table_of(encoder, record->type), id_of(&record->process), 0);
}

void segment_encoder_put(struct segment_encoder *encoder, const struct record *record)
{
    if (record->type == RECORD_HEADER)
        encoder->period_ns = record->header.period_ns;
    /* A mapping that is stated again gets a new number. */
    if (record->type == RECORD_MAPPING)
        forget_paths(encoder);
    if (record->type == RECORD_SAMPLE)
        put_sample(encoder, &record->sample);
    else
        put_plain(encoder, record);
}

/* Frames */

size_t segment_encoder_pending_bytes(const struct segment_encoder *encoder)
{
    return encoder->leading.size + encoder->trailing.size + rows_bytes(&encoder->samples) +
           rows_bytes(&encoder->leaves.pending) + rows_bytes(&encoder->call_sites.pending) +
           rows_bytes(&encoder->callers.pending);
}

size_t segment_encoder_entries(const struct segment_encoder *encoder)
{
    size_t entries = encoder->leaves.count;

    entries += encoder->call_sites.count;
    entries += encoder->callers.count;
    for (size_t i = 0; i < DEFINITION_KINDS; i++)
        entries += encoder->definitions[i].count;
    return entries;
}

static void move_records(struct frame_draft *draft, struct buffer *records)
{
    draft->bytes.failed |= records->failed;
    buffer_put(&draft->bytes, records->bytes, records->size);
    frame_draft_break(draft);
    records->size = 0;
}

static void move_rows(struct frame_draft *draft, unsigned type, struct pending_rows *rows)
{
    if (rows->count == 0)
        return;
    buffer_put_varint(&draft->bytes, type);
    buffer_put_varint(&draft->bytes, sizeof(uint32_t) + rows_bytes(rows));
    buffer_put_le32(&draft->bytes, (uint32_t)rows->count);
    for (size_t i = 0; i < MOST_COLUMNS; i++)
        column_put(draft, &rows->columns[i]);
    rows->count = 0;
}

bool segment_encoder_finish_frame(struct segment_encoder *encoder, struct frame_draft *draft)
{
    move_records(draft, &encoder->leading);
    move_rows(draft, TYPE_CALL_SITES, &encoder->call_sites.pending);
    move_rows(draft, TYPE_CALLERS, &encoder->callers.pending);
    move_rows(draft, TYPE_LEAVES, &encoder->leaves.pending);
    move_rows(draft, RECORD_SAMPLE, &encoder->samples);
    move_records(draft, &encoder->trailing);
    return !encoder->failed && !encoder->body.failed && !draft->bytes.failed;
}
