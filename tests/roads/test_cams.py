import numpy as np
import pytest

import pycosim
from pycosim.roads import parse_road
from pycosim.roads.cams import Cams
from pycosim.vehicles.contact import static_deflection
from pycosim.vehicles.vehicle import Vehicle


def lowered(profile, centres, radius):
    """Lower a cam, as points around its rim, until the first of them touches."""
    angle = np.linspace(0, np.pi, 2001)
    ahead, below = (radius * np.sign(c) * np.abs(c) ** (2 / 1.8) for c in (np.cos(angle), np.sin(angle)))
    places = centres[:, None] + ahead
    return (profile(places % profile.length if getattr(profile, "periodic", False) else places) + below).max(axis=1)


@pytest.mark.parametrize(
    ("spec", "error"),
    [
        ("bump:height=0.02,length=0.05", 3e-4),
        ("pothole:length=0.3,edge=0.02", 3e-4),
        ("bump:length=4,start=3", 1e-4),
        ("sine:wavelength=0.15", 3e-4),
        ("iso:A", 1e-4),
        ("iso:E", 1.5e-3),  # Where a cam changes its point of contact, a corner falls between points 3 cm apart.
        ("square:period=0.5", 2e-3),
    ],
)
def test_cams_against_brute_force(spec, error):
    radius, deflection, x = 0.32, 0.02, np.r_[0, np.linspace(4.5, 5.7, 97)]
    profile = parse_road(spec).profile(np.random.default_rng(0), 20, 1)
    half = 0.8 * radius * (deflection / radius + 0.5 * np.sqrt(deflection / radius))
    expected = (lowered(profile, x - half, radius) + lowered(profile, x + half, radius)) / 2
    assert Cams(radius, deflection).effective(profile)(x) == pytest.approx(expected - expected[0], abs=error)


def test_the_static_deflection_is_the_weight_over_the_tires_stiffness():
    values = {"bodyMass": 400, "wheelMass": 50, "tireStiffness": 2e5, "tireDamping": 300}
    assert static_deflection(Vehicle.load("sedan", values)) == pytest.approx(450 * 9.81 / 2e5, rel=0.01)


def test_a_tire_with_cams_bridges_a_slot():
    point, cams = (
        pycosim.ride(road="pothole:length=0.1", speed=10, duration=1, controllers="passive", contact=contact)
        for contact in ("point", "cams:radius=0.35")
    )
    assert cams.summaries["passive"].peak["road"] < 0.005 < 0.049 < point.summaries["passive"].peak["road"]
    assert "two cams of radius 0.35 m" in " ".join(cams.notes) and "cams" not in " ".join(point.notes)


@pytest.mark.parametrize(
    ("contact", "message"),
    [("cam", "Did you mean 'cams'"), ("point:radius=1", "Only cams"), ("cams:deflection=0.4", "from 0 to 0.3")],
)
def test_a_wrong_contact_is_refused(contact, message):
    with pytest.raises(pycosim.InputError, match=message):
        pycosim.ride(contact=contact)
