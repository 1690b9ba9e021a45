"""The reports of the heap, leaks, exact calls and counts, on recordings with known figures."""
import json
import shutil

from exact_scenes import COUNTS, EXACT, HEAP
from scenes import APP, CALLS, SceneCase
from support import workload


def without(script, *starts):
    return "\n".join(line for line in script.splitlines() if not line.strip().startswith(starts))


class HeapReports(SceneCase):
    def heap(self, names, *words):
        return self.columns(names, self.scene(HEAP), "--view", "heap", *words)

    def test_each_function_has_its_totals_and_its_own_peak(self):
        self.assertEqual(
            self.heap("function allocations allocated_bytes peak_bytes net_bytes short_lived "
                      "peak_bound"),
            [("load", 15, 9300, 8400, 0, 5, ""), ("grow", 5, 250, 250, 250, 0, ""),
             ("strdup", 20, 120, 6, 6, 19, "")])

    def test_a_process_has_the_peak_that_the_device_measured(self):
        self.assertEqual(self.heap("process allocations peak_bytes peak_bound", "--by", "process"),
                         [("app", 37, 8650, ""), ("tool", 3, 100, "")])

    def test_a_peak_that_was_not_measured_is_called_a_bound(self):
        self.assertEqual(self.heap("line peak_bytes peak_bound", "--by", "line", "--function",
                                   "load", "--process", "app"),
                         [(12, 8000, "at least"), (11, 400, "at least")])
        self.assertEqual(self.heap("function peak_bytes peak_bound", "--charge-function", "load",
                                   "--charge-function", "strdup", "--function", "main",
                                   "--process", "app"),
                         [("main", 8400, "at most")])

    def test_a_stretch_of_time_has_only_what_happened_in_it(self):
        names = "function allocations net_bytes peak_bytes"
        self.assertEqual(self.heap(names, "--to", "0.15"), [("load", 10, 400, 1000)])
        self.assertEqual(self.heap(names, "--from", "0.25"),
                         [("strdup", 20, 6, 6), ("load", 0, -400, 400), ("grow", 0, 0, 250)])

    def test_the_heap_over_time(self):
        self.assertEqual(self.columns("time_s live_blocks live_bytes peak_bytes", self.scene(HEAP),
                                      "--view", "heap-time", "--process", "app"),
                         [(0.1, 4, 400, 1000), (0.2, 9, 650, 8650), (0.3, 6, 256, 650)])

    def test_live_blocks_at_a_chosen_time(self):
        names = "blocks bytes least_size_bytes most_size_bytes stack"
        grown = (5, 250, 33, 60, "grow (app.c:41); work (app.c:30)")
        file = self.scene(HEAP)
        self.assertEqual(self.columns(names, file, "--view", "heap-blocks", "--to", "0.25"),
                         [(4, 400, 100, 100, "load (app.c:11); main (app.c:3)"), grown])
        self.assertEqual(self.columns(names, file, "--view", "heap-blocks"),
                         [grown, (1, 6, 6, 6, "strdup (libc.so); main (app.c:4)")])

    def test_a_heap_ends_with_its_process(self):
        file = self.scene(HEAP)
        self.assertEqual(self.report(file, "--view", "heap-blocks", "--to", "0.35"), [])
        self.assertEqual(self.report(file, "--view", "heap", "--from", "0.35"), [])
        self.assertEqual(self.columns("function", file, file, "--view", "heap-blocks", "--to",
                                      "0.55"), [("load",)])

    def test_the_heap_is_a_measure_of_bytes_and_allocations(self):
        file = self.scene(HEAP)
        self.assertEqual(self.columns("function samples bytes", file, "--measure", "heap")[:3],
                         [("load", 15, 9300), ("grow", 5, 250), ("strdup", 20, 120)])
        folded = self.piview("export", file, "--measure", "heap", "--format", "folded").stdout
        self.assertEqual(folded.splitlines(), ["app;main;load 9000", "app;main;strdup 120",
                                               "app;work;grow 250", "tool;main;load 300"])

    def test_merged_recordings_add_their_counts_but_not_their_peaks(self):
        file = self.scene(HEAP)
        self.assertEqual(self.columns("allocations peak_bytes", file, file, "--view", "heap",
                                      "--function", "load"), [(30, 8400)])

    def test_leaks_by_function_and_by_stack(self):
        file = self.scene(HEAP)
        self.assertEqual(self.columns("function blocks bytes indirect_bytes", file, "--view",
                                      "leaks"), [("grow", 3, 150, 60)])
        self.assertEqual(self.columns("bytes stack", file, "--view", "leak-stacks"),
                         [(150, "grow (app.c:41); work (app.c:30)")])
        self.assertEqual(self.columns("process scan leaked_bytes reachable_bytes reason", file,
                                      "--view", "leak-scans"),
                         [("app", "at exit", 150, 106, ""),
                          ("tool", "not made", None, None, "it was killed")])

    def test_no_leaks_is_said_only_after_a_search_of_every_process(self):
        def told(script, *words):
            return self.piview("report", self.scene(script), "--view", "leaks", *words).stderr

        clean = without(HEAP, "leak|").replace("|0|3|150|3|106|", "|0|0|0|6|256|")
        self.assertIn("no leaks", told(EXACT))
        for script, phrase in [(clean, "only 1 of 2 processes were searched"),
                               (without(clean, "scan|300"), "no search was made"),
                               (without(HEAP, "leak|"), "3 blocks leaked"),
                               (HEAP, "tool (20) was not searched for leaks: it was killed"),
                               (CALLS, "piprof run --heap")]:
            with self.subTest(phrase):
                self.assertIn(phrase, told(script))
                self.assertNotIn("no leaks", told(script))

    def test_an_unsearched_process_is_told_of_only_where_leaks_are_shown(self):
        file = self.scene(HEAP)
        self.assertNotIn("searched", self.piview("report", file, "--view", "heap").stderr)
        self.assertIn("scene.dat: tool (20) was not searched",
                      self.piview("diff", file, file, "--view", "leaks").stderr)

    def test_bad_frees_have_their_stacks(self):
        file = self.scene(HEAP)
        self.assertEqual(
            self.columns("time_s kind address thread stack allocation_stack", file, "--view",
                         "bad-frees"),
            [(0.25, "double", "0x1000", "main", "drop (app.c:51); main (app.c:5)",
              "load (app.c:12); main (app.c:3)"),
             (0.26, "invalid", "0x2008", "worker", "work (app.c:31)", "")])
        self.assertIn("2 double or invalid frees", self.piview("report", file).stderr)

    def test_uncounted_allocations_are_told(self):
        file = self.scene(HEAP.replace("|6|256|8650|0", "|6|256|8650|1200"))
        self.assertIn("1,200 allocations and frees could not be counted",
                      self.piview("report", file, "--view", "heap").stderr)


class ExactReports(SceneCase):
    def exact(self, names, *words, view="exact"):
        return self.columns(names, self.scene(EXACT), "--view", view, *words)

    def test_deep_time_counts_recursion_once(self):
        self.assertEqual(self.exact("function count deep_s shallow_s deep_bytes shallow_bytes"),
                         [("main", 1, 0.118004, 0.003, 200, 0),
                          ("walk", 7, 0.09, 0.09, -300, -300),
                          ("parse", 12, 0.033004, 0.033, 500, 500),
                          ("work", 1, 0.01, 0.002, 0, 0), ("tiny", 40, 0.000004, 0.000004, 0, 0)])

    def test_bytes_are_shown_only_with_the_heap(self):
        file = self.scene(without(EXACT, "heap|", "scan|"))
        self.assertNotIn("deep_bytes", self.report(file, "--view", "exact")[0])

    def test_filters_and_groupings(self):
        self.assertEqual(self.exact("function count deep_s", "--from", "0.15", "--thread", "main"),
                         [("main", 0, 0.092), ("walk", 7, 0.09)])
        self.assertEqual(self.exact("thread count", "--by", "thread", "--function", "parse"),
                         [("main", 5), ("worker", 7)])
        self.assertEqual(self.exact("count shallow_s", "--charge-function", "tiny",
                                    "--function", "parse"),
                         [(12, 0.033004)])

    def test_the_tree_of_each_thread_has_its_call_sites(self):
        self.assertEqual(self.exact("thread depth function count deep_s call_sites line",
                                    view="exact-tree"),
                         [("main", 0, "main", 1, 0.118004, "", None),
                          ("main", 1, "walk", 1, 0.09, "app.c:5", 5),
                          ("main", 2, "walk", 2, 0.08, "app.c:21", 21),
                          ("main", 3, "walk", 4, 0.05, "app.c:21", 21),
                          ("main", 1, "parse", 5, 0.025004, "app.c:3 (4), app.c:4 (1)", 3),
                          ("main", 2, "tiny", 40, 0.000004, "", None),
                          ("worker", 0, "work", 1, 0.01, "", None),
                          ("worker", 1, "parse", 7, 0.008, "app.c:31", 31)])
        self.assertEqual(self.exact("tree", "--function", "tiny", view="exact-tree"),
                         [("main",), ("  parse",), ("    tiny",)])

    def test_each_call_site_has_its_file_and_line(self):
        self.assertEqual(self.exact("caller function count file line", "--function", "parse",
                                    view="exact-sites"),
                         [("parse", "tiny", 40, None, None),
                          ("work", "parse", 7, "/build/app.c", 31),
                          ("main", "parse", 4, "/build/app.c", 3),
                          ("main", "parse", 1, "/build/app.c", 4)])

    def test_short_times_are_readable_as_text(self):
        text = self.piview("report", self.scene(EXACT), "--view", "exact").stdout
        self.assertRegex(text, r"40 +4\.00 us +4\.00 us .* tiny")
        self.assertRegex(text, r"7 +90\.00 ms +90\.00 ms +-300 B .* walk")

    def test_calls_that_were_only_counted_have_no_time(self):
        file = self.scene(f"header|command|1|1\ncall|9|1|{APP}|=app:main||3|0|0\nend|10|1")
        self.assertEqual(self.columns("function count deep_s", file, "--view", "exact"),
                         [("main", 3, None)])

    def test_counts_by_function_by_thread_and_over_time(self):
        file = self.scene(COUNTS)
        self.assertEqual(self.columns("binary function count per_s", file, "--view", "counts"),
                         [("libc.so.6", "malloc", 1234, 2468), ("syscall", "read", 15, 30),
                          ("libfoo.so", "ns::draw", 7, 14)])
        self.assertEqual(self.columns("thread count", file, "--view", "counts", "--by", "thread",
                                      "--binary", "syscall"), [("main", 10), ("worker", 5)])
        self.assertEqual(self.columns("time_s thread count", file, "--view", "counts-time",
                                      "--function", "malloc"),
                         [(0, "main", 1000), (0.25, "worker", 234)])
        self.assertEqual(self.columns("count", file, "--view", "counts", "--from", "0.25"),
                         [(234,), (7,)])

    def test_an_empty_view_names_the_option_that_fills_it(self):
        file = self.scene(CALLS)
        for views, option in [("heap heap-time heap-blocks leak-stacks leak-scans bad-frees",
                               "--heap"), ("exact exact-tree exact-sites", "--instrument"),
                              ("counts counts-time", "--count"),
                              ("coverage coverage-files coverage-binaries", "--coverage")]:
            for view in views.split():
                with self.subTest(view):
                    self.assertIn(option, self.piview("report", file, "--view", view).stderr)


class ExactDiffs(SceneCase):
    def changes(self, view, names, before, after):
        done = self.piview("diff", self.scene(before, "before.dat"), self.scene(after, "after.dat"),
                           "--view", view, "--format", "json")
        return [tuple(row[name] for name in names.split()) for row in json.loads(done.stdout)]

    def test_the_largest_change_of_each_view_comes_first(self):
        grown = (HEAP.replace("|33|60|5|250|", "|33|60|9|450|").replace("|3|150|", "|7|350|")
                 .replace("|6|256|8650|", "|10|456|9000|") + f"bad-free|1|{APP}|app:main|0|8|0")
        slower = EXACT.replace("|7|8000|", "|9|11000|")
        for view, before, after, names, first in [
                ("heap", HEAP, grown, "function before_allocated_bytes after_allocated_bytes "
                 "change_allocations change_net_bytes", ("grow", 250, 450, 4, 200)),
                ("heap-time", HEAP, grown, "process change_peak_bytes", ("app", 350)),
                ("heap-blocks", HEAP, grown, "function change_blocks", ("grow", 4)),
                ("leaks", HEAP, grown, "function change_bytes change_blocks", ("grow", 200, 4)),
                ("leak-stacks", grown, HEAP, "stack change_bytes",
                 ("grow (app.c:41); work (app.c:30)", -200)),
                ("bad-frees", HEAP, grown, "kind function change_count", ("invalid", "main", 1)),
                ("exact", EXACT, slower, "function change_count", ("parse", 2)),
                ("exact-tree", EXACT, slower, "call_path change_deep_s", ("work;parse", 0.003)),
                ("exact-sites", EXACT, slower, "caller line change_count", ("work", 31, 2)),
                ("counts", COUNTS, COUNTS.replace("read|5", "read|105"), "function change_count",
                 ("read", 100))]:
            with self.subTest(view):
                self.assertEqual(self.changes(view, names, before, after)[0], first)

    def test_a_run_without_the_trace_or_the_search_is_not_taken_for_a_clean_one(self):
        for view, lacking, phrase in [("heap", CALLS, "piprof run --heap"),
                                      ("leaks", without(HEAP, "leak|", "scan|300"), "no search")]:
            with self.subTest(view):
                done = self.piview("diff", self.scene(HEAP), self.scene(lacking, "lacking.dat"),
                                   "--view", view, status=1)
                self.assertRegex(done.stderr, f"lacking.dat cannot be compared: .*{phrase}")
                self.assertEqual(done.stdout, "")


class CountPatterns(SceneCase):
    """Each is refused before the kernel's tracing is touched, which only the boards' tests do."""

    def test_a_pattern_that_can_count_nothing_fails_the_start(self):
        (self.home / "programs").mkdir()
        program = shutil.copy(workload("counted.c"), self.home / "programs")
        for pattern, phrase in [("malloc", "give BINARY:FUNCTION or syscall:NAME"),
                                ("Decoder::run", "give BINARY:FUNCTION or syscall:NAME"),
                                ("syscall:raed", "no such system call"),
                                ("libnowhere*:f", "no program or library of that name"),
                                ("counted:untick", "no such function"),
                                (f"{program}:untick", "no such function"),
                                (f"{self.home}/pro*/c[o]unte?:untick", "no such function"),
                                (f"{self.home}/no*/counted:f", "no program or library")]:
            with self.subTest(pattern):
                self.assert_refused(self.piprof("run", "--count", pattern, "--", program,
                                                status=None), phrase)
                self.assertEqual(list(self.dir.iterdir()), [])
