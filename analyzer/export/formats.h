/* The writers of the export formats, and what they share. A new format is one file and one row in
 * export.c. */
#ifndef ANALYZER_EXPORT_FORMATS_H
#define ANALYZER_EXPORT_FORMATS_H

#include "analyzer/export/export.h"
#include "analyzer/model/selection.h"

bool export_folded(FILE *out, struct selection *selection);
bool export_pprof(FILE *out, struct selection *selection);
bool export_speedscope(FILE *out, struct selection *selection);
bool export_trace(FILE *out, struct selection *selection);
bool export_callgrind(FILE *out, struct selection *selection);
bool export_svg(FILE *out, struct selection *selection);
bool export_lcov(FILE *out, struct selection *selection);

/* The weight that counts as 1 in formats with small whole numbers: the shortest of the recordings'
 * periods, a microsecond of waiting, or a byte. */
uint64_t export_unit(const struct selection *selection);
/* "samples", "microseconds" or "bytes". */
const char *export_unit_name(const struct selection *selection);
/* What the profile is called: its first file's name. */
const char *export_title(const struct selection *selection);

static inline uint64_t export_count(uint64_t weight, uint64_t unit)
{
    return (weight + unit / 2) / unit;
}

static inline const struct path *export_path(const struct selection *selection, uint32_t path)
{
    return &selection->tree->paths.items[path];
}

static inline const struct function *export_function(const struct selection *selection,
                                                     uint32_t path)
{
    return profile_function(selection->profile, export_path(selection, path)->function);
}

#endif
