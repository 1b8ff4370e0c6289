import subprocess
import sys
import warnings

import gymnasium
import numpy as np
import pytest
import truth
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

import pycosim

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


def test_a_drawn_mass_takes_effect():
    envs = gymnasium.make_vec(ID, 200, road="bump:height=0", parameters={"bodyMass": (300, 600)}, period=1e-4)
    masses = 2500 / truth.play(envs, np.ones((1, 200)))["bodyAcceleration"][0]
    assert np.quantile(masses, [0, 0.5, 1]) == pytest.approx([300, 450, 600], rel=0.05)


@pytest.mark.parametrize("delay", [0.01, 0.03, 0.005, 0.0175])
def test_readings_are_as_old_as_the_delay(delay):
    env = gymnasium.make(ID, road="sine:amplitude=0.01,frequency=1", observations={"road": 0.01}, delay=delay)
    env.reset(seed=0)
    seen = [env.step([0])[0][0] for _ in range(30)]
    assert seen == pytest.approx(np.sin(2 * np.pi * np.maximum(0.01 * np.arange(1, 31) - delay, 0)), abs=1e-4)


def test_noise_has_its_level_and_reaches_only_the_readings():
    observed = {"travel": 1, "bodyVelocity": 1}
    envs = gymnasium.make_vec(ID, 8, road="bump:height=0", observations=observed, noise={"travel": "2mm"})
    envs.reset(seed=0)
    seen, rewards = map(np.array, zip(*(envs.step(np.zeros(8))[:2] for _ in range(400)), strict=True))
    assert seen.std(axis=(0, 1)) == pytest.approx([0.002, 0], rel=0.05)
    assert len(np.unique(seen[..., 0])) > 3190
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
        ({"speed": 0}, "speed is 0"),
        ({"period": 0}, "period is 0"),
        ({"reward": "comfort"}, "function of the signals"),
        ({"parameters": {"bodyMass": (-1, 300)}}, "at least 0"),
    ],
)
def test_a_wrong_setting_is_refused(settings, message):
    with pytest.raises(pycosim.InputError, match=message):
        gymnasium.make(ID, **settings)


def test_a_wrong_step_is_refused():
    env = gymnasium.make(ID)
    with pytest.raises(pycosim.InputError, match="reset"):
        env.step([0])
    env.reset()
    for action, message in (([np.nan], "NaN"), ([0, 0], "shape")):
        with pytest.raises(pycosim.InputError, match=message):
            env.step(action)


def test_stable_baselines_learns_on_the_vector_env_and_runs_on_the_single():
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_checker import check_env
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.vec_env import VecNormalize

    check_env(gymnasium.make(ID).unwrapped)
    assert PPO("MlpPolicy", gymnasium.make(ID), n_steps=64, device="cpu").learn(64).num_timesteps == 64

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
