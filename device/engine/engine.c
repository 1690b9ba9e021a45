#include "device/engine/engine.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/version.h"
#include "device/engine/child.h"
#include "device/engine/control_server.h"
#include "device/engine/launch.h"
#include "device/engine/snapshot_wishes.h"
#include "device/engine/stop_signals.h"
#include "device/engine/stream.h"
#include "device/sampler/sampler.h"
#include "device/settings/settings_file.h"

/* Looking for a process takes at most a twentieth of the time. */
#define SHORTEST_SEARCH_PAUSE_NS (20 * NS_PER_MS)
/* One request to stop often comes as two signals, and must not cut the sending short. */
#define SECOND_SIGNAL_AFTER_NS NS_PER_S
enum {
    SEARCH_PAUSE_FACTOR = 20,
    /* A flight recorder lets go of whole segments, so they are short beside what it keeps. */
    SEGMENTS_PER_KEPT_TIME = 5,
    FEWEST_DESCRIPTORS = 20,
};

struct engine {
    const struct engine_job *job;
    bool is_run; /* of `piprof run`; otherwise it is the user's one engine, even with a command */
    struct status status;
    size_t notices_told;
    uint64_t snapshots_told;
    struct child child;
    struct target target;
    int signal_fd;
    struct control_server *control;
    struct port *port; /* NULL when the recording goes to files */
    struct stream *stream;
    struct route_news news;
    struct snapshot_wishes wishes;
    struct sampler *sampler;
    uint64_t end_ns;
    uint64_t stopped_ns; /* 0 until it is stopping */
    bool must_stop;
    bool was_interrupted;
};

static void ask_to_stop(struct engine *engine, const char *reason)
{
    if (!engine->must_stop)
        text_copy(engine->status.reason, sizeof engine->status.reason, reason);
    engine->must_stop = true;
}

static void fail(struct engine *engine, const struct error *err)
{
    if (!engine->status.failure[0])
        text_copy(engine->status.failure, sizeof engine->status.failure, err->message);
    ask_to_stop(engine, "it failed");
}

/* The status */

static void refresh_status(struct engine *engine)
{
    struct status *status = &engine->status;

    status->recorder_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    text_copy(status->target, sizeof status->target,
              engine->target.description[0] ? engine->target.description : "the whole system");
    if (!engine->sampler)
        return;

    const struct sampler_totals totals = sampler_totals(engine->sampler);
    status->recorder_cpu_ns += totals.helper_cpu_ns;
    status->samples = totals.samples;
    status->lost_samples = totals.lost_samples;
    status->elapsed_ns = totals.elapsed_ns;
    status->sampled_cpu_ns = totals.sampled_cpu_ns;
    status->target_cpu_ns = totals.target_cpu_ns;
    text_copy(status->sampler, sizeof status->sampler, totals.backend);
    text_copy(status->notices, sizeof status->notices, totals.notices);
    stream_describe(engine->stream, status);
}

static void announce(struct engine *engine, enum engine_state state)
{
    engine->status.state = state;
    refresh_status(engine);
    engine->notices_told = strlen(engine->status.notices);
    engine->snapshots_told = engine->status.snapshot.count;
    control_server_publish(engine->control, &engine->status);
    engine->job->tell(engine->job->context, &engine->status);
}

static void describe_settings(struct engine *engine)
{
    struct buffer text = { 0 };

    settings_file_format(engine->job->settings, false, &text);
    if (!text.failed)
        text_copy(engine->status.settings, sizeof engine->status.settings,
                  (const char *)text.bytes);
    buffer_deinit(&text);
}

/* The sampler's output */

static int put_record(void *context, const struct record *record, struct error *err)
{
    struct engine *engine = context;
    bool began_segment = false;
    const int result = stream_put(engine->stream, record, &began_segment, err);

    if (record->type == RECORD_BUTTON)
        snapshot_wishes_see_button(&engine->wishes, &record->button);
    if (began_segment)
        sampler_note_segment(engine->sampler);
    return result;
}

static int end_second(void *context, bool ends_segment, unsigned load_percent, struct error *err)
{
    struct engine *engine = context;
    char *load = engine->status.load;
    size_t length = strlen(load);

    if (length == STATUS_LOAD_SECONDS)
        memmove(load, load + 1, --length);
    load[length] = (char)(1 + load_percent);
    control_server_mend(engine->control);
    snapshot_wishes_see_load(&engine->wishes, load_percent);
    return stream_end_second(engine->stream, ends_segment, err);
}

/* Requests */

static void serve(struct engine *engine, struct control_call *call)
{
    const bool is_sampling = engine->status.state == STATE_SAMPLING;

    if (call->verb == CONTROL_STOP) {
        ask_to_stop(engine, "it was stopped");
        control_server_put_off(engine->control, call);
        return;
    }
    if (call->verb == CONTROL_SNAPSHOT && engine->status.keep_ns > 0) {
        if (engine->sampler && snapshot_wishes_add_caller(&engine->wishes, call))
            return;
        text_format(engine->status.refusal, sizeof engine->status.refusal,
                    "the flight recorder holds nothing yet: it is %s", engine->status.reason);
    }
    if (call->verb == CONTROL_MARK && is_sampling) {
        char *text = NULL;
        const uint64_t time_ns = strtoull(call->text, &text, 10);
        sampler_mark(engine->sampler, time_ns, call->caller_pid, *text ? text + 1 : text);
    } else if (is_sampling) {
        sampler_work(engine->sampler, true);
    }
    refresh_status(engine);
    control_server_answer(call, &engine->status);
    engine->status.refusal[0] = '\0';
}

static void note_command_s_end(struct engine *engine)
{
    char reason[64] = "the command ended";

    if (engine->must_stop)
        return;
    engine->status.command_status = (uint64_t)engine->child.exit_status;
    if (engine->child.exit_status != 0)
        text_append(reason, sizeof reason, " with status %d", engine->child.exit_status);
    ask_to_stop(engine, reason);
}

/* Sleeps until there is work or `due_ns` has come, and sees to signals and requests. */
static void wait_for_work(struct engine *engine, uint64_t due_ns)
{
    int sampler_fds[SAMPLER_DESCRIPTORS] = { -1, -1 };
    struct control_call call;

    if (engine->sampler && engine->stopped_ns == 0)
        sampler_descriptors(engine->sampler, sampler_fds);

    struct pollfd waits[] = {
        { .fd = engine->signal_fd, .events = POLLIN },
        { .fd = control_server_descriptor(engine->control), .events = POLLIN },
        { .fd = engine->sampler ? stream_descriptor(engine->stream) : -1, .events = POLLIN },
        { .fd = sampler_fds[0], .events = POLLIN },
        { .fd = sampler_fds[1], .events = POLLIN },
    };
    poll(waits, COUNT_OF(waits), clock_timeout_ms(due_ns));

    if (waits[0].revents && stop_signals_take(engine->signal_fd, engine->child.pid) != 0) {
        engine->was_interrupted = true;
        ask_to_stop(engine, "it was interrupted");
        if (engine->port && engine->stopped_ns != 0 &&
            clock_now_ns() > engine->stopped_ns + SECOND_SIGNAL_AFTER_NS)
            port_abandon(engine->port);
    }
    if (waits[0].revents && engine->job->command && child_has_ended(&engine->child))
        note_command_s_end(engine);
    while (waits[1].revents && control_server_take(engine->control, &call))
        serve(engine, &call);
}

/* Initializing */

static int find_named_process(struct engine *engine, struct error *err)
{
    const char *name = engine->job->settings->process;

    for (bool is_first = true; !engine->must_stop; is_first = false) {
        const uint64_t start_ns = clock_now_ns();
        if (target_named(&engine->target, name, err) < 0)
            return -1;
        if (engine->target.pids.ids.count > 0) {
            engine->status.reason[0] = '\0';
            break;
        }

        const uint64_t pause_ns = (clock_now_ns() - start_ns) * SEARCH_PAUSE_FACTOR;
        if (is_first) {
            text_format(engine->status.reason, sizeof engine->status.reason,
                        "waiting for a process named %s", name);
            announce(engine, STATE_INITIALIZING);
        }
        control_server_mend(engine->control);
        wait_for_work(engine, clock_now_ns() +
                                  MIN_OF(MAX_OF(pause_ns, SHORTEST_SEARCH_PAUSE_NS), NS_PER_S));
    }
    return 0;
}

static int find_target(struct engine *engine, struct error *err)
{
    const struct settings *settings = engine->job->settings;

    if (engine->job->command)
        return target_command(&engine->target, (uint32_t)engine->child.pid, engine->job->command,
                              err);
    if (settings->pids[0])
        return target_pids(&engine->target, settings->pids, err);
    return settings->process[0] ? find_named_process(engine, err) : 0;
}

/* Following processes takes descriptors for each thread on each CPU. */
static int raise_descriptor_limit(struct error *err)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return 0;
    if (limit.rlim_max < FEWEST_DESCRIPTORS)
        return error_set(err, "only %u files may be open at once; raise ulimit -n to 256 or more",
                         (unsigned)limit.rlim_max);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return 0;
}

static int prepare(struct engine *engine, struct error *err)
{
    const struct settings *settings = engine->job->settings;
    char *const *command = engine->job->command;

    /* First, so that the command's output keeps out of a port on standard output. */
    if (settings->port[0]) {
        engine->port = port_open(settings, err);
        if (!engine->port)
            return -1;
    }
    if (command &&
        (preload_launch_init(&engine->target.preload, engine->job->settings, command[0], err) < 0 ||
         child_init(&engine->child, command, &engine->target.preload, err) < 0))
        return -1;
    if (raise_descriptor_limit(err) < 0)
        return -1;
    engine->signal_fd = stop_signals_open(err);
    if (engine->signal_fd < 0)
        return -1;
    /* A command's recording needs the socket only for marks, and can do without. */
    engine->control = control_server_open(!engine->is_run, err);
    if (!engine->control && !engine->is_run)
        return -1;
    engine->stream = stream_open(settings, engine->port, err);
    return engine->stream ? find_target(engine, err) : -1;
}

static int begin(struct engine *engine, struct error *err)
{
    const struct settings *settings = engine->job->settings;
    const uint64_t segment_s =
        MIN_OF(settings->keep_ns / SEGMENTS_PER_KEPT_TIME / NS_PER_S, SAMPLER_SECONDS_PER_SEGMENT);
    const struct sampler_output output = {
        .sink = { put_record, engine },
        .end_second = end_second,
        .seconds_per_segment = settings->keep_ns > 0 ? (unsigned)MAX_OF(segment_s, 1) : 0,
        .restates_always = settings->keep_ns > 0 || engine->port,
    };

    engine->sampler = sampler_open(settings, &engine->target, &output, err);
    if (!engine->sampler)
        return -1;
    sampler_begin(engine->sampler);
    engine->end_ns = settings->duration_ns ? clock_now_ns() + settings->duration_ns : TIME_NEVER;
    if (stream_write_opening(engine->stream, err) < 0)
        return -1;
    if (engine->job->command && child_release(&engine->child, err) < 0)
        return -1;
    if (stream_commit(engine->stream, err) < 0)
        return -1;
    sampler_read_first(engine->sampler);
    return 0;
}

/* Sampling and stopping */

static struct record_end end_record(const struct engine *engine, const char *reason)
{
    const struct sampler_totals totals = sampler_totals(engine->sampler);

    return (struct record_end){
        .time_ns = totals.elapsed_ns,
        .samples = totals.samples,
        .target_cpu_ns = totals.target_cpu_ns,
        .recorder_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) + totals.helper_cpu_ns,
        .reason = reason,
    };
}

static void take_news(struct engine *engine)
{
    const struct route_news *news = &engine->news;
    struct status *status = &engine->status;

    stream_work(engine->stream, &engine->news);
    if (news->has_failed)
        fail(engine, &news->failure);
    if (news->warning.message[0])
        sampler_warn(engine->sampler, news->warning.message);
    if (news->is_writing || engine->wishes.served_callers == 0)
        return;
    refresh_status(engine);
    text_copy(status->refusal, sizeof status->refusal, news->refusal.message);
    snapshot_wishes_answer(&engine->wishes, status);
    status->refusal[0] = '\0';
}

static void take_snapshot(struct engine *engine)
{
    const uint64_t time_ns = sampler_settle(engine->sampler);
    struct record_end end = end_record(engine, engine->wishes.reason);
    struct error err;

    end.time_ns = time_ns;
    if (!sampler_failure(engine->sampler) && stream_snapshot(engine->stream, &end, &err) < 0) {
        fail(engine, &err);
        return;
    }
    snapshot_wishes_begin(&engine->wishes);
    take_news(engine);
}

static void check_for_end(struct engine *engine)
{
    take_news(engine);
    if (engine->wishes.reason[0] && !engine->news.is_writing && !engine->news.is_full &&
        !engine->must_stop)
        take_snapshot(engine);
    if (sampler_failure(engine->sampler))
        fail(engine, sampler_failure(engine->sampler));
    if (clock_now_ns() >= engine->end_ns)
        ask_to_stop(engine, "its duration was over");
    if (engine->news.is_full)
        ask_to_stop(engine, "it reached its size limit");
    if (sampler_target_has_ended(engine->sampler))
        ask_to_stop(engine, "the recorded processes ended");
}

static void sample(struct engine *engine)
{
    announce(engine, STATE_SAMPLING);
    for (check_for_end(engine); !engine->must_stop; check_for_end(engine)) {
        if (strlen(sampler_totals(engine->sampler).notices) != engine->notices_told ||
            engine->news.snapshots != engine->snapshots_told)
            announce(engine, STATE_SAMPLING);
        wait_for_work(engine, MIN_OF(sampler_due_ns(engine->sampler), engine->end_ns));
        if (engine->must_stop)
            break;
        sampler_work(engine->sampler, false);
    }
}

static void stop(struct engine *engine)
{
    struct error err;

    engine->status.state = STATE_STOPPING;
    engine->stopped_ns = clock_now_ns();
    sampler_stop(engine->sampler);
    if (sampler_failure(engine->sampler))
        fail(engine, sampler_failure(engine->sampler));

    const struct record_end end = end_record(engine, engine->status.reason);
    if (stream_end(engine->stream, &end, &err) < 0) {
        fail(engine, &err);
        if (engine->port)
            port_abandon(engine->port);
        return;
    }
    /* A slow line takes a while, and meanwhile the status can be asked for. */
    for (take_news(engine); !engine->news.is_over; take_news(engine))
        wait_for_work(engine, TIME_NEVER);
}

/* A recording can end before its command does. A second signal ends the waiting as well. */
static int wait_for_command(struct engine *engine)
{
    struct pollfd wait = { .fd = engine->signal_fd, .events = POLLIN };

    while (!child_has_ended(&engine->child)) {
        poll(&wait, 1, -1);
        if (stop_signals_take(engine->signal_fd, engine->child.pid) == 0)
            continue;
        if (engine->was_interrupted && !child_has_ended(&engine->child))
            return STATUS_FAILED;
        engine->was_interrupted = true;
    }
    return engine->child.exit_status;
}

static void release(struct engine *engine)
{
    sampler_close(engine->sampler);
    stream_close(engine->stream);
    port_close(engine->port);
    snapshot_wishes_deinit(&engine->wishes, engine->control);
    control_server_close(engine->control, &engine->status);
    child_deinit(&engine->child);
    target_deinit(&engine->target);
}

static int run_settled(const struct engine_job *job, bool is_run, struct error *err)
{
    struct engine engine = { .job = job, .is_run = is_run, .signal_fd = -1 };

    engine.status.state = STATE_INITIALIZING;
    engine.status.engine_pid = (uint64_t)getpid();
    engine.status.keep_ns = job->settings->keep_ns;
    snapshot_wishes_init(&engine.wishes, job->settings);
    describe_settings(&engine);

    int result = prepare(&engine, err);
    const bool has_waited = engine.target.scope == SCOPE_PROCESSES && job->settings->process[0];
    if (result == 0 && !engine.must_stop)
        result = begin(&engine, err);
    if (result == 0 && engine.sampler) {
        sample(&engine);
        stop(&engine);
    }

    if (result == 0) {
        announce(&engine, STATE_FINISHED);
    } else {
        fail(&engine, err);
        engine.status.state = STATE_FINISHED;
        /* Whoever started it may have left while it waited. */
        if (has_waited)
            control_server_publish(engine.control, &engine.status);
    }
    release(&engine);

    if (result == 0 && is_run)
        result = wait_for_command(&engine);
    file_close(&engine.signal_fd);
    return result == 0 && engine.status.failure[0] ? STATUS_FAILED : result;
}

int engine_run(const struct engine_job *job, struct error *err)
{
    struct settings settings = *job->settings;
    struct engine_job settled = *job;
    struct launch launch;

    settled.settings = &settings;
    if (!job->command)
        settled.command = launch_split(&launch, settings.launch);
    if (snapshot_wishes_settle(&settings, err) < 0)
        return -1;
    return run_settled(&settled, job->command != NULL, err);
}
