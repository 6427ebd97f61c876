"""mrcsim plan and mrcsim sweep, as a user types them."""

import csv
import json
import unittest

from mrcsim_case import SMALL, MrcsimCase


class Commands(MrcsimCase):
    def test_plan(self) -> None:
        options = "--radix 512 --planes 8 --switch-watts 2000 --optic-watts 15 --json p.json"
        table = self.mrcsim("plan", *options.split())
        self.assertRegex(table, r"Hosts +131,072 +65,536 ")
        plan = json.loads((self.folder / "p.json").read_text())
        self.assertEqual([plan[k] for k in ("hosts", "switches", "links")], [2**17, 6144, 2**21])
        self.assertEqual(plan["watts"], 6144 * 2000 + 2**19 * 15)
        self.assertAlmostEqual(plan["single_plane"][0]["switch_ratio"], 3 / 5)
        self.assertAlmostEqual(plan["single_plane"][0]["optic_ratio"], 2 / 3)
        for radix in ("63", "-4", "1e9", "99999999999999999999", "many", ""):
            self.assertIn("--radix", self.mrcsim("plan", "--radix", radix, "--planes=8", status=2))

    def test_each_line_of_a_sweep_is_that_run(self) -> None:
        lossy = [*SMALL, "--set=fault.rate=5%"]
        self.mrcsim("sweep", *lossy, "--vary=transport.mtu=1024,4096", "--seeds=3-4", "--csv=s.csv")
        rows = list(csv.DictReader((self.folder / "s.csv").read_text().splitlines()))
        self.assertEqual(
            [(row["transport.mtu"], row["seed"]) for row in rows],
            [("1024", "3"), ("1024", "4"), ("4096", "3"), ("4096", "4")],
        )
        self.mrcsim("run", *lossy, "--set=transport.mtu=1024", "--set=seed=4", "--json=r.json")
        result = json.loads((self.folder / "r.json").read_text())
        self.assertAlmostEqual(
            float(rows[1]["completion_us"]) * 1000, result["completion_ns"], delta=0.5
        )
        self.assertEqual(int(rows[1]["lost"]), result["packets"]["lost"])
        self.assertNotEqual(rows[0]["completion_us"], rows[1]["completion_us"])

    def test_a_sweep_with_one_bad_value_changes_no_file(self) -> None:
        (self.folder / "s.csv").write_text("kept")
        error = self.mrcsim("sweep", "--vary=transport.mtu=1024,999", "--csv=s.csv", status=2)
        self.assertIn("transport.mtu=999", error)
        self.assertEqual((self.folder / "s.csv").read_text(), "kept")

    def test_a_failed_run_is_listed_and_sets_the_status(self) -> None:
        dead = [*SMALL, "--set=fault.kind=blackhole", "--set=transport.retries=0"]
        table = self.mrcsim("sweep", *dead, "--vary=fault.at=0,1ms", status=1)
        self.assertRegex(table, r"\n  0 +0/1 +- .*\n  1ms +1/1 ")

    def test_a_file_name_is_no_formula(self) -> None:
        (self.folder / "=1+1").write_text("Nodes 2\nConnections 1\n0->1 size 100 start 0\n")
        matrix = ["--set=nic.profile=1x100g", "--set=traffic.pattern=matrix"]
        self.mrcsim("sweep", *matrix, "--vary=traffic.file==1+1", "--csv=s.csv")
        self.assertIn("\n'=1+1,1,true,", (self.folder / "s.csv").read_text())


if __name__ == "__main__":
    unittest.main()
