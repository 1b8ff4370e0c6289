"""Time, error and memory of the envs."""

import functools
import tempfile
import time
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
import psutil

import pycosim
from benchmarks.harness import apart, heading, row
from benchmarks.plain import STEPS, PlainEnv, PlainWholeCarEnv
from pycosim.solver.engines.choice import ENGINES
from pycosim.vehicles.vehicle import Vehicle

ID = "pycosim/QuarterCar-v0"
ENVS, MANY_ENVS = 256, 4096
VEHICLES = ("sedan", "air-sedan", "suv")
WHOLE_CARS = ("full-car", "air-full-car")


def _actions(env, steps):
    return np.random.default_rng(0).uniform(-1, 1, (steps, *env.action_space.shape)).astype(np.float32)


def _plain(vehicle):
    car = Vehicle.load(vehicle)
    return functools.partial(PlainWholeCarEnv, car) if vehicle in WHOLE_CARS else functools.partial(PlainEnv, car.fmu)


def episode_time(env, steps=STEPS, resets=True):
    """Microseconds for each step of each env, by default with a reset and a new road."""
    actions = _actions(env, steps)
    start = time.perf_counter()
    if resets:
        env.reset()
    for action in actions:
        env.step(action)
    return (time.perf_counter() - start) / (steps * getattr(env, "num_envs", 1)) * 1e6


def medians(envs, rounds):
    """Take turns, so that a slow spell of the machine falls on all alike."""
    for env in envs:
        env.reset(seed=0)
    times = np.median([[episode_time(env) for env in envs] for _ in range(rounds)], axis=0)
    for env in envs:
        env.close()
    return times.tolist()


def single(vehicle):
    """Ours on each engine, and the plain env."""
    ours = [gymnasium.make(ID, vehicle=vehicle, engine=engine) for engine in ENGINES]
    return medians([*ours, _plain(vehicle)()], 21)


def vector(vehicle):
    """Ours on each engine, many more of ours, and the plain env in SyncVectorEnv and in AsyncVectorEnv."""
    plain = [_plain(vehicle)] * ENVS
    processes = gymnasium.vector.AsyncVectorEnv(plain, context="fork")
    processes.reset(seed=0)
    apart = episode_time(processes, STEPS // 5)
    processes.close()
    ours = [gymnasium.make_vec(ID, ENVS, vehicle=vehicle, engine=engine) for engine in ENGINES]
    ours.append(gymnasium.make_vec(ID, MANY_ENVS, vehicle=vehicle))
    return [*medians([*ours, gymnasium.vector.SyncVectorEnv(plain)], 3), apart]


def whole_cars(vehicle):
    """Ours, and the plain env in SyncVectorEnv and in AsyncVectorEnv. Those take few steps, so are spared the reset."""
    plain, times = [_plain(vehicle)] * ENVS, []
    plain[0]().reset()  # Loads what makes roads here, and not in each process.
    for make in (functools.partial(gymnasium.vector.AsyncVectorEnv, context="fork"), gymnasium.vector.SyncVectorEnv):
        envs = make(plain)
        envs.reset(seed=0)
        episode_time(envs, 5, resets=False)
        times.insert(0, episode_time(envs, 20, resets=False))
        envs.close()
    return [*medians([gymnasium.make_vec(ID, ENVS, vehicle=vehicle)], 7), *times]


def whole_car_rows():
    for vehicle in WHOLE_CARS:
        pycosim.inspect(vehicle)
        (error, _, plain_error), (ours, sync, processes) = apart(errors, vehicle), apart(whole_cars, vehicle)
        peers, ratio = f"{sync:.0f} sync, {processes:.0f} async", f"{min(sync, processes) / ours:.1f}x"
        row(f"{ENVS} `{vehicle}`", f"{ours:.2f}", peers, ratio, f"{error:.0e}", f"{plain_error:.0e}")


def first_use():
    """Seconds from the FMU of a newly edited model to its first step: translating, checking and compiling it."""
    gymnasium.make(ID, vehicle="air-sedan").reset()
    with tempfile.TemporaryDirectory() as folder:
        source, fmu = Path(folder, "Edited.mo"), Path(folder, "Edited.fmu")
        # No cache has seen this number.
        source.write_text(
            f"model Edited extends Suspension.FMUs.AirCar; output Real y = {time.time()}*travel; end Edited;"
        )
        pycosim.build("Edited", [source], fmu)
        start = time.perf_counter()
        env = gymnasium.make(ID, vehicle=fmu)
        env.reset()
        env.step([0])
        return time.perf_counter() - start


def numpy_spring():
    springs = (lambda compression, velocity: 24e3 * compression, None)
    return medians([gymnasium.make_vec(ID, ENVS, spring=spring, threads=1) for spring in springs], 5)


def errors(vehicle):
    """The worst observation's relative RMS error, each engine's and the plain env's, against a tolerance of 1e-10."""

    def episode(env):
        env.reset(seed=0)
        return np.array([env.step(action)[0] for action in _actions(env, STEPS)], float)

    with mock.patch("pycosim.vehicles.vehicle.TOLERANCE", 1e-10):
        converged = episode(gymnasium.make(ID, vehicle=vehicle, engine="fmu"))
    envs = (
        *(gymnasium.make(ID, vehicle=vehicle, engine=engine) for engine in ENGINES),
        _plain(vehicle)(),
    )
    return [max(np.linalg.norm(episode(env) - converged, axis=0) / np.linalg.norm(converged, axis=0)) for env in envs]


def memory(vehicle):
    """kB for each of 2,048 instances, and the growth in MB over the next 10 million steps."""
    process, count = psutil.Process(), 2048

    def resident_after(envs, steps):
        actions = _actions(envs, 8)
        for step in range(steps):
            envs.step(actions[step % 8])
        return process.memory_info().rss

    small = gymnasium.make_vec(ID, 32, vehicle=vehicle)
    small.reset(seed=0)
    empty = resident_after(small, 1)
    envs = gymnasium.make_vec(ID, count, vehicle=vehicle)
    envs.reset(seed=0)
    warm = resident_after(envs, STEPS + 2)
    return (warm - empty) / count / 1e3, (resident_after(envs, -(-10_000_000 // count)) - warm) / 1e6


def main():
    heading("Envs", "pycosim, µs a step", "Plain FMPy", "Ratio", "Error", "Plain FMPy's error")
    for vehicle in VEHICLES:
        pycosim.inspect(vehicle)
        error, binary_error, plain_error = (f"{error:.0e}" for error in apart(errors, vehicle))
        *alone, plain = apart(single, vehicle)
        *together, many, sync, processes = apart(vector, vehicle)
        peers = {1: (f"{plain:.0f}", plain), ENVS: (f"{sync:.0f} sync, {processes:.0f} async", min(sync, processes))}
        for count, ours, note, own_error in (
            (1, alone[0], "", error),
            (ENVS, together[0], "", error),
            (MANY_ENVS, many, "", error),
            (1, alone[1], ', `engine="fmu"`', binary_error),
            (ENVS, together[1], ', `engine="fmu"`', binary_error),
        ):
            shown, best = peers[min(count, ENVS)]
            row(f"{count:,} `{vehicle}`{note}", f"{ours:.2f}", shown, f"{best / ours:.1f}x", own_error, plain_error)
    whole_car_rows()

    heading("First use", "Seconds beyond the FMU's build")
    row("An edited `air-sedan`", f"{apart(first_use):.1f}")

    heading(f"{ENVS} `sedan` on one thread", "NumPy spring, µs a step", "Modelica spring", "Ratio")
    block, native = apart(numpy_spring)
    row("Linear spring", f"{block:.1f}", f"{native:.1f}", f"{block / native:.2f}x")

    heading("Memory", "kB an instance", "Growth over 10 million steps, MB")
    for vehicle in VEHICLES:
        each, growth = apart(memory, vehicle)
        row(f"2,048 `{vehicle}`", f"{each:.0f}", f"{growth:.1f}")


if __name__ == "__main__":
    main()
