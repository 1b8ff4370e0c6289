"""Learning, gradients and exports on cars with two, four and six corners."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import pycosim
from pycosim.compiler import Model, cached_fmu
from pycosim.control.policy import Policy
from pycosim.learning.apg.corner_views import corner_views
from pycosim.learning.apg.networks import SharedActor
from pycosim.learning.apg.settings import ApgSettings
from pycosim.networks.from_torch import to_graph

BRIEF = {"rounds": 2, "roads": 2, "duration": 2, "prior": "skyhook:1000"}
LEARNERS = {
    "ppo": ("quickstart", {"steps": 40_000, "envs": 64, "horizon": 32, "minibatch": 512}),
    "td3": ("residual-td3", {"steps": 6000, "envs": 16, "updates_per_step": 0.04, "lstm": False, "minibatch": 64}),
    "apg": ("apg", {"steps": 10_000, "envs": 16, "horizon": 20, "lookahead": 20, "shared": True}),
}
# The recipe of TD3 has a paper's roads and reward.
LEARNERS["td3"][1].update(road="iso:B", speed=20, reward={"bodyAcceleration": 1, "travel": 1000}, residual_limit=500)


def vehicle(name):
    return cached_fmu(Model.of(name, [Path(__file__).parents[1] / "vehicles" / "Cars.mo"])) if "." in name else name


@pytest.mark.parametrize(
    ("car", "learner"),
    [
        ("full-car", "ppo"),
        ("half-car", "td3"),
        ("half-car", "apg"),
        *(pytest.param("Cars.Lorry", learner, marks=pytest.mark.soak) for learner in LEARNERS),
    ],
)
def test_each_learner_resumes_beats_its_prior_and_exports_what_it_rides(car, learner):
    def stop(done, cost):
        if done > 0.5:
            raise KeyboardInterrupt

    recipe, changes = LEARNERS[learner]
    changes = BRIEF | changes | {"vehicle": vehicle(car)}
    if car == "Cars.Lorry":  # A car's 500 N hardly move it, and TD3 needs longer for six actions.
        changes |= {"residual_limit": 2000, "force_limit": 8000} | ({"steps": 24_000} if learner == "td3" else {})
    with pytest.raises(KeyboardInterrupt):
        pycosim.train(recipe, "run", 0, changes, progress=stop)
    result = pycosim.train(recipe, "run", 0, changes, resume=True)
    assert result.costs["policy"] < 0.98 * result.costs[result.prior]
    exported = pycosim.export("run", "c", "law")
    (ride,) = pycosim.ride(controllers=["run"], duration=3).traces.values()
    forces = [name for name in ride.signals if name.startswith("force[")]
    assert list(exported.outputs) == [f"force_{k + 1}" for k in range(len(forces))] and "travel_2" in exported.inputs
    vectors = pd.read_csv("law/vectors.csv")[list(exported.outputs)].to_numpy().T
    assert vectors == pytest.approx(np.array([ride.signals[name][:, -1] for name in forces]), abs=1e-6)


def test_a_shared_network_answers_a_bump_on_the_right_as_it_does_one_on_the_left():
    sensors = ["bodyAcceleration", "pitchAcceleration", "rollAcceleration", "travel", "force"]
    scenario = pycosim.Scenario(vehicle="full-car", observations=sensors, force_limit=200)
    torch.manual_seed(0)
    task, settings = scenario.task, ApgSettings(hidden=[8], history=1, memory=2)
    actor = SharedActor(corner_views(task, scenario.vehicle.ports), np.zeros(4), settings)
    actor.whitening.fit(np.random.default_rng(0).normal(0, 5, (100, 2 * len(task.observations))).astype("f4"))
    torch.nn.init.normal_(actor.network.layers[-1].weight, std=0.3)
    policy = Policy(task.period, task.observations, task.actions, to_graph(actor), network_memory=actor.memory_size)

    def forces(side):
        (ride,) = pycosim.ride("full-car", f"bump:side={side}", controllers=[policy], duration=1).traces.values()
        return np.array([ride.signals[f"force[{k}]"][:, -1] for k in (1, 2, 3, 4)])

    left, right = forces("left"), forces("right")
    assert left == pytest.approx(right[[1, 0, 3, 2]], abs=0.05)
    assert np.abs(left - right).max(axis=1).min() > 10 and np.abs(left[0] - left[2]).max() > 10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observations": ["travel[1]"]}, r"travel\[1\] has no travel\[2\]"),
        ({"actions": ["force[2]"]}, r"force\[2\] has no force\[1\]"),
        ({"observe_prior": True}, "belongs to no corner"),
    ],
)
def test_corners_that_differ_cannot_share_a_network(change, message):
    with pytest.raises(pycosim.InputError, match=message):
        pycosim.train("apg", "run", 0, BRIEF | {"vehicle": "half-car", "shared": True, "prior": None} | change)


def test_a_torch_step_sets_a_kind_of_input_at_every_corner_and_has_its_gradient():
    step = pycosim.TorchStep("half-car")
    rest, forces = step.initial_state(2), torch.tensor([[100.0, 300], [100, -50]], dtype=torch.float64)
    state, _ = step(rest, {"force": forces})
    assert torch.equal(state, step(rest, {"force[2]": forces[:, 1], "force": 100})[0])
    assert torch.autograd.gradcheck(
        lambda given: step(state, {"force": given})[1]["pitchAcceleration"], forces.requires_grad_(), eps=1, atol=1e-8
    )


@pytest.mark.parametrize("speed", [None, "80km/h"])
def test_an_exported_design_counts_on_a_speed_only_if_it_is_given(speed):
    pycosim.export("lqr", "c", "law", vehicle="half-car", **({"speed": speed} if speed else {}))
    design = "lqr" if speed else "lqr:wheelbase=false"
    ride = pycosim.ride("half-car", controllers=[design], duration=3).traces[design]
    assert pd.read_csv("law/vectors.csv")["force_2"].to_numpy() == pytest.approx(ride.signals["force[2]"][:, -1])
    assert bool(re.search("80 km.h", Path("law/law.h").read_text())) == bool(speed)


@pytest.mark.soak
def test_the_full_cars_recipe_exports_in_every_format():
    """Each export checks itself against the policy, and the SSP against a ride."""
    # So short a run needs more frequent updates, and has no time to learn the valves.
    brief = {"steps": 60_000, "envs": 16, "horizon": 25, "lookahead": 30, "start.valve": 1, "rounds": 1, "roads": 4}
    result = pycosim.train("full-semi-active", "run", 0, brief | {"duration": 3})
    assert result.costs["policy"] < 0.97 * result.costs["best-passive"]
    for to in ("c", "onnx", "modelica", "ssp"):  # The SSP holds the FMU.
        exported = pycosim.export("run", to, to, duration=1)
        assert len(exported.inputs) == 7 and exported.unmeasured == []
        assert list(exported.outputs) == [f"{kind}_{k}" for kind in ("valve", "damperCommand") for k in (1, 2, 3, 4)]
