"""Measures the bytes that a sample takes on a serial line, against what 115200 baud can carry.

Each workload keeps one CPU busy and is recorded through a pseudo-terminal; beside it stands what
each of four such CPUs may take at 1 ms. That is the goal for a small hot spot. The arguments, if
any, name the workloads. Exits with 1 when a figure misses its goal.
"""
import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import PIPROF, REPEATS, Goals, Words, sample_count, workload_lasting

CPUS = 4
RUN_S = 6
BYTES_PER_S = 115200 / 10
SAMPLES_PER_S = 1000 / 1.0137  # of one CPU at 1 ms, with the period detuned
BUDGET = round(BYTES_PER_S / (CPUS * SAMPLES_PER_S), 2)
WORKLOADS = ("spin", "sqlite3", "python", "g++")


def console_log(command: Words) -> bytes:
    master, slave = os.openpty()
    log = bytearray()
    with subprocess.Popen([PIPROF, "run", "--port", "-", "--", *command], stdout=slave,
                          stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        os.close(slave)
        with contextlib.suppress(OSError):  # how a pseudo-terminal ends
            while data := os.read(master, 65536):
                log += data
    os.close(master)
    return bytes(log)


def main() -> int:
    goals = Goals()
    goals.heading("bytes a sample, as text", "4 CPUs at 115200 baud")
    with tempfile.TemporaryDirectory(prefix="pi-bench-") as folder:
        log = Path(folder) / "console.log"
        for name in sys.argv[1:] or WORKLOADS:
            command = workload_lasting(name, RUN_S)
            sizes = [log.write_bytes(console_log(command)) / sample_count(log)
                     for _ in range(REPEATS)]
            if name == "spin":
                goals.at_most(name, sizes, BUDGET)
            else:
                goals.beside(name, sizes, [BUDGET])
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
