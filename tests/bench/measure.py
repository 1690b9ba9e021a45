"""What the benchmarks share: the workloads, the cost of one process, and a table of goals."""
import dataclasses
import json
import math
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PI_BUILD", ROOT / "build")).resolve()
PIPROF = BUILD / "piprof"
PIVIEW = BUILD / "piview"
WORKLOADS = ROOT / "tests" / "workloads"
REPEATS = int(os.environ.get("REPEATS", "3"))
WATCH_EVERY_S = 0.02
# The start's one-time work is over by then, and the end's has not begun.
SETTLED_AFTER_S = 2.0
SETTLED_UNTIL_S = 1.0

Words = Sequence[str | Path]


def output_of(folder: Path, *words: str | Path) -> str:
    return subprocess.run(words, cwd=folder, check=True, capture_output=True, text=True,
                          stdin=subprocess.DEVNULL).stdout


def compiled(source: Path, *flags: str) -> Path:
    program = BUILD / "bench" / source.stem
    program.parent.mkdir(exist_ok=True)
    output_of(ROOT, "cc", "-O2", "-g", "-D_GNU_SOURCE", *flags, source, "-o", program)
    return program


def sample_count(recording: Path) -> int:
    info = json.loads(output_of(recording.parent, PIVIEW, "info", recording, "--format", "json"))
    return int(info["samples"])


def perf_sample_count(recording: Path) -> int:
    return len(output_of(recording.parent, "perf", "script", "-i", recording, "-F", "tid",
                         "-G").splitlines())


def scaled_workloads() -> dict[str, tuple[Callable[[int], Words], int]]:
    """For each workload, its command at a given size, and a size that takes a second or two."""
    spin = compiled(WORKLOADS / "spin.c", "-fno-omit-frame-pointer")
    mallocs = compiled(WORKLOADS / "mallocs.c", "-fno-omit-frame-pointer")
    compile_once = f"g++ -std=c++17 -O2 -DN=8 -c '{WORKLOADS}/templates.cpp' -o /dev/null;"
    return {
        "spin": (lambda size: [spin, str(size)], 100),
        "sqlite3": (lambda size: ["sqlite3", ":memory:", f".param set @n {size}",
                                  f".read {WORKLOADS}/query.sql"], 300_000),
        "python": (lambda size: [sys.executable, WORKLOADS / "cpu.py", str(size)], 15),
        "g++": (lambda size: ["sh", "-c", compile_once * size], 1),
        "mallocs": (lambda size: [mallocs, str(size)], 10_000_000),
    }


def workload_lasting(name: str, seconds: float) -> Words:
    """A command that uses that much CPU time or a little more."""
    command, size = scaled_workloads()[name]
    used_s = tree_cpu_s(ROOT, *command(size))
    return command(math.ceil(size * 1.15 * seconds / used_s))


def tree_cpu_s(folder: Path, *words: str | Path) -> float:
    """The CPU time of a command and of all that it waits for."""
    before = os.times()
    output_of(folder, *words)
    after = os.times()
    return (after.children_user + after.children_system
            - before.children_user - before.children_system)


def own_cpu_s(pid: int) -> float:
    """The CPU time of a process's threads, without its children's. It may be a zombie."""
    return time.clock_gettime(~pid << 3 | 2)  # how Linux numbers the CPU clock of a process


@dataclasses.dataclass
class Cost:
    """What one process used itself, its children left out."""
    wall_s: float
    cpu_s: float
    settled_cpu_percent: float  # of one core; NaN for a run too short to settle
    peak_mb: float


def cost_of(folder: Path, *words: str | Path) -> Cost:
    started = time.monotonic()
    readings: list[tuple[float, float]] = []
    peak_kb = 0
    with subprocess.Popen(words, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            readings.append((time.monotonic() - started, own_cpu_s(process.pid)))
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak_kb = int(peak[1]) if peak else peak_kb
            time.sleep(WATCH_EVERY_S)
        wall_s = time.monotonic() - started
        cpu_s = own_cpu_s(process.pid)
    if process.returncode != 0:
        sys.exit(f"failed with status {process.returncode}: {' '.join(map(str, words))}")

    settled = [each for each in readings if SETTLED_AFTER_S <= each[0] <= wall_s - SETTLED_UNTIL_S]
    percent = math.nan
    if len(settled) > 1:
        percent = 100 * (settled[-1][1] - settled[0][1]) / (settled[-1][0] - settled[0][0])
    return Cost(wall_s, cpu_s, percent, peak_kb / 1024)


def spread(values: Sequence[float]) -> str:
    """The median, then the least and the most."""
    def short(value: float) -> str:
        return f"{value:.3g}" if abs(value) < 100 else f"{value:.0f}"
    return f"{short(statistics.median(values))} ({short(min(values))}..{short(max(values))})"


class Goals:
    """Prints a row for each figure, and remembers whether any missed its goal."""

    def __init__(self) -> None:
        self.missed = False

    def heading(self, title: str, peer: str) -> None:
        print(f"\n{title:32} {'ours':24} {peer:24} {'ratio':7} goal", flush=True)

    def beside(self, label: str, ours: Sequence[float], theirs: Sequence[float]) -> None:
        self._row(f"{label:30} {spread(ours):24} {spread(theirs)}", True)

    def at_most(self, label: str, ours: Sequence[float], limit: float) -> None:
        self._row(f"{label:30} {spread(ours):24} {'':24} {'':7} <= {limit:g}",
                  statistics.median(ours) <= limit)

    def at_least(self, label: str, ours: Sequence[float], limit: float) -> None:
        self._row(f"{label:30} {spread(ours):24} {'':24} {'':7} >= {limit:g}",
                  statistics.median(ours) >= limit)

    def ratio(self, label: str, ours: Sequence[float], theirs: Sequence[float],
              limit: float) -> None:
        ratio = statistics.median(ours) / statistics.median(theirs)
        self._row(f"{label:30} {spread(ours):24} {spread(theirs):24} {ratio:<7.3f} <= {limit:g}x",
                  ratio <= limit)

    def _row(self, text: str, is_met: bool) -> None:
        print(f"  {text}{'' if is_met else '  MISSED'}", flush=True)
        self.missed |= not is_met
