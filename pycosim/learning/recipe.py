"""A recipe: a TOML file that says what to train, and how."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pycosim.envs.quarter_car import CarSettings
from pycosim.errors import InputError, check_count, check_known, check_range
from pycosim.files import PathLike, existing_file, parse_toml

FORMAT = 1
_BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "recipes").glob("*.toml"))}


@dataclass(frozen=True)
class PpoSettings:
    steps: int = 4_000_000  # Env steps in all.
    envs: int = 256
    horizon: int = 64  # Steps of each env between updates.
    epochs: int = 2
    minibatch: int = 2048
    hidden: Sequence[int] = (32, 32)
    learning_rate: float = 1e-3  # It falls linearly to zero.
    critic_learning_rate: float = 1e-2
    discount: float = 0.99
    gae_lambda: float = 0.9
    clip: float = 0.2
    exploration: float = 0.2  # The initial standard deviation of an action.

    def __post_init__(self) -> None:
        for name in ("steps", "envs", "horizon", "epochs", "minibatch"):
            check_count(name, getattr(self, name), 1)
        if self.envs % 2:
            raise InputError(f"envs is {self.envs}, but must be even, because they work in pairs.")
        check_range("envs times horizon", self.envs * self.horizon, 2, 1e7)
        if not isinstance(self.hidden, list | tuple):
            raise InputError(f"hidden is {self.hidden!r}, but must be a list of layer widths, such as [64, 64].")
        for width in self.hidden:
            check_count("A hidden layer's width", width, 1, 8192)
        for name in ("learning_rate", "critic_learning_rate", "clip", "exploration"):
            check_range(name, getattr(self, name), 1e-9, 10)
        for name in ("discount", "gae_lambda"):
            check_range(name, getattr(self, name), 0, 1)


@dataclass(frozen=True)
class ValidationSettings:
    rounds: int = 12
    roads: int = 8

    def __post_init__(self) -> None:
        check_count("rounds", self.rounds, 1)
        check_count("roads", self.roads, 1, 1024)


_SECTIONS: dict[str, Any] = {"env": CarSettings, "ppo": PpoSettings, "validation": ValidationSettings}
_KEYS = {name: [field.name for field in dataclasses.fields(kind)] for name, kind in _SECTIONS.items()}


@dataclass(frozen=True)
class Recipe:
    env: Mapping[str, Any]
    ppo: PpoSettings
    validation: ValidationSettings

    @classmethod
    def load(cls, source: PathLike, changes: Mapping[str, Any] = {}) -> "Recipe":
        """A change's key is `section.key` or just `key`, and may go on into a table: `parameters.bodyMass`."""
        content = parse_toml(_locate(source), FORMAT, _SECTIONS)
        for section, settings in content.items():
            if not isinstance(settings, dict):
                raise InputError(f"{section} in '{source}' must be a table that starts with [{section}].")
        sections = {name: content.get(name, {}) for name in _SECTIONS}
        _anchor_paths(sections["env"], Path(source).parent)
        for key, value in changes.items():
            _change(sections, key, value)
        for section, settings in sections.items():
            for key in settings:
                check_known(f"{section} setting", key, _KEYS[section])
        # TOML reads 1e6 as a float.
        ppo: Any = {key: int(v) if isinstance(v, float) and v.is_integer() else v for key, v in sections["ppo"].items()}
        return cls(sections["env"], PpoSettings(**ppo), ValidationSettings(**sections["validation"]))


def recipe(source: PathLike) -> str:
    """The text of a built-in recipe, to copy and edit, or of a TOML file."""
    return _locate(source).read_text(encoding="utf-8-sig")


def _locate(source: PathLike) -> Path:
    if not Path(source).suffix and not Path(source).is_file():
        check_known("recipe", str(source), _BUILT_IN)
        source = _BUILT_IN[str(source)]
    return existing_file(source)


def _anchor_paths(env: dict[str, Any], folder: Path) -> None:
    """A file that lies beside the recipe is found from anywhere."""

    def anchored(value: Any) -> Any:
        if isinstance(value, list):
            return [anchored(item) for item in value]
        return (
            str(folder / value)
            if isinstance(value, str) and Path(value).suffix and (folder / value).is_file()
            else value
        )

    env.update({key: anchored(env[key]) for key in ("vehicle", "road", "spring") if key in env})


def _change(sections: dict[str, dict[str, Any]], key: str, value: Any) -> None:
    homes = {name: section for section, names in _KEYS.items() for name in names}
    section, _, rest = key.partition(".")
    if section not in sections:
        check_known("setting", section, homes)
        section, rest = homes[section], key
    name, _, entry = rest.partition(".")
    if entry:
        default = CarSettings().reward if name == "reward" else {}
        table = sections[section].get(name, default)
        if not isinstance(table, Mapping):
            raise InputError(f"{name} is not a table, so '{key}' cannot be set. Set {name} as a whole.")
        value = {**table, entry: value}
    sections[section][name] = value
