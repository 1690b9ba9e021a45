"""--count on the boards, as it needs the kernel's tracing, which no test touches on the PC; and
coverage, which reads each processor's code."""
from collections import Counter

from harness import BoardCase
from support import wait_for

N = 40
TICKS = {"counted": 2 * N, "first": 2 * N, "second": 2 * N, "child": 4 * N, "grandchild": 4 * N}
TRACING = "/sys/kernel/tracing"


class Counting(BoardCase):
    one_is_enough = "armhf"
    hardware = {"memory_mb": 192}  # the rings follow it, and one test has to fill them

    def setUp(self):
        super().setUp()
        self.flags = ["-marm"] if self.arch == "armhf" else []
        self.install("counted.c", *self.flags)
        self.board.run("piprof set interval 100")  # samples are dear on an emulated board

    def counts(self, function, file="PI_1_STREAM.dat", key="thread"):
        totals = Counter()
        for row in self.report(self.fetch(file), "--view", "counts", "--by", "thread,function",
                               "--function", function):
            totals[row[key]] += row["count"]
        return dict(totals)

    def mount(self):
        self.board.run(f"mount -t tracefs nodev {TRACING}")
        self.addCleanup(self.board.run, f"umount -l {TRACING}")

    def test_threads_and_children_are_counted_exactly_with_nothing_mounted(self):
        done = self.board.run("piprof run --count 'count*:counted_t*' --count 'syscall:*' -- "
                              f"taskset 1 /bin/sh -c 'counted {N}; true' && "
                              "! grep tracefs /proc/mounts")
        self.assertNotIn("warning", done.stderr)
        self.assertEqual(self.counts("counted_tick"), TICKS)
        self.assertEqual(self.counts("counted_tock"), {"counted": 7})
        ppids = self.counts("getppid")
        self.assertEqual({name: ppids[name] for name in TICKS}, TICKS)
        self.assertEqual(self.counts("execve", key="process"), {"taskset": 1, "sh": 1})
        stretches = self.report(self.fetch(), "--view", "counts-time", "--function", "counted_tick")
        self.assertEqual(sum(row["count"] for row in stretches), 14 * N)
        self.assertLessEqual(max(row["duration_s"] for row in stretches), 0.1)

    def test_a_parent_keeps_its_probes_when_its_children_exit(self):
        # On one CPU, a parent and its child swap their perf events.
        self.board.run("piprof run --count counted:counted_tick -- "
                       f"taskset 1 /bin/sh -c 'counted {N} forks; true'")
        self.assertEqual(self.counts("counted_tick"), {"counted": N})

    def test_a_running_process_and_the_whole_system(self):
        job = self.board.spawn(f"exec counted {N} wait")
        wait_for(lambda: "ready" in job.output(), "the program")
        options = "--count counted:counted_tick --count syscall:getppid"
        self.board.run(f"piprof start --prefix pid_ --pid {job.pid} {options}; mkdir other; "
                       f"XDG_RUNTIME_DIR=$PWD/other piprof start --prefix all_ {options}; "
                       "touch go")
        job.wait()
        self.board.run("counted 1; piprof stop; XDG_RUNTIME_DIR=$PWD/other piprof stop")
        self.assertEqual(self.counts("counted_tick", "pid_STREAM.dat"), TICKS)
        self.assertEqual(self.counts("*", "pid_STREAM.dat", key="function"),
                         {"counted_tick": 14 * N, "getppid": 14 * N})
        self.assertEqual(self.counts("counted_tick", "all_STREAM.dat"),
                         {name: count + count // N for name, count in TICKS.items()})

    def test_a_running_program_is_counted_after_its_file_was_replaced(self):
        self.board.run("cp $(which counted) .")
        job = self.board.spawn(f"exec ./counted {N} wait")
        wait_for(lambda: "ready" in job.output(), "the program")
        self.board.run("cp counted new; mv new counted; "
                       f"piprof start --pid {job.pid} --count counted:counted_tick; touch go")
        job.wait()
        wait_for(lambda: self.info(self.fetch())["complete"], "the end")
        self.assertEqual(self.counts("counted_tick"), TICKS)

    def test_the_c_library_is_counted_or_the_reason_is_given(self):
        done = self.board.run("piprof run --count 'libc*:fork' --count libc.so.6:memchr -- counted")
        if self.arch == "armhf":
            self.assertIn("cannot be counted: the kernel cannot probe Thumb code", done.stderr)
        else:
            self.assertIn("libc.so.6:memchr cannot be counted: its code is chosen", done.stderr)
            self.assertEqual(self.counts("*"), {"counted": 1, "child": 1})

    def test_a_library_that_was_not_found_in_time_is_named(self):
        library = self.cross_compile("counted.c", "-shared", "-fPIC", *self.flags, name="libcnt.so")
        self.board.run("mkdir plugins")
        self.board.put(library, "libcnt.so")
        self.board.put(library, "plugins/libcnt.so")
        done = self.board.run("piprof run --count 'libcnt*:counted_tick' -- "
                              "counted 1 load plugins/libcnt.so")
        self.assertIn("give --count '/work/plugins/libcnt.so:counted_tick'", done.stderr)

    def test_probes_are_removed_even_after_a_killed_recorder(self):
        self.mount()
        self.board.run("piprof start --count counted:counted_tick; killall -9 piprof; "
                       "while pidof piprof; do sleep 0.1; done; "
                       f"grep piprof_ {TRACING}/uprobe_events")
        # Without this file's word on it, a kernel is taken to need an event for each probe.
        self.board.run(f"mount --bind /dev/null {TRACING}/README; "
                       "piprof run --prefix old_ --count 'counted:counted_*' -- counted 1")
        self.assertEqual(self.counts("*", "old_STREAM.dat", key="function"),
                         {"counted_tick": 14, "counted_tock": 7})
        self.assertEqual(self.board.run(f"cat {TRACING}/uprobe_events").stdout, "")

    def test_an_ordinary_user_is_told_why_not_and_still_gets_samples(self):
        self.board.run("echo 2 >/proc/sys/kernel/perf_event_paranoid")
        done = self.board.run("piprof run --count 'syscall:*' -- counted 1", user=True)
        self.assertIn("no count trace: this user may not use the kernel's tracing; run as root",
                      done.stderr)
        self.assertTrue(self.info(self.fetch())["complete"])

    def test_calls_that_were_lost_are_counted_as_lost(self):
        many = 2500
        done = self.board.run("piprof run --count syscall:getppid -- sh -c "
                              f"'kill -STOP $PPID; taskset 1 counted {many}; kill -CONT $PPID'")
        self.assertIn("the counts are too low", done.stderr)
        lost = sum(row["count"] for row in self.report(self.fetch(), "--view", "losses")
                   if row["cause"] == "trace-events")
        self.assertEqual(sum(self.counts("getppid").values()) + lost, 14 * many + 1)

    def test_coverage_tells_instrumented_functions_by_their_code(self):
        for flags in [[], self.flags] if self.flags else [[]]:
            name = "".join(["covered", *flags])
            self.install("covered.c", "-finstrument-functions", *flags, name=name)
            self.board.run(f"piprof run --coverage --prefix {name}_ -- {name}")
            rows = self.report(self.fetch(f"{name}_STREAM.dat"), "--view", "coverage")
            self.assertEqual({row["function"]: row["count"] for row in rows},
                             {"inlined": 6, "often": 6, "sometimes": 0, "never": 0, "main": 1})
