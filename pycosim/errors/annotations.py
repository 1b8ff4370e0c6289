"""Whether a value is what a type annotation asks for, and if not, what to tell the user."""

import numbers
import os
import reprlib
import types
import typing
from collections import abc
from typing import Annotated, Any, Literal, get_args, get_origin

_LISTS = (list, tuple, set, frozenset, abc.Sequence, abc.Collection, abc.Iterable, abc.Set)
_DICTS = (dict, abc.Mapping, abc.MutableMapping)
_WORDS: dict[Any, str] = {
    **{bool: "true or false", int: "a whole number", float: "a number", str: "text", types.NoneType: "None"},
    **{os.PathLike: "a path", abc.Callable: "a function"},
    **dict.fromkeys(_LISTS, "a list"),
    **dict.fromkeys(_DICTS, "a dict"),
}


def mismatch(name: str, value: Any, annotation: Any) -> str | None:
    """A sentence that names the first part of the value that has the wrong type, or None if all of it is right.

    NumPy's numbers count as numbers, and any collection but text, a dict or a DataFrame counts as a list.
    """
    options = _options(annotation)
    faults = [_inner_mismatch(name, value, option) for option in options if _is_kind(value, option)]
    if faults:
        return faults[0] if all(faults) else None
    wanted = " or ".join(dict.fromkeys(map(_described, options)))
    return f"{name} is {' '.join(reprlib.repr(value).split())}, but must be {wanted}."


def item_type(annotation: Any) -> Any:
    """The type of the items, if the annotation allows a list of any length, and otherwise None."""
    lists = (get_args(option) for option in _options(annotation) if get_origin(option) in _LISTS)
    return next((parts[0] for parts in lists if parts[1:] in ((), (...,))), None)


def _options(annotation: Any) -> list[Any]:
    if get_origin(annotation) in (typing.Union, types.UnionType):
        return [option for part in get_args(annotation) for option in _options(part)]
    if get_origin(annotation) is Annotated:
        return _options(get_args(annotation)[0])
    return [types.NoneType if annotation is None else annotation]


def _is_kind(value: Any, annotation: Any) -> bool:
    kind = get_origin(annotation) or annotation
    if getattr(value, "shape", None) == () and kind in (bool, int, float):
        value = value.item()
    if kind is Literal:
        return isinstance(value, abc.Hashable) and value in get_args(annotation)
    if kind is bool:
        return isinstance(value, int) and value in (0, 1)
    if kind in (int, float):
        return isinstance(value, numbers.Integral if kind is int else numbers.Real)
    if kind in _DICTS:
        return hasattr(value, "items") and hasattr(value, "keys")
    if kind in _LISTS:
        is_single = isinstance(value, str | bytes | abc.Mapping) or getattr(value, "shape", None) == ()
        return isinstance(value, abc.Iterable) and not is_single and not hasattr(value, "columns")
    if typing.is_typeddict(kind):
        return isinstance(value, abc.Mapping)
    # Any, a type variable or a name in quotes says nothing that can be checked.
    if kind is Any or not isinstance(kind, type):
        return True
    if getattr(kind, "_is_protocol", False):
        members = (name for base in kind.__mro__[:-1] for name, member in vars(base).items() if callable(member))
        return all(hasattr(value, name) for name in members if name == "__call__" or not name.startswith("_"))
    return isinstance(value, kind)


def _inner_mismatch(name: str, value: Any, annotation: Any) -> str | None:
    kind, parts = get_origin(annotation), get_args(annotation)
    faults: abc.Iterable[str | None] = ()
    if typing.is_typeddict(annotation):
        faults = (
            mismatch(f"{name}[{key!r}]", value[key], part) if key in value else f"{name} lacks {key!r}."
            for key, part in annotation.__annotations__.items()
            if key in value or key in annotation.__required_keys__
        )
    elif kind in _DICTS and parts:
        faults = (
            mismatch(f"A key of {name}", key, parts[0]) or mismatch(f"{name}[{key!r}]", item, parts[1])
            for key, item in value.items()
        )
    # Looking into an iterator would use it up.
    elif kind in _LISTS and parts and isinstance(value, abc.Collection):
        if kind is not tuple or parts[-1] is ...:
            parts = parts[:1] * len(value)
        if len(parts) != len(value):
            return f"{name} has {len(value)} items, but must have {len(parts)}."
        faults = (mismatch(f"{name}[{k}]", *pair) for k, pair in enumerate(zip(value, parts, strict=True)))
    return next(filter(None, faults), None)


def _described(annotation: Any) -> str:
    kind = get_origin(annotation) or annotation
    if kind is Literal:
        return " or ".join(map(repr, get_args(annotation)))
    if typing.is_typeddict(kind):
        return _WORDS[dict]
    if kind.__name__ == "NamedColumns":
        return "a DataFrame or a dict of arrays"
    return _WORDS.get(kind) or f"{'an' if kind.__name__[0] in 'AEIOU' else 'a'} {kind.__name__}"
