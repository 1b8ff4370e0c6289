"""A law as one Modelica file that holds its own C, and as the FMU that OpenModelica compiles from that file."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from fmpy.validation import validate_fmu

from pycosim.compiler import Model, publish
from pycosim.errors import SimulationError
from pycosim.exporters import c
from pycosim.exporters.law import Law, Port
from pycosim.exporters.reference import Trajectory
from pycosim.exporters.rendering import render
from pycosim.fmi.archive import Fmu
from pycosim.numerics.curves import Polyline
from pycosim.solver.simulation import run

# How late a controller samples, in periods. A sample on a communication point would come before or after the master
# sets that point's inputs, as rounding has it.
_LATENESS = 1e-4
_TOLERANCE = 1e-9


def write(law: Law, trajectory: Trajectory, name: str, file: Path) -> float:
    """Write the package, and give its error in OpenModelica's own simulation."""
    from pycosim.compiler.native import simulate_natively

    curves, values = _stimulus(law, trajectory)
    stop, step = len(trajectory.inputs) * trajectory.interval, trajectory.interval / 2
    texts = {key: repr(value) for key, value in values.items()}
    return _error(law, trajectory, simulate_natively(_save(law, trajectory, name, file), stop, step, curves, texts))


def write_fmu(law: Law, trajectory: Trajectory, name: str, file: Path, platform: str | None = None) -> float:
    """Write the FMU, and give the error of its binary."""
    with tempfile.TemporaryDirectory(prefix="pycosim-") as folder:
        publish(_save(law, trajectory, name, Path(folder, f"{name}.mo")), file, platform=platform)
    if problems := validate_fmu(str(file)):
        raise SimulationError(f"OpenModelica made an FMU that is not valid: {problems[0]}")
    stop, step = len(trajectory.inputs) * trajectory.interval, trajectory.interval / 2
    return _error(law, trajectory, run(Fmu.open(file), stop, step, *_stimulus(law, trajectory), tolerance=_TOLERANCE))


def _save(law: Law, trajectory: Trajectory, name: str, file: Path) -> Model:
    # The prefix keeps the functions apart from those that a Modelica tool names after the model.
    prefix = f"pycosim_{name}"
    code = render(
        "modelica.c", law=law, name=prefix, header=c.header(law, prefix, trajectory.step), body=c.body(law, prefix)
    )
    parameters = [port for port in law.inputs if port.is_parameter]
    parts = {"code": code, "parameters": parameters, "spread": _spread, "lateness": _LATENESS}
    file.write_text(render("package.mo", law=law, name=name, prefix=prefix, **parts), "utf-8")
    return Model(f"{name}.{name}Fmu", (file,), needs_library=False, needs_solver=not law.period)


def _spread(ports: Sequence[Port]) -> list[tuple[Port, float, float]]:
    """Each port with its height on an icon's edge, and half its size."""
    pitch = min(40, 180 // len(ports) or 180 / len(ports))
    return [(port, pitch * ((len(ports) - 1) / 2 - k), min(8, pitch / 2)) for k, port in enumerate(ports)]


def _stimulus(law: Law, trajectory: Trajectory) -> tuple[dict[str, Polyline], dict[str, float]]:
    """A curve for each input, and a value for each parameter."""
    curves = {port.name: trajectory.curve(k) for k, port in enumerate(law.inputs) if not port.is_parameter}
    if law.period:
        curves |= {"enable": Polyline.constant(1), "reset": Polyline.constant(0)}
    return curves, {port.name: float(trajectory.inputs[0, k]) for k, port in enumerate(law.inputs) if port.is_parameter}


def _error(law: Law, trajectory: Trajectory, result: Mapping[str, np.ndarray]) -> float:
    """A controller's outputs are read once it has sampled. A spring's are read after any jump of its inputs."""
    times = trajectory.times + trajectory.interval * (0.5 if law.period else 0)
    rows = np.searchsorted(result["time"], times + 1e-9 * trajectory.interval) - 1
    return trajectory.error(np.column_stack([result[port.name][rows] for port in law.outputs]))
