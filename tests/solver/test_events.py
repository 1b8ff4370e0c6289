"""Pulses, delays and events that never end, at any stop and any step."""

import math
import signal
import time

import numpy as np
import pytest
import truth
from conftest import CASES

import pycosim
from pycosim.equations import Watched

ENGINES = ["auto", "fmu"]


def dead_time(times, gain=60, delay=0.02):
    """The method of steps for z' = -gain z(t - delay), from a history of ones."""
    terms = range(int(times.max() / delay) + 2)
    return sum((-gain * np.maximum(times - (k - 1) * delay, 0)) ** k / math.factorial(k) for k in terms)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("stop", "step"), [(3, 0.001), (3, 1), (300, 0.01), (300, 3)])
def test_pulses_far_shorter_than_a_row_are_found(case, engine, stop, step):
    result = pycosim.simulate(case("Switches"), stop, step, engine=engine)
    row = round(3 / step)
    assert [result[name][row] for name in ("blown", "gated")] == pytest.approx([1, 1], abs=1e-5)
    assert result["peaked"][row] == pytest.approx(2 * 2 * math.acos(0.999999) / 3, rel=1e-3)


def test_a_blow_between_an_envs_samples(case):
    settings = {"actions": {"u": (0, 1)}, "observations": ["blown"], "reward": {"z": 1}, "period": 0.05}
    env = pycosim.FmuEnv(case("Delays"), **settings)
    env.reset(seed=0)
    assert [env.step([0])[0][0] for _ in range(8)] == pytest.approx([0] * 6 + [1, 1], abs=1e-4)


@pytest.mark.parametrize(("stop", "step"), [(0.3, 0.001), (5, 0.01), (5, 0.1)])
def test_a_delay_meets_the_tolerance(case, stop, step):
    result = pycosim.simulate(case("Delays"), stop, step)
    early = result["time"] <= 0.3
    assert result["z"][early] == pytest.approx(dead_time(result["time"][early]), abs=2e-5)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_block_with_a_delay_hears_of_accepted_steps(case, engine):
    block = pycosim.FmuBlock(case("Delays"), {"u": "bodyVelocity"}, {"echo": "force"})
    road = {"time": [0, 0.05, 0.1], "road": [0, 0, 0.005]}
    result = pycosim.simulate(
        "sedan", 0.4, 0.01, road, outputs=["force", "bodyVelocity"], blocks=[block], engine=engine
    )
    assert truth.error(result["force"][8:], result["bodyVelocity"][:-8]) < 1e-4


@pytest.mark.parametrize("engine", ENGINES)
def test_dry_friction_is_right_until_it_sticks_and_then_named(case, engine):
    # Each half swing loses twice the friction's deflection, 1 / 64, so the seventh ends within it.
    sliding = pycosim.simulate(
        case("Switches"), 6 * math.pi / 8, math.pi / 8, parameters={"friction": 1}, engine=engine
    )
    assert np.abs(sliding["x"]) == pytest.approx(0.21 - np.arange(7) / 32, abs=1e-6)
    with pytest.raises(pycosim.SimulationError, match=r"at t = 2\.74.*chatters"):
        pycosim.simulate(case("Switches"), 4, 0.01, parameters={"friction": 1}, engine=engine)


@pytest.mark.parametrize("restitution", [0.2, 0.5, 0.9])
@pytest.mark.parametrize("step", [0.001, 0.5])
def test_a_ball_never_falls_through_the_floor(case, restitution, step):
    rest = math.sqrt(2 / 9.81) * (1 + restitution) / (1 - restitution)
    with pytest.raises(pycosim.SimulationError, match="ever faster") as error:
        pycosim.simulate(case("Events"), 20, step, parameters={"restitution": restitution})
    assert float(str(error.value).split("t = ")[1].split()[0]) == pytest.approx(rest, abs=0.05)


def test_a_signal_interrupts_one_long_advance(case):
    def interrupt(*_):
        raise KeyboardInterrupt

    fmu = case("Switches")
    pycosim.simulate(fmu, 1, 1)
    previous, start = signal.signal(signal.SIGALRM, interrupt), time.monotonic()
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    with pytest.raises(KeyboardInterrupt):
        pycosim.simulate(fmu, 1e7, 1e7)
    signal.signal(signal.SIGALRM, previous)
    assert time.monotonic() - start < 30  # The whole run would take hours.


def test_verify_fails_where_a_pulse_or_a_delay_is_passed_over(monkeypatch):
    assert pycosim.verify("Cases.Delays", [CASES], stop=10).passed
    monkeypatch.setattr("pycosim.solver.engines.binary.watched", lambda fmu: Watched())
    monkeypatch.setattr("pycosim.solver.simulation._TIME_SHARE", math.inf)
    errors = pycosim.verify("Cases.Delays", [CASES], stop=10).errors
    assert min(errors["blown"], errors["z"]) > 1e-3
