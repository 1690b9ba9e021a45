/* The names and lines that a recording needs to stand alone. */
#ifndef ANALYZER_PACK_NAMES_H
#define ANALYZER_PACK_NAMES_H

#include "format/record.h"
#include "symbols/resolver.h"

/* The resolver is borrowed. NULL when memory runs out. */
struct pack_names *pack_names_open(struct resolver *resolver);
void pack_names_close(struct pack_names *names);

/* First give it the whole recording, and then let it look up every address. */
struct record_sink pack_names_sink(struct pack_names *names);
int pack_names_resolve(struct pack_names *names, struct error *err);

/* What a frame of that recording is called. Strings are borrowed. */
struct pack_place {
    const char *binary_path;
    const char *function; /* "" when it has no name */
    /* The frame's mapping in the copy: its own, or a new one for a binary that a ROM file placed.
     */
    const struct record_mapping *mapping;
};

struct pack_place pack_names_place(const struct pack_names *names, const struct record_frame *frame,
                                   const struct record_thread *thread);
/* Puts the symbol and line records. They must precede the names that the recording had, since of
 * two that overlap the later one wins. */
int pack_names_put(struct pack_names *names, struct record_sink sink, struct error *err);

struct pack_totals {
    uint64_t addresses; /* distinct ones */
    uint64_t named;
    uint64_t with_line;
};

/* What pack_names_put has put. */
struct pack_totals pack_names_totals(const struct pack_names *names);

#endif
