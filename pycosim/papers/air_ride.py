"""Where learning should pay: recipe `air-ride` against the best LQG that a search finds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pycosim.control.catalogue import make_controller
from pycosim.envs.quarter_car import Scenario
from pycosim.envs.rollout import score
from pycosim.envs.tuning import best_lqg
from pycosim.learning.recipe import Recipe
from pycosim.papers.comparison import Variant, headlines, policies, spread, train_all, training
from pycosim.report.figures import number
from pycosim.report.page import Section
from pycosim.sweeps.runner import portable, results, run_trials
from pycosim.vehicles.on_road import STUDY

_RECIPE, _RIVAL = "air-ride", "best LQG"
_QUICK = {"steps": 1024, "envs": 16, "rounds": 1, "roads": 1, "duration": 1}


def run(folder: Path, quick: bool = False, scheduler: str | None = None) -> list[Section]:
    changes = _QUICK if quick else {}
    env: dict[str, Any] = {**Recipe.load(_RECIPE, changes).env, "prior": None, "threads": 1}
    runs = train_all({_RECIPE: Variant(_RECIPE, 1 if quick else 3)}, folder, scheduler, changes)
    spec = _rival(env, folder, quick, scheduler)

    scenario, seeds = Scenario(**env), [(0, k, STUDY) for k in range(2 if quick else 256)]
    designed = {name: [scenario.classical(name)] for name in ("passive", "skyhook", "lqg")}
    # The search has ridden this design itself. The proof might back it off, and so flatter the policy.
    best = make_controller(spec, scenario.problem, scenario.weights, list(scenario.task.observations), prove=False)
    controllers = {**designed, _RIVAL: [best], **policies(runs)}
    scores = {label: [score(scenario, law, seeds) for law in laws] for label, laws in controllers.items()}
    (rival,), ours = scores[_RIVAL], scores[_RECIPE]
    rows = [
        [
            label,
            spread((s.cost for s in found), number),
            spread(s.cost / rival.cost for s in found),
            spread((s.bump_stop_hits for s in found), "{:,.0f}".format),
            spread((s.time_off_ground for s in found), number),
        ]
        for label, found in scores.items()
    ]
    leading: dict[str, list[float]] = {
        "Cost, as a ratio to the best LQG's": [s.cost / rival.cost for s in ours],
        "Bump-stop hits": [s.bump_stop_hits for s in ours],
        "Time off the ground [s]": [s.time_off_ground for s in ours],
        "Training time [s]": [outcome.result["seconds"] for outcome in runs[_RECIPE]],
    }
    note = (
        f"Simulated on {len(seeds)} unseen episodes, with the recipe's payloads, roads, noise, delay and force limit. "
        f"The skyhook reads the body's true velocity. The search found {spec.replace(',', ', ')}."
    )
    header = ["", "Cost", "Ratio to the best LQG", "Bump-stop hits", "Time off the ground [s]"]
    return [headlines(leading), Section("Unseen roads", note, [header, *rows]), training("Training", runs)]


def _rival(env: Mapping[str, Any], folder: Path, quick: bool, scheduler: str | None) -> str:
    roads, evaluations = (2, 4) if quick else (32, 200)
    search = {"env": {**env, "vehicle": portable(env["vehicle"])}, "roads": roads, "evaluations": evaluations}
    return results(run_trials(_search, {_RIVAL: search}, folder / "trials", scheduler))[_RIVAL]["spec"]


def _search(trial: Mapping[str, Any], folder: Path) -> dict[str, str]:
    """A seed of one word gives an episode such as training gets."""
    return {"spec": best_lqg(Scenario(**trial["env"]), [(k,) for k in range(trial["roads"])], trial["evaluations"])}
