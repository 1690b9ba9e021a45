"""Where the kernel changes the rules: a time namespace, and programs that it will not follow."""
import os
import shutil
import subprocess
import time

from support import PIPROF, Case, share, wait_for, workload

WARNING = "is not recorded: the kernel follows no program that is setuid"


class Surroundings(Case):
    def setUp(self):
        super().setUp()
        self.require_perf_events()

    def test_a_time_namespace_moves_no_sample_out_of_the_recording(self):
        if self.command("unshare", "--time", "true", status=None).returncode != 0:
            self.skipTest("this user may not make a time namespace")
        for offset_s in 100000, -int(time.monotonic() / 2):
            started = time.monotonic()
            self.command("unshare", "--time", "--fork", f"--monotonic={offset_s}", PIPROF, "run",
                         "--prefix", "moved_", "--", workload("spin.c"), 30)
            elapsed_s = time.monotonic() - started
            rows = self.report("moved_STREAM.dat", "--to", f"{elapsed_s:.3f}s")
            self.assertGreater(share(rows, function="spin50"), 25)
            self.assertLess(self.info("moved_STREAM.dat")["duration_s"], elapsed_s)

    def guarded_copy(self, program):
        """Root may read any file, so for root it takes another user's rights."""
        copy = self.dir / f"my{program}"
        shutil.copyfile(shutil.which(program), copy)
        if os.geteuid() == 0:
            os.chown(copy, 65534, 65534)
        copy.chmod(0o4755 if os.geteuid() == 0 else 0o111)
        return copy

    def test_a_program_that_the_kernel_does_not_follow_is_named(self):
        if self.command(self.guarded_copy("id"), "-u").stdout == "0\n":
            self.skipTest("setuid has no effect here")
        recorder = self.spawn(PIPROF, "run", "--", self.guarded_copy("cat"),
                              stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
        wait_for(lambda: f"mycat {WARNING}" in self.piview("info", "PI_1_STREAM.dat",
                                                           status=None).stderr, "the warning")
        recorder.communicate()
        self.assertEqual(recorder.returncode, 0)

    def test_programs_that_end_are_not_taken_for_lost(self):
        script = "for i in $(seq 300); do /bin/true & done; wait; exec sleep 0.1"
        self.assertNotIn(WARNING, self.piprof("run", "--", "sh", "-c", script).stderr)
