"""Measures how much a workload is slowed, beside a reader that only drains the kernel's ring.

Whole runs differ by more than the effect, so copies of one program take short turns on one CPU,
each under another recorder, and each turn is compared with the unrecorded one of its round. The
recorder's own CPU time is added, as it would be on a device with no CPU to spare.
Exits with 1 when piprof slows the workload by over 0.5 points more than that reader.
"""
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import PIPROF, ROOT, WORKLOADS, Goals, Words, compiled, own_cpu_s

WARM_UP_ROUNDS = 150
ROUNDS = 120
# Where a copy's memory happens to lie changes its speed, so each batch has new ones.
BATCHES = 7


class Player:
    def __init__(self, folder: Path, command: Words) -> None:
        self.process = subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                                        bufsize=0)

    def turn_s(self) -> float:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(b"\n")
        return int(self.process.stdout.readline()) / 1e9


def slowdowns(folder: Path, recorders: dict[str, Words], program: Path) -> dict[str, float]:
    """One batch: the percent that each recorder adds."""
    players = {name: Player(folder, [*recorders.get(name, []), program])
               for name in ["none", *recorders]}
    for _ in range(WARM_UP_ROUNDS // len(players)):
        for player in players.values():
            player.turn_s()

    before_s = {name: own_cpu_s(players[name].process.pid) for name in recorders}
    turns: dict[str, list[float]] = {name: [] for name in players}
    for _ in range(ROUNDS):
        for name in random.sample(list(players), len(players)):
            turns[name].append(players[name].turn_s())

    percents = {}
    for name in recorders:
        longer = statistics.median(ours / bare for ours, bare in zip(turns[name], turns["none"]))
        recorder_s = own_cpu_s(players[name].process.pid) - before_s[name]
        percents[name] = 100 * (longer - 1 + recorder_s / sum(turns[name]))
    for player in players.values():
        player.process.communicate()
    return percents


def main() -> int:
    program = compiled(WORKLOADS / "turns.c")
    recorders: dict[str, Words] = {"drain": [compiled(ROOT / "tests" / "bench" / "drain.c")],
                                   "piprof": [PIPROF, "run", "--"]}
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory(prefix="pi-bench-") as folder:
        batches = [slowdowns(Path(folder), recorders, program) for _ in range(BATCHES)]

    goals = Goals()
    goals.heading("slowdown of a sort", "draining only")
    goals.beside("percent", [batch["piprof"] for batch in batches],
                 [batch["drain"] for batch in batches])
    goals.at_most("points more", [batch["piprof"] - batch["drain"] for batch in batches], 0.5)
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
