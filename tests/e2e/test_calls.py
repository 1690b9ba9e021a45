"""The function-call trace on the PC: whole stacks, and the same ones that gdb gives."""
import os
import re
import shutil
import sys
import unittest

from stack_checks import (CUT, assert_all_modes, assert_waits, folded, is_true, own_part, percent,
                          whole_percent)
from support import WORKLOADS, Case, workload

CALLS = ("--calls",)
BARE = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
BUILDS = {
    "O0": ("-O0",),
    "O2": (),
    "Os": ("-Os",),
    "static": ("-static",),
    "fixed": ("-no-pie", "-fno-plt", "-fcf-protection"),
    "debug_frame": BARE,
}


def build(name):
    return workload("stacks.c", *BUILDS[name], name=f"stacks-{name}")


class CallsCase(Case):
    def stacks_of(self, *command, options=(), naming=()):
        return folded(self, self.record(*command, options=(*CALLS, *options)), *naming)

    def stripped(self, program):
        copy = self.dir / program.name
        self.command("strip", "-o", copy, program)
        return copy


class KnownStacks(CallsCase):
    def test_every_build_gives_the_true_stacks(self):
        for name in BUILDS:
            with self.subTest(name):
                assert_all_modes(self, self.stacks_of(build(name), "all", 80))

    def test_a_stripped_program_is_unwound_by_its_rule_file(self):
        program = build("debug_frame")
        copy = self.stripped(program)
        naming = ("--symbols", program)
        self.assertLess(whole_percent(self.stacks_of(copy, "deep", 100, naming=naming)), 50)
        self.piview("mksym", program, "-o", "stacks.symbol", "--unwind-dir", "rules")
        assert_all_modes(self, self.stacks_of(copy, "all", 80, naming=naming,
                                              options=("--unwind-dir", "rules")))

    def test_frame_pointers_serve_where_there_are_no_tables(self):
        program = workload("stacks.c", *BARE, "-g0", "-fno-omit-frame-pointer", name="stacks-fp")
        stacks = self.stacks_of(program, "deep", 200)
        self.assertGreater(percent(stacks, lambda stack: stack.count("descend") == 200
                                   and stack[0] != CUT), 85)

    def test_a_flag_is_advised_for_cut_stacks_only_when_the_binary_is_at_hand(self):
        def remedies():
            return " ".join(row["remedy"] for row in self.report(recording, "--view", "stacks")
                            if row["binary"] == "bare")

        shutil.copy(workload("stacks.c", *BARE, "-s", name="stacks-stripped"), self.dir / "bare")
        recording = self.record("./bare", "chain", 100, options=CALLS)
        self.assertIn("unwind-tables", remedies())
        (self.dir / "bare").unlink()
        self.assertIn("--sysroot", remedies())
        self.assertNotIn("unwind-tables", remedies())

    def test_the_vdso_has_its_caller(self):
        stacks = self.stacks_of(build("O2"), "clock", 200)
        self.assertGreater(percent(stacks, lambda stack: stack[0] != CUT and len(stack) >= 7
                                   and own_part(stack) == ("main", "run_clock")), 50)


@unittest.skipUnless(shutil.which("gdb"), "gdb is not installed")
class InTheKernel(CallsCase):
    def run_with_kernel(self, *words):
        self.require_perf_events()
        done = self.piprof("run", *words)
        if "kernel is left out" in done.stderr:
            self.skipTest("this user may not sample the kernel")
        return done

    def test_the_kernels_stack_is_joined_to_the_users(self):
        self.run_with_kernel("--calls", "--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=64k",
                             "count=1500")
        stacks = folded(self, "PI_1_STREAM.dat", "--binary", "?kernel?")
        self.assertGreater(percent(stacks, lambda stack: stack[0] != CUT
                                   and "__libc_start_main" in stack), 90)

    def test_waits_are_weighted_by_their_length(self):
        done = self.run_with_kernel("--off-cpu", "--", workload("waits.c"))
        assert_waits(self, "PI_1_STREAM.dat", done.stdout)


class AgreementWithGdb(CallsCase):
    def backtrace(self, program, mode):
        """The frames at the entry of `leaf`, outermost first; None for those of libraries."""
        script = ["set debug-file-directory", "set backtrace past-main", "set backtrace past-entry",
                  "set width 0", "handle SIGUSR1 SIGUSR2 nostop noprint", "break *leaf", "run",
                  "backtrace"]
        # Without debug information, gdb adds no frames for inlined functions and tail calls.
        plain = self.dir / "plain"
        self.command("strip", "--strip-debug", "-o", plain, program)
        done = self.command("gdb", "-nx", "-batch", *[f"-ex={line}" for line in script],
                            "--args", plain, mode, 1000)
        frames = re.findall(r"^#\d+ +(?:0x\w+ in )?(.*)$", done.stdout, re.MULTILINE)
        self.assertGreater(len(frames), 3, done.stdout + done.stderr)
        return [None if " from " in frame or frame.startswith("<signal")
                else frame.removesuffix(" ()") for frame in reversed(frames)]

    def assert_agrees(self, stacks, expected):
        def agrees(stack):
            return len(stack) == len(expected) and all(
                theirs is None or function(theirs) == function(ours)
                for theirs, ours in zip(expected, stack))

        def function(name):
            """Aliases differ in their underscores, and demanglers in what follows the name."""
            return re.match(r"_*([\w:]*)", name)[1].removesuffix("_impl")

        self.assertTrue(any(agrees(stack) for stack, count in stacks.items() if count >= 5),
                        f"{expected} is not among {stacks.most_common(12)}")

    def test_c(self):
        for name in ("O0", "O2", "Os", "static"):
            program = build(name)
            stacks = self.stacks_of(self.stripped(program), "all", 80,
                                    naming=("--symbols", program))
            for mode in ("chain", "thread", "signal", "deep") if name == "O2" else ("chain",):
                with self.subTest(build=name, mode=mode):
                    self.assert_agrees(stacks, self.backtrace(program, mode))

    def test_cpp(self):
        program = workload("stacks.cpp", name="stacks-cpp", compiler="c++")
        self.assert_agrees(self.stacks_of(program, "all", 150), self.backtrace(program, "all"))


class RealPrograms(CallsCase):
    def assert_whole(self, least_percent, *command):
        stacks = self.stacks_of(*command)
        self.assertGreater(sum(stacks.values()), 100)
        cut = [(n, stack[:4]) for stack, n in stacks.most_common() if stack[0] == CUT]
        self.assertGreaterEqual(whole_percent(stacks), least_percent, cut[:10])

    @unittest.skipUnless(shutil.which("sqlite3"), "sqlite3 is not installed")
    def test_sqlite(self):
        self.assert_whole(97, "sqlite3", ":memory:", ".param set @n 200000",
                          f".read {WORKLOADS / 'query.sql'}")

    def test_python(self):
        self.assert_whole(97, sys.executable, WORKLOADS / "cpu.py", 10)

    @unittest.skipUnless(shutil.which("g++"), "g++ is not installed")
    def test_the_compiler(self):
        self.assert_whole(95, "g++", "-std=c++17", "-O0", "-DN=1", "-c",
                          WORKLOADS / "templates.cpp", "-o", os.devnull)


class ChangingFiles(CallsCase):
    def test_a_program_that_is_deleted_or_replaced_gives_no_false_stack(self):
        program = build("O2")
        for change in ("rm -f copy", f"cp {build('O0')} new; mv new copy"):
            with self.subTest(change):
                shutil.copy(program, self.dir / "copy")
                script = ("./copy all 40 &\n"
                          "while [ /proc/$!/exe -ef /proc/$$/exe ]; do sleep 0.01; done\n"
                          f"{change}; wait")
                stacks = self.stacks_of("sh", "-c", script,
                                        naming=("--symbols", program, "--process", "copy"))
                self.assertGreater(sum(stacks.values()), 50)
                self.assertEqual([stack for stack in stacks if not is_true(stack)], [])

    def test_a_program_with_ruined_tables_is_still_recorded(self):
        program = build("O2")
        headers = self.command("readelf", "-SW", program).stdout
        offset, size = re.search(r"\.eh_frame +\w+ +\w+ (\w+) (\w+)", headers).groups()
        content = bytearray(program.read_bytes())
        content[int(offset, 16):int(offset, 16) + int(size, 16)] = b"\xfe" * int(size, 16)
        ruined = self.dir / "ruined"
        ruined.write_bytes(content)
        ruined.chmod(0o755)
        stacks = self.stacks_of(ruined, "deep", 150)
        self.assertGreater(percent(stacks, lambda stack: stack[0] == CUT and "leaf" in stack), 80)
