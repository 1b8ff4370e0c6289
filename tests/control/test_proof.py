"""Designs on nonlinear cars: the linear model of a moving car, and no design that rides worse than passive."""

import functools
import itertools
from pathlib import Path

import numpy as np
import pytest

import pycosim
from pycosim.compiler import Model, cached_fmu
from pycosim.control.catalogue import make_controller
from pycosim.control.design.margins import margins
from pycosim.control.design.problem import DesignProblem
from pycosim.control.design.proof import NoBenefitError
from pycosim.control.loop import close_loop
from pycosim.envs.quarter_car import Scenario
from pycosim.vehicles.on_road import RIDE, CarOnRoad
from pycosim.vehicles.presets import PRESETS
from pycosim.vehicles.vehicle import Vehicle

DESIGNS = ("skyhook", "pid", "lqr", "lqg", "preview")
ROADS = (*(f"iso:{grade}" for grade in "ABCDEF"), "bump", "pothole")


@functools.cache
def car(name):
    if name == "van":
        return Vehicle.load(cached_fmu(Model.of("Corners.Van", [Path(__file__).with_name("Corners.mo")])))
    return Vehicle.load(name)


def posed(name, road, load=1.0, **options):
    vehicle = car(name)
    mass = load * vehicle.values.get("bodyMass", vehicle.fmu.variables["bodyMass"].start)
    duration = 10 if road.startswith("iso") else 3
    return DesignProblem(CarOnRoad.checked(vehicle, road, duration=duration, parameters={"bodyMass": mass}, **options))


def ratios(problem, laws, rides=1):
    """Each controller's cost over the passive car's, on roads that no design has seen."""
    passive, *results = close_loop(problem.setup, [problem.passive, *laws], [(k, RIDE) for k in range(rides)])
    return [result.cost / passive.cost for result in results]


def test_a_moving_cars_body_mode_has_its_friction_sliding():
    def body_mode(model):
        poles = np.linalg.eigvals(model.a)
        return np.abs(poles[poles.imag > 1]).min() / (2 * np.pi)

    moving, frictionless = posed("air-sedan", "iso:B").model, Vehicle.load("air-sedan", {"friction": 0}).linear_model
    assert body_mode(moving) == pytest.approx(body_mode(frictionless), rel=0.02)
    assert body_mode(moving) == pytest.approx(1.39, abs=0.03)


@pytest.mark.parametrize("road", ["iso:A", "iso:C"])
def test_a_dampers_rate_is_its_mean_slope_at_the_rides_speeds(road):
    (trace,) = pycosim.ride(car("van"), road, controllers=["passive"], duration=20).traces.values()
    v = trace.series("bodyVelocity") - trace.series("wheelVelocity")
    slopes = np.where(v > 0, 7500, 4200) * (0.16 + 0.84 / np.cosh(v / 0.09) ** 2)
    plant = posed("van", road).plant
    states = plant.sensing(["bodyPosition", "bodyVelocity", "wheelPosition", "wheelVelocity"])
    rate = 600 * plant.sensing(["bodyAcceleration"]) @ np.linalg.pinv(states)[:, 3]
    assert rate == pytest.approx(slopes.mean(), rel=0.1)


@pytest.mark.parametrize(
    ("vehicle", "road", "load", "delay", "designs", "most"),
    [
        ("van", "iso:C", 1, 0, ["lqr", "lqg"], 0.85),
        ("air-sedan", "iso:C", 1, 0, ["lqg:sensors=travel+pressure"], 0.8),
        ("air-sedan", "iso:D", 300 / 365, 0, ["lqr"], 0.85),
        ("air-sedan", "pothole", 400 / 365, 0.005, ["preview"], 0.97),
        ("sedan", "bump", 1.3, 0.02, ["lqg", "preview"], 1),
        ("compact", "iso:D", 0.8, 0.02, ["skyhook", "pid"], 0.6),
        pytest.param("air-sedan", "iso:E", 1, 0, DESIGNS, 0.7, marks=pytest.mark.soak),
    ],
)
def test_a_design_beats_passive_within_the_actuators_limit(vehicle, road, load, delay, designs, most):
    problem = posed(vehicle, road, load, delay=delay)
    laws = [make_controller(spec, problem) for spec in designs]
    assert max(ratios(problem, laws)) < most
    for law in laws:
        forces = law.act(np.full((1, len(law.signals)), 1e3), np.zeros((1, law.memory_size)))
        assert (np.abs(forces).max() <= 4000.001) == ("actuatorLimit" in car(vehicle).fmu.variables)


@pytest.mark.soak
@pytest.mark.parametrize("road", ROADS)
@pytest.mark.parametrize("vehicle", [*(name for name in PRESETS if not name.endswith("-car")), "van"])
def test_no_design_on_the_grid_costs_more_than_passive(vehicle, road, record_property):
    """On classes E and F a few blows decide one ride's cost, so there it is the mean of 64.

    Eight are too few: on class F the passive air car's own cost ranges from 450 to 27,000 between rides.
    """
    found = {}
    for load, delay in itertools.product((0.8, 1.3), (0, 0.02)):
        problem, laws = posed(vehicle, road, load, delay=delay), {}
        for spec in DESIGNS:
            try:
                laws[spec, load, delay] = make_controller(spec, problem)
            except NoBenefitError as error:
                record_property("refused", f"{load}, {delay}: {error}")
        found |= zip(laws, ratios(problem, laws.values(), 64 if road[-1] in "EF" else 1), strict=True)
    record_property("ratios", {str(key): round(ratio, 4) for key, ratio in found.items()})
    # Refusing everything must not pass. Many refusals can be right: on a bump the van gains under 1% without preview.
    assert len({case[1:] for case in found}) == 4
    assert {key: ratio for key, ratio in found.items() if ratio > 1} == {}


@pytest.mark.parametrize("spec", ["lqr", "lqg", "preview"])
@pytest.mark.parametrize("vehicle", ["sedan", "air-sedan"])
def test_on_a_plateau_the_car_settles_with_no_force(vehicle, spec):
    law = make_controller(spec, posed(vehicle, "iso:B"), prove=False)
    plateau = CarOnRoad.checked(car(vehicle), "pothole:depth=0.2,edge=40,length=1000", 20, duration=30)
    (trace,) = close_loop(plateau, [law], [(0,)], record=True)[0].traces
    force = np.abs(trace.series("force"))
    assert trace.series("road")[-1] == pytest.approx(-0.2)
    assert force[-1] < 0.02 * force.max() and abs(trace.series("travel")[-1]) < 2e-3


def test_margins_are_those_of_the_moving_car():
    problem = posed("van", "iso:C")
    found = pycosim.ride(car("van"), "iso:C", controllers=["skyhook:3000"], duration=1).margins["skyhook:3000"]
    law = make_controller("skyhook:3000", problem)
    at_rest = margins(posed("van", "bump:height=0").plant, law)
    assert found.gain_up == pytest.approx(margins(problem.plant, law).gain_up, rel=0.01)
    assert found.gain_up != pytest.approx(at_rest.gain_up, rel=0.02)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda values: pycosim.ride("air-sedan", controllers=["lqg"], parameters=values),
        lambda values: pycosim.export("lqg", "c", "law", vehicle="air-sedan", parameters=values),
        lambda values: Scenario(vehicle="air-sedan", prior="lqg", parameters=values),
        lambda _: pycosim.ride(controllers=["skyhook"], force_limit=0),
    ],
)
def test_a_design_is_refused_where_nothing_can_act(attempt):
    with pytest.raises(NoBenefitError, match="nothing can act"):
        attempt({"actuatorLimit": 0})
    assert not Path("law").exists()


def test_a_design_that_cannot_help_is_refused_with_its_figures():
    """The skyhook is tuned for exact readings, and its sensor is all noise."""
    with pytest.raises(NoBenefitError, match=r"beat the passive car in 0 of 16 trial rides.*less noise"):
        pycosim.ride(controllers=["skyhook"], noise={"bodyVelocity": 30})


def test_the_usual_ride_leaves_out_what_cannot_help():
    ride = pycosim.ride("air-sedan", parameters={"actuatorLimit": 0}, duration=1)
    assert list(ride) == ["best-passive", "passive"]
    assert ["nothing can act" in text for text in ride.warnings] == [True, True]


def test_a_design_for_a_small_actuator_commands_no_more_than_it_gives():
    ride = pycosim.ride("air-sedan", controllers=["passive", "lqg"], parameters={"actuatorLimit": 150}, duration=4)
    assert ride["lqg"].summary.peak["force"] == pytest.approx(150) and ride["lqg"].cost < 0.9 * ride["passive"].cost


def test_designs_take_a_car_with_three_corners():
    fmu = cached_fmu(Model.of("Cars.Tripod", [Path(__file__).parents[1] / "vehicles" / "Cars.mo"]))
    laws = ["passive", "skyhook", "lqr", "preview:0.1", "lqg:sensors=travel+bodyAcceleration+pitchRate+rollRate"]
    ride = pycosim.ride(fmu, controllers=laws, duration=4)
    passive, skyhook, lqr, preview, lqg = ride.costs.values()
    assert preview < lqr < skyhook < passive and lqg < passive
    assert ride["lqr"].margins.stable and ride.corner_table()[0][1:] == ["1", "2", "3"]
    assert ["crosswind" in text for text in ride.warnings] == [True]


def test_a_prior_on_a_measured_road_only_has_to_help_on_average():
    pycosim.road("iso:B", 200, out="road.csv")
    assert pycosim.Scenario(road="road.csv", duration=1, prior="skyhook").classical("skyhook").tuned["c"] > 0
