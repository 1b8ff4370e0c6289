"""Users' rig logs, in SI and in our signs."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pycosim.errors import InputError, check_known
from pycosim.rigs.conventions import PRESSURE_ZEROS, check_units, is_compression, parse_signs, pressure_kind, signs_of
from pycosim.rigs.damper_command import COMMAND, SpareColumn, Spares, find_command, scaled_command, unused_columns
from pycosim.rigs.motion import smoothed, starts_at_rest, starts_from
from pycosim.rigs.run_table import Facts, facts_of
from pycosim.rigs.spare_columns import is_damper
from pycosim.storage.formats import TableLike
from pycosim.tables.cells import words_of
from pycosim.tables.reader import TIME, VALVE, Role, Table, paths_of, read
from pycosim.tables.sampling import evenly
from pycosim.tables.units import Quantity

_MOTIONS = ("compression", "displacement", "disp", "stroke", "position", "travel", "deflection", "weg", "dist", "x")
MOTION = Role("compression", "m", _MOTIONS)
FORCE = Role("force", "N", ("force", "load", "kraft", "forc", "f"))
_OPTIONAL = (
    Role("velocity", "m/s", ("velocity", "v"), required=False),
    Role("pressure", "Pa", ("pressure", "druck", "p"), required=False),
    Role("temperature", "K", ("temperature", "temp"), required=False),
    VALVE,
)
#: With no pressure to go by, a run's static load over this area stands for its initial pressure.
NOTIONAL_AREA = 0.01
_LEAST_ROWS = 50
_SPARE = "spare "

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RigLog:
    """One run on an even time grid. `initialPressure` and `height` are columns too, where they are known."""

    name: str
    columns: Mapping[str, np.ndarray]
    is_pressure_exact: bool = True  # Whether the initial pressure was stated, and not estimated.

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __len__(self) -> int:
        return len(self["time"])

    @property
    def step(self) -> float:
        return float(self["time"][-1] - self["time"][0]) / (len(self) - 1)

    def given(self, **constants: float) -> "RigLog":
        """With these constants for the columns that it lacks."""
        added = {name: np.broadcast_to(float(value), len(self)) for name, value in constants.items()}
        return replace(self, columns=added | dict(self.columns))

    def at_rest(self, name: str) -> float:
        """A column's value at zero compression and velocity."""
        x, v = self["compression"], self["velocity"]
        if starts_at_rest(self["time"], x) and (still := np.argmax(np.abs(x) > 0.005 * np.ptp(x))) > 10:
            return float(self[name][:still].mean())
        nearness = np.exp(-np.square(x / (2 * np.sqrt(np.mean(x**2)) + 1e-12)))
        basis = np.column_stack([np.ones_like(x), x, x * x, x * x * x, v])
        return float(np.linalg.lstsq(basis * nearness[:, None], self[name] * nearness)[0][0])


@dataclass(frozen=True)
class Reading:
    """What the user has said about the logs."""

    sheet: TableLike | None = None
    conditions: Mapping[str, Quantity] = field(default_factory=dict)
    columns: Mapping[str, str | int] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    signs: Mapping[str, float | str] = field(default_factory=dict)
    pressure: str | None = None  # Gauge or absolute.


def read_logs(
    files: Sequence[TableLike],
    reading: Reading,
    known: Mapping[str, Any] | None = None,
    needs_force: bool = True,
    label: str = "table",
) -> tuple[list[RigLog], dict[str, Any]]:
    """The logs, and the conventions that were found. `known` are those of the logs that a model was fitted to."""
    if reading.pressure is not None:
        check_known("kind of pressure", reading.pressure, PRESSURE_ZEROS)
    paths, signs = paths_of(files, label), parse_signs(reading.signs)
    # Only a stated command is read as a role. Many a column of that name is the shaker's.
    chosen = str(reading.columns.get(COMMAND.name, ""))
    roles = (TIME, MOTION, replace(FORCE, required=needs_force), *_OPTIONAL, *[COMMAND] * bool(chosen))
    units = {name: unit for name, unit in reading.units.items() if name != COMMAND.name or chosen}
    found: dict[str, Any] = {key: dict((known or {}).get(key, {})) for key in ("signs", "zeros", "pressures")}
    runs, spares, headings, all_facts = [], [], [], facts_of(paths, reading.sheet, reading.conditions)
    for file, path, facts in zip(files, paths, all_facts, strict=True):
        table = read(file, roles, reading.columns, units, path.name, keep_spare=True)
        check_units(table)
        table.announce_units((TIME, MOTION, FORCE))
        table, spare_units = _with_spares(table, reading.units.get(COMMAND.name))
        runs.append(run := _cleaned(table, facts, signs, found["signs"]))
        spares.append({name: SpareColumn.of(run.pop(_SPARE + name), unit) for name, unit in spare_units.items()})
        if stated := facts.pop(COMMAND.name, None):
            spares[-1][COMMAND.name] = replace(stated, values=np.full(len(run["time"]), stated.values))
        _check_valve(table, run, spares[-1], known)
        headings.append(dict(table.headings) | ({"compression": ""} if is_compression(table) else {}))
    if known is not None:
        command = known.get("command")
    elif chosen.lower() != "none":
        command = find_command(runs, spares, bool(chosen) or COMMAND.name in reading.conditions)
    else:
        command = None
    if command:
        found["command"] = command
        for path, run, own, facts in zip(paths, runs, spares, all_facts, strict=True):
            scaled = scaled_command(path.name, run | facts, own, command)
            run["valve"] = scaled if known else scaled.clip(0, 1)
    _centre(runs, [own["compression"] for own in headings], all_facts, found["zeros"])
    _to_gauge(runs, [own.get("pressure", "") for own in headings], reading.pressure, found["pressures"])
    logs, stems = [], Counter(path.stem for path in paths)
    for path, columns, facts in zip(paths, runs, all_facts, strict=True):
        name = path.stem if stems[path.stem] == 1 else str(path)
        one = RigLog(name, columns, "initialPressure" in facts)
        one = one.given(**{key: value for key, value in facts.items() if key not in ("start", "end")})
        logs.append(one.given(initialPressure=one.at_rest("pressure")) if "pressure" in one else one)
    found["by_load"] = known["by_load"] if known else _differ_only_in_load(logs)
    logs = [_by_load(one) if found["by_load"] else one for one in logs]
    if known is None:
        for one, own in zip(logs, spares, strict=True):
            # The gas in an air spring warms as it is compressed, but oil is thinner when warm.
            if "temperature" in one and is_damper([one.columns]):
                own["temperature"] = SpareColumn(one["temperature"], "K")
        is_free = not chosen and not any("valve" in one for one in logs)
        found["unused"] = unused_columns([one.columns for one in logs], spares, is_free)
    return logs, found


def _with_spares(table: Table, command_unit: str | None) -> tuple[Table, dict[str, str]]:
    """The table with its spare columns among the values, so that they are resampled too, and their units by name."""
    values, units = dict(table.values), {}
    for heading, column in table.spare.items():
        name = heading.text if heading.name in units else heading.name
        name = name.title() if name == COMMAND.name else name  # That name is kept for a stated command.
        values[_SPARE + name], units[name] = column, heading.below or heading.unit or command_unit or ""
    if COMMAND.name in values:
        values[_SPARE + COMMAND.name], units[COMMAND.name] = values.pop(COMMAND.name), table.units[COMMAND.name]
    return replace(table, values=values), units


def _check_valve(table: Table, run: dict[str, np.ndarray], spare: Spares, known: Mapping[str, Any] | None) -> None:
    """A solenoid's current does not say which way it moves a spring's valve. On a damper it is the command."""
    if "valve" not in run:
        return
    heading = table.headings["valve"]
    is_electric = {"current", "voltage", "a", "ma", "v"}.intersection(words_of(f"{heading} {table.units['valve']}"))
    if is_electric and ("command" in known if known else is_damper([run])):
        spare[heading] = SpareColumn.of(run.pop("valve"), table.units["valve"])
    elif is_electric or not -0.05 <= run["valve"].min() <= run["valve"].max() <= 1.05:
        raise InputError(
            f"'{heading}' in {table.path} must say open or shut, or run from 0 for shut to 1 for open. Convert it, or "
            "leave it out with --column valve=none."
        )
    else:
        run["valve"] = run["valve"].clip(0, 1)


def _cleaned(table: Table, facts: Facts, signs: Mapping[str, float], usual: dict[str, float]) -> dict[str, np.ndarray]:
    values, step = evenly(table)
    # A wall clock's zero means nothing.
    time = values["time"][0] * (values["time"][0] < 1e6) + step * np.arange(len(values["time"]))
    kept = (time >= facts.get("start", -np.inf) - step / 2) & (time <= facts.get("end", np.inf) + step / 2)
    if kept.sum() < _LEAST_ROWS:
        raise InputError(
            f"{table.path} has {kept.sum()} rows to use, and needs {_LEAST_ROWS}. It runs from {time[0]:g} to "
            f"{time[-1]:g} s: check any start and end, or log for longer."
        )
    columns = {name: column[kept] for name, column in (values | {"time": time}).items()}
    if "force" in columns and not np.ptp(columns["compression"]):
        raise InputError(f"Nothing moves in {table.path}. Choose another column with --column compression=NAME.")
    heading = table.headings["compression"]
    found = signs_of(table, columns, signs, usual.get(heading))
    usual[heading] = found["compression"]
    if "force" in columns:
        columns["force"] = found["force"] * columns["force"]
    columns["compression"], derived = smoothed(found["compression"] * columns["compression"], step)
    columns["velocity"] = _velocity(table, columns["velocity"], derived) if "velocity" in columns else derived
    if "temperature" in table.unitless:
        del columns["temperature"]
    return columns


def _velocity(table: Table, logged: np.ndarray, derived: np.ndarray) -> np.ndarray:
    """The logged velocity, in the sign and any missing unit of the motion. A noisy or lagging one is not used."""
    ratio = (derived @ derived) / (logged @ derived or 1.0)
    if "velocity" in table.unitless or 0.8 < abs(ratio) < 1.25:
        logged = logged * (np.sign(ratio) if 0.8 < abs(ratio) < 1.25 else ratio)
        return logged if np.std(logged - derived) < 0.01 * derived.std() else derived
    if derived.any():
        log.warning("The velocity in %s does not match the motion, so it is derived instead.", table.path.name)
    return derived


def _centre(runs: list[dict], headings: list[str], all_facts: list[Facts], zeros: dict[str, float]) -> None:
    """Give the displacements of one heading one zero. A run that stays far from it is at another height."""
    for heading in filter(None, set(headings)):
        alike = [k for k, own in enumerate(headings) if own == heading]
        motions = [runs[k]["compression"] for k in alike]
        middle = float(np.median([motion.mean() for motion in motions]))
        is_centred = abs(middle) < 0.1 * max(map(np.ptp, motions)) or all(starts_from(x, 0) for x in motions)
        zero = zeros.setdefault(heading, 0.0 if is_centred else middle)
        for k, motion in zip(alike, motions, strict=True):
            is_near = abs(motion.mean() - zero) <= np.ptp(motion) / 2 and "height" not in all_facts[k]
            shift = zero if is_near or starts_from(motion, zero) else motion.mean()
            runs[k]["compression"] = motion - shift
            all_facts[k].setdefault("height", zero - shift)


def _to_gauge(runs: list[dict], headings: list[str], stated: str | None, kinds: dict[str, str]) -> None:
    for heading in filter(None, set(headings)):
        alike = [run for run, own in zip(runs, headings, strict=True) if own == heading]
        signs = {stated} if stated else {kinds.get(heading), pressure_kind(heading, alike)}
        if len(found := [kind for kind in signs if kind]) != 1:
            raise InputError(
                f"The logs do not show whether '{heading}' is gauge or absolute. Add --pressure gauge or "
                "--pressure absolute, or leave it out with --column pressure=none."
            )
        kinds[heading] = found[0]
        for run in alike:
            run["pressure"] = run["pressure"] - PRESSURE_ZEROS[found[0]]


def _differ_only_in_load(logs: Sequence[RigLog]) -> bool:
    """Whether no pressure is known, though the static loads differ by more than hysteresis can explain."""
    if any("initialPressure" in one or one["force"].min() <= 0 for one in logs):
        return False
    loads, pairs = [one.at_rest("force") for one in logs], [(one["compression"], one["force"]) for one in logs]
    hysteresis = np.median([np.std(force - np.polynomial.Polynomial.fit(x, force, 3)(x)) for x, force in pairs])
    return bool(np.ptp(loads) > max(0.01 * max(loads), hysteresis))


def _by_load(one: RigLog) -> RigLog:
    one = RigLog(one.name, {name: column for name, column in one.columns.items() if name != "initialPressure"}, False)
    return one.given(initialPressure=one.at_rest("force") / NOTIONAL_AREA) if "force" in one else one
