"""What libpiprof.so must find in heaps.c and exact_calls.c, on the PC and on the boards alike.

A case that takes these in has `built(SOURCE, *FLAGS, name=)`, which gives a path to run, and
`trace(OPTIONS, *COMMAND, status=0)`, which gives the recording and the command's output.
"""
from collections import Counter

LEAKS = {"lost": (5, 240, 0), "lost_large": (1, 140000, 0), "lost_head": (1, 32, 0),
         "lost_tail": (2, 160, 160), "lost_ring": (2, 32, 16), "lost_with_its_holder": (1, 200, 0),
         "lost_by_thread": (1, 96, 0)}
# Allocations, their bytes, the peak, the net bytes and the short-lived blocks.
TOTALS = {"by_malloc": (1000, 100000, 100, 0, 1000), "by_calloc": (10, 1500, 1500, 900, 0),
          "by_memalign": (1, 300, 300, 0, 1), "by_aligned_alloc": (1, 128, 128, 0, 1),
          "by_posix_memalign": (1, 70, 70, 0, 1), "by_valloc": (1, 5000, 5000, 0, 1),
          "by_realloc": (3, 301010, 300000, 0, 3), "two_sites": (3, 1340, 740, 0, 2)}
TOTAL_COLUMNS = "allocations allocated_bytes peak_bytes net_bytes short_lived"


class Views:
    def by_function(self, recording, view, columns, *words):
        return {row["function"]: tuple(row[name] for name in columns.split())
                for row in self.report(recording, "--view", view, *words)}

    def leaks(self, recording):
        return self.by_function(recording, "leaks", "blocks bytes indirect_bytes")

    def plugins(self, *flags):
        return [self.built("heap_plugin.c", "-shared", "-fPIC", f"-DNAME={name}", f"-DSIZE={size}",
                           *flags, name=f"{name}{len(flags)}.so")
                for name, size in [("first", 11), ("other", 22), ("first", 11)]]


class HeapChecks(Views):
    def heaps(self, *words, status=0):
        return self.trace("--heap", self.built("heaps.c"), *words, status=status)[0]

    def stacks(self, recording):
        rows = self.report(recording, "--view", "heap-blocks")
        return [[frame.split(" (")[0] for frame in row["stack"].split("; ")] for row in rows]

    def test_each_function_of_the_malloc_family_has_exact_totals(self):
        recording = self.heaps("totals")
        self.assertEqual(self.by_function(recording, "heap", TOTAL_COLUMNS), TOTALS)
        (process,) = self.report(recording, "--view", "heap", "--by", "process")
        self.assertEqual(process["peak_bytes"], 300900)
        at_peak = self.by_function(recording, "heap", "at_peak_bytes")
        self.assertEqual({name: size for name, (size,) in at_peak.items() if size},
                         {"by_calloc": 900, "by_realloc": 300000})
        (stack,) = self.stacks(recording)
        self.assertEqual((stack[:3], stack[-1]), (["by_calloc", "totals", "main"], "_start"))

    def test_leaks_are_told_from_reachable_blocks(self):
        recording = self.heaps("leaks")
        self.assertEqual(self.leaks(recording), LEAKS)
        (scan,) = self.report(recording, "--view", "leak-scans")
        self.assertEqual((scan["scan"], scan["reason"]), ("at exit", ""))

    def test_a_daemon_is_searched_and_runs_on_undisturbed(self):
        recording = self.heaps("daemon")
        self.stop_daemon()
        self.assertEqual(self.leaks(recording), LEAKS)
        (scan,) = self.report(recording, "--view", "leak-scans")
        self.assertEqual((scan["scan"], scan["reason"]), ("while running", ""))

    def test_threads_that_free_each_other_s_blocks(self):
        recording = self.heaps("threads")
        totals = self.by_function(recording, "heap", "allocations allocated_bytes net_bytes")
        self.assertEqual(totals["in_thread"], (20000, 480000, 0))
        self.assertEqual(totals["by_malloc"], (100, 10000, 0))
        rows = self.report(recording, "--view", "heap", "--by", "thread", "--function", "in_thread")
        self.assertEqual([row["allocations"] for row in rows], [5000] * 4)
        self.assertEqual(self.leaks(recording), {})
        self.assertEqual(self.report(recording, "--view", "bad-frees"), [])

    def test_children_and_a_new_program_count_only_their_own(self):
        recording = self.heaps("forks")
        totals = self.by_function(recording, "heap", TOTAL_COLUMNS)
        self.assertEqual(totals["in_parent"], (3, 1500, 1500, 1000, 1))
        self.assertEqual(totals["in_child"], (70, 4200, 60, 0, 70))
        self.assertEqual({name: totals[name] for name in TOTALS}, TOTALS)
        self.assertEqual(self.leaks(recording), {"lost": (10, 480, 0)})
        self.assertEqual(self.report(recording, "--view", "bad-frees"), [])

    def test_a_double_free_has_both_stacks_and_survives_the_abort(self):
        (row,) = self.report(self.heaps("double-free", status=134), "--view", "bad-frees")
        self.assertEqual(row["kind"], "double")
        self.assertRegex(row["stack"], r"^release .*; double_free .*; main ")
        self.assertRegex(row["allocation_stack"], r"^by_malloc .*; double_free ")

    def test_a_stack_leads_through_a_handler_on_its_own_stack(self):
        folded = self.piview("export", self.heaps("handler"), "--measure", "heap", "--format",
                             "folded", *self.symbol_options()).stdout
        self.assertRegex(folded,
                         r"^heaps;_start;.*;main;handler;.*allocate_in_handler;by_malloc 100")

    def test_libraries_that_take_turns_at_one_address_keep_their_names(self):
        totals = self.by_function(self.heaps("plugins", *self.plugins()), "heap",
                                  "allocations allocated_bytes")
        self.assertEqual((totals["first"], totals["other"]), ((2, 22), (1, 22)))


class CallChecks(Views):
    def counted(self, mode, options="--instrument", status=0):
        return self.trace(options, self.built("exact_calls.c", "-finstrument-functions"), mode,
                          status=status)

    def counts(self, recording, *words):
        return {name: count for name, (count,) in
                self.by_function(recording, "exact", "count", *words).items()}

    def paths(self, recording):
        """The calls along each path of the tree, whatever their thread."""
        found = Counter()
        path = []
        for row in self.report(recording, "--view", "exact-tree"):
            path[row["depth"]:] = [row["function"]]
            found[" ".join(path)] += row["count"]
        return dict(found)

    def test_calls_have_exact_counts_times_and_changes_of_the_heap(self):
        recording, _ = self.counted("plain", "--instrument --heap")
        self.assertEqual(self.paths(recording), {
            "main": 1, "main plain": 1, "main plain twice": 1000, "main plain twice leaf": 1000,
            "main plain twice inlined": 1000, "main plain twice inlined leaf": 1000,
            "main plain nap": 1, "main plain take": 1, "main plain give_back": 1})
        changes = self.by_function(recording, "exact", "deep_bytes shallow_bytes")
        self.assertEqual([changes[name] for name in ("plain", "take", "give_back")],
                         [(300, 0), (1000, 1000), (-700, -700)])
        times = self.by_function(recording, "exact", "deep_s shallow_s")
        self.assertGreaterEqual(times["nap"][1], 0.1)
        self.assertLessEqual(times["main"][0], self.info(recording)["duration_s"])

    def test_a_hundred_threads_are_all_counted(self):
        counts = self.counts(self.counted("threads")[0])
        self.assertEqual((counts["work"], counts["twice"], counts["leaf"]), (100, 5000, 10000))

    def test_a_child_goes_on_in_its_parent_s_path(self):
        self.assertEqual(self.paths(self.counted("forks")[0]), {
            "main": 1, "main forks": 1, "main forks leaf": 1, "main forks twice": 1,
            "main forks twice leaf": 1, "main forks twice inlined": 1,
            "main forks twice inlined leaf": 1})

    def test_longjmp_leaves_no_call_open(self):
        self.assertEqual(self.paths(self.counted("jumps")[0]), {
            "main": 1, "main jumps": 1, "main jumps on_the_way": 100,
            "main jumps on_the_way jump": 100, "main jumps after_jump": 50})

    def test_signals_in_the_middle_of_hooks_lose_no_call(self):
        recording, output = self.counted("interrupted")
        counts = self.counts(recording)
        self.assertEqual([counts["on_signal"], counts["leaf"]], [int(n) for n in output.split()])
