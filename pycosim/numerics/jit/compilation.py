"""The decorators that compile kernels."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba import types
from numba.core.ccallback import CFunc

from pycosim.numerics.jit.code_cache import CodeCache
from pycosim.numerics.jit.pipeline import KernelCompiler

F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing, so they do without reference counts, which are atomic and would dominate.
_SHARED = {"error_model": "numpy", "_nrt": False}
_OPTIONS = {"nogil": True, "no_cfunc_wrapper": True, **_SHARED}


def routine(function: F) -> F:
    """Compile a function that only kernels call."""
    return _once(numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """Compile a small routine into each of its callers."""
    return _once(numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def _once(dispatcher: Any) -> Any:
    """Numba would compile a routine again for each constant that it is called with."""
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, keywords: resolve(tuple(map(types.unliteral, args)), keywords)
    return dispatcher


def kernel(function: F) -> F:
    """Compile a function that Python calls, and keep the machine code in the user's cache."""
    dispatcher = numba.njit(pipeline_class=KernelCompiler, **_OPTIONS)(function)
    dispatcher._cache = CodeCache(function)
    return dispatcher


def c_function(function: Callable[..., int]) -> Callable[[], int]:
    """Compile a function of integers that kernels reach through `call`. The result gives its address."""
    cache = CodeCache(function)

    @functools.cache
    def compiled() -> Any:
        arguments = (types.int64,) * len(inspect.signature(function).parameters)
        native: Any = CFunc(function, (arguments, types.int32), {}, _SHARED, KernelCompiler)
        native._cache = cache
        native.compile()
        return native

    return lambda: compiled().address
