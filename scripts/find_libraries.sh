#!/bin/sh
# Prints the flags for the libraries of piprof, piview or the tests, or names all that are missing.
# Each library is tried with a small program, by pkg-config's flags and then by its usual ones.
# From the environment: CC, BUILD_FLAGS, PKG_CONFIG, and BFD=plain to pass over the multiarch libbfd.
set -eu

program=$1
found=
missing=
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

case " $BUILD_FLAGS " in
*" -static "* | *" -static-pie "*) linkage=--static ;;
*) linkage= ;;
esac

# links HEADER FUNCTION LIBRARY_FLAGS
links() {
    cat >"$scratch/probe.c" <<END
#define PACKAGE "probe"
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <$1>
void (*volatile used)(void) = (void (*)(void))$2;
int main(void) { return !used; }
END
    # As in a recipe, the shell splits and unquotes the tools and their flags.
    eval "$CC $BUILD_FLAGS -w \"\$scratch/probe.c\" $3 -o \"\$scratch/probe\"" 2>"$scratch/log"
}

try() {
    links "$@" && found="$found $3"
}

# need MODULE HEADER FUNCTION USUAL_FLAGS DEBIAN_PACKAGE
need() {
    if flags=$(eval "$PKG_CONFIG $linkage --cflags-only-I --libs $1" 2>/dev/null); then
        try "$2" "$3" "$flags" && return
    fi
    try "$2" "$3" "$4" || missing="$missing $5"
}

need_bfd() {
    if [ "${BFD:-}" != plain ]; then
        try dis-asm.h disassembler "-lopcodes-multiarch -lbfd-multiarch" && return
    fi
    # Some distributions have libbfd only as an archive, which leaves its own needs to us.
    for needs in "" "-liberty -lz" "-lsframe -liberty -lz" "-lsframe -liberty -lz -lzstd"; do
        try dis-asm.h disassembler "-lopcodes -lbfd $needs" && return
    done
    missing="$missing binutils-dev binutils-multiarch-dev"
}

if ! links stdio.h puts ""; then
    echo "'$CC' cannot build a C program: $(head -n 1 "$scratch/log")" >&2
    echo "On Debian or Ubuntu install gcc and libc6-dev, or let 'make demo' do it." >&2
    exit 1
fi

if [ "$program" = tests ]; then
    need cmocka cmocka.h print_message -lcmocka libcmocka-dev
fi
if [ "$program" != piprof ]; then
    need_bfd
    try libiberty/demangle.h cplus_demangle -liberty || missing="$missing libiberty-dev"
    need liblzma lzma.h lzma_code -llzma liblzma-dev
    need libdebuginfod elfutils/debuginfod.h debuginfod_begin -ldebuginfod libdebuginfod-dev
    try dlfcn.h dlopen -ldl || true # older C libraries keep it apart
fi
need libdw elfutils/libdw.h dwarf_getcfi_elf "-ldw -lelf -lz" libdw-dev
need libelf gelf.h elf_begin "-lelf -lz" libelf-dev
need zlib zlib.h deflate -lz zlib1g-dev
need ncursesw curses.h newterm "-lncursesw -ltinfo" libncurses-dev

if [ -n "$missing" ]; then
    echo "Libraries for $program are missing. On Debian or Ubuntu they are:$missing" >&2
    echo "Install them, or let 'make demo' or 'make test' do it." >&2
    exit 1
fi
echo "$found -lm"
