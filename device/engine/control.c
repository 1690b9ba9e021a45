#include "device/engine/control.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "device/engine/control_request.h"
#include "device/engine/runtime_dir.h"

enum {
    REPLY_TIMEOUT_S = 10,
    STOP_TIMEOUT_S = 120
};

enum exchange {
    ANSWERED,
    NOBODY_THERE,
    NO_ANSWER
};

static ssize_t receive_reply(int fd, void *reply, size_t size)
{
    ssize_t got = 0;

    do
        got = recv(fd, reply, size, 0);
    while (got < 0 && errno == EINTR);
    return got;
}

static enum exchange exchange(int dir_fd, const char *name, const char *request,
                              struct status *status)
{
    const struct sockaddr_un address = runtime_dir_address(dir_fd, name);
    const struct timeval timeout = {
        .tv_sec = request[0] == CONTROL_STOP ? STOP_TIMEOUT_S : REPLY_TIMEOUT_S,
    };
    char reply[2 * sizeof *status];
    ssize_t size = -1;
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    if (fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof address) == 0 &&
        runtime_dir_peer_is_owner(fd) && send(fd, request, strlen(request), MSG_NOSIGNAL) >= 0)
        size = receive_reply(fd, reply, sizeof reply);
    const bool timed_out = size < 0 && errno == EAGAIN;
    file_close(&fd);

    if (size <= 0)
        return timed_out ? NO_ANSWER : NOBODY_THERE;
    status_decode(status, reply, (size_t)size);
    return ANSWERED;
}

static void load_last_status(int dir_fd, struct status *status)
{
    runtime_dir_load_status(dir_fd, status);
    if (!status_is_active(status))
        return;
    status->state = STATE_FINISHED;
    text_copy(status->reason, sizeof status->reason, "the recorder was killed");
    text_copy(status->failure, sizeof status->failure,
              "the recorder was killed; the file holds all but its last two seconds");
}

/* Fails only without an answer; `running` tells a live status from the last engine's. */
static int ask_engine(enum control_verb verb, struct status *status, bool *running,
                      struct error *err)
{
    const char request[] = { (char)verb, '\0' };
    int dir_fd = runtime_dir_open(err);

    if (dir_fd < 0)
        return -1;

    const enum exchange result = exchange(dir_fd, RUNTIME_ENGINE_SOCKET, request, status);
    if (result != ANSWERED)
        load_last_status(dir_fd, status);
    file_close(&dir_fd);
    *running = result == ANSWERED;
    if (result == NO_ANSWER)
        return error_set(err,
                         "the recorder does not answer; if it is paused, wake it with "
                         "'kill -CONT %" PRIu64 "'",
                         status->engine_pid);
    return 0;
}

int control_status(struct status *status, struct error *err)
{
    bool running = false;

    return ask_engine(CONTROL_STATUS, status, &running, err);
}

int control_stop(struct status *status, struct error *err)
{
    bool running = false;

    if (ask_engine(CONTROL_STOP, status, &running, err) < 0)
        return -1;
    if (running)
        return 0;
    if (status->state == STATE_FINISHED && status->failure[0])
        return error_set(err, "nothing is being recorded; the last recording ended early: %s",
                         status->failure);
    return error_set(err, "nothing is being recorded; begin with 'piprof start'");
}

/* Sends a request to the engine and to each `piprof run`, and counts those that were sampling. */
static size_t ask_all(DIR *folder, const char *request)
{
    struct status status;
    size_t sampling = 0;

    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        const bool is_run = text_starts_with(entry->d_name, RUNTIME_RUN_SOCKET_PREFIX);
        if (!is_run && strcmp(entry->d_name, RUNTIME_ENGINE_SOCKET) != 0)
            continue;
        const enum exchange result = exchange(dirfd(folder), entry->d_name, request, &status);
        if (result == ANSWERED && status.state == STATE_SAMPLING)
            sampling++;
        if (result == NOBODY_THERE && is_run && errno == ECONNREFUSED)
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    return sampling;
}

int control_mark(const char *text, struct error *err)
{
    char request[CONTROL_REQUEST_BYTES];

    if (strlen(text) >= CONTROL_MARK_BYTES)
        return error_set(err, "the mark is too long; use at most %d bytes", CONTROL_MARK_BYTES - 1);
    text_format(request, sizeof request, "%c%" PRIu64 " %s", CONTROL_MARK, clock_now_ns(), text);

    int dir_fd = runtime_dir_open(err);
    if (dir_fd < 0)
        return -1;
    DIR *folder = fdopendir(dir_fd);
    if (!folder) {
        file_close(&dir_fd);
        return error_no_memory(err);
    }
    const size_t marked = ask_all(folder, request);
    closedir(folder);
    if (marked == 0)
        return error_set(err, "nothing is being recorded; begin with 'piprof start'");
    return 0;
}
