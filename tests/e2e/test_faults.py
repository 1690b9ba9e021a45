"""What docs/faults.md promises, as far as it needs no board."""
import json
import os
import random
import resource
import signal
import socket
import subprocess

import stream_reader
from analyzer_driver import Analyzer
from scenes import APP, SceneCase
from support import PIPROF, Case, share, wait_for, workload
from terminal import Terminal

SEGMENT_SAMPLES = 100
THREE_SEGMENTS = "header|system|1|1\n{}\nend|300|0".format("\nsegment\n".join(
    f"run|{100 * i}|{SEGMENT_SAMPLES}|0|{APP}|=app:f{i}\nspan|{100 * i}|100|0" for i in range(3)))


class Damage(SceneCase):
    """tests/unit/stream_test.c tries every byte on the reader. These go through piview."""

    def setUp(self):
        super().setUp()
        self.path = self.dir / self.scene(THREE_SEGMENTS)
        self.whole = self.path.read_bytes()
        self.starts = [offset for offset, _, _ in stream_reader.frames(self.whole)]

    def flip(self, at):
        content = bytearray(self.whole)
        content[at] ^= 0xff
        self.path.write_bytes(content)

    def test_a_flipped_byte_among_the_first_costs_at_most_the_first_segment(self):
        for at in range(self.starts[0] + 20):
            with self.subTest(at):
                self.flip(at)
                done = self.piview("info", self.path, "--format", "json")
                info = json.loads(done.stdout)
                lost = SEGMENT_SAMPLES * (at >= self.starts[0])
                self.assertEqual((info["samples"], info["lost_samples"]), (300 - lost, lost))
                self.assertIn("damaged", done.stderr)

    def test_a_cut_keeps_the_whole_frames_and_is_told(self):
        for frames, start in enumerate(self.starts[1:], 1):
            for size in (start, start + 1, start + 17):
                with self.subTest(size):
                    self.path.write_bytes(self.whole[:size])
                    done = self.piview("info", self.path, "--format", "json")
                    self.assertEqual(json.loads(done.stdout)["samples"], frames * SEGMENT_SAMPLES)
                    self.assertIn("cut short", done.stderr)
        for size in (1, 8, 16, self.starts[1] - 1):
            self.path.write_bytes(self.whole[:size])
            self.assert_refused(self.piview("info", self.path, status=1), "cut", "copy it again")

    def test_zeros_that_a_power_cut_left_at_the_end_are_damage(self):
        self.path.write_bytes(self.whole[:self.starts[2] + 30] + bytes(4096))
        info = self.info(self.path)
        self.assertEqual((info["samples"], info["damaged_bytes"]), (200, 4126))

    def test_a_cut_frame_before_another_preamble_is_counted_as_it_is(self):
        self.path.write_bytes(self.whole[:self.starts[2] + 30] + self.whole[:self.starts[0]])
        self.assertIn(": 30 bytes are damaged", self.piview("info", self.path).stderr)

    def test_a_damaged_segment_is_a_gap_in_the_timeline_and_not_idle_time(self):
        self.flip(self.starts[1] + 30)
        self.assertEqual(self.columns("function percent", self.path), [("f0", 50), ("f2", 50)])
        screen = Analyzer(self, self.path).expect("/ not recorded", "/" * 30)
        (line,) = [line for line in screen.splitlines() if "/" * 30 in line]
        self.assertRegex(line, r"█{30,}.?/{30,}.?█{30,}")


class EngineCase(Case):
    def setUp(self):
        super().setUp()
        self.addCleanup(self.piprof, "stop", status=None)
        self.target = self.spawn("nice", workload("burner.c"), 60000)
        self.runtime = self.home / "run" / "piprof"

    def status(self):
        return json.loads(self.piprof("status", "--json").stdout)

    def start(self):
        self.piprof("start", "--pid", self.target.pid)
        return self.status()["recorder_pid"]

    def connect(self):
        client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.addCleanup(client.close)
        client.connect(str(self.runtime / "control"))
        return client

    def assert_stops_whole(self, name="PI_1_STREAM.dat"):
        wait_for(lambda: self.status()["samples"] > 0, "samples")
        self.piprof("stop")
        info = self.info(name)
        self.assertEqual((info["complete"], info["damaged_bytes"]), (True, 0))
        self.assertGreater(info["samples"], 0)


def pause(pid):
    os.kill(pid, signal.SIGSTOP)
    with open(f"/proc/{pid}/stat", "rb", buffering=0) as stat:
        wait_for(lambda: b") T " in os.pread(stat.fileno(), 200, 0), "the pause")


class Control(EngineCase):
    def test_a_killed_menu_leaves_the_recording_running(self):
        menu = Terminal(self, "sh", "-c",
                        f"echo $$ >menu.pid; exec {PIPROF} --pid {self.target.pid}")
        menu.expect("q Exit")
        menu.press("s")
        menu.expect("Sampling")
        os.kill(int((self.dir / "menu.pid").read_text()), signal.SIGKILL)
        menu.expect("[exit 137]")
        menu.close()
        Terminal(self, PIPROF).expect("Sampling", "PI_1_STREAM.dat")
        self.assert_stops_whole()

    def test_what_killed_recorders_left_does_not_hinder_the_next(self):
        run = self.spawn(PIPROF, "run", "--", "cat", stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                         stderr=subprocess.DEVNULL, bufsize=0)
        run.stdin.write(b"alive\n")
        self.assertEqual(run.stdout.readline(), b"alive\n")
        run.kill()
        run.wait()
        run.stdin.write(b"still\n")
        self.assertEqual(run.stdout.readline(), b"still\n")
        os.kill(self.start(), signal.SIGKILL)
        wait_for(lambda: self.status()["state"] == "finished", "the end")
        self.assertTrue((self.runtime / "control").is_socket())

        self.assert_refused(self.piprof("stop", status=1), "killed")
        self.assert_refused(self.piprof("mark", "x", status=1), "piprof start")
        self.assertEqual(list(self.runtime.glob("run-*")), [])
        for path in self.runtime.iterdir():
            if path.is_file():
                path.write_bytes(random.Random(1).randbytes(5000))
        self.start()
        self.assert_stops_whole("PI_3_STREAM.dat")

    def test_a_paused_recorder_is_named_at_once_and_goes_on_when_woken(self):
        pid = self.start()
        pause(pid)
        try:
            self.assert_refused(self.piprof("status", status=1, timeout=9), f"kill -CONT {pid}")
            self.assert_refused(self.piprof("start", "--pid", self.target.pid, status=1), "already")
        finally:
            os.kill(pid, signal.SIGCONT)
        self.assert_stops_whole()

    def test_a_recorder_that_has_run_out_of_descriptors_can_be_stopped(self):
        pid = self.start()
        highest = max(map(int, os.listdir(f"/proc/{pid}/fd")))
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (highest + 1,) * 2)
        for _ in range(10):
            self.connect()
        self.assert_stops_whole()

    def test_nonsense_and_silence_on_the_socket_do_not_disturb_a_recording(self):
        self.start()
        for _ in range(40):
            self.connect()
        for request in (b"", b"\0", b"\xff" * 50000, b"M", b"M-1 x", b"M" + b"9" * 40 + b" late",
                        b"M0 \033[2J\xff", b"M1 " + b"long" * 9000):
            client = self.connect()
            client.send(request)
            client.recv(1 << 16)
        self.assert_stops_whole()
        marks = self.report("PI_1_STREAM.dat", "--view", "marks")
        self.assertIn("late", [mark["text"] for mark in marks])
        self.assertLessEqual(max(mark["time_s"] for mark in marks),
                             self.info("PI_1_STREAM.dat")["duration_s"])


class Crowds(Case):
    def test_a_fork_storm_is_named(self):
        self.require_perf_events()
        recording = self.record(workload("storm.c"), "forks", 300)
        rows = self.report(recording, "--binary", "storm")
        for function in ("burn_forked", "burn_anew"):
            self.assertGreater(share(rows, function=function), 30, rows[:5])
        self.assertLess(share(self.report(recording), function="[unknown]"), 2)
        self.assertGreater(len(self.report(recording, "--by", "process")), 270)

    def test_2000_threads_are_told_apart(self):
        self.require_perf_events()
        recording = self.record(workload("storm.c"), "threads", 2000)
        rows = self.report(recording, "--by", "thread", "--function", "burn_thread")
        self.assertGreater(len({row["tid"] for row in rows}), 1700)
        self.assertTrue(self.info(recording)["complete"])

    def test_every_small_descriptor_limit_gives_a_named_recording_or_one_line(self):
        program = workload("burner.c")
        worked = 0
        for limit in [4, 8, *range(19, 64 + 8 * os.cpu_count())]:
            with self.subTest(limit):
                done = self.command("sh", "-c", f"ulimit -n {limit}; exec {PIPROF} run --calls "
                                                f"--prefix {limit}_ -- {program} 30", status=None)
                path = self.dir / f"{limit}_STREAM.dat"
                if done.returncode != 0:
                    self.assert_refused(done, "ulimit -n")
                    self.assertFalse(path.exists())
                    continue
                worked += 1
                rows = self.report(path)
                self.assertGreater(share(rows, function="burn"), 50, done.stderr)
                if "main" not in [row["function"] for row in rows]:
                    self.assertIn("ulimit -n", done.stderr)
            if worked == 6:
                return
        self.fail("no limit was enough")
