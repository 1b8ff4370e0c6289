"""The designs against python-control and exact stationary covariances, on a car written out independently."""

import dataclasses
import json

import control
import numpy as np
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

import pycosim
from pycosim.control.catalogue import make_controller
from pycosim.control.controller import LinearController
from pycosim.control.cost import WEIGHTS
from pycosim.control.design import optimal, tradeoff
from pycosim.control.design.linear_ride import LinearRide
from pycosim.control.design.margins import margins
from pycosim.control.design.plant import SampledPlant
from pycosim.control.design.problem import DesignProblem
from pycosim.control.laws.linear import pid_law
from pycosim.control.loop import close_loop
from pycosim.envs.quarter_car import Scenario
from pycosim.envs.rollout import score
from pycosim.envs.tuning import best_lqg
from pycosim.metrics.trace import Trace
from pycosim.roads import parse_road
from pycosim.vehicles.on_road import RIDE, CarOnRoad
from pycosim.vehicles.vehicle import Vehicle

ROAD, SPEED, PERIOD = parse_road("filtered:B"), 20.0, 0.01
POLE, INTENSITY = 2 * np.pi * 0.1 * SPEED, (2 * np.pi * 0.1) ** 2 * 64e-6 * SPEED
NOISE = {"bodyAcceleration": 0.05, "wheelAcceleration": 0.5, "travel": 2e-4}
LINEAR = {"tireLiftOff": False}
EXACT = dict.fromkeys(NOISE, 0.0)
PAPERS_LQR = "gain:-20300,461,-4440,974"

# [body, its velocity, wheel, its velocity, road, force]
FLOW = np.zeros((6, 6))
FLOW[:4], FLOW[4, 4] = np.c_[truth.matrices()[0], truth.matrices()[1][:, [1, 0]]], -POLE
ROWS = dict(zip((*truth.STATES, "road", "force"), np.eye(6), strict=True))
ROWS |= {"bodyAcceleration": FLOW[1], "wheelAcceleration": FLOW[3]}
ROWS |= {"travel": ROWS["bodyPosition"] - ROWS["wheelPosition"], "tireDeflection": ROWS["wheelPosition"] - ROWS["road"]}


@pytest.fixture(scope="module")
def sedan():
    return Vehicle.load("sedan", LINEAR)


def posed(vehicle, road=ROAD, speed=SPEED, **options):
    return DesignProblem(CarOnRoad.checked(vehicle, road, speed, period=PERIOD, **options))


def design(spec, vehicle, **options):
    """The tests here judge the design themselves."""
    return make_controller(spec, posed(vehicle, **options), prove=False)


def optimal_gain(plant):
    """On [body, its velocity, wheel, its velocity, road]."""
    return optimal.regulator(plant, WEIGHTS)[0][:, :5] @ np.linalg.inv(plant.sensing([*truth.STATES, "road"])[:, :5])


def shaking(time):
    """The covariance that the road adds in this time."""
    kicks = [linalg.expm(FLOW * t)[:, 4] for t in (np.arange(40) + 0.5) * time / 40]
    return INTENSITY * time * np.mean([np.outer(kick, kick) for kick in kicks], axis=0)


def closed_loop(law, late=0, noise=EXACT, factor=1.0):
    """A period's transition and noise, for [car, readings in transit, last command, memory]. It ticks every 5 ms.

    The readings are `late` ticks old, and the actuator multiplies the command by `factor`.
    """
    count = len(law.signals)
    size = 6 + count * (late + 1) + 1 + law.memory_size
    unit, last = np.eye(size), 6 + count * (late + 1)
    tick, added = unit.copy(), np.zeros((size, size))
    tick[:6, :6], sensing = linalg.expm(FLOW * PERIOD / 2), np.array([ROWS[name] for name in law.signals])
    tick[6 : 6 + count], tick[6 + count : last] = sensing @ tick[:6], unit[6 : last - count]
    spread = np.vstack([np.eye(6), sensing])
    added[: 6 + count, : 6 + count] = spread @ shaking(PERIOD / 2) @ spread.T
    readings = np.where(np.array(law.signals)[:, None] == "force", unit[last], unit[last - count : last])
    acting = np.hstack([unit, np.zeros((size, count))])
    errors = np.diag([noise.get(name, 0.0) for name in law.signals])
    acting[last:] = np.hstack([law.matrix @ np.vstack([readings, unit[last + 1 :]]), law.matrix[:, :count] @ errors])
    acting[5] = factor * acting[last]
    step, kicks = acting[:, :size], acting[:, size:]
    return step @ tick @ tick, step @ (tick @ added @ tick.T + added) @ step.T + kicks @ kicks.T


def exact_cost(law, late=0, noise=EXACT):
    transition, added = closed_loop(law, late, noise)
    start = linalg.solve_discrete_lyapunov(transition, added, method="bilinear")[:6, :6]
    times = (np.polynomial.legendre.leggauss(4)[0] + 1) * PERIOD / 2
    moments = [linalg.expm(FLOW * t) @ start @ linalg.expm(FLOW * t).T + shaking(t) for t in times]
    mean = np.average(moments, axis=0, weights=np.polynomial.legendre.leggauss(4)[1])
    return sum(weight * ROWS[name] @ mean @ ROWS[name] for name, weight in WEIGHTS.items())


def is_stable(law, **options):
    return np.abs(np.linalg.eigvals(closed_loop(law, **options)[0])).max() < 1


@given(
    mass=st.floats(100, 2000),
    period=st.sampled_from([0.0005, 0.01, 0.04]),
    periods_late=st.floats(0, 4),
    exponents=st.tuples(st.floats(0, 6), st.floats(2, 7), st.floats(-10, -4)),
    vehicle=st.sampled_from(["sedan", "compact", "air-sedan", "air-sedan-sport"]),
)
def test_the_gain_satisfies_the_riccati_equation(mass, period, periods_late, exponents, vehicle):
    plant = SampledPlant(Vehicle.load(vehicle, {"bodyMass": mass}).linear_model, period, POLE, periods_late * period)
    weights = WEIGHTS | dict(zip(("travel", "tireDeflection", "force"), np.power(10, exponents), strict=True))
    gain, cost, step = optimal.regulator(plant, weights)[0][0], plant.cost(weights)[:-1, :-1], np.c_[plant.a, plant.b]
    closure = np.vstack([np.eye(plant.size), -gain])
    value, loop = closure.T @ cost @ closure, step @ closure
    for _ in range(40):
        value, loop = value + loop.T @ value @ loop, loop @ loop
    # The gain that is best against its own cost to go is the optimum.
    form = cost + step.T @ value @ step
    residual = form[-1, :-1] - form[-1, -1] * gain
    assert np.abs(loop).max() < 1e-9
    assert np.abs(residual / np.sqrt(form[-1, -1] * np.diag(value).clip(1e-30))).max() < 1e-4


def test_the_filter_is_python_controls(sedan):
    plant = SampledPlant(optimal.with_drift(sedan.linear_model), PERIOD, POLE)
    law = optimal.lqg(plant, WEIGHTS, NOISE, INTENSITY, disturbance=0, drift=0)
    step, sensing = linalg.expm(FLOW * PERIOD)[:5, :5], np.array([ROWS[name][:5] for name in NOISE])
    errors = np.diag(np.square([*NOISE.values()]))
    _, covariance, _ = control.dlqe(step, np.eye(5), sensing, shaking(PERIOD)[:5, :5], errors)
    correction = covariance @ sensing.T @ np.linalg.inv(sensing @ covariance @ sensing.T + errors)
    gain = -optimal_gain(posed(sedan).plant)
    assert law.matrix[:1, :3] == pytest.approx(gain @ correction, rel=0.01)


@pytest.mark.parametrize("late", [0, 1, 2, 5])
@pytest.mark.parametrize("spec", ["skyhook", "lqr", "lqg:drift=0,disturbance=0"])
def test_no_change_to_a_design_lowers_its_exact_cost(sedan, spec, late):
    noise = {name: 10 * level for name, level in NOISE.items()}
    law, random = design(spec, sedan, delay=late * PERIOD / 2, noise=noise), np.random.default_rng(0)
    noise = noise if "lqg" in spec else {}
    least = exact_cost(law, late, noise)
    for _ in range(6):
        change = 0.05 * random.standard_normal(law.matrix.shape[1]) * law.matrix[0]
        for sign in (1, -1):
            other = dataclasses.replace(law, matrix=np.vstack([law.matrix[0] + sign * change, law.matrix[1:]]))
            assert not is_stable(other, late=late) or exact_cost(other, late, noise) > least * (1 - 1e-6)
    if late:
        unaware = design(spec, sedan, noise=noise)
        assert not is_stable(unaware, late=late) or exact_cost(unaware, late, noise) > least


def test_the_pid_is_the_best_tuned_one(sedan):
    gains = np.array([*design("pid", sedan).tuned.values()])
    least = exact_cost(pid_law(PERIOD, gains))
    assert exact_cost(design("lqr", sedan)) < least < exact_cost(design("skyhook", sedan))
    for change in np.vstack([np.eye(3), -np.eye(3)]):
        assert exact_cost(pid_law(PERIOD, gains * (1 + 0.15 * change))) > least


@pytest.mark.parametrize("spec", ["pid:2,30,0.4", "pid:D=0.4,P=2,I=30"])
def test_a_pid_has_its_three_terms(sedan, spec):
    law, memory = design(spec, sedan), np.zeros((1, 2))
    forces = [law.act(np.array([[time]]), memory).item() for time in np.arange(51) * PERIOD]
    assert forces[-1] == pytest.approx(-(2 * 0.5 + 30 * 0.5**2 / 2 + 0.4), rel=0.005)


@pytest.mark.parametrize(("spec", "late"), [("lqg", 0), ("lqg", 3), ("lqr", 2), ("pid", 1)])
def test_a_ride_costs_what_the_covariances_say(sedan, spec, late):
    options = {"delay": late * PERIOD / 2, "noise": NOISE}
    ride = pycosim.ride(sedan, ROAD, SPEED, [spec], duration=50, **options)
    assert ride.costs[spec] == pytest.approx(exact_cost(design(spec, sedan, **options), late, NOISE), rel=0.025)


@pytest.mark.parametrize("spec", ["skyhook", "pid", "lqr", "lqg", PAPERS_LQR, "gain:0,60000,0,0"])
def test_the_loop_goes_unstable_at_its_margins(sedan, spec):
    law = design(spec, sedan)
    found = margins(posed(sedan).plant, law)
    assert found.stable and found.gain_down is None
    assert is_stable(law, factor=0.99 * found.gain_up) and not is_stable(law, factor=1.01 * found.gain_up)
    periods = int(found.delay / PERIOD)
    assert is_stable(law, late=2 * periods) and not is_stable(law, late=2 * periods + 2)


def test_margins_are_python_controls(sedan):
    gain, step = optimal_gain(posed(sedan).plant)[:, :4], linalg.expm(FLOW * PERIOD)
    law = LinearController.feedback(PERIOD, truth.STATES, gain)
    loop = control.frd(control.ss(step[:4, :4], step[:4, 5:], gain, 0, PERIOD), np.geomspace(0.01, 314, 500))
    phase, distance = control.stability_margins(loop)[1], float(np.abs(1 + loop.complex).min())
    found = margins(posed(sedan).plant, law)
    assert (found.phase, found.sensitivity) == pytest.approx((abs(phase), 1 / distance), rel=0.01)


@pytest.mark.parametrize("vehicle", ["sedan", "air-sedan"])
def test_the_default_lqg_is_robust_and_near_the_lqr(vehicle):
    ride = pycosim.ride(vehicle, "iso:C", controllers=["lqr", "lqg"], delay="10ms", noise=NOISE)
    assert ride.costs["lqg"] < 1.04 * ride.costs["lqr"]
    assert ride.margins["lqg"].sensitivity < 2


@pytest.mark.parametrize("delay", [0, 0.015])
def test_the_road_ahead_is_the_road_that_comes(sedan, delay):
    signals, seen = ("roadAhead50ms", "roadAhead2500us", "force"), []

    class Watcher(LinearController):
        def act(self, readings, memory):
            seen.append(readings[0].copy())
            return np.array([[len(seen)]])

    setup = CarOnRoad.checked(sedan, "sine:amplitude=0.01,frequency=3", duration=3, delay=delay)
    close_loop(setup, [Watcher(PERIOD, signals, np.zeros((1, 3)))], [(0,)])
    heights = 0.01 * np.sin(6 * np.pi * (np.arange(2, 300)[:, None] * PERIOD - delay + [0, 0.05, 0.0025]))
    assert np.array(seen)[2:, :2] == pytest.approx(heights[:, 1:] - heights[:, :1], abs=1e-6)
    assert np.array(seen)[:, 2].tolist() == list(range(300))


@pytest.mark.parametrize(("road", "speed", "most"), [("filtered:B", "80km/h", 0.55), ("filtered:E", "15km/h", 0.5)])
def test_preview_halves_the_acceleration_and_holds_the_road(sedan, road, speed, most):
    passive, preview = pycosim.ride(sedan, road, speed, ["passive", "preview"], duration=60).summaries.values()
    assert preview.rms["bodyAcceleration"] < most * passive.rms["bodyAcceleration"]
    assert preview.rms["tireDeflection"] < 1.1 * passive.rms["tireDeflection"]


@pytest.mark.parametrize("delay", [0, 0.015])
def test_long_preview_gives_the_best_of_all_force_sequences(sedan, delay):
    """On a bump that is known in advance, that sequence is a least-squares problem."""
    steps, plant = 300, SampledPlant(sedan.linear_model, PERIOD, 0.01, delay)
    bump = parse_road("bump:start=30,length=4").profile(None, SPEED, 3)
    trace = LinearRide(plant, lambda times: bump(SPEED * times), 3).trace(optimal.lqr(plant, WEIGHTS, 200), WEIGHTS)

    def weighted(forces, road):
        signals = truth.exact(np.repeat(forces, 5), road, PERIOD / 5) | {"force": np.repeat(forces, 5)}
        return np.array([weight**0.5 * signals[name] for name, weight in WEIGHTS.items()])

    road = bump(SPEED * np.arange(5 * steps + 1) * PERIOD / 5)
    pulse = np.pad(weighted(np.eye(steps)[0], 0 * road), ((0, 0), (5 * steps, 0)))
    effects = np.array([pulse[:, 5 * (steps - k) :][:, : 5 * steps].ravel() for k in range(steps)]).T
    best = np.linalg.lstsq(effects, -weighted(np.zeros(steps), road).ravel())[0]
    assert truth.error(trace.signals["force"][:250, 0], best[:250]) < 0.06


@pytest.mark.parametrize("spec", ["lqg", "preview", "pid"])
def test_the_linear_ride_is_the_fmus(sedan, spec):
    ride = pycosim.ride(sedan, "iso:C", SPEED, [spec], duration=3, delay=0.015)
    problem = posed(sedan, "iso:C", duration=3, delay=0.015)
    trace = LinearRide(problem.plant, problem.setup.heights((0, RIDE)), 3).trace(
        make_controller(spec, problem), WEIGHTS
    )
    for name in WEIGHTS:
        assert truth.error(trace.signals[name], ride.traces[spec].signals[name]) < 0.01


def test_limits_bind_or_idle_and_hold_on_another_road(sedan):
    spec = "lqr:rms.travel=20mm,rms.tireLoad=1.6kN,rms.force=200"
    ride = pycosim.ride(sedan, ROAD, SPEED, [spec, "lqr:peak.force=250"], duration=60)
    rms = ride.summaries[spec].rms
    dynamic_load = truth.SEDAN["tireStiffness"] * rms["tireDeflection"]
    assert rms["travel"] < 0.02 and dynamic_load < 1600 * 1.02
    assert rms["force"] == pytest.approx(200, rel=0.03)
    assert ride.tuned[spec]["travel"] * 0.02**2 < 1e-3 * ride.costs[spec]
    assert ride.summaries["lqr:peak.force=250"].peak["force"] == pytest.approx(250, rel=0.15)


def test_no_controller_lies_below_the_curve_and_the_best_gain_lies_near_it(sedan):
    problem = posed(sedan, speed=80 / 3.6)
    tire, acceleration = tradeoff.curve(problem.plant, problem.ride, WEIGHTS, "tireDeflection")[::-1].T
    for spec in ("passive", "skyhook", "lqg", PAPERS_LQR, "gain:-14185,4046,-23362,637"):
        rms = problem.ride.trace(design(spec, sedan), WEIGHTS).rms(WEIGHTS)
        above = rms["bodyAcceleration"] / np.interp(rms["tireDeflection"], tire, acceleration)
        assert above > 0.995
    assert above < 1.05


def test_the_report_has_margins_and_curves_from_one_linearisation(tmp_path, monkeypatch):
    from pycosim.control.design import problem

    calls, linearize = [], problem.linearize
    monkeypatch.setattr(problem, "linearize", lambda *arguments: calls.append(1) or linearize(*arguments))
    ride = pycosim.ride(controllers=["passive", "skyhook", "lqg", "preview:0.1"], duration=1, out="ride")
    stored = json.loads((tmp_path / "ride" / "ride.json").read_text())
    assert len(calls) == 1
    assert stored["passive"]["margins"] is None
    assert stored["lqg"]["margins"]["phase"] == ride.margins["lqg"].phase > 45
    assert stored["skyhook"]["tuned"]["c"] == ride.tuned["skyhook"]["c"] > 1000
    assert "A line joins the optimal" in (tmp_path / "ride" / "report.html").read_text()


def test_a_loop_that_is_slowly_unstable_is_named():
    ride = pycosim.ride(controllers=["gain:-24500,0,0,0"], duration=1)
    assert not ride.margins["gain:-24500,0,0,0"].stable
    assert "unstable with gain:-24500" in ride.warnings[-1]


def test_held_settings_reach_the_car_and_the_design():
    spec = "lqg:valve=0,damperCommand=0.2"
    held = pycosim.ride("air-sedan", controllers=[spec], duration=2)
    given = pycosim.ride("air-sedan", controllers=["lqg"], parameters={"valve": 0, "damperCommand": 0.2}, duration=2)
    assert set(held.traces[spec].series("damperCommand")) == {0.2}
    assert held.margins[spec] == given.margins["lqg"]
    assert held.costs[spec] == pytest.approx(given.costs["lqg"], rel=0.02)
    law = design(spec, Vehicle.load("air-sedan"))
    again = LinearController.from_json(json.loads(json.dumps(law.to_json())))
    assert again.held == {"valve": 0, "damperCommand": 0.2} and (again.matrix == law.matrix).all()


def test_a_sensor_that_is_not_zero_at_rest_makes_no_force():
    spec = "lqg:sensors=tireLoad+bodyAcceleration"
    assert pycosim.ride(road="bump:height=0", controllers=[spec], duration=1).summaries[spec].peak["force"] < 1e-6


def test_contacts_are_counted():
    stop, load = np.zeros((100, 3)), np.ones((100, 3))
    stop[:5], stop[20:30], stop[50:60], load[70:80] = 1, 1, -1, 0
    contact = Trace(0.01, {"force": stop, "stopForce": stop, "tireLoad": load}).contact()
    assert (contact.bump_stop_hits, contact.rebound_stop_hits, contact.time_off_ground) == (2, 1, pytest.approx(0.1))


def test_the_dynamic_tire_load_and_the_valves_switches():
    time = 0.01 * (np.arange(100)[:, None] + [0, 0.5, 1])
    trace = Trace(
        0.01, {"tireLoad": 4000 + 800 * np.sin(6 * np.pi * time), "valve": time[:, 1:2] // 0.2 % 2 + 0 * time}
    )
    assert trace.contact().dynamic_tire_load == pytest.approx(800 / 2**0.5)
    assert trace.contact().dynamic_load_ratio == pytest.approx(0.2 / 2**0.5)
    assert trace.valve_switches() == 4


def test_the_search_beats_the_plain_lqg_on_other_roads():
    settings = {"actions": ["force", "damperCommand"], "observations": list(NOISE), "noise": NOISE, "delay": 0.01}
    scenario = Scenario(vehicle="air-sedan", road="iso:C", duration=2, threads=1, **settings)
    found = scenario.classical(best_lqg(scenario, [(0,), (1,)], evaluations=8))
    unseen = [(2,), (3,), (4,)]
    assert score(scenario, found, unseen).cost < score(scenario, scenario.classical("lqg"), unseen).cost


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("lqr:rms.travel=0.1mm,rms.force=10", "nearest has rms.travel="),
        ("lqr:rms.travel=5mm,travel=100", "one weight or one limit"),
        ("lqr:rms.travel=5N", "rms.travel"),
        ("lqr:3", "NAME=VALUE"),
        ("lqr:valve=0", "Unknown command 'valve'"),
        ("lqg:drif=1", "Did you mean 'drift'"),
        ("lqg:sensors=travle", "Did you mean 'travel'"),
        ("lqg:noise.bodyVelocity=1", "Unknown sensor"),
        ("preview:1h", "ahead"),
        ("pid:1,2", "P, I, D"),
        ("skyhook:100,travel=1", "fixed gains"),
    ],
)
def test_a_wrong_design_is_refused(sedan, spec, message):
    with pytest.raises(pycosim.InputError, match=message):
        design(spec, sedan)
