"""Recipe `semi-active` against the best fixed setting and the classical laws, all tuned on the same sensors."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pycosim.control.cost import cost_of
from pycosim.control.laws.rules import DAMPER_RULES
from pycosim.control.laws.semi_active import VALVE_LAW
from pycosim.control.search import as_options
from pycosim.envs.quarter_car import Scenario
from pycosim.learning.recipe import Recipe
from pycosim.metrics.trace import Summary
from pycosim.papers.comparison import (
    Rides,
    RidesByLabel,
    Variant,
    histories,
    policies,
    ride_all,
    spread,
    targets,
    train_all,
    training,
)
from pycosim.report.figures import number
from pycosim.report.page import Section
from pycosim.sweeps.runner import portable, results, run_trials

_RECIPE, _FIXED = "semi-active", "best-passive"
_LAWS = (*DAMPER_RULES, VALVE_LAW)
_SEDAN, _SUV, _LIMITED = "air-sedan", "suv", "air-sedan, limited"
#: Each case's changes to the recipe. The suv's payloads are the same shares of its usual load.
_CASES: dict[str, dict[str, Any]] = {
    _SEDAN: {},
    _SUV: {"vehicle": "suv", "parameters": {"bodyMass": [448, 728]}},
    _LIMITED: {},
}
_MOST_COMFORT = f",travel=0,tireDeflection=0,rms.tireLoad={_FIXED}"
_QUICK = {"steps": 512, "envs": 16, "rounds": 1, "roads": 1, "duration": 1}

Figure = Callable[[Rides], float]


def run(folder: Path, quick: bool = False, scheduler: str | None = None) -> list[Section]:
    changes = _QUICK if quick else {}
    envs = {case: {**Recipe.load(_RECIPE, own | changes).env, "threads": 1} for case, own in _CASES.items()}
    envs = {case: env | {"vehicle": portable(env["vehicle"])} for case, env in envs.items()}
    kinds, effort = ([VALVE_LAW], 0.05) if quick else (_LAWS, 1)
    trials = {
        case: {"env": env, "laws": kinds, "effort": effort, "options": _MOST_COMFORT if case == _LIMITED else ""}
        for case, env in envs.items()
    }
    specs = results(run_trials(_tune, trials, folder / "laws", scheduler))

    # The limit is that of the setting which is best for the usual cost. For comfort alone, a softer one would be.
    limited = {"reward": {"bodyAcceleration": 1}, "rms.tireLoad": specs[_LIMITED][_FIXED]}
    variants = {
        case: Variant(_RECIPE, 1 if quick else 3, own | {"vehicle": envs[case]["vehicle"]})
        for case, own in (_CASES | {_LIMITED: limited}).items()
    }
    runs, episodes = train_all(variants, folder, scheduler, changes), 16 if quick else 128

    sections, found = [], {}
    for case, trained in policies(runs).items():
        scenario = Scenario(**envs[case])
        laws = {label: [scenario.classical(spec)] for label, spec in specs[case].items()}
        found[case] = ride_all(scenario.setup, laws | {_RECIPE: trained}, episodes)
        sections.append(_comparison(case, found[case], episodes))
    goals = [
        (f"{_SEDAN}: cost, as a ratio to {_FIXED}'s", _ratios(found[_SEDAN], _RECIPE, _FIXED, _cost), 0.78),
        _against_the_best_law(f"{_SEDAN}: cost", found[_SEDAN], _cost, 0.95),
        (f"{_SEDAN}: processor time of training [s]", [run.result["cpu_seconds"] for run in runs[_SEDAN]], 60),
        _against_the_best_law(f"{_SUV}: cost", found[_SUV], _cost, 0.95),
        _against_the_best_law(f"{_LIMITED}: weighted acceleration", found[_LIMITED], Rides.aw, 1),
    ]
    shown = [_FIXED, _best_law(found[_SEDAN], _cost), _RECIPE]
    chart = histories(found[_SEDAN], shown, ["bodyAcceleration", "travel", "damperCommand", "valve"], 2)
    gains = [[f"{case}: {label}", spec.replace(",", ", ")] for case in specs for label, spec in specs[case].items()]
    return [
        targets(goals),
        *sections,
        Section("The start of one ride", f"{_SEDAN}, with the policy of the first seed.", charts=[chart]),
        Section(
            "The tuned laws",
            "Each was tuned on design roads, on the policy's sensors.",
            [["", "Gains"], *gains],
            text_columns=(0, 1),
        ),
        training("Training", runs),
    ]


def _tune(trial: Mapping[str, Any], folder: Path) -> dict[str, str]:
    """Each law with the gains that it found, written as `ride` takes it."""
    scenario, effort = Scenario(**trial["env"]), f"effort={trial['effort']}"

    def gains(spec: str) -> str:
        law: Any = scenario.classical(spec)
        return as_options(law.tuned)

    laws = {kind: f"{kind}:{gains(f'{kind}:{effort}' + trial['options'])}" for kind in trial["laws"]}
    return {_FIXED: f"passive:{gains(f'{_FIXED}:{effort}')}", **laws}


def _cost(rides: Rides) -> float:
    return rides.pooled(lambda summary: math.sqrt(cost_of(summary.rms))) ** 2


def _dynamic_load(rides: Rides) -> float:
    return rides.pooled(lambda summary: summary.contact.dynamic_tire_load or 0)


def _ratios(found: RidesByLabel, label: str, rival: str, figure: Figure) -> list[float]:
    return [figure(rides) / figure(found[rival][0]) for rides in found[label]]


def _best_law(found: RidesByLabel, figure: Figure) -> str:
    """It is chosen on the unseen roads, which can only favour the laws."""
    return min((law for law in _LAWS if law in found), key=lambda law: figure(found[law][0]))


def _against_the_best_law(name: str, found: RidesByLabel, figure: Figure, most: float) -> tuple[str, list, float]:
    rival = _best_law(found, figure)
    return f"{name}, as a ratio to {rival}'s, the best law's", _ratios(found, _RECIPE, rival, figure), most


def _comparison(case: str, found: RidesByLabel, episodes: int) -> Section:
    def rate(count: Callable[[Summary], float | None]) -> Figure:
        """In a second."""

        def figure(rides: Rides) -> float:
            total = sum(count(summary) or 0 for summary in rides.summaries)
            return total / episodes / rides.trace.duration if rides.trace else math.inf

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
    return Section(case, note, [["", *relative, *absolute], *rows])
