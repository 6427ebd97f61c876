"""Makes nextpnr spread a design over an ECP5-85F.

Its placers fill about 70% of the LUTs in whatever area they use, and no option lowers that. The
NIC's wide buses cannot be routed at that density. So unconnected LUTs hold every fourth row of
tiles during placement, and are taken out before routing. Whole rows, because carry chains run
along them.
"""

import json
from itertools import product
from pathlib import Path

_PREFIX = "spacer$"
_ROWS = range(4, 94, 4)  # None of these is a row of RAMs or multipliers.
_COLUMNS = range(2, 125)


def add(netlist: Path, top: str, spaced: Path, part: list[str]) -> None:
    design = json.loads(netlist.read_text())
    rows = _ROWS if any(option.endswith("85k") for option in part) else []
    for x, y, letter, lut in product(_COLUMNS, rows, "ABCD", "01"):
        place = f"X{x}/Y{y}/SLICE{letter}.K{lut}"
        design["modules"][top]["cells"][_PREFIX + place] = {
            "type": "LUT4",
            "parameters": {"INIT": "0" * 16},
            "attributes": {"BEL": place},
            "port_directions": {},
            "connections": {},
        }
    spaced.write_text(json.dumps(design))


def remove(placed: Path) -> None:
    design = json.loads(placed.read_text())
    (module,) = design["modules"].values()
    cells = module["cells"].items()
    module["cells"] = {name: cell for name, cell in cells if not name.startswith(_PREFIX)}
    del module["settings"]["router"]  # It would override the command line.
    placed.write_text(json.dumps(design))
