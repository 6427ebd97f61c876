"""What mrcsim prints and writes about jobs."""

import csv
import json
import unittest
from typing import Any

from mrcsim_case import MrcsimCase

TWO_JOBS = """
nic.profile = "1x100g"
fabric = {leaves = 2, hosts_per_leaf = 2, spines = 1}
fault = {leaf = 0, spine = 0, factor = 0.5}

[[job]]
name = "=a"
hosts = [0, 2]
start = "3us"
iterations = 2
scale = 2
steps = [{compute = "20us"}, {collective = "all-reduce", size = "256KiB"}]

[[job]]
name = "b"
hosts = [1, 3]
steps = [{collective = "all-gather", size = "1MiB"}]
"""


class Jobs(MrcsimCase):
    def setUp(self) -> None:
        super().setUp()
        (self.folder / "s.toml").write_text(TWO_JOBS)

    def result(self) -> Any:
        return json.loads((self.folder / "r.json").read_text())

    def test_the_answers_add_up_and_the_baseline_parts_their_causes(self) -> None:
        shown = self.mrcsim("run", "s.toml", "--baseline", "--json=r.json")
        result = self.result()
        job, other = result["jobs"]
        self.assertEqual((result["format"], result["flows"], job["scale"]), (1, [], 2))
        self.assertEqual(result["completion_ns"], max(job["finish_ns"], other["finish_ns"]))
        self.assertEqual(sum(job["iterations_ns"]), job["finish_ns"] - 3000)
        self.assertEqual(job["exposed_ns"], sum(job["iterations_ns"]) - 20_000)
        self.assertEqual(job["bytes"], 4 * 128 * 1024)
        (gather,) = other["collectives"]
        self.assertEqual((gather["kind"], gather["ranks"]), ("all-gather", 2))
        self.assertAlmostEqual(gather["algbw_gbytes_s"], 2**20 / gather["time_ns"], places=3)
        self.assertAlmostEqual(gather["busbw_gbytes_s"], gather["algbw_gbytes_s"] / 2)
        self.assertRegex(shown, rf"all-gather +2 +1 +1048576 .* {gather['busbw_gbytes_s']:.2f}\n")
        self.assertIn("every size and compute time is 1/2", shown)

        baseline = job["baseline"]
        for cause in ("alone_ns", "without_faults_ns"):
            self.assertLess(baseline["alone_without_faults_ns"], baseline[cause])
            self.assertLess(baseline[cause], job["step_ns"])
        self.assertRegex(
            shown, rf"=a +{job['step_ns'] / 1e3:.1f} us +{baseline['alone_ns'] / 1e3:.1f}"
        )

    def test_a_sweep_has_columns_for_each_job(self) -> None:
        shown = self.mrcsim("sweep", "s.toml", "--vary=job.steps.size=4KiB,64KiB", "--csv=r.csv")
        self.assertIn("b busbw (GB/s)", shown)
        with (self.folder / "r.csv").open(newline="") as file:
            small, large = csv.DictReader(file)
        for column in ("'=a.step_us", "'=a.exposed_us", "b.busbw_gbytes_s"):
            self.assertLess(float(small[column]), float(large[column]))

    def test_bad_input_runs_nothing_and_no_output_replaces_an_input(self) -> None:
        schedule = self.folder / "s.goal"
        schedule.write_text("num_ranks 2\nrank 0 {\nlost: send 1b to 1\n}\nrank 1 {}\n")
        refusal = self.mrcsim("run", "--set=job.goal=s.goal", "--json=r.json", status=2)
        self.assertIn("s.goal:3: rank 0, node lost: an unmatched send", refusal)
        self.assertFalse((self.folder / "r.json").exists())
        schedule.write_text("num_ranks 1 rank 0 { calc 1 }")
        refusal = self.mrcsim("run", "--set=job.goal=s.goal", "--json=s.goal", status=2)
        self.assertIn("it is also an input", refusal)

    def test_memory_does_not_follow_the_vector(self) -> None:
        keys = ["nic.profile=1x100g", "job.ranks=2", "job.ranks_per_node=2", "job.buffer=8MiB"]
        keys += ["job.steps.collective=all-reduce"]
        peaks = []
        for size in ("16MiB", "256MiB"):
            options = [f"--set={key}" for key in [*keys, f"job.steps.size={size}"]]
            self.mrcsim("run", *options, "--json=r.json")
            peaks.append(self.result()["simulator"]["peak_rss_bytes"])
        self.assertLess(peaks[1], peaks[0] + 2**23)


if __name__ == "__main__":
    unittest.main()
