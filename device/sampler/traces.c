#include "device/sampler/traces.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum {
    PAUSE_FACTOR = 10,
    SLOW_READINGS_BEFORE_NOTICE = 8
};

/* They are read in this order, so the quick ones come first. */
static const struct trace_ops *const table[] = {
    &log_trace,      &buttons_trace,  &power_trace, &counters_trace,
    &memory_trace,   &priority_trace, &heap_trace,  &instrument_trace,
    &coverage_trace, &count_trace,    NULL,
};

struct open_trace {
    const struct trace_ops *ops;
    void *state;
    uint64_t due_ns;
    uint64_t last_input_ns;
    bool is_resting;        /* its descriptor is not waited on until it is next due */
    unsigned slow_readings; /* in a row */
};

struct traces {
    struct trace_host host;
    struct open_trace open[COUNT_OF(table)];
    size_t count;
    int epoll_fd;
};

static int watch(struct traces *traces, struct open_trace *trace, struct error *err)
{
    struct epoll_event event = { .events = EPOLLIN, .data.ptr = trace };
    const int fd = trace->ops->descriptor ? trace->ops->descriptor(trace->state) : -1;

    if (fd < 0)
        return 0;
    if (traces->epoll_fd < 0)
        traces->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (epoll_ctl(traces->epoll_fd, EPOLL_CTL_ADD, fd, &event) < 0)
        return error_set(err, "cannot wait for the %s trace: %s; raise ulimit -n", trace->ops->name,
                         strerror(errno));
    return 0;
}

static int open_trace(struct traces *traces, const struct trace_ops *ops, struct error *err)
{
    struct open_trace *trace = &traces->open[traces->count];
    bool fatal = false;

    *trace = (struct open_trace){ .ops = ops, .due_ns = TIME_NEVER };
    trace->state = ops->open(&traces->host, &fatal, err);
    if (trace->state) {
        traces->count++;
        return watch(traces, trace, err);
    }
    if (fatal)
        return -1;
    journal_notice(traces->host.journal, "no %s trace: %s", ops->name, err->message);
    return 0;
}

struct traces *traces_open(const struct trace_host *host, struct error *err)
{
    struct traces *traces = calloc(1, sizeof *traces);

    if (!traces) {
        error_no_memory(err);
        return NULL;
    }
    traces->host = *host;
    traces->host.root = host->root ? host->root : "";
    traces->epoll_fd = -1;
    for (const struct trace_ops *const *ops = table; *ops; ops++) {
        if ((*ops)->is_wanted(host->settings) && open_trace(traces, *ops, err) < 0) {
            traces_close(traces);
            return NULL;
        }
    }
    return traces;
}

void traces_close(struct traces *traces)
{
    if (!traces)
        return;
    for (size_t i = 0; i < traces->count; i++)
        traces->open[i].ops->close(traces->open[i].state);
    file_close(&traces->epoll_fd);
    free(traces);
}

size_t traces_count(void)
{
    return COUNT_OF(table) - 1;
}

const char *traces_name(size_t index)
{
    return table[index]->name;
}

int traces_probe(size_t index, const struct settings *settings, struct error *answer)
{
    const struct trace_ops *ops = table[index];
    struct settings wanted = *settings;
    struct journal journal = { 0 };
    struct tasks tasks = { .journal = &journal };
    const struct trace_host host = { &wanted, &journal, &tasks, SCOPE_SYSTEM, "", NULL, NULL };
    bool fatal = false;

    wanted.priority = wanted.memory = wanted.power = wanted.buttons = wanted.counters = true;
    answer->message[0] = '\0';
    if (!ops->describe || !ops->is_wanted(&wanted))
        return 0;

    void *state = ops->open(&host, &fatal, answer);
    if (!state)
        return -1;
    answer->message[0] = '\0';
    ops->describe(state, answer->message, sizeof answer->message);
    ops->close(state);
    for (const char *line = journal.notices; *line; line += strcspn(line, "\n") + 1)
        text_append(answer->message, sizeof answer->message, "; %.*s", (int)strcspn(line, "\n"),
                    line);
    return 1;
}

void traces_append_names(const struct traces *traces, char *out, size_t size)
{
    for (size_t i = 0; i < traces->count; i++)
        text_append(out, size, ",%s", traces->open[i].ops->name);
}

void traces_keep_pace(struct traces *traces, uint64_t time_ns, const struct event *next)
{
    for (size_t i = 0; i < traces->count; i++) {
        if (traces->open[i].ops->keep_pace)
            traces->open[i].ops->keep_pace(traces->open[i].state, time_ns, next);
    }
}

int traces_descriptor(const struct traces *traces)
{
    return traces->epoll_fd;
}

uint64_t traces_due_ns(const struct traces *traces)
{
    uint64_t due_ns = TIME_NEVER;

    for (size_t i = 0; i < traces->count; i++)
        due_ns = MIN_OF(due_ns, traces->open[i].due_ns);
    return due_ns;
}

static void set_resting(struct traces *traces, struct open_trace *trace, bool is_resting)
{
    struct epoll_event event = { .events = is_resting ? 0 : EPOLLIN, .data.ptr = trace };

    if (trace->is_resting != is_resting)
        epoll_ctl(traces->epoll_fd, EPOLL_CTL_MOD, trace->ops->descriptor(trace->state), &event);
    trace->is_resting = is_resting;
}

static void read_input(struct traces *traces, struct open_trace *trace, enum trace_moment moment,
                       uint64_t now_ns)
{
    const uint64_t batch_ns = trace->ops->batch_ns;
    const bool has_input = trace->due_ns == 0;

    trace->due_ns = trace->ops->read(trace->state, moment, now_ns);
    set_resting(traces, trace, has_input && now_ns - trace->last_input_ns < 2 * batch_ns);
    if (has_input)
        trace->last_input_ns = now_ns;
    if (trace->is_resting)
        trace->due_ns = MIN_OF(trace->due_ns, now_ns + batch_ns);
}

static void read_values(struct traces *traces, struct open_trace *trace, enum trace_moment moment,
                        uint64_t now_ns)
{
    const uint64_t cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

    trace->due_ns = trace->ops->read(trace->state, moment, now_ns);
    if (moment != TRACE_DUE)
        return;

    const uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    const uint64_t affordable_ns = now_ns + cost_ns * PAUSE_FACTOR;
    trace->slow_readings = affordable_ns > trace->due_ns ? trace->slow_readings + 1 : 0;
    if (trace->slow_readings > 1)
        trace->due_ns = affordable_ns;
    if (trace->slow_readings == SLOW_READINGS_BEFORE_NOTICE)
        journal_notice(traces->host.journal,
                       "the %s trace is read less often than asked, to keep its cost to a tenth "
                       "of a CPU; give it a longer interval",
                       trace->ops->name);
}

void traces_read(struct traces *traces, enum trace_moment moment)
{
    struct epoll_event ready[COUNT_OF(table)];
    const int ready_count =
        traces->epoll_fd < 0 ? 0 : epoll_wait(traces->epoll_fd, ready, COUNT_OF(ready), 0);

    for (int i = 0; i < ready_count; i++)
        ((struct open_trace *)ready[i].data.ptr)->due_ns = 0;
    for (size_t i = 0; i < traces->count; i++) {
        struct open_trace *trace = &traces->open[i];
        const uint64_t now_ns = clock_now_ns();
        if (moment == TRACE_DUE && trace->due_ns > now_ns)
            continue;
        if (trace->ops->is_paced)
            read_values(traces, trace, moment, now_ns);
        else
            read_input(traces, trace, moment, now_ns);
    }
}
