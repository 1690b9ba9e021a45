"""Whole stacks of a stripped -O2 program on the boards, from each source of rules."""
from harness import BoardCase
from stack_checks import assert_all_modes, folded

MILLISECONDS_A_MODE = 500


class StacksCase(BoardCase):
    def check_stripped(self, name, *flags, arch=None, options=""):
        program = self.cross_compile("stacks.c", *flags, name=name, arch=arch)
        path = self.install("stacks.c", *flags, name=name, arch=arch, stripped=True)
        self.board.run(f"piprof run --calls --prefix {name}_ {options} -- "
                       f"{path} all {MILLISECONDS_A_MODE}")
        assert_all_modes(self, folded(self, self.fetch(f"{name}_STREAM.dat"), "--symbols", program,
                                      "--sysroot", self.board.sysroot))


class Arm64Stacks(StacksCase):
    arches = ("arm64",)

    def test_from_eh_frame(self):
        self.check_stripped("stacks")

    def test_without_tables(self):
        self.check_stripped("stacks-bare", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")

    def test_of_a_32_bit_program(self):
        self.check_stripped("stacks-static", "-static", "-funwind-tables", arch="armhf")


class ArmStacks(StacksCase):
    arches = ("armhf",)

    def test_from_exidx(self):
        self.check_stripped("stacks-exidx", "-funwind-tables")

    def test_from_rule_files(self):
        program = self.cross_compile("stacks.c", name="stacks")
        self.piview("mksym", program, "-o", "stacks.symbol", "--unwind-dir", "rules")
        (rules,) = (self.dir / "rules").iterdir()
        self.board.put(rules, rules.name)
        self.check_stripped("stacks", options="--unwind-dir .")

    def test_without_tables(self):
        self.check_stripped("stacks")
