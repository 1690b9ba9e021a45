"""The debug port and the flight recorder on a board's real serial lines."""
import json

from harness import BoardCase, share, wait_for
from menu_driver import MenuDriver
from port_support import Receiver
from support import PIVIEW
from terminal import Terminal


class SerialLines(BoardCase):
    def setUp(self):
        super().setUp()
        self.install("spin.c")

    def status(self):
        return json.loads(self.board.run("piprof status --json").stdout)

    def rows(self, recording, view, **columns):
        return [row for row in self.report(recording, "--view", view)
                if all(row[key] == value for key, value in columns.items())]

    def test_the_menu_streams_keys_and_the_battery_to_the_pc_on_one_clock(self):
        self.board.plug_keyboard()
        self.board.set_battery(voltage_uv=3900000, current_ua=-200000)
        receiver = Receiver(self, self.board.serial_port(), "--once")
        receiver.listening()
        terminal = self.terminal(columns=40, lines=12)
        terminal.type("piprof\r")
        terminal.expect("PI Profiler", "q Exit")
        menu = MenuDriver(terminal)
        menu.choose("Tracing options", "Power", "Buttons")
        menu.back()
        menu.choose("Output settings")
        menu.set("Debug port", "/dev/ttyS0")
        menu.back()
        menu.choose("Start")
        menu.expect("Sampling", "/dev/ttyS0", "samples")
        self.assertIn("115200", self.board.run("stty -F /dev/ttyS0 speed").stdout)

        growing = receiver.dir / "PI_1_STREAM.dat"
        wait_for(lambda: growing.exists() and growing.stat().st_size > 100, "the first frame")
        self.board.run("piprof mark 1; spin 20; piprof mark 2")
        self.board.press("f5")
        wait_for(lambda: len(self.rows(growing, "buttons")) == 2, "the key")
        self.board.run("piprof mark 3")
        self.board.set_battery(current_ua=-900000)
        wait_for(lambda: self.rows(growing, "power", current_ma=-900), "the current")
        self.board.run("piprof mark 4")
        menu.press("s")
        menu.expect("Finished", "0 lost")
        self.assertEqual(receiver.process.wait(60), 0)

        recording = receiver.saved()
        info = self.info(recording)
        self.assertEqual((info["complete"], info["damaged_bytes"]), (True, 0))
        at = {row["text"]: row["time_s"] for row in self.rows(recording, "marks")}
        down, up = self.rows(recording, "buttons", key="KEY_F5")
        self.assertTrue(at["2"] < down["time_s"] < up["time_s"] < at["3"], (at, down, up))
        before = self.rows(recording, "power", current_ma=-200, voltage_mv=3900)[0]
        after = self.rows(recording, "power", current_ma=-900, voltage_mv=3900)[0]
        self.assertTrue(before["time_s"] < at["1"] < at["3"] < after["time_s"] < at["4"],
                        (at, before, after))
        spun = self.report(recording, "--view", "samples", "--function", "spin50")
        self.assertTrue(at["1"] < spun[0]["time_s"] < spun[-1]["time_s"] < at["2"], at)
        self.assertEqual(self.board.run("ls -A").stdout, "")

    def test_one_cable_serves_the_shell_the_menu_the_kernel_and_the_data(self):
        line = self.console_device()
        wait_for(line.exists, "the console")
        terminal = Terminal(self, PIVIEW, "receive", line, "--console", columns=100)
        terminal.expect("Ctrl-]")
        self.log_in(100, 24)
        terminal.expect("board>")
        terminal.type("piprof run --prefix stored_ -- spin 2 && piprof send stored_STREAM.dat\r")
        terminal.expect("sent stored_STREAM.dat", "piview: PI_1_STREAM.dat: ")
        self.assertEqual((self.dir / "PI_1_STREAM.dat").read_bytes(),
                         self.fetch("stored_STREAM.dat").read_bytes())

        terminal.type("piprof --port -\r")
        terminal.expect("PI Profiler", "s Start")
        terminal.press("s")
        terminal.expect("Sampling", "samples")
        self.board.run("spin 60 & for n in 1 2 3 4 5 6 7 8; do echo '<0>kernel noise' >/dev/kmsg; "
                       "usleep 130000; done; wait")
        self.assertNotIn("#~", terminal.expect("kernel noise"))
        terminal.press("s")
        terminal.expect("Finished")
        terminal.press("C-]")
        terminal.expect("PI_2_STREAM.dat: ", "[exit 0]")
        info = self.info("PI_2_STREAM.dat")
        self.assertEqual((info["complete"], info["damaged_bytes"]), (True, 0))
        self.assertGreater(share(self.report("PI_2_STREAM.dat", "--process", "spin"),
                                 binary="spin"), 60)

    def test_a_stream_outlives_the_hang_up_of_its_line(self):
        receiver = Receiver(self, self.board.serial_port(), "--once")
        receiver.listening()
        self.board.run("piprof start --port /dev/ttyS0 --interval 10")
        wait_for(lambda: "receiving" in receiver.said(), "the recording")
        self.install("hang_up.c")
        self.board.run("hang_up /dev/ttyS0 && piprof mark later && piprof stop")
        self.assertEqual(len(self.rows(receiver.saved(), "marks", text="later")), 1)

    def test_a_key_writes_a_snapshot_with_the_battery_as_it_stood(self):
        self.board.plug_keyboard()
        self.board.set_battery(voltage_uv=3700000)
        self.board.run("piprof start --keep 1s --snapshot-on KEY_F6 --power")
        self.board.run("sleep 3")  # asking for the status would keep a CPU from idling
        self.board.press("f5")
        self.board.press("f6")
        wait_for(lambda: self.status()["snapshots"], "the snapshot")
        self.assertEqual(self.board.run("ls").stdout.split(), ["PI_1_STREAM.dat"])
        recording = self.fetch()
        self.assertTrue(self.info(recording)["complete"])
        self.assertGreaterEqual(self.rows(recording, "samples")[0]["time_s"], 1)
        self.assertEqual(self.rows(recording, "buttons")[-1]["key"], "KEY_F6")
        self.assertEqual(self.rows(recording, "power")[0]["voltage_mv"], 3700)
        self.assertGreater(share(self.report(recording, "--by", "process"), process="(idle)"), 50)
