/* Says what a profile lacks, and what would mend it. */
#include <stdarg.h>

#include "analyzer/model/time_account.h"
#include "analyzer/model/view_exact_parts.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"
#include "symbols/resolver.h"

struct warner {
    void (*warn)(void *context, const char *text);
    void *context;
};

PRINTF_LIKE(2) static void say(const struct warner *warner, const char *format, ...)
{
    va_list arguments;
    char line[2048];

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text_clean(line);
    warner->warn(warner->context, line);
}

static void warn_of_damage(const struct warner *warner, const struct recording *recording)
{
    const uint64_t damaged_bytes = recording->damaged_bytes - recording->cut_bytes;

    if (damaged_bytes > 0)
        say(warner, "%s: %s bytes are damaged and were passed over; the rest was read",
            recording->path, quantity_count(damaged_bytes).text);
    if (recording->passed_limit)
        say(warner, "%s: part of it is past the format's limit of %s, and counts as damaged",
            recording->path, recording->passed_limit);
    if (!recording->has_start)
        say(warner, "%s: incomplete: its start is missing; it is read from %.3f s on",
            recording->path, (double)(recording->from_ns - recording->shift_ns) / NS_PER_S);
    if (!recording->has_end && !recording->open)
        say(warner,
            "%s: incomplete: it is cut short after %.3f s; the recorder was killed or is still "
            "running, or the copy is not whole",
            recording->path, (double)(recording->to_ns - recording->shift_ns) / NS_PER_S);
    else if (recording->cut_bytes > 0)
        say(warner, "%s: the last %s bytes are a cut frame, and were passed over", recording->path,
            quantity_count(recording->cut_bytes).text);
}

static void warn_of_loss(const struct warner *warner, const struct recording *recording)
{
    static const struct {
        enum loss_kind kind;
        const char *what;
    } losses[] = {
        { LOSS_RING, "samples were lost as the kernel's buffer was full; try a longer --interval" },
        { LOSS_QUEUE, "samples were lost as the recorder fell behind; try a longer --interval" },
        { LOSS_THROTTLED, "samples were lost as the kernel throttled sampling; try a longer "
                          "--interval, or raise kernel.perf_event_max_sample_rate" },
        { LOSS_OUTPUT, "samples were lost as the output was too slow; try a longer --interval or "
                       "a faster link" },
        { LOSS_MISSING, "samples were lost with damaged or absent parts; their time is a gap" },
        { LOSS_TASK_EVENTS, "process and mapping events were lost; short-lived processes may lack "
                            "names" },
        { LOSS_TRACE_EVENTS, "events of other traces were lost; see --view losses for when" },
    };

    for (size_t i = 0; i < COUNT_OF(losses); i++) {
        const uint64_t count = recording->losses[losses[i].kind];
        if (count > 0)
            say(warner, "%s: %s %s", recording->path, quantity_count(count).text, losses[i].what);
    }
}

/* On the recording's own clock. */
static struct span own_extent(const struct recording *recording)
{
    return (struct span){ recording->from_ns - recording->shift_ns,
                          recording->to_ns - recording->shift_ns };
}

/* Snapshots and copies of one recording have its id, and may hold the same samples. */
static void warn_of_overlap(const struct warner *warner, const struct profile *profile,
                            size_t index)
{
    const struct recording *recording = profile_recording(profile, index);

    while (index-- > 0) {
        const struct recording *earlier = profile_recording(profile, index);
        const uint64_t overlap_ns = span_overlap(own_extent(earlier), own_extent(recording));
        if (earlier->header.recording_id != recording->header.recording_id ||
            earlier->header.wall_start_us != recording->header.wall_start_us ||
            overlap_ns <= recording->header.period_ns)
            continue;
        say(warner,
            "%s: %.3f s of it are also in %s, and count twice; open the files one at a time",
            recording->path, (double)overlap_ns / NS_PER_S, earlier->path);
        return;
    }
}

void profile_warnings(struct profile *profile, void (*warn)(void *context, const char *text),
                      void *context)
{
    const struct warner warner = { warn, context };

    for (size_t i = 0; i < profile->recordings.count; i++) {
        const struct stored_recording *recording = &profile->recordings.items[i];
        if (!recording->has_header)
            continue;
        warn_of_damage(&warner, &recording->facts);
        warn_of_loss(&warner, &recording->facts);
        warn_of_overlap(&warner, profile, i);
        if (recording->labels_problem)
            say(&warner, "%s", recording->labels_problem);
    }
    view_heap_warnings(profile, warn, context);
    for (size_t i = 0; i < profile->notices.count; i++) {
        const struct notice *notice = &profile->notices.items[i];
        say(&warner, "%s: the recorder said: %s",
            profile_recording(profile, notice->recording)->path, notice->text);
    }
    for (size_t i = 0; resolver_warning(profile->resolver, i); i++)
        say(&warner, "%s", resolver_warning(profile->resolver, i));
}
