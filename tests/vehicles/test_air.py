"""The air spring against theory, and the car that rides on it."""

import gymnasium
import numpy as np
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st

import pycosim
from pycosim.rigs.bench import stiffness_under_sine
from pycosim.vehicles.source import open_fmu

SPRING = "Suspension.FMUs.AirSpring"
AREA, SLOPE, MAIN, AUXILIARY, GAUGE, ATMOSPHERE = 0.0124, -0.005, 1.7e-3, 1e-3, 288e3, 101325
NO_RUBBER = {"friction": 0, "rubberStiffness": 0}


def stiffness(amplitude, frequency, valve, **values):
    return stiffness_under_sine(open_fmu(SPRING)[0], values, amplitude, frequency, valve)


def gas_stiffness(exponent, volume):
    return exponent * (GAUGE + ATMOSPHERE) * AREA**2 / volume + GAUGE * SLOPE


def test_the_defaults_match_the_measured_spring():
    loop = stiffness(0.02, 0.4, "open")
    assert 27e3 < abs(loop) < 34e3
    assert 0.5 < np.pi * loop.imag * 0.02**2 < 3.5
    friction = np.pi * (loop - stiffness(0.02, 0.4, "open", friction=0)).imag * 0.02 / 4
    assert friction == pytest.approx(10, rel=0.1)


@pytest.mark.parametrize(
    ("frequency", "valve", "exponent", "volume"),
    [
        (0.001, "open", 1, MAIN + AUXILIARY),
        (0.001, "shut", 1, MAIN),
        (1, "open", 1.4, MAIN + AUXILIARY),
        (10, "shut", 1.4, MAIN),
        (500, "open", 1.4, MAIN),
    ],
)
def test_isothermal_and_adiabatic_limits(frequency, valve, exponent, volume):
    assert abs(stiffness(0.001, frequency, valve, **NO_RUBBER)) == pytest.approx(
        gas_stiffness(exponent, volume), rel=3e-3
    )


def test_thermal_damping_peaks_at_the_thermal_time_constant():
    ratios = np.array([0.3, 1, 3])
    measured = [stiffness(0.001, ratio / (2 * np.pi * 3), "shut", **NO_RUBBER).imag for ratio in ratios]
    assert measured == pytest.approx(
        (gas_stiffness(1.4, MAIN) - gas_stiffness(1, MAIN)) * ratios / (1 + ratios**2), rel=0.01
    )


def test_valve_damping_peaks_where_laminar_theory_says():
    flow_per_pascal = 5e-8 * 1.185 * np.sqrt(1 - (0.695 / 0.7) ** 2) / 0.005
    corner = 1.4 * 287.05 * 293.15 * flow_per_pascal * (1 / MAIN + 1 / AUXILIARY) / (2 * np.pi)
    losses = [stiffness(2e-4, corner * ratio, "open", **NO_RUBBER).imag for ratio in (0.3, 1, 3)]
    gap = gas_stiffness(1.4, MAIN) - gas_stiffness(1.4, MAIN + AUXILIARY)
    assert losses == pytest.approx(gap * np.array([0.3 / 1.09, 0.5, 0.3]), rel=0.02)


def test_switching_under_load_conserves_mass_and_follows_iso_6358():
    inputs = {"time": [0, 0.1, 0.2, 0.2, 0.4], "compression": [0, 0.11, 0.11, 0.11, 0.11], "valve": [0, 0, 0, 1, 1]}
    names = [
        f"spring.{n}" for n in ("bellows.gas.mass", "auxiliary.mass", "bellows.gas.p", "auxiliary.p", "bellows.gas.T")
    ]
    result = pycosim.simulate(SPRING, 0.4, 1e-4, inputs, outputs=names)
    main, auxiliary, upstream, downstream, temperature = (result[name] for name in names)
    assert np.ptp(main + auxiliary) < 1e-12
    ratio, opening = downstream / upstream, 1 - np.exp(-np.maximum(result["time"] - 0.2, 0) / 0.015)
    subsonic = np.sqrt(1 - np.clip((ratio - 0.3) / 0.7, 0, 1) ** 2)
    flow = opening * 5e-8 * upstream * 1.185 * np.sqrt(293.15 / temperature) * subsonic
    flowing = (opening > 0.01) & (ratio < 0.99)
    assert ratio[flowing].min() < 0.3
    assert np.gradient(auxiliary, 1e-4)[flowing] == pytest.approx(flow[flowing], rel=2e-3)


@given(st.floats(150, 900), st.floats(0.5, 1.2), st.floats(-0.03, 0.05), st.sampled_from([0, 1]))
def test_the_car_starts_in_equilibrium(mass, ratio, height, valve):
    result = pycosim.simulate(
        "air-sedan", 2, 0.1, parameters={"bodyMass": mass, "motionRatio": ratio, "rideHeight": height, "valve": valve}
    )
    assert np.abs(result["bodyPosition"]).max() < 1e-9
    assert result["tireLoad"][-1] == pytest.approx((mass + 43) * 9.80665)
    assert result["pressure"][-1] * (AREA - SLOPE * ratio * height) * ratio == pytest.approx(mass * 9.80665)


def test_the_wheel_rate_goes_with_the_square_of_the_motion_ratio():
    values = {"motionRatio": 0.6, "force": 5, "areaSlope": 0, "thermalTime": 0.01, **NO_RUBBER}
    result = pycosim.simulate("air-sedan", 20, 10, parameters=values)
    rate = 0.6**2 * (365 * 9.80665 / 0.6 / AREA + ATMOSPHERE) * AREA**2 / (MAIN + AUXILIARY)
    assert result["travel"][-1] == pytest.approx(5 / rate, rel=2e-3)


def test_the_actuator_lags_and_saturates():
    result = pycosim.simulate("air-sedan", 0.1, 0.005, parameters={"force": -9000})
    assert result["actuatorForce"] == pytest.approx(-4000 * (1 - np.exp(-result["time"] / 0.01)), abs=0.01)


@pytest.mark.parametrize(("command", "factor"), [(0, 0.3), (0.5, 1), (1, 1.7)])
def test_the_damper_has_two_rates_that_the_command_scales(command, factor):
    inputs = {"time": [0, 0.05, 0.1], "road": [0, 0.06, 0]}
    names = ["damper.tension", "damper.velocity"]
    result = pycosim.simulate("air-sedan", 0.3, 0.001, inputs, {"damperCommand": command}, outputs=names)
    force, velocity = (result[name] for name in names)
    for k, rate in ((velocity.argmin(), 700), (velocity.argmax(), 1300)):
        assert force[k] / velocity[k] == pytest.approx(factor * rate, rel=2e-3)


def test_the_stops_end_the_stroke_and_never_pull():
    trace = pycosim.ride("air-sedan", "bump:height=0.2", 5, ["passive"]).traces["passive"]
    travel, force = trace.series("travel"), trace.series("stopForce")
    assert force.max() > 1000 and force.min() < -1000
    assert (force[travel > -0.08] <= 0).all() and (force[travel < 0.1] >= 0).all()


@pytest.mark.parametrize("road", ["iso:B", "iso:D"])
def test_default_accuracy_with_every_action(road, monkeypatch):
    def run():
        env = gymnasium.make(
            "pycosim/QuarterCar-v0", vehicle="air-sedan", road=road, actions=["force", "valve", "damperCommand"]
        )
        return truth.play(env, np.random.default_rng(0).uniform(-1, 1, (500, 3)) * [0.3, 1, 1])

    ours = run()
    monkeypatch.setattr("pycosim.vehicles.vehicle.TOLERANCE", 1e-10)
    assert 0 < max(truth.error(ours[name], values) for name, values in run().items() if values.any()) < 1e-3
