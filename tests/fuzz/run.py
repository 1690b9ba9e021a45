"""Runs fuzz targets one after another: run.py BUILD_FOLDER SECONDS TARGET..

Each target's corpus grows from run to run in BUILD_FOLDER/corpus. An input that breaks a target is
saved in BUILD_FOLDER/found, and the run then ends with status 1.
"""
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from seeds import SEEDS

# No input may take long or much memory, however small it is.
LIMITS = ["-max_len=8192", "-timeout=20", "-rss_limit_mb=2048", "-malloc_limit_mb=1024"]
REPORT_LINES = 30


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def sow(corpus: Path, target: str) -> None:
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]()):
        (corpus / f"seed-{number}").write_bytes(seed)


def fuzz(build: Path, target: str, seconds: int) -> bool:
    """False when a fault was found."""
    corpus = build / "corpus" / target
    log = build / f"{target}.log"
    environment = {key: value for key, value in os.environ.items() if "DEBUGINFOD" not in key}
    (build / "found").mkdir(exist_ok=True)
    sow(corpus, target)

    before = cpu_seconds()
    with tempfile.TemporaryDirectory(prefix="pi-fuzz-") as folder, log.open("w") as output:
        done = subprocess.run(
            [build / f"{target}_fuzz", corpus, f"-max_total_time={seconds}", *LIMITS,
             "-print_final_stats=1", f"-artifact_prefix={build}/found/{target}-",
             *os.environ.get("FUZZ_OPTIONS", "").split()],
            cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    text = log.read_text(errors="replace")
    runs = re.findall(r"number_of_executed_units: (\d+)", text) or [0]
    edges = re.findall(r" cov: (\d+)", text) or [0]
    print(f"{target:8} {int(runs[-1]):>11,} inputs  {cpu_seconds() - before:4.0f} s of CPU  "
          f"{int(edges[-1]):>6,} edges  {'FAILED' if done.returncode else 'no fault'}", flush=True)
    if done.returncode:
        report = [line for line in text.splitlines()
                  if not re.match(r"#\d+\t|INFO|\tNEW_FUNC", line)]
        print(*report[:REPORT_LINES], f"All of it is in {log}", sep="\n", file=sys.stderr)
    return done.returncode == 0


def main() -> int:
    build, seconds, *targets = sys.argv[1:]
    if not seconds.isdigit() or int(seconds) == 0:
        sys.exit(f"FUZZ_SECONDS is '{seconds}'; give a whole number above 0")
    results = [fuzz(Path(build).resolve(), target, int(seconds)) for target in targets]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
