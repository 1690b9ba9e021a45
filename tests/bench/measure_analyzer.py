"""What the analyzer's benchmarks share: recordings of a set length, and exact times."""
import dataclasses
import os
import subprocess
import sys
import time
from pathlib import Path

from measure import PIPROF, WORKLOADS, Words, output_of

ENDLESS_PYTHON: Words = [sys.executable, WORKLOADS / "cpu.py", "1000000"]


def for_cpu_seconds(seconds: int, command: Words) -> Words:
    """Ends the command after that much CPU time, so that any machine gives as many samples."""
    return ["sh", "-c", f'(ulimit -t {seconds}; exec "$@") >/dev/null 2>&1; true', "sh", *command]


def record(folder: Path, name: str, calls: bool, command: Words) -> Path:
    output_of(folder, PIPROF, "run", "--config", os.devnull, "--calls" if calls else "--no-calls",
              "--prefix", f"{name}_", "--", *command)
    return folder / f"{name}_STREAM.dat"


@dataclasses.dataclass
class Runs:
    """The costs of a command that is too short to be watched from outside."""
    wall_ms: list[float] = dataclasses.field(default_factory=list)
    cpu_ms: list[float] = dataclasses.field(default_factory=list)
    peak_mb: list[float] = dataclasses.field(default_factory=list)

    def add(self, folder: Path, *words: str | Path) -> None:
        """GNU time starts it, as a child of this script would inherit the script's peak memory."""
        began = time.perf_counter()
        child = subprocess.Popen(["time", "-f", "%M", "-o", folder / "peak", *words], cwd=folder,
                                 stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                 stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        self.wall_ms.append((time.perf_counter() - began) * 1000)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            sys.exit(f"failed with status {child.returncode}: {' '.join(map(str, words))}")
        self.cpu_ms.append((usage.ru_utime + usage.ru_stime) * 1000)
        self.peak_mb.append(int((folder / "peak").read_text()) / 1024)
