"""Drive a controller in closed loop, and record the ride."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pycosim.control.controller import Controller
from pycosim.control.cost import cost_of
from pycosim.envs.quarter_car import Scenario
from pycosim.envs.spec import Prepare
from pycosim.errors import InputError, SimulationError, check_known
from pycosim.metrics.trace import Trace
from pycosim.tables.units import Quantity
from pycosim.vehicles.sensors import Sensors
from pycosim.vehicles.vehicle import Vehicle

#: The last word of a seed. An env's seeds have one word, so training never sees these roads.
RIDE, VALIDATION, TEST, STUDY = 1, 2, 3, 4

MAX_SAMPLES = 15_000_000
_SAMPLE_INTERVAL = 0.001
_RUNAWAY_TRAVEL = 10.0


def rollout(
    vehicle: Vehicle,
    controller: Controller,
    steps: int,
    prepare: Prepare,
    seeds: Sequence[Sequence[int]],
    *,
    force_limit: float = math.inf,
    noise: Mapping[str, Quantity] = {},
    delay: Quantity = 0.0,
    threads: int | None = None,
    isolated: bool = False,
) -> list[Trace]:
    """One car and one trace for each seed. The same seed gives every controller the same road."""
    cars, randoms = len(seeds), [np.random.default_rng(seed) for seed in seeds]
    samples = max(2, math.ceil(controller.period / _SAMPLE_INTERVAL - 1e-9))
    if steps * samples * cars > MAX_SAMPLES:
        longest = MAX_SAMPLES / samples / cars * controller.period
        raise InputError(
            f"The ride lasts {steps * controller.period:,.0f} s, and the limit is {longest:,.0f} s. Shorten it."
        )
    for name in controller.commands:
        check_known("command", name, vehicle.commands)

    with vehicle.batch(cars, controller.period / samples, samples, threads, isolated) as batch:
        sensors = Sensors(batch, controller.period, noise, delay, controller.signals)
        for lane, random in enumerate(randoms):
            prepare(batch, lane, random)
        batch.reset()
        batch.raise_failure()
        sensors.reset(np.arange(cars), randoms)
        read = np.array([sensors.column[name] for name in controller.signals], int)
        written = np.array([batch.input_column[name] for name in controller.commands], int)
        force, travel = batch.inputs[:, batch.input_column["force"]], batch.outputs[:, batch.column["travel"]]
        memory, record = np.zeros((cars, controller.memory_size)), np.empty((steps, *batch.samples.shape))
        for step in range(steps):
            batch.inputs[:, written] = controller.act(sensors.readings.take(read, axis=1), memory)
            if force_limit < math.inf:
                force.clip(-force_limit, force_limit, force)
            if batch.advance():
                batch.raise_failure()
            if (step % 16 == 0 or step == steps - 1) and np.abs(travel).max() > _RUNAWAY_TRAVEL:
                raise SimulationError(
                    f"The loop is unstable: the travel passed {_RUNAWAY_TRAVEL:g} m by t = {batch.time[0]:.3g} s. "
                    "Lower the gains, the period or the delay."
                )
            sensors.update()
            record[step] = batch.samples
    return [
        Trace(controller.period, {name: record[:, lane, :, batch.column[name]] for name in vehicle.signals})
        for lane in range(cars)
    ]


@dataclass(frozen=True)
class Score:
    """The cost is minus the mean reward. The others are totals over all episodes."""

    cost: float
    bump_stop_hits: int
    time_off_ground: float


def score(scenario: Scenario, controller: Controller, seeds: Sequence[Sequence[int]]) -> Score:
    """Ride an episode for each seed. If a car fails, the cost is infinite."""
    task = scenario.task
    try:
        traces = rollout(
            scenario.vehicle,
            controller,
            task.steps,
            scenario.prepare,
            seeds,
            force_limit=scenario.force_limit,
            noise=task.noise,
            delay=task.delay,
            threads=scenario.settings.threads,
            isolated=scenario.settings.isolated,
        )
    except SimulationError:
        return Score(math.inf, 0, 0.0)
    if isinstance(task.reward, Mapping):
        cost = sum(cost_of(trace.rms(task.reward), task.reward) for trace in traces) / len(traces)
    else:
        # A function may read what only an env works out, such as the residual force.
        cost = scenario.cost(controller, seeds)
    contacts = [trace.contact() for trace in traces]
    return Score(
        cost,
        sum(contact.bump_stop_hits or 0 for contact in contacts),
        sum(contact.time_off_ground or 0.0 for contact in contacts),
    )
