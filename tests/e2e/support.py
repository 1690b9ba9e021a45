"""What the end-to-end tests share: the programs, a private folder and workloads."""
import json
import math
import os
import re
import shutil
import subprocess
import tempfile
import time
import unittest
import zlib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PI_BUILD", ROOT / "build")).resolve()
PIPROF = BUILD / "piprof"
PIVIEW = BUILD / "piview"
WORKLOADS = ROOT / "tests" / "workloads"
DATA = ROOT / "tests" / "data"
TIMEOUT_S = 120


def workload(source, *flags, name=None, compiler="cc"):
    """Builds tests/workloads/SOURCE once for each set of flags, and returns the program."""
    path = WORKLOADS / source
    recipe = zlib.crc32(repr((source, flags, compiler)).encode())
    program = BUILD / "workloads" / f"{recipe:08x}" / (name or path.stem)
    newest = max(file.stat().st_mtime for file in [path, *WORKLOADS.glob("*.h")])
    if not program.exists() or program.stat().st_mtime < newest:
        program.parent.mkdir(parents=True, exist_ok=True)
        draft = program.with_name(f"{program.name}.{os.getpid()}")
        subprocess.run([compiler, "-O2", "-g", "-pthread", "-D_GNU_SOURCE", path, *flags,
                        "-o", draft], check=True)
        draft.replace(program)
    return program


def wait_for(condition, what, timeout_s=30):
    """Returns the first true result of condition()."""
    deadline = time.monotonic() + timeout_s
    while True:
        result = condition()
        if result:
            return result
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting for {what}")
        time.sleep(0.02)


def beyond_rights(lines):
    """The warnings that remain when those about an ordinary user's rights are left out."""
    return [line for line in lines if not re.search("perf[_ ]event", line)]


def share(rows, **columns):
    """The summed percent of the report rows whose columns have the given values."""
    return sum(row["percent"] for row in rows
               if all(row[key] == value for key, value in columns.items()))


def chance_error(percent, *samples):
    """Five standard deviations, in points, of a share of so many samples; or of the difference
    between two such shares. Chance exceeds it once in a million times."""
    return 5 * math.sqrt(percent * (100 - percent) * sum(1 / count for count in samples))


def cpu_ms(pid):
    """The CPU time that a process has used."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return 1000 * (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Case(unittest.TestCase):
    """A test with a folder, settings and a control socket of its own."""

    def setUp(self):
        self.home = Path(tempfile.mkdtemp(prefix="pi-")).resolve()
        self.addCleanup(shutil.rmtree, self.home, ignore_errors=True)
        self.dir = self.home / "work"
        self.dir.mkdir()
        (self.home / "run").mkdir(mode=0o700)
        self.env = {key: value for key, value in os.environ.items()
                    if not key.startswith(("SUDO_", "DEBUGINFOD_", "TMUX", "NO_COLOR"))}
        self.env.update(HOME=str(self.home), XDG_CONFIG_HOME=str(self.home / "config"),
                        XDG_RUNTIME_DIR=str(self.home / "run"), LC_ALL="C.UTF-8")

    def command(self, *words, status=0, **options):
        """Runs a command to its end and checks its status, unless that is None."""
        options = {"cwd": self.dir, "env": self.env, "timeout": TIMEOUT_S, "encoding": "utf-8",
                   "errors": "replace", **options}
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run([str(word) for word in words], capture_output=True, **options)
        if status is not None:
            self.assertEqual(done.returncode, status, f"{words}: {done.stderr}")
        return done

    def spawn(self, *words, **options):
        """Starts a process that ends with the test at the latest."""
        options = {"cwd": self.dir, "env": self.env, "stdin": subprocess.DEVNULL, **options}
        process = subprocess.Popen([str(word) for word in words], **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def piprof(self, *words, **options):
        return self.command(PIPROF, *words, **options)

    def piview(self, *words, **options):
        return self.command(PIVIEW, *words, **options)

    def has_perf_events(self):
        return self.piprof("doctor", "perf", status=None).returncode != 1

    def require_perf_events(self):
        """For a test of what the ptrace sampler, which most tests accept, cannot do."""
        if not self.has_perf_events():
            self.skipTest("this user may not use perf events")

    def record(self, *command, options=()):
        """Records a command, and returns the new file."""
        before = set(self.dir.glob("*STREAM.dat"))
        self.piprof("run", *options, "--", *command)
        (recording,) = set(self.dir.glob("*STREAM.dat")) - before
        return recording

    def report(self, *words):
        return json.loads(self.piview("report", *words, "--format", "json").stdout)

    def info(self, *words):
        return json.loads(self.piview("info", *words, "--format", "json").stdout)

    def assert_refused(self, done, *phrases):
        """The command failed with one line that holds every phrase."""
        self.assertIn(done.returncode, (1, 2), done.stderr)
        self.assertEqual(len(done.stderr.splitlines()), 1, done.stderr)
        for phrase in phrases:
            self.assertIn(phrase, done.stderr)
