"""One trial of a sweep, and its figures."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pycosim.errors import check_known
from pycosim.sweeps.packing import unpacked
from pycosim.sweeps.plan import SweepPlan
from pycosim.vehicles.ports import REPORTED, REQUIRED_OUTPUTS, describe
from pycosim.workflows.ride import ride

_KINDS = [kind for kind in REPORTED if kind != "road"]
_OF_EVERY_CAR = [kind for kind in _KINDS if kind in (*REQUIRED_OUTPUTS, "force")]
_STATISTICS = ("rms", "peak")
_TRAINING_FIGURES = ("cost", "ratio_to_passive", "ratio_to_prior", "ratio_to_lqr")


def figure_names(plan: SweepPlan, kinds: Sequence[str] = _OF_EVERY_CAR) -> list[str]:
    """Those of a quarter car. A car with several corners adds its own, such as `rms.travel[2]`."""
    ridden = ["cost", "aw", "vdv", *(f"{statistic}.{kind}" for statistic in _STATISTICS for kind in kinds)]
    if plan.recipe is None:
        return ridden
    return [*_TRAINING_FIGURES, *(f"ride.{name}" for name in ridden if plan.ride is not None)]


def check_ranking(plan: SweepPlan) -> None:
    check_known("figure to rank by", re.sub(r"\[\d+\]$", "", plan.rank_by), figure_names(plan, _KINDS))


def run_trial(settings: Mapping[str, Any], folder: Path) -> dict[str, float]:
    """Train, ride, or train and then ride the policy."""
    settings = unpacked(settings)
    if "recipe" not in settings:
        return _ride(settings["ride"], settings["seed"])
    from pycosim.workflows.train import train

    with tempfile.TemporaryDirectory(prefix="pycosim-") as scratch:
        file = Path(scratch, "recipe.toml")
        file.write_text(settings["recipe"], encoding="utf-8")
        trained = train(file, folder, settings["seed"], settings["changes"])
    costs = trained.costs | {"prior": trained.costs[trained.prior]}
    rivals = [name for name in ("passive", "prior", "lqr") if costs.get(name)]
    figures = {"cost": costs["policy"]} | {f"ratio_to_{name}": costs["policy"] / costs[name] for name in rivals}
    if "ride" in settings:
        ridden = _ride({**settings["ride"], "controller": folder}, settings["seed"])
        figures |= {f"ride.{name}": value for name, value in ridden.items()}
    return figures


def _ride(settings: Mapping[str, Any], seed: int) -> dict[str, float]:
    options = dict(settings)
    (found,) = ride(controllers=[options.pop("controller")], seed=seed, **options).to_json().values()
    figures = {"cost": found["cost"], "aw": found["comfort"]["aw"], "vdv": found["comfort"]["vdv"]}
    for statistic in _STATISTICS:
        figures |= {f"{statistic}.{name}": x for name, x in found[statistic].items() if describe(name).kind in _KINDS}
    return figures
