import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import truth

import pycosim


def test_ride_prints_only_json_under_the_names_as_typed(cli):
    done = cli(
        "ride",
        "--speed",
        "72km/h",
        "--controller",
        "Passive",
        "--controller",
        "gain:0,4000,0,0",
        "--json",
        "--out",
        "ride",
    )
    figures = json.loads(done.stdout)
    assert list(figures) == ["Passive", "gain:0,4000,0,0"]
    expected = pycosim.ride(speed=20, controllers=["passive"]).to_json()["passive"]
    assert figures["Passive"]["provenance"].pop("command").startswith("pycosim ride --")
    assert expected["provenance"].pop("command") == "pycosim.ride(speed=20, controllers=['passive'])"
    assert figures["Passive"] == expected
    controlled = figures["gain:0,4000,0,0"]
    assert controlled["rms"]["force"] == pytest.approx(4000 * controlled["rms"]["bodyVelocity"], rel=0.02)
    assert pycosim.comfort("ride/1-Passive.csv", columns={"acceleration": "bodyAcceleration"}).aw == pytest.approx(
        figures["Passive"]["comfort"]["aw"], rel=1e-3
    )


def test_simulate_reads_units_and_writes_a_row_every_step(cli):
    Path("in.csv").write_text("Time [ms];Force [kN]\n0;0\n100;0\n100;0,8\n")
    done = cli(
        "simulate",
        "sedan",
        "--stop",
        1,
        "--step",
        "10ms",
        "--input",
        "in.csv",
        "--set",
        "bodyMass=0.4t",
        "--out",
        "out.csv",
    )
    result = pd.read_csv("out.csv")
    assert (done.returncode, done.stdout) == (0, "")
    assert result["time"].tolist() == [k / 100 for k in range(101)]
    expected = truth.exact([0] * 10 + [800] * 90, np.zeros(101), 0.01, bodyMass=400)
    assert truth.error(result["travel"][1:], expected["travel"]) < 1e-6


def test_inspect(cli):
    found = json.loads(cli("inspect", "compact", "--json").stdout)
    assert found["is_vehicle"] and len(found["states"]) == 4
    assert {v["name"]: v["start"] for v in found["parameters"]}["tireStiffness"] == 22_000
    assert "runs here" in cli("inspect", "compact").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ride --speed fast", "speed is 'fast'"),
        ("ride --set bodyMass", "NAME=VALUE"),
        ("inspect missing.fmu", "no file"),
        ("simulate sedan --stop 1 --step 0.1 --input in.csv --out in.csv", "is an input"),
        ("simulate sedan --stop 1 --step 0.1 --input in.csv --out out.csv", "Did you mean 'force'"),
        ("simulate sedan --stop 1 --step 0.1 --out in.csv/out.csv", "in.csv"),
        ("train quickstar --out run", "Did you mean 'quickstart'"),
    ],
)
def test_bad_input_gets_a_message_and_loses_nothing(cli, arguments, message):
    Path("in.csv").write_text("time,froce,road\n0,1,0\n1,1,0\n")
    done = cli(*arguments.split())
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("Error: ") and message in done.stderr
    assert [path.name for path in Path().iterdir()] == ["in.csv"]
