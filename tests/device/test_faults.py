"""What docs/faults.md promises of a device that loses its power, card, clock or CPUs."""
import json

from harness import BoardCase, share, wait_for

CPU_1 = "/sys/devices/system/cpu/cpu1/online"
DISK_DRIVER = "/sys/bus/virtio/drivers/virtio_blk"


class Faults(BoardCase):
    one_is_enough = "arm64"

    def setUp(self):
        super().setUp()
        self.install("storm.c")

    def status(self):
        return json.loads(self.board.run("piprof status --json").stdout)

    def await_status(self, what, condition):
        return wait_for(lambda: condition(status := self.status()) and status, what, 120)

    def await_seconds(self, seconds):
        end_s = self.status()["elapsed_s"] + seconds
        return self.await_status("time", lambda status: status["elapsed_s"] > end_s)

    def start_on_disk(self):
        disk = self.board.mount_disk()
        load = self.board.spawn("exec dd if=/dev/urandom of=/dev/null bs=512")
        # BusyBox's shell becomes dd without an exec, and a process keeps the name first seen.
        wait_for(lambda: self.board.run(f"cat /proc/{load.pid}/comm").stdout == "dd\n", "dd")
        self.board.run(f"rm -f {disk}/*.dat; piprof start --dir {disk} --interval 10")
        return f"{disk}/PI_1_STREAM.dat"

    def assert_next_start_works(self, folder):
        self.board.run(f"piprof start --dir {folder} --interval 10 && piprof stop")
        self.assertTrue(self.info(self.fetch(f"{folder}/PI_2_STREAM.dat"))["complete"])

    def test_a_power_cut_loses_at_most_two_seconds(self):
        path = self.start_on_disk()
        status = self.await_seconds(3)
        self.board.cut_power()
        self.board.boot()
        disk = self.board.mount_disk()
        recording = self.fetch(path)
        info = self.info(recording)
        self.assertGreater(info["duration_s"], status["elapsed_s"] - 2)
        self.assertFalse(info["complete"])
        rows = self.report(recording, "--by", "process")
        self.assertGreater(share(rows, process="dd"), 0, rows)
        self.assert_next_start_works(disk)

    def test_a_disk_that_stalls_does_not_stall_the_sampler(self):
        path = self.start_on_disk()
        self.board.run("fsfreeze --freeze /disk")
        try:
            before = self.await_seconds(1.2)
            after = self.await_seconds(2)
        finally:
            self.board.run("fsfreeze --unfreeze /disk")
        self.assertEqual(after["bytes"], before["bytes"])
        self.assertGreater(after["samples"], before["samples"])
        self.board.run("piprof stop")
        info = self.info(self.fetch(path))
        self.assertGreaterEqual(info["samples"], after["samples"])
        self.assertTrue(info["complete"])

    def test_a_removed_card_ends_the_recording_and_keeps_what_was_written(self):
        path = self.start_on_disk()
        before = self.await_seconds(2.5)
        device = self.board.run(f"cd {DISK_DRIVER}; echo virtio*").stdout.strip()
        self.board.run(f"echo {device} >{DISK_DRIVER}/unbind")
        try:
            status = self.await_status("the end", lambda status: status["state"] == "finished")
            self.assertRegex(status["error"], "PI_1_STREAM.dat.*card is still there")
            self.assert_refused(self.board.run("piprof start --dir /disk", status=1), "/disk")
        finally:
            self.board.run(f"umount /disk; echo {device} >{DISK_DRIVER}/bind")
        disk = self.board.mount_disk()
        self.assertGreater(self.info(self.fetch(path))["duration_s"], before["elapsed_s"] - 2)
        self.assert_next_start_works(disk)

    def test_steps_of_the_wall_clock_change_nothing(self):
        self.addCleanup(self.board.run, f"date -s @{self.board.run('date +%s').stdout.strip()}")
        before_s = self.board.uptime_s()
        recording = self.record_system(
            "date -s @2000000000; piprof mark ahead; sleep 1.2\n"
            "date -s @86400; piprof mark behind; sleep 1.2; piprof mark last",
            "--duration 10m --interval 10")
        elapsed_s = self.board.uptime_s() - before_s
        info = self.info(recording)
        marks = self.report(recording, "--view", "marks")
        self.assertEqual([mark["text"] for mark in marks], ["ahead", "behind", "last"])
        self.assertTrue(2.4 <= marks[2]["time_s"] <= info["duration_s"] <= elapsed_s, info)
        self.assertEqual((info["complete"], info["damaged_bytes"]), (True, 0))

    def test_a_fork_storm_is_named_while_a_cpu_comes_and_goes(self):
        recording = self.record_system(
            f"storm forks 150 & for round in 1 2 3; do\n"
            f"echo 0 >{CPU_1}; sleep 0.2; echo 1 >{CPU_1}; sleep 0.4; done; wait $!",
            "--interval 3")
        rows = self.report(recording, "--binary", "storm")
        for function in ("burn_forked", "burn_anew"):
            self.assertGreater(share(rows, function=function), 20, rows[:5])
        self.assertAlmostEqual(share(self.report(recording, "--by", "process")), 100, delta=0.5)
        self.assertTrue(self.info(recording)["complete"])

    def test_2000_threads_need_few_descriptors_in_a_whole_system_recording(self):
        crowd = self.board.spawn("mkfifo gate; exec storm threads 2000 <>gate")
        wait_for(crowd.output, "the threads", 120)
        done = self.board.run(f"ulimit -n 64; piprof start --pid {crowd.pid}", status=1)
        self.assert_refused(done, "ulimit -n", "whole system")

        self.board.run("ulimit -n 64; piprof start --interval 3; echo >gate")
        crowd.wait()
        self.board.run("piprof stop")
        rows = self.report(self.fetch(), "--by", "thread", "--function", "burn_thread")
        self.assertGreater(len({row["tid"] for row in rows}), 200)
        self.assertEqual({row["pid"] for row in rows}, {crowd.pid})
