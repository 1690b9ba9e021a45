#include "base/prefix.h"

#include <string.h>

int prefix_check(const char *prefix, struct error *err)
{
    if (strlen(prefix) > PREFIX_MAX_BYTES)
        return error_set(err, "the prefix is too long; use at most %d bytes", PREFIX_MAX_BYTES);
    if (strchr(prefix, '/'))
        return error_set(err, "the prefix '%s' contains '/'; name the folder with --dir", prefix);
    if (strchr(prefix, '#') != strrchr(prefix, '#'))
        return error_set(err, "the prefix '%s' has more than one '#'; keep one, for the number",
                         prefix);
    for (const char *at = prefix; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            return error_set(err, "the prefix contains a control character; remove it");
    }
    return 0;
}
