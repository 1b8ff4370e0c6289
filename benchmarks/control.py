"""Designing and analysing controllers, beside python-control on the same matrices."""

import timeit

import control
import numpy as np

from benchmarks.harness import heading, row
from pycosim.control.catalogue import make_controller
from pycosim.control.cost import WEIGHTS
from pycosim.control.design import optimal
from pycosim.control.design.margins import margins
from pycosim.control.design.problem import Brief
from pycosim.roads import parse_road
from pycosim.vehicles.vehicle import Vehicle

SPECS = ("skyhook", "pid", "lqr", "lqg", "preview", "lqr:rms.travel=8mm,rms.tireLoad=1kN,rms.force=150")


def milliseconds(function):
    return 1e3 * min(timeit.repeat(function, number=1, repeat=5))


def main():
    road, cars = parse_road("iso:B"), [Vehicle.load(name) for name in ("sedan", "air-sedan")]
    heading("Design, with 10 ms of delay", *(f"`{car.name}`, ms" for car in cars))
    for spec in SPECS:
        times = [milliseconds(lambda c=car, s=spec: make_controller(s, c, 0.01, road, 20, delay=0.01)) for car in cars]
        row(f"`{spec}`", *(f"{time:.1f}" for time in times))

    brief = Brief(cars[0], 0.01, road, 20)
    plant, n = brief.plant, brief.plant.size
    law, cost, step = optimal.lqr(plant, WEIGHTS), plant.cost(WEIGHTS), plant.transition
    loop = control.ss(step[:, :n], step[:, [n]], -law.matrix @ plant.sensing(law.signals), 0, 0.01)
    closed = control.ss(plant.closed(law)[0][:-1], step[:, -1:], plant.sensing(list(WEIGHTS)), 0, 0.01)
    shaking, frequencies = np.random.default_rng(0).standard_normal(10_000), np.geomspace(0.01, 314, 4000)
    pairs = {
        "LQR gain; ours also integrates the cost": (
            lambda: optimal.regulator(plant, WEIGHTS),
            lambda: control.dlqr(step[:, :n], step[:, [n]], cost[:n, :n], cost[n, n], cost[:n, [n]]),
        ),
        "Margins from 4,000 frequencies": (
            lambda: margins(plant, law),
            lambda: control.stability_margins(control.frd(loop, frequencies)),
        ),
        "100 s of the linear loop; ours at ten samples a period": (
            lambda: brief.ride.trace(law, WEIGHTS),
            lambda: control.forced_response(closed, inputs=shaking),
        ),
    }
    heading("`sedan`", "pycosim, ms", "python-control", "Ratio")
    for name, functions in pairs.items():
        ours, theirs = map(milliseconds, functions)
        row(name, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x")


if __name__ == "__main__":
    main()
