"""Whole stacks of a stripped -O2 program on the boards, from each source of rules."""
from harness import BoardCase
from stack_checks import assert_all_modes, assert_waits, folded

MILLISECONDS_A_MODE = 500


class StacksCase(BoardCase):
    def check_stripped(self, name, *flags, arch=None, options="", user=False):
        program = self.cross_compile("stacks.c", *flags, name=name, arch=arch)
        path = self.install("stacks.c", *flags, name=name, arch=arch, stripped=True)
        self.board.run(f"ulimit -l 64; piprof run --calls --prefix {name}_ {options} -- "
                       f"{path} all {MILLISECONDS_A_MODE}", user=user)
        self.judge(self.fetch(f"{name}_STREAM.dat"), "--symbols", program)

    def judge(self, recording, *options):
        stacks = folded(self, recording, *options, "--sysroot", self.board.sysroot)
        assert_all_modes(self, stacks, self.info(recording, *options)["shed_stacks"])


class Arm64Stacks(StacksCase):
    arches = ("arm64",)
    hardware = {"qemu_options": ["-cpu", "max,pauth-impdef=on,sve=off,sme=off"]}

    def test_with_authenticated_return_addresses(self):
        self.assertIn("paca", self.board.run("cat /proc/cpuinfo").stdout)
        self.check_stripped("stacks-signed", "-mbranch-protection=pac-ret+leaf")

    def test_from_eh_frame_within_a_users_locked_memory(self):
        self.board.run("echo 1 >/proc/sys/kernel/perf_event_paranoid")
        self.check_stripped("stacks", user=True)

    def test_a_kernel_stack_that_the_kernel_cut_is_not_joined_to_the_program(self):
        self.addCleanup(self.board.run, "echo 127 >/proc/sys/kernel/perf_event_max_stack")
        self.board.run("echo 3 >/proc/sys/kernel/perf_event_max_stack; piprof run --calls -- "
                       "timeout 1 dd if=/dev/zero of=/dev/null bs=1M", status=None)
        stacks = folded(self, self.fetch(), "--sysroot", self.board.sysroot)
        reading = [stack for stack in stacks if "read_zero" in "".join(stack)]
        self.assertTrue(reading)
        for stack in reading:
            self.assertTrue(stack[0].startswith("[cut]") and len(stack) == 4, stack)

    def test_the_whole_systems_waits(self):
        self.install("waits.c")
        recording = self.record_system("waits >printed", "--off-cpu")
        assert_waits(self, recording, self.fetch("printed").read_text())

    def test_the_whole_systems_stacks(self):
        self.install("stacks.c")
        recording = self.record_system(f"stacks all {MILLISECONDS_A_MODE}", "--calls --interval 3")
        self.judge(recording, "--process", "stacks")

    def test_without_tables(self):
        self.check_stripped("stacks-bare", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")

    def test_of_a_32_bit_program(self):
        self.check_stripped("stacks-static", "-static", "-funwind-tables", arch="armhf")


class ArmStacks(StacksCase):
    arches = ("armhf",)

    def test_from_exidx(self):
        self.check_stripped("stacks-exidx", "-funwind-tables")

    def test_on_a_device_whose_clock_is_past_2038(self):
        # BusyBox cannot even remove a folder with such a date, so the next test boots afresh.
        self.addCleanup(self.board.cut_power)
        self.install("later.c", "-D_FILE_OFFSET_BITS=64", "-D_TIME_BITS=64")
        self.install("spin.c")
        self.board.run("later piprof run --calls -- spin 3 && cat PI_1_STREAM.dat >copy.dat")
        recording = self.fetch("copy.dat")
        self.assertRegex(self.info(recording)["started"], "^2042-")
        self.assertIn("spin50", [row["function"] for row in self.report(recording)])

    def test_from_rule_files(self):
        program = self.cross_compile("stacks.c", name="stacks")
        self.piview("mksym", program, "-o", "stacks.symbol", "--unwind-dir", "rules")
        (rules,) = (self.dir / "rules").iterdir()
        self.board.put(rules, rules.name)
        self.check_stripped("stacks", options="--unwind-dir .")

    def test_without_tables(self):
        self.check_stripped("stacks")
