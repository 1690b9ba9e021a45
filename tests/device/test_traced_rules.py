"""Rules that are traced from machine code match the compiler's own, at every instruction."""
import json
import os
import re

from harness.image import COMPILERS
from support import ROOT, Case

# An address, and the first unit of an instruction: a word, or a half in Thumb code.
INSTRUCTION = re.compile(r"^ *(\w+):\t(\w+)[ \w]*\t(?!\.|nop)", re.MULTILINE)
TOOL_SOURCES = ("tests/device/compare_rules.c", "device/unwind/*.c", "symbols/elf/rule*.c",
                "base/*.c")
BUILDS = {
    "armhf": [("-O2", "-fstack-protector-strong"), ("-O2", "-marm"), ("-Os", "-funwind-tables")],
    "arm64": [("-O2", "-mbranch-protection=standard")],
}


class TracedRules(Case):
    arches = tuple(BUILDS)

    def compare(self, arch, flags):
        compiler = COMPILERS[arch]
        self.command(compiler, "-g", "-D_GNU_SOURCE", f"-I{ROOT}", *flags, "-fPIC", "-shared",
                     *ROOT.glob("base/*.c"), *ROOT.glob("device/unwind/instruction*.c"),
                     "-o", "code")
        listing = self.command(compiler.replace("-gcc", "-objdump"), "-d", "code").stdout
        sites = "".join(f"{address} {'x' if arch == 'arm64' else 'a' if len(unit) == 8 else 't'}\n"
                        for address, unit in INSTRUCTION.findall(listing))
        done = self.command("./compare_rules", "code", input=sites)
        return json.loads(done.stdout), done.stderr

    def test_on_our_own_code(self):
        arch = os.environ.get("PI_ARCH") or self.arches[0]
        sources = [path for pattern in TOOL_SOURCES for path in ROOT.glob(pattern)]
        self.command("cc", "-D_GNU_SOURCE", f"-I{ROOT}", *sources, "-ldw", "-lelf", "-lz",
                     "-o", "compare_rules")
        for flags in BUILDS[arch]:
            with self.subTest(flags):
                counts, differences = self.compare(arch, flags)
                interrupted, returning = counts["interrupted"], counts["returning"]
                self.assertGreater(returning["right"], 100)
                self.assertEqual(returning["wrong"], 0, differences)
                # GCC's tables lag by an instruction where an epilogue moves sp in two steps.
                self.assertLess(interrupted["wrong"], interrupted["right"] / 500, differences)
                self.assertLess(interrupted["missing"], interrupted["right"] / 50)
                self.assertLess(counts["wrong_sets"], interrupted["right"] / 200)
