/* The views of the traces that count: the heap, exact calls, counts and coverage. */
#ifndef ANALYZER_MODEL_VIEW_EXACT_PARTS_H
#define ANALYZER_MODEL_VIEW_EXACT_PARTS_H

#include "analyzer/model/views.h"

void view_heap(struct table *table, const struct view_request *request);
void view_heap_time(struct table *table, const struct view_request *request);
void view_heap_blocks(struct table *table, const struct view_request *request);
void view_leaks(struct table *table, const struct view_request *request);
void view_leak_stacks(struct table *table, const struct view_request *request);
void view_leak_scans(struct table *table, const struct view_request *request);
void view_bad_frees(struct table *table, const struct view_request *request);
void view_exact(struct table *table, const struct view_request *request);
void view_exact_tree(struct table *table, const struct view_request *request);
void view_exact_sites(struct table *table, const struct view_request *request);
void view_counts(struct table *table, const struct view_request *request);
void view_counts_time(struct table *table, const struct view_request *request);
void view_coverage(struct table *table, const struct view_request *request);
void view_coverage_files(struct table *table, const struct view_request *request);
void view_coverage_binaries(struct table *table, const struct view_request *request);

/* The tag of their rows, but for those over time, which have their time.
 * Either part may be ID_NONE. */
static inline uint64_t view_exact_tag(uint32_t thread, uint32_t function)
{
    return (uint64_t)(uint32_t)(thread + 1) << 32 | function;
}

static inline uint32_t view_exact_thread(uint64_t tag)
{
    return (uint32_t)(tag >> 32) - 1;
}

static inline uint32_t view_exact_function(uint64_t tag)
{
    return (uint32_t)tag;
}

/* True when calls were counted, even if there was none. */
bool view_counts_were_made(const struct profile *profile);

/* With the heap recorded, an empty table of leaks, live blocks or bad frees is a finding, or else
 * no search was made. The first says whether this is such a case, and the second puts it in words.
 */
bool view_heap_explains(const struct table_view *view, const struct profile *profile);
void view_heap_explain(const struct table_view *view, const struct profile *profile, char *out,
                       size_t size);
/* Tells of bad frees and of allocations that were not counted. */
void view_heap_warnings(const struct profile *profile,
                        void (*warn)(void *context, const char *text), void *context);
/* True, with the words, when a view of leaks lacks processes that were not searched. */
bool view_leaks_caveat(const struct table_view *view, const struct profile *profile, char *out,
                       size_t size);
/* The processes that were searched for leaks. */
size_t view_heap_scan_count(const struct profile *profile);

#endif
