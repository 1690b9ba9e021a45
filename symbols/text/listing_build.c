/* Symbian's build files, .oby, .iby and .pkg, which say what each binary is called on the device.
 */
#include <string.h>
#include <strings.h>

#include "symbols/text/listing_parser.h"
#include "symbols/text/symbol_line.h"

/* What follows `KEYWORD[...]=`, or NULL. */
static char *after_oby_keyword(char *line)
{
    static const char *const keywords[] = {
        "file",    "data",   "dll",       "primary",      "secondary",
        "variant", "device", "extension", "filecompress", "fileuncompress",
    };
    const size_t length = strcspn(line, "[= \t");
    char *rest = symbol_line_skip_blanks(line + length);

    if (*rest == '[') {
        rest = strchr(rest, ']');
        rest = rest ? symbol_line_skip_blanks(rest + 1) : NULL;
    }
    for (size_t i = 0; rest && *rest == '=' && i < COUNT_OF(keywords); i++) {
        if (strlen(keywords[i]) == length && strncasecmp(line, keywords[i], length) == 0)
            return rest + 1;
    }
    return NULL;
}

/* Cuts out the next word or quoted text. NULL when there is none. */
static const char *take_path(char **text)
{
    char *path = symbol_line_skip_blanks(*text);
    const bool quoted = *path == '"';

    path += quoted;
    char *end = path + strcspn(path, quoted ? "\"" : " \t;");
    if (end == path || (quoted && *end == '\0'))
        return NULL;
    *text = *end == '\0' || *end == ';' ? end : end + 1;
    *end = '\0';
    return path;
}

bool listing_parse_rename(char *line, struct listing_rename *rename)
{
    line = symbol_line_skip_blanks(line);
    const bool is_package = *line == '"';
    char *rest = is_package ? line : after_oby_keyword(line);

    rename->host_path = rest ? take_path(&rest) : NULL;
    if (!rename->host_path)
        return false;
    if (is_package) {
        rest = symbol_line_skip_blanks(rest);
        if (*rest++ != '-')
            return false;
    }
    rename->device_path = take_path(&rest);
    return rename->device_path != NULL;
}

void listing_parse_build_file(struct listing_parser *parser)
{
    for (char *line; (line = listing_next_line(parser));) {
        struct listing_rename found;
        if (!listing_parse_rename(line, &found))
            continue;
        struct listing_rename *rename = ARRAY_PUSH(&parser->listing->renames);
        parser->out_of_memory |= !rename;
        if (rename)
            *rename = found;
    }
}
