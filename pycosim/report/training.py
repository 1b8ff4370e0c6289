"""The plot of a training run."""

from collections.abc import Mapping

import numpy as np

from pycosim.report.page import Section, canvas, embed


def learning_curve(curve: Mapping[str, np.ndarray], references: Mapping[str, float]) -> Section:
    """The references are other controllers' costs on the validation roads."""
    with canvas(3.8) as (figure, (ax,)):
        for k, cost in enumerate(references.values()):
            ax.axhline(cost, color=f"C{k}", linestyle="--")
        ax.plot(curve["step"] / 1e6, curve["validation_cost"], "o-", color=f"C{len(references)}", linewidth=1.5)
        ax.set(xlabel="Million steps", ylabel="Cost on the validation roads")
        return Section(
            "Learning curve", "The policy with the lowest cost is kept.", image=embed(figure, [*references, "policy"])
        )
