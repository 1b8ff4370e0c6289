"""Install as a user does, away from the checkout."""

import importlib.metadata
import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from conftest import ROOT

from pycosim.compiler.toolchain import find_omc


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


@pytest.mark.soak
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installation_builds_trains_and_rides_and_writes_nothing_into_itself(source, tmp_path):
    home, work = tmp_path / "Zoë's env", tmp_path / "my work"
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYCOSIM"))}
    environment |= {"PYCOSIM_CACHE": str(tmp_path / "cache"), "OPENMODELICAHOME": str(find_omc().parents[1])}
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    venv.create(home, with_pip=True)
    # The same build of torch as here, so that a CPU machine does not fetch gigabytes of CUDA.
    torch = f"torch=={importlib.metadata.version('torch')}"
    options = ["--no-compile", "--constraint", ROOT / "constraints.txt"]
    run(home / "bin" / "python", "-m", "pip", "install", *options, torch, requirement, env=environment)
    installed = files(home)
    work.mkdir()

    def pycosim(arguments):
        return run(home / "bin" / "pycosim", *arguments.split(), cwd=work, env=environment)

    pycosim("build")
    pycosim("train quickstart --set steps=500_000 --out run")
    rides = json.loads(pycosim("ride --road iso:C --controller passive --controller run --out ride --json"))
    assert rides["run"]["cost"] < 0.9 * rides["passive"]["cost"]
    pycosim("export run --to c --out c")
    pycosim("library mine")
    assert {path.name for path in (work / "mine").rglob("*.mo")} == {
        path.name for path in ROOT.glob("modelica/**/*.mo")
    }
    assert Path(work, "fmus", "AirCar.fmu").is_file()
    assert files(home) == installed
