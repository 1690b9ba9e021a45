#include "device/sampler/backends.h"

#include "device/sampler/procfs.h"

/* A millisecond, detuned so that work in lockstep with a round interval is sampled all over. */
#define DETUNED_MS_NS UINT64_C(1013700)

enum {
    COARSEST_FINE_MS = 10,
    SAMPLES_FOR_COARSER_FINE = 100
};

/* An event that follows a task starts its period anew in every child, so that children shorter than
 * the period would never be seen. Such events run finely, at a divisor of the interval. */
static uint32_t fine_interval_ms(uint32_t interval_ms)
{
    uint32_t fine_ms = MIN_OF(MAX_OF(interval_ms / SAMPLES_FOR_COARSER_FINE, 1), COARSEST_FINE_MS);

    while (interval_ms % fine_ms != 0)
        fine_ms--;
    return fine_ms;
}

static int open_with(struct backend *backend, const struct backend_ops *ops, uint32_t interval_ms,
                     const struct target *target, struct backend_request request,
                     enum backend_refusal *refusal, struct error *err)
{
    const bool runs_finely = ops->restarts_periods && target->scope != SCOPE_SYSTEM;
    const uint32_t taken_ms = runs_finely ? fine_interval_ms(interval_ms) : interval_ms;

    request.scope = target->scope;
    request.pids = &target->pids;
    request.best_effort = target->best_effort;
    request.period_ns = taken_ms * DETUNED_MS_NS;
    *backend = (struct backend){
        .ops = ops,
        .state = ops->open(&request, refusal, err),
        .period_ns = interval_ms * DETUNED_MS_NS,
        .thinning = interval_ms / taken_ms,
    };
    return backend->state ? 0 : -1;
}

/* `err` holds why perf was refused. */
static int fall_back(struct backend *backend, uint32_t interval_ms, const struct target *target,
                     struct backend_request request, struct error *err)
{
    const struct error denial = *err;
    enum backend_refusal refusal = REFUSED_OTHER;

    if (target->scope == SCOPE_SYSTEM)
        return error_set(err,
                         "%s; without them, make one program the target: run, --pid or --process",
                         denial.message);
    if (open_with(backend, &ptrace_backend, interval_ms, target, request, &refusal, err) < 0)
        return error_prefix(err, "perf events are refused, and ptrace failed too");
    journal_notice(request.journal,
                   "fell back to ptrace, which slows the program more and cannot see into the "
                   "kernel, because %s",
                   denial.message);
    return 0;
}

int backends_open(struct backend *backend, const struct settings *settings, struct target *target,
                  struct event_queue *queue, struct journal *journal, struct error *err)
{
    const struct backend_request request = {
        .mappings = settings->binaries || settings->calls || settings->off_cpu,
        .stacks = settings->calls,
        .off_cpu = settings->off_cpu,
        .queue = queue,
        .journal = journal,
    };
    const uint32_t interval_ms = settings->interval_ms;
    enum backend_refusal refusal = REFUSED_OTHER;

    if (procfs_is_foreign())
        journal_notice(journal, "/proc belongs to another pid namespace, so processes may be "
                                "missed or mixed up; mount -t proc proc /proc");
    if (settings->sampler == SAMPLER_PTRACE)
        return open_with(backend, &ptrace_backend, interval_ms, target, request, &refusal, err);
    if (open_with(backend, &perf_backend, interval_ms, target, request, &refusal, err) == 0)
        return 0;
    if (refusal == REFUSED_KERNEL && settings->sampler == SAMPLER_AUTO)
        return fall_back(backend, interval_ms, target, request, err);
    if (refusal != REFUSED_SYSTEM || target_own_processes(target, err) < 0)
        return -1;
    journal_notice(journal, "only your own processes are recorded; for the whole system, run as "
                            "root or set kernel.perf_event_paranoid to 0");
    return open_with(backend, &perf_backend, interval_ms, target, request, &refusal, err);
}

void backends_close(struct backend *backend)
{
    if (backend->state)
        backend->ops->close(backend->state);
    backend->state = NULL;
}
