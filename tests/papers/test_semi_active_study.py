"""The study at its quick size. The policies have hardly trained, so the law's rows and the headline are checked."""

import pytest

import pycosim


@pytest.mark.soak
def test_semi_active():
    study = pycosim.study("semi-active", "out", quick=True)
    cells = study.to_frame().set_index(["table", "row", "column"])["value"].sort_index()
    for case, figure in {"air-sedan": "Cost", "suv": "Cost", "air-sedan, limited": "Weighted acceleration"}.items():
        ratios = cells[case, :, figure].astype(float)
        assert ratios["best-passive"] == 1
        headline = cells["Main figures", f"{case}: {figure.lower()}, as a ratio to valve-switch's, the best law's"]
        assert float(headline["Measured"]) == pytest.approx(ratios["semi-active"] / ratios["valve-switch"], rel=0.01)
    assert float(cells["air-sedan", "valve-switch", "Cost"]) < 1
    # The limit was kept on other roads than these, which last only 16 s in all.
    assert float(cells["air-sedan, limited", "valve-switch", "Dynamic tire load"]) < 1.03
    gains = cells["The tuned laws", :, "Gains"]
    assert gains["air-sedan, limited: best-passive"] == gains["air-sedan: best-passive"] != gains["suv: best-passive"]
    assert gains["air-sedan, limited: valve-switch"] != gains["air-sedan: valve-switch"]


@pytest.mark.soak
def test_the_full_car():
    study = pycosim.study("full-semi-active", "out", quick=True)
    cells = study.to_frame().set_index(["table", "row", "column"])["value"].sort_index()
    ratios = cells["air-full-car", :, "Cost"].astype(float)
    headline = cells["Main figures", "air-full-car: cost, as a ratio to valve-switch's, the best law's", "Measured"]
    assert float(headline) == pytest.approx(ratios["full-semi-active"] / ratios["valve-switch"], rel=0.01)
    # A dwell of 50 ms allows each valve 20 switches in a second.
    assert 0 < float(cells["air-full-car", "valve-switch", "Valve switches [1/s]"]) < 20
    assert "damperCommand[4]" in cells["The tuned laws", "air-full-car: best-passive", "Gains"]
