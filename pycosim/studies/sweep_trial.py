"""One trial of a sweep: its settings, checked and fit to travel, and what a worker does with them."""

import inspect
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pycosim import compiler
from pycosim.control.catalogue import is_run
from pycosim.envs.task import as_list
from pycosim.errors import InputError, check_known
from pycosim.learning.recipe import Recipe, recipe
from pycosim.report.figures import SHOWN
from pycosim.roads import parse_road
from pycosim.studies.sweep_plan import Plan, Point
from pycosim.studies.trials import portable
from pycosim.vehicles.source import open_fmu
from pycosim.vehicles.vehicle import Vehicle
from pycosim.workflows.ride import ride

_SIGNALS = [f"{kind}.{name}" for kind in ("rms", "peak") for name in SHOWN if name != "road"]
_RIDE_FIGURES = ("cost", "aw", "vdv", *_SIGNALS)
_TRAINING_FIGURES = ("cost", "ratio_to_passive", "ratio_to_prior", "ratio_to_lqr")
_RIDE_SETTINGS = [
    "controller",
    *(name for name in inspect.signature(ride).parameters if name not in ("controllers", "seed", "out", "overwrite")),
]


def figure_names(plan: Plan) -> list[str]:
    if plan.recipe is None:
        return list(_RIDE_FIGURES)
    return [*_TRAINING_FIGURES, *(f"ride.{name}" for name in _RIDE_FIGURES if plan.ride is not None)]


def run(settings: Mapping[str, Any], folder: Path) -> dict[str, float]:
    """Train, ride, or train and then ride the policy."""
    settings = _rejoined(settings)
    if "recipe" not in settings:
        return _ride(settings["ride"], settings["seed"])
    from pycosim.workflows.train import train

    with tempfile.TemporaryDirectory(prefix="pycosim-") as scratch:
        file = Path(scratch, "recipe.toml")
        file.write_text(settings["recipe"], encoding="utf-8")
        trained = train(file, folder, settings["seed"], settings["changes"])
    costs = trained.costs | {"prior": trained.costs[trained.prior]}
    rivals = [name for name in ("passive", "prior", "lqr") if costs.get(name)]
    figures = {"cost": costs["policy"]} | {f"ratio_to_{name}": costs["policy"] / costs[name] for name in rivals}
    if "ride" in settings:
        ridden = _ride({**settings["ride"], "controller": folder}, settings["seed"])
        figures |= {f"ride.{name}": value for name, value in ridden.items()}
    return figures


def _ride(settings: Mapping[str, Any], seed: int) -> dict[str, float]:
    options = dict(settings)
    (found,) = ride(controllers=[options.pop("controller")], seed=seed, **options).to_json().values()
    signals = {f"{kind}.{name}": value for kind in ("rms", "peak") for name, value in found[kind].items()}
    figures = found | found["comfort"] | signals
    return {name: figures[name] for name in _RIDE_FIGURES if name in figures}


def _rejoined(value: Any) -> Any:
    """A tuple is a file that has travelled, and the options that followed its name. TOML has no tuples."""
    if isinstance(value, dict):
        return {key: _rejoined(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rejoined(item) for item in value]
    return "".join(map(str, value)) if isinstance(value, tuple) else value


class Packer:
    """Turns points into settings that need neither OpenModelica nor this disk, and refuses wrong names at once."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._seen: dict[tuple[str, str], Any] = {}

    def settings(self, point: Point) -> dict[str, Any]:
        plan = self._plan
        if plan.recipe is None:
            rides = {key.removeprefix("ride."): value for key, value in point.items()}
            return {"ride": self._ride({"controller": "passive", **(plan.ride or {}), **rides})}
        rides = {key.removeprefix("ride."): value for key, value in point.items() if key.startswith("ride.")}
        changes = {**plan.settings, **{key: value for key, value in point.items() if not key.startswith("ride.")}}
        source, changes = self._anchored(plan.recipe), self._anchored(changes)
        env = {"vehicle": "sedan", **Recipe.load(source, changes).env}
        changes |= {f"env.{key}": value for key, value in self._packed(env).items() if value != env[key]}
        settings = {"recipe": recipe(source), "changes": changes | {"env.threads": 1}}
        if plan.ride is None and rides:
            raise InputError(f"ride.{min(rides)} varies, but there is no ride. Add a [ride] table, which may be empty.")
        if plan.ride is not None:
            if {"controller", "controllers"} & {*plan.ride, *rides}:
                raise InputError("With a recipe, the ride's controller is the trained policy. Name no other.")
            settings["ride"] = self._ride({**plan.ride, **rides})
        return settings

    def _ride(self, flat: Mapping[str, Any]) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for key, value in self._anchored(dict(flat)).items():
            name, _, entry = key.partition(".")
            check_known("ride setting", name, _RIDE_SETTINGS)
            if entry and not isinstance(settings.get(name, {}), dict):
                raise InputError(f"{name} is not a table, so '{key}' cannot be set. Set {name} as a whole.")
            settings[name] = {**settings.get(name, {}), entry: value} if entry else value
        if "controller" in settings and not is_run(str(settings["controller"])):
            settings.setdefault("vehicle", "sedan")
        return self._packed(settings)

    def _anchored(self, value: Any) -> Any:
        """What lies beside the sweep file is found from anywhere."""
        if isinstance(value, dict):
            return {key: self._anchored(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._anchored(item) for item in value]
        beside = str(self._plan.path.parent / value) if isinstance(value, str) and value else ""
        return beside if _split_path(beside) and self._plan.path.parent != Path() else value

    def _packed(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        packed = {key: _with_files(value) for key, value in settings.items()}
        tables = {key: settings[key] for key in ("columns", "units") if key in settings}
        for road in as_list(settings.get("road", [])):
            self._once(lambda road, tables: bool(parse_road(road, **tables)), road, tables)
        if isinstance(settings.get("spring"), str):
            packed["spring"] = self._once(_portable_spring, settings["spring"])
        if "vehicle" in settings:
            packed["vehicle"] = vehicle = self._once(portable, settings["vehicle"])
            fmu = self._once(lambda path: Vehicle.load(path).fmu if path.is_dir() else open_fmu(path)[0], vehicle)
            for name in settings["parameters"] if isinstance(settings.get("parameters"), dict) else ():
                fmu.settable(name)
        return packed

    def _once(self, function: Callable[..., Any], *arguments: Any) -> Any:
        key = (function.__name__, repr(arguments))
        if key not in self._seen:
            self._seen[key] = function(*arguments)
        return self._seen[key]


def _portable_spring(spring: str) -> Path:
    is_class = spring.startswith(f"{compiler.LIBRARY.name}.") and not Path(spring).exists()
    return compiler.cached_fmu(compiler.Model.of(spring)) if is_class else compiler.current(spring)


def _with_files(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_files(item) for item in value]
    return (isinstance(value, str) and _split_path(value)) or value


def _split_path(text: str) -> tuple[Path, str] | None:
    """A file with a suffix or a folder of ours, and any options after it, as in `track.crg:offset=0.7`."""
    for name in (text, text.rpartition(":")[0]):
        path = Path(name)
        is_ours = any((path / marker).is_file() for marker in ("vehicle.json", "surrogate.json")) or is_run(name)
        if name and ((path.suffix and path.is_file()) or (is_ours and (len(path.parts) > 1 or is_run(name)))):
            return compiler.current(path), text[len(name) :]
    return None
