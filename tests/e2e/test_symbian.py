"""Recordings of Nokia's profiler open with the values that their generator meant."""
import base64
import os
import random
import re
import struct
from collections import Counter
from pathlib import Path

from support import DATA, Case

SAMPLES = DATA / "symbian"
SYMBOLS = ("--rom", SAMPLES / "phone.rom.symbol", "--rom", SAMPLES / "phone.rofs.symbol",
           "--symbols", SAMPLES)
BACKLIGHTS = {"": "0", "backlight on": "1", "backlight off": "2", "backlight blinking": "3"}


def expected_rows(recording):
    """The rows of the recording's tables, by kind."""
    rows = {}
    for table in recording.parent.glob(recording.name.split(".")[0] + ".*.tsv"):
        for line in table.read_text().splitlines():
            kind, *columns = line.split("\t")
            rows.setdefault(kind, []).append(tuple(columns))
    return rows


def text(value):
    """As the tables write a name or an id."""
    if value in (None, 2 ** 32 - 1):
        return "-1"
    return "?" if value == "[unknown]" else str(value)


def ms(row, column="time_s"):
    return str(round(row[column] * 1000))


def summed(rows, *columns):
    counts = Counter()
    for row in rows:
        counts[tuple(text(row[column]) for column in columns)] += row["samples"]
    return [(*key, str(count)) for key, count in counts.items() if count]


def string(value):
    return bytes([len(value)]) + value.encode("latin-1")


def number(value):
    """The format's variable-length number, signed."""
    out = bytearray()
    while not -64 <= value < 64:
        out.append(value & 0x7f)
        value >>= 7
    return bytes(out) + bytes([value & 0x7f | 0x80])


def block(stream, payload):
    return struct.pack("<I", len(payload) | stream << 24) + payload


def address_trace(addresses, tag="Bappea_GPP_V2.00#Prof#2#Samp#2", period=b"", thread="Main[c8]"):
    records = number(addresses[0] + 1) + number(7) + number(3)
    records += string("app.exe[3]") + string(thread)
    for before, after in zip(addresses, addresses[1:]):
        records += number(after - before) + (number(1) if after == before else b"")
    return block(1, string(tag) + period + records)


def load_trace(*loads):
    records = [path.encode() + struct.pack("<III", *numbers) for path, *numbers in loads]
    return block(3, string("Bappea_ITT_V2.01") + b"".join(bytes([len(r)]) + r for r in records))


class SymbianCase(Case):
    def craft(self, *blocks):
        path = self.dir / "crafted.dat"
        path.write_bytes(b"".join(blocks))
        return path

    def reference(self):
        if not os.environ.get("PI_SYMBIAN_REFERENCE"):
            self.skipTest("PI_SYMBIAN_REFERENCE does not name a folder with Nokia's linker maps")
        return Path(os.environ["PI_SYMBIAN_REFERENCE"])


class Tables(SymbianCase):
    def check_samples(self, expected, *words):
        facts = dict(expected["info"])
        info = self.info(*words)
        self.assertEqual((info["samples"], info["interval_ms"], info["sampler"], info["complete"]),
                         (int(facts["samples"]), int(facts["period_ms"]), "symbian", True))
        samples = self.report(*words, "--view", "samples")
        self.assertEqual(hex(sum(int(row["address"], 16) for row in samples) % 2 ** 32),
                         facts["pc_sum"])
        self.assertEqual(ms(samples[-1]), facts["last_ms"])
        found = {(str(row["cpu"]), ms(row), f"{int(row['address'], 16):#010x}", text(row["tid"]),
                  text(row["binary"]), text(row["function"])) for row in samples}
        self.assertLessEqual(set(expected["sample"]), found)

    def check_sums(self, expected, *words):
        rows = self.report(*words, "--by", "cpu,thread,function")
        for kind, columns in (("thread", ("tid", "pid", "process", "thread")),
                              ("binary", ("binary",)), ("function", ("binary", "function")),
                              ("threadbinary", ("tid", "binary")), ("cputhread", ("cpu", "tid"))):
            if kind in expected:
                self.assertCountEqual(summed(rows, *columns), expected[kind], kind)
        if "call" in expected:
            calls = summed(self.report(*words, "--view", "calls"),
                           "caller_binary", "caller", "callee_binary", "callee")
            self.assertCountEqual(calls, expected["call"])

    def check_traces(self, expected, *words):
        def check(kind, view, convert, trim=lambda row: row):
            rows = [convert(row) for row in self.report(*words, "--view", view)]
            self.assertCountEqual(rows, map(trim, expected.get(kind, [])), kind)

        check("load", "maps",
              lambda row: (row["path"], row["address"], str(row["size_bytes"]), ms(row),
                           ms(row, "end_s") if row["end_s"] else "-"),
              lambda row: (*row[:3], row[3].replace("-", "0"), row[4]))
        check("memtotal", "system-memory",
              lambda row: (ms(row), str(row["used_bytes"]), str(row["free_bytes"])))
        check("priority", "priority",
              lambda row: (ms(row), text(row["tid"]), f"{row['process']}::{row['thread']}",
                           str(row["priority"])))
        check("button", "buttons",
              lambda row: (ms(row), row["action"].replace(" ", "_").replace("-", "_"),
                           str(row["code"]) if row["action"].startswith("key") else "-"),
              lambda row: (row[0], *row[2:]))
        check("power", "power",
              lambda row: (ms(row), *(str(round(row[column] or 0)) for column in
                                      ("full_charge_mah", "voltage_mv", "current_ma")),
                           BACKLIGHTS[row["status"]]),
              lambda row: (*row[:4], "0" if row[4] == "-" else row[4]))

    def check_memory(self, expected, *words):
        # A polled trace does not state that an object is gone; the reader works it out.
        states_ends = any(row[1] != "sample" for row in expected.get("mem", []))
        rows = [(ms(row), row["phase"] == "gone", row["kind"], row["object"] or 0,
                 row["name"], row["size_bytes"], row["count"] or 0)
                for row in self.report(*words, "--view", "regions")
                if states_ends or row["phase"] != "gone"]
        self.assertCountEqual(rows, [
            (time, event == "delete", kind, int(key, 16), name, int(size),
             int(count.strip("-") or 0))
            for time, event, kind, key, name, size, count in expected.get("mem", [])])

    def check(self, recording, *symbols):
        expected = expected_rows(recording)
        self.piview("pack", recording, *symbols, "-o", "packed.dat")
        for words in (recording, *symbols), ("packed.dat",):
            self.check_samples(expected, *words)
            self.check_sums(expected, *words)
        self.check_traces(expected, recording)
        self.check_memory(expected, recording)
        self.check_memory(expected, "packed.dat")

    def test_every_trace(self):
        self.check(SAMPLES / "PI_1_STREAM.dat", *SYMBOLS)

    def test_two_cpus(self):
        self.check(SAMPLES / "PI_2_STREAM.dat", *SYMBOLS)

    def test_a_period_of_10_ms(self):
        self.check(SAMPLES / "PI_3_STREAM.dat", *SYMBOLS, "--rom", SAMPLES / "phone.oby")

    def test_the_old_profiler(self):
        self.check(SAMPLES / "PI_4_STREAM.dat", *SYMBOLS)

    def test_a_debug_port_log(self):
        self.check(SAMPLES / "PI_4_STREAM.debugport.log", *SYMBOLS)

    def test_samples_in_a_real_map(self):
        folder = self.reference() / "samples"
        self.check(folder / "PI_5_STREAM.dat", *SYMBOLS,
                   "--rom", folder / "AudioEqualizerUtility.dll.map")


class Format(SymbianCase):
    def samples(self, *words):
        return self.report(*words, "--view", "samples")

    def test_look_ups_in_real_maps_and_their_rom_file(self):
        public = self.reference() / "public"
        lines = (public / "derived/lookups.tsv").read_text().splitlines()
        rows = [line.split("\t") for line in lines]
        bases = {name: 0x70000000 + (index << 20)
                 for index, name in enumerate(sorted({row[0] for row in rows}))}
        loads = load_trace(*((f"C:\\sys\\bin\\{name.lower()}", base, 1 << 20, 8)
                             for name, base in bases.items()))
        recording = self.craft(loads, address_trace([bases[row[0]] + int(row[1], 16) & ~1
                                                     for row in rows]))
        self.assertEqual([row["function"] for row in self.samples(recording, "--symbols", public)],
                         [row[3] for row in rows])
        recording = self.craft(address_trace([int(row[2], 16) & ~1 for row in rows]))
        found = self.samples(recording, "--rom", public / "derived/realmaps.rom.symbol")
        self.assertEqual([(row["binary"], row["function"].removeprefix("stub ")) for row in found],
                         [(row[0], row[3]) for row in rows])

    def test_a_period_that_the_tag_does_not_announce(self):
        recording = self.craft(address_trace([0x1002, 0x1002], period=struct.pack(">I", 5)))
        self.assertEqual([ms(row) for row in self.samples(recording)], ["5", "10"])

    def test_the_oldest_tag_latin_1_and_native_tasks(self):
        recording = self.craft(address_trace([0x1002], "profile", number(1), "K\xe4fer[x]y[c8]"))
        self.assertEqual(self.samples(recording)[0]["thread"], "Käfer[x]y")
        recording = self.craft(address_trace([0x1002], thread="*Native*"))
        self.assertEqual(int(self.samples(recording)[0]["address"] or "0", 16), 0)

    def test_callers_with_absolute_times_and_zero_changes(self):
        (self.dir / "rom.symbol").write_text(
            "From  a.dll\n80000000 0010 callee\n80000011 0010 caller\n")
        first = b"\x84\x84\xff" + struct.pack("<III", 0x80000002, 0x80000011, 600)
        second = b"\x81\x81\xff\0\0" + struct.pack("<I", 900)
        recording = self.craft(
            block(2, string("Bappea_V1.10_GFC") + first + second),
            address_trace([0x80000002] * 4, "Bappea_GPP_V2.01#Prof#2", struct.pack(">I", 300)))
        calls = self.report(recording, "--rom", "rom.symbol", "--view", "calls")
        self.assertEqual(summed(calls, "caller", "callee"), [("caller", "callee", "2")])

    def test_a_package_file_ties_a_renamed_binary_to_its_map(self):
        recording = self.craft(load_trace(("E:\\sys\\bin\\Game_0xE001.exe", 0x70000000, 5320, 8)),
                               address_trace([0x70000190]))
        (self.dir / "game.pkg").write_text(
            '; game\n"\\epoc32\\SUDOKU.exe" - "!:\\sys\\bin\\game_0xe001.exe"')
        self.assertEqual(self.samples(recording, *SYMBOLS)[0]["function"], "[unknown]")
        self.assertEqual(self.samples(recording, *SYMBOLS, "--rom", "game.pkg")[0]["function"],
                         "RSolverSolver::CheckL()")

    def test_an_endless_repeat_is_refused(self):
        recording = self.craft(address_trace([0x1002]), block(1, number(0) + number(2 ** 31)))
        self.assert_refused(self.piview("info", recording, status=1), "limit")


class Damage(SymbianCase):
    LOG = SAMPLES / "PI_4_STREAM.debugport.log"

    def addresses(self, recording):
        return [row["address"] for row in self.report(recording, "--view", "samples")]

    def test_a_cut_file_is_read_up_to_the_cut(self):
        whole = (SAMPLES / "PI_1_STREAM.dat").read_bytes()
        recording = self.craft(whole[:len(whole) // 2])
        done = self.piview("report", recording)
        self.assertIn("warning", done.stderr)
        self.assertFalse(self.info(recording)["complete"])
        kept = self.addresses(recording)
        self.assertGreater(len(kept), 100)
        self.assertEqual(kept, self.addresses(SAMPLES / "PI_1_STREAM.dat")[:len(kept)])
        self.assertTrue(self.info(self.craft(whole, b"\1\2\3\4"))["complete"])

    def test_a_log_reads_alike_with_time_stamps_utf_16_and_other_frames(self):
        expected = self.addresses(self.LOG)
        lines = self.LOG.read_text().splitlines()
        stamped = "".join(f"12:00:01 xti: {line}\r\nother line\r\n" for line in lines)
        self.assertEqual(self.addresses(self.craft(stamped.encode("utf-16"))), expected)
        whole = (SAMPLES / "PI_4_STREAM.dat").read_bytes()
        frames = [["=" * 65, base64.b64encode(whole[at:at + 50]).decode(), "=" * 65]
                  for at in range(0, len(whole), 50)]
        log = "".join(f"<PIPROF>{line}\n" for frame in frames for line in frame)
        self.assertEqual(self.addresses(self.craft(log.encode())), expected)

    def test_a_lost_line_never_gives_wrong_addresses(self):
        expected = self.addresses(self.LOG)
        lines = self.LOG.read_text().splitlines(keepends=True)
        short = [at for at, line in enumerate(lines) if 12 < len(line) < 72 and "<" in line]
        for lost in [*range(12, len(lines), 37), *short[1:6], *(at - 1 for at in short[1:6])]:
            if not re.match("<PIPROF>[^=\\s]", lines[lost]):
                continue
            recording = self.craft("".join(lines[:lost] + lines[lost + 1:]).encode())
            kept = self.addresses(recording)
            self.assertEqual(kept, expected[:len(kept)], lost)
            self.assertGreater(self.info(recording)["damaged_bytes"], 0, lost)

    def test_changed_bytes_never_crash(self):
        chance = random.Random(1)
        for sample in sorted(SAMPLES.glob("*.dat")) * 5:
            content = bytearray(sample.read_bytes())
            for _ in range(8):
                content[chance.randrange(len(content))] = chance.randrange(256)
            done = self.piview("info", self.craft(content), *SYMBOLS, status=None)
            self.assertIn(done.returncode, (0, 1), done.stderr)
