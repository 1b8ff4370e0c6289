import shutil
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st

import pycosim
from pycosim.fmi.archive import Fmu
from pycosim.numerics.curves import Spline
from pycosim.roads import Road, parse_road
from pycosim.solver.batch import Batch
from pycosim.vehicles.vehicle import Vehicle

LINEAR = {"tireLiftOff": False}


class Fixed(Road):
    def __init__(self, speed):
        self.curve = parse_road("iso:B").profile(np.random.default_rng(5), speed, 10)

    def profile(self, random, speed, duration):
        return self.curve


def worst_error(period, speed, seconds=3, **changes):
    road, steps = Fixed(speed), round(seconds / period)
    actions = np.random.default_rng(1).uniform(-0.4, 0.4, (steps, 1))
    env = gymnasium.make("pycosim/QuarterCar-v0", road=road, speed=speed, period=period, parameters=changes | LINEAR)
    ours = truth.play(env, actions)
    heights = road.curve(np.linspace(0, speed * seconds, round(seconds / 2e-5) + 1))
    return max(
        truth.error(ours[k], v) for k, v in truth.exact(2500 * actions[:, 0], heights, period, **changes).items()
    )


@pytest.mark.parametrize("period", [0.001, 0.01, 0.05])
@pytest.mark.parametrize("tire", [350e3, 350e5])
def test_default_accuracy_against_the_matrix_exponential(period, tire):
    assert worst_error(period, 22.2, tireStiffness=tire) < 1e-3


@given(st.floats(150, 900), st.floats(1e4, 8e4), st.floats(300, 5000), st.floats(0, 500), st.floats(3, 50))
def test_accuracy_for_any_car_and_speed(mass, stiffness, damping, tire_damping, speed):
    changes = {"bodyMass": mass, "stiffness": stiffness, "damping": damping, "tireDamping": tire_damping}
    assert worst_error(0.01, speed, seconds=0.5, **changes) < 1e-3


def test_simulate_interpolates_inputs_and_jumps_at_a_repeated_time():
    inputs = {"time": [0, 0.3, 0.3, 0.5, 0.6, 1], "force": [0, 0, 900, 900, 900, 900], "road": [0, 0, 0, 0, 0.02, 0.02]}
    result = pycosim.simulate("sedan", 1, 0.1, inputs, {"tireDamping": 200})
    road = np.interp(np.linspace(0, 1, 11), inputs["time"], inputs["road"])
    expected = truth.exact([0] * 3 + [900] * 7, road, 0.1, tireDamping=200)
    assert result["time"].tolist() == [k / 10 for k in range(11)]
    assert truth.error(result["wheelVelocity"][1:], expected["wheelVelocity"]) < 1e-5
    assert result["bodyAcceleration"][2:4] == pytest.approx([0, 900 / 365])


def test_state_and_time_events_are_exact(case):
    result = pycosim.simulate(case("Events"), 1.5, 0.01, parameters={"increment": 2})
    height, bounces = truth.bouncing(result["time"])
    assert result["height"] == pytest.approx(height, abs=1e-6)
    assert result["bounces"].tolist() == bounces.tolist()
    assert result["ticks"][:-1].tolist() == (2 * (np.arange(150) // 30)).tolist()
    assert result["rising"][[10, 50]].tolist() == [0, 1]


def test_terminate_ends_the_rows_quietly(case, capfd):
    result = pycosim.simulate(case("Events"), 2, 0.1, parameters={"lastBounce": 2})
    assert result["time"][-1] == 1.1
    assert capfd.readouterr() == ("", "")


def test_a_scaled_column_is_never_read_raw_into_an_input_with_no_unit(case):
    Path("in.csv").write_text("time,target [kN]\n0,2\n1,2\n")
    with pytest.raises(pycosim.InputError, match=r"'kN'.*declares no unit"):
        pycosim.simulate(case("Hard"), 1, 1, "in.csv")
    Path("in.csv").write_text("time,target [N]\n0,2\n1,2\n")
    assert pycosim.simulate(case("Hard"), 1, 1, "in.csv", outputs=["target"])["target"].tolist() == [2, 2]


def test_a_delay(case):
    result = pycosim.simulate(case("Hard"), 3, 0.1)
    assert result["late"][5:] == pytest.approx(np.cos(result["time"][:-5]), abs=1e-5)


def test_whole_number_inputs_are_held(case):
    inputs = {"time": [0, 0.2, 0.4, 0.6], "pressed": [0, 1, 0, 1], "level": [1, 3, 3, -2]}
    result = pycosim.simulate(case("Events"), 1, 0.5, inputs)
    assert result["presses"].tolist() == [0, 1, 2]
    assert result["area"] == pytest.approx([0, 1.1, 0.6])


@pytest.mark.parametrize("rate", [1, 1e4, 1e10])
def test_stiff_and_time_dependent_models_with_rare_rows(case, rate):
    result = pycosim.simulate(case("Hard"), 10, 1, parameters={"rate": rate})
    assert result["tracker"] == pytest.approx(np.cos(result["time"]), abs=1e-5)
    assert result["wave"] == pytest.approx(np.sin(200 * result["time"]), abs=1e-4)


@pytest.mark.parametrize(("implicit", "order"), [(False, 5), (True, 4)])
def test_order_of_convergence(implicit, order):
    def error(steps):
        values = {"force": 1000, "tireStiffness": 35e3} | LINEAR
        with Batch(Vehicle.load("sedan").fmu, interval=0.16 / steps, values=values, tolerance=1e-2) as batch:
            batch.reset()
            for _ in range(steps):
                batch._workspace.implicit[:], batch._workspace.highest[:] = implicit, 1e9
                batch.advance()
            expected = truth.exact([1000], [0, 0], 0.16, tireStiffness=35e3)
            return truth.error(batch.states[0], [expected[name][0] for name in truth.STATES])

    assert np.log2(error(32) / error(64)) == pytest.approx(order, abs=0.3)


def test_a_failed_assert_names_its_time_and_message(case, capfd):
    with pytest.raises(pycosim.SimulationError, match=r"t = 0\.75 s.*x went past its limit"):
        pycosim.simulate(case("Hard"), 2, 0.1, parameters={"u": 2, "limit": 1.5})
    assert capfd.readouterr() == ("", "")


def test_a_failed_nonlinear_solve_is_not_passed_over(case):
    with pytest.raises(pycosim.SimulationError, match=r"t = 0\.(49|5).*non-?linear"):
        pycosim.simulate(case("Hard"), 1, 0.01, {"time": [0, 1], "target": [1, 0]})


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"body.mass": 1}, "calculated from other parameters"),
        ({"bodymas": 1}, "Did you mean 'bodyMass'"),
        ({"stiffness": -1}, "at least 0"),
        ({"bodyMass": "3mm"}, "in kg"),
        ({"bodyMass": float("nan")}, "finite"),
    ],
)
def test_a_parameter_that_would_not_act_is_refused(parameters, message):
    with pytest.raises(pycosim.InputError, match=message):
        pycosim.simulate("sedan", 1, 0.1, parameters=parameters)


@pytest.mark.parametrize("preset", ["sedan", "air-sedan"])
def test_every_parameter_is_settable_and_moves_the_trajectory(preset):
    def trajectory(**changes):
        inputs = {
            "time": [0, 0.05, 0.1, 0.4],
            "road": [0, 0.3, 0.1, -0.2],
            "force": [0, 9e3, 0, 0],
            "valve": [1, 1, 0, 1],
        }
        inputs = {name: values for name, values in inputs.items() if name != "valve" or preset != "sedan"}
        held = {} if preset == "sedan" else {"damperCommand": 0.7}
        return pycosim.simulate(preset, 1, 0.02, inputs, held | changes)["wheelPosition"]

    starts = {parameter.name: parameter for parameter in pycosim.inspect(preset).parameters}
    assert {"bodyMass", "wheelMass", "tireStiffness", "tireDamping", "tireLiftOff"} <= set(starts)
    unchanged = trajectory()
    for name, p in starts.items():
        value = 1 - p.start if p.kind == "Boolean" else 0.8 * p.start or {"rideHeight": 0.01}.get(name, 100)
        if name != "externalSpring":
            assert truth.error(trajectory(**{name: value}), unchanged) > 1e-7, name


def test_linearisation_is_the_textbook_one():
    model = Vehicle.load("sedan", {"bodyMass": 500, "tireDamping": 80}).linear_model
    a, b = truth.matrices(bodyMass=500, tireDamping=80)
    to_named = model.c[[model.outputs.index(name) for name in truth.STATES]]
    assert to_named @ model.a @ np.linalg.inv(to_named) == pytest.approx(a, abs=1e-5)
    assert to_named @ model.b == pytest.approx(b, abs=1e-5)
    assert model.d[model.outputs.index("bodyAcceleration")] == pytest.approx(b[1], abs=1e-8)


def test_2048_instances_each_follow_their_own_parameters():
    stiffness = np.linspace(1e4, 5e4, 2048)
    with Batch(Vehicle.load("sedan").fmu, 2048, interval=2, values={"stiffness": 1, "force": 500, "damping": 4e3}) as b:
        b.set("stiffness", stiffness)
        assert b.record(4)[:, -1, b.column["travel"]] == pytest.approx(500 / stiffness, rel=1e-5)


def test_opening_closing_and_resetting_leak_nothing():
    fmu, process = Vehicle.load("sedan").fmu, psutil.Process()

    def cycle(count):
        for _ in range(count):
            with Batch(fmu, 2, interval=0.01, threads=2) as batch:
                for _ in range(10):
                    batch.reset()
        return process.memory_info().rss, process.num_fds()

    before, after = cycle(50), cycle(1100)
    assert after[0] - before[0] < 15e6
    assert after[1] == before[1]


def test_an_fmu_runs_from_an_awkward_path(case):
    path = Path("my modèles") / "ball 1.fmu"
    path.parent.mkdir()
    shutil.copy(case("Events"), path)
    assert pycosim.simulate(path, 0.2, 0.2)["height"][-1] == pytest.approx(1 - 9.81 / 2 * 0.04)


@pytest.mark.parametrize("periodic", [False, True])
def test_the_solver_sees_a_spline_and_its_slope_as_python_does(periodic):
    curve = Spline.through(np.random.default_rng(0).normal(0, 0.01, 20), 0.1, periodic)
    with Batch(
        Vehicle.load("sedan").fmu,
        interval=0.013,
        samples=50,
        outputs=["road", "roadVelocity"],
        driven={"road": "roadVelocity"},
    ) as batch:
        batch.drive(0, "road", curve, 2.0)
        road, slope = batch.record(200)[0].T
    x = 2 * 0.013 * np.arange(201)
    assert road == pytest.approx(curve(x), abs=1e-9)
    # A curve is level before its start, so the difference looks forward.
    assert slope == pytest.approx(2 * (curve(x + 1e-8) - curve(x)) / 1e-8, abs=1e-4)


def test_a_damaged_fmu_is_refused(case):
    Path("cut.fmu").write_bytes(case("Events").read_bytes()[:5000])
    with pytest.raises(pycosim.InputError, match="not a usable FMU"):
        Fmu.open("cut.fmu")
