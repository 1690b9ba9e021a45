#include "analyzer/ui/names.h"

#include <string.h>

#include "base/clock.h"
#include "base/term/draw.h"
#include "base/text.h"

const char *name_of(const struct profile *profile, enum key key, uint32_t id)
{
    switch (key) {
    case BY_PROCESS:
        return profile_process(profile, id)->name;
    case BY_THREAD:
        return profile_thread(profile, id)->name;
    case BY_BINARY:
        return profile_binary(profile, id)->name;
    case BY_FUNCTION:
        return profile_function(profile, id)->name;
    default:
        return "";
    }
}

const char *name_of_binary_of(const struct profile *profile, uint32_t function)
{
    return profile_binary(profile, profile_function(profile, function)->binary)->name;
}

const char *name_of_table(enum key key)
{
    static const char *const names[BY_COUNT] = {
        [BY_PROCESS] = "Processes",  [BY_THREAD] = "Threads", [BY_BINARY] = "Binaries",
        [BY_FUNCTION] = "Functions", [BY_LINE] = "Lines",     [BY_CPU] = "CPUs",
    };

    return names[key];
}

/* NULL when the bracket at `open` is never closed. */
static const char *closing_bracket(const char *open, char closer)
{
    size_t depth = 0;

    for (const char *at = open; *at; at++) {
        if (*at == *open)
            depth++;
        else if (*at == closer && at[-1] != '-' && --depth == 0)
            return at;
    }
    return NULL;
}

/* Brackets that follow no name, as in "(idle)" and "<T as Trait>::f", are the name itself. */
static bool follows_name(const char *name, const char *at)
{
    static const char word[] = "operator";
    const size_t length = sizeof word - 1;
    const bool is_operator =
        (size_t)(at - name) >= length && memcmp(at - length, word, length) == 0;

    return at > name && !strchr(" :<", at[-1]) && !is_operator;
}

static struct short_name without_insides(const char *name, char opener, char closer)
{
    struct short_name out = { "" };
    const char *copied = name;

    for (const char *at = strchr(name, opener); at; at = strchr(at + 1, opener)) {
        const char *end = follows_name(name, at) ? closing_bracket(at, closer) : NULL;
        if (!end || end - at <= 2)
            continue;
        text_append(out.text, sizeof out.text, "%.*s%s", (int)(at + 1 - copied), copied,
                    term_glyph(TERM_GLYPH_ELLIPSIS));
        copied = end;
        at = end;
    }
    text_append(out.text, sizeof out.text, "%s", copied);
    return out;
}

struct short_name name_shortened(const char *name, int width)
{
    struct short_name out;

    if (term_text_width(name) <= width) {
        text_copy(out.text, sizeof out.text, name);
        return out;
    }
    out = without_insides(name, '(', ')');
    if (term_text_width(out.text) <= width)
        return out;

    const struct short_name plain = without_insides(without_insides(name, '<', '>').text, '(', ')');
    const char *rest = plain.text;
    while (term_text_width(rest) + (rest != plain.text) > width && strstr(rest, "::"))
        rest = strstr(rest, "::") + 2;
    text_format(out.text, sizeof out.text, "%s%s",
                rest == plain.text ? "" : term_glyph(TERM_GLYPH_ELLIPSIS), rest);
    return out;
}

struct quantity_text weight_text(enum measure measure, uint64_t weight)
{
    struct quantity_text out;

    if (measure == MEASURE_HEAP)
        return quantity_size(weight);
    if (weight >= NS_PER_S - NS_PER_MS / 2) /* %.3g would round it to 1e+03 */
        text_format(out.text, sizeof out.text, "%.2f s", (double)weight / (double)NS_PER_S);
    else
        text_format(out.text, sizeof out.text, "%.3g ms", (double)weight / (double)NS_PER_MS);
    return out;
}

const char *count_title(enum measure measure)
{
    static const char *const titles[MEASURE_COUNT] = { "Samples", "Waits", "Allocations" };

    return titles[measure];
}

struct column weight_column(enum measure measure)
{
    if (measure == MEASURE_HEAP)
        return (struct column){ "bytes", "Bytes", COLUMN_BYTES, false };
    return (struct column){ "seconds", "Seconds", COLUMN_SECONDS, measure == MEASURE_CPU };
}
