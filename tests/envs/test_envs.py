import subprocess
import sys
import time
import warnings

import gymnasium
import numpy as np
import pytest
import truth
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from scipy import stats

import pycosim
from pycosim.control.cost import WEIGHTS
from pycosim.envs.quarter_car import QuarterCarEnv

ID = "pycosim/QuarterCar-v0"
DRAWN = {
    "vehicle": "air-sedan",
    "road": ["iso:B", "iso:D", "bump:start=0.5"],
    "speed": (10, "100km/h"),
    "parameters": {"bodyMass": (300, 450)},
    "actions": ["force", "valve", "damperCommand"],
    "noise": {"travel": "1mm"},
    "delay": 0.015,
    "duration": 0.2,
}


def off_centre(signals):
    return np.abs(signals["travel"]) > 0.008


def steps(envs, count=45, seed=3):
    random = np.random.default_rng(0)
    results = [envs.reset(seed=seed)[0]]
    for _ in range(count):
        results += envs.step(random.uniform(-1, 1, envs.action_space.shape))[:4]
    envs.close()
    return np.concatenate([np.ravel(result) for result in results])


@pytest.mark.parametrize("settings", [{}, DRAWN])
def test_gymnasiums_checker_has_no_complaint(settings):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(ID, **settings).unwrapped)


def test_importing_loads_neither_torch_nor_numba():
    code = "import sys, pycosim; sys.exit('torch' in sys.modules or 'numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_native_vector_env_equals_gymnasiums_own_bit_for_bit(mode):
    drawn = DRAWN | {"terminate": off_centre}  # So that episodes end at different times.
    theirs = gymnasium.make_vec(ID, 6, "sync", {"autoreset_mode": mode}, **drawn)
    expected = steps(theirs)
    for threads in (1, 3):
        assert np.array_equal(steps(gymnasium.make_vec(ID, 6, autoreset_mode=mode, threads=threads, **drawn)), expected)
    assert not np.array_equal(steps(gymnasium.make_vec(ID, 6, autoreset_mode=mode, **drawn), seed=9), expected)


def test_a_large_vector_env_plays_the_episodes_of_single_ones_on_any_threads():
    settings = {"road": ["iso:B", "iso:C,bumps=50", "filtered:B"], "speed": (10, 30), "duration": 0.1}
    actions = np.random.default_rng(0).uniform(-1, 1, (25, 77, 1))

    def play(envs, seed, actions):
        envs.reset(seed=seed)
        return np.array([np.c_[envs.step(action)[:2]] for action in actions])

    together = play(gymnasium.make_vec(ID, 77, threads=2, **settings), 0, actions)
    alone = gymnasium.make_vec(ID, 1, **settings)
    for lane in (0, 13, 38, 76):
        assert np.array_equal(play(alone, lane, actions[:, [lane]]), together[:, [lane]])


@pytest.mark.parametrize("threads", [1, 2])
def test_a_step_that_spans_several_jobs_is_scored_once(threads):
    """The solver comes back to Python whenever the clock's second changes."""
    envs = gymnasium.make_vec(ID, 64, period=0.5, duration=1, threads=threads, road="bump", delay=0.5)
    envs.reset(seed=0)
    expected = [envs.step(np.ones(64))[:4] for _ in range(3)]
    time.sleep((0.95 - time.time()) % 1)
    end = time.time() + 0.1
    while time.time() < end:
        for results in expected:
            assert all(map(np.array_equal, envs.step(np.ones(64)), results))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_an_env_gives_the_same_episodes_in_a_worker_process(context):
    expected = steps(gymnasium.make_vec(ID, 2, threads=2, **DRAWN))
    assert np.array_equal(steps(gymnasium.make_vec(ID, 2, "async", {"context": context}, **DRAWN)), expected)


def test_outputs_are_fresh_and_observations_are_scaled():
    env = gymnasium.make(ID, force_limit="2kN")
    env.reset(seed=0)
    for action in np.linspace(-2, 2, 30):
        observation, s = env.step([action])[0], env.unwrapped.signals
        force = 2000 * np.clip(action, -1, 1) - 24e3 * s["travel"] - 1000 * (s["bodyVelocity"] - s["wheelVelocity"])
        assert s["bodyAcceleration"] == pytest.approx(force / 365)
        states = [s["travel"], s["bodyVelocity"], s["tireDeflection"], s["wheelVelocity"]]
        assert observation * [0.02, 0.1, 0.005, 0.4] == pytest.approx(states, rel=1e-6)


@pytest.mark.parametrize("reward", [{"bodyAcceleration": 2}, lambda signals: -2 * signals["bodyAcceleration"] ** 2])
def test_the_reward_is_the_mean_over_the_period(reward):
    env = gymnasium.make(ID, road="bump:height=0", reward=reward, period=0.05)
    env.reset(seed=0)
    exact = truth.exact([1000] * 2000, np.zeros(2001), 0.05 / 2000)["bodyAcceleration"]
    assert env.step([0.4])[1] == pytest.approx(-2 * np.mean(exact**2), rel=1e-3)


def test_a_road_may_be_a_table_in_memory_with_chosen_columns():
    distance = np.arange(0, 200, 0.1)
    height = 0.005 * np.sin(distance)
    tracks = {"x": distance, "left": -1000 * height, "right": 1000 * height}
    chosen = gymnasium.make(ID, road=[tracks], columns={"height": "right"}, units={"height": "mm"}, duration=1)
    plain = gymnasium.make(ID, road={"distance [m]": distance, "height [m]": height}, duration=1)
    readings = []
    for env in (chosen, plain):
        env.reset(seed=0)
        readings.append([env.step(np.zeros(1, np.float32))[0] for _ in range(30)])
    assert np.abs(readings[0]).max() > 0.1
    np.testing.assert_allclose(*readings, atol=1e-5)


def test_a_drawn_mass_takes_effect():
    envs = gymnasium.make_vec(ID, 200, road="bump:height=0", parameters={"bodyMass": (300, 600)}, period=1e-4)
    masses = 2500 / truth.play(envs, np.ones((1, 200)))["bodyAcceleration"][0]
    assert np.quantile(masses, [0, 0.5, 1]) == pytest.approx([300, 450, 600], rel=0.05)


@pytest.mark.parametrize("delay", [0.01, 0.03, 0.005, 0.0175])
def test_readings_are_as_old_as_the_delay(delay):
    env = gymnasium.make(ID, road="sine:amplitude=0.001,frequency=37", observations={"road": 0.001}, delay=delay)
    env.reset(seed=0)
    seen = [env.step([0])[0][0] for _ in range(30)]
    assert seen == pytest.approx(np.sin(74 * np.pi * np.maximum(0.01 * np.arange(1, 31) - delay, 0)), abs=1e-4)


def test_late_readings_are_the_exact_response():
    env = gymnasium.make(ID, delay="5ms", observations={"tireDeflection": 1, "wheelVelocity": 1})
    env.reset(seed=4)
    seen = np.array([env.step([0])[0] for _ in range(100)])
    road = pycosim.Scenario().setup.heights((4,))(np.linspace(0, 1, 20_001))
    exact = truth.exact([0] * 200, road, 0.005)
    for k, name in enumerate(("tireDeflection", "wheelVelocity")):
        assert truth.error(seen[:, k], exact[name][-200::2]) < 1e-3


@pytest.mark.parametrize(("length", "speed"), [(0.3, 30), (0.1, 80), (0.2, 12)])
def test_the_return_and_the_peaks_on_a_short_bump_are_right(length, speed):
    road, linear = f"bump:length={length},height=0.02,start=0.53", {"tireLiftOff": False}
    env = gymnasium.make(ID, road=road, speed=speed, duration=0.3, parameters=linear)
    env.reset(seed=0)
    x = np.clip((np.linspace(0, 0.3, 15_001) * speed - 0.53) / length, 0, 1)
    exact = truth.exact([0] * 15_000, 0.01 * (1 - np.cos(2 * np.pi * x)), 2e-5)
    cost = sum(weight * np.mean(exact[name] ** 2) for name, weight in WEIGHTS.items() if name != "force")
    assert np.mean([env.step([0])[1] for _ in range(30)]) == pytest.approx(-cost, rel=0.01)
    ride = pycosim.ride("sedan", road, speed, ["passive"], duration=0.3, parameters=linear)
    for name in ("tireDeflection", "wheelVelocity", "bodyAcceleration"):
        assert ride.summaries["passive"].peak[name] == pytest.approx(np.abs(exact[name]).max(), rel=3e-3)


@pytest.mark.parametrize("speed", [5, 22.2, 50])
def test_a_random_road_takes_no_further_samples(speed):
    assert pycosim.Scenario(road=["iso:B", "iso:E"], speed=speed).setup.samples(0.01) == 3


def test_noise_has_its_level_and_reaches_only_the_readings():
    observed = {"travel": 1, "bodyVelocity": 1}
    envs = gymnasium.make_vec(ID, 8, road="bump:height=0", observations=observed, noise={"travel": "2mm"})
    envs.reset(seed=0)
    seen, rewards = map(np.array, zip(*(envs.step(np.zeros(8))[:2] for _ in range(400)), strict=True))
    assert seen.std(axis=(0, 1)) == pytest.approx([0.002, 0], rel=0.05)
    assert len(np.unique(seen[..., 0])) > 3190
    assert stats.kstest(seen[..., 0].ravel() / 0.002, "norm").pvalue > 0.01
    assert not rewards.any()


def test_one_failure_ends_one_env_and_never_pays(case):
    def run(speed):
        settings = {
            "actions": {"u": (-10, 10)},
            "observations": ["x"],
            "reward": {"x": 1},
            "period": 0.1,
            "duration": 2,
        }
        envs = pycosim.FmuVectorEnv(case("Hard"), 8, parameters={"limit": 2.5}, threads=2, **settings)
        envs.reset(seed=0)
        return [envs.step(np.r_[[0.01] * 7, speed]) for _ in range(5)]

    calm, failing = run(0.01), run(1)
    assert [result[2][7] for result in failing] == [False, False, True, False, False]
    assert "t = 0.25 s" in failing[2][4]["failure"][7] and "x went past its limit" in failing[2][4]["failure"][7]
    assert failing[2][1][7] == -100 * 18
    assert failing[4][0][7] == pytest.approx(1)
    assert all(np.array_equal(a[0][:7], b[0][:7]) for a, b in zip(calm, failing, strict=True))


def test_a_finished_env_is_neither_stepped_nor_scored(case):
    """One more step would pass the model's limit, and leave the reward's domain."""
    settings = {"actions": {"u": (0, 2)}, "observations": ["x"], "period": 0.1, "parameters": {"limit": 0.45}}
    ends = {"reward": lambda s: np.sqrt(0.41 - s["x"]), "terminate": lambda s: s["x"] > 0.35}
    envs = pycosim.FmuVectorEnv(case("Hard"), 2, **settings, **ends)
    envs.reset(seed=0)
    results = [envs.step([1, -1]) for _ in range(3)]
    assert [result[2][0] for result in results] == [False, True, False]
    assert 0 < results[1][1][0] < 1, "an episode that only earns is not charged for its end"
    assert (results[2][0][0], results[2][1][0], results[2][4]) == (0, 0, {})


@pytest.mark.parametrize(
    ("settings", "length"),
    [
        ({"max_episode_steps": 1100}, 1100),
        ({"max_episode_steps": 7}, 7),
        ({"max_episode_steps": 30, "duration": 0.1}, 10),
        ({"max_episode_steps": -1, "duration": 0.1}, 10),
    ],
)
def test_max_episode_steps_is_as_gymnasium_defines_it(settings, length):
    for env in (gymnasium.make(ID, **settings), gymnasium.make_vec(ID, 1, **settings)):
        env.reset(seed=0)
        assert np.flatnonzero([env.step([0])[3] for _ in range(length)]).tolist() == [length - 1]


def test_flags_come_on_the_step_that_crosses(case):
    settings = {"actions": {"u": (0, 2)}, "observations": ["x"], "reward": lambda s: s["x"], "period": 0.1}
    env = pycosim.FmuEnv(case("Hard"), duration=0.3, terminate=lambda s: s["x"] > 0.35, **settings)
    for action, flags in ((0, [(False, False)] * 2 + [(False, True)]), (1, [(False, False), (True, False)])):
        env.reset()
        assert [env.step([action])[2:4] for _ in flags] == flags


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vehicel": "sedan"}, "Did you mean 'vehicle'"),
        ({"vehicle": "sedna"}, "Did you mean 'sedan'"),
        ({"vehicle": "Suspension.FMUs.AirSpring"}, "not a vehicle"),
        ({"observations": ["Travel"]}, "Did you mean 'travel'"),
        ({"actions": ["valve"]}, "Unknown action 'valve'"),
        ({"speed": (30, 10)}, "low, high"),
        ({"vehicle": "air-sedan", "prior": "lqg:valve=0"}, "holds valve"),
        ({"speed": {"iso:C": 10}}, "none for the road 'iso:B'"),
        ({"duration": 1e7}, "Shorten the duration"),
        ({"parameters": 5}, "parameters is 5"),
        ({"prior": True}, "prior is"),
        ({"max_episode_steps": 0}, "max_episode_steps is 0"),
        ({"render_mode": "ansi"}, "rgb_array"),
        ({"vehicle": "air-sedan", "prior": "skyhook:3000", "actions": ["valve"]}, "must include 'force'"),
        ({"speed": 0}, "speed is 0"),
        ({"period": 0}, "period is 0"),
        ({"reward": "comfort"}, "function of the signals"),
        ({"parameters": {"bodyMass": (-1, 300)}}, "at least 0"),
    ],
)
def test_a_wrong_setting_is_refused(settings, message):
    with pytest.raises(pycosim.InputError, match=message):
        QuarterCarEnv(**settings)


def test_a_wrong_step_is_refused():
    env = gymnasium.make(ID)
    with pytest.raises(pycosim.InputError, match="reset"):
        env.step([0])
    env.reset()
    for action, message in (([np.nan], "NaN"), ([0, 0], "shape")):
        with pytest.raises(pycosim.InputError, match=message):
            env.step(action)
    env.close()
    with pytest.raises(pycosim.InputError, match="closed"):
        env.step([0])
    envs = gymnasium.make_vec(ID, 4, **DRAWN)
    envs.reset()
    for action in (np.zeros((3, 4)), np.zeros(12), np.zeros(3), 0, [["0"] * 3] * 4, [[0], [0, 0]], None):
        with pytest.raises(pycosim.InputError, match=r"must have shape \(4, 3\)"):
            envs.step(action)


@pytest.mark.parametrize("function", ["reward", "terminate"])
def test_one_value_for_all_envs_is_refused(function):
    envs = gymnasium.make_vec(ID, 4, **{function: lambda signals: (signals["travel"] > 1).any()})
    envs.reset()
    with pytest.raises(pycosim.InputError, match=f"{function}.* returned a single value"):
        envs.step(np.zeros(4))


def test_stable_baselines_learns_on_the_vector_env_and_runs_on_the_single():
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_checker import check_env
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.vec_env import VecNormalize

    check_env(gymnasium.make(ID).unwrapped)
    for env in (ID, make_vec_env(ID, 2)):
        assert PPO("MlpPolicy", env, n_steps=64, n_epochs=1, device="cpu").learn(64).num_timesteps >= 64
    assert env.render().shape[-1] == 3

    def make():
        return pycosim.Sb3VecEnv(gymnasium.make_vec(ID, 64, vehicle="compact", duration=4, force_limit=500, threads=1))

    def reward():
        envs = make()
        envs.seed(999)
        return evaluate_policy(model, envs, 64, warn=False)[0]

    envs = VecNormalize(make(), norm_obs=False)
    model = PPO("MlpPolicy", envs, n_steps=64, batch_size=1024, n_epochs=4, learning_rate=1e-3, seed=0, device="cpu")
    before = reward()
    model.learn(200_000)
    assert reward() > 0.7 * before
