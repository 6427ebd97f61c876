"""A test that runs mrcsim in a folder of its own."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

SMALL = ["--set=nic.profile=1x100g", "--set=traffic.size=64KiB"]


class MrcsimCase(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def mrcsim(self, *arguments: str, status: int = 0) -> str:
        """What it prints: its errors if the input is bad, and otherwise its output."""
        done = subprocess.run(
            [os.environ["MRC_MRCSIM"], *arguments],
            cwd=self.folder,
            capture_output=True,
            text=True,
            errors="replace",
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stderr if status == 2 else done.stdout
