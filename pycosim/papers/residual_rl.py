"""The tables and figures of "Prior-Guided Residual Reinforcement Learning for Active Suspension Control"."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from pycosim.control.catalogue import make_controller
from pycosim.control.controller import Controller
from pycosim.control.design.problem import DesignProblem
from pycosim.learning.recipe import Recipe
from pycosim.metrics.trace import Trace
from pycosim.papers.comparison import (
    FORCE_LIMIT,
    Rides,
    RidesByLabel,
    Variant,
    headlines,
    histories,
    policies,
    ratios,
    ride_all,
    spread,
    train_all,
    training,
)
from pycosim.report.charts import Chart
from pycosim.report.figures import number
from pycosim.report.page import Section
from pycosim.vehicles.on_road import CarOnRoad
from pycosim.vehicles.ports import describe
from pycosim.vehicles.vehicle import Vehicle

_TUNED, _PAPERS, _LQR = "residual-td3", "residual-td3-paper", "the paper's LQR"
_VARIANTS = {
    _TUNED: Variant(_TUNED, 3),
    "td3": Variant("td3"),
    _PAPERS: Variant(_PAPERS),
    "without the LSTM": Variant(_TUNED, 1, {"lstm": False}),
    "without residual connections": Variant(_TUNED, 1, {"residual_connections": False}),
    # The whole force is then the residual, so the reward needs the wider scale that td3 has for it.
    "without the prior": Variant(_TUNED, 1, {"prior": "passive", "reward": Recipe.load("td3").env["reward"]}),
}
_QUICK = {"steps": 600, "rounds": 1, "roads": 1, "duration": 1}
_PERIOD, _GAIN = 0.01, "gain:-20300,461,-4440,974"
_TIRE_RATIO = 1.65

_PRINTED_SIGNALS = ("bodyAcceleration", "bodyPosition", "bodyVelocity")
#: Tables 4 and 5: the RMS of those signals, in SI.
_PRINTED = {
    "B": {
        "passive": (1.5339, 0.0053, 0.0453),
        _LQR: (1.3256, 0.0050, 0.0254),
        "td3": (1.2846, 0.0047, 0.0209),
        _PAPERS: (1.0994, 0.0046, 0.0179),
    },
    "E": {
        "passive": (3.2655, 0.0239, 0.1485),
        _LQR: (2.8384, 0.0148, 0.0720),
        "td3": (2.7677, 0.0147, 0.0507),
        _PAPERS: (2.2336, 0.0136, 0.0472),
    },
}
#: Each class's speed in km/h, and its table and figures.
_CASES = {"B": (80, "Table 4", "Figures 6 to 10"), "E": (15, "Table 5", "Figures 11 to 15")}


def run(folder: Path, quick: bool = False, scheduler: str | None = None) -> list[Section]:
    variants = {label: replace(variant, seeds=1) for label, variant in _VARIANTS.items()} if quick else _VARIANTS
    runs = train_all(variants, folder, scheduler, _QUICK if quick else {})
    trained, sedan = policies(runs), Vehicle.load("sedan", {"tireLiftOff": False})
    tables, figures, leading = [], [], dict[str, list[float]]()
    duration, samples = (8, 1) if quick else (60, 8)
    for grade, (speed, table, pictures) in _CASES.items():
        setup = CarOnRoad.checked(
            sedan, f"filtered:{grade}", speed / 3.6, duration=duration, period=_PERIOD, force_limit=FORCE_LIMIT
        )
        controllers = _designed(setup) | trained
        found, place = ride_all(setup, controllers, samples), f"class {grade} at {speed} km/h"
        tables.append(_table(f"{table}: {place}", setup, found, _PRINTED[grade]))
        figures.append(Section(f"{pictures}: {place}", charts=[_figures(found, controllers[_LQR][0])]))
        leading |= {
            f"{describe(name).label} over passive, class {grade}": ratios(found, _TUNED, Rides.rms, name)
            for name in (*_PRINTED_SIGNALS, "tireDeflection")
        }
    # On class E the linear tire pulls on the road, even when passive.
    setup = setup.changed({"tireLiftOff": True})
    tables.append(_table("Table 5 with a tire that can lift off", setup, ride_all(setup, controllers, samples), {}))
    leading["Training time [s]"] = [outcome.result["seconds"] for outcome in runs[_TUNED]]
    return [headlines(leading), *tables, training("Figure 5: training", runs), *figures]


def _designed(setup: CarOnRoad) -> dict[str, list[Controller]]:
    problem = DesignProblem(setup)
    passive, sample = problem.passive, problem.ride
    tire = sample.trace(None, ["tireDeflection"]).rms(["tireDeflection"])["tireDeflection"]
    # Next to nothing but the acceleration counts, within the road holding that the policy is allowed.
    best = f"lqr:rms.tireDeflection={_TIRE_RATIO * tire},travel=1,force=1e-10"
    others = {_LQR: _GAIN, "best LQR": best, "preview": "preview"}
    # The tables show what each design gains and pays, also where it costs more than the passive car in all.
    designs = {label: [make_controller(spec, problem, prove=False)] for label, spec in others.items()}
    return {"passive": [passive], **designs}


def _table(
    title: str, setup: CarOnRoad, found: RidesByLabel, printed: dict[str, tuple[float, float, float]]
) -> Section:
    names, passive = (*_PRINTED_SIGNALS, "travel", "tireDeflection"), found["passive"][0]

    def absolute(name: str, value: float) -> str:
        return f"{number(describe(name).shown_factor * value)} {describe(name).shown_unit}"

    def off_ground(result: Rides) -> float:
        times = [summary.contact.time_off_ground or 0 for summary in result.summaries]
        return float(np.mean(times or np.inf)) / setup.duration

    rows = [["", *(describe(name).label for name in names), "Force [N]", "Tire unloaded"]]
    for label, seeds in found.items():
        if label == "passive":
            ours = [absolute(name, passive.rms(name)) for name in names]
        else:
            ours = [spread(ratios(found, label, Rides.rms, name)) for name in names]
        force = spread((result.rms("force") for result in seeds), number)
        rows.append([label, *ours, force, spread(map(off_ground, seeds), "{:.1%}".format)])
        if label in printed:
            theirs = [
                absolute(name, value) if label == "passive" else f"{value / base:.3f}"
                for name, value, base in zip(_PRINTED_SIGNALS, printed[label], printed["passive"], strict=True)
            ]
            rows.append([f"{label}, as printed", *theirs, "", "", "", ""])
    note = (
        f"RMS values as ratios to passive, simulated on {len(passive.summaries)} x {setup.duration:g} s of unseen "
        "road. With three seeds: the median, and the range. Other policies have one. Rows 'without' are ablations of "
        "residual-td3."
    )
    return Section(title, note, rows)


def _figures(found: RidesByLabel, prior: Controller) -> Chart:
    """The paper plots the learned part of the force, which is what the prior did not command."""
    shown = {label: found[label] for label in ("passive", _LQR, "td3", _PAPERS, _TUNED)}
    for label in (_PAPERS, _TUNED):
        if trace := found[label][0].trace:
            readings = np.column_stack([trace.signals[name][:, 0] for name in prior.signals])
            residual = trace.signals["force"] - prior.act(readings, np.empty((len(readings), 0)))
            shown[label] = [Rides(trace=Trace(trace.period, {**trace.signals, "Residual force": residual}))]
    return histories(shown, list(shown), (*_PRINTED_SIGNALS, "tireDeflection", "Residual force", "road"), 3)
