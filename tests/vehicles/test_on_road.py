import numpy as np
import pytest

import pycosim
from pycosim.roads.measured import MeasuredRoad
from pycosim.vehicles.on_road import DESIGN, TEST, VALIDATION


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
