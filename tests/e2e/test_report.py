"""piview report, info and dump, on recordings whose every figure is known."""
import csv
import io
import os

from scenes import APP, CALLS, IDLE, TOOL, WORKER, SceneCase
from support import PIVIEW

# 200 ms of CPU time: 60 in app, 40 in tool, 10 of interrupts on an idle CPU, and 90 idle, of which
# only 5 were sampled.
SYSTEM = f"""
    header|system|2|1
    run|0|40|0|{APP}|=app:parse
    run|40|20|0|{WORKER}|=libc.so:memcpy
    run|0|40|1|{TOOL}|=libc.so:memcpy
    run|50|10|1|{IDLE}|=kernel:net_rx_action
    run|60|5|1|{IDLE}|=kernel:default_idle_call
    span|0|100|0
    span|0|100|1
    end|100|0
"""

TRACES = f"""
    header|command|1|1
    run|0|1000|0|{APP}|=app:parse
    run|1000|500|0|{WORKER}|=app:walk
    priority|0|0|{APP}|0|20|0
    priority|500|2|{APP}|0|20|0
    priority|900|1|{APP}|1|-51|0
    memory|0|0|{APP}|1000|100|10
    memory|1000|1|{APP}|5000|400|10
    memory|1500|1|{APP}|3000|200|20
    memory|2000|3|{APP}|3000|200|20
    memory|200|0|{TOOL}|700|70|7
    memory|400|4|{TOOL}|700|70|7
    power|0|0|4000|-250|2000|Discharging
    power|1000|1|4000|-750|2000|Discharging
    power|2000|3|4000|-750|2000|Discharging
    counter|0|0|temperature|C|41500|3
    counter|1500|1|temperature|C|45500|3
    key|700|0|116|KEY_POWER
    key|300|0|0|
    key|750|1|59|
    mark|1200|level 2
    end|2000|0
"""


class Load(SceneCase):
    def test_idle_time_comes_from_elapsed_time_and_is_one_row_in_every_grouping(self):
        file = self.scene(SYSTEM)
        expected = {
            "process": {"(idle)": 50, "app": 30, "tool": 20},
            "thread": {"(idle)": 50, "main": 20, "worker": 10, "tool": 20},
            "cpu": {"(idle)": 50, 0: 30, 1: 20},
            "binary": {"(idle)": 45, "libc.so": 30, "app": 20, "[kernel]": 5},
            "function": {"(idle)": 45, "memcpy": 30, "parse": 20, "net_rx_action": 5},
        }
        for key, shares in expected.items():
            with self.subTest(key):
                self.assertCountEqual(self.columns(f"{key} percent", file, "--by", key),
                                      shares.items())

    def test_keys_combine_and_bring_their_columns(self):
        file = self.scene(SYSTEM)
        self.assertEqual(
            self.columns("process pid thread tid binary path samples", file, "--by",
                         "function,thread", "--function", "mem*"),
            [("tool", 20, "tool", 20, "libc.so", "/no/such/folder/libc.so", 40),
             ("app", 10, "worker", 11, "libc.so", "/no/such/folder/libc.so", 20)])
        self.assertNotIn("total_percent", self.report(file)[0])

    def test_percent_is_of_what_passes_the_filters(self):
        file = self.scene(SYSTEM)
        for words, expected in [
            (["--from", "0.03", "--to", "50ms"], {"memcpy": 50, "parse": 25, "(idle)": 25}),
            (["--cpu", "0"], {"parse": 40, "(idle)": 40, "memcpy": 20}),
            (["--cpu=0-1", "--process", "t*"], {"memcpy": 100}),
            (["--thread", "11"], {"memcpy": 100}),
            (["--binary", "[kernel]"], {"net_rx_action": 100}),
            (["--binary", "/no/*/app"], {"parse": 100}),
            (["--hide-idle", "--cpu", "1"], {"memcpy": 80, "net_rx_action": 20}),
        ]:
            with self.subTest(words):
                self.assertEqual(dict(self.columns("function percent", *words, file)), expected)

    def test_lost_samples_are_not_idle_but_a_throttled_idle_cpu_is(self):
        file = self.scene(SYSTEM.replace("span|0|100|0", """
            loss|60|20|0|0|20
            loss|70|20|1|2|20
            loss|0|0|-1|3|7
            span|0|100|0"""))
        self.assertIn(("(idle)", 70), self.columns("function samples", file))
        self.assertEqual(self.info(file)["lost_samples"], 20)
        warnings = self.piview("report", file).stderr
        self.assertIn("20 samples were lost as the kernel's buffer was full", warnings)
        self.assertIn("7 process and mapping events", warnings)
        self.assertNotIn("throttled", warnings)
        self.assertEqual(self.columns("count cause", file, "--view", "losses"),
                         [(7, "task-events"), (20, "ring"), (20, "throttled-while-idle")])

    def test_a_reused_pid_is_another_process_and_a_name_taken_again_is_one_row(self):
        file = self.scene("""
            header|command|1|1
            run|0|10|0|sh/5/sh/5|=sh:main
            run|10|20|0|cc/5/a/5|=cc:main
            run|30|5|0|cc/5/b/5|=cc:main
            run|35|15|0|cc/5/a/05|=cc:main
            end|50|0""")
        self.assertEqual(self.columns("process thread tid samples", file, "--by", "thread"),
                         [("cc", "a", 5, 35), ("sh", "sh", 5, 10), ("cc", "b", 5, 5)])

    def test_merged_recordings_are_weighted_by_their_intervals(self):
        fine = self.scene(f"header|command|1|1\nrun|0|100|0|{APP}|=app:a\nend|100|0", "fine.dat")
        coarse = self.scene(f"header|command|1|10\nrun|0|30|0|{APP}|=app:b\nend|300|0", "b.dat")
        self.assertEqual(self.columns("function samples percent", fine, coarse),
                         [("b", 30, 75), ("a", 100, 25)])
        self.assertEqual(self.columns("function", fine, coarse, "--from", "0.1"), [("b",)])

    def test_time_that_two_files_share_gets_a_warning(self):
        first, copy = self.scene(CALLS, "first.dat"), self.scene(CALLS, "copy.dat")
        self.assertIn("copy.dat: 0.100 s of it are also in first.dat, and count twice",
                      self.piview("report", first, copy).stderr)
        self.assertNotIn("twice", self.piview("report", first, self.scene(SYSTEM)).stderr)

    def test_the_formats_agree(self):
        file = self.scene(SYSTEM)
        rows = self.report(file, "--by", "thread")
        output = self.piview("report", file, "--by", "thread", "--format", "csv").stdout
        self.assertEqual(list(csv.DictReader(io.StringIO(output))),
                         [{name: str(value) for name, value in row.items()} for row in rows])
        self.assertRegex(self.piview(file).stdout, r"\n +60  30\.0%  libc\.so +memcpy\n")
        self.assertEqual(self.columns("function", file, "--sort", "function", "--top", "2"),
                         [("(idle)",), ("memcpy",)])

    def test_a_long_list_of_samples_is_whole_and_in_order(self):
        file = self.scene(f"header|command|2|1\nrun|0|35000|0|{APP}|=app:a\n"
                          f"run|0|35000|1|{WORKER}|=app:b\nend|35000|0")
        times = [time for time, in self.columns("time_s", file, "--view", "samples")]
        self.assertEqual(len(times), 70000)
        self.assertEqual(times, sorted(times))


class Stacks(SceneCase):
    def shares(self, *words):
        return {function: (own, total) for function, own, total in
                self.columns("function samples total_samples", self.scene(CALLS), *words)}

    def test_totals_count_recursion_once(self):
        self.assertEqual(self.shares(), {
            "main": (0, 80), "parse": (30, 50), "memcpy": (20, 20), "walk": (20, 30),
            "read": (0, 10), "vfs_read": (10, 10), "deflate": (0, 20), "compress": (20, 20)})
        self.assertEqual(self.columns("binary total_percent", "scene.dat", "--by", "binary"),
                         [("app", 80), ("libc.so", 30), ("libz.so", 20), ("[kernel]", 10)])

    def test_calls(self):
        file = self.scene(CALLS)
        self.assertCountEqual(self.columns("caller callee samples", file, "--view", "calls"), [
            ("main", "parse", 50), ("main", "walk", 30), ("parse", "memcpy", 20),
            ("walk", "walk", 20), ("walk", "read", 10), ("read", "vfs_read", 10),
            ("deflate", "compress", 20)])
        self.assertEqual(
            self.columns("caller callee_binary", file, "--view", "calls", "--function", "parse"),
            [("main", "app"), ("parse", "libc.so")])

    def test_data_mining(self):
        self.assertEqual(self.shares("--focus", "walk"),
                         {"walk": (20, 30), "read": (0, 10), "vfs_read": (10, 10)})
        self.assertEqual(self.shares("--charge-function", "memcpy")["parse"], (50, 50))
        self.assertEqual(self.shares("--hide-kernel")["read"], (10, 10))
        charged = self.shares("--charge-binary", "lib*", "--hide-kernel")
        self.assertEqual(charged, {"main": (0, 80), "parse": (50, 50), "walk": (30, 30),
                                   "compress": (20, 20)})
        self.assertEqual(self.shares("--charge-function", "walk", "--focus", "walk"), {})
        self.assertNotIn(("walk", "walk"), self.columns("caller callee", "scene.dat", "--view",
                                                        "calls", "--fold-recursion"))

    def test_lines_name_a_caller_by_its_call(self):
        rows = self.columns("function file line samples total_samples", self.scene(CALLS), "--by",
                            "line", "--focus", "parse", "--source-map", "/build/=/src")
        self.assertEqual(rows, [("parse", "/src/app.c", 12, 30, 30), ("memcpy", "", 0, 20, 20),
                                ("parse", "/src/app.c", 14, 0, 20)])

    def test_waits_are_weighted_by_their_time_within_the_range(self):
        words = [self.scene(CALLS), "--measure", "off-cpu", "--by", "thread"]
        self.assertEqual(self.columns("thread samples percent off_cpu_s", *words),
                         [("worker", 1, 75, 0.06), ("main", 1, 25, 0.02)])
        self.assertEqual(self.columns("thread off_cpu_s", *words, "--from", "75ms", "--to", "90ms"),
                         [("main", 0.01), ("worker", 0.005)])

    def test_info_names_the_binaries_that_cut_stacks(self):
        info = self.info(self.scene(CALLS))
        self.assertEqual((info["whole_stacks_percent"], info["cut_stacks"]), (80, 20))
        self.assertRegex(info["cut_in"], r"libz\.so, 20\.0%: .*-fasynchronous-unwind-tables")
        self.assertEqual((info["sampled_cpu_s"], info["target_cpu_s"]), (0.1, 0.104))

    def test_no_flag_is_advised_for_code_that_other_stacks_were_unwound_through(self):
        file = self.scene(CALLS.replace("span|", f"run|90|5|0|{APP}|cut>app:walk>app:walk\nspan|"))
        remedies = dict(self.columns("binary remedy", file, "--view", "stacks"))
        self.assertIn("deeper", remedies["app"])
        self.assertIn("unwind-tables", remedies["libz.so"])


class Traces(SceneCase):
    def view(self, view, names, *words):
        return self.columns(names, self.scene(TRACES), "--view", view, *words)

    def test_a_restated_value_is_no_change(self):
        self.assertEqual(self.view("priority", "time_s thread tid policy priority nice"),
                         [(0, "main", 10, "SCHED_OTHER", 20, 0),
                          (0.9, "main", 10, "SCHED_FIFO", -51, 0)])

    def test_a_range_starts_with_the_values_that_hold(self):
        self.assertEqual(self.view("memory", "time_s pid rss_bytes phase", "--from", "1.2"),
                         [(1.2, 10, 5000, "held"), (1.5, 10, 3000, "changed"),
                          (2, 10, 3000, "last")])
        self.assertEqual(self.view("memory", "time_s heap_bytes stack_bytes", "--process", "tool"),
                         [(0.2, 70, 7), (0.4, 70, 7)])

    def test_summaries_are_weighted_by_time(self):
        self.assertEqual(
            self.view("memory-summary", "process peak_rss_bytes rss_growth_bytes mean_rss_bytes"),
            [("app", 5000, 2000, 2500), ("tool", 700, 0, 700)])
        self.assertEqual(self.view("counter-summary", "counter mean min max"),
                         [("temperature", 42.5, 41.5, 45.5)])
        power = "mean_mw min_mw max_mw variance_mw2 energy_mj battery_life_h"
        self.assertEqual(self.view("power-summary", power), [(2000, 1000, 3000, 1e6, 4000, 4)])
        self.assertEqual(self.view("power-summary", power, "--to", "1"),
                         [(1000, 1000, 1000, 0, 1000, 8)])

    def test_a_charging_battery_has_no_life_figure(self):
        file = self.scene(TRACES.replace("Discharging", "Charging"))
        self.assertEqual(self.columns("battery_life_h", file, "--view", "power-summary"), [(None,)])

    def test_energy_is_shared_by_cpu_time(self):
        self.assertEqual(dict(self.view("energy", "thread estimated_energy_mj")),
                         {"main": 1000, "worker": 1500, "(idle)": 1500})

    def test_buttons_take_their_names_from_a_key_map_however_it_was_saved(self):
        self.assertEqual(self.view("buttons", "time_s action key"),
                         [(0.3, "key_down", "(withheld)"), (0.7, "key_down", "KEY_POWER"),
                          (0.75, "key_up", "key 59")])
        for content in ["# ours\nKEY_POWER = Off\n59 = Soft left\n".encode(),
                        'key_power="Off"\r\n\r\n0x3B\tSoft left'.encode("utf-16"),
                        "KEY_POWER\xa0=\xa0'Off'  # red\n59 = Soft left # lower row\n".encode()]:
            (self.dir / "keys.txt").write_bytes(content)
            self.assertEqual(self.view("buttons", "key", "--key-map", "keys.txt")[1:],
                             [("Off",), ("Soft left",)])
        (self.dir / "keys.txt").write_text("59 = Left\nnonsense\n")
        self.assert_refused(self.piview("report", "scene.dat", "--key-map", "keys.txt", status=1),
                            "keys.txt, line 2", "KEY = NAME")

    def test_labels_beside_the_recording(self):
        (self.dir / "scene.dat.labels").write_text("1.2\tmark\tBoss\tit stutters here\r\n")
        self.assertEqual(self.view("marks", "time_s text label comment"),
                         [(1.2, "level 2", "Boss", "it stutters here")])
        (self.dir / "scene.dat.labels").write_text(
            '"# seconds"\t"event"\t"label"\t"comment"\n"1.2"\t"mark"\t"""Boss"""\t"a, b"\n')
        self.assertEqual(self.view("marks", "label comment"), [('"Boss"', "a, b")])

    def test_an_empty_view_says_what_would_fill_it(self):
        file = self.scene(SYSTEM)
        for words, advice in [(["--view", "power"], "--power"), (["--view", "calls"], "--calls"),
                              (["--measure", "off-cpu"], "--off-cpu"),
                              (["--process", "nobody"], "filters")]:
            done = self.piview("report", file, "--format", "json", *words)
            self.assertEqual(done.stdout, "[]\n")
            self.assertIn(advice, done.stderr)


class Commands(SceneCase):
    def test_info(self):
        expected = {"samples": 115, "lost_samples": 0, "damaged_bytes": 0, "complete": True,
                    "interval_ms": 1, "duration_s": 0.1, "arch": "arm64", "sampler": "perf",
                    "traces": ["address", "binaries"], "idle_percent": 45, "named_percent": 100,
                    "started": "2023-11-14T22:13:20Z", "whole_stacks_percent": None}
        info = self.info(self.scene(SYSTEM))
        self.assertEqual({name: info[name] for name in expected}, expected)
        self.assertRegex(self.piview("info", "scene.dat").stdout, r"\nComplete +yes\n")

    def test_dump(self):
        file = self.scene(CALLS)
        lines = self.piview("dump", file).stdout.splitlines()
        self.assertRegex(lines[0], r'^header .*arch="arm64"')
        self.assertEqual(sum(line.startswith("sample ") for line in lines), 100)
        lines = self.piview("dump", file, "--function", "memcpy", "--to", "40ms").stdout
        samples = [line for line in lines.splitlines() if line.startswith("sample ")]
        self.assertEqual(len(samples), 10)
        self.assertRegex(samples[0], r'"memcpy",.*"parse",.*"main",whole$')

    def test_a_damaged_or_cut_recording_is_read_in_part_with_a_warning(self):
        parts = [f"run|{100 * i}|100|0|{APP}|=app:f{i}\nspan|{100 * i}|100|0" for i in range(3)]
        path = self.dir / self.scene(
            "header|system|1|1\n" + "\nsegment\n".join(parts) + "\nend|300|0")
        whole = path.read_bytes()
        middle = len(whole) // 2
        for content, functions, warning in [
            (whole[:-5], ["f0", "f1"], "cut short"),
            (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1:], ["f0", "f2"],
             "100 samples were lost"),
            (b"\0" * 4 + whole[4:], ["f0", "f1", "f2"], "damaged"),
        ]:
            path.write_bytes(content)
            self.assertEqual(sorted(row["function"] for row in self.report(path)), functions)
            self.assertIn(warning, self.piview("report", path).stderr)
            self.assertGreater(self.info(path)["damaged_bytes"], 0)

    def test_standard_input_and_notices(self):
        path = self.dir / self.scene(CALLS.replace("end|", "notice|the kernel is hidden\nend|"))
        with path.open("rb") as recording:
            done = self.piview("report", "-", stdin=recording)
        self.assertIn("parse", done.stdout)
        self.assertIn("the recorder said: the kernel is hidden", done.stderr)

    def test_what_is_not_a_recording_is_refused_by_every_command(self):
        (self.dir / "empty.dat").touch()
        (self.dir / "folder.dat").mkdir()
        (self.dir / "perf.data").write_bytes(b"PERFILE2" + bytes(200))
        (self.dir / "notes.txt").write_text("not a recording\n" * 50)
        for name, cause in [("empty.dat", "empty"), ("folder.dat", "is a folder"),
                            ("perf.data", "perf report"), ("missing.dat", "No such file"),
                            ("notes.txt", "not a recording"), (PIVIEW, "is a program"),
                            (os.devnull, "is a device")]:
            for command in [[], ["info"], ["dump"], ["export", "--format", "svg"], ["diff", name]]:
                with self.subTest(name=name, command=command):
                    done = self.piview(*command, name, status=1)
                    self.assert_refused(done, str(name), cause)
                    self.assertEqual(done.stdout, "")

    def test_wrong_usage(self):
        file = self.scene(SYSTEM)
        for words, cause in [
            (["report"], "too few"), (["info", file, file], "too many"), (["reprot"], "neither"),
            (["report", file, "--by", "colour"], "not a key"),
            (["report", file, "--by"], "needs a value"),
            (["report", file, "--view", "x"], "not a view"),
            (["report", file, "--view", "memory", "--by", "cpu"], "not grouped"),
            (["report", file, "--format", "xml"], "not a format"),
            (["report", file, "--from", "soon"], "not a time"),
            (["report", file, "--from", "2", "--to", "1"], "not after"),
            (["report", file, "--cpu", "-1"], "not a CPU"),
            (["report", file, "--measure", "x"], "not a measure"),
            (["report", file, "--source-map", "x"], "OLD=NEW"),
            (["report", file, "--sort", "x"], "no column"),
            (["report", file, "--thread", "a", "--thread", "b"], "twice"),
            (["report", file, "--colour"], "unknown option"),
            (["export", file], "--format is missing"),
            (["diff", file, file, "--fail-above", "lots"], "not a number"),
            (["diff", file, file, "--view", "marks"], "cannot be compared"),
        ]:
            with self.subTest(words):
                self.assert_refused(self.piview(*words, status=2), cause)

    def test_help_and_version(self):
        self.assertRegex(self.piview("--version").stdout, r"^piview \d+\.\d+\.\d+\n$")
        overview = self.piview("--help").stdout
        for command in ["report", "info", "export", "diff", "dump", "receive", "mksym", "pack"]:
            self.assertIn(f"\n  {command} ", overview)
            text = self.piview(command, "--help").stdout
            self.assertIn(f"Usage: piview {command} ", text)
            self.assertLessEqual(max(map(len, text.splitlines())), 80)

    def test_a_full_disk_is_a_failure(self):
        done = self.command("sh", "-c", '"$0" report "$1" >/dev/full', PIVIEW, self.scene(SYSTEM),
                            status=1)
        self.assert_refused(done, "cannot write")


class Diff(SceneCase):
    def build(self, name, binary, **samples):
        runs = "".join(f"run|0|{count}|0|{binary}/7/t/7|={binary}:{function}\n"
                       for function, count in samples.items())
        return self.scene(f"header|command|1|1\n{runs}end|1000|0", name)

    def diff(self, *words, **options):
        done = self.piview("diff", *words, "--format", "csv", **options)
        return list(csv.DictReader(io.StringIO(done.stdout)))

    def test_functions_match_across_a_rebuild_and_noise_is_told_from_change(self):
        before = self.build("a.dat", "old", parse=500, draw=300, **{"mix.constprop.0": 200})
        after = self.build("b.dat", "new", mix=420, draw=900, parse=600, added=80)
        self.assertEqual(
            [(row["function"], float(row["change_points"]), row["verdict"])
             for row in self.diff(before, after)],
            [("parse", -20, "shrank"), ("draw", 15, "grew"), ("added", 4, "grew"),
             ("mix", 1, "noise")])
        self.diff(before, after, "--fail-above", "15")
        self.assertIn("draw grew by 15.00 points",
                      self.piview("diff", before, after, "--fail-above", "14.9", status=1).stderr)
        self.diff(before, before, "--fail-above", "0")

    def test_more_idle_time_is_no_regression(self):
        before = self.scene(SYSTEM, "a.dat")
        after = self.scene(SYSTEM.replace("span|0|100", "span|0|200"), "b.dat")
        self.diff(before, after, "--fail-above", "1")
        self.diff(after, before, "--fail-above", "1", "--by", "thread", status=1)

    def test_a_check_that_saw_nothing_fails(self):
        file = self.scene(SYSTEM)
        self.diff(file, file, "--process", "typo", "--fail-above", "1", status=1)

    def test_other_views(self):
        before = self.scene(TRACES, "a.dat")
        after = self.scene(TRACES.replace("|5000|", "|9000|").replace("-250", "-500"), "b.dat")
        memory = self.diff(before, after, "--view", "memory")[0]
        self.assertEqual((memory["process"], memory["change_bytes"]), ("app", "4000"))
        self.assertEqual(self.diff(before, after, "--view", "power")[0]["change_mw"], "500")
