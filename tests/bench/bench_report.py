#!/usr/bin/env python3
"""Measures `piview report` beside `perf report`, on equally many samples of a Python workload.

piprof samples once a millisecond at most. perf samples about ten times as often for a tenth of the
time, which keeps the benchmark short and leaves its report as much to read. Both print every row.
Exits with 1 when a figure misses its goal.
"""
import argparse
import math
import sys
import tempfile
from pathlib import Path

from measure import PIVIEW, REPEATS, Goals, Words, output_of, perf_sample_count, sample_count
from measure_analyzer import ENDLESS_PYTHON, Runs, for_cpu_seconds, record

PROCESSES = 2
OUR_RATE = 900  # with a margin for the detuned interval, and for how the kernel counts CPU time
PERF_RATE = 10_000


def workload(seconds: int) -> Words:
    return ["sh", "-c", '"$@" & ' * PROCESSES + "wait", "sh",
            *for_cpu_seconds(seconds, ENDLESS_PYTHON)]


def record_perf(folder: Path, samples: int, calls: bool) -> Path:
    seconds = math.ceil(samples / PERF_RATE / PROCESSES)
    rate = samples // seconds // PROCESSES
    output_of(folder, "perf", "record", "-e", "cpu-clock", "-F", str(rate), "-o", "perf.data",
              "--no-buildid-cache", "--no-bpf-event", *(["--call-graph", "dwarf"] if calls else []),
              "--", *workload(seconds))
    return folder / "perf.data"


def compare(goals: Goals, folder: Path, samples: int, calls: bool) -> None:
    recording = record(folder, "our", calls, workload(math.ceil(samples / OUR_RATE / PROCESSES)))
    samples = sample_count(recording)
    perf_samples = perf_sample_count(record_perf(folder, samples, calls))
    ours, theirs = Runs(), Runs()
    for _ in range(REPEATS if calls else 5 * REPEATS):
        ours.add(folder, PIVIEW, "report", recording, "--top", "0")
        theirs.add(folder, "perf", "report", "-i", "perf.data", "--stdio", "--no-inline")

    goals.heading("report with calls" if calls else "report, address/thread",
                  "perf report" + ", DWARF" * calls)
    goals.beside("samples", [samples], [perf_samples])
    goals.ratio("time, ms", ours.wall_ms, theirs.wall_ms, 0.05 if calls else 0.25)
    goals.beside("CPU time, ms", ours.cpu_ms, theirs.cpu_ms)
    if calls:
        goals.ratio("peak memory, MB", ours.peak_mb, theirs.peak_mb, 0.05)
    else:
        goals.beside("peak memory, MB", ours.peak_mb, theirs.peak_mb)
        goals.at_least("samples, for that goal", [samples], 100_000)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=100_000, help="without calls")
    parser.add_argument("--call-samples", type=int, default=50_000, help="with calls")
    options = parser.parse_args()
    goals = Goals()
    for samples, calls in [(options.samples, False), (options.call_samples, True)]:
        with tempfile.TemporaryDirectory(prefix="pi-bench-") as folder:
            compare(goals, Path(folder), samples, calls)
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
