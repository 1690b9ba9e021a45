/* What a client asks on the control socket. It is a packet socket: one request, one encoded status
 * in reply, and the connection is over. */
#ifndef DEVICE_ENGINE_CONTROL_REQUEST_H
#define DEVICE_ENGINE_CONTROL_REQUEST_H

/* A request is one of these letters, then any text. */
enum control_verb {
    CONTROL_STATUS = '?',
    CONTROL_STOP = 'S',     /* answered once the file is whole */
    CONTROL_SNAPSHOT = 'F', /* answered once the snapshot is whole */
    CONTROL_MARK = 'M',     /* "TIME_NS TEXT", by the monotonic clock */
};

enum {
    CONTROL_MARK_BYTES = 4096,
    CONTROL_REQUEST_BYTES = CONTROL_MARK_BYTES + 32
};

#endif
