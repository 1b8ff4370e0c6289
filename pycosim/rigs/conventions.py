"""Work out a rig's signs, units and zeros from physics, or ask for them."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from pycosim.errors import InputError, check_known
from pycosim.rigs.spare_columns import Columns, correlation
from pycosim.tables.cells import words_of
from pycosim.tables.reader import Table

ATMOSPHERE = 101_325.0
PRESSURE_ZEROS = {"gauge": 0.0, "absolute": ATMOSPHERE}
_LONGEST_STROKE, _LEAST_FORCE, _LEAST_PRESSURE = 0.35, 30.0, 20_000.0
_CLEAR_CORRELATION, _CLEAR_PRESSURE, _LOPSIDED = 0.3, 35_000.0, 1.4

log = logging.getLogger(__name__)


def check_units(table: Table, roles: Sequence[str] = ("time", "compression", "force", "pressure")) -> None:
    """Refuse a column with no unit whose values make no sense in SI."""
    doubts = {
        "time": (lambda t: np.ptp(t) >= len(t) - 1, "steps by a second or more", "ms"),
        "compression": (lambda x: np.ptp(x) > _LONGEST_STROKE, "moves too far for metres", "mm"),
        "force": (lambda f: np.abs(f).max() < _LEAST_FORCE, "is very small for newtons", "kN"),
        "pressure": (lambda p: np.abs(p).max() < _LEAST_PRESSURE, "is too small for pascals", "bar"),
    }
    for role, (is_doubtful, doubt, likely) in doubts.items():
        if role in roles and role in table.unitless and is_doubtful(table[role]):
            raise InputError(
                f"{table.path} states no unit for {role}, which {doubt}. State it, as in --unit {role}={likely}."
            )


def is_compression(table: Table) -> bool:
    return "compression" in table.headings["compression"].lower()


def parse_signs(given: Mapping[str, float | str]) -> dict[str, float]:
    for role, sign in given.items():
        check_known("signed column", role, ("compression", "force"))
        check_known(f"sign of {role}", f"{sign:g}" if isinstance(sign, float) else str(sign), ("1", "+1", "-1"))
    return {role: float(sign) for role, sign in given.items()}


def signs_of(table: Table, columns: Columns, given: Mapping[str, float], usual: float | None) -> dict[str, float]:
    """The factors that make compression raise the pressure and the force, and a static load positive.

    `usual` is the compression's factor in other logs with this heading.
    """
    motion, force, found = columns["compression"], columns.get("force"), dict(given)
    agreement = 0.0
    if force is not None:
        # A spring's force follows the compression, and a damper's the velocity.
        agreement = max(correlation(force, motion), correlation(force, np.gradient(motion)), key=abs)
    is_linked = abs(agreement) > _CLEAR_CORRELATION
    if "compression" not in found:
        with_pressure = correlation(columns["pressure"], motion) if "pressure" in columns else 0.0
        if is_linked and "force" in found:
            found["compression"] = found["force"] * np.sign(agreement)
        elif abs(with_pressure) > _CLEAR_CORRELATION:
            found["compression"] = np.sign(with_pressure)
        elif force is not None and is_linked and force.min() * force.max() > 0:
            found["compression"] = np.sign(force[0] * agreement)
        elif usual or is_compression(table):
            found["compression"] = usual or 1.0
        elif is_linked:
            found["compression"] = np.sign(agreement)
            _announce_push(table, columns["force"])
        else:
            raise InputError(
                f"{table.path} does not show which way is compression. Add --sign compression=1 if a rising "
                f"'{table.headings['compression']}' shortens the spring, or else --sign compression=-1."
            )
    if force is not None and "force" not in found:
        if not is_linked and force.min() * force.max() <= 0:
            raise InputError(
                f"In {table.path} the force hardly follows the motion. Check the columns, or add --sign force=1 if a "
                "positive force pushes the ends apart, or else --sign force=-1."
            )
        found["force"] = found["compression"] * np.sign(agreement) if is_linked else np.sign(force[0])
    return {role: float(sign) for role, sign in found.items()}


def _announce_push(table: Table, force: np.ndarray) -> None:
    log.info("%s shows no static load, so a positive force is taken to push the ends apart.", table.path.name)
    if force.max() > -_LOPSIDED * force.min():
        log.warning(
            "That makes %s harder in compression than in rebound, which few dampers are. If its positive force is "
            "rebound, add --sign force=-1.",
            table.path.name,
        )


def pressure_kind(heading: str, runs: Sequence[Columns]) -> str | None:
    """Gauge or absolute: as the heading says, or else by the pressure at which the force would vanish."""
    words = set(words_of(heading))
    if words & {"abs", "absolute", "bara", "psia"}:
        return "absolute"
    if words & {"gauge", "gage", "rel", "relative", "barg", "psig"}:
        return "gauge"
    loaded = [(run["pressure"], run["force"]) for run in runs if "force" in run and run["force"].min() > 0]
    pressures, loads = np.reshape([np.mean(run, axis=1) for run in loaded], (-1, 2)).T
    # Static loads at several pressures are the surer sign, since a change of area with stroke cannot disturb them.
    if len(loaded) > 1 and np.ptp(pressures) > 0.15 * pressures.max() and correlation(pressures, loads) > 0.99:
        return _kind_of(pressures, loads)
    kinds = {_kind_of(*run) for run in loaded if correlation(*run) > 0.8} - {None}
    return kinds.pop() if len(kinds) == 1 else None


def _kind_of(pressure: np.ndarray, force: np.ndarray) -> str | None:
    unloaded = pressure.mean() - force.mean() * pressure.std() / force.std()
    return next((kind for kind, zero in PRESSURE_ZEROS.items() if abs(unloaded - zero) < _CLEAR_PRESSURE), None)
