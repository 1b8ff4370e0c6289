import math

import numpy as np
import pytest

from pycosim.control.search import Knob, search

SQUARE = {"x": Knob(-2, 2), "y": Knob(-2, 2)}


def bowl(candidates):
    return (candidates["x"] - 1) ** 2 + (candidates["y"] - 1) ** 2


def in_the_unit_circle(candidates):
    return bowl(candidates), np.hypot(candidates["x"], candidates["y"])[:, None]


@pytest.mark.parametrize("budget", [{"generations": 30}, {"population": 4, "generations": 1, "refinements": 60}])
def test_it_finds_the_optimum_on_a_limit(budget):
    best = search(in_the_unit_circle, SQUARE, **budget)[0]
    assert not best.excess and best.cost == pytest.approx((2**0.5 - 1) ** 2, rel=5e-3)


def test_it_finds_a_narrow_optimum_among_decades_and_whole_numbers():
    knobs = {"c": Knob(1, 1e6, logarithmic=True), "n": Knob(0, 5, whole=True)}
    best = search(lambda v: 1 + np.log(v["c"] / 37) ** 2 + abs(v["n"] - 5), knobs, generations=20)[0]
    assert best.values == {"c": pytest.approx(37, rel=0.01), "n": 5}


def test_it_asks_for_whole_generations_once_each_and_repeats_itself():
    asked = []

    def evaluate(candidates):
        asked.append(list(zip(*candidates.values(), strict=True)))
        return bowl(candidates)

    found = search(evaluate, SQUARE, population=20, generations=4, seed=3)
    assert len(asked) == 4 and len(asked[0]) == 20 and len(found) == len(set().union(*asked)) == sum(map(len, asked))
    assert found == search(bowl, SQUARE, population=20, generations=4, seed=3)
    assert found != search(bowl, SQUARE, population=20, generations=4, seed=4)


def test_a_start_is_tried_as_given():
    needle = search(lambda v: np.where(v["x"] == 0.123, 0, np.nan), SQUARE, [{"x": 0.123}])
    assert needle[0].cost == 0 and needle[-1].cost == math.inf


def test_an_impossible_limit_gives_the_nearest_miss():
    best = search(lambda v: (-v["x"], 2 + v["x"][:, None] ** 2), {"x": Knob(-2, 2)})[0]
    assert best.excess == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("knob", [Knob(1000.1, 1000.2), Knob(-3, 7), Knob(1e-9, 1e3, True), Knob(2, 2)])
def test_rounding_keeps_the_range_and_its_resolution(knob):
    values = [knob.value(share) for share in np.linspace(0, 1, 101)]
    assert (values[0], values[-1]) == (knob.low, knob.high) and len(set(values)) == (101 if knob.low < knob.high else 1)
