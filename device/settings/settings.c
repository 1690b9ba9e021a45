#include "device/settings/settings.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"
#include "device/settings/settings_line.h"

static const char *const on_words[] = { "on", "yes", "true", "1", "y", "enabled", NULL };
static const char *const off_words[] = { "off", "no", "false", "0", "n", "disabled", "none", NULL };

static char plain_letter(char letter)
{
    return letter == '_' || letter == ' ' ? '-' : (char)tolower((unsigned char)letter);
}

const struct setting *settings_find(const char *name)
{
    for (size_t i = 0; i < settings_count(); i++) {
        const char *known = settings_at(i)->name;
        size_t at = 0;
        while (known[at] && known[at] == plain_letter(name[at]))
            at++;
        if (!known[at] && !name[at])
            return settings_at(i);
    }
    return NULL;
}

void settings_init(struct settings *settings)
{
    struct error unused;

    memset(settings, 0, sizeof *settings);
    for (size_t i = 0; i < settings_count(); i++)
        settings_set(settings, settings_at(i), settings_at(i)->initial, &unused);
}

/* The word's index, or -1. */
static int index_among(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++) {
        if (strcasecmp(words[i], word) == 0)
            return i;
    }
    return -1;
}

static int parse_switch(const struct setting *setting, const char *text, bool *value,
                        struct error *err)
{
    if (index_among(on_words, text) < 0 && index_among(off_words, text) < 0)
        return error_set(err, "%s '%s' is not valid; give on or off", setting->name, text);
    *value = index_among(on_words, text) >= 0;
    return 0;
}

static int parse_number(const struct setting *setting, const char *text, uint32_t *value,
                        struct error *err)
{
    uint64_t number = 0;
    bool valid = quantity_parse_count(text, &number);

    if (setting->check && setting->check(text, err) < 0)
        return -1;
    /* "10ms" and "2s" say the same as a bare count of milliseconds. */
    if (!valid && strcmp(setting->placeholder, "MS") == 0 && strpbrk(text, "sS") &&
        quantity_parse_time(text, &number)) {
        valid = number % NS_PER_MS == 0;
        number /= NS_PER_MS;
    }
    if (!valid || number < setting->min || number > setting->max)
        return error_set(err,
                         "%s '%s' is not valid; give a whole number from %" PRIu64 " to %" PRIu64,
                         setting->name, text, setting->min, setting->max);
    *value = (uint32_t)number;
    return 0;
}

static int parse_choice(const struct setting *setting, const char *text, uint32_t *value,
                        struct error *err)
{
    const int index = index_among(setting->choices, text);

    if (index >= 0) {
        *value = (uint32_t)index;
        return 0;
    }
    error_set(err, "%s '%s' is not valid; give one of:", setting->name, text);
    for (const char *const *choice = setting->choices; *choice; choice++)
        text_append(err->message, sizeof err->message, " %s", *choice);
    return -1;
}

static int parse_amount(const struct setting *setting, const char *text, uint64_t *value,
                        struct error *err)
{
    const bool is_time = setting->type == SETTING_TIME;
    uint64_t amount = 0;

    if (*text && index_among(off_words, text) < 0) {
        const bool valid =
            is_time ? quantity_parse_time(text, &amount) : quantity_parse_size(text, &amount);
        if (is_time && (!valid || amount < setting->min))
            return error_set(err, "%s '%s' is not valid; give a time such as 250ms, 5s or 2m",
                             setting->name, text);
        if (!valid || amount < setting->min)
            return error_set(err, "%s '%s' is not valid; give a size of %s or more, such as 20M",
                             setting->name, text, quantity_size(setting->min).text);
    }
    *value = amount;
    return 0;
}

/* No shell does this for a file, the menu or --dir=~/x. False when the result is too long. */
static bool expand_home(const struct setting *setting, const char *text, struct setting_text *out)
{
    const char *home = setting->is_path ? getenv("HOME") : NULL;
    bool fits = true;

    out->text[0] = '\0';
    for (const char *at = text; *at && fits; at++) {
        const bool starts_path =
            at == text || at[-1] == '\n' || (at[-1] == '=' && strchr(setting->placeholder, '='));
        if (home && *home && starts_path && *at == '~' && strchr("/\n", at[1]))
            fits = text_append(out->text, sizeof out->text, "%s", home);
        else
            fits = text_append(out->text, sizeof out->text, "%c", *at);
    }
    return fits;
}

static bool has_item(const char *list, const char *text)
{
    struct setting_text item;

    while (settings_next_item(&list, &item)) {
        if (strcmp(item.text, text) == 0)
            return true;
    }
    return false;
}

static int parse_text(const struct setting *setting, const char *text, char *value,
                      struct error *err)
{
    struct setting_text expanded;
    struct setting_text item;

    if (!expand_home(setting, text, &expanded))
        return error_set(err, "%s is too long; use at most %d bytes", setting->name,
                         SETTING_TEXT_BYTES - 1);
    if (strpbrk(text, setting->type == SETTING_LIST ? "\r" : "\r\n"))
        return error_set(err, "%s contains a line break; remove it", setting->name);
    for (const char *list = text; settings_next_item(&list, &item);) {
        if (setting->check && setting->check(item.text, err) < 0)
            return -1;
        if (!settings_line_can_hold(setting, item.text))
            return error_set(err, "%s has both kinds of quote before a '#' or ';'; remove one",
                             setting->name);
    }
    value[0] = '\0';
    for (const char *list = expanded.text; settings_next_item(&list, &item);) {
        if (!has_item(value, item.text))
            text_append(value, SETTING_TEXT_BYTES, "%s%s", value[0] ? "\n" : "", item.text);
    }
    return 0;
}

static int parse_value(const struct setting *setting, const char *text, void *value,
                       struct error *err)
{
    switch (setting->type) {
    case SETTING_SWITCH:
        return parse_switch(setting, text, value, err);
    case SETTING_NUMBER:
        return parse_number(setting, text, value, err);
    case SETTING_CHOICE:
        return parse_choice(setting, text, value, err);
    case SETTING_TIME:
    case SETTING_SIZE:
        return parse_amount(setting, text, value, err);
    case SETTING_TEXT:
    case SETTING_LIST:
        break;
    }
    return parse_text(setting, text, value, err);
}

int settings_set(struct settings *settings, const struct setting *setting, const char *text,
                 struct error *err)
{
    void *value = (uint8_t *)settings + setting->offset;

    if (parse_value(setting, text, value, err) < 0)
        return -1;
    for (size_t i = 0; setting->page == PAGE_TARGET && *text && i < settings_count(); i++) {
        const struct setting *other = settings_at(i);
        if (other->page == PAGE_TARGET && other != setting)
            *((char *)settings + other->offset) = '\0';
    }
    return 0;
}

int settings_add(struct settings *settings, const struct setting *setting, const char *text,
                 struct error *err)
{
    char joined[SETTING_TEXT_BYTES + 1];
    const struct setting_text old = settings_get(settings, setting);

    if (setting->type != SETTING_LIST || !old.text[0] || !*text)
        return settings_set(settings, setting, text, err);
    if (has_item(old.text, text))
        return 0;
    text_format(joined, sizeof joined, "%s\n%s", old.text, text);
    return settings_set(settings, setting, joined, err);
}

/* In the largest unit that loses nothing. */
static void format_amount(struct setting_text *out, enum setting_type type, uint64_t amount)
{
    static const struct {
        enum setting_type type;
        uint64_t scale;
        const char *suffix;
    } units[] = {
        { SETTING_TIME, 3600 * NS_PER_S, "h" },
        { SETTING_TIME, 60 * NS_PER_S, "m" },
        { SETTING_TIME, NS_PER_S, "s" },
        { SETTING_TIME, NS_PER_MS, "ms" },
        { SETTING_TIME, NS_PER_US, "us" },
        { SETTING_SIZE, 1 << 30, "G" },
        { SETTING_SIZE, 1 << 20, "M" },
        { SETTING_SIZE, 1 << 10, "K" },
        { SETTING_SIZE, 1, "" },
    };

    text_copy(out->text, sizeof out->text, "off");
    for (size_t i = 0; amount > 0 && i < COUNT_OF(units); i++) {
        if (units[i].type != type)
            continue;
        text_format(out->text, sizeof out->text, "%" PRIu64 "%s", amount / units[i].scale,
                    units[i].suffix);
        if (amount % units[i].scale == 0)
            return;
    }
}

struct setting_text settings_get(const struct settings *settings, const struct setting *setting)
{
    const void *value = (const uint8_t *)settings + setting->offset;
    struct setting_text out;

    switch (setting->type) {
    case SETTING_SWITCH:
        text_copy(out.text, sizeof out.text, *(const bool *)value ? "on" : "off");
        break;
    case SETTING_NUMBER:
        text_format(out.text, sizeof out.text, "%" PRIu32, *(const uint32_t *)value);
        break;
    case SETTING_CHOICE:
        text_copy(out.text, sizeof out.text, setting->choices[*(const uint32_t *)value]);
        break;
    case SETTING_TIME:
    case SETTING_SIZE:
        format_amount(&out, setting->type, *(const uint64_t *)value);
        break;
    case SETTING_TEXT:
    case SETTING_LIST:
        text_copy(out.text, sizeof out.text, value);
        break;
    }
    return out;
}

bool settings_next_item(const char **list, struct setting_text *item)
{
    *list += strspn(*list, "\n");

    const size_t length = strcspn(*list, "\n");
    text_format(item->text, sizeof item->text, "%.*s", (int)length, *list);
    *list += length;
    return length > 0;
}

size_t settings_parse_pids(const char *text, uint32_t pids[SETTINGS_MOST_PIDS])
{
    struct setting_text copy;
    char *rest = NULL;
    size_t count = 0;

    text_copy(copy.text, sizeof copy.text, text);
    /* Blanks separate too, so that the output of pidof can be given as it is. */
    for (const char *word = strtok_r(copy.text, ", ", &rest); word;
         word = strtok_r(NULL, ", ", &rest)) {
        uint64_t pid = 0;
        size_t at = 0;
        if (!quantity_parse_count(word, &pid) || pid == 0 || pid > INT32_MAX)
            return 0;
        while (at < count && pids[at] != pid)
            at++;
        if (at == SETTINGS_MOST_PIDS)
            return 0;
        pids[at] = (uint32_t)pid;
        count = MAX_OF(count, at + 1);
    }
    return count;
}
