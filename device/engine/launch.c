#include "device/engine/launch.h"

#include <string.h>

#include "base/text.h"

static const char blanks[] = " \t";

static bool needs_shell(const char *line)
{
    const char *first = line + strspn(line, blanks);

    return strpbrk(line, "\"'\\$`*?[]{}()<>|&;~#!") || memchr(first, '=', strcspn(first, blanks));
}

char *const *launch_split(struct launch *launch, const char *line)
{
    static char shell[] = "sh";
    static char option[] = "-c";
    char *rest = NULL;
    size_t count = 0;

    text_copy(launch->text, sizeof launch->text, line);
    if (needs_shell(line)) {
        launch->words[count++] = shell;
        launch->words[count++] = option;
        launch->words[count++] = launch->text;
    } else {
        for (char *word = strtok_r(launch->text, blanks, &rest); word;
             word = strtok_r(NULL, blanks, &rest))
            launch->words[count++] = word;
    }
    launch->words[count] = NULL;
    return count > 0 ? launch->words : NULL;
}
