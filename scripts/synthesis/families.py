"""How to synthesise for each FPGA family, and what its primitives cost."""

from collections import Counter
from dataclasses import dataclass


@dataclass(frozen=True)
class Family:
    name: str
    command: str
    # A column of the report, then a primitive, then how many of the column's units it takes.
    columns: dict[str, dict[str, float]]
    settings: tuple[str, ...] = ()  # Commands that come before `command`.

    def figures(self, primitives: Counter[str]) -> list[float]:
        return [
            sum(cost * primitives[primitive] for primitive, cost in costs.items())
            for costs in self.columns.values()
        ]


_ECP5_RAM_LUTS = {"TRELLIS_DPR16X4": 6}  # Four hold the bits and two are the write port.

ECP5 = Family(
    name="ECP5",
    command="synth_ecp5 -nowidelut",
    columns={
        "LUT4": {"LUT4": 1, "CCU2C": 2, **_ECP5_RAM_LUTS},
        "as carry": {"CCU2C": 2},
        "as RAM": {**_ECP5_RAM_LUTS},
        "flip-flops": {"TRELLIS_FF": 1},
        "EBR": {"DP16KD": 1, "PDPW16KD": 1},
        "DSP": {"MULT18X18D": 1},
    },
    # It has no UltraRAM, and Yosys stops at a style that it cannot honour.
    settings=('setattr -set ram_style "block" a:ram_style=ultra',),
)

_XILINX_RAM_LUTS = {
    **dict.fromkeys(["RAM32X1S", "RAM64X1S", "SRL16E", "SRLC32E"], 1),
    **dict.fromkeys(["RAM32X1D", "RAM64X1D", "RAM128X1S"], 2),
    **dict.fromkeys(["RAM32M", "RAM64M", "RAM128X1D", "RAM256X1S"], 4),
    **dict.fromkeys(["RAM32M16", "RAM64M8", "RAM256X1D", "RAM512X1S"], 8),
    **dict.fromkeys(["RAM32X16DR8", "RAM64X8SW"], 8),
}

ULTRASCALE_PLUS = Family(
    name="UltraScale+",
    command="synth_xilinx -family xcup -flatten -nowidelut -noiopad -noclkbuf",
    columns={
        "LUT6": {**{f"LUT{n}": 1 for n in range(1, 7)}, "INV": 1, **_XILINX_RAM_LUTS},
        "as RAM": {**_XILINX_RAM_LUTS},
        "flip-flops": dict.fromkeys(["FDRE", "FDSE", "FDCE", "FDPE"], 1),
        "RAMB36": {"RAMB36E2": 1, "RAMB18E2": 0.5},
        "URAM288": {"URAM288": 1},
        "DSP": {"DSP48E2": 1},
    },
    # Yosys's own script, with `-t`. Without it ABC saves area by stretching every path to the
    # module's longest, and a path through a lane and the core is then stretched twice.
    settings=(
        'scratchpad -set abc9.script "+&scorr; &sweep; &dc2; &dch -f -r; &if -W 300 -t; &mfs"',
    ),
)
