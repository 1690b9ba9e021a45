#include "device/ui/edit.h"

#include <string.h>

#include "base/prefix.h"
#include "base/text.h"
#include "device/ui/dialog.h"
#include "device/ui/process_list.h"
#include "format/recording_file.h"

enum {
    ORIGINAL_NAME_LIMIT = 19 /* characters, in Performance Investigator */
};

/* These traces load a library into a program as it starts. */
static bool lacks_command(const struct settings *settings)
{
    return (settings->heap || settings->instrument || settings->coverage) && !settings->launch[0];
}

int edit_apply(struct menu *menu, const struct setting *setting, const char *text,
               struct error *err)
{
    const enum session_change result = session_change(&menu->session, setting, text, err);

    if (result == CHANGE_UNSAVED && menu->told_unsaved) {
        page_notify(menu, "Not saved; holds until you exit");
    } else if (result == CHANGE_UNSAVED) {
        menu->told_unsaved = true;
        dialog_tell(menu, "Not saved", "The change holds until you exit.\n\n%s", err->message);
    }
    if (result == CHANGE_DONE && setting->page == PAGE_TRACING &&
        lacks_command(&menu->session.next))
        page_notify(menu, "Needs Target: Launch a command");
    return result == CHANGE_REFUSED ? -1 : 0;
}

void edit_apply_or_tell(struct menu *menu, const struct setting *setting, const char *text)
{
    struct error err;

    if (edit_apply(menu, setting, text, &err) < 0)
        dialog_tell(menu, "Not changed", "%s", err.message);
}

static size_t count_characters(const char *text)
{
    size_t count = 0;

    for (; *text; text++)
        count += ((unsigned char)*text & 0xc0) != 0x80;
    return count;
}

static void preview_name(const char *dir, const char *prefix, char *out, size_t size)
{
    char name[NAME_MAX + 1];
    struct error err;

    if (prefix_check(prefix, &err) < 0 || recording_file_next_name(dir, prefix, name, &err) < 0) {
        text_copy(out, size, err.message);
        return;
    }
    text_format(out, size, "Next file: %s\n", name);
    if (count_characters(name) > ORIGINAL_NAME_LIMIT)
        text_append(out, size, "Over the original's %d characters; it still works.\n",
                    ORIGINAL_NAME_LIMIT);
    if (!strchr(prefix, '#'))
        text_append(out, size, "With no #, it is overwritten.\n");
}

static void preview_prefix(const struct menu *menu, const char *text, char *out, size_t size)
{
    preview_name(menu->session.next.dir, text, out, size);
}

static void preview_dir(const struct menu *menu, const char *text, char *out, size_t size)
{
    preview_name(text, menu->session.next.prefix, out, size);
}

static int accept_value(struct menu *menu, const struct prompt *prompt, const char *text,
                        struct error *err)
{
    char value[2 * SETTING_TEXT_BYTES]; /* longer than any valid one, so a cut one is refused */

    text_copy(value, sizeof value, text);
    return edit_apply(menu, prompt->setting, text_trim(value), err);
}

void edit_prompt(struct menu *menu, const struct setting *setting)
{
    struct prompt prompt = {
        .title = setting->label,
        .help = setting->help,
        .setting = setting,
        .accept = accept_value,
    };

    if (setting->offset == offsetof(struct settings, prefix))
        prompt.preview = preview_prefix;
    else if (setting->offset == offsetof(struct settings, dir))
        prompt.preview = preview_dir;
    dialog_prompt(menu, &prompt, settings_get(&menu->session.next, setting).text);
}

struct setting_text edit_describe_target(const struct settings *settings)
{
    uint32_t pids[SETTINGS_MOST_PIDS];
    const size_t count = settings_parse_pids(settings->pids, pids);
    struct listed_process process;
    struct setting_text out;

    if (count == 1 && process_list_describe((pid_t)pids[0], &process))
        text_format(out.text, sizeof out.text, "%s (%d)", process.name, (int)process.pid);
    else if (count > 0)
        text_format(out.text, sizeof out.text, "pid %s", settings->pids);
    else if (settings->launch[0])
        text_format(out.text, sizeof out.text, "launch %s", settings->launch);
    else
        text_copy(out.text, sizeof out.text,
                  settings->process[0] ? settings->process : "whole system");
    return out;
}
