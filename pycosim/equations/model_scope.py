"""A model's variables, which the FMU lists one element at a time, as the arrays and records that equations name."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pycosim.equations.graph import Node, constant
from pycosim.equations.listing import Listing, Slot, declared_name
from pycosim.equations.scopes import Parts, Scope
from pycosim.equations.syntax import Untranslatable
from pycosim.equations.values import Text, Value, check_size, indexed, mapped

_PART = re.compile(r"('(?:[^'\\]|\\.)*'|[^.\[]+)(?:\[([^]]*)\])?")


class ModelScope(Scope):
    """Values are kept by slot. `unassigned` gives that of a variable which no equation has defined so far."""

    def __init__(self, listing: Listing, time: Node, unassigned: Callable[[Slot], Node]) -> None:
        super().__init__()
        self._listing, self._time, self._unassigned = listing, time, unassigned
        self._structure = functools.cache(lambda: _structure(listing))

    def knows(self, parts: Parts) -> bool:
        *owners, (name, subscripts) = parts
        return name == "time" or self._names(parts if _are_known(subscripts) else [*owners, (name, [])]) is not None

    def read(self, parts: Parts, index: Callable[[Value, Sequence[Value]], Value]) -> Value:
        if parts[0][0] == "time":
            return self._time
        # The other elements of an array may not be defined yet, so they are read only for an open subscript.
        *owners, (name, subscripts) = parts
        if _are_known(subscripts):
            return mapped(self._value, self._names(parts))
        return index(mapped(self._value, self._names([*owners, (name, [])])), subscripts)

    def write(self, parts: Parts, value: Value) -> None:
        names = self._names(parts)
        if names is None or np.shape(names) != np.shape(value):
            raise Untranslatable("it defines a variable that the FMU does not show, or one of another shape")
        mapped(self._store, names, value)

    def value_in(self, slot: Slot) -> Node:
        if slot in self.values:
            return self.values[slot]
        if slot not in self._listing.aliases:
            return self._unassigned(slot)
        original, is_negated = self._listing.aliases[slot]
        value = self.value_in(original)
        return (~value if slot[0] == "Boolean" else -value) if is_negated else value

    def _value(self, name: str) -> Value:
        slot = self._listing.slots[name]
        return Text() if slot[0] == "String" else self.value_in(slot)

    def _store(self, name: str, value: Value) -> None:
        self.values[self._listing.slots[name]] = value if isinstance(value, Text) else constant(value)

    @staticmethod
    def _element_name(parts: Parts) -> str:
        if not all(isinstance(k, Node) and k.is_constant for _, subscripts in parts for k in subscripts):
            return ""
        texts = (f"{name}[{','.join(f'{k.value:.0f}' for k in ks)}]" if ks else name for name, ks in parts)
        return declared_name(".".join(texts))

    def _names(self, parts: Parts) -> Value:
        """The names of the elements that a name stands for, in its shape, or None."""
        if (name := self._element_name(parts)) in self._listing.slots:
            return name
        found: Any = self._structure()
        for name, subscripts in parts:
            if not isinstance(found, dict) or declared_name(name) not in found:
                return None
            if not _are_known(subscripts):
                raise Untranslatable(f"it does not say in advance which element of {name} it means")
            found = indexed(found[declared_name(name)], subscripts)
        return found


def _are_known(subscripts: Sequence[Value]) -> bool:
    return all(k is None or all(element.is_constant for element in np.ravel(k)) for k in subscripts)


def _structure(listing: Listing) -> Value:
    """The names of all variables, in nested records and arrays."""
    root: dict = {}
    for name in listing.slots:
        path = declared_name("$DER") + "." + name[4:-1] if name.startswith("der(") else name
        keys: list[str | tuple[int, ...]] = []
        for part, subscripts in _PART.findall(path):
            is_numeric = re.fullmatch(r"\d+(,\d+)*", subscripts)
            keys += [part, tuple(map(int, subscripts.split(",")))] if is_numeric else [part + subscripts]
        owner = functools.reduce(
            lambda at, key: at.setdefault(key, {}) if isinstance(at, dict) else at, keys[:-1], root
        )
        if isinstance(owner, dict):
            owner[keys[-1]] = name
    return _with_arrays(root)


def _with_arrays(entry: Any) -> Value:
    if not isinstance(entry, dict):
        return entry
    if not all(isinstance(key, tuple) for key in entry):
        return {key: _with_arrays(item) for key, item in entry.items()}
    elements = np.empty(check_size(np.max(list(entry), axis=0).tolist()), object)
    for index, item in entry.items():
        elements[tuple(k - 1 for k in index)] = _with_arrays(item)
    return elements
