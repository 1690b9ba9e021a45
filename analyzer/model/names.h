/* Gives the profile's locations their functions and lines, through the resolver. */
#ifndef ANALYZER_MODEL_NAMES_H
#define ANALYZER_MODEL_NAMES_H

#include "analyzer/model/store.h"

enum {
    NAMES_MAX_INLINE_DEPTH = 32
};

bool names_init(struct profile *profile);
void names_deinit(struct profile *profile);

/* What a recording says of an image. They pass over ID_NONE. */
void names_set_identity(struct profile *profile, uint32_t image, const struct identity *identity);
void names_set_load_address(struct profile *profile, uint32_t image, uint64_t address);
void names_add_symbol(struct profile *profile, uint32_t image, const struct record_symbol *symbol);
void names_add_line(struct profile *profile, uint32_t image, const struct record_line *line);

/* Names the new locations, and anew those of stale images. */
int names_settle(struct profile *profile, const struct progress *progress, struct error *err);

/* The image's number in the profile's resolver; 0 when memory runs out. */
uint32_t names_resolver_number(struct profile *profile, uint32_t image);

/* The innermost source line of a location; 0 when it has none. */
uint32_t names_line(struct profile *profile, uint32_t location);

/* For a place that need be no location: its function, and the line in that function itself. */
uint32_t names_function_at(struct profile *profile, uint32_t image, uint64_t offset);
uint32_t names_own_line(struct profile *profile, uint32_t image, uint64_t offset);

struct named_frame {
    uint32_t function;
    uint32_t line;
};

/* The functions inlined at a location, innermost first, and then its real function. */
size_t names_frames(struct profile *profile, uint32_t location,
                    struct named_frame frames[NAMES_MAX_INLINE_DEPTH]);

/* True for the kernel's functions in which a CPU waits for work, or gets ready to. */
bool names_is_idle_loop(const char *function);

#endif
