"""The controller studies at their quick size. The policies have hardly trained, so the designed rows are checked."""

import numpy as np
import pytest

import pycosim
from pycosim.papers import ppo, residual_rl
from pycosim.papers.comparison import headlines, spread
from pycosim.report.page import write_page


def tables(sections, folder):
    """Each table's rows by their first cell, under the title's first words."""
    write_page(folder / "report.html", "Study", "", sections)
    assert all(len(row) == len(section.table[0]) for section in sections for row in section.table)
    return {s.title.partition(":")[0]: {row[0]: row[1:] for row in s.table[1:]} for s in sections}


@pytest.mark.soak
def test_residual_rl(tmp_path):
    found = tables(residual_rl.run(tmp_path, quick=True), tmp_path)
    smooth, rough = found["Table 4"], found["Table 5"]
    # Exact stationary ratios of acceleration and tire deflection. Eight seconds of road come near them.
    assert np.array(smooth["the paper's LQR"])[[0, 4]].astype(float) == pytest.approx((0.869, 2.28), rel=0.15)
    # The paper's own LQR row must be near our ride of that gain, or its figures are misread or on another scale.
    for table in (smooth, rough):
        assert float(table["the paper's LQR, as printed"][0]) == pytest.approx(float(table["the paper's LQR"][0]), 0.15)
    assert float(smooth["preview"][0]) < float(smooth["best LQR"][0]) < float(smooth["the paper's LQR"][0])
    assert float(smooth["best LQR"][4]) == pytest.approx(1.65, rel=0.1)
    assert float(smooth["without the prior"][0]) > float(smooth["best LQR"][0])
    assert found["Table 5 with a tire that can lift off"]["passive"] != rough["passive"]


def test_ppo(tmp_path):
    found = tables(ppo.run(tmp_path, quick=True), tmp_path)
    ride = pycosim.ride("compact", "square", 20, controllers=["passive"], duration=1.5, period=0.002)
    peak = ride.summaries["passive"].peak
    assert float(found["Table 6"]["passive"][0]) == pytest.approx(peak["bodyAcceleration"], rel=0.01)
    assert float(found["Table 8"]["passive"][7]) == pytest.approx(1e3 * peak["travel"], rel=0.01)
    assert float(found["Table 10"]["tuned gain"][0]) < float(found["Table 10"]["passive"][0]) / 2
    assert float(found["Table 6"]["tuned PID"][5]) <= 141
    passive = [float(found["Figure 14"][f"passive, class {grade}"][0]) for grade in "ABCDEF"]
    assert np.divide(passive[1:], passive[:-1]) == pytest.approx(2, rel=0.02)


@pytest.mark.soak
def test_air_ride(tmp_path):
    study = pycosim.study("air-ride", "out", quick=True)
    rows = tables(study.sections, tmp_path)["Unseen roads"]
    assert (
        study.to_frame().set_index(["table", "row", "column"])["value"]["Unseen roads", "lqg", "Cost"] == rows["lqg"][0]
    )
    with pytest.raises(pycosim.InputError, match="another study"):
        pycosim.study("ppo", "out", quick=True)
    costs = {name: float(row[0]) for name, row in rows.items()}
    assert costs["lqg"] < costs["passive"]
    assert np.isfinite([costs["best LQG"], costs["air-ride"]]).all()


def test_a_failed_seed_shows_and_counts():
    assert spread([0.5, np.inf, 0.4]) == "0.500 (0.400 to failed)"
    rows = headlines({"a": [0.5, np.inf, np.inf], "b": [0.5, np.inf, 0.9]}).table
    assert [row[-1].split()[0][:3] for row in rows[1:]] == ["fai", "0.9"]
