#include "tests/unit/trace_fixture.h"

#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/text.h"

static const char *const phases[] = { "first", "changed", "restated", "last", "gone" };

static void append_known(struct trace_fixture *fixture, int64_t value, const char *unit)
{
    if (value != VALUE_UNKNOWN)
        text_append(fixture->records, sizeof fixture->records, " %" PRId64 "%s", value, unit);
}

static void append_power(struct trace_fixture *fixture, const struct record_power *power)
{
    text_append(fixture->records, sizeof fixture->records,
                "%" PRIu64 " %s %s:", power->time_ns / NS_PER_MS, phases[power->phase],
                power->supply);
    append_known(fixture, power->voltage_uv, "uV");
    append_known(fixture, power->current_ua, "uA");
    append_known(fixture, power->power_uw, "uW");
    append_known(fixture, power->charge_uah, "uAh");
    append_known(fixture, power->full_charge_uah, "uAh full");
    if (*power->status)
        text_append(fixture->records, sizeof fixture->records, " %s", power->status);
}

static void append_counter(struct trace_fixture *fixture, const struct record_counter *counter)
{
    double value = (double)counter->value;

    for (uint32_t i = 0; i < counter->decimals; i++)
        value /= 10;
    text_append(fixture->records, sizeof fixture->records, "%" PRIu64 " %s %s: %.12g%s",
                counter->time_ns / NS_PER_MS, phases[counter->phase], counter->name, value,
                counter->unit);
}

static void append_button(struct trace_fixture *fixture, const struct record_button *button)
{
    static const char *const actions[] = { "down", "up", "touch", "lift" };

    text_append(fixture->records, sizeof fixture->records, "%" PRIu64 " %s %" PRIu32 " '%s'",
                button->time_ns / NS_PER_MS, actions[button->action], button->code, button->key);
    append_known(fixture, button->x, "");
    append_known(fixture, button->y, "");
}

static int put(void *context, const struct record *record, struct error *err)
{
    struct trace_fixture *fixture = context;

    (void)err;
    if (record->type == RECORD_POWER)
        append_power(fixture, &record->power);
    else if (record->type == RECORD_COUNTER)
        append_counter(fixture, &record->counter);
    else if (record->type == RECORD_BUTTON)
        append_button(fixture, &record->button);
    else if (record->type == RECORD_LOSS)
        text_append(fixture->records, sizeof fixture->records, "lost %" PRIu64, record->loss.count);
    else
        return 0;
    text_append(fixture->records, sizeof fixture->records, "\n");
    return 0;
}

int trace_fixture_set_up(void **state)
{
    struct trace_fixture *fixture = calloc(1, sizeof *fixture);

    *state = fixture;
    if (!fixture)
        return -1;
    text_copy(fixture->root, sizeof fixture->root, "/tmp/pi-traces-XXXXXX");
    settings_init(&fixture->settings);
    fixture->journal.sink = (struct record_sink){ put, fixture };
    fixture->journal.start_ns = 1000 * NS_PER_S;
    fixture->tasks.journal = &fixture->journal;
    fixture->host = (struct trace_host){
        .settings = &fixture->settings,
        .journal = &fixture->journal,
        .tasks = &fixture->tasks,
        .scope = SCOPE_SYSTEM,
        .root = fixture->root,
    };
    return mkdtemp(fixture->root) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

int trace_fixture_tear_down(void **state)
{
    struct trace_fixture *fixture = *state;
    const int result = nftw(fixture->root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

    if (fixture->trace)
        fixture->ops->close(fixture->trace);
    tasks_deinit(&fixture->tasks);
    free(fixture);
    return result;
}

static void make_path(const struct trace_fixture *fixture, const char *path, char out[PATH_MAX])
{
    text_format(out, PATH_MAX, "%s%s", fixture->root, path);
    for (char *slash = strchr(out + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(out, S_IRWXU);
        *slash = '/';
    }
}

void fixture_write(const struct trace_fixture *fixture, const char *path, const char *text)
{
    char whole[PATH_MAX];

    make_path(fixture, path, whole);
    FILE *file = fopen(whole, "we");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

void fixture_attributes(const struct trace_fixture *fixture, const char *folder, const char *list)
{
    while (*list) {
        const int name_length = (int)strcspn(list, "=");
        const char *value = list + name_length + 1;
        const int value_length = (int)strcspn(value, ",");
        char path[PATH_MAX];
        char text[128];

        text_format(path, sizeof path, "%s/%.*s", folder, name_length, list);
        text_format(text, sizeof text, "%.*s\n", value_length, value);
        fixture_write(fixture, path, text);
        list = value + value_length + (value[value_length] == ',');
    }
}

void fixture_link(const struct trace_fixture *fixture, const char *path, const char *target)
{
    char whole[PATH_MAX];

    make_path(fixture, path, whole);
    assert_int_equal(symlink(target, whole), 0);
}

bool fixture_open(struct trace_fixture *fixture, const struct trace_ops *ops)
{
    bool fatal = false;

    fixture->ops = ops;
    fixture->trace = ops->open(&fixture->host, &fatal, &fixture->err);
    assert_false(fatal);
    return fixture->trace != NULL;
}

const char *fixture_read(struct trace_fixture *fixture, enum trace_moment moment, uint64_t time_ms)
{
    const uint64_t now_ns = fixture->journal.start_ns + time_ms * NS_PER_MS;

    fixture->records[0] = '\0';
    assert_true(fixture->ops->read(fixture->trace, moment, now_ns) > now_ns);
    assert_false(fixture->journal.failed);
    return fixture->records;
}
