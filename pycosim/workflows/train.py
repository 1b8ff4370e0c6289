"""pycosim train"""

import contextlib
import dataclasses
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pycosim.control.controller import Controller
from pycosim.control.policy import Policy
from pycosim.envs.quarter_car import Scenario
from pycosim.envs.rollout import TEST, VALIDATION, mean_cost
from pycosim.errors import InputError, check_count
from pycosim.files import PathLike, check_vacant, staged
from pycosim.learning.ppo import Ppo
from pycosim.learning.recipe import Recipe
from pycosim.report.figures import number
from pycosim.report.page import Section, write_page
from pycosim.report.training import learning_curve
from pycosim.tables.writer import write_csv

_RUN_FILE = "run.json"
_OTHER_FILES = (
    "policy.json",
    "policy.safetensors",
    "vehicle.json",
    "vehicle.fmu",
    "spring.fmu",
    "curve.csv",
    "report.html",
)
_FORMAT = 1


@dataclass(frozen=True)
class Training:
    folder: Path
    seconds: float
    prior: str
    costs: dict[str, float]  # On test roads, which neither training nor validation saw.

    @property
    def gap_closed(self) -> float | None:
        """The share of the way in cost from the prior to the LQR, if the LQR is the better."""
        gap = self.costs[self.prior] - self.costs.get("lqr", np.inf)
        return (self.costs[self.prior] - self.costs["policy"]) / gap if gap > 0 else None

    def table(self) -> list[list[str]]:
        passive = self.costs["passive"]
        rows = ([name, number(cost), f"{cost / passive:.3f}" if passive else ""] for name, cost in self.costs.items())
        return [["Controller", "Cost on unseen roads", "Ratio to passive"], *rows]

    def verdict(self) -> str:
        if self.costs["policy"] >= self.costs[self.prior]:
            return f"The policy has not beaten {self.prior}."
        if self.gap_closed is None:
            return f"The policy costs {1 - self.costs['policy'] / self.costs[self.prior]:.1%} less than {self.prior}."
        return f"The policy closes {self.gap_closed:.0%} of the gap in cost between {self.prior} and lqr."


def train(
    recipe: PathLike,
    out: PathLike,
    seed: int = 0,
    settings: Mapping[str, Any] = {},
    *,
    overwrite: bool = False,
    progress: Callable[[float, float], None] | None = None,
) -> Training:
    """Train a policy from a built-in recipe or a TOML file, with `settings` changed, and keep the best in `out`.

    `progress` is told the share that is done, and the lowest validation cost so far.
    """
    check_vacant(out, _RUN_FILE, _OTHER_FILES, overwrite)
    check_count("seed", seed, 0, 2**53)
    plan, started = Recipe.load(recipe, settings), time.perf_counter()
    scenario = Scenario(**plan.env)
    prior = scenario.settings.prior or "passive"
    rivals: dict[str, Controller] = {name: scenario.classical(name) for name in ("passive", prior)}
    # The LQR is only a yardstick, and some rewards and vehicles have none.
    if "force" in scenario.task.actions:
        with contextlib.suppress(InputError):
            rivals["lqr"] = scenario.classical("lqr")

    def cost(controller: Controller, stream: int) -> float:
        roads = plan.validation.roads * (2 if stream == TEST else 1)
        return mean_cost(scenario, controller, [(seed, k, stream) for k in range(roads)])

    references = {name: cost(rival, VALIDATION) for name, rival in rivals.items()}
    threads = torch.get_num_threads()
    # The networks are too small to share among threads, and results then do not depend on the number of cores.
    torch.set_num_threads(1)
    try:
        policy, curve = _learn(scenario, plan, seed, lambda policy: cost(policy, VALIDATION), progress)
    finally:
        torch.set_num_threads(threads)
    costs = {name: cost(controller, TEST) for name, controller in (rivals | {"policy": policy}).items()}
    result = Training(Path(out), time.perf_counter() - started, prior, costs)

    check_vacant(out, _RUN_FILE, _OTHER_FILES, overwrite)
    with staged(out) as draft:
        draft.mkdir()
        policy.save(draft)
        scenario.vehicle.save(draft)
        write_csv(draft / "curve.csv", curve)
        used = {"env": plan.env, "ppo": dataclasses.asdict(plan.ppo), "validation": dataclasses.asdict(plan.validation)}
        record = {"format": _FORMAT, "seed": seed, "recipe": used, "seconds": result.seconds, "test_costs": costs}
        (draft / _RUN_FILE).write_text(json.dumps(record, indent=2, default=str))
        sections = [Section("Result", result.verdict(), result.table()), learning_curve(curve, references)]
        summary = f"{scenario.vehicle.name}, simulated for {curve['step'][-1]:,.0f} steps in {result.seconds:.0f} s."
        write_page(draft / "report.html", "Training", summary, sections)
    return result


def _learn(
    scenario: Scenario,
    plan: Recipe,
    seed: int,
    validate: Callable[[Policy], float],
    progress: Callable[[float, float], None] | None,
) -> tuple[Policy, dict[str, np.ndarray]]:
    """The best policy, and the learning curve. The untrained policy competes too, so none is kept that is worse."""
    task, episodes = scenario.task, scenario.episodes(plan.ppo.envs)
    policies, rows, rewards = [], [], []
    with episodes.batch:
        learner = Ppo(episodes, plan.ppo, seed)
        checks = set(np.linspace(0, learner.iterations, plan.validation.rounds + 1).round())
        for done in range(learner.iterations + 1):
            rewards.append(learner.iterate() if done else np.nan)
            if done in checks:
                policies.append(Policy(task.period, task.observations, task.actions, learner.network(), task.prior))
                rows.append((done * plan.ppo.envs * plan.ppo.horizon, -np.mean(rewards), validate(policies[-1])))
                rewards.clear()
            if progress:
                progress(done / learner.iterations, min(row[-1] for row in rows))
    curve = dict(zip(("step", "training_cost", "validation_cost"), np.array(rows).T, strict=True))
    return policies[np.argmin(curve["validation_cost"])], curve
