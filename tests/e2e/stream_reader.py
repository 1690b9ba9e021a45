"""A reader of recordings that follows docs/format.md, and shares no code with the programs.

It takes the fields of each record from that document's table, so the tests that use it fail when
the document is wrong. It is for whole files: it refuses damage, where piview would pass over it.
"""
import re
import struct
import zlib
from collections import defaultdict
from pathlib import Path

DOCUMENT = Path(__file__).resolve().parents[2] / "docs" / "format.md"
MAGIC, SYNC = b"\x89PIPROF\n", b"\x89PIf"
LEAVES, CALL_SITES, CALLERS, SAMPLES, HEADER = 1, 2, 3, 4, 5
DEFINITIONS = ("process", "thread", "binary", "mapping")
STACK_ENDS = ("none", "whole", "cut", "shed")
WORD = 2 ** 64


def record_types():
    """{type: (name, [(field, kind)..])}"""
    rows = re.findall(r"^\| (\d+) \| `(\w+)` \| (`\w+` .*?) \|", DOCUMENT.read_text(), re.M)
    return {int(number): (name, re.findall(r"`(\w+)` (\w+\??)", fields))
            for number, name, fields in rows}


def unzigzag(number):
    return number >> 1 ^ -(number & 1)


class Bytes:
    def __init__(self, data):
        self.data, self.at = data, 0

    def __bool__(self):
        return self.at < len(self.data)

    def take(self, count):
        self.at += count
        assert self.at <= len(self.data), "cut short"
        return self.data[self.at - count:self.at]

    def varint(self):
        number = shift = 0
        while True:
            (byte,) = self.take(1)
            number |= (byte & 0x7f) << shift
            shift += 7
            if byte < 0x80:
                return number

    def counted(self):
        return self.take(self.varint())

    def column(self, rows):
        numbers, unfinished, shift = [0] * rows, range(rows), 0
        while unfinished:
            plane = list(zip(unfinished, self.take(len(unfinished))))
            for row, byte in plane:
                numbers[row] |= (byte & 0x7f) << shift
            unfinished = [row for row, byte in plane if byte & 0x80]
            shift += 7
        return numbers

    def rows(self, columns):
        (count,) = struct.unpack("<I", self.take(4))
        return zip(*[self.column(count) for _ in range(columns)])


def frames(recording):
    """(offset, opens a segment, payload) for each frame."""
    stream = Bytes(recording)
    preamble = stream.take(16)
    assert struct.unpack("<8sII", preamble) == (MAGIC, 1, zlib.crc32(preamble[:12]))
    while stream:
        offset, head = stream.at, stream.take(16)
        sync, version, flags, _, size, check = struct.unpack("<4sBBIIH", head)
        assert (sync, version, check) == (SYNC, 1, zlib.crc32(head[:14]) & 0xffff)
        payload = stream.take(size)
        assert struct.unpack("<I", stream.take(4)) == (zlib.crc32(head + payload),)
        yield offset, bool(flags & 1), payload


def inflated_frames(recording):
    """(opens a segment, records) for each frame."""
    for _, opens, payload in frames(recording):
        if opens:
            inflater = zlib.decompressobj(-15)
        yield opens, inflater.decompress(payload)


class Segment:
    def __init__(self, types):
        self.types = types
        self.tables = defaultdict(lambda: [None])  # so that entries count from 1
        self.tables[CALLERS] = [(end, ()) for end in STACK_ENDS]
        self.highest = defaultdict(int)
        self.previous = defaultdict(int)
        self.cpus = defaultdict(lambda: (0, 0))
        self.period_ns = None

    def follow(self, table, code, reach):
        entry = self.highest[table] + 1 + code if code < reach else code - reach
        self.highest[table] = max(self.highest[table], entry)
        return entry

    def stack(self, leaf, caller):
        end, callers = self.tables[CALLERS][caller]
        return {"frames": (self.tables[LEAVES][leaf], *callers), "end": end}

    def add_addresses(self, table, body):
        for place, distance in body.rows(2):
            mapping = self.tables["mapping"][place >> 2]
            self.tables[table].append({
                "address": (distance + (mapping["start"] if mapping else 0)) % WORD,
                "mapping": mapping, "kernel": bool(place & 1), "returns": bool(place & 2)})

    def add_callers(self, body):
        table = self.tables[CALLERS]
        for outer, code in body.rows(2):
            end, callers = table[outer or -1]
            site = self.tables[CALL_SITES][self.follow(CALL_SITES, code, 1)]
            table.append((end, (site, *callers)))

    def samples(self, body):
        for cpu, steps, thread, leaf, caller in body.rows(5):
            time_ns, last_thread = self.cpus[cpu]
            time_ns += self.period_ns + unzigzag(steps) * 100_000
            thread = thread or last_thread
            self.cpus[cpu] = time_ns, thread
            yield {"record": "sample", "time_ns": max(time_ns, 0), "cpu": cpu - 1 if cpu else None,
                   "thread": self.tables["thread"][thread],
                   "stack": self.stack(self.follow(LEAVES, leaf, 1),
                                       self.follow(CALLERS, caller, 64))}

    def change(self, key, body):
        self.previous[key] = (self.previous[key] + unzigzag(body.varint())) % WORD
        return self.previous[key]

    def field(self, key, kind, body):
        if kind.rstrip("?") in DEFINITIONS:
            return self.tables[kind.rstrip("?")][body.varint()]
        return {
            "u32": body.varint,
            "u64": body.varint,
            "i64": lambda: unzigzag(stored - 1) if (stored := body.varint()) else None,
            "address": lambda: self.change(key, body),
            "time": lambda: self.change(key, body) * 1000,
            "duration": lambda: body.varint() * 1000,
            "cpu": lambda: stored - 1 if (stored := body.varint()) else None,
            "string": body.counted,
            "identity": lambda: (body.varint(), body.counted()),
            "stack": lambda: self.stack(body.varint(), body.varint()),
        }[kind]()

    def plain(self, number, body):
        name, fields = self.types[number]
        record = {field: self.field((number, field), kind, body) for field, kind in fields}
        assert not body, f"the document lacks a field of {name}"
        if name in DEFINITIONS:
            self.tables[name].append(record)
        if number == HEADER:
            self.period_ns = record["period_ns"]
        return {"record": name, **record}

    def records(self, stream):
        while stream:
            number, body = stream.varint(), Bytes(stream.counted())
            if number in (LEAVES, CALL_SITES):
                self.add_addresses(number, body)
            elif number == CALLERS:
                self.add_callers(body)
            elif number == SAMPLES:
                yield from self.samples(body)
            else:
                yield self.plain(number, body)


def records(recording):
    """Each record as a dictionary, in the order stored."""
    types = record_types()
    for opens, inflated in inflated_frames(recording):
        if opens:
            segment = Segment(types)
        yield from segment.records(Bytes(inflated))
