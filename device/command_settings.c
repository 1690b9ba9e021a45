/* The commands that show and change the settings file: settings and set. */
#include <stdio.h>

#include "base/message.h"
#include "base/text.h"
#include "base/text_lines.h"
#include "base/version.h"
#include "device/command.h"
#include "device/settings/preset.h"
#include "device/settings/settings_file.h"

static int show(struct invocation *invocation)
{
    struct buffer content = { 0 };
    struct text_lines lines;
    struct error err;
    int status = STATUS_DONE;

    settings_file_format(&invocation->settings, true, &content);
    if (text_lines_init(&lines, &content)) {
        for (char *line = text_lines_next(&lines); line; line = text_lines_next(&lines)) {
            text_clean(line);
            puts(line);
        }
    } else {
        error_no_memory(&err);
        status = message_fail(STATUS_FAILED, &err);
    }
    buffer_deinit(&content);
    return status;
}

static void warn_of_preset(struct invocation *invocation)
{
    struct error unused;

    settings_file_load(&invocation->settings, invocation->config_path, false, &unused);

    const struct setting *list = preset_list(&invocation->settings);
    if (list)
        message_warn("the stored preset decides the traces; change %s, or set preset to none",
                     list->name);
}

/* It does not read the file's other settings, so that it can mend a file with a bad value. */
static int set(struct invocation *invocation)
{
    const struct setting *setting = settings_find(invocation->words[0]);
    struct error err;

    if (!setting) {
        message_print("there is no setting '%s'; 'piprof settings' lists them",
                      invocation->words[0]);
        return STATUS_USAGE;
    }
    if (invocation->word_count > 2 && setting->type != SETTING_LIST) {
        message_print("%s takes one value; put quotes around one with spaces", setting->name);
        return STATUS_USAGE;
    }
    for (size_t i = 1; i < invocation->word_count; i++) {
        if (settings_add(&invocation->settings, setting, invocation->words[i], &err) < 0)
            return message_fail(STATUS_USAGE, &err);
    }
    if (settings_file_store(&invocation->settings, setting, invocation->config_path, &err) < 0)
        return message_fail(STATUS_FAILED, &err);
    if (preset_governs(setting))
        warn_of_preset(invocation);
    return STATUS_DONE;
}

const struct command command_settings = {
    .name = "settings",
    .usage = "[OPTIONS]",
    .summary = "Print every setting, in the form of the settings file",
    .takes_settings = true,
    .run = show,
};

const struct command command_set = {
    .name = "set",
    .usage = "KEY VALUE",
    .summary = "Store a setting; the keys are the options without their dashes",
    .fewest_words = 2,
    .most_words = SIZE_MAX,
    .takes_config = true,
    .run = set,
};
