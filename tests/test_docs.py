"""Follow the README and each page of the docs."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

import pycosim

PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if re.search("```\\w", page.read_text())
]


def follow(page):
    names, path = {}, os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for language, file, code in re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", page.read_text(), re.S | re.M):
        if file:
            Path(file).write_text(code)
        elif language == "python":
            exec(code, names)
        elif language == "sh":
            done = subprocess.run(["sh", "-ec", code], env=os.environ | {"PATH": path}, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=[pytest.mark.soak] if page.stem in ("surrogates", "air-spring") else [])
        for page in PAGES
        if page.stem != "your-own-car"
    ],
)
def test_a_pages_code_runs(page):
    follow(page)


def test_adding_a_seat_and_training_on_it():
    follow(ROOT / "docs" / "your-own-car.md")
    passive, trained = (ride["rms"] for ride in json.loads(Path("runs/seat-ride/ride.json").read_text()).values())
    assert trained["seatAcceleration"] < 0.7 * passive["seatAcceleration"]
    assert "seatAcceleration, RMS [m/s2]" in Path("runs/seat-ride/report.html").read_text("utf-8")
    assert pycosim.simulate("fmus/SeatCar.fmu", 1, 1)["tireLoad"][-1] == pytest.approx((365 + 43 + 70) * 9.80665)
