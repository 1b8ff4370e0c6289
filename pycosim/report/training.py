"""The plot of a training run."""

from collections.abc import Mapping

import numpy as np

from pycosim.report.charts import Chart, Panel, Series
from pycosim.report.page import Section


def learning_curve(curve: Mapping[str, np.ndarray], references: Mapping[str, float]) -> Section:
    """The references are other controllers' costs on the validation roads."""
    is_validated = np.isfinite(curve["validation_cost"])
    steps, costs = curve["step"][is_validated] / 1e6, curve["validation_cost"][is_validated]
    across = np.linspace(0, curve["step"][-1] / 1e6, 30)  # The pointer finds points, not lines.
    series = [
        Series(name, across, np.full(len(across), cost), k + (k > 0), "dashed")
        for k, (name, cost) in enumerate(references.items())
        if np.isfinite(cost)
    ]
    series.append(Series("policy", steps, costs, 1, "joined dots"))
    is_wide = len(costs) and 0 < 10 * costs.min() < costs.max()
    panel = Panel("Cost on the validation roads", series, "Million steps", "y" if is_wide else "")
    return Section("Learning curve", "The policy with the lowest cost is kept.", charts=[Chart([[panel]], 320)])
