"""pycosim study air-spring: the paper's Tables 2 to 5 on the virtual rig, and what they leave out."""

import timeit
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pycosim import compiler
from pycosim.errors import SimulationError
from pycosim.fmi.archive import Fmu
from pycosim.papers.spring_trials import BLIND, fit_trial, load_logs, train_trial, write_logs
from pycosim.report.page import Section
from pycosim.report.provenance import of_parts, provenance
from pycosim.rigs.logs import RigLog
from pycosim.rigs.response import Score, respond
from pycosim.surrogates.catalogue import fit_model
from pycosim.surrogates.settings import MODELS, Settings
from pycosim.sweeps.runner import portable, results, run_trials
from pycosim.vehicles.parts.fitted import INPUTS, Surrogate, load_spring
from pycosim.workflows.ride import ride

# The printed values. Coefficients are in N, mm and mm/s, and the two R² are of validation and test.
_EQUATIONS = {
    "quadratic": {"1": 174, "x": 27.2411, "v": 0.1495, "x x": -0.2843, "v v": -0.0027, "x v": 0.0},
    "berg": {"1": -14.37, "x": 33.74, "x x": 0.2, "sgn": 9.94, "v sgn": 0.17, "v v sgn": 0.02},
}
_TABLE_3 = {"test-02": 0.9995, "test-07": 0.9997, "test-09": 0.9997, "test-16": 0.9879, "test-19": 0.9852}
_TABLE_4 = {
    "pehn": ("0.9940 ± 0.0004", "0.9992 ± 0.0003"),
    "pehn, 1% noise": ("0.9942 ± 0.0013", "0.9989 ± 0.0005"),
    "pehn, 3% noise": ("0.9932 ± 0.0014", "0.9978 ± 0.0019"),
    "pehn, 5% noise": ("0.9905 ± 0.0034", "0.9956 ± 0.0034"),
}
_TABLE_5 = {
    "polynomial": ("0.9137", "0.9748"),
    "fnn": ("0.9824 ± 0.0004", "0.9873 ± 0.0005"),
    "pinn": ("0.9774 ± 0.0038", "0.9837 ± 0.0011"),
    "pehn, n = 1": _TABLE_4["pehn"],
    "pehn": ("", ""),
    "dynamic": ("", ""),
}
_VARIANTS: dict[str, dict[str, float]] = {"n = 1": {"exponent": 1.0}} | {
    f"{n}% noise": {"noise": n / 100} for n in (1, 3, 5)
}
_KINDS = {"Sine": (BLIND,), "Random": ("test-1", "test-2"), "Switching": ("switch",), "Full stroke": ("stroke",)}
_IN_THE_LOOP = ("dynamic", "pehn")

Result = Mapping[str, Any]


def run(folder: Path, quick: bool, scheduler: str | None) -> list[Section]:
    logs = write_logs(folder / "logs", quick)
    fmu = compiler.cached_fmu(compiler.Model.of("Suspension.FMUs.AirSpring"))

    def trial(label: str, data: str, seed: int = 0) -> dict[str, Any]:
        model, _, variant = label.partition(", ")
        settings = {"model": model, "seed": seed, "effort": 0.01 if quick else 1.0, **_VARIANTS.get(variant, {})}
        unseen = logs["other-unseen" if data == "other" else "unseen"]
        own = {"fmu": fmu} if model == "modelica" else {}
        return {"settings": settings, "logs": logs[data], "unseen": unseen, "split": data == "paper", **own}

    seeds = {label: range(1 if quick or label == "dynamic" else 5) for label in _TABLE_5 | _TABLE_4}
    trials = {f"paper {label} {seed}": trial(label, "paper", seed) for label, own in seeds.items() for seed in own}
    trials |= {f"all {model}": trial(model, "all") for model in MODELS}
    trials |= {f"other {model}": trial(model, "other") for model in _IN_THE_LOOP}
    outcomes = run_trials(fit_trial, trials, folder / "fits", scheduler)
    found = results(outcomes)
    repeats = {label: [found[f"paper {label} {seed}"] for seed in own] for label, own in seeds.items()}
    springs = {model: outcomes[f"all {model}"].folder for model in MODELS}
    by_name = {log.name: log for log in load_logs(logs["paper"])}
    return [
        replace(_equations(by_name["test-02-open"]), provenance=of_parts({"rig": provenance(Fmu.open(fmu))})),
        _table_3(by_name),
        _r2_table("Table 4: noise on P0 and V0", _TABLE_4, repeats),
        _r2_table("Table 5: the models", _TABLE_5, repeats),
        _ranking({model: found[f"all {model}"] for model in MODELS}, springs, 1.0 if quick else 30.0),
        _by_run("Error on each unseen run", {model: found[f"all {model}"] for model in MODELS}),
        _by_run("Other physics: Bouc-Wen hysteresis", {model: found[f"other {model}"] for model in _IN_THE_LOOP}),
        _transfer(folder, springs, quick, scheduler),
    ]


def _equations(log: RigLog) -> Section:
    rows = [["Model", "Term", "Printed", "Ours"]]
    for model, printed in _EQUATIONS.items():
        ours = dict(fit_model([log], Settings(model)).details)
        ours["1"] -= log.at_rest("force")
        for term, value in printed.items():
            millimetres = 1e-3 ** sum(name in ("x", "v") for name in term.split())
            rows.append([model, term, f"{value:g}", f"{ours[term] * millimetres:.4f}"])
    note = "At 0.288 MPa, 20 mm and 0.4 Hz with the valve open, in N, mm and mm/s, less the static load."
    return Section("Table 2 and equation 9: coefficients", note, rows)


def _table_3(logs: Mapping[str, RigLog]) -> Section:
    rows = [["Run", "Printed R²", "Ours"]]
    for name, printed in _TABLE_3.items():
        log = logs[f"{name}-open"]
        score = Score.of(log, respond(fit_model([log], Settings("quadratic-reduced")), log))
        rows.append([log.name, f"{printed:.4f}", f"{score.r2:.4f}"])
    return Section("Table 3: quadratic-reduced", "Fitted to each run by itself, and scored on that run.", rows)


def _r2_table(title: str, printed: Mapping[str, Sequence[str]], repeats: Mapping[str, Sequence[Result]]) -> Section:
    def spread(values: Sequence[float]) -> str:
        return f"{np.mean(values):.5f}" + f" ± {np.std(values):.5f}" * (len(values) > 1) if values else ""

    rows = [["Model", "Printed validation R²", "Ours", "Printed test R²", "Ours", "Pressure R²", "Less static"]]
    for label, (validation, test) in printed.items():
        own = repeats[label]
        blind = [np.mean([s["r2"] for name, s in r["scores"].items() if name.startswith(BLIND)]) for r in own]
        pressures = [spread([r["pressure"][k] for r in own if "pressure" in r]) for k in (0, 1)]
        shuffled = spread([r["validation"] for r in own if "validation" in r])
        rows.append([label, validation, shuffled, test, spread(blind), *pressures])
    note = (
        "Fitted to the paper's runs but test 8, which is the test; mean and standard deviation over seeds. Validation "
        "is a shuffled tenth of the fitted runs, as in the paper. Force R² leave out the static load. Pressure R² is "
        "pooled over unseen random runs at five pressures, with and without the static pressure."
    )
    return Section(title, note, rows)


def _ranking(found: Mapping[str, Result], springs: Mapping[str, Path], duration: float) -> Section:
    def acceleration(spring: Path | None) -> np.ndarray:
        passive = ride("air-sedan", "iso:C", controllers=["passive"], spring=spring, duration=duration)
        return passive.traces["passive"].signals["bodyAcceleration"]

    truth, rows = acceleration(None), []
    for model, result in found.items():
        kinds = [[s for name, s in result["scores"].items() if name.startswith(start)] for start in _KINDS.values()]
        errors = [np.sqrt(np.mean([s["rms"] ** 2 for s in kind])) for kind in kinds]
        loop = np.median([abs(s["loop_error"]) for s in result["scores"].values()])
        try:
            in_car = f"{np.linalg.norm(acceleration(springs[model]) - truth) / np.linalg.norm(truth):.2%}"
        except SimulationError:
            in_car = "fails"
        cells = [model, *(f"{error:.1f}" for error in errors), f"{loop:.1%}", in_car, _cost(springs[model])]
        rows.append((np.mean(np.log(errors)), cells))
    header = ["Model", *(f"{kind} [N]" for kind in _KINDS), "Loop area", "In the car", "One evaluation [µs]"]
    note = (
        "Fitted to all standard runs but test 8. RMS force errors and the median error of the loop area are on unseen "
        "runs. In the car is the relative RMS error of body acceleration in air-sedan on class C. The logs come from "
        "the very model that `modelica` calibrates, and `dynamic` shares its gas laws."
    )
    return Section("The ranking", note, [header, *(cells for _, cells in sorted(rows))])


def _cost(folder: Path) -> str:
    if not isinstance(spring := load_spring(folder), Surrogate):
        return ""
    inputs = np.zeros((256, len(INPUTS) + len(spring.nominals)))
    low, high = np.transpose([spring.ranges[name] for name in INPUTS])
    inputs[:, : len(INPUTS)] = np.random.default_rng(0).uniform(low, high, (len(inputs), len(INPUTS)))
    return f"{min(timeit.repeat(lambda: spring.graph(inputs), number=1, repeat=30)) / len(inputs) * 1e6:.2f}"


def _by_run(title: str, found: Mapping[str, Result]) -> Section:
    runs = next(iter(found.values()))["scores"]
    rows = [[name, *(f"{result['scores'][name]['rms']:.1f}" for result in found.values())] for name in runs]
    return Section(title, "RMS force error in N.", [["Run", *found], *rows])


def _transfer(folder: Path, springs: Mapping[str, Path], quick: bool, scheduler: str | None) -> Section:
    changes = {"ppo.steps": 512, "ppo.envs": 8, "env.duration": 1, "validation.rounds": 1} if quick else {}
    common = {"vehicle": portable("air-sedan"), "changes": changes, "seed": 0, "roads": 2 if quick else 32}
    chosen = {"Modelica": None} | {model: springs[model] for model in _IN_THE_LOOP}
    trials = {name: common | {"spring": spring} for name, spring in chosen.items()}
    rows = [["Spring in training", "Cost with that spring", "Cost with the Modelica spring", "Of passive"]]
    for name, costs in results(run_trials(train_trial, trials, folder / "policies", scheduler)).items():
        rows.append(
            [name, f"{costs['believed']:.3f}", f"{costs['real']:.3f}", f"{costs['real'] / costs['passive']:.1%}"]
        )
    note = "The quickstart recipe on air-sedan and class C, with one seed, scored on unseen roads."
    return Section("Training with a surrogate in the loop", note, rows)
