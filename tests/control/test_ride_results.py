"""What `ride` returns and reports."""

import json
from pathlib import Path

import pytest

import pycosim
from pycosim.vehicles.vehicle import Vehicle
from pycosim.workflows.conditions import _parameters_in_words


def test_a_ride_has_frames_plots_and_short_displays():
    def law(signals):
        return {"force": -4000 * signals["bodyVelocity"]}

    law.__name__ = "<b>$x^$"
    rides = pycosim.ride(controllers=["passive", law], duration=1)
    own, figures = rides[law.__name__], rides.to_frame().set_index("controller")
    frame = own.to_frame()
    assert frame.columns[0] == "time" and frame["time"].iloc[-1] == pytest.approx(1, abs=0.002)
    assert (frame["travel"] ** 2).mean() ** 0.5 == pytest.approx(figures.loc[law.__name__, "rms.travel"], rel=0.01)
    for result in (rides, own):
        assert len(repr(result)) < 200 and "&lt;b&gt;" in result._repr_html_() and "<b>" not in result._repr_html_()
    assert "lqr" not in rides
    with pytest.raises(pycosim.InputError, match="Did you mean 'passive'"):
        rides["pasive"]


def test_a_runs_vehicle_brings_its_delay_and_noise_and_says_so():
    senses = {"delay": "20ms", "noise": {"bodyVelocity": 0.05}}
    env = {"duration": 0.2, "parameters": {"bodyMass": [300, 500]}, **senses}
    quick = {"steps": 64, "envs": 2, "roads": 1, "rounds": 1}
    pycosim.train("quickstart", "run", settings=quick | {f"env.{key}": value for key, value in env.items()})

    def cost(vehicle, **settings):
        return pycosim.ride(vehicle, controllers=["skyhook:3000"], duration=1, **settings).costs["skyhook:3000"]

    middle = {"bodyMass": 400}
    assert cost("run", out="ride") == cost("sedan", parameters=middle, **senses)
    assert cost("run", delay=0, noise={}) == cost("sedan", parameters=middle) != cost("run")
    page = Path("ride/report.html").read_text()
    for words in ("bodyMass = 400 kg (training drew it from 300 to 500)", "Delay, as in training: 20 ms", "= 0.05 m/s"):
        assert words in page
    stated = json.loads(Path("ride/ride.json").read_text())["skyhook:3000"]["conditions"]
    assert stated == {"parameters": middle, "delay": 0.02, "noise": {"bodyVelocity": 0.05}}


def test_a_whole_car_states_each_array_once_and_the_damper_that_some_corners_got():
    Path("rear.csv").write_text("velocity [m/s],force [N]\n-1,-1500\n0,0\n1,3000")
    values = {"wheelMass": 40, "cornerX": [1.1, 1.1, -1.3, -1.3], "stiffness[3]": 25e3}
    ride = pycosim.ride("full-car", controllers="passive", duration=0.2, parameters=values, damper="rear=rear.csv")
    for words in ("wheelMass = 40 kg", "cornerX = [1.1, 1.1, -1.3, -1.3] m", "stiffness[3] = 25000 N/m"):
        assert words in ride.notes[0]
    assert ride.notes[1] == "Damper[rear]: rear.csv." and ride.conditions["parts"] == {"damper[rear]": "rear.csv"}


def test_a_range_that_training_drew_for_all_corners_is_stated():
    car = Vehicle.load("full-car", {"damping": 1500})
    assert [*_parameters_in_words(car, {"damping": [1000, 2000]})] == [
        "damping = 1500 N.s/m (training drew it from 1000 to 2000)"
    ]


def test_an_external_spring_leaves_no_frozen_pressure():
    settings = {"spring": lambda compression, velocity: 25e3 * compression, "duration": 0.2}
    assert "pressure" not in pycosim.ride("air-sedan", controllers=["passive"], **settings)["passive"].to_frame()
    with pytest.raises(pycosim.InputError, match="Unknown sensor 'pressure'"):
        pycosim.ride("air-sedan", controllers=["lqg:sensors=travel+pressure"], **settings)


@pytest.mark.parametrize("road", ["bump", "pothole"])
def test_only_a_linear_tire_is_warned_of(road):
    settings = {"road": road, "controllers": ["passive"], "duration": 1}
    assert not pycosim.ride(**settings).warnings
    assert "linear tire pulls" in pycosim.ride(parameters={"tireLiftOff": False}, **settings).warnings[0]


def test_a_measured_road_is_ridden_with_no_warning(data):
    ride = pycosim.ride(road=data / "roads" / "sroubek_profile_1.txt")
    assert not ride.warnings and max(ride.costs["skyhook"], ride.costs["lqr"]) < ride.costs["passive"]
