"""The manual's code blocks.

A block marked `sh` is run by the tests: on a board when it says "# on the device", and else on the
PC. Of the commands in other blocks, only the options are checked.
"""
import re

from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ON_DEVICE = "# on the device"


def blocks(page):
    """Each block's language and text."""
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def scripts(on_device):
    return [(page.name, text) for page in PAGES for language, text in blocks(page)
            if language == "sh" and (ON_DEVICE in text) == on_device]
