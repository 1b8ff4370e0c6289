"""The errors that users see, and the checks that raise them."""

import difflib
import math
import numbers
from collections.abc import Collection


class InputError(ValueError):
    """A setting or a file is wrong. The message names the cause and the remedy."""


class SimulationError(RuntimeError):
    """A model could not be compiled or solved."""


def check_known(kind: str, name: str, known: Collection[str]) -> None:
    """Refuse a name that is not among the known ones, and suggest the nearest."""
    if name in known:
        return
    lowered = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(str(name).lower(), lowered, n=1)
    hint = f" Did you mean '{lowered[nearest[0]]}'?" if nearest else ""
    listed = ", ".join(list(known)[:24]) + (", ..." if len(known) > 24 else "")
    raise InputError(f"Unknown {kind} '{name}'.{hint} " + (f"Choose from: {listed}." if known else "There are none."))


def check_range(name: str, value: float, low: float, high: float = math.inf, unit: str = "") -> None:
    """Refuse a value outside the closed range, or one that is not a finite number."""
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise InputError(f"{name} is {value}, but must be a finite number.")
    if not low <= value <= high:
        allowed = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:,.10g}"
        raise InputError(f"{name} is {value:g}, but must be {allowed}{' ' + unit if unit not in ('', '1') else ''}.")


def check_count(name: str, value: int, low: int, high: float = math.inf) -> None:
    """Refuse anything but a whole number in the closed range."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise InputError(f"{name} is {value!r}, but must be a whole number.")
    check_range(name, value, low, high)
