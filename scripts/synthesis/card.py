"""Measures `mrc_card`, with its processor and its firmware's RAMs."""

from pathlib import Path

from . import core, firmware, tools, yosys

_PROFILE = "2x100g"
# A KU3P has 162,720 LUTs, 360 RAMB36 and 48 URAM288. The rest is left for the PCIe bridge.
LIMITS = {"LUT6": 90_000, "RAMB36": 320, "URAM288": 48}


def xilinx() -> list[str]:
    folder = tools.fresh_folder(Path("build/synth/card"))
    design = yosys.Design(
        "mrc_card",
        [Path("rtl/mrc_card.f")],
        core.profiles()[_PROFILE],
        options=firmware.processor_options(folder),
        shared=("mrc_lane", "mrc_card_port"),
    )
    return core.check_xilinx(design, folder, LIMITS)
