"""Controllers by name, as users type them."""

import math
import os
from collections.abc import Mapping
from pathlib import Path

from pycosim.control import design
from pycosim.control.controller import Controller, LinearController
from pycosim.control.cost import WEIGHTS, checked_weights
from pycosim.control.policy import SETTINGS_FILE, Policy
from pycosim.errors import InputError, check_known
from pycosim.files import PathLike
from pycosim.roads import Road
from pycosim.tables.units import quantity
from pycosim.vehicles.signals import STATES
from pycosim.vehicles.vehicle import Vehicle

_CLASSICAL = ("passive", "skyhook", "lqr", "gain")


def is_run(spec: PathLike) -> bool:
    """A classical controller's name wins over a folder of that name, which `./lqr` reaches."""
    return os.fspath(spec).lower() not in _CLASSICAL and os.path.isfile(Path(spec) / SETTINGS_FILE)  # noqa: PTH113


def make_controller(
    spec: PathLike, vehicle: Vehicle, period: float, road: Road, speed: float, weights: Mapping[str, float] = WEIGHTS
) -> Controller:
    """`passive`, `skyhook`, `skyhook:C`, `lqr`, `lqr:SIGNAL=WEIGHT,...`, `gain:K1,K2,K3,K4`, or a run's folder."""
    if is_run(spec):
        return Policy.load(Path(spec))
    text = os.fspath(spec)
    name, _, options = (part.strip() for part in text.partition(":"))
    kind, items = name.lower(), [item.strip() for item in options.split(",") if item.strip()]
    if kind not in _CLASSICAL and (Path(text).exists() or len(Path(name).parts) > 1):
        raise InputError(f"'{text}' is not the folder of a finished training run. Give the --out of pycosim train.")
    check_known("controller", kind, _CLASSICAL)

    if kind in ("passive", "gain") or (kind == "skyhook" and items and "=" not in options):
        signals = {"passive": (), "skyhook": ("bodyVelocity",), "gain": STATES}[kind]
        if len(items) != len(signals):
            wanted = f"a gain on each of {', '.join(signals)}" if signals else "no options"
            raise InputError(f"'{text}' has {len(items)} numbers, but {kind} takes {wanted}.")
        return LinearController.feedback(period, signals, [quantity(f"A gain of '{text}'", item, "") for item in items])

    changes = {key.strip(): value for key, _, value in (item.partition("=") for item in items)}
    weights = checked_weights({**weights, **changes}, vehicle.signals)
    plant = design.SampledPlant.of(vehicle.linear_model, period, weights, 2 * math.pi * road.corner * speed)
    return design.lqr(plant) if kind == "lqr" else design.skyhook(plant)
