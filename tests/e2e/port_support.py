"""What the tests of the debug port and the flight recorder share."""
import json
import os
import re
import subprocess
import tempfile
import threading
from pathlib import Path

from support import PIVIEW, Case, wait_for, workload


class Receiver:
    """`piview receive`, saving in a folder of its own."""

    def __init__(self, case, source, *options, **popen):
        self.dir = Path(tempfile.mkdtemp(prefix="pc-", dir=case.home))
        self._log = self.dir.with_suffix(".log")
        with self._log.open("w") as log:
            self.process = case.spawn(PIVIEW, "receive", source, "--dir", self.dir, *options,
                                      stderr=log, **popen)

    def said(self):
        return self._log.read_text()

    def listening(self):
        """Waits until it does, and returns where."""
        return wait_for(lambda: re.search(r"listening on (\S+)", self.said()), "the receiver")[1]

    def saved(self, number=1):
        """Waits until that recording has ended, and returns its file."""
        name = f"PI_{number}_STREAM.dat"
        wait_for(lambda: f"{name}: " in self.said(), f"the end of {name}", timeout_s=60)
        return self.dir / name


class Pty:
    """A terminal at `path`, and all that has been written to it."""

    def __init__(self, case):
        self.master, self.slave = os.openpty()
        self.path = os.ttyname(self.slave)
        self.shown = b""
        self._reader = threading.Thread(target=self._read)
        self._reader.start()
        case.addCleanup(self.close)

    def _read(self):
        try:
            while data := os.read(self.master, 65536):
                self.shown += data
        except OSError:
            pass

    def close(self):
        """Returns all that was shown."""
        if self.slave is not None:
            os.close(self.slave)
            self.slave = None
            self._reader.join(30)
            os.close(self.master)
        return self.shown


class PortCase(Case):
    def setUp(self):
        super().setUp()
        self.burner = workload("burner.c")
        self.addCleanup(self.piprof, "stop", status=None)

    def names(self):
        return sorted(path.name for path in self.dir.iterdir())

    def status(self):
        return json.loads(self.piprof("status", "--json").stdout)

    def await_time(self, seconds):
        wait_for(lambda: self.status()["elapsed_s"] >= seconds, f"second {seconds}")

    def worker(self):
        """A process that is busy for a tenth of the time, so that other tests keep their pace."""
        return self.spawn("sh", "-c", f"while '{self.burner}' 10; do sleep 0.1; done",
                          stderr=subprocess.DEVNULL)

    def assert_whole(self, recording, said=None):
        """Nothing is missing, and it has the samples that the recorder told of."""
        info = self.info(recording)
        self.assertEqual((info["complete"], info["damaged_bytes"]), (True, 0))
        self.assertNotIn("absent", self.piview("report", recording).stderr)
        if said is not None:
            self.assertIn(f": {info['samples']:,} samples", said)
        return info
