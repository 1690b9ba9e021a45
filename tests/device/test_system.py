"""Whole-system recordings, made on a board and read on the PC."""
import json
import re

from harness import BoardCase, share, wait_for
from support import ROOT

IDLE = "(idle)"
SPLIT = {"spin50": 50, "spin30": 30, "spin20": 20}
RANDOM_BLOCKS = {"arm64": 600, "armhf": 60}  # some 400 samples on either
CPUS = "/sys/devices/system/cpu"


def spin(program="spin", cpu=0):
    """The 50/30/20 workload. Its work is fixed, so a busy PC does not thin out its samples."""
    return f"taskset -c {cpu} {program} 120"


class SystemCase(BoardCase):
    def setUp(self):
        super().setUp()
        self.install("spin.c", stripped=True)

    def assert_split(self, recording, program="spin"):
        """Of the program's own code: an emulator takes long over the rest, starting a process."""
        self.assertGreater(share(self.report(recording, "--process", program), binary=program), 60)
        rows = self.report(recording, "--process", program, "--binary", program)
        for function, percent in SPLIT.items():
            self.assertAlmostEqual(share(rows, function=function), percent, delta=7, msg=rows[:8])

    def in_kernel(self):
        return f"/bin/dd if=/dev/urandom of=/dev/null bs=64k count={RANDOM_BLOCKS[self.arch]}"

    def kernel_names(self):
        return {line.split()[2] for line in
                self.fetch("/proc/kallsyms").read_text().splitlines()}


class WholeSystem(SystemCase):
    def test_shares_are_right_and_idle_makes_up_the_rest(self):
        recording = self.record_system(spin())
        self.assert_split(recording)
        for key in ("process", "thread", "binary", "function"):
            rows = self.report(recording, "--by", key)
            self.assertAlmostEqual(share(rows), 100, delta=0.5, msg=key)
            self.assertGreater(share(rows, **{key: IDLE}), 15, rows[:8])
        rows = self.report(recording, "--by", "process")
        self.assertGreater(share(rows, process="spin"),
                           0.5 * (100 - share(rows, process=IDLE) - share(rows, process="piprof")))
        # In an emulator, reading the kernel's names takes the recorder a good part of this time.
        spare = self.report(recording, "--by", "process", "--cpu", 1)
        self.assertGreater(share(spare, process=IDLE) + share(spare, process="piprof"), 80)
        info = self.info(recording)
        self.assertEqual((info["complete"], info["damaged_bytes"], info["sampler"]),
                         (True, 0, "perf"))
        self.assertEqual(info["arch"], self.arch)

    def test_processes_from_before_and_after_the_start_are_named(self):
        for name in ("early", "late"):
            self.install("spin.c", name=name, stripped=True)
        early = self.board.spawn("exec taskset -c 1 early 1000000")
        wait_for(lambda: self.board.run("pidof early", status=None).stdout, "the early process")
        recording = self.record_system(spin("late"))
        rows = self.report(recording, "--by", "process")
        self.assertEqual([row["pid"] for row in rows if row["process"] == "early"], [early.pid])
        for name in ("early", "late"):
            self.assert_split(recording, name)

    def test_a_pid_that_is_used_again_is_another_process(self):
        for name in ("first", "second"):
            self.install("burner.c", f"-DBURNER=burn_{name}", "-no-pie", name=name)
        recording = self.record_system("first 500 & wait; echo $! >pid\n"
                                       "echo $(($! - 1)) >/proc/sys/kernel/ns_last_pid; second 500")
        pid = int(self.fetch("pid").read_text())
        for name in ("first", "second"):
            rows = self.report(recording, "--by", "process,function", "--process", name,
                               "--function", "burn_*")
            self.assertEqual([(row["pid"], row["function"]) for row in rows],
                             [(pid, f"burn_{name}")])

    def test_kernel_and_module_functions_are_named(self):
        self.board.load_modules("pi_spin")
        recording = self.record_system(
            f"echo 1500 >/sys/module/pi_spin/parameters/spin_ms; {self.in_kernel()}")
        rows = self.report(recording, "--process", "sh")
        self.assertEqual(rows[0]["function"], "pi_spin_in_module", rows[:5])
        self.assertIn("pi_spin", rows[0]["binary"])
        rows = self.report(recording, "--process", "dd")
        names = self.kernel_names()
        in_kernel = [row for row in rows if row["binary"] == "[kernel]"]
        self.assertGreater(share([row for row in in_kernel
                                  if re.search("chacha|copy", row["function"])]), 50, rows[:8])
        self.assertGreater(share([row for row in in_kernel if row["function"] in names]),
                           0.99 * share(in_kernel), in_kernel)

    def test_hidden_kernel_addresses_leave_only_the_kernel_unnamed(self):
        names = self.kernel_names()
        done = self.board.run(
            "set -e; echo 2 >/proc/sys/kernel/kptr_restrict; piprof start\n"
            f"{self.in_kernel()}; {spin()}; piprof stop")
        recording = self.fetch()
        self.assert_split(recording)
        rows = self.report(recording, "--process", "dd")
        self.assertGreater(share(rows, binary="[kernel]"), 50, rows[:8])
        self.assertEqual([row for row in rows if row["function"] in names
                          and "kernel" in row["binary"]], [])
        self.assertIn("kptr_restrict", done.stderr)
        self.assertIn("kptr_restrict", self.piview("info", recording).stderr)

    def test_a_full_disk_ends_the_recording_and_keeps_what_was_written(self):
        disk = self.board.mount_disk()
        self.addCleanup(self.board.run, f"rm -f {disk}/*.dat {disk}/filler")
        self.board.run(f"cat /dev/zero >{disk}/filler; sync; cd {disk}\n"
                       "truncate -s $(($(stat -c %s filler) - 6000)) filler; sync")
        self.board.spawn("exec dd if=/dev/urandom of=/dev/null bs=512")
        done = self.board.run(f"piprof start --foreground --dir {disk}", status=1)
        self.assertRegex(done.stderr, "full|No space")
        info = self.info(self.fetch(f"{disk}/PI_1_STREAM.dat"))
        self.assertGreater(info["samples"], 0)
        self.assertFalse(info["complete"])
        self.assertTrue(self.info(self.record_system("true"))["complete"])

    def test_a_user_is_told_why_the_whole_system_is_denied(self):
        done = self.board.run("piprof start", user=True, status=1)
        self.assert_refused(done, "perf_event_paranoid")
        self.assertEqual(self.board.run("ls").stdout, "")

    def test_a_user_records_a_command_and_is_told_that_the_kernel_is_left_out(self):
        self.board.run("echo 2 >/proc/sys/kernel/perf_event_paranoid")
        done = self.board.run(f"piprof run -- sh -c '{spin()}'", user=True)
        self.assertIn("kernel", done.stderr)
        self.assertEqual(self.board.run("stat -c '%U %a' PI_1_STREAM.dat").stdout, "user 600\n")
        self.assert_split(self.fetch())

    def test_a_proc_that_hides_processes_or_shows_others_is_explained(self):
        done = self.board.run("unshare -p -f piprof run -- true")
        self.assertIn("/proc belongs to another pid namespace", done.stderr)
        done = self.board.run("unshare -p -f -m sh -c 'mount -t proc proc /proc; piprof run true'")
        self.assertNotIn("namespace", done.stderr)

        self.addCleanup(self.board.run, "mount -o remount,hidepid=0 /proc")
        self.board.run("mount -o remount,hidepid=2 /proc")
        done = self.board.run("piprof start --pid 1", user=True, status=1)
        self.assert_refused(done, "pid 1 is another user's, and /proc hides it")

    def test_a_recorder_whose_own_memory_is_closed_still_names_the_vdso(self):
        # A program that its user may not read has that in common with one that has capabilities.
        self.install("stacks.c")
        self.board.run("echo 2 >/proc/sys/kernel/perf_event_paranoid; "
                       "cp $(which piprof) .; chmod 711 piprof")
        self.board.run("stacks clock 60000 & until grep -q libc /proc/$!/maps; do sleep 0.1; done\n"
                       "./piprof start --foreground --duration 1s --pid $!; kill $!", user=True)
        (row,) = self.report(self.fetch(), "--view", "symbols", "--binary", "[[]vdso]")
        self.assertEqual(row["source"], "the recording")

    def test_a_user_cannot_control_roots_recording(self):
        self.board.run("piprof start")
        self.board.run("piprof stop", user=True, status=1)
        status = json.loads(self.board.run("piprof status --json").stdout)
        self.assertEqual(status["state"].lower(), "sampling")

    def test_the_init_script_records_and_a_root_login_finds_that_recording(self):
        script = (ROOT / "packaging/piprof.init").read_text()
        folder = self.board.run("dirname $(which piprof)").stdout.strip()
        (self.dir / "S02piprof").write_text(script.replace("@BINDIR@", folder))
        self.board.put(self.dir / "S02piprof", "/tmp/S02piprof")
        self.board.run("set -e; unset XDG_RUNTIME_DIR; sh /tmp/S02piprof start\n"
                       "mkdir -p /run/user/0; XDG_RUNTIME_DIR=/run/user/0 piprof mark booted\n"
                       "sh /tmp/S02piprof stop; sh /tmp/S02piprof stop")
        recording = self.fetch("/var/lib/piprof/boot_1_STREAM.dat")
        self.assertTrue(self.info(recording)["complete"])
        self.assertEqual([row["text"] for row in self.report(recording, "--view", "marks")],
                         ["booted"])


class Hotplug(SystemCase):
    one_is_enough = "arm64"
    hardware = {"cpus": 3}

    def samples(self, recording, process):
        """By CPU."""
        return {row["cpu"]: row["samples"]
                for row in self.report(recording, "--by", "cpu", "--process", process)}

    def assert_sampled_once_online(self, before):
        """A program starts on CPU 1 as that comes up, and is measured against one on CPU 2."""
        self.install("spin.c", name="pacer", stripped=True)
        recording = self.record_system(
            f"{before}; echo 1 >{CPUS}/cpu1/online\n"
            f"taskset -c 1 spin 1000000 & sleep 1; {spin('pacer', cpu=2)}; kill $!")
        returned, steady = self.samples(recording, "spin"), self.samples(recording, "pacer")
        self.assertEqual((list(returned), list(steady)), ([1], [2]))
        self.assertGreater(returned[1], 0.4 * steady[2])
        self.assert_split(recording)
        self.assertAlmostEqual(share(self.report(recording, "--by", "process")), 100, delta=0.5)

    def test_sampling_resumes_on_a_cpu_that_comes_back(self):
        self.assert_sampled_once_online(f"echo 0 >{CPUS}/cpu1/online; sleep 0.3")

    def test_a_gap_among_the_online_cpus_is_passed_over_until_it_closes(self):
        self.board.run(f"echo 0 >{CPUS}/cpu1/online")
        self.assertEqual(self.board.run(f"cat {CPUS}/online").stdout, "0,2\n")
        self.assert_sampled_once_online("sleep 0.3")


class MixedWordSizes(SystemCase):
    arches = ("arm64",)

    def test_a_32_bit_program_is_named_on_a_64_bit_kernel(self):
        self.install("spin.c", "-static", name="spin32", arch="armhf", stripped=True)
        self.assert_split(self.record_system(spin("spin32")), "spin32")
