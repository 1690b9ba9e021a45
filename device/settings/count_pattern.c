#include "device/settings/count_pattern.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

int count_pattern_parse(const char *text, struct count_pattern *pattern, struct error *err)
{
    struct setting_text copy;
    char *rest = copy.text;

    text_copy(copy.text, sizeof copy.text, text);
    text_copy(pattern->binary, sizeof pattern->binary, text_trim(strsep(&rest, ":")));
    text_copy(pattern->name, sizeof pattern->name, rest ? text_trim(rest) : "");
    pattern->is_syscall = strcasecmp(pattern->binary, "syscall") == 0;
    if (pattern->binary[0] == '\0' || pattern->name[0] == '\0' || pattern->name[0] == ':')
        return error_set(err,
                         "count '%s' is not valid; give BINARY:FUNCTION or syscall:NAME, as in "
                         "'libc*:malloc' or 'syscall:*'",
                         text);
    return 0;
}

bool count_pattern_next(const char **list, struct count_pattern *pattern)
{
    struct setting_text item;
    struct error ignored;

    return settings_next_item(list, &item) &&
           count_pattern_parse(item.text, pattern, &ignored) == 0;
}
