#include "analyzer/model/diff_recipes.h"

#include <strings.h>

#include "analyzer/model/exact_series.h"
#include "analyzer/model/view_exact_parts.h"
#include "base/text.h"

static bool has_scan(const struct profile *profile)
{
    return view_heap_scan_count(profile) > 0;
}

static const struct recipe recipes[] = {
    { .name = "load", .view = "load" },
    { .name = "calls", .view = "calls" },
    { "memory",
      "memory-summary",
      { "peak_rss_bytes" },
      .result = { { "before_peak_rss_bytes", "Peak before", COLUMN_BYTES, false },
                  { "after_peak_rss_bytes", "Peak after", COLUMN_BYTES, false },
                  { "change_bytes", "Change", COLUMN_BYTES, false } } },
    { "power",
      "power-summary",
      { "mean_mw" },
      .result = { { "before_mean_mw", "mW before", COLUMN_REAL, false },
                  { "after_mean_mw", "mW after", COLUMN_REAL, false },
                  { "change_mw", "Change", COLUMN_REAL, false } } },
    { "energy",
      "energy",
      { "estimated_energy_mj" },
      .result = { { "before_estimated_energy_mj", "mJ before", COLUMN_REAL, false },
                  { "after_estimated_energy_mj", "mJ after", COLUMN_REAL, false },
                  { "change_mj", "Change", COLUMN_REAL, false } } },
    { "counters",
      "counter-summary",
      { "mean" },
      .result = { { "before_mean", "Mean before", COLUMN_REAL, false },
                  { "after_mean", "Mean after", COLUMN_REAL, false },
                  { "change", "Change", COLUMN_REAL, false } } },
    { "heap",
      "heap",
      { "allocated_bytes", "allocations", "peak_bytes", "net_bytes" },
      .is_recorded = profile_has_heap },
    { "heap-time",
      "heap",
      { "peak_bytes", "net_bytes" },
      .by_process = true,
      .is_recorded = profile_has_heap },
    { "heap-blocks",
      "heap-blocks",
      { "bytes", "blocks" },
      .names = "function,stack,",
      .is_recorded = profile_has_heap },
    { "leaks", "leaks", { "bytes", "blocks" }, .is_recorded = has_scan },
    { "leak-stacks",
      "leak-stacks",
      { "bytes", "blocks" },
      .names = "function,stack,",
      .is_recorded = has_scan },
    { "bad-frees",
      "bad-frees",
      { "count" },
      .names = "kind,function,",
      .is_recorded = profile_has_heap },
    { "exact",
      "exact",
      { "deep_s", "count", "shallow_s" },
      .is_recorded = profile_has_exact_calls },
    { "exact-tree",
      "exact-tree",
      { "deep_s", "count", "shallow_s" },
      .names = "thread,call_path,",
      .is_recorded = profile_has_exact_calls },
    { "exact-sites",
      "exact-sites",
      { "count", "shallow_s" },
      .is_recorded = profile_has_exact_calls },
    { "counts", "counts", { "count" }, .is_recorded = view_counts_were_made },
    { "coverage",
      "coverage",
      { "ran", "count" },
      .names = "binary,function,file,",
      .is_recorded = profile_has_exact_calls },
    { "coverage-files",
      "coverage-files",
      { "ran", "never_ran" },
      .is_recorded = profile_has_exact_calls },
    { "coverage-binaries",
      "coverage-binaries",
      { "ran", "never_ran" },
      .names = "binary,",
      .is_recorded = profile_has_exact_calls },
};

const struct recipe *recipe_find(const char *view, struct error *err)
{
    char names[512] = "";

    for (size_t i = 0; i < COUNT_OF(recipes); i++) {
        if (strcasecmp(view, recipes[i].name) == 0 || strcasecmp(view, recipes[i].view) == 0)
            return &recipes[i];
        text_append(names, sizeof names, "%s%s", i > 0 ? ", " : "", recipes[i].name);
    }
    error_set(err, "the view '%s' cannot be compared; use one of %s", view, names);
    return NULL;
}
