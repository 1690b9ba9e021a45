/* Opens what `piview receive` names. */
#ifndef ANALYZER_RECEIVE_SOURCE_H
#define ANALYZER_RECEIVE_SOURCE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum source_kind {
    SOURCE_OF_FILE,
    SOURCE_OF_PIPE,
    SOURCE_OF_SERIAL_LINE,
    SOURCE_OF_TCP,
};

enum {
    SOURCE_MOST_DESCRIPTORS = 2
};

struct source {
    enum source_kind kind;
    /* What to read, or the sockets that listen; -1 fills the rest. */
    int fds[SOURCE_MOST_DESCRIPTORS];
    char name[300];   /* for messages: with the port that was chosen, or the speed */
    bool is_loopback; /* it listens to this machine alone */
};

/* `name` is a device, "tcp:[HOST:]PORT", a file or "-". A serial line is made raw, and stays so. */
int source_init(struct source *source, const char *name, uint32_t baud, bool also_writes,
                struct error *err);
void source_deinit(struct source *source);

#endif
