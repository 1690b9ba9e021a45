/* The views, and what they share. A new view is a function here and a row in views.c. */
#ifndef ANALYZER_MODEL_VIEW_PARTS_H
#define ANALYZER_MODEL_VIEW_PARTS_H

#include "analyzer/model/views.h"

void view_load(struct table *table, const struct view_request *request);
void view_calls(struct table *table, const struct view_request *request);
void view_samples(struct table *table, const struct view_request *request);
void view_stacks(struct table *table, const struct view_request *request);
void view_symbols(struct table *table, const struct view_request *request);
void view_maps(struct table *table, const struct view_request *request);
void view_priority(struct table *table, const struct view_request *request);
void view_memory(struct table *table, const struct view_request *request);
void view_regions(struct table *table, const struct view_request *request);
void view_system_memory(struct table *table, const struct view_request *request);
void view_power(struct table *table, const struct view_request *request);
void view_counters(struct table *table, const struct view_request *request);
void view_buttons(struct table *table, const struct view_request *request);
void view_marks(struct table *table, const struct view_request *request);
void view_losses(struct table *table, const struct view_request *request);
void view_memory_summary(struct table *table, const struct view_request *request);
void view_power_summary(struct table *table, const struct view_request *request);
void view_counter_summary(struct table *table, const struct view_request *request);
void view_energy(struct table *table, const struct view_request *request);

#define VIEW_ADD_COLUMNS(table, columns) table_add_columns((table), (columns), COUNT_OF(columns))

/* The columns that name a key's things, and their cells, which are empty for ID_NONE. BY_THREAD
 * leaves its process to BY_PROCESS, and so on. */
void view_add_key_columns(struct table *table, enum key key);
void view_put_key(struct table *table, struct profile *profile, enum key key, uint32_t id);

/* Opens the selection, or sets the table's `failed` and gives NULL. */
struct selection *view_select(struct table *table, const struct view_request *request);
/* The request's grouping, or the default one. */
struct grouping view_grouping(const struct view_request *request);

/* The keys that a grouping shows: each given one, with those that it implies. */
struct grouping view_shown_keys(const struct grouping *grouping);

/* The filter's times for things that can lie at the very end of a recording. */
struct view_times {
    uint64_t from_ns, to_ns;
};

struct view_times view_times(const struct view_request *request);

static inline bool view_times_hold(struct view_times times, uint64_t time_ns)
{
    return time_ns >= times.from_ns && time_ns < times.to_ns;
}

/* How the stacks of a selection end, by enum stack_end. Idle time is left out. */
struct stack_ends {
    uint64_t samples[STACK_SHED + 1];
};

struct stack_ends view_stack_ends(const struct selection *selection);

#endif
