#!/usr/bin/env python3
"""Measures what `piprof run --heap` adds to the CPU time of mallocs.c, beside heaptrack."""
import sys
import tempfile
from pathlib import Path

from measure import PIPROF, REPEATS, WORKLOADS, Goals, compiled, tree_cpu_s

ALLOCATIONS = 5_000_000
MOST_COST_RATIO = 0.5


def main() -> int:
    command: list[str | Path] = [compiled(WORKLOADS / "mallocs.c"), str(ALLOCATIONS)]
    tools: dict[str, list[str | Path]] = {"piprof": [PIPROF, "run", "--heap", "--"],
                                          "heaptrack": ["heaptrack", "-o", "heap"]}
    added_ns: dict[str, list[float]] = {name: [] for name in tools}
    kilobytes: dict[str, list[float]] = {name: [] for name in tools}
    for _ in range(REPEATS):
        for name, tool in tools.items():
            with tempfile.TemporaryDirectory(prefix="pi-bench-") as path:
                folder = Path(path)
                added_s = tree_cpu_s(folder, *tool, *command) - tree_cpu_s(folder, *command)
                added_ns[name].append(added_s / ALLOCATIONS * 1e9)
                kilobytes[name].append(sum(file.stat().st_size for file in folder.iterdir()) / 1e3)

    goals = Goals()
    goals.heading(f"--heap, {ALLOCATIONS:,} allocations", "heaptrack")
    goals.ratio("added CPU, ns an allocation", added_ns["piprof"], added_ns["heaptrack"],
                MOST_COST_RATIO)
    goals.beside("recording, KB", kilobytes["piprof"], kilobytes["heaptrack"])
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
