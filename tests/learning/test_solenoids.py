import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch

import pycosim
from pycosim.control.policy import Policy
from pycosim.envs.quarter_car import Scenario
from pycosim.learning.apg.learner import Apg
from pycosim.learning.apg.settings import ApgSettings
from pycosim.learning.recipe import Recipe

SEEDS = [(9, k) for k in range(3)]


def assert_is_a_solenoid(commands, periods):
    """There is a row of commands for each episode."""
    assert set(np.ravel(commands)) == {0, 1}
    stays = np.concatenate([np.diff(np.flatnonzero(np.diff(row, prepend=-1))) for row in commands])
    assert stays.min() == periods


def valves(result):
    return [trace.signals["valve"][:, -1] for trace in result.traces]


class Compiled:
    """The exported C as a controller. It gets the three sensors, and must remember its own commands."""

    period, signals, commands = 0.01, ("bodyAcceleration", "wheelAcceleration", "travel"), ("valve", "damperCommand")
    memory_size = 64

    def __init__(self, source):
        subprocess.run(["cc", "-O1", "-shared", "-fPIC", "-o", "law.so", source, "-lm"], check=True)
        self.step = ctypes.CDLL(Path("law.so").resolve()).law_step

    def act(self, readings, memory):
        commands = np.empty((len(readings), 2))
        for state, inputs, outputs in zip(memory, readings.copy(), commands, strict=True):
            assert self.step(state.ctypes, inputs.ctypes, 1, outputs.ctypes) == 0
        return commands


def test_the_recipes_exported_c_rides_as_its_policy_does():
    changes = {"steps": 80_000, "envs": 32, "horizon": 30, "lookahead": 30, "rounds": 1, "roads": 4, "duration": 3}
    result = pycosim.train("semi-active", "run", 0, changes)
    assert result.costs["policy"] < 0.95 * result.costs["passive"]
    pycosim.export("run", "c", "law")
    scenario = Scenario(**Recipe.load("semi-active").env)
    ours, compiled = scenario.play([Policy.load("run"), Compiled("law/law.c")], SEEDS, record=True)
    assert_is_a_solenoid(valves(compiled), 5)
    assert np.array_equal(valves(compiled), valves(ours))
    assert compiled.costs == pytest.approx(ours.costs, rel=1e-6)


def stirred_learner(prior, **own):
    """Its random weights ask for a switch far more often than a solenoid allows."""
    torch.manual_seed(0)
    scenario = Scenario(**Recipe.load("semi-active", {"duration": 2}).env, prior=prior)
    settings = ApgSettings(steps=10_000, envs=4, horizon=100, lookahead=50, learning_rate=1e-9, **own)
    learner = Apg(scenario.episodes(4), settings, torch.device("cpu"))
    learner.start(0)
    learner.iterate()
    learner.actor_adam.weights.add_(0.3 * torch.randn_like(learner.actor_adam.weights))
    return scenario, learner


@pytest.mark.parametrize(
    ("prior", "own"), [(None, {}), ("skyhook-onoff:ahead=0.01,valve=1", {"observe_prior": True, "memory": 2})]
)
def test_training_ends_on_the_solenoid_that_the_policy_has(prior, own):
    scenario, learner = stirred_learner(prior, dwell="75ms", **own)
    learner.steps.fill_(5_000)
    learner.iterate()
    everyone = np.arange(4)
    learner.episodes.reset(everyone, [np.random.default_rng((9, k)) for k in everyone])
    learner._unrolled.begin(everyone)
    trained_on = np.array([step.commands[:3, 0] for step in learner._play(learner._network(), 60)]).T
    ridden = valves(scenario.play([learner.policy()], SEEDS, record=True)[0])
    assert_is_a_solenoid(ridden, 8)
    assert np.array_equal(trained_on, np.array(ridden)[:, :60])


def test_a_valve_that_the_prior_switches_is_left_to_it():
    scenario, learner = stirred_learner("valve-switch:threshold=0,dwell=0.2")
    assert_is_a_solenoid(valves(scenario.play([learner.policy()], SEEDS, record=True)[0]), 20)


def test_without_a_dwell_the_valve_is_proportional():
    scenario, learner = stirred_learner(None, dwell=0)
    assert len(np.unique(valves(scenario.play([learner.policy()], SEEDS, record=True)[0]))) > 100
    with pytest.raises(pycosim.InputError, match="dwell"):
        Recipe.load("semi-active", {"dwell": "-1ms"})
