"""Walks the views of the full-screen analyzer, and holds their figures to those of `report`."""
import csv
import itertools
import json
import shutil

from analyzer_driver import Analyzer, AnalyzerCase, percent
from scenes import APP, SceneCase
from support import DATA, WORKLOADS, workload

KEYS = {"thread": "1", "binary": "2", "function": "3"}


class Tables(AnalyzerCase):
    def test_the_tables_equal_the_report(self):
        screen = Analyzer(self, self.scene())
        screen.expect("phone.dat", "4.0 s", "2,650 samples, 20 lost", "arm64, 2 CPUs, 1 ms",
                      "! samples lost", "20, 18 at 2.0 s")
        screen.expect_cursor("screen")
        for key, number in KEYS.items():
            screen.press(number)
            self.expect_load(screen, key, "phone.dat")
        screen.press("1", "v")
        self.expect_load(screen, "process", "phone.dat")
        screen.press("v")
        screen.expect_rows(["20.1%", "CPU 0", "1,600"], ["13.2%", "CPU 1", "1,050"])
        screen.press("q")
        screen.expect("[exit 0]")

    def test_all_fifteen_orders_of_drill_down(self):
        names = {"thread": "encoder", "binary": "libpixel.so", "function": "copy_rows"}
        titles = {"thread": "Threads", "binary": "Binaries", "function": "Functions"}
        orders = [order for length in (1, 2, 3) for order in itertools.permutations(KEYS, length)]
        self.assertEqual(len(orders), 15)
        screen = Analyzer(self, self.scene())
        for *parents, last in orders:
            screen.press("U")
            for key in parents:
                screen.press(KEYS[key])
                screen.go_to(names[key])
                screen.press("Enter")
            screen.press(KEYS[last])
            screen.expect("\n " + "".join(f"{titles[key]} ({names[key]}) > " for key in parents)
                          + titles[last])
            self.expect_load(screen, last, "phone.dat",
                             *(f"--{key}={names[key]}" for key in parents))

    def test_checked_rows_filter_the_next_table_and_escape_returns(self):
        screen = Analyzer(self, self.scene(), columns=160)
        screen.press("Down", "Space", "Down", "Space", "Enter")
        screen.expect("Threads (2 checked) > Functions", "[x]", "33.3%", absent=["sys_write"])
        screen.resize(120, 40)
        self.expect_load(screen, "function", "phone.dat", "--process", "camera")
        screen.press("Escape")
        self.expect_load(screen, "thread", "phone.dat")

    def test_sorting_keeps_the_cursor_on_its_row(self):
        screen = Analyzer(self, self.scene())
        screen.go_to("ENCODER")
        screen.press("s", "2")
        screen.expect_rows(["9.4%", "encoder"], ["20.1%", "screen"])
        screen.expect_cursor("encoder")
        screen.press("I")
        screen.expect_rows(["20.1%", "screen"], ["9.4%", "encoder"])
        screen.click("TID")
        screen.expect("TID▲")
        screen.expect_cursor("encoder")

    def test_thresholds_filter_and_search(self):
        screen = Analyzer(self, self.scene())
        screen.press("1")
        screen.answer("%", "10%")
        screen.expect_rows(["20.1%", "screen"], ["13.2%", "(2 below 10%)", "1,050"])
        screen.answer("%", "many")
        screen.expect("Type a load such as 0.5%")
        screen.press("Escape")
        screen.answer("%", "301")
        screen.expect_rows(["9.4%", "encoder"], ["3.8%", "(1 below 301 samples)", "300"])
        screen.press("U", "3", "\\", "pixel")
        screen.expect("blur", "copy_rows", absent=["sys_write"])
        screen.press("Escape")
        screen.answer("/", "pixel")
        screen.expect_cursor("copy_rows")
        screen.press("n")
        screen.expect_cursor("blur")
        screen.answer("/", "absent")
        screen.expect('Nothing here matches "absent"')

    def test_long_wide_and_hostile_names_stay_text(self):
        screen = Analyzer(self, self.scene(), columns=80, lines=24)
        screen.expect("?]0;owned??[2J", "gallery?[5m")
        screen.press("3")
        shown = screen.expect("=evil?[31m?", "描画する関数", "std::_Hashtable<…>::rehash(…)")
        wide, plain = (next(line for line in shown.splitlines() if name in line)
                       for name in ("描画", "=evil"))
        self.assertEqual(wide.index(" app") + len("描画する関数"), plain.index(" app"))
        screen.go_to("rehash")
        screen.press("i")
        screen.expect("std::vector<double>", "/phone/bin/app")


class Timeline(AnalyzerCase):
    def expect_selection(self, screen):
        """The table holds the figures of the times that the screen shows."""
        words = screen.expect(" s to ").splitlines()[2].split()
        at = words.index("to")
        self.expect_load(screen, "thread", "phone.dat", "--from", words[at - 2],
                         "--to", words[at + 1])

    def test_typed_times(self):
        screen = Analyzer(self, self.scene())
        for text, shown in [("1 2.5", "1.000 s to 2.500 s = 1.500 s"),
                            ("250 ms to 2s", "0.250 s to 2.000 s"), ("3", "3.000 s to 4.000 s"),
                            ("1.5-99", "1.500 s to 4.000 s")]:
            screen.answer("r", text)
            screen.expect(shown)
            self.expect_selection(screen)
        for text, reason in [("soon", "not a range of time"), ("3 2", "must come after"),
                             ("9 10", "runs from 0.000 s to 4.000 s")]:
            screen.answer("r", text)
            screen.expect(reason)
            screen.press("Escape")
        screen.press("Escape")
        self.expect_load(screen, "thread", "phone.dat")

    def test_keys_and_the_mouse_select(self):
        screen = Analyzer(self, self.scene(), columns=109)  # a graph of 100 columns, 40 ms each
        screen.press(">", ">", "Right", "[", ">", ">", ">", "]")
        screen.expect("0.680 s to 1.640 s")
        self.expect_selection(screen)
        screen.press("S-Right")
        screen.expect("0.680 s to 1.680 s")
        screen.mouse(0, 8 + 74, 5)
        screen.mouse(32, 8 + 60, 5)
        screen.mouse(0, 8 + 50, 5, release=True)
        screen.expect("2.000 s to 3.000 s")
        self.expect_selection(screen)

    def test_from_one_event_to_the_next(self):
        screen = Analyzer(self, self.scene())
        screen.expect("▲CAMERA", "◆saved")
        for key, shown in [("m", "1.000 s to 2.000 s"), ("m", "2.000 s to 3.000 s"),
                           ("m", "3.000 s to 4.000 s"), ("M", "2.000 s to 3.000 s")]:
            screen.press(key)
            screen.expect(shown)
        self.expect_selection(screen)

    def test_the_graph_shows_the_load_down_to_single_samples(self):
        screen = Analyzer(self, self.scene(), "--thread", "encoder", columns=89, lines=24)
        screen.expect(" 0│" + " " * 20 + "█" * 20 + "\n")
        screen.press("c")
        screen.expect("CPU 0│", "CPU 1│", "by thread, 0 to ")
        screen.answer("r", "1.010 1.020")
        screen.press("z")
        # The encoder runs for the first 15 ms of every 20.
        bottom = screen.expect("zoomed").splitlines()[6]
        self.assertAlmostEqual(bottom.count("█"), 40, delta=4)
        screen.press("Z")
        screen.expect(absent=["zoomed"])


class Calls(AnalyzerCase):
    def test_callers_and_callees_equal_the_report(self):
        screen = Analyzer(self, self.scene())
        calls = {(row["caller"], row["callee"]): f"{row['samples']:,}"
                 for row in self.report("phone.dat", "--view", "calls")}
        screen.press("3")
        screen.go_to("copy_rows")
        screen.press("4")
        screen.expect_rows(["caller", "33.3%", "1.9%", "encode", calls["encode", "copy_rows"]],
                           ["caller", "66.7%", "3.8%", "draw", calls["draw", "copy_rows"]],
                           ["function", "100.0%", "5.6%", "copy_rows", "450"])
        screen.press("Up", "Enter")
        screen.expect_rows(["function", "100.0%", "16.3%", "draw", "1,300"],
                           ["callee", "23.1%", "3.8%", "copy_rows", calls["draw", "copy_rows"]],
                           ["callee", "15.4%", "2.5%", "sys_write", calls["draw", "sys_write"]])
        screen.press("Escape")
        screen.expect_cursor("copy_rows")

    def test_the_trees_fold_and_search(self):
        screen = Analyzer(self, self.scene())
        screen.press("4", "v")
        screen.expect_rows(["33.2%", "0.0%", "main", "2,650"], ["16.3%", "10.0%", "draw", "1,300"])
        screen.press("C")
        screen.expect("main", absent=["draw"])
        screen.answer("/", "blur")
        screen.expect_cursor("blur")
        screen.expect_rows(["9.4%", "4.4%", "encode", "750"], ["3.1%", "3.1%", "blur", "250"])
        screen.press("v")
        screen.go_to("copy_rows")
        screen.press("C", "Home")
        screen.press("Down", "Down", "Enter")
        screen.expect_rows(["5.6%", "copy_rows", "450"], ["3.8%", "draw", "300"],
                           ["1.9%", "encode", "150"])

    def test_the_flame_graph_moves_zooms_and_searches(self):
        screen = Analyzer(self, self.scene(), columns=106)  # 25 samples a column
        screen.press("5", "Down", "Down", "Right")
        screen.expect("▏draw" + " " * 47 + ">encode" + " " * 23 + "▏walk",
                      "9.4% (4.4% self)  750 samples  encode  in app")
        screen.press("Enter")
        screen.expect("▏blur" + " " * 30 + "▏copy_rows", absent=["▏draw"])
        screen.press("Escape")
        screen.answer("/", "walk")
        screen.expect("▏draw", "3.8% match")
        screen.click("sys_wr")
        screen.expect("200 samples  sys_write  in [kernel]")

    def test_the_flame_graph_keeps_its_cursor_and_zoom_when_it_is_made_anew(self):
        screen = Analyzer(self, self.scene(), columns=106)
        screen.press("5", "Down", "Down", "Right", "Enter", "Down", "R")
        screen.expect("[recursion folded]", ">blur", "250 samples  blur", absent=["▏draw"])

    def test_data_mining_equals_the_report_and_is_undone(self):
        screen = Analyzer(self, self.scene())
        screen.press("3")
        for row, key, label, option in [
                ("encode", "f", "focus on encode", "--focus=encode"),
                ("copy_rows", "p", "charged to callers: copy_rows", "--charge-function=copy_rows"),
                ("blur", "P", "charged to callers: libpixel.so", "--charge-binary=libpixel.so"),
                ("blur", "K", "kernel hidden", "--hide-kernel")]:
            screen.go_to(row)
            screen.press(key)
            screen.expect(f"[{label}]")
            self.expect_load(screen, "function", "phone.dat", option)
            screen.press("u")
            screen.expect(f"Undone: {label}")
        self.expect_load(screen, "function", "phone.dat")
        screen.press("4", "v", "R")
        screen.expect("[recursion folded]")
        screen.expect_rows(["3.8%", "3.8%", "walk", "300", "app", "2"])

    def test_off_cpu_time(self):
        screen = Analyzer(self, self.scene())
        screen.press("w")
        screen.expect("[off-cpu]", "Waits in progress", "Waits  Seconds", "K charges")
        screen.expect_rows(["80.0%", "encoder", "1", "1.000"], ["20.0%", "screen", "1", "0.250"])


class Traces(AnalyzerCase):
    def test_memory_power_and_counters_follow_the_selection(self):
        screen = Analyzer(self, self.scene())
        screen.press("6")
        screen.expect_rows(["32.0 MB", "32.0 MB", "24.0 MB", "20.0 MB", "16.0 MB", "128.0 KB"])
        screen.press("v")
        screen.expect("System memory", "40.0 MB")
        screen.press("v", "v")
        screen.expect("libpixel.so", "loads│◆")
        screen.press("7")
        (power,) = self.report("phone.dat", "--view", "power-summary")
        screen.expect_rows(["battery", *(f"{power[name]:g}" for name in
                                         ("mean_mw", "min_mw", "max_mw"))])
        screen.press("m")
        screen.expect_rows(["battery", "2000", "2000", "2000"])
        screen.press("Escape")
        screen.expect("mW, mean 800")
        screen.press("m")
        screen.press("v")
        screen.expect("An estimate", *(percent(row["percent"]) for row in self.report(
            "phone.dat", "--view", "energy", "--from", "1", "--to", "2")))
        screen.press("v")
        screen.expect_rows(["temperature", "41.5", "41.5", "41.5"])

    def test_an_event_leads_to_what_ran_and_keeps_its_label(self):
        screen = Analyzer(self, self.scene())
        screen.press("8")
        screen.answer("e", "Shutter 撮")
        screen.type('"it stuttered"')
        screen.press("Enter")
        screen.expect("Saved beside the recording", "▲Shutter 撮")
        screen.press("Enter")
        self.expect_load(screen, "function", "phone.dat", "--from", "1", "--to", "2")
        screen.expect_cursor("encode")

        again = Analyzer(self, "phone.dat")
        again.press("8")
        again.expect_rows(["1.000", "press", "Shutter 撮", '"it stuttered"', "KEY_CAMERA"])
        (self.dir / "keys.txt").write_text("212 = Snap\n")
        again.press("A")
        again.answer("5", "keys.txt")
        again.expect_rows(["1.100", "release", "Snap"])
        again.press("v")
        again.expect("Priorities", "2.000", "screen")
        again.press("v")
        again.expect("3.500", "ring")

    def test_empty_views_name_the_option_that_fills_them(self):
        recording = self.record(workload("demo.c"), "10")
        screen = Analyzer(self, recording)
        # A warning about the user's rights takes the place of the first hint.
        screen.expect("Warning" if self.piview("info", recording).stderr else "3 lists what ran")
        for key, option in [("4", "--calls"), ("6", "--memory"), ("5", "--calls"),
                            ("7", "--power"), ("8", "--buttons"), ("0", "Press b")]:
            screen.press(key)
            screen.expect(option)
        screen.press("w")
        screen.expect("piprof --off-cpu")


class Figures(SceneCase):
    def test_a_star_in_a_name_is_no_wildcard_in_the_baseline(self):
        for name in "before.dat", "after.dat":
            self.scene(f"""
                header|command|1|1
                run|0|600|0|{APP}|app:main>app:put(char*)
                run|600|400|0|{APP}|app:main>app:put(char**)
                end|1000|0
            """, name)
        screen = Analyzer(self, "after.dat")
        screen.press("0", "b")
        screen.expect_cursor("before.dat")
        screen.press("Enter")
        screen.go_to("put(char*)")
        screen.press("p")
        screen.expect("charged to callers: put(char*)")
        screen.expect_rows(["40.0%", "40.0%", "+0.0"])
        screen.expect_rows(["60.0%", "60.0%", "+0.0"])

    def test_a_wait_of_nearly_a_second_has_no_exponent(self):
        screen = Analyzer(self, self.scene(f"""
            header|command|1|1
            run|0|10|0|{APP}|app:main>app:work
            wait|10|1000|{APP}|app:main>libc.so:sleep
            end|1100|0
        """))
        screen.answer("r", "10.3ms to 1.1s")
        screen.press("5", "w", "Down")
        screen.expect("1.00 s  main")


class MemoryGraph(SceneCase):
    def test_a_large_stack_mapping_does_not_hide_what_is_resident(self):
        recording = self.scene(f"""
            header|command|1|1
            run|0|100|0|{APP}|app:main
            memory|0|0|{APP}|{4 << 20}|{1 << 20}|{8 << 20}
            end|100|0
        """)
        screen = Analyzer(self, recording, env={"TERM": "xterm-256color"})
        screen.press("6")
        screen.expect("resident", "8MB│")
        graph = "".join(screen.screen(colours=True).splitlines()[3:12])
        self.assertRegex(graph, r"(?s)5;71m.*5;32m.*5;208m")  # from the top: stack, resident, heap

        screen = Analyzer(self, recording, env={"NO_COLOR": "1"})
        screen.press("6")
        shown = screen.expect("▒ resident", "█ heap", "═ stack", "8MB│")
        self.assertRegex(shown, "(?s)│═══.*│▒▒▒.*│███")


class Files(AnalyzerCase):
    def test_the_list_opens_and_merges(self):
        self.scene("old.dat")
        self.scene("new.dat", slower=True)
        (self.dir / "junk.dat").write_text("not a recording")
        screen = Analyzer(self, env={"TZ": "UTC"})
        screen.expect_rows(["new.dat", "2023-11-16 22:13", "0:04", "phone"],
                           ["old.dat", "2023-11-15 22:13", "0:04", "phone"],
                           ["junk.dat", "(unreadable)"])
        screen.press("Down", "Down", "Enter")
        screen.expect("junk.dat: ")
        screen.press("Home", "Space", "Down", "Space", "Enter")
        screen.expect("old.dat and 1 more", "8.0 s")
        self.expect_load(screen, "thread", "old.dat", "new.dat")
        screen.press("o", "Enter")
        self.expect_load(screen, "thread", "new.dat")

    def test_a_rom_file_is_added_from_inside(self):
        for name in ("PI_1_STREAM.dat", "phone.rom.symbol"):
            shutil.copy(DATA / "symbian" / name, self.dir)
        screen = Analyzer(self, "PI_1_STREAM.dat")
        screen.press("9")
        screen.answer("/", "Where the names")
        screen.press("PageDown")
        screen.expect("Remedy")
        screen.press("3", "A")
        screen.answer("1", "nowhere.symbol")
        screen.expect("nowhere.symbol: ")
        screen.press("C-u", "pho", "Tab", "Enter")
        screen.expect("are named now")
        screen.expect_rows(*self.load_rows("function", "PI_1_STREAM.dat",
                                           "--rom", "phone.rom.symbol")[:2])

    def test_compare_equals_diff(self):
        screen = Analyzer(self, self.scene("after.dat", slower=True))
        self.scene("before.dat")
        screen.press("0", "b")
        screen.expect_cursor("before.dat")
        screen.press("Enter")
        rows = json.loads(self.piview("diff", "before.dat", "after.dat", "--format", "json").stdout)
        for name, verdict in [("blur", "grew"), ("draw", "noise")]:
            (row,) = [row for row in rows if row["function"] == name]
            screen.expect_rows([percent(row["before_percent"]), percent(row["after_percent"]),
                                f"{row['change_points']:+.1f}", f"{row['noise_points']:.1f}",
                                verdict])
        screen.press("1")
        screen.go_to("encoder")
        screen.press("Enter", "0")
        screen.expect_rows(["33.3%", "50.0%", "+16.7"])

    def test_exports_hold_the_selection_and_replace_nothing_unasked(self):
        screen = Analyzer(self, self.scene())
        chosen = ["phone.dat", "--from", "1", "--to", "2"]
        screen.press("m", "3", "x", "Enter", "Enter")
        screen.expect("Saved phone-function.csv")
        self.assertEqual((self.dir / "phone-function.csv").read_text(),
                         self.piview("report", *chosen, "--format", "csv").stdout)
        screen.press("x")
        screen.answer("3", "raw.csv")
        screen.expect("Saved raw.csv")
        with open(self.dir / "raw.csv", newline="") as file:
            self.assertEqual(len(list(csv.DictReader(file))), 1100)
        screen.press("x")
        screen.answer("5", "raw.csv")
        screen.press("Enter")
        screen.expect("Type another name")
        self.assertIn("time_s", (self.dir / "raw.csv").read_text())
        screen.press("Enter", "2")
        screen.expect("Saved raw.csv")
        self.assertEqual((self.dir / "raw.csv").read_text(),
                         self.piview("export", *chosen, "--format", "folded").stdout)


class Source(AnalyzerCase):
    def test_from_a_real_recording_to_the_line_and_the_instruction(self):
        program = workload("demo.c", f"-fdebug-prefix-map={WORKLOADS}=/builder",
                           "-gz", name="demo-moved-gz")  # compressed, as distributions have it
        recording = self.record(program, "100", options=["--calls"])
        lines = self.report(recording, "--by", "line", "--function", "transform_blocks")
        hottest = max(lines, key=lambda row: row["samples"])
        source = (WORKLOADS / "demo.c").read_text().splitlines()

        screen = Analyzer(self, recording, columns=140)
        screen.press("3")
        screen.go_to("transform_blocks")
        screen.press("a")
        screen.expect("Cannot read /builder/demo.c")
        screen.press("A")
        screen.answer("Enter", f"/builder={WORKLOADS}")
        shown = screen.expect("static void transform_blocks", source[hottest["line"] - 1].strip())
        self.assertRegex(shown, rf" {hottest['samples']} +{hottest['line']} ")
        screen.press("Enter")
        screen.expect("Instruction", "demo.c:")
        screen.expect_cursor("%")
        screen.press("q")
        screen.expect_cursor("transform_blocks")
