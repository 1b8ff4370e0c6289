import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from tensorboardX.proto.event_pb2 import Event

import pycosim
from pycosim.control.policy import Policy
from pycosim.envs.quarter_car import Scenario
from pycosim.envs.rollout import score
from pycosim.learning.recipe import Recipe

TINY = {"steps": 4096, "envs": 16, "rounds": 2, "roads": 1, "duration": 1}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return pycosim.train("quickstart", tmp_path_factory.mktemp("runs") / "quick", 5, {"steps": 5e5, "rounds": 4})


def test_an_eighth_of_the_quickstart_closes_most_of_the_gap_on_unseen_roads(run):
    costs = pycosim.ride(controllers=["skyhook", "lqr", run.folder], duration=100, seed=77).costs
    skyhook, lqr, policy = costs.values()
    assert 0.8 < (skyhook - policy) / (skyhook - lqr) < 1.1
    assert run.gap_closed > 0.8


def test_ppo_learns_with_no_prior():
    Path("alone.toml").write_text(
        '[env]\nvehicle = "compact"\n[ppo]\nsteps = 300_000\n[validation]\nrounds = 2\nroads = 2\n'
    )
    costs = pycosim.train("alone.toml", "alone").costs
    assert costs["policy"] < 0.3 * costs["passive"]


def test_a_loaded_policy_acts_as_it_did_in_the_env(run):
    policy, scenario = Policy.load(run.folder), Scenario(**Recipe.load("quickstart").env)
    episodes, rewards = scenario.episodes(1), []
    episodes.reset(np.array([0]), [np.random.default_rng((1, 2))])
    for _ in range(1000):
        episodes.actions[:] = policy.network(episodes.observations)
        episodes.step()
        rewards.append(episodes.rewards[0])
    assert -np.mean(rewards) == pytest.approx(score(scenario, policy, [(1, 2)]).cost, rel=5e-3)


def test_a_run_keeps_its_vehicle_and_its_prior():
    (fmu,) = pycosim.build("Suspension.FMUs.QuarterCar", out="car.fmu")
    pycosim.train("quickstart", "run", 0, TINY | {"vehicle": "car.fmu", "parameters.bodyMass": 500})
    before = pycosim.ride(fmu, controllers=["run"], parameters={"bodyMass": 500}, duration=1).to_json()
    pycosim.build("Suspension.FMUs.AirCar", out=fmu)
    assert pycosim.ride(controllers=["run"], duration=1).to_json() == before
    heavier = Scenario(parameters={"bodyMass": 500}).classical("skyhook")
    assert Policy.load(Path("run")).prior.matrix == pytest.approx(heavier.matrix)


def test_a_seed_repeats_with_every_action_and_real_sensors():
    settings = {"vehicle": "air-sedan", "actions": ["valve", "force", "damperCommand"], "prior": "lqr", "delay": 0.01}
    settings |= {"observations": ["bodyAcceleration", "travel"], "noise.travel": 1e-4, "road": ["iso:B", "pothole"]}
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        pycosim.train("quickstart", name, seed, TINY | settings)
    a, b, c = (Path(name, "curve.csv").read_text() for name in "abc")
    assert a == b != c
    assert pycosim.ride(controllers=["a"], duration=1).summaries["a"].rms["valve"] == pytest.approx(1, abs=0.1)


def test_overwriting_never_takes_a_users_own_file_with_it(run):
    shutil.copytree(run.folder, "copy")
    pycosim.train("quickstart", "copy", 0, TINY, overwrite=True)
    Path("copy/notes.txt").touch()
    with pytest.raises(pycosim.InputError, match="notes"):
        pycosim.train("quickstart", "copy", 0, TINY, overwrite=True)


def test_a_finished_run_is_not_overwritten_unasked(run):
    Path("mine").mkdir()
    Path("mine/notes.txt").touch()
    with pytest.raises(pycosim.InputError, match="--overwrite"):
        pycosim.train("quickstart", run.folder, 0, TINY)
    with pytest.raises(pycosim.InputError, match="holds other things"):
        pycosim.train("quickstart", "mine", 0, TINY, overwrite=True)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("policy.safetensors", "junk", "damaged"),
        ("policy.json", "{", "damaged"),
        ("policy.json", json.dumps({"format": 3}), "Upgrade pycosim"),
    ],
)
def test_a_damaged_or_newer_run_is_refused(run, file, content, message):
    Path(shutil.copytree(run.folder, "copy"), file).write_text(content)
    with pytest.raises(pycosim.InputError, match=message):
        pycosim.ride(controllers=["copy"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"learning_rat": 1}, "Did you mean 'learning_rate'"),
        ({"ppo.steps": "many"}, "whole number"),
        ({"discount": "high"}, "finite number"),
        ({"hidden": 64}, "list of layer widths"),
        ({"shortcuts": "no"}, "true or false"),
        ({"td3.steps": 100}, "has no \\[td3\\]"),
    ],
)
def test_a_wrong_setting_is_refused(change, message):
    with pytest.raises(pycosim.InputError, match=message):
        Recipe.load("quickstart", change)


@pytest.mark.parametrize("name", ["residual-td3", "residual-td3-paper", "td3", "ppo", "ppo-paper", "air-ride"])
def test_a_printed_recipe_is_the_built_in_one(name):
    Path("mine.toml").write_text(pycosim.recipe(name), encoding="utf-16")
    assert Recipe.load("mine.toml") == Recipe.load(name) != Recipe.load(name, {"steps": 999})


def test_the_papers_recipes_keep_the_papers_settings():
    td3, ppo = Recipe.load("residual-td3-paper"), Recipe.load("ppo-paper").learner
    s = td3.learner
    assert (s.critic_learning_rate, s.learning_rate, s.gradient_limit, s.target_rate) == (5e-5, 1e-4, 1, 1e-3)
    assert (s.discount, s.minibatch, s.buffer, s.target_delay, s.hidden[0]) == (0.95, 128, 1e6, 10, 64)
    assert s.steps / Scenario(**td3.env).task.steps == 500
    assert (ppo.learning_rate, ppo.critic_learning_rate, ppo.discount, ppo.clip) == (5e-5, 1e-4, 0.98, 0.2)
    assert (ppo.gae_lambda, ppo.steps, len(ppo.hidden) + 1, len(ppo.critic_hidden) + 1) == (0.9, 1e7, 8, 10)


def test_a_users_reward_is_found_beside_the_recipe():
    Path("study").mkdir()
    Path("study/mine.py").write_text("def flat(signals):\n    return 0 * signals['travel'] - 3\n")
    Path("study/mine.toml").write_text('[env]\nreward = "mine.py:flat"\n')
    result = pycosim.train("study/mine.toml", "run", 0, TINY)
    assert result.costs["policy"] == pytest.approx(3)
    assert result.verdict() == "The policy has not beaten passive."


def test_tensorboards_file_holds_the_curve(run):
    content, events = (run.folder / "events.out.tfevents.curve").read_bytes(), []
    while content:
        size = int.from_bytes(content[:8], "little")
        events.append(Event.FromString(content[12 : 12 + size]))
        content = content[16 + size :]
    shown = [(e.step, v.simple_value) for e in events for v in e.summary.value if v.tag == "validation_cost"]
    assert shown == pytest.approx(np.genfromtxt(run.folder / "curve.csv", delimiter=",")[1:, ::2])


def test_a_policy_of_the_first_format_opens():
    action = {"centre": 0, "span": 500, "low": -2500, "high": 2500}
    prior = {"period": 0.01, "signals": ["bodyVelocity"], "matrix": [[-1000]]}
    stored = {"period": 0.01, "observations": {"travel": 0.02}, "actions": {"force": action}, "prior": prior}
    Path("policy.json").write_text(json.dumps({"format": 1, **stored, "network": [["v1", "linear", "input", "w"]]}))
    save_file({"w": np.array([[0.5]], np.float32)}, "policy.safetensors")
    assert Policy.load(Path()).act(np.array([[0.02, 0.1]]), np.zeros((1, 0))).item() == pytest.approx(250 - 100)


def test_a_device_that_is_not_there_is_refused():
    for device in ("cuda:99", "gpu"):
        with pytest.raises(pycosim.InputError, match="Choose cpu"):
            pycosim.train("quickstart", "run", 0, TINY, device=device)
    assert not Path("run").exists()
