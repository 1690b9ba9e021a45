"""Writes recordings byte by byte after docs/format.md, also such as piprof would never write."""
import struct
import zlib

from stream_reader import CALL_SITES, CALLERS, HEADER, LEAVES, MAGIC, SAMPLES, SYNC, record_types

NUMBERS = {name: number for number, (name, _) in record_types().items()}


def varint(number):
    stored = bytearray()
    while number >= 0x80:
        stored.append(number & 0x7f | 0x80)
        number >>= 7
    return bytes([*stored, number])


def zigzag(number):
    return number * 2 if number >= 0 else -number * 2 - 1


def record(kind, *fields):
    """Of a type's name or number. Its fields are as stored: varints and counted bytes."""
    body = b"".join(varint(field) if isinstance(field, int) else varint(len(field)) + field
                    for field in fields)
    return varint(NUMBERS.get(kind, kind)) + varint(len(body)) + body


def rows(kind, count, *row):
    """A record in columns, with one row many times."""
    body = struct.pack("<I", count)
    body += b"".join(bytes([byte]) * count for number in row for byte in varint(number))
    return varint(kind) + varint(len(body)) + body


def header(period_ns=10 ** 6, cpus=1, scope=2):
    return record(HEADER, 2, 0, 0, 0, 1, period_ns, cpus, scope, 0, 0, b"", b"arm64", b"perf",
                  b"address", b"board", b"6.1")


def one_thread(name=b"app"):
    """With one leaf and one call site."""
    return (record("process", 1, 10, name) + record("thread", 1, 1, 10, name) +
            rows(LEAVES, 1, 0, 0x1000) + rows(CALL_SITES, 1, 2, 0x2000))


def samples(count, caller=0):
    return rows(SAMPLES, count, 1, 0, 1, 2, 64 + caller)


def deep_sample(depth):
    return rows(CALLERS, depth - 1, 0, 2) + samples(1, caller=3 + depth - 1)


def with_crc(data):
    return data + struct.pack("<I", zlib.crc32(data))


def frame(sequence, opens, payload):
    head = struct.pack("<4sBBII", SYNC, 1, opens, sequence, len(payload))
    return with_crc(head + struct.pack("<H", zlib.crc32(head) & 0xffff) + payload)


def recording(*segments):
    """Each segment is a list of the records of its frames."""
    parts = [with_crc(MAGIC + struct.pack("<I", 1))]
    for segment in segments:
        deflater = zlib.compressobj(1, wbits=-15)
        for place, records in enumerate(segment):
            payload = deflater.compress(records) + deflater.flush(zlib.Z_SYNC_FLUSH)
            parts.append(frame(len(parts) - 1, place == 0, payload))
    return b"".join(parts)
