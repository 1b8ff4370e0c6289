"""OpenModelica's own simulation of a model, run through OMPython."""

import contextlib
import logging
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from OMPython import ModelicaSystemError, ModelicaSystemRunner

from pycosim.compiler import linux, omc
from pycosim.compiler.model import Model
from pycosim.compiler.syntax import quoted
from pycosim.compiler.toolchain import environment
from pycosim.errors import SimulationError
from pycosim.numerics.curves import Polyline

# OMPython warns of its own workarounds.
logging.getLogger("OMPython").addHandler(logging.NullHandler())


def simulate_natively(
    model: Model,
    stop: float,
    step: float,
    curves: Mapping[str, Polyline] = {},
    values: Mapping[str, str] = {},
    outputs: Sequence[str] = (),
    start: float = 0.0,
) -> dict[str, np.ndarray]:
    """These outputs, or else all variables, with extra rows at events.

    Each real input needs a curve, and values are Modelica text.
    """
    with tempfile.TemporaryDirectory(prefix="pycosim-", ignore_cleanup_errors=True) as name:
        folder = _with_data(model, Path(name))
        options = f"startTime={start!r}, stopTime={stop!r}, numberOfIntervals={round((stop - start) / step)}"
        options += ', tolerance=1e-10, outputFormat="csv"'
        if outputs:
            options += f", variableFilter={quoted('|'.join(re.sub(r'[^A-Za-z0-9_]', '.', name) for name in outputs))}"
        _build(model, f'({model.name}, {options}, fileNamePrefix="native")', folder)
        # The states of a model without outputs may all be protected.
        flags: dict[str, Any] = {"maxStepSize": repr(step)} | (dict.fromkeys(["emit_protected"]) if outputs else {})
        if values:
            (folder / "values.txt").write_text("".join(f"{k}={value}\n" for k, value in values.items()), "utf-8")
            flags["overrideFile"] = os.fspath(folder / "values.txt")
        try:
            runner = ModelicaSystemRunner(work_directory=folder)
            _set_up(runner, folder / "native_init.xml")
            inputs: dict[str, Any] = {key: _points(curve, start, stop) for key, curve in curves.items()}
            runner.setInputs(**inputs)
            runner.simulate(resultfile="result.txt", simargs=dict(flags))
        except ModelicaSystemError as error:
            raise SimulationError(f"OpenModelica's own simulation of {model.name} failed: {error}") from error
        return {str(key): column.to_numpy() for key, column in pd.read_csv(folder / "result.txt").items()}


def _build(model: Model, arguments: str, folder: Path) -> None:
    if sys.platform == "linux":
        omc.run(model, [f"translateModel{arguments}"], folder)
        with contextlib.suppress(SimulationError, OSError):
            linux.compile_simulation(folder, "native", environment())
            return
    # This takes longer, but says what is wrong with a model's C code.
    omc.run(model, [f"buildModel{arguments}"], folder)


def _with_data(model: Model, scratch: Path) -> Path:
    """A folder to work in, from which the model's relative paths lead to copies of their files."""
    relative = {name: file for name, file in model.data_files if "://" not in name and not Path(name).is_absolute()}
    folder = scratch.joinpath(*["inner"] * max((Path(name).parts.count("..") for name in relative), default=0))
    folder.mkdir(parents=True, exist_ok=True)
    for name, file in relative.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / name)
    return folder


def _set_up(runner: ModelicaSystemRunner, description: Path) -> None:
    """OMPython takes every output's start value for a number, so it is shown a description where that holds."""
    original = description.read_bytes()
    description.write_bytes(re.sub(rb'(<(?:Boolean|String) start=)"[^"]*"', rb'\1"0"', original))
    runner.setup(model_name="native")
    description.write_bytes(original)


def _points(curve: Polyline, start: float, stop: float) -> list[tuple[float, float]]:
    """OMPython merges the two rows of a jump, so a jump becomes a very steep ramp."""
    jumps = curve.knots[:-1][np.diff(curve.knots) == 0]
    time = np.unique(np.r_[start, curve.knots, jumps - 1e-9 * (stop - start), stop].clip(start, stop))
    return list(zip(time.tolist(), curve(time).tolist(), strict=True))
