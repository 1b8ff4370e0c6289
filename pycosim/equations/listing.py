"""What an FMU from OpenModelica says of its own equations, beyond the standard's model description."""

import functools
import io
import json
import re
import zipfile
from collections.abc import Mapping
from typing import Any, TypeAlias

from pycosim.equations.graph import Node, constant
from pycosim.equations.syntax import Function, Untranslatable, parse_function
from pycosim.fmi.archive import Fmu
from pycosim.fmi.variables import Variable

MAX_BYTES = 32 << 20
_FLAT_MODEL = "extra/pycosim/flat.mo"
_UNSUPPORTED = ("pre", "sample", "delay", "edge", "change", "terminal", "terminate", "spatialDistribution")

# Where the FMU keeps a number: its type and its value reference. Aliases may share one.
Slot: TypeAlias = tuple[str, int]
Equation: TypeAlias = Mapping[str, Any]


def slot_of(variable: Variable) -> Slot:
    return _slot(variable.kind, variable.reference)


def _slot(kind: str, reference: int) -> Slot:
    return "Integer" if kind == "Enumeration" else kind, reference


def declared_name(name: str) -> str:
    """A name in the equations, as the model description spells it."""
    if name.startswith("$DER."):
        return f"der({declared_name(name.removeprefix('$DER.'))})"
    return name.replace("$", "_D_")


class Listing:
    def __init__(self, fmu: Fmu) -> None:
        description = fmu.description
        if "OpenModelica" not in (description.generationTool or "") or fmu.version != 2:
            raise Untranslatable("it is not an FMI 2.0 FMU from OpenModelica, so it does not list its equations")
        self._archive = zipfile.ZipFile(io.BytesIO(fmu.content))
        self._prefix = fmu.interface.modelIdentifier
        info = self._read(f"resources/{self._prefix}_info.json")
        # OpenModelica leaves the list out unless the FMU shows all variables.
        self.equations: list[Equation] = json.loads(info)["equations"] if info else []
        self.slots = {v.name: _slot(v.type, v.valueReference) for v in description.modelVariables}
        self.literals: dict[str, Node] = {
            f"{kind.name}.{item.name}": constant(int(item.value))
            for kind in description.typeDefinitions
            for item in kind.items
        }
        self._functions: dict[str, Function] = {}

    def _read(self, name: str) -> str:
        """Empty if there is no such file."""
        if name not in self._archive.namelist():
            return ""
        if self._archive.getinfo(name).file_size > MAX_BYTES:
            raise Untranslatable(f"its {name} is over {MAX_BYTES >> 20} MB")
        return self._archive.read(name).decode(errors="replace")

    def function(self, name: str) -> Function:
        if name in _UNSUPPORTED:
            raise Untranslatable(f"it uses {name}()")
        if name not in self._functions:
            header = re.search(rf"^(?:(?:im)?pure )?function {re.escape(name)}(?=\s)", self._flat_model, re.MULTILINE)
            end = self._flat_model.find(f"\nend {name};", header.end()) if header else -1
            if not header or end < 0:
                remedy = "" if self._flat_model else ". Build it with pycosim build"
                raise Untranslatable(f"the FMU does not hold the text of the function {name}{remedy}")
            self._functions[name] = parse_function(self._flat_model[header.end() : end])
        return self._functions[name]

    @functools.cached_property
    def _flat_model(self) -> str:
        return self._read(_FLAT_MODEL)

    @functools.cached_property
    def aliases(self) -> dict[Slot, tuple[Slot, bool]]:
        """The slot that each of these stands for, and whether it is negated.

        Only the C sources tell. Without them an alias passes for a parameter, and the check with the binary fails.
        """
        source, aliases = self._read(f"sources/{self._prefix}_FMU.c"), {}
        for kind, table in (("Real", "realAliasIndexes"), ("Integer", "intAliasIndexes")):
            indices = re.search(table + r"\[\d+\] = \{([-\d\s,]*)\}", source)
            if indices and (first := re.search(table + r"\[vr-(\d+)\]", source)):
                for reference, index in enumerate(map(int, re.findall(r"-?\d+", indices[1])), int(first[1])):
                    aliases[kind, reference] = (kind, max(index, ~index)), index < 0
        for reference, sign, index in re.findall(r"case (\d+) : return \(?(!?) ?getBoolean\(comp, (\d+)\)", source):
            aliases["Boolean", int(reference)] = ("Boolean", int(index)), bool(sign)
        return aliases

    @property
    def relations(self) -> list[str]:
        """The texts of those that make events. The C sources have them, even where the equations are left out."""
        source = self._read(f"sources/{self._prefix}_05evt.c")
        return re.findall(r'"(.*)"', source.partition("_relationDescription(")[2].partition("return")[0])

    def only_warns(self, equation: Equation) -> list[bool]:
        """For each assert in an equation. Again, only the C sources tell."""
        start = self._equation_sources.find(f"void {self._prefix}_eqFunction_{equation['eqIndex']}(DATA *data")
        body = self._equation_sources[start : self._equation_sources.find("\n}\n", start)] if start >= 0 else ""
        calls = re.findall(r'omc_assert(_warning)?_withEquationIndexes\([^"\n]*"The following assertion', body)
        return list(map(bool, calls))

    @functools.cached_property
    def _equation_sources(self) -> str:
        return "".join(self._read(f"sources/{self._prefix}{part}.c") for part in ("", "_09alg", "_10asr"))
