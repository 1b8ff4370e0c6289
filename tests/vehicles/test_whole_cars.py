"""Cars with several corners, against linear theory and against quarter cars."""

from pathlib import Path

import foreign
import gymnasium
import linear_car
import numpy as np
import pytest
import truth
from gymnasium.utils.env_checker import check_env
from linear_car import COMPACT, SALOON, TRUCK, VAN
from linear_surrogate import surrogate

import pycosim
from pycosim.compiler import Model, cached_fmu
from pycosim.errors import InputError, SimulationError
from pycosim.vehicles.on_road import CarOnRoad
from pycosim.vehicles.vehicle import Vehicle

ID, GRAVITY = "pycosim/FullCar-v0", 9.80665
HERE = Path(__file__).parent
PAYLOAD = {"payloadMass": 300, "payloadX": -0.9, "payloadY": 0.3, "payloadZ": 0.5}
LINEAR = {"tireLiftOff": 0}
TIMES = np.linspace(0, 1, 51)


def driven(source, heights, **values):
    """Each wheel on its own road, which is a row of heights."""
    roads = dict(zip(Vehicle.load(source).ports.roads, heights, strict=True))
    return pycosim.simulate(source, 1, 0.01, {"time": TIMES, **roads}, parameters=values, tolerance=1e-8)


def rough(count):
    return np.random.default_rng(0).normal(0, 0.004, (count, len(TIMES))) * (TIMES > 0)


def ridden(vehicle, road="iso:B", **options):
    return pycosim.ride(vehicle, road, controllers=["passive"], **options)["passive"].to_frame()


def check_modes(vehicle, car):
    found, expected = np.linalg.eigvals(vehicle.linear_model.a), linear_car.poles(car)
    assert len(found) == len(expected)
    assert all(abs(found - pole).min() < 1e-3 * abs(pole) for pole in expected)


def check_rms(vehicle, car):
    ride = ridden(vehicle, duration=150)
    for name, expected in linear_car.rms_on_class_b(car).items():
        assert np.sqrt(np.mean(ride[name] ** 2)) == pytest.approx(expected, rel=0.03), name


def test_the_theory_gives_the_saloons_reference_values():
    rms = linear_car.rms_on_class_b(SALOON)
    names = ["bodyAcceleration", "pitchAcceleration", "rollAcceleration", "travel[1]", "travel[3]", "tireDeflection[1]"]
    assert [rms[name] for name in names] == pytest.approx([0.598, 0.447, 0.951, 4.8e-3, 4.59e-3, 2.06e-3], rel=3e-3)


@pytest.mark.parametrize("values", [{}, COMPACT, VAN, PAYLOAD])
def test_modes_match_theory(values):
    check_modes(Vehicle.load("full-car", values), SALOON | values)


@pytest.mark.parametrize(
    "values", [{}, *(pytest.param(car, marks=pytest.mark.soak) for car in (COMPACT, VAN, PAYLOAD))]
)
def test_rms_values_match_theory(values):
    check_rms(Vehicle.load("full-car", values), SALOON | values)


def test_four_uncoupled_corners_are_four_quarter_cars():
    """A rigid body cannot warp, so the fourth road lies in the plane of the others."""
    mass, heights = 4 * 365, rough(4)
    heights[3] = heights[1] + heights[2] - heights[0]
    car = linear_car.car(
        mass, mass * 0.7**2, mass * 1.3**2, (1.3, -1.3), (1.4, 1.4), 86, [24e3] * 2, [1e3] * 2, (0, 0), 35e4
    )
    whole = driven("full-car", heights, **car, **LINEAR)
    for k, road in enumerate(heights, 1):
        quarter = driven("sedan", [road], **LINEAR)
        for kind in ("travel", "wheelVelocity", "tireLoad"):
            assert truth.error(whole[f"{kind}[{k}]"], quarter[kind]) < 1e-5


def test_the_half_car_is_the_full_car_on_equal_tracks():
    heights = rough(2)
    half = driven("half-car", heights, payloadMass=100, payloadX=-1)
    whole = driven("full-car", heights.repeat(2, axis=0), payloadMass=200, payloadX=-1)
    for own, other in (("pitch", "pitch"), ("bodyAcceleration",) * 2, ("tireLoad[2]", "tireLoad[4]")):
        assert truth.error(half[own], whole[other]) < 1e-5


def test_only_a_road_that_is_not_symmetric_gives_roll():
    both, left = (ridden("full-car", f"bump:side={side}", duration=1) for side in ("both", "left"))
    assert both["roll"].abs().max() < 1e-12 and both["pitch"].abs().max() > 1e-3
    # The bump first lifts the nose and the left side.
    assert left["roll"][left["roll"].abs() > 1e-4].iloc[0] > 0 > left["pitch"][left["pitch"].abs() > 1e-4].iloc[0]


@pytest.mark.parametrize(("waves", "still"), [(0.5, "body"), (1, "pitch"), (1.5, "body"), (2, "pitch")])
def test_the_wheelbase_filters_heave_and_pitch_in_turn(waves, still):
    """A car that is alike in front and behind does not pitch on whole waves in its wheelbase, nor heave between."""
    values = {"cornerX[front]": 1.3, "cornerX[rear]": -1.3, "stiffness": 22e3, "damping": 1700}
    ride = ridden("full-car", f"sine:amplitude=3mm,wavelength={2.6 / waves}", speed=10, duration=6, parameters=values)
    sizes = {name: ride[f"{name}Acceleration"][ride["time"] > 5].abs().max() for name in ("body", "pitch")}
    assert sizes[still] < 2e-3 * max(sizes.values())


def test_braking_lowers_the_nose_and_a_left_turn_lifts_the_left_side():
    inputs = {"time": [0, 0.5], "longitudinalAcceleration": [0, -4], "lateralAcceleration": [0, 3]}
    result = pycosim.simulate("full-car", 8, 0.5, inputs, parameters=PAYLOAD)
    moment = 965.7 * 0.55 + 300 * (0.55 + 0.5)
    expected = np.linalg.solve(linear_car.matrices(SALOON)[2], [0, 4 * moment, 3 * moment, 0, 0, 0, 0])[1:3]
    assert (expected > 0).all() and [result["pitch"][-1], result["roll"][-1]] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("preset", ["full-car", pytest.param("air-full-car", marks=pytest.mark.soak)])
def test_any_payload_starts_in_equilibrium(preset):
    draws = {"payloadMass": (0, 500), "payloadX": (-1.5, 1), "payloadY": (-0.5, 0.5), "payloadZ": (0, 1)}
    envs = gymnasium.make_vec(ID, 16, vehicle=preset, road="bump:height=0", parameters=draws)
    envs.reset(seed=0)
    assert max(abs(envs.step(np.zeros((16, 4)))[0]).max() for _ in range(50)) < 1e-8
    assert np.ptp(envs.unwrapped.signals["tireLoad[4]"]) > 500
    rest = Vehicle.load(preset, PAYLOAD).rest
    loads = np.array([rest[f"tireLoad[{k}]"] for k in (1, 2, 3, 4)]) / GRAVITY - 31.9
    assert np.array([np.ones(4), SALOON["cornerX"], SALOON["cornerY"]]) @ loads == pytest.approx([1265.7, -270, 90])


def test_a_payload_that_would_tip_the_car_is_refused():
    with pytest.raises((InputError, SimulationError), match="would tip over"):
        ridden("full-car", parameters={"payloadMass": 900, "payloadX": -4}, duration=0.1)


def test_a_value_covers_all_corners_unless_it_names_some():
    values = Vehicle.load("full-car", {"damping[2]": 1, "damping[rear]": 2, "damping": 3, "stiffness[left]": 4}).values
    assert [values[f"damping[{k}]"] for k in (1, 2, 3, 4)] == [3, 1, 2, 2]
    assert {name for name in values if "stiffness" in name} == {"stiffness[1]", "stiffness[3]"}
    with pytest.raises(InputError, match=r"Unknown parameter 'damping\[left\]'"):
        Vehicle.load("half-car", {"damping[left]": 1})


@pytest.mark.parametrize("order", [1, -1])
def test_a_list_for_all_corners_yields_to_a_value_for_some(order):
    values = dict([("damping[2]", 1), ("damping[rear]", 2), ("damping", [3, 4, 5, 6])][::order])
    base = Vehicle.load("full-car", {"damping": 9})
    for car in (Vehicle.load(base, values), CarOnRoad.checked(base, parameters=values).vehicle):
        assert [car.values[f"damping[{k}]"] for k in (1, 2, 3, 4)] == [3, 1, 2, 2]
    result = pycosim.simulate("full-car", 0.01, 0.01, parameters=values, outputs=["damping"])
    assert [result[f"damping[{k}]"][0] for k in (1, 2, 3, 4)] == [3, 1, 2, 2]
    task = {"actions": {"force": (-1, 1)}, "reward": {"pitch": 1}, "period": 0.01, "parameters": values}
    env = pycosim.FmuEnv("full-car", observations=dict([("damping[1]", 3), ("damping", 1)][::order]), **task)
    assert sorted(env.reset(seed=0)[0]) == [1, 1, 2, 2]


def test_the_env_acts_and_reads_at_every_corner():
    env = gymnasium.make(ID).unwrapped
    check_env(env, skip_render_check=True)
    assert (env.action_space.shape, env.observation_space.shape) == ((4,), (15,))
    envs = gymnasium.make_vec(ID, 3)
    actions = np.random.default_rng(0).uniform(-1, 1, (3, 4))
    env.reset(seed=2), envs.reset(seed=0)
    for _ in range(20):
        alone, together = env.step(actions[2]), envs.step(actions)
    assert alone[0] == pytest.approx(together[0][2]) and alone[1] == pytest.approx(together[1][2])
    assert [env.signals[f"force[{k}]"] for k in (1, 2, 3, 4)] == pytest.approx(2500 * actions[2])


def test_each_wheel_sees_the_road_ahead_and_may_have_a_value_of_its_own():
    """At this speed the rear wheels are a tenth of a second behind the front ones."""
    parameters = {"wheelMass": [30, 31, 32, 40]}
    env = gymnasium.make(ID, speed=25.79, observations={"roadAhead100ms": 1}, parameters=parameters)
    env.reset(seed=0)
    ahead, now = [env.step(np.zeros(4))[0] for _ in range(30)][-1], env.unwrapped.signals
    assert ahead[2:] == pytest.approx([now["road[1]"] - now["road[3]"], now["road[2]"] - now["road[4]"]], rel=1e-4)
    env.reset()
    assert env.unwrapped.signals["tireLoad[4]"] - env.unwrapped.signals["tireLoad[3]"] == pytest.approx(
        8 * GRAVITY, 1e-3
    )


def test_the_default_reward_averages_the_corners_and_adds_pitch_and_roll():
    def stated(s):
        sizes = {"travel": 0.03, "tireDeflection": 0.005, "force": 2000}
        corners = sum((s[f"{kind}[{k}]"] / size) ** 2 for kind, size in sizes.items() for k in (1, 2, 3, 4)) / 4
        tilts = (0.4 * s["pitchAcceleration"]) ** 2 + (0.63 * s["rollAcceleration"]) ** 2
        return -(s["bodyAcceleration"] ** 2) - corners - tilts

    def paper(s):
        corners = sum(0.5 * (s[f"tireDeflection[{k}]"] / 0.005) ** 2 for k in (1, 2, 3, 4)) / 4
        return -(s["bodyAcceleration"] ** 2) - corners - 0.01 * 0.25**2 / 4

    def earned(**settings):
        env = gymnasium.make(ID, **settings)
        env.reset(seed=0)
        return [env.step([0, 0.1, 0, 0])[1] for _ in range(20)]

    assert earned() == pytest.approx(earned(reward=stated))
    assert earned(reward="residual-rl") == pytest.approx(earned(reward=paper))


def test_a_sensors_setting_covers_all_corners_unless_it_names_one():
    settings = {"observations": {"travel[3]": 2, "travel": 1}, "bias": {"travel[2]": 0.3, "travel": 0.1}}
    env = gymnasium.make(ID, road="bump:height=0", **settings)
    seen = dict(zip(env.unwrapped.episodes.task.observations, env.reset(seed=0)[0], strict=True))
    assert [seen[f"travel[{k}]"] for k in (1, 2, 3, 4)] == pytest.approx([0.1, 0.3, 0.05, 0.1])


@pytest.mark.parametrize(
    ("parts", "values"),
    [
        ({"spring": surrogate()}, {"stiffness": 31e3}),
        ({"spring": {2: lambda x, v: 4e4 * x}}, {"stiffness[2]": 4e4}),
        ({"damper": "rear=table.csv,1=table.csv"}, {"damping[rear]": 3000, "damping[1]": 3000}),
    ],
)
def test_a_part_replaces_all_corners_or_some(tmp_path, parts, values):
    (tmp_path / "table.csv").write_text("velocity [m/s],force [N]\n-2,-6000\n-1,-3000\n0,0\n1,3000\n2,6000\n")
    mounted, built, stock = (ridden("full-car", duration=1, **one) for one in (parts, {"parameters": values}, {}))
    for name in ("roll", "travel[2]", "tireDeflection[3]"):
        assert truth.error(mounted[name], built[name]) < 2e-3 < truth.error(stock[name], built[name])


def test_a_later_part_takes_the_place_of_an_earlier_one(tmp_path):
    car = Vehicle.load(Vehicle.load("full-car", spring={3: surrogate(), 1: surrogate()}), spring={"rear": surrogate()})
    car.save(tmp_path)
    assert set(Vehicle.load(tmp_path).parts) == {"spring[1]", "spring[rear]"}
    Vehicle.load("full-car", spring={"rear": lambda x, v: 2e4 * x}).save(tmp_path)
    with pytest.raises(InputError, match=r"again as spring=\{'rear': \.\.\.\}"):
        Vehicle.load(tmp_path)
    assert set(Vehicle.load(tmp_path, spring=surrogate()).parts) == {"spring"}


TRUCK_SIGNALS = """fmu = "Truck.fmu"
[signals]
force = "Fact"
road = "zr"
travel = { variable = "-jounce", unit = "mm" }
tireDeflection = "tyre"
wheelPosition = ["x3", "x4", "x5", "x6", "x7", "x8"]
wheelVelocity = ["x12", "x13", "x14", "x15", "x16", "x17"]
bodyPosition = "x0"
pitch = "x1"
roll = "x2"
bodyVelocity = "x9"
pitchRate = "x10"
rollRate = "x11"
bodyAcceleration = "dx9"
pitchAcceleration = "dx10"
rollAcceleration = "dx11"
"""


def test_another_tools_truck_with_six_wheels(tmp_path):
    foreign.python_fmu(tmp_path, "Truck", HERE / "linear_car.py", models=HERE)
    (tmp_path / "truck.toml").write_text(TRUCK_SIGNALS)
    with pytest.raises(InputError, match="does not say where its wheels are"):
        ridden("truck.toml", duration=0.1)
    places = "".join(f"{name} = {TRUCK[name].tolist()}\n" for name in ("cornerX", "cornerY"))
    (tmp_path / "truck.toml").write_text(TRUCK_SIGNALS + places)
    vehicle = Vehicle.load("truck.toml")
    check_modes(vehicle, TRUCK)
    assert vehicle.layout.behind == pytest.approx([0, 0, 3.5, 3.5, 4.8, 4.8]) and vehicle.layout.track == 2
    env = gymnasium.make(ID, vehicle="truck.toml")
    env.reset(seed=0)
    env.step([0, 0, 0, 0, 0, 1])
    assert env.unwrapped.signals["travel[6]"] > 0


@pytest.mark.soak
def test_a_truck_from_the_librarys_chassis():
    vehicle = Vehicle.load(cached_fmu(Model.of("Cars.Lorry", [HERE / "Cars.mo"])))
    check_modes(vehicle, TRUCK)
    check_rms(vehicle, TRUCK)


@pytest.mark.soak
def test_the_air_car_heaves_like_four_air_sprung_quarter_cars():
    """The road throws the wheels off, and onto the stops."""
    road, commands = 12 * rough(1), {"valve": 0, "damperCommand": 0.2, "bumpGap": 0.04}
    body = {"bodyMass": 1460, "cornerX": [1.3, 1.3, -1.3, -1.3], "wheelMass": [43] * 4, "tireStiffness": [35e4] * 4}
    each = {"bumpDamping": [700] * 4, "reboundDamping": [1300] * 4, "valve": [0] * 4, "damperCommand": [0.2] * 4}
    whole = driven("air-full-car", road.repeat(4, axis=0), **commands | body | each)
    quarter = driven("air-sedan", road, **commands)
    assert quarter["tireLoad"].min() < 1e-6 and quarter["stopForce"].max() > 100
    for kind in ("travel", "pressure", "stopForce"):
        assert truth.error(whole[f"{kind}[3]"], quarter[kind]) < 1e-4


@pytest.mark.soak
@pytest.mark.parametrize("model", ["HalfCar", "FullCar", "AirFullCar"])
def test_verify_passes(model):
    assert pycosim.verify(f"Suspension.FMUs.{model}").passed


def test_a_settings_file_scales_a_variable_and_refuses_a_factor_of_zero(tmp_path):
    text = 'fmu = "sedan"\n[signals]\nheight = {{ variable = "-travel", factor = {}, offset = "30cm" }}\n'
    (tmp_path / "car.toml").write_text(text.format(2))
    moved, plain = (pycosim.simulate(car, 0.1, 0.1, {"time": [0], "force": [500]}) for car in ("car.toml", "sedan"))
    assert moved["height"] == pytest.approx(0.3 - 2 * plain["travel"]) and plain["travel"][-1] > 1e-3
    (tmp_path / "car.toml").write_text(text.format(0))
    with pytest.raises(InputError, match="factor of height"):
        pycosim.simulate("car.toml", 0.1)
