"""The result of a training run, and how it is put in words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pycosim.learning.limits import Standing
from pycosim.report.figures import number
from pycosim.tables.results import Result

#: The baseline of a policy that commands a valve or a damper.
BEST_FIXED = "best-passive"


@dataclass(frozen=True)
class Training(Result):
    """A finished training run: its folder, and the costs of the policy and of its rivals on the test roads."""

    folder: Path
    seconds: float
    prior: str
    costs: dict[str, float]  # On the test roads.
    failures: int = 0  # Training episodes that a failure inside the FMU ended.
    unseen: bool = True  # Whether neither training nor validation rode any part of the test roads.
    warnings: Sequence[str] = ()
    limits: Mapping[str, Standing] = field(default_factory=dict)  # On the test roads.

    @property
    def gap_closed(self) -> float | None:
        """The share of the way in cost from the prior to the LQR, if the LQR is the better."""
        gap = self.costs[self.prior] - self.costs.get("lqr", math.inf)
        return (self.costs[self.prior] - self.costs["policy"]) / gap if 0 < gap < math.inf else None

    def table(self) -> list[list[str]]:
        """The costs and their ratios to the baseline, as rows of text under a row of headings."""
        baseline = BEST_FIXED if BEST_FIXED in self.costs else "passive"
        rows = (
            [
                name,
                number(self.costs[name]) if self.costs[name] < math.inf else "failed",
                "" if math.isnan(x) else f"{x:.3f}",
            ]
            for name, x in self._ratios(baseline).items()
        )
        return [
            ["Controller", f"Cost on {'unseen' if self.unseen else 'the training'} roads", f"Ratio to {baseline}"],
            *rows,
        ]

    def verdict(self) -> str:
        """A sentence or two on how the policy compares with its prior, its baseline and its limits."""
        policy, prior, gap = self.costs["policy"], self.costs[self.prior], self.gap_closed
        if policy >= prior:
            verdict = f"The policy has not beaten {self.prior}."
        elif gap is not None and gap < 1.1:
            verdict = f"The policy closes {gap:.0%} of the gap in cost between {self.prior} and lqr."
        elif 0 < prior < math.inf:
            verdict = f"The policy costs {1 - policy / prior:.1%} less than {self.prior}."
        else:
            verdict = f"The policy has beaten {self.prior}."
        if (
            BEST_FIXED in self.costs
            and self.prior != BEST_FIXED
            and (x := self._ratios(BEST_FIXED)["policy"]) < math.inf
        ):
            verdict = f"The policy costs {x:.3f} of {BEST_FIXED}. It{verdict.removeprefix('The policy')}"
        for name, (rms, limit) in self.limits.items():
            verdict += f" Its RMS of {name} is {rms / limit:.1%} of the limit."
        return verdict + (f" The FMU failed in {self.failures:,} training episodes." if self.failures else "")

    def _ratios(self, baseline: str) -> dict[str, float]:
        base = self.costs[baseline] if 0 < self.costs[baseline] < math.inf else math.nan
        return {name: cost / base for name, cost in self.costs.items()}

    def _data(self) -> list[dict[str, Any]]:
        ratios = self._ratios("passive")
        return [{"controller": n, "cost": cost, "ratio_to_passive": ratios[n]} for n, cost in self.costs.items()]

    def _headline(self) -> str:
        return f"'{self.folder}': {self.verdict()}"
