"""Drives the full-screen analyzer, and reads its tables back from the screen."""
import re

from support import PIVIEW, ROOT, Case, wait_for, workload
from terminal import Terminal

WRITER_SOURCES = ["format/writer.c", "format/frame.c", "format/segment_encoder.c",
                  "format/schema.c", "format/column.c", "base/arena.c", "base/array.c",
                  "base/buffer.c", "base/cursor.c", "base/error.c", "base/hash_map.c",
                  "base/identity.c", "base/text.c"]
DECORATION = re.compile(r"\[[ x]\]|[■█▉▊▋▌▍▎▏│▾▸]|^>")


def cells(line):
    """The texts of a table's row, without its check box, bars and markers."""
    return re.split(r" {2,}", DECORATION.sub("  ", line).strip())


def percent(value):
    return f"{value:.1f}%"


class Analyzer(Terminal):
    def __init__(self, case, *words, columns=120, lines=40, env=None):
        super().__init__(case, PIVIEW, *words, columns=columns, lines=lines, env=env)
        self.expect("? Help")

    def answer(self, key, text):
        """Opens a prompt with a key, replaces its text and accepts it."""
        self.press(key, "C-u")
        self.type(text)
        self.press("Enter")

    def go_to(self, text):
        """Moves the cursor to a row by searching, and ends the search."""
        self.answer("/", text)
        self.press("u")

    def mouse(self, button, column, row, release=False):
        self.type(f"\033[<{button};{column + 1};{row + 1}{'m' if release else 'M'}")

    def click(self, text):
        screen = self.expect(text)
        row, line = next(item for item in enumerate(screen.splitlines()) if text in item[1])
        self.mouse(0, line.index(text), row)
        self.mouse(0, line.index(text), row, release=True)

    def _expect_that(self, condition, what):
        try:
            wait_for(lambda: condition(self.screen().splitlines()), what)
        except AssertionError as error:
            raise AssertionError(f"{error}; the screen:\n{self.screen()}") from None

    def expect_rows(self, *rows):
        """Waits for adjacent lines that start with the given cells."""
        def shown(lines):
            table = [cells(line) for line in lines]
            return any(all(found[:len(row)] == list(row) for row, found in zip(rows, table[at:]))
                       for at in range(len(table) - len(rows) + 1))

        assert rows, "there is nothing to look for"
        self._expect_that(shown, f"the rows {rows}")

    def expect_cursor(self, text):
        self._expect_that(lambda lines: any(line.startswith(">") and text in line
                                            for line in lines), f"the cursor on {text}")


class AnalyzerCase(Case):
    def scene(self, name="phone.dat", slower=False):
        """The recording that tests/workloads/scene.c describes."""
        program = workload("scene.c", "-O0", f"-I{ROOT}",
                           *(ROOT / source for source in WRITER_SOURCES), "-lz")
        made = self.command(program, *["slower"] * slower, encoding=None, errors=None)
        (self.dir / name).write_bytes(made.stdout)
        return name

    def load_rows(self, key, *words):
        """What `report` gives, as the first cells of the screen's table."""
        return [[percent(row["percent"]),
                 *([percent(row["total_percent"])] if key in ("binary", "function") else []),
                 row[key], f"{row['samples']:,}"]
                for row in self.report(*words, "--by", key) if len(row[key]) < 40]

    def expect_load(self, screen, key, *words):
        """Every row of the report is on the screen."""
        rows = self.load_rows(key, *words)
        self.assertTrue(rows)
        for row in rows:
            screen.expect_rows(row)
