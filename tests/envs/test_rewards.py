import math

import gymnasium
import numpy as np
import pytest

import pycosim
from pycosim.envs.quarter_car import Scenario
from pycosim.envs.rewards import parse_reward
from pycosim.envs.rollout import score

ID = "pycosim/QuarterCar-v0"


def test_table_8_as_printed():
    s, r, w, a, u, before = 0.7, 0.2, -0.3, -1.5, 400.0, 0.6
    signals = {"bodyPosition": s, "road": r, "tireDeflection": w, "bodyAcceleration": a, "force": u}
    body, lagging = abs(s - r), abs(r + (before - r) * math.exp(-1 / 0.5) - s)
    printed = [
        -10 * body - 10 * w**2,
        -10 * body**2 - 10 * w**2,
        -10 * body**2 - 10 * w**2 - abs(a),
        -10 * body**2 - 10 * abs(w) - abs(a),
        -10 * body**2 - 100 * w**2 - a**2,
        -10 * body**2 - 100 * abs(w) - 100 * a**2,
        -10 * body**2 - 100 * abs(w) - 10 * a**2,
        -(body**2) - w**2 - a**2,
        -body - w**2 - a**2,
        -lagging - abs(w) - a**2,
        -10 * lagging - w**2 - a**2,
        -10 * abs(r + (before - r) * math.exp(-1 / abs(s)) - s) - abs(w) - a**2,
        -10 * body - 2 * w**2 - 10 * a**2 - 0.00001 * u**2,
    ]
    signals["previousBodyPosition"] = before
    assert [parse_reward(f"ppo:{k}")(signals) for k in range(1, 14)] == pytest.approx(printed)
    assert parse_reward("ppo:alpha=10, beta=2, gamma=10, delta=1e-5")(signals) == pytest.approx(printed[12])
    assert parse_reward("ppo:12")(dict.fromkeys(signals, np.zeros(1))) == 0


def test_equation_15_charges_for_the_residual_and_not_for_the_prior():
    def rewards(reward):
        env = gymnasium.make(ID, prior="skyhook:3000", residual_limit=500, reward=reward)
        env.reset(seed=0)
        return np.array([env.step([0.4])[1] for _ in range(20)])

    quadratic = rewards({"bodyAcceleration": 1 / 2**2, "tireDeflection": 0.5 / 0.004**2})
    assert rewards("residual-rl:acceleration=2,tire=4mm,force=0.1kN") == pytest.approx(quadratic - 0.01 * 2**2)


def test_the_previous_body_position_is_that_of_the_last_control_instant():
    env = gymnasium.make(ID, reward=lambda signals: signals["previousBodyPosition"]).unwrapped
    env.reset(seed=0)
    env.step([1])
    before = env.signals["bodyPosition"]
    assert env.step([1])[1] == pytest.approx(before) != pytest.approx(env.signals["bodyPosition"])


def test_a_score_pays_a_reward_that_reads_the_residual_force():
    weights = {"bodyAcceleration": 1, "tireDeflection": 0.5 / 0.005**2, "force": 0.01 / 100**2}
    scenarios = [Scenario(reward=reward, duration=2) for reward in ("residual-rl:force=100", weights)]
    named, quadratic = (score(scenario, scenario.classical("skyhook:3000"), [(0,), (1,)]) for scenario in scenarios)
    assert named.cost == pytest.approx(quadratic.cost, rel=5e-3)


def test_a_weight_on_the_tire_load_is_on_the_dynamic_load():
    settings = {"parameters": {"bodyMass": (300, 500), "tireStiffness": 2e5, "tireLiftOff": False}, "duration": 1}
    load, deflection = (
        score(Scenario(reward=reward, **settings), "passive", [(0,), (1,)]).cost
        for reward in ({"tireLoad": 1e-6}, {"tireDeflection": 1e-6 * 2e5**2})
    )
    assert load == pytest.approx(deflection, rel=1e-6)


def too_far(signals):
    return abs(signals["travel"]) > 0.04


@pytest.mark.parametrize("reward", [{"bodyAcceleration": 1}, {"bodyAcceleration": 1e5}, "ppo:9"])
def test_ending_early_never_pays(reward):
    scenario = Scenario(terminate=too_far, reward=reward, duration=3)
    unstable, passive = scenario.play([scenario.classical(name) for name in ("gain:-30000,0,0,0", "passive")], [(0,)])
    assert 10 * passive.cost < unstable.cost < math.inf


@pytest.mark.parametrize("price", [None, 0, -2.5])
def test_an_env_and_a_score_charge_the_same_for_the_steps_left(price):
    settings = {"terminate": too_far, "terminal_reward": price, "duration": 3, "prior": "gain:-30000,0,0,0"}
    env, rewards, over = gymnasium.make(ID, **settings), [], False
    env.reset(seed=5)
    while not over:
        _, reward, over, *_ = env.step([0])
        rewards.append(reward)
    assert rewards[-1] == pytest.approx(rewards[-2] + (300 - len(rewards)) * (-100 if price is None else price), abs=2)
    assert score(Scenario(**settings), settings["prior"], [(5,)]).cost == pytest.approx(-sum(rewards) / 300, rel=5e-3)


def test_each_road_can_have_its_own_speed():
    roads = {"bump:height=0.01,start=4": 10, "bump:height=-0.01,start=4": 20}
    envs = gymnasium.make_vec(ID, 16, road=list(roads), speed=roads, observations={"road": 1})
    envs.reset(seed=0)
    heights = np.array([envs.step(np.zeros(16))[0][:, 0] for _ in range(60)])
    assert set(zip(np.sign(heights.sum(0)), np.abs(heights).argmax(0) // 10, strict=True)) == {(1, 4), (-1, 2)}


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        ("ppo:14", "Table 8"),
        ("ppo:alfa=1", "Did you mean 'alpha'"),
        ("residual-rl:tire=0", "at least"),
        ("mine.py", "FILE.py:FUNCTION"),
        ("mine.py:comfort", "no file"),
    ],
)
def test_a_wrong_reward_is_refused(reward, message):
    with pytest.raises(pycosim.InputError, match=message):
        gymnasium.make(ID, reward=reward)
