"""Measures the address/thread trace beside `perf record -z`: size, CPU, memory and start-up.

The arguments, if any, name the workloads. Exits with 1 when a figure misses its goal.
"""
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import (BUILD, PIPROF, REPEATS, Goals, Words, cost_of, perf_sample_count, sample_count,
                     scaled_workloads, workload_lasting)

RUN_S = 10
START_UPS = 11
OURS: Words = [PIPROF, "run", "--prefix", "bench_", "--"]
STATIC = BUILD / "amd64" / "piprof"
PERF: Words = ["perf", "record", "-e", "cpu-clock", "-F", "1000", "--no-buildid-cache",
               "-o", "perf.data"]


def compare(goals: Goals, folder: Path, name: str) -> None:
    command = workload_lasting(name, RUN_S)
    recording, perf_data = folder / "bench_STREAM.dat", folder / "perf.data"
    ours, theirs, our_bytes, their_bytes = [], [], [], []
    for _ in range(REPEATS):
        ours.append(cost_of(folder, *OURS, *command))
        our_bytes.append(recording.stat().st_size / sample_count(recording))
        theirs.append(cost_of(folder, *PERF, "-z", "--", *command))
        their_bytes.append(perf_data.stat().st_size / perf_sample_count(perf_data))

    goals.heading(f"{name}, {sample_count(recording):,} samples", "perf record -z")
    goals.ratio("bytes a sample", our_bytes, their_bytes, 0.4)
    goals.at_most("CPU once running, % of a core", [run.settled_cpu_percent for run in ours], 0.2)
    goals.ratio("CPU of the whole run, s", [run.cpu_s for run in ours],
                [run.cpu_s for run in theirs], 0.5)
    goals.ratio("peak memory, MB", [run.peak_mb for run in ours],
                [run.peak_mb for run in theirs], 0.3)
    if STATIC.exists():
        static = cost_of(folder, STATIC, *OURS[1:], *command)
        goals.ratio("the same of the static piprof", [static.peak_mb],
                    [run.peak_mb for run in theirs], 0.3)


def wall_ms(folder: Path, *words: str | Path) -> float:
    started = time.perf_counter()
    subprocess.run(words, cwd=folder, check=True, stdout=subprocess.DEVNULL,
                   stderr=subprocess.DEVNULL)
    return 1000 * (time.perf_counter() - started)


def compare_start_up(goals: Goals, folder: Path) -> None:
    pairs = [(wall_ms(folder, *OURS, "true"), wall_ms(folder, *PERF, "--no-bpf-event", "true"))
             for _ in range(START_UPS)]
    goals.heading("recording `true`", "perf --no-bpf-event")
    goals.ratio("elapsed, ms", [pair[0] for pair in pairs], [pair[1] for pair in pairs], 0.4)


def main() -> int:
    goals = Goals()
    with tempfile.TemporaryDirectory(prefix="pi-bench-") as folder:
        compare_start_up(goals, Path(folder))
        for name in sys.argv[1:] or scaled_workloads():
            compare(goals, Path(folder), name)
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
