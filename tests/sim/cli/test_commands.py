"""mrcsim plan, mrcsim sweep and slips on any command line, as a user types them."""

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

    def test_a_slip_on_the_command_line_is_named(self) -> None:
        (self.folder / "a.goal").write_text("num_ranks 1\n")
        (self.folder / "b.goal").write_text("// A comment\nnum_ranks 1\n")
        for line, cause in {
            "rnu a.toml": "'rnu' is not a command. First give one of: run, replay, sweep, ",
            "--threads=2 run": "--threads must come after `run`.",
            "--nonsense": "There is no option --nonsense.",
            "run a.toml b.toml c.toml": "`run` did not expect 'b.toml'.",
            "run a.toml --set seed=1 fault.leaf=0": "Each key needs a --set of its own.",
            "run a.toml --vary seed=1": "`run` has no option --vary. It belongs to `sweep`.",
            "run --seed 3": "`run` has no option --seed. Write --set seed=N.",
            "exec --socket s --host 0 ib_write_bw -n 5": "Put -- before the program.",
            "plan --planes 2": "--radix is required",
            "sweep --vary fault.rate=0, 1%": "a space after a comma ends the list",
            "run --set job.llm.scale=2": "an entry of job by its number, from 0, and not by 'llm'",
            "run a.goal": "schedule goes in job.goal",
            "run b.goal": "schedule goes in job.goal",
        }.items():
            self.assertIn(cause, self.mrcsim(*line.split(), status=2))

    def test_a_bad_override_of_every_entry_is_refused_once(self) -> None:
        keys = ["traffic.0.dst=1", "traffic.1.dst=2", "traffic.size=big"]
        refusal = self.mrcsim("run", *(f"--set={key}" for key in keys), status=2)
        self.assertEqual(refusal.count("traffic.size=big"), 1, refusal)

    def test_an_option_without_its_file_does_not_overwrite_the_scenario(self) -> None:
        (self.folder / "my.toml").write_text("seed = 2")
        for start in ("run --report", "sweep --seeds 1 --csv", "serve --socket s --log"):
            self.assertIn("looks like a scenario", self.mrcsim(*start.split(), "my.toml", status=2))
            self.assertEqual((self.folder / "my.toml").read_text(), "seed = 2")

    def test_it_warns_if_no_active_host_keeps_the_rtl(self) -> None:
        for hosts, warns in (("3", True), ("3,5", False)):
            keys = ["--set=nic.model=fast", f"--set=nic.rtl_hosts={hosts}"]
            done = self.finish(self.start("run", *SMALL, *keys))
            self.assertEqual((done.returncode, "no RTL runs" in done.stderr), (0, warns))

    def test_it_refuses_to_trace_if_no_active_host_keeps_the_rtl(self) -> None:
        keys = ["--set=nic.model=fast", "--set=nic.rtl_hosts=3", "--trace=t.fst"]
        self.assertIn("no RTL runs", self.mrcsim("run", *SMALL, *keys, status=2))
        self.assertFalse((self.folder / "t.fst").exists())


if __name__ == "__main__":
    unittest.main()
