"""The library's own spring with fitted parameters. It has no network, so it is checked against the FMU of its fit."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pycosim.compiler import Model, publish
from pycosim.exporters.springs import stroke
from pycosim.fmi.archive import Fmu
from pycosim.numerics.curves import Polyline
from pycosim.solver.simulation import run
from pycosim.vehicles.parts.fitted import Calibrated

_STOP, _STEP, _TOLERANCE = 0.2, 0.001, 1e-9


def write(spring: Calibrated, package: str, file: Path, platform: str | None) -> float:
    """Write the text of the package Fitted, or the FMU of its spring. Give the error of the force."""
    time = np.arange(0, _STOP + _STEP, _STEP)
    curves = {name: Polyline(time, values) for name, values in stroke(spring, time).items()}
    expected = run(spring.fmu, _STOP, _STEP, curves, spring.details, tolerance=_TOLERANCE)
    with tempfile.TemporaryDirectory(prefix="pycosim-") as folder:
        source = Path(folder, "Fitted.mo") if file.suffix.lower() == ".fmu" else file
        source.write_text(package, "utf-8")
        model = Model.of("Fitted.Spring", [source])
        result: Mapping[str, np.ndarray]
        if source == file:
            from pycosim.compiler.native import simulate_natively

            result = simulate_natively(model, _STOP, _STEP, curves)
        else:
            result = run(Fmu.open(publish(model, file, platform=platform)), _STOP, _STEP, curves, tolerance=_TOLERANCE)
    errors = np.interp(expected["time"], result["time"], result["force"]) - expected["force"]
    return float(np.abs(errors).max() / np.abs(expected["force"]).max())
