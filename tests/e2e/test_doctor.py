"""piprof doctor. The checks are named here, since that of the buttons opens input devices."""
import shutil

from support import PIPROF, Case, workload


class Doctor(Case):
    def doctor(self, *words, refused="nothing", status=0):
        return self.command(workload("refuse.c"), refused, PIPROF, "doctor", *words, status=status)

    def test_what_works_is_said_to_and_nothing_is_written(self):
        self.require_perf_events()
        lines = self.doctor("run", "perf", "calls", "memory", "output").stdout.splitlines()
        self.assertEqual([line.split()[:2] for line in lines],
                         [["yes", f"{name}:"] for name in ("run", "perf", "calls", "memory",
                                                           "output")])
        self.assertIn("through perf events", lines[0])
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_a_container_s_filter_is_not_blamed_on_a_kernel_setting(self):
        text = self.doctor("run", "perf", "system", refused="perf_event_open", status=1).stdout
        self.assertRegex(text, r"yes +run: .*through ptrace")
        self.assertRegex(text, r"NO +perf: .*\n +Cause: .*container.*\n +Remedy: let it call")
        self.assertRegex(text, r"NO +system: .*\n.*needs perf events\n +Remedy: see")
        self.assertNotIn("paranoid", text)

    def test_without_ptrace_too_nothing_can_be_sampled(self):
        text = self.doctor("run", "calls", refused="perf_event_open,ptrace", status=1).stdout
        self.assertRegex(text, r"NO +run: .*\n.*so is ptrace.*\n +Remedy: .*allow ptrace")
        self.assertRegex(text, r"NO +calls:")

    def test_the_settings_in_force_are_checked(self):
        text = self.doctor("--dir", "absent", "output", status=1).stdout
        self.assertRegex(text, r"cannot write in absent.*\n +Remedy: use --dir")

    def test_a_piprof_without_its_library_is_told_where_to_put_it(self):
        self.doctor("heap", "coverage")
        text = self.command(shutil.copy(PIPROF, self.dir), "doctor", "heap", status=1).stdout
        self.assertRegex(text, rf"need libpiprof.so\n +Remedy: copy it .*{self.dir}")

    def test_an_unknown_check_is_refused_with_the_known_ones(self):
        self.assert_refused(self.doctor("run", "nonsense", status=2), "nonsense", "kernel-names")
