"""Systems as SSP: against the schemas, read back, and in OMSimulator and FMPy."""

import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from fmpy.ssp.simulation import simulate_ssp
from fmpy.ssp.ssd import read_ssv
from lxml import etree
from strict import strict

import pycosim
from pycosim import System
from pycosim.compiler import Model, cached_fmu
from pycosim.compiler.toolchain import find_omc, find_program
from pycosim.errors import InputError

KERB = ([0.01, 0.06], [0, 0.02])


def check_schemas(path):
    folder = find_omc().parents[1] / "share" / "OMSimulator" / "schema" / "ssp"
    for name, schema in {"SystemStructure.ssd": "Description", "resources/parameters.ssv": "ParameterValues"}.items():
        document = etree.fromstring(zipfile.ZipFile(path).read(name))
        etree.XMLSchema(file=folder / f"SystemStructure{schema}.xsd").assertValid(document)


def check_read_back(source, path, **settings):
    first, second = (pycosim.simulate(model, **settings) for model in (source, path))
    assert set(second) == set(first)
    for name, column in first.items():
        assert second[name] == pytest.approx(column, abs=1e-6 * np.ptp(column) + 1e-12)
    return first


def relative_error(ours, name, time, theirs):
    return np.std(np.interp(ours["time"], time, theirs) - ours[name]) / np.std(ours[name])


def loop(**settings):
    """The law and the drive are a nested system, and the drive's thrust is in kN."""
    law, drive = (
        cached_fmu(Model.of(f"Wired.{n}", [ROOT / "benchmarks" / "Wired.mo"])) for n in ("Controller", "Motor")
    )
    inner = System({"law": law, "drive": drive}, {"drive.current": "law.current"}, parameters={"law.gain": 25})
    wires = {"unit.law.velocity": "car.bodyVelocity", "car.force": "unit.drive.force"}
    return System({"unit": inner, "car": "sedan"}, wires, experiment={"stop": 0.5, "step": 0.01}, **settings)


def test_a_loop_gives_the_same_results_in_every_tool():
    system = loop(parameters={"car.bodyMass": 300}, signals={"drop": "-car.bodyPosition"})
    found = pycosim.export(system, None, "loop.ssp", parameters={"car.road": "20mm"})
    assert "car.road" in found.inputs and found.outputs["drop"] == "m"
    check_schemas("loop.ssp")
    held = pycosim.simulate("loop.ssp")
    assert held["car.travel"] == pytest.approx(pycosim.simulate(system, parameters={"car.road": 0.02})["car.travel"])
    ours = check_read_back(system, "loop.ssp", input={"time": KERB[0], "car.road": KERB[1]})

    Path("values.ssv").write_bytes(zipfile.ZipFile("loop.ssp").read("resources/parameters.ssv"))
    road = {"car_road": lambda time: np.interp(time, *KERB)}
    theirs = simulate_ssp("loop.ssp", 0, 0.5, 1e-4, read_ssv("values.ssv"), road)
    for name, other in {"drop": "drop", "unit.drive.force": "unit_drive.force"}.items():
        assert relative_error(ours, name, theirs["time"], theirs[other]) < 0.02

    system = loop(signals={"drop": "-car.bodyPosition"}, tables={"car.road": KERB}, communication_step=4e-5)
    pycosim.export(system, "ssp", "Kerb.ssp")
    check_schemas("Kerb.ssp")
    ours = check_read_back(system, "Kerb.ssp")
    subprocess.run([find_program("OMSimulator"), "--stripRoot=true", "Kerb.ssp"], check=True, capture_output=True)
    theirs = pd.read_csv("Kerb_res.csv", skipinitialspace=True)
    for name, other in {"drop": "drop", "unit.drive.force": "unit_drive.force"}.items():
        assert relative_error(ours, name, theirs["time"], theirs[other]) < 0.01


def test_names_stay_text_and_an_fmu_is_packed_once():
    strict(".", 3, "CoSimulation")
    Path("pair.toml").write_text(
        '[components]\n"a<&\\"é" = { fmu = "lag.fmu", parameters = { gain = 3, on = 2 } }\n"a_" = "lag.fmu"\n'
        '[connections]\n"a_.u" = "a<&\\"é.y"\n"a_.gain" = { from = "a<&\\"é.gain", factor = 2 }\n',
        "utf-8",
    )
    pycosim.export("pair.toml", None, "pair.ssp")
    assert sum(name.endswith(".fmu") for name in zipfile.ZipFile("pair.ssp").namelist()) == 1
    result = check_read_back("pair.toml", "pair.ssp", stop=0.2, step=0.1, parameters={'a<&"é.u': 1})
    assert result["a_.direct"][-1] == pytest.approx(12 * (1 - np.exp(-4)), 1e-3)
    pycosim.export("pair.ssp", None, "again.ssp")
    check_read_back("pair.toml", "again.ssp", stop=0.2, step=0.1, parameters={'a<&"é.u': 1})


def test_a_settings_file_keeps_its_names():
    strict(".", 2, "ModelExchange")
    Path("named.toml").write_text('fmu = "lag.fmu"\n[signals]\ndemand = "u"\nlevel = "y"\n[parameters]\ngain = 4\n')
    pycosim.export("named.toml", None, "named.ssp")
    result = pycosim.simulate("named.ssp", 0.1, 0.1, parameters={"demand": 1})
    assert (result["level"][-1], result["direct"][-1]) == pytest.approx((1 - np.exp(-2), 4))


def test_what_cannot_be_exported_is_refused():
    lag = System({"a": strict(".", 2, "ModelExchange")})
    for arguments, settings, cause in [
        ((lag, "fmu", "a.fmu"), {}, "exports to ssp"),
        ((lag, None, "a"), {}, "does not show the format"),
        ((lag, None, "a.ssp"), {"parameters": {"a.y": 0.1}}, "other tools would ignore"),
        ((lag, None, "a.ssp"), {"platform": "win64"}, "no binary for win64"),
    ]:
        with pytest.raises(InputError, match=cause):
            pycosim.export(*arguments, **settings)
    assert not list(Path().glob("a*"))
