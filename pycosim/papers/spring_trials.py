"""The logs and the trials of the air-spring study."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from pycosim.papers.bouc_wen import bouc_wen_logs
from pycosim.rigs.bench import measure
from pycosim.rigs.conditions import Condition, standard_conditions
from pycosim.rigs.logs import RigLog
from pycosim.rigs.response import Score, r_squared, respond
from pycosim.storage.outputs import staged
from pycosim.surrogates.catalogue import fit_model, shuffled
from pycosim.surrogates.envelope import PRESSURE, Envelope
from pycosim.surrogates.settings import Settings
from pycosim.vehicles.parts.fitted import Surrogate
from pycosim.vehicles.source import open_fmu

BLIND = "test-08"
_TRAINING, _VALIDATION = 0.8, 0.9  # Where the paper's shuffled samples are cut.


def write_logs(folder: Path, quick: bool) -> dict[str, Path]:
    """The sets of logs, by name. Unseen runs have other roads and switching times, or are the blind sine."""
    conditions = standard_conditions()
    if quick:
        kept = ("-02-", "-07-", "-08-", "-09-", "-16-", "-19-", "random-288", "stroke-288kPa-open")
        conditions = [dataclasses.replace(c, duration=3, keep=3) for c in conditions if any(k in c.name for k in kept)]
    fitted = _rig_logs(conditions, 0)
    whole = [dataclasses.replace(c, keep=c.duration) for c in conditions if "iso" in c.motion or c.valve == "switch"]
    blind, rest = ([log for log in fitted if log.name.startswith(BLIND) == is_blind] for is_blind in (True, False))
    seconds = 2 if quick else 20

    def other(sines: Sequence[tuple[float, float]], peaks: Sequence[float], seed: int) -> list[RigLog]:
        motions: list[tuple[str, str, float | None]]
        motions = [(f"sine-{1e3 * a:g}mm-{f:g}Hz", f"sine:amplitude={a},frequency={f}", None) for a, f in sines]
        motions += [(f"random-{1e3 * peak:g}mm", "iso:A,low=0.03,high=0.6", peak) for peak in peaks]
        return bouc_wen_logs([Condition(n, m, peak=p, duration=seconds, keep=seconds) for n, m, p in motions], seed)

    sets = {
        "paper": [log for log in rest if log.name.startswith("test")],
        "all": rest,
        "unseen": blind + _rig_logs(whole, 1),
        "other": other([(0.005, 2), (0.02, 0.4), (0.02, 2), (0.03, 1)], [0.015, 0.035], 0),
        "other-unseen": other([(0.012, 1.3)], [0.025], 1),
    }
    for name, logs in sets.items():
        columns = {f"{log.name}/{key}": np.array(log[key]) for log in logs for key in log.columns}
        with staged(folder / f"{name}.safetensors") as draft:
            save_file(columns, draft)
    return {name: folder / f"{name}.safetensors" for name in sets}


def _rig_logs(conditions: Sequence[Condition], seed: int) -> list[RigLog]:
    runs = [condition.run(np.random.default_rng((seed, number))) for number, condition in enumerate(conditions)]
    return [
        RigLog(run.name, log).given(initialPressure=run.parameters["initialPressure"])
        for run, log in measure(open_fmu("Suspension.FMUs.AirSpring")[0], {}, runs, 500)
    ]


def load_logs(path: Path) -> list[RigLog]:
    runs: dict[str, dict[str, np.ndarray]] = {}
    for key, column in sorted(load_file(path).items()):
        runs.setdefault(key.split("/")[0], {})[key.split("/")[1]] = column
    return [RigLog(name, columns) for name, columns in runs.items()]


def fit_trial(given: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Fit one model, keep it, and score it. With `split`, a model with no memory sees 80% of the samples."""
    settings, logs, unseen = Settings(**given["settings"]), load_logs(given["logs"]), load_logs(given["unseen"])
    spring = fit_model(logs, settings, share=_TRAINING if given["split"] else 1.0, fmu=given.get("fmu"))
    spring.save(folder)
    responses = {log.name: (log, respond(spring, log)) for log in unseen}
    result: dict[str, Any] = {"scores": {name: dataclasses.asdict(Score.of(*two)) for name, two in responses.items()}}
    roads = [two for name, two in responses.items() if name.startswith("test") and not name.startswith(BLIND)]
    if spring.has_pressure and roads:
        truth, estimate = (np.concatenate([two[k]["pressure"] for two in roads]) for k in (0, 1))
        static = np.concatenate([log["initialPressure"] for log, _ in roads])
        result["pressure"] = [r_squared(truth, estimate), r_squared(truth - static, estimate - static)]
    if given["split"] and isinstance(spring, Surrogate) and not spring.nominals:
        samples = shuffled([log.given(**Envelope.of(logs, {}).spring.defaults) for log in logs], settings.seed)
        samples = samples[round(_TRAINING * len(samples.force)) : round(_VALIDATION * len(samples.force))]
        static = np.polyval(np.polyfit(samples.inputs[:, PRESSURE], samples.force, 1), samples.inputs[:, PRESSURE])
        result["validation"] = r_squared(samples.force - static, spring.network(samples.inputs)[:, 0] - static)
    return result


def train_trial(given: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Train a policy on the air car with one spring, and give its cost there and on the Modelica spring."""
    from pycosim.control.policy import Policy
    from pycosim.envs.quarter_car import Scenario
    from pycosim.vehicles.on_road import TEST
    from pycosim.workflows.train import train

    env: dict[str, Any] = {"vehicle": str(given["vehicle"]), "road": "iso:C"}
    own: dict[str, Any] = env | ({"spring": str(given["spring"])} if given["spring"] else {})
    changes = {f"env.{key}": value for key, value in (own | {"threads": 1}).items()} | given["changes"]
    train("quickstart", folder / "run", given["seed"], changes)
    policy, seeds = Policy.load(folder / "run"), [(k, TEST) for k in range(given["roads"])]
    real = Scenario(**env)
    (believed,) = Scenario(**own).play([policy], seeds)
    ours, passive = real.play([policy, real.classical("passive")], seeds)
    return {"believed": believed.cost, "real": ours.cost, "passive": passive.cost}
