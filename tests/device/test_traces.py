"""Keys, touches, a battery, interrupts and the kernel's log, each found at its time."""
from harness import BoardCase, wait_for

EV_ABS, SLOT, X, Y, TRACKING_ID = 3, 0x2f, 0x35, 0x36, 0x39


class Traces(BoardCase):
    one_is_enough = "armhf"

    def mark(self, text):
        self.board.run(f"piprof mark {text}")

    def stop(self):
        self.board.run("piprof stop")
        self.recording = self.fetch()
        self.marks = {mark["text"]: mark for mark in self.view("marks")}

    def view(self, name):
        return self.report(self.recording, "--view", name)

    def between(self, rows, start, end):
        return [row for row in rows
                if self.marks[start]["time_s"] <= row["time_s"] <= self.marks[end]["time_s"]]

    def await_input_device(self, name):
        """Waits until the recorder has the device open."""
        wait_for(lambda: self.board.run(
            f"node=$(grep -l '{name}' /sys/class/input/event*/device/name | cut -d/ -f5); "
            "ls -l /proc/$(pidof piprof)/fd | grep \"/dev/input/$node$\" && piprof status",
            status=None).returncode == 0, name)

    def plug_panel(self):
        """It plays what is written to `events`, and is gone before the next test begins."""
        self.board.load_modules("evdev", "uinput")
        self.board.run("mkfifo events")
        panel = self.board.spawn(f"exec {self.install('touch_panel.c')} <>events")
        self.addCleanup(panel.wait, status=None)
        self.addCleanup(panel.signal, "KILL")
        return panel

    def play(self, panel, lines):
        """Returns once the kernel has the events."""
        answers = panel.output()
        self.board.run(f"printf '{lines}\\n' >events")
        wait_for(lambda: panel.output() != answers, "the panel")

    def press(self, key):
        """Presses and releases a key, and returns once the board has seen both."""
        for down in (True, False):
            self.board.qmp("input-send-event", events=[
                {"type": "key", "data": {"down": down, "key": {"type": "qcode", "data": key}}}])
        self.board.run("sleep 0.1")

    def test_keys_of_a_keyboard_that_is_plugged_in_later(self):
        self.board.run("rmmod virtio_input; rmmod evdev", status=None)
        started = self.board.run("piprof start --interval 100 --buttons")
        self.assertIn("no keys or touch screen yet", started.stderr)
        self.board.plug_keyboard()
        self.await_input_device("Keyboard")
        self.mark("plugged")
        self.press("f5")
        self.mark("typing")
        self.press("p")
        self.press("7")
        self.mark("typed")
        self.board.run("rmmod virtio_input")
        self.board.plug_keyboard()
        self.await_input_device("Keyboard")
        self.press("volumeup")
        self.mark("end")
        self.stop()

        buttons = self.view("buttons")
        for start, end, keys in [("plugged", "typing", [("KEY_F5", 63)]),
                                 ("typing", "typed", [("(withheld)", 0)] * 2),
                                 ("typed", "end", [("KEY_VOLUMEUP", 115)])]:
            self.assertEqual([(row["action"], row["key"], row["code"])
                              for row in self.between(buttons, start, end)],
                             [(action, *key) for key in keys for action in ("key_down", "key_up")])
        self.assertEqual({row["device"] for row in buttons}, {"QEMU Virtio Keyboard"})

        self.board.run("rm PI_1_STREAM.dat; piprof start --interval 100 --buttons --key-names")
        self.press("p")
        self.stop()
        self.assertEqual([row["key"] for row in self.view("buttons")], ["KEY_P"] * 2)

    def test_two_fingers_on_a_touch_panel(self):
        def play(*events):
            lines = "".join(f"{EV_ABS} {code} {value}\\n" for code, value in events)
            self.play(panel, f"{lines}0 0 0\\n")

        panel = self.plug_panel()
        play((TRACKING_ID, 1), (X, 100), (Y, 200))
        play((TRACKING_ID, -1))
        self.board.run("piprof start --interval 100 --buttons")
        self.await_input_device("Test Panel")
        self.mark("begin")
        # The kernel does not repeat the position that it gave before the recording.
        play((TRACKING_ID, 2), (X, 100), (Y, 200), (SLOT, 1), (TRACKING_ID, 3), (X, 7), (Y, 8))
        play((X, 9))
        play((TRACKING_ID, -1))
        self.mark("end")
        self.stop()
        self.assertEqual([(row["action"], row["x"], row["y"])
                          for row in self.between(self.view("buttons"), "begin", "end")],
                         [("touch_down", 100, 200), ("touch_down", 7, 8), ("touch_up", 9, 8)])

    def test_a_lift_among_dropped_events_is_found_and_no_touch_is_made_up(self):
        def play(*packets):
            lines = "".join(f"{EV_ABS} {code} {value}\\n0 0 0\\n" for code, value in packets)
            self.play(panel, lines)

        panel = self.plug_panel()
        self.board.run("piprof start --interval 100 --buttons")
        self.await_input_device("Test Panel")
        play((X, 1), (Y, 2), (TRACKING_ID, 1))
        self.board.run("piprof status; kill -STOP $(pidof piprof)")
        play((TRACKING_ID, -1), (SLOT, 1), (Y, 8), (TRACKING_ID, 2),
             *[(X, x) for x in range(1, 1001)], (SLOT, 2), (X, 5), (Y, 6), (TRACKING_ID, 3))
        self.board.run("kill -CONT $(pidof piprof)")
        self.stop()
        self.assertEqual([(row["action"], row["x"], row["y"]) for row in self.view("buttons")],
                         [("touch_down", 1, 2), ("touch_up", 1, 2), ("touch_down", 1000, 8),
                          ("touch_down", 5, 6)])
        self.assertIn("trace-events", {row["cause"] for row in self.view("losses")})

    def test_a_battery_interrupts_the_kernel_s_log_and_every_process(self):
        self.board.set_battery(voltage_uv=3800000, current_ua=-250000)
        self.board.mount_disk()
        self.board.run("echo old >/dev/kmsg; piprof start --interval 100 --power --counters "
                       "--memory --priority --log /dev/kmsg --power-interval 50")
        self.board.run("sleep 0.6; piprof mark quiet; piprof status")
        # A line that is read late keeps its own time.
        self.board.run("kill -STOP $(pidof piprof); echo 'camera[412]: café' >/dev/kmsg; sleep 2; "
                       "kill -CONT $(pidof piprof); piprof status; piprof mark begin")
        self.board.set_battery(current_ua=-900000)
        self.board.run("dd if=/dev/vda of=/dev/null bs=4k count=200 iflag=direct; "
                       "sleep 0.6; piprof status; piprof mark end")
        self.stop()

        power = self.view("power")
        self.assertEqual([(row["phase"], row["voltage_mv"], row["current_ma"], row["power_mw"])
                          for row in power],
                         [("first", 3800, -250, 950), ("changed", 3800, -900, 3420),
                          ("last", 3800, -900, 3420)])
        self.assertEqual(self.between(power, "begin", "end"), [power[1]])

        self.assertEqual([text for text in self.marks if text == "old" or "piprof" in text], [])
        line = self.marks["camera[412]: café"]
        self.assertEqual((line["source"], line["pid"]), ("/dev/kmsg", 412))
        self.assertGreater(line["time_s"], self.marks["quiet"]["time_s"])
        self.assertLess(line["time_s"], self.marks["begin"]["time_s"] - 1.5)

        # A rate holds until the next, so the disk's add up to its reads.
        disk = self.board.run("basename $(readlink /sys/block/vda/device)").stdout.strip()
        rates = [row for row in self.view("counters") if row["counter"].endswith(f" {disk}")]
        stretches = [(row, row["value"] * (after["time_s"] - row["time_s"]))
                     for row, after in zip(rates, rates[1:])]
        self.assertAlmostEqual(sum(count for row, count in stretches
                                   if self.between([row], "quiet", "end")), 200, delta=40)

        memory = self.view("memory")
        self.assertIn(("init", "last"), {(row["process"], row["phase"]) for row in memory})
        self.assertNotIn("kthreadd", {row["process"] for row in memory})
        self.assertIn(("migration/0", "SCHED_FIFO", -100),
                      {(row["thread"], row["policy"], row["priority"])
                       for row in self.view("priority")})

    def test_what_a_user_may_not_read_is_said_once_and_the_rest_goes_on(self):
        self.board.plug_keyboard()
        self.board.run("rmmod pi_battery; echo 1 >/proc/sys/kernel/perf_event_paranoid")
        said = self.board.run("piprof run --buttons --power --memory sleep 0.6", user=True).stderr
        self.assertEqual(said.count("no buttons trace: the devices in /dev/input may not be"), 1)
        self.assertEqual(said.count("no power trace"), 1)
        self.recording = self.fetch()
        self.assertIn("sleep", {row["process"] for row in self.view("memory")})
        self.assertEqual(self.info(self.recording)["traces"], ["address", "binaries", "memory"])
