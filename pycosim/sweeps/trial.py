"""One trial of a sweep, and its figures."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pycosim.report.figures import SHOWN
from pycosim.sweeps.packing import unpacked
from pycosim.sweeps.plan import Plan
from pycosim.workflows.ride import ride

_SIGNALS = [f"{kind}.{name}" for kind in ("rms", "peak") for name in SHOWN if name != "road"]
_RIDE_FIGURES = ("cost", "aw", "vdv", *_SIGNALS)
_TRAINING_FIGURES = ("cost", "ratio_to_passive", "ratio_to_prior", "ratio_to_lqr")


def figure_names(plan: Plan) -> list[str]:
    if plan.recipe is None:
        return list(_RIDE_FIGURES)
    return [*_TRAINING_FIGURES, *(f"ride.{name}" for name in _RIDE_FIGURES if plan.ride is not None)]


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
    signals = {f"{kind}.{name}": value for kind in ("rms", "peak") for name, value in found[kind].items()}
    figures = found | found["comfort"] | signals
    return {name: figures[name] for name in _RIDE_FIGURES if name in figures}
