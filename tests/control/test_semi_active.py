"""The semi-active laws, against their formulas, known dampers and reference figures."""

import functools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pycosim
from pycosim.compiler import Model, cached_fmu
from pycosim.control.catalogue import make_controller, name_of
from pycosim.control.cost import default_weights
from pycosim.control.design.damper_probe import DamperProbe
from pycosim.control.design.problem import DesignProblem
from pycosim.control.graphs import responses
from pycosim.control.laws.dwell import switched
from pycosim.control.loop import close_loop
from pycosim.control.objective import Objective
from pycosim.control.policy import Policy
from pycosim.envs.quarter_car import Scenario
from pycosim.errors import InputError
from pycosim.networks.builder import GraphBuilder
from pycosim.vehicles.on_road import TEST, CarOnRoad
from pycosim.vehicles.ports import REAL_SENSORS
from pycosim.vehicles.vehicle import Vehicle

NOISE = {"bodyAcceleration": 0.05, "wheelAcceleration": 0.5, "travel": 2e-4}


@functools.cache
def linear(period=0.01, lag=0.0):
    """The linear sedan, with a damper of 300 to 1,700 N s/m."""
    curves = {"velocity": [-1, 0, 1], "soft": [-300, 0, 300], "firm": [-1700, 0, 1700]}
    damper = pycosim.DamperCurves.read(curves, **({"lag": lag} if lag else {}))
    car = Vehicle.load("air-sedan", {"tireLiftOff": False}, lambda x, v: 24_000 * x, damper=damper)
    return DesignProblem(CarOnRoad.checked(car, "iso:B", period=period, duration=5))


@functools.cache
def sensed(vehicle="suv"):
    return DesignProblem(CarOnRoad.checked(Vehicle.load(vehicle), "iso:C", duration=4, delay=0.01, noise=NOISE))


def unseen(problem, laws, count=8, record=False):
    objective = Objective(default_weights(problem.setup.vehicle.ports))
    return close_loop(problem.setup, laws, [(k, TEST) for k in range(count)], objective, record)


def rms(result, name):
    return np.sqrt(np.mean([trace.rms([name])[name] ** 2 for trace in result.traces]))


@given(st.lists(st.booleans(), min_size=1, max_size=40), st.integers(1, 6))
def test_a_solenoid_follows_its_wish_as_soon_as_its_dwell_is_over(wishes, periods):
    held_for, state, age = 0.0, None, periods
    for wish in wishes:
        if wish != state and age >= periods:
            state, age = wish, 0
        command, held_for = switched(float(wish), held_for, periods)
        age += 1
        assert command == state


def test_each_law_is_its_formula():
    names = "travel", "bodyVelocity", "tireDeflection", "wheelVelocity", "bodyAcceleration"
    x, v, t, w, a = values = np.random.default_rng(0).normal(size=(5, 500)) * [[0.01], [0.1], [0.003], [0.2], [1]]
    r = v - w

    def commands(spec):
        law = make_controller(spec, linear())
        return law.act(values[[names.index(name) for name in law.signals]].T, np.zeros((500, law.memory_size)))[:, 0]

    assert (commands("skyhook-onoff:soft=0.1,hard=0.8") == np.where(v * r > 0, 0.8, 0.1)).all()
    assert (commands("groundhook:soft=0") == (-w * r > 0)).all()
    assert (commands("add:soft=0") == (a * r > 0)).all()
    assert (commands("sh-add:9") == np.where(a**2 <= (9 * v) ** 2, v * r > 0, a * r > 0)).all()
    assert (commands("valve-switch:1e-4") == (x * v <= 1e-4)).all()
    assert (commands("valve-switch:threshold=1e-3,xx=3,xv=-1,vv=0.1") == (3 * x**2 - x * v + 0.1 * v**2 <= 1e-3)).all()
    wanted = {
        "skyhook-clipped:c=2000": 2000 * v,
        "clipped-lqr:-1e4,2000,3e3,-500": -1e4 * x + 2e3 * v + 3e3 * t - 500 * w,
    }
    for spec, force in wanted.items():
        assert commands(spec) == pytest.approx(((force / r - 300) / 1400).clip(0, 1), abs=0.01)


@pytest.mark.parametrize(
    ("period", "lag", "changes"),
    [
        pytest.param(0.001, 0, [(-12, 10), (14, -17), (-4, 37), (-17, 32)], marks=pytest.mark.soak),
        (0.01, 0.01, [(-2, -3), (13, -16), (-4, 21), (-12, 14)]),
    ],
)
def test_the_laws_change_a_linear_ride_as_another_simulation_found(period, lag, changes):
    """Its figures, in percent of the RMS acceleration and tire deflection, come from one sample of the road."""
    specs = "passive", "skyhook-onoff:soft=0", "groundhook:soft=0", "add:soft=0", "sh-add:soft=0"
    problem = linear(period, lag)
    results = unseen(problem, [make_controller(spec, problem) for spec in specs], 16, record=True)
    passive, *found = np.array([[rms(one, "bodyAcceleration"), rms(one, "tireDeflection")] for one in results])
    assert 100 * (found / passive - 1) == pytest.approx(np.array(changes), abs=4)


def test_the_probe_finds_a_digressive_damper_behind_its_ratio():
    probe = DamperProbe(sensed().setup)
    forces = probe.dampers["damperCommand"].curves(np.array([-0.26, 0.26, 0.52]) / 0.75)[:, [0, -1]]
    assert probe.lag == 0.012
    assert forces / 0.75 == pytest.approx(np.array([[-400, -1450], [620, 2900], [1100, 3700]]), rel=0.06)


def test_best_passive_is_the_least_of_a_scan():
    problem = sensed()
    best = make_controller("best-passive:effort=0.15", problem)
    scan = [make_controller(f"passive:valve={v},damperCommand={d}", problem) for v in (0, 1) for d in np.r_[:0.7:0.1]]
    ours, *others = unseen(problem, [best, *scan])
    assert ours.cost < 1.005 * min(other.cost for other in others) and best.held == best.tuned


def test_a_law_tunes_itself_on_three_sensors_and_its_gains_give_it_again():
    problem = sensed()
    specs = "best-passive:effort=0.15", "skyhook-clipped:effort=0.15"
    fixed, law = (make_controller(spec, problem, sensors=REAL_SENSORS) for spec in specs)
    assert law.signals == (*REAL_SENSORS, "damperCommand")
    passive, ours = unseen(problem, [fixed, law])
    assert ours.cost < 0.93 * passive.cost
    typed = "skyhook-clipped:" + ",".join(f"{name}={value}" for name, value in law.tuned.items())
    assert (responses(make_controller(typed, problem, sensors=REAL_SENSORS), 20) == responses(law, 20)).all()


@pytest.mark.soak
def test_a_limit_on_the_tire_load_holds_on_unseen_roads():
    problem = sensed()
    specs = "passive", "skyhook-onoff:valve=1,effort=0.2", "skyhook-onoff:valve=1,effort=0.2,rms.tireLoad=passive"
    laws = [make_controller(spec, problem) for spec in specs]
    passive, free, limited = (
        np.sqrt(np.mean([trace.contact().dynamic_tire_load ** 2 for trace in result.traces]))
        for result in unseen(problem, laws, 12, record=True)
    )
    assert limited == pytest.approx(passive, rel=0.015) and free > 1.03 * limited


def test_the_valve_is_open_or_shut_for_its_dwell():
    ride = pycosim.ride("air-sedan", "iso:C", controllers=["valve-switch:0,dwell=80ms"], duration=3)
    (result,) = ride.values()
    valve = result.trace.signals["valve"][:, -1]
    switches = np.flatnonzero(np.diff(valve))
    assert set(valve) == {0, 1} and np.diff(np.r_[-1, switches]).min() == 8
    assert result.summary.valve_switches == len(switches) > 5


def test_a_prior_commands_only_the_actions_and_is_stored_with_its_policy(tmp_path):
    observations = [*REAL_SENSORS, "damperCommand"]
    scenario = Scenario(
        vehicle="suv", actions=["damperCommand"], observations=observations, prior="sh-add:12", duration=1
    )
    task, builder = scenario.task, GraphBuilder()
    assert task.actions["damperCommand"].residual
    Policy(0.01, task.observations, task.actions, builder.graph(0 * builder.input.take([0])), task.prior).save(tmp_path)
    policy, prior = scenario.play([Policy.load(tmp_path), task.prior], [(0,)])
    assert policy.cost == pytest.approx(prior.cost, rel=1e-9) and name_of(Policy.load(tmp_path)) == str(tmp_path)
    assert scenario.classical("best-passive:effort=0.1").commands == ("damperCommand",)


@pytest.mark.parametrize("to", ["c", "onnx", *(pytest.param(to, marks=pytest.mark.soak) for to in ("modelica", "fmu"))])
@pytest.mark.parametrize("spec", ["sh-add:alpha=12,threshold=0.001", "clipped-lqr:soft=0,valve=1"])
def test_a_law_on_estimates_exports(spec, to, tmp_path):
    """An export replays itself, and is refused if it departs from the ride."""
    out = tmp_path / {"c": "Law", "modelica": "Law.mo"}.get(to, f"Law.{to}")
    pycosim.export(spec, to, out, vehicle="suv", observations=REAL_SENSORS, noise=NOISE)
    assert out.exists()


@pytest.mark.parametrize(
    ("vehicle", "spec", "options", "complaint"),
    [
        ("sedan", "add", {}, "has no such input"),
        ("suv", "add:damperCommand=0.3", {}, "do not hold"),
        ("suv", "skyhook-clipped:-3000", {}, "gain c is -3000"),
        ("suv", "add:hard=2", {}, "hard of 'add'"),
        ("suv", "sh-add:12,rms.travel=5mm", {}, "fixed gains"),
        ("suv", "sh-add:alpa=12", {}, "alpha"),
        ("suv", "best-passive:rms.travel=1mm,effort=0.05", {}, "nearest it comes is rms.travel="),
        ("suv", "add", {"damper": lambda x, v: 2000 * v}, "does not change its damper"),
    ],
)
def test_a_mistake_is_named(vehicle, spec, options, complaint):
    with pytest.raises(InputError, match=complaint):
        pycosim.ride(vehicle, controllers=[spec], duration=1, **options)


@pytest.mark.soak
def test_a_car_with_three_corners_whose_dampers_are_firmest_at_zero():
    files = [Path(__file__).with_name("Adjustable.mo"), Path(__file__).parents[1] / "vehicles" / "Cars.mo"]
    car = Vehicle.load(cached_fmu(Model.of("Adjustable", files)), {"crosswind": 0})
    problem = DesignProblem(CarOnRoad.checked(car, "iso:C", duration=4))
    for damper in DamperProbe(problem.setup).dampers.values():
        assert damper.settings[0] == 1 and damper.rates == pytest.approx(np.linspace(400, 2600, 5), rel=0.02)
    asked = [("best-passive", ()), ("skyhook-onoff", ()), ("clipped-lqr", ("travel", "bodyAcceleration"))]
    laws = [make_controller(f"{kind}:effort=0.2", problem, sensors=sensors) for kind, sensors in asked]
    fixed, *others = unseen(problem, laws)
    assert all(other.cost < 0.95 * fixed.cost for other in others)
