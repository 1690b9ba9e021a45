#include "device/settings/preset.h"

#include <string.h>

#include "base/text.h"

static const char separators[] = ", \t";

static bool *switch_of(struct settings *settings, const struct setting *setting)
{
    return (bool *)((uint8_t *)settings + setting->offset);
}

static bool next_word(const char **list, struct setting_text *word)
{
    *list += strspn(*list, separators);

    const size_t length = strcspn(*list, separators);
    text_format(word->text, sizeof word->text, "%.*s", (int)length, *list);
    *list += length;
    return length > 0;
}

bool preset_governs(const struct setting *setting)
{
    return setting && setting->page == PAGE_TRACING && setting->type == SETTING_SWITCH;
}

int preset_check_traces(const char *text, struct error *err)
{
    struct setting_text word;

    while (next_word(&text, &word)) {
        if (preset_governs(settings_find(word.text)))
            continue;
        error_set(err, "'%s' is not a trace; give any of:", word.text);
        for (size_t i = 0; i < settings_count(); i++) {
            if (preset_governs(settings_at(i)))
                text_append(err->message, sizeof err->message, " %s", settings_at(i)->name);
        }
        return -1;
    }
    return 0;
}

const struct setting *preset_list(const struct settings *settings)
{
    char name[32];

    text_format(name, sizeof name, "preset-%s", settings_find("preset")->choices[settings->preset]);
    return settings_find(name);
}

void preset_apply(struct settings *settings)
{
    const struct setting *list = preset_list(settings);
    struct setting_text word;

    if (!list)
        return;
    for (size_t i = 0; i < settings_count(); i++) {
        if (preset_governs(settings_at(i)))
            *switch_of(settings, settings_at(i)) = false;
    }

    const struct setting_text traces = settings_get(settings, list);
    for (const char *rest = traces.text; next_word(&rest, &word);)
        *switch_of(settings, settings_find(word.text)) = true;
}

struct setting_text preset_describe_traces(const struct settings *settings)
{
    struct setting_text names = { "" };

    for (size_t i = 0; i < settings_count(); i++) {
        const struct setting *setting = settings_at(i);
        if (preset_governs(setting) && strcmp(settings_get(settings, setting).text, "on") == 0)
            text_append(names.text, sizeof names.text, "%s%s", names.text[0] ? " " : "",
                        setting->name);
    }
    return names;
}
