"""Controllers and whole rides, against exact stationary values."""

import control
import numpy as np
import pytest
import truth
from scipy import linalg

import pycosim
from pycosim.control.controller import LinearController
from pycosim.control.cost import WEIGHTS
from pycosim.control.design.optimal import regulator
from pycosim.control.design.problem import DesignProblem
from pycosim.envs.quarter_car import Scenario
from pycosim.envs.rollout import score

LINEAR = {"tireLiftOff": False}
PAPERS_LQR, BEST_GAIN = "gain:-2.03e4,461,-4440,974", "gain:-14185,4046,-23362,637"


@pytest.mark.parametrize(
    ("vehicle", "road", "speed", "expected"),
    [
        ("sedan", "iso:B", "80km/h", (0.785, 0.581, 0.0628, 7.57e-3, 2.43e-3)),
        ("sedan", "iso:E", "15km/h", (2.718, 2.011, 0.2208, 26.2e-3, 8.18e-3)),
        ("compact", "iso:B", "80km/h", (0.801, 0.408, 0.1164, 5.78e-3, 11.6e-3)),
    ],
)
def test_passive_rides_on_iso_roads(vehicle, road, speed, expected):
    s = pycosim.ride(vehicle, road, speed, ["passive"], duration=200, parameters=LINEAR).summaries["passive"]
    found = s.rms["bodyAcceleration"], s.comfort.aw, s.rms["bodyVelocity"], s.rms["travel"], s.rms["tireDeflection"]
    assert found == pytest.approx(expected, rel=0.015)


@pytest.mark.parametrize(
    ("road", "speed", "passive", "paper", "best"),
    [
        (
            "filtered:B",
            "80km/h",
            (0.929, 5.7e-3, 0.0436, 6.6e-3, 3.4e-3),
            (0.869, 0.32, 0.21, 1.33, 2.28),
            (0.632, 0.29, 0.21, 1.03, 1.6),
        ),
        (
            "filtered:E",
            "15km/h",
            (3.772, 48.5e-3, 0.286, 35.5e-3, 11.9e-3),
            (0.752, 0.56, 0.21, 1.17, 2.25),
            (0.551, 0.5, 0.2, 0.94, 1.58),
        ),
    ],
)
def test_gains_on_filtered_roads(road, speed, passive, paper, best):
    laws = ["passive", PAPERS_LQR, BEST_GAIN]
    summaries = pycosim.ride("sedan", road, speed, laws, duration=300, parameters=LINEAR).summaries
    names = ("bodyAcceleration", "bodyPosition", "bodyVelocity", "travel", "tireDeflection")
    found = np.array([[summary.rms[name] for name in names] for summary in summaries.values()])
    assert found[0] == pytest.approx(passive, rel=0.03)
    assert found[1:] / found[0] == pytest.approx(np.array([paper, best]), rel=0.03)


def test_the_soft_tire_preset():
    ride = pycosim.ride("sedan-soft-tire", "filtered:B", controllers=["passive"], duration=200)
    assert ride.summaries["passive"].rms["bodyAcceleration"] == pytest.approx(0.38, rel=0.03)


@pytest.mark.parametrize("period", [0.002, 0.01, 0.05])
def test_the_lqr_is_the_sampled_data_optimum(period):
    a, b = truth.matrices(bodyMass=420)
    full = np.zeros((6, 6))
    full[:4], full[4, 4] = np.c_[a, b[:, 1], b[:, 0]], -2 * np.pi * 0.1 * 20
    rows = np.array([full[1], [1, 0, -1, 0, 0, 0], [0, 0, 1, 0, -1, 0], [0, 0, 0, 0, 0, 1]])
    rate = rows.T @ np.diag(list(WEIGHTS.values())) @ rows
    flows = [linalg.expm(full * t) for t in (np.arange(400) + 0.5) * period / 400]
    cost, step = np.mean([flow.T @ rate @ flow for flow in flows], axis=0), linalg.expm(full * period)
    cost = (cost + cost.T) / 2
    expected, *_ = control.dlqr(step[:5, :5], step[:5, 5:], cost[:5, :5], cost[5:, 5:], cost[:5, 5:])

    scenario = Scenario(parameters={"bodyMass": 420, **LINEAR}, road="filtered:B", speed=20, period=period)
    plant = DesignProblem(scenario.setup).plant
    named = plant.sensing([*truth.STATES, "road"])[:, :5]
    assert regulator(plant, WEIGHTS)[0][:, :5] @ np.linalg.inv(named) == pytest.approx(expected, rel=5e-3)

    # `lqr` reads no height, and loses next to nothing by that.
    lqr, form = scenario.classical("lqr"), plant.cost(WEIGHTS)
    ideal = LinearController.feedback(period, [*truth.STATES, "road"], expected)
    assert not {"bodyPosition", "wheelPosition", "road"} & set(lqr.signals)
    assert plant.stationary_cost(lqr, form) == pytest.approx(plant.stationary_cost(ideal, form), rel=0.005)


def test_the_skyhook_is_the_best_tuned_one_and_the_lqr_is_better():
    scenario = Scenario(duration=30)
    damping = -scenario.classical("skyhook").matrix.item()
    names = ("lqr", "skyhook", f"skyhook:{0.7 * damping}", f"skyhook:{1.4 * damping}")
    lqr, tuned, softer, firmer = (score(scenario, scenario.classical(name), [(0,), (1,)]).cost for name in names)
    assert lqr < tuned < min(softer, firmer)


@pytest.mark.parametrize("vehicle", ["compact", "air-sedan", "air-sedan-sport"])
def test_designs_follow_the_vehicle(vehicle):
    costs = pycosim.ride(vehicle, controllers=["passive", "skyhook", "lqr"], duration=20).costs
    assert costs["lqr"] < costs["skyhook"] < costs["passive"]


def test_actuator_energy_is_a_dampers_dissipation():
    summary = pycosim.ride(controllers=["gain:0,500,0,-500"], period=1e-4, duration=1).summaries["gain:0,500,0,-500"]
    assert summary.energy.absorbed == pytest.approx(summary.rms["force"] ** 2 / 500, rel=1e-3)
    assert summary.energy.supplied < 1e-4 * summary.energy.absorbed


def test_one_period_of_delay_makes_the_papers_lqr_worse_than_passive():
    def ratio(delay):
        rms = [
            s.rms["bodyAcceleration"]
            for s in pycosim.ride(
                road="filtered:B", controllers=["passive", PAPERS_LQR], delay=delay
            ).summaries.values()
        ]
        return rms[1] / rms[0]

    assert ratio(0) < 1 < ratio("10ms")


def test_noise_and_the_force_limit_reach_the_controller():
    def force(**options):
        ride = pycosim.ride(road="bump:height=0", controllers=["skyhook:100"], noise={"bodyVelocity": 0.1}, **options)
        return ride.traces["skyhook:100"].series("force")

    assert np.abs(force()).max() > 20
    assert np.abs(force(force_limit=5)).max() == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"controllers": ["lqe"]}, "Did you mean 'lqr'"),
        ({"controllers": ["gain:1,2"]}, "2 numbers"),
        ({"controllers": ["runs/none"]}, "not the folder of a finished"),
        ({"controllers": ["gain:-90000,0,0,0"]}, "unstable"),
        ({"observations": ["travel"]}, "'skyhook' reads bodyVelocity"),
        ({"duration": 1e9}, "limit"),
        ({"parameters": {"bodyMass": 0}}, "t = 0 s"),
    ],
)
def test_a_wrong_ride_is_refused(options, message):
    with pytest.raises((pycosim.InputError, pycosim.SimulationError), match=message):
        pycosim.ride(**options)
