"""Builds a board's bitstream, and loads it."""

import json
import subprocess
from pathlib import Path

from . import delays, firmware, nextpnr, timing, tools, yosys
from .area import Area
from .boards import Board
from .families import ECP5
from .report import Report


def _synthesise(board: Board, folder: Path, overrides: dict[str, int]) -> Path:
    design = yosys.Design(
        board.top,
        [Path(file_list) for file_list in board.sources],
        board.parameters | overrides,
        options=firmware.processor_options(folder),
    )
    result = yosys.synthesise(design, ECP5, folder)
    print(f"\n{Area(result.netlist, board.top, ECP5).table()}\n")
    if result.memory_faults:
        raise tools.FlowError("\n".join(result.memory_faults))
    return result.netlist


def _size_faults(board: Board, report: Report) -> list[str]:
    print(f"\n{report.utilisation()}")
    percent = 100 * report.used("TRELLIS_COMB") / report.available("TRELLIS_COMB")
    if not report.shortages() and percent > board.most_luts_percent:
        return [f"it takes {percent:.1f}% of the LUTs, over {board.most_luts_percent}%"]
    return report.shortages()


def _job(board: Board, netlist: Path, seed: int, timeout_s: float) -> nextpnr.Job:
    return nextpnr.Job(netlist, board.top, board.part, board.pins, seed, timeout_s)


def fit(board: Board, overrides: dict[str, int], timeout_s: float) -> list[str]:
    netlist = _synthesise(board, tools.fresh_folder(Path("build/synth", board.name)), overrides)
    return _size_faults(board, nextpnr.pack(_job(board, netlist, board.seed, timeout_s)))


def route(board: Board, seed: int, timeout_s: float) -> list[str]:
    """Leaves `routed.config` only if the design fits and meets its timing."""
    folder = tools.fresh_folder(board.folder)
    job = _job(board, _synthesise(board, folder, {}), seed, timeout_s)
    if faults := _size_faults(board, nextpnr.pack(job)):
        return faults
    nextpnr.place_and_route(job, folder / "unchecked.config")
    return judge(board)


def judge(board: Board) -> list[str]:
    """Judges the latest route's timing, and names its configuration accordingly."""
    folder = board.folder
    unchecked, routed = folder / "unchecked.config", folder / "routed.config"
    if routed.exists():
        routed.rename(unchecked)
    if not unchecked.exists():
        raise tools.FlowError(f"{board.name} has not been routed: run `scripts/synth route` first")
    faults = timing.judge(Report(folder / "report.json"), folder / "route.log")
    if not faults:
        unchecked.rename(routed)
    return faults


def _with_delays(folder: Path, delays_ps: dict[tuple[str, ...], int]) -> str:
    configuration = (folder / "routed.config").read_text()
    if delays_ps:
        (module,) = json.loads((folder / "placed.json").read_text())["modules"].values()
    for ports, delay_ps in delays_ps.items():
        configuration = delays.patch(configuration, delays.sites(module["cells"], ports), delay_ps)
    return configuration


def pack(board: Board, image: Path, delays_ps: dict[tuple[str, ...], int]) -> None:
    """Puts the firmware, and new delays for these ports, into the routed design: `mrc.bit`."""
    folder = board.folder
    configuration, bitstream = folder / "mrc.config", folder / "mrc.bit"
    bitstream.unlink(missing_ok=True)
    try:
        words = [int(word, 16) for word in image.read_text().split()]
    except ValueError:
        raise tools.FlowError(f"{image} is not a list of hexadecimal words") from None
    configuration.write_text(firmware.insert(_with_delays(folder, delays_ps), words))
    command = [tools.find_ecppack(), "--compress", str(configuration), str(bitstream)]
    tools.run(command, folder / "ecppack.log")
    print(f"Wrote {bitstream}")


def flash(board: Board, options: list[str]) -> None:
    tools.install("flash")
    command = ["openFPGALoader", *board.programmer, *options, str(board.folder / "mrc.bit")]
    if subprocess.run(command, check=False).returncode:
        raise tools.FlowError(f"{' '.join(command)} failed")
