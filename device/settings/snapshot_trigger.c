#include "device/settings/snapshot_trigger.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/key_codes.h"

#define LOAD_WORD "load"

static const char *after_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

static bool parse_load(const char *text, double *percent)
{
    char *end = NULL;

    if (*text != '>' || !isdigit((unsigned char)*after_blanks(text + 1)))
        return false;
    *percent = strtod(text + 1, &end);

    const char *rest = after_blanks(end);
    return *percent < 100 && (!*rest || strcmp(rest, "%") == 0);
}

int snapshot_trigger_parse(const char *text, struct snapshot_trigger *out, struct error *err)
{
    const bool is_load = strncasecmp(text, LOAD_WORD, strlen(LOAD_WORD)) == 0;

    *out = (struct snapshot_trigger){ .key = is_load ? 0 : key_code(text) };
    if (is_load ? parse_load(after_blanks(text + strlen(LOAD_WORD)), &out->load_percent)
                : out->key != 0)
        return 0;
    return error_set(err,
                     "snapshot-on '%s' is not valid; give a key such as KEY_F5, or a load below "
                     "100 such as 'load>80', in quotes for the shell",
                     text);
}
