"""What is done with a routed design: its timing is judged, and its delays are changed."""

import contextlib
import io
import json
import tempfile
import unittest
from pathlib import Path
from typing import Any

from synthesis import delays, timing
from synthesis.report import Report
from synthesis.tools import FlowError

FAST, SLOW, PIN = "posedge fast", "posedge slow", "<async>"
SYNCHRONISER = "u_pointer.first_q_TRELLIS_FF_Q_3"
ANALYSED = "Info: Critical path report for clock 'fast' (posedge -> posedge):\n"


def net(launch: str, port: str, *ends: tuple[str, str]) -> dict[str, Any]:
    endpoints = [{"cell": cell, "port": "M", "event": event} for cell, event in ends]
    return {"event": launch, "port": port, "endpoints": endpoints}


class TimingTest(unittest.TestCase):
    def faults(self, *nets: dict[str, Any], to_slow: float = 1, log: str = ANALYSED) -> list[str]:
        paths = [(FAST, SLOW, to_slow), (SLOW, FAST, 19.9), (PIN, FAST, 50), (FAST, PIN, 50)]
        report = {
            "fmax": {
                "fast": {"constraint": 125, "achieved": 126},
                "slow": {"constraint": 50, "achieved": 51},
            },
            "critical_paths": [
                {"from": launch, "to": capture, "path": [{"delay": ns / 2}] * 2}
                for launch, capture, ns in paths
            ],
            "detailed_net_timings": nets,
        }
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
            Path(folder, "report.json").write_text(json.dumps(report))
            Path(folder, "route.log").write_text(log)
            return timing.judge(Report(Path(folder, "report.json")), Path(folder, "route.log"))

    def test_synchronisers_pins_and_paths_within_a_clock_pass(self) -> None:
        nets = [
            net(FAST, "Q", (SYNCHRONISER, SLOW), ("own", FAST), ("led", PIN)),
            net(PIN, "O", (SYNCHRONISER, SLOW)),
        ]
        self.assertEqual(self.faults(*nets, to_slow=8), [])

    def test_a_crossing_has_one_period_of_the_clock_that_launches_it(self) -> None:
        (fault,) = self.faults(to_slow=8.1)
        self.assertIn("from fast to slow takes 8.10 ns, over 8.00", fault)

    def test_a_crossing_goes_from_a_flip_flop_to_a_synchroniser(self) -> None:
        for crossing, message in (
            (net(FAST, "Q", ("count_q", SLOW)), "count_q takes a signal of another clock with no"),
            (net(SLOW, "F", ("count_q", SLOW), ("count_q", SLOW)), "with no synchroniser"),
            (net(FAST, "F", (SYNCHRONISER, SLOW)), "through logic"),
        ):
            (fault,) = self.faults(crossing)
            self.assertIn(message, fault)

    def test_hold_violations_fail_and_so_does_a_log_that_could_not_show_them(self) -> None:
        (fault,) = self.faults(log=ANALYSED + "Info: 12 Hold/min time violations (showing 10")
        self.assertIn("12 paths break a hold time", fault)
        (fault,) = self.faults(log="Info: Routing complete.\n")
        self.assertIn("cannot be judged", fault)


class DelayTest(unittest.TestCase):
    # A port, its delay line's site, and the tile that holds its settings.
    PADS = (
        ("rgmii_tx_clk_o", "X18/Y0/SIOLOGICA", "R1C18"),
        ("rgmii_rxd_i[3]", "X18/Y0/SIOLOGICB", "R1C19"),
        ("rgmii_txd_o[0]", "X20/Y0/SIOLOGICA", "R1C20"),
        ("rgmii_rx_ctl_i", "X126/Y11/IOLOGICC", "R13C126"),
        ("rgmii_tx_ctl_o", "X126/Y14/IOLOGICC", "R16C126"),
    )

    def configuration(self, *steps: int) -> str:
        return "".join(
            f".tile MIB_{tile}:PIC\nword: IOLOGIC{site[-1]}.DELAY.DEL_VALUE {value:07b}\n\n"
            for (_, site, tile), value in zip(self.PADS, steps, strict=True)
        )

    def test_only_the_named_pads_change(self) -> None:
        cells = {
            f"{port}$tr_io$IOL": {
                "attributes": {"NEXTPNR_BEL": site},
                "parameters": {"DELAY.DEL_VALUE": "0"},
            }
            for port, site, _ in self.PADS
        }
        routed = self.configuration(80, 0, 0, 0, 0)
        for ports, delay_ps, steps in (
            (delays.TX_CLOCK, 1210, (48, 0, 0, 0, 0)),
            (delays.RX_DATA, 3175, (80, 127, 0, 127, 0)),
        ):
            patched = delays.patch(routed, delays.sites(cells, ports), delay_ps)
            self.assertEqual(patched, self.configuration(*steps))

    def test_a_missing_delay_line_is_an_error(self) -> None:
        with self.assertRaisesRegex(FlowError, "no delay line at rgmii_tx_clk_o"):
            delays.sites({}, delays.TX_CLOCK)
        with self.assertRaisesRegex(FlowError, "not found"):
            delays.patch(self.configuration(0, 0, 0, 0, 0), ["X22/Y0/SIOLOGICA"], 0)


if __name__ == "__main__":
    unittest.main()
