#include "symbols/elf/rule_frames.h"

#include <dwarf.h>
#include <string.h>

#include "base/array.h"

enum {
    HEAD_BYTES = 80, /* more than the fields before an entry's instructions ever take */
    HELD_ROWS = 64,
    ENCODING_FORMAT = 0x0f,
    ENCODING_BASE = 0x70,
};

/* The start of an entry, being read. */
struct entry {
    uint8_t room[HEAD_BYTES];
    struct cursor fields;
    uint64_t position;
    uint64_t end;
    uint64_t common; /* the position of its common entry */
    bool is_common;
};

/* What a common entry says about the form of its descriptions. */
struct form {
    uint8_t encoding;
    bool augmented;
};

static int64_t read_signed_varint(struct cursor *cursor)
{
    const size_t before = cursor->left;
    const uint64_t value = cursor_varint(cursor);
    const size_t bits = 7 * (before - cursor->left);

    if (bits == 0 || bits >= 64 || !(value >> (bits - 1)))
        return (int64_t)value;
    return (int64_t)(value | UINT64_MAX << bits);
}

static uint64_t read_signed32(struct cursor *cursor)
{
    return (uint64_t)(int64_t)(int32_t)cursor_le32(cursor);
}

static uint64_t read_encoded(struct cursor *cursor, unsigned encoding, size_t word_size)
{
    switch (encoding & ENCODING_FORMAT) {
    case DW_EH_PE_absptr:
        return cursor_le(cursor, word_size);
    case DW_EH_PE_uleb128:
        return cursor_varint(cursor);
    case DW_EH_PE_sleb128:
        return (uint64_t)read_signed_varint(cursor);
    case DW_EH_PE_udata2:
        return cursor_le16(cursor);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int64_t)(int16_t)cursor_le16(cursor);
    case DW_EH_PE_udata4:
        return cursor_le32(cursor);
    case DW_EH_PE_sdata4:
        return read_signed32(cursor);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_le(cursor, 8);
    default:
        cursor->failed = true;
        return 0;
    }
}

/* `place` is the address of the field itself. */
static uint64_t read_pointer(struct cursor *cursor, unsigned encoding, size_t word_size,
                             uint64_t place)
{
    uint64_t value = read_encoded(cursor, encoding, word_size);

    if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
        value += place;
    else if ((encoding & ENCODING_BASE) != DW_EH_PE_absptr)
        cursor->failed = true;
    return word_size == 4 ? (uint32_t)value : value;
}

static uint64_t entry_position(const struct entry *entry)
{
    return entry->position + (uint64_t)(entry->fields.at - entry->room);
}

static bool entry_open(struct entry *entry, const struct rule_frames *frames, uint64_t position)
{
    size_t width = 4;

    entry->position = position;
    entry->fields = rule_span_peek(&frames->entries, position, entry->room, sizeof(entry->room));
    uint64_t length = cursor_le32(&entry->fields);
    if (length == UINT32_MAX) {
        length = cursor_le(&entry->fields, 8);
        width = frames->debug ? 8 : 4;
    }
    if (entry->fields.failed)
        return false;

    const uint64_t body = entry_position(entry);
    if (length > frames->entries.size - body)
        return false;
    entry->end = body + length;
    entry->fields.left = (size_t)MIN_OF(entry->fields.left, length);

    const uint64_t id = cursor_le(&entry->fields, width);
    entry->is_common = id == (frames->debug ? UINT64_MAX >> (64 - 8 * width) : 0);
    entry->common = frames->debug ? id : body - id;
    return !entry->fields.failed;
}

static struct rule_span entry_rest(const struct entry *entry, const struct rule_frames *frames)
{
    const uint64_t position = entry_position(entry);

    return rule_span_part(&frames->entries, position, entry->end - position);
}

static bool read_augmentation(const char *letters, struct cursor data, size_t word_size,
                              struct form *form)
{
    for (; *letters; letters++) {
        if (*letters == 'R') {
            form->encoding = cursor_u8(&data);
            break;
        }
        if (*letters == 'P')
            read_encoded(&data, cursor_u8(&data), word_size);
        else if (*letters == 'L')
            cursor_u8(&data);
    }
    return !data.failed;
}

static bool read_common(const struct rule_frames *frames, uint64_t position, struct form *form,
                        struct rule_description *out)
{
    struct entry entry;
    struct cursor *fields = &entry.fields;

    if (!entry_open(&entry, frames, position) || !entry.is_common)
        return false;
    const uint8_t version = cursor_u8(fields);
    const char *letters = (const char *)fields->at;
    if (!cursor_take(fields, strnlen(letters, fields->left) + 1))
        return false;
    if (version >= 4)
        cursor_take(fields, 2); /* the sizes of addresses and segment selectors */
    out->code_alignment = cursor_varint(fields);
    out->data_alignment = read_signed_varint(fields);
    out->return_register = version == 1 ? cursor_u8(fields) : cursor_varint(fields);

    *form = (struct form){ .encoding = DW_EH_PE_absptr, .augmented = letters[0] == 'z' };
    if (form->augmented) {
        if (!read_augmentation(letters + 1, cursor_counted(fields), frames->word_size, form))
            return false;
    } else if (letters[0] && strcmp(letters, "S") != 0) {
        return false;
    }
    out->initial_instructions = entry_rest(&entry, frames);
    return !fields->failed;
}

static bool read_description(const struct rule_frames *frames, struct entry *entry,
                             struct rule_description *out)
{
    struct form form;

    if (entry->is_common || !read_common(frames, entry->common, &form, out))
        return false;
    out->start = read_pointer(&entry->fields, form.encoding, frames->word_size,
                              frames->entries.address + entry_position(entry));
    out->length = read_encoded(&entry->fields, form.encoding, frames->word_size);
    if (form.augmented)
        cursor_counted(&entry->fields);
    out->instructions = entry_rest(entry, frames);
    return !entry->fields.failed;
}

uint64_t rule_frames_use_header(struct rule_frames *frames, const struct rule_span *header)
{
    uint8_t room[24];
    struct cursor fields = rule_span_peek(header, 0, room, sizeof(room));
    const uint8_t version = cursor_u8(&fields);
    const uint8_t address_encoding = cursor_u8(&fields);
    const uint8_t count_encoding = cursor_u8(&fields);
    const uint8_t row_encoding = cursor_u8(&fields);
    const uint64_t address =
        read_pointer(&fields, address_encoding, frames->word_size, header->address + 4);

    if (fields.failed || version != 1)
        return 0;
    const uint64_t count = read_encoded(&fields, count_encoding, frames->word_size);
    if (!fields.failed && row_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
        frames->rows =
            rule_span_part(header, (uint64_t)(fields.at - room), count * RULE_FRAMES_ROW_BYTES);
        frames->address_base = header->address;
        frames->position_base = header->address - address;
    }
    return address;
}

static int compare_rows(const void *left, const void *right)
{
    struct cursor left_row = cursor_over(left, RULE_FRAMES_ROW_BYTES);
    struct cursor right_row = cursor_over(right, RULE_FRAMES_ROW_BYTES);
    const int32_t a = (int32_t)cursor_le32(&left_row);
    const int32_t b = (int32_t)cursor_le32(&right_row);

    return (a > b) - (a < b);
}

static void add_row(struct rule_frames *frames, struct entry *entry, struct buffer *rows)
{
    struct rule_description description;

    /* Linkers leave the entries of discarded functions behind, with an address of 0 or -1. */
    if (!read_description(frames, entry, &description) || description.length == 0 ||
        description.start == 0 || (uint32_t)description.start == UINT32_MAX)
        return;
    if (rows->size == 0)
        frames->address_base = description.start;
    const int64_t distance = (int64_t)(description.start - frames->address_base);
    if (distance < INT32_MIN || distance > INT32_MAX || entry->position > INT32_MAX)
        return;
    buffer_put_le32(rows, (uint32_t)distance);
    buffer_put_le32(rows, (uint32_t)entry->position);
}

bool rule_frames_build_index(struct rule_frames *frames, size_t max_entries, struct buffer *rows)
{
    struct entry entry;
    size_t count = 0;

    for (uint64_t position = 0; entry_open(&entry, frames, position); position = entry.end) {
        if (++count > max_entries)
            return false;
        add_row(frames, &entry, rows);
    }
    if (rows->failed)
        return false;
    array_sort(rows->bytes, rows->size / RULE_FRAMES_ROW_BYTES, RULE_FRAMES_ROW_BYTES,
               compare_rows);
    frames->rows = rule_span_of_memory(rows->bytes, rows->size);
    frames->position_base = 0;
    return true;
}

/* The rows that a search has yet to tell apart. The last few are read in one go. */
struct row_search {
    const struct rule_frames *frames;
    uint64_t low;
    uint64_t high;
    uint64_t first_held;
    size_t held;
    uint8_t rows[HELD_ROWS][RULE_FRAMES_ROW_BYTES];
};

static void hold_rows(struct row_search *search)
{
    const uint64_t first = search->low > 0 ? search->low - 1 : 0;
    const uint64_t count = search->high - first;

    if (search->held == 0 && count <= HELD_ROWS &&
        rule_span_read(&search->frames->rows, first * RULE_FRAMES_ROW_BYTES, search->rows,
                       (size_t)count * RULE_FRAMES_ROW_BYTES)) {
        search->first_held = first;
        search->held = (size_t)count;
    }
}

static int32_t read_row_field(struct row_search *search, uint64_t row, size_t field)
{
    const struct rule_span *rows = &search->frames->rows;
    const uint64_t place = rows->address + row * RULE_FRAMES_ROW_BYTES + 4 * field;
    uint32_t word;

    hold_rows(search);
    if (row - search->first_held < search->held) {
        struct cursor held = cursor_over(search->rows[row - search->first_held] + 4 * field, 4);
        return (int32_t)cursor_le32(&held);
    }
    return rule_span_number_at(rows, place, 4, &word) ? (int32_t)word : INT32_MAX;
}

/* `node` numbers the row in the tree of all searches, from 1 at its root. */
static uint64_t start_of_row(struct row_search *search, uint64_t row, uint64_t node)
{
    const struct rule_frames *frames = search->frames;
    int32_t unkept = 0;
    int32_t *start =
        frames->guide && node < RULE_FRAMES_GUIDE_SLOTS ? &frames->guide[node] : &unkept;

    if (*start == 0)
        *start = read_row_field(search, row, 0);
    return frames->address_base + (uint64_t)(int64_t)*start;
}

bool rule_frames_find(const struct rule_frames *frames, uint64_t address,
                      struct rule_description *out)
{
    struct row_search search = { .frames = frames,
                                 .high = frames->rows.size / RULE_FRAMES_ROW_BYTES };
    struct entry entry;

    for (uint64_t node = 1; search.low < search.high;) {
        const uint64_t middle = search.low + (search.high - search.low) / 2;
        const bool at_or_after = start_of_row(&search, middle, node) <= address;
        if (at_or_after)
            search.low = middle + 1;
        else
            search.high = middle;
        node = 2 * node + at_or_after;
    }
    if (search.low == 0)
        return false;

    const int64_t position = read_row_field(&search, search.low - 1, 1);
    return entry_open(&entry, frames, frames->position_base + (uint64_t)position) &&
           read_description(frames, &entry, out) && address - out->start < out->length;
}
