"""`mrcboards --tap`, against the kernel and against a served NIC."""

import re
from pathlib import Path

from live_case import KERNEL, LiveCase, Program, lan_traffic, main

ADDRESSES = "--address fd00::b --ipv4 10.9.0.11"
MAC = "02:00:00:00:00:0b"


class OneBoard(LiveCase):
    def setUp(self) -> None:
        super().setUp()
        self.board = self.start("mrcboards --tap board0")
        self.board.expect(r"/dev/\S+\n")
        self.shell("ip link set board0 master br0")
        # The kernel asks for a neighbour for 3 s, which is only milliseconds to a simulated board.
        for version in ("ipv4", "ipv6"):
            Path(f"/proc/sys/net/{version}/neigh/br0/mcast_solicit").write_text("200")
        self.mrcctl = f"mrcctl --uart {self.board.output().strip()} --reply-ms 20000"

    def test_it_passes_its_self_test(self) -> None:
        output = self.shell(f"{self.mrcctl} selftest --wait-ms 200000")
        self.assertRegex(output, r"\nok +port 1 loopback +200 of 200 frames")

    def test_it_answers_ping_after_a_flood(self) -> None:
        self.shell(f"{self.mrcctl} configure {ADDRESSES} --next-hop {KERNEL[0]} --mac {MAC}")
        self.send_raw("board0", lan_traffic(bytes.fromhex(MAC.replace(":", ""))) * 20)
        for address in ("fd00::b", "10.9.0.11"):
            self.ping(address)
        self.assertRegex(self.shell(f"{self.mrcctl} ethernet"), r"\n1 +\d+ +up ")

    def start_peer(self, options: str) -> Program:
        server = self.serve("a", "--address fd00::a --next-hop fd00::b")
        self.addCleanup(self.stop_server, server)
        peer = self.start_on("a", f"stream_peer fd00::b {options}")
        peer.expect("qp=")
        return peer

    def test_it_streams_both_ways_with_a_served_nic_through_loss(self) -> None:
        size = 128 << 10
        self.drop(5)
        peer = self.start_peer(f"--send {size} --receive {size} --qp 77 --psn 0xfffff0 --key 0x345")
        output = self.shell(
            f"{self.mrcctl} stream fd00::a {ADDRESSES} --bytes {size} --wait-ms 200000 "
            f"--peer-qp 77 --peer-psn 0xfffff0 --peer-key 0x345 --peer-bytes {size}"
        )
        whole = dict(re.findall(r"(\w+)=(\S+)", output.splitlines()[-1]))
        self.assertEqual(
            (whole["sent"], whole["received"], whole["wrong_bytes"]), (str(size), str(size), "0")
        )
        peer.expect(f"sent={size} ")
        self.assertIn(f"received={size} wrong_bytes=0 missing_bytes=0", peer.stop())
        self.assertGreater(self.dropped(), 0)

    def test_a_bad_interface_gets_its_cure(self) -> None:
        self.assertIn("another program has it open", self.shell("mrcboards --tap board0", 2))
        self.assertIn("at most two ports", self.shell("mrcboards --tap a,b,c", 2))


if __name__ == "__main__":
    main()
