#include "base/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"

#define KIB UINT64_C(1024)

struct unit {
    const char *name;
    uint64_t scale;
};

static const struct unit time_units[] = {
    { "", NS_PER_S },    { "us", NS_PER_US },    { "ms", NS_PER_MS },      { "s", NS_PER_S },
    { "sec", NS_PER_S }, { "m", 60 * NS_PER_S }, { "min", 60 * NS_PER_S }, { "h", 3600 * NS_PER_S },
};

static const struct unit size_units[] = {
    { "", 1 },          { "b", 1 },          { "k", KIB },         { "kb", KIB },
    { "kib", KIB },     { "m", KIB << 10 },  { "mb", KIB << 10 },  { "mib", KIB << 10 },
    { "g", KIB << 20 }, { "gb", KIB << 20 }, { "gib", KIB << 20 },
};

/* Returns what follows the digits, or NULL on overflow. */
static const char *take_digits(const char *text, uint64_t *value)
{
    for (*value = 0; isdigit((unsigned char)*text); text++) {
        const uint64_t digit = (uint64_t)(*text - '0');
        if (*value > (UINT64_MAX - digit) / 10)
            return NULL;
        *value = *value * 10 + digit;
    }
    return text;
}

bool quantity_parse_count(const char *text, uint64_t *count)
{
    uint64_t value = 0;
    const char *end = take_digits(text, &value);

    if (!end || end == text || *end != '\0')
        return false;
    *count = value;
    return true;
}

static bool parse_scaled(const char *text, const struct unit *units, size_t unit_count,
                         uint64_t *value)
{
    uint64_t whole = 0;
    const char *at = take_digits(text, &whole);
    double fraction = 0;

    if (!at)
        return false;
    bool has_digits = at != text;
    if (*at == '.') {
        double place = 1;
        for (at++; isdigit((unsigned char)*at); at++) {
            place *= 10;
            fraction += (*at - '0') / place;
            has_digits = true;
        }
    }
    at += strspn(at, " ");

    for (size_t i = 0; has_digits && i < unit_count; i++) {
        const uint64_t scale = units[i].scale;
        if (strcasecmp(at, units[i].name) == 0 && whole < INT64_MAX / scale) {
            /* Counted in halves, to round to the nearest. */
            const uint64_t halves = (uint64_t)(2 * fraction * (double)scale);
            *value = whole * scale + (halves + 1) / 2;
            return true;
        }
    }
    return false;
}

bool quantity_parse_time(const char *text, uint64_t *time_ns)
{
    return parse_scaled(text, time_units, COUNT_OF(time_units), time_ns);
}

bool quantity_parse_size(const char *text, uint64_t *bytes)
{
    return parse_scaled(text, size_units, COUNT_OF(size_units), bytes);
}

struct quantity_text quantity_count(uint64_t count)
{
    struct quantity_text result = { "" };
    char digits[24];
    size_t used = 0;

    text_format(digits, sizeof digits, "%" PRIu64, count);
    const size_t length = strlen(digits);
    for (size_t i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            result.text[used++] = ',';
        result.text[used++] = digits[i];
    }
    return result;
}

struct quantity_text quantity_size(uint64_t bytes)
{
    static const char *const names[] = { "KB", "MB", "GB", "TB" };
    struct quantity_text result;
    double scaled = (double)bytes / KIB;
    size_t unit = 0;

    while (scaled >= KIB && unit + 1 < COUNT_OF(names)) {
        scaled /= KIB;
        unit++;
    }
    if (bytes < KIB)
        text_format(result.text, sizeof result.text, "%" PRIu64 " B", bytes);
    else
        text_format(result.text, sizeof result.text, "%.1f %s", scaled, names[unit]);
    return result;
}

struct quantity_text quantity_clock(uint64_t time_ns)
{
    const uint64_t seconds = time_ns / NS_PER_S;
    const uint64_t minutes = seconds / 60;
    struct quantity_text result;

    if (minutes < 60)
        text_format(result.text, sizeof result.text, "%" PRIu64, minutes);
    else
        text_format(result.text, sizeof result.text, "%" PRIu64 ":%02" PRIu64, minutes / 60,
                    minutes % 60);
    text_append(result.text, sizeof result.text, ":%02" PRIu64, seconds % 60);
    return result;
}
