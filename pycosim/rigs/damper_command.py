"""Find a damper's command among a log's columns, and scale it from 0 for the softest setting to 1 for the hardest.

A part has one setting, so the scaled command takes the place of a spring's valve among a model's inputs.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycosim.errors import InputError
from pycosim.rigs.spare_columns import LARGE, NOTABLE, explained_share, is_damper
from pycosim.tables.cells import words_of
from pycosim.tables.reader import Role
from pycosim.tables.units import conversion

_DEMANDS = {"command", "cmd", "demand", "setpoint", "setting", "soll"}
_WORDS = _DEMANDS | {"current", "voltage", "strom", "spannung", "coil", "solenoid", "duty", "pwm", "amps", "i"}
COMMAND = Role("command", None, required=False, labels={"soft": 0, "hard": 1})
_NOISE = 0.05  # Of the command's size. A command that varies less is steady.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SpareColumn:
    """A column that has no role yet. A current is in A, a voltage in V, and anything else as it was logged."""

    values: np.ndarray
    unit: str

    @classmethod
    def of(cls, values: np.ndarray, unit: str) -> "SpareColumn":
        for si in ("A", "V"):
            if unit.endswith(si) and (found := conversion(unit, si)):
                return cls(values * found[0], si)
        return cls(values, unit)


#: One log's spare columns, by name.
Spares = dict[str, SpareColumn]
_Runs = Sequence[Mapping[str, np.ndarray]]


def find_command(runs: _Runs, spares: Sequence[Spares], is_stated: bool) -> dict[str, Any] | None:
    """The command's column, its unit, and its softest and hardest value. None if these logs have none."""
    if is_stated:
        name = COMMAND.name
    else:
        if any("valve" in run for run in runs) or not is_damper(runs):
            return None
        shares = {name: _share(runs, spares, name)[0] for name in _names(spares) if _is_command_like(name, spares)}
        # A measured current lags the demand, and a car has only the demand.
        best = max(shares, key=lambda name: shares[name] * (1 + bool(_DEMANDS & set(words_of(name)))), default="")
        steady = (name for name in shares if _is_steady(*_span(spares, name)))
        if not (name := best if shares.get(best, 0) > NOTABLE else next(steady, "")):
            return None
    units = {own[name].unit for own in spares if name in own} - {""}
    if len(units) > 1:
        raise InputError(f"The logs give the command in {' and '.join(sorted(units))}. Fit one kind at a time.")
    soft, hard = _span(spares, name)
    if _is_steady(soft, hard):
        soft = hard = (soft + hard) / 2
    elif _share(runs, spares, name)[1] < 0:
        soft, hard = hard, soft
    unit = next(iter(units), "")
    log.info("The damper's command is '%s': softest at %.3g%s, and hardest at %.3g%s.", name, soft, unit, hard, unit)
    return {"column": name, "unit": unit, "soft": soft, "hard": hard}


def scaled_command(label: str, run: Mapping[str, np.ndarray], own: Spares, command: Mapping[str, Any]) -> np.ndarray:
    """Take a log's command from its spare columns. It lies beyond 0 to 1 only where it is beyond by more than noise."""
    soft, hard, unit = command["soft"], command["hard"], command["unit"]
    alike = [name for name in own if _is_command_like(name, [own]) and own[name].unit == unit]
    # Under another name, it must be the only one of its kind.
    names = [COMMAND.name, command["column"], *(alike if len(alike) == 1 else ())]
    name = next((name for name in names if name in own), None)
    if "valve" in run:
        raise InputError(f"{label} has both a valve and a command. Leave one out, as in --column valve=none.")
    if name is None and soft == hard:
        return np.zeros(len(run["time"]))
    if name is None:
        raise InputError(
            f"The force depends on the damper's command, which {label} does not give. Name its column with --column "
            f"command=NAME, or give it in a --sheet, or as in --set command={hard:.3g}{unit}."
        )
    column = own.pop(name)
    if column.unit and unit and column.unit != unit:
        raise InputError(f"The command of {label} is in {column.unit}, and that of the fitted logs in {unit}.")
    scaled = (column.values - soft) / (hard - soft or abs(soft) or 1)
    inside = scaled.clip(0, soft != hard)
    return np.where(np.abs(scaled - inside) <= 2 * _NOISE, inside, scaled)


def unused_columns(runs: _Runs, spares: Sequence[Spares], may_refuse: bool) -> dict[str, float]:
    """Those that explain the force, each with its share of the variance. A likely command is refused."""
    shares = {name: share for name in _names(spares) if (share := _share(runs, spares, name)[0]) > NOTABLE}
    name = max(shares.keys() - {"temperature"}, key=shares.__getitem__, default="")
    if may_refuse and shares.get(name, 0) > LARGE and is_damper(runs):
        raise InputError(
            f"The column '{name}' explains {min(shares[name], 1):.0%} of the force's variance. If it is the damper's "
            f"command, add --column 'command={name}'. To fit without it, add --column command=none."
        )
    return shares


def _names(spares: Sequence[Spares]) -> list[str]:
    return list(dict.fromkeys(name for own in spares for name in own))


def _is_command_like(name: str, spares: Sequence[Spares]) -> bool:
    return bool(_WORDS & set(words_of(name))) or any(own[name].unit == "A" for own in spares if name in own)


def _share(runs: _Runs, spares: Sequence[Spares], name: str) -> tuple[float, float]:
    pairs = [(run, own[name].values) for run, own in zip(runs, spares, strict=True) if name in own]
    return explained_share(*zip(*pairs, strict=True))


def _span(spares: Sequence[Spares], name: str) -> tuple[float, float]:
    """Without the spikes of a measured signal."""
    ends = [np.quantile(own[name].values, [0.01, 0.99]) for own in spares if name in own]
    return float(np.min(ends)), float(np.max(ends))


def _is_steady(low: float, high: float) -> bool:
    return high - low <= _NOISE * max(-low, high)
