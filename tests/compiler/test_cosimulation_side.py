"""Our FMUs as other tools step them: with communication steps far longer than the time between events."""

import math
from pathlib import Path

import fmpy
import masters
import numpy as np
import pytest
from conftest import CASES

import pycosim
from pycosim.compiler import Model, cached_fmu
from pycosim.compiler.native import simulate_natively
from pycosim.workflows.verify import _errors


def in_fmpy(path, stop, step, **values):
    return fmpy.simulate_fmu(path, stop_time=stop, output_interval=step, fmi_type="CoSimulation", start_values=values)


def ball(time, restitution=0.8):
    """The height and the number of bounces."""
    speed, landing, bounces = np.sqrt(2 * 9.81), np.sqrt(2 / 9.81), 0
    while landing < time:
        speed *= restitution
        landing, bounces = landing + 2 * speed / 9.81, bounces + 1
    return speed * (landing - time) - 9.81 / 2 * (landing - time) ** 2, bounces


@pytest.mark.parametrize("step", [0.1, 0.7, 2.8])
def test_bounces_and_samples_are_taken_when_they_happen(case, capfd, step):
    result = in_fmpy(case("Events"), 2.8, step)
    heights, bounces = np.transpose([ball(time) for time in result["time"]])
    assert result["height"] == pytest.approx(heights, abs=2e-4)
    assert result["bounces"].tolist() == bounces.tolist()
    assert result["ticks"][-1] == 9
    assert capfd.readouterr().out == ""


def test_a_pulse_between_two_looks_is_not_passed_over(case):
    last = in_fmpy(case("Switches"), 3, 1)[-1]
    assert last["blown"] == pytest.approx(1, rel=1e-5)


def test_chattering_friction_sticks_and_hides_no_other_event(case):
    # Each half swing loses 2*friction/64 of its size, until the spring is weaker than the friction.
    last = in_fmpy(case("Switches"), 2.5, 0.1, friction=2)[-1]
    assert last["x"] == pytest.approx(-(0.21 - 3 / 16), abs=1e-4)
    assert last["blown"] == pytest.approx(1, rel=1e-5)


def test_a_delay_is_followed_within_a_step(case):
    exact = sum((-60 * (0.1 - 0.02 * (k - 1))) ** k / math.factorial(k) for k in range(6))
    assert in_fmpy(case("Delays"), 0.1, 0.1)["z"][-1] == pytest.approx(exact, abs=1e-4)


@pytest.mark.parametrize("start", [-1, 0, 5])
def test_a_delay_starts_with_the_run_and_with_the_last_value_of_its_initialisation(case, start):
    description = fmpy.read_model_description(case("Delays"))
    u, echo = ([v.valueReference for v in description.modelVariables if v.name == name] for name in ("u", "echo"))
    fmu = fmpy.instantiate_fmu(fmpy.extract(case("Delays"), Path.cwd() / "fmu"), description, "CoSimulation")
    fmu.setupExperiment(startTime=start)
    fmu.enterInitializationMode()
    for guess in (7, 100):
        fmu.setReal(u, [guess])
        fmu.getReal(echo)
    fmu.exitInitializationMode()
    fmu.setRealInputDerivatives(u, [1], [1000])
    echoes = []
    for k in range(3):
        fmu.doStep(start + 0.05 * k, 0.05)
        echoes += fmu.getReal(echo)
    fmu.freeInstance()
    assert echoes == pytest.approx([100, 120, 170])


def test_verify_agrees_on_events_and_notices_a_cosimulation_side_that_is_late(monkeypatch):
    kept = []
    monkeypatch.setattr(
        "pycosim.workflows.verify.simulate_natively",
        lambda *given: kept[0] if kept else kept.append(simulate_natively(*given)) or kept[0],
    )
    result = pycosim.verify("Cases.Events", [CASES], stop=1.4)
    assert result.passed
    assert result.cosimulation_errors.keys() == result.errors.keys()
    do_step = fmpy.fmi2.FMU2Slave.doStep
    monkeypatch.setattr(fmpy.fmi2.FMU2Slave, "doStep", lambda fmu, time, step: do_step(fmu, time, 0.99 * step))
    result = pycosim.verify("Cases.Events", [CASES], stop=1.4)
    assert not result.passed
    assert result.errors["height"] < 1e-4 < 1e-3 < result.cosimulation_errors["height"]


@pytest.mark.soak
@masters.needs_wine
def test_the_windows_binary_locates_events_too(monkeypatch):
    monkeypatch.setattr(masters, "STEP", 0.7)
    path = cached_fmu(Model.of("Cases.Switches", [CASES]), "win64")
    x, blown = masters.in_wine(path, {"friction": np.full(4, 2.0)}, ["x", "blown"]).T
    assert x[0] == pytest.approx(-1 / 32 - (0.21 - 3 / 32) * np.cos(8 * 0.7 - np.pi), abs=1e-5)
    assert (x[-1], blown[-1]) == pytest.approx((-(0.21 - 3 / 16), 1), abs=1e-3)


def test_verify_takes_a_huge_value_for_infinity():
    time, never = np.arange(5.0), np.finfo(float).max
    theirs = {"time": time, "due": np.array([1, 2, never, never, never])}
    runs = [theirs | {"due": np.array(due)} for due in ([1, 2, 1e60, never, never], [1, 2.5, never, never, never])]
    right, wrong = (_errors([run], theirs, np.zeros(0), 1e-6)["due"] for run in runs)
    assert (right, wrong) == (0, pytest.approx(5**-0.5))
