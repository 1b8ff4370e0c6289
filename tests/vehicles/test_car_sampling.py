"""What happens quickly in the car itself must not fall between the samples."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

import pycosim
from pycosim.compiler import Model, cached_fmu
from pycosim.vehicles.on_road import CarOnRoad
from pycosim.vehicles.presets import PRESETS
from pycosim.vehicles.vehicle import Vehicle

PERIODS = 20


def mean_squares(vehicle, parameters, actions):
    """Of the body's acceleration on a level road: as an env's rewards have it, and from a row every microsecond."""
    settings = {"road": "bump:height=0", "reward": {"bodyAcceleration": 1}, "force_limit": 1000}
    env = gymnasium.make("pycosim/QuarterCar-v0", vehicle=vehicle, parameters=parameters, **settings)
    env.reset(seed=0)
    rewards = [env.step(np.float32([action]))[1] for action in actions]
    forces = {"time": np.arange(PERIODS + 1).repeat(2)[1:-1] * 0.01, "force": 1000 * actions.repeat(2)}
    dense = pycosim.simulate(vehicle, 0.01 * PERIODS, 1e-6, forces, parameters, outputs=["bodyAcceleration"])
    return -np.mean(rewards), np.mean(dense["bodyAcceleration"] ** 2)


@pytest.mark.parametrize("start", [0.104, 0.10257])
def test_a_blow_inside_the_car_counts_in_the_reward(start):
    car = cached_fmu(Model.of("Struck", [Path(__file__).with_name("Struck.mo")]))
    ours, exact = mean_squares(car, {"start": start}, np.zeros(PERIODS))
    assert ours == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize("parameters", [{"wheelMass": 5}, {"tireStiffness": 2e7, "wheelMass": 10}])
def test_a_fast_wheel_counts_in_the_reward(parameters):
    ours, exact = mean_squares("sedan", parameters, np.random.default_rng(0).uniform(-1, 1, PERIODS))
    assert ours == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_needs_no_more_samples_than_its_road(preset):
    assert CarOnRoad.checked(Vehicle.load(preset)).samples(0.01) == 3
