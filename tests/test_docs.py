"""Follow the README and each page of the docs, and build the site."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT
from typer.testing import CliRunner

import pycosim
from pycosim.cli import app

DOCS = ROOT / "docs"
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```", re.S | re.M)
PLAIN_COMMAND = re.compile(r"^pycosim ([^|<>&;$*\n]*)\n", re.M)
CHECKED_BELOW = ("your-own-car", "tutorial")
SLOW = ("surrogates", "sweeps")


def follow(page):
    """Save each block that names a file, and run the others that are `python` or `sh`."""
    names = {}
    for language, file, code in BLOCK.findall(page.read_text("utf-8")):
        if file:
            Path(file).write_text(code, "utf-8")
        elif language == "python":
            exec(code, names)
        elif language == "sh":
            run_script(code)


def run_script(script):
    """pycosim's commands run in this process, since starting one takes longer than most of them do."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for k, part in enumerate(PLAIN_COMMAND.split(script.replace("\\\n", ""))):
        if k % 2:
            result = CliRunner().invoke(app, shlex.split(part, comments=True), catch_exceptions=False)
            assert result.exit_code == 0, result.output
        elif part.strip():
            done = subprocess.run(["sh", "-ec", part], env=os.environ | {"PATH": path}, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr


def read_json(path):
    return json.loads(Path(path).read_text("utf-8"))


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=[pytest.mark.soak] if page.stem in SLOW else [])
        for page in [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
        if page.stem not in CHECKED_BELOW and re.search("```(sh|python)", page.read_text("utf-8"))
    ],
)
def test_a_pages_code_runs(page):
    follow(page)


def test_adding_a_seat_and_training_on_it():
    follow(DOCS / "your-own-car.md")
    rides = read_json("runs/seat-ride/ride.json")
    assert rides["runs/seat"]["rms"]["seatAcceleration"] < 0.7 * rides["passive"]["rms"]["seatAcceleration"]
    assert "seatAcceleration, RMS [m/s2]" in Path("runs/seat-ride/report.html").read_text("utf-8")
    assert pycosim.simulate("fmus/SeatCar.fmu", 1, 1)["tireLoad"][-1] == pytest.approx((365 + 43 + 70) * 9.80665)
