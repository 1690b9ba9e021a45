"""The menu on a board's serial console, which has no terminfo files, recording the whole system."""
from harness import BoardCase, share, wait_for
from menu_driver import MenuDriver


class Console(BoardCase):
    one_is_enough = "arm64"

    def menu(self, **login):
        terminal = self.terminal(columns=40, lines=12, **login)
        terminal.type("piprof; echo left with $?\r")
        terminal.expect("PI Profiler", "q Exit")
        return MenuDriver(terminal)

    def test_a_recording_is_set_up_started_left_and_stopped(self):
        self.install("spin.c")
        menu = self.menu()
        menu.choose("Tracing options")
        menu.set("Interval", "2")
        menu.back()
        menu.choose("Output settings")
        menu.set("File prefix", "board#_")
        menu.back()
        menu.expect("Ready", "board1_STREAM.dat", "whole system, every 2 ms")
        menu.choose("Start")
        screen = menu.expect("Sampling", "samples", "cost", "CPU", "(locked)", "> Stop")
        self.assertTrue(screen.isascii(), screen)

        self.hang_up()
        menu.close()
        wait_for(lambda: len(self.board.run("pidof piprof").stdout.split()) == 1, "the menu's end")
        self.board.run("spin 80")

        menu = self.menu()
        menu.expect("Sampling", "board1_STREAM.dat")
        menu.press("s")
        menu.expect("Finished", "piview board1_STREAM.dat")
        menu.press("q")
        menu.expect("left with 0")
        recording = self.fetch("board1_STREAM.dat")
        info = self.info(recording)
        self.assertTrue(info["complete"])
        self.assertAlmostEqual(info["interval_ms"], 2, delta=0.1)
        self.assertGreater(share(self.report(recording, "--process", "spin"), binary="spin"), 70)

    def test_a_user_is_told_why_the_whole_system_is_denied(self):
        menu = self.menu(user=True)
        menu.press("s")
        menu.expect("Cannot start", "perf_event_paranoid")

    def test_a_line_that_reports_no_size_is_asked_for_it(self):
        terminal = self.terminal(columns=50, lines=14)
        terminal.type("stty cols 0 rows 0; piprof\r")
        screen = terminal.expect("Ready", "q Exit", " " + "-" * 48 + "\n")
        self.assertIn("q Exit", screen.splitlines()[13])
