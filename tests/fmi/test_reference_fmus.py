"""The Modelica Association's Reference FMUs, against the results that come with them."""

import functools
import subprocess
import tarfile
import zipfile
from pathlib import Path

import fmpy
import foreign
import numpy as np
import pytest

import pycosim

SOAK = pytest.mark.soak
VERSIONS = [2, pytest.param(3, marks=SOAK)]


@pytest.fixture(scope="module")
def sources(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    with tarfile.open(data / "fmi" / "Reference-FMUs.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def reference(sources):
    @functools.cache
    def build(name, version):
        files = [f"{name}/model.c", f"src/fmi{version}Functions.c", "src/cosimulation.c"]
        flags = [f"-DFMI_VERSION={version}", "-DDISABLE_PREFIX", "-Iinclude", f"-I{name}", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, *files, "-o", "model.so", "-lm"], cwd=sources, check=True)
        platform = fmpy.platform if version == 2 else fmpy.platform_tuple
        with zipfile.ZipFile(sources / f"{name}{version}.fmu", "w") as archive:
            archive.write(sources / name / f"FMI{version}.xml", "modelDescription.xml")
            archive.write(sources / "model.so", f"binaries/{platform}/{name}{fmpy.sharedLibraryExtension}")
            for resource in (sources / name).glob("*.txt"):
                archive.write(resource, f"resources/{resource.name}")
        return sources / f"{name}{version}.fmu"

    def side(name, version, interface):
        other = {"ModelExchange": "CoSimulation", "CoSimulation": "ModelExchange"}[interface]
        pattern = f"<{other}[^>]*/>|<{other}.*</{other}>"
        return foreign.edited(build(name, version), Path(f"{name}.fmu"), (pattern, ""))

    return side


@pytest.fixture(params=["ModelExchange", "CoSimulation"])
def interface(request):
    return request.param


@pytest.mark.parametrize("version", VERSIONS)
def test_stair_ends_after_nine_seconds_every_time(reference, version, interface):
    for _ in range(2):
        result = pycosim.simulate(reference("Stair", version, interface), 10, 0.2)
        assert result["time"][-1] == 9
        assert result["counter"].tolist() == [1 + k // 5 for k in range(46)]


@pytest.mark.parametrize("version", VERSIONS)
def test_feedthrough_shows_each_input_in_its_own_row(reference, version, interface):
    inputs = {"Float64_continuous_input": [0, 3, -1], "Float64_discrete_input": [1, 2, 2], "Int32_input": [5, -7, 9]}
    inputs |= {"Boolean_input": [0, 1, 0]}
    result = pycosim.simulate(reference("Feedthrough", version, interface), 2, 1, {"time": [0, 1, 2], **inputs})
    for name, values in inputs.items():
        assert result[name.replace("input", "output")] == pytest.approx(values, abs=1e-5)


@SOAK
@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("name", ["BouncingBall", "Dahlquist", "VanDerPol", "Resource"])
def test_their_own_solvers_give_their_own_results(reference, sources, name, version):
    expected = np.genfromtxt(sources / name / f"{name}_out.csv", delimiter=",", names=True)
    stop, step = expected["time"][-1], expected["time"][1]
    result = pycosim.simulate(reference(name, version, "CoSimulation"), stop, step)
    for column in expected.dtype.names:
        assert result[column] == pytest.approx(expected[column], abs=1e-9)


@SOAK
@pytest.mark.parametrize("version", [2, 3])
def test_our_solver_gives_their_exact_solutions(reference, version):
    decay = pycosim.simulate(reference("Dahlquist", version, "ModelExchange"), 10, 0.1)
    assert decay["x"] == pytest.approx(np.exp(-decay["time"]), abs=1e-6)
    ball = pycosim.simulate(reference("BouncingBall", version, "ModelExchange"), 3, 0.01)
    after = ball["time"][50:100] - np.sqrt(2 / 9.81)
    assert ball["h"][50:100] == pytest.approx(0.7 * np.sqrt(2 * 9.81) * after - 9.81 / 2 * after**2, abs=1e-6)
    assert ball["h"][-1] == pytest.approx(0, abs=1e-9)
    assert pycosim.simulate(reference("Resource", version, "ModelExchange"), 1, 1)["y"][-1] == ord("a")


@SOAK
def test_state_space_with_its_arrays(reference, interface):
    result = pycosim.simulate(reference("StateSpace", 3, interface), 2, 1)
    for k in (1, 2, 3):
        assert result[f"y[{k}]"] == pytest.approx(k * np.exp(result["time"]), rel=2e-3)


@pytest.mark.parametrize("version", VERSIONS)
def test_they_make_a_system_with_signals_of_every_type(reference, version, interface):
    through = reference("Feedthrough", version, interface)
    components = {"last": through, "first": through, "stair": reference("Stair", version, "ModelExchange")}
    connections = {"first.Int32_input": "stair.counter", "first.Float64_discrete_input": "stair.counter"}
    for kind in ("Float64_continuous", "Float64_discrete", "Int32", "Boolean"):
        connections[f"last.{kind}_input"] = f"first.{kind}_output"
    table = {"time": [0, 2, 10], "first.Float64_continuous_input": [0, 2, 10], "first.Boolean_input": [0, 1, 1]}
    result = pycosim.simulate(pycosim.System(components, connections), 10, 0.5, table)
    time = result["time"]
    assert time[-1] == 9
    assert result["last.Float64_continuous_output"] == pytest.approx(time, abs=1e-5)
    assert result["last.Boolean_output"].tolist() == (time >= 2).tolist()
    for name in ("last.Int32_output", "last.Float64_discrete_output"):
        assert result[name][:-1].tolist() == (1 + time[:-1] // 1).tolist()
