"""The frequency response and the modes, against linear theory."""

import json
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from scipy import linalg
from truth import matrices
from typer.testing import CliRunner

import pycosim
from pycosim.cli import app
from pycosim.compiler import Model, cached_fmu

LINEAR = {"tireLiftOff": False}
FREQUENCIES = [0.3, 1.25, 3.7, 14.8, 25, 43]


def theory(frequency, gains=(0, 0, 0, 0), period=0.01, late=0, **changes):
    """Each signal's fundamental over the road's, under force = -gains states, read `late` periods ago and held."""
    a, b = matrices(**changes)
    s = 2j * np.pi * frequency
    z, step = np.exp(s * period), linalg.expm(np.block([[a, b[:, :1]], [np.zeros((1, 5))]]) * period)
    by_force, by_road = (np.linalg.solve(s * np.eye(4) - a, column) for column in (b[:, 0], b[:, 1] + s * b[:, 2]))
    by_held_force, law = np.linalg.solve(z * np.eye(4) - step[:4, :4], step[:4, 4]), -np.array(gains) / z**late
    force = law @ by_road / (1 - law @ by_held_force) * (1 - 1 / z) / (s * period)
    body, _, wheel, _ = by_road + by_force * force
    return {
        "bodyPosition": body,
        "bodyAcceleration": s**2 * body,
        "travel": body - wheel,
        "tireDeflection": wheel - 1,
        "tireLoad": (changes.get("tireStiffness", 350e3) + s * changes.get("tireDamping", 0)) * (1 - wheel),
        "force": force,
        "road": 1,
    }


def assert_agrees(result, controller, **loop):
    for k, frequency in enumerate(result.frequencies):
        for signal, expected in theory(frequency, **loop).items():
            found = result.gain(signal, controller)[k] * np.exp(1j * np.radians(result.phase(signal, controller)[k]))
            assert found == pytest.approx(expected, rel=0.005), (signal, frequency)


class SlowSkyhook:
    period = 0.025

    def __call__(self, signals):
        return {"force": -3000 * signals["bodyVelocity"]}


def test_gain_and_phase_are_those_of_sampled_linear_theory():
    laws = ["passive", SlowSkyhook(), "gain:-5000,4000,0,-200"]
    result = pycosim.response("sedan", laws, "5mm", FREQUENCIES, parameters=LINEAR)
    assert_agrees(result, "passive")
    assert_agrees(result, "SlowSkyhook", gains=(0, 3000, 0, 0), period=0.025)
    assert_agrees(result, laws[2], gains=(-5000, 4000, 5000, -200))


@pytest.mark.parametrize("amplitude", [1e-5, 0.1])
def test_a_delay_counts_and_noise_does_not_at_any_amplitude(amplitude):
    car, senses = {"tireDamping": 200, "bodyMass": 500}, {"delay": "20ms", "noise": {"bodyVelocity": 0.1}}
    result = pycosim.response("sedan", "skyhook:2000", amplitude, FREQUENCIES, parameters=car | LINEAR, **senses)
    assert_agrees(result, None, gains=(0, 2000, 0, 0), late=2, **car)


def test_it_waits_for_a_slow_transient_and_says_if_one_never_ends():
    slow = pycosim.response(frequencies=[1.25, 2], amplitude="0.1mm", parameters={"damping": 200})
    assert_agrees(slow, None, damping=200)
    assert not slow.warnings
    (warning,) = pycosim.response(frequencies=[1.25], amplitude="0.01mm", parameters={"damping": 0}).warnings
    assert "does not settle with passive at 1.25 Hz" in warning


def test_dampers_that_are_firmer_in_rebound_settle_in_roll_and_warp():
    curve = {"velocity [m/s]": [-1, -0.13, 0, 0.13, 1], "force [N]": [-1600, -300, 0, 560, 3000]}
    result = pycosim.response("full-car", damper={"rear": curve}, motions=["roll", "warp"], frequencies=[4.76, 7.09])
    assert not result.warnings


@pytest.mark.parametrize("car", [{}, {"stiffness": 40e3, "tireStiffness": 22e3, "wheelMass": 30}, {"damping": 3500}])
def test_the_modes_are_the_poles_with_their_names(car):
    poles = sorted((s for s in np.linalg.eigvals(matrices(**car)[0]) if s.imag > 0), key=abs)
    modes = pycosim.response(frequencies=[10], parameters=car | LINEAR).modes
    assert [mode.name for mode in modes] == ["body bounce", "wheel hop"]
    expected = [(abs(s) / 2 / np.pi, -s.real / abs(s)) for s in poles]
    np.testing.assert_allclose([(mode.frequency, mode.damping) for mode in modes], expected, rtol=1e-4)


def test_a_body_that_bounces_on_the_tire_of_a_locked_damper_is_no_wheel_hop():
    (mode,) = pycosim.response(frequencies=[10], parameters={"damping": 1e6} | LINEAR).modes
    assert (mode.name, mode.frequency) == ("body bounce", pytest.approx((350e3 / 408) ** 0.5 / 2 / np.pi, rel=0.01))


def test_friction_sticks_on_a_small_sine_but_not_in_the_modes():
    frequencies = np.arange(1.2, 1.75, 0.025)
    small, large = (
        pycosim.response("air-sedan", amplitude=amplitude, frequencies=frequencies.tolist())
        for amplitude in ("0.01mm", "5mm")
    )
    stuck, sliding = (frequencies[result.gain("bodyPosition").argmax()] for result in (small, large))
    body = next(mode for mode in large.modes if mode.name == "body bounce")
    assert stuck > 1.1 * sliding and body.frequency == pytest.approx(sliding, rel=0.05)


def test_a_car_with_three_corners_has_six_named_modes():
    fmu = cached_fmu(Model.of("Cars.Tripod", [ROOT / "tests" / "vehicles" / "Cars.mo"]))
    result = pycosim.response(fmu, amplitude="1mm", frequencies=[0.1, 2], out="out")
    names = [mode.name for mode in result.modes]
    assert sorted(names[:3]) == ["body bounce", "body pitch", "body roll"]
    assert sorted(names[3:]) == ["front wheel hop", "front wheel tramp", "rear wheel hop"]
    assert result.gain("bodyPosition")[0] == pytest.approx(1, rel=0.01) and result.gain("road[3]") == pytest.approx(1)


def test_it_says_where_the_tire_leaves_the_road_and_the_stop_is_hit():
    stop, tire = pycosim.response("air-sedan", amplitude="40mm", frequencies=[0.3, 1.4]).warnings[:2]
    assert "reaches a stop with passive at 1.4 Hz" in stop and "loses all its load with passive at 1.4 Hz" in tire


def test_the_command_prints_and_writes_the_same_figures():
    done = CliRunner().invoke(app, "response --controller skyhook:3000 --frequencies 2,1Hz --out out --json")
    found = json.loads(done.stdout)
    assert list(found) == ["modes", "frequencies", "controllers", "provenance"] and found["frequencies"] == [2, 1]
    assert list(found["modes"][0]) == ["name", "frequency", "damping"]
    expected = [theory(frequency, (0, 3000, 0, 0))["travel"] for frequency in (2, 1)]
    assert found["controllers"]["skyhook:3000"]["travel"] == {
        "gain": pytest.approx(np.abs(expected), rel=0.005),
        "phase": pytest.approx(np.angle(expected, deg=True), abs=0.25),
    }
    assert json.loads(Path("out/response.json").read_text()) == found
    assert "wheel hop" in Path("out/report.html").read_text() and "gain.travel" in Path("out/response.csv").read_text()


def test_the_result_is_a_table():
    result = pycosim.response(controllers=["passive", "skyhook:1000"], frequencies=[5, 6, 7])
    frame = result.to_frame().set_index(["controller", "frequency"])
    assert len(frame) == 6 and frame.loc[("skyhook:1000", 6), "phase.force"] == result.phase("force", "skyhook:1000")[1]
    assert "body bounce at 1.25 Hz" in repr(result) and not result.phase("force").any()


def test_an_unstable_loop_is_an_error():
    with pytest.raises(pycosim.SimulationError, match=r"'skyhook:-9000'.*unstable"):
        pycosim.response(controllers=["passive", "skyhook:-9000"], frequencies=[1], parameters=LINEAR)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"amplitude": 0}, "amplitude is 0"),
        ({"amplitude": 5}, "amplitude is 5, but must be from 1e-05 to 0.5 m"),
        ({"frequencies": []}, "number of frequencies"),
        ({"frequencies": [1, float("nan")]}, "finite"),
        ({"frequencies": ["2mm"]}, "in Hz"),
        ({"duration": 3}, "argument of response 'duration'"),
        ({"parameter": {}}, "Did you mean 'parameters'"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(pycosim.InputError, match=message):
        pycosim.response(**arguments)
