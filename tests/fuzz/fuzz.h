/* What the fuzz targets share. tests/fuzz/run.py starts each in an empty folder of its own, and no
 * path that an input names is opened outside that folder. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdio.h>

#include "base/cursor.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A property that no input may break. */
#define FUZZ_REQUIRE(holds) ((holds) ? (void)0 : fuzz_fail(#holds, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *property, const char *file, int line);

/* Replaces a file of the present folder, and returns `name`. */
const char *fuzz_write_file(const char *name, struct cursor content);
/* The present folder's descriptor. Files beneath /proc/self/fd/THAT may be opened too. */
int fuzz_folder_fd(void);
/* The next `size` bytes, or all that are left. */
struct cursor fuzz_take(struct cursor *in, size_t size);
/* The same, for bytes that follow their 16-bit length. */
struct cursor fuzz_take_part(struct cursor *in);
/* A copy with a NUL after it, to be freed. */
char *fuzz_text(struct cursor content);

/* A stream that goes nowhere. */
FILE *fuzz_nowhere(void);
/* Reads the whole string, so that the sanitizer sees a bad one. */
void fuzz_touch(const char *text);

#endif
