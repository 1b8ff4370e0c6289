"""A model run as its maker meant: its own times, start values, text, sizes, and parameters that change."""

import functools
import subprocess
import zipfile
from pathlib import Path

import fmpy
import foreign
import numpy as np
import pytest

import pycosim
from pycosim.compiler import Model, cached_fmu
from pycosim.equations.check import disagreement
from pycosim.errors import InputError, SimulationError
from pycosim.fmi.archive import Fmu

HERE = Path(__file__).parent
FORMS = [(version, interface) for version in (2, 3) for interface in ("ModelExchange", "CoSimulation")]
ENGINES = ["auto", "fmu"]

# Name, type, causality, variability, start, and whether it has n elements.
_VARIABLES = [
    ("x", "Float64", "output", "continuous", "1 2", True),
    ("der(x)", "Float64", "local", "continuous", "", True),
    ("rate", "Float64", "parameter", "tunable", "1", False),
    *((name, "Float64", "output", "continuous", "", False) for name in ("clock", "speed", "letters")),
    ("weight", "Float64", "parameter", "fixed", "1", True),
    ("total", "Float64", "output", "continuous", "", False),
    ("mode", "String", "parameter", "fixed", "slow", False),
    ("note", "String", "input", "discrete", "", False),
    ("n", "UInt64", "structuralParameter", "fixed", "2", False),
]


@functools.cache
def _binary(version):
    subprocess.run(["cc", "-shared", "-fPIC", f"-DVERSION={version}", HERE / "decay.c", "-oa.so", "-lm"], check=True)
    return Path("a.so").read_bytes()


def decay(version, interface, experiment='startTime="-1" stopTime="1" stepSize="0.25"'):
    variables = ""
    for at, (name, kind, causality, variability, start, is_sized) in enumerate(_VARIABLES[: 8 + version]):
        common = f'name="{name}" valueReference="{at}" causality="{causality}" variability="{variability}"'
        common += ' initial="exact"' * (name == "x")
        own = f'start="{start if version == 3 else start.split()[0]}"' if start else ""
        own += f'derivative="{int(version == 2)}"' * (name == "der(x)") + ' max="8"' * (name == "n")
        if version == 2:
            variables += f"<ScalarVariable {common}><{kind.replace('Float64', 'Real')} {own}/></ScalarVariable>"
        else:
            variables += f"<{kind} {common} {own}>" + '<Dimension valueReference="10"/>' * is_sized + f"</{kind}>"
    slopes = {
        2: '<Derivatives><Unknown index="2"/></Derivatives>',
        3: '<ContinuousStateDerivative valueReference="1"/>',
    }
    with zipfile.ZipFile("decay.fmu", "w") as archive:
        archive.writestr(
            zipfile.ZipInfo("modelDescription.xml"),
            f'<fmiModelDescription fmiVersion="{version}.0" modelName="Decay" guid="1" instantiationToken="1" '
            f'numberOfEventIndicators="0"><{interface} modelIdentifier="decay" '
            f'canHandleVariableCommunicationStepSize="true"/><DefaultExperiment {experiment}/>'
            f"<ModelVariables>{variables}</ModelVariables><ModelStructure>{slopes[version]}</ModelStructure>"
            "</fmiModelDescription>",
        )
        platform = fmpy.platform if version == 2 else fmpy.platform_tuple
        archive.writestr(zipfile.ZipInfo(f"binaries/{platform}/decay{fmpy.sharedLibraryExtension}"), _binary(version))
    return "decay.fmu"


def first(version):
    return "x" if version == 2 else "x[1]"


@pytest.fixture(scope="module")
def starts():
    fmu = cached_fmu(Model.of("Starts", [HERE / "Starts.mo"]))
    assert disagreement(Fmu.open(fmu)) is None
    return fmu


@pytest.mark.parametrize(("version", "interface"), FORMS)
def test_the_fmus_own_experiment_is_the_default(version, interface):
    result = pycosim.simulate(decay(version, interface))
    assert result["time"].tolist() == [k / 4 - 1 for k in range(9)]
    assert result["clock"] == pytest.approx(result["time"], abs=1e-8)
    assert result[first(version)] == pytest.approx(np.exp(-1 - result["time"]), rel=1e-6)
    late = pycosim.simulate("decay.fmu", 1e6 + 0.3, "100ms", start=1e6)
    assert late["time"].tolist() == [1e6, 1000000.1, 1000000.2, 1000000.3]
    assert late[first(version)] == pytest.approx(np.exp(-np.arange(4) / 10), rel=1e-6)


def test_times_that_nobody_states():
    fmu = decay(2, "ModelExchange", "")
    assert pycosim.simulate(fmu)["time"][[0, 1, -1]].tolist() == [0, 0.002, 1]
    assert pycosim.simulate(fmu, input={"time": [0, 5], "rate": [1, 2]})["time"][[1, -1]].tolist() == [0.01, 5]
    with pytest.raises(InputError, match=r"start at 3 s and stop at 1 s\. The experiment of Decay states the stop"):
        pycosim.simulate(decay(2, "ModelExchange"), start=3)


@pytest.mark.parametrize(("version", "interface"), FORMS)
def test_start_values_text_and_a_tunable_parameter(version, interface):
    values = {first(version): 5, "mode": "très vite", "note": "four"}
    result = pycosim.simulate(decay(version, interface), input={"time": [-1, 0.1], "rate": [1, 0.5]}, parameters=values)
    time = result["time"]
    assert result[first(version)] == pytest.approx(5 * np.exp(-3 * np.minimum(1 + time, 1.05 + time / 2)), rel=1e-5)
    assert result["speed"].tolist() == [3] * 5 + [1.5] * 4
    assert set(result["letters"]) == {4}


@pytest.mark.parametrize("interface", ["ModelExchange", "CoSimulation"])
def test_a_structural_parameter_resizes_arrays(interface):
    fmu = decay(3, interface)
    result = pycosim.simulate(fmu, parameters={"x": "1,2,3,4", "n": "4"})
    assert result["x[4]"] == pytest.approx(4 * np.exp(-1 - result["time"]), rel=1e-6)
    assert result["total"][0] == 10  # The one start value of the weights stands for all four.
    for values, cause in [
        ({"n": 3, "x[1]": 1}, "Give the whole array"),
        ({"n": 3, "x": [1, 2]}, "x has 3 elements"),
        ({"n": 9}, "from 0 to 8"),
        ({"n": 2.5}, "whole number"),
        ({"mode": 3}, "must be text"),
        ({"mood": "slow"}, "Did you mean 'mode'"),
        ({"clock": 1}, "Unknown parameter"),
    ]:
        with pytest.raises(InputError, match=cause):
            pycosim.simulate(fmu, parameters=values)
    with pytest.raises(SimulationError, match="stopped at t = -1 s"):
        pycosim.simulate(fmu, parameters={"mode": "other"})


def test_sizes_and_text_travel_in_an_ssp():
    part = pycosim.Component(decay(3, "CoSimulation"), {"n": 3, "x": [1, 2, 3], "mode": "très vite"})
    pycosim.export(pycosim.System({"d": part}), "ssp", "d.ssp")
    assert pycosim.simulate("d.ssp")["d.x[3]"][-1] == pytest.approx(3 * np.exp(-6))


def test_a_fixed_parameter_may_have_a_column_only_if_that_is_constant():
    fmu = decay(2, "CoSimulation")
    assert pycosim.simulate(fmu, input={"time": [-1, 1], "weight": [2, 2], "rate": [0, 0]})["total"][-1] == 2
    with pytest.raises(InputError, match=r"weight of Decay cannot change.*does not declare it tunable"):
        pycosim.simulate(fmu, input={"time": [-1, 1], "weight": [2, 3]})


@pytest.mark.parametrize(
    ("version", "interface", "isolated"), [*((*form, False) for form in FORMS), (3, "CoSimulation", True)]
)
def test_an_env_draws_states_and_acts_on_a_parameter(version, interface, isolated):
    name, sized = first(version), {"n": 1} if version == 3 else {}
    envs = pycosim.FmuVectorEnv(
        decay(version, interface),
        8,
        actions={"rate": (0, 2)},
        observations=[name, "clock"],
        reward={name: 1},
        parameters={name: (1, 2), "mode": "très vite", **sized},
        start=-1,
        period=0.1,
        isolated=isolated,
        threads=1,
    )
    before, actions = envs.reset(seed=0)[0].copy(), np.linspace(-1, 1, 8)[:, None]
    assert len(set(before[:, 0])) == 8 and (abs(before[:, 0] - 1.5) < 0.5).all()
    envs.step(actions)
    after = envs.step(actions[::-1] / 2)[0]
    assert after[:, 0] == pytest.approx(before[:, 0] * np.exp(-0.3 * (2 + actions[:, 0] / 2)), rel=1e-5)
    assert after[:, 1] == pytest.approx(-0.8)
    assert (envs.reset(seed=0)[0] == before).all()
    envs.close()


@pytest.mark.parametrize("engine", ENGINES)
def test_openmodelicas_states_start_where_they_are_told(starts, engine):
    values, names = {"x": 0.5, "speed": 2, "y": 7, "mode": "hard"}, ["x", "y", "z", "area", "late"]
    result = pycosim.simulate(starts, parameters=values, outputs=names, engine=engine)
    time, since = result["time"], result["time"] - 2
    assert time.tolist() == [2 + k / 4 for k in range(13)]
    assert result["x"] == pytest.approx(0.5 * np.cos(2 * since) + np.sin(2 * since), abs=1e-6)
    assert result["y"] == pytest.approx(7 * np.exp(-since), abs=1e-6)
    assert result["z"] == pytest.approx(2 * np.exp(-5 * since), abs=1e-6)
    assert result["area"] == pytest.approx(1 + (time**2 - 4) / 2)  # Its initial equation has seen the new x.
    assert result["late"][[3, 5]].tolist() == [0, 1]
    with pytest.raises(InputError, match="v and speed are the same state"):
        pycosim.simulate(starts, parameters={"v": 1, "speed": 2}, engine=engine)


@pytest.mark.parametrize("engine", ENGINES)
def test_openmodelicas_parameters_change_only_if_nothing_goes_stale(starts, engine):
    table = {"time": [2, 3.1], "leak": [0.5, 2]}
    result = pycosim.simulate(starts, input=table, outputs=["y", "stored"], engine=engine)
    since = result["time"] - 2
    assert result["y"] == pytest.approx(3 * np.exp(-np.maximum(since / 2, 2 * since - 1.65)), abs=1e-6)
    assert set(result["stored"]) == {0.5}
    for fmu in (starts, foreign.edited(starts, "claims.fmu", ('"fixed"', '"tunable"'))):
        with pytest.raises(InputError, match="calculates square from it only once"):
            pycosim.simulate(fmu, input={"time": [2, 3], "m": [1, 2]}, engine=engine)


@pytest.mark.parametrize("engine", ENGINES)
def test_text_outlasts_the_resets_of_an_env(starts, engine):
    settings = {"actions": {"leak": (0, 2)}, "observations": ["y", "z", "speed"], "reward": {"y": 1}, "period": 0.1}
    envs = pycosim.FmuVectorEnv(starts, 3, parameters={"mode": "hard", "speed": (1, 2)}, engine=engine, **settings)
    for seed in range(2):
        assert len(set(envs.reset(seed=seed)[0][:, 2])) == 3
        after = envs.step(np.array([[-1], [0], [1]]))[0]
        assert after[:, 0] == pytest.approx(3 * np.exp([0, -0.1, -0.2]), rel=1e-5)
        assert after[:, 1] == pytest.approx(2 * np.exp(-0.5), rel=1e-5)


def test_a_state_that_only_its_own_solver_starts_is_refused(starts):
    with pytest.raises(InputError, match="works out the start of its state y itself"):
        pycosim.simulate(foreign.cosimulation_only(starts, "own.fmu"), parameters={"y": 1})


@pytest.mark.parametrize("interface", ["ModelExchange", "CoSimulation"])
def test_blocks_start_with_their_host(interface):
    clock = pycosim.FmuBlock(decay(2, interface), {}, {"clock": "u"})
    result = pycosim.simulate(foreign.lag("lag"), 11, 0.5, start=10, blocks=[clock])
    assert result["y"][1:] == pytest.approx([10.45, 10.95], abs=2e-3)


def test_a_report_shows_the_outputs_the_table_and_what_was_set(caplog):
    fmu, table = decay(2, "ModelExchange"), {"time": [-1, 0, 5], "rate": [1, 2, 2]}
    Path("run.html").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        pycosim.simulate(fmu, report="run.html", out="run.csv")
    assert not Path("run.csv").exists()
    pycosim.simulate(fmu, input=table, parameters={"mode": "très vite"}, report="run.html", overwrite=True)
    page = Path("run.html").read_text("utf-8")
    assert "simulated from -1 to 1 s" in page and "très vite" in page and ">rate<" in page
    assert "goes on until t = 5 s" in page and "goes on until t = 5 s" in caplog.text


def test_a_road_in_a_system_gives_its_own_velocity():
    road = {"time": [0, 0.1], "car.road": [0, 0.02]}
    result = pycosim.simulate(pycosim.System({"car": "sedan"}), 0.2, 0.05, road, outputs=["car.roadVelocity"])
    assert result["car.roadVelocity"][[1, 3]] == pytest.approx([0.2, 0])
