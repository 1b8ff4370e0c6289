"""One trial of a sweep, and its figures."""

import dataclasses
import operator
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pycosim.errors import check_known
from pycosim.metrics.trace import Contact, Energy
from pycosim.report.corners import by_kind
from pycosim.report.figures import STATISTICS, pooled
from pycosim.storage.formats import to_json
from pycosim.sweeps.packing import unpacked
from pycosim.sweeps.plan import SweepPlan
from pycosim.vehicles.ports import REPORTED, REQUIRED_OUTPUTS, describe
from pycosim.vehicles.vehicle import Vehicle
from pycosim.workflows.ride import ride

_GROUPS = {"energy": Energy, "contact": Contact}
_OTHERS = [f"{group}.{field.name}" for group, kind in _GROUPS.items() for field in dataclasses.fields(kind)]
_OF_EVERY_CAR = [kind for kind in REPORTED if kind in (*REQUIRED_OUTPUTS, "force")]
RIDE_FILE = "ride.json"
_TRAINING_FIGURES = ("cost", "ratio_to_passive", "ratio_to_prior", "ratio_to_lqr")


def figure_names(plan: SweepPlan, kinds: Iterable[str] = _OF_EVERY_CAR, others: Sequence[str] = ()) -> list[str]:
    """By default, those that every car has."""
    ridden = ["cost", "aw", "vdv", *(f"{statistic}.{kind}" for statistic in STATISTICS for kind in kinds), *others]
    if plan.recipe is None:
        return ridden
    return [*_TRAINING_FIGURES, *(f"ride.{name}" for name in ridden if plan.ride is not None)]


def check_ranking(plan: SweepPlan, trials: Iterable[Mapping[str, Any]]) -> None:
    """Any signal of the trials' vehicles will do. They are opened only for one that not every car has."""
    if plan.rank_by in figure_names(plan):
        return
    rides = [
        trial["ride"] | {"trained on": trial.get("changes", {}).get("env.vehicle")}
        for trial in trials
        if "ride" in trial
    ]
    sources = {unpacked(one.get("vehicle") or one["trained on"] or one["controller"]) for one in rides}
    signals = [name for source in sorted(sources) for name in Vehicle.load(source).signals]
    check_known("figure to rank by", plan.rank_by, figure_names(plan, _with_kinds(signals), _OTHERS))


def run_trial(settings: Mapping[str, Any], folder: Path) -> dict[str, float]:
    """Train, ride, or train and then ride the policy."""
    settings = unpacked(settings)
    if "recipe" not in settings:
        return _ride(settings["ride"], settings["seed"], folder)
    from pycosim.workflows.train import train

    with tempfile.TemporaryDirectory(prefix="pycosim-") as scratch:
        file = Path(scratch, "recipe.toml")
        file.write_text(settings["recipe"], encoding="utf-8")
        trained = train(file, folder, settings["seed"], settings["changes"])
    costs = trained.costs | {"prior": trained.costs[trained.prior]}
    rivals = [name for name in ("passive", "prior", "lqr") if costs.get(name)]
    figures = {"cost": costs["policy"]} | {f"ratio_to_{name}": costs["policy"] / costs[name] for name in rivals}
    if "ride" in settings:
        ridden = _ride({**settings["ride"], "controller": folder}, settings["seed"], folder)
        figures |= {f"ride.{name}": value for name, value in ridden.items()}
    return figures


def _ride(settings: Mapping[str, Any], seed: int, folder: Path) -> dict[str, float]:
    options = dict(settings)
    result = ride(controllers=[options.pop("controller")], seed=seed, **options)
    folder.mkdir(exist_ok=True)
    (folder / RIDE_FILE).write_text(to_json(result.to_json()))
    (found,) = result.values()
    summary, signals = found.summary, _with_kinds(found.summary.rms)
    figures = {"cost": found.cost, "aw": summary.comfort.aw, "vdv": summary.comfort.vdv}
    figures |= {f"{one}.{name}": pooled(summary, one, names) for one in STATISTICS for name, names in signals.items()}
    others = {name: operator.attrgetter(name)(summary) for name in _OTHERS}
    return figures | {name: value for name, value in others.items() if value is not None}


def _with_kinds(signals: Collection[str]) -> dict[str, list[str]]:
    """Each signal, and each kind of signal with all its corners."""
    return by_kind(signals, [describe(name).kind for name in signals]) | {name: [name] for name in signals}
