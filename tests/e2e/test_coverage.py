"""Coverage and call sites of a real instrumented program."""
import json
import re
import shutil
import unittest

from analyzer_driver import Analyzer
from support import WORKLOADS, Case, beyond_rights, workload

SOURCE = WORKLOADS / "covered.c"
FLAG = "-finstrument-functions"
CALLS = {"inlined": 6, "often": 6, "sometimes": 0, "never": 0, "main": 1}


def line_of(text):
    return next(n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


class Coverage(Case):
    def cover(self, *words, option="--coverage"):
        library = workload("covered.c", FLAG, "-DLIBRARY", "-shared", "-fPIC", name="libcovered.so")
        program = workload("covered.c", FLAG, "-Wl,--no-as-needed", library)
        return self.record(program, *words, options=[option])

    def calls(self, *words):
        return {row["function"]: row["count"] for row in self.report(*words, "--view", "coverage")}

    def test_instrumented_functions_are_listed_whether_or_not_they_ran(self):
        for option in "--coverage", "--instrument":
            with self.subTest(option):
                file = self.cover(option=option)
                self.assertEqual(self.calls(file), {**CALLS, "library_unused": 0})
        for view in "coverage-files", "coverage-binaries":
            self.assertEqual([(row["binary"], row["ran"], row["never_ran"], row["percent"])
                              for row in self.report(file, "--view", view)],
                             [("covered", 3, 2, 60), ("libcovered.so", 0, 1, 0)])
        (row,) = self.report(file, "--view", "coverage", "--function", "never")
        self.assertEqual((row["ran"], row["file"]), (False, str(SOURCE)))
        self.assertIn(row["line"] - line_of("return number * sink"), (-2, -1))

    def test_call_sites_are_right_or_absent(self):
        rows = self.report(self.cover(option="--instrument"), "--view", "exact-sites", "--function",
                           "often")
        self.assertEqual([(row["function"], row["count"], row["line"]) for row in rows],
                         [("inlined", 6, None), ("often", 5, line_of("the first site")),
                          ("often", 1, line_of("the second site"))])

    def test_runs_add_up_and_compare(self):
        before, after = self.cover(), self.cover("word")
        self.assertEqual(self.calls(before, after, "--binary", "covered"),
                         {"inlined": 12, "often": 12, "sometimes": 1, "never": 0, "main": 2})
        for view, name, value in [("coverage", "function", "sometimes"),
                                  ("coverage-files", "file", "covered.c"),
                                  ("coverage-binaries", "binary", "covered")]:
            first = json.loads(self.piview("diff", before, after, "--view", view, "--format",
                                           "json").stdout)[0]
            self.assertEqual((first[name], first["change_ran"]), (value, 1))

    @unittest.skipUnless(shutil.which("genhtml"), "lcov is not installed")
    def test_lcov_and_genhtml_read_the_export(self):
        done = self.piview("export", self.cover(), "--format", "lcov", "-o", "app.info")
        self.assertEqual(beyond_rights(done.stderr.splitlines()), [])
        summary = self.command("lcov", "--summary", "app.info")
        self.assertIn("(3 of 6 functions)", summary.stdout + summary.stderr)
        self.command("genhtml", "app.info", "-o", "html")
        (page,) = (self.dir / "html").rglob("covered.c.func.html")
        self.assertRegex(re.sub(r"<[^>]*>|\s", "", page.read_text()), "never0.*often6")

    def test_cpp_functions_have_their_own_files_and_the_runtime_is_left_out(self):
        file = self.record(workload("covered.cpp", FLAG, name="covered-cpp", compiler="c++"),
                           options=["--coverage"])
        rows = self.report(file, "--view", "coverage")
        self.assertEqual({row["binary"] for row in rows}, {"covered-cpp"})
        self.assertEqual({row["function"]: row["count"] for row in rows
                          if row["file"].endswith("covered.cpp")},
                         {"main": 1, "int twice<int>(int)": 1, "double twice<double>(double)": 0})
        exported = self.piview("export", file, "--format", "lcov")
        self.assertIn("FNDA:0,double twice<double>(double)\n", exported.stdout)
        self.assertEqual(beyond_rights(exported.stderr.splitlines()), [])

    def test_without_the_binary_no_percentage_is_claimed(self):
        program = shutil.copy(workload("covered.c", FLAG, name="covered-alone"), self.dir / "app")
        file = self.record(program, options=["--coverage"])
        self.piview("pack", file, "-o", "packed.dat")
        program.unlink()
        self.assertEqual(self.calls("packed.dat"), {"inlined": 6, "often": 6, "main": 1})
        for each in file, "packed.dat":
            (row,) = self.report(each, "--view", "coverage-binaries")
            self.assertEqual((row["ran"], row["never_ran"], row["percent"]), (3, None, None))
            self.assertIn("--symbols", row["note"])
            done = self.piview("export", each, "--format", "lcov")
            self.assertEqual(done.stdout, "")
            self.assertIn("3 of 3 functions are left out", done.stderr)

    def test_code_that_does_not_tell_is_judged_by_name_and_says_so(self):
        file = self.record(workload("covered.c", FLAG, "-fno-plt", name="covered-no-plt"),
                           options=["--coverage"])
        self.assertEqual(self.calls(file), {**CALLS, "plain": 0})
        self.assertIn("every named function",
                      self.report(file, "--view", "coverage-binaries")[0]["note"])

    def test_the_screens_lead_from_a_binary_to_its_functions_and_their_source(self):
        screen = Analyzer(self, self.cover())
        screen.press("X", *"vvvvv")
        screen.expect("3 of these 6 functions ran.")
        screen.press("v")
        screen.expect_rows(["3", "2", "5", "60.0%", "covered"], ["0", "1", "1", "0.0%"])
        screen.press("v", "Down", "Enter")
        screen.expect("0 of these 1 functions ran.", "library_unused", absent=["often"])
        screen.press("Enter")
        screen.expect("return number + 1;")
