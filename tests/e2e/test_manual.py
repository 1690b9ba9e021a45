"""The manual, the man pages and the programs agree."""
import re
import shutil
import sys

from manual import PAGES, blocks, scripts
from support import BUILD, PIPROF, PIVIEW, ROOT, Case, workload

OPTION = r"(?<![\w-])--[a-z][a-z-]*"
BEYOND_ITS_OWN_PROCESSES = r"piprof start(?!.*--pid)|--buttons|--count |--snapshot-on|--log /dev"


class Commands(Case):
    def test_every_script_for_the_pc_runs(self):
        app = workload("spin.c", "-DROUNDS=5", name="app")
        recording = self.record(app, options=["--calls", "--memory", "--priority", "--heap"])
        self.env["PATH"] = f"{BUILD}:{self.env['PATH']}"
        found = scripts(on_device=False)
        self.assertGreater(len(found), 10)
        for number, (page, script) in enumerate(found):
            with self.subTest(page=page, script=script):
                self.assertNotRegex(script, BEYOND_ITS_OWN_PROCESSES, "this belongs on a board")
                folder = self.dir / str(number)
                (folder / "rootfs").mkdir(parents=True)
                for place in (folder, folder / "rootfs"):
                    shutil.copy(app, place)
                for name in ("before.dat", "after.dat"):
                    shutil.copy(recording, folder / name)
                if "piprof run" not in script:
                    shutil.copy(recording, folder)
                self.command("sh", "-ec", script, cwd=folder,
                             env={**self.env, "XDG_CONFIG_HOME": str(folder)})


class Agreement(Case):
    def options_of(self, program, *command):
        options = set(re.findall(OPTION, self.command(program, *command, "--help").stdout))
        return options | {f"--no-{option[2:]}" for option in options if program == PIPROF}

    def test_every_quoted_command_has_the_options_that_it_is_given(self):
        targets = re.findall(r"^make (\S+)", self.command("make", "-C", ROOT, "help").stdout,
                             re.MULTILINE)
        checked = 0
        for page in PAGES:
            quoted = [text for _, text in blocks(page)]
            quoted += re.findall("`([^`\n]+)`", page.read_text())
            for line in "\n".join(quoted).splitlines():
                for target in re.findall(r"^(?:sudo )?make ([a-z-]+)", line):
                    self.assertIn(target, targets, page.name)
                for name, rest in re.findall(r"\b(piprof|piview) ((?:(?! -- )[^|;#])*)", line):
                    program = PIPROF if name == "piprof" else PIVIEW
                    given = set(re.findall(OPTION, rest))
                    if given:
                        known = self.options_of(program, *re.findall(r"^([a-z]+) ", rest))
                        self.assertLessEqual(given, known, f"{page.name}: {line}")
                        checked += 1
        self.assertGreater(checked, 30)

    def test_the_man_pages_say_what_the_help_says(self):
        for program in (PIPROF, PIVIEW):
            page = ROOT / "docs/man" / f"{program.name}.1"
            copy = shutil.copy(page, self.dir)
            self.command(sys.executable, ROOT / "scripts/update_man_page.py", program, copy)
            self.assertEqual(page.read_text(), (self.dir / page.name).read_text(), "run: make man")

    def test_the_man_page_has_every_setting(self):
        keys = re.findall(r"^#? ?([a-z-]+) =", self.piprof("settings").stdout, re.MULTILINE)
        page = (ROOT / "docs/man/piprof.1").read_text().replace("\\-", "-")
        self.assertGreater(len(keys), 30)
        self.assertLessEqual(set(keys), set(re.findall(r"^\.B --([a-z-]+)", page, re.MULTILINE)))

    def test_every_link_leads_somewhere_and_the_readme_lists_every_page(self):
        linked = {}
        for page in PAGES:
            targets = re.findall(r"\]\(([^):#]+)[)#]", page.read_text())
            linked[page] = {(page.parent / target).resolve() for target in targets}
            self.assertEqual([path for path in linked[page] if not path.exists()], [], page.name)
        self.assertLessEqual(set(PAGES[1:]), linked[PAGES[0]])
