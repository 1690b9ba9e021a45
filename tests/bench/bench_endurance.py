"""The recorder's peak memory must be the same after ten times as long, with and without calls.

Exits with 1 when it has grown by more than a tenth.
"""
import sys
import tempfile
from pathlib import Path

from measure import PIPROF, Goals, cost_of, workload_lasting

SHORT_S = 10


def main() -> int:
    goals = Goals()
    once = workload_lasting("python", SHORT_S)
    goals.heading("python, ten times over", "once")
    with tempfile.TemporaryDirectory(prefix="pi-bench-") as folder:
        for option in "--no-calls", "--calls":
            short, long = (cost_of(Path(folder), PIPROF, "run", option, "--", "sh", "-c",
                                   '"$@";' * times, "sh", *once) for times in (1, 10))
            goals.ratio(f"peak memory, MB, {option}", [long.peak_mb], [short.peak_mb], 1.1)
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
