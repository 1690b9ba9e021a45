/* What becomes of a recording's frames: they go straight out (direct_route.c), or they are held for
 * snapshots (flight_route.c). Each function takes the state that `open` returned. */
#ifndef DEVICE_ENGINE_ROUTE_H
#define DEVICE_ENGINE_ROUTE_H

#include "device/engine/port.h"
#include "device/engine/status.h"
#include "format/writer.h"

/* Room for a segment of a header and the end record. */
enum {
    ROUTE_END_BYTES = 512
};

struct frame_facts {
    uint64_t samples;
    uint64_t segment_from_ns; /* in the recording's time */
    uint64_t now_ns;          /* the same, to the last whole second */
};

struct route_news {
    bool is_full; /* little more would fit under the size limit */
    bool is_over; /* all is written after the end, or nothing more can be */
    bool has_failed;
    struct error failure;
    struct error warning; /* "" for none; each is given once */
    /* Of a flight recorder: */
    uint64_t snapshots; /* that have been written */
    bool is_writing;
    struct error refusal; /* why the latest snapshot failed, or "" */
};

struct route_ops {
    /* `port` is NULL for files. It and the settings must outlive the route. NULL on failure. */
    void *(*open)(const struct settings *settings, struct port *port, struct error *err);
    void (*close)(void *route);
    /* Sees each record but the samples, before the writer does. May be NULL. */
    int (*see_record)(void *route, const struct record *record, struct error *err);
    int (*take_frame)(void *route, const struct frame *frame, const struct frame_facts *facts,
                      struct error *err);
    /* As stream_write_opening and stream_commit. Each may be NULL. */
    int (*write_opening)(void *route, struct error *err);
    int (*commit)(void *route, struct error *err);
    /* Begins to write all that it holds, unless it `is_writing`. May be NULL. */
    void (*snapshot)(void *route, const struct record_end *end);
    /* Begins to write the end. The writer has been flushed. */
    int (*end)(void *route, struct writer *writer, const struct record_end *end, struct error *err);
    /* -1, or readable when there is news. */
    int (*descriptor)(const void *route);
    /* Does the work that waits, and fills in `news`, which is zeroed. */
    void (*work)(void *route, struct route_news *news);
    void (*describe)(void *route, struct status *status);
};

extern const struct route_ops direct_route;
extern const struct route_ops flight_route;

#endif
