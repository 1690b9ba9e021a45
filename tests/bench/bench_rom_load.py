"""A ROM file of a million symbols must load no slower than `sort` sorts it.

The time is that of a whole `piview report` that names an address from the file. `sort` runs in the
C locale, where it is fastest. Exits with 1 when piview is slower.
"""
import os
import random
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import PIVIEW, Goals

SYMBOLS = 1_000_000
SYMBOLS_PER_BINARY = 500
FIRST_ADDRESS = 0x80000000
FUNCTION_BYTES = 0x40
RUNS = 5


def symbol_line(index: int) -> str:
    name = f"CWidget{index * 7919 % 100003}::Handle{index}L(const TDesC16&, int)"
    address = FIRST_ADDRESS + index * FUNCTION_BYTES + index % 2
    return f"{address:08x}    {FUNCTION_BYTES:04x}    {name:40}  widget.in(.text)\n"


def write_rom(path: Path, shuffled: bool) -> None:
    with path.open("w") as file:
        for first in range(0, SYMBOLS, SYMBOLS_PER_BINARY):
            rest = list(range(first + 1, first + SYMBOLS_PER_BINARY))
            if shuffled:
                random.Random(first).shuffle(rest)
            file.write(f"\nFrom    \\epoc32\\release\\armv5\\urel\\lib{first}.dll\n\n")
            file.writelines(map(symbol_line, [first, *rest]))


def write_recording(path: Path) -> None:
    """A Symbian recording of one sample at 0x80000040, which is in the second function."""
    tag = b"Bappea_GPP_V2.00#Prof#2#Samp#2"
    stream = bytes([len(tag)]) + tag + b"\x41\x00\x00\x00\xf8" + b"\x81\x81\x03app\x04Main"
    path.write_bytes(struct.pack("<I", len(stream) | 1 << 24) + stream)


def seconds(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL,
                   env={**os.environ, "LC_ALL": "C"})
    return time.perf_counter() - start


def main() -> int:
    goals = Goals()
    goals.heading(f"ROM file of {SYMBOLS:,} symbols", "sort")
    with tempfile.TemporaryDirectory(prefix="pi-bench-") as folder:
        rom, recording = Path(folder, "rom.symbol"), Path(folder, "one.dat")
        write_recording(recording)
        report: list[str | Path] = [PIVIEW, "report", recording, "--rom", rom]
        for order in "sorted", "shuffled":
            write_rom(rom, order == "shuffled")
            if b"::Handle1L(" not in subprocess.check_output(report):
                sys.exit("piview did not name the sample from the ROM file")
            times = [(seconds(*report), seconds("sort", rom)) for _ in range(RUNS)]
            goals.ratio(f"{order}, {rom.stat().st_size / 1e6:.0f} MB, s",
                        [pair[0] for pair in times], [pair[1] for pair in times], 1)
    return int(goals.missed)


if __name__ == "__main__":
    sys.exit(main())
