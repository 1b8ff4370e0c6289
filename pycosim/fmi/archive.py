"""An FMU file: what it declares, and where it is unpacked. Nothing here runs its code."""

import functools
import hashlib
import io
import json
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import fmpy
import numpy as np

from pycosim.errors import InputError, check_known, check_range
from pycosim.fmi import openmodelica
from pycosim.fmi.variables import NUMERIC, Alias, Storage, Variable, element_names, read_variables
from pycosim.storage.cache import cache_folder
from pycosim.storage.formats import PathLike, existing_file
from pycosim.storage.outputs import staged
from pycosim.tables.units import Quantity, quantity

MAX_UNPACKED_BYTES = 4 << 30
MAX_XML_BYTES = 256 << 20
MAX_FILES = 200_000

# The standard keeps `extra` for what tools add. Settings kept there go wherever the FMU is saved or sent.
_SETTINGS = "extra/pycosim/"
_SETTINGS_FORMAT = 1


@dataclass(frozen=True)
class Attachment:
    """Another FMU that is to run with this one, as a block."""

    fmu: "Fmu"
    inputs: Mapping[str, str]
    outputs: Mapping[str, str]
    parameters: Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Fmu:
    """An FMU as it was when it was opened, whatever happens to its file later."""

    name: str
    content: bytes
    description: Any
    variables: Mapping[str, Variable]
    storages: Mapping[str, Storage]
    states: tuple[str, ...]
    nominals: tuple[float, ...]  # Of the states.
    dependencies: Mapping[str, tuple[str, ...]]  # What each output depends on at once, where that is declared.
    files: tuple[str, ...]
    chosen_step: float | None = None
    attachments: tuple[Attachment, ...] = ()

    @staticmethod
    def open(path: PathLike) -> "Fmu":
        if existing_file(path).stat().st_size > MAX_UNPACKED_BYTES:
            raise InputError(f"'{path}' is over the limit of 4 GB for an FMU.")
        content = Path(path).read_bytes()
        try:
            return _parse(content)
        # FMPy and its parsers raise plain exceptions.
        except Exception as error:
            cause = error.args[0] if isinstance(error, KeyError) else error
            raise InputError(f"'{path}' is not a usable FMU: {cause}. Export or build it again.") from error

    def adapted(
        self, aliases: Mapping[str, Alias] = {}, step: Quantity | None = None, attachments: Sequence[Attachment] = ()
    ) -> "Fmu":
        """The FMU with variables under other names or in other units, a stated communication step, or blocks."""
        if step is not None:
            step = quantity("communication_step", step, "s")
            check_range("communication_step", step, 1e-9, unit="s")
        elif not (aliases or attachments):
            return self
        content, stem, blocks = io.BytesIO(self.content), f"{_SETTINGS}{len(self.files)}", []
        with zipfile.ZipFile(content, "a") as archive:
            for k, attachment in enumerate(attachments):
                blocks.append(vars(attachment) | {"fmu": f"{stem}-{k}.fmu"})
                archive.writestr(zipfile.ZipInfo(blocks[-1]["fmu"]), attachment.fmu.content)
            settings = {"format": _SETTINGS_FORMAT, "aliases": aliases, "step": step, "blocks": blocks}
            archive.writestr(zipfile.ZipInfo(f"{stem}.json"), json.dumps(settings, default=vars))
        return _parse(content.getvalue())

    def __repr__(self) -> str:
        return f"Fmu({self.name})"

    def __reduce__(self) -> Any:
        return _parse, (self.content,)

    @property
    def version(self) -> int:
        return int(self.description.fmiVersion[0])

    @functools.cached_property
    def is_cosimulated(self) -> bool:
        """Whether it has to step itself. Wherever our solver can do that, it does."""
        return self.description.modelExchange is None and not openmodelica.hides_model_exchange(self.description)

    @property
    def interface(self) -> Any:
        return self.description.modelExchange or self.description.coSimulation

    @property
    def fixed_step(self) -> float | None:
        """The communication step, if it is not ours to choose."""
        return self.chosen_step or float(getattr(self.interface, "fixedInternalStepSize", None) or 0) or None

    @property
    def suggested_step(self) -> float | None:
        return float(getattr(self.description.defaultExperiment, "stepSize", None) or 0) or None

    @property
    def platforms(self) -> tuple[str, ...]:
        """Those that it has binaries for, as it names them."""
        folders = (name.split("/") for name in self.files if name.endswith((".so", ".dll", ".dylib")))
        return tuple(sorted({parts[1] for parts in folders if parts[0] == "binaries" and len(parts) > 2}))

    @property
    def binary(self) -> str:
        """Where in it the binary for this machine is, or would be."""
        platform = fmpy.platform_tuple if self.version == 3 else fmpy.platform
        return f"binaries/{platform}/{self.interface.modelIdentifier}{fmpy.sharedLibraryExtension}"

    @property
    def has_sources(self) -> bool:
        return bool(self.description.buildConfigurations) and any(name.startswith("sources/") for name in self.files)

    def names(self, causality: str) -> tuple[str, ...]:
        """The numeric variables of one causality, in the model's order."""
        return self._names.get(causality, ())

    def elements(self, names: Iterable[str]) -> list[str]:
        """The same names, with each array's replaced by those of its elements."""
        return [element for name in names for element in self._arrays.get(name, [name])]

    def lacks(self, inputs: Iterable[str], outputs: Iterable[str]) -> list[str]:
        """Those of these ports that it does not have."""
        wanted = {"input": inputs, "output": outputs}
        return [name for causality, names in wanted.items() for name in names if name not in self.names(causality)]

    def obstacle(self) -> str | None:
        """What stops this FMU from running here, if anything."""
        if self.version == 1:
            return "it is FMI 1.0. Export it as FMI 2.0 or 3.0"
        if self.interface is None:
            return "it has neither Model Exchange nor Co-Simulation. Export it with one of them"
        if clocks := [v.name for v in self.variables.values() if (v.kind, v.causality) == ("Clock", "input")]:
            return f"its clock {clocks[0]} has to be ticked from outside. Export it with no input clocks"
        if self.binary not in self.files and not self.has_sources:
            others = f", only binaries for {', '.join(self.platforms)}" if self.platforms else ""
            return f"it holds neither {self.binary} nor sources{others}. Export it for this platform"
        return None

    def settable(self, name: str) -> Variable:
        """A parameter or an input. Any other variable would accept a value and ignore it."""
        variable = self.variables.get(name)
        if variable and variable.causality == "calculatedParameter":
            raise InputError(
                f"'{name}' is calculated from other parameters, so setting it would do nothing. "
                f"Set one of: {', '.join(self.names('parameter'))}."
            )
        if not (variable and variable.causality in ("parameter", "input") and variable.kind in NUMERIC):
            check_known("parameter", name, (*self.names("parameter"), *self.names("input")))
        return self.variables[name]

    def checked(self, values: Mapping[str, Quantity]) -> dict[str, float]:
        """Values for parameters and inputs, in the FMU's own units and within the ranges that it declares.

        An array takes a value for each element, in a sequence or with commas between.
        """
        numbers: dict[str, float] = {}
        for name, value in values.items():
            if elements := self._arrays.get(name):
                items = re.sub(r"[][{}]", "", value).split(",") if isinstance(value, str) else np.ravel(value).tolist()
                if len(items) != len(elements):
                    raise InputError(f"{name} has {len(elements)} elements. Give a value for each, not {len(items)}.")
                numbers |= self.checked(dict(zip(elements, items, strict=True)))
                continue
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
                with staged(folder) as draft, zipfile.ZipFile(io.BytesIO(self.content)) as archive:
                    for entry in archive.infolist():
                        entry.filename = entry.filename.replace("\\", "/")
                        archive.extract(entry, draft)
        return folder

    @functools.cached_property
    def _names(self) -> dict[str, tuple[str, ...]]:
        numeric = [variable for variable in self.variables.values() if variable.kind in NUMERIC]
        return {c: tuple(v.name for v in numeric if v.causality == c) for c in {v.causality for v in numeric}}

    @functools.cached_property
    def _arrays(self) -> dict[str, list[str]]:
        arrays: dict[str, list[str]] = {}
        for name in self.variables:
            if name.endswith("]") and (array := name.rpartition("[")[0]) not in self.variables:
                arrays.setdefault(array, []).append(name)
        return arrays


@functools.lru_cache(maxsize=16)
def _parse(content: bytes) -> Fmu:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        files = _checked_files(archive)
        settings = [json.loads(archive.read(name)) for name in files if re.fullmatch(rf"{_SETTINGS}\d+\.json", name)]
    description = fmpy.read_model_description(io.BytesIO(content), validate=False)
    for interface in filter(None, (description.modelExchange, description.coSimulation)):
        if not re.fullmatch(r"\w[\w.-]*", interface.modelIdentifier or ""):
            raise ValueError(f"its modelIdentifier {interface.modelIdentifier!r} is not a name")
    variables, storages = read_variables(description)
    # A state that is also an output has two names. The one that its derivative points to is the state itself.
    states = tuple(name for unknown in description.derivatives for name in element_names(unknown.variable.derivative))
    dependencies = {
        unknown.variable.name: tuple(variable.name for variable in unknown.dependencies)
        for unknown in description.outputs
        if unknown.dependencies is not None
    }
    nominals = tuple(variables[name].nominal for name in states)
    fmu = Fmu(description.modelName, content, description, variables, storages, states, nominals, dependencies, files)
    return functools.reduce(_with_settings, settings, fmu)


def _checked_files(archive: zipfile.ZipFile) -> tuple[str, ...]:
    """Reading stops at each entry's stated size, so the statements can be trusted."""
    entries = archive.infolist()
    if len(entries) > MAX_FILES:
        raise ValueError(f"it has more than {MAX_FILES:,} files")
    if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
        raise ValueError("it unpacks to more than 4 GB")
    paths = [PurePosixPath(entry.filename.replace("\\", "/")) for entry in entries]
    for entry, path in zip(entries, paths, strict=True):
        if path.is_absolute() or ".." in path.parts or entry.filename[1:2] == ":":
            raise ValueError(f"its file {entry.filename!r} lies outside its own folder")
        is_read = path.name.endswith("Description.xml") or path.match(f"{_SETTINGS}*.json")
        if is_read and entry.file_size > MAX_XML_BYTES:
            raise ValueError(f"its {path.name} is over {MAX_XML_BYTES >> 20} MB")
    if damaged := archive.testzip():
        raise ValueError(f"{damaged} is damaged")
    return tuple(map(str, paths))


def _with_settings(fmu: Fmu, settings: Mapping[str, Any]) -> Fmu:
    if settings["format"] != _SETTINGS_FORMAT:
        raise ValueError("a newer pycosim has added settings to it")
    aliases = {name: Alias(**fields) for name, fields in settings["aliases"].items()}
    # The old name can still be read, but is no longer a port.
    retired = {alias.variable: replace(fmu.variables[alias.variable], causality="local") for alias in aliases.values()}
    variables, storages = {**fmu.variables, **retired}, dict(fmu.storages)
    for name, alias in aliases.items():
        variable, storages[name] = alias.of(name, fmu.variables[alias.variable], fmu.storages[alias.variable])
        is_inner = variable.causality == "local"
        variables[name] = replace(variable, causality="output") if is_inner else variable
    renamed = {alias.variable: name for name, alias in aliases.items()}
    dependencies = {
        renamed.get(output, output): tuple(renamed.get(name, name) for name in names)
        for output, names in fmu.dependencies.items()
    }
    step = settings["step"] or fmu.chosen_step
    with zipfile.ZipFile(io.BytesIO(fmu.content)) as archive:
        added = [Attachment(**block | {"fmu": _parse(archive.read(block["fmu"]))}) for block in settings["blocks"]]
    changes: dict[str, Any] = {"variables": variables, "storages": storages, "dependencies": dependencies}
    return replace(fmu, **changes, chosen_step=step, attachments=(*fmu.attachments, *added))
