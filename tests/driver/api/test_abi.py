"""Holds the headers to the published binary interface, $MRC_REFERENCE_DIR/spec/api-abi.json.

Usage: test_abi.py C_COMPILER CXX_COMPILER INCLUDE_FOLDER
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SKIPPED = 77

PRELUDE = """
#include <assert.h>
#include <mrc.h>
#include <mrc_ctl.h>
#include <stddef.h>
#ifdef __cplusplus
#include <type_traits>
#define HAS_TYPE(name, type) (std::is_same<decltype(name), type>::value)
#else
#define HAS_TYPE(name, type) __builtin_types_compatible_p(__typeof__(name), type)
#endif
"""

CONSTANTS = [
    "MRC_API_VER(1, 2, 3) == 0x01020003",
    "MRC_API_VER_LATEST == 0xFFFFFFFF",
    "MRC_API_CURRENT_VERSION == 0x01000001 && MRC_CTL_API_CURRENT_VERSION == 0x01000001",
    "MRC_API_LAST_SUPPORTED_VERSION == 0 && MRC_CTL_API_LAST_SUPPORTED_VERSION == 0",
    "MRC_VENDOR_API_CURRENT_VERSION == 0x01000000",
    "MRC_CTL_VENDOR_API_CURRENT_VERSION == 0x01000000",
    "MRC_MAX_VENDOR_CFG_SIZE == 128 && MRC_CTL_MAX_VENDOR_CFG_SIZE == 128",
    "MRC_CTL_EV_MAX_BYTES == 32 && sizeof(mrc_ctl_ev_t) == 32",
    "sizeof(MRC_CTL_EV_UNPOPULATED) == sizeof(struct mrc_ctl_ev)",
]


def conditions(abi: dict[str, Any]) -> Iterator[str]:
    for name, layout in abi["structs"].items():
        yield f"sizeof(struct {name}) == {layout['size']}"
        for path, kind, offset in layout["fields"]:
            yield f"offsetof(struct {name}, {path}) == {offset}"
            yield f"HAS_TYPE(((struct {name}*)0)->{path}, {kind})"
    for name, values in abi["enums"].items():
        yield f"sizeof(enum {name}) == 4"
        for enumerator, value in values.items():
            yield f"(long long){enumerator} == {value}LL"
    for name, function in abi["functions"].items():
        yield f"HAS_TYPE({name}, {function['returns']}({', '.join(function['arguments'])}))"


def compiles(command: list[str], checks: list[str], *, quiet: bool = False) -> bool:
    source = PRELUDE + "".join(f'static_assert({check}, "{check}");\n' for check in checks)
    strict = ["-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-"]
    result = subprocess.run(command + strict, input=source, text=True, capture_output=quiet)
    return result.returncode == 0


def main() -> int:
    if "MRC_REFERENCE_DIR" not in os.environ:
        return SKIPPED
    c_compiler, cxx_compiler, include = sys.argv[1:]
    abi = json.loads(Path(os.environ["MRC_REFERENCE_DIR"], "spec", "api-abi.json").read_text())
    checks = [*conditions(abi), *CONSTANTS]
    for command in (
        [c_compiler, "-I", include, "-xc", "-std=c11"],
        [cxx_compiler, "-I", include, "-xc++", "-std=c++11"],
    ):
        assert compiles(command, checks)
        older = [*command, "-DMRC_API_VER_USED=MRC_API_VER(1,0,0)"]
        assert compiles(older, ["sizeof(struct mrc_ctl_ev_event) == 48"])
        wrong_type = "HAS_TYPE(mrc_get_qpn, int(struct mrc_qp*, int*))"
        assert not compiles(command, [wrong_type], quiet=True)
    print(f"{len(checks)} conditions hold in C and in C++")
    return 0


if __name__ == "__main__":
    sys.exit(main())
