#include "device/sampler/maps_line.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/text.h"

/* Reads a number and the character that must end it. */
static bool take_number(char **at, int base, char ending, uint64_t *value)
{
    const char *start = *at;

    *value = strtoull(start, at, base);
    if (*at == start || **at != ending)
        return false;
    ++*at;
    return true;
}

/* A newline is the one byte of a path that the kernel escapes. */
static void unescape(char *path)
{
    static const char newline[] = "\\012";

    for (char *at = strstr(path, newline); at; at = strstr(at, newline)) {
        const char *rest = at + strlen(newline);
        *at++ = '\n';
        memmove(at, rest, strlen(rest) + 1);
    }
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH" */
bool maps_line_parse(char *line, struct maps_line *out)
{
    uint64_t major = 0;
    uint64_t minor = 0;

    if (!take_number(&line, 16, '-', &out->start) || !take_number(&line, 16, ' ', &out->end) ||
        out->end <= out->start || strcspn(line, " ") != sizeof out->rights - 1)
        return false;
    text_copy(out->rights, sizeof out->rights, line);
    line += strlen(out->rights);
    if (!take_number(&line, 16, ' ', &out->offset) || !take_number(&line, 16, ':', &major) ||
        !take_number(&line, 16, ' ', &minor))
        return false;
    out->device = makedev((unsigned)major, (unsigned)minor);
    out->inode = strtoull(line, &line, 10);

    line += strspn(line, " ");
    line[strcspn(line, "\n")] = '\0';
    unescape(line);
    out->path = line;
    return true;
}
