import math

import numpy as np
import pytest

from pycosim.control.controller import LinearController
from pycosim.control.cost import cost_of
from pycosim.control.loop import close_loop
from pycosim.vehicles.on_road import CarOnRoad
from pycosim.vehicles.vehicle import Vehicle

SEEDS = [(0, 1), (1, 1)]


def skyhook(rate, period=0.01):
    return LinearController.feedback(period, ["bodyVelocity"], [rate])


@pytest.fixture(scope="module")
def setup():
    senses = {"noise": {"bodyVelocity": 0.01}, "delay": 0.013, "parameters": {"bodyMass": (300, 400)}}
    return CarOnRoad.checked(Vehicle.load("sedan"), ["iso:B", "iso:C"], (10, 30), duration=2, **senses)


def test_controllers_side_by_side_ride_as_each_does_alone_and_a_runaway_harms_no_other(setup):
    laws = [skyhook(3000), skyhook(-20_000), skyhook(1000, 0.02), skyhook(0)]
    together = close_loop(setup, laws, SEEDS)
    assert [result.cost == math.inf for result in together] == [False, True, False, False]
    assert "unstable" in together[1].failure
    for law, result in zip(laws, together, strict=True):
        assert np.array_equal(result.costs, close_loop(setup, [law], SEEDS)[0].costs)


def test_the_cost_is_that_of_the_recorded_signals(setup):
    (result,) = close_loop(setup, [skyhook(3000)], SEEDS, record=True)
    assert result.costs == pytest.approx([cost_of(trace.summary().rms) for trace in result.traces])
    frame = result.traces[0].to_frame()
    assert list(frame)[:2] == ["time", "bodyAcceleration"]
    assert frame["time"].to_numpy() == pytest.approx(np.arange(2000) / 1000)
    assert frame["road"].to_numpy() == pytest.approx(setup.heights(SEEDS[0])(frame["time"].to_numpy()), abs=1e-7)
