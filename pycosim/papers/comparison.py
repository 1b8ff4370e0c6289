"""What the controller studies share: policies trained as trials, rides on unseen roads, and cells with a spread."""

import csv
import math
import time
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.control.controller import Controller
from pycosim.control.cost import rms_of_kind
from pycosim.control.loop import close_loop
from pycosim.control.policy import Policy
from pycosim.learning.recipe import recipe
from pycosim.learning.run_record import RunRecord
from pycosim.metrics.trace import Summary, Trace
from pycosim.report.charts import Chart, Panel, Series, grid
from pycosim.report.corners import by_kind
from pycosim.report.figures import number
from pycosim.report.histories import history_chart
from pycosim.report.page import Section
from pycosim.report.provenance import of_parts
from pycosim.sweeps.runner import TrialResult, portable, results, run_trials
from pycosim.vehicles.on_road import STUDY, CarOnRoad
from pycosim.vehicles.ports import MOTION, REPORTED

FORCE_LIMIT = 8000.0

Runs = Mapping[str, Sequence[TrialResult]]


@dataclass(frozen=True)
class Variant:
    """A recipe with some changes."""

    recipe: str
    seeds: int = 1
    changes: Mapping[str, Any] = field(default_factory=dict)


def train_all(
    variants: Mapping[str, Variant], folder: Path, scheduler: str | None, changes: Mapping[str, Any] = {}
) -> Runs:
    """Each variant's finished runs, one for each seed. `changes` apply to all."""
    trials = {}
    for label, variant in variants.items():
        # With its content among the settings, an edited recipe is trained again.
        content = tomllib.loads(recipe(variant.recipe))
        settings = {"vehicle": portable(content["env"]["vehicle"]), "threads": 1, **variant.changes, **changes}
        for seed in range(variant.seeds):
            trials[f"{label} {seed}"] = {
                "recipe": variant.recipe,
                "content": content,
                "seed": seed,
                "settings": settings,
            }
    outcomes = run_trials(_train, trials, folder / "trials", scheduler)
    results(outcomes)
    return {
        label: [outcomes[f"{label} {seed}"] for seed in range(variant.seeds)] for label, variant in variants.items()
    }


def _train(trial: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    from pycosim.workflows.train import train

    started = time.process_time()
    run = train(trial["recipe"], folder, trial["seed"], trial["settings"])
    return {"seconds": run.seconds, "cpu_seconds": time.process_time() - started, "verdict": run.verdict()}


def policies(runs: Runs) -> dict[str, list[Controller]]:
    return {label: [Policy.load(run.folder) for run in seeds] for label, seeds in runs.items()}


@dataclass(frozen=True)
class Rides:
    """One controller on several samples of a road. If the car failed, there are none and every figure is infinite."""

    summaries: Sequence[Summary] = ()
    trace: Trace | None = None  # Of the first sample.
    cost: float = math.inf  # The car's default cost.

    def pooled(self, figure: Callable[[Summary], float]) -> float:
        return math.sqrt(np.mean([figure(summary) ** 2 for summary in self.summaries] or math.inf))

    def rms(self, name: str) -> float:
        return self.pooled(lambda summary: rms_of_kind(summary.rms, name))

    def peak(self, name: str) -> float:
        return max((summary.peak[name] for summary in self.summaries), default=math.inf)

    def aw(self) -> float:
        return self.pooled(lambda summary: summary.comfort.aw)


RidesByLabel = Mapping[str, Sequence[Rides]]


def ride_all(setup: CarOnRoad, controllers: Mapping[str, Sequence[Controller]], samples: int = 1) -> RidesByLabel:
    """On samples of the road that no training, validation or design has drawn. One at a time, to spare memory."""

    def ride(controller: Controller) -> Rides:
        (result,) = close_loop(setup, [controller], [(0, k, STUDY) for k in range(samples)], record=True)
        if result.failure:
            return Rides()
        kept = setup.vehicle.ports.of(*REPORTED, *MOTION, "valve", "damperCommand")
        first = {name: result.traces[0].signals[name].copy() for name in kept}
        return Rides([trace.summary() for trace in result.traces], Trace(controller.period, first), result.cost)

    return {label: [ride(controller) for controller in seeds] for label, seeds in controllers.items()}


def spread(values: Iterable[float], show: Callable[[float], str] = "{:.3f}".format) -> str:
    """The median, and the range if there are several."""
    ordered = sorted(values)
    middle, low, high = (
        show(x) if math.isfinite(x) else "failed" for x in (float(np.median(ordered)), ordered[0], ordered[-1])
    )
    return f"{middle} ({low} to {high})" if len(ordered) > 1 else middle


def ratios(found: RidesByLabel, label: str, figure: Callable[..., float], *arguments: str) -> list[float]:
    """A figure of each of a controller's seeds, over the passive car's."""
    return [figure(result, *arguments) / figure(found["passive"][0], *arguments) for result in found[label]]


def headlines(figures: Mapping[str, Sequence[float]]) -> Section:
    """Each figure has a value for each seed."""
    rows = [[name, spread(values, number)] for name, values in figures.items()]
    return Section("Main figures", "The median of the seeds, and their range.", [["", "Measured"], *rows])


def histories(found: RidesByLabel, labels: Sequence[str], kinds: Sequence[str], seconds: float) -> Chart:
    """The start of the first road, for the first seed of each controller, with the corners side by side."""
    traces = {
        label: Trace(
            trace.period, {name: rows[: round(seconds / trace.period)] for name, rows in trace.signals.items()}
        )
        for label in labels
        if (trace := found[label][0].trace)
    }
    signals = dict.fromkeys(name for trace in traces.values() for name in trace.signals)
    return history_chart(traces, list(by_kind(signals, kinds).values()))


def training(title: str, runs: Runs) -> Section:
    """The effort that each variant took, and its learning curves."""
    curves = {label: [_curve(run.folder) for run in seeds] for label, seeds in runs.items()}
    rows = [
        [
            label,
            str(len(seeds)),
            f"{curves[label][0][0, -1]:,.0f}",
            *(spread((run.result[key] for run in seeds), "{:,.0f}".format) for key in ("seconds", "cpu_seconds")),
        ]
        for label, seeds in runs.items()
    ]
    panels = [
        Panel(label, [Series("", x / 1e6, y, style="joined dots") for x, y in seeds], "Million steps")
        for label, seeds in curves.items()
    ]
    made = of_parts({label: RunRecord.load(seeds[0].folder).provenance for label, seeds in runs.items()})
    note = "Each run has one thread. A line is one seed's validation cost: minus the mean of its variant's reward."
    table = [["", "Seeds", "Steps", "Time [s]", "Processor time [s]"], *rows]
    return Section(title, note, table, [Chart(grid(panels, 3))], provenance=made)


def _curve(run: Path) -> np.ndarray:
    with (run / "curve.csv").open(newline="") as file:
        points = np.array([[row["step"], row["validation_cost"] or "nan"] for row in csv.DictReader(file)], float)
    return points[~np.isnan(points[:, 1])].T
