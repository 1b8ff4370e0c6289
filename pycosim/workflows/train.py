"""pycosim train"""

import contextlib
import json
import math
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from pycosim.control.controller import Controller
from pycosim.control.policy import Policy
from pycosim.envs.quarter_car import Scenario
from pycosim.envs.rollout import TEST, VALIDATION
from pycosim.errors import InputError, check_count
from pycosim.learning import checkpoint, curves
from pycosim.learning.methods import learner_class
from pycosim.learning.recipe import Recipe
from pycosim.learning.trainer import Trainer
from pycosim.networks.seeding import seeded_on_one_thread
from pycosim.report.figures import number
from pycosim.report.page import Section, write_page
from pycosim.report.training import learning_curve
from pycosim.storage.formats import PathLike
from pycosim.storage.outputs import check_vacant, staged

_RUN_FILE = "run.json"
_OTHER_FILES = (
    *("policy.json", "policy.safetensors", "vehicle.json", "vehicle.fmu", "spring.fmu", "report.html"),
    *("surrogate.json", "surrogate.safetensors"),
    *(checkpoint.FILE, checkpoint.DRAFT, *curves.FILES),
)
_FORMAT = 2


@dataclass(frozen=True)
class Training:
    folder: Path
    seconds: float
    prior: str
    costs: dict[str, float]  # On test roads, which neither training nor validation saw.
    failures: int = 0  # Training episodes that a failure inside the FMU ended.

    @property
    def gap_closed(self) -> float | None:
        """The share of the way in cost from the prior to the LQR, if the LQR is the better."""
        gap = self.costs[self.prior] - self.costs.get("lqr", math.inf)
        return (self.costs[self.prior] - self.costs["policy"]) / gap if 0 < gap < math.inf else None

    def table(self) -> list[list[str]]:
        passive = self.costs["passive"]
        rows = (
            [
                name,
                number(cost) if cost < math.inf else "failed",
                f"{cost / passive:.3f}" if 0 < passive < math.inf else "",
            ]
            for name, cost in self.costs.items()
        )
        return [["Controller", "Cost on unseen roads", "Ratio to passive"], *rows]

    def verdict(self) -> str:
        policy, prior, gap = self.costs["policy"], self.costs[self.prior], self.gap_closed
        if policy >= prior:
            verdict = f"The policy has not beaten {self.prior}."
        elif gap is not None and gap < 1.1:
            verdict = f"The policy closes {gap:.0%} of the gap in cost between {self.prior} and lqr."
        elif 0 < prior < math.inf:
            verdict = f"The policy costs {1 - policy / prior:.1%} less than {self.prior}."
        else:
            verdict = f"The policy has beaten {self.prior}."
        return verdict + (f" The FMU failed in {self.failures:,} training episodes." if self.failures else "")


def train(
    recipe: PathLike,
    out: PathLike,
    seed: int = 0,
    settings: Mapping[str, Any] = {},
    *,
    overwrite: bool = False,
    resume: bool = False,
    device: str = "cpu",
    progress: Callable[[float, float], None] | None = None,
) -> Training:
    """Train a policy from a built-in recipe or a TOML file, with `settings` changed, and keep the best in `out`.

    `resume` goes on from the checkpoint in `out`, if there is one. `progress` is told the share that is done, and the
    lowest validation cost so far.
    """
    out, started = Path(out), time.monotonic()
    _claim(out, overwrite, resume)
    check_count("seed", seed, 0, 2**53)
    plan, place = Recipe.load(recipe, settings), _device(device)
    scenario = Scenario(**plan.env)
    prior = scenario.settings.prior or "passive"
    rivals: dict[str, Controller] = {name: scenario.classical(name) for name in ("passive", prior)}
    # The LQR is only a yardstick, and some rewards and vehicles have none.
    if "force" in scenario.task.actions:
        with contextlib.suppress(InputError):
            rivals["lqr"] = scenario.classical("lqr")

    def cost(controller: Controller, stream: int) -> float:
        roads = plan.validation.roads * (2 if stream == TEST else 1)
        return scenario.cost(controller, [(seed, k, stream) for k in range(roads)])

    references = {name: cost(rival, VALIDATION) for name, rival in rivals.items()}
    identity = {key: value for section in plan.sections().values() for key, value in section.items()} | {"seed": seed}
    threads, _ = identity.pop("threads", None), identity.pop("isolated", None)  # They change no result.
    episodes = scenario.episodes(plan.learner.envs, reward=plan.learner.training_reward)
    with episodes.batch, _resumable(out), seeded_on_one_thread(seed):
        learner = learner_class(plan.method)(episodes, plan.learner, place, threads or 2)
        trainer = Trainer(learner, out, identity, references)
        started = time.monotonic() - started
        if resume and (out / checkpoint.FILE).exists():
            trainer.resume()
        learner.start(seed)
        # A run that is being replaced keeps its own curves until then.
        shows_curves = not (out / _RUN_FILE).exists()
        policy = trainer.run(plan.validation.rounds, lambda policy: cost(policy, VALIDATION), progress, shows_curves)
        costs = {name: cost(controller, TEST) for name, controller in (rivals | {"policy": policy}).items()}
        result = Training(out, started + trainer.seconds, prior, costs, int(learner.failures))
        _finish(result, policy, scenario, trainer, {"seed": seed, "recipe": plan.sections(), "device": device})
    return result


def _claim(out: Path, overwrite: bool, resume: bool) -> None:
    """Refuse a folder that holds anything but the run that is to be resumed or replaced."""
    if not any((out / name).is_file() for name in (checkpoint.FILE, checkpoint.DRAFT)):
        if resume and not overwrite and (out / _RUN_FILE).is_file():
            raise InputError(f"The run in '{out}' is finished, so there is nothing to resume.")
        check_vacant(out, _RUN_FILE, _OTHER_FILES, overwrite)
    elif not (overwrite or resume):
        raise InputError(f"'{out}' holds an unfinished run. Pass --resume to go on with it, or --overwrite.")
    else:
        for scratch in out.glob(".pycosim-*"):  # What a killed process was writing.
            shutil.rmtree(scratch)
        marker = checkpoint.FILE if (out / checkpoint.FILE).is_file() else checkpoint.DRAFT
        check_vacant(out, marker, (_RUN_FILE, *_OTHER_FILES), True)


def _device(name: str) -> torch.device:
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0].split(". ")[0]
        raise InputError(
            f"The device '{name}' cannot be used: {reason}. Choose cpu, or cuda with a torch built for your GPU."
        ) from error
    return torch.device(name)


@contextlib.contextmanager
def _resumable(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"The run cannot be written to '{out}': {error.strerror or error}. Mend that, and repeat with --resume."
        ) from error


def _finish(result: Training, policy: Policy, scenario: Scenario, trainer: Trainer, record: Mapping[str, Any]) -> None:
    """Replace the checkpoint by the finished run."""
    _claim(result.folder, overwrite=True, resume=True)
    with staged(result.folder) as draft:
        draft.mkdir()
        policy.save(draft)
        scenario.vehicle.save(draft)
        curves.write_curves(draft, trainer.rows)
        costs = {name: cost if math.isfinite(cost) else None for name, cost in result.costs.items()}
        record = {
            "format": _FORMAT,
            **record,
            "seconds": result.seconds,
            "failures": result.failures,
            "test_costs": costs,
        }
        (draft / _RUN_FILE).write_text(json.dumps(record, indent=2, default=str))
        sections = [
            Section("Result", result.verdict(), result.table()),
            learning_curve(trainer.curve, trainer.references),
        ]
        summary = f"{scenario.vehicle.name}, simulated for {trainer.rows[-1][0]:,.0f} steps in {result.seconds:.0f} s."
        write_page(draft / "report.html", "Training", summary, sections)
