/* Which functions of a binary were built with -finstrument-functions. */
#ifndef SYMBOLS_INSTRUMENTED_H
#define SYMBOLS_INSTRUMENTED_H

#include "symbols/resolver.h"

/* How the functions were told from the others. */
enum instrumented_basis {
    INSTRUMENTED_BY_CODE,  /* each calls the compiler's hook */
    INSTRUMENTED_NONE,     /* the binary does not use the hook */
    INSTRUMENTED_BY_NAME,  /* all that have a name are taken, but for the C runtime's */
    INSTRUMENTED_NOT_KNOWN /* there is no list of the binary's functions */
};

/* Visits them by rising address, without the compiler's copies of a function. `has_run` says that
 * one of them is known to have run; without that or the binary's code, none is visited. */
enum instrumented_basis
instrumented_visit(struct resolver *resolver, uint32_t number, bool has_run,
                   void (*visit)(void *context, const struct resolver_function *), void *context);

#endif
