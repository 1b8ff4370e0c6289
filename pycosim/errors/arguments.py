"""Check the arguments of a public function against its signature."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar, Unpack, cast, get_args, get_origin, get_type_hints

from pycosim.errors import InputError, check_known
from pycosim.errors.annotations import item_type, mismatch
from pycosim.errors.calls import noting

F = TypeVar("F", bound=Callable[..., Any])
P = ParamSpec("P")


class ArgumentError(InputError, TypeError):
    """An argument is unknown, missing or of the wrong type."""


def checked(function: F) -> F:
    """Make a function, a method or a class refuse wrong arguments by name. One item may stand for a list of one.

    A call takes some tens of microseconds longer, so this is not for what runs at every step.
    """
    if isinstance(function, type):
        function.__init__ = checked(function.__init__)  # type: ignore[misc]
        return cast(F, function)
    title = function.__qualname__.removesuffix(".__init__")
    signature = functools.cache(lambda: _unpacked(inspect.signature(function)))

    @functools.wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        try:
            bound = _bind(title, signature(), args, keywords)
        except (InputError, TypeError) as error:
            text = str(error) if isinstance(error, InputError) else f"{title}{_outline(signature())}: {error}."
            raise ArgumentError(text) from None
        with noting(title, bound.arguments):
            return function(*bound.args, **bound.kwargs)

    return cast(F, call)


def with_keywords_of(source: Callable[P, Any]) -> Callable[[Any], Callable[Concatenate[Any, P], None]]:
    """Tell a type checker that an `__init__` takes the keywords of `source`, to which it passes them on."""
    return lambda method: method


def _unpacked(signature: inspect.Signature) -> inspect.Signature:
    """With a keyword for each key in `**options: Unpack[Options]`."""
    parameters = list(signature.parameters.values())
    if parameters and get_origin(parameters[-1].annotation) is Unpack:
        (options,) = get_args(parameters.pop().annotation)
        for name, annotation in get_type_hints(options).items():
            default = inspect.Parameter.empty if name in options.__required_keys__ else object()
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
            )
    return signature.replace(parameters=parameters)


def _bind(title: str, signature: inspect.Signature, args: Any, keywords: dict[str, Any]) -> inspect.BoundArguments:
    parameters = signature.parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in keywords:
            check_known(f"argument of {title}", name, [known for known in parameters if known != "self"])
    bound = signature.bind(*args, **keywords)
    for name, value in bound.arguments.items():
        parameter = parameters[name]
        is_starred = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if is_starred or parameter.annotation is parameter.empty or value is parameter.default:
            continue
        if fault := mismatch(name, value, parameter.annotation):
            item = item_type(parameter.annotation)
            if item is None or value is None or mismatch(name, value, item):
                raise InputError(f"In {title}, {fault}")
            bound.arguments[name] = [value]
    return bound


def _outline(signature: inspect.Signature) -> str:
    names = [name for name, p in signature.parameters.items() if p.kind is p.POSITIONAL_OR_KEYWORD and name != "self"]
    return f"({', '.join(names)}, ...)"
