#!/usr/bin/env python3
"""Measures `piprof run --calls` on sqlite3, python and g++, beside perf's DWARF mode.

Prints one row for each, and exits with 1 when a figure misses its goal.
"""
import dataclasses
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PI_BUILD", ROOT / "build")).resolve()
WORKLOADS = ROOT / "tests" / "workloads"
LEAST_SIZE_RATIO = 25
MOST_CPU_PERCENT = 1.5
MOST_PEAK_MB = 16
# The command, and the least share of whole stacks.
PROGRAMS = {
    "sqlite3": (["sqlite3", ":memory:", ".param set @n 1600000", f".read {WORKLOADS}/query.sql"],
                97),
    "python": ([sys.executable, f"{WORKLOADS}/cpu.py", "115"], 97),
    "g++": (["g++", "-std=c++17", "-O2", "-DN=8", "-c", f"{WORKLOADS}/templates.cpp",
             "-o", os.devnull], 95),
}
# The recorder is this shell's parent, and is still running when the command has ended.
THEN_MEASURE_RECORDER = ('"$@" >/dev/null; cat /proc/$PPID/status /proc/$PPID/task/*/schedstat; '
                         'times')


@dataclasses.dataclass
class Figures:
    samples: int
    whole_percent: float
    bytes_a_sample: float
    cpu_percent: float  # of the command's own CPU time
    peak_mb: float


def output_of(folder: Path, *words: str | Path) -> str:
    return subprocess.run(words, cwd=folder, check=True, capture_output=True, text=True,
                          stdin=subprocess.DEVNULL).stdout


def measure_piprof(folder: Path, command: list[str]) -> Figures:
    usage = output_of(folder, BUILD / "piprof", "run", "--calls", "--prefix", "bench_", "--",
                      "sh", "-c", THEN_MEASURE_RECORDER, "sh", *command)
    recorder_s = sum(int(ns) for ns in re.findall(r"^(\d+) \d+ \d+$", usage, re.MULTILINE)) / 1e9
    command_s = sum(60 * int(m) + float(s) for m, s in re.findall(r"(\d+)m([\d.]+)s", usage))
    peak_kb = int(re.findall(r"VmHWM:\s*(\d+)", usage)[0])

    recording = folder / "bench_STREAM.dat"
    info = json.loads(output_of(folder, BUILD / "piview", "info", recording, "--format", "json"))
    lines = output_of(folder, BUILD / "piview", "export", recording, "--format", "folded")
    whole = sum(int(line.rsplit(" ", 1)[1]) for line in lines.splitlines() if ";[cut]" not in line)
    return Figures(samples=info["samples"],
                   whole_percent=100 * whole / (info["samples"] + info["lost_samples"]),
                   bytes_a_sample=recording.stat().st_size / info["samples"],
                   cpu_percent=100 * recorder_s / command_s, peak_mb=peak_kb / 1024)


def perf_bytes_a_sample(folder: Path, command: list[str]) -> float:
    output_of(folder, "perf", "record", "-e", "cpu-clock", "-F", "1000", "--call-graph", "dwarf",
              "-z", "--no-buildid-cache", "-o", "perf.data", "--", *command)
    samples = len(output_of(folder, "perf", "script", "-F", "tid", "-G").splitlines())
    return (folder / "perf.data").stat().st_size / samples


def main() -> int:
    if not shutil.which("perf"):
        print("perf is not installed; `make bench` installs it", file=sys.stderr)
        return 1
    print("program   samples  whole %  bytes a sample  perf's  ratio  CPU %  peak MB  missed")
    status = 0
    for name, (command, least_whole_percent) in PROGRAMS.items():
        with tempfile.TemporaryDirectory(prefix="pi-bench-") as folder:
            ours = measure_piprof(Path(folder), command)
            theirs = perf_bytes_a_sample(Path(folder), command)
        ratio = theirs / ours.bytes_a_sample
        goals = {"whole": ours.whole_percent >= least_whole_percent,
                 "size": ratio >= LEAST_SIZE_RATIO,
                 "CPU": ours.cpu_percent <= MOST_CPU_PERCENT,
                 "memory": ours.peak_mb <= MOST_PEAK_MB}
        missed = " ".join(goal for goal, met in goals.items() if not met)
        print(f"{name:8} {ours.samples:8} {ours.whole_percent:8.1f} {ours.bytes_a_sample:15.1f} "
              f"{theirs:7.0f} {ratio:6.1f} {ours.cpu_percent:6.2f} {ours.peak_mb:8.1f}  {missed}",
              flush=True)
        status |= bool(missed)
    return status


if __name__ == "__main__":
    sys.exit(main())
