"""Exported controllers, against a torch policy that is written out here."""

import ctypes
import json
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import fmpy
import masters
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
import truth
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from torch import nn
from typer.testing import CliRunner

import pycosim
from pycosim.cli import app
from pycosim.compiler import Model
from pycosim.compiler.native import simulate_natively
from pycosim.compiler.toolchain import find_omc, find_program
from pycosim.control.actions import Action
from pycosim.control.controller import LinearController
from pycosim.control.policy import Policy
from pycosim.exporters import c, onnx
from pycosim.exporters.law import Law, Port
from pycosim.exporters.reference import Trajectory
from pycosim.networks.builder import GraphBuilder
from pycosim.networks.from_torch import to_graph
from pycosim.networks.graph import Graph
from pycosim.networks.operations import BINARY, UNARY
from pycosim.vehicles.vehicle import Vehicle

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Wvla", "-Werror", "-O2"]
ODD_NAME = 'Zoë\'s "run" <b>&amp; ??) ${x} \\'
SCALES = {"travel": 0.02, "bodyAcceleration": 1.0, "force": 1000.0, "damperCommand": 1.0}
INPUTS, OUTPUTS = ["travel", "bodyAcceleration", "bodyVelocity"], ["damperCommand", "force"]


class Actor(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(1)
        self.cell, self.head = nn.LSTMCell(4, 3), nn.Linear(3, 2)
        self.gates = nn.Linear(7, 12)
        self.head.weight.data *= 8
        self.gates.weight.data = torch.cat([self.cell.weight_ih, self.cell.weight_hh], 1)
        self.gates.bias.data = self.cell.bias_ih + self.cell.bias_hh

    def forward(self, x):
        gates = self.gates(x[:, :7])
        cell = torch.sigmoid(gates[:, 3:6]) * x[:, 7:10] + torch.sigmoid(gates[:, :3]) * torch.tanh(gates[:, 6:9])
        hidden = torch.sigmoid(gates[:, 9:12]) * torch.tanh(cell)
        return torch.cat([self.head(hidden), hidden, cell], 1)


@torch.no_grad()
def by_hand(readings):
    """The policy of the fixture, with torch's own LSTM cell."""
    actor, memory, lagged, force, damper, rows = Actor().double(), None, 0.0, 0.0, 0.5, []
    for travel, acceleration, velocity in readings:
        memory = actor.cell(torch.tensor([[travel / 0.02, acceleration, force / 1000, damper]]).double(), memory)
        first, second = actor.head(memory[0])[0].clamp(-1, 1).tolist()
        damper, force = 0.5 + 0.5 * first, float(np.clip(200 * second - 3000 * velocity + lagged, -600, 700))
        lagged = 0.5 * lagged - 400 * velocity
        rows.append([damper, force])
    return np.array(rows)


READINGS = np.random.default_rng(0).standard_normal((120, 3)) * [0.04, 2, 0.2]
EXPECTED = by_hand(READINGS)


def assert_replays(outputs, expected=EXPECTED):
    np.testing.assert_allclose(outputs / [1, 700], expected / [1, 700], atol=2e-6, rtol=0)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """An LSTM on a prior with memory. It reads its own two commands, and both reach their limits."""
    folder = tmp_path_factory.mktemp("runs") / ODD_NAME
    folder.mkdir()
    prior = LinearController(0.01, ("bodyVelocity",), np.array([[-3000, 1], [-400, 0.5]]))
    actions = {"damperCommand": Action.between(0, 1), "force": Action(0, 200, -600, 700, residual=True)}
    Policy(0.01, SCALES, actions, to_graph(Actor()), prior, network_memory=6).save(folder)
    Vehicle.load("air-sedan-sport", {"bodyMass": 420, "tireLiftOff": False}).save(folder)
    assert {-600, 700} <= set(EXPECTED[:, 1])
    assert {0, 1} & set(EXPECTED[:, 0])
    return folder


@pytest.fixture(scope="module")
def code(run, tmp_path_factory):
    return pycosim.export(run, "c", tmp_path_factory.mktemp("c") / "policy").path


@pytest.fixture(scope="module")
def fmu(run, tmp_path_factory):
    return pycosim.export(run, "fmu", tmp_path_factory.mktemp("fmu") / "policy.fmu").path


@pytest.fixture(scope="module")
def step(code):
    subprocess.run(["cc", "-shared", "-fPIC", "-o", code.parent / "policy.so", code / "policy.c", "-lm"], check=True)
    function = ctypes.CDLL(code.parent / "policy.so").policy_step

    def call(state, inputs, enable=1):
        outputs = np.full(2, np.nan)
        return function(state.ctypes, np.array(inputs, float).ctypes, enable, outputs.ctypes), outputs

    return call


def test_c_keeps_the_prior_the_scaling_the_limits_and_the_lstm_state(step):
    state = np.zeros(9)
    assert_replays(np.array([step(state, row)[1] for row in READINGS]))


@pytest.mark.parametrize(
    ("inputs", "enable", "status"),
    [([np.nan, 0, 0], 1, 2), ([0, np.inf, 0], 1, 2), ([0, 0, 1e308], 1, 2), ([0.01, 1, 0.1], 0, 1)],
)
def test_c_rests_on_a_bad_value_or_when_disabled_and_then_starts_afresh(step, inputs, enable, status):
    state = np.zeros(9)
    step(state, READINGS[5])
    returned, outputs = step(state, inputs, enable)
    assert (returned, *outputs) == (status, 0.5, 0)
    assert_replays(np.array([step(state, row)[1] for row in READINGS]))


def assert_clean(source, compiler):
    target = [] if compiler == "cc" else ["-mcpu=cortex-m7", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv5-d16"]
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    subprocess.run([compiler, *STRICT, *target, "-fno-stack-protector", "-c", source, "-o", "law.o"], check=True)
    symbols = subprocess.run(["nm", "law.o"], capture_output=True, text=True, check=True).stdout
    assert set(re.findall(r" U (\w+)", symbols)) <= {
        "tanh",
        "exp",
        "log",
        "sqrt",
        "ceil",
        "memcpy",
        "memset",
        "memmove",
    }
    assert not re.search(" [bBdDC] ", symbols), "it has variables of its own"


@pytest.mark.parametrize("compiler", ["cc", "arm-none-eabi-gcc"])
def test_c_compiles_without_warnings_and_needs_only_libm(code, compiler):
    assert_clean(code / "policy.c", compiler)
    assert_clean(pycosim.export("skyhook:4000", "c", "sky").path / "sky.c", compiler)


@pytest.mark.parametrize("source", ["run", "lqg"])
def test_c_in_single_precision_has_no_double_and_passes_its_vectors(run, source):
    result = pycosim.export(run if source == "run" else source, "c", "law", precision="single")
    assert 1e-9 < result.error < 1e-4
    assert not re.search(r"\bdouble\b", Path("law/law.h").read_text() + Path("law/law.c").read_text())
    subprocess.run(["cc", *STRICT, "-Wdouble-promotion", "-Wunsuffixed-float-constants", "-c", "law/law.c"], check=True)
    assert not re.search(r" U (tanh|exp)$", subprocess.check_output(["nm", "law.o"], text=True), re.MULTILINE)
    subprocess.run(["cc", *STRICT, "law.o", "law/law_test.c", "-lm"], check=True)
    assert subprocess.run(["./a.out"], capture_output=True).returncode == 0


def test_a_law_that_single_precision_cannot_carry_is_refused():
    with pytest.raises(pycosim.SimulationError, match="in double precision"):
        pycosim.export(lambda s: {"force": (1e9 - 4000 * s["bodyVelocity"]) - 1e9}, "c", "law", precision="single")
    assert not list(Path().iterdir())


def test_the_test_vectors_are_right_and_their_program_notices_a_wrong_weight(code):
    vectors = pd.read_csv(code / "vectors.csv")
    assert_replays(vectors[OUTPUTS].to_numpy(), by_hand(vectors[INPUTS].to_numpy()))
    copy = Path(shutil.copytree(code, "copy"))
    (copy / "policy.c").write_text((code / "policy.c").read_text().replace("-3000.0", "-3001.0"))
    for folder, status in ((code, 0), (copy, 1)):
        subprocess.run(["cc", *STRICT, *folder.glob("*.c"), "-lm"], check=True)
        assert subprocess.run(["./a.out"], capture_output=True).returncode == status


def test_onnx_runs_in_onnx_runtime(run):
    session = onnxruntime.InferenceSession(pycosim.export(run, "onnx", "policy.onnx").path)
    notes = session.get_modelmeta().custom_metadata_map
    assert (notes["inputs"], notes["outputs"], notes["period"]) == (",".join(INPUTS), ",".join(OUTPUTS), "0.01")
    state, rows = np.zeros((1, 9), np.float32), []
    for row in READINGS.astype(np.float32):
        outputs, state = session.run(None, {"inputs": row[None], "state": state})
        rows.append(outputs[0])
    assert_replays(np.array(rows))


def check_graph(graph, inputs, folder):
    """C and ONNX Runtime give what the evaluator of `ride` gives."""
    expected = graph(inputs)
    ports = [
        [Port(f"{side}{k}", "1", "") for k in range(table.shape[1])]
        for side, table in zip("uy", (inputs, expected), strict=True)
    ]
    law = Law("", graph, *ports, [], 0.01)
    trajectory = Trajectory.through_torch(law, 0.01, inputs)
    assert trajectory.error(expected) < 1e-12
    assert c.write(law, trajectory, "law", folder / "c") < 1e-12
    assert onnx.write(law, trajectory, "law", folder / "law.onnx") < 1e-5
    session = onnxruntime.InferenceSession(folder / "law.onnx")
    real = np.float32 if session.get_inputs()[0].type == "tensor(float)" else np.float64
    assert trajectory.error(session.run(None, {"inputs": inputs.astype(real)})[0]) < 1e-5
    return real


def test_every_operation_with_every_kind_of_argument(tmp_path):
    builder = GraphBuilder()
    x, apply = builder.input, builder.apply
    narrow, constant = x.take([1]), apply("exp", [0.1, 0.2, 0.3])
    pairs = [(x, narrow), (narrow, x), (x, [0.7]), ([2, 3, 1], x), (constant, [1.2])]
    parts = [apply(name, x if name in ("log", "sqrt") else x - 1) for name in UNARY]
    parts += [apply(name, *pair) for name in BINARY for pair in pairs]
    graph = builder.graph(*parts, [5, 6], apply("linear", constant, np.eye(3)), constant.take([2, 2]))
    assert check_graph(graph, np.random.default_rng(0).uniform(0.2, 2, (20, 3)), tmp_path) is np.float32
    assert_clean(tmp_path / "c" / "law.c", "cc")


def test_onnx_turns_to_double_precision_where_single_is_too_coarse(tmp_path):
    builder = GraphBuilder()
    assert (
        check_graph(builder.graph(builder.input + 1e5 - 1e5), np.random.default_rng(0).uniform(0, 1, (20, 1)), tmp_path)
        is np.float64
    )


@given(st.lists(st.sampled_from([*"aZ09_ */\\?#\"'\n\r\t\0é中\u2028", "*/", "/*", "//", "??/", "int"])).map("".join))
def test_any_signal_name_and_description_stay_text_in_c(text):
    port = Port(text + "*/", text, f"*/ {text} /* ??/")
    assert re.fullmatch(r"[A-Za-z]\w*", port.name, re.ASCII)
    graph = Graph([["y", "abs", "input"]], {})
    header = c.header(Law(port.description, graph, [port], [Port("force", "N", "")], [], 0.01), "law", 1)
    plain = c.header(Law("", graph, [Port(text + "*/", "", "")], [Port("force", "N", "")], [], 0.01), "law", 1)
    assert header.isascii()
    assert re.sub(r"(?s)/\*.*?\*/", "", header) == re.sub(r"(?s)/\*.*?\*/", "", plain)


@pytest.mark.parametrize(
    "controller",
    [
        "lqg",
        "preview",
        "gain:9000,3000,0,-200",
        *(pytest.param(x, marks=pytest.mark.soak) for x in ("skyhook", "pid", "lqr")),
    ],
)
def test_a_classical_controllers_vectors_are_its_ride(controller):
    settings = {"vehicle": "compact", "road": "iso:C", "force_limit": 300, "delay": "10ms", "seed": 3, "duration": 3}
    assert pycosim.export(controller, "c", "law", **settings).error < 1e-9
    forces = pycosim.ride(controllers=[controller], **settings).traces[controller].signals["force"][:300, -1]
    assert pd.read_csv("law/vectors.csv")["force"].to_numpy() == pytest.approx(forces, abs=1e-6)


def typed(*arguments):
    """The command's output. It runs in this process, which has torch loaded."""
    done = CliRunner().invoke(app, ["export", *arguments], catch_exceptions=False)
    assert done.exit_code == 0
    return done.stdout


def test_a_design_is_for_the_users_own_parts_and_road():
    Path("curves.csv").write_text("velocity [m/s],force [N]\n-1,-300\n0,0\n1,700\n")
    distance = np.arange(0, 200, 0.1)
    tracks = pd.DataFrame({"x": distance, "left": 0 * distance, "right": 9 * np.sin(distance / 2)})
    tracks.to_csv("tracks.csv", index=False)
    options = ["--damper", "curves.csv", "--road", "tracks.csv", "--column", "height=right", "--unit", "height=mm"]
    typed("skyhook", "--to", "c", "--out", "typed", "--duration", "3", *options)
    settings = {"damper": "curves.csv", "road": tracks, "columns": {"height": "right"}, "units": {"height": "mm"}}
    pycosim.export("skyhook", "c", "stiff", duration=3, spring=lambda x, v: 4e4 * x, **settings)
    for folder, spring in ("typed", None), ("stiff", lambda x, v: 4e4 * x):
        ride = pycosim.ride(controllers=["skyhook"], duration=3, spring=spring, **settings).traces["skyhook"]
        forces = pd.read_csv(f"{folder}/vectors.csv")["force"].to_numpy()
        assert forces == pytest.approx(ride.signals["force"][:, -1], abs=1e-6)


def on_off(signals):
    velocity = signals["bodyVelocity"]
    firm = (velocity * (velocity - signals["wheelVelocity"]) > 0) & (abs(signals["travel"]) <= 0.01)
    return {"damperCommand": np.where(firm, 0.9, 0.1), "force": np.clip(-4e4 * velocity**3, -20, 30)}


def test_a_python_formula_exports_and_its_vectors_are_its_ride():
    result = pycosim.export(on_off, "c", "law", vehicle="air-sedan")
    assert list(result.to_frame()["name"]) == ["bodyVelocity", "wheelVelocity", "travel", "damperCommand", "force"]
    assert "3 in, 2 out" in repr(result)
    ride = pycosim.ride("air-sedan", controllers=[on_off], duration=3).traces["on_off"]
    vectors = pd.read_csv("law/vectors.csv")
    assert set(vectors["damperCommand"].round(9)) == {0.1, 0.9}
    for name in ("damperCommand", "force"):
        assert vectors[name].to_numpy() == pytest.approx(ride.signals[name][:, -1], abs=1e-9)


def test_an_export_keeps_the_actuators_limit():
    pycosim.export("lqr", "c", "law", vehicle="air-sedan", parameters={"actuatorLimit": 100})
    assert pd.read_csv("law/vectors.csv")["force"].abs().max() == pytest.approx(100, rel=0.02)


def test_the_command_names_what_a_car_does_not_measure():
    printed = typed("gain:9000,3000,0,-200", "--to", "c", "--out", "gain", "--json")
    assert json.loads(printed)["unmeasured"] == ["bodyVelocity", "tireDeflection", "wheelVelocity"]
    assert "does not measure bodyVelocity, tireDeflection, wheelVelocity" in Path("gain/gain.h").read_text()
    assert pycosim.export("lqg", "onnx", "lqg.onnx").unmeasured == []


def test_an_export_that_departs_from_torch_is_not_kept(run, monkeypatch):
    monkeypatch.setitem(c._EXPRESSIONS, "tanh", "1.001 * tanh({0})")
    with pytest.raises(pycosim.SimulationError, match="departs from torch"):
        pycosim.export(run, "c", "wrong")
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("source", "to", "out", "settings", "message"),
    [
        ("lqr", "onxx", "a.onnx", {}, "Did you mean 'onnx'"),
        ("lqr", "fmu", "a.onnx", {}, r"must end in \.fmu"),
        ("lqr", "onnx", "a.onnx", {"precision": "single"}, "is for C"),
        ("lqr", "c", "a.c", {}, "folder of files"),
        ("lqr", "c", "a", {"platform": "win64"}, "has none"),
        ("lqr", "fmu", "a.fmu", {"platform": "win32"}, "Did you mean 'win64'"),
        ("lqr", "ssp", "a.ssp", {"delay": 0.01}, "no delay"),
        ("lqr", "ssp", "a.ssp", {"duration": "1h"}, "duration"),
        ("passive", "c", "a", {}, "reads no signal"),
        ("lqg", "c", "a", {"vehicle": "air-sedan", "parameters": {"actuatorLimit": 0}}, "act"),
        (lambda signals: {"force": np.sin(signals["travel"])}, "c", "a", {}, "more than a graph has"),
        ("runs/none", "c", "a", {}, "not the folder"),
        ("lqr", "modelica", "mine/Own.mo", {}, "--overwrite"),
        ("lqr", "c", "mine", {"overwrite": True}, "holds other things"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_lost(source, to, out, settings, message):
    Path("mine").mkdir()
    Path("mine/Own.mo").write_text("mine")
    with pytest.raises(pycosim.InputError, match=message):
        pycosim.export(source, to, out, **settings)
    assert [path.read_text() for path in Path().rglob("*.*")] == ["mine"]


def test_the_modelica_block_closes_the_loop_as_ride_does():
    """The LQG reads an acceleration that follows its own force at once."""
    pycosim.export("lqg", "modelica", "Lqg.mo")
    Path("Loop.mo").write_text("""
        model Loop
          Suspension.FMUs.QuarterCar car(road=0.01*sin(20*time), roadVelocity=0, springForce=0);
          Lqg.Controller controller;
        equation
          connect(car.bodyAcceleration, controller.bodyAcceleration);
          connect(car.wheelAcceleration, controller.wheelAcceleration);
          connect(car.travel, controller.travel);
          connect(controller.force, car.force);
        end Loop;""")
    result = simulate_natively(Model.of("Loop", ["Lqg.mo", "Loop.mo"]), 1, 0.005)
    pycosim.export("lqg", "onnx", "lqg.onnx")
    session, state, forces = onnxruntime.InferenceSession("lqg.onnx"), np.zeros((1, 7), np.float32), []
    readings, road = np.zeros(3), 0.01 * np.sin(20 * np.linspace(0, 1, 2001))
    a, b = truth.matrices()
    for k in range(1, 101):
        force, state = session.run(None, {"inputs": np.float32([readings]), "state": state})
        forces.append(force.item())
        now = {name: rows[-1] for name, rows in truth.exact(forces, road[: 20 * k + 1], 0.01).items()}
        rates = a @ [now[name] for name in truth.STATES] + b @ [forces[-1], road[20 * k], 0]
        readings = [rates[1], rates[3], now["travel"]]
    assert truth.error(np.interp(np.arange(100) * 0.01 + 0.005, result["time"], result["car.force"]), forces) < 1e-3


def assert_is_valid_and_self_contained(path):
    assert fmpy.validation.validate_fmu(str(path)) == []
    ports = [v for v in fmpy.read_model_description(path).modelVariables if v.causality in ("input", "output")]
    assert all(port.description and (port.unit or port.type == "Boolean") for port in ports)
    folder = Path(fmpy.extract(path, Path("inside").absolute()))
    assert "double sum" in next(folder.glob("sources/*_includes.h")).read_text()
    for binary in filter(Path.is_file, folder.glob("binaries/*/*")):
        listing = subprocess.run(["objdump", "-p", binary], capture_output=True, text=True, check=True).stdout
        imports = set(re.findall(r"(?:NEEDED|DLL Name:)\s+([^.]+)", listing))
        assert imports
        assert imports <= {"libc", "libm", "libpthread", "ld-linux-x86-64", "KERNEL32", "msvcrt"}


def test_the_fmu_is_valid_and_needs_only_the_system(fmu):
    assert_is_valid_and_self_contained(fmu)
    description = fmpy.read_model_description(fmu)
    assert float(description.defaultExperiment.stepSize) == 0.01
    assert ODD_NAME in description.description


@pytest.mark.parametrize("master", masters.ON_LINUX)
def test_the_fmu_gives_each_sample_once_in_other_tools(fmu, master):
    assert_replays(master(fmu, dict(zip(INPUTS, READINGS.T, strict=True)), OUTPUTS))


def test_the_fmu_rides_as_the_policy_does(run, fmu):
    original, exported = pycosim.ride(run, controllers=[run, fmu], duration=2).traces.values()
    assert truth.error(exported.signals["force"], original.signals["force"]) < 1e-9


def test_an_fmu_is_a_prior_that_is_stored_with_its_policy(run, fmu):
    scenario = pycosim.Scenario(vehicle=run, prior=fmu, actions=OUTPUTS, duration=0.5)
    silent = Graph([["y", "linear", "input", "zeros"]], {"zeros": np.zeros((2, 4))})
    Policy(0.01, scenario.task.observations, scenario.task.actions, silent, scenario.task.prior).save(Path())
    stored, original = scenario.play([Policy.load("."), Policy.load(run)], [(0,), (1,)])
    assert stored.costs == pytest.approx(original.costs, rel=1e-6)
    with pytest.raises(pycosim.InputError, match="FMU cannot be exported"):
        pycosim.export(Policy.load("."), "c", "code", vehicle=run)


def test_the_fmus_switches_and_its_fault(fmu):
    readings, enable, reset = np.tile(READINGS[:10], (4, 1)), np.ones(40, bool), np.zeros(40, bool)
    enable[9], readings[19, 0], reset[30] = False, np.nan, True
    inputs = dict(zip(INPUTS, readings.T, strict=True)) | {"enable": enable, "reset": reset}
    outputs = masters.in_fmpy(fmu, inputs, [*OUTPUTS, "fault"])
    expected = np.tile(EXPECTED[:10], (4, 1))
    expected[[9, 19]] = 0.5, 0
    assert_replays(outputs[:, :2], expected)
    assert np.flatnonzero(outputs[:, 2]).tolist() == [19]


@pytest.mark.soak
@masters.needs_wine
def test_the_windows_binary_runs_under_wine(run):
    path = pycosim.export(run, "fmu", "policy.fmu", platform="win64").path
    assert_is_valid_and_self_contained(path)
    assert_replays(masters.in_wine(path, dict(zip(INPUTS, READINGS.T, strict=True)), OUTPUTS))


def check_system(source, name, **settings):
    path = pycosim.export(source, "ssp", f"{name}.ssp", **settings).path
    subprocess.run([find_program("OMSimulator"), path], check=True, capture_output=True)
    result = pd.read_csv(f"{name}_res.csv", skipinitialspace=True)
    (summary,) = pycosim.ride(controllers=[source], **settings).summaries.values()
    for signal in ("bodyAcceleration", "travel", "tireDeflection", "force"):
        assert np.sqrt(np.mean(result[f"{name}.loop.car.{signal}"] ** 2)) == pytest.approx(summary.rms[signal], 0.02)
    schema = find_omc().parents[1] / "share" / "OMSimulator" / "schema" / "ssp" / "SystemStructureDescription.xsd"
    etree.XMLSchema(file=schema).assertValid(etree.fromstring(zipfile.ZipFile(path).read("SystemStructure.ssd")))
    ours = pycosim.simulate(path)
    for signal in ("bodyAcceleration", "travel", "tireDeflection"):
        assert np.sqrt(np.mean(ours[f"car.{signal}"] ** 2)) == pytest.approx(summary.rms[signal], 0.005)


def test_the_ssp_rides_in_omsimulator_as_in_pycosim(run, fmu):
    check_system(run, "Policy", road="iso:C", duration=3, seed=2)


@pytest.mark.soak
@pytest.mark.parametrize(
    ("controller", "settings"),
    [
        ("lqr", {"period": "1ms"}),
        ("lqg", {"period": "50ms", "road": "bump"}),
        ("preview:valve=0", {"vehicle": "air-sedan", "road": "iso:C", "parameters": {"tireDamping": 300}}),
    ],
)
def test_classical_systems_ride_in_omsimulator_as_in_pycosim(controller, settings):
    check_system(controller, "Classical", **settings)
