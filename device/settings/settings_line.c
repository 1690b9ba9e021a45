#include "device/settings/settings_line.h"

#include <ctype.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

/* The curly ones come with text that passed through a word processor. */
static const struct quote {
    const char *open;
    const char *close;
} quotes[] = {
    { "\"", "\"" },
    { "'", "'" },
    { "\xe2\x80\x9c", "\xe2\x80\x9d" },
    { "\xe2\x80\x98", "\xe2\x80\x99" },
};

static bool starts_comment(const char *text)
{
    return *text == '#' || *text == ';';
}

static const struct quote *opening_quote(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(quotes); i++) {
        if (text_starts_with(text, quotes[i].open))
            return &quotes[i];
    }
    return NULL;
}

/* The value ends at the first closing quote that only a comment follows. */
static int parse_quoted(char *text, const struct quote *quote, struct settings_line *out,
                        struct error *err)
{
    char *value = text + strlen(quote->open);

    for (char *end = strstr(value, quote->close); end; end = strstr(end + 1, quote->close)) {
        const char *rest = end + strlen(quote->close);
        rest += strspn(rest, " \t");
        if (*rest == '\0' || starts_comment(rest)) {
            *end = '\0';
            out->value = value;
            out->comment = rest;
            return 0;
        }
    }
    return error_set(err, "the value of %s has no closing quote at its end; add one",
                     out->setting->name);
}

/* In a text, a comment needs a blank before it, as '#' is at home in a prefix. */
static int parse_bare(char *text, struct settings_line *out, struct error *err)
{
    const bool is_text = out->setting->type == SETTING_TEXT || out->setting->type == SETTING_LIST;
    char *at = text;

    if (starts_comment(text) && (!is_text || isblank((unsigned char)text[1]))) {
        out->comment = text;
        return 0;
    }
    while (*at && !(isblank((unsigned char)*at) && starts_comment(at + 1)))
        at++;
    /* "take #2" and "run #_" are names as likely as not, and a cut name overwrites a recording. */
    if (is_text && *at && at[1] == '#' && strchr("0123456789_-.", at[2]))
        return error_set(err, "in %s, '%.20s' may be a comment or not; put the value in quotes",
                         out->setting->name, at + 1);
    if (*at) {
        *at = '\0';
        out->comment = at + 1;
    }
    out->value = text_trim(text);
    return 0;
}

static char *skip_section(char *line)
{
    char *end = *line == '[' ? strchr(line, ']') : NULL;

    return end ? text_trim(end + 1) : line;
}

int settings_line_parse(char *line, struct settings_line *out, struct error *err)
{
    *out = (struct settings_line){ .value = "", .comment = "" };
    line = skip_section(text_trim(line));
    if (*line == '\0' || starts_comment(line))
        return 0;

    char *equals = strpbrk(line, "=:");
    if (!equals)
        return error_set(err, "'%.60s' has no '='; write key = value, or start a comment with #",
                         line);
    *equals = '\0';
    const char *key = text_trim(line);
    out->setting = settings_find(key + strspn(key, "-"));
    if (!out->setting)
        return error_set(err, "there is no setting '%.60s'; 'piprof --help' lists them", key);

    char *text = text_trim(equals + 1);
    const struct quote *quote = opening_quote(text);
    return quote ? parse_quoted(text, quote, out, err) : parse_bare(text, out, err);
}

static void put_text(struct buffer *out, const char *text)
{
    buffer_put(out, text, strlen(text));
}

static bool reads_back(const struct setting *setting, const char *quote, const char *value,
                       const char *comment)
{
    char line[SETTING_TEXT_BYTES + 64];
    struct settings_line parsed;
    struct error unused;

    text_format(line, sizeof line, "%s = %s%s%s  %.3s", setting->name, quote, value, quote,
                *comment ? comment : "# a");
    return settings_line_parse(line, &parsed, &unused) == 0 && strcmp(parsed.value, value) == 0;
}

bool settings_line_can_hold(const struct setting *setting, const char *value)
{
    return reads_back(setting, "", value, "") || reads_back(setting, "\"", value, "") ||
           reads_back(setting, "'", value, "");
}

static void put_line(const struct setting *setting, const char *value, const char *comment,
                     struct buffer *out)
{
    const char *quote = "";

    if (*value ? !reads_back(setting, "", value, comment) : *comment != '\0')
        quote = reads_back(setting, "\"", value, comment) ? "\"" : "'";
    put_text(out, setting->name);
    put_text(out, *value || *quote ? " = " : " =");
    put_text(out, quote);
    put_text(out, value);
    put_text(out, quote);
    put_text(out, *comment ? "  " : "");
    put_text(out, comment);
    put_text(out, "\n");
}

void settings_line_format(const struct settings *settings, const struct setting *setting,
                          const char *comment, struct buffer *out)
{
    const struct setting_text value = settings_get(settings, setting);
    const char *list = value.text;
    struct setting_text item;

    settings_next_item(&list, &item);
    put_line(setting, item.text, comment, out);
    while (settings_next_item(&list, &item))
        put_line(setting, item.text, "", out);
}
