#include "analyzer/ui/load_kinds.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"

enum {
    PRIORITIES_LISTED = 16
};

/* "20, 15 at 3.0 s": the priority at the start of the selection, and each change within it. */
static void put_priorities(struct table *table, const struct ui *ui, uint32_t thread)
{
    const struct series *series = profile_priorities(ui->profile, thread);
    const struct time_range range = axis_selected(ui);
    char text[512] = "";
    double shown = NAN;
    size_t changes = 0;

    for (size_t i = 0; series && i < series->points.count; i++) {
        const struct point *point = &series->points.items[i];
        if (point->time_ns >= range.to_ns)
            break;
        if (isnan(point->value) || point->value == shown)
            continue;
        if (point->time_ns <= range.from_ns || isnan(shown))
            text_format(text, sizeof text, "%.0f", point->value);
        else if (++changes <= PRIORITIES_LISTED)
            text_append(text, sizeof text, ", %.0f at %.1f s", point->value,
                        (double)point->time_ns / (double)NS_PER_S);
        shown = point->value;
    }
    if (changes > PRIORITIES_LISTED)
        text_append(text, sizeof text, " and %zu more", changes - PRIORITIES_LISTED);
    table_put_format(table, "%s", text);
}

static void put_thread(struct table *table, const struct ui *ui, uint32_t id)
{
    const struct thread *thread = profile_thread(ui->profile, id);
    const struct process *process = profile_process(ui->profile, thread->process);

    table_put_text(table, process->name);
    table_put_integer(table, (int32_t)thread->tid);
    table_put_integer(table, (int32_t)process->pid);
    put_priorities(table, ui, id);
}

static void put_process(struct table *table, const struct ui *ui, uint32_t id)
{
    table_put_integer(table, (int32_t)profile_process(ui->profile, id)->pid);
}

static void put_binary(struct table *table, const struct ui *ui, uint32_t id)
{
    table_put_text(table, profile_binary(ui->profile, id)->path);
}

static void put_function(struct table *table, const struct ui *ui, uint32_t id)
{
    const struct function *function = profile_function(ui->profile, id);
    const struct binary *binary = profile_binary(ui->profile, function->binary);

    table_put_text(table, binary->name);
    if (function->address != 0)
        table_put_unsigned(table, function->address);
    else
        table_put_empty(table);
    table_put_text(table, binary->path);
}

static const struct column thread_columns[] = {
    { "process", "Process", COLUMN_TEXT, false },
    { "tid", "TID", COLUMN_ID, false },
    { "pid", "PID", COLUMN_ID, true },
    { "priorities", "Priority", COLUMN_TEXT, false },
};
static const struct column process_columns[] = { { "pid", "PID", COLUMN_ID, false } };
static const struct column binary_columns[] = { { "path", "Path", COLUMN_TEXT, true } };
static const struct column function_columns[] = {
    { "binary", "Binary", COLUMN_TEXT, false },
    { "address", "Address", COLUMN_ADDRESS, true },
    { "path", "Path", COLUMN_TEXT, true },
};

const struct load_kind load_by_threads = { BY_THREAD,
                                           { "thread", "Thread", COLUMN_TEXT, false },
                                           thread_columns,
                                           COUNT_OF(thread_columns),
                                           put_thread };
const struct load_kind load_by_processes = { BY_PROCESS,
                                             { "process", "Process", COLUMN_TEXT, false },
                                             process_columns,
                                             COUNT_OF(process_columns),
                                             put_process };
const struct load_kind load_by_cpus = {
    BY_CPU, { "cpu", "CPU", COLUMN_TEXT, false }, NULL, 0, NULL
};
const struct load_kind load_by_binaries = { BY_BINARY,
                                            { "binary", "Binary", COLUMN_TEXT, false },
                                            binary_columns,
                                            COUNT_OF(binary_columns),
                                            put_binary };
const struct load_kind load_by_functions = { BY_FUNCTION,
                                             { "function", "Function", COLUMN_TEXT, false },
                                             function_columns,
                                             COUNT_OF(function_columns),
                                             put_function };
