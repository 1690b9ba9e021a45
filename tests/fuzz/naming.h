/* Asks a resolver for names, as the analyzer does once it has the user's files. */
#ifndef TESTS_FUZZ_NAMING_H
#define TESTS_FUZZ_NAMING_H

#include "symbols/resolver.h"

void naming_ask(struct resolver *resolver, const struct resolver_binary *binary);

#endif
