"""pycosim train"""

import contextlib
import dataclasses
import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from pycosim.control.catalogue import name_of
from pycosim.control.controller import Controller
from pycosim.control.loop import close_loop
from pycosim.control.policy import Policy
from pycosim.envs.quarter_car import Scenario
from pycosim.errors import InputError, check_count
from pycosim.errors.arguments import checked
from pycosim.learning import checkpoint, curves
from pycosim.learning.identity import RunIdentity, as_stored
from pycosim.learning.limits import RmsLimits, penalised
from pycosim.learning.methods import learner_class
from pycosim.learning.provenance import input_checksums, reward_sources
from pycosim.learning.recipe import Recipe
from pycosim.learning.result import BEST_FIXED, Training
from pycosim.learning.run_record import RUN_FILE, RunRecord
from pycosim.learning.trainer import Trainer
from pycosim.networks.seeding import seeded_on_one_thread
from pycosim.report.page import Card, Section, write_page
from pycosim.report.provenance import ride_provenance
from pycosim.report.training import learning_curve
from pycosim.storage.formats import PathLike
from pycosim.storage.outputs import OutputFolder, claim_folder
from pycosim.vehicles.on_road import TEST, VALIDATION, Seed

_REPORT = "report.html"
_RECORDED_ROADS, _RECORDED_PERIODS = 4, 5000  # On which a fitted spring's range is checked.
#: The settings that built-in recipes have changed since a release.
_REVISED: dict[PathLike, tuple[str, ...]] = {
    "residual-td3": ("symmetric",),
    "ppo-paper": ("period", "duration", "observations", "envs", "epochs", "minibatch", "rounds"),
}
_SEEN = (
    "The policy was tested on road that it was trained on, so its cost on others may be higher. To keep some unseen, "
    "give only random roads, or measured ones that last at least three episodes."
)

log = logging.getLogger(__name__)


@checked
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
    check_count("seed", seed, 0, 2**53)
    plan, place = Recipe.load(recipe, settings), _device(device)
    with claim_folder(out, "train", [recipe, *plan.settings().values()]) as folder:
        earlier = _checkpoint(folder, overwrite, resume)
        plan = _as_begun(earlier, recipe, settings) if earlier else plan
        inputs, sources = input_checksums(plan.settings()), reward_sources(plan.settings())
        scenario = Scenario(**plan.env)
        (prior, rivals), limits = _rivals(scenario), RmsLimits(scenario, plan.learner.limits)
        validation = [(seed, k, VALIDATION) for k in range(plan.validation.roads)]
        test = [(seed, k, TEST) for k in range(2 * plan.validation.roads)]
        references = _costs(scenario, rivals, validation)
        known = references | _training_costs(scenario, rivals, validation, plan.learner.training_reward)
        stated = as_stored(plan.settings() | {"seed": seed})
        threads, *_ = (stated.pop(key, None) for key in ("threads", "isolated", "engine"))  # They may change.
        identity = RunIdentity(stated, inputs, known, any(road.extent for road in scenario.setup.roads))

        made = ride_provenance(scenario.setup, seed, device=device, inputs=inputs, recipe=as_stored(plan.sections()))

        episodes = scenario.episodes(plan.learner.envs, reward=plan.learner.training_reward)
        with episodes.batch, _resumable(out), seeded_on_one_thread(seed):
            learner = learner_class(plan.method)(episodes, plan.learner, place, threads or 2)

            def validate(policy: Policy) -> float:
                cost, standings = scenario.play([policy], validation)[0].cost, limits.measure(policy, validation)
                learner.heed(cost, standings)
                return penalised(cost, standings)

            trainer = Trainer(learner, folder, identity, validate)
            preparation = time.monotonic() - started
            if earlier:
                trainer.resume(earlier)
            learner.start(seed)
            # A run that is being replaced keeps its own curves until then.
            policy = trainer.run(plan.validation.rounds, progress, shows_curves=not folder.holds(RUN_FILE))
            costs = _costs(scenario, rivals | {"policy": policy}, test)
            warnings = _warnings(scenario, policy, test)
            seconds, failures, unseen = preparation + trainer.seconds, int(learner.failures), scenario.setup.holds_out
            result = Training(out, seconds, prior, costs, failures, unseen, warnings, limits.measure(policy, test))

            with folder.replacing() as draft:
                policy.save(draft)
                scenario.vehicle.save(draft)
                curves.write_curves(draft, trainer.rows)
                for name, text in sources.items():
                    (draft / name).write_bytes(text)
                RunRecord(
                    seed=int(seed),
                    recipe=as_stored(plan.sections()),
                    device=device,
                    versions=trainer.versions,
                    inputs=inputs,
                    seconds=seconds,
                    failures=failures,
                    test_costs=dict(costs),
                    unseen=unseen,
                    warnings=warnings,
                    provenance=made,
                ).save(draft)
                _write_report(draft / _REPORT, result, scenario.vehicle.name, trainer, references, made)
    for warning in warnings:
        log.warning("%s", warning)
    return result


def _checkpoint(folder: OutputFolder, overwrite: bool, resume: bool) -> checkpoint.Checkpoint | None:
    """The one to go on from. Any other run in the folder is replaced only if the user asks."""
    folder.check_free((RUN_FILE, _REPORT, checkpoint.FILE, *curves.FILES))
    if folder.holds(checkpoint.FILE):
        if resume:
            return checkpoint.Checkpoint.load(folder.path)
        if not overwrite:
            raise InputError(
                f"'{folder.path}' holds an unfinished run. Pass --resume to go on with it, or --overwrite."
            )
    elif not overwrite and any(name.startswith(("run.", "policy.")) for name in folder.files):
        if resume:
            raise InputError(f"The run in '{folder.path}' is finished, so there is nothing to resume.")
        raise InputError(
            f"'{folder.path}' holds a finished run. Choose a new folder, or pass --overwrite to replace it."
        )
    return None


def _as_begun(earlier: checkpoint.Checkpoint, recipe: PathLike, settings: Mapping[str, Any]) -> Recipe:
    """A run keeps what a built-in recipe said when it began, and the linear tire that was then the default."""
    if recipe == "air-ride" and "epochs" in earlier.identity:  # In 0.2.0 it learned by PPO.
        recipe = "air-ride-ppo"
    kept = {key: earlier.identity[key] for key in _REVISED.get(recipe, ()) if key in earlier.identity}
    plan = Recipe.load(recipe, {**kept, **settings})
    before, now = earlier.identity.get("parameters"), plan.env.get("parameters", {})
    if not (isinstance(before, dict) and "tireLiftOff" in before and isinstance(now, Mapping)):
        return plan
    return dataclasses.replace(plan, env={**plan.env, "parameters": {"tireLiftOff": before["tireLiftOff"], **now}})


def _rivals(scenario: Scenario) -> tuple[str, dict[str, Controller]]:
    """The prior's name, and the controllers that the policy is compared with."""
    given, rivals = scenario.settings.prior, {"passive": scenario.classical("passive")}
    name = name_of(given or "passive")
    if name != BEST_FIXED and set(scenario.task.actions) - set(scenario.vehicle.ports.forces):
        rivals[BEST_FIXED] = scenario.classical(BEST_FIXED)
    if scenario.task.prior:
        rivals[name] = scenario.task.prior
    # The LQR is only a yardstick, and some rewards and vehicles have none.
    if "lqr" not in rivals and set(scenario.vehicle.ports.forces) <= set(scenario.task.actions):
        with contextlib.suppress(InputError):
            rivals["lqr"] = scenario.classical("lqr")
    return name, rivals


def _costs(
    scenario: Scenario, laws: Mapping[str, Controller], seeds: Sequence[Seed], reward: Any = None
) -> dict[str, float]:
    results = scenario.play(list(laws.values()), seeds, reward=reward)
    return {name: result.cost for name, result in zip(laws, results, strict=True)}


def _training_costs(
    scenario: Scenario, laws: Mapping[str, Controller], seeds: Sequence[Seed], reward: Any
) -> dict[str, float]:
    """They show an edit to a training reward that is a function, wherever its code lies."""
    if reward is None or isinstance(reward, Mapping):
        return {}
    return {f"{name}, in training": cost for name, cost in _costs(scenario, laws, seeds, reward).items()}


def _warnings(scenario: Scenario, policy: Policy, seeds: Sequence[Seed]) -> list[str]:
    warnings = [] if scenario.setup.holds_out else [_SEEN]
    if scenario.vehicle.parts:
        setup = scenario.setup
        setup = dataclasses.replace(setup, duration=min(setup.duration, _RECORDED_PERIODS * setup.period))
        (ridden,) = close_loop(setup, [policy], seeds[:_RECORDED_ROADS], record=True)
        warnings += filter(None, [scenario.vehicle.range_warning([trace.signals for trace in ridden.traces])])
    return warnings


def _write_report(
    path: Path, result: Training, car: str, trainer: Trainer, references: Mapping[str, float], made: Mapping[str, Any]
) -> None:
    (_, cost_label, ratio_label), *_, (_, cost, ratio) = table = result.table()
    cards = [Card(cost_label, cost, "of the policy"), Card(ratio_label, ratio or "none", "lower is better")]
    cards.append(Card("Training time", f"{result.seconds:.0f} s", f"for {trainer.rows[-1][0]:,.0f} steps"))
    sections = [Section("Result", result.verdict(), table, cards=cards), learning_curve(trainer.curve, references)]
    summary = (
        f"{car}, simulated for {trainer.rows[-1][0]:,.0f} steps in {result.seconds:.0f} s, by pycosim "
        f"{' and then '.join(trainer.versions)}."
    )
    write_page(path, "Training", summary, sections, result.warnings, made)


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
