"""Policies on every kind of prior: in an env, stored, and exported."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import pycosim
from pycosim.control.graphs import responses
from pycosim.control.policy import Policy
from pycosim.networks.graph import Graph

ACTIONS = ["damperCommand", "force"]


def formula(signals):
    return {"damperCommand": np.where(signals["bodyVelocity"] * signals["wheelVelocity"] < 0, 0.8, 0.3)}


class Filtered:
    reads = ("bodyVelocity",)

    def __init__(self, gain=3000):
        self.gain, self.state = gain, 0.0

    def reset(self, mask):
        self.state = np.where(mask, 0.0, self.state)

    def __call__(self, signals):
        self.state = 0.5 * self.state + signals["bodyVelocity"]
        return {"force": -self.gain * self.state}


def scenario_on(prior):
    limits = {"force": 300, "damperCommand": 0.4}
    return pycosim.Scenario(vehicle="air-sedan", actions=ACTIONS, prior=prior, residual_limit=limits, duration=0.3)


def policy_for(scenario, observes_prior=False):
    task = scenario.task
    width = 4 + (task.prior.memory_size if observes_prior else 0)
    network = Graph([["y", "linear", "input", "w"]], {"w": np.random.default_rng(0).normal(size=(2, width))})
    return Policy(task.period, task.observations, task.actions, network, task.prior, observes_prior=observes_prior)


def env_cost(scenario, policy):
    episodes, total = scenario.episodes(1), 0.0
    episodes.reset(np.arange(1), [np.random.default_rng(3)])
    for _ in range(30):
        memory = episodes.prior_memory[:, : episodes.prior_memory.shape[1] * policy.observes_prior]
        episodes.actions[:] = policy.network(np.hstack([episodes.observations, memory]))
        episodes.step()
        total -= episodes.rewards[0] / 30
    return total


@pytest.mark.parametrize("kind", ["linear", "formula", "policy"])
def test_a_policy_acts_the_same_in_an_env_when_stored_and_as_a_graph(kind):
    prior = {"linear": "pid:3000,900,1,damperCommand=0.2", "formula": formula}.get(kind)
    scenario = scenario_on(prior or policy_for(scenario_on(formula)))
    residual = {"linear": [False, True], "formula": [True, False], "policy": [True, True]}[kind]
    assert [action.residual for action in scenario.task.actions.values()] == residual
    policy = policy_for(scenario, observes_prior=kind == "linear")
    policy.save(Path())
    costs = [result.cost for result in scenario.play([policy, Policy.load("."), policy.as_graph()], [(3,)])]
    assert costs == pytest.approx([env_cost(scenario, policy)] * 3, rel=1e-4)


def test_a_prior_with_a_state_must_be_given_again_and_must_be_the_same():
    scenario = scenario_on(Filtered())
    policy = policy_for(scenario)
    policy.save(Path())
    scenario.vehicle.save(Path())
    (result,) = scenario.play([Policy.load(".", prior=Filtered())], [(3,)])
    assert result.cost == pytest.approx(env_cost(scenario, policy), rel=1e-4)
    for prior, message in ((None, "holds no code"), (Filtered(3100), "another prior")):
        with pytest.raises(pycosim.InputError, match=message):
            Policy.load(".", prior)


def test_a_state_that_a_law_hides_is_not_taken_for_a_formula():
    calls = []

    def tiring(signals):
        calls.append(1)
        return {"force": -3000 * signals["bodyVelocity"] * (len(calls) < 500)}

    with pytest.raises(pycosim.InputError, match="keeps a state"):
        policy_for(scenario_on(tiring)).as_graph()


@pytest.mark.parametrize("version", [1, 2])
def test_the_older_formats_open(version):
    prior = {"period": 0.01, "signals": ["bodyVelocity"], "matrix": [[-3000.0]]}
    if version == 2:
        prior |= {"commands": ["force", "valve"], "matrix": [[-3000.0], [0.0]], "offset": [0.0, 0.25]}
    actions = {"force": [0, 500, -2500, 2500], "valve": [0.5, 0.5, 0, 1]}
    stored = {
        "format": version,
        "period": 0.01,
        "observations": {"travel": 0.02},
        "actions": {k: dict(zip(("centre", "span", "low", "high"), v, strict=True)) for k, v in actions.items()},
        "prior": prior,
        "network": [["v1", "linear", "input", "w"]],
    }
    Path("policy.json").write_text(json.dumps(stored | ({"network_memory": 0} if version == 2 else {})))
    save_file({"w": np.array([[1.0], [-1.0]], np.float32)}, "policy.safetensors")
    policy = Policy.load(".")
    assert policy.act(np.array([[0.01, 0.1]]), np.zeros((1, 0)))[0] == pytest.approx([250 - 300, 0.25])
    policy.save(Path())
    assert np.array_equal(responses(Policy.load("."), 3), responses(policy, 3))


@pytest.fixture
def stored():
    policy_for(scenario_on(formula)).save(Path())
    return json.loads(Path("policy.json").read_text())


def test_damaged_weights_are_refused_by_name(stored):
    content = Path("policy.safetensors").read_bytes()
    Path("policy.safetensors").write_bytes(content[:-24] + bytes(24))
    with pytest.raises(pycosim.InputError, match=r"policy\.safetensors' is damaged"):
        Policy.load(".")


@pytest.mark.parametrize("wrong", ["text", [1], {"a": None}, -1])
def test_a_wrong_entry_is_refused(stored, wrong):
    changes = [{key: wrong} for key in stored if key != "format"]
    changes += [{"prior": stored["prior"] | {key: wrong}} for key in stored["prior"]]
    for change in changes:
        Path("policy.json").write_text(json.dumps(stored | change))
        with pytest.raises(pycosim.InputError, match="damaged"):
            Policy.load(".")
