"""Presets, a launched command, and repeated runs."""
import re
import signal
import statistics
import subprocess

from support import PIPROF, Case, share, wait_for
from test_sampling import burner

TRACES = ("binaries", "calls", "off-cpu", "memory", "priority", "power", "buttons", "counters",
          "heap", "instrument", "coverage")


class Presets(Case):
    def traces(self, *options):
        text = self.piprof("settings", *options).stdout
        return {name for name in TRACES if re.search(rf"(?m)^{name} = on$", text)}

    def test_each_has_its_traces_whatever_the_file_switches_on(self):
        self.piprof("set", "priority", "on")
        self.assertEqual(self.traces("--preset", "snapshot"), {"binaries", "calls"})
        self.assertEqual(self.traces("--preset", "memory"), {"binaries", "memory", "heap"})
        self.assertEqual(self.traces("--preset", "coverage"), {"binaries", "coverage"})
        self.assertEqual(self.traces(), {"binaries", "priority"})

    def test_options_overrule_it_from_either_side(self):
        self.assertEqual(self.traces("--no-heap", "--preset", "memory", "--calls"),
                         {"binaries", "memory", "calls"})

    def test_a_changed_preset_is_kept_and_reaches_the_recording(self):
        self.piprof("set", "preset-snapshot", "Binaries, priority calls")
        self.piprof("set", "preset", "snapshot")
        traces = self.info(self.record("true"))["traces"]
        self.assertTrue(all(name in traces for name in ("binaries", "priority", "calls")), traces)
        self.assertIn("preset-snapshot", self.piprof("set", "memory", "on").stderr)
        self.assertEqual(self.traces("--preset", "none"), {"binaries", "memory"})

    def test_unknown_names_are_refused_with_the_known_ones(self):
        self.assert_refused(self.piprof("run", "--preset", "fast", "true", status=2), "snapshot")
        self.assert_refused(self.piprof("set", "preset-memory", "heap interval", status=2),
                            "'interval' is not a trace", "off-cpu")


class Launching(Case):
    def finished_status(self):
        return wait_for(lambda: re.search(r"(?s).*finished.*",
                                          self.piprof("status", "--json").stdout), "the end")[0]

    def test_plain_words_are_recorded_without_a_shell(self):
        self.piprof("start", "--launch", f"{burner('long')}  100")
        self.finished_status()
        rows = self.report("PI_1_STREAM.dat", "--by", "process")
        # Early in its exec, a process still has the recorder's name.
        self.assertEqual({row["process"] for row in rows} - {"piprof"}, {"long"})
        self.assertGreater(share(rows, process="long"), 90)

    def test_a_shell_line_works_and_its_failure_is_told(self):
        self.piprof("start", "--launch", "echo 'a  b' >out; exit 3")
        self.assertIn("the command ended with status 3", self.finished_status())
        self.assertEqual((self.dir / "out").read_text(), "a  b\n")

    def test_stop_ends_the_recording_and_not_the_command(self):
        self.command("mkfifo", "gate")
        self.piprof("start", "--launch", "cp gate copy")
        self.piprof("stop")
        self.assertTrue(self.info("PI_1_STREAM.dat")["complete"])
        self.command("sh", "-c", "echo alive >gate")
        copy = self.dir / "copy"
        wait_for(lambda: copy.exists() and copy.read_text() == "alive\n", "the copy")

    def test_mistakes_are_refused(self):
        self.assert_refused(self.piprof("start", "--launch", "./absent", status=1), "not found")
        self.assert_refused(self.piprof("start", "--launch", "true", "--pid", 1, status=2),
                            "exclude each other")

    def test_run_ignores_a_stored_command(self):
        self.piprof("set", "launch", "touch launched")
        self.record("true")
        self.assertFalse((self.dir / "launched").exists())


class Repeats(Case):
    def files(self):
        return sorted(path.name for path in self.dir.glob("*.dat"))

    def test_each_run_has_a_file_and_the_summary_is_of_those(self):
        script = f"echo >>runs; exec {burner('long')} $((40 * $(wc -l <runs)))"
        done = self.piprof("run", "--repeat", 3, "--", "sh", "-c", script)
        self.assertEqual(self.files(), [f"PI_{number}_STREAM.dat" for number in (1, 2, 3)])
        infos = [self.info(name) for name in self.files()]
        for label, key in (("elapsed", "duration_s"), ("CPU time", "target_cpu_s")):
            values = [1000 * info[key] for info in infos]
            told = re.search(rf"{label}: mean (\S+) ms, standard deviation (\S+) ms .*"
                             r"from (\S+) to (\S+) ms", done.stderr).groups()
            truths = (statistics.mean(values), statistics.stdev(values), min(values), max(values))
            for figure, truth in zip(told, truths):
                self.assertAlmostEqual(float(figure), truth, delta=0.2, msg=label)
        merged = self.report(*re.search(r"piview report (.*)", done.stderr)[1].split())
        self.assertEqual(sum(row["samples"] for row in merged),
                         sum(info["samples"] for info in infos))

    def test_every_run_starts_as_it_would_alone(self):
        show = ["grep", "-h", "^Sig[BI]\\|open files", "/proc/self/status", "/proc/self/limits"]
        alone = self.command(*show).stdout
        self.assertEqual(self.piprof("run", "--repeat", 2, "--", *show).stdout, 2 * alone)

    def test_a_warning_is_given_once(self):
        done = self.piprof("run", "--repeat", 3, "--sampler", "ptrace", "--off-cpu", "true")
        self.assertEqual(done.stderr.count("no off-cpu trace"), 1)

    def test_a_failing_run_ends_the_repeats(self):
        done = self.piprof("run", "--repeat", 5, "--", "sh", "-c",
                           "echo >>runs; test $(wc -l <runs) != 3 || exit 9", status=9)
        self.assertEqual(len(self.files()), 3)
        self.assertRegex(done.stderr, r"(?s)run 3 ended with status 9.*merge the 2 runs")
        self.assert_refused(self.piprof("run", "--repeat", 2, "./absent", status=1), "not found")

    def test_a_signal_ends_the_run_and_the_repeats(self):
        recorder = self.spawn(PIPROF, "run", "--repeat", 5, "--", "sh", "-c",
                              "echo ready; exec sleep 60", stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL)
        recorder.stdout.readline()
        recorder.terminate()
        self.assertEqual(recorder.wait(30), 128 + signal.SIGTERM)
        self.assertEqual(self.files(), ["PI_1_STREAM.dat"])
        self.assertTrue(self.info("PI_1_STREAM.dat")["complete"])

    def test_a_prefix_without_a_number_is_refused(self):
        self.assert_refused(self.piprof("run", "--repeat", 2, "--prefix", "x_", "true", status=2),
                            "'#'")
