"""Opens mrcsim's pages from files in headless Chromium, which can resolve no name."""

import json
import re
import subprocess
import unittest
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from mrcsim_case import SMALL, MrcsimCase

CHROMIUM = [
    "chromium",
    "--headless",
    "--no-sandbox",  # Containers and root lack what the sandbox needs.
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1300,900",
    "--dump-dom",
]
PLOTS = ["goodput", "links", "states", "window", "completion", "queues", "avoided"]

# The folder's name and the file's together spell an end tag.
HOSTILE = "<!--<script></script><img src=x onerror=alert(1)>{0}&amp;'\u2028é.txt"


class Pages(MrcsimCase):
    def open(self, name: str) -> Any:
        probe = (Path(__file__).parent / "probe.js").read_text()
        page = (self.folder / name).read_text()
        copy = self.folder / "probed.html"
        copy.write_text(page.replace("<title>", f"<script>{probe}</script><title>", 1))
        document = subprocess.run(
            [*CHROMIUM, f"--user-data-dir={self.folder / 'profile'}", copy.as_uri()],
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        (report,) = re.findall(r"PROBE (%\S+) END", document)
        seen = json.loads(unquote(report))
        self.assertEqual((seen["errors"], seen["fetched"], seen["drawn"]), ([], [], "yes"))
        self.assertNotIn("img", seen["tags"])
        return seen

    def hostile_file(self, suffix: str, text: str) -> str:
        path = self.folder / (HOSTILE + suffix)
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return HOSTILE + suffix

    def test_a_run_with_a_dead_link(self) -> None:
        scenario = self.hostile_file(
            ".toml",
            """nic.profile = "1x100g"
            fabric = {leaves = 3, hosts_per_leaf = 2, spines = 4}
            traffic = {pattern = "permutation", size = "768KiB"}
            fault = {leaf = 1, spine = 2, at = "5us"}""",
        )
        self.mrcsim("run", scenario, "--report=r.html", "--json=r.json")
        result = json.loads((self.folder / "r.json").read_text())
        seen = self.open("r.html")
        self.assertEqual(seen["title"], scenario)
        sections = seen["sections"]
        for name in PLOTS:
            self.assertGreater(sections[name]["coloured"], 0.002, name)

        rates = sections["goodput"]["series"]["plane 0"]
        bits = sum(point["y"] for point in rates) * 2000 * rates[0]["x"]
        self.assertAlmostEqual(bits / 8 / (6 * 768 * 1024), 1, places=3)
        finishes = sections["completion"]["series"]
        self.assertAlmostEqual(finishes["flows"][-1]["x"], result["completion_ns"] / 1e3, places=2)
        self.assertAlmostEqual(finishes["ideal"][0]["x"], result["ideal_ns"] / 1e3, places=2)
        self.assertIn(result["slowest_flow"]["explanation"], sections["limits"]["text"])
        fast = result["resends"]["fast_loss"]
        self.assertIn(f"{fast} by fast loss detection", sections["limits"]["text"])
        self.assertIn("blackhole: every plane, leaf 1, spine 2", sections["faults"]["text"])
        self.assertRegex(sections["evidence"]["text"], r"\nplane 0, leaf 1 – spine 2\tdead\t.*yes")

    def test_a_run_in_which_nothing_arrives(self) -> None:
        matrix = self.hostile_file(".cm", "Nodes 6\nOdd 1\nConnections 1\n0->5 size 9 start 0\n")
        keys = ["nic.profile=1x100g", "traffic.pattern=matrix", f"traffic.file={matrix}"]
        keys += ["fault.kind=blackhole", "transport.retries=1", "transport.routing=ecmp"]
        self.mrcsim("run", *(f"--set={key}" for key in keys), "--report=r.html", status=1)
        seen = self.open("r.html")
        self.assertIn("Failed", seen["header"])
        self.assertIn(f"traffic.file={matrix}", seen["header"])
        self.assertIn("<img src=x", seen["sections"]["faults"]["text"])

    def test_a_sweep(self) -> None:
        matrix = self.hostile_file(".cm", "Nodes 6\nConnections 1\n0->5 size 9000 start 0\n")
        options = ["--set=nic.profile=1x100g", "--set=traffic.pattern=matrix", "--seeds=1-2"]
        options += ["--vary=transport.mtu=256,4096", f"--vary=traffic.file={matrix}"]
        self.mrcsim("sweep", *options, "--report=s.html")
        sections = self.open("s.html")["sections"]
        ((label, bars),) = sections["comparison"]["series"].items()
        self.assertEqual(label, f"traffic.file = {matrix}")
        self.assertGreater(sections["comparison"]["coloured"], 0.01)
        for mtu, bar in zip((256, 4096), bars, strict=True):
            self.assertIn(f"{mtu}\t{matrix}\t2/2\t{bar:.1f}\t", sections["table"]["text"])

    def test_a_job_and_its_sweep(self) -> None:
        label = "<img>&amp;"
        ranks = f"rank 0 {{ a: calc 9000 {label}: send 9b to 1 {label} requires a }}"
        (self.folder / "s.goal").write_text(f"num_ranks 2 {ranks} rank 1 {{ recv 9b from 0 }}")
        options = ["--set=nic.profile=1x100g", "--set=job.goal=s.goal", f"--set=job.name={HOSTILE}"]
        self.mrcsim("run", *options, "--set=fault.factor=0.5", "--report=r.html", "--json=r.json")
        (job,) = json.loads((self.folder / "r.json").read_text())["jobs"]
        seen = self.open("r.html")
        self.assertIn("1 of 1 job finished", seen["header"])
        self.assertGreater(seen["sections"]["timeline"]["coloured"], 0.05)
        self.assertIn("<img src=x", seen["sections"]["jobs"]["text"])
        self.assertIn("rank 0 (host 0) → rank 1 (host 1)", seen["sections"]["jobs"]["text"])
        self.assertNotIn(label, (self.folder / "r.html").read_text())

        self.mrcsim("sweep", *options, "--vary=job.scale=1,3", "--report=s.html")
        (bars,) = self.open("s.html")["sections"]["comparison"]["series"].values()
        self.assertAlmostEqual(bars[0], job["step_ns"] / 1e3, delta=0.1)
        self.assertAlmostEqual(bars[0] - bars[1], 6, delta=0.1)

    def test_a_name_that_is_not_utf_8(self) -> None:
        (self.folder / "caf\udce9.toml").touch()
        self.mrcsim("run", "caf\udce9.toml", *SMALL, "--report=r.html")
        self.assertIn('"title":"caf\ufffd.toml"', (self.folder / "r.html").read_text())

    def test_a_report_changes_no_result_and_is_the_same_on_any_threads(self) -> None:
        incast = [*SMALL, "--set=traffic.pattern=incast", "--set=traffic.senders=3"]
        incast += ["--set=fault.rate=3%"]
        results = []
        for options in ([], ["--report=1.html"], ["--report=2.html", "--threads=2"]):
            self.mrcsim("run", *incast, "--json=r.json", *options)
            results.append(json.loads((self.folder / "r.json").read_text()))
            results[-1]["simulator"] = results[-1]["simulator"]["nic_cycles"]
        self.assertEqual(results[0], results[1])
        one, two = ((self.folder / name).read_bytes() for name in ("1.html", "2.html"))
        self.assertTrue(one == two)


if __name__ == "__main__":
    unittest.main()
