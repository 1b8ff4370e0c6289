"""The state machines of FMI 2.0 and 3.0, against an FMU that fails every illegal call and notes each one."""

import ctypes
import gc
from pathlib import Path

import fmpy
import gymnasium
import numpy as np
import pytest
import truth
from scipy import signal
from strict import FORMS, strict

import pycosim
from pycosim.fmi.archive import Fmu

TIME = np.linspace(0, 0.5, 26)
WAVE = np.random.default_rng(0).uniform(0, 1, len(TIME))
TASK = {"actions": {"u": (0, 1)}, "observations": ["y"], "reward": {"direct": 1}, "period": 0.02, "duration": 0.1}
LINEAR = {"tireLiftOff": False}
every_form = pytest.mark.parametrize("form", FORMS, ids=lambda form: f"{form[0]}-{form[1]}")


@pytest.fixture(autouse=True)
def journal(monkeypatch, tmp_path):
    """After each test: no call was illegal, nothing was reset, and every instance was freed."""
    file = tmp_path / "journal.txt"
    file.touch()
    monkeypatch.setenv("STRICT_JOURNAL", str(file))
    yield lambda: file.read_text().splitlines()
    if (lines := file.read_text().splitlines()).count("Instantiate") != lines.count("Free"):
        gc.collect()
        lines = file.read_text().splitlines()
    assert set(lines) <= {"Instantiate", "Terminate", "Free"}
    assert lines.count("Instantiate") == lines.count("Free")


def lagged(inputs, time=TIME, **options):
    return signal.lsim(([1], [0.05, 1]), inputs, time, **options)[1]


def test_the_strict_fmu_notices_a_get_after_a_set(journal, tmp_path):
    fmu = Fmu.open(strict(".", 2, "CoSimulation"))
    dll, word = ctypes.CDLL(fmu.folder / fmu.binary), ctypes.c_void_p
    dll.fmi2Instantiate.restype = word
    instance = word(dll.fmi2Instantiate(None, 1, None, None, ctypes.byref(fmpy.fmi2.defaultCallbacks)))
    calls = "SetupExperiment", "EnterInitializationMode", "ExitInitializationMode", "GetReal", "SetReal", "GetReal"
    assert [getattr(dll, f"fmi2{name}")(instance, None, word(0), None) for name in calls] == [0, 0, 0, 0, 0, 3]
    assert journal() == ["Instantiate", "illegal: may_get"]
    dll.fmi2FreeInstance(instance)
    fmpy.freeLibrary(dll._handle)
    (tmp_path / "journal.txt").write_text("")


@every_form
def test_simulate_with_a_table(form, journal):
    on = 1.0 * (TIME < 0.39)
    result = pycosim.simulate(strict(".", *form), 0.5, 0.02, {"time": TIME, "u": WAVE, "on": on}, {"gain": 3})
    exact = lagged(WAVE)
    exact[20:] = exact[20] * np.exp(-(TIME[20:] - 0.4) / 0.05)
    assert truth.error(result["y"], exact) < 1e-4
    assert result["direct"] == pytest.approx(3 * on * WAVE, abs=1e-9)
    assert journal() == ["Instantiate", "Terminate", "Free"] * journal().count("Instantiate")


@pytest.mark.parametrize("options", [{"variable": False}, {"root": "./"}, {"prefixed": True}], ids=str)
def test_the_habits_of_other_exporters(options):
    result = pycosim.simulate(strict(".", 2, "CoSimulation", **options), 0.5, 0.02, {"time": TIME, "u": WAVE})
    assert truth.error(result["y"], lagged(WAVE)) < 1e-4
    assert truth.error(result["direct"], WAVE) < 1e-4


@every_form
@pytest.mark.parametrize("isolated", [False, pytest.param(True, marks=pytest.mark.soak)])
def test_every_episode_of_an_env_is_the_first_again(form, isolated):
    envs = pycosim.FmuVectorEnv(strict(".", *form), 3, "SAME_STEP", isolated=isolated, **TASK)
    envs.reset(seed=0)
    actions = np.tile(WAVE[:5], 3)
    steps = [envs.step(np.full((3, 1), 2 * action - 1)) for action in actions]
    envs.close()
    observed, rewards = (np.array([step[k].flat[2] for step in steps]).reshape(3, 5) for k in (0, 1))
    assert (observed == observed[0]).all()
    assert observed[0, :4] == pytest.approx(lagged(WAVE, interp=False)[1:5], abs=1e-5)
    assert rewards.ravel() == pytest.approx(-(actions**2), rel=1e-5)


def test_a_reward_sees_the_new_action_in_an_fmu_whose_step_cannot_vary():
    env = pycosim.FmuEnv(strict(".", 3, "CoSimulation", variable=False), **TASK)
    env.reset()
    assert [env.step([2 * action - 1])[1] for action in WAVE[:4]] == pytest.approx(-(WAVE[:4] ** 2), rel=1e-5)
    env.close()


@every_form
def test_as_a_block(form):
    block = pycosim.FmuBlock(strict(".", *form), {"u": "force"}, {"y": "force"})
    result = pycosim.simulate("sedan", 0.5, 0.02, {"time": TIME, "force": WAVE}, blocks=[block])
    a, b = truth.matrices()
    whole = np.block([[a, b[:, :1]], [np.zeros(4), -20]])
    exact = signal.lsim((whole, 20 * np.eye(5)[:, 4:], whole[1], 0), WAVE, TIME)[1]
    assert truth.error(result["bodyAcceleration"], exact) < 2e-4


@every_form
def test_with_a_block(form):
    feedback = pycosim.FunctionBlock(lambda y: 1 - y, ["x4"], ["u"])
    result = pycosim.simulate(strict(".", *form), 0.1, 0.02, blocks=[feedback])
    assert result["y"] == pytest.approx(-np.expm1(-TIME[:6] / 0.025) / 2, abs=1e-4)
    assert result["direct"] == pytest.approx(1 - result["y"], abs=1e-4)


@every_form
def test_as_a_vehicle_with_a_design_and_a_spring(form):
    def costs(vehicle, **settings):
        return pycosim.ride(vehicle, "bump", controllers=["passive", "skyhook:2000"], duration=1, **settings).costs

    assert costs(strict(".", *form, "car")) == pytest.approx(costs("sedan", parameters=LINEAR), rel=2e-3)


@every_form
def test_as_a_spring(form):
    Path("spring.fmu").write_bytes(strict(".", *form, "spring").read_bytes())

    def play(spring):
        env = gymnasium.make("pycosim/QuarterCar-v0", spring=spring)
        return truth.play(env, np.ones((30, 1)))["bodyAcceleration"]

    assert truth.error(play("spring.fmu"), play(lambda x, v: x)) < 1e-3


@every_form
def test_as_a_controller(form):
    Path("law.toml").write_text(f"fmu = '{strict('.', *form, 'law')}'\nparameters = {{ gain = -3000 }}")
    ours, same = pycosim.ride(controllers=["law.toml", "skyhook:3000"], duration=1).costs.values()
    assert ours == pytest.approx(same, rel=1e-9)


@every_form
@pytest.mark.parametrize("when", [-1, 0.1])
def test_an_error_gives_its_message_and_is_the_last_call(form, when, journal):
    with pytest.raises(pycosim.SimulationError, match=r"^Strict stopped at t = .*: The oil is too hot\.$"):
        pycosim.simulate(strict(".", *form), 0.5, 0.02, parameters={"u": 1, "failAt": when})
    assert "Terminate" not in journal()


@every_form
def test_after_a_fatal_error_no_instance_is_called_and_the_next_run_is_sound(form, journal, tmp_path):
    path = strict(".", *form)
    envs = pycosim.FmuVectorEnv(path, 2, parameters={"failAt": 0.03, "failure": 4}, communication_step=0.01, **TASK)
    for _ in range(2):
        envs.reset(seed=0)
        assert [envs.step(np.ones((2, 1)))[2].tolist() for _ in range(2)] == [[False, False], [True, True]]
    envs.close()
    assert set(journal()) == {"Instantiate"}
    (tmp_path / "journal.txt").write_text("")
    assert pycosim.simulate(path, 0.05, 0.05, parameters={"u": 1})["y"][-1] == pytest.approx(1 - np.exp(-1))


@pytest.mark.parametrize("version", [2, 3])
def test_a_discarded_point_is_tried_again(version):
    result = pycosim.simulate(
        strict(".", version, "ModelExchange"), 0.5, 0.02, None, {"u": 1, "failAt": 0.1, "failure": 2}
    )
    assert result["y"] == pytest.approx(-np.expm1(-TIME / 0.05), abs=1e-6)


@every_form
def test_a_run_that_the_model_ends_ends_there_each_time(form):
    path = strict(".", *form)
    for _ in range(2):
        result = pycosim.simulate(path, 1, 0.02, {"time": [0, 1], "u": [1, 1]}, {"endAt": 0.3})
        assert (result["time"][-1], result["events"][-1]) == (0.3, 2)


def test_state_that_an_fmu_keeps_in_its_binary_does_not_outlive_a_run():
    path = strict(".", 2, "CoSimulation")
    for _ in range(2):
        result = pycosim.simulate(path, 0.5, 0.02, parameters={"u": 1, "sharedClock": 1})
        assert result["y"] == pytest.approx(-np.expm1(-TIME / 0.05))


@pytest.mark.parametrize(("row", "suggested"), [(0.08, None), (0.02, None), (0.02, 0.02), (0.004, 0.02)])
def test_trials_that_stand_still_have_not_converged(row, suggested):
    """This FMU takes whole steps of 20 ms, ignores what is left, and says OK."""
    path, table = strict(".", 2, "CoSimulation", step=suggested), {"time": [0, 1], "u": [1, 1]}
    if (row, suggested) == (0.02, None):
        with pytest.raises(pycosim.SimulationError, match="do not converge"):
            pycosim.simulate(path, 0.16, row, table, {"quantum": 0.02})
    else:
        assert pycosim.simulate(path, 0.16, row, table, {"quantum": 0.02})["y"][-1] == pytest.approx(-np.expm1(-3.2))


def test_an_fmu_that_ignores_short_steps_gets_none_to_show_its_inputs():
    result = pycosim.simulate(
        strict(".", 2, "CoSimulation"), 0.5, 0.02, {"time": TIME, "u": WAVE}, {"quantum": 0.02 / 128}
    )
    assert truth.error(result["y"], lagged(WAVE)) < 1e-4


@pytest.mark.parametrize("interface", ["ModelExchange", "CoSimulation"])
def test_a_64_bit_integer_is_exact_or_refused(interface):
    def run(name, *given):
        return pycosim.simulate(strict(".", 3, interface), 0.02, 0.02, *given, outputs=[name])[name][-1]

    assert int(run("big", None, {"big": 1 - 2**53})) == 1 - 2**53
    assert int(run("bigSquared", None, {"big": 94_906_265})) == 94_906_265**2
    for value in (2**63 - 1, 2**53 + 1):
        for given in [(None, {"big": str(value)}), ({"time": [0], "big": [value]},)]:
            with pytest.raises(pycosim.InputError, match=r"big (is|reaches)"):
                run("big", *given)
    with pytest.raises(pycosim.SimulationError, match=r"bigSquared .* exact"):
        run("bigSquared", None, {"big": 94_906_267})
