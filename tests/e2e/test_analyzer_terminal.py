"""The analyzer on every kind of terminal, on every way out, and under random input."""
import os
import random
import re
import shlex
import signal
import subprocess

from analyzer_driver import Analyzer, AnalyzerCase
from support import DATA, PIVIEW, wait_for
from terminal import Terminal

COLOUR = re.compile(r"\x1b\[(?:\d+;)*[34][0-8]")


class Terminals(AnalyzerCase):
    def test_colours_follow_the_terminal(self):
        self.scene()
        for env, basic, rich in [({"TERM": "xterm-256color"}, True, True),
                                 ({"TERM": "xterm"}, True, False),
                                 ({"TERM": "xterm-that-has-no-description"}, True, False),
                                 ({"TERM": "xterm-256color", "NO_COLOR": "1"}, False, False),
                                 ({"TERM": "vt100"}, False, False)]:
            with self.subTest(env):
                shown = Analyzer(self, "phone.dat", env=env).screen(colours=True)
                self.assertEqual(bool(COLOUR.search(shown)), basic)
                self.assertEqual("38;5;" in shown, rich)

    def test_every_view_works_in_ascii_at_80x24_without_a_description(self):
        screen = Analyzer(self, self.scene(), columns=80, lines=24,
                          env={"TERM": "unheard-of", "LC_ALL": "C"})
        for text in ["encoder", "libpixel.so", "??????", "callee", "|main---", "32.0 MB", "battery",
                     "KEY_CAMERA", "Warnings", "baseline"]:
            shown = screen.expect(text, "? Help")
            self.assertTrue(shown.isascii(), shown)
            screen.press("Tab")
        screen.press("3", "End")
        screen.expect_cursor("main")

    def test_a_line_that_reports_no_size_is_asked_for_it(self):
        command = f"stty rows 0 cols 0; {shlex.quote(str(PIVIEW))} {self.scene()}"
        screen = Terminal(self, "sh", "-c", command, columns=100, lines=30, env={"TERM": "vt100"})
        wait_for(lambda: "? Help" in screen.expect("0 Compare").splitlines()[29], "the last row")

    def test_resizing_keeps_the_cursor(self):
        screen = Analyzer(self, self.scene())
        screen.press("3")
        screen.go_to("blur")
        screen.expect_cursor("blur")
        screen.resize(20, 5)
        screen.expect("small")
        screen.resize(250, 70)
        screen.expect("/phone/lib/libpixel.so", "Address")
        screen.expect_cursor("blur")

    def test_help_lists_the_keys_of_the_bottom_line(self):
        screen = Analyzer(self, self.scene(), columns=160, lines=200)
        for view, title in [("3", "Functions"), ("5", "Flame graph"), ("8", "Buttons and marks")]:
            screen.press(view)
            bottom = screen.expect(f"\n {title}").splitlines()[-1]
            screen.press("?")
            page = screen.expect("General", "q Close")
            for hint in bottom.strip().split("  "):
                self.assertRegex(page, rf"\n   (\S+ )?{re.escape(hint.split()[0])} ")
            screen.press("q")


class Leaving(AnalyzerCase):
    def start(self):
        """Runs it from a shell that says afterwards whether the terminal's modes are as before."""
        script = (f"trap : INT; ulimit -c 0; echo before; modes=$(stty -g); "
                  f"sh -c 'echo $$ >pid; exec \"$0\" \"$1\"' {shlex.quote(str(PIVIEW))} phone.dat; "
                  '[ "$modes" = "$(stty -g)" ] && echo restored')
        screen = Terminal(self, "sh", "-c", script,
                          env={"ASAN_OPTIONS": "handle_segv=0:handle_abort=0"})
        screen.expect("? Help", absent=["before"])
        return screen, int((self.dir / "pid").read_text())

    def test_the_terminal_is_restored_on_every_way_out(self):
        self.scene()
        for way in ["q", "F10", "C-c", signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT,
                    signal.SIGSEGV, signal.SIGABRT]:
            with self.subTest(way):
                screen, pid = self.start()
                if isinstance(way, str):
                    screen.press(way)
                else:
                    os.kill(pid, way)
                screen.expect("before", "restored", absent=["? Help"])

    def test_a_hang_up_ends_it_even_inside_a_prompt(self):
        self.scene()
        screen, pid = self.start()
        screen.press("/")
        screen.expect("Search:")
        screen.close()
        wait_for(lambda: subprocess.run(["grep", "-qs", "State:.[^Z]", f"/proc/{pid}/status"])
                 .returncode != 0, "the analyzer to end")

    def test_suspend_and_resume(self):
        screen = Terminal(self, "sh", "-i", env={"PS1": "ready$ ", "ENV": ""})
        screen.expect("ready$")
        screen.type(f"{shlex.quote(str(PIVIEW))} {self.scene()}\n")
        screen.expect("? Help")
        screen.press("C-z")
        screen.expect("Stopped", absent=["? Help"])
        screen.type("fg\n")
        screen.expect("? Help")
        screen.press("2")
        screen.expect("libpixel.so")

    def test_a_long_load_shows_its_progress_and_can_be_cancelled(self):
        os.mkfifo(self.dir / "slow.dat")
        screen = Terminal(self, PIVIEW, "slow.dat")
        pipe = self.spawn("sh", "-c", 'exec >slow.dat; cat "$0"; while head -c 300000 /dev/zero; '
                          "do sleep 0.05; done", self.scene())
        screen.expect("slow.dat", "Reading", "Esc Cancel")
        screen.press("Escape")
        screen.expect("loading was cancelled", "[exit 1]")
        pipe.wait(30)

    def test_a_file_that_cannot_be_read_gets_one_line(self):
        screen = Terminal(self, PIVIEW, "absent.dat", columns=200)
        shown = screen.expect("piview: ", "absent.dat", "[exit 1]")
        self.assertEqual(len(shown.strip().splitlines()), 2, shown)


class RandomInput(AnalyzerCase):
    # Without the keys that quit, and those that lead to other folders or write files.
    KEYS = [*"1234567890BX" * 2, *"vvvaa jjjknN[]<>,.mM+-=zZcgtdfpPKRLHwuUsIiECG{}*%?lr\\/e",
            *["Enter", "Down", "Escape"] * 6, "Up", "Left", "Right", "S-Left", "S-Right", "PPage",
            "NPage", "Home", "End", "Tab", "BTab", "BSpace", "C-l", "é"]
    ROUNDS = int(os.environ.get("PI_RANDOM_ROUNDS", "30"))

    def run_seed(self, seed, *words, env=None):
        chance = random.Random(seed)
        screen = Analyzer(self, *words, env=env)
        screen.press("0", "b", "Enter")
        for _ in range(self.ROUNDS):
            columns, lines = chance.choice([(80, 24), (80, 24), (200, 60), (135, 17),
                                            (chance.randint(1, 90), chance.randrange(1, 30, 2))])
            screen.resize(columns, lines)
            screen.press(*chance.choices(self.KEYS, k=40), "Escape", "Escape")
            # A click on the bottom row can quit or export. tmux may resize late, so no click is on
            # that row of any size: low screens have odd heights, and clicks even rows.
            screen.type("".join(
                f"\033[<{chance.choice([0, 0, 32, 64, 65])};{chance.randint(1, columns)};"
                f"{chance.randrange(2, 17, 2)}{chance.choice('MMm')}"
                for _ in range(6 if lines >= 17 else 0)))
        screen.resize(80, 24)
        screen.press(*["Escape"] * 4, "?")
        screen.expect("Views (v goes", timeout_s=120)
        screen.press("F10")
        screen.expect("[exit 0]")

    def test_a_recording_with_every_trace(self):
        self.run_seed(1, self.scene())

    def test_merged_recordings_in_ascii(self):
        self.run_seed(2, self.scene(), self.scene("b.dat", slower=True),
                      env={"LC_ALL": "C", "TERM": "vt100"})

    def test_a_symbian_recording(self):
        for name in ("PI_1_STREAM.dat", "phone.rom.symbol"):
            (self.dir / name).write_bytes((DATA / "symbian" / name).read_bytes())
        self.run_seed(3, "PI_1_STREAM.dat", "--rom", "phone.rom.symbol")
