#!/usr/bin/env python3
"""Unpacks another architecture's packages into the user's cache, and prints the folder.

Usage: fetch_target.py libraries|board ARCH

The packages come from this machine's apt sources, through a private apt state, so this needs no
root and changes nothing outside the cache. A folder appears whole or not at all, and any number
of builds may ask for it at once.
"""
import contextlib
import fcntl
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

# The last three are what a static libdw and libelf ask for, by release.
LIBRARIES = ["zlib1g-dev", "libncurses-dev", "libelf-dev", "libdw-dev",
             "liblzma-dev", "libbz2-dev", "libzstd-dev"]
KERNEL_FLAVOURS = {"arm64": "arm64", "armhf": "armmp"}
LISTS_FRESH_S = 3600


class FetchError(Exception):
    pass


def output_of(*words: str | Path, folder: Path | None = None, check: bool = True) -> str:
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True,
                          env={**os.environ, "LC_ALL": "C"}, stdin=subprocess.DEVNULL)
    if check and done.returncode:
        raise FetchError(f"{words[0]} failed: {done.stderr.strip()}")
    return done.stdout


def cache_folder() -> Path:
    """One for each release of the system, as libraries must match its cross compiler's libc."""
    release = output_of("sh", "-c", '. /etc/os-release; echo "$ID-${VERSION_ID:-rolling}"').strip()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pi-profiler", release)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def sources_for(text: str, arch: str) -> str:
    """Rewrites apt sources for a foreign architecture.

    Limits on the architecture go. Ubuntu keeps all but x86 in a tree of its own, ubuntu-ports,
    which its own servers give from a host named ports, and mirrors beside the main tree.
    """
    text = re.sub(r"(?im)^Architectures:.*\n?|\barch=[\w,]+ *", "", text)
    text = re.sub(r"\[ *\] *", "", text)
    if arch == "amd64":
        text = re.sub(r"//(?:[\w-]+\.)*ports\.(?=ubuntu\.)", "//archive.", text)
        return re.sub(r"/ubuntu-ports(?=/?(\s|$))", "/ubuntu", text)
    text = re.sub(r"//(?:[\w-]+\.)*(?:archive|security)\.(?=ubuntu\.)", "//ports.", text)
    return re.sub(r"(//[^/\s]+)/ubuntu(?=/?(\s|$))", r"\1/ubuntu-ports", text)


class Archive:
    """The packages that this machine's sources hold for one architecture."""

    def __init__(self, arch: str) -> None:
        self.arch = arch
        self.state = cache_folder() / arch / "apt"
        self.sources = self.state / "sources"
        with locked(self.state.with_suffix(".lock")):
            stamp = self.state / "updated"
            if not stamp.exists() or time.time() - stamp.stat().st_mtime > LISTS_FRESH_S:
                self._update()
                stamp.touch()

    def _apt(self, tool: str, *words: str, folder: Path | None = None, check: bool = True) -> str:
        settings = {
            "APT::Architecture": self.arch, "APT::Architectures": self.arch,
            "Dir::State::Lists": self.state / "lists", "Dir::State::status": os.devnull,
            "Dir::Cache": self.state / "cache", "Acquire::Languages": "none",
            "Acquire::Retries": "3",
        }
        if self.sources.exists():
            settings |= {"Dir::Etc::SourceList": os.devnull, "Dir::Etc::SourceParts": self.sources}
        options = [word for key, value in settings.items() for word in ("-o", f"{key}={value}")]
        return output_of(tool, *options, *words, folder=folder, check=check)

    def _update(self) -> None:
        shutil.rmtree(self.sources, ignore_errors=True)
        (self.state / "lists/partial").mkdir(parents=True, exist_ok=True)
        (self.state / "cache/archives/partial").mkdir(parents=True, exist_ok=True)
        if not self._sources_serve():
            self._rewrite_sources()
            if not self._sources_serve():
                raise FetchError(f"this machine's apt sources give no {self.arch} packages; "
                                 "check the network, or add a source that has them")

    def _sources_serve(self) -> bool:
        # Sources that lack the architecture fail, which matters only if all do.
        self._apt("apt-get", "update", check=False)
        return self.offers(LIBRARIES[0])

    def _rewrite_sources(self) -> None:
        places = output_of("apt-config", "shell", "list", "Dir::Etc::SourceList/f",
                           "parts", "Dir::Etc::SourceParts/d")
        main, parts = (Path(place.partition("=")[2]) for place in shlex.split(places))
        self.sources.mkdir(mode=0o700)  # a source's address may hold a password
        for number, path in enumerate([main, *parts.glob("*.list"), *parts.glob("*.sources")]):
            if os.access(path, os.R_OK):
                text = sources_for(path.read_text(encoding="utf-8"), self.arch)
                (self.sources / f"{number}{path.suffix}").write_text(text, encoding="utf-8")

    def offers(self, package: str) -> bool:
        return "Filename:" in self._apt("apt-cache", "show", package, check=False)

    def dependency(self, package: str, pattern: str) -> str:
        needs = self._apt("apt-cache", "depends", package)
        found = re.search(rf"Depends: <?({pattern}[^\s>:]*)", needs)
        if not found:
            raise FetchError(f"{package} depends on nothing like {pattern}")
        return found[1]

    def unpack(self, packages: list[str], root: Path) -> None:
        print(f"Fetching for {self.arch}: {' '.join(packages)}", file=sys.stderr)
        self._apt("apt-get", "download", *packages, folder=root)
        for package in root.glob("*.deb"):
            output_of("dpkg-deb", "--extract", package, root)
            package.unlink()


def fetch_libraries(arch: str, root: Path) -> None:
    Archive(arch).unpack(LIBRARIES, root)


def fetch_board(arch: str, root: Path) -> None:
    """Leaves the links `kernel`, `modules`, `busybox` and `headers` at the top of `root`."""
    archive, flavour = Archive(arch), KERNEL_FLAVOURS[arch]
    if not archive.offers(f"linux-image-{flavour}"):
        raise FetchError(f"the boards boot Debian's linux-image-{flavour}, which this machine's "
                         "apt sources lack; run them on Debian, or in a container of it")
    image = archive.dependency(f"linux-image-{flavour}", r"linux-image-\d")
    headers = archive.dependency(f"linux-headers-{flavour}", r"linux-headers-\d")
    common = archive.dependency(headers, r"linux-headers-\S+-common")
    archive.unpack([image, headers, common, "busybox-static"], root)
    host = Archive(output_of("dpkg", "--print-architecture").strip())
    host.unpack([archive.dependency(headers, "linux-kbuild-")], root)

    # The packaged Makefile includes the common one by its installed path.
    (root / "usr/src" / headers / "Makefile").write_text(
        f"include $(dir $(realpath $(lastword $(MAKEFILE_LIST))))../{common}/Makefile\n")
    links = {"kernel": "boot/vmlinuz-*", "modules": "**/lib/modules/*/kernel",
             "busybox": "**/bin/busybox", "headers": f"usr/src/{headers}"}
    for name, pattern in links.items():
        (root / name).symlink_to(next(root.glob(pattern)).relative_to(root))


def fetch(kind: str, arch: str) -> Path:
    folder = cache_folder() / arch / kind
    if not folder.exists():
        with locked(folder.with_suffix(".lock")):
            if not folder.exists():
                draft = folder.with_suffix(".partial")
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                FETCHERS[kind](arch, draft)
                draft.rename(folder)
    return folder


FETCHERS = {"libraries": fetch_libraries, "board": fetch_board}

if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in FETCHERS:
        sys.exit(__doc__)
    if not shutil.which("apt-get"):
        sys.exit("Target packages are fetched with apt, which this machine lacks. With your own "
                 "toolchain, run: make piprof CC=.. PKG_CONFIG=.. LDFLAGS=-static")
    try:
        print(fetch(sys.argv[1], sys.argv[2]))
    except (FetchError, OSError) as error:
        sys.exit(f"cannot fetch the {sys.argv[2]} {sys.argv[1]}: {error}")
