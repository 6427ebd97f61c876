"""Puts firmware into a routed design, so that no change to it can move a cell or the timing.

The design is synthesised with random words in the firmware's RAM. Each run of 512 words gives 32
strips of one bit, which are then found again in the block RAMs, whatever their shape. (YoWASP's
build of ecpbram, which does the same, cannot find its database.)
"""

import random
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from .tools import FlowError, picorv32

WORDS = 12288  # mrc_board's FirmwareBytes.
_STRIP = 512
_RAM = re.compile(r"(?<=^\.bram_init )(\d+\n)((?:[0-9a-f ]+\n)+)", re.MULTILINE)


def placeholder() -> list[int]:
    source = random.Random(1)
    return [source.getrandbits(32) for _ in range(WORDS)]


def processor_options(folder: Path) -> list[str]:
    """What read_slang needs for a design that has `mrc_cpu`, with the placeholder in its RAM."""
    image = folder / "placeholder.hex"
    image.write_text("".join(f"{word:08x}\n" for word in placeholder()))
    cpu = shutil.copyfile(picorv32(), folder / "picorv32.v")
    return ["--timescale 1ns/1ps", f'-G FirmwareFile="{image}"', str(cpu)]


def _strips(words: list[int]) -> list[str]:
    return [
        "".join(str(word >> bit & 1) for word in words[start : start + _STRIP])
        for start in range(0, WORDS, _STRIP)
        for bit in range(32)
    ]


def _strips_of_a_ram() -> list[Sequence[int]]:
    """Where a strip could lie among a RAM's 2,048 words of 9 bits. Narrow shapes use 8 of the 9."""
    every, data = range(2048 * 9), [i for i in range(2048 * 9) if i % 9 != 8]
    columns = [every[bit::width] for width in (9, 18, 36) for bit in range(width)]
    narrow = [data[bit::width] for width in (1, 2, 4) for bit in range(width)]
    return [
        column[start : start + _STRIP]
        for column in (*columns, *narrow)
        for start in range(0, len(column), _STRIP)
    ]


def insert(configuration: str, image: list[int]) -> str:
    """Returns a Trellis configuration with `image` in place of the placeholder."""
    if len(image) != WORDS:
        raise FlowError(f"the firmware has {len(image)} words, and its RAM {WORDS}")
    wanted = dict(zip(_strips(placeholder()), _strips(image), strict=True))
    missing, places = set(wanted), _strips_of_a_ram()

    def rewrite(ram: re.Match[str]) -> str:
        old = "".join(f"{int(word, 16):09b}"[::-1] for word in ram[2].split())
        new = list(old)
        for place in places:
            if (strip := "".join(old[i] for i in place)) in wanted:
                missing.discard(strip)
                for i, bit in zip(place, wanted[strip], strict=True):
                    new[i] = bit
        words = [f"{int(''.join(new[i : i + 9])[::-1], 2):03x}" for i in range(0, len(new), 9)]
        return ram[1] + "".join(" ".join(words[i : i + 8]) + "\n" for i in range(0, len(words), 8))

    result = _RAM.sub(rewrite, configuration)
    if missing:
        raise FlowError("the firmware's RAM was not found in the routed design")
    return result
