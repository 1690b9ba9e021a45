"""An ordinary user of Debian's kernel, which denies them perf events."""
import re

from harness import BoardCase, share
from stack_checks import folded, is_true, whole_percent


class OrdinaryUser(BoardCase):
    # The tracer then takes the program's own CPU, and no stop waits for the PC to run another.
    hardware = {"cpus": 1}

    def record(self, command, options=""):
        done = self.board.run(f"piprof run --prefix x_ {options} -- {command}", user=True)
        self.assertRegex(done.stderr, "fell back to ptrace.*perf_event_paranoid is 3")
        return done

    def assert_split(self, recording, tolerance):
        """Of `lives split`. A board affords too few stops for chance to even out. With one stretch
        for each function, a share is off by at most the time between two: 100 ms at worst."""
        self.assertGreater(share(self.report(recording), binary="lives"), 60)
        rows = self.report(recording, "--binary", "lives")
        for percent in (50, 30, 20):
            self.assertAlmostEqual(share(rows, function=f"burn{percent}"), percent, delta=tolerance)

    def test_a_50_30_20_workload_reads_within_5_points(self):
        self.install("lives.c", "-ldl")
        self.record("lives split 4000")
        self.assert_split(self.fetch("x_STREAM.dat"), 5)

    def test_call_stacks_are_true(self):
        self.install("stacks.c")
        self.record("stacks chain 500", "--calls")
        stacks = folded(self, self.fetch("x_STREAM.dat"), "--sysroot", self.board.sysroot)
        self.assertEqual([stack for stack in stacks if not is_true(stack)], [])
        # Loading the program takes long here, and has stacks of its own.
        self.assertGreater(whole_percent({stack: count for stack, count in stacks.items()
                                          if "leaf" in stack}), 95)

    def test_calls_are_restarted_and_signals_arrive(self):
        # On arm64 also as a 32-bit program, and on ARM also without Thumb.
        self.install("touchy.c")
        self.install("touchy.c", "-static", "-marm", name="touchy-arm", arch="armhf")
        for program in ("touchy", "touchy-arm"):
            self.assertEqual(self.record(f"{program} waits 200").stdout, "0 failures\n")
            self.assertEqual(self.record(f"{program} signals 60").stdout,
                             "60 handled, 60 interrupted\n")

    def test_a_kernel_without_scheduler_statistics_still_gives_shares(self):
        self.install("lives.c", "-ldl")
        done = self.board.run("sh -c 'mount --bind /dev/null /proc/$$/schedstat; "
                              "exec piprof run --sampler ptrace -- lives split 1500'")
        self.assertIn("steps of 10 ms", done.stderr)
        self.assert_split(self.fetch(), 15)
        info = self.info(self.fetch())
        self.assertAlmostEqual(info["sampled_cpu_s"], info["target_cpu_s"], delta=0.02)

    def test_the_doctor_s_remedies_work(self):
        text = self.board.run("piprof doctor", user=True).stdout
        self.assertRegex(text, r"yes +run: .*through ptrace")
        self.assertRegex(text, r"NO +power: ")
        self.assertEqual(len(re.findall(r"(?m)^NO ", text)), text.count("Remedy: "))
        for check in ("perf", "kernel", "kernel-names", "system"):
            self.board.run("sysctl -w kernel.perf_event_paranoid=3 kernel.kptr_restrict=1")
            text = self.board.run(f"piprof doctor {check}", user=True, status=1).stdout
            self.board.run(re.search(r"Remedy: .*root run: (sysctl .*)", text)[1])
            self.board.run(f"piprof doctor {check}", user=True)
        self.board.run("piprof doctor run pid perf system kernel kernel-names off-cpu heap count")

    def test_yama_leaves_commands_to_be_recorded(self):
        self.addCleanup(self.board.run, "sysctl -w kernel.yama.ptrace_scope=0")
        self.board.run("sysctl -w kernel.yama.ptrace_scope=1")
        self.record("true")
        done = self.board.run("sleep 60 & piprof start --pid $!", user=True, status=1)
        self.assertIn("ptrace_scope is 1", done.stderr)
        self.assertIn("ptrace_scope is 1",
                      self.board.run("piprof doctor pid", user=True, status=1).stdout)

    def test_a_setuid_program_is_said_to_lose_its_rights(self):
        self.board.run(f"cp {self.install('burner.c')} /tmp/mighty; chmod u+s /tmp/mighty")
        self.assertIn("mighty is setuid", self.record("/tmp/mighty 1").stderr)
