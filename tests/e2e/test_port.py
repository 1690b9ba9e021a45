"""The debug port and `piview receive`, over pipes, pseudo-terminals and loopback."""
import fcntl
import os
import re
import select
import shlex
import signal
import socket
import subprocess
import termios
import time

from port_support import PortCase, Pty, Receiver
from support import PIPROF, PIVIEW, beyond_rights, share, wait_for
from terminal import Terminal

KERNEL_MESSAGE = b"[  812.004711] usb 1-1: new high-speed USB device number 2\r\n"


class Links(PortCase):
    def test_standard_output_carries_the_recording_alone(self):
        recorder = self.spawn(PIPROF, "run", "--port", "-", "--", "sh", "-c",
                              f"echo chatter; '{self.burner}' 200; exit 7",
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        receiver = Receiver(self, "-", stdin=recorder.stdout)
        said = recorder.stderr.read()
        self.assertEqual((recorder.wait(60), receiver.process.wait(60)), (7, 0))
        self.assertIn("chatter", said)
        self.assert_whole(receiver.saved(), said)
        self.assertGreater(share(self.report(receiver.saved()), function="burn"), 70)
        self.assertEqual(self.names(), [])

    def test_a_background_recording_keeps_standard_output(self):
        starter = self.spawn(PIPROF, "start", "--port", "-", "--pid", self.worker().pid,
                             stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        receiver = Receiver(self, "-", stdin=starter.stdout)
        self.assertEqual(starter.wait(60), 0)
        self.assertEqual(self.status()["port"], "standard output")
        said = self.piprof("stop").stderr
        self.assertEqual(receiver.process.wait(60), 0)
        self.assert_whole(receiver.saved(), said)

    def test_ctrl_c_on_a_pipeline_leaves_a_whole_file(self):
        terminal = Terminal(self, "sh", "-c", f"trap : INT; '{PIPROF}' run --port - -- sleep 60 | "
                                              f"'{PIVIEW}' receive -")
        terminal.expect("receiving PI_1_STREAM.dat")
        terminal.press("C-c")
        terminal.expect("PI_1_STREAM.dat: ", "[exit 0]")
        self.assert_whole("PI_1_STREAM.dat")

    def test_tcp_takes_several_devices_at_once_and_only_on_loopback(self):
        receiver = Receiver(self, "tcp:0")
        port = receiver.listening()
        self.assertRegex(port, r"^tcp:127\.0\.0\.1:\d+$")
        with socket.create_connection(("127.0.0.1", int(port.split(":")[2]))) as stranger:
            stranger.sendall(b"GET / HTTP/1.0\r\n\r\n")
            self.piprof("start", "--port", port, "--pid", self.worker().pid)
            wait_for(lambda: "receiving" in receiver.said(), "the first recording")
            said = self.piprof("run", "--port", port, "--", self.burner, 100).stderr
            self.assert_whole(receiver.saved(2), said)
            said = self.piprof("stop").stderr
            self.assert_whole(receiver.saved(1), said)
        receiver.process.terminate()
        self.assertEqual(receiver.process.wait(60), 0)
        self.assertEqual((len(list(receiver.dir.iterdir())), self.names()), (2, []))

    def test_a_receiver_that_has_gone_ends_the_recording_with_a_reason(self):
        receiver = Receiver(self, "tcp:0")
        self.piprof("start", "--port", receiver.listening(), "--pid", self.worker().pid)
        wait_for(lambda: "receiving" in receiver.said(), "the recording")
        receiver.process.terminate()
        self.assertEqual(receiver.process.wait(60), 0)
        self.assertIn("incomplete: its end did not arrive", receiver.said())
        self.assertFalse(self.info(receiver.saved())["complete"])
        self.assertRegex(self.piprof("stop", status=1).stderr, "receiver on tcp:.* has gone")

    def test_a_serial_line_gets_its_speed_and_sends_a_file_byte_for_byte(self):
        recording = self.record(self.burner, 100)
        device, pc = Pty(self), Pty(self)
        modes = termios.tcgetattr(device.slave)
        modes[4:6] = termios.B9600, termios.B9600
        termios.tcsetattr(device.slave, termios.TCSANOW, modes)
        self.piprof("send", recording, "--port", device.path)
        modes[4:6] = termios.B115200, termios.B115200
        self.assertEqual(termios.tcgetattr(device.slave)[4:], modes[4:])
        self.piprof("send", recording, "--port", device.path, "--baud", 57600)
        self.assertEqual(termios.tcgetattr(device.slave)[5], termios.B57600)

        receiver = Receiver(self, pc.path, "--once", "--baud", 921600)
        receiver.listening()
        self.assertEqual(termios.tcgetattr(pc.slave)[5], termios.B921600)
        self.assert_refused(self.piview("receive", pc.path, status=1), "in use")
        os.write(pc.master, device.close())
        self.assertEqual(receiver.process.wait(60), 0)
        self.assertEqual([file.read_bytes() for file in receiver.dir.iterdir()],
                         [recording.read_bytes()])
        self.assertEqual(pc.close(), b"")

    def test_what_cannot_work_is_refused_before_anything_runs(self):
        (self.dir / "notes").write_text("keep me")
        os.mkfifo(self.dir / "fifo")
        with socket.socket() as unheard:
            unheard.bind(("127.0.0.1", 0))
            taken = f"tcp:127.0.0.1:{unheard.getsockname()[1]}"
            for port, phrase in ((taken, "piview receive"), ("absent", "No such file"),
                                 ("notes", "--dir"), ("fifo", "nothing reads")):
                done = self.piprof("run", "--port", port, "--", "touch", "ran", status=1)
                self.assert_refused(done, port, phrase)
            self.assert_refused(self.piview("receive", taken, status=1), "another port")
        self.assert_refused(self.piprof("send", "notes", status=1), "not a recording")
        self.assert_refused(self.piprof("send", "notes", "--calls", status=2), "no option --calls")
        for status, words, phrase in ((1, ["notes"], "no recording"), (1, ["."], "folder"),
                                      (1, ["absent"], "No such file"),
                                      (1, ["-", "--dir", "absent"], "--dir"),
                                      (2, ["tcp:x"], "port number"),
                                      (2, ["-", "--baud", "7"], "baud"),
                                      (2, ["-", "--prefix", "a/b"], "prefix"),
                                      (2, ["notes", "--console"], "serial device"),
                                      (2, ["notes", "--live"], "terminal")):
            self.assert_refused(self.piview("receive", *words, status=status), phrase)
        self.assertEqual(self.names(), ["fifo", "notes"])
        self.assertEqual((self.dir / "notes").read_text(), "keep me")


class Logs(PortCase):
    def logged(self):
        """What a console shows of a recording, and the number of its samples."""
        console = Pty(self)
        self.spawn(PIPROF, "run", "--port", "-", "--", "sh", "-c",
                   f"echo chatter; '{self.burner}' 300", stdout=console.slave,
                   stderr=console.slave).wait(60)
        log = console.close()
        self.assertRegex(log, rb"^[ -~\r\n]+$")
        return log, int(re.search(rb": ([\d,]+) samples", log)[1].replace(b",", b""))

    def test_a_log_reads_the_same_however_it_was_saved(self):
        log, samples = self.logged()
        lines = log.splitlines(keepends=True)
        forms = {
            "as it came": log,
            "LF": log.replace(b"\r\n", b"\n"),
            "CR": log.replace(b"\r\n", b"\r"),
            "CR CR LF": log.replace(b"\r\n", b"\r\r\n"),
            "UTF-16": log.decode().encode("utf-16"),
            "stamped": b"".join(b"[2031-01-02 10:00:00.123] " + line for line in lines),
            "wrapped": re.sub(rb"([^\r\n]{80})", rb"\1\r\n", log),
            "kernel messages": re.sub(rb"([^\r\n]{90})", rb"\1" + KERNEL_MESSAGE, log),
            "after a long boot": KERNEL_MESSAGE * 9000 + log,
        }
        for form, content in forms.items():
            with self.subTest(form):
                (self.dir / "console.log").write_bytes(content)
                self.assertEqual(self.assert_whole("console.log")["samples"], samples)

    def test_dropped_bytes_are_counted_and_the_reader_goes_on(self):
        log, samples = self.logged()
        at = [found.start() for found in re.finditer(b"#~", log)][-4] + 12
        (self.dir / "console.log").write_bytes(log[:at] + log[at + 3:])
        self.assertIn("bytes were damaged", self.piview("receive", "console.log").stderr)
        for name in ("console.log", "PI_1_STREAM.dat"):
            info = self.info(name)
            self.assertGreater(info["damaged_bytes"], 0)
            self.assertGreater(info["lost_samples"], 0)
            self.assertEqual(info["samples"] + info["lost_samples"], samples)
            self.assertTrue(info["complete"])

    def test_recordings_in_one_log_get_a_file_each(self):
        (first, first_samples), (second, second_samples) = self.logged(), self.logged()
        (self.dir / "console.log").write_bytes(first + second)
        self.assert_refused(self.piview("info", "console.log", status=1), "piview receive")
        self.piview("receive", "console.log", "--prefix", "x_")
        self.piview("receive", "console.log", "--once")
        self.assertEqual({name: self.info(name)["samples"] for name in self.names()[:1]
                          + self.names()[2:]},
                         {"PI_1_STREAM.dat": first_samples, "x_STREAM.dat": first_samples,
                          "x_1_STREAM.dat": second_samples})


class Screens(PortCase):
    def test_one_line_serves_the_shell_and_the_data(self):
        recording = self.record(self.burner, 100).rename(self.dir / "stored.dat")
        self.spawn("socat", f"PTY,raw,echo=0,link={self.home}/line",
                   "EXEC:sh -i,pty,stderr,setsid,ctty", env={**self.env, "PS1": "board> "})
        wait_for((self.home / "line").exists, "the line")
        terminal = Terminal(self, PIVIEW, "receive", self.home / "line", "--console", columns=200)
        terminal.expect("Ctrl-]", "board>")
        terminal.type(f"{shlex.quote(str(PIPROF))} send stored.dat; sleep 60\r")
        screen = terminal.expect("sent stored.dat", "PI_1_STREAM.dat: ")
        self.assertNotIn("#~", screen)
        terminal.press("C-c")
        terminal.expect("^C")
        terminal.type("echo $((6 * 7)) '#~'\r")
        terminal.expect("42 #~")
        terminal.press("C-]")
        terminal.expect("[exit 0]")
        self.assertEqual((self.dir / "PI_1_STREAM.dat").read_bytes(), recording.read_bytes())

    def test_live_shows_the_stream_while_it_is_saved(self):
        terminal = Terminal(self, PIVIEW, "receive", "tcp:0", "--live", columns=100)
        port = re.search(r"tcp:[\d.:]+", terminal.expect("LIVE", "tcp:127"))[0]
        self.piprof("start", "--port", port, "--pid", self.worker().pid)
        terminal.expect("LIVE", "burner")
        said = self.piprof("stop").stderr
        terminal.expect(re.search(r"[\d,]+ samples", said)[0])
        terminal.press("q")
        terminal.expect("PI_1_STREAM.dat: ", "[exit 0]")
        self.assert_whole("PI_1_STREAM.dat", said)

    def test_live_reads_a_pipe_and_the_keys_of_the_terminal(self):
        terminal = Terminal(self, "sh", "-c", f"'{PIPROF}' run --port - -- '{self.burner}' 100 "
                                              f"2>/dev/null | '{PIVIEW}' receive - --live")
        terminal.expect("burner", "The stream has ended")
        terminal.press("q")
        terminal.expect("[exit 0]")
        self.assert_whole("PI_1_STREAM.dat")


class PipeCase(PortCase):
    def full_pipe(self):
        """The ends of a pipe of one page that has no room."""
        reading, writing = os.pipe()
        self.addCleanup(os.close, reading)
        os.write(writing, b"." * fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096))
        return reading, writing


class SlowLink(PipeCase):
    def test_whole_segments_are_dropped_counted_and_explained(self):
        reading, writing = self.full_pipe()
        starter = self.spawn(PIPROF, "start", "--port", "-", "--pid", self.worker().pid,
                             stdout=writing, stderr=subprocess.DEVNULL)
        os.close(writing)
        self.assertEqual(starter.wait(60), 0)
        for _ in range(3):
            self.piprof("mark", os.urandom(2000).hex())
        self.await_time(1.5)
        taken = os.read(reading, 65536)
        while not (warnings := beyond_rights(self.status()["warnings"])):
            self.assertLess(self.status()["elapsed_s"], 60)
            time.sleep(0.5)
        self.assertRegex(warnings[0], r"takes \d.*--interval \d+ would fit")

        stopper = self.spawn(PIPROF, "stop", stderr=subprocess.DEVNULL)
        while select.select([reading], [], [], 60)[0] and (data := os.read(reading, 65536)):
            taken += data
        self.assertEqual(stopper.wait(60), 0)
        self.piview("receive", "-", input=taken.decode("latin-1"), encoding="latin-1")
        info, status = self.info("PI_1_STREAM.dat"), self.status()
        self.assertGreater(info["lost_samples"], 0)
        self.assertEqual([info[key] for key in ("samples", "lost_samples", "damaged_bytes")],
                         [status["samples"], status["lost_samples"], 0])
        self.assertTrue(info["complete"])
        self.assertIn("would fit", self.piview("report", "PI_1_STREAM.dat").stderr)


class DeadLink(PipeCase):
    def test_the_command_runs_and_the_recorder_gives_up_or_is_interrupted(self):
        _, writing = self.full_pipe()
        self.addCleanup(os.close, writing)
        patient, interrupted = [
            self.spawn(PIPROF, "run", "--port", "-", "--", "touch", name, stdout=writing,
                       stderr=subprocess.PIPE, text=True) for name in ("one", "two")]
        wait_for(lambda: self.names() == ["one", "two"], "the commands")

        def interrupt():
            interrupted.send_signal(signal.SIGINT)
            time.sleep(0.3)
            return interrupted.poll() is not None

        wait_for(interrupt, "the second recorder's end")
        self.assertIn("was interrupted", interrupted.stderr.read())
        self.assertIn("standard output has taken nothing for 5 s", patient.stderr.read())
        self.assertEqual(patient.wait(60), 1)
