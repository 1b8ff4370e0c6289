"""A sweep's settings, checked and made to need neither OpenModelica nor this disk."""

import functools
import inspect
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pycosim.control.catalogue import is_run
from pycosim.control.fmu import is_fmu
from pycosim.envs.spec import as_list
from pycosim.errors import InputError, check_known
from pycosim.learning.recipe import Recipe, recipe
from pycosim.roads import parse_road
from pycosim.sweeps.plan import Plan, Point
from pycosim.sweeps.runner import parcel, portable
from pycosim.vehicles.parts.fitted import is_fitted
from pycosim.vehicles.source import open_fmu
from pycosim.vehicles.vehicle import Vehicle
from pycosim.workflows.ride import ride

_RIDE_SETTINGS = [
    "controller",
    *(name for name in inspect.signature(ride).parameters if name not in ("controllers", "seed", "out", "overwrite")),
]
_PARTS = ("vehicle", "spring", "controller", "prior")
_TABLES = ("parameters", "noise", "columns", "units")
_PAIRS = "(pairs)"  # Stands for a table whose keys name files.


class Packer:
    """A file becomes a tuple of its `Path` and the options that followed its name. TOML has no tuples of its own."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        # Thousands of points share a few files.
        self._part = functools.cache(_packed_part)
        self._fmu = functools.cache(lambda folder: Vehicle.load(folder).fmu)
        self._roads: set[str] = set()

    def settings(self, point: Point) -> dict[str, Any]:
        plan = self._plan
        ridden = [key for key in point if plan.recipe is None or key.startswith("ride.")]
        rides = {**(plan.ride or {}), **{key.removeprefix("ride."): point[key] for key in ridden}}
        if plan.recipe is None:
            return {"ride": self._ride({"controller": "passive", **rides})}
        if plan.ride is None and ridden:
            raise InputError(f"{ridden[0]} varies, but there is no ride. Add a [ride] table, which may be empty.")
        if {"controller", "controllers"} & set(rides):
            raise InputError("With a recipe, the ride's controller is the trained policy. Name no other.")
        source = self._anchored("recipe", plan.recipe)
        changes = self._anchored("", {**plan.settings, **{k: v for k, v in point.items() if k not in ridden}})
        loaded = Recipe.load(source, changes)
        env, reward = {"vehicle": "sedan", **loaded.env}, loaded.learner.training_reward
        if isinstance(reward, str) and (file := _file(reward)):
            changes = {key: value for key, value in changes.items() if not key.endswith("training_reward")}
            changes["training_reward"] = file
        changes |= {f"env.{key}": value for key, value in self._packed(env).items() if value != env[key]}
        settings = {"recipe": recipe(source), "changes": changes | {"env.threads": 1}}
        return settings if plan.ride is None else settings | {"ride": self._ride(rides)}

    def _ride(self, flat: Mapping[str, Any]) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for key, value in self._anchored("", dict(flat)).items():
            name, _, entry = key.partition(".")
            check_known("ride setting", name, _RIDE_SETTINGS)
            if entry and not isinstance(settings.get(name, {}), dict):
                raise InputError(f"{name} is not a table, so '{key}' cannot be set. Set {name} as a whole.")
            settings[name] = {**settings.get(name, {}), entry: value} if entry else value
        for name in _TABLES:
            if not isinstance(settings.get(name, {}), dict):
                raise InputError(f"{name} is {settings[name]!r}, but must be a table. Write {name}.NAME = VALUE.")
        if "controller" in settings and not is_run(str(settings["controller"])):
            settings.setdefault("vehicle", "sedan")
        return self._packed(settings)

    def _anchored(self, key: str, value: Any) -> Any:
        """What lies beside the sweep file is found from anywhere."""
        if isinstance(value, dict):
            return {name: self._anchored(name, item) for name, item in value.items()}
        if isinstance(value, list):
            return [self._anchored(key, item) for item in value]
        if not isinstance(value, str):
            return value
        beside = os.path.join(self._plan.path.parent, value)  # noqa: PTH118  Path would make `lqr` of `./lqr`.
        is_folder = key.removeprefix("env.") in _PARTS and (is_fitted(beside) or ("/" in value and is_run(beside)))
        return beside if is_folder or _file(beside) else value

    def _packed(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        packed = {
            key: self._part(key, str(value)) if key in _PARTS and value else _with_files(value)
            for key, value in settings.items()
        }
        tables = {key: settings[key] for key in ("columns", "units") if key in settings}
        for road in as_list(settings.get("road", [])):
            if repr((road, tables)) not in self._roads:
                parse_road(road, **tables)
                self._roads.add(repr((road, tables)))
        if "vehicle" in settings and isinstance(settings.get("parameters"), dict):
            for name in settings["parameters"]:
                self._fmu(packed["vehicle"]).settable(name)
        return packed


def unpacked(value: Any) -> Any:
    """On a worker: the settings with the files that have travelled as text again."""
    if isinstance(value, dict):
        return {unpacked(key): unpacked(item) for key, item in value.get(_PAIRS, value.items())}
    if isinstance(value, list):
        return [unpacked(item) for item in value]
    return "".join(map(str, value)) if isinstance(value, tuple) else value


def _packed_part(key: str, name: str) -> Any:
    if key == "vehicle":
        return portable(name)
    if is_fitted(name) if key == "spring" else is_run(name):
        return Path(name), ""
    if key != "spring" and not is_fmu(name):
        return name
    # A settings file names other files, and a class needs the compiler.
    fmu, values = open_fmu(name)
    lines = ['fmu = "part.fmu"', "[parameters]", *(f"{json.dumps(k)} = {value}" for k, value in values.items())]
    return parcel(key, {"part.fmu": fmu.content, "part.toml": "\n".join(lines).encode()}), "/part.toml"


def _with_files(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_files(item) for item in value]
    if isinstance(value, dict) and any(map(_file, value)):
        return {_PAIRS: [[_with_files(key), item] for key, item in value.items()]}
    return (isinstance(value, str) and _file(value)) or value


def _file(text: str) -> tuple[Path, str] | None:
    """A file, and any options after it, as in `track.crg:offset=0.7`."""
    paths = ((Path(name), text[len(name) :]) for name in (text, text.rpartition(":")[0]))
    return next(((path, options) for path, options in paths if path.suffix and path.is_file()), None)
