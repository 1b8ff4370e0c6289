import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import pycosim
from pycosim.control.policy import Policy
from pycosim.envs.quarter_car import Scenario
from pycosim.envs.rollout import mean_cost
from pycosim.learning.ppo import advantages
from pycosim.learning.recipe import Recipe

TINY = {"steps": 4096, "envs": 16, "rounds": 2, "roads": 1, "duration": 1}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return pycosim.train("quickstart", tmp_path_factory.mktemp("runs") / "quick", 5, {"steps": 1e6, "rounds": 4})


def test_a_quarter_of_the_quickstart_closes_most_of_the_gap_on_unseen_roads(run):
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
    assert -np.mean(rewards) == pytest.approx(mean_cost(scenario, policy, [(1, 2)]), rel=5e-3)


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
    ],
)
def test_a_wrong_setting_is_refused(change, message):
    with pytest.raises(pycosim.InputError, match=message):
        Recipe.load("quickstart", change)


def test_advantages_bootstrap_through_a_time_limit_and_not_through_a_failure():
    over, terminated = np.array([[0, 0], [1, 1], [0, 0]], bool), np.array([[0, 0], [0, 1], [0, 0]], bool)
    gains = advantages(np.ones((3, 2)), np.zeros((3, 2)), np.full((3, 2), 10.0), terminated, over, 0.5, 1.0)
    assert gains.tolist() == [[6 + 3, 6 + 0.5], [6, 1], [6, 6]]
