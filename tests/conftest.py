import functools
import gc
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from pycosim.compiler import Model, cached_fmu

ROOT = Path(__file__).parents[1]
CASES = ROOT / "tests" / "models" / "Cases.mo"

gc.set_threshold(50_000)  # With torch loaded, each full collection takes a fifth of a second.

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def case():
    """The FMU of a model in Cases.mo."""
    return functools.cache(lambda name: cached_fmu(Model.of(f"Cases.{name}", [CASES])))


@pytest.fixture(scope="session")
def data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the measured data and reference tables are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def cli():
    def run(*arguments):
        command = [Path(sys.executable).with_name("pycosim"), *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return run
