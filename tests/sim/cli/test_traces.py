"""Reads limited traces through the GTKWave layout that mrcsim writes for them."""

import re
import subprocess
import unittest
from collections.abc import Iterator

from mrcsim_case import MrcsimCase

FIRST_PSN = 0xA5C3E1


class Waves:
    """An FST file, by way of GTKWave's own converter."""

    def __init__(self, path: str) -> None:
        header, _, self.changes = subprocess.check_output(["fst2vcd", path], text=True).partition(
            "$enddefinitions"
        )
        self.codes: dict[str, tuple[str, int]] = {}
        scopes: list[str] = []
        for words in map(str.split, header.splitlines()):
            if words[:1] == ["$scope"]:
                scopes.append(words[2])
            elif words[:1] == ["$upscope"]:
                scopes.pop()
            elif words[:1] == ["$var"]:
                name = ".".join([*scopes, "".join(words[4:-1])])
                self.codes[name] = words[3], int(words[2])

    def moments(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each time, with the values by code."""
        values: dict[str, str] = {}
        for block in self.changes.split("\n#")[1:]:
            time, *lines = block.splitlines()
            for line in lines:
                value, code = line[1:].split() if line[0] == "b" else (line[0], line[1:])
                values[code] = value
            yield int(time), values

    def read(self, row: list[str], values: dict[str, str]) -> int:
        """A row is whole signals and single bits, from the most significant."""
        bits = ""
        for part in row:
            index, _, name = part.removeprefix("(").rpartition(")")
            code, width = self.codes[name]
            bits += values[code].zfill(width)[int(index)] if index else values[code]
        return int(bits, 2)


class Traces(MrcsimCase):
    def trace(self, profile: str, *options: str) -> tuple[Waves, dict[str, list[str]]]:
        keys = [f"nic.profile={profile}", "traffic.size=2KiB", "transport.mtu=1024"]
        keys += [f"transport.first_psn={FIRST_PSN}"]
        files = ["--trace=t.fst", "--trace-layout=t.gtkw"]
        self.mrcsim("run", *(f"--set={key}" for key in keys), *files, *options)
        rows = {}
        for line in (self.folder / "t.gtkw").read_text().splitlines():
            if combined := re.fullmatch(r"#\{(.*)\} (.*)", line):
                rows[combined[1]] = combined[2].split()
            elif line.startswith("host"):
                rows[line.replace(".mrc_nic", "")] = [line]
        return Waves(str(self.folder / "t.fst")), rows

    def test_the_layout_follows_a_packet_there_and_back(self) -> None:
        waves, rows = self.trace("1x100g")
        steps = [
            ("host0.tx_packet_valid", "host0.sent_psn", FIRST_PSN + 1),
            ("host5.request_valid", "host5.arrived_psn", FIRST_PSN + 1),
            ("host5.verdict_valid", "host5.judged_psn", FIRST_PSN + 1),
            ("host5.reply_valid", "host5.reply_psn", FIRST_PSN + 1),
            ("host5.reply_valid", "host5.reply_opcode", 0xD1),
            ("host0.ack_valid", "host0.acknowledged_psn", FIRST_PSN + 1),
            ("host0.ring_wvalid_o", "host0.ring_wvalid_o", 1),
        ]
        for _, values in waves.moments():
            for valid, row, expected in steps[:1]:
                if waves.read(rows[valid], values) and waves.read(rows[row], values) == expected:
                    steps.pop(0)
        self.assertEqual(steps, [])

    def test_only_the_chosen_hosts_and_times_are_traced_and_every_row_exists(self) -> None:
        for profile, until_us in (("8x100g", 5), ("2x1g", 40)):
            window = ["--trace-hosts=5", "--trace-from=1us", f"--trace-until={until_us}us"]
            waves, rows = self.trace(profile, *window)
            self.assertEqual({name.split(".")[0] for name in [*waves.codes, *rows]}, {"host5"})
            times = [time for time, _ in waves.moments()]
            self.assertGreater(len(times), 10)
            self.assertGreaterEqual(min(times), 1_000_000)
            self.assertLessEqual(max(times), until_us * 1_000_000)
            self.assertGreater(len(rows), 15)
            for row in rows.values():
                for part in row:
                    self.assertTrue(part.rpartition(")")[2] in waves.codes, part)

    def test_slips_are_refused(self) -> None:
        for options, cause in (
            ("--trace-hosts=0", "requires --trace"),
            ("--trace=t.fst --trace-hosts=3", "host 3 takes no part"),
            ("--trace=t.fst --trace-from=soon", "expected a time"),
            ("--trace=t.fst --trace-from=2us --trace-until=1us", "must be after"),
        ):
            self.assertIn(cause, self.mrcsim("run", *options.split(), status=2))
        self.assertEqual(list(self.folder.iterdir()), [])


if __name__ == "__main__":
    unittest.main()
