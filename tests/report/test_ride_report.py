"""The tables and plots that compare controllers."""

import dataclasses

import pytest

import pycosim
from pycosim.report.page import add_legend, canvas
from pycosim.vehicles.ports import Signal


@pytest.mark.parametrize("name", ["lqr", "skyhook-clipped:c=3000,soft=0", "clipped-lqr:" + "K1=-10000.5," * 15])
def test_a_legend_of_seven_lies_within_the_figure(name):
    with canvas(4.2) as (figure, (axes,)):
        axes.plot([range(7)] * 2)
        add_legend(figure, [name] * 7)
        figure.draw_without_rendering()
        box = figure.legends[0].get_window_extent()
    assert 0 <= box.x0 < box.x1 <= figure.bbox.x1


def test_a_cars_own_output_is_in_the_table_and_the_frame():
    ride = pycosim.ride(controllers="passive", duration=1)
    assert not ride.own_outputs
    ride = dataclasses.replace(ride, own_outputs=[Signal("wheelVelocity", "own", "m/s", shown_unit="m/s")])
    rms = ride["passive"].summary.rms["wheelVelocity"]
    assert float(dict(ride.table())["wheelVelocity, RMS [m/s]"]) == pytest.approx(rms, rel=0.005)
    assert ride.to_frame()["rms.wheelVelocity"].item() == rms
