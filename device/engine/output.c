#include "device/engine/output.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/thread.h"

enum {
    MOST_BACKLOG_BYTES = 1024 * 1024
};

/* What one write takes. */
struct batch {
    struct buffer bytes;
    uint64_t samples;
    uint64_t put_ns;
};

struct output {
    struct destination destination;
    pthread_t thread;
    bool has_thread;
    int over_fd;
    bool drops_segment; /* the frames until the next segment would be unreadable */

    pthread_mutex_t lock; /* of all that follows */
    pthread_cond_t has_work;
    ARRAY(struct batch) backlog; /* the first may be under way */
    struct output_totals totals;
    bool ending;
    bool failed;
    struct error failure;
};

static void fail(struct output *output, const struct error *err)
{
    if (!output->failed)
        output->failure = *err;
    output->failed = true;
    pthread_cond_signal(&output->has_work);
}

static void remove_first(struct output *output)
{
    struct batch *first = output->backlog.items;

    buffer_deinit(&first->bytes);
    memmove(first, first + 1, --output->backlog.count * sizeof *first);
}

/* These two are called with the lock, which they give up while they write. */

static void write_first(struct output *output)
{
    const struct destination *destination = &output->destination;
    const struct buffer bytes = output->backlog.items[0].bytes;
    struct error err;

    pthread_mutex_unlock(&output->lock);
    const int result = destination->write(destination->context, bytes.bytes, bytes.size, &err);
    pthread_mutex_lock(&output->lock);

    if (result < 0) {
        fail(output, &err);
        return;
    }
    output->totals.written_bytes += bytes.size;
    remove_first(output);
}

static void finish_destination(struct output *output)
{
    struct error err;

    pthread_mutex_unlock(&output->lock);
    const int result = output->destination.finish(output->destination.context, &err);
    pthread_mutex_lock(&output->lock);
    if (result < 0)
        fail(output, &err);
}

static void *run_output(void *argument)
{
    struct output *output = argument;

    pthread_mutex_lock(&output->lock);
    while (!output->failed && (output->backlog.count > 0 || !output->ending)) {
        if (output->backlog.count > 0)
            write_first(output);
        else
            pthread_cond_wait(&output->has_work, &output->lock);
    }
    if (!output->failed && output->destination.finish && output->totals.written_bytes > 0)
        finish_destination(output);
    while (output->backlog.count > 0) {
        output->totals.dropped_samples += output->backlog.items[0].samples;
        remove_first(output);
    }
    output->totals.is_over = true;
    pthread_mutex_unlock(&output->lock);
    wakeup_send(output->over_fd);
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
    output->over_fd = wakeup_open(err);
    output->has_thread = output->over_fd >= 0 && thread_start(&output->thread, "piprof-output",
                                                              run_output, output, err) == 0;
    if (!output->has_thread) {
        output_close(output);
        return NULL;
    }
    return output;
}

void output_end(struct output *output)
{
    pthread_mutex_lock(&output->lock);
    output->ending = true;
    pthread_cond_signal(&output->has_work);
    pthread_mutex_unlock(&output->lock);
}

void output_close(struct output *output)
{
    if (!output)
        return;
    output_end(output);
    if (output->has_thread)
        pthread_join(output->thread, NULL);
    ARRAY_DEINIT(&output->backlog);
    file_close(&output->over_fd);
    pthread_cond_destroy(&output->has_work);
    pthread_mutex_destroy(&output->lock);
    free(output);
}

/* Frames that wait for a disk share one write and one sync. Those for a line stay apart, so that
 * the age of the first is known. NULL when memory runs out. */
static struct batch *batch_with_room(struct output *output, bool may_share)
{
    if (may_share && output->destination.most_lag_ns == 0 && output->backlog.count > 1)
        return &output->backlog.items[output->backlog.count - 1];

    struct batch *batch = ARRAY_PUSH(&output->backlog);
    if (batch)
        batch->put_ns = clock_now_ns();
    return batch;
}

static void hand_over(struct output *output, const struct batch *batch, size_t added_bytes)
{
    struct error err;

    output->totals.accepted_bytes += added_bytes;
    pthread_cond_signal(&output->has_work);
    if (!batch || batch->bytes.failed) {
        error_no_memory(&err);
        fail(output, &err);
    }
}

static bool is_behind(const struct output *output)
{
    const uint64_t most_lag_ns = output->destination.most_lag_ns;

    return output->totals.accepted_bytes - output->totals.written_bytes > MOST_BACKLOG_BYTES ||
           (most_lag_ns != 0 && output->backlog.count > 0 &&
            clock_now_ns() - output->backlog.items[0].put_ns > most_lag_ns);
}

void output_put(struct output *output, const struct frame *frame, uint64_t samples,
                bool must_arrive)
{
    pthread_mutex_lock(&output->lock);
    if (frame->opens_segment) {
        output->drops_segment = !must_arrive && !output->failed && is_behind(output);
        output->totals.dropped_segments += output->drops_segment;
    }
    if (output->drops_segment || output->failed) {
        output->totals.dropped_samples += samples;
    } else {
        struct batch *batch = batch_with_room(output, true);
        if (batch) {
            frame_put(&batch->bytes, frame);
            batch->samples += samples;
        }
        hand_over(output, batch, FRAME_OVERHEAD_BYTES + frame->payload_size);
    }
    pthread_mutex_unlock(&output->lock);
}

void output_put_bytes(struct output *output, struct buffer *bytes)
{
    pthread_mutex_lock(&output->lock);
    struct batch *batch = output->failed ? NULL : batch_with_room(output, false);
    hand_over(output, batch, bytes->size);
    if (batch) {
        batch->bytes = *bytes;
        *bytes = (struct buffer){ 0 };
    }
    pthread_mutex_unlock(&output->lock);
    buffer_deinit(bytes);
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
    return output->over_fd;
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
