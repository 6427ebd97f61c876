"""lib_mrc.so exports every call of its headers, shadows libibverbs, and exports nothing else.

Usage: test_exports.py NM LIB_MRC LIBIBVERBS INCLUDE_FOLDER
"""

import re
import subprocess
import sys
from pathlib import Path

# The headers whose calls the library has.
HEADERS = ["mrc.h", "mrc_ctl.h", "mrc_ext.h"]

# What is left to the real libibverbs: its calls that take no device, context or object.
OBJECT_FREE = re.compile(
    r"ibv_\w+_str|ibv_rate_to_\w+|\w+_to_ibv_rate|ibv_copy_\w+_kern|ibv_\w*fork\w*"
    r"|ibv_get_sysfs_path|ibv_read_sysfs_file|ibv_register_driver"
)

# Of its private calls, which are for providers, only this one is used by a program.
PRIVATE_BUT_USED = {"ibv_query_gid_type"}


def public_symbols(nm: str, library: str) -> set[str]:
    table = subprocess.check_output([nm, "--dynamic", "--defined-only", library], text=True)
    rows = [line.split() for line in table.splitlines() if "PRIVATE" not in line]
    return {name.partition("@")[0] for _, kind, name in rows if kind != "A"}


def main() -> None:
    nm, ours, real, include = sys.argv[1:]
    text = "".join(Path(include, header).read_text() for header in HEADERS)
    declared = set(re.findall(r"\b(mrc_\w+)\(", text))
    shadowed = {name for name in public_symbols(nm, real) if not OBJECT_FREE.fullmatch(name)}
    assert "mrc_post_send" in declared and "ibv_create_qp" in shadowed

    expected = declared | shadowed | PRIVATE_BUT_USED
    exported = public_symbols(nm, ours)
    assert not expected - exported, f"missing: {sorted(expected - exported)}"
    assert not exported - expected, f"not meant to be exported: {sorted(exported - expected)}"
    assert Path(ours).with_name("libmrc.so").samefile(ours)


if __name__ == "__main__":
    main()
