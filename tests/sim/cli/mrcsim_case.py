"""A test that runs mrcsim in a folder of its own."""

import os
import subprocess
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path

SMALL = ["--set=nic.profile=1x100g", "--set=traffic.size=64KiB"]


class MrcsimCase(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def start(
        self, *arguments: str, before: Callable[[], object] | None = None
    ) -> subprocess.Popen[str]:
        """`before` runs in the new process."""
        process = subprocess.Popen(
            [os.environ["MRC_MRCSIM"], *arguments],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            preexec_fn=before,
        )
        self.addCleanup(process.kill)
        return process

    def finish(self, process: subprocess.Popen[str]) -> subprocess.CompletedProcess[str]:
        output, errors = process.communicate()
        return subprocess.CompletedProcess(process.args, process.returncode, output, errors)

    def mrcsim(self, *arguments: str, status: int = 0) -> str:
        """What it prints: its errors if the input is bad, and otherwise its output."""
        done = self.finish(self.start(*arguments))
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stderr if status == 2 else done.stdout
