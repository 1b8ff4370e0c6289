"""Controllers of cars with several corners, against linear theory, python-control and quarter cars."""

import functools
from types import SimpleNamespace

import control
import numpy as np
import pytest
import truth
from conftest import ROOT
from scipy import linalg
from vehicles import linear_car
from vehicles.linear_car import VAN

import pycosim
from pycosim.compiler import Model, cached_fmu
from pycosim.control.catalogue import make_controller
from pycosim.control.cost import default_weights, signal_weights
from pycosim.control.design import optimal
from pycosim.control.design.damper_probe import ProbedDamper
from pycosim.control.design.linear_ride import LinearRide
from pycosim.control.design.problem import DesignProblem
from pycosim.control.design.road_model import road_model
from pycosim.control.graphs import as_graph, responses
from pycosim.control.laws.rules import DAMPER_RULES
from pycosim.control.loop import close_loop
from pycosim.control.policy import Policy
from pycosim.networks.builder import GraphBuilder
from pycosim.networks.graph import Graph
from pycosim.roads import parse_road
from pycosim.vehicles.on_road import RIDE, TEST, CarOnRoad
from pycosim.vehicles.vehicle import Vehicle

LINEAR = {"tireLiftOff": False}
SENSORS = ["bodyAcceleration", "pitchAcceleration", "rollAcceleration", "travel"]
LEVERS = np.c_[np.ones(4), -VAN["cornerX"], VAN["cornerY"]]


@functools.cache
def posed(name="van", road="iso:B", speed=80 / 3.6, **options):
    car = Vehicle.load("full-car", VAN | LINEAR) if name == "van" else Vehicle.load(name, LINEAR)
    return DesignProblem(CarOnRoad.checked(car, road, speed, **({"duration": 4} | options)))


def unseen(problem, specs, rides=4, **options):
    laws = [make_controller(spec, problem, **{"prove": False, **options}) for spec in specs]
    return [result.cost for result in close_loop(problem.setup, laws, [(k, TEST) for k in range(rides)])]


def test_the_cost_averages_the_corners_and_a_named_one_wins():
    ports = posed().setup.vehicle.ports
    ride = pycosim.ride("full-car", controllers=["skyhook:2000"], duration=1)["skyhook:2000"]
    rms, sizes = ride.summary.rms, {"travel": 0.03, "tireDeflection": 0.005, "force": 2000}
    body = rms["bodyAcceleration"] ** 2 + (0.4 * rms["pitchAcceleration"]) ** 2 + (0.63 * rms["rollAcceleration"]) ** 2
    corners = [sum((rms[f"{kind}[{k}]"] / size) ** 2 for kind, size in sizes.items()) for k in (1, 2, 3, 4)]
    assert ride.cost == pytest.approx(body + np.mean(corners))
    for given in ({"travel[2]": 7, "travel": 40}, {"travel": 40, "travel[2]": 7}):
        assert signal_weights(ports, given) == {"travel[1]": 10, "travel[2]": 7, "travel[3]": 10, "travel[4]": 10}


@pytest.mark.parametrize("grade", "ABDF")
def test_the_road_model_has_the_tracks_coherence_and_each_axles_delay(grade):
    behind, speed, hertz = np.repeat([0, 3.5, 4.8], 2), 20.0, np.geomspace(0.3, 300, 60)
    coherence = functools.partial(parse_road(f"iso:{grade}").coherence, width=1.8)
    road = road_model(behind, [False, True] * 3, speed, coherence, 2 * np.pi * 30)
    s = 2j * np.pi * hertz[:, None, None]
    gains = road.c @ np.linalg.solve(s * np.eye(len(road.a)) - road.a, road.b[None]) + road.d
    spectra = gains @ gains.conj().swapaxes(1, 2)
    assert np.diagonal(spectra, axis1=1, axis2=2) == pytest.approx(1)
    assert spectra[:, 4, 5] == pytest.approx(coherence(hertz / speed), abs=0.1)  # A fit of first order.
    for wheel in (2, 4):
        delay = np.exp(-s[:, 0, 0] * behind[wheel] / speed)
        assert spectra[hertz < 15, wheel, 0] == pytest.approx(delay[hertz < 15], abs=0.01)


def test_the_gain_is_python_controls():
    mass, damping, stiffness, road, travel = linear_car.matrices(VAN)
    # [places, velocities, roads, forces]
    flow, unit = np.zeros((22, 22)), np.eye(22)
    flow[:7], flow[14:18] = unit[7:14], -2 * np.pi * 0.02 * 80 / 3.6 * unit[14:18]
    flow[7:14] = linalg.solve(mass, np.hstack([-stiffness, -damping, road, travel.T]))
    corners = np.vstack([travel @ unit[:7] / 0.03, (unit[3:7] - unit[14:18]) / 0.005, unit[18:] / 2000])
    rows = np.vstack([flow[7:10] * [[1], [0.4], [0.63]], corners / 2])
    nodes, shares = np.polynomial.legendre.leggauss(6)
    moved = [rows @ linalg.expm(flow * 0.005 * (node + 1)) for node in nodes]
    cost, step = sum(share * row.T @ row for share, row in zip(shares, moved, strict=True)), linalg.expm(flow * 0.01)
    cost = (cost + cost.T) / 2
    expected, *_ = control.dlqr(step[:18, :18], step[:18, 18:], cost[:18, :18], cost[18:, 18:], cost[:18, 18:])

    plant, ports = posed().on_tracks(), posed().setup.vehicle.ports
    names = ["bodyPosition", "pitch", "roll", "wheelPosition", "bodyVelocity", "pitchRate", "rollRate", "wheelVelocity"]
    gain = optimal.regulator(plant, default_weights(ports))[0][:, :18]
    found = gain @ np.linalg.inv(plant.sensing(ports.of(*names, "road"))[:, :18])
    assert (np.abs(found - expected) < 0.005 * np.abs(expected).max(axis=0)).all()


@pytest.mark.parametrize("spec", ["lqr", "preview:0.1"])
def test_four_uncoupled_corners_get_the_forces_of_quarter_cars(spec):
    """With this inertia neither axle feels the other, and with this weight the cost is the mean of theirs."""
    sedan, trip = truth.SEDAN, {"road": "bump:height=0.02,length=2", "speed": 13, "duration": 2}
    car = {"bodyMass": 4 * sedan["bodyMass"], "pitchInertia": 4 * sedan["bodyMass"] * 1.3**2, **LINEAR}
    car |= {"cornerX": [1.3, 1.3, -1.3, -1.3], "cornerY": [0.7, -0.7] * 2}
    car |= {name: sedan[name] for name in ("wheelMass", "stiffness", "damping", "tireStiffness")}
    spec += ",prove=false" if ":" in spec else ":prove=false"
    own = f"{spec},wheelbase=false,pitchAcceleration={1.3**2}"
    whole = pycosim.ride("full-car", controllers=[own], parameters=car, **trip).traces[own].signals
    quarter = pycosim.ride("sedan", controllers=[spec], parameters=LINEAR, **trip).traces[spec].signals["force"]
    assert truth.error(whole["force[2]"], quarter) < 0.01
    assert truth.error(whole["force[3]"][20:], quarter[:-20]) < 0.01


def test_the_linear_ride_has_the_saloons_reference_values():
    expected = {"bodyAcceleration": 0.598, "pitchAcceleration": 0.447, "rollAcceleration": 0.951}
    expected |= {"travel[1]": 4.8e-3, "travel[4]": 4.59e-3, "tireDeflection[2]": 2.06e-3}
    assert posed("full-car").ride.trace(None, expected).rms(expected) == pytest.approx(expected, rel=0.02)


def test_the_linear_ride_is_the_fmus():
    problem = posed(delay=0.015)
    law, weights = make_controller("lqg", problem, prove=False), default_weights(problem.setup.vehicle.ports)
    ((ridden,),) = (result.traces for result in close_loop(problem.setup, [law], [(0, RIDE)], record=True))
    linear = LinearRide(problem.plant, problem.setup.heights((0, RIDE)), 4).trace(law, weights)
    assert linear.rms(weights) == pytest.approx(ridden.rms(weights), rel=0.01)
    assert truth.error(linear.signals["force[4]"][:, 0], ridden.signals["force[4]"][:, 0]) < 0.01


def test_controllers_gain_what_the_road_model_promises():
    problem, specs = posed(road="filtered:B", speed=20, duration=10), ["passive", "lqr:wheelbase=false", "lqr"]
    plant, intensity = problem.on_tracks(), (2 * np.pi * 0.1) ** 2 * 64e-6 * 20
    cost = plant.cost(default_weights(problem.setup.vehicle.ports))
    promised = [intensity * plant.stationary_cost(make_controller(s, problem, prove=False), cost) for s in specs]
    # The promise leaves out what happens within a period, which no controller can change.
    assert np.diff(unseen(problem, specs)) == pytest.approx(np.diff(promised), rel=0.08)


@pytest.mark.parametrize(
    ("car", "speed"), [("van", 8), pytest.param("van", 40, marks=pytest.mark.soak), ("half-car", 20)]
)
def test_the_front_wheels_road_helps_the_rear(car, speed):
    problem, kinds = posed(car, speed=speed), ("lqr", "lqg", "mpc")
    passive, *costs = unseen(problem, ["passive", *kinds, *(f"{kind}:wheelbase=false" for kind in kinds)])
    assert (np.divide(costs[:3], costs[3:]) < 0.93).all() and max(costs) < 0.8 * passive


def test_the_lqg_foretells_the_road_from_its_sensors_alone():
    specs = "lqg", "lqg:wheelbase=false"
    law = make_controller("lqg", posed(), sensors=SENSORS, prove=False)
    assert law.signals == posed().setup.vehicle.ports.of(*SENSORS, "force")
    assert np.divide(*unseen(posed(), specs, sensors=SENSORS)) < 0.9


@pytest.mark.parametrize(("speed", "duration"), [((10, 30), 4), (0.5, 12)])
def test_preview_does_no_harm_at_a_drawn_speed_or_a_crawl(speed, duration):
    assert np.divide(*unseen(posed(speed=speed, duration=duration), ["lqr", "lqr:wheelbase=false"])) < 1.01


def test_the_forces_die_away_on_a_sloping_plateau():
    distance = np.arange(0, 700, 0.5)
    rise = np.interp(distance, [5, 15], [0, 1])
    road = {"distance [m]": distance, "left [m]": 0.1 * rise, "right [m]": 0.05 * rise}
    setup = CarOnRoad.checked(posed().setup.vehicle, road, 80 / 3.6, duration=20)
    laws = [make_controller(spec, posed(), prove=False) for spec in ("lqr", "lqg")]
    for result in close_loop(setup, laws, [(0, RIDE)], record=True):
        forces = np.abs([result.traces[0].signals[name][:, 0] for name in setup.vehicle.ports.forces])
        assert forces[:, -1].max() < 0.03 * forces.max()


def test_forces_that_only_twist_the_body_stay_bounded():
    weights = {"bodyAcceleration": 1, "pitchAcceleration": 0.16, "rollAcceleration": 0.4}
    weights |= signal_weights(posed().setup.vehicle.ports, {"travel": 1e-3})
    assert np.abs(optimal.regulator(posed().plant, weights)[0]).max() < 10 * VAN["stiffness"].max()


def test_mpc_keeps_a_limit_at_every_corner():
    specs = "lqr", "mpc:peak.travel=22mm,peak.travel[4]=18mm,ahead=0.1"
    ride = pycosim.ride("full-car", "bump:height=0.03,length=2,side=right", 10, specs, duration=1.5)
    free, limited = (np.array([ride[spec].summary.peak[f"travel[{k}]"] for k in (2, 4)]) for spec in specs)
    assert (limited < [0.022, 0.018]).all() and (free > [0.022, 0.018]).all()


def test_the_skyhook_damps_each_motion_at_its_own_rate():
    law = make_controller("skyhook:c=1000,pitchGain=2,rollGain=0.5", posed())
    assert law.signals == ("bodyVelocity", "pitchRate", "rollRate")
    assert law.matrix == pytest.approx(-LEVERS * [1000, 2000, 500])


def test_no_other_skyhook_costs_less_than_the_tuned_one():
    tuned = make_controller("skyhook", posed(), prove=False).tuned
    steps = {"c": 0.5 * tuned["c"], "pitchGain": 2, "rollGain": 0.7}
    others = [{**tuned, name: tuned[name] + side * step} for name, step in steps.items() for side in (1, -1)]
    specs = ["skyhook:" + ",".join(f"{name}={x}" for name, x in gains.items()) for gains in (tuned, *others)]
    assert np.argmin(unseen(posed(duration=10), specs)) == 0


@pytest.mark.parametrize(("sharing", "second"), [(0, 0.2), (0.5, 0.35), (1, 0.5)])
def test_a_damper_makes_up_what_another_cannot_give(sharing, second):
    """Both extend at 1 m/s, and give 0 to 1,000 N. The first is asked for 500 N too much, and the second for 200 N."""
    rates = np.linspace(0, 1000, 5)
    damper = ProbedDamper(np.linspace(0, 1, 5), np.zeros(1), np.c_[rates, rates], rates)
    probe = SimpleNamespace(dampers={"a": damper, "b": damper}, substitutes={("a", "b"): 0.6, ("b", "a"): 0.6})
    builder = GraphBuilder()
    motions = {name: {"extension": builder.input, "bodyVelocity": v} for name, v in (("a", 1.5), ("b", 0.2))}
    gains = {"c": 1000, "soft": 0.0, "hard": 1.0, "sharing": sharing}
    graph = builder.graph(*DAMPER_RULES["skyhook-clipped"].commands(motions, gains, probe).values())
    assert graph(np.ones((1, 1)))[0] == pytest.approx([1, second])


def test_a_quarter_cars_law_and_policy_act_at_each_corner():
    def law(signals):
        return {"force": -3000 * signals["bodyVelocity"] + 5000 * signals["travel"]}

    ride = pycosim.ride("full-car", controllers=[law, "gain:-5000,3000,0,0"], duration=1)
    assert ride["law"].cost == pytest.approx(ride["gain:-5000,3000,0,0"].cost) and "own copy of law" in ride.notes[-1]

    task, random = pycosim.Scenario(prior="pid:1000,2000,10", duration=1).task, np.random.default_rng(0)
    network = Graph([["y", "linear", "input", "w"]], {"w": 0.1 * random.normal(size=(1, 4))})
    policy = Policy(task.period, task.observations, task.actions, network, task.prior)
    copies, names = make_controller(policy, posed()), ("bodyVelocity", "pitchRate", "rollRate")
    memory, alone = np.zeros((1, copies.memory_size)), np.zeros((1, policy.memory_size))
    for readings in 0.01 * random.normal(size=(5, 1, len(copies.signals))):
        seen = dict(zip(copies.signals, readings[0], strict=True))
        above = LEVERS[2] @ [seen[name] for name in names]
        own = np.array([[seen.get(f"{name}[3]", above) for name in policy.signals]])
        assert copies.act(readings, memory)[0, 2] == pytest.approx(policy.act(own, alone)[0, 0])
    assert responses(as_graph(copies), 5) == pytest.approx(responses(copies, 5))


def test_the_rig_gives_the_gains_of_theory_in_each_motion():
    hertz, (mass, damping, stiffness, road, travel) = [1.5, 11], linear_car.matrices(VAN)
    result = pycosim.response("full-car", amplitude="1mm", frequencies=hertz, parameters=VAN | LINEAR)
    posts = {"heave": [1, 1, 1, 1], "pitch": [-1, -1, 1, 1], "roll": [1, -1, 1, -1], "warp": [1, -1, -1, 1]}
    assert list(result.to_json()["motions"]) == list(posts) and len(result.to_frame()) == 8
    for motion, shares in posts.items():
        for k, s in enumerate(2j * np.pi * np.array(hertz)):
            places = np.linalg.solve(mass * s**2 + damping * s + stiffness, road @ shares)
            expected = {"bodyPosition": places[0], "pitch": places[1], "roll": places[2]}
            for name, value in (expected | {"travel[4]": travel[3] @ places}).items():
                found = result.gain(name, motion=motion)[k] * np.exp(
                    1j * np.radians(result.phase(name, None, motion)[k])
                )
                assert found == pytest.approx(value, abs=0.005), (motion, name)

    # The van's front bar is far stiffer than its rear one.
    names = [mode.name for mode in result.modes]
    assert names[2] == "body roll" and names[-1] == "front wheel tramp" and len({*names} - {"other"}) == 7
    with pytest.raises(pycosim.InputError, match=r"'roll'.*heave, pitch"):
        pycosim.response("half-car", motions="roll")


def test_tune_varies_a_parameter_of_all_corners():
    def cost(damping):
        rms = linear_car.rms_on_class_b(VAN | {"damping": np.full(4, damping)})
        return sum(weight * rms.get(name, 0) ** 2 for name, weight in default_weights(ports).items())

    ports, settings = posed().setup.vehicle.ports, {"effort": 0.05, "duration": 4, "period": 0.05}
    best = pycosim.tune("full-car", vary={"damping": (500, 5000)}, parameters=VAN | LINEAR, **settings).best["damping"]
    assert cost(best) < min(cost(0.85 * best), cost(1.15 * best))


@pytest.mark.soak
def test_a_lorry_with_six_wheels():
    car = Vehicle.load(cached_fmu(Model.of("Cars.Lorry", [ROOT / "tests" / "vehicles" / "Cars.mo"])))
    specs = ["lqr:force=1e-8", "lqg:force=1e-8", "lqr:force=1e-8,wheelbase=false", "skyhook:force=1e-8", "passive"]
    order = [summary.comfort.aw for summary in pycosim.ride(car, controllers=specs).summaries.values()]
    assert max(order[:2]) < 0.9 * order[2] and order[2:] == sorted(order[2:])
    result = pycosim.response(car, frequencies=[2])
    assert len(result.motions) == 4 and {"middle wheel hop", "rear wheel tramp"} < {mode.name for mode in result.modes}


@pytest.mark.soak
def test_a_law_on_the_body_and_travel_sensors_beats_the_best_setting_and_exports():
    noise = {"bodyAcceleration": 0.05, "pitchAcceleration": 0.05, "rollAcceleration": 0.1, "travel": 2e-4}
    problem = DesignProblem(
        CarOnRoad.checked(Vehicle.load("air-full-car"), "iso:C", duration=4, delay=0.01, noise=noise)
    )
    fixed, law = (
        make_controller(f"{kind}:effort=0.3", problem, sensors=SENSORS) for kind in ("best-passive", "clipped-lqr")
    )
    typed = "clipped-lqr:" + ",".join(f"{name}={value}" for name, value in law.tuned.items())
    assert (responses(make_controller(typed, problem, sensors=SENSORS), 20) == responses(law, 20)).all()
    assert np.divide(*unseen(problem, [law, fixed], 8)) < 0.9 and fixed.held == fixed.tuned
    pycosim.export(typed, "c", "Law", vehicle="air-full-car", observations=SENSORS, noise=noise)
