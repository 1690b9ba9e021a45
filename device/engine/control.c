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
#include "device/sampler/procfs.h"

enum {
    REPLY_TIMEOUT_S = 10,
    WRITING_TIMEOUT_S = 120
};

enum exchange {
    ANSWERED,
    NOBODY_THERE,
    NO_ANSWER
};

static bool peer_is_paused(int fd)
{
    struct ucred peer = { 0 };
    socklen_t size = sizeof peer;
    struct procfs_stat stat;

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           procfs_read_stat((uint32_t)peer.pid, (uint32_t)peer.pid, &stat) && stat.state == 'T';
}

/* A paused recorder is not waited for. It finds the request when it is woken. */
static ssize_t receive_reply(int fd, void *reply, size_t size)
{
    const int flags = peer_is_paused(fd) ? MSG_DONTWAIT : 0;
    ssize_t got = 0;

    do
        got = recv(fd, reply, size, flags);
    while (got < 0 && errno == EINTR);
    return got;
}

static enum exchange exchange(int dir_fd, const char *name, const char *request,
                              struct status *status)
{
    const struct sockaddr_un address = runtime_dir_address(dir_fd, name);
    const bool writes = request[0] == CONTROL_STOP || request[0] == CONTROL_SNAPSHOT;
    const struct timeval timeout = { .tv_sec = writes ? WRITING_TIMEOUT_S : REPLY_TIMEOUT_S };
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
    const char *left = status->port[0] ? "the receiver has what was sent"
                                       : "the file holds all but its last two seconds";
    text_format(status->failure, sizeof status->failure, "the recorder was killed; %s",
                status->keep_ns > 0 ? "only the snapshots that it had written remain" : left);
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

static int refuse_snapshot(struct error *err)
{
    return error_set(err, "no flight recorder is running; begin with 'piprof start --keep 30s'");
}

int control_snapshot(struct status *status, struct error *err)
{
    bool running = false;

    if (ask_engine(CONTROL_SNAPSHOT, status, &running, err) < 0)
        return -1;
    if (!running || status->keep_ns == 0)
        return refuse_snapshot(err);
    return status->refusal[0] ? error_set(err, "%s", status->refusal) : 0;
}

struct listener {
    void (*hear)(void *context, enum exchange result, const struct status *status);
    void *context;
};

/* Sends a request to the engine and to each `piprof run`. */
static int ask_all(const char *request, struct listener listener, struct error *err)
{
    struct status status;
    int dir_fd = runtime_dir_open(err);

    if (dir_fd < 0)
        return -1;
    DIR *folder = fdopendir(dir_fd);
    if (!folder) {
        file_close(&dir_fd);
        return error_no_memory(err);
    }
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        const bool is_run = text_starts_with(entry->d_name, RUNTIME_RUN_SOCKET_PREFIX);
        if (!is_run && strcmp(entry->d_name, RUNTIME_ENGINE_SOCKET) != 0)
            continue;
        const enum exchange result = exchange(dir_fd, entry->d_name, request, &status);
        if (result != NOBODY_THERE)
            listener.hear(listener.context, result, &status);
        else if (is_run && errno == ECONNREFUSED)
            unlinkat(dir_fd, entry->d_name, 0);
    }
    closedir(folder);
    return 0;
}

struct snapshot_round {
    void (*tell)(const struct status *status);
    struct error *err;
    size_t written;
    bool failed;
};

static void hear_snapshot(void *context, enum exchange result, const struct status *status)
{
    struct snapshot_round *round = context;

    if (result == NO_ANSWER) {
        round->failed = true;
        error_set(round->err, "the snapshot is not whole yet; watch it with 'piprof status'");
    } else if (status->keep_ns > 0 && status->refusal[0]) {
        round->failed = true;
        error_set(round->err, "%s", status->refusal);
    } else if (status->keep_ns > 0) {
        round->written++;
        round->tell(status);
    }
}

int control_snapshot_all(void (*tell)(const struct status *status), struct error *err)
{
    const char request[] = { CONTROL_SNAPSHOT, '\0' };
    struct snapshot_round round = { .tell = tell, .err = err };

    if (ask_all(request, (struct listener){ hear_snapshot, &round }, err) < 0 || round.failed)
        return -1;
    return round.written > 0 ? 0 : refuse_snapshot(err);
}

static void hear_mark(void *context, enum exchange result, const struct status *status)
{
    bool *is_marked = context;

    *is_marked |= result == ANSWERED && status->state == STATE_SAMPLING;
}

int control_mark(const char *text, struct error *err)
{
    char request[CONTROL_REQUEST_BYTES];
    bool is_marked = false;

    if (strlen(text) >= CONTROL_MARK_BYTES)
        return error_set(err, "the mark is too long; use at most %d bytes", CONTROL_MARK_BYTES - 1);
    text_format(request, sizeof request, "%c%" PRIu64 " %s", CONTROL_MARK, clock_now_ns(), text);
    if (ask_all(request, (struct listener){ hear_mark, &is_marked }, err) < 0)
        return -1;
    return is_marked ? 0 : error_set(err, "nothing is being recorded; begin with 'piprof start'");
}
