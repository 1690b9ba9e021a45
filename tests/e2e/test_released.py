"""What a release stored must open, whole and with the same figures, in every later one.

Each tests/data/format-N holds a recording, a settings file and what was reported of them. A later
release may add columns and keys, but never changes these files.
"""
import csv
import io
import json
import re

from support import DATA, ROOT, Case

RELEASED = sorted(DATA.glob("format-*"))


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


class Released(Case):
    def test_every_format_version_has_a_recording(self):
        headers = "".join(path.read_text() for path in (ROOT / "format").glob("*.h"))
        newest = int(re.search(r"FORMAT_VERSION\W+(\d+)", headers)[1])
        versions = [(folder / "STREAM.dat").read_bytes()[8] for folder in RELEASED]
        self.assertEqual(versions, list(range(1, newest + 1)))

    def test_recordings_open_whole(self):
        for folder in RELEASED:
            expected = json.loads((folder / "info.json").read_text())
            info = self.info(folder / "STREAM.dat")
            self.assertEqual({key: info[key] for key in expected}, expected)

    def test_recordings_give_the_same_reports(self):
        for path in [path for folder in RELEASED for path in folder.glob("*.csv")]:
            with self.subTest(path.name):
                expected = rows_of(path.read_text())
                self.assertTrue(expected)
                rows = rows_of(self.piview("report", path.with_name("STREAM.dat"),
                                           "--view", path.stem, "--format", "csv").stdout)
                self.assertCountEqual([{key: row[key] for key in expected[0]} for row in rows],
                                      expected)

    def test_settings_keep_their_values(self):
        for folder in RELEASED:
            stored = (folder / "settings.ini").read_text()
            (self.dir / "settings.ini").write_text(stored)
            lines = self.piprof("settings", "--config", "settings.ini").stdout.splitlines()
            self.assertLessEqual(set(stored.splitlines()), set(lines))
