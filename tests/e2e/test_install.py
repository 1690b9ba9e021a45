"""What a user gets: the tarball, `make install`, the packages and the completion."""
import re
import shutil
import subprocess
import tarfile
import unittest

from support import BUILD, PIPROF, PIVIEW, ROOT, Case, share, workload

IS_CHECKOUT = shutil.which("git") and subprocess.run(
    ["git", "-C", ROOT, "ls-files", "--error-unmatch", "Makefile"], capture_output=True
).returncode == 0


class Shipping(Case):
    @unittest.skipIf(BUILD.name == "sanitize", "it makes a build of its own, without sanitizers")
    @unittest.skipUnless(IS_CHECKOUT, "this is no git checkout")
    @unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "dpkg-dev is not installed")
    def test_installed_and_packaged_programs_work_without_their_checkout(self):
        self.env = {key: self.env[key] for key in
                    ("PATH", "HOME", "LC_ALL", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR")}
        clone = self.dir / "clone"
        self.command("git", "clone", "--depth", 1, f"file://{ROOT}", clone)
        self.command("make", "dist", "deb", "install", f"PREFIX={self.dir}/prefix", "CFLAGS=-O0",
                     cwd=clone, timeout=900)

        (tarball,) = clone.glob("build/pi-profiler-*.tar.gz")
        with tarfile.open(tarball) as archive:
            names = {entry.name.split("/", 1)[1] for entry in archive if entry.isfile()}
        self.assertEqual(names, set(self.command("git", "ls-files", cwd=clone).stdout.split()))

        depends = {}
        for name in ("piprof", "piview"):
            (package,) = clone.glob(f"build/{name}_*.deb")
            self.command("dpkg-deb", "--extract", package, "unpacked")
            depends[name] = self.command("dpkg-deb", "--field", package, "Depends").stdout
        self.assertRegex(depends["piprof"], "libc6.*libdw.*libncursesw.*zlib")
        self.assertNotIn("binutils", depends["piprof"])
        self.assertIn("binutils", depends["piview"])

        shutil.rmtree(clone)
        for root in (self.dir / "prefix", self.dir / "unpacked/usr"):
            self.assert_does_its_job(root)

    def assert_does_its_job(self, root):
        self.piprof = lambda *words: self.command(root / "bin/piprof", *words)
        self.piview = lambda *words: self.command(root / "bin/piview", *words)
        rows = self.report(self.record(workload("lives.c", "-ldl"), "split", 400))
        self.assertAlmostEqual(share(rows, function="burn50"), 50, delta=10)

        recording = self.record(workload("mallocs.c"), 1000, options=["--heap"])
        counts = {row["function"]: row["allocations"]
                  for row in self.report(recording, "--view", "heap")}
        self.assertEqual(counts["small"] + counts["medium"] + counts["large"], 1000)

        for name in ("piprof", "piview"):
            self.assertTrue(list(root.glob(f"share/man/man1/{name}.1*")))
            self.assertTrue((root / "share/bash-completion/completions" / name).exists())
        unit = (root / "share/doc/piprof/examples/piprof.service").read_text().replace("\\\n", "")
        program, *words = re.search("ExecStart=(.*)", unit)[1].split()
        self.assertTrue(program.endswith("/bin/piprof") and "@" not in program, program)
        self.piprof("settings", *[word for word in words if word not in ("start", "--foreground")])


class Completion(Case):
    def offers(self, program, *words):
        script = (f". {ROOT}/packaging/completion.bash; COMP_WORDS=(\"$@\"); "
                  'COMP_CWORD=$(($# - 1)); _pi_complete "$1" "${@: -1}" "${@: -2:1}"; '
                  'echo "${COMPREPLY[@]}"')
        return set(self.command("bash", "-c", script, "bash", program, *words).stdout.split())

    def test_commands_options_and_values_are_offered(self):
        (self.dir / "rest.dat").touch()
        for words, expected in [
            ((PIPROF, "sta"), {"start", "status"}),
            ((PIPROF, "run", "--call"), {"--calls"}),
            ((PIPROF, "--no-bi"), {"--no-binaries"}),
            ((PIPROF, "status", "--j"), {"--json"}),
            ((PIPROF, "stop", "--call"), set()),
            ((PIPROF, "set", "inte"), {"interval"}),
            ((PIPROF, "start", "--sampler", "p"), {"perf", "ptrace"}),
            ((PIPROF, "--dir", ""), set()),
            ((PIVIEW, "re"), {"report", "receive", "rest.dat"}),
            ((PIVIEW, "report", "--view", "sys"), {"system-memory"}),
            ((PIVIEW, "report", "--format", "j"), {"json"}),
            ((PIVIEW, "export", "--format", "p"), {"pprof"}),
            ((PIVIEW, "export", "--o"), {"--output"}),
        ]:
            self.assertEqual(self.offers(*words), expected, words)
        self.assertIn("sleep", self.offers(PIPROF, "run", "--", "sl"))
