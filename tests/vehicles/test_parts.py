"""Parts from outside, at any corner, and parts that are redeclared in Modelica."""

import re
from pathlib import Path

import numpy as np
import pytest
import truth
from linear_surrogate import surrogate

import pycosim
from pycosim.compiler import Model, cached_fmu, omc
from pycosim.errors import InputError
from pycosim.numerics.curves import Polyline
from pycosim.vehicles.vehicle import Vehicle

CARS = Path(__file__).with_name("Cars.mo")
AIR_SPRING = "Suspension.FMUs.AirSpring"


def built(name):
    return cached_fmu(Model.of(f"Cars.{name}", [CARS]))


def over_a_kerb(car):
    """Each wheel meets its own height."""
    with car.batch(1, 0.01, 100) as batch:
        for k, road in enumerate(car.ports.roads):
            batch.drive(0, road, Polyline(np.array([0, 0.05]), np.array([0, 0.04 - 0.03 * k])))
        record = batch.record(100)[0]
        batch.raise_failure()
        return {name: record[:, column] for name, column in batch.column.items()}


def difference(one, other):
    return max(truth.error(one[name], values) for name, values in other.items() if name in one and values.any())


def coil(x, v):
    return 24e3 * x


def test_the_table_knows_a_car_with_three_corners():
    ports = Vehicle.load(built("Tripod")).ports
    assert ports.corners == (1, 2, 3) and ports.commands == ports.forces == ("force[1]", "force[2]", "force[3]")
    assert ports.driven == dict.fromkeys(["road[1]", "road[2]", "road[3]"])
    assert ports.of("pitchRate", "tireLoad", "travel") == ("pitchRate", "travel[1]", "travel[2]", "travel[3]")


def test_an_input_that_nothing_drives_is_named_once(caplog):
    car = Vehicle.load(built("Tripod"))
    over_a_kerb(Vehicle.load(car, {"crosswind": 0}))
    assert not caplog.messages
    over_a_kerb(car), over_a_kerb(Vehicle.load(car))
    assert ["crosswind stays at 0" in message for message in caplog.messages] == [True]
    assert not Vehicle.load("air-sedan").undriven_warning


@pytest.mark.parametrize("key", ["spring", "spring[2]"])
def test_a_part_at_any_corner_feels_heave_pitch_and_roll(key):
    """The part brings a second damper, so that its velocity counts too."""
    car = Vehicle.load(built("Tripod"), {"crosswind": 0})
    corners = [1, 2, 3] if key == "spring" else [2]
    doubled = Vehicle.load(car, {f"corner[{k}].damping": 2000 for k in corners})
    mounted = Vehicle.load(car, parts={key: lambda x, v: 24e3 * x + 1000 * v})
    assert difference(over_a_kerb(mounted), over_a_kerb(doubled)) < 1e-3 < difference(*map(over_a_kerb, (car, doubled)))


def test_a_surrogate_serves_every_corner():
    car = Vehicle.load(built("Tripod"), {"crosswind": 0})
    stiffer = Vehicle.load(car, spring=lambda x, v: 31e3 * x)
    assert difference(over_a_kerb(Vehicle.load(car, spring=surrogate())), over_a_kerb(stiffer)) < 1e-4


def test_each_air_spring_carries_its_own_corner():
    car = Vehicle.load(built("Tripod"), {"crosswind": 0}, AIR_SPRING, {"spring[3]": coil})
    with car.open_batch(1, 0.5, ()) as batch:
        assert np.abs(batch.record(1)).max() < 1e-6
    with pytest.raises(InputError, match=r"Unknown part 'spring\[4\]'"):
        Vehicle.load(car, parts={"spring[4]": coil})


@pytest.mark.parametrize("spring", [coil, AIR_SPRING])
def test_the_idle_springs_pressure_is_no_signal(spring):
    assert set(Vehicle.load("air-sedan").signals) - set(Vehicle.load("air-sedan", spring=spring).signals) == {
        "pressure"
    }


@pytest.mark.parametrize(("mass", "preload"), [(365, 3580), (365, -100), (2.5, 24.5)])
def test_a_function_that_gives_the_total_force_is_refused(mass, preload):
    with pytest.raises(InputError, match="N at rest, but must give 0"):
        pycosim.ride(spring=lambda x, v: preload + 24e3 * x, parameters={"bodyMass": mass})
    assert Vehicle.load("sedan", spring=lambda x, v: 5 + 24e3 * x).parts


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": 3}, "neither the name of a preset"),
        ({"values": ["bodyMass"]}, "values is"),
        ({"spring": 24e3}, "must be a function"),
        ({"engine": "fum"}, "Did you mean 'fmu'"),
        ({"sprung": coil}, "Did you mean 'spring'"),
        ({"values": {"externalSpring": True}}, "with no spring"),
        ({"values": {"road": 0.1}}, "cannot be set"),
    ],
)
def test_wrong_arguments_get_our_errors(arguments, message):
    with pytest.raises(InputError, match=message):
        Vehicle.load(**{"source": "sedan"} | arguments)


def test_spring_damper_and_tire_can_be_redeclared(tmp_path):
    checks = [f"checkModel(Cars.{name})" for name in ("Redeclared", "RedeclaredAir")]
    for reply in omc.run(Model.of("Cars", [CARS]), checks, tmp_path):
        equations, variables = re.search(r"has (\d+) equation\(s\) and (\d+) variable", reply).groups()
        assert equations == variables


@pytest.mark.soak
@pytest.mark.parametrize(
    ("name", "spring"),
    [
        ("Redeclared", lambda x, v: 24e3 * x + 3e6 * x**3),
        ("RedeclaredAir", lambda x, v: 365 * 9.80665 * ((1 - x / 0.2) ** -1.4 - 1)),
    ],
)
def test_a_redeclared_spring_acts_and_gives_way_to_one_from_outside(name, spring):
    own = over_a_kerb(Vehicle.load(built(name)))
    assert difference(over_a_kerb(Vehicle.load(built(name), spring=spring)), own) < 1e-3
    assert own["tireLoad"] == pytest.approx(408 * 9.80665 - 9e4 * own["tireDeflection"])


@pytest.mark.soak
def test_a_spring_fmu_hears_of_accepted_steps():
    """Its delay keeps a history only if it does."""
    car, period = Vehicle.load("sedan", {"tireLiftOff": False}, built("LateSpring")), 0.01
    s = over_a_kerb(car)
    late = np.r_[np.zeros(round(0.03 / period)), s["travel"]][: len(s["travel"])]
    force = -18000 * s["travel"] - 6000 * late - 1000 * (s["bodyVelocity"] - s["wheelVelocity"])
    assert truth.error(365 * s["bodyAcceleration"], force) < 1e-3
