"""A recording's life: its file, its control, its end, and what the user got wrong."""
import json
import os
import shutil
import signal
import stat
import subprocess
import unittest

from support import PIPROF, Case, share, wait_for, workload


class RecordingCase(Case):
    def setUp(self):
        super().setUp()
        self.addCleanup(self.piprof, "stop", status=None)

    def names(self):
        return sorted(path.name for path in self.dir.iterdir())

    def status(self):
        return json.loads(self.piprof("status", "--json").stdout)

    def spinner(self):
        return self.spawn(workload("burner.c"), 60000)

    def await_status(self, what, condition):
        return wait_for(lambda: condition(status := self.status()) and status, what)


class Files(RecordingCase):
    def test_the_number_is_one_more_than_the_highest(self):
        self.assertEqual(self.record("true").name, "PI_1_STREAM.dat")
        self.assertEqual(self.record("true").name, "PI_2_STREAM.dat")
        for name in ("PI_099_STREAM.dat", "PI_x500_STREAM.dat", "other_700_STREAM.dat"):
            (self.dir / name).touch()
        self.assertEqual(self.record("true").name, "PI_100_STREAM.dat")
        self.assertEqual(self.record("true", options=["--prefix", "#"]).name, "1STREAM.dat")

    def test_recorders_that_start_at_once_get_a_file_each(self):
        runs = [self.spawn(PIPROF, "run", "--", "true", stderr=subprocess.DEVNULL)
                for _ in range(8)]
        self.assertEqual([run.wait(60) for run in runs], [0] * 8)
        self.assertEqual(self.names(), [f"PI_{number}_STREAM.dat" for number in range(1, 9)])
        self.assertTrue(all(self.info(name)["complete"] for name in self.names()))

    def test_a_fixed_name_is_overwritten_but_not_by_a_start_that_fails(self):
        old = self.dir / "same_STREAM.dat"
        old.write_text("old")
        self.piprof("run", "--prefix", "same_", "--", "no-such-command", status=1)
        self.piprof("start", "--prefix", "same_", "--pid", 2 ** 30, status=1)
        self.assertEqual((self.names(), old.read_text()), ([old.name], "old"))
        self.piprof("run", "--prefix", "same_", "--", "true")
        self.assertEqual(self.names(), [old.name])
        self.assertTrue(self.info(old)["complete"])

    def test_files_are_private_whatever_the_umask(self):
        self.piprof("run", "--", "true", umask=0)
        self.assertEqual(stat.S_IMODE((self.dir / "PI_1_STREAM.dat").stat().st_mode), 0o600)

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a file away")
    def test_under_sudo_the_file_is_the_calling_user_s(self):
        self.env.update(SUDO_UID="1234", SUDO_GID="4321")
        status = self.record("true").stat()
        self.assertEqual((status.st_uid, status.st_gid), (1234, 4321))

    def test_a_link_at_the_name_is_not_followed(self):
        victim = self.home / "victim"
        victim.write_text("precious")
        (self.dir / "same_STREAM.dat").symlink_to(victim)
        (self.dir / "PI_1_STREAM.dat").symlink_to(self.home / "absent")
        self.assert_refused(self.piprof("run", "--prefix", "same_", "--", "true", status=1),
                            "symbolic link")
        self.assertEqual(self.record("true").name, "PI_2_STREAM.dat")
        self.assertEqual(victim.read_text(), "precious")
        self.assertFalse((self.home / "absent").exists())

    def test_a_file_that_cannot_grow_ends_the_recording_and_keeps_its_frames(self):
        done = self.command("sh", "-c", f"ulimit -f 4; exec {PIPROF} start --foreground --pid "
                                        f"{self.spinner().pid}", status=1)
        self.assertIn("what was written is kept", done.stderr)
        info = self.info("PI_1_STREAM.dat")
        self.assertGreater(info["samples"], 0)
        self.assertEqual((info["complete"], info["damaged_bytes"]), (False, 0))

    def test_a_deleted_file_ends_the_recording_with_a_message(self):
        self.piprof("start", "--pid", self.spinner().pid)
        (self.dir / "PI_1_STREAM.dat").unlink()
        status = self.await_status("the end", lambda status: status["state"] == "finished")
        self.assertIn("deleted", status["error"])
        self.assert_refused(self.piprof("stop", status=1), "deleted")


class Control(RecordingCase):
    def test_start_status_stop(self):
        self.assertEqual(self.status()["state"], "ready")
        pid = self.spinner().pid
        self.piprof("start", "--pid", pid)
        status = self.await_status("samples", lambda status: status["samples"] > 100)
        self.assertEqual((status["state"], status["file"]),
                         ("sampling", str(self.dir / "PI_1_STREAM.dat")))
        self.assert_refused(self.piprof("start", "--pid", pid, status=1), "already", "piprof stop")
        self.record("true")

        summary = self.piprof("stop").stderr
        info = self.info("PI_1_STREAM.dat")
        self.assertTrue(info["complete"])
        for phrase in (f"{info['samples']:,} samples", "B, ", " lost", "piview PI_1_STREAM.dat"):
            self.assertIn(phrase, summary)
        self.assertEqual(self.status()["state"], "finished")
        self.assertGreater(share(self.report("PI_1_STREAM.dat"), function="burn"), 80)

    def test_a_duration_ends_it(self):
        self.piprof("start", "--pid", self.spinner().pid, "--duration", "400ms")
        self.await_status("the end", lambda status: status["state"] == "finished")
        info = self.info("PI_1_STREAM.dat")
        self.assertTrue(info["complete"])
        self.assertGreaterEqual(info["duration_s"], 0.4)

    def test_only_the_owner_can_reach_the_socket(self):
        self.piprof("start", "--pid", self.spinner().pid)
        folder = self.home / "run" / "piprof"
        self.assertEqual(stat.S_IMODE(folder.stat().st_mode), 0o700)
        self.assertEqual(stat.S_IMODE((folder / "control").stat().st_mode), 0o600)
        folder.chmod(0o755)
        self.assert_refused(self.piprof("status", status=1), "not a private folder")
        folder.chmod(0o700)

    def test_the_engine_can_be_reached_after_its_folder_was_cleared(self):
        self.piprof("start", "--pid", self.spinner().pid)
        shutil.rmtree(self.home / "run" / "piprof")
        self.await_status("the socket", lambda status: status["state"] == "sampling")
        self.piprof("stop")

    def test_a_killed_engine_leaves_its_frames_and_the_next_start_works(self):
        pid = self.spinner().pid
        self.piprof("start", "--pid", pid)
        status = self.await_status("time", lambda status: status["elapsed_s"] > 2.5)
        os.kill(status["recorder_pid"], signal.SIGKILL)
        self.await_status("the end", lambda status: "killed" in (status["error"] or ""))
        info = self.info("PI_1_STREAM.dat")
        self.assertFalse(info["complete"])
        self.assertGreater(info["duration_s"], status["elapsed_s"] - 2)
        self.piprof("start", "--pid", pid)

    def test_a_named_process_is_waited_for(self):
        name = f"waited-for-{os.getpid()}-long-name"
        shutil.copy(workload("burner.c"), self.home / name)
        self.assertIn("waiting", self.piprof("start", "--process", name).stderr)
        self.assertEqual(self.status()["state"], "initializing")
        late = self.spawn(self.home / name, 60000)
        self.await_status("samples", lambda status: status["samples"] > 100)
        late.kill()
        self.await_status("the end", lambda status: status["state"] == "finished")
        self.assertGreater(share(self.report("PI_1_STREAM.dat"), function="burn"), 80)

    def test_a_mark_reaches_a_run(self):
        recording = self.record(PIPROF, "mark", "half", "way")
        marks = self.report(recording, "--view", "marks")
        self.assertEqual([mark["text"] for mark in marks], ["half way"])


class Running(RecordingCase):
    def test_the_command_keeps_its_status_and_its_streams(self):
        done = self.piprof("run", "sh", "-c", "cat; exit 7", input="in", status=7)
        self.assertEqual(done.stdout, "in")
        self.piprof("run", "--", "sh", "-c", "kill -TERM $$", status=128 + signal.SIGTERM)

    def test_the_command_inherits_nothing_of_the_recorder(self):
        script = "ulimit -n; grep -E 'Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd"
        self.assertEqual(self.piprof("run", "--", "sh", "-c", script).stdout,
                         self.command("sh", "-c", script).stdout)

    def test_signals_finish_the_file_and_reach_the_command(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            with self.subTest(number.name):
                run = self.spawn(PIPROF, "run", "--prefix", number.name, "--", "sh", "-c",
                                 "echo; exec sleep 60", stdout=subprocess.PIPE,
                                 stderr=subprocess.DEVNULL,
                                 preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
                run.stdout.readline()
                run.send_signal(number)
                self.assertEqual(run.wait(30), 128 + number)
                self.assertTrue(self.info(f"{number.name}STREAM.dat")["complete"])


class BadInput(RecordingCase):
    def test_a_bad_setting_is_named_with_its_remedy(self):
        for option, value, remedy in [
                ("interval", "0", "1 to 10000"), ("interval", "10001", "1 to 10000"),
                ("interval", "x", "1 to 10000"), ("interval", "1.5", "1 to 10000"),
                ("interval", "-1", "1 to 10000"), ("interval", "4294967297", "1 to 10000"),
                ("prefix", "a/b", "--dir"), ("prefix", "#_#", "keep one"),
                ("duration", "soon", "5s"), ("sampler", "magic", "perf")]:
            with self.subTest(option=option, value=value):
                done = self.piprof("run", f"--{option}", value, "--", "true", status=2)
                self.assert_refused(done, option, value, remedy)
        self.assertEqual(self.names(), [])

    def test_a_value_with_quotes_is_stored_as_it_is_or_refused(self):
        self.piprof("set", "process", "a' ;b")
        self.assert_refused(self.piprof("set", "process", "a\" ;b' ;c", status=2), "quote")
        self.assertIn("process = \"a' ;b\"", self.piprof("settings").stdout)

    def test_wrong_usage(self):
        for words, phrase in [(["run"], "COMMAND"), (["run", "--interval"], "needs a value"),
                              (["run", "--colour", "true"], "--colour"), (["fly"], "fly"),
                              (["stop", "now"], "now"), (["start", "--pid", "x"], "pid 'x'"),
                              (["start", "--pid", ""], "empty"),
                              (["run", "--pid", "1", "true"], "piprof start")]:
            with self.subTest(words):
                self.assert_refused(self.piprof(*words, status=2), phrase)

    def test_what_is_missing_is_named(self):
        for words, phrases in [(["run", "--dir", "absent", "true"], ["absent", "create it"]),
                               (["run", "no-such-command"], ["no-such-command", "PATH"]),
                               (["start", "--pid", 2 ** 30], [str(2 ** 30), "ps"]),
                               (["stop"], ["piprof start"]), (["mark", "x"], ["piprof start"])]:
            with self.subTest(words):
                self.assert_refused(self.piprof(*words, status=1), *phrases)
        self.assertEqual(self.names(), [])

    def test_every_command_has_help(self):
        overview = self.piprof("--help").stdout
        for command in ("run", "start", "stop", "status", "mark", "set", "settings"):
            self.assertIn(f"piprof {command}", overview)
            self.assertIn(f"piprof {command}", self.piprof(command, "--help").stdout)
        self.assertRegex(self.piprof("--version").stdout, r"^piprof \d+\.\d+\.\d+\n$")
