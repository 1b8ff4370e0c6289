"""What a ride's tables and plots show, and what they leave out."""

import base64
import dataclasses
import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pycosim
from pycosim.cli.output import print_table
from pycosim.metrics.trace import Trace
from pycosim.report.charts import extremes
from pycosim.report.columns import blocks
from pycosim.report.corners import corner_names
from pycosim.report.histories import spectrum
from pycosim.report.ride import write_ride_report
from pycosim.report.simulation import write_simulation_report
from pycosim.vehicles.ports import Signal
from pycosim.vehicles.source import open_fmu


def figures(report):
    """Each section's Plotly figures, under its id."""
    sections = re.findall(r'(?s)<section id="(.*?)">(.*?)</section>', Path(report).read_text("utf-8"))
    return {key: list(map(json.loads, re.findall('json">(.*?)</script>', text))) for key, text in sections}


def titles(figures):
    return [title["text"] for figure in figures for title in figure["layout"]["annotations"]]


def numbers(array):
    return np.frombuffer(base64.b64decode(array["bdata"]), array["dtype"])


def labels(ride):
    return [row[0] for row in ride.table()]


def test_a_cars_own_output_is_in_the_table_and_the_frame():
    ride = pycosim.ride(controllers="passive", duration=1)
    assert not ride.own_outputs
    ride = dataclasses.replace(ride, own_outputs=[Signal("wheelVelocity", "own", "m/s", shown_unit="m/s")])
    rms = ride["passive"].summary.rms["wheelVelocity"]
    assert float(dict(ride.table())["wheelVelocity, RMS [m/s]"]) == pytest.approx(rms, rel=0.005)
    assert ride.to_frame()["rms.wheelVelocity"].item() == rms


def test_a_plot_is_a_plotly_figure_in_the_units_of_the_report():
    ride = pycosim.ride(controllers=["passive", "skyhook:2000"], duration=1)
    figure = ride.plot("travel", "force")
    assert [trace.name for trace in figure.data] == 2 * list(ride)
    assert numbers(figure.data[1].y).max() == pytest.approx(1e3 * ride["skyhook:2000"].to_frame()["travel"].max())


@pytest.mark.parametrize(
    ("road", "is_sustained"),
    [
        ("iso:B", True),
        ("bump", False),
        ("sweep", False),
        ({"distance": np.arange(1500) / 10, "height": np.random.default_rng(0).normal(0, 1e-3, 1500).cumsum()}, True),
        ({"distance": np.arange(1500) / 10, "height": 0.04 * np.exp(-((np.arange(1500) / 10 - 20) ** 2))}, False),
    ],
)
def test_only_a_sustained_road_has_spectra_and_a_health_zone(road, is_sustained):
    ride = pycosim.ride(road=road, controllers="passive", duration=6, out="ride")
    assert ("Health zone, 8 hours" in labels(ride), "spectra" in figures("ride/report.html")) == (is_sustained,) * 2


def test_a_semi_active_car_shows_its_damper_and_no_force_or_active_optimum():
    def damper(signals):
        return {"damperCommand": 1.0 * (signals["bodyVelocity"] > 0)}

    ride = pycosim.ride("air-sedan", controllers=["passive", damper], duration=1, out="ride")
    found = figures("ride/report.html")
    assert titles(found["over-time"])[2:] == ["Travel [mm]", "Tire load [N]", "Damper command", "Road [mm]"]
    (trade_off,) = found["comfort-against-road-holding"]
    assert {trace["name"] for trace in trade_off["data"]} == set(ride)
    low, high = trade_off["layout"]["yaxis"]["range"]
    assert all(high / 3 < low < summary.rms["bodyAcceleration"] < high for summary in ride.summaries.values())


def test_a_whole_car_has_its_corners_side_by_side_and_no_roll_on_a_symmetric_road():
    ride = pycosim.ride("full-car", "bump", controllers="passive", duration=1, out="ride")
    shown, peaks = titles(figures("ride/report.html")["over-time"]), ride["passive"].summary.peak
    assert shown[:2] == ["Body acceleration [m/s²]", "Pitch acceleration [rad/s²]"]
    assert shown[4:8] == [f"Travel {corner} [mm]" for corner in ("FL", "FR", "RL", "RR")]
    assert not [label for label in (*shown, *labels(ride)) if label.startswith("Roll")]
    header, travel, _ = ride.corner_table()
    assert header[3] == "rear left" and float(travel[3]) == pytest.approx(1e3 * peaks["travel[3]"], rel=0.005)
    assert dict(ride.table())["Travel, peak [mm]"] == max(travel[1:], key=float)


def test_a_car_that_is_loaded_on_one_side_rolls_on_a_single_track_and_the_ranking_shows_it():
    kerb = {"distance": [0, 1, 1.1, 10], "height [mm]": [0, 0, 30, 30]}
    driver = {"payloadMass": 90, "payloadY": 0.4}
    ride = pycosim.ride("full-car", kerb, controllers=["passive", "skyhook:2000"], parameters=driver, out="ride")
    page, roll = Path("ride/report.html").read_text("utf-8"), ride["passive"].summary.peak["rollAcceleration"]
    assert roll > 0.01 and "lacks any roll that two different tracks would add" in page
    result = re.search(r'(?s)<section id="result">.*?</section>', page)[0]
    assert "Roll acceleration, peak" in result and f">{roll:#.3g} <" in result


@pytest.mark.parametrize(("count", "body", "last"), [(2, "pitch", "rear"), (6, "roll", "rear right"), (8, "roll", "8")])
def test_corners_are_named_by_their_place(count, body, last):
    assert corner_names([body, *(f"travel[{k + 1}]" for k in range(count))])[count] == last


@given(st.integers(1, 5000), st.integers(10, 400))
def test_thinning_keeps_the_ends_and_every_lone_peak(size, most):
    values = np.random.default_rng(size).normal(size=size)
    spikes = np.arange(size - 1, -1, -(2 * size // most + 2))
    values[spikes] = 100 * (-1) ** np.arange(len(spikes))
    kept = extremes(values, most)
    assert {0, *spikes} <= {*kept} and len(kept) <= most + 4


def test_a_long_ride_of_ten_stays_small_and_keeps_its_peaks():
    ride = pycosim.ride(controllers="passive", duration=100)
    one = ride["passive"]
    write_ride_report(Path("long.html"), dataclasses.replace(ride, rides=dict.fromkeys("abcdefghij", one)), {})
    assert Path("long.html").stat().st_size < 8e6
    first = figures("long.html")["over-time"][0]["data"][0]
    values, signals = numbers(first["y"]), one.trace.columns()
    assert len(values) < len(signals["time"]) / 5
    assert np.abs(values).max() == pytest.approx(one.summary.peak["bodyAcceleration"], rel=0.002)
    assert numbers(first["x"])[values.argmax()] == pytest.approx(signals["time"][signals["bodyAcceleration"].argmax()])


def test_a_spectrum_has_the_right_level_and_no_false_peak():
    def density(values):
        frequencies, found = spectrum(Trace(0.01, {"x": values[np.arange(6000)[:, None] * 10 + np.arange(11)]}), "x")
        return found[(frequencies > 8) & (frequencies < 40)]

    noise = density(np.random.default_rng(0).normal(size=60_001))
    assert noise.mean() == pytest.approx(2 / 1000, rel=0.05)
    # A sine whose frequency rises evenly spreads its power of 1/2 evenly, here over 50 Hz. The ends of a record
    # count for less, which lifts its middle by a tenth.
    swept = density(np.sin(np.pi * 50 / 60 * (np.arange(60_001) / 1000) ** 2))
    assert swept == pytest.approx(swept.mean(), rel=0.02) and swept.mean() == pytest.approx(0.5 / 50, rel=0.15)


def test_ten_controllers_fit_a_terminal_with_every_figure_whole(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    ride = pycosim.ride(controllers=[f"gain:0.000000000000000000000000000001,{k}00,0,0" for k in range(10)], duration=5)
    for table in (ride.ranking(), ride.table(short=True)):
        print_table(table)
        printed = capsys.readouterr().out
        assert max(map(len, printed.splitlines())) <= 80
        assert all(cell in printed for row in table[1:] for cell in row[1:] if cell[:1].isdigit())
        assert all(f"#{k}:gain" in printed for k in range(1, 11))


def test_rows_are_numbered_where_their_labels_are_too_wide_to_repeat():
    rows = [[f"{column}{row}".ljust(18, "x") for column in "abcdef"] for row in range(3)]
    first, second = blocks(rows, 80, range(4))
    assert [row[0] for row in second.rows] == ["#", "1", "2"]
    assert [one[1:] + other[1:] for one, other in zip(first.rows, second.rows, strict=True)] == rows


def test_a_simulation_draws_whole_numbers_as_steps_and_small_changes_exactly():
    variables = dict(open_fmu("air-sedan")[0].variables)
    variables["gear"] = dataclasses.replace(variables["travel"], kind="Integer", unit="", is_continuous=False)
    time = 1e9 + np.arange(5) / 1000
    result = {"time": time, "gear": np.array([1, 1, 2, 3, 1234567]), "pressure": 3e5 + time % 1, "travel": 0 * time}
    write_simulation_report(Path("out.html"), "car", result, variables, {})
    found = figures("out.html")["over-time"]
    gear, pressure = found[0]["data"]
    assert titles(found) == ["gear", "pressure [Pa]"] and ">1234567<" in Path("out.html").read_text("utf-8")
    assert (gear["line"]["shape"], pressure["line"].get("shape")) == ("hv", None)
    assert (numbers(pressure["x"]) == time).all() and (numbers(pressure["y"]) == result["pressure"]).all()
