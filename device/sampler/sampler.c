#include "device/sampler/sampler.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/version.h"
#include "device/sampler/address_trace.h"
#include "device/sampler/device_info.h"
#include "device/sampler/off_cpu.h"
#include "device/sampler/process_maps.h"
#include "device/sampler/traces.h"
#include "device/settings/settings_file.h"

enum {
    PLAIN_QUEUE_BYTES_PER_CPU = 256 * 1024,
    STACK_QUEUE_BYTES_PER_CPU = 1792 * 1024,
    MOST_QUEUE_BYTES = 32 * 1024 * 1024,
    SEGMENTS_BETWEEN_RESTATEMENTS = 6,
};

struct sampler {
    const struct settings *settings;
    struct target *target;
    struct sampler_output output;
    struct device_info device;
    uint32_t own_pid;

    struct journal journal;
    struct event_queue *queue;
    struct backend backend;
    struct binaries binaries;
    struct tasks tasks;
    struct kernel_code kernel;
    struct carried_names names;
    struct stacks *stacks;
    struct address_trace addresses;
    struct off_cpu off_cpu;
    struct traces *traces;

    uint64_t seconds; /* that have been closed */
    uint64_t records_at_last_second;
    uint64_t busy_samples_at_last_second;
    bool owes_restatement;
    uint64_t target_cpu_at_start_ns;
    uint64_t target_cpu_ns;
    uint64_t stop_ns;
};

/* Seconds and segments */

static uint64_t second_end_ns(const struct sampler *sampler)
{
    const uint64_t start_ns = sampler->journal.start_ns;

    return start_ns == 0 ? TIME_NEVER : start_ns + (sampler->seconds + 1) * NS_PER_S;
}

static unsigned take_load_percent(struct sampler *sampler)
{
    const uint64_t busy = sampler->addresses.busy_samples - sampler->busy_samples_at_last_second;
    const uint64_t percent_ns = sampler->device.cpus * NS_PER_S / 100;

    sampler->busy_samples_at_last_second = sampler->addresses.busy_samples;
    return (unsigned)MIN_OF((busy * sampler->backend.period_ns + percent_ns / 2) / percent_ns, 100);
}

static void close_second(struct sampler *sampler)
{
    struct journal *journal = &sampler->journal;
    const uint64_t end_ns = second_end_ns(sampler);
    const bool ends_segment = ++sampler->seconds % sampler->output.seconds_per_segment == 0;
    const uint64_t segments = sampler->seconds / sampler->output.seconds_per_segment;
    struct error err;

    traces_keep_pace(sampler->traces, end_ns, NULL);
    if (ends_segment)
        off_cpu_settle(&sampler->off_cpu, end_ns);
    carried_names_state(&sampler->names, ends_segment);
    /* A second without news writes nothing; its span goes with the next one's. */
    if (journal->records != sampler->records_at_last_second ||
        (ends_segment && sampler->output.restates_always))
        address_trace_state_spans(&sampler->addresses, end_ns);
    sampler->records_at_last_second = journal->records;

    const unsigned load_percent = take_load_percent(sampler);
    if (!journal->failed &&
        sampler->output.end_second(journal->sink.context, ends_segment, load_percent, &err) < 0)
        journal_fail(journal, &err);
    if (ends_segment) {
        carried_names_restart(&sampler->names);
        sampler->owes_restatement |=
            sampler->output.restates_always || segments % SEGMENTS_BETWEEN_RESTATEMENTS == 0;
    }

    tasks_sweep(&sampler->tasks, end_ns - NS_PER_S);
    binaries_sweep(&sampler->binaries);
    kernel_code_expire(&sampler->kernel);
}

static void advance_to(struct sampler *sampler, uint64_t time_ns)
{
    while (time_ns >= second_end_ns(sampler))
        close_second(sampler);
}

void sampler_note_segment(struct sampler *sampler)
{
    carried_names_restart(&sampler->names);
}

/* Events */

static void read_processes(struct sampler *sampler)
{
    struct pid_list everyone = { 0 };
    const struct pid_list *pids = &sampler->target->pids;

    if (sampler->target->scope == SCOPE_SYSTEM) {
        procfs_list_processes(&everyone);
        pids = &everyone;
    }
    for (size_t i = 0; i < pids->ids.count; i++) {
        if (!object_map_get(&sampler->tasks.processes, pids->ids.items[i]))
            tasks_read_process(&sampler->tasks, pids->ids.items[i], 0);
    }
    ARRAY_DEINIT(&everyone.ids);
}

static void take_switch(struct sampler *sampler, const struct event *event)
{
    const uint64_t start_ns = sampler->journal.start_ns;

    if (start_ns == 0 || event->time_ns < start_ns || event->pid == 0 ||
        event->pid == sampler->own_pid)
        return;

    struct thread *thread = address_trace_thread(&sampler->addresses, event);
    if (thread)
        off_cpu_apply(&sampler->off_cpu, thread, event);
}

static void warn_if_it_lives_on(struct sampler *sampler, uint32_t pid)
{
    const struct process *process = object_map_get(&sampler->tasks.processes, pid);
    struct procfs_stat stat;

    if (process && !process_is_live(process) && procfs_read_stat(pid, pid, &stat) &&
        procfs_is_alive(&stat) && !stat.is_exiting)
        journal_notice(&sampler->journal,
                       "%s is not recorded: the kernel follows no program that is setuid, setgid, "
                       "unreadable or has capabilities; record the whole system as root",
                       stat.name);
}

static void take_event(struct sampler *sampler, const struct event *event)
{
    switch (event->kind) {
    case EVENT_SAMPLE:
    case EVENT_LOSS:
    case EVENT_CPU_ON:
    case EVENT_CPU_OFF:
        address_trace_apply(&sampler->addresses, event);
        break;
    case EVENT_WAIT_STACK:
    case EVENT_SWITCH_OUT:
    case EVENT_SWITCH_IN:
        take_switch(sampler, event);
        break;
    case EVENT_EXIT:
        address_trace_apply(&sampler->addresses, event);
        tasks_apply(&sampler->tasks, event);
        if (sampler->backend.ops->loses_privileged && sampler->target->scope != SCOPE_SYSTEM)
            warn_if_it_lives_on(sampler, event->pid);
        break;
    case EVENT_MAP:
    case EVENT_NAME:
    case EVENT_EXEC:
    case EVENT_FORK:
        traces_keep_pace(sampler->traces, event->time_ns, event);
        tasks_apply(&sampler->tasks, event);
        break;
    case EVENT_RESCAN:
        tasks_rescan(&sampler->tasks, event->time_ns);
        if (sampler->target->scope == SCOPE_SYSTEM)
            read_processes(sampler);
        break;
    }
}

static void take_queued_events(struct sampler *sampler)
{
    event_queue_take(sampler->queue);
    for (const struct event *event = event_queue_next(sampler->queue); event;
         event = event_queue_next(sampler->queue)) {
        advance_to(sampler, event->time_ns);
        take_event(sampler, event);
    }
}

/* Handles everything up to now, and returns the time reached. */
static uint64_t collect(struct sampler *sampler)
{
    const uint64_t asked_ns = sampler->stop_ns ? TIME_NEVER : clock_now_ns();
    uint64_t reached_ns = 0;
    bool more = true;

    /* The bound keeps a flood from holding off the caller's other duties. */
    while (more && reached_ns < asked_ns) {
        reached_ns = sampler->backend.ops->collect(sampler->backend.state, &more);
        take_queued_events(sampler);
    }
    advance_to(sampler, reached_ns);
    sampler->tasks.known_until_ns = reached_ns;
    traces_keep_pace(sampler->traces, reached_ns, NULL);
    return reached_ns;
}

void sampler_descriptors(const struct sampler *sampler, int fds[SAMPLER_DESCRIPTORS])
{
    fds[0] = event_queue_descriptor(sampler->queue);
    fds[1] = traces_descriptor(sampler->traces);
}

uint64_t sampler_due_ns(const struct sampler *sampler)
{
    return MIN_OF(second_end_ns(sampler) + CLOSING_DELAY_NS, traces_due_ns(sampler->traces));
}

void sampler_work(struct sampler *sampler, bool catch_up)
{
    struct pollfd input = { .fd = traces_descriptor(sampler->traces), .events = POLLIN };
    const bool is_due = catch_up || sampler->owes_restatement ||
                        clock_now_ns() >= sampler_due_ns(sampler) ||
                        (input.fd >= 0 && poll(&input, 1, 0) > 0);

    if (!is_due) {
        take_queued_events(sampler);
        return;
    }
    collect(sampler);
    if (sampler->owes_restatement)
        traces_read(sampler->traces, TRACE_RESTATE);
    sampler->owes_restatement = false;
    traces_read(sampler->traces, TRACE_DUE);
}

/* Life */

static size_t queue_bytes(const struct sampler *sampler)
{
    const bool has_stacks = sampler->settings->calls || sampler->settings->off_cpu;
    const uint64_t per_cpu = has_stacks ? STACK_QUEUE_BYTES_PER_CPU : PLAIN_QUEUE_BYTES_PER_CPU;

    return (size_t)MIN_OF(per_cpu * MAX_OF(sampler->device.cpus, 2), MOST_QUEUE_BYTES);
}

static void connect_parts(struct sampler *sampler)
{
    const struct settings *settings = sampler->settings;
    const bool has_stacks = settings->calls || settings->off_cpu;

    sampler->journal.sink = sampler->output.sink;
    sampler->binaries.journal = &sampler->journal;
    sampler->binaries.reads_files = has_stacks;
    sampler->tasks.journal = &sampler->journal;
    sampler->tasks.binaries = &sampler->binaries;
    sampler->tasks.tracks_mappings =
        settings->binaries || has_stacks || preload_wanted_traces(settings) != 0;
    sampler->tasks.states_mappings = settings->binaries;
    sampler->names.journal = &sampler->journal;
    sampler->names.kernel = &sampler->kernel;
    kernel_code_init(&sampler->kernel, &sampler->tasks);
}

static int open_parts(struct sampler *sampler, struct error *err)
{
    const struct settings *settings = sampler->settings;

    sampler->stacks = stacks_open(settings, &sampler->tasks, &sampler->names, err);
    sampler->queue = sampler->stacks ? event_queue_open(queue_bytes(sampler), err) : NULL;
    if (!sampler->queue || backends_open(&sampler->backend, settings, sampler->target,
                                         sampler->queue, &sampler->journal, err) < 0)
        return -1;

    sampler->addresses = (struct address_trace){
        .tasks = &sampler->tasks,
        .stacks = sampler->stacks,
        .backend = &sampler->backend,
        .scope = sampler->target->scope,
        .with_callers = settings->calls,
    };
    sampler->off_cpu = (struct off_cpu){ .tasks = &sampler->tasks, .stacks = sampler->stacks };
    const struct trace_host host = {
        settings, &sampler->journal,         &sampler->tasks, sampler->target->scope,
        "",       &sampler->target->preload, sampler->target
    };
    sampler->traces = traces_open(&host, err);
    return sampler->traces ? 0 : -1;
}

struct sampler *sampler_open(const struct settings *settings, struct target *target,
                             const struct sampler_output *output, struct error *err)
{
    struct sampler *sampler = calloc(1, sizeof *sampler);

    if (!sampler) {
        error_no_memory(err);
        return NULL;
    }
    sampler->settings = settings;
    sampler->target = target;
    sampler->output = *output;
    if (output->seconds_per_segment == 0)
        sampler->output.seconds_per_segment = SAMPLER_SECONDS_PER_SEGMENT;
    sampler->own_pid = (uint32_t)getpid();
    device_info_read(&sampler->device);
    connect_parts(sampler);
    if (open_parts(sampler, err) < 0) {
        sampler_close(sampler);
        return NULL;
    }

    /* Task events already flow, so whatever changes during this reading is put right after it. */
    if (target->scope != SCOPE_COMMAND)
        read_processes(sampler);
    collect(sampler);
    return sampler;
}

void sampler_close(struct sampler *sampler)
{
    if (!sampler)
        return;
    traces_close(sampler->traces);
    backends_close(&sampler->backend);
    event_queue_close(sampler->queue);
    off_cpu_deinit(&sampler->off_cpu);
    address_trace_deinit(&sampler->addresses);
    stacks_close(sampler->stacks);
    carried_names_deinit(&sampler->names);
    kernel_code_deinit(&sampler->kernel);
    tasks_deinit(&sampler->tasks);
    binaries_deinit(&sampler->binaries);
    free(sampler);
}

void sampler_begin(struct sampler *sampler)
{
    const struct settings *settings = sampler->settings;
    const uint64_t seed[] = { clock_read_ns(CLOCK_REALTIME), clock_now_ns(), sampler->own_pid };
    struct buffer changed_settings = { 0 };
    char trace_names[256];

    text_format(trace_names, sizeof trace_names, "address%s%s%s",
                settings->binaries ? ",binaries" : "", settings->calls ? ",calls" : "",
                settings->off_cpu && sampler->backend.ops->sees_waits ? ",off-cpu" : "");
    traces_append_names(sampler->traces, trace_names, sizeof trace_names);
    settings_file_format(settings, false, &changed_settings);

    const struct record_header header = {
        .recording_id = (uint32_t)hash_bytes(seed, sizeof seed),
        .interval_ms = settings->interval_ms,
        .period_ns = sampler->backend.period_ns,
        .cpus = sampler->device.cpus,
        .scope = sampler->target->scope,
        .kernel_text = sampler->kernel.text_start,
        .kernel_id = sampler->kernel.identity,
        .arch = sampler->device.arch,
        .sampler = sampler->backend.ops->name,
        .traces = trace_names,
        .device = sampler->device.description,
        .kernel_release = sampler->device.kernel_release,
    };
    const struct record_start start = {
        .recorder = "piprof " PI_VERSION,
        .target = sampler->target->description,
        .settings = changed_settings.failed ? "" : (const char *)changed_settings.bytes,
    };
    sampler->target_cpu_at_start_ns = sampler->backend.ops->target_cpu_ns(sampler->backend.state);
    journal_begin(&sampler->journal, &header, &start);
    buffer_deinit(&changed_settings);
    if (settings->binaries)
        process_maps_state_all(&sampler->tasks);
}

void sampler_read_first(struct sampler *sampler)
{
    /* A command's name and mappings come with its exec, which the back end may still hold back. */
    const struct timespec hold_back = clock_timespec(CLOSING_DELAY_NS / 2);

    if (sampler->target->scope == SCOPE_COMMAND)
        nanosleep(&hold_back, NULL);
    collect(sampler);
    traces_read(sampler->traces, TRACE_FIRST);
}

void sampler_stop(struct sampler *sampler)
{
    const struct backend *backend = &sampler->backend;

    backend->ops->stop(backend->state);
    sampler->stop_ns = clock_now_ns();
    collect(sampler);

    const uint64_t used_ns = backend->ops->target_cpu_ns(backend->state);
    sampler->target_cpu_ns = used_ns - MIN_OF(used_ns, sampler->target_cpu_at_start_ns);
    traces_read(sampler->traces, TRACE_LAST);
    off_cpu_settle(&sampler->off_cpu, sampler->stop_ns);
    carried_names_state(&sampler->names, true);
    address_trace_state_spans(&sampler->addresses, sampler->stop_ns);
}

uint64_t sampler_settle(struct sampler *sampler)
{
    collect(sampler);
    traces_read(sampler->traces, TRACE_RESTATE);
    sampler->owes_restatement = false;

    /* Again, so that the samples reach as far as the readings. */
    const uint64_t reached_ns = collect(sampler);
    off_cpu_settle(&sampler->off_cpu, reached_ns);
    carried_names_state(&sampler->names, true);
    address_trace_state_spans(&sampler->addresses, reached_ns);
    return journal_time(&sampler->journal, reached_ns);
}

void sampler_warn(struct sampler *sampler, const char *text)
{
    journal_notice(&sampler->journal, "%s", text);
}

void sampler_mark(struct sampler *sampler, uint64_t time_ns, uint32_t pid, const char *text)
{
    struct record record = { .type = RECORD_MARK };

    record.mark = (struct record_mark){
        .time_ns = journal_time(&sampler->journal, MIN_OF(time_ns, clock_now_ns())),
        .source = "mark",
        .pid = pid,
        .text = text,
    };
    journal_put(&sampler->journal, &record);
}

const struct error *sampler_failure(const struct sampler *sampler)
{
    return sampler->journal.failed ? &sampler->journal.failure : NULL;
}

bool sampler_target_has_ended(const struct sampler *sampler)
{
    const struct target *target = sampler->target;

    if (target->scope != SCOPE_PROCESSES || target->best_effort)
        return false;
    /* A daemon's first process leaves its children to do the work, so they count too. */
    for (size_t i = 0; i < sampler->tasks.processes.entries.count; i++) {
        if (process_is_live(sampler->tasks.processes.entries.items[i].object))
            return false;
    }
    return true;
}

struct sampler_totals sampler_totals(const struct sampler *sampler)
{
    const struct backend_ops *ops = sampler->backend.ops;

    return (struct sampler_totals){
        .backend = ops->name,
        .helper_cpu_ns = ops->helper_cpu_ns ? ops->helper_cpu_ns(sampler->backend.state) : 0,
        .samples = sampler->addresses.samples,
        .lost_samples = sampler->journal.lost_samples,
        .elapsed_ns =
            journal_time(&sampler->journal, sampler->stop_ns ? sampler->stop_ns : clock_now_ns()),
        .sampled_cpu_ns = sampler->addresses.busy_samples * sampler->backend.period_ns,
        .target_cpu_ns = sampler->target_cpu_ns,
        .notices = sampler->journal.notices,
    };
}
