import re
import shutil
from pathlib import Path

import fmpy
import numpy as np
import pytest
import truth
from conftest import CASES
from fmpy.validation import validate_fmu

import pycosim
from pycosim.compiler import LIBRARY, Model, cached_fmu, toolchain
from pycosim.compiler.native import simulate_natively


def test_an_edit_rebuilds_the_fmu_that_follows_and_no_other():
    source = Path("Zoë's $models (2)") / "Decay.mo"
    source.parent.mkdir()
    source.write_text("model Decay output Real x(start=1, fixed=true); equation der(x) = -1*x; end Decay;")
    (following,) = pycosim.build("Decay", [source])
    (snapshot,) = pycosim.build("Decay", [source.parent], "first.fmu")
    assert following.read_bytes() == snapshot.read_bytes()
    source.write_text(source.read_text().replace("-1*", "-2*"))
    assert pycosim.simulate(following, 1, 1)["x"][-1] == pytest.approx(np.exp(-2))
    assert pycosim.simulate(snapshot, 1, 1)["x"][-1] == pytest.approx(np.exp(-1))


def test_the_cache_key_follows_content_and_not_place():
    copy = Path(shutil.copytree(LIBRARY, "Suspension"))
    name = "Suspension.FMUs.QuarterCar"
    assert cached_fmu(Model.of(name, [copy])) == cached_fmu(Model.of(name))
    spring = copy / "Components" / "Spring.mo"
    spring.write_text(spring.read_text().replace("= stiffness*", "= 2*stiffness*"))
    assert Model.of(name, [copy]).digest() != Model.of(name).digest()


@pytest.mark.parametrize(("line", "message"), [("der(x) = -y;", "y not found"), ("der(x) = = 1;", "Error")])
def test_a_modelica_error_shows_file_and_line(cli, line, message):
    Path("Bad.mo").write_text(f"model Bad\n  Real x;\nequation\n  {line}\nend Bad;\n")
    done = cli("build", "Bad", "--source", "Bad.mo")
    assert done.returncode == 1
    assert re.search(rf"Bad\.mo:4:\d+.*{message}", done.stderr)
    assert "Traceback" not in done.stderr
    assert not Path("fmus").exists()


@pytest.mark.parametrize(("name", "message"), [("Suspension.Nope", "no class"), ('A); system("x"', "not a class name")])
def test_a_wrong_class_name_is_refused(name, message):
    with pytest.raises(pycosim.InputError, match=message):
        pycosim.build(name)


def test_with_no_openmodelica_and_no_installer_it_says_how_to_get_either(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("PYCOSIM_CACHE", str(tmp_path))
    monkeypatch.delenv("OPENMODELICAHOME", raising=False)
    with pytest.raises(pycosim.SimulationError, match=r"openmodelica\.org.*micromamba"):
        toolchain.find_omc()


def test_verify_agrees_on_the_linear_car():
    result = pycosim.verify("Suspension.FMUs.QuarterCar", parameters={"tireDamping": 300})
    assert result.passed
    assert 0 < max(result.errors.values()) < 1e-5


def test_verify_agrees_through_a_bump_stop_hit_and_lift_off():
    time = np.linspace(0, 2, 401)
    inputs = {"time": time, "road": 0.08 * (1 - np.cos(2 * np.pi * np.clip((time - 0.2) / 0.15, 0, 1)))}
    ride = pycosim.simulate("air-sedan", 2, 0.001, inputs)
    assert ride["stopForce"].max() > 1000
    assert ride["tireLoad"].min() == 0
    assert pycosim.verify("Suspension.FMUs.AirCar", stop=2, input=inputs).passed


def test_verify_agrees_on_events():
    assert pycosim.verify("Cases.Events", [CASES], stop=1.4).passed


def test_verify_notices_a_wrong_fmu(monkeypatch):
    def heavier(model, stop, step, curves, values):
        return simulate_natively(model, stop, step, curves, {"bodyMass": "370"})

    monkeypatch.setattr("pycosim.workflows.verify.simulate_natively", heavier)
    assert not pycosim.verify("Suspension.FMUs.QuarterCar").passed


def test_our_fmus_are_valid_and_described():
    for path in pycosim.build():
        assert validate_fmu(path) == []
        found = pycosim.inspect(path)
        assert all(port.unit and port.description for port in (*found.inputs, *found.outputs))


def test_the_co_simulation_side_is_right_in_stock_fmpy():
    (path,) = pycosim.build("Suspension.FMUs.QuarterCar")
    result = fmpy.simulate_fmu(
        path, stop_time=2, output_interval=0.01, fmi_type="CoSimulation", start_values={"force": 800}
    )
    assert truth.error(result["travel"][1:], truth.exact([800] * 200, np.zeros(201), 0.01)["travel"]) < 1e-3
