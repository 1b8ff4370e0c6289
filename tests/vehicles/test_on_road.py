from pathlib import Path

import foreign
import numpy as np
import pytest

import pycosim
from pycosim.compiler import Model, cached_fmu
from pycosim.roads import parse_road
from pycosim.roads.measured import MeasuredRoad
from pycosim.vehicles.drawn_layouts import layouts
from pycosim.vehicles.layout import WheelLayout
from pycosim.vehicles.on_road import DESIGN, RIDE, TEST, VALIDATION, CarOnRoad, use_of
from pycosim.vehicles.vehicle import Vehicle

DAMPERS, ROADS = [f"damping[{k}]" for k in (1, 2, 3, 4)], dict.fromkeys(f"road[{k}]" for k in (1, 2, 3, 4))


def chirp(length):
    """Its waves shorten steadily, so that a piece of it tells where it lies."""
    x = np.arange(0, length, 0.05)
    return MeasuredRoad(0.001 * np.sin(2 * np.pi * (x + x**2 / 4000)), 0.05)


def place(heights, speed=20):
    """The metre at which a second of that road begins, from its cycles a metre."""
    crossings = np.flatnonzero(np.diff(np.sign(heights - np.median(heights)))) / len(heights) * speed
    return ((len(crossings) - 1) / 2 / np.ptp(crossings) - 1) * 2000 - speed / 2


def test_episodes_start_all_along_a_measured_road_and_two_stretches_stay_unseen():
    scenario = pycosim.Scenario(road=chirp(2000), speed=20)
    assert scenario.setup.holds_out
    for purpose, first, last in ((DESIGN, 0, 1200), (VALIDATION, 1400, 1500), (TEST, 1700, 1800)):
        roads = [scenario.setup.heights((k, purpose))(np.linspace(0, 1, 4000)) for k in range(60)]
        assert np.quantile([*map(place, roads)], [0, 1]) == pytest.approx([first, last], abs=10 + (last - first) / 15)
        assert max(abs(road[0]) for road in roads) < 1e-9


def test_an_env_stays_on_the_training_stretch():
    settings = {"road": chirp(2000), "speed": 20, "period": 1e-3, "observations": ["road"]}
    episodes = pycosim.Scenario(**settings).episodes(40)
    episodes.reset(np.arange(40), [np.random.default_rng(k) for k in range(40)])
    roads = np.array([(episodes.step(), episodes.observations[:, 0].copy())[1] for _ in range(1000)]).T
    assert 900 < max(map(place, roads)) < 1220


@pytest.mark.parametrize(("road", "unseen"), [(chirp(400), False), ("bump", False), ("square", False), ("iso:A", True)])
def test_only_a_random_or_a_long_road_counts_as_unseen(road, unseen):
    assert pycosim.Scenario(road=road).setup.holds_out is unseen


@pytest.fixture(scope="module")
def tripod():
    """Its wheels are at (1.2, 0.8), (1.1, -0.7) and (-1.5, 0.1)."""
    fmu = cached_fmu(Model.of("Cars.Tripod", [Path(__file__).with_name("Cars.mo")]))
    return Vehicle.load(fmu, {"crosswind": 0})


def driven(setup, seeds, **options):
    """The roads that the solver gives the wheels, by lane, millisecond and corner, and the batch."""
    with setup.vehicle.batch(len(seeds), 1e-3, 500) as batch:
        randoms = [np.random.default_rng(seed) for seed in seeds]
        setup.prepare(batch, np.arange(len(seeds)), randoms, [*map(use_of, seeds)], **options)
        return batch.record(500)[..., [batch.column[name] for name in setup.vehicle.ports.roads]]


@pytest.mark.parametrize("road", ["iso:C", "bump:side=left,start=0", "square:period=0.301", "sine", chirp(2000)])
def test_a_rear_wheel_meets_the_fronts_road_a_wheelbase_later(tripod, road):
    setup = CarOnRoad.checked(tripod, road, 27, duration=1, episodic=True)
    (roads,) = driven(setup, [(3, VALIDATION)])
    assert np.abs(roads[0]).max() < 1e-6 and np.abs(roads[:100, 2]).max() < 1e-6 < np.abs(roads[:, 0]).max()
    assert roads[100:, 2] == pytest.approx(roads[:-100, 0], abs=1e-7)
    assert roads == pytest.approx(setup.heights((3, VALIDATION))(np.arange(501) / 1000), abs=1e-7)


def test_each_lane_has_its_own_speed_and_wheels(tripod):
    setup = CarOnRoad.checked(tripod, "bump:start=1", (10, 20), duration=1)
    rears = [-1.0, -2.0, -3.0]
    setup = setup.changed({"cornerX[3]": -1.5})
    roads = driven(setup, [(k, RIDE) for k in range(3)], values={"cornerX[3]": rears})
    front, _, rear = (np.arange(501) / 1000 @ roads / roads.sum(axis=1)).T  # When each is on top of the bump.
    assert np.ptp(front) > 0.01 and 1.5 / front * (rear - front) == pytest.approx(1.2 - np.array(rears), rel=1e-3)


def test_lanes_of_their_own_convert_the_places_of_their_wheels_too(tripod):
    Path("tripod.fmu").write_bytes(tripod.fmu.content)
    in_feet = (r'(?s)(name="corner[XY][^>]*>\s*<Real)(?: ([^>]*?)unit="m")?', r'\1 unit="ft" \2')
    car = Vehicle.load(foreign.edited("tripod.fmu", "feet.fmu", in_feet), {"crosswind": 0})
    (moved,) = layouts(CarOnRoad.checked(car).changed({"cornerX[3]": -1.5}).vehicle, {"cornerX[3]": [-8.8]})
    assert (moved.wheelbase, moved.track) == pytest.approx((3.048, 1.5 * 0.3048))


def test_equal_seeds_share_one_road_and_still_draw_the_same_parameters(tripod):
    setup = CarOnRoad.checked(tripod, "iso:B", parameters={"sprungWeight[1]": (3000, 4000)}, duration=1)
    randoms = [np.random.default_rng(seed) for seed in (1, 2, 1)]
    with setup.vehicle.batch(3, 0.01, 1) as batch:
        setup.prepare(batch, np.arange(3), randoms, [use_of(1)] * 3)
        first, second, third = (batch._curves[lane, "road[1]"][0] for lane in range(3))
    assert first is third is not second and randoms[0].random() == randoms[2].random()


@pytest.mark.parametrize(
    ("x", "y", "sides", "track"),
    [
        ((2, 2, -1, -1, -2.5, -2.5), (1.2, -0.8, 1.1, -0.7, 1.1, -0.7), (1, -1) * 3, 2),
        ((1, -1.5), (0.3, 0.3), (0, 0), 0),
        ((1, -1, -1), (0.05, 0.5, -0.5), (0, 1, -1), 1),
    ],
)
def test_wheels_find_their_tracks(x, y, sides, track):
    layout = WheelLayout(x, y, ())
    assert (layout.sides, layout.track) == (sides, track)


def test_a_drawn_wheelbase_moves_the_rear_road_and_one_draw_covers_all_corners():
    drawn = {"damping[2]": 900, "cornerX[rear]": (-3, -1), "damping": (1000, 2000), "payloadMass": (0, 200)}
    setup = CarOnRoad.checked(Vehicle.load("full-car"), "bump:start=1", 10, parameters=drawn, duration=1)
    setup, time = setup.changed({"damping[3]": 800}), np.arange(1000) / 1000
    with setup.vehicle.open_batch(3, 1.0, (), outputs=["cornerX[1]", "cornerX[3]", *DAMPERS], driven=ROADS) as batch:
        setup.prepare(batch, np.arange(3), [np.random.default_rng([k]) for k in range(3)])
        batch.reset()
        for k, row in enumerate(batch.outputs):
            found, heights = {name: row[column] for name, column in batch.column.items()}, setup.heights([k])(time)
            assert batch.driven_values(k, "road[4]", time) == pytest.approx(heights[:, 3])
            front, _, rear, _ = 10 * time @ heights / heights.sum(axis=0)
            assert rear - front == pytest.approx(found["cornerX[1]"] - found["cornerX[3]"], rel=1e-4)
            assert [found[name] for name in DAMPERS] == [found["damping[4]"], 900, 800, found["damping[1]"]]
        assert np.ptp(batch.outputs[:, [batch.column["cornerX[3]"], batch.column["damping[1]"]]], axis=0).min() > 0.1


def test_a_symmetric_road_gives_no_roll_and_a_left_bump_lifts_the_left():
    both, left = (
        pycosim.ride("full-car", road, controllers="passive", duration=1).traces["passive"].series("roll")
        for road in ("bump", "bump:side=left")
    )
    assert np.abs(both).max() < 1e-12 and left[np.abs(left) > 1e-4][0] > 0 and left.max() > 1e-3


@pytest.mark.parametrize(("waves", "still", "moving"), [(1, "pitch", "bodyPosition"), (1.5, "bodyPosition", "pitch")])
def test_wheelbase_filtering(waves, still, moving):
    """With like axles, a whole number of waves between them gives no pitch, and a half more gives no heave."""
    like = {"cornerX[front]": 1.3, "cornerX[rear]": -1.3, "stiffness": 22_000, "damping": 1700}
    ride = pycosim.ride("half-car", f"sine:wavelength={2.6 / waves}", 4, "passive", parameters=like, duration=6)
    swing = {name: np.ptp(ride.traces["passive"].signals[name][-100:]) for name in (still, moving)}
    assert swing[still] < 1e-3 * swing[moving]


def test_the_saloon_on_class_b_matches_linear_theory():
    rms = pycosim.ride("full-car", controllers="passive", duration=40).summaries["passive"].rms
    theory = {"bodyAcceleration": 0.598, "pitchAcceleration": 0.447, "rollAcceleration": 0.951}
    theory |= {"travel[1]": 4.80e-3, "travel[4]": 4.59e-3, "tireDeflection[2]": 2.06e-3}
    assert {name: rms[name] for name in theory} == pytest.approx(theory, rel=0.02)


def test_a_ride_states_its_seat_and_a_single_track(tripod):
    ride = pycosim.ride(tripod, chirp(30), controllers="passive", seat=(0.3, -0.4))
    notes = " ".join(ride.notes)
    assert ride.traces["passive"].duration == pytest.approx((30 + 2.7) / (80 / 3.6), abs=0.011)
    assert "serves both sides" in notes and "seat 0.3 m ahead of and 0.4 m right of the centre of mass" in notes
    assert ride.summaries["passive"].comfort.axes.keys() == {"vertical", "roll", "pitch"}


def test_a_quarter_cars_road_is_that_of_earlier_releases():
    road = parse_road("iso:C,bumps=30,potholes=30").profile(np.random.default_rng(7), 20, 10)
    assert road(np.array([3.0, 100, 250])) == pytest.approx([-0.01205509, -0.00220019, 0.01197184], abs=1e-7)


def test_an_env_with_cams_bridges_a_slot_at_every_wheel():
    settings = {"vehicle": "full-car", "road": "pothole:length=0.1,side=right", "speed": 10, "duration": 1}
    point, cams = (
        pycosim.Scenario(**settings, contact=contact).setup.heights((0,))(np.linspace(0, 1, 2001)).min(axis=0)
        for contact in ("point", "cams")
    )
    assert point == pytest.approx([0, -0.05, 0, -0.05], abs=1e-4)
    # One cam at a time sinks between the rims, a little less than it would if they were sharp.
    sunk = 0.3 * (1 - (1 - (0.05 / 0.3) ** 1.8) ** (1 / 1.8))
    assert cams == pytest.approx([0, -sunk / 2, 0, -sunk / 2], rel=0.15)
