"""The tables of "A new approach to controlling an active suspension system based on reinforcement learning"."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from pycosim.control.controller import Controller, LinearController
from pycosim.control.design.linear_ride import LinearRide
from pycosim.control.design.problem import DesignProblem
from pycosim.control.laws.linear import pid_law
from pycosim.metrics.comfort import comfort_band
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
from pycosim.report.charts import Chart, Panel, Series, grid
from pycosim.report.figures import number
from pycosim.report.page import Section
from pycosim.roads.shapes import Square
from pycosim.vehicles.on_road import CarOnRoad
from pycosim.vehicles.ports import STATES
from pycosim.vehicles.vehicle import Vehicle

_VARIANTS = {"ppo": Variant("ppo", 3), "ppo-paper": Variant("ppo-paper", 5)}
_REWARD_TRAINING = {"road": "square", "speed": 20, "roads": 1, "steps": 1_000_000}
_QUICK = {"steps": 1024, "envs": 16, "rounds": 1, "roads": 1, "duration": 0.2}
_QUICK_REWARDS = (1, 12, 13)
_PERIOD, _SPEED, _TRAVEL = 0.002, 20.0, 0.14
_ACCELERATION = "bodyAcceleration"

#: Table 8: RMS acceleration in m/s2, and by how many cm the body's highest and lowest points pass the road's.
_PRINTED = {
    "passive": (1.172, 0.48, -0.483),
    "reward 1": (1.173, 0.49, -0.49),
    "reward 2": (1.020, 0.15, -0.22),
    "reward 3": (0.922, 0.10, -0.20),
    "reward 4": (0.930, 0.05, -0.06),
    "reward 5": (0.759, 0.13, -0.09),
    "reward 6": (0.180, -0.53, 0.13),
    "reward 7": (0.804, 0.01, -0.01),
    "reward 8": (0.212, -0.01, 0.12),
    "reward 9": (0.225, 0.02, -0.01),
    "reward 10": (0.228, 0.06, -0.03),
    "reward 11": (0.483, 0.08, -0.05),
    "reward 12": (0.228, 0.08, -0.01),
    "reward 13": (0.250, 0.04, -0.01),
}
_PRINTED_STEP = 0.8  # In cm: the height of road that those figures fit.


def run(folder: Path, quick: bool = False, scheduler: str | None = None) -> list[Section]:
    variants = {label: replace(variant, seeds=1) for label, variant in _VARIANTS.items()} if quick else _VARIANTS
    rewards = {
        f"reward {k}": Variant("ppo", 1, {"reward": f"ppo:{k}", **_REWARD_TRAINING})
        for k in (_QUICK_REWARDS if quick else range(1, 14))
    }
    runs = train_all(variants | rewards, folder, scheduler, _QUICK if quick else {})
    trained, compact = policies(runs), Vehicle.load("compact", {"tireLiftOff": False})

    def on(road: str, duration: float) -> CarOnRoad:
        return CarOnRoad.checked(compact, road, _SPEED, duration=duration, period=_PERIOD, force_limit=FORCE_LIMIT)

    square = on("square", 1.5 if quick else 15)
    rivals = _rivals(square, 10 if quick else 200)
    found = ride_all(square, rivals | trained)
    main = {label: seeds for label, seeds in (rivals | trained).items() if label not in rewards}
    # The car is linear, so the classes differ only where a policy or the force limit is not.
    classes = {grade: ride_all(on(f"iso:{grade}", 1 if quick else 30), main, 1 if quick else 8) for grade in "ABCDEF"}
    leading = {
        "RMS acceleration over passive, square road": ratios(found, "ppo", Rides.rms, _ACCELERATION),
        "Peak acceleration over passive, square road": ratios(found, "ppo", Rides.peak, _ACCELERATION),
        "RMS acceleration over passive, class D": ratios(classes["D"], "ppo", Rides.rms, _ACCELERATION),
        "Peak travel, square road [mm]": [1e3 * result.peak("travel") for result in found["ppo"]],
        "Training time of ppo [s]": [outcome.result["seconds"] for outcome in runs["ppo"]],
        "Training time of ppo-paper [s]": [outcome.result["seconds"] for outcome in runs["ppo-paper"]],
    }
    shown, signals = ["passive", *variants], (_ACCELERATION, "bodyPosition", "travel", "force", "road")
    return [
        headlines(leading),
        _table_6({label: found[label] for label in main}),
        _table_8({label: found[label] for label in ("passive", *rewards)}),
        _table_10(found, classes["D"]),
        _classes(classes, shown),
        Section("Figures 11 and 12: the square road", charts=[histories(found, shown, signals, 4.5)]),
        Section("Figure 15: class D", charts=[histories(classes["D"], shown, signals, 4.5)]),
        training("Figure 16: training", {label: runs[label] for label in variants}),
    ]


def _rivals(square: CarOnRoad, evaluations: int) -> dict[str, list[Controller]]:
    """Beside passive, the PID and the gain with the least acceleration on the square road, within the travel limit."""
    from scipy import optimize

    plant = DesignProblem(square).plant
    ride = LinearRide(plant, square.heights((0,)), square.duration)

    def best(law: Callable[[np.ndarray], LinearController], start: list[float]) -> Controller:
        def cost(x: np.ndarray) -> float:
            controller = law(x)
            if not plant.is_stable(controller):
                return math.inf
            trace = ride.trace(controller, (_ACCELERATION, "travel"))
            peaks = [np.abs(trace.signals[name]).max() for name in ("travel", "force")]
            excess = np.maximum(np.divide(peaks, (_TRAVEL, square.force_limit)) - 1, 0).sum()
            return math.log(trace.rms([_ACCELERATION])[_ACCELERATION]) + 10 * excess

        # A fresh simplex gets past the kink at the limit.
        for _ in range(3):
            simplex = start + 0.5 * np.eye(len(start) + 1, len(start))
            options = {"maxfev": evaluations, "initial_simplex": simplex, "xatol": 1e-3}
            start = optimize.minimize(cost, start, method="Nelder-Mead", options=options).x
        return law(np.array(start))

    sizes = np.array([1e4, 1e3, 1e4, 1e3])
    return {
        "passive": [LinearController.feedback(_PERIOD, (), ())],
        "tuned PID": [best(lambda x: pid_law(_PERIOD, np.sinh(x) * [1e3, 1e4, 10]), [2, 0, 0])],
        "tuned gain": [best(lambda x: LinearController.feedback(_PERIOD, STATES, x * sizes), [-3, 2, 0, 1])],
    }


def _table_6(found: RidesByLabel) -> Section:
    def cells(label: str, name: str, scale: float) -> list[str]:
        cut = spread((1 - ratio for ratio in ratios(found, label, Rides.peak, name)), "{:.1%}".format)
        return [spread((scale * result.peak(name) for result in found[label]), number), cut]

    def peaks(label: str, name: str, scale: float) -> str:
        return spread((scale * result.peak(name) for result in found[label]), number)

    rows = [
        [
            label,
            *cells(label, _ACCELERATION, 1),
            *cells(label, "bodyPosition", 1e3),
            *(peaks(label, name, 1e3) for name in ("wheelPosition", "travel", "tireDeflection")),
            peaks(label, "force", 1),
        ]
        for label in found
    ]
    header = ["", "Acceleration [m/s²]", "Reduction", "Body [mm]", "Reduction", "Wheel [mm]", "Travel [mm]"]
    printed = [
        ["passive, as printed", "7.97", "", "12.8", "", "11.9", "", "", ""],
        ["PPO, as printed", "3.72", "53.2%", "8.2", "35.6%", "", "", "", ""],
    ]
    note = "Peak values on the square road of 80 mm, simulated. The printed displacements fit a road of 8 mm."
    return Section("Table 6: the square road", note, [[*header, "Tire [mm]", "Force [N]"], *rows, *printed])


def _table_8(found: RidesByLabel) -> Section:
    rows, height = [], float(Square().height)
    for label, (result,) in found.items():
        rms, above, below = _PRINTED[label]
        body = result.trace.signals["bodyPosition"] / height if result.trace else np.array(np.nan)
        rows.append(
            [
                label,
                spread(ratios(found, label, Rides.rms, _ACCELERATION)),
                f"{rms / _PRINTED['passive'][0]:.3f}",
                spread(ratios(found, label, Rides.aw)),
                spread([body.max() - 1], "{:+.0%}".format),
                f"{above / _PRINTED_STEP:+.0%}",
                spread([body.min()], "{:+.0%}".format),
                f"{below / _PRINTED_STEP:+.0%}",
                spread([1e3 * result.peak("travel")], number),
                spread(ratios(found, label, Rides.rms, "tireDeflection")),
            ]
        )
    header = ["", "RMS", "printed", "Weighted", "Highest", "printed", "Lowest", "printed", "Peak travel [mm]", "Tire"]
    note = (
        "Recipe ppo with each reward, trained on the square road for one seed and fewer steps. Accelerations and the "
        "tire's deflection are RMS ratios to passive. The body's highest and lowest points are beyond the road's, as "
        "shares of the step."
    )
    return Section("Table 8: the rewards", note, [header, *rows])


def _table_10(square: RidesByLabel, rough: RidesByLabel) -> Section:
    rows = [
        [
            label,
            spread(ratios(square, label, Rides.rms, _ACCELERATION)),
            spread(ratios(square, label, Rides.aw)),
            spread(ratios(square, label, Rides.rms, "tireDeflection")),
            spread(ratios(rough, label, Rides.rms, _ACCELERATION)),
            spread((result.aw() for result in seeds), number),
            comfort_band(float(np.median([result.aw() for result in seeds]))),
        ]
        for label, seeds in rough.items()
    ]
    header = ["", "Square: RMS", "weighted", "tire", "Class D: RMS", "weighted [m/s²]", "Comfort on class D"]
    note = (
        "Ratios to passive, unless a unit is given. The paper prints 0.195 on the square road and 0.375 on class D, "
        "and quotes its rivals from other vehicles. Ours are tuned on the square road, for the least acceleration "
        f"within {1e3 * _TRAVEL:g} mm of travel."
    )
    return Section("Table 10: other controllers", note, [header, *rows])


def _classes(classes: Mapping[str, RidesByLabel], shown: list[str]) -> Section:
    names = (_ACCELERATION, "travel", "tireDeflection")
    rows = [
        [
            f"{label}, class {grade}",
            spread((result.rms(_ACCELERATION) for result in found[label]), number),
            *(spread(ratios(found, label, Rides.rms, name)) for name in names),
            spread(ratios(found, label, Rides.aw)),
            spread((result.rms("force") for result in found[label]), number),
        ]
        for label in shown
        for grade, found in classes.items()
    ]
    panels = []
    for grade, found in classes.items():
        series = []
        for k, label in enumerate(shown):
            if trace := found[label][0].trace:
                body = 1e3 * trace.signals["bodyPosition"][: round(8 / trace.period), 0]
                series.append(Series(label, trace.period * np.arange(len(body)), body, k))
        panels.append(Panel(f"Class {grade}: body position [mm]", series, "Time [s]"))
    header = ["", "RMS [m/s²]", "Acceleration", "Travel", "Tire deflection", "Weighted", "Force [N]"]
    note = "RMS values at 20 m/s on unseen roads, as ratios to passive unless a unit is given."
    return Section("Figure 14: classes A to F", note, [header, *rows], [Chart(grid(panels, 3), share_x=True)])
