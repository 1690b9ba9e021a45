"""Recording where perf_event_open is refused: the same answers, and an undisturbed program."""
import os
import re
import signal
import subprocess
from pathlib import Path

from stack_checks import assert_all_modes, folded
from support import PIPROF, Case, share, wait_for, workload
from test_sampling import burner, lives, plug_in

YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")


def status_of(pid, key):
    return re.search(rf"^{key}:\s+(\S+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1]


def cpu_ns(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])


class WithoutPerf(Case):
    refused = "perf_event_open"

    def recorder(self):
        return [workload("refuse.c"), self.refused, PIPROF]

    def piprof(self, *words, **options):
        return self.command(*self.recorder(), *words, **options)

    def attach(self, pid, *options):
        if os.geteuid() != 0 and YAMA.exists() and int(YAMA.read_text()) > 0:
            self.skipTest("kernel.yama.ptrace_scope keeps users from attaching")
        recorder = self.spawn(*self.recorder(), "start", "--foreground", "--pid", pid, *options,
                              stderr=subprocess.PIPE, text=True)
        wait_for(lambda: "recording pid" in recorder.stderr.readline() or recorder.poll(), "start")
        return recorder

    def assert_halves(self, rows, first, second):
        self.assertAlmostEqual(share(rows, **first), 50, delta=10)
        self.assertAlmostEqual(share(rows, **second), 50, delta=10)

    def assert_runs(self, pid, more_ms=20):
        goal = cpu_ns(pid) + more_ms * 1e6
        wait_for(lambda: cpu_ns(pid) > goal, "the program to run on")


class Answers(WithoutPerf):
    def test_a_static_50_30_20_workload_reads_within_5_points(self):
        done = self.piprof("run", "--", workload("spin.c", "-static", name="static-spin"), 450)
        self.assertRegex(done.stderr, "warning: fell back to ptrace.*perf events are denied")
        rows = self.report("PI_1_STREAM.dat")
        for percent in (50, 30, 20):
            self.assertAlmostEqual(share(rows, function=f"spin{percent}"), percent, delta=5)
        info = self.info("PI_1_STREAM.dat")
        self.assertEqual((info["sampler"], info["complete"]), ("ptrace", True))
        used, sampled = re.search(r"([\d.]+) s used, ([\d.]+) s sampled", done.stderr).groups()
        self.assertAlmostEqual(float(used), float(sampled), delta=0.02)

    def test_threads_count_by_their_cpu_time(self):
        rows = self.report(self.record(workload("touchy.c"), "mix", 400), "--by", "thread,function")
        self.assert_halves(rows, {"thread": "bursty"}, {"thread": "touchy"})
        self.assertGreater(share(rows, function="burn_bursts"), 30)
        self.assertLess(share(rows, thread="asleep"), 1)

    def test_children_shorter_than_the_interval_get_their_true_share(self):
        script = f"for i in $(seq 60); do {burner('brief')} 5; done; {burner('long')} 350"
        recording = self.record("sh", "-c", script, options=["--interval", 10])
        self.assert_halves(self.report(recording, "--by", "process"),
                           {"process": "brief"}, {"process": "long"})

    def test_an_exec_by_a_second_thread_begins_a_new_program(self):
        recording = self.record(workload("touchy.c", "-no-pie", name="fixed"), "thread-exec", 200,
                                burner("second", "-no-pie"), 200)
        rows = self.report(recording, "--by", "process,function")
        self.assert_halves(rows, {"process": "fixed"}, {"process": "second"})
        self.assertGreater(share(rows, process="second", function="burn_second"), 35)
        self.assertEqual(share(rows, process="second", function="burn_steadily"), 0)

    def test_two_plug_ins_at_one_address_are_told_apart(self):
        done = self.piprof("run", "--", lives(), "plug-ins", plug_in("alpha"), plug_in("omega"))
        self.assertEqual(len(set(done.stdout.split())), 1, "they must share an address")
        names = [row["function"] for row in self.report("PI_1_STREAM.dat", "--view", "samples")]
        self.assertGreater(min(names.count("burn_alpha"), names.count("burn_omega")), 200)
        # Each burns for 300 ms, so a name that outlived its library would have too many.
        self.assertLess(names.count("burn_alpha"), 303)

    def test_a_forked_child_is_named_like_its_parent(self):
        rows = self.report(self.record(lives(), "fork", plug_in("alpha")),
                           "--by", "process,function")
        self.assertGreater(share(rows, process="lives", function="burn_alpha"), 35)
        self.assertEqual(len({row["pid"] for row in rows}), 2)

    def test_present_and_future_threads_of_a_running_process_are_sampled(self):
        scene = self.spawn(lives(), "threads", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        scene.stdout.readline()
        recorder = self.attach(scene.pid)
        os.write(scene.stdin.fileno(), b"\n")
        self.assertEqual((recorder.wait(30), scene.wait(30)), (0, 0))
        self.assert_halves(self.report("PI_1_STREAM.dat", "--by", "thread"),
                           {"thread": "old"}, {"thread": "new"})

    def test_call_stacks_are_true_even_without_process_vm_readv(self):
        self.refused = "perf_event_open,process_vm_readv"
        recording = self.record(workload("stacks.c"), "all", 100, options=["--calls"])
        assert_all_modes(self, folded(self, recording))

    def test_the_heap_is_the_same_under_either_sampler(self):
        views = [self.report(self.record(workload("mallocs.c"), 2000,
                                         options=["--preset", "memory"]), "--view", "heap")]
        self.refused = "nothing"
        views.append(self.report(self.record(workload("mallocs.c"), 2000, options=["--heap"]),
                                 "--view", "heap"))
        totals = [{row["function"]: row["allocated_bytes"] for row in rows} for rows in views]
        self.assertGreater(len(totals[0]), 1)
        self.assertEqual(totals[0], totals[1])

    def test_the_demo_program_has_its_threads(self):
        rows = self.report(self.record(workload("demo.c"), 100), "--by", "thread,binary")
        self.assertGreater(len({row["thread"] for row in rows}), 1)
        self.assertGreater(share(rows, binary="demo"), 30)


class Undisturbed(WithoutPerf):
    def test_interrupted_system_calls_are_restarted(self):
        done = self.piprof("run", "--", workload("touchy.c"), "waits", 10000)
        self.assertEqual(done.stdout, "0 failures\n")

    def test_every_signal_arrives_and_ends_its_wait(self):
        done = self.piprof("run", "--", workload("touchy.c"), "signals", 1000)
        self.assertEqual(done.stdout, "1000 handled, 1000 interrupted\n")

    def test_a_kernel_before_4_7_needs_no_waitid(self):
        self.refused = "perf_event_open,waitid"
        done = self.piprof("run", "--", workload("touchy.c"), "signals", 100)
        self.assertEqual(done.stdout, "100 handled, 100 interrupted\n")
        recording = self.record(workload("touchy.c"), "thread-exec", 50, burner("second"), 100)
        self.assertGreater(share(self.report(recording), function="burn_second"), 25)
        self.piprof("run", "--", "sh", "-c", "sh -c 'exit 7'; exit $?", status=7)

    def test_the_command_s_status_is_passed_on(self):
        self.piprof("run", "--", "sh", "-c", "sh -c 'exit 7'; exit $?", status=7)
        self.piprof("run", "--", "sh", "-c", "kill -USR1 $$", status=128 + signal.SIGUSR1)
        self.assert_refused(self.piprof("run", "--", "./absent", status=1), "command not found")

    def test_a_stopped_job_stays_stopped_until_it_is_continued(self):
        spinner = self.spawn(burner("long"), 60000)
        recorder = self.attach(spinner.pid)
        for ends_recording in (False, True):
            spinner.send_signal(signal.SIGSTOP)
            self.assertTrue(os.WIFSTOPPED(os.waitpid(spinner.pid, os.WUNTRACED)[1]))
            self.piprof("status")
            before_ns = cpu_ns(spinner.pid)
            self.piprof("stop" if ends_recording else "status")
            wait_for(lambda: status_of(spinner.pid, "State") in "tT", "it to be stopped")
            self.assertLess(cpu_ns(spinner.pid) - before_ns, 1e6)
            spinner.send_signal(signal.SIGCONT)
            self.assert_runs(spinner.pid)
        self.assertEqual(recorder.wait(30), 0)

    def test_a_program_hears_ctrl_z_though_the_recorder_stops_too(self):
        script = "trap 'echo heard; exit' TSTP; echo ready; while :; do :; done"
        job = self.spawn(*self.recorder(), "run", "--", "sh", "-c", script, preexec_fn=os.setpgrp,
                         stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.assertEqual(job.stdout.readline(), b"ready\n")
        os.killpg(job.pid, signal.SIGTSTP)
        self.assertEqual(job.stdout.readline(), b"heard\n")
        os.killpg(job.pid, signal.SIGCONT)
        self.assertEqual(job.wait(30), 0)

    def test_nothing_is_left_stopped_whatever_is_killed(self):
        spinner = self.spawn(burner("long"), 60000)
        for victim in ("recorder", "tracer"):
            with self.subTest(victim):
                recorder = self.attach(spinner.pid)
                tracer = int(status_of(spinner.pid, "TracerPid"))
                self.assertEqual(int(status_of(tracer, "PPid")), recorder.pid)
                self.assert_runs(spinner.pid)
                os.kill(tracer if victim == "tracer" else recorder.pid, signal.SIGKILL)
                wait_for(lambda: status_of(spinner.pid, "TracerPid") == "0", "the release")
                self.assert_runs(spinner.pid)
                self.assertNotEqual(recorder.wait(30), 0)
        self.assertIn("the tracer process was killed", recorder.stderr.read())

    def test_a_paused_recorder_holds_up_nothing_and_counts_its_loss(self):
        spinner = self.spawn(burner("long"), 60000, env={**self.env, "BALLAST": "x" * 40000})
        recorder = self.attach(spinner.pid, "--calls")
        recorder.send_signal(signal.SIGSTOP)
        self.assert_runs(spinner.pid, more_ms=500)
        recorder.send_signal(signal.SIGCONT)
        self.piprof("stop")
        used_ms = 1000 * float(re.search(r"([\d.]+) s used", recorder.stderr.read())[1])
        info = self.info("PI_1_STREAM.dat")
        self.assertAlmostEqual((info["samples"] + info["lost_samples"]) / used_ms, 1, delta=0.05)
        self.assertGreater(sum(n for stack, n in folded(self, "PI_1_STREAM.dat").items()
                               if "main" not in stack), 100, "stacks are shed first")


class Refusals(WithoutPerf):
    def test_the_whole_system_needs_perf_events(self):
        self.assert_refused(self.piprof("start", status=1), "perf events are denied", "--pid")
        self.assert_refused(self.piprof("start", "--sampler", "ptrace", status=1), "whole system")

    def test_asking_for_perf_prevents_the_fall_back(self):
        self.assert_refused(self.piprof("run", "--sampler", "perf", "--", "true", status=1),
                            "perf events are denied")

    def test_asking_for_ptrace_needs_no_warning_but_for_waits(self):
        done = self.command(PIPROF, "run", "--sampler", "ptrace", "--off-cpu", "--", "true")
        (warning,) = [line for line in done.stderr.splitlines() if "warning" in line]
        self.assertIn("no off-cpu trace", warning)
        info = self.info("PI_1_STREAM.dat")
        self.assertEqual(info["sampler"], "ptrace")
        self.assertNotIn("off-cpu", info["traces"])

    def test_without_ptrace_too_the_command_does_not_run(self):
        self.refused = "perf_event_open,ptrace"
        self.assert_refused(self.piprof("run", "--", "touch", "ran", status=1),
                            "perf events are refused", "allow ptrace")
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_a_process_has_one_tracer(self):
        sleeper = self.spawn("sleep", 60)
        self.attach(sleeper.pid)
        (self.home / "other").mkdir(mode=0o700)
        done = self.piprof("start", "--pid", sleeper.pid, status=1,
                           env={**self.env, "XDG_RUNTIME_DIR": str(self.home / "other")})
        self.assert_refused(done, "traces it already")
