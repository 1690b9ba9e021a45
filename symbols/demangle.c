#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "base/text.h"

struct output {
    char *text;
    size_t length;
    jmp_buf full;
};

/* A short symbol can stand for gigabytes of text, and the demanglers cannot be told to stop. */
static void append(const char *piece, size_t length, void *context)
{
    struct output *output = context;

    if (length >= DEMANGLE_MAX_BYTES - output->length)
        longjmp(output->full, 1);
    memcpy(output->text + output->length, piece, length);
    output->length += length;
    output->text[output->length] = '\0';
}

static bool run_demanglers(const char *symbol, struct output *output)
{
    const int options = DMGL_PARAMS | DMGL_ANSI;

    if (setjmp(output->full) != 0)
        return false;
    /* Rust's older symbols are valid C++ too, so Rust goes first. */
    if (rust_demangle_callback(symbol, options, append, output))
        return true;
    output->length = 0;
    return cplus_demangle_v3_callback(symbol, options, append, output);
}

const char *demangle(const char *name, char out[DEMANGLE_MAX_BYTES])
{
    char symbol[DEMANGLE_MAX_BYTES];
    struct output output = { .text = out };

    if (name[0] != '_' || !text_copy(symbol, sizeof symbol, name))
        return name;
    const size_t length = strcspn(symbol, "@");
    symbol[length] = '\0';
    out[0] = '\0';
    if (!run_demanglers(symbol, &output) || output.length == 0 ||
        !text_append(out, DEMANGLE_MAX_BYTES, "%s", name + length))
        return name;
    return out;
}
