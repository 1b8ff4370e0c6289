"""The table of signals, and the tire that leaves the road."""

import pytest

import pycosim
from pycosim.errors import InputError
from pycosim.vehicles.ports import derivative_of, describe, road_ahead
from pycosim.vehicles.presets import PRESETS
from pycosim.vehicles.vehicle import Vehicle


@pytest.mark.parametrize(
    ("name", "kind", "corner", "unit", "label"),
    [
        ("tireDeflection", "tireDeflection", None, "m", "Tire deflection"),
        ("force[3]", "force", 3, "N", "Force 3"),
        ("pitchRate", "pitchRate", None, "rad/s", "Pitch rate"),
        ("roadAhead50ms[2]", "roadAhead", 2, "m", "roadAhead50ms[2]"),
        ("pitch[1]", "pitch[1]", None, "", "pitch[1]"),
        ("seat.a", "seat.a", None, "", "seat.a"),
    ],
)
def test_a_name_gives_its_kind_and_corner(name, kind, corner, unit, label):
    signal = describe(name)
    assert (signal.kind, signal.corner, signal.unit, signal.label) == (kind, corner, unit, label)


def test_related_names_keep_their_corner():
    assert derivative_of("road[2]") == "roadVelocity[2]" and derivative_of("force") is None
    assert describe(road_ahead(0.0125, 2)).ahead == pytest.approx(0.0125)


def test_the_table_follows_the_fmu_and_its_values():
    car = Vehicle.load("air-sedan-sport", {"bodyMass": 400})
    ports = car.ports
    assert ports.commands == ("force", "valve", "damperCommand") and ports.driven == {"road": "roadVelocity"}
    assert [ports[name].rest for name in ports.commands] == [car.rest[name] for name in ports.commands] == [0, 0, 0.5]
    assert car.rest["tireLoad"] == pytest.approx(443 * 9.80665)
    assert all(car.rest[name] == pytest.approx(0, abs=1e-9) for name in ports.outputs if ports[name].rest == 0)
    with pytest.raises(InputError, match="Did you mean 'travel'"):
        ports["travle"]


@pytest.mark.parametrize("preset", [pytest.param(p, marks=[pytest.mark.soak] * (p == "air-full-car")) for p in PRESETS])
def test_no_tire_pulls_on_the_road(preset):
    ports = Vehicle.load(preset).ports
    kerb = {"time": [0, 0.01], ports.roads[-1]: [0, -0.3]}
    assert pycosim.simulate(preset, 0.05, 0.005, kerb)[ports.of("tireLoad")[-1]].min() == pytest.approx(0, abs=1e-6)


def test_the_sedan_flies_over_a_pothole_and_a_bump():
    """A tire that pulls gives 2.00 and 8.3 mm."""
    pothole, bump = (pycosim.ride("sedan", road, controllers=["passive"], duration=2) for road in ("pothole", "bump"))
    assert pothole.summaries["passive"].comfort.aw == pytest.approx(1.54, abs=0.01)
    assert bump.summaries["passive"].rms["travel"] == pytest.approx(0.0128, abs=1e-4)
    assert not pothole.warnings and not bump.warnings
