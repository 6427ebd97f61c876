"""Runs a command as root in a Linux guest that has no network, and two simulated NICs on vfio-pci.

The guest sees this machine's files, and what it changes in them is lost at its end.
The exit status is the command's, or 125 if the guest could not run it.
"""

import argparse
import contextlib
import os
import platform
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .kit import GuestError, Kit
from .machine import ENDS_WITH_US, Machine, function_address

ROOT = Path(__file__).resolve().parents[2]
EXIT_FAILED = 125
MOST_NICS = 16
DEFAULT_FABRIC = ROOT / "examples/guest.toml"
# These name what is outside the guest.
NOT_PASSED = ("MRC_SOCKET", "MRC_HOST", "MRC_DEVICE", "MRC_SETTINGS")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number above 0")
    return int(text)


def host_list(text: str) -> list[int]:
    words = text.split(",")
    if len(words) > MOST_NICS or not all(word.isdecimal() for word in words):
        raise argparse.ArgumentTypeError(f"give up to {MOST_NICS} hosts' numbers, as in 0,1")
    return [int(word) for word in words]


def shared_folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text).resolve()


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/vm",
        usage="%(prog)s [OPTION]... [--] COMMAND...",
        description=__doc__,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--scenario", default=str(DEFAULT_FABRIC), metavar="FILE", help="the NICs and their fabric")
    add("--set", action="append", default=[], metavar="TABLE.KEY=VALUE", help="override a key")
    add("--hosts", type=host_list, default=[0, 1], metavar="LIST", help="whose NICs; 0,1")
    add("--no-nics", dest="hosts", action="store_const", const=[], help="start no simulator")
    add("--socket", metavar="PATH", help="where programs outside can reach the other hosts")
    add("--log", metavar="FILE", help="log every register access, command and DMA")
    add("--pcap", metavar="FILE", help="capture every NIC port's frames")
    add("--share", action="append", default=[], type=shared_folder, metavar="FOLDER",
        help="keep the guest's changes to this folder")  # fmt: skip
    add("--module", action="append", default=[], metavar="NAME", help="load this kernel module")
    add("--memory", type=positive, default=1024, metavar="MIB", help="by default 1024")
    add("--cpus", type=positive, default=1, metavar="N", help="by default 1")
    add("--built", type=Path, metavar="FOLDER", help="use this build as it is, and build nothing")
    add("--fetch", action="store_true", help="only fetch QEMU and the kernel")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.command[:1] == ["--"]:
        del arguments.command[0]
    if not arguments.command and not arguments.fetch:
        parser.error("a command is needed")
    return arguments


def build_programs(build: Path) -> None:
    targets = ("mrcsim", "mrcctl", "write_sweep", "stream_peer")
    jobs = os.environ.get("MRC_JOBS") or str(os.cpu_count())
    env = {"CMAKE_GENERATOR": "Ninja", **os.environ}
    fresh = [] if (build / "CMakeCache.txt").exists() else ["-DMRC_TESTS=OFF"]
    for words in (
        ["cmake", "-S", str(ROOT), "-B", str(build), "--log-level=WARNING", *fresh],
        ["cmake", "--build", str(build), "--parallel", jobs, "--target", *targets],
    ):
        try:
            subprocess.run(words, env=env, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise GuestError("the build failed; scripts/setup vm installs its tools") from error


def guest_environment(build: Path, has_nics: bool) -> dict[str, str]:
    passed = ("HOME", "LANG", "TERM", "TZ")
    env = {
        name: value
        for name, value in os.environ.items()
        if name in passed or (name.startswith("MRC_") and name not in NOT_PASSED)
    }
    env["PATH"] = f"{build}/bin:{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin:/run/busybox"
    if has_nics:
        env["MRC_DEVICE"] = f"vfio:{function_address(0)}"
        env["LD_LIBRARY_PATH"] = f"{build}/lib/mrc-verbs:{build}/lib"
        env["LD_PRELOAD"] = "libmrc_sysfs.so:lib_mrc.so"
    return env


@contextlib.contextmanager
def serving(
    build: Path, arguments: argparse.Namespace, machine: Machine
) -> Iterator["subprocess.Popen[bytes] | None"]:
    if not arguments.hosts:
        yield None
        return
    words = [*ENDS_WITH_US, f"{build}/bin/mrcsim", "serve", arguments.scenario]
    words += ["--socket", arguments.socket or str(machine.folder / "socket")]
    for index, host in enumerate(arguments.hosts):
        machine.functions.append(machine.folder / f"pci{index}")
        words += ["--pci", f"{host}={machine.functions[-1]}"]
    words += [f"--set={each}" for each in arguments.set]
    words += [f"--{name}={path}" for name in ("log", "pcap") if (path := getattr(arguments, name))]
    with subprocess.Popen(
        words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, start_new_session=True
    ) as server:
        try:
            if server.stdout is None or not any(b"Serving" in line for line in server.stdout):
                raise GuestError("the server did not start")
            yield server
        finally:
            server.terminate()
    if server.returncode != 0:
        raise GuestError(f"the server ended with status {server.returncode}")


def run(arguments: argparse.Namespace) -> int:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise GuestError("the guest runs this machine's programs, so it must be Linux on x86-64")
    build = (arguments.built or ROOT / "build").resolve()
    kit = Kit((build / "vm").resolve())
    kit.fetch()
    if arguments.fetch:
        return 0
    if arguments.built is None:
        build_programs(build)
    with tempfile.TemporaryDirectory(prefix="mrc-vm-") as folder:
        machine = Machine(
            kit=kit,
            folder=Path(folder),
            command=arguments.command,
            environment=guest_environment(build, bool(arguments.hosts)),
            memory_mib=arguments.memory,
            processors=arguments.cpus,
            modules=arguments.module,
            shares=arguments.share,
        )
        with serving(build, arguments, machine) as server:
            return machine.run(server)


def main() -> int:
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        return run(parse())
    except (GuestError, OSError) as error:
        print(f"vm: {error}", file=sys.stderr)
        return EXIT_FAILED


if __name__ == "__main__":
    sys.exit(main())
