"""A sweep's settings, checked and made to need neither OpenModelica nor this disk."""

import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pycosim.control.catalogue import is_run
from pycosim.control.fmu import is_fmu
from pycosim.errors import InputError, check_known
from pycosim.learning.provenance import beside, for_each_part
from pycosim.learning.recipe import PARTS, Recipe, recipe, with_entry
from pycosim.report.provenance import named_file
from pycosim.roads import parse_road
from pycosim.sweeps.plan import Point, SweepPlan
from pycosim.sweeps.runner import parcel, portable
from pycosim.vehicles.draws import as_list
from pycosim.vehicles.parts.fitted import is_fitted
from pycosim.vehicles.ports import covered
from pycosim.vehicles.source import open_fmu
from pycosim.vehicles.vehicle import Vehicle
from pycosim.workflows.conditions import RideOptions

_RIDE_SETTINGS = ("vehicle", "road", "speed", "controller", *RideOptions.__annotations__)
_TABLES = ("parameters", "noise", "bias", "quantisation", "bandwidth", "columns", "units")
# What a setting is where only one of its entries is given.
_UNSTATED: dict[str, Any] = {"controller": "passive", "road": "iso:B"} | {name: {} for name in (*_TABLES, "delay")}
_PAIRS = "(pairs)"  # Stands for a table whose keys name files.


class Packer:
    """A file becomes a tuple of its `Path` and the options that followed its name. TOML has no tuples of its own."""

    def __init__(self, plan: SweepPlan) -> None:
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
        if file := named_file(reward):
            changes = {key: value for key, value in changes.items() if "training_reward" not in key}
            changes["training_reward"] = file
        changes |= {f"env.{key}": value for key, value in self._packed(env).items() if value != env[key]}
        settings = {"recipe": recipe(source), "changes": changes | {"env.threads": 1}}
        return settings if plan.ride is None else settings | {"ride": self._ride(rides)}

    def _ride(self, flat: Mapping[str, Any]) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for key, value in sorted(self._anchored("", dict(flat)).items(), key=lambda item: "." in item[0]):
            name, _, entry = key.partition(".")
            check_known("ride setting", name, _RIDE_SETTINGS)
            settings[name] = with_entry(name, settings.get(name, _UNSTATED.get(name)), entry, value) if entry else value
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
        name = key.removeprefix("env.").removeprefix("ride.").partition(".")[0]
        return for_each_part(name, value, lambda one: beside(self._plan.path.parent, one, name in PARTS))

    def _packed(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        def pack(key: str, value: Any) -> Any:
            is_part = key in PARTS and value and not isinstance(value, dict)
            return self._part(key, str(value)) if is_part else _with_files(value)

        packed = {key: for_each_part(key, value, functools.partial(pack, key)) for key, value in settings.items()}
        tables = {key: settings[key] for key in ("columns", "units") if key in settings}
        for road in as_list(settings.get("road", [])):
            if repr((road, tables)) not in self._roads:
                parse_road(road, **tables)
                self._roads.add(repr((road, tables)))
        if "vehicle" in settings and isinstance(settings.get("parameters"), dict):
            for name in settings["parameters"]:
                fmu = self._fmu(packed["vehicle"])
                fmu.settable(covered(fmu, name)[0])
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
    if is_fitted(name) if key in ("spring", "damper") else is_run(name):
        return Path(name), ""
    file, options = named_file(name) or (name, "")
    if key != "spring" and not is_fmu(file):
        return _with_files(name)
    # A settings file names other files, and a class needs the compiler.
    fmu, values = open_fmu(file)
    lines = ['fmu = "part.fmu"', "[parameters]", *(f"{json.dumps(k)} = {value}" for k, value in values.items())]
    return parcel(key, {"part.fmu": fmu.content, "part.toml": "\n".join(lines).encode()}), f"/part.toml{options}"


def _with_files(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_files(item) for item in value]
    if isinstance(value, dict) and any(map(named_file, value)):
        return {_PAIRS: [[_with_files(key), item] for key, item in value.items()]}
    return named_file(value) or value
