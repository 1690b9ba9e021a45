#!/usr/bin/env python3
"""Runs cmocka programs and unittest modules side by side, and ends with `N passed, N failed`.

Each cmocka program and each unittest class is one job in a process of its own. PI_BUILD names
the build folder. A class with `arches` is one job for each of those boards that PI_BOARDS lists,
or for just the one that it names in `one_is_enough`.
"""
import argparse
import dataclasses
import fnmatch
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("PI_BUILD", ROOT / "build")).resolve()
SUITES = ("unit", "e2e", "device")
JOB_TIMEOUT_S = 600
GRACE_S = 5
CMOCKA_VERDICT = re.compile(r"\[ +(RUN|OK|SKIPPED|FAILED|ERROR) +\] (\S+)$")


@dataclasses.dataclass
class Outcome:
    passed: int = 0
    failures: list[str] = dataclasses.field(default_factory=list)
    skips: list[str] = dataclasses.field(default_factory=list)
    output: str = ""
    seconds: float = 0


@dataclasses.dataclass
class Job:
    suite: str
    name: str  # a program, or MODULE.CLASS
    tests: list[str] = dataclasses.field(default_factory=list)  # unittest's names
    arch: str = ""

    def label(self, text: str) -> str:
        return f"[{self.arch}] {text}" if self.arch else text


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for item in suite:
        if isinstance(item, unittest.TestSuite):
            yield from flatten(item)
        else:
            yield item


def arches_of(test: unittest.TestCase) -> list[str]:
    chosen = os.environ.get("PI_BOARDS", "").split()
    if not hasattr(test, "arches"):
        return [""]
    arches = [arch for arch in test.arches if arch in chosen or not chosen]
    enough = getattr(test, "one_is_enough", "")
    return [enough] if enough in arches else arches


def find_jobs(suite: str, patterns: list[str]) -> list[Job]:
    def wanted(name: str) -> bool:
        return not patterns or any(fnmatch.fnmatch(name, f"*{word}*") for word in patterns)

    folder = ROOT / "tests" / suite
    if suite == "unit":
        return [Job(suite, path.stem) for path in sorted(folder.glob("*_test.c"))
                if wanted(path.stem)]
    jobs: dict[tuple[str, str], Job] = {}
    sys.path.insert(0, str(folder))
    for path in sorted(folder.glob("test_*.py")):
        try:
            tests = flatten(unittest.defaultTestLoader.loadTestsFromModule(__import__(path.stem)))
            found = [(test.id(), arch) for test in tests if type(test).__module__ == path.stem
                     for arch in arches_of(test)]
        except Exception:  # as a job of its own, the module fails with its traceback
            found = [(path.stem, "")]
        sys.modules.pop(path.stem, None)  # another suite may have a module of this name
        for name, arch in found:
            group = name.rpartition(".")[0] or name
            if wanted(name):
                jobs.setdefault((group, arch), Job(suite, group, arch=arch)).tests.append(name)
    return list(jobs.values())


def run_unittests(verdict_path: str, names: list[str]) -> None:
    """The inside of a job. Its verdict goes to a file, as tests may print anything."""
    sys.path.insert(0, os.getcwd())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    suite = unittest.defaultTestLoader.loadTestsFromNames(names)
    passed = []

    class Result(unittest.TextTestResult):
        def addSuccess(self, test: unittest.TestCase) -> None:
            passed.append(test)

    result = unittest.TextTestRunner(verbosity=0, resultclass=Result).run(suite)
    failed = [test for test, _ in result.failures + result.errors] + result.unexpectedSuccesses
    outcome = Outcome(len(passed), [test.id() for test in failed],
                      [f"{test.id()}: {reason}" for test, reason in result.skipped])
    Path(verdict_path).write_text(json.dumps(dataclasses.asdict(outcome)), encoding="utf-8")


def read_cmocka(job: Job, output: str) -> Outcome:
    outcome = Outcome()
    running, said = None, []
    for line in output.splitlines():
        verdict = CMOCKA_VERDICT.search(line)
        if not verdict:
            said.append(line.strip())
        elif verdict[1] == "RUN":
            running, said = verdict[2], []
        elif verdict[2] == running:
            running = None
            if verdict[1] == "OK":
                outcome.passed += 1
            elif verdict[1] == "SKIPPED":
                outcome.skips.append(f"{job.name}.{verdict[2]}: {' '.join(said)}")
            else:
                outcome.failures.append(f"{job.name}.{verdict[2]}")
    return outcome


def sanitizer_environment(log: Path) -> dict[str, str]:
    """Sends reports to files, so that one counts even where a test expects the program to fail."""
    extras = {"ASAN_OPTIONS": "", "UBSAN_OPTIONS": ":print_stacktrace=1",
              "LSAN_OPTIONS": f":print_suppressions=0:suppressions={ROOT}/tests/leaks.supp"}
    return {name: f"{os.environ.get(name, '')}:log_path={log}{extra}"
            for name, extra in extras.items()}


class Runner:
    def __init__(self) -> None:
        self.running: set[subprocess.Popen[bytes]] = set()

    def interrupt(self) -> None:
        for process in list(self.running):
            process.terminate()

    def wait(self, process: subprocess.Popen[bytes]) -> str | None:
        """Gives what went wrong with the job's process, if anything did."""
        self.running.add(process)
        try:
            status = process.wait(JOB_TIMEOUT_S)
            return f"ended with status {status}" if status else None
        except subprocess.TimeoutExpired:
            process.terminate()
            time.sleep(GRACE_S)
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            return f"took more than {JOB_TIMEOUT_S} s"
        finally:
            self.running.discard(process)

    def run(self, job: Job) -> Outcome:
        started = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="pi-job-") as name:
            scratch = Path(name)
            verdict, log = scratch / "verdict", scratch / "output"
            if job.suite == "unit":
                words, folder = [str(BUILD / "unit" / job.name)], ROOT
            else:
                words = [sys.executable, str(ROOT / "tests/run.py"), "--inside", str(verdict)]
                words, folder = words + job.tests, ROOT / "tests" / job.suite
            env = {**os.environ, **sanitizer_environment(scratch / "sanitizer"),
                   "PI_BUILD": str(BUILD), "PI_ARCH": job.arch, "CMOCKA_MESSAGE_OUTPUT": "stdout"}
            try:
                with log.open("ab") as out:
                    fault = self.wait(subprocess.Popen(
                        words, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=out,
                        stderr=out, start_new_session=True))
            except OSError as error:
                fault = f"did not start: {error}"
            output = log.read_text(encoding="utf-8", errors="replace")
            if verdict.exists():
                outcome = Outcome(**json.loads(verdict.read_text(encoding="utf-8")))
            else:
                outcome = read_cmocka(job, output)
            reports = [path.read_text(errors="replace") for path in scratch.glob("sanitizer.*")]
        reports = [report for report in reports if re.search("ERROR|runtime error", report)]
        if reports:
            outcome.failures.append(f"{job.name}: a sanitizer reported an error")
        if not outcome.failures and (fault or not (outcome.passed or outcome.skips)):
            outcome.failures.append(f"{job.name}: {fault or 'ran no test'}")
        outcome.failures = [job.label(failure) for failure in outcome.failures]
        outcome.skips = [job.label(skip) for skip in outcome.skips]
        outcome.output = "\n".join([output, *reports])
        outcome.seconds = time.monotonic() - started
        return outcome


def run_jobs(jobs: list[Job], width: int) -> list[Outcome]:
    runner = Runner()
    outcomes = []
    with ThreadPoolExecutor(width) as pool:
        try:
            futures = {pool.submit(runner.run, job): job for job in jobs}
            for future in as_completed(futures):
                job, outcome = futures[future], future.result()
                print(f"{'FAIL' if outcome.failures else 'ok':4} {outcome.seconds:6.1f} s  "
                      f"{job.suite}/{job.name} {job.arch}".rstrip(), flush=True)
                if outcome.failures:
                    print(outcome.output, flush=True)
                outcomes.append(outcome)
        except KeyboardInterrupt:
            pool.shutdown(wait=False, cancel_futures=True)
            runner.interrupt()
            sys.exit("interrupted")
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="run only tests with one of these in the name")
    parser.add_argument("--suite", action="append", choices=SUITES, help="default: unit and e2e")
    parser.add_argument("--jobs", type=int, help="default: one a core for boards, else two")
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        run_unittests(options.inside, options.patterns)
        return 0

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    jobs = [job for suite in options.suite or ["e2e", "unit"]
            for job in find_jobs(suite, options.patterns)]
    if not jobs:
        print("no test was found", file=sys.stderr)
    # The boards with most tests go first, so that no core waits long for the last job.
    jobs.sort(key=lambda job: -len(job.tests) if job.arch else 0)
    # A board keeps a core busy, while a test on the PC waits half of its time.
    jobs_a_core = 1 if any(job.arch for job in jobs) else 2
    outcomes = run_jobs(jobs, options.jobs or jobs_a_core * len(os.sched_getaffinity(0)))
    failures = [failure for outcome in outcomes for failure in outcome.failures]
    for skip in sorted(skip for outcome in outcomes for skip in outcome.skips):
        print(f"skipped: {skip}")
    for failure in sorted(failures):
        print(f"failed: {failure}")
    print(f"{sum(outcome.passed for outcome in outcomes)} passed, {len(failures)} failed")
    return 1 if failures or not jobs else 0


if __name__ == "__main__":
    sys.exit(main())
