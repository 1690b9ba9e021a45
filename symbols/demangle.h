/* The source names of C++ and Rust symbols. */
#ifndef SYMBOLS_DEMANGLE_H
#define SYMBOLS_DEMANGLE_H

enum {
    DEMANGLE_MAX_BYTES = 16000
};

/* Returns `out` with the demangled name, or `name` itself when it is not mangled or its source
 * name would not fit. A suffix such as "@plt" is kept. */
const char *demangle(const char *name, char out[DEMANGLE_MAX_BYTES]);

#endif
