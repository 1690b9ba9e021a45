#include "analyzer/model/labels.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "analyzer/model/output_file.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/sorted.h"
#include "base/text.h"
#include "base/text_lines.h"

#define LABELS_SUFFIX ".labels"

enum {
    MAX_FILE_BYTES = 4 << 20,
    MAX_KEY_MAPPINGS = 1 << 14,
};

typedef int (*line_parser)(struct profile *profile, char *line, struct error *err);

/* Gives `parse` each line that is neither blank nor a comment. */
static int read_lines(struct profile *profile, const char *path, line_parser parse,
                      struct error *err)
{
    struct buffer content = { 0 };
    struct text_lines lines;
    int fd = file_open_regular(path);
    int result = 0;

    if (fd < 0 || file_read_all(fd, MAX_FILE_BYTES, &content) < 0)
        result = error_set(err, "cannot read %s: %s; name a text file of at most 4 MB", path,
                           errno == EINVAL ? "it is not a regular file" : strerror(errno));
    else if (!text_lines_init(&lines, &content))
        result = error_no_memory(err);
    for (char *line = NULL; result == 0 && (line = text_lines_next(&lines));) {
        line = text_trim(line);
        if (*line != '\0' && *line != '#' && *line != ';' && parse(profile, line, err) < 0)
            result = error_prefix(err, "%s, line %zu", path, lines.number);
    }
    file_close(&fd);
    buffer_deinit(&content);
    return result == 0 && profile->failed ? error_no_memory(err) : result;
}

static char *unquote(char *text)
{
    text = text_trim(text);

    const size_t length = strlen(text);
    if (length < 2 || (text[0] != '"' && text[0] != '\'') || text[length - 1] != text[0])
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

/* A '#' between blanks starts a comment, so that keys can still be called "#" or "Key #2". */
static char *without_comment(char *name)
{
    name = text_trim(name);
    const char *closing = *name == '"' || *name == '\'' ? strchr(name + 1, *name) : NULL;

    for (char *at = strchr(closing ? closing : name, '#'); at; at = strchr(at + 1, '#')) {
        if (at > name && isblank((unsigned char)at[-1]) && isblank((unsigned char)at[1])) {
            *at = '\0';
            break;
        }
    }
    return name;
}

static bool parse_code(const char *text, uint32_t *code)
{
    char *end = NULL;
    const int base = strncasecmp(text, "0x", 2) == 0 ? 16 : 10;
    const unsigned long long value = strtoull(text, &end, base);

    *code = (uint32_t)value;
    return isdigit((unsigned char)text[0]) && *end == '\0' && value <= UINT32_MAX;
}

static int parse_key_mapping(struct profile *profile, char *line, struct error *err)
{
    char *separator = strchr(line, '=');

    if (!separator)
        separator = strpbrk(line, ":\t ");
    if (separator)
        *separator = '\0';

    const char *key = unquote(line);
    const char *name = separator ? unquote(without_comment(separator + 1)) : "";
    if (*key == '\0' || *name == '\0')
        return error_set(err, "a key map has lines of KEY = NAME, such as 116 = Power");
    if (profile->traces.key_mappings.count == MAX_KEY_MAPPINGS)
        return error_set(err, "more than %d keys; shorten the key map", MAX_KEY_MAPPINGS);

    struct key_mapping mapping = { .name = store_text(profile, name) };
    mapping.key = parse_code(key, &mapping.code) ? "" : store_text(profile, key);
    (void)STORE_APPEND(profile, &profile->traces.key_mappings, mapping);
    return 0;
}

int profile_add_key_map(struct profile *profile, const char *path, struct error *err)
{
    struct trace_store *traces = &profile->traces;
    const size_t before = traces->key_mappings.count;

    if (read_lines(profile, path, parse_key_mapping, err) < 0) {
        traces->key_mappings.count = before;
        return -1;
    }
    if (traces->key_mappings.count == before)
        return error_set(err, "%s names no key; write lines such as 116 = Power", path);
    traces->events_changed = true;
    labels_apply(profile);
    return 0;
}

void labels_copy_key_maps(struct profile *profile, const struct profile *model)
{
    for (size_t i = 0; i < model->traces.key_mappings.count; i++) {
        struct key_mapping mapping = model->traces.key_mappings.items[i];
        mapping.key = store_text(profile, mapping.key);
        mapping.name = store_text(profile, mapping.name);
        (void)STORE_APPEND(profile, &profile->traces.key_mappings, mapping);
    }
}

/* The last mapping that fits wins. */
static const char *mapped_name(struct profile *profile, const struct stored_event *stored)
{
    const struct trace_store *traces = &profile->traces;
    const uint32_t code = stored->event.code;
    char name[32];

    if (stored->event.kind != EVENT_BUTTON)
        return stored->recorded_name;
    for (size_t i = traces->key_mappings.count; i > 0; i--) {
        const struct key_mapping *mapping = &traces->key_mappings.items[i - 1];
        if (*mapping->key ? strcasecmp(mapping->key, stored->recorded_name) == 0
                          : mapping->code == code)
            return mapping->name;
    }
    if (*stored->recorded_name)
        return stored->recorded_name;
    text_format(name, sizeof name, "key %" PRIu32, code);
    return code == 0 ? "(withheld)" : store_text(profile, name);
}

const char *event_action_name(const struct event *event)
{
    static const char *const names[] = { "key_down", "key_up", "touch_down", "touch_up" };

    if (event->kind == EVENT_MARK)
        return "mark";
    return event->action < COUNT_OF(names) ? names[event->action] : "button";
}

/* An event is known by its time, its kind, and its place among the events of that microsecond. */
static struct label label_for(struct profile *profile, size_t index)
{
    const struct event *events = profile->traces.events.items;
    const struct event *event = &events[index];
    const size_t first =
        event->time_ns > 0 ? sorted_rank(events, index, sizeof *events, event->time_ns - 1) : 0;
    char name[48];

    const size_t place = index - first + 1;
    text_copy(name, sizeof name, event_action_name(event));
    if (place > 1)
        text_append(name, sizeof name, "#%zu", place);
    return (struct label){
        .recording = event->recording,
        .time_us =
            (event->time_ns - profile_recording(profile, event->recording)->shift_ns) / NS_PER_US,
        .event = store_text(profile, name),
    };
}

static struct label *find_label(const struct trace_store *traces, const struct label *wanted)
{
    for (size_t i = traces->labels.count; i > 0; i--) {
        struct label *label = &traces->labels.items[i - 1];
        if (label->recording == wanted->recording && label->time_us == wanted->time_us &&
            strcasecmp(label->event, wanted->event) == 0)
            return label;
    }
    return NULL;
}

static int compare_events(const void *left, const void *right)
{
    const struct stored_event *a = left;
    const struct stored_event *b = right;

    if (a->event.time_ns != b->event.time_ns)
        return a->event.time_ns < b->event.time_ns ? -1 : 1;
    return a->arrival < b->arrival ? -1 : a->arrival > b->arrival;
}

void labels_apply(struct profile *profile)
{
    struct trace_store *traces = &profile->traces;

    if (!traces->events_changed ||
        !store_check(profile, ARRAY_RESERVE(&traces->events, traces->stored_events.count)))
        return;
    ARRAY_SORT(&traces->stored_events, compare_events);
    traces->events.count = traces->stored_events.count;
    for (size_t i = 0; i < traces->events.count; i++) {
        struct event *event = &traces->events.items[i];
        *event = traces->stored_events.items[i].event;
        event->name = mapped_name(profile, &traces->stored_events.items[i]);
        event->label = event->name;
        event->comment = "";
        if (traces->labels.count == 0)
            continue;

        const struct label wanted = label_for(profile, i);
        const struct label *label = find_label(traces, &wanted);
        event->label = label && *label->label ? label->label : event->name;
        event->comment = label ? label->comment : "";
    }
    traces->events_changed = false;
    profile->generation++;
}

/* A spreadsheet may put a field in quotes, and then doubles those within it. */
static const char *next_field(struct profile *profile, char **rest)
{
    if (!*rest)
        return "";
    char *field = text_trim(strsep(rest, "\t"));
    const size_t length = strlen(field);

    if (length >= 2 && field[0] == '"' && field[length - 1] == '"') {
        char *out = field;
        for (size_t i = 1; i < length - 1; i += field[i] == '"' && field[i + 1] == '"' ? 2 : 1)
            *out++ = field[i];
        *out = '\0';
    }
    return store_text(profile, field);
}

static void write_field(FILE *out, const char *text)
{
    const bool quoted = strchr(text, '"') != NULL;

    fputs(quoted ? "\t\"" : "\t", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(quoted ? "\"" : "", out);
}

static int parse_label(struct profile *profile, char *line, struct error *err)
{
    struct label label = { .recording = store_newest_number(profile) };
    const char *seconds = next_field(profile, &line);
    uint64_t time_ns = 0;

    if (seconds[0] == '#' || strcasecmp(seconds, "seconds") == 0)
        return 0; /* the heading, as a spreadsheet saves it */
    const bool timed = quantity_parse_time(seconds, &time_ns);
    label.time_us = (time_ns + NS_PER_US / 2) / NS_PER_US;
    label.event = next_field(profile, &line);
    label.label = next_field(profile, &line);
    label.comment = next_field(profile, &line);
    if (!timed || *label.event == '\0')
        return error_set(err,
                         "expected seconds (as 1.25), event, label and comment with tabs between; "
                         "mend or remove the line");
    (void)STORE_APPEND(profile, &profile->traces.labels, label);
    return 0;
}

static bool labels_path(char path[PATH_MAX], const struct stored_recording *recording)
{
    return strcmp(recording->raw_path, "-") != 0 && *recording->raw_path &&
           text_format(path, PATH_MAX, "%s" LABELS_SUFFIX, recording->raw_path);
}

void labels_load(struct profile *profile)
{
    struct stored_recording *recording = store_newest(profile);
    char path[PATH_MAX];
    struct error err;

    if (!labels_path(path, recording) || access(path, F_OK) != 0)
        return;
    if (read_lines(profile, path, parse_label, &err) < 0)
        recording->labels_problem = store_text(profile, err.message);
    profile->traces.events_changed = true;
}

static int save_labels(const struct profile *profile, uint32_t recording, struct error *err)
{
    const struct stored_recording *stored = &profile->recordings.items[recording];
    struct output_file file;
    char path[PATH_MAX];

    if (stored->labels_problem)
        return error_set(err, "%s", stored->labels_problem);
    if (!labels_path(path, stored))
        return error_set(err, "labels are kept beside a recording's file; save it and open that");
    if (output_file_open(&file, path, err) < 0)
        return -1;
    fputs("# seconds\tevent\tlabel\tcomment\n", file.stream);
    for (size_t i = 0; i < profile->traces.labels.count; i++) {
        const struct label *label = &profile->traces.labels.items[i];
        if (label->recording != recording || (!*label->label && !*label->comment))
            continue;
        fprintf(file.stream, "%" PRIu64 ".%06" PRIu64, label->time_us / 1000000,
                label->time_us % 1000000);
        write_field(file.stream, label->event);
        write_field(file.stream, label->label);
        write_field(file.stream, label->comment);
        fputc('\n', file.stream);
    }
    return output_file_finish(&file, true, err);
}

int profile_label_event(struct profile *profile, size_t index, const char *label,
                        const char *comment, struct error *err)
{
    struct trace_store *traces = &profile->traces;
    struct label edited = label_for(profile, index);

    edited.label = "";
    edited.comment = "";
    if (!find_label(traces, &edited) && !STORE_APPEND(profile, &traces->labels, edited))
        return error_no_memory(err);

    struct label *kept = find_label(traces, &edited);
    const struct label before = *kept;
    kept->label = store_text(profile, label);
    kept->comment = store_text(profile, comment);
    if (save_labels(profile, edited.recording, err) < 0) {
        *kept = before;
        return -1;
    }
    traces->events_changed = true;
    labels_apply(profile);
    return 0;
}
