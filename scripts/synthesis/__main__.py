"""Synthesises the NIC and its boards. Outputs go to build/synth/ and build/fpga/."""

import argparse
import os
import sys
from pathlib import Path

from . import bitstream, boards, card, core, delays, tools


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/synth", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    profile, board, overrides, timeout = (argparse.ArgumentParser(add_help=False) for _ in range(4))
    profile.add_argument("profile", choices=core.profiles())
    board.add_argument("board", choices=boards.names())
    overrides.add_argument(
        "--set",
        type=core.assignment,
        action="append",
        default=[],
        metavar="NAME=NUMBER",
        help="override a parameter",
    )
    timeout.add_argument(
        "--timeout", type=float, default=3600, metavar="SECONDS", help="nextpnr's (default 3600)"
    )

    def add(name: str, what: str, *parents: argparse.ArgumentParser) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=what, parents=parents)

    area = add("area", "synthesise a profile and count its resources", profile, overrides)
    area.add_argument("--modules", action="store_true", help="give each module's share")
    xilinx = add("xilinx", "check the fast profiles' area, logic depth and RAM fan-out")
    xilinx.add_argument("profile", nargs="?", choices=core.MOST_LUT6, help="only this one")
    add("card", "check the PCIe card's area, logic depth and RAM fan-out")
    add("export", "write a profile as plain Verilog-2005", profile, overrides)
    add("netlist", "write the ECP5 netlist of 2x1g as Verilog that Verilator can run")

    ecp5 = add("ecp5", "place and route the one-lane core on an ECP5-85F", timeout)
    ecp5.add_argument("--seed", type=int, default=1, help="the placer's (default 1)")
    ecp5.add_argument("--no-route", action="store_true", help="stop after packing")

    add("fit", "say whether a board's design fits its FPGA", board, overrides, timeout)
    route = add("route", "place and route a board's design", board, timeout)
    route.add_argument("--seed", type=int, help="the placer's (default: the board's)")
    add("judge", "judge the timing of a board's latest route again", board)
    pack = add("pack", "make a routed design and firmware into a bitstream", board)
    pack.add_argument("firmware", type=os.path.abspath, help="the image, a hex word a line")
    for option in ("--tx-clock-delay", "--rx-data-delay"):
        pack.add_argument(
            option, type=delays.picoseconds, metavar="PS", help="RGMII's (default: as routed)"
        )
    flash = add("flash", "load a board's bitstream with openFPGALoader", board)
    flash.add_argument("options", nargs=argparse.REMAINDER, help="more for openFPGALoader")
    return parser.parse_args()


def run(arguments: argparse.Namespace) -> list[str]:
    """Returns the limits that the design breaks."""
    match arguments.command:
        case "area":
            return core.area(arguments.profile, dict(arguments.set), arguments.modules)
        case "xilinx":
            chosen = [arguments.profile] if arguments.profile else core.MOST_LUT6
            return [fault for profile in chosen for fault in core.xilinx(profile)]
        case "card":
            return card.xilinx()
        case "export":
            core.export(arguments.profile, dict(arguments.set))
        case "netlist":
            core.netlist()
        case "ecp5":
            return core.ecp5(arguments.seed, arguments.timeout, not arguments.no_route)
        case "fit":
            board = boards.read(arguments.board)
            return bitstream.fit(board, dict(arguments.set), arguments.timeout)
        case "route":
            board = boards.read(arguments.board)
            seed = board.seed if arguments.seed is None else arguments.seed
            return bitstream.route(board, seed, arguments.timeout)
        case "judge":
            return bitstream.judge(boards.read(arguments.board))
        case "pack":
            given = {
                delays.TX_CLOCK: arguments.tx_clock_delay,
                delays.RX_DATA: arguments.rx_data_delay,
            }
            delays_ps = {ports: ps for ports, ps in given.items() if ps is not None}
            bitstream.pack(boards.read(arguments.board), Path(arguments.firmware), delays_ps)
        case "flash":
            bitstream.flash(boards.read(arguments.board), arguments.options)
    return []


def main() -> int:
    try:
        arguments = parse_arguments()
        os.chdir(tools.ROOT)
        faults = run(arguments)
    except (tools.FlowError, OSError) as error:
        faults = [str(error)]
    sys.stdout.flush()
    for fault in faults:
        print(f"synth: {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
