"""A signal ends a command with what it had done, marked as interrupted."""

import csv
import json
import os
import signal
import struct
import subprocess
import unittest

from mrcsim_case import MrcsimCase

ENDLESS = ["--set=nic.profile=1x100g", "--set=traffic.size=64KiB", "--set=traffic.count=200000"]


def count_frames(capture: bytes) -> int:
    """Fails unless the pcapng file ends with a whole block."""
    frames = at = 0
    while at < len(capture):
        kind, length = struct.unpack_from("<II", capture, at)
        at += length
        assert capture[at - 4 : at] == struct.pack("<I", length)
        frames += kind == 6
    return frames


class Interrupts(MrcsimCase):
    def interrupt(self, number: int, after: int, *arguments: str) -> tuple[str, bytes]:
        """Sends the signal once `after` bytes have come through the FIFO. Gives all that came."""
        fifo = self.folder / "fifo"
        fifo.unlink(missing_ok=True)
        os.mkfifo(fifo)
        process = self.start(*arguments)
        with fifo.open("rb") as reader:
            written = reader.read(after)
            process.send_signal(number)
            written += reader.read()
        done = self.finish(process)
        self.assertEqual(done.returncode, 128 + number, done.stderr)
        self.assertIn("interrupted", done.stdout)
        return done.stdout, written

    def result(self) -> dict[str, object]:
        result: dict[str, object] = json.loads((self.folder / "r.json").read_text())
        self.assertEqual((result["interrupted"], result["violations"]), (True, []))
        return result

    def test_a_run_keeps_its_summary_result_page_and_capture(self) -> None:
        files = ["--pcap=fifo", "--json=r.json", "--report=r.html", "--baseline"]
        for number in (signal.SIGINT, signal.SIGTERM):
            summary, capture = self.interrupt(number, 300_000, "run", *ENDLESS, *files)
            self.assertRegex(summary, r"Packets +[1-9]\d+ data")
            self.assertGreater(count_frames(capture), 50)
            self.assertEqual(self.result()["suspects"], [], "frames under way are not missing")
            self.assertIn('"interrupted":true', (self.folder / "r.html").read_text())

    def test_a_trace_can_be_opened(self) -> None:
        self.interrupt(signal.SIGINT, 20_000, "run", *ENDLESS, "--pcap=fifo", "--trace=t.fst")
        waves = subprocess.check_output(["fst2vcd", self.folder / "t.fst"])
        self.assertGreater(waves.count(b"\n#"), 100)

    def test_bring_up_does_not_have_to_finish(self) -> None:
        for pattern in ("permutation", "ring-allreduce"):
            many = [f"--set=traffic.pattern={pattern}", "--set=fabric.leaves=32"]
            files = ["--log=fifo", "--json=r.json"]
            _, log = self.interrupt(signal.SIGINT, 1, "run", *ENDLESS[:2], *many, *files)
            self.assertNotIn(b"host127", log)
            self.result()

    def test_a_replay_keeps_its_region_and_capture(self) -> None:
        self.mrcsim("run", *ENDLESS[:2], "--set=traffic.count=8", "--pcap=in.pcapng")
        (self.folder / "empty.toml").touch()
        replay = ["replay", "in.pcapng", "empty.toml", ENDLESS[0]]
        files = ["--pcap=fifo", "--json=r.json", "--dump=region"]
        _, capture = self.interrupt(signal.SIGTERM, 10_000, *replay, *files)
        self.assertLess(
            count_frames(capture), count_frames((self.folder / "in.pcapng").read_bytes())
        )
        self.assertEqual((self.folder / "region").stat().st_size, 65536)
        self.result()

    def test_a_sweep_keeps_the_runs_that_had_finished(self) -> None:
        # A scenario is read once to be checked, and again as its run begins.
        for name in ("first.toml", "second.toml"):
            (self.folder / name).write_text("traffic.size = 9000")
        os.mkfifo(self.folder / "third.toml")
        process = self.start(
            *("sweep", "first.toml", "second.toml", "third.toml", ENDLESS[0]),
            *("--csv=s.csv", "--report=s.html"),
        )
        assert process.stderr is not None
        (self.folder / "third.toml").write_text("traffic = {open = 1, pattern = 'write'}")
        self.assertIn("warning", process.stderr.readline())
        with (self.folder / "third.toml").open("w"):
            process.send_signal(signal.SIGINT)
        done = self.finish(process)
        self.assertEqual(done.returncode, 130)
        self.assertRegex(
            done.stdout, r"second.toml +1/1 .*\nThe sweep was interrupted after 2 of 3"
        )
        rows = csv.DictReader((self.folder / "s.csv").read_text().splitlines())
        self.assertEqual(
            [(row["scenario"], row["succeeded"], row["interrupted"]) for row in rows],
            [("first.toml", "true", "true"), ("second.toml", "true", "true")],
        )
        self.assertIn("interrupted after 2 of 3", (self.folder / "s.html").read_text())


if __name__ == "__main__":
    unittest.main()
