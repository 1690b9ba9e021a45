"""The settings file as people type and save it, and the commands that show and change it."""
import os
import re
import resource
import signal
import unittest

from support import PIPROF, ROOT, Case

CLEAN = """\
interval = 10
calls = on
binaries = off
prefix = CAM_#_
dir = /data/my café
duration = 1500ms
max-size = 20M
memory-interval = 2000
counter = fan=/sys/fan
counter = queue=/run/queue
sampler = perf
"""
TYPED = """\
; my board
[piprof]  # the only section

\tINTERVAL=10 ms
--calls : Yes ; for now
[more] Binaries = FALSE #too big
prefix = 'CAM_#_'  # it's mine
dir\u00a0=\u00a0\u201c/data/my café\u201d
duration = 1.5 s
Max Size = 20 MB
memory_interval = 1
memory_interval = 2s
counter = "fan=/sys/fan"
counter=queue=/run/queue   # second
counter = fan=/sys/fan
sampler = Perf"""


class SettingsCase(Case):
    def setUp(self):
        super().setUp()
        self.file = self.home / "config/piprof/settings.ini"

    def write(self, content):
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def changed(self, *options):
        """The lines of `piprof settings` that differ from the defaults."""
        defaults = self.piprof("settings", "--config", "/dev/null").stdout.splitlines()
        return [line for line in self.piprof("settings", *options).stdout.splitlines()
                if line not in defaults]


class Reading(SettingsCase):
    def test_a_file_reads_the_same_however_it_was_typed_and_saved(self):
        for text in (CLEAN, TYPED):
            for ending, encoding in [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-8"),
                                     ("\r\n", "utf-16"), ("\n", "utf-16-be")]:
                self.write(text.replace("\n", ending).encode(encoding))
                self.assertCountEqual(self.changed(), CLEAN.splitlines(), (ending, encoding))

    def test_anything_else_is_named_with_its_line(self):
        for line, phrase in [("intreval = 5", "no setting 'intreval'"),
                             ("calls", "has no '='"),
                             ("calls = maybe", "give on or off"),
                             ("interval = 0", "from 1 to 10000"),
                             ("interval = 1,000", "from 1 to 10000"),
                             ("interval = 1\0" + "000", "zero byte"),
                             ("\0" * 64, "zero byte"),
                             ("interval =", "from 1 to 10000"),
                             ("duration = soon", "250ms, 5s or 2m"),
                             ("sampler = fast", "auto perf ptrace"),
                             ("counter = fan", "NAME=FILE"),
                             ("pid = 4;5", "412,587"),
                             ('dir = "/data', "no closing quote"),
                             ("prefix = take #_", "put the value in quotes"),
                             ("dir = /data/take #2", "put the value in quotes"),
                             ("dir = " + "x" * 2000, "at most 1023 bytes"),
                             ("\x1b[2J = 1", "no setting '?[2J'")]:
            self.write(f"# fine\r\n\r\n{line}\r\ncalls = on\r\n")
            done = self.piprof("run", "--", "touch", "ran", status=2)
            self.assert_refused(done, str(self.file), "line 3", phrase)
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_a_tilde_is_the_home_folder_in_paths_only(self):
        self.write("dir = ~\nlog = ~/a\nlog = ~b/~/c\ncounter = ~=~/n\nprocess = ~\n")
        self.assertCountEqual(self.changed(), [f"dir = {self.home}", f"log = {self.home}/a",
                                               "log = ~b/~/c", f"counter = ~={self.home}/n",
                                               "process = ~"])

    def test_a_list_has_each_item_once_however_it_was_given(self):
        self.assertEqual(self.changed("--log", "~/a\nb\nb", "--log", "~/a"),
                         [f"log = {self.home}/a", "log = b"])

    def test_an_option_overrules_the_file_for_its_own_call(self):
        content = "interval = 10\ncalls = on\nprefix = a_#_\nlog = one\nprocess = camera\n"
        self.write(content)
        self.assertCountEqual(
            self.changed("--interval=20", "--no-calls", "--log", "two", "--log=3", "--pid", "7"),
            ["interval = 20", "prefix = a_#_", "log = two", "log = 3", "pid = 7"])
        recording = self.record("true", options=["--interval", "20"])
        self.assertEqual(recording.name, "a_1_STREAM.dat")
        self.assertEqual(self.info(recording)["interval_ms"], 20)
        self.assertEqual(self.file.read_text(), content)

    def test_config_names_another_file(self):
        self.write("calls = on\n")
        self.piprof("set", "--config", "other.ini", "interval", "5")
        self.assertEqual(self.changed("--config", "other.ini"), ["interval = 5"])
        self.assertEqual(self.changed(), ["calls = on"])
        os.mkfifo(self.dir / "pipe")
        (self.dir / "huge").write_text("#\n" * 600000)
        for name, phrase in [("absent", "No such file"), (".", "Is a directory"),
                             ("pipe", "not a regular file"), ("huge", "at most 1 MB")]:
            self.assert_refused(self.piprof("settings", "--config", name, status=2), phrase)

    def test_the_file_is_under_home_without_xdg(self):
        del self.env["XDG_CONFIG_HOME"]
        self.piprof("set", "calls", "yes")
        self.assertEqual((self.home / ".config/piprof/settings.ini").read_text(), "calls = on\n")

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a file away")
    def test_root_takes_no_settings_that_a_stranger_controls(self):
        self.write("calls = on\n")
        for owner, mode in [(54321, 0o644), (0, 0o666)]:
            os.chown(self.file, owner, 0)
            self.file.chmod(mode)
            self.assert_refused(self.piprof("settings", status=2), "changed by another user")


class Writing(SettingsCase):
    def test_set_changes_one_line_and_keeps_the_rest(self):
        self.write("# mine\nINTERVAL=5 ; fast\ncalls = maybe\npid = 7\ninterval = 6\nlog = a")
        self.file.chmod(0o640)
        self.piprof("set", "Interval", "2s")
        self.piprof("set", "calls", "true")
        self.piprof("set", "process", "camera")
        self.piprof("set", "log", "b", "c")
        self.assertEqual(self.file.read_text(), "# mine\ninterval = 2000  ; fast\ncalls = on\n"
                                                "log = b\nlog = c\nprocess = camera\n")
        self.assertEqual(self.file.stat().st_mode & 0o777, 0o640)
        self.piprof("set", "log", "")
        self.assertCountEqual(self.changed(), ["interval = 2000", "calls = on", "process = camera"])

    def test_any_text_reads_back_as_it_was_set(self):
        for text in ["#_", "take #2", "a ; b", "# a", " a ", '"a"', "it's", "a\" #'", "a=b:c"]:
            self.write('prefix = "old" #1 choice\n')
            self.piprof("set", "prefix", text)
            self.assertEqual(self.record("true").name, text.replace("#", "1") + "STREAM.dat")

    def test_what_settings_prints_is_a_settings_file(self):
        self.write(TYPED)
        shown = self.piprof("settings", "--process", "a # b").stdout
        self.write(shown)
        self.assertEqual(self.piprof("settings").stdout, shown)

    def test_a_bad_value_or_a_failed_write_leaves_the_file_whole(self):
        def fill_the_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))

        self.write(CLEAN)
        self.assert_refused(self.piprof("set", "interval", "0", status=2), "from 1 to 10000")
        self.assert_refused(self.piprof("set", "colour", "on", status=2), "no setting 'colour'")
        self.assert_refused(self.piprof("set", "dir", "a", "b", status=2), "takes one value")
        self.assert_refused(self.piprof("set", "dir", "a\ncalls = off", status=2), "line break")
        self.assert_refused(self.piprof("set", "calls", "off", status=1, preexec_fn=fill_the_disk),
                            "cannot write")
        self.assertEqual(self.file.read_text(), CLEAN)
        self.assertEqual(list(self.file.parent.iterdir()), [self.file])

    def test_writers_at_once_lose_nothing_and_a_reader_keeps_the_old_file(self):
        names = ["calls", "memory", "priority", "power", "buttons", "counters", "key-names"]
        self.write("interval = 5\n")
        with self.file.open() as reader:
            for writer in [self.spawn(PIPROF, "set", name, "on") for name in names]:
                self.assertEqual(writer.wait(), 0)
            self.assertEqual(reader.read(), "interval = 5\n")
        self.assertCountEqual(self.changed(), ["interval = 5", *(f"{name} = on" for name in names)])

    def test_a_link_to_the_file_stays_a_link(self):
        kept = self.dir / "dotfile"
        kept.write_text("calls = on\n")
        self.file.parent.mkdir(parents=True)
        self.file.symlink_to(kept)
        self.piprof("set", "interval", "5")
        self.assertTrue(self.file.is_symlink())
        self.assertEqual(kept.read_text(), "calls = on\ninterval = 5\n")


class Manual(Case):
    def test_the_manual_the_help_and_the_table_agree(self):
        defaults = dict(re.findall(r"(?m)^([\w-]+) = ?(.*)$", self.piprof("settings").stdout))
        options = dict(re.findall(r"(?m)^  --([\w-]+) (\S*)",
                                  self.piprof("run", "--help").stdout.partition("General:")[0]))
        rows = re.findall(r"(?m)^\| `([\w-]+)` \|([^|]*)\|([^|]*)\| \S",
                          (ROOT / "docs/settings.md").read_text())
        self.assertCountEqual(options, defaults)
        self.assertEqual({name: (value.strip(" `"), default.strip(" `"))
                          for name, value, default in rows},
                         {name: (options[name] or "switch", defaults[name]) for name in defaults},
                         "docs/settings.md needs a row for each setting")
