"""What the user asked for, so that results can record it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any


@dataclass
class UserCall:
    """The outermost public function that is running, and the command line if it was called from there."""

    line: str = ""
    function: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)


CALL: ContextVar[UserCall | None] = ContextVar("call", default=None)


@contextmanager
def noting(function: str, arguments: Mapping[str, Any]) -> Iterator[None]:
    """A command line keeps the call after it has returned, for what the command then prints."""
    call = CALL.get() or UserCall()
    if not call.function:
        call.function, call.arguments = function, arguments
    token = CALL.set(call)
    try:
        yield
    finally:
        CALL.reset(token)
