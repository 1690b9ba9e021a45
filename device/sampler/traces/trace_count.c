/* The "count" trace: calls of functions in unmodified binaries, and system calls, for each thread
 * and each tenth of a second. Hits are taken in step with the task events, so that each goes to the
 * program that the thread ran then. */
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "device/sampler/traces/count_events.h"
#include "device/sampler/traces/count_functions.h"
#include "device/sampler/traces/syscall_names.h"
#include "device/settings/count_pattern.h"

#define STRETCH_NS (100 * NS_PER_MS)
/* Hits wait in the rings for this long. */
#define CALM_PAUSE_NS (10 * NS_PER_MS)
#define BUSY_PAUSE_NS NS_PER_MS
#define SYSCALL_START "syscall:"

enum {
    MOST_FILTERED_SYSCALLS = 64,
    /* Each event takes descriptors, and the kernel tens of milliseconds to close. */
    MOST_UNSHARED_PROBES = 64,
};

/* The hits of one thing by one thread in the present stretch. */
struct tally {
    uint32_t pid, tid;
    const char *name; /* NULL for a system call that no pattern names */
    uint64_t count;
};

struct counter {
    const struct trace_host *host;
    struct count_functions functions;
    struct tracefs tracefs;
    struct count_events events;
    char filter[MOST_FILTERED_SYSCALLS * 16];
    uint32_t own_pid;

    struct string_pool syscalls;
    struct hash_map syscall_numbers; /* by number and foreignness: in `syscalls`, or UINT32_MAX */
    ARRAY(struct tally) tallies;
    struct hash_map tally_numbers;
    uint64_t stretches; /* that have been stored */
    uint64_t told_losses;
    bool is_busy;
};

static bool is_wanted(const struct settings *settings)
{
    return settings->count_list[0] != '\0';
}

/* System calls */

static bool wants_syscall(const struct counter *counter, const char *name)
{
    struct count_pattern pattern;

    for (const char *list = counter->host->settings->count_list;
         count_pattern_next(&list, &pattern);) {
        if (pattern.is_syscall && fnmatch(pattern.name, name, 0) == 0)
            return true;
    }
    return false;
}

/* 1 when a pattern is of system calls, 0 when none is, and -1 for one that names none. */
static int check_syscall_patterns(const struct settings *settings, struct error *err)
{
    struct count_pattern pattern;
    int result = 0;

    for (const char *list = settings->count_list; count_pattern_next(&list, &pattern);) {
        const struct syscall_name *known = syscall_names;
        if (!pattern.is_syscall)
            continue;
        while (known->name && fnmatch(pattern.name, known->name, 0) != 0)
            known++;
        if (!known->name)
            return error_set(err,
                             "--count syscall:%s: this processor has no such system call; "
                             "'syscall:*' shows those that a program makes",
                             pattern.name);
        result = 1;
    }
    return result;
}

/* The kernel can pass over the others when few are wanted. NULL for no filter. */
static const char *make_filter(struct counter *counter)
{
    size_t count = 0;

    for (const struct syscall_name *known = syscall_names; known->name; known++) {
        if (wants_syscall(counter, known->name))
            text_append(counter->filter, sizeof counter->filter, "%sid==%" PRIu32,
                        count++ > 0 ? "||" : "", known->number);
    }
    return count <= MOST_FILTERED_SYSCALLS ? counter->filter : NULL;
}

static uint32_t learn_syscall(struct counter *counter, const struct count_hit *hit)
{
    const struct syscall_name *known = syscall_names;
    const int bits = sizeof(void *) == 8 ? 32 : 64;
    char name[96];

    while (known->name && known->number != hit->number)
        known++;
    if (hit->is_foreign) {
        journal_notice(counter->host->journal,
                       "the system calls of %d-bit programs have only numbers, and only "
                       "'syscall:*' counts them; a %d-bit piprof names them",
                       bits, bits);
        text_format(name, sizeof name, SYSCALL_START "#%" PRIu32 " (%d-bit)", hit->number, bits);
    } else if (known->name) {
        text_format(name, sizeof name, SYSCALL_START "%s", known->name);
    } else {
        text_format(name, sizeof name, SYSCALL_START "#%" PRId32, (int32_t)hit->number);
    }
    return wants_syscall(counter, name + strlen(SYSCALL_START))
               ? string_pool_add(&counter->syscalls, name)
               : UINT32_MAX;
}

/* NULL for what is not wanted. */
static const char *name_of(struct counter *counter, const struct count_hit *hit)
{
    if (!hit->is_syscall)
        return hit->number < counter->functions.list.count
                   ? counter->functions.list.items[hit->number].name
                   : NULL;

    uint32_t number = hash_map_get(&counter->syscall_numbers, hit->number, hit->is_foreign);
    if (number == 0) {
        number = learn_syscall(counter, hit);
        if (number == 0 ||
            !hash_map_put(&counter->syscall_numbers, hit->number, hit->is_foreign, number))
            journal_fail_memory(counter->host->journal);
    }
    return number == UINT32_MAX ? NULL : string_pool_text(&counter->syscalls, number);
}

/* Opening */

static int add_source(struct counter *counter, struct count_source source, struct error *err)
{
    struct count_source *added = ARRAY_PUSH(&counter->events.sources);

    if (!added)
        return error_no_memory(err);
    *added = source;
    return 0;
}

static int add_syscalls(struct counter *counter, struct error *err)
{
    struct count_source source = { .is_syscall = true, .filter = make_filter(counter) };

    if (tracefs_describe(&counter->tracefs, "raw_syscalls", "sys_enter", "id", &source.event) < 0)
        return error_set(err, "the kernel does not show its system calls (%s); %s", strerror(errno),
                         errno == ENOENT ? "use one with CONFIG_FTRACE_SYSCALLS" : "run as root");
    return add_source(counter, source, err);
}

static int add_probe(struct counter *counter, uint32_t index, struct error *err)
{
    const struct tracefs *tracefs = &counter->tracefs;
    const struct counted_function *function = &counter->functions.list.items[index];
    const bool is_new_event = index == 0 || !tracefs->shares_events;
    struct count_source source = { .number = index };
    char event[32];

    text_format(event, sizeof event, "calls%" PRIu32, is_new_event ? index : 0);
    if (tracefs_add_probe(tracefs, event, function->file_fd, function->offset, index) < 0 ||
        (is_new_event &&
         tracefs_describe(tracefs, tracefs->group, event, TRACEFS_NUMBER_FIELD, &source.event) < 0))
        return error_set(err, "the kernel cannot probe %s (%s); leave it out of the pattern",
                         function->name, strerror(errno));
    return is_new_event ? add_source(counter, source, err) : 0;
}

static int add_probes(struct counter *counter, struct error *err)
{
    const size_t count = counter->functions.list.count;

    if (tracefs_begin_probes(&counter->tracefs, err) < 0)
        return -1;
    if (!counter->tracefs.shares_events && count > MOST_UNSHARED_PROBES)
        return error_set(err,
                         "before Linux 5.4 only %d functions can be counted, not %zu; narrow "
                         "the pattern",
                         MOST_UNSHARED_PROBES, count);
    for (uint32_t i = 0; i < count; i++) {
        if (add_probe(counter, i, err) < 0)
            return -1;
    }
    count_functions_close_files(&counter->functions);
    return 0;
}

static int start(struct counter *counter, bool *fatal, struct error *err)
{
    const int has_syscalls = check_syscall_patterns(counter->host->settings, err);

    *fatal = has_syscalls < 0 || count_functions_find(&counter->functions, counter->host, err) < 0;
    if (*fatal)
        return -1;
    const bool has_functions = counter->functions.list.count > 0;
    if (!has_syscalls && !has_functions)
        return error_set(err, "none of the functions can be probed");
    if (tracefs_init(&counter->tracefs, err) < 0 ||
        (has_syscalls && add_syscalls(counter, err) < 0) ||
        (has_functions && add_probes(counter, err) < 0))
        return -1;
    return count_events_open(&counter->events, counter->host, err);
}

static void close_counter(void *trace)
{
    struct counter *counter = trace;

    count_events_deinit(&counter->events);
    tracefs_deinit(&counter->tracefs);
    count_functions_deinit(&counter->functions);
    string_pool_deinit(&counter->syscalls);
    hash_map_deinit(&counter->syscall_numbers);
    ARRAY_DEINIT(&counter->tallies);
    hash_map_deinit(&counter->tally_numbers);
    free(counter);
}

static void *open_counter(const struct trace_host *host, bool *fatal, struct error *err)
{
    struct counter *counter = trace_allocate(sizeof *counter, fatal, err);

    if (!counter)
        return NULL;
    counter->host = host;
    counter->own_pid = (uint32_t)getpid();
    counter->tracefs = (struct tracefs){ .folder_fd = -1, .probes_fd = -1 };
    if (start(counter, fatal, err) == 0)
        return counter;
    close_counter(counter);
    return NULL;
}

/* Counting */

static void take_hit(void *context, const struct count_hit *hit)
{
    struct counter *counter = context;
    const uint64_t start_ns = counter->host->journal->start_ns;
    const uint64_t what =
        (uint64_t)hit->number << 2 | (uint64_t)hit->is_syscall << 1 | hit->is_foreign;

    if (start_ns == 0 || hit->time_ns < start_ns || hit->pid == counter->own_pid)
        return;
    uint32_t number = hash_map_get(&counter->tally_numbers, what, hit->tid);
    if (number == 0) {
        struct tally *added = ARRAY_PUSH(&counter->tallies);
        number = (uint32_t)counter->tallies.count;
        if (!added || !hash_map_put(&counter->tally_numbers, what, hit->tid, number)) {
            journal_fail_memory(counter->host->journal);
            return;
        }
        *added = (struct tally){ hit->pid, hit->tid, name_of(counter, hit), 0 };
    }
    counter->tallies.items[number - 1].count++;
}

static void store_tally(struct counter *counter, struct tally *tally, uint64_t until_ns)
{
    const struct trace_host *host = counter->host;
    const struct thread *thread = object_map_get(&host->tasks->threads, tally->tid);
    const uint64_t from_ns = counter->stretches * STRETCH_NS;
    const uint64_t to_ns = MAX_OF(journal_time(host->journal, until_ns), from_ns);
    const uint64_t count = tally->name ? tally->count : 0;

    tally->count = 0;
    if (count == 0)
        return;
    /* Task events were lost, or it lives outside our pid namespace. */
    if (!thread || thread->process->record.pid != tally->pid) {
        trace_lose(host, count, until_ns);
        return;
    }
    journal_put(host->journal,
                &(struct record){ RECORD_COUNT, .count = { from_ns, to_ns - from_ns,
                                                           &thread->record, tally->name, count } });
}

static void end_stretch(struct counter *counter, uint64_t until_ns)
{
    const uint64_t lost = counter->events.hits_lost - counter->told_losses;

    for (size_t i = 0; i < counter->tallies.count; i++)
        store_tally(counter, &counter->tallies.items[i], until_ns);
    counter->tallies.count = 0;
    hash_map_clear(&counter->tally_numbers);
    counter->stretches++;
    if (lost == 0)
        return;
    counter->told_losses += lost;
    trace_lose(counter->host, lost, until_ns);
    journal_notice(counter->host->journal, "calls came faster than they could be counted, so the "
                                           "counts are too low; narrow --count");
}

static void take_until(struct counter *counter, uint64_t time_ns)
{
    const uint64_t start_ns = counter->host->journal->start_ns;

    for (uint64_t end_ns = start_ns + (counter->stretches + 1) * STRETCH_NS;
         start_ns != 0 && end_ns <= time_ns; end_ns += STRETCH_NS) {
        counter->is_busy |= count_events_drain(&counter->events, end_ns, take_hit, counter);
        end_stretch(counter, end_ns);
    }
    counter->is_busy |= count_events_drain(&counter->events, time_ns, take_hit, counter);
}

static void keep_pace(void *trace, uint64_t time_ns, const struct event *next)
{
    struct counter *counter = trace;

    if (next && next->kind == EVENT_MAP) {
        count_functions_check_late(&counter->functions, counter->host,
                                   next->text ? next->text : "");
        return;
    }
    take_until(counter, time_ns);
    for (size_t i = 0; next && i < counter->tallies.count; i++) {
        struct tally *tally = &counter->tallies.items[i];
        if (next->kind == EVENT_EXEC ? tally->pid == next->pid : tally->tid == next->tid)
            store_tally(counter, tally, time_ns);
    }
}

static uint64_t read_counter(void *trace, enum trace_moment moment, uint64_t now_ns)
{
    struct counter *counter = trace;
    const uint64_t pause_ns = counter->is_busy ? BUSY_PAUSE_NS : CALM_PAUSE_NS;

    counter->is_busy = false;
    if (moment != TRACE_LAST)
        return now_ns + pause_ns;

    count_events_stop(&counter->events);
    take_until(counter, now_ns);
    count_events_drain(&counter->events, TIME_NEVER, take_hit, counter);
    count_events_settle_losses(&counter->events);
    end_stretch(counter, now_ns);
    return TIME_NEVER;
}

const struct trace_ops count_trace = {
    .name = "count",
    .is_wanted = is_wanted,
    .open = open_counter,
    .read = read_counter,
    .keep_pace = keep_pace,
    .close = close_counter,
};
