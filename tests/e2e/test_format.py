"""docs/format.md against the programs: its records, its rule on versions and its limits."""
import itertools
import json
import re
import resource
import unittest

import stream_reader
from analyzer_driver import Analyzer
from scenes import CALLS, SceneCase
from stream_maker import (deep_sample, frame, header, one_thread, record, recording, rows, samples,
                          zigzag)
from support import DATA, PIVIEW, ROOT, workload

TYPES = stream_reader.record_types()
MIB = 1 << 20
SANITIZED = b"__asan_init" in PIVIEW.read_bytes()


def quoted(text):
    return json.dumps(text.decode(errors="replace"), ensure_ascii=False).replace("\\n", "\\u000a")


def dumped_frame(frame):
    text, mapping = f"{'k' * frame['kernel']}{frame['address']:#x}", frame["mapping"]
    if not mapping:
        return text
    offset = frame["address"] - mapping["start"] + mapping["offset"]
    return f"{text}[{mapping['binary']['id']}+{offset:#x}]"


def dumped_value(kind, value):
    if value is None:
        return "-"
    if kind in ("time", "duration"):
        return f"{value // 10 ** 9}.{value // 1000 % 10 ** 6:06}s"
    if kind.rstrip("?") in stream_reader.DEFINITIONS:
        return f"{value['id']}{quoted(value['path' if kind == 'binary' else 'name'])}"
    if kind == "stack":
        ends = [value["end"]] * (value["end"] != "none")
        return ",".join([*map(dumped_frame, value["frames"]), *ends])
    if kind == "identity":
        return value[1].hex() or "-"
    return {"address": hex, "string": quoted}.get(kind, str)(value)


def dumped(content):
    """What `piview dump` should print, by the reader that follows the document."""
    fields = dict(TYPES.values(), sample=[("time_ns", "time"), ("cpu", "cpu"),
                                          ("thread", "thread"), ("stack", "stack")])
    return [" ".join([item["record"], *(f"{name}={dumped_value(kind, item[name])}"
                                        for name, kind in fields[item["record"]])])
            for item in stream_reader.records(content)]


def of_every_type():
    """Two records of each type in the document, with another value in each field."""
    numbers = itertools.count(1)

    def stored(kind):
        return {"process": [1], "process?": [0], "thread": [1], "binary": [1], "stack": [1, 2],
                "string": [b"text %d" % next(numbers)], "identity": [1, b"\1\2"],
                }.get(kind, [2 * next(numbers)])

    last = [number for number, (name, _) in TYPES.items() if name == "end"]
    order = [number for number in TYPES if number not in (stream_reader.HEADER, *last)] * 2 + last
    return recording([header() + one_thread() + b"".join(
        record(number, *(part for _, kind in TYPES[number][1] for part in stored(kind)))
        for number in order)])


class FormatCase(SceneCase):
    def save(self, content):
        (self.dir / "made.dat").write_bytes(content)
        return self.dir / "made.dat"

    def dump(self, path):
        return self.piview("dump", path).stdout.splitlines()


class Document(FormatCase):
    def assert_read_alike(self, path):
        lines = self.dump(path)
        for line, expected in itertools.zip_longest(lines, dumped(path.read_bytes())):
            self.assertEqual(line, expected)
        return lines

    def test_a_reader_that_follows_it_gets_piview_s_samples(self):
        real = self.record(workload("burner.c"), 1200, options=["--calls"])
        for path in (real, self.dir / self.scene(CALLS.replace("run|50", "segment\nrun|50"))):
            lines = self.assert_read_alike(path)
            self.assertEqual(sum(line.startswith("sample ") for line in lines),
                             self.info(path)["samples"])
            self.assertGreaterEqual(self.info(path)["samples"], 100)

    def test_it_has_every_record_and_every_field(self):
        source = (ROOT / "format/record.h").read_text()
        self.assertEqual({(str(number), name.upper()) for number, (name, _) in TYPES.items()},
                         {(number, name) for name, number
                          in re.findall(r"RECORD_(\w+) = (\d+)", source) if name != "SAMPLE"})
        self.assert_read_alike(self.save(of_every_type()))

    def test_recordings_of_every_released_version_open(self):
        paths = sorted((DATA / "format").glob("*.dat"))
        self.assertTrue(paths)
        for path in paths:
            expected = path.with_suffix(".txt").read_text().splitlines()
            lines = self.dump(path)
            self.assertEqual(len(lines), len(expected), path)
            for line, old in zip(lines, expected):
                self.assertRegex(line, f"^{re.escape(old)}( |$)")
            self.assertEqual(self.info(path)["damaged_bytes"], 0)

    def test_fields_that_an_older_release_lacked_are_empty(self):
        path = self.save(recording([header() + record("button", zigzag(5), 1, 30)]))
        self.assertIn('button time_ns=0.000005s action=1 code=30 key="" device="" x=- y=-',
                      self.dump(path)[1])
        self.assertEqual(self.info(path)["damaged_bytes"], 0)


def cap(memory_mib=200):
    """CPU time, which a busy machine does not stretch. A sanitizer reserves terabytes."""
    resource.setrlimit(resource.RLIMIT_CPU, (20 if SANITIZED else 4,) * 2)
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (memory_mib * MIB,) * 2)


class Limits(FormatCase):
    def capped(self, *words, status=0):
        return self.piview(*words, status=status, preexec_fn=cap)

    def test_a_segment_past_a_limit_is_passed_over_and_the_limit_is_named(self):
        start = header() + one_thread()
        filler = record(200, bytes(4 * MIB - 16))
        leaves = rows(stream_reader.LEAVES, 2 ** 19, 0, 1)
        for limit, within, past in [
            ("4 MiB in an inflated frame", [start, filler], [start, bytes(64 * MIB)]),
            ("32 MiB in an inflated segment", [start, *[filler] * 7], [start, *[filler] * 9]),
            ("65,536 samples", [start + samples(65536)], [start + samples(65537)]),
            ("1,048,576 entries", [header(), leaves, leaves], [start, leaves, leaves]),
            ("16,383 bytes", [header() + one_thread(b"n" * 16383)],
             [header() + one_thread(b"n" * 16384)]),
            ("4,096 frames", [start + deep_sample(4096)], [start + deep_sample(4097)]),
            ("4,096 CPUs", [header(cpus=4096)], [header(cpus=4097)]),
            ("nine years", [start + record("notice", zigzag(2 ** 58 // 1000), b"")],
             [start + record("notice", zigzag(2 ** 58 // 1000 + 1), b"")]),
            ("60 s", [header(period_ns=60 * 10 ** 9)], [header(period_ns=60 * 10 ** 9 + 1)]),
        ]:
            with self.subTest(limit):
                done = self.capped("info", self.save(recording(within)))
                self.assertNotIn("damaged", done.stderr)
                done = self.capped("info", self.save(recording(past, [start + samples(7)])),
                                   "--format", "json")
                self.assertIn(f"limit of {limit}", done.stderr)
                self.assertEqual(json.loads(done.stdout)["samples"], 7)

    def test_a_file_with_nothing_within_the_limits_is_refused(self):
        for content, limit in [(recording() + frame(0, True, bytes(4 * MIB + 1)), "4 MiB"),
                               (recording([header(cpus=2 ** 31)]), "4,096 CPUs")]:
            self.assert_refused(self.capped("report", self.save(content), status=1), limit)

    def test_false_frame_headers_are_passed_over_quickly(self):
        false_header = frame(0, True, bytes(MIB))[:16]
        path = self.save(recording([header() + one_thread() + samples(7)]) + false_header * 200000)
        self.assertIn("damaged", self.capped("info", path).stderr)

    def test_records_in_the_worst_order_take_linear_time(self):
        start = header(scope=0) + one_thread() + record("span", zigzag(10 ** 9), 1, 1)
        falling_spans = record("span", zigzag(-100), 10, 1) * 150000
        marks_at_one_time = record("mark", 0, b"mark", 0, b"text") * 150000
        path = self.save(recording([start, falling_spans, marks_at_one_time]))
        (self.dir / "made.dat.labels").write_text("0\tmark#2\tsecond\n")
        (idle,) = json.loads(self.capped("report", path, "--format", "json").stdout)
        self.assertEqual(idle["samples"], 1500)

    def test_deep_stacks_and_many_cpus_do_not_multiply_the_time(self):
        deep = [header() + one_thread() + deep_sample(4096), *[samples(50000, 3 + 4095)] * 4]
        lossy = [header(cpus=4096, scope=0) + record("span", 0, 10 ** 6, 4096),
                 record("loss", 2, 1, 0, 0, 1) * 200000]
        for segment, count in [(deep, 200001), (lossy, 951)]:
            done = self.capped("report", self.save(recording(segment)), "--by", "process",
                               "--format", "json")
            self.assertEqual([row["samples"] for row in json.loads(done.stdout)], [count])

    def test_a_rate_beyond_64_bits_tops_the_graph(self):
        site = record("heap_site", zigzag(500), 0, 1, 1, 1, 0, 1, 1, 1, 1, 2 ** 62)
        path = self.save(recording([header() + one_thread() + samples(1) + site]))
        Analyzer(self, path, "--measure", "heap").expect("a second", "4194304.0 TB", "0│█")

    @unittest.skipIf(SANITIZED, "a sanitizer cannot run under a cap on memory")
    def test_more_samples_than_memory_holds_are_refused(self):
        segment = [header() + one_thread(), *[samples(65536) * 12] * 8]
        done = self.piview("report", self.save(recording(*[segment] * 4)), status=1,
                           preexec_fn=lambda: cap(memory_mib=50))
        self.assert_refused(done, "memory")

    def test_other_files_past_their_limits_are_refused(self):
        scene = self.scene(CALLS)
        with (self.dir / "huge").open("wb") as huge:
            huge.truncate(2048 * MIB)
        for option, limit in [("--rom", "1 GiB"), ("--key-map", "4 MB")]:
            self.assert_refused(self.capped("report", scene, option, "huge", status=1), limit)
        done = self.piprof("settings", "--config", "huge", preexec_fn=cap, status=None)
        self.assert_refused(done, "huge")
