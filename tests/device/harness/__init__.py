"""Emulated arm64 and armhf boards for tests. docs/building.md shows how to use them."""
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "e2e"))

from support import share, wait_for  # noqa: E402

from .board import Board  # noqa: E402
from .case import BoardCase  # noqa: E402

__all__ = ["Board", "BoardCase", "share", "wait_for"]
