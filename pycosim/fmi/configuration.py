"""Text and structural parameters. They are the same for all of an FMU's instances, and may resize its arrays."""

import ctypes
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pycosim.fmi.variables import MAX_VARIABLES, STRUCTURAL, number_type, parse_number

#: The values of whole variables, by name. A scalar has one.
Configuration = Mapping[str, Sequence[Any]]


def is_configured(declared: Any) -> bool:
    """Whether a value for this variable belongs in the configuration."""
    is_text = declared.type == "String" and declared.causality in ("parameter", "input")
    return is_text or (declared.causality == STRUCTURAL and declared.type != "Binary")


def reshape(description: Any, given: Configuration) -> Configuration:
    """Give a model description these start values, and the sizes that follow. Returns all that instances are told.

    Resizing an array takes away its start values, unless one stands for all of its elements.
    """
    if not given:
        return {}
    told, declared_as = dict(given), {v.valueReference: v for v in description.modelVariables if not v.alias}
    for declared in description.modelVariables:
        if declared.name in given:
            declared.start = " ".join(map(str, given[declared.name]))
    for declared in description.modelVariables:
        sizes = (declared_as[d.valueReference].start if d.start is None else d.start for d in declared.dimensions)
        if (shape := tuple(map(int, sizes))) == (declared.shape or ()):
            continue
        declared.shape, starts = shape, (declared.start or "").split()
        if declared.name in given or not starts or declared.type in ("String", "Binary"):
            continue
        if len(starts) > 1:
            declared.start = "nan"
        elif declared.causality in ("parameter", "input") and not declared.alias:
            told[declared.name] = [parse_number(starts[0])] * min(math.prod(shape), MAX_VARIABLES)
    if description.eventIndicators:
        description.numberOfEventIndicators = sum(math.prod(u.variable.shape) for u in description.eventIndicators)
    return told


def calls(description: Any, configuration: Configuration, is_initializing: bool) -> list[tuple[Any, ...]]:
    """Each function to call, with its arguments after the instance. Only inputs wait for Initialization Mode."""

    def setting(is_due: Callable[[str], bool]) -> list[tuple[Any, ...]]:
        chosen = (v for v in description.modelVariables if v.name in configuration and is_due(v.causality))
        return [_setting(declared, configuration[declared.name]) for declared in chosen]

    if is_initializing:
        return setting(lambda causality: causality == "input")
    if structure := setting(lambda causality: causality == STRUCTURAL):
        structure = [("EnterConfigurationMode",), *structure, ("ExitConfigurationMode",)]
    return structure + setting(lambda causality: causality == "parameter")


def _setting(declared: Any, values: Sequence[Any]) -> tuple[Any, ...]:
    kind = "Int64" if declared.type == "Enumeration" else declared.type
    if kind == "String":
        array: Any = (ctypes.c_char_p * len(values))(*(text.encode(errors="surrogateescape") for text in values))
    else:
        array = ctypes.create_string_buffer(b"".join(number_type(kind, 3).type(v).tobytes() for v in values))
    return f"Set{kind}", ctypes.byref(ctypes.c_uint32(declared.valueReference)), 1, array, len(values)
