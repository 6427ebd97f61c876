"""Changes the delays of the RGMII pads in a routed design, whose timing leaves them out."""

import argparse
import re
from collections.abc import Iterable
from typing import Any

from .tools import FlowError

TX_CLOCK = ("rgmii_tx_clk_o",)
RX_DATA = ("rgmii_rxd_i", "rgmii_rx_ctl_i")

_STEP_PS = 25  # As in mrc_ecp5_delay.sv.
_MOST_STEPS = 127
_TILE = re.compile(r"^\.tile \w*?R(\d+)C(\d+):.*\n(?:.+\n)*", re.MULTILINE)


def picoseconds(text: str) -> int:
    if not text.isdecimal() or int(text) > _MOST_STEPS * _STEP_PS:
        raise argparse.ArgumentTypeError(f"a delay is from 0 to {_MOST_STEPS * _STEP_PS} ps")
    return int(text)


def sites(cells: dict[str, dict[str, Any]], ports: tuple[str, ...]) -> list[str]:
    """Where the delay lines of these top-level ports are, such as `X65/Y0/SIOLOGICA`."""
    found = [
        cell["attributes"]["NEXTPNR_BEL"]
        for name, cell in cells.items()
        if "DELAY.DEL_VALUE" in cell["parameters"] and re.split(r"[\[$]", name)[0] in ports
    ]
    if not found:
        raise FlowError(f"the routed design has no delay line at {' or '.join(ports)}")
    return found


def _patch(configuration: str, site: str, steps: int) -> str:
    x, y = map(int, re.findall(r"\d+", site))
    word = re.compile(rf"(?<=^word: IOLOGIC{site[-1]}\.DELAY\.DEL_VALUE )[01]{{7}}$", re.MULTILINE)
    # Depending on the chip's edge, a pad's settings are up to two rows down or one column right.
    tiles = [
        tile
        for tile in _TILE.finditer(configuration)
        if 0 <= int(tile[1]) - y <= 2 and 0 <= int(tile[2]) - x <= 1 and word.search(tile[0])
    ]
    if len(tiles) != 1:
        raise FlowError(f"the delay line at {site} was not found in the routed design")
    start, end = tiles[0].span()
    return configuration[:start] + word.sub(f"{steps:07b}", tiles[0][0]) + configuration[end:]


def patch(configuration: str, where: Iterable[str], delay_ps: int) -> str:
    """Returns a Trellis configuration with that delay, rounded down to a step, at those sites."""
    for site in where:
        configuration = _patch(configuration, site, delay_ps // _STEP_PS)
    return configuration
