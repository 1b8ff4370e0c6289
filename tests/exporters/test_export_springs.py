"""Exported surrogates, against the compiled network that `predict` and `ride` run."""

import ctypes
import json
import subprocess
from pathlib import Path

import masters
import numpy as np
import onnxruntime
import pytest
import truth
from scipy.integrate import solve_ivp
from spring_runs import RUNS
from test_export import STRICT, assert_clean, assert_is_valid_and_self_contained

import pycosim
from pycosim.compiler import Model
from pycosim.compiler.native import simulate_natively
from pycosim.exporters import c
from pycosim.exporters.law import Law, Port
from pycosim.exporters.reference import Trajectory
from pycosim.networks.graph import Graph
from pycosim.numerics.curves import Polyline
from pycosim.vehicles.parts.fitted import load_spring

TIME = masters.STEP * np.arange(60)
MOTION = {
    "compression": 0.025 * np.sin(12 * TIME),
    "compressionVelocity": 0.3 * np.cos(12 * TIME),
    "valve": np.where(TIME < 0.3, 0.0, 1),
}


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    return pycosim.rig(tmp_path_factory.mktemp("rig") / "logs", conditions=RUNS[:3])[0].parent


@pytest.fixture(scope="module")
def fitted(logs):
    pycosim.fit(logs, "dynamic", out=logs.with_name("dynamic"), effort=0.1)
    return logs.with_name("dynamic")


@pytest.fixture(scope="module")
def expected(fitted):
    """The inputs, and the force and the pressure at the end of each held step."""
    spring = load_spring(fitted)
    rows = np.column_stack([*MOTION.values(), 0 * TIME + spring.defaults["initialPressure"], 0 * TIME])
    state, ends = spring.initial_states(0.0), []
    for row in rows:

        def results(_, state, row=row):
            return spring.graph(np.r_[row, state][None])[0]

        state = solve_ivp(lambda *at: results(*at)[3:], (0, masters.STEP), state, rtol=1e-9, atol=1e-12).y[:, -1]
        ends.append(results(0, state)[:2])
    return rows, np.array(ends)


@pytest.fixture(scope="module")
def fmu(fitted):
    return pycosim.export(fitted, "fmu", fitted.with_name("spring.fmu")).path


def assert_near(outputs, ends, share):
    """As a share of the variation, which is far smaller than the total."""
    assert (np.abs(outputs - ends).max(axis=0) < share * np.ptp(ends, axis=0)).all()


@pytest.mark.parametrize("compiler", ["cc", "arm-none-eabi-gcc"])
def test_c_compiles_without_warnings(code, compiler):
    assert_clean(code / "spring.c", compiler)


@pytest.fixture(scope="module")
def code(fitted):
    return pycosim.export(fitted, "c", fitted.with_name("spring")).path


def test_c_integrates_the_states(code, expected):
    subprocess.run(["cc", "-shared", "-fPIC", "-O1", "-o", "spring.so", code / "spring.c", "-lm"], check=True)
    library, (rows, ends) = ctypes.CDLL("./spring.so"), expected
    state, outputs = np.zeros(64), np.zeros((len(rows), 3))
    library.spring_reset(state.ctypes, rows[0].ctypes)
    for row, output in zip(rows, outputs, strict=True):
        for interval in (masters.STEP, 0):
            library.spring_step(state.ctypes, row.ctypes, ctypes.c_double(interval), output.ctypes)
    assert_near(outputs[:, :2], ends, 1e-4)


def test_c_in_single_precision_passes_its_vectors(fitted):
    assert 1e-9 < pycosim.export(fitted, "c", "spring", precision="single").error < 1e-4
    subprocess.run(["cc", *STRICT, "-Wdouble-promotion", "-c", "spring/spring.c"], check=True)


@pytest.mark.parametrize("rate", [10.0, 2e4])
def test_the_c_step_is_as_short_as_the_law_needs(rate):
    graph = Graph([["y", "linear", "input", "matrix"]], {"matrix": np.array([[0, 1], [rate, -rate], [0, 0]])})
    law = Law("", graph, [Port("u", "1", "")], [Port("lag", "1", "")], [1.0])
    trajectory = Trajectory.through_torch(law, 0.001, np.ones((20, 1)))
    assert trajectory.outputs[:, 0] == pytest.approx(1 - np.exp(-rate * trajectory.times), abs=1e-5)
    assert (trajectory.step == 0.001) == (rate == 10)
    assert c.write(law, trajectory, "lag", Path("lag")) < 1e-12


def test_onnx_gives_the_first_state_and_the_rates(fitted, expected):
    session, (rows, ends) = onnxruntime.InferenceSession(pycosim.export(fitted, "onnx", "spring.onnx").path), expected
    real = np.float32 if session.get_inputs()[0].type == "tensor(float)" else np.float64

    def run(name, row, state):
        return session.run([name], {"inputs": real([row]), "state": real([state])})[0][0]

    state, outputs = run("first_state", rows[0], np.ones(session.get_inputs()[1].shape[1])), []
    for row in rows:
        state = solve_ivp(lambda _, x, row=row: run("rates", row, x), (0, masters.STEP), state, rtol=1e-7).y[:, -1]
        outputs.append(run("outputs", row, state)[:2])
    assert_near(outputs, ends, 1e-4)


def test_the_fmu_is_valid_and_needs_only_the_system(fmu):
    assert_is_valid_and_self_contained(fmu)


@pytest.mark.parametrize(
    "master", [one if one is masters.in_fmpy else pytest.param(one, marks=pytest.mark.soak) for one in masters.ON_LINUX]
)
def test_the_fmu_is_right_in_other_tools(fmu, expected, master):
    assert_near(master(fmu, MOTION, ["force", "pressure"]), expected[1], 1e-3)


@pytest.mark.soak
@masters.needs_wine
def test_the_windows_binary_runs_under_wine(fitted, expected):
    path = pycosim.export(fitted, "fmu", "spring.fmu", platform="win64").path
    assert_is_valid_and_self_contained(path)
    assert_near(masters.in_wine(path, MOTION, ["force", "pressure"]), expected[1], 1e-4)


def ride_with(spring):
    settings = {"duration": 1.5, "speed": 10, "parameters": {"bodyMass": 340, "motionRatio": 0.9}}
    return pycosim.ride("air-sedan", "bump:height=0.03", controllers=["passive"], spring=spring, **settings)


@pytest.mark.soak
def test_the_fmu_rides_as_the_surrogate_does(fitted, fmu):
    exported, original = (ride_with(spring).traces["passive"].series("bodyAcceleration") for spring in (fmu, fitted))
    assert truth.error(exported, original) < 2e-3


def check_replaces_the_air_spring(folder):
    pycosim.export(folder, "modelica", "Learned.mo")
    settings = "staticLoad=sprungWeight/motionRatio, height=motionRatio*rideHeight"
    car = f"Suspension.Vehicles.AirCar(redeclare Learned.Spring spring({settings}))"
    Path("Mine.mo").write_text(f"model Mine extends {car}; end Mine;")
    trace = ride_with(folder).traces["passive"].columns()
    held = {"force": 0, "roadVelocity": 0, "valve": 1, "damperCommand": 0.5}
    curves = {name: Polyline.constant(value) for name, value in held.items()}
    curves["road"] = Polyline(trace["time"], trace["road"])
    model = Model.of("Mine", ["Learned.mo", "Mine.mo"])
    result = simulate_natively(model, 1.5, 0.001, curves, {"bodyMass": "340", "motionRatio": "0.9"})
    assert result["spring.force"][0] == pytest.approx(340 * 9.80665 / 0.9)
    assert np.abs(trace["bodyAcceleration"]).max() > 1
    assert truth.error(np.interp(trace["time"], result["time"], result["body.a"]), trace["bodyAcceleration"]) < 5e-3


def test_the_modelica_spring_replaces_the_air_spring_in_a_car(fitted):
    check_replaces_the_air_spring(fitted)


@pytest.mark.soak
def test_a_spring_that_cannot_be_inflated_is_preloaded():
    time = np.arange(0, 4, 0.002)
    compression = 0.05 * np.sin(2 * np.pi * time)
    np.savetxt("steel.csv", np.c_[time, compression, 3000 + 25e3 * compression], delimiter=",")
    Path("steel.csv").write_text("time [s],compression [m],force [N]\n" + Path("steel.csv").read_text())
    pycosim.fit("steel.csv", "fnn", out="steel", effort=0.01)
    assert "initialPressure" not in pycosim.export("steel", "onnx", "steel.onnx").inputs
    check_replaces_the_air_spring("steel")


@pytest.mark.parametrize("model", ["pehn", "berg"])
def test_the_other_models_export_too(logs, model):
    pycosim.fit(logs, model, out=model, effort=0.01)
    assert pycosim.export(model, "c", "code").error < 1e-12
    assert pycosim.export(model, "onnx", "spring.onnx").error < 1e-5


@pytest.mark.soak
def test_calibrated_parameters_export_as_modelica_and_fmu(logs, cli):
    pycosim.fit(logs, "modelica", out="calibrated", effort=0.1)
    assert pycosim.export("calibrated", "modelica", "Fitted.mo").error < 1e-5
    assert (
        json.loads(cli("export", "calibrated", "--to", "fmu", "--out", "spring.fmu", "--json").stdout)["error"] < 1e-5
    )
    spring = load_spring("calibrated")
    expected = pycosim.simulate("Suspension.FMUs.AirSpring", 0.5, 0.01, {"time": TIME, **MOTION}, spring.details)
    assert pycosim.simulate("spring.fmu", 0.5, 0.01, {"time": TIME, **MOTION})["force"] == pytest.approx(
        expected["force"], 1e-4
    )
    with pytest.raises(pycosim.InputError, match="no network"):
        pycosim.export("calibrated", "c", "code")
