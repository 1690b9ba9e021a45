"""The boards' hardware does what the other tests take it to do."""
import os
import select
import struct

from harness import BoardCase, wait_for

EV_KEY = 1
KEY_F5 = 63


class Hardware(BoardCase):
    one_is_enough = "arm64"
    hardware = {"kernel_arguments": "pi.greeting=hello"}

    def test_scripts_give_status_and_output(self):
        done = self.board.run("uname -m; cat /proc/cmdline >&2; exit 3", status=3)
        self.assertEqual(done.stdout, {"arm64": "aarch64\n", "armhf": "armv7l\n"}[self.arch])
        self.assertIn("pi.greeting=hello", done.stderr)
        self.assertEqual(self.board.run("touch mine; id -un", user=True).stdout, "user\n")

    def test_a_script_that_hangs_times_out_and_can_be_signalled(self):
        job = self.board.spawn("sleep 100")
        with self.assertRaisesRegex(AssertionError, "took more than"):
            job.wait(timeout_s=0.2)
        job.signal("INT")
        job.wait(status=130)

    def test_a_dynamic_workload_runs(self):
        self.assertEqual(self.board.run(f"{self.install('fib.c')} 10").stdout, "55\n")

    def test_every_byte_crosses_the_serial_port(self):
        content = bytes(range(256)) * 4
        (self.dir / "bytes").write_bytes(content)
        self.board.put(self.dir / "bytes", "bytes")
        port = os.open(self.board.serial_port(), os.O_RDONLY | os.O_NOCTTY)
        self.addCleanup(os.close, port)
        self.board.run("stty -F /dev/ttyS0 raw; cat bytes >/dev/ttyS0")
        received = b""
        while len(received) < len(content) and select.select([port], [], [], 30)[0]:
            received += os.read(port, 4096)
        self.assertEqual(received, content)

    def test_the_console_is_a_terminal_that_can_hang_up(self):
        terminal = self.terminal(columns=50, lines=14)
        terminal.type("stty size; sleep 100\r")
        terminal.expect("14 50")
        self.hang_up()
        wait_for(lambda: self.board.run("pidof sleep", status=None).returncode, "the hang-up")

    def test_a_key_press_reaches_evdev(self):
        self.board.plug_keyboard()
        name = self.board.run("grep -l Keyboard /sys/class/input/event*/device/name").stdout
        event = struct.Struct("<16xHHi" if self.arch == "arm64" else "<8xHHi")
        reader = self.board.spawn(f"exec </dev/input/{name.split('/')[4]}; echo open; "
                                  f"dd bs={event.size} count=1 of=event")
        wait_for(reader.output, "the reader")
        self.board.press("f5")
        reader.wait()
        self.assertEqual(event.unpack(self.fetch("event").read_bytes()), (EV_KEY, KEY_F5, 1))

    def test_the_battery_gives_its_readings(self):
        self.board.set_battery(voltage_uv=4100000, current_ua=5000)
        done = self.board.run("cd /sys/class/power_supply/battery; cat voltage_now status")
        self.assertEqual(done.stdout.split(), ["4100000", "Charging"])

    def test_the_disk_outlives_a_power_cut(self):
        self.board.run(f"echo kept >{self.board.mount_disk()}/note; sync")
        self.board.boot()
        self.assertEqual(self.board.run(f"cat {self.board.mount_disk()}/note").stdout, "kept\n")
