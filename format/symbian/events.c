/* Keys and touches (BUP), and the battery (PWR). */
#include <stdlib.h>

#include "base/text.h"
#include "format/symbian/import.h"

enum {
    CODE_TOUCH_DOWN = 69999,
    CODE_TOUCH_UP = 70000, /* above it, the key that goes up is added to it */
    KEY_LIMIT = 65536,
};

/* Scan codes differ from phone to phone; only these key codes of S60 are certain. */
static const char *key_name(uint32_t key)
{
    static const struct {
        uint32_t key;
        const char *name;
    } names[] = {
        { 63495, "Left" }, { 63496, "Right" },         { 63497, "Up" },
        { 63498, "Down" }, { 63554, "Left soft key" }, { 63555, "Right soft key" },
        { 63557, "OK" },   { 63586, "Yes" },           { 63587, "No" },
    };

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (names[i].key == key)
            return names[i].name;
    }
    return "";
}

static void put_button(struct import *import, uint32_t code, uint32_t time_ms)
{
    struct record_button button = { .action = BUTTON_KEY_DOWN,
                                    .code = code,
                                    .device = "",
                                    .x = VALUE_UNKNOWN,
                                    .y = VALUE_UNKNOWN };

    if (code >= KEY_LIMIT && code < CODE_TOUCH_DOWN)
        return;
    if (code == CODE_TOUCH_DOWN || code == CODE_TOUCH_UP) {
        button.action = code == CODE_TOUCH_DOWN ? BUTTON_TOUCH_DOWN : BUTTON_TOUCH_UP;
    } else if (code > CODE_TOUCH_UP) {
        button.action = BUTTON_KEY_UP;
        button.code -= CODE_TOUCH_UP;
    }
    button.time_ns = import_time_ns(import, time_ms);
    button.key = key_name(button.code);
    import_put(import, &(struct record){ .type = RECORD_BUTTON, .button = button });
}

void buttons_put(struct import *import)
{
    struct cursor records;

    if (!text_starts_with(import_stream(import, STREAM_BUP, &records), "Bappea_BUP_"))
        return;
    while (records.left >= 8 && !import->failed) {
        const uint32_t code = cursor_le32(&records);
        put_button(import, code, cursor_le32(&records));
    }
}

static struct record_power take_power(struct cursor *records, bool has_backlight)
{
    static const char *const backlights[] = { "", "backlight on", "backlight off",
                                              "backlight blinking" };
    const int64_t capacity_mah = cursor_le16(records);
    const int64_t voltage_mv = cursor_le16(records);
    const int64_t current_ma = (int32_t)cursor_le32(records);
    const uint8_t backlight = has_backlight ? cursor_u8(records) : 0;

    return (struct record_power){
        .supply = "battery",
        .voltage_uv = voltage_mv * 1000,
        .current_ua = current_ma * 1000,
        .power_uw = llabs(current_ma) * voltage_mv,
        .charge_uah = VALUE_UNKNOWN,
        .full_charge_uah = capacity_mah ? capacity_mah * 1000 : VALUE_UNKNOWN,
        .status = backlight < COUNT_OF(backlights) ? backlights[backlight] : "",
    };
}

void power_put(struct import *import)
{
    struct cursor records;
    const char *tag = import_stream(import, STREAM_PWR, &records);
    const bool has_backlight = text_starts_with(tag, "Bappea_PWR_V1.58");

    if (!has_backlight && !text_starts_with(tag, "Bappea_PWR_V1.57"))
        return;
    for (uint32_t phase = PHASE_FIRST; !import->failed; phase = PHASE_CHANGED) {
        struct record_power power = take_power(&records, has_backlight);
        const uint32_t time_ms = cursor_le32(&records);
        if (records.failed)
            break;
        power.phase = phase;
        power.time_ns = import_time_ns(import, time_ms);
        import_put(import, &(struct record){ .type = RECORD_POWER, .power = power });
    }
}
