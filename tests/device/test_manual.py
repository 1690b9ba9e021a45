"""The manual's commands for a device."""
from harness import BoardCase
from manual import scripts


class Manual(BoardCase):
    arches = ("armhf",)

    def test_every_script_for_the_device_runs(self):
        self.install("spin.c", "-DROUNDS=2", name="app")
        self.board.plug_keyboard()
        self.board.set_battery(voltage_uv=3_900_000, current_ua=-200_000)
        found = scripts(on_device=True)
        self.assertGreater(len(found), 2)
        for number, (page, script) in enumerate(found):
            with self.subTest(page=page, script=script):
                self.board.run(f"set -e; mkdir -p {number}/rules; cd {number}; cp $(which app) .\n"
                               f"export XDG_CONFIG_HOME=$PWD\n{script}")
                self.assertNotIn("sampling", self.board.run("piprof status").stdout)
