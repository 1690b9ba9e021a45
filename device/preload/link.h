/* Asks the recorder. Each request has a socket of its own, so between requests the library holds
 * no descriptor that the program could see, close or reuse. All of it needs the session's lock. */
#ifndef DEVICE_PRELOAD_LINK_H
#define DEVICE_PRELOAD_LINK_H

#include <stdbool.h>
#include <stdint.h>

#include "device/preload/protocol.h"

enum link_result {
    LINK_GRANTED,
    LINK_REFUSED,
    LINK_BUSY, /* the process is out of descriptors or memory for now */
    LINK_GONE, /* the recorder has ended, or cannot be reached */
};

/* Reads the environment, once. False when it names no recorder. */
bool link_find_recorder(void);
/* Lets the recorder read this process where only ancestors may, though its parent should exit. */
void link_admit_recorder(void);

/* `fd` is NULL, or gets the descriptor that comes with a granted reply. */
enum link_result link_ask(enum preload_request_kind kind, uint64_t address,
                          struct preload_reply *reply, int *fd);

#endif
