from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline

import pycosim
from pycosim.rigs.logs import Reading, read_logs
from pycosim.rigs.motion import smoothed

TIME = np.arange(1500) / 500
X = 0.02 * np.sin(2 * np.pi * TIME)
V = 0.04 * np.pi * np.cos(2 * np.pi * TIME)
GAUGE = 3e5 + 2.5e6 * X
FORCE = 0.012 * GAUGE + 100 * V


def write(name="log.csv", **columns):
    pd.DataFrame({"Time (s)": TIME} | {key.replace("_", " "): value for key, value in columns.items()}).to_csv(
        name, index=False
    )
    return name


def read(*files, **reading):
    return read_logs(files, Reading(**reading))[0]


@given(
    st.sampled_from([1, -1]), st.sampled_from([1, -1]), st.sampled_from([None, 0, 101_325]), st.sampled_from([0, 150])
)
def test_signs_units_and_zeros_are_worked_out(x_sign, force_sign, atmosphere, offset):
    columns = {"Displacement_mm": offset + x_sign * 1e3 * X, "Force_kN": force_sign * FORCE / 1e3}
    columns |= {} if atmosphere is None else {"Pressure_bar": (GAUGE + atmosphere) / 1e5}
    (log,) = read(write(**columns))
    assert log["compression"] == pytest.approx(X, abs=2e-5)
    assert log["velocity"] == pytest.approx(V, abs=2e-3)
    assert log["force"] == pytest.approx(FORCE)
    assert log.given(initialPressure=0)["initialPressure"][0] == pytest.approx(3e5 * (atmosphere is not None), rel=1e-3)


def test_with_no_pressure_the_static_load_tells_runs_apart():
    files = [write(f"{scale}.csv", compression=X, force=scale * FORCE) for scale in (1, 2)]
    assert [log["initialPressure"][0] for log in read(*files)] == pytest.approx([3.6e5, 7.2e5], rel=1e-3)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"compression": 1e3 * X, "force": FORCE}, "--unit compression=mm"),
        ({"compression": X, "force": FORCE / 1e3}, "--unit force=kN"),
        ({"compression": X, "force": FORCE, "pressure": GAUGE / 1e5}, "--unit pressure=bar"),
        ({"compression": X, "force": FORCE - 3600, "pressure": GAUGE}, "--pressure gauge"),
        ({"displacement": X, "force": 100 * np.sin(31 * TIME)}, "--sign compression=-1"),
        ({"compression": X, "force": FORCE, "valve": 12 + 0 * X}, "0 for shut"),
        ({"compression": 0 * X, "force": FORCE}, "Nothing moves"),
        ({"compression": X, "force": FORCE, "pressure": GAUGE / 50}, "--unit pressure"),
        ({"compression": X, "force": FORCE, "valve_current": 0.6 + 0 * X}, "--column valve=none"),
    ],
)
def test_what_cannot_be_worked_out_is_asked_for(columns, message):
    with pytest.raises(pycosim.InputError, match=message):
        read(write(**columns))


@given(st.integers(0, 100), st.floats(0.4, 5))
def test_velocity_from_a_noisy_displacement_does_not_lag(seed, frequency):
    phase = 2 * np.pi * frequency * np.arange(5000) / 500
    velocity = smoothed(0.02 * np.sin(phase) + np.random.default_rng(seed).normal(0, 2e-5, 5000), 1 / 500)[1]
    truth, inner = 0.04 * np.pi * frequency * np.cos(phase), slice(250, -250)
    assert np.std((velocity - truth)[inner]) < 0.01 * truth.std()
    (_, quadrature), *_ = np.linalg.lstsq(np.column_stack([np.cos(phase), np.sin(phase)])[inner], velocity[inner])
    assert abs(quadrature) < 1e-3 * truth.max()


@pytest.mark.parametrize("noise", [0, 1e-5])
def test_the_velocity_is_that_of_a_spline_through_the_smoothed_motion(noise):
    motion, velocity = smoothed(X + np.random.default_rng(0).normal(0, noise, len(X)), TIME[1])
    assert velocity == pytest.approx(CubicSpline(TIME, motion)(TIME, 1), abs=1e-12)
    assert np.std(motion - X) < 1e-6 + noise / 3


def test_milliseconds_are_not_read_as_seconds():
    pd.DataFrame({"time": 1e3 * TIME, "compression": X, "force": FORCE}).to_csv("log.csv", index=False)
    with pytest.raises(pycosim.InputError, match="--unit time=ms"):
        read("log.csv")
    assert read("log.csv", units={"time": "ms"})[0].step == pytest.approx(0.002)


def test_a_test_sheet_supplies_what_the_logs_lack():
    files = [write(name, compression=X, force=FORCE) for name in ("a.csv", "B.csv")]
    rows = ["File;Initial pressure [bar];Valve;Height [mm];Start [s];End [s]", "b;2,5;Shut;-20;1;2", "A.CSV;3;open;;;"]
    Path("sheet.csv").write_text("\n".join(rows))
    a, b = read(*files, sheet="sheet.csv")
    assert [a[name][0] for name in ("initialPressure", "valve")] == [3e5, 1] and len(a) == 1500
    assert [b[name][0] for name in ("initialPressure", "valve", "height")] == pytest.approx([2.5e5, 0, -0.02])
    assert b["time"][[0, -1]] == pytest.approx([1, 2])
    with pytest.raises(pycosim.InputError, match="has no row"):
        read(write("c.csv", compression=X, force=FORCE), sheet="sheet.csv")
