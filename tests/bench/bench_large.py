#!/usr/bin/env python3
"""Measures piview on an hour of four busy CPUs with calls, and on a tenth of that.

tests/workloads/stretch.c makes the hour from real recordings of g++, Python, sqlite3 and an
allocator, each run again and again as a new process. The distinct stacks are those of the short
recordings; a real hour of g++ has more. A key's time runs from writing it to the terminal until the
last byte of the new screen. Exits with 1 when a figure misses its goal.
"""
import argparse
import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

from measure import (PIVIEW, REPEATS, ROOT, WORKLOADS, Goals, Words, compiled, output_of,
                     own_cpu_s)
from measure_analyzer import ENDLESS_PYTHON, Runs, for_cpu_seconds, record

SAMPLES = 14_000_000
SOURCE_SECONDS = 8
COLUMNS, LINES = 160, 50
LINEAR_RATIO = 11  # ten times the samples, and a tenth for noise
QUIET_S = 0.15
ENTER, DOWN, UNDO = "\r", "j", "u"
# Keys in the order in which they are pressed. Of a text, only the last key is timed.
TOUR = [
    ("move down", DOWN), ("per CPU", "c"), ("combined", "c"), ("Binaries", "2"),
    ("Functions", "3"), ("reverse the order", "I"), ("reverse it back", "I"),
    ("search", "/alloc\r"), ("end the search", UNDO), ("move the time cursor", ">"),
    ("start a selection", "["), ("move it on", ">>>>>>>>>"), ("end the selection", "]"),
    ("undo the selection", UNDO), ("zoom in", "+"), ("zoom out", "Z"),
    ("drill down to threads", ENTER), ("drill down to binaries", ENTER), ("back up", UNDO),
    ("back up again", UNDO), ("Calls", "4"), ("jump to a caller", "k\r"), ("top-down tree", "v"),
    ("move in the tree", DOWN), ("bottom-up tree", "v"), ("Flame", "5"),
    ("move in the flames", DOWN), ("move further", DOWN), ("focus", "f"), ("undo the focus", UNDO),
    ("hide the kernel", "K"), ("fold recursion", "R"), ("Info", "9"),
    ("code maps", "6vvv"), ("Threads", "1"),
]
# These wait for libbfd to read a binary's debug information, however long the recording is.
FIRST_READINGS = [("the first source", "3/_PyEval_EvalFrameDefault\ra"),
                  ("inlined functions", "qL")]


def generate(folder: Path) -> None:
    programs: dict[str, Words] = {
        "gcc": ["g++", "-std=c++17", "-O2", "-DN=8", "-c", WORKLOADS / "templates.cpp", "-o",
                os.devnull],
        "python": ENDLESS_PYTHON,
        "sqlite": ["sqlite3", ":memory:", ".param set @n 1600000", f".read {WORKLOADS}/query.sql"],
        "mallocs": [compiled(WORKLOADS / "mallocs.c"), "1000000000"],
    }
    sources = [record(folder, name, True, for_cpu_seconds(SOURCE_SECONDS, command))
               for name, command in programs.items()]
    output_of(folder, "cc", "-O2", "-D_GNU_SOURCE", f"-I{ROOT}", WORKLOADS / "stretch.c",
              *ROOT.glob("base/*.c"), *ROOT.glob("format/*.c"), "-lz", "-o", "stretch")
    for name, samples in [("tenth.dat", SAMPLES // 10), ("hour.dat", SAMPLES)]:
        with open(folder / name, "wb") as out:
            subprocess.run([folder / "stretch", str(samples), *sources], stdout=out, check=True)


class Screen:
    def __init__(self, recording: Path) -> None:
        self.terminal, inside = pty.openpty()
        fcntl.ioctl(inside, termios.TIOCSWINSZ, struct.pack("HHHH", LINES, COLUMNS, 0, 0))
        self.viewer = subprocess.Popen([PIVIEW, recording], stdin=inside, stdout=inside,
                                       env={**os.environ, "TERM": "xterm-256color",
                                            "LC_ALL": "C.UTF-8"}, start_new_session=True)
        os.close(inside)
        shown = b""
        while b"Help" not in shown:
            shown += os.read(self.terminal, 1 << 16)
        self.settle()

    def from_proc(self, name: str) -> str:
        return Path(f"/proc/{self.viewer.pid}/{name}").read_text()

    def settle(self) -> float:
        """Waits until the viewer sleeps and is silent, and gives the time of its last output."""
        last = time.perf_counter()
        while True:
            if select.select([self.terminal], [], [], QUIET_S)[0]:
                os.read(self.terminal, 1 << 16)
                last = time.perf_counter()
            elif self.from_proc("stat").rsplit(") ", 1)[1].startswith("S"):
                return last

    def press(self, keys: str) -> tuple[float, float]:
        """The last key's elapsed and CPU time, in milliseconds."""
        if len(keys) > 1:
            os.write(self.terminal, keys[:-1].encode())
            self.settle()
        cpu_s = own_cpu_s(self.viewer.pid)
        began = time.perf_counter()
        os.write(self.terminal, keys[-1].encode())
        if not select.select([self.terminal], [], [], 30)[0]:
            sys.exit(f"the keys {keys!r} changed nothing on the screen")
        wall_ms = (self.settle() - began) * 1000
        return wall_ms, (own_cpu_s(self.viewer.pid) - cpu_s) * 1000

    def peak_mb(self) -> float:
        return int(self.from_proc("status").split("VmHWM:")[1].split()[0]) / 1024

    def close(self) -> None:
        self.viewer.kill()
        self.viewer.wait()
        os.close(self.terminal)


def tour(recording: Path) -> tuple[list[tuple[float, float]], float]:
    screen = Screen(recording)
    try:
        return [screen.press(keys) for _, keys in TOUR + FIRST_READINGS], screen.peak_mb()
    finally:
        screen.close()


def measure_loading(goals: Goals, folder: Path) -> None:
    hour, tenth = Runs(), Runs()
    for _ in range(REPEATS):
        hour.add(folder, PIVIEW, "report", "hour.dat")
        tenth.add(folder, PIVIEW, "report", "tenth.dat")
    goals.heading(f"report on {SAMPLES:,} samples", "on a tenth of them")
    goals.beside("file, MB", *([(folder / name).stat().st_size / 2**20]
                               for name in ("hour.dat", "tenth.dat")))
    goals.ratio("time, ms", hour.wall_ms, tenth.wall_ms, LINEAR_RATIO)
    goals.beside("CPU time, ms", hour.cpu_ms, tenth.cpu_ms)
    goals.ratio("peak memory, MB", hour.peak_mb, tenth.peak_mb, LINEAR_RATIO)


def measure_keys(goals: Goals, folder: Path) -> None:
    tours, peaks_mb = zip(*(tour(folder / "hour.dat") for _ in range(REPEATS)))
    timed = [(what, *zip(*times)) for (what, _), times in zip(TOUR + FIRST_READINGS, zip(*tours))]
    keys = timed[:len(TOUR)]
    goals.heading("reading debug information, ms", "its CPU time")
    for what, walls_ms, cpus_ms in timed[len(TOUR):]:
        goals.beside(what, walls_ms, cpus_ms)
    goals.heading(f"keys at {COLUMNS}x{LINES}, ms", "its CPU time")
    for what, walls_ms, cpus_ms in keys:
        goals.beside(what, walls_ms, cpus_ms)
    goals.beside("the median key", [statistics.median(walls_ms) for _, walls_ms, _ in keys],
                 [statistics.median(cpus_ms) for _, _, cpus_ms in keys])
    goals.at_most("the slowest key", max((key[1] for key in keys), key=statistics.median), 50)
    goals.at_most("peak memory, MB", peaks_mb, 1000)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR",
                        help="keep the recordings here, and use those that are here already")
    kept = parser.parse_args().keep
    goals = Goals()
    with tempfile.TemporaryDirectory(prefix="pi-bench-") as temporary:
        folder = (kept or Path(temporary)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / "hour.dat").exists():
            generate(folder)
        measure_loading(goals, folder)
        measure_keys(goals, folder)
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
