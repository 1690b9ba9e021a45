"""The base class of tests on a board."""
import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from support import Case, wait_for, workload
from terminal import Terminal

from .board import Board, Job
from .image import COMPILERS

PROMPT = "board> "
# What a test may have changed, put back as the kernel boots with it.
RESET = """
kill -KILL -1
echo 0 >/proc/sys/kernel/kptr_restrict
echo 3 >/proc/sys/kernel/perf_event_paranoid
for cpu in /sys/devices/system/cpu/cpu*/online; do echo 1 >$cpu; done
rm -rf /work /tmp/* /root/.config /home/user/.config
mkdir -m 1777 /work
"""


class BoardCase(Case):  # type: ignore[misc]
    """The tests of a class share one boot. Each starts in an empty /work, with nothing running.

    All of the end-to-end Case is here too, for the PC's side: `dir`, `piview`, `spawn`.
    """

    arches: Sequence[str] = ("arm64", "armhf")
    one_is_enough = ""  # the only board to use, unless another alone is asked for
    hardware: dict[str, Any] = {}  # Board's arguments, such as cpus or kernel_arguments
    arch: str
    board: Board

    @classmethod
    def setUpClass(cls) -> None:
        cls.arch = os.environ.get("PI_ARCH") or cls.arches[0]
        cls.board = Board(cls.arch, **cls.hardware)
        cls.addClassCleanup(cls.board.close)

    def setUp(self) -> None:
        super().setUp()
        if not self.board.powered:
            self.board.boot()
        self.board.environment = {}
        self.board.run(RESET, directory="/")
        self._login: Job | None = None

    def cross_compile(self, source: str, *flags: str, name: str | None = None,
                      arch: str | None = None) -> Path:
        """Builds tests/workloads/SOURCE for the board, once."""
        arch = arch or self.arch
        return Path(workload(source, *flags, name=f"{arch}/{name or Path(source).stem}",
                             compiler=COMPILERS[arch]))

    def install(self, source: str, *flags: str, name: str | None = None, arch: str | None = None,
                stripped: bool = False) -> str:
        """Builds a workload, puts it on the board's PATH and gives its path there."""
        strip = COMPILERS[arch or self.arch].replace("-gcc", "-strip") if stripped else None
        return self.board.install(self.cross_compile(source, *flags, name=name, arch=arch),
                                  strip=strip)

    def fetch(self, path: str = "PI_1_STREAM.dat") -> Path:
        """Brings a file from the board to this test's folder on the PC."""
        return self.board.get(path, self.dir / Path(path).name)

    def record_system(self, script: str, options: str = "") -> Path:
        """Records the whole board while a script runs there, and fetches the recording."""
        self.board.run(f"set -e; piprof start --prefix system_ {options}\n{script}\npiprof stop")
        return self.fetch("system_STREAM.dat")

    def report(self, *words: object) -> Any:
        return super().report(*words, "--sysroot", self.board.sysroot)

    def info(self, *words: object) -> Any:
        return super().info(*words, "--sysroot", self.board.sysroot)

    def log_in(self, columns: int = 0, lines: int = 0, term: str = "vt100",
               user: bool = False) -> None:
        """Starts a shell on the console, in place of any other. A serial line's size is 0x0."""
        self.hang_up()
        self.board.run(f"chmod 666 /dev/ttyAMA0; stty -F /dev/ttyAMA0 sane cols {columns} "
                       f"rows {lines}")
        self._login = self.board.spawn(
            f"TERM={term} PS1={shlex.quote(PROMPT)} exec sh -i <>/dev/ttyAMA0 >&0 2>&0", user=user)

    def hang_up(self) -> None:
        """Ends the console's login, as a dropped line does."""
        if self._login:
            self._login.signal("HUP")
            self._login.wait(status=None)
        self._login = None

    def terminal(self, columns: int = 80, lines: int = 24, term: str = "vt100",
                 user: bool = False) -> Terminal:
        """A tmux window on the console, at the prompt of a new login."""
        terminal = Terminal(self, "socat", "-,raw,echo=0",
                            f"UNIX-CONNECT:{self.board.console_socket}",
                            columns=columns, lines=lines)
        self._await_console_reader()
        self.log_in(columns, lines, term, user)
        terminal.expect(PROMPT.strip())
        return terminal

    def console_device(self) -> Path:
        """The console as a serial device of the PC, for a test that opens no terminal on it."""
        link = self.home / "console"
        self.spawn("socat", f"PTY,raw,echo=0,link={link}",
                   f"UNIX-CONNECT:{self.board.console_socket}")
        self._await_console_reader()
        return Path(link)

    def _await_console_reader(self) -> None:
        wait_for(lambda: any(device["label"] == "console" and "disconnected" not in
                             device["filename"] for device in self.board.qmp("query-chardev")),
                 "a connection to the console")
