/* The numbers in the files that the user names. Each is opened afresh for every reading, since a
 * program may well replace its file to change it. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/text.h"
#include "device/sampler/named_file.h"
#include "device/sampler/traces/counter_source.h"
#include "device/sampler/traces/sensor.h"

enum {
    MOST_DECIMALS = 18
};

struct user_counter {
    char name[SENSOR_NAME_BYTES];
    struct named_file file;
};

struct user_list {
    ARRAY(struct user_counter) counters;
};

static bool append_digit(int64_t *value, int digit)
{
    int64_t longer = 0;

    if (__builtin_mul_overflow(*value, 10, &longer) ||
        __builtin_add_overflow(longer, digit, &longer))
        return false;
    *value = longer;
    return true;
}

static bool apply_exponent(struct record_counter *reading, long exponent)
{
    for (; exponent > 0 && reading->value != 0; exponent--) {
        if (reading->decimals > 0)
            reading->decimals--;
        else if (!append_digit(&reading->value, 0))
            return false;
    }
    for (; exponent < 0 && reading->value != 0; exponent++) {
        if (reading->decimals < MOST_DECIMALS)
            reading->decimals++;
        else
            reading->value /= 10;
    }
    return true;
}

static bool parse_decimal(const char *at, struct record_counter *reading)
{
    for (; isdigit((unsigned char)*at); at++) {
        if (!append_digit(&reading->value, *at - '0'))
            return false;
    }
    if (*at == '.') {
        for (at++; isdigit((unsigned char)*at); at++)
            reading->decimals +=
                reading->decimals < MOST_DECIMALS && append_digit(&reading->value, *at - '0');
    }
    /* "1,234" has two meanings, and 1 is neither. */
    if (*at == ',' && isdigit((unsigned char)at[1]))
        return false;
    return tolower((unsigned char)*at) != 'e' || apply_exponent(reading, strtol(at + 1, NULL, 10));
}

/* The digits of "cpu0" or "eth1" are part of a word. */
static const char *find_number(const char *text)
{
    for (const char *at = text; *at; at++) {
        const char *digits = at + (*at == '-');
        if (isdigit((unsigned char)digits[*digits == '.']))
            return at;
        while (isalpha((unsigned char)*at) && (isalnum((unsigned char)at[1]) || at[1] == '_'))
            at += 1 + strspn(at + 2, "0123456789_");
    }
    return NULL;
}

/* The first number in the text, kept exactly: "42", "-0.5", "temp=48.3'C", "1e-3", "0x1f". */
static bool parse_reading(const char *text, struct record_counter *reading)
{
    const char *at = find_number(text);

    if (!at)
        return false;
    const bool is_negative = *at == '-';
    at += is_negative;
    if (strncasecmp(at, "0x", 2) == 0) {
        errno = 0;
        reading->value = strtoll(at, NULL, 16);
        if (errno != 0)
            return false;
    } else if (!parse_decimal(at, reading)) {
        return false;
    }
    if (is_negative)
        reading->value = -reading->value;
    return true;
}

static void read_counter(const struct user_counter *counter, struct counter_table *table,
                         uint64_t now_ns)
{
    struct record_counter reading = { .time_ns = now_ns, .name = counter->name, .unit = "" };
    char text[256];
    int fd = named_file_open(&counter->file, NAMED_REGULAR);
    const bool exists = fd >= 0;
    const bool has_text = sensor_read(fd, text, sizeof text);

    file_close(&fd);
    /* A file that is being rewritten is empty for a moment. */
    if (exists && !has_text)
        return;
    if (!parse_reading(text, &reading))
        reading.value = VALUE_UNKNOWN;
    if (exists && reading.value == VALUE_UNKNOWN)
        journal_notice(table->journal, "counter %s: %s holds no number such as 42 or -1234.5",
                       counter->name, counter->file.path);
    counter_table_set(table, reading);
}

static void read_all(void *state, struct counter_table *table, uint64_t now_ns)
{
    const struct user_list *list = state;

    for (size_t i = 0; i < list->counters.count; i++)
        read_counter(&list->counters.items[i], table, now_ns);
}

static int add_counter(struct user_list *list, const struct trace_host *host, char *item,
                       struct error *err)
{
    struct user_counter *counter = ARRAY_PUSH(&list->counters);
    char *path = strchr(item, '=');

    if (!counter)
        return error_no_memory(err);
    *path = '\0';
    text_copy(counter->name, sizeof counter->name, text_trim(item));
    if (named_file_init(&counter->file, text_trim(path + 1), err) < 0)
        return error_prefix(err, "counter %s", counter->name);
    for (const struct user_counter *other = list->counters.items; other < counter; other++) {
        if (strcmp(other->name, counter->name) == 0)
            return error_set(err, "two counters are named %s; rename one", counter->name);
    }

    int fd = named_file_open(&counter->file, NAMED_REGULAR);
    if (fd < 0 && named_file_explain(&counter->file, NAMED_REGULAR, host->journal, err) < 0)
        return error_prefix(err, "counter %s", counter->name);
    file_close(&fd);
    return 0;
}

static int open_all(void *state, const struct trace_host *host, struct error *err)
{
    struct user_list *list = state;
    struct setting_text item;

    for (const char *items = host->settings->counter_list; settings_next_item(&items, &item);) {
        if (add_counter(list, host, item.text, err) < 0)
            return -1;
    }
    return list->counters.count > 0;
}

static void close_all(void *state)
{
    struct user_list *list = state;

    for (size_t i = 0; i < list->counters.count; i++)
        named_file_deinit(&list->counters.items[i].file);
    ARRAY_DEINIT(&list->counters);
}

static void describe_all(const void *state, char *out, size_t size)
{
    const struct user_list *list = state;

    for (size_t i = 0; i < list->counters.count; i++)
        text_append(out, size, "%s%s", i > 0 ? ", " : "", list->counters.items[i].name);
}

const struct counter_source user_counters = {
    sizeof(struct user_list), open_all, read_all, close_all, describe_all,
};
