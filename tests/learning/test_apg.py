from pathlib import Path

import numpy as np
import pytest
import torch

import pycosim
from pycosim.envs.quarter_car import Scenario
from pycosim.learning.apg.adjoint_graph import adjoint_graph
from pycosim.learning.apg.learner import Apg
from pycosim.learning.apg.settings import ApgSettings
from pycosim.networks.builder import GraphBuilder
from pycosim.networks.operations import OPERATIONS


def test_every_operation_of_a_graph_has_its_derivative():
    builder, random = GraphBuilder(), np.random.default_rng(0)
    x = builder.apply("linear", builder.input, random.normal(size=(3, 4)), random.normal(size=3))
    one, positive = builder.input.take([2]), abs(x) + 0.5
    smooth = np.tanh(x) * one - np.exp(x / positive) + np.log(positive) * np.sqrt(positive) / (2 + one * one)
    kinked = np.minimum(x, one) + np.maximum(0.3, x) * np.sign(x) + builder.apply("relu", x)
    graph = builder.graph(smooth, kinked * builder.apply("sigmoid", x), one)
    assert {operation for _, operation, *_ in graph.nodes} == set(OPERATIONS)
    points, weights = random.normal(size=(20, 4)), random.normal(size=(20, 7))
    wanted = [((graph(points + step) - graph(points - step)) * weights).sum(1) / 2e-6 for step in 1e-6 * np.eye(4)]
    assert adjoint_graph(graph, 4)(np.hstack([points, weights])) == pytest.approx(np.transpose(wanted), abs=1e-6)


def law(signals):
    return {"force": -300 * np.tanh(10 * signals["bodyVelocity"])}


SENSED = {"observations": ["bodyAcceleration", "travel", "force", "roadAhead50ms"], "noise": {"travel": 1e-4}}


@pytest.mark.parametrize(
    ("env", "own"),
    [
        ({"prior": law, "force_limit": 250, "reward": {"tireLoad": 1e-6, "force": 1e-6}}, {}),
        (SENSED | {"delay": "15ms", "prior": "lqg"}, {"history": 1, "memory": 3, "observe_prior": True}),
        (SENSED | {"delay": {"travel": "23ms", "bodyAcceleration": "4ms"}, "bandwidth": {"travel": 8}}, {}),
        (
            SENSED | {"delay": "10ms", "vehicle": "air-sedan", "actions": ["damperCommand", "valve"]},
            {"memory": 2, "dwell": 0},
        ),
        (
            {"vehicle": "half-car", "delay": "10ms", "observations": ["pitchAcceleration", "travel", "force"]},
            {"shared": True, "history": 1, "memory": 2},
        ),
    ],
    ids=["clipped", "with a prior", "filtered", "semi-active", "shared by the corners"],
)
def test_the_gradient_is_that_of_the_envs_own_reward(env, own, monkeypatch):
    """Across the ends of episodes, and through the sensors, the prior and the policy's memory."""
    # At the usual tolerance, the differences would mostly measure a change in the solver's steps.
    monkeypatch.setattr("pycosim.vehicles.vehicle.TOLERANCE", 1e-9)
    torch.manual_seed(0)
    episodes = Scenario(duration=0.3, **env).episodes(4)
    learner = Apg(episodes, ApgSettings(envs=4, hidden=[8], **own), torch.device("cpu"))
    learner.start(0)
    learner.iterate()
    weights = learner.actor_adam.weights
    start = weights + 0.01 * torch.randn_like(weights)

    def play(at):
        weights.copy_(at)
        learner.steps.zero_()
        learner.start(0)
        return learner._play(learner._network(), 40)

    played = play(start)
    by_output = np.concatenate(learner._unrolled.gradients(played, learner._back, learner._weights))
    trained = [parameter for parameter in learner.actor.parameters() if parameter.requires_grad]
    parts = torch.autograd.grad(learner.actor(learner._inputs(played)), trained, torch.tensor(by_output).float())
    gradient = torch.cat([part.ravel() for part in parts])
    for direction in (gradient / gradient.norm(), gradient.sign() / len(gradient) ** 0.5):
        up, down = (sum(step.rewards.sum() for step in play(start + size * direction)) for size in (1e-3, -1e-3))
        assert float(gradient @ direction) == pytest.approx((down - up) / 2e-3, rel=5e-3)
    assert sum(len(step.ended) for step in played) >= 4


def test_it_comes_within_a_hundredth_of_the_lqr_on_unseen_roads():
    result = pycosim.train("apg", "run", 0, {"rounds": 1})
    assert result.costs["policy"] < 1.01 * result.costs["lqr"] < 0.98 * result.costs["skyhook"]


def test_a_limit_holds_the_tire_load_that_comfort_alone_would_give_away():
    Path("comfort.toml").write_text(
        "[env]\nreward = { bodyAcceleration = 1, travel = 100, force = 1e-7 }\nduration = 5\n"
        '[apg]\nsteps = 200_000\nhorizon = 30\nlookahead = 20\nrms.tireLoad = "passive"\n'
    )
    result = pycosim.train("comfort.toml", "run")
    rides = pycosim.ride(controllers=["passive", "run"], duration=60, seed=9)
    passive, ours = (trace.signals for trace in rides.traces.values())
    assert ours["tireLoad"].std() / passive["tireLoad"].std() == pytest.approx(1, abs=0.03)
    assert ours["bodyAcceleration"].std() < 0.95 * passive["bodyAcceleration"].std()
    rms, limit = result.limits["tireLoad"]
    assert limit == pytest.approx(passive["tireLoad"].std(), rel=0.05) and f"{rms / limit:.1%}" in result.verdict()
    # The LQR for the same cost heeds no limit.
    assert result.costs["lqr"] < 0.9 * result.costs["policy"]


def test_it_improves_on_a_prior_that_sits_on_its_limits():
    env = {"vehicle": "air-sedan", "prior": "skyhook-onoff:soft=0,hard=1", "actions": ["damperCommand"], "duration": 2}
    own = {"steps": 20_000, "envs": 32, "horizon": 15, "lookahead": 15, "learning_rate": 3e-3, "rounds": 1, "roads": 4}
    result = pycosim.train("apg", "run", 0, env | own)
    assert result.costs["policy"] < 0.97 * result.costs[result.prior]


@pytest.mark.soak
def test_a_policy_with_memory_resumes_and_exports():
    def stop(done, cost):
        if done > 0.5:
            raise KeyboardInterrupt

    changes = {"steps": 60_000, "envs": 32, "rounds": 2, "roads": 4, "duration": 3, "road": "iso:C"}
    with pytest.raises(KeyboardInterrupt):
        pycosim.train("air-ride", "run", 0, changes, progress=stop)
    result = pycosim.train("air-ride", "run", 0, changes, resume=True)
    assert result.costs["policy"] < 0.99 * result.costs[result.prior]
    # An export checks itself against the policy.
    pycosim.export("run", "c", "law")
    assert Path("law/law.c").is_file()


def test_the_untrained_policy_gives_the_commands_of_start():
    episodes = Scenario(vehicle="half-car").episodes(1)
    settings = ApgSettings(start={"force": "1kN", "force[2]": -500})
    policy = Apg(episodes, settings, torch.device("cpu")).policy()
    assert policy.act(np.ones((1, len(policy.signals))), np.zeros((1, 0)))[0] == pytest.approx([1000, -500])


class Stateful:
    def reset(self, mask):
        pass

    def __call__(self, signals):
        return {"force": -signals["bodyVelocity"]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reward": "ppo:12", "prior": None}, "learns from a reward's weights"),
        ({"prior": Stateful()}, "needs the prior's gradient"),
        (
            {"spring": lambda compression, velocity: 2e4 * compression, "prior": None},
            "has no gradients, because a Python",
        ),
        ({"rms.tireLod": 1}, "Did you mean 'tireLoad'"),
        ({"rms.force": "passive"}, "leaves force at zero"),
        ({"rms": 3}, "must name signals"),
        ({"start.valve": 0.5}, "Unknown action to start 'valve'"),
        ({"start.force": "1kN"}, "start.force is 1"),
    ],
)
def test_what_it_cannot_learn_is_refused(change, message):
    with pytest.raises(pycosim.InputError, match=message):
        pycosim.train("apg", "run", 0, change | {"duration": 0.2, "roads": 1})
    assert not Path("run").exists()
