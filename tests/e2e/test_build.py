"""The build and its scripts: what they find, what they install and what they refuse."""
import os
import shutil
import sys

from support import BUILD, ROOT, Case

sys.path.append(str(ROOT / "scripts"))

from fetch_target import sources_for  # noqa: E402


class ScriptCase(Case):
    def setUp(self):
        super().setUp()
        (self.home / "bin").mkdir()
        self.env = {key: self.env[key] for key in ("HOME", "LC_ALL")}
        self.env["PATH"] = f"{self.home / 'bin'}:{os.environ['PATH']}"

    def stand_in(self, name, script):
        """Puts a shell script of this name first on the PATH."""
        path = self.home / "bin" / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def make(self, *words, **options):
        return self.command("make", "-C", ROOT, "--no-print-directory", *words, **options)


class Make(ScriptCase):
    def test_every_missing_library_is_named_before_anything_compiles(self):
        for header in ("gelf.h", "curses.h"):
            (self.dir / header).write_text("#error not installed\n")
        done = self.make("piprof", f"BUILD={self.dir}/build", f"CPPFLAGS=-I{self.dir}", status=2)
        self.assertIn("libelf-dev libncurses-dev\n", done.stderr)
        self.assertNotIn("zlib1g-dev", done.stderr)
        self.assertEqual(list(self.dir.rglob("*.o")), [])

    def test_an_sdks_tools_are_used_and_a_change_of_flags_rebuilds(self):
        self.stand_in("sdk-cc", f'echo "$*" >>{self.dir}/calls; exec cc "$@"')
        self.stand_in("sdk-pkg-config", 'pkg-config "$@" | sed "s,^,-I/sdk/include ,"')
        words = [f"{self.dir}/build/obj/base/clock.o", f"BUILD={self.dir}/build",
                 "CC=sdk-cc -pipe", "PKG_CONFIG=sdk-pkg-config"]
        self.assertIn("base/clock.c", self.make(*words, "CFLAGS=-Os").stdout)
        self.assertRegex((self.dir / "calls").read_text(),
                         "-pipe .* -Os .*-I/sdk/include .*base/clock.c")
        self.assertNotIn("base/clock.c", self.make(*words, "CFLAGS=-Os").stdout)
        self.assertIn("base/clock.c", self.make(*words, "CFLAGS=-O1").stdout)

    def test_an_unknown_device_is_refused_with_the_choices(self):
        self.assertIn("ARCH=armhf", self.make("device", "ARCH=vax", status=2).stderr)

    def test_installed_programs_run_and_uninstall_leaves_no_file(self):
        stage = self.dir / "a stage"
        words = [f"BUILD={self.home}", f"DESTDIR={stage}", "PREFIX=/opt/pi"]
        as_built = [f"--old-file={shutil.copy(path, self.home)}" for path in BUILD.iterdir()
                    if path.is_file() and os.access(path, os.X_OK)]
        self.make("install", *words, *as_built)
        for name in ("piprof", "piview"):
            self.assertIn(name, self.command(stage / "opt/pi/bin" / name, "--version").stdout)
        self.make("uninstall", *words)
        self.assertEqual([path for path in stage.rglob("*") if not path.is_dir()], [])


class Packages(ScriptCase):
    """Stand-ins for dpkg, apt and sudo only note what they are asked."""

    def install(self, *groups, installed, uid=1000):
        self.stand_in("dpkg", "echo arm64")
        self.stand_in("dpkg-query", f"cat <<'END'\n{installed}\nEND")
        self.stand_in("apt-cache", 'case $2 in linux-perf) ;; *) echo "Candidate: 1" ;; esac')
        self.stand_in("id", f"echo {uid}")
        for tool in ("sudo", "apt-get"):
            self.stand_in(tool, f'echo "{tool} $*" >>{self.dir}/calls')
        (self.dir / "calls").write_text("")
        done = self.command(ROOT / "scripts/install_packages.sh", *groups)
        return done.stderr, (self.dir / "calls").read_text()

    def test_nothing_is_said_or_run_when_nothing_lacks(self):
        installed = "installed python3,\ninstalled pkgconf,other, pkg-config (= 1.8)"
        self.assertEqual(self.install("cross", installed=installed), ("", ""))

    def test_what_lacks_is_named_and_installed_through_sudo(self):
        said, calls = self.install("cross", installed="installed python3,\n"
                                                      "config-files pkg-config,")
        self.assertRegex(said, "lacks: pkg-config\n")
        self.assertRegex(calls, "sudo .*apt-get .* install .*recommends pkg-config\n")

    def test_root_gets_the_native_compiler_and_the_choice_that_exists(self):
        _, calls = self.install("arm64", "bench", installed="", uid=0)
        self.assertNotIn("sudo", calls)
        self.assertRegex(calls, "recommends gcc libc6-dev .* linux-tools-generic\\b")

    def test_ubuntus_sources_are_turned_to_its_ports_and_back(self):
        pc = "deb http://de.archive.ubuntu.test/ubuntu/ noble main\n"
        ports = "deb http://ports.ubuntu.test/ubuntu-ports/ noble main\n"
        self.assertEqual(sources_for(pc.replace("deb ", "deb [arch=amd64,i386] "), "arm64"), ports)
        self.assertEqual(sources_for(ports, "amd64"), pc.replace("de.", ""))
        self.assertEqual(sources_for("URIs: http://mirror.test/ubuntu\nArchitectures: amd64\n",
                                     "armhf"), "URIs: http://mirror.test/ubuntu-ports\n")


class Checks(ScriptCase):
    def check_folders(self, path, text):
        (self.dir / path).parent.mkdir(parents=True, exist_ok=True)
        (self.dir / path).write_text(text)
        return self.command(sys.executable, ROOT / "scripts/check_folders.py",
                            ROOT / "mk/folders.txt", path, status=None)

    def test_the_rule_on_folders_refuses_only_what_it_forbids(self):
        for path, header, status in [("device/ui/a.c", '"base/term/term.h"', 0),
                                     ("device/ui/a.c", '"device/sampler/sampler.h"', 1),
                                     ("device/ui/a.c", '"base/../symbols/symbols.h"', 1),
                                     ("analyzer/model/a.c", '"base/text.h"', 0),
                                     ("analyzer/model/a.c", '"base/term/term.h"', 1),
                                     ("symbols/a.c", "<bfd.h>", 0),
                                     ("device/a.c", "<bfd.h>", 1),
                                     ("elsewhere/a.c", "<stdio.h>", 1)]:
            done = self.check_folders(path, f"#include {header}\n")
            self.assertEqual(done.returncode, status, f"{path} {header}: {done.stderr}")
        self.assertIn("601 lines", self.check_folders("base/a.c", "\n" * 601).stderr)

    def test_the_runner_counts_every_way_to_fail(self):
        (self.dir / "tests/e2e").mkdir(parents=True)
        shutil.copy(ROOT / "tests/run.py", self.dir / "tests")
        (self.dir / "tests/e2e/test_broken.py").write_text("import no_such_module\n")
        (self.dir / "tests/e2e/test_mixed.py").write_text(
            "import os, unittest\n"
            "class Mixed(unittest.TestCase):\n"
            "    def test_passes(self): pass\n"
            "    def test_fails(self): self.fail('the sum is off')\n"
            "    def test_skips(self): self.skipTest('no such tool')\n"
            "class Dies(unittest.TestCase):\n"
            "    def test_dies(self): os._exit(0)\n")
        output = self.command(sys.executable, "tests/run.py", status=1).stdout
        for text in ("the sum is off", "no_such_module", "test_skips: no such tool",
                     "failed: test_mixed.Dies"):
            self.assertIn(text, output)
        self.assertEqual(output.splitlines()[-1], "1 passed, 3 failed")
