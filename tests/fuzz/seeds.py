"""Small inputs from which each fuzz target starts. Each target's source gives their layout."""
import gzip
import itertools
import random
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import scenes  # noqa: E402
import stream_reader  # noqa: E402
from support import DATA, PIVIEW  # noqa: E402

SYMBIAN = DATA / "symbian"
TRACES = f"""
    header|system|2|1
    run|0|5|0|{scenes.APP}|=app:main
    loss|5|2|0|0|2
    priority|1|0|{scenes.APP}|0|20|0
    memory|1|0|{scenes.APP}|4096|1024|512
    power|1|0|3700|-200|1000|Discharging
    span|0|10|0
    segment
    run|10|5|1|{scenes.IDLE}|=kernel:idle
    counter|12|1|heat|C|415|1
    key|13|0|116|KEY_POWER
    mark|14|here
    notice|mind
    span|10|10|1
    end|20|0
"""
LIBRARY = """
    extern int outside(int);
    static __attribute__((noinline)) int inner(int n) { return outside(n) * 3; }
    int outer(int n) { volatile int room[40] = { n }; return inner(room[n & 7]) + 1; }
"""
LISTINGS = [
    b"ffffffff81000000 T _stext\nffffffff81000040 t start\nffffffff81000090 D data\n"
    b"ffffffffc0001000 t probe\t[card]\nffffffffc0001100 t stop\t[card]\n",
    b"0000000000001000 0000000000000020 T main\n0000000000001020 W _Z4walki\n         U puts\n",
    b"7f0000001000 40 JS:hot loop\n7f0000001040 20 cold\n",
    b"Linker script and memory map\n\n.text           0x0000000000401000      0x80\n"
    b" .text          0x0000000000401000      0x40 main.o\n"
    b"                0x0000000000401000                main\n"
    b" .text.walk\n                0x0000000000401040      0x40 walk.o\n",
    b'"\\epoc32\\release\\a.exe" - "!:\\sys\\bin\\b.exe"\n',
]


def choices() -> Iterator[bytes]:
    """Of queries: each kind, and each view."""
    yield from (bytes([kind, kind, 0, 0, 0, 0]) for kind in range(3, 8))
    yield from (bytes([0, view, view, 0, 0, 0]) for view in range(32))


def record_scene(script: str) -> bytes:
    return subprocess.run([scenes.recorder()], input=script.encode(), check=True,
                          stdout=subprocess.PIPE).stdout


def beneath_crc(recording: bytes) -> bytes:
    return b"".join(struct.pack("<BH", opens, len(records)) + records
                    for opens, records in stream_reader.inflated_frames(recording))


def stream() -> Iterator[bytes]:
    for script in (scenes.CALLS, TRACES):
        recording = record_scene(script)
        for mode in (0, 2, 6):
            yield bytes([mode]) + bytes(6) + recording
            yield from (bytes([mode + 1]) + query + beneath_crc(recording) for query in choices())


def model() -> Iterator[bytes]:
    generator = random.Random(1)
    for query in choices():
        yield query + bytes(generator.choices(range(2, 64), k=300))


def symbian_blocks(recording: bytes, most_bytes: int) -> bytes:
    """The start of each of a recording's streams."""
    streams: dict[int, bytes] = {}
    while len(recording) >= 4:
        end = 4 + int.from_bytes(recording[:3], "little")
        streams[recording[3]] = streams.get(recording[3], b"") + recording[4:end]
        recording = recording[end:]
    return b"".join(struct.pack("<I", len(data[:most_bytes]) | number << 24) + data[:most_bytes]
                    for number, data in streams.items())


def symbian() -> Iterator[bytes]:
    files = [symbian_blocks(path.read_bytes(), 400) for path in sorted(SYMBIAN.glob("*.dat"))]
    files += [path.read_bytes()[:3000] for path in SYMBIAN.glob("*.log")]
    for number, query in enumerate(choices()):
        yield query + files[number % len(files)]


def libraries() -> Iterator[Path]:
    """Tiny ones, for each processor that has a compiler here."""
    variants = [["-Wl,--build-id"], ["-s", "-funwind-tables", "-Wl,--build-id=none"], ["-c"],
                ["-g1", "-gz", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]]
    compilers = filter(shutil.which, ["cc", "aarch64-linux-gnu-gcc", "arm-linux-gnueabihf-gcc"])
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "seed.so")
        for compiler in compilers:
            for flags in variants:
                subprocess.run([compiler, "-O1", "-shared", "-fPIC", "-nostdlib", "-xc", "-",
                                "-Wl,-z,max-page-size=64,-z,common-page-size=64,-e,outer",
                                "-Wl,-z,noseparate-code,-z,norelro", *flags, "-o", library],
                               input=LIBRARY.encode(), check=True)
                yield library


def elf() -> Iterator[bytes]:
    return (library.read_bytes() for library in libraries())


def listing() -> Iterator[bytes]:
    files = [path.read_bytes()[:2500] for path in sorted(SYMBIAN.iterdir())
             if path.suffix in (".map", ".symbol", ".oby")]
    for library in itertools.islice(libraries(), 2):
        rom = library.with_suffix(".symbol")
        subprocess.run([PIVIEW, "mksym", library, "-o", rom], check=True, capture_output=True)
        files.append(rom.read_bytes())
    files += [*LISTINGS, gzip.compress(LISTINGS[1]), LISTINGS[1].decode().encode("utf-16")]
    for content in files:
        yield from (bytes([mode]) + content for mode in (0, 2, 7, 29, 33, 64))


def unwind() -> Iterator[bytes]:
    codes = ["554889e54883ec10e8f3ffffffc9c3", "fd7bbea9fd030091feffff97fd7bc2a8c0035fd6",
             "80b582b000affff7fbff02b080bd", "00482de904b08de2fcffffeb0088bde8"]
    tables = bytes.fromhex("01 20 08 410e108602430d06 05 00b0b0a880")
    state = bytes([3, 14, 0x34, 0]) + bytes([8, 0x34, 0, 0x41, 0, 0x2c, 0, 0x30, 0])
    entries = bytes.fromhex("10000000 ffffffff 01000178 10 0c0708 9001 0000"
                            "18000000 00000000 0004020000000000 2000000000000000 410e1000")
    rules = (bytes([8]) + struct.pack("<IIH", 0, 20, len(entries)) + entries +
             struct.pack("<QB", 0x20400, 0))
    for machine, code in zip((0, 1, 2, 2), codes):
        for table in range(6):
            for mode in (0, 1):
                yield (struct.pack("<BBHBB", machine, mode, 8, table, 0) + tables + state +
                       rules * mode + bytes.fromhex(code))


def text() -> Iterator[bytes]:
    settings = ("[piprof]\ninterval = 5 # ms\ncalls = on\nprefix = \"a #_\"\nduration = 1.5m\n"
                "max-size = 2MB\npid = 1,2\nport = tcp:localhost:9\nbaud = 115200\nsampler = perf\n"
                "counter = heat=/sys/heat\nlog = /var/log/a\nsnapshot-on = load>50\nkeep = 5s\n")
    yield from (b"s" + settings.encode(encoding) for encoding in ("utf-8", "utf-16"))
    for number in range(48):
        for value in ("1.5s", "tcp:[::1%lo]:9", "KEY_POWER", "a=b", "on"):
            yield b"v" + bytes([number]) + value.encode()
    yield b"l# labels\n0.005000\tkey_down\tpower\tfirst\n0.005\tkey_up#2\tup\n"
    yield b"k116 = Power\n0x1e: 'A'\nKEY_POWER On\n"
    yield from (b"r?", b"rM12345 a mark", b"astate=2\0samples=10\0file=/a\0load=\1\2\0")


def port() -> Iterator[bytes]:
    for script in (scenes.CALLS, TRACES):
        recording = record_scene(script)
        for mode, content in enumerate([recording, beneath_crc(recording)] * 2):
            for step in (0, 5, 40):
                yield bytes([mode + 4 * step, 0]) + content
                yield bytes([mode + 4 * step, 6, 0, 1, 2, 3, 4, 5]) + content
        yield bytes([0, 0]) + recording * 2


def jit() -> Iterator[bytes]:
    addresses = struct.pack("<4Q", 0, 0x7f0000001008, 0x7f0000001050, 2 ** 64 - 1)
    for lines in (b"", b"0x7F0000001000\t0x80 later\r\n", b"ffffffffffffff00 100 last",
                  b"0 8 " + b"long" * 1100 + b"\n0 4 short\n"):
        yield struct.pack("<H", len(addresses)) + addresses + LISTINGS[2] + lines


def preload() -> Iterator[bytes]:
    """A program with one entry of each kind, as device/preload/shared.h lays them out."""
    def step(kind: int, offset: int = 0, content: bytes = b"") -> bytes:
        return struct.pack("<BHH", kind, offset, len(content)) + content

    header_bytes, memory = 1128, 0x100000
    entries = [struct.pack("<II16s", 1, 7, b"worker"), struct.pack("<3I2HQ", 2, 0, 1, 1, 1, 0x1100),
               struct.pack("<3I2HQ", 2, 1, 1, 0, 1, 0x1200), struct.pack("<2I3Q", 3, 0, 96, 96, 96),
               struct.pack("<4I9Q", 4, 1, 2, 1, 32, 32, 4, 128, 1, 32, 1, 96, 1),
               struct.pack("<4I2Q2I", 5, 1, 2, 1, memory, 1, 1, 0), bytes(8),
               struct.pack("<2IQ", 6, 1, 1), struct.pack("<4I3Q", 7, 1, 2, 1, 3, 1000, 32)]
    ends = list(itertools.accumulate(map(len, entries), initial=header_bytes))
    shared = [step(0, 32, struct.pack("<2I8Q", 0, 1, memory, 3, 0, 0, 1, 96, 96, 96)),
              *(step(0, start, entry) for start, entry in zip(ends, entries)),
              step(0, 8, struct.pack("<4I", ends[-1], 0, 0, 0))]
    # Of three blocks, the stack holds the first, and the second holds the third.
    blocks = [memory + 0x1800 + 64 * i for i in range(3)]
    slots = b"".join(struct.pack("<2Q", block, 32 << 24 | 1) for block in blocks)
    own = [step(1, 0, struct.pack("<2Q", 256, 3) + slots),
           step(1, 0x3f80, struct.pack("<Q", blocks[0])),
           step(1, 0x1840, struct.pack("<Q", blocks[2]))]
    later = [step(2), step(4), step(0, ends[-2] + 16, struct.pack("<2Q", 9, 5000)), step(3)]
    for options in range(5):
        yield bytes([options]) + b"".join(shared + own + later)


SEEDS: dict[str, Callable[[], Iterator[bytes]]] = {
    maker.__name__: maker for maker in (stream, model, symbian, elf, listing, unwind, text, port,
                                        jit, preload)}
