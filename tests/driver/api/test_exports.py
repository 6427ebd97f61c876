"""lib_mrc.so exports the calls of its headers and of libibverbs, and can take that one's place.

Usage: test_exports.py NM LIB_MRC LIBIBVERBS INCLUDE_FOLDER
"""

import ctypes
import re
import subprocess
import sys
from pathlib import Path

# The headers whose calls the library has.
HEADERS = ["mrc.h", "mrc_ctl.h", "mrc_ext.h"]
NAMES_OF_VERBS = re.compile(r"_*(ibv|verbs)_\w+")


def exports(nm: str, library: str) -> dict[str, str]:
    """Each name with its version, which may be empty. Superseded versions are left out."""
    table = subprocess.check_output([nm, "--dynamic", "--defined-only", library], text=True)
    symbols = [name for _, kind, name in map(str.split, table.splitlines()) if kind != "A"]
    pairs = (symbol.partition("@@") for symbol in symbols)
    return {name: version for name, _, version in pairs if "@" not in name}


def check_symbols(ours: dict[str, str], real: dict[str, str], declared: set[str]) -> None:
    assert "mrc_post_send" in declared and real["ibv_create_qp"] == "IBVERBS_1.1"
    expected = dict.fromkeys(declared, "")
    expected |= {name: "" if "PRIVATE" in version else version for name, version in real.items()}
    wrong = {name: version for name, version in expected.items() if ours.get(name) != version}
    assert not wrong, f"missing, or of another version: {wrong}"
    # Other releases of rdma-core have other calls.
    stray = [name for name in ours.keys() - expected.keys() if not NAMES_OF_VERBS.fullmatch(name)]
    assert not stray, f"not meant to be exported: {sorted(stray)}"


def check_answers(ours: ctypes.CDLL, real: ctypes.CDLL) -> None:
    """The calls that only turn one value into another, over the values of rdma-core 44."""
    for name, end in (("wc_status", 24), ("event_type", 20), ("node_type", 8), ("port_state", 6)):
        calls = [library[f"ibv_{name}_str"] for library in (ours, real)]
        for call in calls:
            call.restype = ctypes.c_char_p
        for value in (-1, *range(end), 1000):
            assert calls[0](value) == calls[1](value), (name, value)
    for unit in ("mult", "mbps"):
        to, back = f"ibv_rate_to_{unit}", f"{unit}_to_ibv_rate"
        for rate in (*range(25), 1000):
            value = real[to](rate)
            assert ours[to](rate) == value, (to, rate)
            for near in (value, value + 1):
                assert ours[back](near) == real[back](near), (back, near)


def main() -> None:
    nm, ours, real, include = sys.argv[1:]
    text = "".join(Path(include, header).read_text() for header in HEADERS)
    check_symbols(exports(nm, ours), exports(nm, real), set(re.findall(r"\b(mrc_\w+)\(", text)))
    check_answers(ctypes.CDLL(ours), ctypes.CDLL(real))
    for link in ("libmrc.so", "mrc-verbs/libibverbs.so", "mrc-verbs/libibverbs.so.1"):
        assert (Path(ours).parent / link).samefile(ours)


if __name__ == "__main__":
    main()
