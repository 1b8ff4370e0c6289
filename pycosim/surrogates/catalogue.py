"""Every model, behind one function."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pycosim.errors import InputError
from pycosim.rigs.logs import RigLog
from pycosim.rigs.response import completed
from pycosim.storage.formats import PathLike
from pycosim.surrogates.envelope import Envelope
from pycosim.surrogates.regression import TERMS, fit_regression
from pycosim.surrogates.samples import Samples
from pycosim.surrogates.settings import Settings
from pycosim.vehicles.parts.fitted import Calibrated, Surrogate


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
    # Each model imports only what it needs, since loading torch takes longer than a whole regression.
    if model == "modelica":
        from pycosim.surrogates.calibration import calibrate
        from pycosim.vehicles.source import open_fmu

        spring = open_fmu(fmu or "Suspension.FMUs.AirSpring")[0]
        return calibrate(spring, logs, envelope, max(2, round(25 * settings.effort)))
    if model == "dynamic":
        from pycosim.surrogates.dynamic_fit import fit_dynamic

        return fit_dynamic(logs, envelope, round(30 * settings.effort))
    samples = shuffled(logs, settings.seed, with_rates=model == "pinn")
    samples = samples[: round(share * len(samples.force))]
    if model in TERMS:
        return fit_regression(model, envelope, samples)

    from pycosim.surrogates.descent import fit_network

    return fit_network(logs, envelope, samples, settings)


def shuffled(logs: Sequence[RigLog], seed: int, with_rates: bool = True) -> Samples:
    return Samples.of(logs, np.random.default_rng(seed), with_rates)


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
