"""--heap, --instrument and --coverage, on real programs."""
import os
import re
import shutil
import signal
import subprocess
import sys

from preload_checks import LEAKS, TOTAL_COLUMNS, TOTALS, CallChecks, HeapChecks, Views
from support import BUILD, PIPROF, ROOT, WORKLOADS, Case, wait_for, workload

# Sends junk, and a hello with the wrong secret, to the socket of its own recorder.
STRANGER = """
import os, socket
link = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
link.bind("")
link.connect("\\0" + os.environ["PIPROF_RECORDER"].split(":")[0])
link.settimeout(0.2)
for junk in (b"", bytes([1]) + bytes(63), bytes(5000)):
    link.send(junk)
try:
    link.recv(1000)
except TimeoutError:
    print("no reply")
"""


class PreloadCase(Case):
    def built(self, source, *flags, name=None):
        return workload(source, *flags, name=name)

    def symbol_options(self):
        return []

    def trace(self, options, *command, status=0, piprof=PIPROF):
        """Also keeps the recorder's messages in `self.told`."""
        recording = self.dir / "traced_STREAM.dat"
        recording.unlink(missing_ok=True)
        done = self.command(piprof, "run", "--prefix", "traced_", *options.split(), "--", *command,
                            status=status)
        self.told = done.stderr
        return recording, done.stdout

    def stop_daemon(self):
        (self.dir / "stop").touch()
        wait_for((self.dir / "stopped").exists, "the daemon to finish its work")

    def need(self, program):
        if not shutil.which(program):
            self.skipTest(f"{program} is not installed")


class Heap(HeapChecks, PreloadCase):
    def test_a_leak_just_before_the_end_is_found(self):
        for mode in ("exit", "lose-one"):
            self.assertEqual(self.leaks(self.heaps(mode)), {"lost": (1, 48, 0)}, mode)

    def test_leaks_are_told_from_reachable_blocks(self):
        self.require_perf_events()
        super().test_leaks_are_told_from_reachable_blocks()

    def test_threads_are_stopped_without_waitid_as_before_linux_4_7(self):
        self.require_perf_events()
        self.command(workload("refuse.c"), "waitid", PIPROF, "run", "--heap", "--",
                     self.built("heaps.c"), "leaks")
        (scan,) = self.report("PI_1_STREAM.dat", "--view", "leak-scans")
        self.assertEqual((scan["scan"], scan["reason"]), ("at exit", ""))

    def test_a_block_in_the_middle_of_realloc_still_holds_others(self):
        self.require_perf_events()
        (scan,) = self.report(self.heaps("moving"), "--view", "leak-scans")
        self.assertTrue(scan["leaked_blocks"] == 0 or "in the allocator" in scan["reason"], scan)

    def test_counting_goes_on_while_descriptors_have_run_out(self):
        totals = self.by_function(self.heaps("no-descriptors"), "heap", "allocations")
        self.assertEqual(totals, {"[unknown]": (10,), "by_calloc": (1,)})

    def test_an_allocator_in_the_executable_is_explained(self):
        self.assertEqual(self.trace("--heap", self.built("own_malloc.c"))[1], "done\n")
        self.assertIn("defines malloc itself", self.told)

    def test_leaks_are_found_in_unoptimised_code(self):
        recording, _ = self.trace("--heap", workload("heaps.c", "-O0", name="heaps-O0"), "leaks")
        self.assertEqual(self.leaks(recording), LEAKS)

    def test_totals_survive_a_kill(self):
        recording = self.heaps("crash", status=137)
        self.assertEqual(self.by_function(recording, "heap", "allocations net_bytes"),
                         {"by_malloc": (3, 300)})
        (scan,) = self.report(recording, "--view", "leak-scans")
        self.assertEqual(scan["scan"], "not made")
        self.assertIn("killed", scan["reason"])

    def test_an_invalid_free_has_its_stack(self):
        (row,) = self.report(self.heaps("invalid-free", status=134), "--view", "bad-frees")
        self.assertEqual(row["kind"], "invalid")
        self.assertRegex(row["stack"], r"^release .*; invalid_free ")

    def test_the_operators_of_cpp_belong_to_the_allocator(self):
        for name, flags in [("heaps-cpp", []), ("heaps-own-operators", ["-static-libstdc++"])]:
            with self.subTest(name):
                program = workload("heaps.cpp", *flags, name=name, compiler="c++")
                recording, _ = self.trace("--heap", program)
                totals = self.by_function(recording, "heap", "allocations allocated_bytes")
                self.assertEqual({name: totals[name] for name in totals if name.startswith("by_")},
                                 {"by_new": (5, 40), "by_new_array": (5, 1500),
                                  "by_nothrow": (5, 100), "by_aligned": (5, 640)})
                self.assertEqual(self.leaks(recording)["lost_by_new"], (1, 77, 0))

    def test_totals_stay_exact_when_the_stacks_do_not_fit(self):
        program = self.built("heaps.c")
        recording, _ = self.trace("--heap", program, "many-stacks")
        self.assertNotIn("cut short", self.told)
        recording.unlink()
        told = self.command("sh", "-c", 'ulimit -f 512; exec "$@"', "sh", PIPROF, "run", "--heap",
                            "--prefix", "traced_", "--", program, "many-stacks").stderr
        self.assertIn("cut short", told)
        self.assertEqual(self.by_function(recording, "heap", "allocations allocated_bytes"),
                         {"by_malloc": (4097, 409700)})

    def test_the_ptrace_sampler_gives_the_same(self):
        recording, _ = self.trace("--heap --sampler ptrace", self.built("heaps.c"), "forks")
        totals = self.by_function(recording, "heap", TOTAL_COLUMNS)
        self.assertEqual({name: totals[name] for name in TOTALS}, TOTALS)
        self.assertEqual(self.leaks(recording), {"lost": (10, 480, 0)})
        self.assertNotIn("not certain", self.told)

    def test_leaks_beside_threads_that_could_not_be_stopped_get_a_warning(self):
        self.trace("--heap --sampler ptrace", self.built("heaps.c"), "leaks")
        self.assertIn("the leaks of heaps are not certain: its threads could not be", self.told)


class Calls(CallChecks, PreloadCase):
    def test_deep_recursion_is_folded_and_stays_exact(self):
        recording, _ = self.counted("deep")
        counts = self.counts(recording)
        self.assertEqual((counts["ping"], counts["pong"], counts["leaf"]), (5001, 5000, 5000))
        self.assertLess(len(self.paths(recording)), 200)

    def test_a_handler_may_jump_out_of_a_hook(self):
        recording, output = self.counted("jumped-out-of")
        self.assertEqual(self.counts(recording)["on_signal"], int(output.split()[0]))
        self.assertEqual(self.paths(recording)["main jumped_out_of interrupt twice"], 1)

    def test_calls_that_never_returned_have_their_time(self):
        times = self.by_function(self.counted("crash", status=137)[0], "exact", "count shallow_s")
        self.assertEqual(times["leaf"][0], 2)
        self.assertGreaterEqual(times["crash"][1], 0.1)

    def test_exceptions_leave_no_call_open(self):
        program = workload("heaps.cpp", "-finstrument-functions", name="heaps-cpp-counted",
                           compiler="c++")
        paths = self.paths(self.trace("--instrument", program)[0])
        self.assertEqual((paths["main between thrower"], paths["main after_catch"]), (5, 5))

    def test_each_call_site_has_its_line(self):
        lines = (WORKLOADS / "exact_calls.c").read_text().splitlines()
        (row,) = self.report(self.counted("plain")[0], "--view", "exact-sites", "--function", "nap")
        self.assertEqual((row["caller"], lines[row["line"] - 1].strip()), ("plain", "nap();"))

    def test_coverage_alone_counts_without_timing(self):
        recording, _ = self.counted("threads", "--coverage")
        self.assertEqual(self.by_function(recording, "exact", "count deep_s"), {
            "main": (1, None), "threads": (1, None), "work": (100, None), "twice": (5000, None),
            "inlined": (5000, None), "leaf": (10000, None)})

    def test_libraries_that_take_turns_at_one_address_keep_their_counts(self):
        for option in ("--instrument", "--coverage"):
            recording, _ = self.trace(option, self.built("heaps.c"), "plugins",
                                      *self.plugins("-finstrument-functions"))
            self.assertEqual(self.counts(recording), {"first": 2, "other": 1})

    def test_a_program_without_hooks_is_told_so(self):
        self.trace("--instrument", "true")
        self.assertIn("-finstrument-functions", self.told)


class Peers(Views, PreloadCase):
    def test_totals_agree_with_heaptrack(self):
        self.need("heaptrack")
        command = ["sqlite3", ":memory:", ".param set @n 2000", f".read {WORKLOADS}/query.sql"]
        self.command("heaptrack", "-o", "theirs", *command)
        (theirs,) = self.dir.glob("theirs.*")
        self.command("heaptrack_print", "--print-histogram", "sizes", theirs)
        sizes = [[int(n) for n in line.split()]
                 for line in (self.dir / "sizes").read_text().splitlines()]
        recording, _ = self.trace("--heap", *command)
        (ours,) = self.report(recording, "--view", "heap", "--by", "process")
        # heaptrack brings the C++ library along, which allocates a pool of 70 KB.
        self.assertAlmostEqual(ours["allocations"], sum(count for _, count in sizes), delta=5)
        self.assertAlmostEqual(ours["allocated_bytes"], sum(size * count for size, count in sizes),
                               delta=80000)

    def test_leaks_agree_with_valgrind(self):
        self.need("valgrind")
        (self.dir / "small.s").write_text(".data\n.long 1\n")
        for command in (["as", "small.s", "-o", os.devnull], [workload("mallocs.c"), "150000"]):
            with self.subTest(command[0]):
                told = self.command("valgrind", "--leak-check=summary", "--undef-value-errors=no",
                                    *command).stderr.replace(",", "")
                lost = {kind: int(size) for kind, size in re.findall(r"(\w+) lost: (\d+)", told)}
                (ours,) = self.report(self.trace("--heap", *command)[0], "--view", "leak-scans")
                self.assertGreater(lost["definitely"], 0)
                self.assertEqual(ours["leaked_bytes"], lost["definitely"] + lost["indirectly"])


class Launching(Views, PreloadCase):
    def copy_recorder(self, folder):
        folder.mkdir(parents=True)
        return shutil.copy(PIPROF, folder)

    def assert_traced(self, recording):
        self.assertEqual(self.by_function(recording, "heap", TOTAL_COLUMNS, "--process", "heaps*"),
                         TOTALS)

    def test_the_library_is_found_as_installed_under_a_path_with_spaces(self):
        piprof = self.copy_recorder(self.dir / "my tools/bin")
        self.assert_refused(self.command(piprof, "run", "--heap", "--", "true", status=1),
                            "libpiprof.so", "my tools/bin")
        (self.dir / "my tools/lib/piprof").mkdir(parents=True)
        shutil.copy(BUILD / "libpiprof.so", self.dir / "my tools/lib/piprof")
        self.assert_traced(self.trace("--heap", self.built("heaps.c"), "totals", piprof=piprof)[0])

    def test_the_library_needs_only_libc(self):
        needed = re.findall(r"NEEDED.*\[(.*)\]",
                            self.command("readelf", "-d", BUILD / "libpiprof.so").stdout)
        self.assertIn("libc.so.6", needed)
        self.assertEqual([name for name in needed
                          if not name.startswith(("libc.", "ld-", "libdl.", "libpthread."))], [])

    def test_a_static_program_is_explained_and_still_runs(self):
        program = workload("mallocs.c", "-static", name="mallocs-static")
        self.assertEqual(self.trace("--heap", program, "10")[1], "10\n")
        self.assertIn("linked statically", self.told)
        self.trace("--heap", "sh", "-c", f"'{program}' 10; true")
        self.assertIn("mallocs-static did not load libpiprof.so", self.told)

    def test_a_musl_program_takes_only_a_musl_library(self):
        self.need("musl-gcc")
        program = workload("heaps.c", name="heaps-musl", compiler="musl-gcc")
        self.trace("--heap", program, "totals")
        self.assertIn("another C library", self.told)

        piprof = self.copy_recorder(self.dir / "musl")
        self.command("make", "-C", ROOT, "libpiprof", "CC=musl-gcc", "CFLAGS=-O1", "WERROR=1",
                     f"BUILD={BUILD}/musl", env={"PATH": os.environ["PATH"]})
        shutil.copy(BUILD / "musl/libpiprof.so", self.dir / "musl")
        recording, _ = self.trace("--heap", program, "totals", piprof=piprof)
        self.assertEqual(self.by_function(recording, "heap", TOTAL_COLUMNS),
                         {name: TOTALS[name] for name in TOTALS if name != "by_valloc"})
        leaks = self.leaks(self.trace("--heap", program, "leaks", piprof=piprof)[0])
        self.assertEqual(leaks["lost_tail"], LEAKS["lost_tail"])
        self.assertLessEqual(set(leaks), set(LEAKS))

    def test_several_runs_at_once_keep_apart(self):
        runs = [self.spawn(PIPROF, "run", "--heap", "--prefix", f"{i}_", "--",
                           self.built("heaps.c"), "totals", stderr=subprocess.DEVNULL)
                for i in range(3)]
        for i, run in enumerate(runs):
            self.assertEqual(run.wait(), 0)
            self.assert_traced(self.dir / f"{i}_STREAM.dat")

    def test_another_preloaded_library_stays_and_no_descriptor_is_added(self):
        self.env["LD_PRELOAD"] = "libm.so.6"
        script = "ls /proc/self/fd; echo $LD_PRELOAD"
        plain = self.command("sh", "-c", script).stdout.split()
        traced = self.trace("--heap", "sh", "-c", script)[1].split()
        self.assertEqual(traced[:-1], plain[:-1])
        self.assertTrue(traced[-1].endswith("libpiprof.so:libm.so.6"), traced)

    def test_the_program_outlives_a_killed_recorder(self):
        script = f"kill -{signal.SIGKILL.value} $PPID; '{self.built('heaps.c')}' forks && echo fine"
        self.assertEqual(self.trace("--heap", "sh", "-c", script, status=-9)[1], "fine\n")

    def test_a_process_without_the_secret_is_not_served(self):
        self.assertEqual(self.trace("--coverage", sys.executable, "-S", "-c", STRANGER)[1],
                         "no reply\n")

    def test_shared_memory_that_is_written_over_cannot_harm_the_recorder(self):
        for seed in range(6):
            recording, _ = self.trace("--heap --instrument", self.built("heaps.c"), "scribble",
                                      seed, status=137)
            self.assertIn("wrote over the memory", self.told)
            self.assertTrue(self.info(recording)["complete"])

    def test_a_running_process_cannot_be_given_the_library(self):
        sleeper = self.spawn("sleep", "30")
        told = self.piprof("start", "--foreground", "--heap", "--pid", sleeper.pid, "--duration",
                           "50ms").stderr
        self.assertIn("no heap trace", told)
        self.assertIn("piprof run", told)
