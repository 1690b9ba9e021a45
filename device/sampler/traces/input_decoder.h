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
    uint64_t latest_ns;
    bool skips_packet;
    /* The kernel has dropped events, so those that follow are of an unknown finger and place. */
    bool is_adrift;
};

/* Takes one event with its monotonic time. While adrift, it takes only keys. */
void input_decoder_take(struct input_decoder *decoder, uint64_t time_ns, uint16_t type,
                        uint16_t code, int32_t value);
/* Ends the drift, and stores the touches and lifts that it hid. First take every waiting event,
 * and then fill in `slot` and `fingers` from the device, which tells only its latest state. */
void input_decoder_resume(struct input_decoder *decoder);

#endif
