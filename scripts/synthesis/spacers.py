"""Makes nextpnr spread a design over an ECP5-85F.

Its placers fill about 70% of the LUTs in whatever area they use, and no option lowers that. The
NIC's wide buses cannot be routed at that density. So unconnected LUTs hold every fourth row of
tiles during placement, and are taken out before routing. Whole rows, because carry chains run
along them.
"""

from itertools import product
from typing import Any

_PREFIX = "spacer$"
_ROWS = range(4, 94, 4)  # None of these is a row of RAMs or multipliers.
_COLUMNS = range(2, 125)


def add(cells: dict[str, dict[str, Any]]) -> None:
    for x, y, letter, lut in product(_COLUMNS, _ROWS, "ABCD", "01"):
        place = f"X{x}/Y{y}/SLICE{letter}.K{lut}"
        cells[_PREFIX + place] = {
            "type": "LUT4",
            "parameters": {"INIT": "0" * 16},
            "attributes": {"BEL": place},
            "port_directions": {},
            "connections": {},
        }


def remove(cells: dict[str, dict[str, Any]]) -> None:
    for name in [name for name in cells if name.startswith(_PREFIX)]:
        del cells[name]
