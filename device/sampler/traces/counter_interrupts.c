/* The rate of each interrupt line, over all CPUs. A line that never fires is left out. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "device/sampler/traces/counter_source.h"
#include "device/sampler/traces/sensor.h"

struct interrupt_line {
    uint32_t count; /* it wraps, as the kernel's do */
    bool is_listed;
    bool was_listed;
};

struct interrupts {
    uint32_t interval_ms;
    int fd;
    struct buffer text;
    struct string_pool names;
    ARRAY(struct interrupt_line) lines; /* in the order of `names` */
    uint64_t heading_hash;
    uint64_t read_at_ns;
};

/* One reading of the file. */
struct round {
    struct counter_table *table;
    size_t cpus;
    bool is_comparable; /* with the one before: only online CPUs have a column */
    uint64_t since_ns;
    uint64_t now_ns;
};

/* " 27:  120  4  GIC-0  30 Level   arch_timer" gives "irq 27 arch_timer", and
 * "IPI0:  7  9   Rescheduling interrupts" gives "irq IPI0 Rescheduling interrupts". */
static bool parse_line(char *line, size_t cpus, char name[SENSOR_NAME_BYTES], uint32_t *count)
{
    char *at = strchr(line, ':');

    if (!at)
        return false;
    *at++ = '\0';
    *count = 0;
    for (size_t i = 0; i < cpus; i++)
        *count += (uint32_t)strtoull(at, &at, 10);

    const char *label = text_trim(line);
    const char *users = text_trim(at);
    for (const char *gap = strstr(users, "  "); gap; gap = strstr(users, "  "))
        users = gap + strspn(gap, " ");
    text_format(name, SENSOR_NAME_BYTES, "irq %s%s%s", label, *users ? " " : "", users);
    return true;
}

static void set_rate(const struct interrupts *interrupts, const struct round *round,
                     const char *name, uint32_t count)
{
    const bool is_slow = interrupts->interval_ms > 1000;
    const double per_second =
        (double)count * (double)NS_PER_S / (double)(round->now_ns - round->since_ns);
    struct record_counter reading = { .name = name, .unit = "/s", .decimals = is_slow ? 3 : 0 };

    if (!counter_table_has(round->table, name)) {
        if (count == 0)
            return;
        if (journal_time(round->table->journal, round->since_ns) >
            interrupts->interval_ms * NS_PER_MS / 2)
            counter_table_set(round->table, reading); /* it was silent from the start */
    }
    reading.time_ns = round->since_ns;
    reading.value = (int64_t)(per_second * (is_slow ? 1000 : 1) + 0.5);
    counter_table_set(round->table, reading);
}

static void take_line(struct interrupts *interrupts, const struct round *round, char *text)
{
    char name[SENSOR_NAME_BYTES];
    uint32_t count = 0;

    if (!parse_line(text, round->cpus, name, &count))
        return;
    const uint32_t number = string_pool_add(&interrupts->names, name);
    if (number == 0 || (number > interrupts->lines.count && !ARRAY_PUSH(&interrupts->lines))) {
        journal_fail_memory(round->table->journal);
        return;
    }

    struct interrupt_line *line = &interrupts->lines.items[number - 1];
    const uint32_t fired = count - line->count;
    /* More than that means a count that started again. */
    if (line->was_listed && round->is_comparable && fired <= INT32_MAX)
        set_rate(interrupts, round, name, fired);
    line->count = count;
    line->is_listed = true;
}

static void end_unlisted(struct interrupts *interrupts, const struct round *round)
{
    for (uint32_t i = 0; i < interrupts->lines.count; i++) {
        struct interrupt_line *line = &interrupts->lines.items[i];
        if (line->was_listed && !line->is_listed)
            counter_table_set(round->table, (struct record_counter){
                                                .time_ns = round->since_ns,
                                                .name = string_pool_text(&interrupts->names, i + 1),
                                                .value = VALUE_UNKNOWN,
                                            });
        line->was_listed = line->is_listed;
        line->is_listed = false;
    }
}

static void read_interrupts(void *state, struct counter_table *table, uint64_t now_ns)
{
    struct interrupts *interrupts = state;
    struct round round = { .table = table, .since_ns = interrupts->read_at_ns, .now_ns = now_ns };
    char *rest = NULL;

    if (!trace_rate_is_due(interrupts->interval_ms, round.since_ns, now_ns) ||
        !sensor_read_all(interrupts->fd, &interrupts->text))
        return;
    char *heading = strtok_r((char *)interrupts->text.bytes, "\n", &rest);
    if (!heading)
        return;
    heading = text_trim(heading);
    for (const char *cpu = strstr(heading, "CPU"); cpu; cpu = strstr(cpu + 1, "CPU"))
        round.cpus++;
    const uint64_t heading_hash = hash_bytes(heading, strlen(heading));
    round.is_comparable = heading_hash == interrupts->heading_hash;
    interrupts->heading_hash = heading_hash;
    interrupts->read_at_ns = now_ns;

    for (char *line = strtok_r(NULL, "\n", &rest); line && !table->journal->failed;
         line = strtok_r(NULL, "\n", &rest))
        take_line(interrupts, &round, line);
    end_unlisted(interrupts, &round);
}

static int open_interrupts(void *state, const struct trace_host *host, struct error *err)
{
    struct interrupts *interrupts = state;

    (void)err;
    interrupts->interval_ms = host->settings->counter_interval_ms;
    interrupts->fd = host->settings->counters ? sensor_open("%s/proc/interrupts", host->root) : -1;
    /* Containers mask it with an empty file. */
    return sensor_read_all(interrupts->fd, &interrupts->text);
}

static void close_interrupts(void *state)
{
    struct interrupts *interrupts = state;

    file_close(&interrupts->fd);
    buffer_deinit(&interrupts->text);
    string_pool_deinit(&interrupts->names);
    ARRAY_DEINIT(&interrupts->lines);
}

static void describe_interrupts(const void *state, char *out, size_t size)
{
    (void)state;
    text_append(out, size, "interrupts");
}

const struct counter_source interrupt_counters = {
    sizeof(struct interrupts), open_interrupts,     read_interrupts,
    close_interrupts,          describe_interrupts,
};
