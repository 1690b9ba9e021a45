/* Keeps each process's executable memory: from events, from its parent and from /proc. */
#ifndef DEVICE_SAMPLER_PROCESS_MAPS_H
#define DEVICE_SAMPLER_PROCESS_MAPS_H

#include "device/sampler/tasks.h"

/* Takes in an EVENT_MAP, and states the mapping if it is news. */
void process_maps_add(struct tasks *tasks, struct process *process, const struct event *event);
/* The child's mappings are stated only when samples use them: most children exec at once. */
void process_maps_inherit(struct tasks *tasks, struct process *child, const struct process *parent,
                          uint64_t time_ns);
/* Adds what /proc shows now. A mapping that displaces another, or with `only_from_now` any mapping,
 * names no sample that was taken earlier. */
void process_maps_read(struct tasks *tasks, struct process *process, bool only_from_now);
/* False when /proc shows that the process has become another program. */
bool process_maps_still_hold(const struct tasks *tasks, const struct process *process);

/* The mapping that held `address` at `time_ns`, or NULL. */
struct mapping *process_maps_find(const struct process *process, uint64_t address,
                                  uint64_t time_ns);
/* For an address that was executed: where no event told of it, /proc is asked, now and then. */
struct mapping *process_maps_locate(struct tasks *tasks, struct process *process, uint64_t address,
                                    uint64_t time_ns);

/* States every mapping of every process, as the recording begins. */
void process_maps_state_all(struct tasks *tasks);

#endif
