/* Prints records by walking their schema, so a new type of record needs nothing here. */
#ifndef ANALYZER_REPORT_DUMP_H
#define ANALYZER_REPORT_DUMP_H

#include <stdio.h>

#include "analyzer/model/matcher.h"

struct dumper {
    FILE *out;
    const struct filter *filter;
    /* NULL, or the same recording loaded: for names, and for the filters that need them. */
    struct profile *profile;
    bool of_one_measure; /* leaves out the samples of other measures than the filter's */
    struct matcher matcher;
};

struct record_sink dumper_sink(struct dumper *dumper);
void dumper_deinit(struct dumper *dumper);

#endif
