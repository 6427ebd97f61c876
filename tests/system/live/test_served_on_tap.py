"""`mrcsim serve --tap`, against the kernel and against a second server."""

import json
import signal
import time
from pathlib import Path

from live_case import KERNEL, LiveCase, Program, lan_traffic, main, until

PLAN = Path(__file__).resolve().parents[3] / "examples/linux-fabric/leaf1.plan"
A = "--address fd00::a,10.9.0.10"
B = "--address fd00::b,10.9.0.11"
BESIDE_KERNEL = f"{A} --next-hop {KERNEL[0]}"
MAC = "02:00:00:00:00:0a"


class BesideTheKernel(LiveCase):
    def test_it_answers_ping_and_finds_its_next_hop(self) -> None:
        for profile, next_hop in (("8x100g", KERNEL[0]), ("2x1g", KERNEL[1])):
            with self.subTest(profile):
                server = self.serve("a", f"{A} --next-hop {next_hop} --mac {MAC}", profile)
                server.expect(r"port 1 \(a0\) is up")
                for address in ("fd00::a", "10.9.0.10", "fe80::ff:fe00:a%br0"):
                    self.ping(address)
                    self.ping(address, 1451)
                self.stop_server(server)
                self.shell("ip link show a0", 1)

    def test_its_port_follows_the_interface(self) -> None:
        def link() -> str:
            return str(json.loads(self.shell("mrcctl --socket a --json ports"))[0]["link"])

        server = self.serve("a", f"{A} --next-hop fd00::99")
        self.assertEqual(link(), "down")
        self.shell("ip address add fd00::99/64 dev br0 nodad")
        server.expect("is up")
        self.assertEqual(link(), "up")
        self.shell("ip link set a0 down")
        server.expect("run `ip link set a0 up`")
        self.assertEqual(link(), "down")
        self.shell("ip link set a0 up")
        server.expect("is up", 2)
        self.shell("ip link delete a0")
        server.expect("has been deleted")
        self.assertEqual(link(), "down")
        self.assert_sleeps(server)
        self.stop_server(server)

    def assert_sleeps(self, server: Program) -> None:
        """It has a tick twice a second. A busy loop would wake far oftener, or never sleep."""
        stat = Path(f"/proc/{server.process.pid}/stat")
        until(lambda: stat.read_text().split()[2] == "S", server.output)
        before, began = server.wake_ups(), time.monotonic()
        time.sleep(1)
        self.assertLess(server.wake_ups() - before, 20 * (time.monotonic() - began))

    def test_a_flood_of_other_traffic_harms_nothing(self) -> None:
        server = self.serve("a", f"{BESIDE_KERNEL} --mac {MAC}")
        server.expect("is up")
        self.send_raw("a0", lan_traffic(bytes.fromhex(MAC.replace(":", ""))) * 1000)
        self.ping("fd00::a")
        self.ping("10.9.0.10")
        self.assert_sleeps(server)
        self.stop_server(server)

    def test_a_write_to_a_silent_peer_fails_no_sooner_than_it_should(self) -> None:
        server = self.serve("a", f"{BESIDE_KERNEL} --set transport.give_up=1ms")
        began = time.monotonic()
        output = self.start_on("a", "stream_peer fd00::77 --send 1000").finish(1)
        self.assertIn("retry_exceeded", output)
        self.assertGreater(time.monotonic() - began, 0.5)
        self.stop_server(server)

    def test_the_mtu_is_the_largest_that_fits(self) -> None:
        self.shell("ip tuntap add a0 mode tap")
        for interface, options, mtu in (
            (4188, "", 4096),
            (4187, "", 2048),
            (4188, f"--plan {PLAN}", 2048),
            (1500, "", 1024),
        ):
            self.shell(f"ip link set a0 mtu {interface}")
            server = self.serve("a", f"{BESIDE_KERNEL} {options}")
            self.assertIn(f"an MTU of {mtu}\n", server.stop())

    def test_a_peer_outside_the_plan_is_refused(self) -> None:
        server = self.serve("a", f"{BESIDE_KERNEL} --plan {PLAN}")
        routes = json.loads(self.shell("mrcctl --socket a --json route fd00:0:2::7"))
        self.assertEqual(
            [route["route"] for route in routes],
            ["fcbb:bb00:101:200:102:e07::", "fcbb:bb00:101:201:102:e07::"],
        )
        self.assertIn("no SRv6 route", self.start_on("a", "stream_peer fd01::7 --send 1").finish(1))

        (self.folder / "new.plan").write_text("block 2001:db8::/32\nroute fd01::/16 77\n")
        self.shell("mrcctl --socket a plan new.plan")
        self.assertIn("2001:db8:77::", self.shell("mrcctl --socket a route fd01::7"))
        self.assertIn("no SRv6 route", self.shell("mrcctl --socket a route fd00:0:2::7", 1))
        self.stop_server(server)

    def test_bad_input_gets_its_cure(self) -> None:
        self.shell("ip tuntap add small mode tap")
        self.shell("ip tuntap add tunnel mode tun")
        self.serve("busy", BESIDE_KERNEL)
        (self.folder / "bad.plan").write_text("block fcbb:bb00::/32\nroute ::/0 1+spine\n")
        for options, cure in (
            (f"--tap br0 {BESIDE_KERNEL}", "put both on a bridge"),
            (f"--tap tunnel {BESIDE_KERNEL}", "not a TAP interface"),
            (f"--tap busy0 {BESIDE_KERNEL}", "another program has it open"),
            (f"--tap a-name-that-is-too-long {BESIDE_KERNEL}", "1 to 15 letters"),
            (f"--tap t%d {BESIDE_KERNEL}", "cannot name an interface"),
            (f"--tap t,t {BESIDE_KERNEL}", "comes twice"),
            (f"--tap t,u {BESIDE_KERNEL} --set nic.profile=1x100g", "has only 1 port"),
            (f"--tap small {BESIDE_KERNEL} --set transport.mtu=4096", "ip link set small mtu 4188"),
            (f"--tap t {BESIDE_KERNEL} --set fault.spine=1", "use nft or tc"),
            (f"--tap t {BESIDE_KERNEL} --plan bad.plan", "bad.plan:2: '+spine'"),
            (f"--tap t {BESIDE_KERNEL} --mac 01:00:00:00:00:01", "not the MAC address of one"),
            ("--tap t --address fd00::a/64 --next-hop fd00::b", "leave out the /"),
            ("--tap t --address ff02::1 --next-hop fd00::b", "not the address of one host"),
            ("--tap t --address fd00::a --next-hop fd00::a", "the NIC's own address"),
            ("--tap t --address fd00::a --next-hop 10.9.0.1", "needs an IPv4 --address"),
            (f"--tap t {A} --next-hop fd00::1,fd00::2", "one for each interface"),
            (f"--tap t {A}", "--next-hop"),
            (BESIDE_KERNEL, "--tap"),
        ):
            with self.subTest(options):
                self.assertIn(cure, self.shell(f"mrcsim serve --socket s {options}", 2))
        without_rights = "setpriv --bounding-set -net_admin mrcsim serve --socket s --tap t"
        self.assertIn(
            "ip tuntap add t mode tap", self.shell(f"{without_rights} {BESIDE_KERNEL}", 2)
        )


class TwoServers(LiveCase):
    def join(self, first: str, second: str, ports: int = 1, options: str = "") -> list[Program]:
        servers = [
            self.serve("a", f"{A} --next-hop fd00::b {options}", first, ports),
            self.serve("b", f"{B} --next-hop 10.9.0.10 {options}", second, ports),
        ]
        for server in servers:
            server.expect("is up", ports)
            self.addCleanup(self.stop_server, server)
        return servers

    def start_exchange(self, size: int, peers: tuple[str, str]) -> list[Program]:
        options = f"--send {size} --receive {size}"
        return [
            self.start_on("a", f"stream_peer {peers[1]} {options} --psn 0xfffff0 --peer-qp 0x102"),
            self.start_on("b", f"stream_peer {peers[0]} {options} --peer-psn 0xfffff0 --qp 0x102"),
        ]

    def finish_exchange(self, ends: list[Program], size: int) -> None:
        for end in ends:
            end.expect(f"sent={size} ")
        for end in ends:
            self.assertIn(f"received={size} wrong_bytes=0 missing_bytes=0", end.stop())

    def test_ib_write_bw_runs_through_loss(self) -> None:
        self.join("1x100g", "1x100g")
        self.drop(5)
        listener = self.start_on("a", "ib_write_bw -n 10")
        until(lambda: ":18515 " in self.shell("ss -ltn"), listener.output)
        self.assertRegex(self.start_on("b", "ib_write_bw -n 10 127.0.0.1").finish(), r"65536 +10 ")
        listener.finish()
        self.assertGreater(self.dropped(), 0)

    def test_unlike_nics_move_checked_data_through_loss_on_two_ports(self) -> None:
        self.add_bridge("br1")
        self.join("8x100g", "2x1g", 2)
        self.drop(5)
        size = 150_001
        self.finish_exchange(self.start_exchange(size, ("10.9.0.10", "10.9.0.11")), size)
        self.assertGreater(self.dropped(), 0)

    def test_the_fast_model_talks_to_the_rtl_through_loss(self) -> None:
        self.join("1x100g --set nic.model=fast", "1x100g")
        self.ping("fd00::a")
        self.drop(5)
        size = 300_001
        self.finish_exchange(self.start_exchange(size, ("fd00::a", "fd00::b")), size)
        self.assertGreater(self.dropped(), 0)

    def test_a_peer_that_pauses_is_waited_for(self) -> None:
        _, paused = self.join("1x100g", "1x100g")
        size = 1 << 20
        ends = self.start_exchange(size, ("fd00::a", "fd00::b"))
        for end in ends:
            end.expect("qp=")
        paused.process.send_signal(signal.SIGSTOP)
        time.sleep(2)
        paused.process.send_signal(signal.SIGCONT)
        self.finish_exchange(ends, size)
        self.assertIn("rtt_ns", self.shell("mrcctl --socket a probe fd00::b --timeout-us 100000"))


if __name__ == "__main__":
    main()
