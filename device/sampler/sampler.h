/* All the traces of one recording, as records. It runs on its caller's thread, which waits on its
 * descriptors and its due time; a back end's thread only fills a queue. */
#ifndef DEVICE_SAMPLER_SAMPLER_H
#define DEVICE_SAMPLER_SAMPLER_H

#include "device/sampler/target.h"
#include "device/settings/settings.h"

enum {
    SAMPLER_DESCRIPTORS = 2,
    SAMPLER_SECONDS_PER_SEGMENT = 5
};

struct sampler_output {
    struct record_sink sink;
    /* Called with the sink's context as each second of the recording has been put. It ends the
     * frame, and with `ends_segment` the segment. `load_percent` is that second's, of all CPUs. */
    int (*end_second)(void *context, bool ends_segment, unsigned load_percent, struct error *err);
    unsigned seconds_per_segment; /* at most SAMPLER_SECONDS_PER_SEGMENT, which 0 stands for */
    bool restates_always;         /* a reader may have no segment but the latest */
};

struct sampler_totals {
    const char *backend;
    uint64_t samples;
    uint64_t lost_samples;
    uint64_t elapsed_ns;
    uint64_t sampled_cpu_ns;
    uint64_t target_cpu_ns; /* known once it has stopped; 0 for the whole system */
    uint64_t helper_cpu_ns; /* the part of the recorder's cost that is not in this process */
    const char *notices;    /* borrowed; each ends with a newline */
};

/* Attaches to the target, which it may narrow, and puts nothing yet. The settings and the target
 * must outlive it. On failure, returns NULL and fills err. */
struct sampler *sampler_open(const struct settings *settings, struct target *target,
                             const struct sampler_output *output, struct error *err);
void sampler_close(struct sampler *sampler);

/* Time 0: puts the header and the start. A command may exec from here on. */
void sampler_begin(struct sampler *sampler);
/* Takes the optional traces' first values; for a command, once it has exec'd. */
void sampler_read_first(struct sampler *sampler);
/* Puts all that is left, but for the end record. */
void sampler_stop(struct sampler *sampler);

/* Each is -1 or becomes readable when there is work. */
void sampler_descriptors(const struct sampler *sampler, int fds[SAMPLER_DESCRIPTORS]);
/* The monotonic time at which there is work anyway. */
uint64_t sampler_due_ns(const struct sampler *sampler);
/* Does the work that waits; with `catch_up`, also what could have waited, to have fresh totals. */
void sampler_work(struct sampler *sampler, bool catch_up);

/* Puts all that is known by now, as for an end, and goes on. Returns the recording's time reached.
 */
uint64_t sampler_settle(struct sampler *sampler);
/* Warns the user, and stores the warning. */
void sampler_warn(struct sampler *sampler, const char *text);
/* Tells it that the output began a segment of its own accord. */
void sampler_note_segment(struct sampler *sampler);
void sampler_mark(struct sampler *sampler, uint64_t time_ns, uint32_t pid, const char *text);

/* What made it impossible to go on, or NULL. */
const struct error *sampler_failure(const struct sampler *sampler);
/* True once the processes that the user named, and the children that they had since, have exited.
 */
bool sampler_target_has_ended(const struct sampler *sampler);
struct sampler_totals sampler_totals(const struct sampler *sampler);

#endif
