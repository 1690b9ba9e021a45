#include "device/sampler/traces/input_decoder.h"

#include <linux/input.h>

#include "base/key_codes.h"

enum {
    KEY_RELEASED = 0,
    KEY_PRESSED = 1
};

static void put_button(const struct input_decoder *decoder, uint64_t time_ns,
                       struct record_button button)
{
    struct journal *journal = decoder->host->journal;

    if (time_ns < journal->start_ns)
        return;
    button.time_ns = journal_time(journal, time_ns);
    button.device = decoder->device;
    journal_put(journal, &(struct record){ .type = RECORD_BUTTON, .button = button });
}

/* These say what touches, or how many fingers do; nobody pressed them. */
static bool describes_contact(uint32_t code)
{
    return code == BTN_TOUCH || (code >= BTN_TOOL_PEN && code <= BTN_TOOL_QUINTTAP) ||
           (code >= BTN_TOOL_DOUBLETAP && code <= BTN_TOOL_QUADTAP);
}

static void take_key(struct input_decoder *decoder, uint64_t time_ns, uint32_t code, int32_t value)
{
    if (code == 0 || (value != KEY_PRESSED && value != KEY_RELEASED))
        return;
    if (code == decoder->touch_key) {
        decoder->fingers[0].is_down = value == KEY_PRESSED;
        return;
    }
    if (describes_contact(code))
        return;

    const bool is_withheld = key_is_typing(code) && !decoder->host->settings->key_names;
    const struct key_name name = key_code_name(is_withheld ? 0 : code);
    put_button(decoder, time_ns,
               (struct record_button){
                   .action = value == KEY_PRESSED ? BUTTON_KEY_DOWN : BUTTON_KEY_UP,
                   .code = is_withheld ? 0 : code,
                   .key = name.text,
                   .x = VALUE_UNKNOWN,
                   .y = VALUE_UNKNOWN,
               });
}

static void take_axis(struct input_decoder *decoder, uint32_t code, int32_t value)
{
    if (code == ABS_MT_SLOT && decoder->has_slots)
        decoder->slot = (uint32_t)value;
    if (decoder->slot >= INPUT_MOST_FINGERS)
        return;

    /* With slots, ABS_X and ABS_Y only repeat the oldest finger. */
    struct finger *finger = &decoder->fingers[decoder->slot];
    if (code == ABS_MT_POSITION_X || (code == ABS_X && !decoder->has_slots)) {
        finger->x = value;
    } else if (code == ABS_MT_POSITION_Y || (code == ABS_Y && !decoder->has_slots)) {
        finger->y = value;
    } else if (code == ABS_MT_TRACKING_ID && decoder->has_slots) {
        finger->is_down = value >= 0;
        finger->is_replaced = finger->is_down && finger->was_down;
    }
}

/* A touch's position may follow it in its packet, so touches wait for the packet's end. */
static void end_packet(struct input_decoder *decoder, uint64_t time_ns)
{
    for (size_t i = 0; i < COUNT_OF(decoder->fingers); i++) {
        struct finger *finger = &decoder->fingers[i];
        struct record_button touch = { .key = "", .x = finger->x, .y = finger->y };

        touch.action = BUTTON_TOUCH_UP;
        if (finger->was_down && (!finger->is_down || finger->is_replaced))
            put_button(decoder, time_ns, touch);
        touch.action = BUTTON_TOUCH_DOWN;
        if (finger->is_down && (!finger->was_down || finger->is_replaced))
            put_button(decoder, time_ns, touch);
        finger->was_down = finger->is_down;
        finger->is_replaced = false;
    }
}

void input_decoder_take(struct input_decoder *decoder, uint64_t time_ns, uint16_t type,
                        uint16_t code, int32_t value)
{
    const bool ends_packet = type == EV_SYN && code == SYN_REPORT;

    decoder->latest_ns = time_ns;
    if (type == EV_SYN && code == SYN_DROPPED) {
        /* The kernel does not say how many. */
        trace_lose(decoder->host, 1, time_ns);
        decoder->skips_packet = true;
        decoder->is_adrift = true;
    } else if (decoder->skips_packet) {
        decoder->skips_packet = !ends_packet;
    } else if (ends_packet && !decoder->is_adrift) {
        end_packet(decoder, time_ns);
    } else if (type == EV_KEY) {
        take_key(decoder, time_ns, code, value);
    } else if (type == EV_ABS && !decoder->is_adrift) {
        take_axis(decoder, code, value);
    }
}

void input_decoder_resume(struct input_decoder *decoder)
{
    decoder->is_adrift = false;
    end_packet(decoder, decoder->latest_ns);
}
