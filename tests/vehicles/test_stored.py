"""A vehicle in a folder is the vehicle that was saved there, or is refused."""

import json
from pathlib import Path

import numpy as np
import pytest
from linear_surrogate import surrogate

from pycosim.errors import InputError
from pycosim.vehicles.parts.fitted import load_spring
from pycosim.vehicles.source import open_fmu
from pycosim.vehicles.vehicle import Vehicle

AIR_SPRING, HERE = "Suspension.FMUs.AirSpring", Path()


def coil(x, v):
    return 31e3 * x


def save_as_format_1(spring, observed=()):
    is_kept = spring == AIR_SPRING
    Path("vehicle.fmu").write_bytes(open_fmu("air-sedan")[0].content)
    if is_kept:
        Path("spring.fmu").write_bytes(open_fmu(spring)[0].content)
    files = {
        "vehicle": {"format": 1, "name": "air-sedan", "values": {"bodyMass": 400.0}, "spring": is_kept},
        "run": {"format": 2, "recipe": {"env": {"spring": spring}}},
        "policy": {"observations": dict.fromkeys(observed, 1.0)},
    }
    for name, content in files.items():
        Path(f"{name}.json").write_text(json.dumps(content, default=str))


@pytest.mark.parametrize("spring", [None, AIR_SPRING, surrogate()])
def test_a_saved_vehicle_comes_back_whole(spring):
    car = Vehicle.load("air-sedan-sport", {"bodyMass": 400}, spring)
    car.save(HERE)
    again = Vehicle.load(HERE)
    assert (again.name, again.values, again.signals) == (car.name, car.values, car.signals)
    assert again.linear_model.a == pytest.approx(car.linear_model.a)


@pytest.mark.parametrize(
    "save", [lambda: Vehicle.load("air-sedan", spring=coil).save(HERE), lambda: save_as_format_1(coil)]
)
def test_a_python_spring_must_be_given_again(save):
    save()
    with pytest.raises(InputError, match=r"coil.* as its spring.*spring="):
        Vehicle.load(HERE)
    assert Vehicle.load(HERE, spring=coil).parts == {"spring": coil}


@pytest.mark.parametrize(
    ("spring", "observed", "has_pressure"),
    [(None, (), True), (AIR_SPRING, (), False), (AIR_SPRING, ["pressure"], True)],
)
def test_format_1_opens_with_all_that_its_policy_reads(spring, observed, has_pressure):
    save_as_format_1(spring, observed)
    car = Vehicle.load(HERE)
    assert (bool(car.parts), "pressure" in car.signals) == (bool(spring), has_pressure)
    assert car.rest["tireLoad"] == pytest.approx(443 * 9.80665)


@pytest.mark.parametrize("name", ["vehicle.fmu", "spring/spring.fmu"])
def test_an_exchanged_fmu_is_refused(name):
    Vehicle.load("sedan", spring=AIR_SPRING).save(HERE)
    Path(name).write_bytes(open_fmu("air-sedan")[0].content)
    with pytest.raises(InputError, match=f"{name}' is damaged"):
        Vehicle.load(HERE)


@pytest.mark.parametrize("entry", ["name", "values", "parts", "code", "absent", "checksums"])
def test_a_wrong_type_is_refused_by_name(entry):
    Vehicle.load("sedan").save(HERE)
    path = Path("vehicle.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {entry: 7}))
    with pytest.raises(InputError, match=f"damaged: {entry} is 7"):
        Vehicle.load(HERE)


def test_zeroed_weights_are_refused_and_format_1_needs_no_checksum():
    surrogate().save(HERE)
    weights, settings = Path("surrogate.safetensors"), Path("surrogate.json")
    whole = weights.read_bytes()
    weights.write_bytes(whole[:-120] + bytes(120))
    with pytest.raises(InputError, match="safetensors' is damaged"):
        load_spring(HERE)
    weights.write_bytes(whole)
    stored = json.loads(settings.read_text()) | {"format": 1}
    del stored["checksums"]
    settings.write_text(json.dumps(stored))
    assert load_spring(HERE).network.weights["matrix"].max() == 31e3


def test_the_range_of_the_logs_is_judged_at_the_spring():
    still = np.zeros(4)
    ride = dict.fromkeys(("bodyPosition", "bodyVelocity", "wheelVelocity"), still)
    rides = [ride | {"wheelPosition": np.array([0, 0.01, 0.03, 0])}, ride | {"wheelPosition": still}]
    car = Vehicle.load("air-sedan", spring=surrogate())
    assert "compression for 12.5% of the time." in car.range_warning(rides)
    assert not Vehicle.load(car, {"motionRatio": 0.6}).range_warning(rides)
    assert not Vehicle.load("sedan").range_warning(rides)
