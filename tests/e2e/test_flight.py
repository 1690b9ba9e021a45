"""The flight recorder, and the size limit of unattended recordings."""
import os
import shutil
import subprocess

from menu_driver import MenuDriver
from port_support import PortCase, Receiver
from support import PIPROF, share, wait_for
from terminal import Terminal


class Snapshots(PortCase):
    def marks(self, recording):
        return [row["text"] for row in self.report(recording, "--view", "marks")]

    def test_only_the_latest_stretch_is_written_when_asked_and_at_the_stop(self):
        self.piprof("start", "--keep", "1s", "--pid", self.worker().pid)
        self.piprof("mark", "old")
        marked_s = self.status()["elapsed_s"]
        self.await_time(marked_s + 2.1)
        self.assertEqual(self.names(), [])
        self.piprof("mark", "new")
        said = self.piprof("snapshot").stderr
        self.assertEqual((self.status()["state"], self.status()["snapshots"]), ("sampling", 1))
        self.piprof("mark", "last")
        said_last = self.piprof("stop").stderr

        for name, told in (("PI_1_STREAM.dat", said), ("PI_2_STREAM.dat", said_last)):
            info = self.assert_whole(name, told)
            self.assertEqual(info["lost_samples"], 0)
            self.assertTrue(1 <= info["duration_s"] < 3, info["duration_s"])
            self.assertGreater(share(self.report(name), function="burn"), 10)
        self.assertEqual(self.marks("PI_1_STREAM.dat"), ["new"])
        self.assertEqual(self.marks("PI_2_STREAM.dat")[-1], "last")
        self.assertEqual(self.status()["samples"], info["samples"])

    def test_a_command_can_ask_for_its_own_snapshots_many_at_once(self):
        ask = f"'{PIPROF}' snapshot"
        done = self.piprof("run", "--keep", "1m", "--", "sh", "-c",
                           f"{ask} & {ask} & {ask} && wait; '{self.burner}' 100; exit 3", status=3)
        self.assertIn(len(self.names()), (2, 3, 4))
        counts = [self.assert_whole(name, done.stderr)["samples"] for name in self.names()]
        self.assertGreater(counts[-1], counts[-2] + 50)

    def test_a_snapshot_that_fails_says_why_and_the_next_one_works(self):
        folder = self.dir / "card"
        folder.mkdir()
        self.piprof("start", "--keep", "30", "--dir", folder, "--pid", self.worker().pid)
        self.piprof("mark", "kept")
        shutil.rmtree(folder)
        self.assert_refused(self.piprof("snapshot", status=1), "no snapshot was written", "card")
        folder.mkdir()
        self.piprof("snapshot")
        self.assertEqual(self.marks(folder / "PI_1_STREAM.dat"), ["kept"])

    def test_snapshots_go_to_a_port_and_find_a_new_receiver(self):
        first = Receiver(self, "tcp:0", "--once")
        port = first.listening()
        self.piprof("start", "--keep", "30", "--port", port, "--pid", self.worker().pid)
        said = self.piprof("snapshot").stderr
        self.assertEqual(first.process.wait(60), 0)
        self.assert_whole(first.saved(), said)
        self.assert_refused(self.piprof("snapshot", status=1), "cannot connect")

        second = Receiver(self, port)
        second.listening()
        for number, command in enumerate(("snapshot", "stop"), 1):
            said = self.piprof(command).stderr
            self.assert_whole(second.saved(number), said)
        self.assertEqual(self.names(), [])

    def test_the_menu_has_a_key(self):
        menu = MenuDriver(Terminal(self, PIPROF, "--keep", "30s", "--pid", self.worker().pid,
                                   columns=40, lines=12))
        menu.expect("Ready")
        menu.press("s")
        menu.expect("Sampling", "Last 30 s, 0 saved", "w Snapshot")
        menu.press("w")
        menu.expect("Wrote PI_1_STREAM.dat", "1 saved")
        menu.press("s")
        menu.expect("Finished", "piview PI_2_STREAM.dat")
        self.assert_whole("PI_1_STREAM.dat")

    def test_mistakes_are_refused(self):
        self.assert_refused(self.piprof("snapshot", status=1), "--keep")
        for options, phrase in ((["--snapshot-on", "load>50"], "--keep"),
                                (["--keep", "5", "--snapshot-on", "KEY_NONESUCH"], "KEY_F5"),
                                (["--keep", "5", "--snapshot-on", "KEY_A"], "--key-names")):
            self.assert_refused(self.piprof("run", *options, "--", "true", status=2), phrase)
        self.assert_refused(self.piprof("run", "--keep", "5", "--dir", "absent", "--", "touch", "x",
                                        status=1), "absent")
        self.assertEqual(self.names(), [])


class Unattended(PortCase):
    def test_a_rise_of_the_load_writes_one_snapshot(self):
        shell = self.spawn("sh", "-c", 'echo; read -r line; eval "$line"; read -r line',
                           stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        shell.stdout.readline()  # its own start would be a load
        self.piprof("start", "--keep", "30", "--snapshot-on", "load>0", "--pid", shell.pid)
        self.await_time(1.1)
        self.assertEqual(self.names(), [])
        burners = f"'{self.burner}' 1500 & " * max(1, (os.cpu_count() or 1) // 32)
        shell.stdin.write(f"{burners}\n".encode())
        shell.stdin.flush()
        wait_for(lambda: self.status()["snapshots"], "the snapshot")
        self.await_time(self.status()["elapsed_s"] + 1.1)
        self.assertEqual(self.names(), ["PI_1_STREAM.dat"])
        self.assertIn("load rose above 0%", self.piview("info", "PI_1_STREAM.dat").stdout)
        self.assertGreater(share(self.report("PI_1_STREAM.dat"), function="burn"), 50)

    def test_the_size_limit_holds_for_a_file_and_for_all_snapshots_together(self):
        for folder, options in (("file", []), ("snapshots", ["--keep", "30"])):
            with self.subTest(folder):
                (self.dir / folder).mkdir()
                self.piprof("start", "--max-size", "16K", "--dir", folder, *options,
                            "--pid", self.worker().pid)

                def has_ended():
                    self.piprof("mark", os.urandom(400).hex(), status=None)
                    self.piprof("snapshot", status=None)
                    return self.status()["state"] == "finished"

                wait_for(has_ended, "the size limit")
                self.assertEqual(self.status()["reason"], "it reached its size limit")
                files = list((self.dir / folder).iterdir())
                self.assertLessEqual(sum(file.stat().st_size for file in files), 16 * 1024)
                self.assertEqual({self.info(file)["complete"] for file in files}, {True})
