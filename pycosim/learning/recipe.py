"""A recipe: a TOML file that says what to train, and how."""

import dataclasses
import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pycosim.control.fmu import FMU_SUFFIXES
from pycosim.envs.quarter_car import CarSettings
from pycosim.errors import InputError, check_known
from pycosim.errors.arguments import checked
from pycosim.learning.methods import METHODS
from pycosim.learning.provenance import FOR_CORNERS, beside, for_each_part
from pycosim.learning.settings import LearnerSettings, ValidationSettings
from pycosim.storage.formats import PathLike, existing_file, parse_toml, read_text
from pycosim.tables.choices import Choice

FORMAT = 1
#: Settings that may name an FMU or a folder.
PARTS = ("vehicle", "spring", "damper", "controller", "prior")
_CHOICES = ("controller", "prior", "road", "reward", "training_reward")
_WITH_OPTIONS = (".py", ".crg", *FMU_SUFFIXES)
_BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "recipes").glob("*.toml"))}
_LEARNERS = {name: method.settings for name, method in METHODS.items()}
_SECTIONS: dict[str, Any] = {"env": CarSettings, **_LEARNERS, "validation": ValidationSettings}
_KEYS = {name: [field.name for field in dataclasses.fields(kind)] for name, kind in _SECTIONS.items()}


@dataclass(frozen=True)
class Recipe:
    env: Mapping[str, Any]
    method: str
    learner: LearnerSettings
    validation: ValidationSettings

    @classmethod
    def load(cls, source: PathLike, changes: Mapping[str, Any] = {}) -> "Recipe":
        """A change's key is `section.key` or just `key`, and may go on into a table: `parameters.bodyMass`."""
        content = parse_toml(_locate(source), FORMAT, _SECTIONS)
        for section, settings in content.items():
            if not isinstance(settings, dict):
                raise InputError(f"{section} in '{source}' must be a table that starts with [{section}].")
        method, *others = [name for name in _LEARNERS if name in content] or ["ppo"]
        if others:
            raise InputError(f"'{source}' has both [{method}] and [{others[0]}]. Keep one of them.")
        sections = {name: content.get(name, {}) for name in ("env", method, "validation")}
        for section in sections.values():
            _anchor_paths(section, Path(source).parent)
        # A setting as a whole comes before its entries.
        for key in sorted(changes, key=lambda key: len(set(key.split(".")) - set(sections))):
            _change(sections, key, changes[key])
        for section, settings in sections.items():
            for key in settings:
                check_known(f"{section} setting", key, _KEYS[section])
        # TOML reads 1e6 as a float.
        own = {key: int(v) if isinstance(v, float) and v.is_integer() else v for key, v in sections[method].items()}
        return cls(sections["env"], method, _SECTIONS[method](**own), ValidationSettings(**sections["validation"]))

    def sections(self) -> dict[str, Mapping[str, Any]]:
        return {"env": self.env, self.method: vars(self.learner), "validation": vars(self.validation)}

    def settings(self) -> dict[str, Any]:
        """Of all the tables, in which no name stands twice."""
        return {key: value for section in self.sections().values() for key, value in section.items()}


@checked
def recipe(source: PathLike) -> str:
    """The text of a built-in recipe, to copy and edit, or of a TOML file."""
    return read_text(_locate(source))


def _locate(source: PathLike) -> Path:
    if not Path(source).suffix and not Path(source).is_file():
        check_known("recipe", str(source), _BUILT_IN)
        source = _BUILT_IN[str(source)]
    return existing_file(source)


def _anchor_paths(section: dict[str, Any], folder: Path) -> None:
    """A file that lies beside the recipe is found from anywhere."""
    for key in section.keys() & {*PARTS, *_CHOICES}:
        section[key] = for_each_part(key, section[key], functools.partial(beside, folder, may_be_folder=key in PARTS))
    if isinstance(section.get("speed"), dict):
        section["speed"] = {beside(folder, road): speed for road, speed in section["speed"].items()}


def with_entry(name: str, setting: Any, entry: str, value: Any) -> Any:
    """A table with an entry changed, or a choice such as `Law.fmu:k=30` with an option changed."""
    if isinstance(setting, Mapping) or (setting is None and name in FOR_CORNERS):
        return {**(setting or {}), entry: value}
    if name not in _CHOICES or not isinstance(setting, str | os.PathLike):
        raise InputError(f"{name} is not a table, so '{name}.{entry}' cannot be set. Set {name} as a whole.")
    return Choice.parse(os.fspath(setting), _WITH_OPTIONS).with_option(entry, value)


def _change(sections: dict[str, dict[str, Any]], key: str, value: Any) -> None:
    homes = {name: section for section in sections for name in _KEYS[section]}
    section, _, rest = key.partition(".")
    if section in _LEARNERS and section not in sections:
        raise InputError(f"'{key}' cannot be set, because this recipe has no [{section}]. Write just {rest}.")
    if section not in sections:
        check_known("setting", section, homes)
        section, rest = homes[section], key
    name, _, entry = rest.partition(".")
    if entry:
        default = getattr(CarSettings(), name.removeprefix("training_"), {})
        value = with_entry(name, sections[section].get(name, default), entry, value)
    sections[section][name] = value
