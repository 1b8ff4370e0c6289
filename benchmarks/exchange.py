"""Other tools' FMUs: `simulate` against FMPy's, and Co-Simulation envs against plain FMPy ones."""

import functools
import tempfile
import time
from pathlib import Path

import fmpy
import gymnasium
import numpy as np
from fmpy.fmi2 import FMU2Slave
from scipy import signal

import pycosim
from benchmarks.harness import apart, heading, row
from pycosim.compiler import Model, cached_fmu
from pycosim.fmi.archive import Fmu
from tests import foreign, truth

ROWS, STEP = 1_000_000, 0.001
# FMPy's time is in proportion to the rows, and a million would take it minutes.
PEER_ROWS = 30_000
ENVS, PERIOD, STEPS = 256, 0.01, 120


def _timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def simulation(path, port, output, system, scale, peer_options):
    """Microseconds a row and the error, ours and FMPy's, for a random input with a point every 10 ms."""
    knots = np.arange(ROWS // 10 + 1) * 10 * STEP
    values = scale * np.random.default_rng(0).uniform(-1, 1, len(knots)) * (knots > 0)
    pycosim.simulate(path, 1, STEP, {"time": knots[:101], port: values[:101]})
    seconds, ours = _timed(pycosim.simulate, path, ROWS * STEP, STEP, {"time": knots, port: values}, outputs=[output])
    table = np.rec.fromarrays([knots, values], names=["time", port])[: PEER_ROWS // 10 + 1]
    options = {"stop_time": PEER_ROWS * STEP, "output_interval": STEP, "input": table, "output": [output]}
    peer_seconds, theirs = _timed(fmpy.simulate_fmu, path, **options, **peer_options)
    times = ours["time"][: PEER_ROWS + 1]
    exact = signal.lsim(system, np.interp(times, knots, values), times)[1]
    errors = [truth.error(np.interp(times, result["time"], result[output]), exact) for result in (ours, theirs)]
    return seconds / ROWS * 1e6, peer_seconds / PEER_ROWS * 1e6, *errors


class PlainEnv(gymnasium.Env):
    """The action is held for a period, and the reward is taken at its end."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, fmu, port, output, scale, substeps):
        identifier, self.scale, self.substeps = fmu.interface.modelIdentifier, scale, substeps
        self.fmu = FMU2Slave(guid=fmu.description.guid, unzipDirectory=str(fmu.folder), modelIdentifier=identifier)
        self.fmu.instantiate()
        self.inputs, self.outputs = ([fmu.variables[name].reference] for name in (port, output))

    def reset(self, *, seed=None, options=None):
        self.fmu.reset()
        self.fmu.setupExperiment()
        self.fmu.enterInitializationMode()
        self.fmu.exitInitializationMode()
        self.count = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.fmu.setReal(self.inputs, [self.scale * min(1.0, max(-1.0, float(action[0])))])
        for _ in range(self.substeps):
            self.fmu.doStep(self.count * PERIOD / self.substeps, PERIOD / self.substeps)
            self.count += 1
        (value,) = self.fmu.getReal(self.outputs)
        return np.array([value], np.float32), -(value**2), False, False, {}


def vector(path, port, output, system, scale, step, matched):
    """Microseconds for each step of each env and the error, ours and plain FMPy's.

    The plain env takes one step a period or, if matched, as many as ours.
    """
    task = {"actions": {port: (-scale, scale)}, "observations": [output], "reward": {output: 1}, "period": PERIOD}
    ours = pycosim.FmuVectorEnv(path, ENVS, communication_step=step, **task)
    substeps = round(PERIOD / ours.episodes.batch.communication_step) if matched else 1
    steps = STEPS // 8 if matched else STEPS
    plain = gymnasium.vector.SyncVectorEnv(
        [functools.partial(PlainEnv, Fmu.open(path), port, output, scale, substeps)] * ENVS
    )
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, ENVS, 1)).astype(np.float32)
    held = scale * np.r_[actions[:, 0, 0], 0]
    exact = signal.lsim(system, held, PERIOD * np.arange(steps + 1), interp=False)[1][1:]

    def episode(envs):
        envs.reset(seed=0)
        return [envs.step(action)[0][0, 0] for action in actions]

    rounds = [[_timed(episode, envs) for envs in (ours, plain)] for _ in range(3)]
    times = np.median([[seconds for seconds, _ in turn] for turn in rounds], axis=0) / (steps * ENVS) * 1e6
    return *times, *(truth.error(observed, exact) for _, observed in rounds[0])


def isolation(isolated):
    envs = gymnasium.make_vec("pycosim/QuarterCar-v0", ENVS, isolated=isolated)
    actions = np.random.default_rng(0).uniform(-1, 1, (900, ENVS, 1))
    envs.reset(seed=0)
    seconds, _ = _timed(lambda: [envs.step(action) for action in actions])
    envs.close()
    return seconds / actions.size * 1e6


def _show(name, ours, theirs, error, their_error):
    row(name, f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.1f}x", f"{error:.0e}", f"{their_error:.0e}")


def main():
    a, b = truth.matrices()
    travel = "force", "travel", (a, b[:, :1], [1, 0, -1, 0], 0), 1000.0
    lagged = "u", "y", ([1], [0.05, 1]), 1.0
    with tempfile.TemporaryDirectory() as folder:
        sedan, lag = cached_fmu(Model.of("Suspension.FMUs.QuarterCar")), foreign.lag(folder)
        cvode = foreign.cosimulation_only(sedan, Path(folder) / "cvode.fmu")

        heading("`simulate`, a million rows", "pycosim, µs a row", "FMPy", "Ratio", "Error", "FMPy's error")
        for name, path, model, options in [
            ("`sedan`, FMPy by Model Exchange", sedan, travel, {"fmi_type": "ModelExchange"}),
            ("`sedan`, FMPy by Co-Simulation", sedan, travel, {"fmi_type": "CoSimulation"}),
            ("A lag in C, Co-Simulation", lag, lagged, {}),
        ]:
            _show(name, *apart(simulation, path, *model, options))

        heading(
            f"{ENVS} Co-Simulation envs", "pycosim, µs a step", "Plain FMPy", "Ratio", "Error", "Plain FMPy's error"
        )
        stripped = foreign.edited(sedan, Path(folder) / "own.fmu", ("<ModelExchange.*</ModelExchange>", ""))
        for name, path, model, step, matched in [
            ("A lag in C", lag, lagged, None, False),
            ("`sedan` as OpenModelica's Co-Simulation FMU", stripped, travel, None, False),
            ("Through its own CVODE, both converged", cvode, travel, None, True),
            ("Through its own CVODE, ours at 5 ms", cvode, travel, PERIOD / 2, False),
        ]:
            _show(name, *apart(vector, path, *model, step, matched))

    heading(f"{ENVS} `sedan`", "Isolated, µs a step", "In this process", "Ratio")
    isolated, direct = apart(isolation, True), apart(isolation, False)
    row("Random actions", f"{isolated:.2f}", f"{direct:.2f}", f"{isolated / direct:.2f}x")


if __name__ == "__main__":
    main()
