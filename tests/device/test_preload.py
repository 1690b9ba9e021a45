"""The heap and exact-call traces on the boards, with the known answers of the PC's tests."""
import shlex

from harness import BoardCase
from preload_checks import CallChecks, HeapChecks


class Preload(HeapChecks, CallChecks, BoardCase):
    def setUp(self):
        """An ordinary user, who under Yama may trace only descendants, which a daemon is not."""
        super().setUp()
        self.board.run("echo 1 >/proc/sys/kernel/perf_event_paranoid;"
                       "echo 1 >/proc/sys/kernel/yama/ptrace_scope")

    def built(self, source, *flags, name=None):
        return self.install(source, *flags, name=name)

    def symbol_options(self):
        return ["--sysroot", self.board.sysroot]

    def trace(self, options, *command, status=0):
        done = self.board.run(f"piprof run {options} -- {shlex.join(map(str, command))}",
                              status=status, user=True)
        return self.fetch(), done.stdout

    def stop_daemon(self):
        self.board.run("touch stop; until [ -e stopped ]; do sleep 0.1; done")

    def test_the_table_of_blocks_keeps_none_alive(self):
        blocks, _, _ = self.leaks(self.heaps("lose-many", 25000))["lost"]
        # Among 32-bit numbers, a few look like pointers by chance.
        self.assertAlmostEqual(blocks, 25000, delta=50)

    def test_a_setuid_program_is_explained_and_still_runs(self):
        self.board.run(f"cp {self.built('heaps.c')} owned; chmod 4755 owned")
        self.assertIn("is setuid",
                      self.board.run("piprof run --heap -- ./owned totals", user=True).stderr)
