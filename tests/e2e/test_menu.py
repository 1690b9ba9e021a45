"""The device menu in a real terminal. It records only processes that the test starts."""
import json
import os
import re
import signal

from menu_driver import MenuDriver
from support import PIPROF, Case, share, wait_for, workload
from terminal import Terminal


class MenuCase(Case):
    def setUp(self):
        super().setUp()
        self.settings_file = self.home / "config/piprof/settings.ini"
        self.addCleanup(self.piprof, "stop", status=None)

    def menu(self, *options, columns=40, lines=12, env=None):
        menu = MenuDriver(Terminal(self, PIPROF, *options, columns=columns, lines=lines, env=env))
        menu.expect("PI Profiler", "q Exit")
        return menu

    def stored(self):
        text = self.settings_file.read_text() if self.settings_file.exists() else ""
        return dict(re.findall(r"(?m)^([\w-]+) *= *(.*)$", text))

    def status(self):
        return json.loads(self.piprof("status", "--json").stdout)

    def spinner(self):
        """It runs at the lowest priority, so that the other tests keep their pace."""
        program = workload("spin.c")
        process = self.spawn("nice", "-n", "19", program, 10**6)
        wait_for(lambda: os.readlink(f"/proc/{process.pid}/exe") == str(program), "the workload")
        return process


class Settings(MenuCase):
    def test_edits_are_stored_and_a_new_menu_shows_them(self):
        menu = self.menu()
        menu.expect("Ready", "PI_1_STREAM.dat", "whole system, every 1 ms")
        menu.choose("Tracing options", "Interval")
        menu.press("2", "5", "Enter")  # typing replaces the value that was there
        menu.expect("Tracing options")
        menu.choose("Dynamic binaries")
        menu.back()
        menu.choose("Advanced options", "Sampler")
        menu.press("F10")
        menu.expect("[exit 0]")
        self.assertEqual(self.stored(), {"interval": "25", "binaries": "off", "sampler": "perf"})
        self.menu().expect("every 25 ms", "addresses only")

    def test_every_setting_has_a_row(self):
        menu = self.menu(columns=100, lines=50)
        options = {"pid", "process", "launch"}  # the target's page
        for page in ("Tracing options", "Output settings", "Advanced options"):
            menu.choose(page)
            for label in re.findall(r"(?m)^ [ >] (\S.*?)  ", menu.settled_screen()):
                menu.point_at(label)
                options.update(re.findall(r"\(--([\w-]+)\)", menu.screen()))
            menu.back()
        self.assertEqual(options,
                         set(re.findall(r"(?m)^([\w-]+) *=", self.piprof("settings").stdout)))

    def test_a_bad_value_is_explained_and_changes_nothing(self):
        menu = self.menu()
        menu.choose("Tracing options", "Interval")
        for text in ("0", "10001", "x"):
            menu.answer(text)
            menu.expect(f"'{text}' is not valid", "10000")
        menu.back()
        self.assertRegex(menu.expect("Tracing options"), r"Interval \(ms\) +1\n")
        self.assertEqual(self.stored(), {})

    def test_d_gives_a_setting_its_default_and_options_are_not_stored(self):
        self.piprof("set", "prefix", "mine_#_")
        menu = self.menu("--interval", "7")
        menu.expect("mine_1_STREAM.dat", "every 7 ms")
        menu.choose("Output settings")
        menu.expect("d Default")
        menu.press("d", "q")
        menu.expect("PI_1_STREAM.dat")
        self.assertNotIn("interval", self.stored())
        self.assertEqual(self.stored().get("prefix", "PI_#_"), "PI_#_")

    def test_the_prefix_previews_the_next_name(self):
        (self.dir / "camera_41_STREAM.dat").touch()
        menu = self.menu()
        menu.choose("Output settings", "File prefix")
        menu.expect("Next file: PI_1_STREAM.dat")
        menu.type("camera#_")
        menu.expect("Next file: camera1_STREAM.dat", absent=["19"])
        menu.press("Left", "Left", "_")
        menu.expect("Next file: camera_42_STREAM.dat", "19 characters")
        menu.type("/")
        menu.expect("'/'", absent=["Next file"])
        menu.press("BSpace", "Enter", "q")
        menu.expect("PI Profiler", "camera_42_STREAM.dat")

    def test_a_list_gains_changes_and_loses_items(self):
        menu = self.menu()
        menu.choose("Advanced options", "Own counters", "Add")
        menu.answer("nonsense")
        menu.expect("is not valid")
        menu.answer("a=/one")
        menu.expect("Esc Back")
        for row, text in (("Add", "b=/two"), ("Add", "c=/three"), ("b=/two", "b=/2")):
            menu.set(row, text)
        menu.press("Home", "d", "Escape")
        menu.expect("b=/2, c=/three")
        self.assertEqual(re.findall(r"counter = (.*)", self.settings_file.read_text()),
                         ["b=/2", "c=/three"])

    def test_a_change_that_cannot_be_stored_still_holds(self):
        menu = self.menu()
        (self.home / "config").write_text("a file where the folder should be")
        menu.choose("Tracing options", "Interval")
        menu.answer("9")
        menu.expect("Not saved", "holds until you exit")
        menu.press("Enter", "q")
        menu.expect("every 9 ms")

    def test_a_preset_sets_the_traces_and_keeps_changes_to_them(self):
        self.piprof("set", "power", "on")
        menu = self.menu()
        menu.choose("Tracing options", "Preset", "Thread priority")
        menu.back()
        menu.expect("binaries calls priority")
        self.assertEqual(self.stored(), {"power": "on", "preset": "snapshot",
                                         "preset-snapshot": "binaries calls priority"})
        menu = self.menu()
        menu.expect("binaries calls priority")
        menu.choose("Tracing options")
        menu.choose("Preset")
        menu.expect("memory", "Launch a command")
        menu.press("d", "q")
        menu.expect("binaries power")

    def test_a_launched_command_is_recorded_to_its_end(self):
        menu = self.menu()
        menu.choose("Tracing options", "Target", "Launch a command")
        (self.dir / "burn").symlink_to(workload("burner.c"))
        menu.answer("./burn 200")
        menu.expect("Tracing options", "launch ./burn 200")
        menu.press("s")
        menu.expect("Finished", "PI_1_STREAM.dat")
        self.assertGreater(share(self.report("PI_1_STREAM.dat"), function="burn"), 70)
        menu.choose("Tracing options", "Target", "Whole system")
        menu.expect("whole system")
        self.assertFalse(self.stored()["launch"].strip('"'))

    def test_a_launched_command_that_fails_is_pointed_out(self):
        menu = self.menu("--launch", "exit 3;")
        menu.press("s")
        menu.expect("Finished", "The command failed")
        menu.press("i")
        menu.expect("ended with status 3")

    def test_a_target_by_name_is_stored_and_the_whole_system_clears_it(self):
        menu = self.menu()
        menu.choose("Tracing options", "Target", "By name")
        menu.answer("camera")
        menu.expect("Tracing options", "camera")
        self.assertEqual(self.stored().get("process"), "camera")
        menu.choose("Target", "Whole system")
        menu.expect("Tracing options", "whole system")
        self.assertEqual(self.stored().get("process", "").strip('"'), "")


class Screens(MenuCase):
    def test_it_runs_in_ascii_with_no_description_of_the_terminal(self):
        menu = self.menu(env={"TERM": "no-such-terminal", "LC_ALL": "C"})
        screen = menu.expect("> Start", "Recordings", "-" * 38, "? Help")
        self.assertTrue(screen.isascii(), screen)
        menu.choose("Tracing options")
        menu.expect("Interval")

    def test_every_page_survives_any_size(self):
        (self.dir / "PI_1_STREAM.dat").touch()
        menu = self.menu()
        for labels, text in [((), "Recordings"), (("Output settings", "File prefix"), "Next file"),
                             (("Recordings",), "1 file"), (("Tracing options", "Target"), "Whole")]:
            menu.choose(*labels)
            menu.expect(text)
            for columns, lines in ((1, 1), (7, 5), (200, 60), (40, 12)):
                menu.resize(columns, lines)
                menu.expect(*(["─" * (columns - 2), text] if columns >= 40 else []))
            for _ in labels:
                menu.back()

    def test_help_explains_the_row_and_scrolls_through_the_keys(self):
        menu = self.menu()
        menu.choose("Tracing options")
        menu.press("Down", "Down", "?")
        menu.expect("Help", "(--interval)", "Start or stop")
        menu.press("End")
        menu.expect("Settings are saved", absent=["Start or stop"])
        menu.press("q")
        menu.expect("> Interval")

    def test_recordings_are_listed_and_deleted_only_after_a_question(self):
        for age, name in enumerate(["new_STREAM.dat", "\x1b[31mold_STREAM.dat", "notes.txt"]):
            (self.dir / name).write_bytes(bytes(2048))
            os.utime(self.dir / name, (1000 - age, 1000 - age))
        menu = self.menu()
        menu.choose("Recordings")
        menu.expect("2 files, 4.0 KB", "> new_STREAM.dat", "?[31mold_STREAM.dat", absent=["notes"])
        menu.step("d")
        menu.choose("Keep it")
        menu.step("Down")
        menu.step("d")
        menu.choose("Delete it")
        menu.expect("1 file, 2.0 KB")
        self.assertEqual(sorted(os.listdir(self.dir)), ["new_STREAM.dat", "notes.txt"])

    def test_without_a_terminal_it_names_the_commands(self):
        self.assert_refused(self.piprof(status=None), "terminal", "piprof run")


class Recording(MenuCase):
    def start(self, *options, **size):
        """Starts sampling a process of this test's own."""
        self.target = self.spinner()
        menu = self.menu("--pid", self.target.pid, *options, **size)
        menu.expect(f"spin ({self.target.pid})")
        menu.press("s")
        return menu

    def test_a_picked_process_is_recorded_with_the_settings_locked(self):
        other, target = self.spinner(), self.spinner()
        menu = self.menu("--pid", other.pid)
        menu.choose("Tracing options", "Target")
        menu.type(f"/{target.pid}")
        menu.expect("> spin", absent=["Whole system"])
        menu.step("Enter")
        menu.expect(f"spin ({target.pid})")
        other.kill()
        menu.press("s")
        menu.expect("Sampling", "PI_1_STREAM.dat", "0 lost", "cost", "CPU", "(locked)")
        menu.choose("Tracing options", "Interval")
        menu.expect("Locked while sampling")
        menu.step("q")
        menu.choose("Recordings")
        menu.press("d")
        menu.expect("(recording)", "being written")
        wait_for(lambda: self.status()["samples"] > 0, "samples")
        menu.press("s")
        menu.expect("Finished", "piview PI_1_STREAM.dat", absent=["(locked)"])
        menu.press("q")
        menu.expect("[exit 0]", "samples")
        rows = self.report("PI_1_STREAM.dat", "--by", "process")
        self.assertGreater(share(rows, pid=target.pid), 99.9)
        self.assertEqual(self.stored(), {})

    def test_sampling_outlives_an_exit_and_a_dropped_login(self):
        menu = self.start("--interval", "5")
        menu.expect("Sampling")
        menu.step("q")
        menu.choose("Leave it sampling")
        menu.expect("[exit 0]", "goes on")
        self.menu().close()
        menu = self.menu(columns=80, lines=24)
        menu.expect("Sampling", f"spin ({self.target.pid}), every 5 ms", "100%")
        menu.step("q")
        menu.choose("Stop it")
        menu.expect("[exit 0]", "piview")
        self.assertTrue(self.info("PI_1_STREAM.dat")["complete"])

    def test_a_recording_that_ends_by_itself_is_shown_as_finished(self):
        self.start("--duration", "300ms").expect("Finished", "> Start")

    def test_a_start_that_fails_says_why(self):
        menu = self.start("--dir", "gone")
        menu.expect("Cannot start", "gone")
        menu.press("Enter")
        menu.expect("> Start", absent=["Sampling"])

    def test_a_recorder_that_is_killed_is_reported(self):
        menu = self.start()
        menu.expect("Sampling")
        os.kill(self.status()["recorder_pid"], signal.SIGKILL)
        menu.expect("It ended early", "killed")
