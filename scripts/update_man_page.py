#!/usr/bin/env python3
"""update_man_page.py PROGRAM PAGE: rewrites the part of a man page between its two markers.

That part, the commands and their options, comes from the program's --help, so the two agree.
"""
import re
import subprocess
import sys
from pathlib import Path

BEGIN = '.\\" From here on, "make man" writes the page.\n'
END = '.\\" Up to here.\n'
OPTION = re.compile(r"  ((?:-\w, )?--[\w-]+(?: [A-Z]\S*)?) +(.*)")
ENTRY = re.compile(r"  ([a-z][\w-]*) +(.*)")
EVERYWHERE = ("--help", "--version")

Sections = dict[str, list[tuple[str, str]]]


def roff(text: str) -> str:
    text = text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")
    return f"\\&{text}" if text.startswith(".") else text


def help_of(program: str, *command: str) -> str:
    return subprocess.run([program, *command, "--help"], check=True, capture_output=True,
                          text=True).stdout


def sections_of(text: str) -> Sections:
    """The terms under each heading, with what the help says of them."""
    sections: Sections = {}
    for block in text.split("\n\n"):
        heading, *lines = block.strip("\n").splitlines()
        if not heading.endswith(":") or heading.startswith(("Usage", "Commands")):
            continue
        entries = sections.setdefault(heading.rstrip(":"), [])
        for line in lines:
            entry = OPTION.fullmatch(line) or ENTRY.fullmatch(line)
            if entry:
                entries.append((entry[1], entry[2]))
            else:
                entries[-1] = (entries[-1][0], f"{entries[-1][1]} {line.strip()}")
    return sections


def terms(entries: list[tuple[str, str]]) -> list[str]:
    return [f".TP\n.B {roff(term)}\n{roff(text)}" for term, text in entries]


def introduction(text: str) -> list[str]:
    """A command's usage as a subheading, and the paragraphs that describe it."""
    usage, *blocks = text.split("\n\n")
    first, *summary = usage.removeprefix("Usage:").strip().splitlines()
    prose = [block for block in blocks if not block.splitlines()[0].endswith(":")]
    paragraphs = [f"{line.strip()}." for line in summary] + prose
    return [f".SS {roff(first)}",
            *(".PP\n" + "\n".join(map(roff, each.splitlines())) for each in paragraphs)]


def reference(program: str) -> str:
    overview = help_of(program)
    shared = sections_of(overview)
    listed = re.findall(r"^Commands.*\n((?:  .*\n)+)", overview, re.MULTILINE)
    commands = (re.findall(r"^  (\w+)", listed[0], re.MULTILINE) if listed
                else re.findall(r"^  piprof ([a-z]+)", overview, re.MULTILINE))

    lines = [".SH COMMANDS"]
    for command in commands:
        text = help_of(program, command)
        lines += introduction(text)
        sections = sections_of(text)
        for heading, entries in sections.items():
            own = [entry for entry in entries if entry not in shared.get(heading, [])]
            if own and not own[0][0].startswith("-"):
                lines += [f".PP\n{roff(heading)}:", ".RS", *terms(own), ".RE"]
            else:
                lines += terms(own)
        taken = [heading.split(" (")[0].split(",")[0] for heading, entries in sections.items()
                 if entries == shared.get(heading)
                 and not any(term.endswith(EVERYWHERE) for term, _ in entries)]
        if taken:
            lines.append(f".PP\nIt takes the options under: {roff('; '.join(taken))}.")

    lines.append(".SH OPTIONS")
    for heading, entries in shared.items():
        lines += [f".SS {roff(heading)}", *terms(entries)]
    return "\n".join(lines) + "\n"


def main() -> int:
    if len(sys.argv) != 3:
        print(__doc__, file=sys.stderr)
        return 2
    page = Path(sys.argv[2])
    before, rest = page.read_text().split(BEGIN)
    page.write_text(before + BEGIN + reference(sys.argv[1]) + END + rest.split(END)[1])
    return 0


if __name__ == "__main__":
    sys.exit(main())
