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
from pycosim.learning.run_record import RunRecord
from pycosim.report.provenance import code_version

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
    pycosim.build("Suspension.FMUs.AirCar", out=fmu, overwrite=True)
    after = pycosim.ride(controllers=["run"], duration=1).to_json()
    # The two calls differ, and their records say so. The FMU's checksum and the parameters must still agree.
    after["run"]["provenance"] |= {key: before["run"]["provenance"][key] for key in ("command", "files")}
    assert after == before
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
    # With no record of its files, it is a folder such as 0.2.0 wrote.
    shutil.copytree(run.folder, "copy", ignore=shutil.ignore_patterns(".pycosim*"))
    Path("copy/notes.txt").write_text("mine")
    pycosim.train("quickstart", "copy", 0, TINY, overwrite=True)
    assert Path("copy/notes.txt").read_text() == "mine" and RunRecord.load(Path("copy")).seed == 0
    with pytest.raises(pycosim.InputError, match="is an input"):
        pycosim.train("quickstart", "copy", 0, TINY | {"vehicle": "copy"}, overwrite=True)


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
        ("policy.json", json.dumps({"format": 99}), "Upgrade pycosim"),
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


@pytest.mark.parametrize("name", ["residual-td3", "residual-td3-paper", "td3", "ppo", "ppo-paper", "air-ride", "apg"])
def test_a_printed_recipe_is_the_built_in_one(name):
    Path("mine.toml").write_text(pycosim.recipe(name), encoding="utf-16")
    assert Recipe.load("mine.toml") == Recipe.load(name) != Recipe.load(name, {"steps": 999})
    assert name in ("air-ride", "apg") or Recipe.load(name).env["parameters"] == {"tireLiftOff": False}


def test_a_users_reward_is_found_beside_the_recipe():
    Path("study").mkdir()
    Path("study/mine.py").write_text("def flat(signals):\n    return 0 * signals['travel'] - 3\n")
    Path("study/mine.toml").write_text('[env]\nreward = "mine.py:flat"\n')
    result = pycosim.train("study/mine.toml", "run", 0, TINY)
    assert result.costs["policy"] == pytest.approx(3)
    assert result.verdict() == "The policy has not beaten passive."
    record = RunRecord.load(Path("run"))
    assert Path("run/reward.py.txt").read_bytes() == Path("study/mine.py").read_bytes()
    assert list(record.inputs) == [str(Path("study/mine.py"))] and record.versions == [code_version()]


def test_a_training_shows_itself(run):
    frame = run.to_frame().set_index("controller")
    assert frame["cost"].to_dict() == run.costs and frame["ratio_to_passive"]["passive"] == 1
    assert run.verdict() in repr(run) and "<td>skyhook</td>" in run._repr_html_()
    assert run.unseen and not run.warnings and run.table()[0][1] == "Cost on unseen roads"


@pytest.mark.parametrize("wrong", [{"sed": 1}, {"settings": "steps=1"}, {"progress": True}, {"out": None}])
def test_a_wrong_argument_is_refused_by_name(wrong):
    with pytest.raises(pycosim.InputError, match=next(iter(wrong))):
        pycosim.train(**{"recipe": "quickstart", "out": "run"} | wrong)


def test_a_runs_record_opens_in_every_format_and_a_wrong_type_is_named():
    first = {"format": 1, "seed": 4, "recipe": {"env": {"delay": "5ms"}}, "seconds": 2.5, "test_costs": {"lqr": 0.4}}
    second = first | {"format": 2, "device": "cpu", "failures": 3, "test_costs": {"lqr": None}}
    for stored in (first, second):
        Path("run.json").write_text(json.dumps(stored))
        record = vars(RunRecord.load(Path())) | {"format": stored["format"]}
        assert stored.items() <= record.items()
    for key, value in (("seed", "4"), ("recipe", {"env": 3}), ("recipe", {}), ("test_costs", [1])):
        Path("run.json").write_text(json.dumps(second | {key: value}))
        with pytest.raises(pycosim.InputError, match=f"run.json' is damaged: .*{key}"):
            RunRecord.load(Path())


def test_a_measured_road_is_tested_on_a_stretch_that_training_never_rode():
    # The last stretch is ten times as rough as the rest, so the passive linear car costs a hundred times as much.
    distance = np.arange(0, 400, 0.1)
    height = 1e-3 * np.sin(distance) * np.where(distance > 339, 10, 1)
    np.savetxt("road.csv", np.c_[distance, height], delimiter=",", header="distance [m],height [m]", comments="")
    result = pycosim.train("quickstart", "run", 0, TINY | {"road": "road.csv", "prior": None, "exploration": 1e-6})
    training, validation = np.genfromtxt("run/curve.csv", delimiter=",")[-1, 1:]
    assert result.unseen and 30 * max(training, validation) < result.costs["passive"] < 300 * min(training, validation)


def test_a_road_with_no_random_part_is_not_called_unseen():
    result = pycosim.train("quickstart", "run", 0, TINY | {"road": "bump", "prior": None})
    assert result.table()[0][1] == "Cost on the training roads" and RunRecord.load(Path("run")).unseen is False
    assert "tested on road that it was trained on" in Path("run/report.html").read_text()


def test_ending_early_does_not_win_a_validation():
    # This gain leaves the travel's range within a few steps, at almost no cost until then.
    settings = {"prior": "gain:-60000,0,0,0", "terminate": lambda signals: abs(signals["travel"]) > 0.04}
    result = pycosim.train("quickstart", "run", 0, TINY | settings | {"duration": 3})
    assert min(result.costs["policy"], result.costs[result.prior]) > 10 * result.costs["passive"]


def test_a_users_law_is_a_prior_for_any_command():
    Path("study").mkdir()
    Path("study/laws.py").write_text(
        "def soft(signals):\n    return {'damperCommand': 0.2 + 0.5 * (signals['bodyVelocity'] > 0)}\n"
    )
    Path("study/mine.toml").write_text(
        '[env]\nvehicle = "air-sedan"\nactions = ["damperCommand"]\nprior = "laws.py:soft"\n'
    )
    result = pycosim.train("study/mine.toml", "run", 0, TINY | {"learning_rate": 1e-9})
    assert result.costs["policy"] == pytest.approx(result.costs[result.prior], rel=1e-3)
    assert result.costs["policy"] != pytest.approx(result.costs["passive"], rel=0.01) and "lqr" not in result.costs
    assert result.table()[0][2] == "Ratio to best-passive"
    ratio = result.costs["policy"] / result.costs["best-passive"]
    assert result.verdict().startswith(f"The policy costs {ratio:.3f} of best-passive. It ")


def test_an_option_of_a_choice_can_be_set_by_itself():
    changes = {"prior.valve": 0, "env.prior": "lqg:valve=1,drift=5", "reward.tire": "2mm"}
    env = Recipe.load("td3", changes).env
    assert env["prior"] == "lqg:drift=5,valve=0" and env["reward"].endswith("force=500,velocity=0.1,tire=2mm")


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
