"""Tuning, against the optima of linear theory."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize
from strict import FORMS, strict
from truth import matrices
from typer.testing import CliRunner

import pycosim
from pycosim.cli import app

LINEAR, QUICK = {"tireLiftOff": False}, {"effort": 0.1, "duration": 2}
WEIGHTS = {"bodyAcceleration": 1, "travel": 0.03**-2, "tireDeflection": 0.005**-2, "force": 2000.0**-2}


def theory(skyhook=0, **car):
    """The stationary RMS values and cost on ISO 8608's class B at 80 km/h."""
    (a, b), n = matrices(**car), np.geomspace(0.011, 10, 1500)
    a[:, 1] -= skyhook * b[:, 0]
    s = 2j * np.pi * n * 80 / 3.6
    body, _, wheel, _ = np.linalg.solve(s[:, None, None] * np.eye(4) - a, b[:, 1:2])[..., 0].T
    gains = dict(zip(WEIGHTS, (s**2 * body, body - wheel, wheel - 1, skyhook * s * body), strict=True))
    rms = {name: np.trapezoid(np.abs(gain) ** 2 * 64e-6 * (0.1 / n) ** 2, n) ** 0.5 for name, gain in gains.items()}
    return rms | {"cost": sum(weight * rms[name] ** 2 for name, weight in WEIGHTS.items())}


def law(signals, c=1000):
    return {"force": -c * signals["bodyVelocity"]}


def test_a_tire_and_a_damper_come_out_as_theory_has_them():
    best = optimize.minimize(
        lambda x: theory(damping=1e3 * x[0], tireStiffness=1e5 * x[1])["cost"], [1, 2], method="Nelder-Mead"
    )
    result = pycosim.tune(
        vary={"damping": (200, 8000), "tireStiffness": (2e4, "600kN/m")}, parameters=LINEAR, effort=0.25, period=0.05
    )
    assert list(result.best.values()) == pytest.approx(best.x * [1e3, 1e5], rel=0.03)
    assert theory(**result.best)["cost"] == pytest.approx(best.fun, rel=0.002)
    assert result.cost == pytest.approx(best.fun, rel=0.02)
    # A ride starts at rest, and this car's body takes most of a second to get going, which saves it 2%.
    assert result.baselines["passive, as given"].cost == pytest.approx(0.98 * theory()["cost"], rel=0.01)


def test_a_limit_is_met_on_unseen_roads_at_the_value_that_theory_gives():
    needed = optimize.brentq(lambda c: theory(damping=c)["tireDeflection"] - 0.002, 1000, 3000)
    result = pycosim.tune(
        vary={"damping": (200, 8000)}, limits={"rms.tireLoad": "700N"}, parameters=LINEAR, effort=0.5, period=0.05
    )
    assert result.best["damping"] == pytest.approx(needed, rel=0.02) and result.kept == {"tireLoad": True}
    assert not result.warnings


@pytest.mark.soak
def test_a_limited_value_hardly_depends_on_the_seed():
    """Judged by the 13 roads of the refinement alone, the true travel scatters several times as widely."""
    settings = {"limits": {"rms.travel": "5mm"}, "parameters": LINEAR, "period": 0.05, **QUICK}
    found = [pycosim.tune(vary={"damping": (200, 8000)}, seed=seed, **settings).best for seed in range(6)]
    assert np.log([theory(**values)["travel"] for values in found]).std() < 0.025


def test_the_front_runs_from_the_best_road_holding_to_the_best_comfort():
    settings = {"parameters": LINEAR, "effort": 0.5, "period": "50ms", "out": "out"}
    front = pycosim.tune(vary={"damping": (200, 8000)}, front=True, **settings).front
    for point, name in ((front[0], "tireDeflection"), (front[-1], "bodyAcceleration")):
        least = optimize.minimize_scalar(lambda c, name=name: theory(damping=c)[name], bounds=(200, 8000)).fun
        assert theory(**point.values)[name] == pytest.approx(least, rel=0.005)
        assert [one.rms[name] for one in front] == pytest.approx(
            [theory(**one.values)[name] for one in front], rel=0.04
        )
    assert len(front) >= 10 and (np.diff([point.values["damping"] for point in front]) < 0).all()
    assert len(Path("out/front.csv").read_text().splitlines()) == 1 + len(front)


def test_a_gain_is_the_same_built_in_in_python_and_in_an_fmu():
    built_in = pycosim.tune(controller="skyhook", vary={"c": (500, 20_000)}, **QUICK)
    assert built_in.controller == f"skyhook:c={built_in.best['c']:g}"
    assert built_in.cost < 1.01 * built_in.baselines["skyhook, as given"].cost
    assert pycosim.tune(controller=law, vary={"c": (500, 20_000)}, **QUICK).best == pytest.approx(
        built_in.best, rel=1e-3
    )
    fmu = pycosim.tune(controller=strict(".", *FORMS[0], "law"), vary={"gain": (-20_000, -500)}, **QUICK)
    assert fmu.cost == pytest.approx(built_in.cost, rel=1e-3)


def test_each_car_gets_its_own_design_and_a_ride_repeats_the_figures():
    trip = {"road": "bump:height=0.01,length=1", "duration": 2}
    result = pycosim.tune(controller="lqr", vary={"damping": (300, 4000)}, **trip)
    costs = [
        pycosim.ride(controllers="lqr", parameters={"damping": factor * result.best["damping"]}, **trip)["lqr"].cost
        for factor in (1, 0.8, 1.25)
    ]
    assert costs[0] == pytest.approx(result.cost, rel=0.005) and costs[0] == min(costs)
    assert "road of the search itself" in result.notes[-1]


def test_a_measured_road_keeps_its_last_stretch_for_the_test():
    distance = np.arange(0, 600, 0.1)
    heights = 0.004 * np.sin(distance) * np.interp(distance, [0, 480, 500], [1, 1, 3])
    road, limits = {"distance [m]": distance, "height [m]": heights}, {"rms.travel": "5.5mm"}
    result = pycosim.tune(road=road, vary={"damping": (300, 4000)}, limits=limits, **QUICK)
    assert result.kept == {"travel": False} and "beyond its limit" in result.warnings[0]
    assert "BROKEN" in str(result.score_table()) and "beyond its limit" in repr(result)


def test_unstable_candidates_do_not_end_the_search():
    result = pycosim.tune(controller="skyhook", vary={"c": (-50_000, 3000)}, limits={"rms.force": 500}, **QUICK)
    assert result.best["c"] > 2500 and "end of its range" in result.warnings[0]
    with pytest.raises(pycosim.SimulationError, match=r"No values.*unstable"):
        pycosim.tune(controller="skyhook", vary={"c": (-9e4, -8e4)}, parameters=LINEAR, **QUICK)


def test_the_command_tunes_a_held_input_and_repeats_the_function():
    arguments = "--vehicle air-sedan --vary damperCommand=0:1 --limit rms.travel=2cm --effort 0.1 --duration 2"
    found = json.loads(CliRunner().invoke(app, f"tune {arguments} --seed 4 --out out --json").stdout)
    result = pycosim.tune("air-sedan", vary={"damperCommand": (0, 1)}, limits={"rms.travel": 0.02}, seed=4, **QUICK)
    assert (found["best"], found["cost"]) == (result.best, result.cost) and 0.1 < result.best["damperCommand"] < 0.9
    assert found["limits"] == {"rms.travel": {"limit": 0.02, "value": found["rms"]["travel"], "kept": True}}
    assert json.loads(Path("out/tune.json").read_text()) == found and Path("out/report.html").is_file()
    assert result.to_frame()["setting"].tolist() == ["passive, as given", "tuned"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vary": {}}, "nothing to vary"),
        ({"vary": {"dampng": (1, 2)}}, "Did you mean 'damping'"),
        ({"vary": {"damping": (2000, 500)}}, "low end first"),
        ({"vary": {"damping": (500,)}}, "two ends"),
        ({"vary": {"bodyMass": (-5, 500)}}, "bodyMass is -5"),
        ({"vary": {"damping": ("1mm", "2mm")}}, "N.s/m"),
        ({"vary": {"force": (0, 1)}}, "force cannot be set"),
        ({"vary": {"k": (0, 1)}, "controller": law}, "no parameter k.*unexpected keyword"),
        ({"vary": {"c": (1, 2)}, "controller": "skyhook:c=3"}, "twice"),
        ({"vary": {"valve": (0, 1)}, "controller": "passive:valve=1", "vehicle": "air-sedan"}, "commands valve"),
        ({"limits": {"peak.travel": 1}}, "rms.SIGNAL"),
        ({"limits": {"rms.travl": 1}}, "Did you mean 'travel'"),
        ({"limits": {"rms.travel": "1mm"}}, r"The nearest is .* with damping=2000"),
        ({"vary": {"bumpGap": (0.2, 0.3)}, "vehicle": "air-sedan"}, "Varying bumpGap changes neither"),
        ({"weights": {"travel": -1}}, "weight on travel"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(pycosim.InputError, match=message):
        pycosim.tune(**{"vary": {"damping": (500, 2000)}, **QUICK, **arguments})
