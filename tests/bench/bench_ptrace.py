"""Measures what the ptrace sampler costs a program, beside perf events.

Each round runs the workload bare and under each sampler, in a random order. It sets no goal.
"""
import json
import random
import sys
import tempfile
import time
from pathlib import Path

from measure import PIPROF, PIVIEW, REPEATS, Goals, Words, output_of, workload_lasting

RUN_S = 1.0
SAMPLERS = ("ptrace", "perf")
MANY_EXECS = ["sh", "-c", "for i in $(seq 1000); do env true; done"]


def wall_s(folder: Path, *words: str | Path) -> float:
    started = time.monotonic()
    output_of(folder, *words)
    return time.monotonic() - started


def recorded(folder: Path, command: Words, *options: str) -> tuple[float, float]:
    """The recording's length, and the recorder's CPU time as a percent of that."""
    output_of(folder, PIPROF, "run", "--prefix", "bench_", *options, "--", *command)
    info = json.loads(output_of(folder, PIVIEW, "info", "bench_STREAM.dat", "--format", "json"))
    return info["duration_s"], 100 * info["recorder_cpu_s"] / info["duration_s"]


def compare(goals: Goals, folder: Path, title: str, command: Words, *options: str) -> None:
    longer: dict[str, list[float]] = {sampler: [] for sampler in SAMPLERS}
    cost: dict[str, list[float]] = {sampler: [] for sampler in SAMPLERS}
    for _ in range(REPEATS):
        times_s = {}
        for name in random.sample(["bare", *SAMPLERS], 1 + len(SAMPLERS)):
            if name == "bare":
                times_s[name] = wall_s(folder, *command)
            else:
                times_s[name], percent = recorded(folder, command, "--sampler", name, *options)
                cost[name].append(percent)
        for sampler in SAMPLERS:
            longer[sampler].append(100 * (times_s[sampler] / times_s["bare"] - 1))

    goals.heading(f"ptrace: {title}", "perf events")
    goals.beside("runs longer by, %", longer["ptrace"], longer["perf"])
    goals.beside("recorder's CPU, % of a core", cost["ptrace"], cost["perf"])


def main() -> int:
    goals = Goals()
    spin = workload_lasting("spin", RUN_S)
    with tempfile.TemporaryDirectory(prefix="pi-bench-") as name:
        folder = Path(name)
        compare(goals, folder, "spin", spin)
        compare(goals, folder, "spin at 10 ms", spin, "--interval", "10")
        compare(goals, folder, "sqlite3 with calls", workload_lasting("sqlite3", RUN_S), "--calls")
        compare(goals, folder, "2,000 execs", MANY_EXECS)
    return 0


if __name__ == "__main__":
    sys.exit(main())
