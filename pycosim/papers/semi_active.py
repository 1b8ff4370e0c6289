"""The semi-active recipes against the best fixed setting and the classical laws, all tuned on the same sensors."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.control.laws.rules import DAMPER_RULES
from pycosim.control.laws.semi_active import VALVE_LAW
from pycosim.control.search import as_options
from pycosim.envs.quarter_car import Scenario
from pycosim.learning.recipe import Recipe
from pycosim.metrics.trace import Summary
from pycosim.papers.comparison import (
    Rides,
    RidesByLabel,
    Runs,
    Variant,
    headlines,
    histories,
    policies,
    ride_all,
    spread,
    train_all,
    training,
)
from pycosim.report.figures import number
from pycosim.report.page import Card, Section
from pycosim.report.provenance import of_parts, ride_provenance
from pycosim.sweeps.runner import portable, results, run_trials
from pycosim.vehicles.on_road import CarOnRoad

Changes = dict[str, Any]  # To a recipe.
Figure = Callable[[Rides], float]

_RECIPE, _FULL_RECIPE, _FIXED = "semi-active", "full-semi-active", "best-passive"
_LAWS = (*DAMPER_RULES, VALVE_LAW)
_SEDAN, _SUV, _LIMITED, _FULL_CAR = "air-sedan", "suv", "air-sedan, limited", "air-full-car"
#: The suv's payloads are the same shares of its usual load.
_CASES: dict[str, Changes] = {
    _SEDAN: {},
    _SUV: {"vehicle": "suv", "parameters": {"bodyMass": [448, 728]}},
    _LIMITED: {},
}
_MOST_COMFORT = f",travel=0,tireDeflection=0,rms.tireLoad={_FIXED}"
#: Efforts above the usual, so that a car's strongest law does not lose by a short search.
_LONGER = {_FULL_CAR: {"clipped-lqr": 4}}
_PLOTTED = ("bodyAcceleration", "rollAcceleration", "travel", "damperCommand", "valve")
_QUICK = {"steps": 512, "envs": 16, "rounds": 1, "roads": 1, "duration": 1}


def run(folder: Path, quick: bool = False, scheduler: str | None = None) -> list[Section]:
    found, runs, sections = _compare(_RECIPE, _CASES, folder, quick, scheduler)
    leading = _main_figures(_RECIPE, _SEDAN, found, runs)
    leading |= _against_the_best_law(f"{_SUV}: cost", found[_SUV], _RECIPE, _cost)
    leading |= _against_the_best_law(f"{_LIMITED}: weighted acceleration", found[_LIMITED], _RECIPE, Rides.aw)
    return [headlines(leading), *sections]


def run_on_the_full_car(folder: Path, quick: bool = False, scheduler: str | None = None) -> list[Section]:
    found, runs, sections = _compare(_FULL_RECIPE, {_FULL_CAR: {}}, folder, quick, scheduler)
    return [headlines(_main_figures(_FULL_RECIPE, _FULL_CAR, found, runs)), *sections]


def _compare(
    recipe: str, cases: Mapping[str, Changes], folder: Path, quick: bool, scheduler: str | None
) -> tuple[dict[str, RidesByLabel], Runs, list[Section]]:
    """In each case, tune the laws, train the recipe, and ride them all."""
    changes = _QUICK if quick else {}
    envs = {case: {**Recipe.load(recipe, own | changes).env, "threads": 1} for case, own in cases.items()}
    envs = {case: env | {"vehicle": portable(env["vehicle"])} for case, env in envs.items()}
    trials = {
        case: {
            "env": env,
            "laws": {VALVE_LAW: 0.05} if quick else dict.fromkeys(_LAWS, 1) | _LONGER.get(case, {}),
            "options": _MOST_COMFORT if case == _LIMITED else "",
        }
        for case, env in envs.items()
    }
    specs = results(run_trials(_tune, trials, folder / "laws", scheduler))

    def variant(case: str) -> Variant:
        # The limit is that of the setting which is best for the usual cost. For comfort alone, a softer one would be.
        limited = {"reward": {"bodyAcceleration": 1}, "rms.tireLoad": specs[case][_FIXED]} if case == _LIMITED else {}
        return Variant(recipe, 1 if quick else 3, cases[case] | limited | {"vehicle": envs[case]["vehicle"]})

    runs = train_all({case: variant(case) for case in cases}, folder, scheduler, changes)
    sections, found, episodes = [], {}, 16 if quick else 128
    for case, trained in policies(runs).items():
        scenario = Scenario(**envs[case])
        laws = {label: [scenario.classical(spec)] for label, spec in specs[case].items()}
        found[case] = ride_all(scenario.setup, laws | {recipe: trained}, episodes)
        sections.append(_comparison(case, found[case], episodes, scenario.setup, recipe))
    first = next(iter(cases))
    chart = histories(found[first], [_FIXED, _best_law(found[first], _cost), recipe], _PLOTTED, 2)
    gains = [[f"{case}: {label}", spec.replace(",", ", ")] for case in specs for label, spec in specs[case].items()]
    note = "Each was tuned on design roads, on the policy's sensors."
    sections += [
        Section("The start of one ride", f"{first}, with the policy of the first seed.", charts=[chart]),
        Section("The tuned laws", note, [["", "Gains"], *gains], text_columns=(0, 1)),
        training("Training", runs),
    ]
    return found, runs, sections


def _main_figures(recipe: str, case: str, found: Mapping[str, RidesByLabel], runs: Runs) -> dict[str, list[float]]:
    return {
        f"{case}: cost, as a ratio to {_FIXED}'s": _ratios(found[case], recipe, _FIXED, _cost),
        **_against_the_best_law(f"{case}: cost", found[case], recipe, _cost),
        f"{case}: processor time of training [s]": [run.result["cpu_seconds"] for run in runs[case]],
    }


def _tune(trial: Mapping[str, Any], folder: Path) -> dict[str, str]:
    """Each law with the gains that it found, written as `ride` takes it."""
    scenario, efforts = Scenario(**trial["env"]), trial["laws"]

    def gains(spec: str) -> str:
        law: Any = scenario.classical(spec)
        return as_options(law.tuned)

    laws = {kind: f"{kind}:{gains(f'{kind}:effort={x}' + trial['options'])}" for kind, x in efforts.items()}
    return {_FIXED: f"passive:{gains(f'{_FIXED}:effort={min(efforts.values())}')}", **laws}


def _cost(rides: Rides) -> float:
    return rides.cost


def _dynamic_load(rides: Rides) -> float:
    return rides.pooled(lambda summary: summary.contact.dynamic_tire_load or 0)


def _ratios(found: RidesByLabel, label: str, rival: str, figure: Figure) -> list[float]:
    return [figure(rides) / figure(found[rival][0]) for rides in found[label]]


def _best_law(found: RidesByLabel, figure: Figure) -> str:
    """It is chosen on the unseen roads, which can only favour the laws."""
    return min((law for law in _LAWS if law in found), key=lambda law: figure(found[law][0]))


def _against_the_best_law(name: str, found: RidesByLabel, recipe: str, figure: Figure) -> dict[str, list[float]]:
    rival = _best_law(found, figure)
    return {f"{name}, as a ratio to {rival}'s, the best law's": _ratios(found, recipe, rival, figure)}


def _comparison(case: str, found: RidesByLabel, episodes: int, setup: CarOnRoad, recipe: str) -> Section:
    corners = len(setup.vehicle.ports.corners)

    def rate(count: Callable[[Summary], float | None]) -> Figure:
        """In a second, at one corner."""

        def figure(rides: Rides) -> float:
            total = sum(count(summary) or 0 for summary in rides.summaries)
            return total / episodes / corners / rides.trace.duration if rides.trace else math.inf

        return figure

    relative: dict[str, Figure] = {
        "Cost": _cost,
        "Weighted acceleration": Rides.aw,
        "Dynamic tire load": _dynamic_load,
        "Travel": lambda rides: rides.rms("travel"),
    }
    absolute = {
        "Time off the ground [%]": rate(lambda summary: 100 * (summary.contact.time_off_ground or 0)),
        "Valve switches [1/s]": rate(lambda summary: summary.valve_switches),
    }
    rows = [
        [
            label,
            *(spread(_ratios(found, label, _FIXED, figure)) for figure in relative.values()),
            *(spread(map(figure, seeds), "{:.2f}".format) for figure in absolute.values()),
        ]
        for label, seeds in found.items()
    ]
    cost, comfort, load, travel = (number(figure(found[_FIXED][0])) for figure in relative.values())
    note = (
        f"Simulated on {episodes} unseen episodes, with the recipe's payloads, speeds, noise and delay. The first four "
        f"columns are ratios to {_FIXED}, which has a cost of {cost}, and RMS values of {comfort} m/s2, {load} N and "
        f"{travel} m."
    )
    if case == _LIMITED:
        note += f" All the others seek the least acceleration with no more dynamic tire load than {_FIXED} has."
    cards = [
        Card(f"Cost over {rival}'s", f"{np.median(_ratios(found, recipe, rival, _cost)):.3f}", "the median policy")
        for rival in (_FIXED, _best_law(found, _cost))
    ]
    made = of_parts({f"rides of {case}": ride_provenance(setup, 0)})
    return Section(case, note, [["", *relative, *absolute], *rows], cards=cards, provenance=made)
