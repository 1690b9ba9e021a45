#!/usr/bin/env python3
"""Holds C files to the table of which folder may include what, and to a length.

Usage: check_folders.py TABLE FILE..
"""
import fnmatch
import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

MAX_LINES = 600
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')
LIBRARY_HEADERS = {
    "zlib": ["zlib.h"],
    "ncurses": ["curses.h", "ncurses.h", "ncursesw/*", "term.h"],
    "libelf": ["libelf.h", "gelf.h"],
    "libdw": ["dwarf.h", "elfutils/libdw*.h"],
    "libbfd": ["bfd.h", "dis-asm.h", "libiberty/*"],
    "liblzma": ["lzma.h"],
    "libdebuginfod": ["elfutils/debuginfod.h"],
}

Rules = dict[str, list[str]]


def read_rules(table: Path) -> Rules:
    rules: Rules = {}
    grants: list[str] = []
    for line in table.read_text(encoding="utf-8").splitlines():
        folder, colon, words = line.partition("#")[0].rpartition(":")
        if colon:
            grants = rules[folder.strip()] = ["base/", folder.strip()]
        grants += words.split()
    return rules


def library_of(header: str) -> str | None:
    for library, patterns in LIBRARY_HEADERS.items():
        if any(fnmatch.fnmatch(header, pattern) for pattern in patterns):
            return library
    return None


def covers(grant: str, header: str) -> bool:
    if grant.endswith("/"):
        return posixpath.dirname(header) + "/" == grant
    return fnmatch.fnmatch(header, grant)


def faults_of(path: str, rules: Rules) -> Iterator[str]:
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    if len(lines) > MAX_LINES:
        yield f"{path}: {len(lines)} lines, more than {MAX_LINES}; split it by job"
    folder = max((name for name in rules if path.startswith(name)), key=len, default=None)
    if folder is None:
        yield f"{path}: its folder is not in the table"
        return
    grants = [*rules[folder], posixpath.dirname(path) + "/"]
    for number, line in enumerate(lines, 1):
        include = INCLUDE.match(line)
        if not include:
            continue
        header = posixpath.normpath(include[2])
        library = library_of(header)
        if library:
            if library not in grants:
                yield f"{path}:{number}: {folder} may not use {library}"
        elif include[1] == '"' and "/" in header:
            if not any(covers(grant, header) for grant in grants):
                yield f"{path}:{number}: {folder} may not include {header}"


def main(table: str, *paths: str) -> int:
    rules = read_rules(Path(table))
    faults = [fault for path in paths for fault in faults_of(path, rules)]
    for fault in faults:
        print(f"{fault} (see {table})", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
