"""A running board: its shell, its files and its hardware."""
import dataclasses
import itertools
import os
import shlex
import shutil
import subprocess
import tempfile
import termios
import tty
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .emulator import BoardError, Emulator
from .image import USER_ID, Image, write_initramfs

TIMEOUT_S = 120


@dataclasses.dataclass
class Job:
    """A shell script that runs on the board, as the leader of a session of its own."""

    board: "Board"
    emulator: Emulator
    script: str
    number: int
    pid: int

    def output(self, suffix: str = "out") -> str:
        """What it has written so far; "err" gives its standard error."""
        return (self.board.share / f".jobs/{self.number}.{suffix}").read_text(errors="replace")

    def signal(self, name: str) -> None:
        """Signals its whole process group, as a terminal does."""
        self.board.run(f"kill -{name} -{self.pid}", status=None)

    def wait(self, status: int | None = 0,
             timeout_s: float = TIMEOUT_S) -> subprocess.CompletedProcess[str]:
        """Checks the status, unless that is None. A signal gives 128 plus its number."""
        try:
            ended = self.emulator.answer("ended", self.number, timeout_s, repr(self.script))
            if status not in (None, ended):
                raise BoardError(f"{self.script!r} ended with status {ended}, not {status}")
        except BoardError as error:
            raise BoardError(f"{error}\n{self.output()}{self.output('err')}") from None
        return subprocess.CompletedProcess(self.script, ended, self.output(), self.output("err"))


class Board:
    """Debian's kernel and BusyBox under QEMU, with piprof installed. It has no network."""

    def __init__(self, arch: str, cpus: int = 2, memory_mb: int = 512, disk_mb: int = 16,
                 kernel_arguments: str = "", qemu_options: Sequence[str] = ()) -> None:
        self.arch = arch
        self._image = Image(arch)
        self._options = ["-smp", str(cpus), "-m", str(memory_mb), *qemu_options]
        self._kernel_arguments = kernel_arguments
        self._numbers = itertools.count(1)
        self._emulator: Emulator | None = None
        self._port_fd: int | None = None
        self._scratch = tempfile.TemporaryDirectory(prefix="pi-board-")
        self._folder = Path(self._scratch.name)

        self.directory = "/work"  # where scripts start
        self.environment: dict[str, str] = {}  # what they get besides HOME, USER and PATH
        self.share = self._folder / "share"  # /share on the board
        self.sysroot = self._folder / "root"  # the PC's copy of the board's programs
        self.console_socket = self._folder / "console"
        self.disk_image = self._folder / "disk"

        (self.share / ".jobs").mkdir(parents=True)
        self._image.lay_out(self.sysroot)
        with self.disk_image.open("wb") as disk:
            disk.truncate(disk_mb << 20)
        self._disk_formatted = False
        self.boot()

    def boot(self) -> None:
        """Starts afresh but for the disk, the shared folder and the installed programs."""
        self.cut_power()
        write_initramfs(self.sysroot, self._folder / "initramfs")
        self._emulator = Emulator(self.arch, self._folder, self._image.kernel, self._options,
                                  self._kernel_arguments)

    def cut_power(self) -> None:
        if self._emulator:
            self._emulator.kill()
        if self._port_fd is not None:
            os.close(self._port_fd)
        self._emulator = self._port_fd = None

    def close(self) -> None:
        self.cut_power()
        self._scratch.cleanup()

    @property
    def powered(self) -> bool:
        return self._emulator is not None and self._emulator.running

    @property
    def _running(self) -> Emulator:
        if not self._emulator:
            raise BoardError("the board is off")
        return self._emulator

    # The shell

    def spawn(self, script: str, user: bool = False, directory: str | None = None) -> Job:
        """Starts a script as root, or as the ordinary user. With `exec` it keeps its pid."""
        name, home = ("user", "/home/user") if user else ("root", "/root")
        settings = {"HOME": home, "USER": name, **self.environment}
        exports = shlex.join(f"{key}={value}" for key, value in settings.items())
        number = next(self._numbers)
        path = self.share / ".jobs" / str(number)
        path.write_text(f"export {exports}; cd {shlex.quote(directory or self.directory)} || exit\n"
                        f"{script}", encoding="utf-8")
        for suffix in (".out", ".err"):
            path.with_suffix(suffix).touch()
        self._running.start_job(number, USER_ID if user else 0)
        pid = self._running.answer("started", number, TIMEOUT_S, repr(script))
        return Job(self, self._running, script, number, pid)

    def run(self, script: str, status: int | None = 0, user: bool = False,
            directory: str | None = None,
            timeout_s: float = TIMEOUT_S) -> subprocess.CompletedProcess[str]:
        """Runs a script to its end and checks its status, unless that is None."""
        return self.spawn(script, user, directory).wait(status, timeout_s)

    def uptime_s(self) -> float:
        """The board's monotonic clock."""
        return float(self.run("cat /proc/uptime").stdout.split()[0])

    # Files

    def put(self, source: Path, path: str) -> None:
        """Copies a file of the PC to the board, where all may read and run it."""
        shutil.copyfile(source, self.share / ".transfer")
        folder, file = shlex.quote(str(Path(path).parent)), shlex.quote(path)
        self.run(f"mkdir -p {folder} && cp -f /share/.transfer {file} && chmod 755 {file}")
        (self.share / ".transfer").unlink()

    def get(self, path: str, target: Path) -> Path:
        """Copies a file of the board to the PC."""
        self.run(f"cat {shlex.quote(path)} >/share/.transfer")
        shutil.move(self.share / ".transfer", target)
        return target

    def install(self, source: Path, path: str | None = None, strip: str | None = None) -> str:
        """Puts a program on the board's PATH, or at `path`, and the same in the sysroot.

        With `strip`, a strip program, only the sysroot's copy keeps its symbols.
        """
        path = path or f"/usr/local/bin/{source.name}"
        copy = self.sysroot / path.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
        if strip:
            source = self._folder / "stripped"
            subprocess.run([strip, copy, "-o", source], check=True, timeout=TIMEOUT_S)
        self.put(source, path)
        return path

    # Hardware

    def qmp(self, command: str, **arguments: Any) -> Any:
        """A command of QEMU's monitor; `_` in an argument's name stands for `-`."""
        return self._running.qmp(command, {key.replace("_", "-"): value
                                           for key, value in arguments.items()})

    def load_modules(self, *names: str) -> None:
        """Loads modules of Debian's kernel or of tests/device/modules, unless they are there."""
        steps = ["true"]
        for name, code in self._image.modules(list(names)).items():
            (self.share / f".jobs/{name}.ko").write_bytes(code)
            steps.append(f"{{ test -e /sys/module/{name} || insmod /share/.jobs/{name}.ko; }}")
        self.run(" && ".join(steps))

    def serial_port(self) -> str:
        """The PC's end of the board's /dev/ttyS0, a raw terminal, emptied of what came before."""
        (name,) = [device["filename"].removeprefix("pty:") for device in self.qmp("query-chardev")
                   if device["label"] == "port"]
        if self._port_fd is None:
            # Held open, as QEMU drops what is sent for up to a second after each opening.
            self._port_fd = os.open(name, os.O_RDWR | os.O_NOCTTY)
            tty.setraw(self._port_fd)
            self.run("sleep 1.1")
        termios.tcflush(self._port_fd, termios.TCIOFLUSH)
        return str(name)

    def console_log(self) -> bytes:
        """All that the console has shown since the boot."""
        return (self._folder / "console.log").read_bytes()

    def plug_keyboard(self) -> None:
        """Brings up a keyboard and a touch tablet under /dev/input."""
        self.load_modules("evdev", "virtio_input")

    def press(self, *keys: str, hold_ms: int = 100) -> None:
        """Presses keys together, by QEMU's names: "a", "f5", "ret", "volumeup"."""
        self.qmp("send-key", keys=[{"type": "qcode", "data": key} for key in keys],
                 hold_time=hold_ms)

    def set_battery(self, **readings: int) -> None:
        """Adds /sys/class/power_supply/battery, and sets any parameters of pi_battery.c."""
        if self.run("test -e /sys/module/pi_battery", status=None).returncode:
            self.load_modules("pi_battery")
        self.run(" && ".join(["cd /sys/module/pi_battery/parameters",
                              *(f"echo {value} >{name}" for name, value in readings.items())]))

    def mount_disk(self) -> str:
        """Mounts an ext4 disk that outlives a power cut, and gives its folder."""
        if not self._disk_formatted:
            tool = shutil.which("mke2fs", path=f"{os.environ['PATH']}:/usr/sbin:/sbin") or "mke2fs"
            subprocess.run([tool, "-q", "-t", "ext4", "-m", "0", self.disk_image], check=True,
                           stdout=subprocess.DEVNULL, timeout=TIMEOUT_S)
            self._disk_formatted = True
        self.load_modules("virtio_blk", "crc32c_generic", "ext4")
        self.run("grep -q ' /disk ' /proc/mounts || "
                 "{ mount -t ext4 /dev/vda /disk && chmod 1777 /disk; }")
        return "/disk"
