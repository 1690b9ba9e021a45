#include "symbols/text/symbol_name.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"

bool symbol_name_is_marker(const char *name)
{
    if (name[0] == '$')
        return name[1] != '\0' && strchr("atdx", name[1]) && (name[2] == '\0' || name[2] == '.');
    return name[0] == '.' && name[1] == 'L';
}

bool symbol_name_is_boundary(const char *name)
{
    static const char *const names[] = { "_text", "_stext", "_etext", "_sinittext", "_einittext" };

    if (name[0] != '_')
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) == 0)
            return true;
    }
    return text_ends_with(name, "_text_start") || text_ends_with(name, "_text_end");
}

/* A mangled name's underscore is not the programmer's. */
static size_t underscores(const char *name)
{
    return text_starts_with(name, "_Z") ? 0 : strspn(name, "_");
}

int symbol_name_compare(const char *a, const char *b)
{
    if (symbol_name_is_boundary(a) != symbol_name_is_boundary(b))
        return symbol_name_is_boundary(a) ? 1 : -1;
    if (underscores(a) != underscores(b))
        return underscores(a) < underscores(b) ? -1 : 1;
    if (strlen(a) != strlen(b))
        return strlen(a) < strlen(b) ? -1 : 1;
    return strcmp(a, b);
}
