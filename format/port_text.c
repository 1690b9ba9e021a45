#include "format/port_text.h"

#include <string.h>
#include <zlib.h>

#include "base/array.h"
#include "base/cursor.h"

enum {
    RADIX = 85,
    GROUP_BYTES = 4,
    GROUP_DIGITS = 5,
    FEWEST_GROUPS = 3,
    MOST_GROUPS = 80,
    MOST_DIGITS = MOST_GROUPS * GROUP_DIGITS,
    MARKER_BYTES = 2,
    LEAD_BYTES = MARKER_BYTES + 1, /* with the count of groups */
    HEAD_BYTES = 6,
    CRC_BYTES = 4,
    /* How far from its marker the rest of an interrupted line is looked for. */
    WINDOW_BYTES = 8192,
    /* So many digits after a marker are a damaged line, and no use to a person. */
    TELLING_DIGITS = 12,
    RECOGNITION_STEP_BYTES = 64 * 1024,
};

#define OFFSET_MASK ((UINT32_C(1) << PORT_OFFSET_BITS) - 1)

/* To a shell that gets a line echoed back, it is a comment. */
static const char marker[] = "#~";

/* Printable ASCII without " ' < > [ \ ] ` and ~, in order. */
static const char alphabet[] = "!#$%&()*+,-./0123456789:;=?@ABCDEFGHIJKLMNOPQRSTUVWXYZ^_"
                               "abcdefghijklmnopqrstuvwxyz{|}";

_Static_assert(sizeof alphabet - 1 == RADIX, "one character for each digit");
_Static_assert(HEAD_BYTES + PORT_LINE_DATA_BYTES + CRC_BYTES == MOST_GROUPS * GROUP_BYTES,
               "a full line has no padding");
_Static_assert(LEAD_BYTES + MOST_DIGITS + 1 == PORT_LINE_TEXT_BYTES, "the text of a full line");

/* -1 for a character outside the alphabet. */
static int digit_value(uint8_t character)
{
    const char *found = memchr(alphabet, character, RADIX);

    return found ? (int)(found - alphabet) : -1;
}

static void store_le(uint8_t *out, uint32_t value, size_t width)
{
    for (size_t i = 0; i < width; i++)
        out[i] = (uint8_t)(value >> 8 * i);
}

size_t port_text_encode(const struct port_line *line, char text[PORT_LINE_TEXT_BYTES])
{
    uint8_t bytes[MOST_GROUPS * GROUP_BYTES] = { 0 };
    const size_t groups = (HEAD_BYTES + line->size + CRC_BYTES + GROUP_BYTES - 1) / GROUP_BYTES;
    const size_t summed = groups * GROUP_BYTES - CRC_BYTES;
    const uint32_t padding = (uint32_t)(summed - HEAD_BYTES - line->size);

    store_le(bytes, line->stream, sizeof line->stream);
    store_le(bytes + sizeof line->stream,
             (line->offset & OFFSET_MASK) | padding << PORT_OFFSET_BITS, sizeof line->offset);
    if (line->size > 0)
        memcpy(bytes + HEAD_BYTES, line->data, line->size);
    store_le(bytes + summed, (uint32_t)crc32(0, bytes, (uInt)summed), CRC_BYTES);

    struct cursor in = cursor_over(bytes, sizeof bytes);
    char *out = mempcpy(text, marker, MARKER_BYTES);
    *out++ = alphabet[groups];
    for (size_t group = 0; group < groups; group++) {
        uint32_t value = cursor_le32(&in);
        for (size_t i = 0; i < GROUP_DIGITS; i++, value /= RADIX)
            *out++ = alphabet[value % RADIX];
    }
    *out++ = '\n';
    return (size_t)(out - text);
}

/* Decoding */

/* What follows a marker and its count, up to the next marker. */
struct candidate {
    size_t from; /* in the decoder's pending bytes */
    size_t to;
    size_t digit_count; /* as the line itself says */
    uint8_t digits[MOST_DIGITS];
    uint8_t bytes[MOST_GROUPS * GROUP_BYTES];
    struct port_line line; /* once the digits have been checked */
};

static bool check_digits(struct candidate *candidate)
{
    const size_t groups = candidate->digit_count / GROUP_DIGITS;
    const size_t summed = groups * GROUP_BYTES - CRC_BYTES;

    for (size_t group = 0; group < groups; group++) {
        uint32_t value = 0;
        for (size_t i = GROUP_DIGITS; i > 0; i--)
            value = value * RADIX + candidate->digits[group * GROUP_DIGITS + i - 1];
        store_le(candidate->bytes + group * GROUP_BYTES, value, GROUP_BYTES);
    }

    struct cursor in = cursor_over(candidate->bytes, groups * GROUP_BYTES);
    struct port_line *line = &candidate->line;
    line->stream = cursor_le16(&in);
    const uint32_t place = cursor_le32(&in);
    const size_t padding = place >> PORT_OFFSET_BITS;
    line->offset = place & OFFSET_MASK;
    line->data = cursor_take(&in, summed - HEAD_BYTES);
    line->size = summed - HEAD_BYTES - padding;
    return padding <= summed - HEAD_BYTES &&
           cursor_le32(&in) == crc32(0, candidate->bytes, (uInt)summed);
}

static void show(struct port_text_decoder *decoder, size_t from, size_t to)
{
    from = MAX_OF(from, decoder->shown);
    if (from < to && decoder->sink.other)
        decoder->sink.other(decoder->sink.context, decoder->pending.bytes + from, to - from);
    decoder->shown = MAX_OF(decoder->shown, to);
}

static bool is_line_end(uint8_t character)
{
    return character == '\r' || character == '\n';
}

/* Gathers the digits of a line that is whole, wrapped, or interrupted by kernel messages, which
 * run from their "[" to a newline. Returns where it ends, or 0 when the digits are too few. */
static size_t gather(struct port_text_decoder *decoder, struct candidate *candidate, bool shows)
{
    const uint8_t *text = decoder->pending.bytes;
    size_t count = 0;
    size_t at = candidate->from;

    for (; at < candidate->to && count < candidate->digit_count; at++) {
        const int value = digit_value(text[at]);
        if (value >= 0) {
            candidate->digits[count++] = (uint8_t)value;
        } else if (text[at] == '[') {
            const uint8_t *end = memchr(text + at, '\n', candidate->to - at);
            if (!end)
                return 0;
            if (shows)
                show(decoder, at, (size_t)(end - text) + 1);
            at = (size_t)(end - text);
        } else if (!is_line_end(text[at]) && text[at] != ' ') {
            return 0;
        }
    }
    return count == candidate->digit_count ? at : 0;
}

static size_t leading_digits(const uint8_t *text, const struct candidate *candidate)
{
    size_t at = candidate->from;

    while (at < candidate->to && digit_value(text[at]) >= 0)
        at++;
    return at - candidate->from;
}

/* Tries the last `tail` digits before `end` as the rest of a line that began with `head` digits.
 * Either run may reach into the intruder, so every seam is tried. Returns the digits before it. */
static bool find_seam(const uint8_t *text, struct candidate *candidate, size_t head, size_t tail,
                      size_t end, size_t *seam)
{
    const size_t count = candidate->digit_count;

    if (head + tail < count || end - candidate->from <= count)
        return false;
    for (size_t i = 0; i < count; i++) {
        const size_t at = i + tail < count ? candidate->from + i : end - count + i;
        candidate->digits[i] = (uint8_t)digit_value(text[at]);
    }
    for (*seam = count - MIN_OF(tail, count); *seam <= MIN_OF(head, count - 1); ++*seam) {
        if (check_digits(candidate))
            return true;
        candidate->digits[*seam] = (uint8_t)digit_value(text[candidate->from + *seam]);
    }
    return false;
}

/* Mends a line that any one piece of text has interrupted. Returns where it ends, or 0. */
static size_t splice(struct port_text_decoder *decoder, struct candidate *candidate)
{
    const uint8_t *text = decoder->pending.bytes;
    const size_t head = leading_digits(text, candidate);
    size_t tail = 0;
    size_t seam = 0;

    for (size_t at = candidate->from; at < candidate->to; at++) {
        if (is_line_end(text[at]) && tail > 0 &&
            find_seam(text, candidate, head, tail, at, &seam)) {
            show(decoder, candidate->from + seam, at - (candidate->digit_count - seam));
            return at;
        }
        tail = digit_value(text[at]) >= 0 ? tail + 1 : 0;
    }
    return 0;
}

enum patience {
    MORE_IS_COMING,
    PAUSED,
    ENDED
};

/* These two return 1 to go on, 0 to wait for more, or -1. */

static int pass_over(struct port_text_decoder *decoder, const struct candidate *candidate,
                     bool is_final)
{
    const size_t head = leading_digits(decoder->pending.bytes, candidate);

    if (head >= TELLING_DIGITS || (!is_final && candidate->from + head == candidate->to))
        decoder->shown = MAX_OF(decoder->shown, candidate->from + head);
    if (!is_final) {
        show(decoder, decoder->position, candidate->to);
        return 0;
    }
    show(decoder, decoder->position, candidate->from + head);
    decoder->position = candidate->from + head;
    decoder->follows_line = head >= TELLING_DIGITS;
    return 1;
}

static int take_candidate(struct port_text_decoder *decoder, size_t groups, enum patience patience,
                          struct error *err)
{
    const uint8_t *text = decoder->pending.bytes;
    struct candidate candidate = { .from = decoder->position + LEAD_BYTES,
                                   .digit_count = groups * GROUP_DIGITS };
    const size_t left = decoder->pending.size - candidate.from;
    const uint8_t *next =
        memmem(text + candidate.from, MIN_OF(left, WINDOW_BYTES), marker, MARKER_BYTES);
    const bool is_final = next || left >= WINDOW_BYTES || patience == ENDED;

    candidate.to = next ? (size_t)(next - text) : candidate.from + MIN_OF(left, WINDOW_BYTES);
    size_t end = gather(decoder, &candidate, false);
    if (end != 0 && check_digits(&candidate)) {
        if (end - candidate.from > candidate.digit_count)
            gather(decoder, &candidate, true);
    } else if (!is_final && patience == MORE_IS_COMING) {
        return 0;
    } else {
        end = splice(decoder, &candidate);
    }
    if (end == 0)
        return pass_over(decoder, &candidate, is_final);

    decoder->position = end;
    decoder->follows_line = true;
    return decoder->sink.line(decoder->sink.context, &candidate.line, err) < 0 ? -1 : 1;
}

static void skip_own_line_end(struct port_text_decoder *decoder)
{
    while (decoder->follows_line && decoder->position < decoder->pending.size) {
        const uint8_t character = decoder->pending.bytes[decoder->position];
        decoder->follows_line = character == '\r';
        decoder->position += is_line_end(character);
    }
}

/* Passes on the text before the next marker, or before what may be the first half of one. */
static void skip_to_marker(struct port_text_decoder *decoder)
{
    const uint8_t *text = decoder->pending.bytes;
    const size_t size = decoder->pending.size;
    const uint8_t *found =
        memmem(text + decoder->position, size - decoder->position, marker, MARKER_BYTES);
    size_t at = found ? (size_t)(found - text) : size;

    if (!found && at > decoder->position && text[at - 1] == (uint8_t)marker[0])
        at--;
    show(decoder, decoder->position, at);
    decoder->position = at;
}

static int decode(struct port_text_decoder *decoder, enum patience patience, struct error *err)
{
    int result = 1;

    while (result > 0 && decoder->position < decoder->pending.size) {
        skip_own_line_end(decoder);
        skip_to_marker(decoder);
        if (decoder->pending.size - decoder->position < LEAD_BYTES) {
            if (patience != MORE_IS_COMING)
                show(decoder, decoder->position, decoder->pending.size);
            return 0;
        }

        const int groups = digit_value(decoder->pending.bytes[decoder->position + MARKER_BYTES]);
        if (groups >= FEWEST_GROUPS && groups <= MOST_GROUPS) {
            result = take_candidate(decoder, (size_t)groups, patience, err);
        } else {
            show(decoder, decoder->position, decoder->position + MARKER_BYTES);
            decoder->position += MARKER_BYTES;
        }
    }
    return result < 0 ? -1 : 0;
}

void port_text_deinit(struct port_text_decoder *decoder)
{
    buffer_deinit(&decoder->pending);
}

int port_text_feed(struct port_text_decoder *decoder, const void *bytes, size_t size,
                   struct error *err)
{
    const uint8_t *text = bytes;

    if (size == 0)
        return 0;
    buffer_consume(&decoder->pending, decoder->position);
    decoder->shown -= MIN_OF(decoder->shown, decoder->position);
    decoder->position = 0;

    uint8_t *room = buffer_reserve(&decoder->pending, size);
    if (!room)
        return error_no_memory(err);
    /* A NUL is padding to a terminal, and half of each character in a log saved as UTF-16. */
    size_t kept = 0;
    for (size_t i = 0; i < size; i++) {
        room[kept] = text[i];
        kept += text[i] != 0;
    }
    decoder->pending.size += kept;
    return decode(decoder, MORE_IS_COMING, err);
}

int port_text_pause(struct port_text_decoder *decoder, struct error *err)
{
    return decode(decoder, PAUSED, err);
}

int port_text_finish(struct port_text_decoder *decoder, struct error *err)
{
    return decode(decoder, ENDED, err);
}

static int note_line(void *context, const struct port_line *line, struct error *err)
{
    bool *found = context;

    (void)line;
    (void)err;
    *found = true;
    return 0;
}

bool port_text_recognises(const void *bytes, size_t size)
{
    bool found = false;
    struct port_text_decoder decoder = { .sink = { .line = note_line, .context = &found } };
    struct error unused;

    for (size_t at = 0; at < size && !found; at += RECOGNITION_STEP_BYTES)
        port_text_feed(&decoder, (const uint8_t *)bytes + at,
                       MIN_OF(size - at, RECOGNITION_STEP_BYTES), &unused);
    port_text_finish(&decoder, &unused);
    port_text_deinit(&decoder);
    return found;
}
