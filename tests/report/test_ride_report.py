"""The tables and plots that compare controllers."""

import dataclasses

import pytest

import pycosim
from pycosim.vehicles.ports import Signal


def test_a_cars_own_output_is_in_the_table_and_the_frame():
    ride = pycosim.ride(controllers="passive", duration=1)
    assert not ride.own_outputs
    ride = dataclasses.replace(ride, own_outputs=[Signal("wheelVelocity", "own", "m/s", shown_unit="m/s")])
    rms = ride["passive"].summary.rms["wheelVelocity"]
    assert float(dict(ride.table())["wheelVelocity, RMS [m/s]"]) == pytest.approx(rms, rel=0.005)
    assert ride.to_frame()["rms.wheelVelocity"].item() == rms
