"""Follow the README and each page of the docs, and build the site."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest
from conftest import ROOT
from sphinx.cmd.build import build_main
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


def quoted(text, pattern):
    """The numbers that a text has where the pattern has #."""
    found = re.search(re.escape(pattern).replace(r"\#", r"([\d.,]*\d)"), " ".join(text.split()))
    assert found, f"The text no longer says '{pattern}'."
    return [float(number.replace(",", "")) for number in found.groups()]


def test_the_tutorial_gives_what_it_says():
    follow(DOCS / "tutorial.md")
    text = (DOCS / "tutorial.md").read_text("utf-8")

    response = read_json("runs/response/response.json")
    modes = [mode["frequency"] for mode in response["modes"]]
    assert modes == pytest.approx(quoted(text, "bounces at # Hz, and the wheel hops at # Hz"), rel=0.01)
    soft, firm = (
        np.interp([modes[0], 5], response["frequencies"], signals["bodyAcceleration"]["gain"])
        for signals in response["controllers"].values()
    )
    assert firm[0] < soft[0] and firm[1] > 2 * soft[1]

    laws = {name: [ride["cost"], ride["comfort"]["aw"]] for name, ride in read_json("runs/laws/ride.json").items()}
    for name, figures in laws.items():
        assert figures == pytest.approx(quoted(text, f"| `{name}` | # | # |"), rel=0.02)
    costs, comforts = (np.array([laws["skyhook-onoff"], laws["sh-add"]]) / laws["best-passive"]).T
    assert costs[1] < costs[0] < 0.92
    assert comforts[1] < 0.96 < comforts[0]

    # Rounding differs between processors, and a training magnifies it.
    costs = read_json("runs/policy/run.json")["test_costs"]
    on_a_corner = costs["policy"] / costs["best-passive"]
    assert [on_a_corner] == pytest.approx(quoted(text, "It costs # of what"), abs=0.02)

    car = read_json("runs/car/ride.json")
    for name, ride in car.items():
        figures = [ride["cost"], ride["rms"]["pitchAcceleration"], ride["rms"]["rollAcceleration"]]
        assert figures == pytest.approx(quoted(text.split("## 5.")[1], f"| `{name}` | # | # | # |"), rel=0.03)
    assert on_a_corner + 0.05 < car["runs/policy"]["cost"] / car["best-passive"]["cost"] < 1


def test_the_notebook_gives_what_it_says():
    notebook, names = nbformat.read(DOCS / "notebook.ipynb", as_version=4), {}
    nbformat.validate(notebook)
    text = " ".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    for cell in notebook.cells:
        if cell.cell_type == "code":
            exec(cell.source, names)

    assert [link for link in re.findall(r"]\((.+?)\)", text) if not (DOCS / link).exists()] == []
    assert names["simulated"] == pytest.approx(names["theory"], rel=quoted(text, "to within #%")[0] / 100)
    costs = names["rides"].costs
    assert costs["lqr"] < costs["skyhook"]
    assert [100 * (1 - costs["skyhook"] / costs["passive"])] == pytest.approx(quoted(text, "about #% less"), abs=2)
    best = names["gains"][names["costs"].argmin()]  # The gains are 16% apart.
    assert [best] == pytest.approx(quoted(text, "least near # N s/m"), rel=0.1)
    assert best == pytest.approx(names["designed"], rel=0.16)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning:myst_parser")
def test_the_site_builds_with_no_broken_link_and_needs_no_network(capsys):
    assert build_main(["--quiet", "--fail-on-warning", str(DOCS), "site"]) == 0, capsys.readouterr().err
    pages = {page.stem: page.read_text("utf-8") for page in Path("site").glob("*.html")}
    assert [name for name in pycosim.__all__ if f'id="pycosim.{name}"' not in pages["api"]] == []
    assert "--force-limit" in pages["commands"]
    assert "skyhook" in Path("site/searchindex.js").read_text("utf-8")
    assert [name for name, page in pages.items() if re.search(r'(src=|<link [^>]*href=)"(https?:)?//', page)] == []
