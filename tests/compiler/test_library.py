"""The Modelica library's own rules, and every example."""

import re
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import CASES

from pycosim.compiler import LIBRARY, Model, omc
from pycosim.compiler.native import simulate_natively
from pycosim.vehicles.presets import PRESETS

FILES = sorted(LIBRARY.rglob("*.mo"))
CLASSES = {
    ".".join(f.relative_to(LIBRARY.parent).with_suffix("").parts).removesuffix(".package"): f.read_text() for f in FILES
}
STOP_TIMES = {name: float(m[1]) for name, text in CLASSES.items() if (m := re.search(r"StopTime=([\d.]+)", text))}
SLOW = "Suspension.Examples.Levelling"
del STOP_TIMES[SLOW]


@pytest.fixture(scope="module")
def runs():
    """Each model that has an experiment. Those in Validation assert their own answers."""
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(lambda name: simulate_natively(Model(name), STOP_TIMES[name], 0.002), STOP_TIMES)
        return dict(zip(STOP_TIMES, results, strict=True))


def test_every_model_checks_and_balances(tmp_path):
    names = [name for name, text in CLASSES.items() if re.search(r"^(model|block) ", text, re.M)]
    replies = omc.run(Model("Suspension"), [f"checkModel({name})" for name in names], tmp_path)
    for name, reply in zip(names, replies, strict=True):
        equations, variables = re.search(r"has (\d+) equation\(s\) and (\d+) variable", reply).groups()
        assert equations == variables, name


def test_every_class_is_listed_documented_and_drawn():
    for folder in {file.parent for file in FILES}:
        members = {path.stem for path in folder.iterdir()} - {"package"}
        assert members <= set((folder / "package.order").read_text().split()), folder
    for name, text in CLASSES.items():
        page = ElementTree.fromstring(re.search("<html>.*</html>", text, re.S)[0].replace('\\"', '"'))
        assert page.find("p") is not None, name
        assert {link.get("href").removeprefix("modelica://") for link in page.iter("a")} <= set(CLASSES), name
        assert "Icon(" in text or "extends" in text or name.endswith(("Parameters", "Outputs")), name
        lines = re.findall(r"connect\(.*\n.*Line\(points=\{(.*?)\}, color", text)
        assert len(lines) == text.count("connect("), name
        for line in lines:
            points = np.array(re.findall(r"-?\d+", line), int).reshape(-1, 2)
            assert (np.diff(points, axis=0) == 0).any(axis=1).all(), name


def test_every_example_and_validation_runs_to_its_end(runs):
    assert {name for name in CLASSES if re.match(r"Suspension\.(Examples|Validation)\.", name)} == {*runs, SLOW}
    for name, result in runs.items():
        assert result["time"][-1] == pytest.approx(STOP_TIMES[name]), name


def test_the_examples_do_what_their_pages_say(runs):
    bump, modes = runs["Suspension.Examples.BumpRide"], runs["Suspension.Examples.DrivingModes"]
    assert 0.02 < bump["car.body.s"].max() < bump["car.wheel.s"].max()
    assert modes["car.tire.load"].min() == pytest.approx(0, abs=1e-3)
    levelling, loop = runs["Suspension.Examples.RideHeight"], runs["Suspension.Examples.AirSpringLoop"]
    assert np.interp([0.9, 9, 20], levelling["time"], levelling["body.s"]) == pytest.approx([0, 0.06, 0], abs=0.01)
    for start, slope in ((2.5, 30e3), (7.5, 48e3)):
        cycle = (loop["time"] > start) & (loop["time"] < start + 2.5)
        assert np.polyfit(loop["motion.y"][cycle], loop["spring.force"][cycle], 1)[0] == pytest.approx(slope, rel=0.03)


@pytest.mark.soak
def test_levelling_brings_all_four_corners_back():
    run = simulate_natively(Model(SLOW), 20, 0.01)
    assert run["travel[3]"].min() == pytest.approx(-0.04, abs=0.003) and run["pitch"].min() < 0 > run["roll"].min()
    assert max(abs(run[f"travel[{k}]"][-1]) for k in (1, 2, 3, 4)) < 1e-3
    gains = {name: values[-1] - values[0] for name, values in run.items() if name.endswith(".spring.pressure")}
    assert max(gains, key=gains.get) == "rearLeft.spring.pressure"


def test_flanges_and_signals_connect_to_foreign_ones():
    assert simulate_natively(Model.of("Cases.Foreign", [CASES]), 1, 0.5)["spring.extension"][-1] == pytest.approx(0.01)


@pytest.mark.parametrize(("record", "preset"), [("Comfort", "comfort"), ("Sport", "sport"), ("OffRoad", "off-road")])
def test_the_modes_are_the_same_in_modelica_and_python(record, preset):
    values = re.findall(r"(rideHeight|valve)=([-\d.]+)", CLASSES[f"Suspension.Pneumatics.Modes.{record}"])
    assert {name: float(value) for name, value in values} == PRESETS[f"air-sedan-{preset}"][1]
