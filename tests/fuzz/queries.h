/* Asks a profile what the analyzer's commands and screens ask. */
#ifndef TESTS_FUZZ_QUERIES_H
#define TESTS_FUZZ_QUERIES_H

#include "analyzer/model/profile.h"
#include "base/cursor.h"

enum {
    QUERY_CHOICE_BYTES = 6
};

/* Makes one view, export or graph, which `choices` picks along with its filter. */
void queries_ask(struct profile *profile, struct cursor choices);
/* Loads the file, if it is a recording, and then does the same. */
void queries_ask_file(const char *path, struct cursor choices);

#endif
