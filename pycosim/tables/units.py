"""Units as people write them, converted by Pint."""

import functools
import math
import re
from collections.abc import Collection
from typing import Any

from pycosim.errors import InputError

# Case means nothing in these: nobody measures a road in megametres.
_CASELESS = "mm cm m km um in ft s ms us min h N kN daN lbf kgf Pa kPa MPa bar mbar psi Hz kg g K degC degF V mph"
_SPELLINGS = {name.lower(): name for name in _CASELESS.split()}
_SPELLINGS |= {"sec": "s", "secs": "s", "msec": "ms", "kph": "km/h", "kmh": "km/h", "mps": "m/s"}
_SPELLINGS |= {"minutes": "min", "hours": "h", "inch": "in", "inches": "in"}
_SPELLINGS |= {"feet": "ft", "ns": "ns", "µm": "um", "μm": "um", "µs": "us", "μs": "us", "°c": "degC", "°f": "degF"}
_SPELLINGS |= {"lb": "lb", "lbs": "lb", "kip": "kip", "hpa": "hPa"}
_SPELLINGS |= {unit.lower() + zero: unit for unit in ("bar", "psi", "kPa", "MPa") for zero in "ag"}
_SPELLINGS |= {
    f"{prefix}{name}{plural}": letter + unit
    for prefix, letter in {"": "", "micro": "u", "milli": "m", "centi": "c", "kilo": "k"}.items()
    for name, unit in {"metre": "m", "meter": "m", "second": "s", "newton": "N", "pascal": "Pa"}.items()
    for plural in ("", "s")
}
_ENGLISH = ("in", "min", "us", "h", "second", "meter")
# These count only as they are written here.
_CASED = {name: name for name in ("mN", "MN", "mg", "mPa", "kHz", "mA", "mV", "rad", "deg", "rpm")}
_CASED |= {"RPM": "rpm", "Nm": "(N*m)", "kNm": "(kN*m)", "Nms": "(N*m*s)", "Ns": "(N*s)", "kNs": "(kN*s)"}
_PINT_NAMES = {"rev": "turn", "Ohm": "ohm", "kOhm": "kiloohm", "mOhm": "milliohm"}
# Pint takes a radian for 1, and so a hertz for a radian a second.
_ANGLE = re.compile(r"\b(\w*rad(ian)?s?|deg(ree)?s?|\w*Hz|\w*hertz|cycles?|rp[ms]|turns?|revolutions?)\b")
_TURNS = re.compile(r"\b(rp[ms]|turns?|revolutions?)\b")
# A ton may be 907, 1,000 or 1,016 kg, and a gallon 3.8 or 4.5 l.
_AMBIGUOUS = re.compile(r"\b(tons?|gal(lons?)?)\b")
# What these mean depends on what they measure.
_BY_KIND = {
    "m/s**2": {"g": "standard_gravity", "mg": "millistandard_gravity", "ms**2": "m/s**2", "ms**-2": "m/s**2"},
    "N": {"lb": "lbf"},
    "rad/s": {"1/min": "rpm", "min**-1": "rpm"},
    "K": {"C": "degC", "F": "degF", "deg C": "degC", "deg F": "degF"},
}
_WORD = re.compile(r"[^\W\d_²³]+|°[CFcf]")
_UNIT = re.compile(r"[^\W\d][\w°/*·. ()^-]{0,30}|°([CFcf]|/\w+)?|1/\w+")
_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(.*?)\s*")

Quantity = float | str


def looks_like_unit(text: str) -> bool:
    words = _WORD.findall(text.replace("_per_", "/"))
    return bool(words) and all(word.lower() in _SPELLINGS or word in _CASED for word in words)


def units_among(text: str) -> list[str]:
    """The words of a text that are units, but for those of a quantity such as '10 mm' and those that may be English."""
    found = re.findall(r"(\d[\s_]*)?((?:°|[^\W\d_])[^\W_]*(?:/[^\W_]+(?:\^\d)?)*)", text)
    return [word for size, word in found if not size and looks_like_unit(word) and word.lower() not in _ENGLISH]


def conversion(unit: str, si: str) -> tuple[float, float] | None:
    """The scale and offset from a unit to an SI one, or None if it is unknown or measures something else."""
    if unit == si:
        return 1.0, 0.0
    if not _is_parsable(unit):
        return None
    # Elsewhere, Rad may be a German wheel.
    unit = re.sub(r"(?i)\b(rad|deg)\b", lambda word: word[0].lower(), unit) if "rad" in si else unit
    # Henry and siemens are not a careless hour and second.
    kept = ("H", "S", "mS") if re.search(r"\b[HS]\b", si) else ()
    source, target = _spelled(unit, kept), _spelled(si, kept)
    source = _BY_KIND.get(target, {}).get(source, source)
    if target == "Pa*s" and "MPa" not in unit:  # As in MPA.S.
        source = source.replace("MPa", "mPa")
    if _ANGLE.search(source) and _ANGLE.search(target):
        source, target = (re.sub(r"\w*(Hz|hertz)\b", r"(\g<0>*turn)", side) for side in (source, target))
    # In 1/s, a turn may count as 1 or as 2 pi.
    elif _TURNS.search(source) and re.fullmatch(r"1/s|s\*\*-1", target):
        return None
    else:
        source, target = (re.sub(r"\bcycles?\b", "1", side) for side in (source, target))
    registry = _registry()
    try:
        zero, one, two = (registry.Quantity(value, source).to(target).magnitude for value in (0.0, 1.0, 2.0))
    # Pint's parser lets the errors of Python's tokenizer through.
    except Exception:
        return None
    # Decibels have no scale and offset.
    return (one - zero, zero) if math.isclose(two - one, one - zero) and not _AMBIGUOUS.search(source) else None


def is_scaled(unit: str) -> bool:
    """Whether a known unit differs in size or zero from the SI unit of its kind, as mm, kN and degC do."""
    if not _is_parsable(unit):
        return False
    registry = _registry()
    try:
        return bool(abs(registry.Quantity(1.0, _spelled(unit)).to_base_units().magnitude - 1) > 1e-9)
    except Exception:  # As in `conversion`.
        return False


def quantity(name: str, value: Any, si: str, is_difference: bool = False) -> float:
    """A number in SI, or text such as '80km/h'. A difference of 1 degC is 1 K."""
    if not isinstance(value, str):
        try:
            return float(value)
        except (TypeError, ValueError):
            raise InputError(f"{name} is {value!r}, but must be a number.") from None
    if value.strip().lower() in ("true", "false") and not si:
        return float(value.strip().lower() == "true")
    match = _QUANTITY.fullmatch(value)
    found = match and conversion(match[2] or si, si)
    if not match or not found:
        form = f"a number in {si}, or with a unit of that kind" if si not in ("", "1") else "a plain number"
        raise InputError(f"{name} is '{value}', but must be {form}. Write decimals with a point.")
    return float(match[1]) * found[0] + (0 if is_difference else found[1])


def number_and_unit(name: str, value: Any) -> tuple[float, str]:
    """A quantity taken apart, and not converted."""
    if not (match := _QUANTITY.fullmatch(str(value))) or (match[2] and not _is_parsable(match[2])):
        raise InputError(f"{name} is {value!r}, but must be a number, with or without a unit.")
    return float(match[1]), match[2]


def _is_parsable(unit: str) -> bool:
    return bool(_UNIT.fullmatch(unit)) and not re.search(r"(\^|\*\*)\W*\d+\W*(\^|\*\*)", unit)


def _spelled(unit: str, kept: Collection[str] = ()) -> str:
    """As Pint reads it."""
    unit = re.sub(r"(?i)(?<=bar|psi|kpa|mpa)[ _(]+(g|a|abs|rel|gauge|absolute)\)?$", "", unit)
    text = re.sub("_per_|_", "/", unit).replace("²", "2").replace("³", "3").replace("^", "").replace("**", "")
    text = re.sub("°(?![CFcf])", "deg", re.sub(r"[.·]", "*", text))
    exact = _CASED | _PINT_NAMES | {word: word for word in kept}
    text = _WORD.sub(lambda word: exact.get(word[0]) or _SPELLINGS.get(word[0].lower(), word[0]), text)
    return re.sub(r"(?<=[A-Za-z])(-?\d)", r"**\1", text).replace("/s/s", "/s**2")


@functools.cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
