#include "device/engine/status.h"

#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/quantity.h"
#include "base/text.h"

#define NUMBER(name)                                                                               \
    {                                                                                              \
        .key = #name "=", .offset = offsetof(struct status, name)                                  \
    }
#define TEXT(name)                                                                                 \
    {                                                                                              \
        .key = #name "=", .offset = offsetof(struct status, name),                                 \
        .text_size = sizeof((struct status *)0)->name                                              \
    }

static const struct field {
    const char *key;
    size_t offset;
    size_t text_size; /* 0 for a number */
} fields[] = {
    NUMBER(state),
    NUMBER(engine_pid),
    NUMBER(samples),
    NUMBER(lost_samples),
    NUMBER(bytes),
    NUMBER(elapsed_ns),
    NUMBER(recorder_cpu_ns),
    NUMBER(sampled_cpu_ns),
    NUMBER(target_cpu_ns),
    NUMBER(command_status),
    NUMBER(keep_ns),
    NUMBER(snapshot.count),
    NUMBER(snapshot.samples),
    NUMBER(snapshot.lost_samples),
    NUMBER(snapshot.bytes),
    NUMBER(snapshot.duration_ns),
    TEXT(file),
    TEXT(port),
    TEXT(refusal),
    TEXT(target),
    TEXT(sampler),
    TEXT(reason),
    TEXT(failure),
    TEXT(notices),
    TEXT(settings),
    TEXT(load),
};

const char *status_state_name(uint64_t state)
{
    static const char *const names[] = {
        [STATE_READY] = "ready",       [STATE_INITIALIZING] = "initializing",
        [STATE_SAMPLING] = "sampling", [STATE_STOPPING] = "stopping",
        [STATE_FINISHED] = "finished",
    };

    return names[state < COUNT_OF(names) ? state : STATE_READY];
}

bool status_is_active(const struct status *status)
{
    return status->state > STATE_READY && status->state < STATE_FINISHED;
}

void status_encode(const struct status *status, struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const void *member = (const uint8_t *)status + fields[i].offset;
        const char *text = member;
        char digits[24];

        if (fields[i].text_size == 0) {
            text_format(digits, sizeof digits, "%" PRIu64, *(const uint64_t *)member);
            text = digits;
        }
        buffer_put(out, fields[i].key, strlen(fields[i].key));
        buffer_put(out, text, strlen(text) + 1);
    }
}

static void decode_pair(struct status *status, const char *pair)
{
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        void *member = (uint8_t *)status + fields[i].offset;

        if (!text_starts_with(pair, fields[i].key))
            continue;
        const char *value = pair + strlen(fields[i].key);
        if (fields[i].text_size > 0)
            text_copy(member, fields[i].text_size, value);
        else
            quantity_parse_count(value, member);
    }
}

void status_decode(struct status *status, const void *bytes, size_t size)
{
    const char *at = bytes;

    memset(status, 0, sizeof *status);
    while (size > 0 && memchr(at, '\0', size)) {
        const size_t length = strlen(at) + 1;
        decode_pair(status, at);
        at += length;
        size -= length;
    }
    if (status->state > STATE_FINISHED)
        status->state = STATE_READY;
}
