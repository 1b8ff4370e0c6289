"""Time, error and memory of the envs."""

import functools
import time
from unittest import mock

import gymnasium
import numpy as np
import psutil

import pycosim
from benchmarks.harness import apart, heading, row
from benchmarks.plain import STEPS, PlainEnv
from pycosim.vehicles.vehicle import Vehicle

ID = "pycosim/QuarterCar-v0"
ENVS = 256
VEHICLES = ("sedan", "air-sedan")


def _actions(*shape):
    return np.random.default_rng(0).uniform(-1, 1, (*shape, 1)).astype(np.float32)


def episode_time(env, steps=STEPS):
    """Microseconds for each step of each env, with a reset and a new road."""
    count = getattr(env, "num_envs", None)
    actions = _actions(steps, count) if count else _actions(steps)
    start = time.perf_counter()
    env.reset()
    for action in actions:
        env.step(action)
    return (time.perf_counter() - start) / (steps * (count or 1)) * 1e6


def medians(envs, rounds):
    """Take turns, so that a slow spell of the machine falls on all alike."""
    for env in envs:
        env.reset(seed=0)
    times = np.median([[episode_time(env) for env in envs] for _ in range(rounds)], axis=0)
    for env in envs:
        env.close()
    return times.tolist()


def single(vehicle):
    return medians([gymnasium.make(ID, vehicle=vehicle), PlainEnv(Vehicle.load(vehicle).fmu)], 21)


def vector(vehicle):
    """Ours, and the plain env in SyncVectorEnv and in AsyncVectorEnv."""
    plain = [functools.partial(PlainEnv, Vehicle.load(vehicle).fmu)] * ENVS
    processes = gymnasium.vector.AsyncVectorEnv(plain, context="fork")
    processes.reset(seed=0)
    apart = episode_time(processes, STEPS // 5)
    processes.close()
    return [*medians([gymnasium.make_vec(ID, ENVS, vehicle=vehicle), gymnasium.vector.SyncVectorEnv(plain)], 3), apart]


def numpy_spring():
    springs = (lambda compression, velocity: 24e3 * compression, None)
    return medians([gymnasium.make_vec(ID, ENVS, spring=spring, threads=1) for spring in springs], 5)


def errors(vehicle):
    """The worst observation's relative RMS error, ours and the plain env's, against a tolerance of 1e-10."""

    def episode(env):
        env.reset(seed=0)
        return np.array([env.step(action)[0] for action in _actions(STEPS)], float)

    with mock.patch("pycosim.vehicles.vehicle.TOLERANCE", 1e-10):
        converged = episode(gymnasium.make(ID, vehicle=vehicle))
    envs = gymnasium.make(ID, vehicle=vehicle), PlainEnv(Vehicle.load(vehicle).fmu)
    return [max(np.linalg.norm(episode(env) - converged, axis=0) / np.linalg.norm(converged, axis=0)) for env in envs]


def memory(vehicle):
    """kB for each of 2,048 instances, and the growth in MB over the next 10 million steps."""
    process, count, actions = psutil.Process(), 2048, _actions(8, 2048)

    def resident_after(envs, steps):
        for step in range(steps):
            envs.step(actions[step % 8, : envs.num_envs])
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
        accuracy = [f"{error:.0e}" for error in apart(errors, vehicle)]
        ours, plain = apart(single, vehicle)
        row(f"1 `{vehicle}`", f"{ours:.1f}", f"{plain:.0f}", f"{plain / ours:.1f}x", *accuracy)
        ours, sync, processes = apart(vector, vehicle)
        peers = f"{sync:.0f} sync, {processes:.0f} async"
        row(f"{ENVS} `{vehicle}`", f"{ours:.2f}", peers, f"{min(sync, processes) / ours:.1f}x", *accuracy)

    heading(f"{ENVS} `sedan` on one thread", "NumPy spring, µs a step", "Modelica spring", "Ratio")
    block, native = apart(numpy_spring)
    row("Linear spring", f"{block:.1f}", f"{native:.1f}", f"{block / native:.2f}x")

    heading("Memory", "kB an instance", "Growth over 10 million steps, MB")
    for vehicle in VEHICLES:
        each, growth = apart(memory, vehicle)
        row(f"2,048 `{vehicle}`", f"{each:.0f}", f"{growth:.1f}")


if __name__ == "__main__":
    main()
