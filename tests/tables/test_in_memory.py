from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from pycosim import InputError
from pycosim.tables.reader import TIME, VALVE, Role, read
from pycosim.tables.results import Result, TimeSeries

ROLES = [TIME, Role("force", "N", ("force", "load")), VALVE]
TIMES, FORCES = np.arange(4) / 4, np.array([1.0, 2, 4, 8])


@pytest.mark.parametrize(
    "table",
    [
        {"time": TIMES, "force": FORCES.tolist()},
        {"Load (kN)": FORCES / 1e3, "t_ms": TIMES * 1e3, "note": list("abcd")},
        pd.DataFrame({"time": TIMES, "force": FORCES}, index=[9, 9, 3, 1]).convert_dtypes(),
        pd.DataFrame({"force": FORCES}, index=pd.Index(TIMES, name="time")),
        pd.Series(FORCES, pd.date_range("2020-01-01", periods=4, freq="250ms", tz="UTC"), name="force"),
        pd.DataFrame({"time": pd.to_timedelta(TIMES, "s"), "force": FORCES.astype(str), "valve": ["open", "shut"] * 2}),
    ],
)
def test_a_table_in_memory_reads_as_its_file_would(table):
    found = read(table, ROLES)
    np.testing.assert_allclose([found["time"], found["force"]], [TIMES, FORCES], rtol=1e-14)


def test_a_number_chooses_a_place_and_text_a_name():
    table = {"time": TIMES, "1": FORCES, "2": -FORCES}
    assert [read(table, ROLES, {"force": choice})["force"][0] for choice in (2, "2")] == [1, -1]


def test_unnamed_columns_go_by_their_order():
    assert read(pd.DataFrame(np.c_[TIMES, FORCES]), ROLES[:2])["force"].tolist() == FORCES.tolist()


@pytest.mark.parametrize(
    ("force", "message"),
    [([1, 2], "one length"), (3, "for each row"), ([1, np.nan, 3, 4], "line 2"), ([1, [2], 3, 4], "not an array")],
)
def test_a_faulty_column_is_refused(force, message):
    with pytest.raises(InputError, match=message):
        read({"time": TIMES, "force": force}, ROLES)


def test_a_result_is_short_and_keeps_text_as_text():
    @dataclass(frozen=True)
    class Rating(Result):
        name: str
        cost: float
        samples: np.ndarray

    rating = Rating("<script>", 1 / 3, np.zeros(1000))
    assert repr(rating) == "Rating(name='<script>', cost=0.3333)"
    assert rating.to_frame().to_dict("records") == [{"name": "<script>", "cost": 1 / 3}]
    series = TimeSeries({"time": TIMES, "<script>": FORCES})
    assert repr(series) == "TimeSeries(4 rows of time, <script>)" and series.to_frame().shape == (4, 2)
    assert "<script>" not in rating._repr_html_() + series._repr_html_()
