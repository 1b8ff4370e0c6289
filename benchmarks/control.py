"""Designing and analysing controllers, beside python-control on the same matrices."""

import timeit

import control
import numpy as np

from benchmarks.harness import heading, row
from pycosim.control.catalogue import make_controller
from pycosim.control.controller import LinearController
from pycosim.control.cost import WEIGHTS
from pycosim.control.design import optimal
from pycosim.control.design.margins import margins
from pycosim.control.design.problem import DesignProblem
from pycosim.control.loop import close_loop
from pycosim.vehicles.on_road import TEST, CarOnRoad
from pycosim.vehicles.ports import MASSES
from pycosim.vehicles.vehicle import Vehicle

SPECS = ("skyhook", "pid", "lqr", "lqg", "preview", "lqr:rms.travel=8mm,rms.tireLoad=1kN,rms.force=150")


def milliseconds(function):
    return 1e3 * min(timeit.repeat(function, number=1, repeat=5))


def wheelbase_preview():
    """What each design costs on 32 roads that it has not seen, over the passive car's cost."""
    car, specs = Vehicle.load("full-car"), ("lqr:wheelbase=false", "lqr", "lqg:wheelbase=false", "lqg")
    heading("`full-car` on `iso:B`", *(f"`{spec}`" for spec in specs), "`lqr` is cheaper by")
    for designed, ridden in ((15, 15), (40, 40), (80, 80), (130, 130), (80, 72), (80, 60)):
        problem = DesignProblem(CarOnRoad.checked(car, "iso:B", designed / 3.6))
        laws = [make_controller(spec, problem, prove=False) for spec in ("passive", *specs)]
        results = close_loop(CarOnRoad.checked(car, "iso:B", ridden / 3.6), laws, [(k, TEST) for k in range(32)])
        costs = [result.cost / results[0].cost for result in results[1:]]
        label = f"{ridden} km/h" + (f", designed for {designed}" if designed != ridden else "")
        row(label, *(f"{cost:.3f}" for cost in costs), f"{1 - costs[1] / costs[0]:.0%}")


def main():
    cars = [Vehicle.load(name) for name in ("sedan", "air-sedan")]
    setups = [CarOnRoad.checked(car, "iso:B", 20, delay=0.01) for car in cars]
    heading("Design and proof, with 10 ms of delay", *(f"`{car.name}`, ms" for car in cars))
    row("The linear model, once a ride", *(f"{milliseconds(lambda s=s: DesignProblem(s).model):.1f}" for s in setups))
    problems = [DesignProblem(setup) for setup in setups]
    for spec in SPECS:
        row(f"`{spec}`", *(f"{milliseconds(lambda p=p, s=spec: make_controller(s, p)):.1f}" for p in problems))

    problem = DesignProblem(CarOnRoad.checked(cars[0], "iso:B", 20))
    plant, n = problem.plant, problem.plant.size
    gain, cost, names = optimal.regulator(plant, WEIGHTS)[0], plant.cost(WEIGHTS), [*plant.of(*MASSES), "road"]
    law = LinearController.feedback(0.01, names, gain @ np.linalg.pinv(plant.sensing(names)))
    loop = control.ss(plant.a, plant.b, gain, 0, 0.01)
    closed = control.ss(plant.closed(law)[0][:-1], plant.e, plant.sensing(list(WEIGHTS)), 0, 0.01)
    shaking, frequencies = np.random.default_rng(0).standard_normal(10_000), np.geomspace(0.01, 314, 4000)
    pairs = {
        "LQR gain; ours also integrates the cost": (
            lambda: optimal.regulator(plant, WEIGHTS),
            lambda: control.dlqr(plant.a, plant.b, cost[:n, :n], cost[n, n], cost[:n, [n]]),
        ),
        "Margins from 4,000 frequencies": (
            lambda: margins(plant, law),
            lambda: control.stability_margins(control.frd(loop, frequencies)),
        ),
        "100 s of the linear loop; ours at ten samples a period": (
            lambda: problem.ride.trace(law, WEIGHTS),
            lambda: control.forced_response(closed, inputs=shaking),
        ),
    }
    heading("`sedan`", "pycosim, ms", "python-control", "Ratio")
    for name, functions in pairs.items():
        ours, theirs = map(milliseconds, functions)
        row(name, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x")
    wheelbase_preview()


if __name__ == "__main__":
    main()
