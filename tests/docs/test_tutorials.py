"""Follows each tutorial as a reader would. docs/maintainers/source.md gives the blocks' rules."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path

from pages import BLOCK, ROOT

# Only a command that hangs takes this long.
TIMEOUT_S = 600


def squeezed(text: str) -> str:
    return "".join(" ".join(line.split()) + "\n" for line in text.splitlines() if line.strip())


def shows(shown: str, output: str) -> bool:
    """A line of `...` stands for any lines, and `...` within a line for any part of that line."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in squeezed(shown).splitlines()
    )
    return re.fullmatch(pattern, squeezed(output)) is not None


def wait_for(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def commands_of_ci() -> set[str]:
    lines = (ROOT / ".ci/run").read_text("utf-8").splitlines()
    return {re.split(r" [>|&]", line)[0].strip() for line in lines}


class Tutorial(unittest.TestCase):
    """One shell, in a scratch folder that looks like the top of a built source tree."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in ("abi", "constraints", "driver", "examples", "rtl", "sim"):
            (self.folder / name).symlink_to(ROOT / name)
        (self.folder / "build").symlink_to(os.environ["MRC_BUILD"])
        self.typed = 0
        shell = subprocess.Popen(
            ["bash"], stdin=subprocess.PIPE, cwd=self.folder, text=True, start_new_session=True
        )
        self.shell = self.enterContext(shell)
        self.addCleanup(self.end_jobs)

    def end_jobs(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.shell.pid, signal.SIGKILL)

    def type(self, command: str, shown: str) -> None:
        self.typed += 1
        out, err, status = (self.folder / f".{self.typed}.{each}" for each in ("out", "err", "rc"))
        assert self.shell.stdin is not None
        self.shell.stdin.write(f"{{ {command}\n}} </dev/null >{out} 2>{err}; echo $? >{status}\n")
        self.shell.stdin.flush()
        ended = wait_for(lambda: status.exists() and status.read_text().endswith("\n"))
        if command.endswith("&"):
            wait_for(lambda: shows(shown, out.read_text()) or bool(err.read_text()))

        output = out.read_text()
        transcript = f"\n$ {command}\n{output}{err.read_text()}"
        self.assertTrue(ended, f"it did not end:{transcript}")
        self.assertEqual(status.read_text(), "0\n", transcript)
        self.assertTrue(shows(shown, output), f"the page shows:\n{shown}but it is:{transcript}")

    def follow(self, name: str) -> None:
        page = (ROOT / "docs/tutorials" / name).read_text("utf-8")
        for block in BLOCK.finditer(page):
            body = block["body"]
            if saved := re.search(r"Save\s+it\s+as\s+`([^`]+)`:\s+\Z", page[: block.start()]):
                (self.folder / saved[1]).write_text(body, "utf-8")
            elif block["language"] == "sh":
                self.assertLessEqual(set(body.splitlines()), commands_of_ci() | {"scripts/demo"})
            else:
                self.assertEqual(block["language"], "console", f"nothing checks:\n{body}")
                for step in re.split(r"(?m)^\$ ", body)[1:]:
                    command, _, shown = step.partition("\n")
                    self.type(command, shown)
        self.assertGreater(self.typed, 4)

    def test_simulate(self) -> None:
        self.follow("simulate.md")

    def test_first_program(self) -> None:
        self.follow("first-program.md")

    def test_bitstream(self) -> None:
        self.follow("bitstream.md")

    def test_a_wrong_output_or_status_is_noticed(self) -> None:
        self.type("printf 'a\\n b   c\\nd\\n'", "...\nb c\n...\n")
        for command, shown in [("echo 1 2", "1 3\n"), ("seq 2", "1\n"), ("false", "")]:
            with self.assertRaises(AssertionError):
                self.type(command, shown)


if __name__ == "__main__":
    unittest.main()
