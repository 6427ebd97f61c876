"""Logic depth and the firmware's insertion, on designs small enough to check by hand."""

import json
import random
import tempfile
import unittest
from pathlib import Path
from typing import Any

from synthesis import firmware
from synthesis.blocks import Blocks
from synthesis.tools import FlowError


def cell(kind: str, **pins: int) -> dict[str, Any]:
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
        with tempfile.TemporaryDirectory() as folder:
            netlist = Path(folder, "netlist.json")
            modules = {"top": module(cells, names, A=2, O=10), "lane": lane}
            netlist.write_text(json.dumps({"modules": modules}))
            blocks = Blocks(netlist, "top")
        self.assertEqual(
            blocks.deepest_paths(2).splitlines(),
            ["  4  u_second.b_q, from u_first.a_q", "  1  u_third.c_q, from u_second.b_q"],
        )
        self.assertEqual(" ".join(blocks.table().splitlines()[-1].split()), "total 5 1 3 0 0 4")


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


def by_pairs_of_bits(words: list[int]) -> list[list[int]]:
    return [
        [sum((words[4 * i + j] >> shift & 3) << 2 * j for j in range(4)) for i in range(2048)]
        for shift in range(0, 32, 2)
    ]


class FirmwareTest(unittest.TestCase):
    def setUp(self) -> None:
        source = random.Random(2)
        self.image = [source.getrandbits(32) for _ in range(firmware.WORDS)]

    def test_the_image_replaces_the_placeholder_and_no_other_ram(self) -> None:
        other = [[0x1A5] * 2048]
        for shape in (by_bytes, by_pairs_of_bits):
            routed = configuration(other + shape(firmware.placeholder()))
            wanted = configuration(other + shape(self.image))
            self.assertTrue(firmware.insert(routed, self.image) == wanted, shape.__name__)

    def test_a_missing_ram_is_an_error(self) -> None:
        with self.assertRaisesRegex(FlowError, "not found"):
            firmware.insert(configuration(by_bytes(firmware.placeholder())[1:]), self.image)

    def test_an_image_of_another_size_is_an_error(self) -> None:
        with self.assertRaisesRegex(FlowError, "8191 words"):
            firmware.insert("", self.image[1:])


if __name__ == "__main__":
    unittest.main()
