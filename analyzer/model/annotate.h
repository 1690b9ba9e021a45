/* One function's source and instructions, with the samples of each. */
#ifndef ANALYZER_MODEL_ANNOTATE_H
#define ANALYZER_MODEL_ANNOTATE_H

#include "analyzer/model/query.h"
#include "base/arena.h"

struct annotated_row {
    const char *text; /* cleaned, with tabs expanded; "" for a line whose file is not here */
    const char *file; /* "" when unknown */
    uint32_t line;    /* 0 when unknown */
    uint64_t address; /* of an instruction */
    struct amount self;
    struct amount total; /* with the calls made from here */
};

struct annotation {
    ARRAY(struct annotated_row) rows;
    struct amount self, total; /* of the function */
    size_t hottest;            /* the row to show first */
    char note[512];            /* what is missing and the remedy, or "" */
    struct arena texts;
};

/* The function's lines in order, its own file first and then those of inlined code. Both fail
 * only for lack of memory. */
bool annotation_init_source(struct annotation *annotation, struct selection *selection,
                            uint32_t function);
/* Its instructions; where the code is not on this machine, just the sampled addresses. */
bool annotation_init_code(struct annotation *annotation, struct selection *selection,
                          uint32_t function);
void annotation_deinit(struct annotation *annotation);

#endif
