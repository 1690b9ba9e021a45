"""One run of QEMU, with its monitor and the line to the board's process 1."""
import json
import socket
import subprocess
import time
from pathlib import Path
from typing import Any

MACHINES = {
    "arm64": "qemu-system-aarch64 -M virt -cpu cortex-a53",
    # With high memory the 32-bit kernel finds no PCI bus, and so no second serial port.
    "armhf": "qemu-system-arm -M virt,highmem=off -cpu cortex-a15",
}
# Paths are relative to the board's folder. Without force-legacy=false there is no input device.
HARDWARE = """
    -accel tcg,thread=multi -nic none -display none -monitor none -no-reboot
    -global virtio-mmio.force-legacy=false -initrd initramfs -qmp unix:qmp
    -chardev socket,id=console,path=console,server=on,wait=off,logfile=console.log
    -serial chardev:console
    -chardev pty,id=port -device pci-serial,chardev=port
    -chardev socket,id=jobs,path=jobs
    -device virtio-serial-device -device virtserialport,chardev=jobs,name=jobs
    -fsdev local,id=share,path=share,security_model=none
    -device virtio-9p-device,fsdev=share,mount_tag=share
    -drive file=disk,format=raw,if=none,id=disk -device virtio-blk-device,drive=disk
    -device virtio-keyboard-device -device virtio-tablet-device
"""
# Guards against speculation flush the emulator's translations, and it does not speculate.
# init.c starts the other CPUs.
KERNEL_ARGUMENTS = ("console=ttyAMA0 loglevel=2 panic=-1 cryptomgr.notests mitigations=off kpti=0 "
                    "init_on_alloc=0 maxcpus=1")
BOOT_TIMEOUT_S = 180
MONITOR_TIMEOUT_S = 30


class BoardError(AssertionError):
    pass


class Lines:
    """A socket to which QEMU connects, read a line at a time."""

    def __init__(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(str(path))
        self._socket.listen(1)
        self._pending = b""

    def accept(self, process: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + BOOT_TIMEOUT_S
        with self._socket as listener:
            listener.settimeout(0.1)
            while process.poll() is None and time.monotonic() < deadline:
                try:
                    self._socket = listener.accept()[0]
                    return
                except TimeoutError:
                    continue
        raise EOFError

    def send(self, line: str) -> None:
        self._socket.settimeout(MONITOR_TIMEOUT_S)
        self._socket.sendall(line.encode() + b"\n")

    def receive(self, deadline: float) -> str:
        while b"\n" not in self._pending:
            self._socket.settimeout(max(deadline - time.monotonic(), 0.001))
            more = self._socket.recv(65536)
            if not more:
                raise EOFError
            self._pending += more
        line, _, self._pending = self._pending.partition(b"\n")
        return line.decode()

    def close(self) -> None:
        self._socket.close()


class Emulator:
    def __init__(self, arch: str, folder: Path, kernel: Path, options: list[str],
                 kernel_arguments: str) -> None:
        self._folder = folder
        self._monitor, self._jobs = Lines(folder / "qmp"), Lines(folder / "jobs")
        self._answers: dict[tuple[str, int], int] = {}
        # The signal at its parent's death ends QEMU however the test ends.
        words = ["setpriv", "--pdeathsig", "KILL", *MACHINES[arch].split(), *HARDWARE.split(),
                 "-kernel", str(kernel), "-append", f"{KERNEL_ARGUMENTS} {kernel_arguments}"]
        with (folder / "qemu.log").open("wb") as log:
            self._process = subprocess.Popen([*words, *options], cwd=folder,
                                             stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            self._monitor.accept(self._process)
            self._jobs.accept(self._process)
            self.qmp("qmp_capabilities")
            self.answer("ready", 0, BOOT_TIMEOUT_S, "the boot")
        except BaseException as error:
            self.kill()
            if isinstance(error, (EOFError, OSError)):
                raise self._failure("QEMU did not start") from None
            raise

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._monitor.close()
        self._jobs.close()

    def _failure(self, what: str) -> BoardError:
        logs = [path.read_text(errors="replace")[-3000:] for path in self._folder.glob("*.log")]
        return BoardError("\n".join([f"{what}; from QEMU and the console:", *logs]))

    def qmp(self, command: str, arguments: dict[str, Any] | None = None) -> Any:
        self._monitor.send(json.dumps({"execute": command, "arguments": arguments or {}}))
        deadline = time.monotonic() + MONITOR_TIMEOUT_S
        while True:
            reply = json.loads(self._monitor.receive(deadline))
            if "error" in reply:
                raise BoardError(f"{command}: {reply['error']['desc']}")
            if "return" in reply:
                return reply["return"]

    def start_job(self, job: int, uid: int) -> None:
        self._jobs.send(f"{job} {uid}")

    def answer(self, kind: str, job: int, timeout_s: float, what: str) -> int:
        """The number in the line "KIND JOB NUMBER" from init.c, once that has come."""
        deadline = time.monotonic() + timeout_s
        while (kind, job) not in self._answers:
            try:
                word, first, second = self._jobs.receive(deadline).split()
            except TimeoutError:
                raise self._failure(f"{what} took more than {timeout_s} s") from None
            except (EOFError, OSError):
                raise self._failure(f"the board went down during {what}") from None
            self._answers[word, int(first)] = int(second)
        return self._answers[kind, job]
