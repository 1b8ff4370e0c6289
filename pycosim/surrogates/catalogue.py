"""Every model, behind one function."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pycosim.errors import InputError
from pycosim.networks.seeding import seeded_on_one_thread
from pycosim.rigs.logs import RigLog
from pycosim.rigs.response import completed
from pycosim.storage.formats import PathLike
from pycosim.surrogates.calibration import calibrate
from pycosim.surrogates.descent import descend
from pycosim.surrogates.dynamic_fit import fit_dynamic
from pycosim.surrogates.envelope import VALVE, Envelope
from pycosim.surrogates.paper_networks import Fnn, Network, Pehn, Pinn, gas_stiffness
from pycosim.surrogates.regression import TERMS, fit_regression
from pycosim.surrogates.samples import Samples
from pycosim.surrogates.settings import Settings
from pycosim.vehicles.parts.fitted import Calibrated, Surrogate
from pycosim.vehicles.source import open_fmu


def fit_model(
    logs: Sequence[RigLog],
    settings: Settings,
    conventions: Mapping[str, Any] = {},
    share: float = 1.0,
    fmu: PathLike | None = None,
) -> Surrogate | Calibrated:
    """A model with no memory is fitted to this share of `shuffled` samples. `fmu` spares building the spring."""
    model, by_load = settings.model, conventions.get("by_load", False)
    envelope = Envelope.of(logs, conventions)
    logs = [completed(log, envelope.used, envelope.spring.defaults, by_load) for log in logs]
    _check_enough(model, logs, envelope, by_load)
    if model == "modelica":
        return calibrate(
            open_fmu(fmu or "Suspension.FMUs.AirSpring")[0], logs, envelope, max(2, round(25 * settings.effort))
        )
    if model == "dynamic":
        return fit_dynamic(logs, envelope, round(30 * settings.effort))
    samples = shuffled(logs, settings.seed)
    samples = samples[: round(share * len(samples.force))]
    if model in TERMS:
        return fit_regression(model, envelope, samples)

    details = {}
    with seeded_on_one_thread(settings.seed):
        network: Network
        if model == "pehn":
            gas = gas_stiffness(logs)
            network = Pehn(envelope, samples, gas, settings.exponent)
            details = {"A0²/V0, shut": gas[0], "A0²/V0, open": gas[1]} if envelope.varies[VALVE] else {"A0²/V0": gas[0]}
        else:
            network = (Fnn if model == "fnn" else Pinn)(envelope, samples)
        descend(network, samples, max(20, round(4500 * settings.effort)), settings.noise)
    has_pressure = model != "fnn" and bool(np.isfinite(samples.pressure).any())
    return envelope.surrogate(model, network.requires_grad_(False), has_pressure=has_pressure, details=details)


def shuffled(logs: Sequence[RigLog], seed: int) -> Samples:
    return Samples.of(logs, np.random.default_rng(seed))


def _check_enough(model: str, logs: Sequence[RigLog], envelope: Envelope, by_load: bool) -> None:
    others = "Or choose dynamic or fnn, which do without."
    if model == "pehn" and not any("pressure" in log for log in logs):
        raise InputError(
            f"pehn learns the pressure, so it needs that column. Name it with --column pressure=NAME. {others}"
        )
    if model in ("pinn", "pehn", "modelica") and (by_load or not envelope.spring.is_inflatable):
        raise InputError(
            f"{model} needs each run's initial pressure, above the atmosphere's: from a pressure column, a --sheet, "
            f"or --set initialPressure=0.3MPa. {others}"
        )
