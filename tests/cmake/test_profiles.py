"""A profile is one .params file, wherever it is kept and whichever editor saved it."""

import codecs
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CMAKE = os.environ["MRC_CMAKE"]
LINES = (ROOT / "rtl/profiles/2x1g.params").read_text().replace("Lanes=2", "Lanes=1").split()
PLAIN = "".join(f"{line}\n" for line in LINES)


def cmake(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([CMAKE, *arguments], capture_output=True, text=True, check=False)


class ExtraProfile(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def save(self, contents: str | bytes, name: str = "1x1g.params") -> Path:
        file = self.folder / "my profiles" / name
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return file

    def listed(self, file: Path) -> subprocess.CompletedProcess[str]:
        return cmake(f"-DMRC_EXTRA_PROFILES={file}", "-P", ROOT / "cmake/ListProfiles.cmake")

    def assert_refused(self, file: Path, cause: str) -> None:
        result = self.listed(file)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(f"{file}{cause}", result.stderr)

    def test_it_is_read_however_it_was_saved(self) -> None:
        for contents in (
            PLAIN,
            PLAIN.strip(),
            PLAIN.replace("\n", "\r\n"),
            codecs.BOM_UTF8 + PLAIN.encode(),
            PLAIN.replace("\n", "\n\n \t\n"),
            PLAIN.replace("=", " =\t"),
            PLAIN.replace("=", "=0"),
            "# Caf\u00e9; [one lane\n" + PLAIN.replace("\n", "  // Lanes=3; \\\n"),
        ):
            with self.subTest(contents[:30]):
                result = self.listed(self.save(contents))
                self.assertIn(" ".join(["1x1g", *LINES]), result.stdout.splitlines(), result.stderr)

    def test_a_mistake_is_named(self) -> None:
        for contents, cause in (
            (PLAIN.replace("Qps=16\n", ""), ": it does not set Qps"),
            ("", ": it does not set Lanes, LaneBytes"),
            ("\r\n\r\nlanes=1\r\n", ":3: mrc_nic has no parameter lanes. It has Lanes, "),
            ("Lanes=1\nLanes=2\n", ":2: Lanes is set twice"),
            ("[nic]\n", ":1: '[nic]' is not of the form"),
            ("Lanes=1;\n", ":1: Lanes must be a number"),
            ("Lanes=\n", ":1: Lanes must be a number"),
            ("Qps=4294967312\n", ":1: Qps must be a number"),
            ("ClockKhz=0\n", ":1: ClockKhz must not be 0"),
            ("Nscc=2\n", ":1: Nscc must be 0 or 1"),
            ("LaneBytes=256\n", ":1: LaneBytes must be"),
            ("RingBytes=128\n", ":1: RingBytes must be"),
            (PLAIN.encode("utf-16"), ": it looks like UTF-16"),
        ):
            with self.subTest(cause):
                self.assert_refused(self.save(contents), cause)

    def test_a_wrong_name_is_refused(self) -> None:
        self.assert_refused(self.folder / "absent.params", ": there is no such file")
        self.assert_refused(self.save(PLAIN, "2x1g.params"), ": the name 2x1g is taken by ")
        for name in ("1x1g.params.txt", "one lane.params", "1x2.5g.params"):
            self.assert_refused(self.save(PLAIN, name), ": name it NAME.params")

    def test_the_build_follows_it(self) -> None:
        build = self.folder / "build"
        table = build / "sim/scenario/profile.cpp"

        def succeed(*arguments: str | Path) -> None:
            result = cmake(*arguments)
            self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

        extra = f"-DMRC_EXTRA_PROFILES={self.save(PLAIN)}"
        succeed("-G", "Ninja", "-S", ROOT, "-B", build, extra, "-DMRC_TESTS=OFF", "-DMRC_MPI=OFF")
        self.assertIn('{.name = "1x1g", .ports = 1,', table.read_text())

        # A change to one profile deletes its models alone, so that no program loads a stale one.
        checks = ["mrc_model_1x1g_check", "mrc_traced_model_1x1g_check", "mrc_model_2x1g_check"]
        succeed("--build", build, "--target", *checks)
        models = build / "lib/mrc-models"
        for name in ("1x1g.so", "1x1g.traced.so", "2x1g.so"):
            (models / name).touch()
        self.save(PLAIN.replace("Lanes=1", "Lanes=4"))
        succeed("--build", build, "--target", *checks)
        self.assertIn('{.name = "1x1g", .ports = 4,', table.read_text())
        self.assertEqual([model.name for model in models.iterdir()], ["2x1g.so"])


if __name__ == "__main__":
    unittest.main()
