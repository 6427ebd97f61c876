"""A test with a network namespace, a bridge and a folder of its own."""

import ctypes
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path

SKIPPED = 77
CLONE_NEWNET = 0x4000_0000
# Only a fault meets this limit.
LONGEST_SECONDS = 240
KERNEL = ("fd00::1", "10.9.0.1")


def until(holds: Callable[[], object], what: Callable[[], str]) -> None:
    end = time.monotonic() + LONGEST_SECONDS
    while not holds():
        if time.monotonic() > end:
            raise AssertionError(what())
        time.sleep(0.05)


class Program:
    """One that runs in the background, with its output in a file."""

    def __init__(self, log: Path, command: tuple[str, ...]) -> None:
        self.log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                command, cwd=log.parent, stdin=subprocess.DEVNULL, stdout=file, stderr=file
            )

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def expect(self, pattern: str, times: int = 1) -> None:
        def found() -> bool:
            return len(re.findall(pattern, self.output())) >= times

        until(lambda: found() or self.process.poll() is not None, self.output)
        assert found(), f"no '{pattern}' in: {self.output()}"

    def finish(self, status: int = 0) -> str:
        assert self.process.wait(LONGEST_SECONDS) == status, self.output()
        return self.output()

    def stop(self, status: int = 0) -> str:
        self.process.terminate()
        return self.finish(status)

    def wake_ups(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return sum(int(count) for count in re.findall(r"ctxt_switches:\s*(\d+)", status))


class LiveCase(unittest.TestCase):
    def setUp(self) -> None:
        self.assertEqual(ctypes.CDLL(None).unshare(CLONE_NEWNET), 0)
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.programs = 0
        self.shell("ip link set lo up")
        self.add_bridge("br0")
        self.shell(f"ip address add {KERNEL[0]}/64 dev br0 nodad")
        self.shell(f"ip address add {KERNEL[1]}/24 dev br0")

    def start(self, command: str) -> Program:
        self.programs += 1
        program = Program(self.folder / f"{self.programs}.log", tuple(command.split()))
        self.addCleanup(program.process.wait)
        self.addCleanup(program.process.kill)
        return program

    def shell(self, command: str, status: int = 0) -> str:
        return self.start(command).finish(status)

    def add_bridge(self, name: str) -> None:
        self.shell(f"ip link add {name} address 02:b0:00:00:00:0{name[-1]} up type bridge")

    def serve(self, name: str, options: str, profile: str = "1x100g", ports: int = 1) -> Program:
        """Its socket is `name`. Port n is the interface `name`n, on the bridge brn."""
        taps = [f"{name}{port}" for port in range(ports)]
        server = self.start(
            f"mrcsim serve --socket {name} --set nic.profile={profile} --tap {','.join(taps)} "
            + options
        )
        server.expect("Serving")
        for port, tap in enumerate(taps):
            self.shell(f"ip link set {tap} master br{port}")
        return server

    def stop_server(self, server: Program) -> None:
        self.assertNotIn("violation", server.stop())

    def start_on(self, name: str, command: str) -> Program:
        return self.start(f"mrcsim exec --socket {name} --host 0 -- {command}")

    def counter(self, name: str, counter: str) -> int:
        rows = json.loads(self.shell(f"mrcctl --socket {name} --json counters"))
        return next(int(row["value"]) for row in rows if row["counter"] == counter)

    def ping(self, address: str, size: int = 56) -> None:
        """ping compares the data of each reply."""
        output = self.shell(f"ping -n -c 1 -w {LONGEST_SECONDS} -s {size} -p a55a01 {address}")
        self.assertNotRegex(output, "wrong data|BAD CHECKSUM|truncated")

    def drop(self, percent: int) -> None:
        """Of all the frames that cross a bridge."""
        self.shell("nft add table bridge lossy")
        self.shell("nft add chain bridge lossy cross { type filter hook forward priority 0 ; }")
        self.shell(
            f"nft add rule bridge lossy cross numgen random mod 100 < {percent} counter drop"
        )

    def dropped(self) -> int:
        return int(re.findall(r"packets (\d+)", self.shell("nft list table bridge lossy"))[0])

    def send_raw(self, interface: str, frames: list[bytes]) -> None:
        with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as sender:
            sender.bind((interface, 0))
            for frame in frames:
                try:
                    sender.send(frame)
                except OSError:  # The interface's queue is full.
                    time.sleep(0.001)


def lan_traffic(mac: bytes) -> list[bytes]:
    """What a busy network shows a host: chatter, other protocols, and frames that are cut short."""
    everyone, stranger = b"\xff" * 6, bytes.fromhex("02aabbccddee")
    arp = bytes.fromhex("0806 0001 0800 0604 0001") + stranger + bytes([10, 9, 0, 77])
    udp = bytes.fromhex("0800 4500 0030 0000 0000 4011 0000 0a09004d 0a0900ff 0044 0043 001c 0000")
    icmpv6 = bytes.fromhex("86dd 6000 0000 0010 3aff") + bytes(32) + b"\x86" + bytes(15)
    bodies = [
        arp + bytes(6) + bytes([10, 9, 0, 78]),
        udp + bytes(20),
        icmpv6,
        bytes.fromhex("8100 0005") + arp + bytes(10),
        bytes.fromhex("88cc") + bytes(50),
        bytes.fromhex("0026 4242 03") + bytes(40),
        icmpv6 + bytes(1400),
        arp[:6],
        udp[:12],
        icmpv6[:20],
    ]
    return [to + stranger + body for to in (everyone, mac, stranger) for body in bodies]


def main() -> None:
    """Runs the tests as root of a user namespace, who can reach no network but their own."""
    if os.environ.get("MRC_IN_NAMESPACE") == "1":
        unittest.main()
    enter = ["unshare", "--map-root-user", "--net"]
    trial = subprocess.run([*enter, "true"], check=False)
    if trial.returncode != 0 or not os.access("/dev/net/tun", os.R_OK | os.W_OK):
        print("Skipped: these tests need user namespaces and /dev/net/tun.")
        sys.exit(SKIPPED)
    path = [os.environ["MRC_PROGRAMS"], os.environ["PATH"], "/usr/sbin", "/sbin"]
    environment = {**os.environ, "MRC_IN_NAMESPACE": "1", "PATH": ":".join(path)}
    os.execvpe(enter[0], [*enter, sys.executable, "-B", *sys.argv], environment)
