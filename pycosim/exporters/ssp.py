"""A system as an SSP.

OMSimulator 2 and FMPy silently ignore the factors and the units of connections. So whatever is not passed on as it is
goes through one further FMU, which every tool has to run.
"""

import logging
import math
import tempfile
import zipfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.compiler import Model, cached_fmu, with_platform
from pycosim.errors import InputError
from pycosim.exporters.rendering import render
from pycosim.exporters.ssp_parts import End, Socket, SspLayout, SspPart, plain_content
from pycosim.fmi import openmodelica
from pycosim.fmi.archive import Fmu
from pycosim.systems.ssp.files import MAIN
from pycosim.systems.ssp.units import BASES, SspUnit, units_of
from pycosim.tables.writer import write_csv

_MASTER_STEPS = 100_000  # In the default experiment. Such a master hands each signal on one step late.
_FIRST_TYPES, _FIRST_KINDS = (
    ("Real", "Integer", "Boolean", "String"),
    ("input", "output", "parameter", "calculatedParameter"),
)

log = logging.getLogger(__name__)


def write(
    system: Fmu,
    values: Mapping[str, float],
    name: str,
    file: Path,
    platform: str | None = None,
    *,
    description: str = "",
    master_step: float | None = None,
    logged: str | None = None,
) -> SspLayout:
    """Write a system with these values. `logged` names the only component whose signals OMSimulator is to record."""
    layout = SspLayout(system, values)
    with tempfile.TemporaryDirectory(prefix="pycosim-") as scratch, zipfile.ZipFile(file, "w") as archive:
        connections = _connections(layout, Path(scratch))
        sources: dict[bytes, str] = {}
        for part in layout.parts:
            content = (
                _fmu_file(part.fmu, platform, Path(scratch)) if part.fmu else _table_file(part, system, Path(scratch))
            )
            part.source = sources.setdefault(content, f"resources/{part.name}.{'fmu' if part.fmu else 'csv'}")
        fmus = [part.fmu for part in layout.parts if part.fmu]
        sockets = [
            s
            for part in (layout.root, *layout.parts)
            for s in (*part.sockets.values(), *(s for s, _ in part.values.values()))
        ]
        is_first = all(fmu.version == 2 for fmu in fmus) and all(
            socket.kind in _FIRST_KINDS for part in layout.parts for socket in part.sockets.values()
        )
        has_master = any(fmu.description.modelExchange is None for fmu in fmus) or all(
            fmu.description.coSimulation for fmu in fmus
        )
        if has_master and not all(fmu.description.coSimulation for fmu in fmus):
            log.warning(
                "%s mixes Model Exchange and Co-Simulation FMUs in one system, which some tools cannot run.", name
            )
        facts: dict[str, Any] = {
            "version": "1.0" if is_first else "2.0",
            "description": description,
            "root": layout.root,
            "parts": layout.parts,
            "connections": connections,
            "units": _units(sockets, fmus),
            "bases": BASES,
            "spelled": _spelled,
            "logged": [part for part in layout.parts if part.original.partition(".")[0] == logged],
            "has_master": has_master,
            "chosen_step": system.chosen_step,
            **_timing(system, fmus, master_step),
        }
        texts = {MAIN: "system.ssd", "resources/parameters.ssv": "parameters.ssv"}
        texts |= {"resources/signals.xml": "signals.xml"} if logged else {}
        for place, template in texts.items():
            archive.writestr(zipfile.ZipInfo(place), render(template, name, **facts), zipfile.ZIP_DEFLATED)
        for content, place in sources.items():
            archive.writestr(zipfile.ZipInfo(place), content, zipfile.ZIP_DEFLATED if place.endswith(".csv") else None)
    return layout


def _connections(layout: SspLayout, scratch: Path) -> list[tuple[End, End]]:
    """One for each pair of connectors. Adds the FMU that converts, if any is needed."""
    converter, pairs = SspPart(layout.free_name("conversions")), []
    for source, target, factor, offset in layout.joins:
        if math.isclose(factor, 1, rel_tol=1e-14) and not offset and source.socket.type == target.socket.type:
            pairs.append((source, target))
            continue
        number = len(converter.conversions) + 1
        taken = Socket(f"u{number}", "input", _plain_type(source.socket))
        given = Socket(f"y{number}", "output", _plain_type(target.socket))
        converter.sockets |= {taken.name: taken, given.name: given}
        converter.conversions.append((taken.name, given.name, float(factor), float(offset)))
        pairs += [(source, End(converter, taken)), (End(converter, given), target)]
    counts = Counter((str(source), str(target)) for source, target in pairs if source.element == target.element)
    for source, target in pairs:
        shape = source.socket.shape
        if shape != target.socket.shape or counts[str(source), str(target)] != math.prod(shape):
            array = source if shape else target
            raise InputError(
                f"The array {array} is connected in part, renamed or scaled, and tools do not agree on how an SSP "
                "says that. Connect it whole, to an array of its own size and unit."
            )
    if converter.conversions:
        (scratch / "Conversions.mo").write_text(render("conversions.mo", "Conversions", part=converter), "utf-8")
        model = Model("Conversions", (scratch / "Conversions.mo",), needs_library=False, needs_solver=False)
        converter.fmu = Fmu.open(cached_fmu(model))
        layout.parts.append(converter)
    return [(source, target) for source, target in pairs if not source.element]


def _plain_type(socket: Socket) -> str:
    return "Real" if socket.type == "Float32" else socket.type if socket.type in _FIRST_TYPES else "Integer"


def _fmu_file(fmu: Fmu, platform: str | None, scratch: Path) -> bytes:
    if platform is None or platform in fmu.platforms:
        return plain_content(fmu)
    if not openmodelica.is_maker(fmu.description):
        raise InputError(f"{fmu.name} has no binary for {platform}. Export it with one, or leave --platform out.")
    (scratch / "part.fmu").write_bytes(plain_content(fmu))
    return with_platform(scratch / "part.fmu", platform).read_bytes()


def _table_file(part: SspPart, system: Fmu, scratch: Path) -> bytes:
    """OMSimulator stops where a table does, so it is made to cover the experiment."""
    time, (start, stop) = next(iter(part.columns.values())).knots, _span(system)
    ends = int(time[0] > start), int(time[-1] <= stop)
    columns = {"time": np.r_[[start] * ends[0], time, [2 * stop - start] * ends[1]]}
    write_csv(scratch / "table.csv", columns | {n: np.pad(c.values, ends, "edge") for n, c in part.columns.items()})
    return (scratch / "table.csv").read_bytes()


def _units(sockets: list[Socket], fmus: list[Fmu]) -> list[SspUnit]:
    """SSP wants a definition of each unit that it names. One that no FMU defines gets an empty one."""
    defined = {name: unit for fmu in dict.fromkeys(fmus) for name, unit in units_of(fmu).items() if not unit.is_blank}
    return [defined.get(name) or SspUnit(name) for name in dict.fromkeys(s.unit for s in sockets if s.unit)]


def _span(system: Fmu) -> tuple[float, float]:
    start, stop = system.experiment.start or 0.0, system.experiment.stop
    return start, start + 1 if stop is None or stop <= start else stop


def _timing(system: Fmu, fmus: list[Fmu], step: float | None) -> dict[str, Any]:
    experiment, (start, stop) = system.experiment, _span(system)
    rows = experiment.step or (stop - start) / 500
    stated = system.chosen_step or min(filter(None, (fmu.fixed_step for fmu in fmus)), default=None)
    step = step or stated or rows / math.ceil(rows * _MASTER_STEPS / (stop - start) - 1e-9)
    # OMSimulator writes a row once that much time has passed, so rounding must not make it wait a step longer.
    return {
        "experiment": experiment,
        "start": start,
        "stop": stop,
        "rows": rows,
        "step": step,
        "logging": max(0, rows - step / 2),
    }


def _spelled(socket: Socket, value: Any) -> str:
    if socket.type in ("String", "Boolean"):
        return value if socket.type == "String" else str(bool(value)).lower()
    return repr(float(value)) if socket.type in ("Real", "Float32") else str(int(np.rint(value)))
