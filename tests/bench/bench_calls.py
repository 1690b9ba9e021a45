"""Measures `piprof run --calls` on sqlite3, python and g++, beside perf's DWARF mode.

The arguments, if any, name the workloads. Exits with 1 when a figure misses its goal.
"""
import json
import sys
import tempfile
from pathlib import Path

from measure import (PIPROF, PIVIEW, REPEATS, Goals, cost_of, output_of, perf_sample_count,
                     sample_count, workload_lasting)

RUN_S = 10
LEAST_WHOLE_PERCENT = {"sqlite3": 97, "python": 97, "g++": 95}


def whole_percent(recording: Path) -> float:
    """A lost sample counts as a stack that is not whole."""
    folder = recording.parent
    info = json.loads(output_of(folder, PIVIEW, "info", recording, "--format", "json"))
    lines = output_of(folder, PIVIEW, "export", recording, "--format", "folded").splitlines()
    whole = sum(int(line.rsplit(" ", 1)[1]) for line in lines if ";[cut]" not in line)
    return 100 * whole / int(info["samples"] + info["lost_samples"])


def compare(goals: Goals, folder: Path, name: str) -> None:
    command = workload_lasting(name, RUN_S)
    recording, perf_data = folder / "bench_STREAM.dat", folder / "perf.data"
    ours, whole, our_bytes, their_bytes = [], [], [], []
    for _ in range(REPEATS):
        ours.append(cost_of(folder, PIPROF, "run", "--calls", "--prefix", "bench_", "--", *command))
        our_bytes.append(recording.stat().st_size / sample_count(recording))
        whole.append(whole_percent(recording))
        cost_of(folder, "perf", "record", "-e", "cpu-clock", "-F", "1000", "--call-graph", "dwarf",
                "-z", "--no-buildid-cache", "-o", perf_data, "--", *command)
        their_bytes.append(perf_data.stat().st_size / perf_sample_count(perf_data))

    goals.heading(f"{name} with calls, {sample_count(recording):,} samples", "perf, DWARF, -z")
    goals.at_least("whole stacks, %", whole, LEAST_WHOLE_PERCENT[name])
    goals.ratio("bytes a sample", our_bytes, their_bytes, 1 / 25)
    goals.at_most("CPU once running, % of a core", [run.settled_cpu_percent for run in ours], 1.5)
    goals.at_most("peak memory, MB", [run.peak_mb for run in ours], 16)


def main() -> int:
    goals = Goals()
    with tempfile.TemporaryDirectory(prefix="pi-bench-") as folder:
        for name in sys.argv[1:] or LEAST_WHOLE_PERCENT:
            compare(goals, Path(folder), name)
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
