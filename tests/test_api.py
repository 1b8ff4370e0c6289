"""The package as a Python programmer meets it."""

import importlib.metadata
import inspect
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from conftest import ROOT

import pycosim

SOURCE = "\n".join(path.read_text("utf-8") for path in (ROOT / "pycosim").rglob("*.py"))
USERS_SCRIPT = """import pycosim
pycosim.ride("sedan", speed=3).table()
pycosim.ride("sedan", sped=3)
pycosim.road("iso:B").irri
pycosim.rid
pycosim.response("suv", dampr="front.csv")
pycosim.tune("suv", dampr="front.csv")
pycosim.Scenario(vehicel="suv")
pycosim.FmuEnv("a.fmu", actions={}, observations=[], reward={}, period=1, nose={})
pycosim.response("suv", damper="front.csv"), pycosim.tune("suv", duration=4)
pycosim.Scenario(vehicle="suv", max_episode_steps=3).task
pycosim.FmuEnv(fmu="a.fmu", actions={}, observations=[], reward={}, period=1, noise={})
"""


def test_importing_loads_nothing_heavy():
    script = "import sys, pycosim.cli; print(pycosim.__version__, *sys.modules)"
    version, *modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert version == importlib.metadata.version("pycosim")
    assert not {"numba", "torch", "pandas", "scipy", "plotly", "pint"} & set(modules)


def test_the_command_line_gives_the_version(cli):
    assert cli("--version").stdout == f"pycosim {pycosim.__version__}\n"


def test_every_result_is_public_and_no_two_classes_share_a_name():
    assert not set(re.findall(r"(?m)^class (\w+)\(Result\b", SOURCE)) - set(pycosim.__all__)
    assert not [name for name, count in Counter(re.findall(r"(?m)^class (\w+)", SOURCE)).items() if count > 1]


@pytest.mark.parametrize("name", pycosim.__all__)
def test_a_public_function_refuses_a_wrong_argument_by_name(name):
    if inspect.isfunction(function := getattr(pycosim, name)):
        with pytest.raises(pycosim.InputError, match="sped"):
            function(sped=3)
        parameters = inspect.signature(function).parameters.values()
        with pytest.raises(pycosim.InputError, match=f"In {name}, "):
            function(**{p.name: object() for p in parameters if p.kind is not p.VAR_KEYWORD})


@pytest.mark.parametrize("name", ["response", "tune", "Scenario", "FmuEnv", "FmuVectorEnv"])
def test_a_keyword_that_is_passed_on_is_checked_too(name):
    needed = {"fmu": "sedan", "actions": {}, "observations": [], "reward": {}, "period": 1} if "Fmu" in name else {}
    with pytest.raises(pycosim.InputError, match="Did you mean 'noise'"):
        getattr(pycosim, name)(**needed, nose={})
    with pytest.raises(pycosim.InputError, match="noise is 3, but must be a dict"):
        getattr(pycosim, name)(**needed, noise=3)


def test_a_users_mypy_sees_the_real_signatures():
    Path("script.py").write_text(USERS_SCRIPT)
    # Leaving out the installed libraries saves a minute.
    command = [sys.executable, "-m", "mypy", "--no-site-packages", "--follow-imports=silent", "script.py"]
    environment = {"PATH": os.environ["PATH"], "MYPYPATH": str(ROOT)}
    report = subprocess.run(command, capture_output=True, text=True, env=environment).stdout
    assert re.findall(r'script.py:(\d+): error: [^"]*"(\w+)"', report) == [
        ("3", "sped"),
        ("4", "Roughness"),
        ("5", "rid"),
        ("6", "dampr"),
        ("7", "dampr"),
        ("8", "vehicel"),
        ("9", "nose"),
    ]
