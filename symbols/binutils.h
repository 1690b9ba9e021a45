/* libbfd's header, which refuses to be included by a program without a package name, and its start.
 */
#ifndef SYMBOLS_BINUTILS_H
#define SYMBOLS_BINUTILS_H

#ifndef PACKAGE
#define PACKAGE "piview"
#endif
#include <bfd.h>
#include <stdbool.h>

/* Readies libbfd and libopcodes, which may be used only after this has given true, and silences
 * them. False when the library is not the one that the header describes. */
bool binutils_start(void);

#endif
