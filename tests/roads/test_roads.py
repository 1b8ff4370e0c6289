from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import pycosim
from pycosim.roads import parse_road, roughness


def heights(spec, x, speed=20, duration=10, seed=0):
    return parse_road(spec).profile(np.random.default_rng(seed), speed, duration)(np.array(x, float))


@pytest.mark.parametrize(
    ("spec", "spectrum"),
    [("iso:C", lambda n: 256e-6 * (n / 0.1) ** -2), ("filtered:B", lambda n: 2 * 64e-6 / (1 + (n / 0.1) ** 2))],
)
def test_random_roads_have_their_spectrum(spec, spectrum):
    n, density = signal.welch(heights(spec, np.arange(0, 20_000, 0.02), duration=1000), 50, nperseg=2**15)
    for low in (0.03, 0.1, 1, 4.5):
        band = (n > low) & (n < 2 * low)
        assert np.mean(density[band] / spectrum(n[band])) == pytest.approx(1, abs=0.05)


@given(st.sampled_from("ABCDEFGH"), st.integers(0, 2**32))
def test_a_random_road_starts_at_zero_and_rates_as_its_class(grade, seed):
    level = 16e-6 * 4 ** "ABCDEFGH".index(grade)
    result = pycosim.road(f"iso:{grade}", length=1000, seed=seed)
    assert (result.iso_class, result.gd_n0) == (grade, pytest.approx(level, rel=0.1))
    assert abs(heights(f"iso:{grade}", [0], seed=seed)[0]) < 1e-6


def test_shapes():
    assert heights("bump:height=40mm,length=2,start=1", [0, 1.5, 2, 3.2, 99]) == pytest.approx(
        [0, 0.02, 0.04, 0, 0], abs=1e-6
    )
    assert heights("pothole", [4.9, 5.075, 5.5, 6.1]) == pytest.approx([0, -0.025, -0.05, 0], abs=1e-6)
    assert heights("square", 20 * np.array([0.74, 0.76, 1.49, 1.51, 9.9])).tolist() == [0, 0.08, 0.08, 0, 0.08]
    assert heights("sine:wavelength=8", [2, 806]) == pytest.approx([0.01, -0.01], abs=1e-6)
    time = np.linspace(0, 10, 100_001)
    sweep = signal.chirp(time, 0.5, 10, 20, "logarithmic", phi=-90)
    assert heights("sweep", 20 * time)[100:] == pytest.approx(0.005 * sweep[100:], abs=1e-5)


def test_iri_of_a_measured_road(data):
    path = data / "roads" / "sroubek_profile_1.txt"
    result = pycosim.road(path)
    assert (result.iri, result.length) == (pytest.approx(3.3355, abs=1e-4), 544)
    segments = roughness.rectified_slope(parse_road(path).heights[2:], 0.25)[:2000].reshape(5, -1).mean(axis=1)
    assert segments == pytest.approx([3.2898, 2.4396, 3.5671, 4.0826, 2.7246], abs=2e-4)


def test_iri_of_the_world_banks_triangle(data):
    path = data / "tables" / "iri_worldbank_triangle.csv"
    distance, _, running = np.loadtxt(path, delimiter=",", skiprows=1).T
    motion = np.cumsum(roughness.rectified_slope(parse_road(path).heights, 0.25)) * 0.25
    assert motion / distance[1:] == pytest.approx(running[1:], abs=1e-4)


@pytest.mark.parametrize("spacing", [0.025, 0.25])
def test_iri_of_a_sine_is_the_reference_cars_gain(spacing):
    s, x = 2j * np.pi * 22.222 / 10, np.arange(0, 2000, spacing)
    link = 63.3 + 6 * s
    body, wheel = np.linalg.solve([[s**2 + link, -link], [-link, 0.15 * s**2 + link + 653]], [0, 653])
    assert roughness.iri(0.002 * np.sin(2 * np.pi * x / 10), spacing) == pytest.approx(
        abs(body - wheel) * 0.8, rel=0.01
    )


@pytest.mark.parametrize(("spacing", "samples"), [(0.1, 3), (np.nextafter(0.1, 1), 3), (0.25 / 4.5, 5), (0.125, 2)])
def test_the_iri_filter_rounds_halves_up(spacing, samples):
    """A moving average over n samples removes a wave that is n samples long."""
    wave = np.tile(0.01 * np.cos(2 * np.pi * np.arange(samples) / samples), 20_000 // samples)
    kept = np.tile(0.01 * np.cos(2 * np.pi * np.arange(samples + 1) / (samples + 1)), 20_000 // samples)
    assert roughness.rectified_slope(wave, spacing)[-100:].max() < 1e-6 < roughness.iri(kept, spacing)


def test_a_short_profile_has_no_class():
    short, long = (pycosim.road("iso:C", length) for length in (20, 91))
    assert (short.iso_class, short.gd_n0, long.iso_class) == (None, None, "C")
    assert short.iri > 0 and "iso_class=None" in repr(short)


def test_a_road_is_written_again_but_not_over_a_users_file():
    for seed in (0, 1):
        written = pycosim.road("iso:C", 200, seed=seed, out="road.csv")
    assert pycosim.road(pd.read_csv("road.csv")).to_frame()["iri"][0] == pytest.approx(written.iri)
    Path("log.csv").write_text("mine")
    with pytest.raises(pycosim.InputError, match="--overwrite"):
        pycosim.road("iso:C", out="log.csv")
    assert Path("log.csv").read_text() == "mine"
    pycosim.road("iso:C", 200, seed=1, out="log.csv", overwrite=True)
    assert [path.read_bytes() for path in Path().iterdir()] == [Path("road.csv").read_bytes()] * 2


def write_crg(rows, step=1.0):
    header = [
        *("$CT", "A test surface", "$", "$ROAD_CRG", f"REFERENCE_LINE_INCREMENT = {step}"),
        *("LONG_SECTION_V_RIGHT = -1", "LONG_SECTION_V_LEFT = 1", "LONG_SECTION_V_INCREMENT = 1", "$"),
        *("$KD_Definition", "#:LRFI", *(f"D:long section {k},m" for k in (1, 2, 3)), "$", "$" * 72),
    ]
    Path("a.crg").write_text("\n".join([*header, *("".join(f"{z:10.3e}" for z in row) for row in rows), ""]))
    return "a.crg"


def test_a_surface_gives_the_tracks_at_the_cars_width():
    along = np.arange(20)[:, None] % 3
    road = parse_road(write_crg(0.001 * along * np.array([0, 1, 2])) + ":offset=0.2")  # Higher to the left.
    assert np.array(road.measured(1.4)) == pytest.approx(0.001 * along.T * [[1.9], [0.5]], abs=1e-7)
    assert len(road.measured(2.5)) == 1 and "only 2 m wide" in road.note(2.5)
    with pytest.raises(pycosim.InputError, match=r"for wheels 1\.8 m apart"):
        road.measured(1.8)


@pytest.mark.parametrize("place", [(0, 1), (7, 1), (19, 1), (0, 0), (7, 2)])
@pytest.mark.parametrize("height", [1e30, -9999])
def test_a_surface_with_an_impossible_height_is_damaged(place, height):
    rows = np.arange(60).reshape(20, 3) / 1000
    assert np.diff(parse_road(write_crg(rows)).heights) == pytest.approx(0.003, abs=1e-6)
    rows[place] = height
    with pytest.raises(pycosim.InputError, match="damaged"):
        parse_road(write_crg(rows))


def test_a_loggers_code_for_no_reading_is_no_height():
    with pytest.raises(pycosim.InputError, match=r"line 3: the height goes from 0 to -9\.999 m"):
        parse_road({"x [m]": [0, 1, 2, 3], "z [mm]": [0, 0, -9999, 0]})


def test_opencrg(data):
    road = parse_road(data / "roads" / "belgian_block.crg")
    assert (road.extent, road.heights.std(), np.ptp(road.heights)) == pytest.approx((10, 0.02617, 0.10475), abs=1e-5)
    left = parse_road(f"{data}/roads/handmade_straight.crg:offset=1").heights
    assert (left - left[0])[[3, 7, 15]] == pytest.approx([0.0111111, 0.0222222, -0.0222222], abs=1e-6)


def test_height_and_grade_do_not_shake_the_car():
    x = np.arange(0, 300, 0.1)
    rough = heights("iso:B", x)
    for name, z in {"level": rough, "hill": rough + 583 + 0.08 * x, "smooth": 583 + 0.08 * x}.items():
        np.savetxt(f"{name}.csv", np.c_[x + 478, z], delimiter=",", header="x [m],z [m]", comments="")
    level, hill, smooth = (
        pycosim.ride(road=f"{n}.csv", controllers=["passive"]).summaries["passive"] for n in ("level", "hill", "smooth")
    )
    assert hill.peak == pytest.approx(level.peak, rel=1e-5)
    assert level.rms["bodyAcceleration"] == pytest.approx(0.785, rel=0.1)
    assert smooth.peak["bodyAcceleration"] < 1e-6


def test_a_profile_typed_as_a_few_points_keeps_its_corners():
    Path("kerb.csv").write_text("x [m],z [mm]\n0,0\n4,0\n4.2,50\n5,50\n5.2,0\n10,0\n")
    assert heights("kerb.csv", [2, 4.1, 4.6, 7]) == pytest.approx([0, 0.025, 0.05, 0], abs=1e-4)


def test_unlabelled_millimetres_are_not_read_as_metres():
    x = np.arange(0, 200, 0.25)
    np.savetxt("road.txt", np.c_[x, 1000 * heights("iso:A", x)])
    with pytest.raises(pycosim.InputError, match="--unit height=mm"):
        pycosim.road("road.txt")
    assert pycosim.road("road.txt", units={"height": "mm"}).iso_class == "A"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("iso:Z", "road class"),
        ("bumb", "Did you mean 'bump'"),
        ("bump:heigth=1", "'height'"),
        ("bump:height=50", "from -1 to 1"),
        ("no.csv", "no file"),
        ("iso:B,C", "NAME=VALUE"),
        ("a.crg:ofset=1", "no file"),
    ],
)
def test_a_wrong_road_is_refused(spec, message):
    with pytest.raises(pycosim.InputError, match=message):
        parse_road(spec)


def test_bumps_and_potholes_lie_on_the_same_road_at_their_rate_and_size():
    x = np.arange(0, 20_000, 0.02)
    plain, rough = (
        parse_road(road).profile(np.random.default_rng(1), 20, 1000)(x)
        for road in ("iso:B", "iso:B,bumps=10,potholes=5")
    )
    added = rough - plain
    bumps, potholes = (np.sum(np.diff((sign * added > 0.01).astype(int)) == 1) for sign in (1, -1))
    assert (bumps, potholes) == pytest.approx((200, 100), rel=0.2)
    assert np.median(added[added < -0.019]) == pytest.approx(-0.036, abs=0.006)
    assert np.mean(np.abs(added) < 1e-7) == pytest.approx(1 - (10 * 1.75 + 5 * 0.65) / 1000, abs=0.005)
