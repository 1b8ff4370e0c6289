"""Users' own controllers, in Python and as FMUs, wherever a built-in one works."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from strict import FORMS, strict

import pycosim
from pycosim.envs.quarter_car import Scenario
from pycosim.envs.rollout import score

SOURCE = """
def law(signals, c=4000):
    return {"force": -c * signals["bodyVelocity"]}

class Skyhook:
    reads = ["bodyVelocity"]
    def __init__(self, c=1000):
        self.c = c
    def __call__(self, signals):
        return law(signals, self.c)
"""


def law(signals):
    return {"force": -4000 * signals["bodyVelocity"]}


class Pi:
    """The built-in `pid:2000,3000,0`, with a state that takes its size from the first reset."""

    reads, period, integral = ("bodyVelocity",), 0.02, None

    def reset(self, mask):
        if self.integral is None:
            self.integral = np.zeros(len(mask))
        self.integral[mask] = 0

    def __call__(self, signals):
        self.integral = np.exp(-0.1 * self.period) * self.integral + self.period * signals["bodyVelocity"]
        return {"force": -2000 * signals["bodyVelocity"] - 3000 * self.integral}


def test_a_function_rides_as_the_built_in_law_does():
    Path("my law.py").write_text(SOURCE)
    typed = ["my law.py:law", "my law.py:Skyhook,c=4000"]
    lambdas = [lambda s: law(s), lambda _: {"force": 0}]
    ride = pycosim.ride(controllers=["skyhook:4000", law, *typed, *lambdas, "my law.py:law,c=0", "passive"], duration=1)
    assert list(ride)[1:6] == ["law", *typed, "<lambda>", "<lambda> 2"]
    assert [*ride.costs.values()] == pytest.approx([ride.costs["skyhook:4000"]] * 5 + [ride.costs["passive"]] * 3)


def test_an_object_keeps_its_period_and_its_state():
    own = Pi()
    found = pycosim.ride(controllers=[own], duration=1)["Pi"]
    (same,) = pycosim.ride(controllers=["pid:2000,3000,0"], duration=1, period=0.02).values()
    assert found.cost == pytest.approx(same.cost, rel=1e-9) and own.integral.any()
    scenario, seeds = Scenario(duration=1, period=0.02), [(0,), (1,), (2,)]
    assert score(scenario, Pi(), seeds).cost == pytest.approx(score(scenario, "pid:2000,3000,0", seeds).cost, rel=1e-9)


def test_a_prior_with_a_state_is_reset_with_each_env():
    def rewards(prior):
        envs = gymnasium.make_vec("pycosim/QuarterCar-v0", 3, prior=prior, period=0.02, duration=0.2)
        envs.reset(seed=0)
        return [envs.step(np.zeros((3, 1)))[1].copy() for _ in range(25)]

    assert np.array(rewards(Pi())) == pytest.approx(np.array(rewards("pid:2000,3000,0")), rel=1e-6)


def test_a_law_may_command_the_damper_alone():
    def firm(signals):
        return {"damperCommand": np.full_like(signals["travel"], 0.9)}

    own, held = pycosim.ride("air-sedan", controllers=[firm, "passive:damperCommand=0.9"], duration=1).costs.values()
    assert own == pytest.approx(held, rel=1e-9)


def test_an_fmu_takes_its_parameters_as_options():
    spec = f"{strict('.', *FORMS[0], 'law')}:gain=-3000"
    ride = pycosim.ride(controllers=[spec, "skyhook:3000"], duration=1)
    assert ride[spec].cost == pytest.approx(ride["skyhook:3000"].cost, rel=1e-9)
    with pytest.raises(pycosim.InputError, match="Did you mean 'gain'"):
        pycosim.ride(controllers=[spec.replace(":gain", ":gian")])


@pytest.mark.parametrize(
    ("controller", "message"),
    [
        (lambda s: {"force": s["bodyVelocty"]}, "Did you mean 'bodyVelocity'"),
        (lambda s: {"froce": 0}, "Did you mean 'force'"),
        (lambda s: -s["travel"], "commands by name"),
        (lambda s: {"force": [1, 2]}, "one for each car"),
        (lambda s: {"force": np.nan}, "NaN"),
        (lambda s: {"force": 1 / 0}, r"ZeroDivisionError at .*test_own_controllers.py:\d+"),
        (lambda s: {} if s["travel"].any() else {"force": 0}, "commands by name"),
        ("law.py", "Name one function"),
        ("law.py:lwa", "Did you mean 'law'"),
        ("law.py:law,k=1", "unexpected keyword argument 'k'"),
        ("broken.py:law", "broken.py cannot be run: SyntaxError"),
        ("absent.py:law", "absent.py"),
        (3, "controllers"),
    ],
)
def test_a_faulty_law_is_named(controller, message):
    Path("law.py").write_text(SOURCE)
    Path("broken.py").write_text("def law(:")
    with pytest.raises(pycosim.InputError, match=message):
        pycosim.ride(controllers=[controller], duration=0.1)


def test_a_law_gets_only_what_is_observed():
    assert pycosim.ride(controllers=[law], observations=["bodyVelocity"], duration=0.1)["law"].cost > 0
    for controller in (law, Pi()):
        with pytest.raises(pycosim.InputError, match="bodyVelocity"):
            pycosim.ride(controllers=[controller], observations=["travel"], duration=0.1)
