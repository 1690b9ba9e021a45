/* The full-screen analyzer. */
#ifndef ANALYZER_UI_UI_H
#define ANALYZER_UI_UI_H

#include "analyzer/model/query.h"

/* A stream that is shown while it arrives. */
struct ui_live {
    /* The descriptor to wait on, or -1 for none. It is asked for before every wait. */
    int (*descriptor)(void *context);
    /* Called when the descriptor is readable, and at least twice a second. Without blocking, it
     * takes what has arrived and gives it to the profile (profile_stream_begin, _feed and _end).
     * Returns 1 while more may come, 0 at the end, or -1 with `err` filled, which is shown. */
    int (*pump)(void *context, struct profile *profile, struct error *err);
    void *context;
    const char *source; /* where the stream comes from, for the screen */
};

struct ui_options {
    /* Borrowed, and empty but for its symbol sources, source maps and key maps. Recordings are
     * loaded into profiles like it; a live stream goes into this one. */
    struct profile *profile;
    const char *const *paths; /* opened as one merged profile; with none, the folder is listed */
    size_t path_count;
    const struct filter *filter; /* from the command line, or NULL */
    const struct ui_live *live;  /* or NULL */
};

/* Runs until the user leaves, and restores the terminal. Fails when there is no terminal
 * (term_available tells beforehand) or one of `paths` cannot be read. */
int ui_run(const struct ui_options *options, struct error *err);

#endif
