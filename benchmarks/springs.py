"""Fitting surrogates, and envs that run them."""

import functools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium

import pycosim
from benchmarks.envs import ENVS, ID, episode_time, medians
from benchmarks.harness import apart, heading, row
from benchmarks.plain import PERIOD, PlainEnv
from pycosim.vehicles.vehicle import Vehicle

NETWORKS = ("fnn", "pinn", "pehn", "dynamic")
SUBSTEPS = 10


class TorchSpringEnv(PlainEnv):
    """Every 1 ms it calls a network the size of `fnn`, the cheapest of ours in torch, and holds its force."""

    def __init__(self, fmu):
        import torch
        from torch import nn

        super().__init__(fmu)
        self.torch, self.references = torch, {name: variable.reference for name, variable in fmu.variables.items()}
        self.network = nn.Sequential(nn.Linear(3, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 1))
        self.motion = [self.references[name] for name in ("travel", "bodyVelocity", "wheelVelocity")]

    def set_parameters(self):
        self.fmu.setBoolean([self.references["externalSpring"]], [True])

    def advance(self):
        with self.torch.inference_mode():
            for k in range(SUBSTEPS):
                travel, body, wheel = self.fmu.getReal(self.motion)
                force = -30e3 * travel + self.network(self.torch.tensor([0.288, -travel, wheel - body])).item()
                self.fmu.setReal([self.references["springForce"]], [force])
                self.fmu.doStep((self.count + k / SUBSTEPS) * PERIOD, PERIOD / SUBSTEPS)


def _env_times(folders):
    plain = functools.partial(TorchSpringEnv, Vehicle.load("air-sedan").fmu)
    single = medians([plain(), *(gymnasium.make(ID, vehicle="air-sedan", spring=folder) for folder in folders)], 3)
    many = [gymnasium.make_vec(ID, ENVS, vehicle="air-sedan", spring=folder) for folder in folders]
    return single, [episode_time(gymnasium.vector.SyncVectorEnv([plain] * ENVS), 20), *medians(many, 1)]


def main():
    with tempfile.TemporaryDirectory() as scratch:
        logs = [log for log in pycosim.rig(Path(scratch, "rig")) if log.name.startswith("test")]
        folders, seconds = [Path(scratch, model) for model in NETWORKS], []
        for folder in folders:
            command = [Path(sys.executable).with_name("pycosim"), "fit", *logs, "--model", folder.name, "--out", folder]
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            seconds.append(time.perf_counter() - start)
        single, vector = apart(_env_times, folders)
    heading("Spring in `air-sedan`", "`fit` of 40 runs, s", "1 env, µs a step", "Ratio", f"{ENVS} envs", "Ratio")
    row("Plain FMPy and torch", "", f"{single[0]:.0f}", "", f"{vector[0]:.0f}", "")
    for model, fit, one, many in zip(NETWORKS, seconds, single[1:], vector[1:], strict=True):
        row(
            f"`{model}`",
            f"{fit:.0f}",
            f"{one:.0f}",
            f"{single[0] / one:.1f}x",
            f"{many:.1f}",
            f"{vector[0] / many:.0f}x",
        )


if __name__ == "__main__":
    main()
