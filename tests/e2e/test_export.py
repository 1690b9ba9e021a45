"""piview export: each format is parsed here, and by its real reader where that is installed."""
import collections
import csv
import gzip
import io
import json
import re
import shutil
from xml.etree import ElementTree

from scenes import APP, CALLS, SceneCase

STACKS = {
    "main;parse": 30,
    "main;parse;memcpy": 20,
    "main;walk;walk;walk": 20,
    "main;walk;read;vfs_read": 10,
    "[cut];deflate;compress": 20,
}
SVG = "{http://www.w3.org/2000/svg}"


def varint(stream):
    value = 0
    for shift in range(0, 70, 7):
        byte, = stream.read(1)
        value |= (byte & 127) << shift
        if byte < 128:
            break
    return value


def varints(data):
    stream = io.BytesIO(data)
    while stream.tell() < len(data):
        yield varint(stream)


def message(data):
    """The fields of a protocol buffer, as lists by field number."""
    stream, fields = io.BytesIO(data), collections.defaultdict(list)
    while stream.tell() < len(data):
        tag, value = varint(stream), varint(stream)
        fields[tag >> 3].append(stream.read(value) if tag & 7 == 2 else value)
    return fields


class ExportCase(SceneCase):
    def export(self, form, *words, script=CALLS):
        self.piview("export", self.scene(script), "--format", form, "-o", "out", *words)
        return self.dir / "out"


class Formats(ExportCase):
    def test_folded(self):
        self.assertEqual(self.export("folded").read_text().splitlines(),
                         sorted(f"app;{stack} {count}" for stack, count in STACKS.items()))
        self.assertEqual(self.export("folded", "--measure", "off-cpu").read_text(),
                         "app;main;sleep 20000\napp;work;read 60000\n")
        self.assertEqual(self.export("folded", "--focus", "parse", "--to", "35ms").read_text(),
                         "app;parse 30\napp;parse;memcpy 5\n")

    def test_pprof(self):
        profile = message(gzip.decompress(self.export("pprof").read_bytes()))
        strings = [text.decode() for text in profile[6]]
        functions = {fields[1][0]: strings[fields[2][0]] for fields in map(message, profile[5])}
        locations = {fields[1][0]: functions[message(fields[4][0])[1][0]]
                     for fields in map(message, profile[4])}
        stacks = {";".join(locations[at] for at in reversed([*varints(sample[1][0])])): sample[2]
                  for sample in map(message, profile[2])}
        self.assertEqual(strings[0], "")
        self.assertEqual(stacks, {stack: [count, count * 10**6] for stack, count in STACKS.items()})

    def test_speedscope(self):
        file = json.loads(self.export("speedscope").read_text())
        names = [frame["name"] for frame in file["shared"]["frames"]]
        self.assertEqual([(profile["name"], profile["endValue"]) for profile in file["profiles"]],
                         [("app::main (10)", 80 * 10**6), ("app::worker (11)", 20 * 10**6)])
        self.assertEqual([(";".join(names[frame] for frame in stack), weight // 10**6)
                          for profile in file["profiles"]
                          for stack, weight in zip(profile["samples"], profile["weights"])],
                         list(STACKS.items()))

    def test_trace(self):
        script = CALLS.replace("end|", f"""
            run|90|5|0|{APP}|app:main@3
            counter|10|0|temperature|C|415|1
            mark|40|level 2
            end|""")
        events = json.loads(self.export("trace", script=script).read_text())["traceEvents"]
        opened, slices = [], []
        for event in events:
            if event["tid"] == 10 and event["ph"] == "B":
                opened.append(event)
            elif event["tid"] == 10 and event["ph"] == "E":
                begin = opened.pop()
                slices.append((begin["name"], begin["ts"] / 1000, event["ts"] / 1000))
        self.assertEqual(opened, [])
        self.assertCountEqual(slices, [
            ("main", 0, 80), ("parse", 0, 50), ("memcpy", 30, 50), ("walk", 50, 80),
            ("walk", 50, 70), ("walk", 50, 70), ("read", 70, 80), ("vfs_read", 70, 80),
            ("main", 90, 95)])
        others = [(e["ph"], e["name"], e["ts"], *e["args"].values()) for e in events if "args" in e]
        for expected in [("C", "temperature (C)", 10000, 41.5), ("i", "level 2", 40000, ""),
                         ("M", "thread_name", 0, "worker"), ("M", "process_name", 0, "app")]:
            self.assertIn(expected, others)

    def test_callgrind(self):
        text = self.export("callgrind").read_text()
        names = dict(re.findall(r"^c?fn=\((\d+)\) (.*)", text, re.M))
        own, calls = collections.Counter(), collections.Counter()
        function = callee = None
        for line in text.splitlines():
            if found := re.match(r"(c?)fn=\((\d+)\)", line):
                callee = names[found[2]] if found[1] else None
                function = function if found[1] else names[found[2]]
            elif found := re.fullmatch(r"(\d+) (\d+)", line):
                (calls if callee else own)[callee or function, int(found[1])] += int(found[2])
                callee = None
        self.assertEqual(own, {("parse", 12): 30, ("memcpy", 0): 20, ("walk", 22): 20,
                               ("vfs_read", 0): 10, ("compress", 0): 20})
        self.assertEqual((calls["parse", 3], calls["walk", 4], calls["walk", 21]), (50, 30, 0))

    def test_svg(self):
        frames = [(node.find(SVG + "text").text, float(node.get("x")[:-1]),
                   float(node.get("width")[:-1]))
                  for node in ElementTree.parse(self.export("svg")).iter(SVG + "svg")
                  if node.get("class") == "frame"]
        for expected in [("all", 0, 100), ("main", 0, 80), ("parse", 0, 50), ("walk", 50, 30),
                         ("read", 70, 10), ("[cut]", 80, 20)]:
            self.assertIn(expected, frames)
        self.assertRegex(self.export("svg").read_text(), r' y="0" [^>]*><title>all ')

    def test_an_empty_selection_still_gives_a_whole_file(self):
        for form, parse in [("speedscope", json.loads), ("trace", json.loads),
                            ("svg", ElementTree.fromstring), ("pprof", gzip.decompress)]:
            self.assertIsNotNone(parse(self.export(form, "--process", "nobody").read_bytes()))

    def test_a_recording_is_never_overwritten(self):
        file = self.scene(CALLS)
        before = (self.dir / file).read_bytes()
        self.assert_refused(self.piview("export", file, "--format", "svg", "-o", file, status=1),
                            "is a recording")
        self.assertEqual((self.dir / file).read_bytes(), before)
        self.assert_refused(self.piview("export", file, "--format", "svg", "-o", "no/x", status=1),
                            "cannot write no/x")


class OddNames(ExportCase):
    NAME = '=SUM(A1),"x";<b&\x1b[31m\x9b\u202e\uffff\udcff'
    SHOWN = '=SUM(A1),"x";<b&?[31m??\uffff?'
    SCRIPT = f"""
        header|command|1|1
        run|0|5|0|{NAME}/1/{NAME}/1|app:main>{NAME}:{NAME}
        mark|1|{NAME}
        counter|1|0|{NAME}|{NAME}|1|0
        notice|{NAME}
        end|5|0"""

    def test_no_control_character_is_printed(self):
        file = self.scene(self.SCRIPT)
        views = re.findall(r"^  ([a-z][a-z-]+) ", self.piview("report", "--help").stdout, re.M)
        self.assertIn("marks", views)
        commands = [["report", "--view", view] for view in views]
        commands += [["export", "--format", form] for form in
                     ["folded", "speedscope", "trace", "callgrind", "svg"]]
        for words in [*commands, ["info"], ["dump"], ["dump", "--names"], ["diff", file]]:
            done = self.piview(*words, file, errors="strict")
            self.assertNotRegex(done.stdout + done.stderr, "[\x1b\x9b\u202e]", words)

    def test_names_stay_text(self):
        file = self.scene(self.SCRIPT)
        self.assertEqual(self.report(file)[0]["function"], self.SHOWN)
        output = self.piview("report", file, "--format", "csv").stdout
        self.assertEqual(next(csv.DictReader(io.StringIO(output)))["function"], "'" + self.SHOWN)
        self.assertEqual(self.export("folded", script=self.SCRIPT).read_text().count(";"), 2)
        texts = ElementTree.parse(self.export("svg", script=self.SCRIPT)).iter(SVG + "text")
        self.assertIn(self.SHOWN.replace("\uffff", "?"), [node.text for node in texts])


class RealReaders(ExportCase):
    def reader(self, name):
        return shutil.which(name) or self.skipTest(f"{name} is not installed")

    def test_pprof(self):
        # A recent Go compiles its pprof at the first use, which takes minutes.
        tools = self.command(self.reader("go"), "env", "GOTOOLDIR").stdout.strip()
        done = self.command(self.reader(f"{tools}/pprof"), "-top", "-sample_index=samples",
                            self.export("pprof"))
        self.assertRegex(done.stdout, r"\n +30 +30\.00% +\S+ +50 +50\.00% +parse\n")
        self.assertRegex(done.stdout, r"\n +20 +20\.00% +\S+ +30 +30\.00% +walk\n")

    def test_callgrind_annotate(self):
        done = self.command(self.reader("callgrind_annotate"), "--inclusive=yes",
                            self.export("callgrind"))
        for count, function in [(80, "main"), (50, "parse"), (30, "walk")]:
            self.assertRegex(done.stdout, rf"\n *{count} \(.*app\.c:{function} ")
        self.assertNotIn("WARNING", done.stdout + done.stderr)
