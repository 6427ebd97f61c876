"""What `mrc_card` repeats from elsewhere, and the check of its area."""

import json
import re
import tempfile
import unittest
from pathlib import Path

from synthesis import card, core, tools
from synthesis.area import Area
from synthesis.families import ULTRASCALE_PLUS


def size_faults(primitives: dict[str, int]) -> list[str]:
    cells = {f"{kind}{i}": {"type": kind} for kind, n in primitives.items() for i in range(n)}
    with tempfile.TemporaryDirectory() as folder:
        netlist = Path(folder, "netlist.json")
        netlist.write_text(json.dumps({"modules": {"top": {"attributes": {}, "cells": cells}}}))
        return core.size_faults("card", Area(netlist, "top", ULTRASCALE_PLUS), card.LIMITS)


class CardTest(unittest.TestCase):
    def test_its_defaults_are_those_that_its_firmware_is_built_for(self) -> None:
        source = (tools.ROOT / "rtl/card/mrc_card.sv").read_text("utf-8")
        defaults = {
            name: int(value) for name, value in re.findall(r"(\w+) += (?:32'd)?(\d+),", source)
        }
        profile = core.profiles()["2x100g"]
        self.assertEqual({name: defaults.get(name) for name in profile}, profile)
        self.assertIn(
            "PROFILE 2x100g BYTES {FirmwareBytes} BLANK_BYTES {BlankBytes}".format(**defaults),
            (tools.ROOT / "firmware/CMakeLists.txt").read_text("utf-8"),
        )

    def test_a_card_may_reach_each_limit_but_not_pass_it(self) -> None:
        full = {"RAM32M16": 11_250, "RAMB36E2": 320, "URAM288": 48}
        self.assertEqual(size_faults(full), [])
        self.assertEqual(
            size_faults(full | {"LUT2": 1, "RAMB18E2": 1, "URAM288": 49}),
            [
                "card takes 90,001 LUT6, over 90,000",
                "card takes 320.5 RAMB36, over 320",
                "card takes 49 URAM288, over 48",
            ],
        )


if __name__ == "__main__":
    unittest.main()
