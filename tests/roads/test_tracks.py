from pathlib import Path

import numpy as np
import pytest
from scipy import signal

import pycosim
from pycosim.roads import parse_road


def tracks(spec, x, width=1.4, duration=10, seed=0, **options):
    made = parse_road(spec, **options).tracks(np.random.default_rng(seed), 20, duration, width)
    return np.array([track(np.array(x, float)) for track in made])


@pytest.mark.parametrize(
    ("grade", "corner", "power", "width"), [("A", 8.5, 3.5, 2.0), ("B", 5.3, 2.2, 1.4), ("G", 0.8, 0.5, 1.4)]
)
def test_two_tracks_have_the_class_spectrum_and_coherence(grade, corner, power, width):
    left, right = tracks(f"iso:{grade},high=4", np.arange(0, 20_000, 0.1), width, duration=1000)
    n, (own_left, own_right, cross) = signal.csd([left, right, left], [left, right, right], 10, nperseg=2**12)
    spectrum = 16e-6 * 4 ** "ABCDEFGH".index(grade) * (n[1:] / 0.1) ** -2
    stated = (1 + (2 * np.pi * n[1:] * width / corner) ** 2) ** -power
    for low in (0.03, 0.1, 0.2, 0.5, 1.5):
        band = (n[1:] > low) & (n[1:] < 2 * low)
        found = [np.mean(density[1:][band] / spectrum[band]) for density in (own_left, own_right, cross)]
        assert found == pytest.approx([1, 1, stated[band].mean()], abs=0.06)
    assert parse_road(f"iso:{grade}").coherence(n[1:], width) == pytest.approx(stated)


@pytest.mark.parametrize("grade", "BE")
def test_both_tracks_start_at_zero_without_a_lasting_cross_fall(grade):
    for seed in range(10):
        both = tracks(f"iso:{grade}", np.arange(0, 256, 0.25), seed=seed)
        assert np.abs(both[:, 0]).max() < 1e-6
        assert np.abs(both.mean(axis=1)).max() < 0.2 * both.std()


def test_a_road_does_not_depend_on_those_made_with_it():
    road, widths = parse_road("iso:C,bumps=20,potholes=20"), [1.4, 0, 1.9]
    together = road.many_tracks([np.random.default_rng(k) for k in range(3)], [20] * 3, 10, widths)
    for k, made in enumerate(together):
        alone = road.tracks(np.random.default_rng(k), 20, 10, widths[k])
        assert [t.coefficients.tolist() for t in made] == [t.coefficients.tolist() for t in alone]


def test_scattered_bumps_cross_the_road_and_each_track_has_its_own_potholes():
    x = np.arange(0, 4000, 0.05)
    plain, bumpy, holed = (tracks(f"iso:B,{more}", x, duration=200) for more in ("", "bumps=20", "potholes=20"))
    assert np.abs(np.diff(bumpy - plain, axis=0)).max() < 1e-6 < 0.03 < (bumpy - plain).max()
    deep = holed - plain < -0.01
    assert np.diff(deep).sum(axis=1) / 2 == pytest.approx([80, 80], rel=0.3)
    assert deep.all(axis=0).sum() < 0.1 * deep[0].sum()


def test_an_obstacle_lies_on_one_side_or_both():
    assert tracks("bump:side=Left", [5.5]).ravel() == pytest.approx([0.05, 0], abs=1e-6)
    assert tracks("pothole:side=right", [5.5]).ravel() == pytest.approx([0, -0.05], abs=1e-6)
    assert tracks("bump", [5.5]).ravel() == pytest.approx([0.05], abs=1e-6)
    assert tracks("bump:side=right", [5.5], width=0).ravel() == pytest.approx([0.05], abs=1e-6)
    with pytest.raises(pycosim.InputError, match="Did you mean 'left'"):
        parse_road("bump:side=lfet")


X = np.arange(0, 20, 0.25)
LEFT, RIGHT = 3 * np.sin(X), 2 * np.cos(2 * X)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ({"left [mm]": LEFT, "right [mm]": RIGHT}, {}),
        ({"Right Elevation (mm)": RIGHT, "IRI left": X, "Left Elevation (mm)": LEFT, "IRI right": X}, {}),
        ({"z_l_mm": LEFT, "z_centre_mm": X, "z_r_mm": RIGHT}, {}),
        ({"RWP": RIGHT, "LWP": LEFT}, {"units": {"height": "mm"}}),
        ({"z1 [mm]": RIGHT, "z2 [cm]": LEFT / 10}, {"columns": {"left": "z2", "right": 2}}),
    ],
)
def test_two_height_columns_are_found_as_people_name_them(table, options):
    road = parse_road({"x [m]": X, **table}, **options)
    assert 1000 * np.array(road.measured(1.4)) == pytest.approx(np.array([LEFT, RIGHT]))
    assert not road.note(1.4) and "left one" in road.note(0)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ({"height [mm]": LEFT, "IRI left": X, "IRI right": X}, {}),
        ({"height [mm]": LEFT, "left [m]": X, "right [m]": X}, {}),
        ({"left [mm]": RIGHT, "right [mm]": LEFT}, {"columns": {"height": "right"}}),
    ],
)
def test_a_single_track_serves_both_sides_and_says_so(table, options):
    road = parse_road({"x [m]": X, **table}, **options)
    assert 1000 * np.array(road.measured(1.4)) == pytest.approx(LEFT[None])
    assert "serves both sides" in road.note(1.4) and not road.note(0)


def test_columns_that_name_no_side_are_not_guessed_and_each_track_is_checked():
    with pytest.raises(pycosim.InputError, match="--column left=NAME"):
        parse_road({"x [m]": X, "z1 [mm]": LEFT, "z2 [mm]": RIGHT})
    with pytest.raises(pycosim.InputError, match="no road does"):
        parse_road({"x [m]": X, "left [mm]": LEFT, "right [mm]": np.where(X == 5, -9999, RIGHT)})


def test_two_tracks_are_written_and_rated_again():
    made = pycosim.road("iso:C", 500, track_width=1.4, out="road.csv")
    assert Path("road.csv").read_text().startswith("distance [m],left [m],right [m]\n")
    again = pycosim.road("road.csv")
    assert [track.iso_class for track in again.tracks.values()] == ["C", "C"]
    assert again.tracks["right"].iri == pytest.approx(made.tracks["right"].iri)
    assert again.iri == pytest.approx((made.tracks["left"].iri + made.tracks["right"].iri) / 2)
    one_sided = pycosim.road("bump:side=right")
    assert one_sided.tracks["left"].iri == 0 < one_sided.tracks["right"].iri
