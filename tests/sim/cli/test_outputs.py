"""Every output of every command, on names that are not plain new files, and when writing fails."""

import json
import os
import resource
import signal
import stat
import subprocess
import threading
import unittest
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from mrcsim_case import MrcsimCase

TINY = ["--set=nic.profile=2x1g", "--set=traffic.size=2KiB"]
RUN = ["run", *TINY]
REPLAY = ["replay", "in.pcapng", "empty.toml", "--set=nic.profile=2x1g"]
SWEEP = ["sweep", *TINY, "--seeds=1-2"]
PLAN = ["plan", "--radix=64", "--planes=2"]
PCAPNG = b"\n\r\r\n"
FST = b"\0\0\0\0\0\0\0\x01\x49"
HTML = b"<!DOCTYPE"

# Each command, its outputs, and how each of them begins.
COMMANDS = [
    (RUN, {"json": b"{", "pcap": PCAPNG, "log": b"host", "report": HTML}),
    (RUN, {"trace": FST, "trace-layout": b"[size]"}),
    (REPLAY, {"json": b"{", "pcap": PCAPNG, "log": b"host", "trace": FST, "dump": b"\0\0"}),
    (SWEEP, {"csv": b"seed,", "report": HTML}),
    (PLAN, {"json": b"{"}),
]


class Outputs(MrcsimCase):
    def setUp(self) -> None:
        super().setUp()
        (self.folder / "empty.toml").touch()
        self.mrcsim(*RUN, "--pcap=in.pcapng")

    def each_command(self) -> Iterator[tuple[list[str], dict[Path, bytes]]]:
        """With all its outputs in a new folder."""
        for number, (command, starts) in enumerate(COMMANDS):
            (self.folder / str(number)).mkdir()
            options = [f"--{option}={number}/{option}" for option in starts]
            paths = {self.folder / str(number) / option: start for option, start in starts.items()}
            yield [*command, *options], paths

    def limited(self, limit: int, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Runs it as on a disk with `limit` bytes for each file."""
        process = self.start(
            *arguments, before=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        )
        return self.finish(process)

    def test_links_are_followed_and_neighbours_and_permissions_are_kept(self) -> None:
        for command, outputs in self.each_command():
            for path in outputs:
                path.symlink_to(path.name + ".real")
                for suffix in (".real", ".hier", ".real.hier", ".tmp"):
                    Path(f"{path}{suffix}").write_text("kept" * 100_000)
                path.chmod(0o640)
            before = set(self.folder.rglob("*"))
            self.mrcsim(*command)
            self.assertEqual(set(self.folder.rglob("*")), before)
            for path, start in outputs.items():
                self.assertTrue(path.is_symlink(), path)
                self.assertEqual(path.read_bytes()[: len(start)], start, path)
                self.assertFalse(path.read_bytes().endswith(b"kept"), path)
                self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o640, path)
                for suffix in (".hier", ".real.hier", ".tmp"):
                    self.assertEqual(Path(f"{path}{suffix}").stat().st_size, 400_000)

    def test_a_fifo_gets_the_output_and_stays_a_fifo(self) -> None:
        heard: dict[Path, bytes] = {}

        def listen(path: Path) -> None:
            heard[path] = path.read_bytes()

        for command, outputs in self.each_command():
            readers = [threading.Thread(target=listen, args=[p], daemon=True) for p in outputs]
            for path, reader in zip(outputs, readers, strict=True):
                os.mkfifo(path)
                reader.start()
            self.mrcsim(*command)
            for (path, start), reader in zip(outputs.items(), readers, strict=True):
                self.assertTrue(path.is_fifo(), path)
                reader.join()
                self.assertEqual(heard[path][: len(start)], start, path)

    def test_a_hard_link_gets_the_new_result_under_both_names(self) -> None:
        (self.folder / "one").write_text(" " * 100_000 + "kept")
        (self.folder / "two").hardlink_to(self.folder / "one")
        self.mrcsim(*PLAN, "--json=one")
        self.assertEqual(json.loads((self.folder / "two").read_text())["hosts"], 2048)

    def test_a_full_disk_is_named_and_leaves_the_old_file(self) -> None:
        for command, starts in COMMANDS:
            for option in starts.keys() - {"trace-layout"}:
                (self.folder / "old").write_text("kept")
                before = set(self.folder.iterdir())
                done = self.limited(100, *command, f"--{option}=old")
                self.assertEqual(done.returncode, 1, (command, option, done.stderr))
                self.assertRegex(done.stderr, r"(?m)^mrcsim: old.*: File too large\n")
                self.assertEqual((self.folder / "old").read_text(), "kept")
                self.assertEqual(set(self.folder.iterdir()), before)

    def test_a_trace_that_fails_late_is_not_passed_off_as_whole(self) -> None:
        long_run = [*RUN, "--set=traffic.size=24KiB", "--trace-hosts=0"]
        self.mrcsim(*long_run, "--trace=whole")
        size = (self.folder / "whole").stat().st_size
        for limit in (size // 2, size - 1):
            done = self.limited(limit, *long_run, "--trace=cut")
            self.assertEqual(done.returncode, 1, done.stderr)
            self.assertFalse((self.folder / "cut").exists())

    def test_one_failed_output_does_not_cost_the_others(self) -> None:
        done = self.limited(20_000, *RUN, "--report=page", "--json=result", "--baseline")
        self.assertEqual(done.returncode, 1)
        self.assertIn("Single path", done.stdout)
        self.assertTrue(json.loads((self.folder / "result").read_text())["verified"])
        self.assertFalse((self.folder / "page").exists())

    def test_a_lost_standard_output_fails_the_command_and_spares_its_files(self) -> None:
        def break_pipe() -> None:
            reader, writer = os.pipe()
            os.close(reader)
            os.dup2(writer, 1)

        commands = [*self.each_command(), (["--help"], {})]
        for lose, cause in ((break_pipe, "Broken pipe"), (lambda: os.close(1), "Bad file")):
            for command, outputs in commands if cause == "Broken pipe" else commands[:1]:
                done = self.finish(self.start(*command, before=lose))
                self.assertEqual(done.returncode, 1, command)
                self.assertIn(f"standard output: cannot write it: {cause}", done.stderr)
                for path, start in outputs.items():
                    self.assertEqual(path.read_bytes()[: len(start)], start, path)
                    self.assertNotIn(b"Verdict", path.read_bytes())

    def test_an_output_that_is_standard_output_is_added_to_it(self) -> None:
        (self.folder / "stdout").symlink_to("/proc/self/fd/1")
        journal = self.folder / "journal"
        journal.write_text("kept\n")
        with journal.open("a") as file:
            process = self.start(*PLAN, "--json=stdout", before=lambda: os.dup2(file.fileno(), 1))
            self.assertEqual(self.finish(process).returncode, 0)
        self.assertRegex(journal.read_text(), r'(?s)^kept\n.*Hosts .*"hosts": 2048')

    def test_a_server_writes_through_links_and_finishes_its_files_on_either_signal(self) -> None:
        small = ["--set=nic.profile=2x1g", "--set=fabric.leaves=2", "--set=fabric.hosts_per_leaf=1"]
        for number in (signal.SIGINT, signal.SIGTERM):
            for name in ("pcap", "log"):
                (self.folder / name).unlink(missing_ok=True)
                (self.folder / name).symlink_to(f"{name}.real")
                (self.folder / name).write_text("kept")
            server = self.start("serve", *small, "--socket=s", "--pcap=pcap", "--log=log")
            assert server.stdout is not None
            self.assertIn("Serving", server.stdout.readline())
            server.send_signal(number)
            self.assertEqual(self.finish(server).returncode, 0)
            self.assertEqual((self.folder / "pcap.real").read_bytes()[:4], PCAPNG)
            self.assertEqual(list(self.folder.glob(".*")), [])

    def test_a_lack_of_memory_is_explained(self) -> None:
        # A plain write's buffers take no memory, but a ring's vectors do.
        big = ["--set=traffic.pattern=ring-allreduce", "--set=traffic.size=512MiB"]
        many = ["run", "--set=traffic.pattern=permutation", "--set=fabric.leaves=64"]
        for mebibytes, command in (
            (400, [*RUN, *big]),
            (400, [*SWEEP, *big]),
            (150, [*many, "--threads=8"]),
            (150, [*many, "--threads=256"]),
        ):
            limit = partial(resource.setrlimit, resource.RLIMIT_AS, (mebibytes << 20,) * 2)
            done = self.finish(self.start(*command, before=limit))
            self.assertEqual(done.returncode, 1, command)
            self.assertRegex(done.stderr, r"^mrcsim: there is not enough memory")


if __name__ == "__main__":
    unittest.main()
