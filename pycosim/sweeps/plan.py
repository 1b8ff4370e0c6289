"""A sweep file: what stays fixed, what varies, and the points that follow."""

import itertools
import json
import math
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.errors import InputError, check_count, check_known, check_range
from pycosim.storage.formats import PathLike, existing_file, parse_toml
from pycosim.tables.units import number_and_unit, quantity

FORMAT = 1
MAX_TRIALS = 10_000
_ENTRIES = ("recipe", "seeds", "draws", "rank_by", "timeout", "settings", "ride", "grid", "random")
_RANGE = ("low", "high", "log", "whole")

#: A value for each setting that varies.
Point = dict[str, Any]


@dataclass(frozen=True)
class SweepPlan:
    path: Path
    recipe: str | None  # With none, each trial only rides.
    settings: Mapping[str, Any]
    ride: Mapping[str, Any] | None
    points: Mapping[str, Point]  # By name.
    seeds: list[int]
    rank_by: str
    timeout: float | None
    logarithmic: frozenset[str]

    @classmethod
    def load(cls, path: PathLike) -> "SweepPlan":
        path = existing_file(path)
        content = parse_toml(path, FORMAT, _ENTRIES)
        settings, ride, grid, random = (_flat(name, content) for name in ("settings", "ride", "grid", "random"))
        recipe = content.get("recipe")
        if recipe is None and "ride" not in content:
            raise InputError(f'{path} has no trial to run. Start it with recipe = "quickstart", or add a [ride] table.')
        if recipe is None and settings:
            raise InputError("[settings] changes a recipe, and there is none. Name one, or move these to [ride].")
        if recipe is None and "controllers" in ride:
            listed = ride.pop("controllers")
            grid = {"controller": listed if isinstance(listed, list) else [listed], **grid}
        seeds = _seeds(content.get("seeds", 1))
        timeout = quantity("timeout", content["timeout"], "s") if "timeout" in content else None
        if timeout is not None:
            check_range("timeout", timeout, 1, 1e6, "s")
        return cls(
            path=path,
            recipe=None if recipe is None else str(recipe),
            settings=settings,
            ride=ride if "ride" in content else None,
            points=_points(grid, random, content.get("draws"), len(seeds)),
            seeds=seeds,
            rank_by=str(content.get("rank_by", "cost")),
            timeout=timeout,
            logarithmic=frozenset(key for key, span in random.items() if isinstance(span, dict) and span.get("log")),
        )

    @property
    def varied(self) -> list[str]:
        return list(next(iter(self.points.values())))


def shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _flat(section: str, content: Mapping[str, Any]) -> dict[str, Any]:
    """TOML nests dotted keys. This joins them again, as --set takes them."""

    def entries(table: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in table.items():
            if isinstance(value, dict) and value and not (section == "random" and set(value) & set(_RANGE)):
                yield from entries(value, f"{prefix}{key}.")
            else:
                yield prefix + key, value

    table = content.get(section, {})
    if not isinstance(table, dict):
        raise InputError(f"{section} must be a table that starts with [{section}].")
    if misplaced := [key for key in table if key in ("recipe", "seeds", "draws", "rank_by")]:
        raise InputError(f"{misplaced[0]} is under [{section}]. Move it to the top of the file, above every table.")
    if "seed" in table:
        raise InputError(f"seed is under [{section}]. Write seeds = [0, 1, 2] at the top of the file instead.")
    return dict(entries(table, ""))


def _seeds(seeds: Any) -> list[int]:
    if not isinstance(seeds, list):
        check_count("seeds", seeds, 1, MAX_TRIALS)
        return list(range(seeds))
    check_count("The number of seeds", len(seeds), 1)
    for seed in seeds:
        check_count("A seed", seed, 0, 2**53)
    return list(dict.fromkeys(seeds))


def _points(grid: Mapping[str, Any], random: Mapping[str, Any], draws: Any, seeds: int) -> dict[str, Point]:
    """Each draw at each node of the grid."""
    for key, values in grid.items():
        if not (isinstance(values, list) and values):
            raise InputError(f"{key} under [grid] is {shown(values)}, but must be a list of values, such as [1, 2].")
        if key in random:
            raise InputError(f"{key} is under both [grid] and [random]. Keep one.")
    if bool(random) != (draws is not None):
        raise InputError("A random search needs both a [random] table and, at the top of the file, draws = N.")
    draws = draws if random else 1
    check_count("draws", draws, 1)
    if (count := math.prod(map(len, grid.values())) * draws * seeds) > MAX_TRIALS:
        raise InputError(f"The sweep has {count:,} trials, and the limit is {MAX_TRIALS:,}. Vary less, or draw fewer.")
    drawn = {key: _draw(key, span, draws) for key, span in random.items()}
    points = (
        dict(zip(grid, node, strict=True)) | {key: values[k] for key, values in drawn.items()}
        for k in range(draws)
        for node in itertools.product(*grid.values())
    )
    return {", ".join(f"{key}={shown(value)}" for key, value in point.items()): point for point in points}


def _draw(key: str, span: Any, count: int) -> list[Any]:
    # A stream for each setting keeps the earlier trials when the user asks for more draws.
    shares = np.random.default_rng(zlib.crc32(key.encode())).random(count)
    if isinstance(span, list) and span:
        return [span[int(share * len(span))] for share in shares]
    for name in span if isinstance(span, dict) else ():
        check_known(f"entry of the range of {key}", name, _RANGE)
    if not (isinstance(span, dict) and {"low", "high"} <= set(span)):
        raise InputError(f"{key} under [random] must be a list to choose from, or a range: {{low = 1, high = 9}}.")
    (low, unit), (high, other) = (number_and_unit(f"The {end} end of {key}", span[end]) for end in ("low", "high"))
    if unit != other or not -math.inf < low < high < math.inf or (span.get("log") and low <= 0):
        raise InputError(f"The range of {key} must rise, have one unit at both ends, and with log start above zero.")
    if span.get("whole"):
        low, high = math.ceil(low), math.floor(high) + 1
    values = low * (high / low) ** shares if span.get("log") else low + (high - low) * shares
    # Short enough to type into a recipe, and fine enough to tell the draws apart.
    sizes = np.minimum(values, high - low) if span.get("log") else np.full(count, high - low)
    decimals = 3 - np.floor(np.log10(sizes))
    numbers = [
        math.floor(value) if span.get("whole") else min(max(round(value, int(places)), low), high)
        for value, places in zip(values.tolist(), decimals, strict=True)
    ]
    return [f"{number}{unit}" if unit else number for number in numbers]
