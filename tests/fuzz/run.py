"""Runs fuzz targets one after another: run.py BUILD_FOLDER SECONDS TARGET..

SECONDS are of CPU time, so neither a busy machine nor a pause shortens the work.
Each target's corpus grows from run to run in BUILD_FOLDER/corpus. An input that breaks a target is
saved in BUILD_FOLDER/found, and the run then ends with status 1.
"""
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from seeds import SEEDS

# No input may take much memory, however small it is. libFuzzer times an input by the wall clock,
# so fuzz.c does that instead.
LIMITS = ["-max_len=8192", "-rss_limit_mb=2048", "-malloc_limit_mb=1024", "-timeout=0",
          "-report_slow_units=1000000"]
POLL_SECONDS = 0.5
MOST_IDLE_POLLS = 120
REPORT_LINES = 30


def state_and_cpu_seconds(pid: int) -> tuple[str, float]:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return fields[0], sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def supervise(fuzzer: "subprocess.Popen[bytes]", seconds: int) -> float:
    """Waits for the fuzzer, ends it when its time is used, and gives that time."""
    used = 0.0
    idle_polls = 0
    while fuzzer.poll() is None:
        before = used
        state, used = state_and_cpu_seconds(fuzzer.pid)
        idle_polls = idle_polls + 1 if state == "S" and used == before else 0
        if idle_polls == MOST_IDLE_POLLS:
            fuzzer.send_signal(signal.SIGABRT)  # an input blocks it, and is saved
        elif used >= seconds:
            fuzzer.send_signal(signal.SIGUSR1)  # libFuzzer ends after the present input
        time.sleep(POLL_SECONDS)
    return used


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

    with tempfile.TemporaryDirectory(prefix="pi-fuzz-") as folder, log.open("w") as output:
        fuzzer = subprocess.Popen(
            [build / f"{target}_fuzz", corpus, *LIMITS,
             "-print_final_stats=1", f"-artifact_prefix={build}/found/{target}-",
             *os.environ.get("FUZZ_OPTIONS", "").split()],
            cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        used = supervise(fuzzer, seconds)
    text = log.read_text(errors="replace")
    runs = re.findall(r"number_of_executed_units: (\d+)", text) or [0]
    edges = re.findall(r" cov: (\d+)", text) or [0]
    verdict = "FAILED" if fuzzer.returncode else "no fault"
    print(f"{target:8} {int(runs[-1]):>11,} inputs  {used:4.0f} s of CPU  "
          f"{int(edges[-1]):>6,} edges  {verdict}", flush=True)
    if fuzzer.returncode:
        report = [line for line in text.splitlines()
                  if not re.match(r"#\d+\t|INFO|\tNEW_FUNC", line)]
        print(*report[:REPORT_LINES], f"All of it is in {log}", sep="\n", file=sys.stderr)
    return fuzzer.returncode == 0


def main() -> int:
    build, seconds, *targets = sys.argv[1:]
    if not seconds.isdigit() or int(seconds) == 0:
        sys.exit(f"FUZZ_SECONDS is '{seconds}'; give a whole number above 0")
    results = [fuzz(Path(build).resolve(), target, int(seconds)) for target in targets]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
