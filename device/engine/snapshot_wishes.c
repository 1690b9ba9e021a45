#include "device/engine/snapshot_wishes.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "device/settings/snapshot_trigger.h"

int snapshot_wishes_settle(struct settings *settings, struct error *err)
{
    const char *list = settings->snapshot_on;
    struct setting_text item;
    struct snapshot_trigger trigger;

    if (*list && settings->keep_ns == 0)
        return error_set(err, "--snapshot-on needs the flight recorder; add --keep 30s");
    while (settings_next_item(&list, &item)) {
        if (snapshot_trigger_parse(item.text, &trigger, err) < 0)
            return -1;
        if (trigger.key != 0 && key_is_typing(trigger.key) && !settings->key_names)
            return error_set(err,
                             "%s is a key for typing, and those are not told apart; choose "
                             "another for --snapshot-on, or add --key-names",
                             key_code_name(trigger.key).text);
        settings->buttons |= trigger.key != 0;
    }
    return 0;
}

void snapshot_wishes_init(struct snapshot_wishes *wishes, const struct settings *settings)
{
    const char *list = settings->snapshot_on;
    struct setting_text item;
    struct snapshot_trigger trigger;
    struct error unused;

    *wishes = (struct snapshot_wishes){ .above_percent = 100, .keep_ns = settings->keep_ns };
    while (settings_next_item(&list, &item) &&
           snapshot_trigger_parse(item.text, &trigger, &unused) == 0) {
        if (trigger.key != 0)
            wishes->on_key[trigger.key] = true;
        else
            wishes->above_percent = MIN_OF(wishes->above_percent, trigger.load_percent);
    }
}

void snapshot_wishes_deinit(struct snapshot_wishes *wishes, struct control_server *server)
{
    for (size_t i = 0; i < wishes->callers.count; i++)
        control_server_put_off(server, &wishes->callers.items[i]);
    ARRAY_DEINIT(&wishes->callers);
}

void snapshot_wishes_see_button(struct snapshot_wishes *wishes, const struct record_button *button)
{
    const bool is_down = button->action == BUTTON_KEY_DOWN || button->action == BUTTON_TOUCH_DOWN;

    if (is_down && button->code <= KEY_CODE_MAX && wishes->on_key[button->code])
        text_format(wishes->reason, sizeof wishes->reason, "a snapshot was taken on %s",
                    button->key[0] ? button->key : "a key");
}

/* A load that hovers about the threshold must not fill the disk. A rise that comes too soon after
 * the last snapshot waits, but only for as long as it stays in memory. */
void snapshot_wishes_see_load(struct snapshot_wishes *wishes, unsigned load_percent)
{
    const bool is_high = load_percent > wishes->above_percent;

    wishes->owes_load_snapshot |= is_high && !wishes->is_load_high;
    wishes->is_load_high = is_high;
    wishes->seconds_to_wait -= wishes->seconds_to_wait > 0;
    if (!wishes->owes_load_snapshot || wishes->seconds_to_wait > 0)
        return;
    wishes->owes_load_snapshot = false;
    wishes->seconds_to_wait = wishes->keep_ns / NS_PER_S;
    text_format(wishes->reason, sizeof wishes->reason,
                "a snapshot was taken as the load rose above %g%%", wishes->above_percent);
}

bool snapshot_wishes_add_caller(struct snapshot_wishes *wishes, const struct control_call *call)
{
    struct control_call *caller = ARRAY_PUSH(&wishes->callers);

    if (!caller)
        return false;
    *caller = *call;
    text_copy(wishes->reason, sizeof wishes->reason, "a snapshot was asked for");
    return true;
}

void snapshot_wishes_begin(struct snapshot_wishes *wishes)
{
    wishes->reason[0] = '\0';
    wishes->served_callers = wishes->callers.count;
}

void snapshot_wishes_answer(struct snapshot_wishes *wishes, const struct status *status)
{
    struct control_call *first = wishes->callers.items;

    for (; wishes->served_callers > 0; wishes->served_callers--) {
        control_server_answer(first, status);
        memmove(first, first + 1, --wishes->callers.count * sizeof *first);
    }
}
