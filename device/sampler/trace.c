#include "device/sampler/trace.h"

#include <stdlib.h>

void *trace_allocate(size_t size, bool *fatal, struct error *err)
{
    void *state = calloc(1, size);

    if (!state) {
        *fatal = true;
        error_no_memory(err);
    }
    return state;
}

uint64_t trace_next_ns(const struct trace_host *host, uint32_t interval_ms, uint64_t now_ns)
{
    const uint64_t origin_ns = host->journal->start_ns + CLOSING_DELAY_NS;
    const uint64_t interval_ns = interval_ms * NS_PER_MS;
    const uint64_t elapsed_ns = now_ns - MIN_OF(now_ns, origin_ns);

    return origin_ns + (elapsed_ns / interval_ns + 1) * interval_ns;
}

bool trace_phase(enum trace_moment moment, bool is_new, bool has_changed, uint32_t *phase)
{
    if (moment == TRACE_LAST)
        *phase = PHASE_LAST;
    else if (is_new)
        *phase = PHASE_FIRST;
    else
        *phase = has_changed ? PHASE_CHANGED : PHASE_RESTATED;
    return *phase != PHASE_RESTATED || moment == TRACE_RESTATE;
}

bool trace_rate_is_due(uint32_t interval_ms, uint64_t since_ns, uint64_t now_ns)
{
    return now_ns - since_ns >= MIN_OF(interval_ms * NS_PER_MS / 4, NS_PER_S);
}

void trace_lose(const struct trace_host *host, uint64_t count, uint64_t now_ns)
{
    const struct record_loss loss = {
        .time_ns = journal_time(host->journal, now_ns),
        .cpu = CPU_UNKNOWN,
        .kind = LOSS_TRACE_EVENTS,
        .count = count,
    };

    if (count > 0)
        journal_loss(host->journal, &loss);
}
