#!/usr/bin/env python3
"""Measures the time and the bytes of `piprof run --instrument` on fib.c, beside uftrace."""
import json
import sys
import tempfile
import time
from pathlib import Path

from measure import PIPROF, PIVIEW, REPEATS, WORKLOADS, Goals, compiled, output_of, tree_cpu_s

ARGUMENT = 33
CALLS = 11_405_773  # 2 * F(34) - 1
MOST_TIME_RATIO = 0.5
MOST_BYTES_A_CALL = 4


def check_count(folder: Path) -> None:
    rows = json.loads(output_of(folder, PIVIEW, "report", "PI_1_STREAM.dat", "--view", "exact",
                                "--function", "fib", "--format", "json"))
    if rows[0]["count"] != CALLS:
        sys.exit(f"piprof counted {rows[0]['count']} calls, not {CALLS}")


def main() -> int:
    program = compiled(WORKLOADS / "fib.c", "-O1", "-fno-inline", "-finstrument-functions")
    tools: dict[str, list[str | Path]] = {
        "piprof": [PIPROF, "run", "--instrument", "--"],
        "uftrace": ["uftrace", "record", "--no-event", "--no-sched", "--no-libcall"],
    }
    cpu_ns: dict[str, list[float]] = {name: [] for name in tools}
    wall_ns: dict[str, list[float]] = {name: [] for name in tools}
    size: dict[str, list[float]] = {name: [] for name in tools}
    for _ in range(REPEATS):
        for name, tool in tools.items():
            with tempfile.TemporaryDirectory(prefix="pi-bench-") as path:
                folder = Path(path)
                started = time.monotonic()
                cpu_ns[name].append(tree_cpu_s(folder, *tool, program, str(ARGUMENT)) / CALLS * 1e9)
                wall_ns[name].append((time.monotonic() - started) / CALLS * 1e9)
                size[name].append(sum(file.stat().st_size for file in folder.rglob("*")) / CALLS)
                if name == "piprof":
                    check_count(folder)

    goals = Goals()
    goals.heading(f"--instrument, {CALLS:,} calls", "uftrace")
    goals.ratio("CPU, ns a call", cpu_ns["piprof"], cpu_ns["uftrace"], MOST_TIME_RATIO)
    goals.ratio("elapsed, ns a call", wall_ns["piprof"], wall_ns["uftrace"], MOST_TIME_RATIO)
    goals.beside("bytes a call", size["piprof"], size["uftrace"])
    goals.at_most("bytes a call", size["piprof"], MOST_BYTES_A_CALL)
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
