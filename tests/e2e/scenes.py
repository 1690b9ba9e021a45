"""Recordings made from scripts (tests/unit/scene.h), in which every figure is known."""
import functools
import os
import subprocess

from support import BUILD, ROOT, WORKLOADS, Case

APP = "app/10/main/10"
WORKER = "app/10/worker/11"
TOOL = "tool/20/tool/20"
IDLE = "swapper/0/swapper/0"

# 100 samples with stacks: parse 50 (20 of them in memcpy), walk 30 (recursive), compress 20 (cut).
CALLS = f"""
    header|command|2|1
    run|0|30|0|{APP}|app:main@3>app:parse@12
    run|30|20|0|{APP}|app:main@3>app:parse@14>libc.so:memcpy
    run|50|20|0|{APP}|app:main@4>app:walk@21>app:walk@21>app:walk@22
    run|70|10|0|{APP}|app:main@4>app:walk@23>libc.so:read>kernel:vfs_read
    run|0|20|1|{WORKER}|cut>libz.so:deflate>libz.so:compress
    wait|20|60|{WORKER}|app:work>libc.so:read
    wait|80|20|{APP}|app:main>libc.so:sleep
    span|0|100|-1
    end|100|104
"""


@functools.cache
def recorder():
    """Built apart from the programs, whose flags may need a sanitizer's libraries."""
    program = BUILD / "workloads" / "record_scene"
    sources = [WORKLOADS / "record_scene.c", ROOT / "tests/unit/scene.c",
               *ROOT.glob("base/*.c"), *ROOT.glob("format/*.c")]
    inputs = [*sources, *ROOT.glob("base/*.h"), *ROOT.glob("format/*.h")]
    if not program.exists() or program.stat().st_mtime < max(f.stat().st_mtime for f in inputs):
        program.parent.mkdir(parents=True, exist_ok=True)
        draft = program.with_name(f"{program.name}.{os.getpid()}")
        subprocess.run(["cc", "-D_GNU_SOURCE", f"-I{ROOT}", *sources, "-lz", "-o", draft],
                       check=True)
        draft.replace(program)
    return program


class SceneCase(Case):
    def scene(self, script, name="scene.dat"):
        """Writes the recording into the test's folder and returns its name."""
        done = subprocess.run([recorder()], input=script.encode("utf-8", "surrogateescape"),
                              stdout=subprocess.PIPE, check=True)
        (self.dir / name).write_bytes(done.stdout)
        return name

    def columns(self, names, *words):
        """The report's rows, as tuples of the named columns."""
        return [tuple(row[name] for name in names.split()) for row in self.report(*words)]
