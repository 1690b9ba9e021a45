"""The Heap and Exact tabs in a real terminal. Their figures must be those of `report`."""
from analyzer_driver import Analyzer, cells
from exact_scenes import COUNTS, EXACT, HEAP
from scenes import CALLS, SceneCase


class ExactScreens(SceneCase):
    def expect_report(self, screen, file, view, *words):
        """The cells of each row of the report's text are in a line of the screen, in order."""
        text = self.piview("report", file, "--view", view, *words).stdout
        rows = [cells(line) for line in text.split("\n\n", 1)[1].splitlines()[1:]
                if not line.startswith((" " * 9 + "Stack", " " * 9 + "Note", " " * 9 + "Made",
                                        " " * 18))]
        self.assertTrue(rows)

        def holds(line, row):
            shown = iter(cells(line))
            return all(cell.removeprefix("/build/") in shown for cell in row)

        screen._expect_that(lambda lines: all(any(holds(line, row) for line in lines)
                                              for row in rows), f"the rows {rows} of {view}")

    def test_each_page_of_the_heap(self):
        file = self.scene(HEAP)
        screen = Analyzer(self, file, columns=140)
        screen.press("B")
        for view in "heap heap-time heap-blocks leak-stacks leak-scans bad-frees".split():
            self.expect_report(screen, file, view)
            if view == "leak-stacks":
                screen.expect("work (app.c:30)", "tool (20) was not searched for leaks")
            if view == "bad-frees":
                screen.expect("drop (app.c:51)", "Made at", "load (app.c:12)")
            screen.press("v")

    def test_from_a_moment_to_its_blocks_and_from_the_heap_to_its_flame_graph(self):
        file = self.scene(HEAP)
        screen = Analyzer(self, file, columns=80, lines=24)
        screen.press("B", "v", "Down", "Enter")
        screen.expect("Live at 0.200 s", "load (app.c:11)")
        self.expect_report(screen, file, "heap-blocks", "--to", "0.201")
        screen.press("u", "B", "p")
        self.expect_report(screen, file, "heap", "--charge-function", "load")
        screen.press("u", "w")
        screen.expect("[heap]", "Bytes allocated a second", "load")

    def test_exact_calls_flat_as_a_tree_and_by_site(self):
        file = self.scene(EXACT)
        screen = Analyzer(self, file, columns=140)
        screen.expect("B shows the heap")
        screen.press("X")
        for view in "exact exact-tree exact-sites".split():
            self.expect_report(screen, file, view)
            screen.press("v")

        screen.press("X", "v", "Down", "Enter")
        screen.expect("▸ walk", "tiny", absent=["app.c:21"])
        screen.press("C")
        screen.expect("▸ main", absent=["tiny"])
        screen.go_to("tiny")
        screen.expect_cursor("tiny")
        screen.press("Left")
        screen.expect_cursor("parse")

        screen.press("X", "Down", "Enter")
        screen.expect("focus on walk", absent=["parse"])
        self.expect_report(screen, file, "exact-tree", "--focus", "walk")

    def test_counts_follow_the_thread_and_the_time(self):
        file = self.scene(COUNTS)
        screen = Analyzer(self, file, columns=140)
        screen.expect("X shows exact calls")
        screen.press("X")
        screen.expect("Calls a second")
        self.expect_report(screen, file, "counts")
        screen.press("v")
        self.expect_report(screen, file, "counts", "--by", "thread,function")
        screen.press("Down", "Enter", "X")
        self.expect_report(screen, file, "counts", "--thread", "worker")
        screen.answer("r", "0.25 0.5")
        self.expect_report(screen, file, "counts", "--thread", "worker", "--from", "0.25")

    def test_an_empty_page_names_the_option_that_fills_it(self):
        screen = Analyzer(self, self.scene(CALLS), columns=140)
        for key, pages in [("B", [("heap", "--heap"), ("heap-time", "--heap"),
                                  ("heap-blocks", "--heap"), ("leak-stacks", "--heap"),
                                  ("leak-scans", "--heap"), ("bad-frees", "--heap")]),
                           ("X", [("exact", "--instrument"), ("exact-tree", "--instrument"),
                                  ("exact-sites", "--instrument"), ("counts", "--count"),
                                  ("counts", "--count"), ("coverage", "--coverage"),
                                  ("coverage-files", "--coverage"),
                                  ("coverage-binaries", "--coverage")])]:
            screen.press(key)
            for view, option in pages:
                screen.press("Enter", "Down")
                screen.expect(f"The {view} view is empty", option)
                screen.press("v")
