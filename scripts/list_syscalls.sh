#!/bin/sh
# Writes the table that device/sampler/traces/syscall_names.h declares. The arguments are the compiler.
set -eu

macros=$(echo '#include <sys/syscall.h>' | "$@" -E -dM -x c -)

echo '#include <sys/syscall.h>'
echo '#include "device/sampler/traces/syscall_names.h"'
echo 'const struct syscall_name syscall_names[] = {'
echo "$macros" | sed -n 's/^#define __NR_\([a-z0-9_]*\) .*/    { __NR_\1, "\1" },/p' |
    grep -v -e '"syscalls"' -e '"arch_specific_syscall"' | LC_ALL=C sort
echo '    { 0, 0 },'
echo '};'
