"""How a car's tires touch the road, as users choose it: `point`, or `cams:radius=0.35`."""

from dataclasses import dataclass

import numpy as np

from pycosim.errors import InputError, check_known, check_range
from pycosim.roads.base import option
from pycosim.roads.cams import Cams
from pycosim.tables.choices import Choice
from pycosim.vehicles.ports import describe
from pycosim.vehicles.vehicle import Vehicle

_GRAVITY = 9.81
_SLOW = np.array([0.25, 0.5])  # In rad/s, far below any mode of a car.


@dataclass
class _CamOptions:
    radius: float = option(0.3, "m", 0.02, 3)
    deflection: float | None = option(None, "m", 0, 1)


def parse_contact(contact: str, vehicle: Vehicle) -> Cams | None:
    """None for a tire that touches at a point. The cams' deflection is by default the vehicle's own."""
    choice = Choice.parse(contact)
    check_known("contact", choice.kind, ("point", "cams"))
    if choice.values or (choice.options and choice.kind == "point"):
        raise InputError(f"The contact is '{contact}'. Only cams take options, as in cams:radius=0.3,deflection=20mm.")
    if choice.kind == "point":
        return None
    options = _CamOptions(**choice.settings("contact", _CamOptions))
    deflection = static_deflection(vehicle) if options.deflection is None else options.deflection
    subject = "The tire's static deflection, which cams:radius=R,deflection=D can state,"
    check_range(subject, deflection, 0, options.radius, "m")
    return Cams(options.radius, deflection)


def static_deflection(vehicle: Vehicle) -> float:
    """The mean over the tires. No signal shows it, but a road that accelerates upward at 1 g adds as much again."""
    model, responses = vehicle.linear_model, []
    tires = [model.outputs.index(name) for name in vehicle.ports.of("tireDeflection")]
    for s in 1j * _SLOW:
        road = np.array([{"road": 1, "roadVelocity": s}.get(describe(name).kind, 0) for name in model.inputs])
        states = np.linalg.solve(s * np.eye(len(model.a)) - model.a, model.b @ road)
        responses.append((model.c @ states + model.d @ road)[tires].real.mean())
    return float(_GRAVITY * np.diff(responses)[0] / np.diff(_SLOW**2)[0])
