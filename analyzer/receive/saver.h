/* Saves the recordings that arrive as numbered files, and tells of each. */
#ifndef ANALYZER_RECEIVE_SAVER_H
#define ANALYZER_RECEIVE_SAVER_H

#include "format/port_reader.h"

/* Whoever shows what is received. All but `tell` may be NULL. */
struct receive_watcher {
    void (*tell)(void *context, const char *message);
    void (*console)(void *context, const uint8_t *bytes, size_t size);
    /* These three follow one recording at a time, as it is saved. */
    int (*begin)(void *context, const char *path, struct error *err);
    int (*feed)(void *context, const uint8_t *bytes, size_t size, struct error *err);
    void (*end)(void *context);
    void *context;
};

/* Set the first four, and zero the rest. */
struct saver {
    const char *dir; /* "" for the current folder */
    const char *prefix;
    bool only_one;
    struct receive_watcher watcher;

    const void *watched; /* the recording that the watcher follows */
    size_t begun;
    size_t ended;
    bool has_failed; /* the fault is on this side, and not with what was sent */
};

/* Fails now where saving would fail later. */
int saver_check(const struct saver *saver, struct error *err);
/* True once it wants no more. It then refuses a new recording, as a failure of the sink. */
bool saver_is_done(const struct saver *saver);
struct port_sink saver_sink(struct saver *saver);

#endif
