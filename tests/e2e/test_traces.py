"""Memory, priority, own counters and logs, of real processes and files."""
import datetime
import json
import os
import subprocess
import time
import unittest
from pathlib import Path

from support import Case, wait_for, workload

MB = 1 << 20
INTERVAL_MS = 20


class TraceCase(Case):
    """Records one process in the background while the test changes things."""

    def start(self, *options):
        self.process = self.spawn(workload("memory_steps.c"), stdin=subprocess.PIPE,
                                  stdout=subprocess.PIPE, text=True)
        self.process.stdout.readline()
        self.addCleanup(self.piprof, "stop", status=None)
        intervals = [f"--{name}-interval={INTERVAL_MS}"
                     for name in ("memory", "priority", "counter")]
        return self.piprof("start", "--pid", self.process.pid, *intervals, *options)

    def settle(self, mark=None):
        """Returns once the traces have been read again: a status request does what is due."""
        time.sleep(2 * INTERVAL_MS / 1000)
        self.piprof("status")
        if mark:
            self.piprof("mark", mark)

    def step(self, command):
        print(command, file=self.process.stdin, flush=True)
        self.process.stdout.readline()
        self.settle(command)

    def view(self, name):
        return self.report("PI_1_STREAM.dat", "--view", name)

    def at_marks(self, name, **columns):
        """For each mark's text, the view's row that held at its time."""
        rows = [row for row in self.view(name) if columns.items() <= row.items()]
        return {mark["text"]: [row for row in rows if row["time_s"] <= mark["time_s"]][-1]
                for mark in self.view("marks")}


class Memory(TraceCase):
    def test_heap_stack_and_resident_size_follow_the_program(self):
        self.start("--memory")
        for command in ("begin", "thread 2", "stack 3", "malloc 40", "share 8", "free"):
            self.step(command)
        self.piprof("stop")

        at = self.at_marks("memory")
        for before, after, changes in [("begin", "thread 2", (0, 0, 2)),
                                       ("thread 2", "stack 3", (3, 0, 3)),
                                       ("stack 3", "malloc 40", (40, 40, 0)),
                                       ("malloc 40", "share 8", (4, 0, 0)),
                                       ("share 8", "free", (-40, -40, 0))]:
            for column, change in zip(("rss_bytes", "heap_bytes", "stack_bytes"), changes):
                self.assertAlmostEqual((at[after][column] - at[before][column]) / MB, change,
                                       delta=2.5 if column == "rss_bytes" else 0.3,
                                       msg=f"{column} after {after}")

        last = {row["kind"]: row for row in self.view("regions") if row["phase"] == "last"}
        self.assertEqual((last["shared"]["size_bytes"], last["shared"]["count"]), (8 * MB, 1))
        self.assertAlmostEqual(last["shared"]["resident_bytes"] / MB, 4, delta=2.5)
        self.assertEqual(last["stack"]["count"], 2)
        self.assertEqual(last["stack"]["size_bytes"], at["free"]["stack_bytes"])
        self.assertGreater(last["code"]["resident_bytes"], 0)
        self.assertLess(last["heap"]["size_bytes"], MB)

    def test_a_process_at_rest_is_stored_at_the_start_and_the_end(self):
        self.start("--memory")
        self.settle()
        self.settle()
        with open(f"/proc/{self.process.pid}/statm") as statm:
            resident = int(statm.read().split()[1]) * os.sysconf("SC_PAGESIZE")
        self.piprof("stop")
        self.assertEqual([(row["phase"], row["pid"], row["rss_bytes"])
                          for row in self.view("memory")],
                         [(phase, self.process.pid, resident) for phase in ("first", "last")])

        system = self.view("system-memory")
        self.assertEqual((system[0]["phase"], system[-1]["phase"]), ("first", "last"))
        with open("/proc/meminfo") as meminfo:
            self.assertEqual(system[0]["total_bytes"], int(meminfo.readline().split()[1]) * 1024)
        self.assertTrue(0 < system[0]["used_bytes"] < system[0]["total_bytes"])

    @unittest.skipUnless(os.geteuid() == 0, "only root can choose a process's groups")
    def test_many_groups_do_not_hide_the_rest_of_a_process_s_status(self):
        process = self.spawn(workload("memory_steps.c"), extra_groups=range(10**9, 10**9 + 600),
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        print("hand-over 1", file=process.stdin, flush=True)
        wait_for(lambda: "zombie" in Path(f"/proc/{process.pid}/status").read_text(),
                 "its first thread to end")
        self.piprof("start", "--foreground", "--duration=100ms", "--memory", "--pid", process.pid)
        self.assertEqual({row["pid"] for row in self.view("memory")}, {process.pid})

    def test_a_process_is_followed_past_its_first_thread_to_its_end(self):
        self.start("--memory")
        self.step("hand-over 1")
        self.step("malloc 40")
        self.process.stdin.close()
        self.process.wait()
        wait_for(lambda: self.info("PI_1_STREAM.dat")["complete"], "the end")
        last = self.view("memory")[-1]
        self.assertEqual((last["phase"], last["process"]), ("gone", "memory_steps"))
        self.assertAlmostEqual(last["heap_bytes"] / MB, 40, delta=1)
        self.assertGreaterEqual(last["time_s"], self.view("marks")[-1]["time_s"])


class Priority(TraceCase):
    def test_each_thread_has_its_first_value_its_changes_and_its_last(self):
        self.start("--priority")
        self.step("thread 1")
        main = self.process.pid
        (other,) = {int(tid) for tid in os.listdir(f"/proc/{main}/task")} - {main}
        nice = os.getpriority(os.PRIO_PROCESS, main)
        if nice == 19 or os.sched_getscheduler(main) != os.SCHED_OTHER:
            self.skipTest("the tests already run at the lowest priority")
        os.setpriority(os.PRIO_PROCESS, other, 19)
        self.settle("nice")
        os.sched_setscheduler(other, os.SCHED_BATCH, os.sched_param(0))
        self.settle("batch")
        self.piprof("stop")

        def history(tid):
            return [(row["phase"], row["policy"], row["priority"], row["nice"])
                    for row in self.view("priority") if row["tid"] == tid]

        usual = ("SCHED_OTHER", 20 + nice, nice)
        self.assertEqual(history(main), [("first", *usual), ("last", *usual)])
        self.assertEqual(history(other), [("first", *usual), ("changed", "SCHED_OTHER", 39, 19),
                                          ("changed", "SCHED_BATCH", 39, 19),
                                          ("last", "SCHED_BATCH", 39, 19)])
        self.assertEqual({text: (row["nice"], row["policy"])
                          for text, row in self.at_marks("priority", tid=other).items()},
                         {"thread 1": (nice, "SCHED_OTHER"), "nice": (19, "SCHED_OTHER"),
                          "batch": (19, "SCHED_BATCH")})

    def test_a_new_thread_does_not_wait_for_a_long_interval(self):
        self.start("--priority", "--priority-interval", "3600000")
        self.step("thread 1")
        time.sleep(0.25)
        self.settle()
        self.piprof("stop")
        self.assertEqual([row["phase"] for row in self.view("priority")],
                         ["first", "first", "last", "last"])


class Restating(TraceCase):
    def test_a_flight_recording_has_the_values_that_were_set_before_it(self):
        (self.dir / "level").write_text("3")
        self.start("--keep", "1s", "--memory", "--priority", "--counter", "level=level")
        wait_for(lambda: json.loads(self.piprof("status", "--json").stdout)["elapsed_s"] > 3.5,
                 "the start to leave the recorder's memory")
        self.piprof("stop")
        for view in ("memory", "priority", "counters"):
            first, last = self.view(view)
            self.assertEqual((first["phase"], last["phase"]), ("first", "last"), view)
            self.assertTrue(0.9 < first["time_s"] <= last["time_s"], (first, last))


class Counters(TraceCase):
    def test_a_file_is_followed_when_it_is_rewritten_replaced_or_removed(self):
        level = self.dir / "level"
        level.write_text("3\n")
        self.start("--counter", "queue length=level")
        self.settle("three")
        level.write_text("4.25\n")
        self.settle("rewritten")
        (self.dir / "draft").write_text("-7")
        (self.dir / "draft").replace(level)
        self.settle("replaced")
        level.unlink()
        self.settle("removed")
        self.piprof("stop")
        self.assertEqual({text: (row["counter"], row["value"], row["phase"])
                          for text, row in self.at_marks("counters").items()},
                         {"three": ("queue length", 3, "first"),
                          "rewritten": ("queue length", 4.25, "changed"),
                          "replaced": ("queue length", -7, "changed"),
                          "removed": ("queue length", -7, "gone")})
        self.assertEqual(len(self.view("counters")), 4)

    def test_a_mistake_stops_the_start_and_leaves_no_file(self):
        os.mkfifo(self.dir / "pipe")
        (self.dir / "one").write_text("1")
        for options, phrase in [(["--counter", "n=pipe"], "not a regular file"),
                                (["--counter", "n=no/such"], "folder of no/such"),
                                (["--counter", "n=one", "--counter", "n=two"], "rename one"),
                                (["--log", "/dev/null"], "not a file, a FIFO or /dev/kmsg"),
                                (["--log", "./"], "not a file, a FIFO or /dev/kmsg"),
                                (["--log", "no/such"], "folder of no/such")]:
            self.assert_refused(self.piprof("run", *options, "--", "touch", "ran", status=None),
                                phrase)
        self.assertEqual(sorted(path.name for path in self.dir.iterdir()), ["one", "pipe"])


class Logs(TraceCase):
    def setUp(self):
        super().setUp()
        self.log = self.dir / "app.log"

    def append(self, text, path=None):
        with (path or self.log).open("ab") as file:
            file.write(text if isinstance(text, bytes) else text.encode())
        self.settle()

    def texts(self):
        return [mark["text"] for mark in self.view("marks")]

    def test_new_lines_become_marks_however_they_are_written(self):
        self.log.write_text("old\nhalf an old")
        self.start("--log", "app.log")
        self.piprof("mark", "before")
        self.append(" line\n\ufeffone\r\n\n\x1b[1;31mtwo\x1b[0m\tparts\nthr")
        self.append("ee\n" + "x" * 5000 + "\n")
        self.append(b"bad \xff\x1b]0;title\x07\n")
        self.piprof("mark", "after")
        self.append("no end")
        self.piprof("stop")
        self.assertEqual(self.texts(), ["before", "one", "two parts", "three", "x" * 2044 + "...",
                                        "bad ??]0;title?", "after", "no end"])
        self.assertEqual(self.view("marks")[1]["source"], "app.log")

    def test_a_file_is_followed_from_its_creation_through_rotation_and_truncation(self):
        self.assertIn("app.log does not exist", self.start("--log", "app.log").stderr)
        self.append("created\n")
        rotated = self.log.replace(self.dir / "app.log.1")
        self.append("in the new file\n")
        self.append("still in the old one\n", rotated)
        self.log.write_text("short\n")
        self.settle()
        with self.log.open("r+") as file:
            file.write("rewritten and longer\n")
        self.settle()
        self.log.unlink()
        self.append("made again\n")
        self.piprof("stop")
        self.assertEqual(self.texts(), ["created", "in the new file", "still in the old one",
                                        "short", "rewritten and longer", "made again"])

    def test_a_fifo_takes_one_writer_after_another(self):
        os.mkfifo(self.log)
        self.start("--log", "app.log", "--interval", 1000)  # the tracer's looks cost time too
        for text in ("one\n", "no end", "three\n"):
            self.append(text)
        before = json.loads(self.piprof("status", "--json").stdout)
        time.sleep(0.5)
        after = json.loads(self.piprof("status", "--json").stdout)
        self.piprof("stop")
        self.assertEqual(self.texts(), ["one", "no end", "three"])
        self.assertLess(after["recorder_cpu_s"] - before["recorder_cpu_s"], 0.05, "it spins")

    def test_a_line_that_comes_late_has_its_own_time_and_pid(self):
        self.log.touch()
        self.start("--log", self.log)
        self.piprof("mark", "before")
        zone = datetime.timezone(datetime.timedelta(hours=5, minutes=45))
        lines = (f"{datetime.datetime.now(zone).isoformat(' ', 'microseconds')} camera[412]: wall\n"
                 f"[{time.monotonic():12.6f}] pid=77 uptime\n")
        self.settle("after")
        self.append(lines)
        self.piprof("stop")
        marks = self.view("marks")
        self.assertEqual([marks[0]["text"], marks[3]["text"]], ["before", "after"])
        self.assertCountEqual([(mark["text"], mark["pid"]) for mark in marks[1:3]],
                              [("camera[412]: wall", 412), ("pid=77 uptime", 77)])

    def test_a_flood_is_kept_or_counted(self):
        self.log.touch()
        done = self.piprof("run", "--log", "app.log", "--", "sh", "-c", "seq 200000 >>app.log")
        self.assertIn("more lines than can be kept", done.stderr)
        kept = self.texts()
        self.assertEqual(kept[:10000], [str(number) for number in range(1, 10001)])
        self.assertEqual(len(kept) + sum(row["count"] for row in self.view("losses")
                                         if row["cause"] == "trace-events"), 200000)

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a link away")
    def test_root_follows_no_stranger_s_link(self):
        secret = self.home / "secret"
        secret.write_text("password\n")
        self.log.touch()
        self.start("--log", "app.log")
        link = self.dir / "link"
        link.symlink_to(secret)
        os.lchown(link, 54321, 54321)
        link.replace(self.log)
        self.settle()
        self.assertIn("a link that another user controls", self.piprof("stop").stderr)
        self.assertEqual(self.texts(), [])
        self.assert_refused(self.piprof("run", "--log", "app.log", "--", "true", status=None),
                            "a link that another user controls")
