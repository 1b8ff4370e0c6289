"""pycosim rig"""

import dataclasses
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.errors import InputError, SimulationError, check_count, check_range
from pycosim.errors.arguments import checked
from pycosim.fmi.archive import Fmu
from pycosim.report.page import write_page
from pycosim.report.provenance import provenance
from pycosim.report.rig import StiffnessCurves, loop_section, stiffness_section
from pycosim.rigs.bench import COLUMNS, Log, measure, stiffness_under_sine
from pycosim.rigs.conditions import Run, parse_conditions, standard_conditions
from pycosim.rigs.run_table import RIG_FILE, RIG_FORMAT
from pycosim.storage.formats import PathLike, TableLike
from pycosim.storage.outputs import claim_folder
from pycosim.tables.results import Result
from pycosim.tables.units import Quantity, quantity
from pycosim.tables.writer import write_csv
from pycosim.vehicles.parts.storage import check_part
from pycosim.vehicles.sensor_settings import noise_levels
from pycosim.vehicles.source import open_fmu

_FREQUENCIES = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100)
_AMPLITUDES = (1e-4, 2e-4, 5e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.04)
_SWEEP_AMPLITUDE, _SWEEP_FREQUENCY = 0.005, 1.0


class RigFiles(Result, list[Path]):
    """A list of the runs' CSV files. Its frame also has the parameters that were set for each."""

    def __init__(self, parameters: Mapping[Path, Mapping[str, float]]) -> None:
        super().__init__(parameters)
        self.parameters = parameters

    def _data(self) -> list[dict[str, Any]]:
        return [{"run": path.stem, "file": path, **self.parameters.get(path, {})} for path in self]

    def _headline(self) -> str:
        return f"{len(self)} simulated runs: {', '.join(path.name for path in self)}"


@checked
def rig(
    out: PathLike,
    spring: PathLike = "Suspension.FMUs.AirSpring",
    conditions: PathLike | Sequence[Mapping[str, Any]] | None = None,
    replay: Sequence[TableLike] = (),
    *,
    parameters: Mapping[str, Quantity] = {},
    noise: Mapping[str, Quantity] = {},
    rate: Quantity = 500.0,
    seed: int = 0,
    columns: Mapping[str, str | int] = {},
    units: Mapping[str, str] = {},
    overwrite: bool = False,
    engine: str = "auto",
) -> RigFiles:
    """Test a spring FMU, write a CSV for each run and a report, and give the paths of the CSVs.

    With neither `conditions` nor logs to `replay`, it runs the standard conditions.
    """
    check_count("seed", seed, 0)
    rate = quantity("rate", rate, "Hz")
    check_range("rate", rate, 0.01, 1e5, "Hz")
    levels = noise_levels(noise, "noisy column", {name: unit for name, (_, unit) in COLUMNS.items() if name != "valve"})
    fmu, _ = open_fmu(spring)
    check_part(fmu)
    values = fmu.checked(parameters)
    with claim_folder(out, "rig", [spring, conditions, *replay]) as folder:
        folder.check_replaceable(overwrite)
        runs = _runs(fmu, values, conditions, seed) if conditions is not None or not replay else []
        if replay:
            from pycosim.rigs.replay import replayed

            runs += replayed(replay, columns, units)
        names = [run.name.lower() for run in runs]
        if len(set(names)) < len(names):
            raise InputError(f"Two runs are called {max(names, key=names.count)}. Give each its own name.")
        sheet = {f"{run.name}.csv": {**values, **run.parameters} for run in runs}
        folder.check_free(sheet)
        with folder.replacing() as draft:
            panels: dict[str, Any] = {}
            for number, (run, log) in enumerate(measure(fmu, values, runs, rate, engine)):
                _write_log(draft / f"{run.name}.csv", log, levels, np.random.default_rng((seed, number, 1)))
                title, valve = re.fullmatch(r"(.+?)(?:-(open|shut))?", run.name).groups("")  # type: ignore[union-attr]
                last = slice(-round(10 * rate) - 1, None, max(1, round(rate / 125)))
                panels.setdefault(title, {})[valve] = (log["compression"][last].copy(), log["force"][last].copy())
            made = provenance(fmu, values, engine, seed=seed, noise=levels, rate=rate)
            _write_report(draft / "report.html", fmu, values, panels, len(runs), engine, made)
            record = {"format": RIG_FORMAT, "simulated": fmu.name, "seed": seed, "noise": levels, "runs": sheet}
            (draft / RIG_FILE).write_text(json.dumps(record | {"provenance": made}, indent=2))
    return RigFiles({Path(out) / name: own for name, own in sheet.items()})


def _runs(fmu: Fmu, values: Mapping[str, float], conditions: Any, seed: int) -> list[Run]:
    chosen = standard_conditions() if conditions is None else parse_conditions(conditions)
    runs = [condition.run(np.random.default_rng((seed, number))) for number, condition in enumerate(chosen)]
    if conditions is not None:
        return runs
    # The standard runs suit any spring: each takes those of their values that it has, and that the user has not set.
    free = set(fmu.names("parameter")) - set(values)
    return [dataclasses.replace(run, parameters={k: v for k, v in run.parameters.items() if k in free}) for run in runs]


def _write_log(path: Path, log: Log, levels: Mapping[str, float], random: np.random.Generator) -> None:
    columns = {"time [s]": log["time"]}
    for name, (_, unit) in COLUMNS.items():
        if name in log:
            values = log[name] + random.normal(0, levels[name], len(log[name])) if name in levels else log[name]
            # Finer than any sensor, and half the size on disk.
            columns[f"{name} [{unit}]" if unit else name] = values.round(9 if unit in ("m", "m/s") else 4)
    write_csv(path, columns)


def _write_report(
    path: Path,
    fmu: Fmu,
    values: Mapping[str, float],
    panels: Mapping[str, Any],
    count: int,
    engine: str,
    made: Mapping[str, Any],
) -> None:
    def sweep(points: Sequence[tuple[float, float]], varied: int) -> StiffnessCurves:
        valves = ("open", "shut") if "valve" in fmu.names("input") else ("open",)
        curves: dict[str, Any] = {valve: ([], []) for valve in valves}
        for valve, (swept, stiffness) in curves.items():
            for point in points:
                try:
                    stiffness.append(stiffness_under_sine(fmu, values, *point, valve, engine))
                    swept.append(point[varied])
                except SimulationError as error:
                    left_out.append(f"{1e3 * point[0]:g} mm at {point[1]:g} Hz is left out of the plots. {error}")
        return curves

    left_out: list[str] = []
    by_frequency = sweep([(_SWEEP_AMPLITUDE, frequency) for frequency in _FREQUENCIES], 1)
    by_amplitude = sweep([(amplitude, _SWEEP_FREQUENCY) for amplitude in _AMPLITUDES], 0)
    sections = [stiffness_section(by_frequency, by_amplitude, _SWEEP_AMPLITUDE, _SWEEP_FREQUENCY), loop_section(panels)]
    write_page(
        path,
        "Virtual rig",
        f"{count} simulated runs of {fmu.name}, shown without sensor noise.",
        sections,
        left_out,
        made,
    )
