"""Results say what made them."""

import hashlib
import json
from pathlib import Path

import pytest

import pycosim
from pycosim.vehicles.source import open_fmu


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def test_a_ride_records_enough_to_be_repeated():
    Path("car.fmu").write_bytes(open_fmu("sedan")[0].content)
    pycosim.road("iso:B", length=30, out="road.csv")
    senses = {"noise": {"bodyVelocity": "5mm/s"}, "delay": "20ms"}
    ride = pycosim.ride(
        "car.fmu", "road.csv", "72km/h", "skyhook:2000", parameters={"bodyMass": "0.4t"}, seed=3, **senses
    )
    made = ride.to_json()["skyhook:2000"]["provenance"]
    assert made["files"] == {name: sha256(name) for name in ("car.fmu", "road.csv")}
    assert made["fmu"]["sha256"] == sha256("car.fmu") and made["version"].startswith(pycosim.__version__)
    assert made["parameters"] == {one.name: one.start for one in pycosim.inspect("car.fmu").parameters} | {
        "bodyMass": 400
    }
    stated = [made[key] for key in ("engine", "seed", "speed", "delay", "noise")]
    assert stated == ["equations", 3, pytest.approx(20), 0.02, {"bodyVelocity": 0.005}]
    assert eval(made["command"]).to_json() == ride.to_json()


def test_it_records_the_engine_that_ran_and_all_options_of_the_road():
    made = pycosim.ride(road="bump:height=3cm", controllers="passive", duration=0.1, engine="fmu").provenance
    assert made["engine"] == "fmu"
    assert {"kind": "Bump", "height": 0.03, "length": 1, "start": 5}.items() <= made["road"].items()


def test_a_sweep_ranks_by_any_signal_and_plots_against_the_number_that_varied():
    text = "[ride]\nduration = 1\n[grid]\nparameters.damping = [600, 2000]\ncontroller = ['passive', 'skyhook:900']"
    Path("sweep.toml").write_text(f"rank_by = 'peak.wheelVelocity'\n{text}")
    result = pycosim.sweep("sweep.toml", "out", workers=1)
    best = pycosim.ride(controllers=result.best["controller"], parameters={"damping": 2000}, duration=1)
    assert [min(row["peak.wheelVelocity"] for row in result.rows())] == [
        s.peak["wheelVelocity"] for s in best.summaries.values()
    ]
    assert '"text": "parameters.damping"' in Path("out/report.html").read_text("utf-8")
    made = json.loads(Path("out/sweep.json").read_text())["provenance"]
    assert made["files"] == {"sweep.toml": sha256("sweep.toml")} and made["first ride"]["parameters"]["damping"] == 600
