"""Knows which test programs see which RTL, and runs them on a mutant."""

import functools
import os
import re
import subprocess
import tempfile
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build/mutants"
WHOLE_NIC = [
    "conformance_test",
    "peer_test",
    "directed_test",
    "random_test",
    "hostile_test",
    "liveness_test",
    "system_test",
]
# The first match counts. A block's own bench runs first, and then the tests of a whole NIC.
_PROGRAMS = {
    "rtl/lane/rx/": ["lane_rx_test", *WHOLE_NIC],
    "rtl/lane/tx/": ["lane_tx_test", *WHOLE_NIC],
    "rtl/congestion/mrc_nscc": ["nscc_test", *WHOLE_NIC],
    "rtl/congestion/": ["congestion_test", *WHOLE_NIC],
    "rtl/host/": ["register_test", "rings_test", *WHOLE_NIC],
    "rtl/requester/": ["requester_test", "recovery_test", "resend_test", *WHOLE_NIC],
    "rtl/responder/": ["responder_test", *WHOLE_NIC],
    "rtl/spray/": ["spray_test", *WHOLE_NIC],
    "rtl/board/ethernet/": ["board_parts_test", "ethernet_test", "board_test"],
    "rtl/lib/mrc_synchroniser": ["ethernet_test"],
    "rtl/lib/mrc_reset_bridge": ["ethernet_test"],
    "rtl/lib/mrc_value_crossing": ["card_parts_test"],
    "rtl/card/": ["card_parts_test", "card_test"],
    "rtl/system/mrc_wide_ram": ["card_test"],
    "rtl/system/": ["board_parts_test", "ethernet_test", "board_test"],
    "rtl/board/": ["board_parts_test", "board_test", "instrument_test"],
    "rtl/": ["requester_test", "responder_test", "spray_test", "register_test", *WHOLE_NIC],
}
_TIMEOUT_S = 1800


def programs_for(file: Path) -> list[str]:
    return next(names for start, names in _PROGRAMS.items() if str(file).startswith(start))


def _failing_test(program: str, mutant: int, tests: str) -> str | None:
    # Neighbouring tests are alike, so a shuffled order comes to a failure sooner.
    command = [
        str(BUILD / "tests/bin" / program),
        f"--gtest_filter={tests}",
        "--gtest_fail_fast",
        "--gtest_shuffle",
        "--gtest_random_seed=1",
    ]
    with tempfile.TemporaryDirectory() as folder:
        result = subprocess.run(
            ["timeout", str(_TIMEOUT_S), *command],
            cwd=folder,
            env=os.environ | {"MRC_MUTANT": str(mutant)},
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    if result.returncode == 0:
        return None
    failed = re.findall(r"^\[  FAILED  \] ([\w/]+\.[\w/]+)", result.stdout, re.MULTILINE)
    started = re.findall(r"^\[ RUN      \] (\S+)", result.stdout, re.MULTILINE)
    return str([*failed[:1], *started[-1:], tests][0])


@functools.cache
def _require_pass_without_mutant(program: str, test: str) -> None:
    if _failing_test(program, -1, test):
        raise SystemExit(f"mutate: {test} of {program} fails with no mutant")


def catcher(file: Path, mutant: int, tests: str) -> str | None:
    """A test that fails with the mutant, and passes without."""
    for program in programs_for(file):
        if test := _failing_test(program, mutant, tests):
            _require_pass_without_mutant(program, test)
            return f"{program} {test}"
    return None
