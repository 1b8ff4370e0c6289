"""Install as a user does, away from the checkout."""

import importlib.metadata
import json
import os
import re
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pandas as pd
import pytest
from conftest import ROOT

from pycosim.compiler.toolchain import find_omc


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def lowest_versions():
    """Each dependency at its lower bound, but for torch, of which PyPI has only builds with gigabytes of CUDA."""
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pins = (re.match(r"([\w-]+)>=([\d.]+)", requirement).expand(r"\1==\2") for requirement in listed)
    return [pin for pin in pins if not pin.startswith("torch==")]


def install(folder, *requirements):
    """A new virtual environment with these, and a function that runs a command of pycosim's in it."""
    home, work = folder / "Zoë's env", folder / "my work"
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYCOSIM"))}
    environment |= {"PYCOSIM_CACHE": str(folder / "cache"), "OPENMODELICAHOME": str(find_omc().parents[1])}
    venv.create(home, with_pip=True)
    # The same build of torch as here, so that a CPU machine does not fetch CUDA.
    torch = f"torch=={importlib.metadata.version('torch')}"
    run(home / "bin" / "python", "-m", "pip", "install", "--no-compile", torch, *requirements, env=environment)
    work.mkdir()
    return home, work, lambda line: run(home / "bin" / "pycosim", *line.split(), cwd=work, env=environment)


def check_a_policy_beats_passive(pycosim):
    pycosim("train quickstart --set steps=500_000 --out run")
    rides = json.loads(pycosim("ride --road iso:C --controller passive --controller run --out ride --json"))
    assert rides["run"]["cost"] < 0.9 * rides["passive"]["cost"]


def test_the_wheel_holds_every_file_and_runs_away_from_the_checkout(tmp_path):
    """It borrows this environment's dependencies and caches. The soak tests below start from nothing."""
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
    venv.create(home := tmp_path / "Zoë's env")
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run(sys.executable, "-m", "uv", "pip", "install", "--offline", "--no-deps", "--python", home, *Path().glob("*.whl"))
    for source, place in (("pycosim", "pycosim"), ("modelica", "pycosim/modelica")):
        wanted = {path.relative_to(ROOT / source) for path in files(ROOT / source)}
        assert wanted <= {path.relative_to(packages / place) for path in files(packages / place)}

    installed = files(home)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    line = "ride --road iso:C --duration 2 --controller passive --controller skyhook --out ride --json"
    rides = json.loads(run(home / "bin" / "pycosim", *line.split(), env=environment))
    assert rides["skyhook"]["cost"] < 0.9 * rides["passive"]["cost"]
    assert Path("ride", "report.html").is_file()
    assert list(packages.glob("pycosim/workflows/__pycache__/ride.*")), "The checkout ran, and not the wheel."
    assert files(home) == installed


@pytest.mark.soak
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installation_builds_trains_and_rides_and_writes_nothing_into_itself(source, tmp_path):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    home, work, pycosim = install(tmp_path, "--constraint", ROOT / "constraints.txt", requirement)
    installed = files(home)
    pycosim("build")
    check_a_policy_beats_passive(pycosim)
    pycosim("export run --to c --out c")
    pycosim("library mine")
    assert {path.name for path in (work / "mine").rglob("*.mo")} == {
        path.name for path in ROOT.glob("modelica/**/*.mo")
    }
    assert Path(work, "fmus", "AirCar.fmu").is_file()
    assert files(home) == installed


@pytest.mark.soak
def test_the_lowest_allowed_versions_work(tmp_path):
    home, work, pycosim = install(tmp_path, *lowest_versions(), ROOT)
    assert {"py.typed", "__init__.pyi"} <= {path.name for path in home.glob("lib/*/site-packages/pycosim/*")}
    assert "--vehicle" in pycosim("ride --help")
    assert json.loads(pycosim("road iso:C --speed 60km/h --out road.csv --json"))["iso_class"] == "C"
    pd.read_csv(work / "road.csv").to_excel(work / "road.xlsx", index=False)
    (work / "wide.csv").write_text((work / "road.csv").read_text(), "utf-16")
    assert pycosim("road road.xlsx") == pycosim("road wide.csv") == pycosim("road road.csv")
    pycosim("simulate sedan --stop 30 --step 10ms --set bodyMass=0.4t --set force=1kN --out out.csv")
    assert pd.read_csv(work / "out.csv")["bodyPosition"].iloc[-1] > 0.01
    pycosim("verify Suspension.FMUs.QuarterCar")
    check_a_policy_beats_passive(pycosim)
    pycosim("comfort ride/1-passive.csv --column acceleration=bodyAcceleration")
    pycosim("export run --to onnx --out run.onnx")
    pycosim("export lqg --to c --out c")
    (work / "runs.toml").write_text('[[run]]\nname = "a"\nmotion = "sine"\nduration = 6\n')
    pycosim("rig --conditions runs.toml --out rig")
    pycosim("fit rig --effort 0.05 --out spring")
    pycosim("predict spring rig/a.csv --out force.csv")
    predicted, logged = pd.read_csv(work / "force.csv")["force"], pd.read_csv(work / "rig/a.csv")["force [N]"]
    assert (predicted - logged).std() < 0.1 * logged.std()
