"""How reports name a car's signals, and set its corners side by side."""

from collections.abc import Collection, Iterable

from pycosim.vehicles.ports import describe

_AXLES = {1: [""], 2: ["front", "rear"], 3: ["front", "middle", "rear"]}


def by_kind(signals: Iterable[str], kinds: Iterable[str]) -> dict[str, list[str]]:
    """The names of each of these kinds that is among the signals."""
    rows = [describe(name) for name in signals]
    return {kind: names for kind in kinds if (names := [row.name for row in rows if row.kind == kind])}


def corner_names(signals: Collection[str]) -> dict[int, str]:
    """Such as `front left`. A quarter car has none, and a car with many axles only numbers."""
    corners = sorted({row.corner for row in map(describe, signals) if row.corner})
    sides = ["left", "right"] if "roll" in signals or "rollAcceleration" in signals else [""]
    places = [f"{axle} {side}".strip() for axle in _AXLES.get(len(corners) // len(sides), ()) for side in sides]
    return dict(zip(corners, places if len(places) == len(corners) and all(places) else map(str, corners), strict=True))


def corner_label(name: str, corners: dict[int, str]) -> str:
    """Short enough for a narrow panel: `Travel FL`, or `Travel rear`."""
    signal = describe(name)
    place = corners.get(signal.corner or 0, "")
    return f"{describe(signal.kind).label} {_initials(place)}".strip() if place else signal.label


def corner_key(corners: dict[int, str]) -> str:
    """A sentence that explains the labels, if they need one."""
    known = ", ".join(f"{_initials(place)} is {place}" for place in corners.values() if " " in place)
    return f" {known}." if known else ""


def with_unit(label: str, unit: str) -> str:
    return f"{label} [{unit}]" if unit not in ("", "1") else label


def _initials(place: str) -> str:
    return "".join(word[0] for word in place.split()).upper() if " " in place else place
