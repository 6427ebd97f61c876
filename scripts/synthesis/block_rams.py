"""Helps nextpnr to place the block RAMs of an ECP5-85F.

Its static placer fixes each RAM's row, and order in the row, while the design is still a clump in
the middle of the chip. Unrelated RAMs are mixed along a row, and their buses cannot be routed.
"""

import re
from collections import defaultdict
from itertools import combinations
from typing import Any

_ROWS = (22, 46, 70, 82)
_GROUPS = (*range(4, 59, 9), *range(69, 115, 9))  # The column of the first of each four.
_SITES = [f"X{x + 2 * n}/Y{y}/EBR{n}" for y in _ROWS for x in _GROUPS for n in range(4)]
_WIDEST_NET = 64  # One with more pins passes by anyway.

# The middle of each instance's RAMs. The logic follows them. The PHYs' pins are along the top.
_FLOORPLAN = {
    "u_groups": (14, 22),
    "u_descriptors": (38, 22),
    "u_tx.u_buffer": (57, 22),
    "u_rx.u_buffer": (78, 22),
    "u_memory": (104, 22),
    "u_routes": (26, 22),
    "u_cpu_frames": (66, 22),
    "u_sacks": (8, 46),
    "u_reorder.u_words": (15, 46),
    "u_cookies": (26, 46),
    "u_acceptor": (42, 46),
    "u_cache": (68, 46),
    "u_tx.u_rows": (55, 46),
    "u_gather": (86, 46),
    "u_fragments": (96, 46),
    "u_completions": (110, 46),
    "u_device_registers": (78, 70),
    "u_stash": (22, 70),
    "u_slots": (55, 70),
    "u_segmenter": (86, 70),
    "u_completer": (91, 70),
    "u_recovery": (51, 82),
    "u_marker": (58, 82),
    "u_ack_tracker": (69, 82),
    "u_nscc": (107, 82),
    "u_cpu": (107, 70),
}

Point = tuple[int, int]


def _point(site: str) -> Point:
    x, y = re.findall(r"\d+", site)[:2]
    return int(x), int(y)


def _nets(cell: dict[str, Any]) -> set[int]:
    return {bit for bits in cell["connections"].values() for bit in bits}


def _costs(neighbours: list[list[Point]]) -> dict[str, float]:
    """For each site, the wire that joins it to the nets. One long wire is worse than two short."""
    return {
        site: sum(min(abs(x - a) + abs(y - b) for a, b in pins) ** 1.5 for pins in neighbours)
        for site in _SITES
        for x, y in [_point(site)]
    }


def pin(cells: dict[str, dict[str, Any]]) -> None:
    """Before placing: puts each RAM of the floorplan on the free site nearest its place."""
    rams = sorted(name for name, cell in cells.items() if cell["type"] == "DP16KD")
    free = {site: _point(site) for site in _SITES}
    for instance, (x, y) in _FLOORPLAN.items():
        names = [name for name in rams if f".{instance}." in name]
        sites = sorted(free, key=lambda site: abs(free[site][0] - x) + 2 * abs(free[site][1] - y))
        for name, site in zip(names, sorted(sites[: len(names)], key=_point), strict=True):
            cells[name]["attributes"]["BEL"] = site
            del free[site]


def move(cells: dict[str, dict[str, Any]]) -> None:
    """After placing: swaps RAMs for as long as that brings them nearer their logic."""
    rams = {name: cell for name, cell in cells.items() if cell["type"] == "DP16KD"}
    pins: dict[int, list[Point]] = defaultdict(list)
    for name, cell in cells.items():
        if name not in rams:
            for net in _nets(cell):
                pins[net].append(_point(cell["attributes"]["NEXTPNR_BEL"]))

    costs: dict[str | None, dict[str, float]] = {None: dict.fromkeys(_SITES, 0.0)}
    holder: dict[str, str | None] = dict.fromkeys(_SITES)
    for name, ram in rams.items():
        costs[name] = _costs(
            [pins[n] for n in sorted(_nets(ram)) if 0 < len(pins[n]) <= _WIDEST_NET]
        )
        holder[ram["attributes"]["NEXTPNR_BEL"]] = name

    improved = True
    while improved:
        improved = False
        for a, b in combinations(_SITES, 2):
            first, second = costs[holder[a]], costs[holder[b]]
            if first[b] + second[a] < first[a] + second[b] - 1:
                holder[a], holder[b], improved = holder[b], holder[a], True

    for site, held in holder.items():
        if held is not None:
            rams[held]["attributes"]["NEXTPNR_BEL"] = site
