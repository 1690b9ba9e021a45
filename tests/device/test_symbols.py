"""Stripped programs, the kernel and its modules are named on the PC."""
import json
import re
import shutil
import subprocess

from harness import BoardCase, share
from support import PIVIEW


class Names(BoardCase):
    def piview_alone(self, *words):
        """Without the board's sysroot."""
        done = subprocess.run([PIVIEW, *words], cwd=self.dir, capture_output=True, text=True,
                              timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def rows(self, *words):
        return json.loads(self.piview_alone("report", *words, "--format", "json"))

    def assert_split(self, rows):
        for name, percent in ("spin50", 50), ("spin30", 30), ("spin20", 20):
            self.assertAlmostEqual(share(rows, function=name), percent, delta=12)

    def test_a_stripped_program_is_named_from_a_sysroot_and_from_mksym(self):
        flags = ["-mthumb"] if self.arch == "armhf" else []
        for name, more in ("spin_id", []), ("spin_sum", ["-Wl,--build-id=none"]):
            self.install("spin.c", *flags, *more, name=name, stripped=True)
            self.board.run(f"piprof run --prefix {name} -- {name} 50")
            path = self.board.run(f"which {name}").stdout
            recording = self.fetch(f"{name}STREAM.dat")
            self.assertEqual(share(self.rows(recording), function="spin50"), 0)
            copy = self.dir / name / path.strip().lstrip("/")
            copy.parent.mkdir(parents=True)
            shutil.copy(self.cross_compile("spin.c", *flags, *more, name=name), copy)
            self.assert_split(self.rows(recording, "--sysroot", name, "--binary", name))
            self.piview_alone("mksym", name, "-o", "fw.symbol")
            shutil.rmtree(self.dir / name)
            self.assert_split(self.rows(recording, "--rom", "fw.symbol", "--binary", name))

    def test_two_mount_namespaces_keep_their_own_names(self):
        self.install("spin.c", name="first")
        self.install("spin.c", "-Dspin50=other50", name="second")
        self.board.run("""touch app
            for name in first second; do
                echo "mount --bind $(which $name) app; ./app 5" >$name.sh
            done
            piprof run -- sh -c 'unshare -m sh first.sh & unshare -m sh second.sh; wait'""")
        rows = self.report(self.fetch("PI_1_STREAM.dat"), "--symbols", self.board.sysroot,
                           "--by", "process,function", "--function", "*[nr]50")
        self.assertCountEqual([row["function"] for row in rows], ["spin50", "other50"])
        self.assertEqual(len({row["pid"] for row in rows}), 2)

    def test_a_program_that_an_overlay_has_copied_up_is_identified(self):
        program = self.install("spin.c", "-Wl,--build-id=none", name="spin_sum")
        self.board.load_modules("overlay")
        self.board.run(f"""set -e; mkdir lower upper root; cp {program} lower
            echo 'set -e; mount -t tmpfs none upper; mkdir upper/files upper/work
                mount -t overlay -o lowerdir=lower,upperdir=upper/files,workdir=upper/work none root
                chmod 700 root/spin_sum; piprof run -- root/spin_sum 3' >script.sh
            unshare -m sh script.sh""")
        (row,) = self.report(self.fetch(), "--view", "symbols", "--binary", "spin_sum")
        self.assertRegex(row["identity"], "^[0-9a-f]+$")

    def test_a_recording_without_mappings_gets_its_kernel_from_a_listing(self):
        def hot_functions(listing):
            rows = self.rows(recording, "--rom", listing, "--binary", "[kernel]")
            hot = [row for row in rows if re.search("chacha|copy|random", row["function"])]
            self.assertGreater(sum(row["samples"] for row in hot), 100, rows[:8])
            self.assertGreater(share(hot), 50, rows[:8])
            return {row["function"]: row["samples"] for row in hot[:3]}

        blocks = {"arm64": 1000, "armhf": 100}[self.arch]  # some 600 samples on either
        self.board.run("cat /proc/kallsyms >kallsyms; piprof run --no-binaries -- "
                       f"dd if=/dev/urandom of=/dev/null bs=64k count={blocks}")
        recording = self.fetch("PI_1_STREAM.dat")
        kallsyms = self.fetch("kallsyms").read_text()
        expected = hot_functions("kallsyms")
        # The same kernel at another address, as a System.map has it.
        (self.dir / "boot").mkdir()
        (self.dir / "boot/System.map").write_text(re.sub(
            r"(?m)^\w+", lambda found: f"{int(found[0], 16) - 0x200000:x}",
            "".join(line for line in kallsyms.splitlines(True) if "[" not in line)))
        self.piview_alone("mksym", "boot", "-o", "fw.symbol")
        for listing in "boot/System.map", "fw.symbol":
            self.assertEqual(hot_functions(listing), expected)
