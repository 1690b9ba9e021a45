/* Writes a selection in the formats of other tools. */
#ifndef ANALYZER_EXPORT_EXPORT_H
#define ANALYZER_EXPORT_EXPORT_H

#include <stdio.h>

#include "analyzer/model/query.h"

struct export_format {
    const char *name;
    const char *suffix; /* of its files: ".svg" */
    const char *summary;
    bool binary;
    /* False when memory runs out. Errors of writing stay in `out`. */
    bool (*write)(FILE *out, struct selection *selection);
};

/* NULL for an unknown name, and past the last. */
const struct export_format *export_format_find(const char *name);
const struct export_format *export_format_at(size_t index);

/* True, with the reason and the remedy, when "lcov" would be empty or leave functions out. */
bool export_lcov_lacks(struct selection *selection, char *out, size_t size);

/* A failure leaves an earlier file at `path` whole. A recording is never overwritten. */
int export_to_file(const struct export_format *format, struct selection *selection,
                   const char *path, struct error *err);

#endif
