"""Recordings get their names from wherever the build left them, and never from another build."""
import http.server
import os
import re
import shutil
import stat
import struct
import threading
from pathlib import Path

from support import WORKLOADS, Case, share, workload

SPINNERS = {"spin50", "spin30", "spin20"}


def remove_section_headers(path):
    """As sstrip does, for a 64-bit little-endian file."""
    content = bytearray(path.read_bytes())
    (table,) = struct.unpack_from("<Q", content, 32)
    (count,) = struct.unpack_from("<H", content, 56)
    end = max(sum(struct.unpack_from("<8xQ16xQ", content, table + 56 * i)) for i in range(count))
    struct.pack_into("<Q", content, 40, 0)
    struct.pack_into("<HHH", content, 58, 0, 0, 0)
    path.write_bytes(content[:end])


class SymbolCase(Case):
    """The device runs `self.app`; the build's output is in `self.build`."""

    def setUp(self):
        super().setUp()
        self.build = self.dir / "build"
        self.build.mkdir()
        self.app = self.dir / "device" / "app"
        self.app.parent.mkdir()

    def compile(self, *flags, name="app"):
        """Builds the unstripped program, and puts a stripped copy on the device."""
        built = workload("spin.c", *flags, name="symbols" + re.sub(r"\W", "_", "".join(flags)))
        shutil.copy(built, self.build / name)
        self.command("strip", built, "-o", self.app)
        return self.build / name

    def record_app(self, *options):
        """On a busy machine ptrace stops a program seldom, and may miss a function of a few."""
        return self.record(self.app, 10 if self.has_perf_events() else 50, options=options)

    def functions(self, *words):
        return {row["function"]: row["samples"] for row in self.report(*words)}

    def account(self, *words, binary="app"):
        rows = self.report(*words, "--view", "symbols")
        return next(row for row in rows if row["binary"] == binary)

    def assert_named(self, *words):
        rows = self.report(*words)
        self.assertLessEqual(SPINNERS, {row["function"] for row in rows if row["binary"] == "app"})
        self.assertGreater(sum(share(rows, function=name) for name in SPINNERS), 60)

    def assert_unnamed(self, *words):
        names = {row["function"] for row in self.report(*words) if row["binary"] == "app"}
        self.assertTrue(names)
        for name in names:
            self.assertRegex(name, r"^(app\+0x[0-9a-f]+|\[unknown\]|.*@plt)$")

    def split_debug_file(self, program, target):
        target.parent.mkdir(parents=True, exist_ok=True)
        self.command("objcopy", "--only-keep-debug", program, target)
        program.unlink()

    def build_id(self, program):
        return re.search(r"Build ID: (\w+)", self.command("readelf", "-n", program).stdout)[1]

    def sysroot_with_app(self):
        """Moves the device's program into a sysroot, and gives that and the program's new path."""
        root = self.dir / "root"
        copy = root / self.app.relative_to("/")
        copy.parent.mkdir(parents=True)
        self.app.rename(copy)
        return root, copy


class Linkers(SymbolCase):
    def check(self, *flags):
        self.compile(*flags)
        self.assert_named(self.record_app(), "--symbols", self.build)

    def check_linker(self, name):
        if not shutil.which(f"ld.{name}"):
            self.skipTest(f"ld.{name} is not installed")
        self.check(f"-fuse-ld={name}")
        self.check(f"-fuse-ld={name}", "-no-pie")

    def test_fixed_static_and_shifted_programs(self):
        for flags in ["-no-pie"], ["-static"], ["-static-pie"], ["-Wl,-Ttext=0x123450"]:
            with self.subTest(flags):
                self.check(*flags)

    def test_gold(self):
        self.check_linker("gold")

    def test_lld(self):
        self.check_linker("lld")

    def test_a_static_function_between_two_exports_is_one_unnamed_row(self):
        library = self.dir / "libhot.so"
        built = workload("hidden_hot.c", "-DLIBRARY", "-shared", "-fPIC", "-fno-toplevel-reorder",
                         name="libhidden_hot.so")
        address = re.search(r"0*(\w+) t hidden_hot", self.command("nm", built).stdout)[1]
        self.command("strip", built, "-o", library)
        self.command("cc", WORKLOADS / "hidden_hot.c", library, "-o", self.app)
        recording = self.record(self.app)
        for _ in "with section headers", "without":
            rows = self.report(recording, "--binary", "libhot.so")
            # An export runs for an instant, in which it may be sampled too.
            self.assertGreater(share(rows, function=f"libhot.so+0x{address}"), 90, rows)
            self.assertEqual(self.account(recording, binary="libhot.so")["method"], ".dynsym")
            remove_section_headers(library)


class Search(SymbolCase):
    def test_another_build_gives_a_warning_and_no_names(self):
        self.compile()
        recording = self.record_app()
        recorded_id = self.build_id(self.app)
        shutil.copy(self.compile("-fno-toplevel-reorder", "-O1"), self.app)
        self.assert_unnamed(recording, "--symbols", self.build)
        self.assertIn(f"build ID {recorded_id}", self.piview("report", recording).stderr)
        account = self.account(recording)
        self.assertIn(f"other build ID ({self.build_id(self.app)})", account["tried"])
        self.assertGreater(account["percent"], 60)

    def test_a_sysroot_with_absolute_links_beats_the_pcs_own_file(self):
        program = self.compile()
        recording = self.record_app()
        root, copy = self.sysroot_with_app()
        (root / "opt").mkdir()
        program.rename(root / "opt" / "app-1.2")
        (root / "current").symlink_to("/../opt")
        copy.unlink()
        copy.symlink_to("/current/app-1.2")
        shutil.copy(self.compile("-O1"), self.app)
        self.assert_named(recording, "--sysroot", root)

    def test_symbols_are_found_by_identity_under_any_name(self):
        program = self.compile()
        recording = self.record_app()
        self.assert_unnamed(recording)
        self.assertIn("stripped", self.account(recording)["tried"])
        self.app.unlink()
        self.assertIn("missing", self.account(recording)["tried"])
        self.split_debug_file(program, self.build / "deep" / "down" / "x.bin")
        (self.build / "app").write_bytes(b"\x7fELF broken")
        self.assert_named(recording, "--symbols", self.build)

    def test_debug_files_are_found_in_their_usual_places(self):
        program = self.compile()
        identity = self.build_id(program)
        debug = self.build / "app.debug"
        self.split_debug_file(program, debug)
        self.command("objcopy", f"--add-gnu-debuglink={debug}", self.app)
        recording = self.record_app()
        root, copy = self.sysroot_with_app()
        debug_root = root / "usr/lib/debug"
        for place in (debug_root / ".build-id" / identity[:2] / f"{identity[2:]}.debug",
                      copy.with_name("app.debug"), copy.parent / ".debug/app.debug",
                      debug_root / self.app.parent.relative_to("/") / "app.debug",
                      copy.parent / ".debug/app"):
            with self.subTest(place):
                place.parent.mkdir(parents=True, exist_ok=True)
                debug = debug.rename(place)
                self.assert_named(recording, "--sysroot", root)
                self.assertEqual(Path(self.account(recording, "--sysroot", root)["source"]), place)

    def test_a_bad_debuglink_leaves_the_files_own_symbols(self):
        debug = self.app.with_name("app.debug")
        self.split_debug_file(self.compile("-O1"), debug)
        program = self.compile()
        self.command("objcopy", "--strip-debug", f"--add-gnu-debuglink={debug}", program, self.app)
        with debug.open("ab") as file:
            file.write(b"changed")
        recording = self.record_app()
        self.assert_named(recording)
        self.assertEqual(self.account(recording)["source"], str(self.app))
        debug.unlink()
        self.assert_named(recording)

    def test_mini_debug_info(self):
        if not shutil.which("xz"):
            self.skipTest("xz is not installed")
        mini = self.dir / "mini"
        self.split_debug_file(self.compile(), mini)
        self.command("objcopy", "--strip-debug", mini)
        self.command("xz", mini)
        self.command("objcopy", "--add-section", f".gnu_debugdata={mini}.xz", self.app)
        recording = self.record_app()
        self.assert_named(recording)
        self.assertEqual(self.account(recording)["method"], "MiniDebugInfo")

    def test_a_fifo_at_the_recorded_path_is_not_opened(self):
        self.compile()
        recording = self.record_app()
        self.app.unlink()
        os.mkfifo(self.app)
        self.assertIn("not a regular file", self.account(recording)["tried"])

    def test_debuginfod_is_asked_only_when_it_is_set(self):
        program = self.compile()
        recording = self.record_app()
        served = self.dir / "served"
        self.split_debug_file(program, served / "buildid" / self.build_id(program) / "debuginfo")
        requests = []

        class Handler(http.server.SimpleHTTPRequestHandler):
            def __init__(self, *arguments):
                super().__init__(*arguments, directory=served)

            def log_message(self, *_):
                requests.append(self.path)

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.assert_unnamed(recording)
        self.assertEqual(requests, [])
        self.env.update(DEBUGINFOD_URLS=f"http://127.0.0.1:{server.server_port}",
                        DEBUGINFOD_CACHE_PATH=str(self.dir / "cache"), no_proxy="127.0.0.1")
        self.assert_named(recording)


class WithoutBuildIds(SymbolCase):
    def test_the_checksum_finds_the_unstripped_copy_and_refuses_another(self):
        self.compile("-Wl,--build-id=none", name="renamed")
        remove_section_headers(self.app)
        recording = self.record_app()
        self.assert_named(recording, "--symbols", self.build)
        (self.build / "renamed").unlink()
        self.compile("-Wl,--build-id=none", "-O1")
        self.assert_unnamed(recording, "--symbols", self.build)
        self.assertIn("other code checksum",
                      self.account(recording, "--symbols", self.build)["tried"])

    def test_a_debug_file_needs_the_debuglinks_crc(self):
        debug = self.build / "app.debug"
        self.split_debug_file(self.compile("-Wl,--build-id=none"), debug)
        self.command("objcopy", f"--add-gnu-debuglink={debug}", self.app)
        recording = self.record_app()
        self.assert_named(recording, "--symbols", self.build)
        with debug.open("ab") as file:
            file.write(b"changed")
        self.assert_unnamed(recording, "--symbols", self.build)
        self.assertIn("wrong debuglink CRC",
                      self.account(recording, "--symbols", self.build)["tried"])


class Listings(SymbolCase):
    def link_with_map(self, *flags):
        """A map lists only global functions."""
        self.command("cc", "-O2", "-Dstatic=", *flags, WORKLOADS / "spin.c", "-s",
                     f"-Wl,-Map={self.build}/app.map", "-o", self.dir / "linked")

    def test_a_linker_map_names_its_binary_unless_it_is_stale(self):
        self.link_with_map()
        (self.dir / "linked").rename(self.app)
        recording = self.record_app()
        self.assert_named(recording, "--symbols", self.build)
        self.link_with_map("-O0")
        self.assert_unnamed(recording, "--symbols", self.build)

    def test_static_functions_do_not_go_to_a_maps_neighbour(self):
        self.command("cc", "-O2", WORKLOADS / "spin.c", "-s", "-fno-reorder-functions",
                     "-fno-toplevel-reorder", f"-Wl,-Map={self.build}/app.map", "-o", self.app)
        words = [self.record_app(), "--symbols", self.build, "--binary", "app"]
        rows = self.report(*words)
        self.assertGreater(sum(row["percent"] for row in rows if "+0x" in row["function"]), 90)
        self.assertNotIn("static functions", self.piview("report", *words).stderr)
        self.app.unlink()
        self.assertIn("lists no static functions", self.piview("report", *words).stderr)

    def test_an_nm_listing_under_any_name(self):
        for flags in [], ["-no-pie"]:
            listing = self.dir / "listing.txt"
            listing.write_text(self.command("nm", self.compile(*flags)).stdout)
            recording = self.record_app()
            self.assert_named(recording, "--rom", listing)
        self.app.unlink()
        self.assert_named(recording, "--rom", listing)
        done = self.piview("report", recording, "--rom", listing)
        self.assertIn("cannot be checked", done.stderr)

    def test_bad_options_are_refused(self):
        self.compile()
        recording = self.record_app()
        (self.dir / "notes").write_text("nothing here\n")
        for option, path in (("--rom", "notes"), ("--rom", "absent"), ("--rom", "build"),
                             ("--symbols", "absent"), ("--sysroot", "notes")):
            self.assert_refused(self.piview("report", recording, option, path, status=None), path)


class MakeSymbols(SymbolCase):
    def test_one_file_names_a_firmware_that_is_gone(self):
        for flags in [], ["-Wl,--build-id=none"]:
            self.compile(*flags)
            recording = self.record_app()
            expected = self.functions(recording, "--symbols", self.build, "--binary", "app")
            self.piview("mksym", self.app.parent, self.build, "-o", "fw.symbol")
            self.app.unlink()
            self.assertEqual(self.functions(recording, "--rom", "fw.symbol", "--binary", "app"),
                             expected)
            self.assert_named(recording, "--rom", "fw.symbol")
        text = (self.dir / "fw.symbol").read_text()
        self.assertEqual(re.findall(r"^From +(.*)", text, re.M), ["/app"])
        (self.dir / "saved").write_bytes(text.replace("    ", "\t").replace("\n", "\r\n")
                                         .encode("utf-16"))
        self.assert_named(recording, "--rom", "saved")

    def test_a_file_of_another_firmware_gives_no_names(self):
        self.compile()
        recording = self.record_app()
        self.piview("mksym", self.compile("-O1"), "-o", "fw.symbol")
        self.assert_unnamed(recording, "--rom", "fw.symbol")
        done = self.piview("report", recording, "--rom", "fw.symbol")
        self.assertIn("another build", done.stderr)

    def test_fixed_code_is_named_without_mappings_and_through_links(self):
        self.compile("-no-pie", "-O0", name="other")
        self.compile("-no-pie")
        (self.build / "applet").symlink_to("/app")
        self.app = self.app.rename(self.app.with_name("applet"))
        recording = self.record_app("--no-binaries")
        self.piview("mksym", self.build, "-o", "fw.symbol")
        self.assertFalse(SPINNERS & set(self.functions(recording)))
        self.assert_named(recording, "--rom", "fw.symbol")
        self.piview("pack", recording, "--rom", "fw.symbol", "-o", "packed.dat")
        self.assert_named("packed.dat")

    def test_bad_input_is_refused_and_keeps_the_old_file(self):
        (self.dir / "fw.symbol").write_text("old")
        (self.dir / "notes").write_text("nothing here\n")
        for path in "absent", "build", "notes":
            self.assert_refused(self.piview("mksym", path, "-o", "fw.symbol", status=None), path)
        program = self.compile()
        self.assert_refused(self.piview("mksym", program, status=2), "-o")
        self.assert_refused(self.piview("mksym", "-o", "fw.symbol", status=2))
        self.assert_refused(self.piview("mksym", program, "-o", program, status=None), "ELF")
        self.assertEqual((self.dir / "fw.symbol").read_text(), "old")

    def test_a_broken_file_is_left_out_with_a_warning(self):
        program = self.compile()
        (self.build / "broken").write_bytes(program.read_bytes()[:100])
        self.assertIn("broken is left out", self.piview("mksym", "build", "-o", "fw.symbol").stderr)
        self.assertIn("spin50", (self.dir / "fw.symbol").read_text())


class Pack(SymbolCase):
    def test_the_copy_has_the_same_names_lines_and_stacks(self):
        self.compile("-no-pie")
        recording = self.record_app("--calls")
        views = ["--by", "function"], ["--by", "line"], ["--view", "calls"], ["--by", "thread"]

        def tables(*words):
            return [[{key: value for key, value in row.items() if key != "start_address"}
                     for row in self.report(*words, *view)] for view in views]

        expected = tables(recording, "--symbols", self.build)
        lines = {(Path(row["file"]).name, row["line"]) for row in expected[1]
                 if row["function"] in SPINNERS}
        self.assertEqual(lines, {("spin.c", 20), ("spin.c", 21), ("spin.c", 22)})
        self.piview("pack", recording, "--symbols", self.build, "-o", "packed.dat")
        shutil.rmtree(self.build)
        self.app.unlink()
        self.assertEqual(tables("packed.dat"), expected)
        self.assertTrue(self.info("packed.dat")["complete"])
        self.assertEqual(stat.S_IMODE((self.dir / "packed.dat").stat().st_mode), 0o600)
        self.piview("pack", "packed.dat", "-o", "again.dat")
        self.assertEqual(tables("again.dat"), expected)

    def test_unnamed_functions_keep_their_addresses_and_can_be_named_later(self):
        self.compile("-no-pie")
        recording = self.record_app()
        expected = self.functions(recording)
        self.piview("pack", recording, "-o", "packed.dat")
        self.app.unlink()
        self.assertEqual(self.functions("packed.dat"), expected)
        self.assert_named("packed.dat", "--symbols", self.build)

    def test_filters_choose_the_samples(self):
        self.compile()
        recording = self.record_app()
        times = [row["time_s"] for row in self.report(recording, "--view", "samples")]
        middle = ["--from", times[len(times) // 4], "--to", times[len(times) * 3 // 4]]
        for words in ["--function", "spin[23]0"], middle:
            self.piview("pack", recording, "--symbols", self.build, *words, "-o", "part.dat")
            self.assertEqual(self.functions("part.dat"),
                             self.functions(recording, "--symbols", self.build, *words))
            self.assertEqual(self.info("part.dat")["lost_samples"], 0)
            (self.dir / "part.dat").unlink()

    def test_damage_stays_known_and_the_input_is_never_replaced(self):
        self.compile()
        recording = self.record_app()
        self.assert_refused(self.piview("pack", recording, "-o", recording, status=1))
        self.assert_refused(self.piview("pack", recording, status=2), "-o")
        with recording.open("ab") as file:
            file.write(b"x" * 100)
        self.piview("pack", recording, "-o", "packed.dat")
        self.assertEqual(self.info("packed.dat")["damaged_bytes"], 100)
