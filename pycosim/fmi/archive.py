"""An FMU file: what it declares, and where it is unpacked. Nothing here runs its code."""

import functools
import hashlib
import io
import json
import logging
import math
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import fmpy
import numpy as np

from pycosim.errors import InputError, check_known, check_range
from pycosim.fmi import openmodelica
from pycosim.fmi.composition import SYSTEM_FILE, Composition, Link, Member, archived, around, composed, unarchived
from pycosim.fmi.configuration import Configuration, is_configured, reshape
from pycosim.fmi.files import MAX_UNPACKED_BYTES, SETTINGS, checked_names, compiled, excerpt, read, unpacked
from pycosim.fmi.variables import (
    LARGEST_WHOLE,
    NUMERIC,
    STRUCTURAL,
    Alias,
    Storage,
    Variable,
    add_unsigned_limits,
    element_names,
    read_variables,
)
from pycosim.numerics.curves import Polyline
from pycosim.storage.formats import PathLike, existing_file
from pycosim.tables.units import Quantity, quantity

_SETTINGS_FORMAT = 2  # It adds `configuration` and `tuned`. Settings with neither are written as format 1.
_DESCRIPTIONS = ("modelDescription.xml", "sources/buildDescription.xml")

_folders: dict[str, Path] = {}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Experiment:
    """The run that a model's maker suggests. What they do not state is None."""

    start: float | None = None
    stop: float | None = None
    step: float | None = None
    tolerance: float | None = None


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
    composition: Composition | None = None  # That of a system, which has no binary of its own.
    configuration: Configuration = field(default_factory=dict)

    @staticmethod
    def open(path: PathLike) -> "Fmu":
        if existing_file(path).stat().st_size > MAX_UNPACKED_BYTES:
            raise InputError(f"'{path}' is over the limit of 4 GB for an FMU.")
        return Fmu.of(Path(path).read_bytes(), path)

    @staticmethod
    def of(content: bytes, path: PathLike) -> "Fmu":
        """From an archive's content. The path is only for messages."""
        try:
            return _parse(content)
        # FMPy and its parsers raise plain exceptions.
        except Exception as error:
            cause = error.args[0] if isinstance(error, KeyError) else error
            raise InputError(f"'{path}' is not a usable FMU: {cause}. Export or build it again.") from error

    @staticmethod
    def of_system(name: str, components: Sequence[Member], links: Sequence[Link], experiment: Experiment) -> "Fmu":
        """These FMUs as one. A mistake in the wiring is an `InputError`."""
        return _parse(archived(name, components, links, vars(experiment)))

    def adapted(
        self,
        aliases: Mapping[str, Alias] = {},
        step: Quantity | None = None,
        *,
        configuration: Mapping[str, Sequence[Any]] = {},
        tuned: Sequence[str] = (),
    ) -> "Fmu":
        """The FMU with variables under other names or in other units, or with a stated communication step.

        `configuration` is as `configured` has checked it. The parameters in `tuned` become discrete inputs.
        """
        if step is not None:
            step = quantity("communication_step", step, "s")
            check_range("communication_step", step, 1e-9, unit="s")
        elif not (aliases or configuration or tuned):
            return self
        content, stem = io.BytesIO(self.content), f"{SETTINGS}{len(self.files)}"
        with zipfile.ZipFile(content, "a") as archive:
            settings = {"format": 1, "aliases": aliases, "step": step, "blocks": []}
            if configuration or tuned:
                settings |= {"format": _SETTINGS_FORMAT, "configuration": configuration, "tuned": tuned}
            archive.writestr(zipfile.ZipInfo(f"{stem}.json"), json.dumps(settings, default=vars))
        return _parse(content.getvalue())

    def __repr__(self) -> str:
        return f"Fmu({self.name})"

    def __reduce__(self) -> Any:
        return _parse, (self.content,)

    @functools.cached_property
    def checksum(self) -> str:
        """The SHA-256 of the archive."""
        return hashlib.sha256(self.content).hexdigest()

    @property
    def version(self) -> int:
        return int(self.description.fmiVersion[0])

    @functools.cached_property
    def is_cosimulated(self) -> bool:
        """Whether it has to step itself. Wherever our solver can do that, it does."""
        has_model_exchange = self.composition or self.description.modelExchange
        return not (has_model_exchange or openmodelica.hides_model_exchange(self.description))

    @property
    def leaves(self) -> list["Fmu"]:
        """The distinct FMUs in a system, or else this one alone."""
        return list(dict.fromkeys(m.fmu for m in self.composition.members)) if self.composition else [self]

    def origin(self, name: str) -> tuple["Fmu", str]:
        """The FMU that holds a variable, and the name that it has there."""
        if not self.composition:
            return self, name
        number, own = self.composition.ports[self.variables[name].reference]
        return self.composition.members[number].fmu, own

    @functools.cached_property
    def slopes(self) -> dict[str, str]:
        """For an input of a system, the one that takes its derivative."""
        if not (system := self.composition):
            return {}
        free = {system.ports[self.variables[name].reference]: name for name in self.names("input")}
        found = {name: free.get((k, system.members[k].slopes.get(own, ""))) for (k, own), name in free.items()}
        return {name: slope for name, slope in found.items() if slope}

    @functools.cached_property
    def tables(self) -> dict[str, Polyline]:
        """The curves that a system brings for its own inputs."""
        curves = {}
        for name in self.names("input") if self.composition else ():
            number, own = self.composition.ports[self.variables[name].reference]  # type: ignore[union-attr]
            if table := self.composition.members[number].tables.get(own):  # type: ignore[union-attr]
                storage = self.storages[name]
                curve = Polyline(np.array(table[0], float), table[1] * storage.scale + storage.offset)
                curves[name] = curve if self.variables[name].is_continuous else curve.held()
        return curves

    @property
    def interface(self) -> Any:
        return self.description.modelExchange or self.description.coSimulation

    @property
    def fixed_step(self) -> float | None:
        """The communication step, if it is not ours to choose."""
        return self.chosen_step or float(getattr(self.interface, "fixedInternalStepSize", None) or 0) or None

    @property
    def takes_any_step(self) -> bool:
        """Whether it says that its communication steps may vary, and the user has stated none."""
        return self.is_cosimulated and self.interface.canHandleVariableCommunicationStepSize and not self.chosen_step

    def shows_at_once(self, inputs: Iterable[str], variables: Iterable[str]) -> bool:
        """Whether a change in these inputs may change these variables with no time passing."""
        changing = {name for element in inputs for name in (element, element.rpartition("[")[0])}
        needs = (self.dependencies.get(name, self.dependencies.get(name.rpartition("[")[0])) for name in variables)
        return bool(changing) and any(names is None or changing & {*names} for names in needs)

    @property
    def experiment(self) -> Experiment:
        declared = self.description.defaultExperiment
        texts = (getattr(declared, name, None) for name in ("startTime", "stopTime", "stepSize", "tolerance"))
        start, stop, step, tolerance = (float(t) if t is not None and math.isfinite(float(t)) else None for t in texts)
        return Experiment(start, stop, step or None, tolerance or None)

    @property
    def suggested_step(self) -> float | None:
        return self.experiment.step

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
        if self.composition:
            found = ((member, member.fmu.obstacle()) for member in self.composition.members)
            return next((f"of its component {member}, {obstacle}" for member, obstacle in found if obstacle), None)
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
        """A parameter, an input, or what takes a start value. Any other would accept a value and ignore it."""
        variable = self.variables.get(name)
        if variable and (variable.causality == STRUCTURAL or variable.kind == "String"):
            raise InputError(
                f"'{name}' is text or a structural parameter, so it cannot be drawn, changed or set in part here. Give "
                "it one value, to `simulate`, to `FmuEnv`, or under [parameters] in a settings file."
            )
        if variable and self.composition and self.composition.is_wired(variable):
            raise InputError(f"{name} has two sources, since a connection feeds it. Leave it to that.")
        if variable and variable.causality == "calculatedParameter":
            raise InputError(
                f"'{name}' is calculated from other parameters, so setting it would do nothing. "
                f"Set one of: {', '.join(self.names('parameter'))}."
            )
        if not (variable and variable.kind in NUMERIC and self._takes_value(name)):
            if name in self._state_numbers:
                raise InputError(
                    f"{self.name} works out the start of its state {name} itself, and has no Model Exchange through "
                    "which to move it. Set the parameters that it comes from."
                )
            texts = (name for name, declared in self._declared.items() if is_configured(declared))
            states = (name for name in self._state_numbers if self._takes_value(name) and "_D_" not in name)
            check_known("parameter", name, (*self.names("parameter"), *self.names("input"), *texts, *states))
        return self.variables[name]

    def state_number(self, name: str) -> int | None:
        """Which of `states` a variable is, under any of its names, if our solver steps it."""
        return None if self.is_cosimulated else self._state_numbers.get(name)

    def start_holder(self, name: str) -> Variable | None:
        """The variable that takes this one's value before initialisation, if any does."""
        variable = self.variables[name]
        if variable.causality == "parameter":
            return variable
        holder = self.variables[self.states[self._state_numbers[name]]] if name in self._state_numbers else variable
        return holder if holder.initial == "exact" and holder.variability != "constant" else None

    def configured(self, values: Mapping[str, Any]) -> tuple["Fmu", dict[str, Any]]:
        """The FMU with the text and structural parameters among these values, and the other values."""
        names = [name for name in values if name in self._declared and is_configured(self._declared[name])]
        fmu, others = self, {name: value for name, value in values.items() if name not in names}
        # A size may decide how many values the others take.
        for are_arrays in (False, True):
            given = {n: fmu._whole_value(n, values[n]) for n in names if bool(self._declared[n].shape) == are_arrays}
            try:
                fmu = fmu.adapted(configuration=given)
            except (KeyError, ValueError) as error:
                cause = f"it would lack {error}, which is in use" if isinstance(error, KeyError) else error
                raise InputError(f"{self.name} cannot take that {' and '.join(given)}: {cause}.") from error
        lost = {n for n in fmu.names("parameter") if names and fmu.variables[n].start is None}
        if arrays := {name.rpartition("[")[0] for name in lost.difference(fmu.elements(others))}:
            log.warning("At its new size, %s chooses the values of %s itself.", self.name, ", ".join(sorted(arrays)))
        return fmu, others

    def with_values(self, values: Mapping[str, Any]) -> tuple["Fmu", dict[str, float]]:
        """As `configured`, with the other values as `checked` has them."""
        fmu, others = self.configured(values)
        return fmu, fmu.checked(others)

    def checked(self, values: Mapping[str, Quantity]) -> dict[str, float]:
        """Values for parameters, inputs and states, in the FMU's own units and within the ranges that it declares.

        An array takes a value for each element, in a sequence or with commas between, or one value for all.
        """
        numbers: dict[str, float] = {}
        for name, value in values.items():
            for element, item in self._by_element(name, value).items():
                numbers[element] = self._number(self.settable(element), item)
        return numbers

    def check_values(self, name: str, values: Any) -> None:
        """Refuse what a variable that is not real cannot hold exactly."""
        variable, numbers = self.variables[name], np.ravel(values)
        if variable.kind == "Real":
            return
        if (numbers != np.rint(numbers)).any():
            wrong = numbers[numbers != np.rint(numbers)][0]
            raise InputError(f"{name} is {wrong:g}, but is of type {variable.kind}. Give a whole number.")
        for number in (numbers.min(), numbers.max()):
            if abs(number) > LARGEST_WHOLE:
                raise InputError(f"{name} is {number:g}, but whole numbers are exact only below 2^53. Give a smaller.")
            check_range(name, number, variable.low, variable.high)

    def read(self, name: str) -> bytes:
        """One of `files`."""
        return read(self.content, name)

    @property
    def folder(self) -> Path:
        """Its files in the cache, checked once in each process. Sources are compiled if it has no binary."""
        key = self.checksum[:24]
        if not (key in _folders and (_folders[key] / self.binary).exists()):
            if self.binary not in self.files and self.has_sources:
                _folders[key] = compiled(self.content, key, self.name, self.binary)
            else:
                _folders[key] = unpacked(self.content, key)
        return _folders[key]

    def _by_element(self, name: str, value: Any) -> dict[str, Any]:
        if not (elements := self._arrays.get(name)):
            return {name: value}
        items = re.sub(r"[][{}]", "", value).split(",") if isinstance(value, str) else np.ravel(value).tolist()
        items *= len(elements) if len(items) == 1 else 1
        if len(items) != len(elements):
            raise InputError(f"{name} has {len(elements)} elements. Give a value for each, not {len(items)}.")
        return dict(zip(elements, items, strict=True))

    def _number(self, variable: Variable, value: Quantity) -> float:
        number = quantity(variable.name, value, variable.unit)
        check_range(variable.name, number, variable.low, variable.high, variable.unit)
        self.check_values(variable.name, number)
        return number

    def _whole_value(self, name: str, value: Any) -> list[Any]:
        items = self._by_element(name, value)
        if self._declared[name].type != "String":
            numbers = [self._number(self.variables[element], item) for element, item in items.items()]
            return [int(number) if number.is_integer() else number for number in map(float, numbers)]
        if not all(isinstance(item, str | Path) and "\0" not in str(item) for item in items.values()):
            raise InputError(f"{name} is {value!r}, but must be text.")
        return list(map(str, items.values()))

    def _takes_value(self, name: str) -> bool:
        is_input = self.variables[name].causality == "input"
        return is_input or self.state_number(name) is not None or self.start_holder(name) is not None

    @functools.cached_property
    def _declared(self) -> dict[str, Any]:
        if self.composition:
            components = self.composition.components
            return {c.qualified(name): declared for c in components for name, declared in c.fmu._declared.items()}
        return {declared.name: declared for declared in self.description.modelVariables}

    @functools.cached_property
    def _state_numbers(self) -> dict[str, int]:
        def place(name: str) -> tuple[str, int, int]:
            return self.storages[name].type, self.variables[name].reference, self.storages[name].index

        numbers = {place(name): number for number, name in enumerate(self.states)}
        for member in self.composition.members if self.composition else ():
            for name, own in () if member.fmu.is_cosimulated else member.fmu._state_numbers.items():
                numbers[place(member.qualified(name))] = numbers[place(member.qualified(member.fmu.states[own]))]
        for name, original in openmodelica.copied_states(self.content, self.description).items():
            if name in self.variables and original in self.variables and place(original) in numbers:
                numbers[place(name)] = numbers[place(original)]
        return {name: numbers[place(name)] for name in self.variables if place(name) in numbers}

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
    files = checked_names(content)
    settings = [json.loads(read(content, name)) for name in files if re.fullmatch(rf"{SETTINGS}\d+\.json", name)]
    description = fmpy.read_model_description(excerpt(content, {*_DESCRIPTIONS} & {*files}), validate=False)
    for interface in filter(None, (description.modelExchange, description.coSimulation)):
        if not re.fullmatch(r"\w[\w.-]*", interface.modelIdentifier or ""):
            raise ValueError(f"its modelIdentifier {interface.modelIdentifier!r} is not a name")
    if any(entry["format"] > _SETTINGS_FORMAT for entry in settings):
        raise ValueError("a newer pycosim has added settings to it")
    add_unsigned_limits(description, read(content, _DESCRIPTIONS[0]))
    given = {name: values for entry in settings for name, values in entry.get("configuration", {}).items()}
    told = {} if SYSTEM_FILE in files else reshape(description, given)
    variables, storages = read_variables(description)
    # OpenModelica lists a derivative twice if an initial equation sets it and its state is an output.
    description.derivatives = list({unknown.variable: unknown for unknown in description.derivatives}.values())
    # A state that is also an output has two names. The one that its derivative points to is the state itself.
    states = tuple(name for unknown in description.derivatives for name in element_names(unknown.variable.derivative))
    dependencies = {
        unknown.variable.name: tuple(variable.name for variable in unknown.dependencies)
        for unknown in description.outputs
        if unknown.dependencies is not None
    }
    nominals = tuple(variables[name].nominal for name in states)
    fmu = Fmu(description.modelName, content, description, variables, storages, states, nominals, dependencies, files)
    fmu = replace(fmu, configuration=told)
    if SYSTEM_FILE in files:
        components, links = unarchived(fmu.read(SYSTEM_FILE), lambda file: _parse(fmu.read(file)))
        fmu = replace(fmu, **composed([_configured(component, given) for component in components], links))
    for entry in settings:
        fmu = _with_settings(fmu, entry)
        # Version 0.2.0 kept blocks beside their host.
        if blocks := [block | {"fmu": _parse(fmu.read(block["fmu"]))} for block in entry["blocks"]]:
            wired = ((block["fmu"], block["inputs"], block["outputs"], block["parameters"]) for block in blocks)
            fmu = replace(fmu, **composed(*around(fmu, wired)))
    return fmu


def _configured(component: Member, given: Configuration) -> Member:
    names = component.fmu._declared if given else ()
    own = {name: given[component.qualified(name)] for name in names if component.qualified(name) in given}
    return component._replace(fmu=component.fmu.adapted(configuration=own))


def _with_settings(fmu: Fmu, settings: Mapping[str, Any]) -> Fmu:
    aliases = {name: Alias(**fields) for name, fields in settings["aliases"].items()}
    # The old name can still be read, but is no longer a port. A system keeps every component's outputs.
    renamed = {alias.variable: name for name, alias in aliases.items() if alias.scale}
    kept = set(fmu.names("output") if fmu.composition else ())
    retired = {name: replace(fmu.variables[name], causality="local") for name in renamed.keys() - kept}
    variables, storages = {**fmu.variables, **retired}, dict(fmu.storages)
    for name, alias in aliases.items():
        variable, storages[name] = alias.of(name, fmu.variables[alias.variable], fmu.storages[alias.variable])
        is_inner = variable.causality == "local"
        variables[name] = replace(variable, causality="output") if is_inner else variable
        if not alias.scale:  # A constant, which only borrows its variable's storage.
            variables[name] = replace(variable, causality="local", low=alias.offset, high=alias.offset, nominal=1.0)
    # Few FMUs say which outputs depend on a parameter.
    tuned = tuple(settings.get("tuned", ()))
    variables |= {name: replace(variables[name], causality="input", is_continuous=False) for name in tuned}
    dependencies = {
        known: tuple(renamed.get(name, name) for name in names) + tuned
        for output, names in fmu.dependencies.items()
        for known in (output, renamed.get(output, output))
    }
    step = settings["step"] or fmu.chosen_step
    changes: dict[str, Any] = {"variables": variables, "storages": storages, "dependencies": dependencies}
    return replace(fmu, **changes, chosen_step=step)
