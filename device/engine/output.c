#include "device/engine/output.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/thread.h"

enum {
    MOST_BACKLOG_BYTES = 1024 * 1024
};

struct output {
    struct destination destination;
    pthread_t thread;
    bool has_thread;
    int failure_fd;
    bool drops_segment; /* the frames until the next segment would be unreadable */

    pthread_mutex_t lock; /* of all that follows */
    pthread_cond_t has_work;
    struct buffer backlog;
    uint64_t backlog_samples;
    struct output_totals totals;
    bool finishing;
    bool failed;
    struct error failure;
};

static void fail(struct output *output, const struct error *err)
{
    output->failed = true;
    output->failure = *err;
    output->totals.dropped_samples += output->backlog_samples;
    output->backlog_samples = 0;
    wakeup_send(output->failure_fd);
}

/* Called with the lock, which it gives up while it writes. */
static void write_backlog(struct output *output, struct buffer *spare)
{
    const struct buffer batch = output->backlog;
    const uint64_t samples = output->backlog_samples;
    struct error err;

    output->backlog = *spare;
    output->backlog.size = 0;
    output->backlog_samples = 0;
    *spare = batch;

    pthread_mutex_unlock(&output->lock);
    const int result =
        output->destination.write(output->destination.context, batch.bytes, batch.size, &err);
    pthread_mutex_lock(&output->lock);

    if (result == 0) {
        output->totals.written_bytes += batch.size;
    } else {
        output->totals.dropped_samples += samples;
        fail(output, &err);
    }
}

static void *run_output(void *argument)
{
    struct output *output = argument;
    struct buffer spare = { 0 };

    pthread_mutex_lock(&output->lock);
    while (!output->failed && (output->backlog.size > 0 || !output->finishing)) {
        if (output->backlog.size > 0)
            write_backlog(output, &spare);
        else
            pthread_cond_wait(&output->has_work, &output->lock);
    }
    pthread_mutex_unlock(&output->lock);
    buffer_deinit(&spare);
    return NULL;
}

struct output *output_open(struct destination destination, struct error *err)
{
    struct output *output = calloc(1, sizeof *output);

    if (!output) {
        error_no_memory(err);
        return NULL;
    }
    output->destination = destination;
    pthread_mutex_init(&output->lock, NULL);
    pthread_cond_init(&output->has_work, NULL);
    output->failure_fd = wakeup_open(err);
    output->has_thread = output->failure_fd >= 0 && thread_start(&output->thread, "piprof-output",
                                                                 run_output, output, err) == 0;
    if (!output->has_thread) {
        output_close(output);
        return NULL;
    }
    return output;
}

void output_finish(struct output *output)
{
    if (!output->has_thread)
        return;
    pthread_mutex_lock(&output->lock);
    output->finishing = true;
    pthread_cond_signal(&output->has_work);
    pthread_mutex_unlock(&output->lock);
    pthread_join(output->thread, NULL);
    output->has_thread = false;
}

void output_close(struct output *output)
{
    if (!output)
        return;
    output_finish(output);
    buffer_deinit(&output->backlog);
    file_close(&output->failure_fd);
    pthread_cond_destroy(&output->has_work);
    pthread_mutex_destroy(&output->lock);
    free(output);
}

static void append(struct output *output, const struct frame *frame, uint64_t samples)
{
    const size_t size_before = output->backlog.size;
    struct error err;

    frame_put(&output->backlog, frame);
    output->backlog_samples += samples;
    output->totals.accepted_bytes += output->backlog.size - size_before;
    if (output->backlog.failed) {
        error_no_memory(&err);
        fail(output, &err);
    }
    pthread_cond_signal(&output->has_work);
}

void output_put(struct output *output, const struct frame *frame, uint64_t samples,
                bool must_arrive)
{
    pthread_mutex_lock(&output->lock);
    if (frame->opens_segment)
        output->drops_segment = !must_arrive && output->backlog.size > MOST_BACKLOG_BYTES;
    if (output->drops_segment || output->failed)
        output->totals.dropped_samples += samples;
    else
        append(output, frame, samples);
    pthread_mutex_unlock(&output->lock);
}

void output_drop(struct output *output, uint64_t samples)
{
    pthread_mutex_lock(&output->lock);
    output->drops_segment = true;
    output->totals.dropped_samples += samples;
    pthread_mutex_unlock(&output->lock);
}

int output_descriptor(const struct output *output)
{
    return output->failure_fd;
}

bool output_has_failed(struct output *output, struct error *err)
{
    pthread_mutex_lock(&output->lock);
    const bool failed = output->failed;
    if (failed)
        *err = output->failure;
    pthread_mutex_unlock(&output->lock);
    return failed;
}

struct output_totals output_totals(struct output *output)
{
    pthread_mutex_lock(&output->lock);
    const struct output_totals totals = output->totals;
    pthread_mutex_unlock(&output->lock);
    return totals;
}
