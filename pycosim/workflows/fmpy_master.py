"""The Co-Simulation side of one of our FMUs, stepped through FMPy as another tool would step it."""

import ctypes
import io
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any

import fmpy
import numpy as np
from fmpy.fmi1 import FMICallException

from pycosim.errors import SimulationError
from pycosim.fmi import openmodelica
from pycosim.fmi.archive import Fmu
from pycosim.numerics.curves import Polyline

_TOLERANCE = 1e-9


def cosimulate(
    fmu: Fmu, time: np.ndarray, curves: Mapping[str, Polyline], values: Mapping[str, float], outputs: Sequence[str]
) -> dict[str, np.ndarray]:
    """Communicate at these times and on the inputs' corners, and tell the FMU each input's slope."""
    time = np.unique(np.concatenate([time, *(curve.knots for curve in curves.values())]).clip(time[0], time[-1]))
    steps, inputs = np.diff(time), [fmu.variables[name].reference for name in curves]
    starts = np.array([curve(time[:-1]) for curve in curves.values()]).reshape(len(curves), len(steps))
    middles = np.array([curve(time[:-1] + steps / 2) for curve in curves.values()]).reshape(starts.shape)
    slopes, rows, messages, has_ended = (middles - starts) / (steps / 2), [], list[str](), ctypes.c_int64()
    with tempfile.TemporaryDirectory(prefix="pycosim-", ignore_cleanup_errors=True) as folder:
        zipfile.ZipFile(io.BytesIO(fmu.content)).extractall(folder)
        slave = fmpy.instantiate_fmu(folder, fmu.description, "CoSimulation")
        runtime = openmodelica.runtime(slave.dll, fmu.description, messages.append, has_ended)
        try:
            slave.setupExperiment(_TOLERANCE, time[0])
            for name, value in values.items():
                kind = _kind(fmu, name)
                getattr(slave, f"set{kind}")([fmu.variables[name].reference], [value if kind == "Real" else int(value)])
            slave.setReal(inputs, starts[:, 0])
            slave.enterInitializationMode()
            slave.exitInitializationMode()
            readers = [(getattr(slave, f"get{_kind(fmu, name)}"), [fmu.variables[name].reference]) for name in outputs]
            for start, step, level, slope in zip(time, steps, starts.T, slopes.T, strict=False):
                slave.setReal(inputs, level)
                slave.setRealInputDerivatives(inputs, [1] * len(inputs), slope)
                slave.doStep(start, step)
                if has_ended.value:
                    break
                rows.append([read(reference)[0] for read, reference in readers])
        except FMICallException as error:
            cause = messages[-1] if messages else error
            raise SimulationError(
                f"The Co-Simulation side of {fmu.name} failed after {time[len(rows)]:g} s: {cause}"
            ) from None
        finally:
            slave.freeInstance()
            del runtime  # The binary calls into it until here.
    columns: Any = np.array(rows, float).reshape(len(rows), len(outputs)).T
    return {"time": time[1 : len(rows) + 1]} | dict(zip(outputs, columns, strict=True))


def _kind(fmu: Fmu, name: str) -> str:
    return fmu.variables[name].kind if fmu.variables[name].kind in ("Real", "Boolean") else "Integer"
