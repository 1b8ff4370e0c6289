"""An FMU file: what it declares, and where it is unpacked. Nothing here runs its code."""

import functools
import hashlib
import io
import math
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import fmpy

from pycosim.errors import InputError, check_known, check_range
from pycosim.files import PathLike, cache_folder, existing_file, staged
from pycosim.tables.units import Quantity, quantity

MAX_UNPACKED_BYTES = 4 << 30


@dataclass(frozen=True)
class Variable:
    name: str
    reference: int
    kind: str
    causality: str
    start: float | None
    unit: str
    description: str
    low: float
    high: float
    nominal: float


@dataclass(frozen=True, eq=False)
class Fmu:
    """An FMU as it was when it was opened, whatever happens to its file later."""

    name: str
    content: bytes
    description: Any
    variables: Mapping[str, Variable]
    platforms: tuple[str, ...]

    @staticmethod
    def open(path: PathLike) -> "Fmu":
        if existing_file(path).stat().st_size > MAX_UNPACKED_BYTES:
            raise InputError(f"'{path}' is over the limit of 4 GB for an FMU.")
        try:
            return _parse(Path(path).read_bytes())
        # FMPy and its parsers raise plain exceptions.
        except Exception as error:
            raise InputError(f"'{path}' is not a usable FMU: {error}. Export or build it again.") from error

    def __repr__(self) -> str:
        return f"Fmu({self.name})"

    def names(self, causality: str) -> tuple[str, ...]:
        """The numeric variables of one causality, in the model's order."""
        return tuple(v.name for v in self.variables.values() if v.causality == causality and v.kind != "String")

    @property
    def states(self) -> tuple[str, ...]:
        # A state that is also an output has two names. The one that its derivative points to is the state itself.
        return tuple(unknown.variable.derivative.name for unknown in self.description.derivatives)

    @property
    def nominals(self) -> list[float]:
        return [self.variables[name].nominal for name in self.states]

    def lacks(self, inputs: Iterable[str], outputs: Iterable[str]) -> list[str]:
        """Those of these ports that it does not have."""
        wanted = {"input": inputs, "output": outputs}
        return [name for causality, names in wanted.items() for name in names if name not in self.names(causality)]

    def obstacle(self) -> str | None:
        """What stops this FMU from running here, if anything."""
        if self.description.fmiVersion != "2.0":
            return f"it is FMI {self.description.fmiVersion}. Export it as FMI 2.0"
        if self.description.modelExchange is None:
            return "it has no Model Exchange interface. Export it with one"
        if fmpy.platform not in self.platforms:
            held = ", ".join(self.platforms) or "nothing"
            return f"it has no binary for {fmpy.platform}, and holds {held}. Build it on this platform"
        return None

    def settable(self, name: str) -> Variable:
        """A parameter or an input. Any other variable would accept a value and ignore it."""
        if name in self.variables and self.variables[name].causality == "calculatedParameter":
            raise InputError(
                f"'{name}' is calculated from other parameters, so setting it would do nothing. "
                f"Set one of: {', '.join(self.names('parameter'))}."
            )
        check_known("parameter", name, (*self.names("parameter"), *self.names("input")))
        return self.variables[name]

    def checked(self, values: Mapping[str, Quantity]) -> dict[str, float]:
        """Values for parameters and inputs, in the FMU's own units and within the ranges that it declares."""
        numbers = {}
        for name, value in values.items():
            variable = self.settable(name)
            numbers[name] = number = quantity(name, value, variable.unit)
            check_range(name, number, variable.low, variable.high, variable.unit)
            if variable.kind != "Real" and number != round(number):
                raise InputError(f"{name} is {number:g}, but is of type {variable.kind}. Give a whole number.")
        return numbers

    @functools.cached_property
    def folder(self) -> Path:
        """The unpacked files. They stay in the cache, so that processes share them and none leaves litter."""
        from filelock import FileLock

        folder = cache_folder("unpacked") / hashlib.sha256(self.content).hexdigest()[:24]
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                with staged(folder) as draft:
                    fmpy.extract(io.BytesIO(self.content), draft)
        return folder


@functools.lru_cache(maxsize=16)
def _parse(content: bytes) -> Fmu:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        paths = [PurePosixPath(name.replace("\\", "/")) for name in archive.namelist()]
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError("it unpacks to more than 4 GB")
        if any(path.is_absolute() or ".." in path.parts for path in paths):
            raise ValueError("it has files outside its own folder")
        if damaged := archive.testzip():
            raise ValueError(f"{damaged} is damaged")
    description = fmpy.read_model_description(io.BytesIO(content), validate=False)
    variables = {variable.name: _variable(variable) for variable in description.modelVariables}
    platforms = tuple(fmpy.supported_platforms(io.BytesIO(content)))
    return Fmu(description.modelName, content, description, variables, platforms)


def _variable(declared: Any) -> Variable:
    def attribute(name: str) -> Any:
        return getattr(declared, name, None) or getattr(declared.declaredType, name, None)

    is_boolean = declared.type == "Boolean"
    start = None
    if declared.start is not None and declared.type in ("Real", "Integer", "Enumeration", "Boolean"):
        start = float(declared.start in ("true", "1") if is_boolean else declared.start)
    return Variable(
        name=declared.name,
        reference=declared.valueReference,
        kind=declared.type,
        causality=declared.causality,
        start=start,
        unit=attribute("unit") or "",
        description=declared.description or "",
        low=0 if is_boolean else float(attribute("min") or -math.inf),
        high=1 if is_boolean else float(attribute("max") or math.inf),
        nominal=abs(float(attribute("nominal") or 1)) or 1.0,
    )
