/* libbfd's header, which refuses to be included by a program without a package name. */
#ifndef SYMBOLS_BINUTILS_H
#define SYMBOLS_BINUTILS_H

#ifndef PACKAGE
#define PACKAGE "piview"
#endif
#include <bfd.h>

#endif
