"""Asks ABC about a graph. It exits with 0 whatever it finds, so its words decide."""

import re
import subprocess
from dataclasses import dataclass

from synthesis.tools import FlowError

from .catalogue import Proof
from .model import Graph

# As proof.svh labels them.
_COVER, _LEMMA = "reach_", "lemma_"
_DEEPEST_TRACE = 80


@dataclass(frozen=True)
class Solver:
    graph: Graph
    timeout_s: float

    def _labelled(self, prefix: str) -> set[int]:
        return {index for index, name in enumerate(self.graph.outputs) if prefix in name}

    def _all_but(self, outputs: set[int]) -> set[int]:
        return set(range(len(self.graph.outputs))) - outputs

    def _abc(self, ignored: set[int], commands: str) -> str:
        script = [f"read {self.graph.file}", "fold", "strash"]
        script += [f"zeropo -N {index}" for index in sorted(ignored)]
        script += ["scleanup", commands]
        result = subprocess.run(
            ["berkeley-abc", "-s", "-c", "; ".join(script)],
            capture_output=True,
            text=True,
            timeout=self.timeout_s,
            check=False,
        )
        self.graph.file.with_name("abc.log").write_text(result.stdout + result.stderr)
        return result.stdout

    def _violation(self, output: str) -> str | None:
        found = re.search(r"Output (\d+) of miter .* was asserted in frame (\d+)", output)
        return f"{self.graph.outputs[int(found[1])]} fails in step {found[2]}" if found else None

    def _expect(self, commands: str, verdict: str) -> None:
        output = self._abc(self._labelled(_COVER), commands)
        if verdict not in output:
            log = self.graph.file.with_name("abc.log")
            raise FlowError(self._violation(output) or f"`{commands}` is undecided; see {log}")

    def prove(self, proof: Proof) -> str:
        holds = f"{len(self._all_but(self._labelled(_COVER)))} checks hold"
        if depth := proof.bound or proof.induction:
            self._expect(f"bmc3 -g -F {depth}", f"No output asserted in {depth} frames")
        if proof.bound:
            return f"{holds} for {depth} steps"
        if proof.induction:
            self._expect(f"orpos; ind -F {depth}", "Networks are equivalent")
            return f"{holds} by induction"
        self._expect("scorr; pdr", "Property proved")
        return f"{holds} by PDR"

    def reach(self) -> str:
        covers = self._labelled(_COVER)
        if not covers:
            raise FlowError("the harness has no cover")
        for cover in sorted(covers):
            if not self._violation(
                self._abc(self._all_but({cover}), f"bmc3 -g -F {_DEEPEST_TRACE}")
            ):
                raise FlowError(f"no trace comes to {self.graph.outputs[cover]}")
        return f"{len(covers)} covered"

    def refute(self, proof: Proof) -> str:
        """Names the claim that a trace from reset breaks."""
        ignored = self._labelled(_COVER) | self._labelled(_LEMMA)
        output = self._abc(ignored, f"bmc3 -g -F {proof.bound or _DEEPEST_TRACE}")
        if violation := self._violation(output):
            return violation
        raise FlowError("the planted fault went unnoticed")
