import gymnasium
import numpy as np
import pytest
import torch
import truth

import pycosim

SIGNALS = ("bodyAcceleration", "travel", "tireDeflection", "wheelVelocity")


def ride(actions=("force",), **settings):
    env = gymnasium.make("pycosim/QuarterCar-v0", road="iso:C", actions=actions, **settings)
    return truth.play(env, np.random.default_rng(0).uniform(-1, 1, (300, len(actions))) * [0.3, 1][: len(actions)])


def difference(one, other):
    return max(truth.error(one[name], other[name]) for name in SIGNALS)


class Pair(torch.nn.Module):
    def forward(self, compression, velocity):
        return 31e3 * compression + 200 * velocity


def sequential():
    module = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Linear(2, 1, bias=False))
    module[1].weight.data = torch.tensor([[31e3, 200]])
    return module


@pytest.mark.parametrize("spring", [lambda x, v: 31e3 * x + 200 * v, Pair(), sequential()])
def test_a_python_spring_matches_the_same_modelica_spring(spring):
    assert difference(ride(spring=spring), ride(parameters={"stiffness": 31e3, "damping": 1200})) < 1e-3


def test_a_block_with_states_matches_the_air_spring_in_python():
    class AirSpring:
        """Shut and adiabatic, with its Maxwell rubber and Dahl friction."""

        initial_state = (0.0, 0.0)

        def __call__(self, state, x, v):
            load = 365 * 9.80665 / 0.8
            pressure = (load / 0.0124 + 101325) / (1 - 0.0124 * x / 1.7e-3) ** 1.4 - 101325
            return 0.0124 * pressure - load + state[0] + state[1], [
                1500 * v - state[0] / 0.05,
                (10 * v - state[1] * abs(v)) / 1e-3,
            ]

    car = {"vehicle": "air-sedan", "parameters": {"motionRatio": 0.8, "valve": 0, "areaSlope": 0, "thermalTime": 1e9}}
    assert difference(ride(spring=AirSpring(), **car), ride(**car)) < 1e-3


@pytest.mark.parametrize("parameters", [{}, {"bodyMass": 480, "motionRatio": 0.7, "rideHeight": 0.03}])
def test_the_air_spring_fmu_as_a_block_matches_the_air_car(parameters):
    car = {"vehicle": "air-sedan", "parameters": parameters, "actions": ("force", "valve")}
    assert 0 < difference(ride(spring="Suspension.FMUs.AirSpring", **car), ride(**car)) < 1e-3


def test_a_spring_fmu_carries_each_drawn_payload():
    settings = {"spring": "Suspension.FMUs.AirSpring", "parameters": {"bodyMass": (200, 600)}, "road": "bump:height=0"}
    envs = gymnasium.make_vec("pycosim/QuarterCar-v0", 5, **settings)
    assert np.abs(truth.play(envs, np.zeros((50, 5, 1)))["bodyPosition"]).max() < 1e-9


def test_an_fmu_blocks_events_are_found(case):
    block = pycosim.FmuBlock(
        case("Coil"), {"compression": "travel"}, {"force": "springForce"}, {"stiffness": -1e4, "helper": -9e4}
    )
    function = pycosim.FunctionBlock(
        lambda x: 3000 - 1e4 * x - 9e4 * np.maximum(x - 0.005, 0), ["travel"], ["springForce"]
    )
    one, other = (pycosim.simulate("sedan", 2, 0.01, blocks=[b]) for b in (block, function))
    assert difference(one, other) < 1e-5


def test_two_blocks_on_any_fmu(case):
    class Integral:
        initial_state = (2.0,)

        def __call__(self, state, x):
            return state[0], -9 * x

    blocks = [
        pycosim.FunctionBlock(lambda x: 1 + x**2, ["x"], ["target"]),
        pycosim.FunctionBlock(Integral(), ["x"], ["u"]),
    ]
    result = pycosim.simulate(case("Hard"), 3, 0.1, blocks=blocks)
    assert result["x"] == pytest.approx(2 / 3 * np.sin(3 * result["time"]), abs=1e-6)
    assert result["root"] ** 2 + np.cos(result["root"]) / 2 == pytest.approx(1 + result["x"] ** 2, abs=1e-6)


def test_an_undamped_spring_gains_no_energy_in_a_minute():
    env = gymnasium.make(
        "pycosim/QuarterCar-v0",
        spring=lambda x, v: 24e3 * x,
        parameters={"damping": 0},
        road="bump:height=0",
        duration=61,
    )
    s = truth.play(env, np.r_[np.ones(20), np.zeros(6000)])
    energy = (
        365 * s["bodyVelocity"] ** 2
        + 43 * s["wheelVelocity"] ** 2
        + 24e3 * s["travel"] ** 2
        + 350e3 * s["tireDeflection"] ** 2
    )[20:]
    assert energy.max() < energy[0] * (1 + 1e-6)
    assert energy[-1] > energy[0] * 0.999


def test_a_lane_does_not_depend_on_its_neighbours():
    def spring(x, v):
        return 24e3 * x + 4e7 * x**3

    envs = gymnasium.make_vec("pycosim/QuarterCar-v0", 3, spring=spring, speed=(5, 40))
    env = gymnasium.make("pycosim/QuarterCar-v0", spring=spring, speed=(5, 40))
    together, alone = truth.play(envs, np.zeros((60, 3)), seed=4), truth.play(env, np.zeros(60), seed=6)
    assert together["travel"][:, 2] == pytest.approx(alone["travel"], abs=1e-12)


def raising(x, v):
    return 1 / 0


def not_finite(x, v):
    return np.where(np.abs(x) > 0.002, np.nan, 24e3 * x)


def misshapen(x, v):
    return np.zeros((len(x), 3))


@pytest.mark.parametrize(
    ("spring", "cause"), [(raising, "ZeroDivisionError"), (not_finite, "NaN"), (misshapen, r"shape \(1, 3\)")]
)
def test_a_faulty_block_is_named(spring, cause):
    with pytest.raises(pycosim.SimulationError, match=rf"'{spring.__name__}'.*{cause}"):
        pycosim.ride(spring=spring, controllers=["passive"])
    with pytest.raises(pycosim.SimulationError, match=rf"'{spring.__name__}'.*{cause}"):
        ride(spring=spring)


def test_a_failing_fmu_block_gives_its_own_message(case):
    with pytest.raises(pycosim.SimulationError, match=r"Cases\.Coil.*The coils touch"):
        pycosim.ride("sedan", "bump:height=0.5", 10, ["passive"], spring=case("Coil"))
    env = gymnasium.make("pycosim/QuarterCar-v0", road="bump:height=0.5,start=0", speed=10, spring=case("Coil"))
    env.reset()
    assert "The coils touch" in next(step for step in (env.step([0]) for _ in range(50)) if step[2])[4]["failure"]


def test_an_algebraic_loop_is_refused():
    with pytest.raises(pycosim.InputError, match="algebraic loop"):
        pycosim.simulate("sedan", 1, 0.1, blocks=[pycosim.FunctionBlock(np.negative, ["bodyAcceleration"], ["force"])])
