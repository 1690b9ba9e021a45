"""Who ran, and where: real programs recorded through perf events and named on the PC."""
import os
import re
import shutil
import signal
import subprocess
import unittest

from support import PIPROF, WORKLOADS, Case, chance_error, cpu_ms, share, wait_for, workload


def burner(name, *flags):
    return workload("burner.c", f"-DBURNER=burn_{name}", *flags, name=name)


def plug_in(name):
    return workload("burner.c", f"-DBURNER=burn_{name}", "-shared", "-fPIC", name=f"lib{name}.so")


def lives():
    return workload("lives.c", "-ldl")


class Shares(Case):
    def test_a_50_30_20_workload_reads_within_3_points(self):
        self.require_perf_events()
        recording = self.record(workload("spin.c"), 300)
        rows = self.report(recording)
        for percent in (50, 30, 20):
            self.assertAlmostEqual(share(rows, function=f"spin{percent}"), percent, delta=3)
        info = self.info(recording)
        self.assertTrue(info["complete"])
        self.assertEqual(info["damaged_bytes"], 0)
        # Under 2 on a quiet machine; a busy one adds kernel names, and uneven times.
        self.assertLess(recording.stat().st_size / info["samples"], 4)

    def test_work_in_lockstep_with_the_interval_gets_its_true_share(self):
        self.require_perf_events()
        done = self.piprof("run", "--", lives(), "lockstep")
        rows = self.report("PI_1_STREAM.dat")
        # A sampler in step with it would give 0 or 100, not about 20.
        self.assertAlmostEqual(share(rows, function="burn_tick"), float(done.stdout), delta=10)

    def test_children_shorter_than_the_interval_get_their_true_share(self):
        script = f"for i in $(seq 150); do {burner('brief')} 5; done; {burner('long')} 750"
        done = self.piprof("run", "--interval", 10, "--", "sh", "-c", script)
        rows = self.report("PI_1_STREAM.dat", "--by", "process")
        self.assertAlmostEqual(share(rows, process="brief"), 50, delta=10)
        self.assertRegex(done.stderr, r"CPU time: [\d.]+ s used, [\d.]+ s sampled")
        info = self.info("PI_1_STREAM.dat")
        self.assertEqual(info["interval_ms"], 10)
        self.assertLess(info["samples"], 300)

    def test_the_longest_interval_gives_a_whole_recording(self):
        info = self.info(self.record(burner("long"), 50, options=["--interval", 10000]))
        self.assertEqual((info["samples"], info["interval_ms"], info["complete"]), (0, 10000, True))


class AgainstPerf(Case):
    @unittest.skipUnless(shutil.which("perf") and shutil.which("sqlite3"),
                         "perf or sqlite3 is not installed")
    def test_sqlite_has_the_same_hot_functions(self):
        self.require_perf_events()
        # Both watch one run, so that the machine's noise is the same for both.
        self.command("perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", 2003,
                     "-o", "perf.data", "--", PIPROF, "run", "--", "sqlite3", ":memory:",
                     ".param set @n 500000", f".read {WORKLOADS / 'query.sql'}")
        listing = self.command("perf", "report", "--stdio", "-q", "--comms", "sqlite3",
                               "--percentage", "relative", "--sort", "symbol").stdout
        theirs = re.findall(r"([\d.]+)%\s+\[\.\] (sqlite3\w+)", listing)[:8]
        ours = self.report("PI_1_STREAM.dat", "--process", "sqlite3")
        self.assertEqual(len(theirs), 8, listing)
        self.assertEqual(ours[0]["function"], theirs[0][1])
        samples = sum(row["samples"] for row in ours)
        for percent, function in theirs:
            self.assertAlmostEqual(share(ours, function=function), float(percent), msg=function,
                                   delta=chance_error(float(percent), samples, 2 * samples))


class Lives(Case):
    def test_an_exec_at_the_same_addresses_makes_two_processes(self):
        recording = self.record(burner("first", "-no-pie"), 300, burner("second", "-no-pie"), 300)
        rows = self.report(recording, "--by", "process,function")
        self.assertEqual(len({row["pid"] for row in rows}), 1)
        self.assertAlmostEqual(share(rows, process="first", function="burn_first"), 50, delta=8)
        self.assertAlmostEqual(share(rows, process="second", function="burn_second"), 50, delta=8)
        self.assertEqual(share(rows, process="first", function="burn_second"), 0)
        self.assertEqual(share(rows, process="second", function="burn_first"), 0)

    def test_a_renamed_thread_has_each_name_for_its_own_time(self):
        recording = self.record(lives(), "rename")
        rows = self.report(recording, "--by", "thread")
        self.assertAlmostEqual(share(rows, thread="a"), 50, delta=8)
        self.assertAlmostEqual(share(rows, thread="b"), 50, delta=8)

    def test_two_plug_ins_at_one_address_are_told_apart(self):
        done = self.piprof("run", "--", lives(), "plug-ins", plug_in("alpha"), plug_in("omega"))
        self.assertEqual(len(set(done.stdout.split())), 1, "they must share an address")
        rows = self.report("PI_1_STREAM.dat")
        self.assertAlmostEqual(share(rows, function="burn_alpha"), 50, delta=8)
        self.assertAlmostEqual(share(rows, function="burn_omega"), 50, delta=8)

    def test_a_forked_child_is_named_like_its_parent(self):
        rows = self.report(self.record(lives(), "fork", plug_in("alpha")),
                           "--by", "process,function")
        self.assertAlmostEqual(share(rows, process="lives", function="burn_alpha"), 50, delta=8)
        self.assertEqual(len({row["pid"] for row in rows}), 2)

    def test_a_program_without_a_build_id_is_named_though_deleted_at_once(self):
        kept = burner("anonymous", "-Wl,--build-id=none")
        shutil.copy(kept, self.dir / "anonymous")
        recording = self.record("sh", "-c", "./anonymous 200; rm anonymous")
        rows = self.report(recording, "--symbols", kept)
        self.assertGreater(share(rows, function="burn_anonymous"), 80)

    def test_generated_code_has_the_last_name_in_its_map_which_the_recording_carries(self):
        done = self.piprof("run", "--", workload("jit.c"))
        os.unlink(done.stdout.strip())
        rows = self.report("PI_1_STREAM.dat")
        self.assertGreater(share(rows, function="Compiled::loop(int) [tier 2]"), 90)

    def test_without_binaries_only_raw_addresses_are_stored(self):
        recording = self.record(burner("long"), 200, options=["--no-binaries"])
        kinds = {line.split()[0] for line in self.piview("dump", recording).stdout.splitlines()}
        self.assertIn("sample", kinds)
        self.assertFalse(kinds & {"mapping", "binary", "symbol"})
        self.assertGreater(share(self.report(recording, "--by", "process"), process="long"), 95)

    def test_the_kernel_is_named_or_said_to_be_left_out(self):
        self.require_perf_events()
        done = self.piprof("run", "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=64k",
                           "count=100000")
        rows = [row for row in self.report("PI_1_STREAM.dat") if row["binary"] == "[kernel]"]
        if "warning" in done.stderr:
            self.assertRegex(done.stderr, "kernel is left out|kernel functions have no names")
        else:
            self.assertGreater(share(rows) - share(rows, function="[unknown]"), 50)


class Attaching(Case):
    def stage(self, *arguments):
        scene = self.spawn(lives(), *arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.assertEqual(scene.stdout.readline(), b"ready\n")
        return scene

    def attach(self, pid, *options, **spawn_options):
        recorder = self.spawn(PIPROF, "start", "--foreground", "--pid", pid, *options,
                              stderr=subprocess.PIPE, text=True, **spawn_options)
        wait_for(lambda: "recording pid" in recorder.stderr.readline() or recorder.poll(), "start")
        return recorder

    @staticmethod
    def cue(scene):
        os.write(scene.stdin.fileno(), b"\n")

    def test_present_and_future_threads_are_sampled_until_the_process_ends(self):
        scene = self.stage("threads")
        recorder = self.attach(scene.pid)
        self.cue(scene)
        self.assertEqual(recorder.wait(30), 0)
        rows = self.report("PI_1_STREAM.dat", "--by", "thread,function")
        self.assertAlmostEqual(share(rows, thread="old", function="burn_child"), 50, delta=8)
        self.assertAlmostEqual(share(rows, thread="new", function="burn_child"), 50, delta=8)

    def test_lost_task_events_are_counted_and_made_good_from_proc(self):
        self.require_perf_events()
        scene = self.stage("crowd", plug_in("alpha"))
        os.sched_setaffinity(scene.pid, {min(os.sched_getaffinity(0))})
        recorder = self.attach(scene.pid)
        recorder.send_signal(signal.SIGSTOP)
        self.cue(scene)
        self.assertEqual(scene.stdout.readline(), b"ready\n")
        recorder.send_signal(signal.SIGCONT)
        self.piprof("status")
        self.cue(scene)
        self.assertEqual(recorder.wait(30), 0)

        done = self.piview("report", "PI_1_STREAM.dat")
        self.assertRegex(done.stderr, r"[\d,]{5,} .*events")
        rows = self.report("PI_1_STREAM.dat", "--by", "thread,function")
        self.assertGreater(share(rows, thread="crowd", function="burn_alpha"), 70)
        self.assertGreater(len({row["tid"] for row in rows}), 190)

    def test_samples_lost_while_the_recorder_is_paused_are_counted(self):
        self.require_perf_events()
        # Samples with stacks fill the ring in a moment.
        spinner = self.spawn(burner("long"), 60000)
        recorder = self.attach(spinner.pid, "--calls")
        recorder.send_signal(signal.SIGSTOP)
        paused_ms = cpu_ms(spinner.pid)
        wait_for(lambda: cpu_ms(spinner.pid) > paused_ms + 800, "the program to run on")
        spinner.kill()
        spinner.wait()
        recorder.send_signal(signal.SIGCONT)
        self.assertEqual(recorder.wait(30), 0)

        info = self.info("PI_1_STREAM.dat")
        summary = recorder.stderr.read()
        used_ms = 1000 * float(re.search(r"([\d.]+) s used", summary)[1])
        self.assertGreater(info["lost_samples"], 0)
        self.assertIn(f"{info['lost_samples']:,} lost", summary)
        self.assertAlmostEqual((info["samples"] + info["lost_samples"]) / used_ms, 1, delta=0.2)

    def test_many_threads_fit_a_small_descriptor_limit_or_are_refused_clearly(self):
        self.require_perf_events()
        scene = self.stage("crowd", plug_in("alpha"))
        self.cue(scene)
        self.assertEqual(scene.stdout.readline(), b"ready\n")
        start = f"{PIPROF} start --foreground --duration 50ms --pid {scene.pid}"
        self.assert_refused(self.command("sh", "-c", f"ulimit -n 100; {start}", status=1),
                            "ulimit -n")
        self.command("sh", "-c", f"ulimit -n {220 * os.cpu_count() + 80}; {start}")
        self.assertTrue(self.info("PI_1_STREAM.dat")["complete"])
