/* Takes the records of one recording after another into a profile. */
#ifndef ANALYZER_MODEL_INTAKE_H
#define ANALYZER_MODEL_INTAKE_H

#include "analyzer/model/store.h"
#include "base/clock.h"

/* A year. Later times are nonsense, and holding them here keeps every sum from overflowing. */
#define INTAKE_MAX_TIME_NS (NS_PER_S * 3600 * 24 * 366)

void intake_deinit(struct intake *intake);

/* Starts a recording, which follows the earlier ones on the time axis. */
int intake_begin(struct profile *profile, const char *path, struct error *err);
struct record_sink intake_sink(struct profile *profile);
/* Makes what has been taken ready for queries: sorted, named and summed. */
int intake_settle(struct profile *profile, const struct progress *progress, struct error *err);

/* A time of the recording that is being read, on the profile's axis. */
uint64_t intake_time(const struct profile *profile, uint64_t time_ns);
/* Makes that recording include a stretch of the axis. */
void intake_extend(struct profile *profile, uint64_t from_ns, uint64_t to_ns);
/* The profile's number for one of its things, or ID_NONE when memory runs out. */
uint32_t intake_process(struct profile *profile, const struct record_process *process);
uint32_t intake_thread(struct profile *profile, const struct record_thread *thread);
uint32_t intake_image(struct profile *profile, const struct record_binary *binary);
struct site intake_site(struct profile *profile, const struct record_thread *thread,
                        const struct record_frame *stack, uint32_t cpu);
/* For a second pass over the recording that was loaded last: the function of one of its frames. */
uint32_t intake_function_at(struct profile *profile, const struct record_thread *thread,
                            const struct record_frame *frame);

/* Each statement of a thing replaces what was known of it. */
void intake_restate_process(struct profile *profile, const struct record_process *process);
void intake_restate_thread(struct profile *profile, const struct record_thread *thread);
void intake_restate_binary(struct profile *profile, const struct record_binary *binary);
void intake_mapping(struct profile *profile, const struct record_mapping *mapping);

#endif
