/* Turns the events of one evdev device into presses, releases and touches. */
#ifndef DEVICE_SAMPLER_TRACES_INPUT_DECODER_H
#define DEVICE_SAMPLER_TRACES_INPUT_DECODER_H

#include "device/sampler/trace.h"
#include "device/sampler/traces/sensor.h"

enum {
    INPUT_MOST_FINGERS = 16
};

struct finger {
    int64_t x; /* or VALUE_UNKNOWN */
    int64_t y;
    bool is_down;
    bool was_down;    /* at the end of the packet before */
    bool is_replaced; /* another contact took its slot without a lift between them */
};

struct input_decoder {
    const struct trace_host *host;
    char device[SENSOR_NAME_BYTES];
    bool has_slots;     /* it tracks each finger: the multi-touch protocol of type B */
    uint32_t touch_key; /* what means contact on a device without slots; or 0 */
    uint32_t slot;
    struct finger fingers[INPUT_MOST_FINGERS];
    bool skips_packet;
};

/* Takes one event with its monotonic time. True when the kernel has dropped events, and the caller
 * should now fill in `slot` and `fingers` afresh. */
bool input_decoder_take(struct input_decoder *decoder, uint64_t time_ns, uint16_t type,
                        uint16_t code, int32_t value);

#endif
