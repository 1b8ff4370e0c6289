"""Model predictive control, against the LQR that it corrects."""

import numpy as np
import pytest

import pycosim
from pycosim.errors import InputError


def over_a_bump(*controllers, vehicle="sedan", **options):
    return pycosim.ride(vehicle, "bump", controllers=controllers, duration=1.5, **options).values()


@pytest.mark.parametrize("options", [{}, {"vehicle": "air-sedan", "delay": "15ms"}])
def test_with_no_active_limit_it_is_the_lqr(options):
    lqr, mpc = over_a_bump("lqr", "mpc:peak.travel=0.3", **options)
    assert lqr.summary.peak["force"] > 100
    np.testing.assert_allclose(mpc.trace.signals["force"], lqr.trace.signals["force"], atol=1e-3)


def test_it_keeps_a_travel_limit_that_a_clipped_lqr_breaks(caplog):
    laws = "lqr", "mpc:peak.travel=56mm", "mpc:ahead=0.2", "mpc:ahead=0.2,peak.travel=38mm"
    lqr, mpc, free, seeing = (ride.summary.peak for ride in over_a_bump(*laws, force_limit=2500))
    assert mpc["travel"] < 0.056 < lqr["travel"] and seeing["travel"] < 0.038 < free["travel"]
    assert not caplog.messages


def test_a_limit_beyond_the_force_is_named(caplog):
    (mpc,) = over_a_bump("mpc:peak.travel=20mm,peak.force=500N,horizon=0.1")
    assert mpc.summary.peak["force"] == pytest.approx(500) and "cannot always keep peak.travel" in caplog.text


def test_what_it_cannot_do_is_refused(tmp_path):
    with pytest.raises(InputError, match="limits on peaks"):
        over_a_bump("mpc:rms.travel=5mm")
    with pytest.raises(InputError, match="quadratic program"):
        pycosim.export("mpc", "c", tmp_path / "law")
