#include "analyzer/receive_live.h"

#include <string.h>

#include "analyzer/ui/ui.h"
#include "base/buffer.h"

struct live {
    struct receiver *receiver;
    struct profile *profile;
    struct buffer messages; /* each ends with a NUL */
    int result;
    struct error failure;
};

static void hold_message(void *context, const char *message)
{
    struct live *live = context;

    buffer_put(&live->messages, message, strlen(message) + 1);
}

static int begin_showing(void *context, const char *path, struct error *err)
{
    const struct live *live = context;

    return profile_stream_begin(live->profile, path, err);
}

static int show_more(void *context, const uint8_t *bytes, size_t size, struct error *err)
{
    const struct live *live = context;

    return profile_stream_feed(live->profile, bytes, size, err);
}

static void end_showing(void *context)
{
    struct live *live = context;
    struct error err;

    if (profile_stream_end(live->profile, &err) < 0)
        hold_message(live, err.message);
}

static int descriptor(void *context)
{
    const struct live *live = context;

    return receiver_descriptor(live->receiver);
}

static int pump(void *context, struct profile *profile, struct error *err)
{
    struct live *live = context;

    (void)profile;
    live->result = receiver_work(live->receiver, err);
    if (live->result < 0)
        live->failure = *err;
    return live->result;
}

int receive_live(struct receiver *receiver, struct saver *saver, const char *source_name,
                 struct profile *profile, const struct filter *filter, struct error *err)
{
    const struct receive_watcher before = saver->watcher;
    struct live live = { .receiver = receiver, .profile = profile, .result = 1 };
    const struct ui_live stream = { descriptor, pump, &live, source_name };
    const struct ui_options options = { .profile = profile, .filter = filter, .live = &stream };

    saver->watcher = (struct receive_watcher){ .tell = hold_message,
                                               .begin = begin_showing,
                                               .feed = show_more,
                                               .end = end_showing,
                                               .context = &live };
    const int result = ui_run(&options, err);
    saver->watcher = before;
    saver->watched = NULL;

    const char *text = (const char *)live.messages.bytes;
    for (size_t at = 0; at < live.messages.size; at += strlen(text + at) + 1)
        before.tell(before.context, text + at);
    buffer_deinit(&live.messages);
    if (result == 0 && live.result < 0)
        *err = live.failure;
    return result < 0 ? -1 : live.result;
}
