"""What a board boots: the files that `make boards` prepared, put together as an initramfs."""
import lzma
import os
import re
import shutil
import subprocess
from pathlib import Path

from support import BUILD

COMPILERS = {"arm64": "aarch64-linux-gnu-gcc", "armhf": "arm-linux-gnueabihf-gcc"}
LOADERS = {"arm64": "ld-linux-aarch64.so.1", "armhf": "ld-linux-armhf.so.3"}
LIBRARIES = ["libc.so.6", "libm.so.6", "libgcc_s.so.1"]
BOOT_MODULES = ["virtio_mmio", "virtio_console", "9pnet_virtio", "9p"]
USER_ID = 1000
FOLDERS = ["bin", "dev", "disk", "etc", "home/user", "lib/modules", "proc", "root", "run", "sbin",
           "share", "sys", "tmp", "usr/local/bin", "work"]
FOLDER_MODES = {"root": 0o700, "tmp": 0o1777, "work": 0o1777}


class Image:
    def __init__(self, arch: str) -> None:
        self.arch = arch
        self.parts: Path = BUILD / arch / "board"
        if not (self.parts / "init").exists():
            raise RuntimeError(f"{self.parts} is not built; run 'make boards'")
        self.kernel = self.parts / "debian/kernel"
        self._modules = {path.name.partition(".")[0].replace("-", "_"): path
                         for folder in ("debian/modules", "modules")
                         for pattern in ("*.ko", "*.ko.xz")
                         for path in (self.parts / folder).resolve().rglob(pattern)}

    def modules(self, names: list[str]) -> dict[str, bytes]:
        """The named modules, each after those that it needs, but for any that are built in."""
        ordered: dict[str, bytes] = {}
        for name in (name.replace("-", "_") for name in names):
            if name in self._modules:
                path = self._modules[name]
                code = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" \
                    else path.read_bytes()
                needs = b",".join(re.findall(rb"\0depends=([\w,-]*)", code)).decode()
                ordered |= {**self.modules(needs.split(",")), name: code}
        return ordered

    def _library(self, name: str) -> Path:
        return Path(subprocess.check_output([COMPILERS[self.arch], f"-print-file-name={name}"],
                                            text=True).strip())

    def lay_out(self, root: Path) -> None:
        """Makes the board's root file system in a folder of the PC."""
        for folder in FOLDERS:
            (root / folder).mkdir(parents=True)
        files = {"init": Path(__file__).with_name("boot.sh"), "sbin/init": self.parts / "init",
                 "bin/busybox": self.parts / "debian/busybox",
                 "usr/local/bin/piprof": self.parts.parent / "piprof",
                 "usr/local/bin/libpiprof.so": self.parts.parent / "libpiprof.so"}
        files |= {f"lib/{name}": self._library(name) for name in [LOADERS[self.arch], *LIBRARIES]}
        for name, source in files.items():
            shutil.copyfile(source, root / name)
        (root / "bin/sh").symlink_to("busybox")
        for number, (name, code) in enumerate(self.modules(BOOT_MODULES).items()):
            (root / f"lib/modules/{number:02}-{name}.ko").write_bytes(code)
        (root / "etc/passwd").write_text(
            f"root:x:0:0::/root:/bin/sh\nuser:x:{USER_ID}:{USER_ID}::/home/user:/bin/sh\n")
        (root / "etc/group").write_text(f"root:x:0:\nuser:x:{USER_ID}:\n")


def write_initramfs(root: Path, archive: Path) -> None:
    """Packs a folder in cpio's "newc" format, with everything owned by root and executable."""
    def entry(number: int, name: str, mode: int, content: bytes) -> bytes:
        fields = [number, mode, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0]
        head = ("070701" + "".join(f"{field:08x}" for field in fields) + name + "\0").encode()
        return head + bytes(-len(head) % 4) + content + bytes(-len(content) % 4)

    with archive.open("wb") as out:
        for number, path in enumerate(sorted(root.rglob("*")), 1):
            name = str(path.relative_to(root))
            if path.is_symlink():
                out.write(entry(number, name, 0o120777, os.readlink(path).encode()))
            elif path.is_dir():
                out.write(entry(number, name, 0o040000 | FOLDER_MODES.get(name, 0o755), b""))
            else:
                out.write(entry(number, name, 0o100755, path.read_bytes()))
        out.write(entry(0, "TRAILER!!!", 0, b""))
