/* piprof send: brings a stored recording over the debug port. */
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/file.h"
#include "base/message.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/version.h"
#include "device/command.h"
#include "device/engine/port.h"
#include "format/port_text.h"

/* Whole lines, so that only the last one is short. */
enum {
    PIECE_BYTES = 100 * PORT_LINE_DATA_BYTES
};

static int open_recording(const char *path, struct error *err)
{
    uint8_t start[FRAME_PREAMBLE_BYTES];
    int fd = file_open_regular(path);

    if (fd < 0)
        return error_set(err, "cannot send %s: %s; name a recording that you can read", path,
                         errno == EINVAL ? "it is not a regular file" : strerror(errno));

    const ssize_t size = file_read_at(fd, start, sizeof start, 0);
    if (size > 0 && frame_has_magic(start, (size_t)size))
        return fd;
    file_close(&fd);
    return error_set(err, "cannot send %s: it is not a recording; name a STREAM.dat file of piprof",
                     path);
}

static int copy(int fd, const char *path, struct destination port, uint64_t *sent_bytes,
                struct error *err)
{
    static uint8_t piece[PIECE_BYTES];

    for (;;) {
        const ssize_t size = file_read(fd, piece, sizeof piece);
        if (size < 0)
            return error_set(err, "cannot read %s: %s; check its disk or card", path,
                             strerror(errno));
        if (size == 0)
            return port.finish(port.context, err);
        if (port.write(port.context, piece, (size_t)size, err) < 0)
            return -1;
        *sent_bytes += (size_t)size;
    }
}

static int send_file(struct invocation *invocation)
{
    struct settings *settings = &invocation->settings;
    const char *path = invocation->words[0];
    uint64_t sent_bytes = 0;
    struct error err;

    if (!settings->port[0])
        text_copy(settings->port, sizeof settings->port, "-");
    signal(SIGPIPE, SIG_IGN);

    int fd = open_recording(path, &err);
    struct port *port = fd < 0 ? NULL : port_open(settings, &err);
    const int result = port ? copy(fd, path, port_destination(port), &sent_bytes, &err) : -1;
    if (result == 0)
        message_print("sent %s, %s, to %s", path, quantity_size(sent_bytes).text, port_name(port));
    port_close(port);
    file_close(&fd);
    return result < 0 ? message_fail(STATUS_FAILED, &err) : STATUS_DONE;
}

const struct command command_send = {
    .name = "send",
    .usage = "FILE [--port PORT] [--baud N]",
    .summary = "Send a stored recording to piview receive; by default over standard output",
    .fewest_words = 1,
    .most_words = 1,
    .takes_settings = true,
    .only_settings = (const char *const[]){ "port", "baud", NULL },
    .run = send_file,
};
