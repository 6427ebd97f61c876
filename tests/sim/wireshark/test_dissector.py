"""Runs sim/wireshark/mrc.lua under tshark."""

import ipaddress
import json
import os
import struct
import subprocess
import tempfile
import unittest
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

DISSECTOR = Path(__file__).parents[3] / "sim/wireshark/mrc.lua"

Fields = dict[str, list[str]]


def dissect(capture: Path, *options: str) -> list[Fields]:
    """Every value of every field of each frame, as tshark shows it."""
    done = subprocess.run(
        ["tshark", "-n", "-X", f"lua_script:{DISSECTOR}", "-r", capture, "-T", "pdml", *options],
        capture_output=True,
        check=True,
    )
    assert b"Lua" not in done.stderr, done.stderr
    frames = []
    for packet in ElementTree.fromstring(done.stdout):
        fields: Fields = {}
        for element in packet.iter():
            fields.setdefault(element.get("name", ""), []).append(element.get("show", ""))
        assert "_ws.lua.error" not in fields, ElementTree.tostring(packet)
        frames.append(fields)
    return frames


def dissect_frames(
    frames: Iterable[bytes], *options: str, snap_length: int = 65535
) -> list[Fields]:
    with tempfile.NamedTemporaryFile(suffix=".pcap") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, snap_length, 1))
        for frame in frames:
            kept = frame[:snap_length]
            file.write(struct.pack("<IIII", 0, 0, len(kept), len(frame)) + kept)
        file.flush()
        return dissect(Path(file.name), *options)


def number(fields: Fields, name: str) -> int:
    (shown,) = fields[name]
    return int(shown, 0)


def as_hex(shown: str) -> str:
    """An address or a 64-bit field, as the vectors write it."""
    if shown.startswith("0x"):
        return shown[2:]
    if len(shown) == 17 and shown[2::3] == ":::::":
        return shown.replace(":", "")
    return ipaddress.ip_address(shown).packed.hex()


@unittest.skipUnless("MRC_REFERENCE_DIR" in os.environ, "MRC_REFERENCE_DIR is not set")
class Vectors(unittest.TestCase):
    """Frames that other implementations made."""

    def test_every_field_of_every_whole_frame(self) -> None:
        path = Path(os.environ["MRC_REFERENCE_DIR"]) / "spec/vectors.json"
        by_trim_dscp: dict[str, list[Any]] = {}
        for vector in json.loads(path.read_text()):
            if vector["fields"]["kind"] != "sack_body":
                dscp = str(vector["fields"].pop("trim_dscp", ""))
                by_trim_dscp.setdefault(dscp, []).append(vector)
        self.assertTrue(by_trim_dscp)
        for dscp, vectors in by_trim_dscp.items():
            frames = [bytes.fromhex(vector["hex"]) for vector in vectors]
            results = dissect_frames(frames, "-o", f"mrc.trimmed_dscps:{dscp}")
            for vector, fields in zip(vectors, results, strict=True):
                with self.subTest(vector["name"]):
                    self.check(vector["fields"], fields)

    def check(self, expected: dict[str, Any], fields: Fields) -> None:
        kind = expected.pop("kind")
        self.assertEqual(fields["mrc.kind"], [kind])
        status = {"bad_icrc": "bad", "trimmed": "absent"}.get(kind, "good")
        self.assertEqual(fields["mrc.icrc_status"], [status])
        for name, value in expected.items():
            if isinstance(value, int):
                self.assertEqual(number(fields, f"mrc.{name}"), value, name)
            else:
                values = value if isinstance(value, list) else [value]
                self.assertEqual([as_hex(shown) for shown in fields[f"mrc.{name}"]], values, name)


class Captures(unittest.TestCase):
    """An incast that mrcsim captured, with trimmed and corrupted packets."""

    result: Any
    frames: list[Fields]
    write: bytes

    @classmethod
    def setUpClass(cls) -> None:
        keys = """nic.profile=1x100g transport.routing=srv6-srh transport.mtu=1024 fabric.queue=8KB
            traffic.pattern=incast traffic.senders=3 traffic.size=48KiB traffic.immediate=true
            transport.first_psn=0xFFFFF0 fault.kind=corrupt fault.rate=3%"""
        with tempfile.TemporaryDirectory() as folder:
            capture, result = Path(folder, "run.pcapng"), Path(folder, "run.json")
            overrides = [f"--set={key}" for key in keys.split()]
            subprocess.run(
                [os.environ["MRC_MRCSIM"], "run", "--pcap", capture, "--json", result, *overrides],
                check=True,
                stdout=subprocess.DEVNULL,
            )
            cls.result = json.loads(result.read_text())
            cls.frames = dissect(capture)
            pcap = subprocess.check_output(
                ["tshark", "-r", capture, "-c", "1", "-F", "pcap", "-w", "-"],
                stderr=subprocess.DEVNULL,
            )
        cls.write = pcap[40:]

    def having(self, name: str, outbound: bool) -> list[Fields]:
        return [
            frame
            for frame in self.frames
            if name in frame and (number(frame, "frame.packet_flags_direction") == 2) == outbound
        ]

    def test_verdicts_match_what_the_simulator_counted(self) -> None:
        packets = self.result["packets"]
        sent = self.having("mrc.kind", outbound=True)
        self.assertEqual({frame["mrc.kind"][0] for frame in sent}, {"ok"})
        writes = Counter(number(frame, "mrc.bth.rtx") for frame in sent if "mrc.reth" in frame)
        self.assertEqual(writes, {0: packets["data"], 1: packets["resent"]})

        received = self.having("mrc.kind", outbound=False)
        self.assertEqual(len(sent) + len(received), len(self.frames))
        # A NIC counts a frame whose address was corrupted as another's, whatever its iCRC.
        owners = {(frame["frame.interface_id"][0], frame["mrc.ipv6.src"][0]) for frame in sent}
        kinds = Counter(
            frame["mrc.kind"][0]
            for frame in received
            if (frame["frame.interface_id"][0], frame["mrc.ipv6.dst"][0]) in owners
        )
        self.assertGreater(kinds["trimmed"], 0)
        self.assertEqual(kinds["trimmed"], self.result["counters"]["rx_trimmed"])
        self.assertGreater(kinds["bad_icrc"], 0)
        self.assertEqual(kinds["bad_icrc"], self.result["counters"]["rx_bad_icrc"])

    def test_the_path_is_named_and_survives_in_the_srh(self) -> None:
        first = self.frames[0]
        self.assertRegex(
            first["mrc.path"][0], r"^plane 0: leaf 2 > spine \d > leaf 1 > downlink 1$"
        )
        for frame in self.having("mrc.reth", outbound=False):
            if frame["mrc.kind"] == ["ok"]:
                spine = number(frame, "mrc.ev") & 0x7FF
                self.assertIn(f"> spine {spine} >", frame["mrc.srh.path"][0])

    def test_a_bitmap_lists_only_psns_that_have_arrived(self) -> None:
        arrived: set[tuple[str, int]] = set()
        listed = 0
        for frame in self.frames:
            inbound = number(frame, "frame.packet_flags_direction") == 1
            if inbound and "mrc.reth" in frame and frame["mrc.kind"] == ["ok"]:
                arrived.add((frame["mrc.ipv6.src"][0], number(frame, "mrc.bth.psn")))
            if inbound or "mrc.seth" not in frame:
                continue
            bitmap, base = number(frame, "mrc.seth.bitmap"), number(frame, "mrc.seth.sack_base")
            psns = [int(psn) for psn in frame.get("mrc.seth.sacked", [])]
            self.assertEqual(psns, [(base + i) % 2**24 for i in range(64) if bitmap >> i & 1])
            for psn in psns:
                if (psn - 0xFFFFF0) % 2**24 < 48:
                    self.assertIn((frame["mrc.ipv6.dst"][0], psn), arrived)
                    listed += 1
        self.assertGreater(listed, 0)

    def test_a_frame_of_any_length_is_survived(self) -> None:
        frames = dissect_frames(self.write[:size] for size in range(1, 200))
        self.assertEqual({f["mrc.kind"][0] for f in frames if "mrc.kind" in f}, {"malformed"})

    def test_a_short_snap_length_is_not_called_an_error(self) -> None:
        (frame,) = dissect_frames([self.write], snap_length=200)
        self.assertEqual(frame["mrc.kind"], ["cut_by_capture"])
        self.assertEqual(number(frame, "mrc.payload_len"), 1024)

    def test_a_vlan_tag_changes_no_field(self) -> None:
        tagged = self.write[:12] + b"\x81\x00\x60\x07" + self.write[12:]
        plain, with_tag = dissect_frames([self.write, tagged])
        self.assertEqual(with_tag["mrc.kind"], ["ok"])
        for name in ("mrc.path", "mrc.ev", "mrc.bth.psn", "mrc.payload_len"):
            self.assertEqual(with_tag[name], plain[name])

    def test_an_outer_length_beyond_the_inner_packet_is_malformed(self) -> None:
        longer = struct.pack(">H", len(self.write) - 54 + 8)
        (frame,) = dissect_frames([self.write[:18] + longer + self.write[20:] + bytes(8)])
        self.assertEqual(frame["mrc.kind"], ["malformed"])

    def test_ports(self) -> None:
        def with_ports(source: int, destination: int) -> bytes:
            return self.write[:118] + struct.pack(">HH", source, destination) + self.write[122:]

        roce = with_ports(50000, 4791)
        roce = roce[:126] + b"\x0a" + roce[127:]
        frames = [with_ports(123, 4971), with_ports(4971, 50000), roce]
        from_ntp_port, other, of_roce = dissect_frames(frames)
        self.assertEqual(number(from_ntp_port, "mrc.bth.psn"), 0xFFFFF0)
        self.assertNotIn("mrc", other)
        self.assertIn("infiniband", of_roce)
        moved = dissect_frames(frames, "-o", "mrc.udp_ports:50000")
        self.assertEqual(["mrc" in frame for frame in moved], [False, True, False])
        self.assertIn("infiniband", moved[2])


if __name__ == "__main__":
    unittest.main()
