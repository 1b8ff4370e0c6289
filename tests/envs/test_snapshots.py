import copy
import pickle
import subprocess
import sys
from pathlib import Path

import foreign
import gymnasium
import numpy as np
import pytest

import pycosim
from pycosim.envs import history

ID = "pycosim/QuarterCar-v0"
SENSED = {
    "vehicle": "air-sedan",
    "road": ["iso:D", "bump:start=0.5", "pothole:start=1"],
    "speed": (10, 25),
    "parameters": {"bodyMass": (300, 450)},
    "actions": ["force", "valve"],
    "observations": ["travel", "bodyAcceleration", "roadAhead50ms"],
    "noise": {"travel": "1mm"},
    "bias": {"travel": (0, "1mm")},
    "bandwidth": {"bodyAcceleration": 20},
    "delay": 0.025,
    "reward": {"tireLoad": 1e-6, "bodyAcceleration": 1},
    "terminate": lambda signals: np.abs(signals["travel"]) > 0.025,
    "duration": 0.2,
}
LAG = {"actions": {"u": (0, 1)}, "observations": ["y", "count"], "reward": {"y": 1}, "period": 0.01, "duration": 0.2}
SAVING = """
int fmi2GetFMUstate(Lag *lag, Lag **state) { *(*state = malloc(sizeof(Lag))) = *lag; return 0; }
int fmi2SetFMUstate(Lag *lag, Lag *state) { Lag now = *lag; *lag = *state; %s; return 0; }
int fmi2FreeFMUstate(Lag *lag, Lag **state) { free(*state); return 0; }
int fmi2SerializedFMUstateSize(Lag *lag, Lag *state, size_t *size) { *size = sizeof(Lag); return 0; }
int fmi2SerializeFMUstate(Lag *lag, Lag *state, Lag *bytes) { *bytes = *state; return 0; }
int fmi2DeSerializeFMUstate(Lag *lag, Lag *bytes, size_t size, Lag **state) { return fmi2GetFMUstate(bytes, state); }
"""


class Integrator:
    def reset(self, mask):
        self.sum = np.where(mask, 0, getattr(self, "sum", 0))

    def __call__(self, signals):
        self.sum = self.sum + signals["travel"]
        return {"force": -2000 * self.sum}


class Mount:
    initial_state = (0.0,)

    def __call__(self, state, compression, velocity):
        return 24e3 * compression + state[0], [3000 * velocity - state[0] / 0.05]


def play(env, count, seed):
    """Every number that it gives, through the ends of episodes."""
    random, results = np.random.default_rng(seed), [0]
    for _ in range(count):
        results += (step := env.step(random.uniform(-1, 1, env.action_space.shape)))[:4]
        if isinstance(env, gymnasium.Env) and (step[2] or step[3]):
            results.append(env.reset()[0])
    return np.concatenate([np.ravel(result) for result in results]).tobytes()


def check_repeats(make, method):
    """The truth is an env of which no snapshot is ever taken."""
    untouched, env = make(), make()
    for one in (untouched, env):
        one.reset(seed=1)
        play(one, 28, 0)
    expected, snapshot = play(untouched, 30, 1), env.unwrapped.snapshot()
    assert snapshot.method == method
    assert play(copy.deepcopy(env), 30, 1) == expected
    assert play(pickle.loads(pickle.dumps(env)), 30, 1) == expected
    assert play(env, 30, 1) == expected
    for detour in (0, 3):
        play(env, detour, 2)
        env.unwrapped.restore(snapshot)
    twin = copy.copy(env.unwrapped)
    assert play(env, 30, 1) == play(twin, 30, 1) == expected


@pytest.mark.parametrize(
    ("settings", "method"),
    [
        (SENSED, "memory"),
        (SENSED | {"engine": "fmu"}, "replay"),
        ({"duration": 0.2, "prior": "lqg:prove=false", "observations": ["travel", "bodyAcceleration"]}, "memory"),
        ({"duration": 0.2, "prior": Integrator}, "replay"),
        ({"duration": 0.2, "spring": Mount()}, "replay"),
    ],
)
def test_a_car_repeats_itself_bit_for_bit(settings, method):
    check_repeats(lambda: gymnasium.make(ID, **settings), method)
    check_repeats(lambda: gymnasium.make_vec(ID, 11, **settings), method)


@pytest.mark.parametrize(
    ("forgotten", "method"),
    [
        ("", "saved states"),
        ("lag->real[COUNT] = now.real[COUNT]", "replay"),
        ("return 3", "replay"),
    ],
)
def test_saved_states_are_used_only_if_they_work(monkeypatch, forgotten, method):
    Path("lag.c").write_text((foreign.MODELS / "lag.c").read_text() + SAVING % forgotten)
    monkeypatch.setattr(foreign, "MODELS", Path())
    path = foreign.lag("fmu", counts=True, flags='canGetAndSetFMUstate="true" canSerializeFMUstate="true"')
    settings = LAG | {"communication_step": 0.005, "terminate": lambda signals: signals["y"] > 0.55}
    check_repeats(lambda: pycosim.FmuEnv(path, **settings), method)
    check_repeats(lambda: pycosim.FmuVectorEnv(path, 3, "SAME_STEP", **settings), method)


@pytest.mark.soak
@pytest.mark.parametrize("settings", [{"isolated": True}, {"parameters": {"fault": 6}, "actions": {"u": (1, 2)}}])
def test_a_replay_serves_workers_and_failures(settings):
    path = foreign.lag("fmu")
    check_repeats(lambda: pycosim.FmuVectorEnv(path, 2, communication_step=0.01, **LAG | settings), "replay")


@pytest.mark.parametrize("engine", ["auto", "fmu"])
def test_one_env_branches_into_many_and_back(engine):
    settings = SENSED | {"engine": engine, "terminate": None}
    env, envs = gymnasium.make(ID, **settings).unwrapped, gymnasium.make_vec(ID, 3, **settings)
    env.reset(seed=5)
    observation = [env.step([0.3, 1])[0] for _ in range(7)][-1]
    snapshot, actions = env.snapshot(), np.array([[-1, 0], [0, 1], [1, -1.0]])
    assert np.array_equal(envs.restore(snapshot), [observation] * 3)
    ends = [envs.step(actions)[0] for _ in range(5)][-1]
    for action, end in zip(actions, ends, strict=True):
        env.restore(snapshot)
        assert np.array_equal([env.step(action)[0] for _ in range(5)][-1], end)
    branches = envs.snapshot()
    assert np.array_equal(envs.restore(branches[[2, 2, 0]]), ends[[2, 2, 0]])
    assert np.array_equal(envs.step(actions[[0, 0, 0]])[0][0], env.step(actions[0])[0])
    assert np.array_equal(env.restore(branches[1]), ends[1])


@pytest.mark.soak
def test_a_pickled_env_goes_on_in_another_process():
    env = gymnasium.make(ID, **SENSED)
    env.reset(seed=0)
    play(env, 5, 0)
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).step([1, 0])[:2])"
    done = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(env), capture_output=True, check=True)
    assert done.stdout.decode().strip() == str(env.step([1, 0])[:2])


def test_an_env_is_copied_before_its_first_reset():
    env = gymnasium.make(ID, duration=0.2)
    twin = copy.deepcopy(env)
    with pytest.raises(pycosim.InputError, match="Reset it first"):
        env.unwrapped.snapshot()
    env.reset(seed=0), twin.reset(seed=0)
    assert play(env, 5, 0) == play(twin, 5, 0)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"road": "iso:C"}, "roads"),
        ({"speed": 5}, "speeds"),
        ({"parameters": {"bodyMass": 301}}, "parameters"),
        ({"period": 0.02}, "period"),
        ({"force_limit": 100}, "actions"),
        ({"noise": {"travel": 1e-3}}, "sensors"),
        ({"engine": "fmu"}, "engine"),
    ],
)
def test_a_snapshot_of_another_task_is_refused(other, cause):
    settings = {"parameters": {"bodyMass": 300}}
    env = gymnasium.make(ID, **settings).unwrapped
    env.reset(seed=0)
    with pytest.raises(pycosim.InputError, match=cause):
        gymnasium.make(ID, **settings | other).unwrapped.restore(env.snapshot())


def test_a_replay_that_takes_another_course_is_refused():
    random = np.random.default_rng(0)
    env = gymnasium.make(ID, prior=lambda signals: {"force": random.normal(0, 100)}).unwrapped
    env.reset(seed=0)
    play(env, 3, 0)
    with pytest.raises(pycosim.SimulationError, match="another course"):
        env.restore(env.snapshot())


def test_the_actions_kept_are_bounded(monkeypatch):
    monkeypatch.setattr(history, "MOST_BYTES", 8 * 50)
    env = gymnasium.make(ID, engine="fmu", duration=0.4).unwrapped
    env.reset(seed=0)
    play(env, 150, 0)
    env.snapshot()
    env = gymnasium.make(ID, engine="fmu").unwrapped
    env.reset(seed=0)
    play(env, 60, 0)
    with pytest.raises(pycosim.InputError, match="shorter episodes"):
        env.snapshot()
