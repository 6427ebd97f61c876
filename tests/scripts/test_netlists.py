"""Logic depth, RAM fan-out and the firmware's insertion, on designs that are checked by hand."""

import json
import random
import tempfile
import unittest
from pathlib import Path
from typing import Any

from synthesis import core, firmware
from synthesis.blocks import Blocks
from synthesis.tools import FlowError


def cell(kind: str, **pins: int | str) -> dict[str, Any]:
    return {
        "type": kind,
        "parameters": {},
        "connections": {pin: [net] for pin, net in pins.items()},
        "port_directions": {pin: "output" if pin in ("O", "Q") else "input" for pin in pins},
    }


def module(cells: list[dict[str, Any]], names: dict[str, int], **ports: int) -> dict[str, Any]:
    return {
        "attributes": {},
        "cells": {f"gen_lane[{i}].u_tx": it for i, it in enumerate(cells)},
        "netnames": {name: {"hide_name": 0, "bits": [net]} for name, net in names.items()},
        "ports": {
            pin: {"direction": "output" if pin == "O" else "input", "bits": [net]}
            for pin, net in ports.items()
        },
    }


def blocks_of(**modules: dict[str, Any]) -> Blocks:
    with tempfile.TemporaryDirectory() as folder:
        netlist = Path(folder, "netlist.json")
        netlist.write_text(json.dumps({"modules": modules}))
        return Blocks(netlist, "top")


class DepthTest(unittest.TestCase):
    def test_a_path_counts_luts_and_ram_reads_through_a_lane_but_no_carry(self) -> None:
        lane = module([cell("LUT2", I0=2, O=3), cell("LUT6", I0=3, O=4)], {}, A=2, O=4)
        cells = [
            cell("FDRE", D=2, Q=3),
            cell("LUT1", I0=3, O=4),
            cell("CARRY4", S=4, O=5),
            cell("lane", A=5, O=6),
            cell("RAM64X1S", A0=6, D=3, O=7),
            cell("FDRE", D=7, Q=8),
            cell("LUT1", I0=8, O=9),
            cell("FDRE", D=9, Q=10),
        ]
        names = {"u_first.a_q": 3, "u_second.b_q": 8, "u_third.b_i": 8, "u_third.c_q": 10}
        blocks = blocks_of(top=module(cells, names, A=2, O=10), lane=lane)
        self.assertEqual(
            blocks.deepest_paths(2).splitlines(),
            ["  4  u_second.b_q, from u_first.a_q", "  1  u_third.c_q, from u_second.b_q"],
        )
        self.assertEqual(" ".join(blocks.table().splitlines()[-1].split()), "total 5 1 3 0 0 0 4")

    def test_a_path_ends_at_an_ultraram_and_another_starts_there(self) -> None:
        cells = [cell("LUT1", I0=2, O=3), cell("URAM288", ADDR_A=3, Q=4), cell("LUT1", I0=4, O=5)]
        blocks = blocks_of(top=module(cells, {}, A=2, O=5))
        self.assertEqual(" ".join(blocks.table().splitlines()[-1].split()), "total 2 0 0 0 1 0 1")


class FanOutTest(unittest.TestCase):
    @staticmethod
    def faults(cells: list[dict[str, Any]], **lane: dict[str, Any]) -> list[str]:
        """Net 3 is a register's, and net 4 is that through a LUT."""
        cells = [cell("FDRE", D=2, Q=3), cell("LUT1", I0=3, O=4), *cells]
        top = module(cells, {"u_table.index_q": 3}, A=2, O=3)
        return core.fan_out_faults("nic", blocks_of(top=top, **lane))

    def test_64_rams_pass_and_one_more_fails_with_the_name_of_the_net(self) -> None:
        rams = [cell("RAMB36E2", ADDRARDADDR=3, ADDRBWRADDR=3), cell("URAM288", ADDR_B=3)] * 32
        self.assertEqual(self.faults(rams), [])
        self.assertEqual(
            self.faults([*rams, cell("RAMB18E2", DINADIN=3)]),
            ["in nic, the net u_table.index_q drives 65 RAMs, over 64"],
        )

    def test_the_rams_of_all_the_lanes_add_up(self) -> None:
        lane = module([cell("URAM288", DIN_A=7)] * 9, {"data_i": 7}, A=7)
        self.assertEqual(self.faults([cell("lane", A=3)] * 7, lane=lane), [])
        self.assertEqual(
            self.faults([cell("lane", A=3)] * 8, lane=lane),
            ["in nic, the net u_table.index_q drives 72 RAMs, over 64"],
        )

    def test_each_lane_may_have_a_register_of_its_own(self) -> None:
        lane = module([cell("FDRE", D=7, Q=8), *[cell("URAM288", DIN_A=8)] * 9], {}, A=7)
        self.assertEqual(self.faults([cell("lane", A=3)] * 8, lane=lane), [])

    def test_a_net_without_a_name_is_called_after_its_source(self) -> None:
        (fault,) = self.faults([cell("RAMB36E2", DINBDIN=4)] * 65)
        self.assertIn("through logic from u_table.index_q drives 65", fault)

    def test_constants_enables_and_distributed_ram_do_not_count(self) -> None:
        lane = module([cell("URAM288", ADDR_A=7, DIN_A="0")] * 65, {}, A=7)
        cells = [cell("RAMB36E2", ENARDEN=3, ADDRENA=3), cell("RAM64X1S", A0=3, D=3)] * 65
        self.assertEqual(self.faults([*cells, cell("lane", A="1")], lane=lane), [])

    def test_both_kinds_of_ram_count_towards_the_size(self) -> None:
        self.assertEqual(
            core.ram_size(block_rams=256, ultra_rams=96),
            "1.00 MiB of block RAM and 3.00 of UltraRAM: 4.00 in all, or 4.50 with the parity bits",
        )


def configuration(rams: list[list[int]]) -> str:
    return ".device x\n\n" + "".join(
        f".bram_init {number}\n"
        + "".join(" ".join(f"{w:03x}" for w in ram[i : i + 8]) + "\n" for i in range(0, 2048, 8))
        + "\n"
        for number, ram in enumerate(rams)
    )


def by_bytes(words: list[int]) -> list[list[int]]:
    return [
        [word >> shift & 0xFF for word in words[start : start + 2048]]
        for start in range(0, len(words), 2048)
        for shift in range(0, 32, 8)
    ]


def by_nibbles(words: list[int]) -> list[list[int]]:
    return [
        [sum((bank[2 * i + j] >> shift & 15) << 4 * j for j in range(2)) for i in range(2048)]
        for bank in (words[start : start + 4096] for start in range(0, len(words), 4096))
        for shift in range(0, 32, 4)
    ]


class FirmwareTest(unittest.TestCase):
    def setUp(self) -> None:
        source = random.Random(2)
        self.image = [source.getrandbits(32) for _ in range(firmware.WORDS)]

    def test_the_image_replaces_the_placeholder_and_no_other_ram(self) -> None:
        other = [[0x1A5] * 2048]
        for shape in (by_bytes, by_nibbles):
            routed = configuration(other + shape(firmware.placeholder()))
            wanted = configuration(other + shape(self.image))
            self.assertTrue(firmware.insert(routed, self.image) == wanted, shape.__name__)

    def test_a_missing_ram_is_an_error(self) -> None:
        with self.assertRaisesRegex(FlowError, "not found"):
            firmware.insert(configuration(by_bytes(firmware.placeholder())[1:]), self.image)

    def test_an_image_of_another_size_is_an_error(self) -> None:
        with self.assertRaisesRegex(FlowError, "12287 words"):
            firmware.insert("", self.image[1:])


if __name__ == "__main__":
    unittest.main()
