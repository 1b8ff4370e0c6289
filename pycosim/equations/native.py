"""Compile a graph to machine code for this processor."""

import ctypes
import hashlib
import threading
from collections.abc import Sequence

import llvmlite.binding as llvm
import numpy as np
from numpy.typing import ArrayLike

from pycosim.equations.assembly import Group, module
from pycosim.equations.instructions import LANES

_compiling = threading.Lock()
# Others hold bare addresses, so code stays loaded for as long as the process lives.
_loaded: dict[bytes, tuple[llvm.ExecutionEngine, int]] = {}


class NativeFunction:
    """`address` is that of `int32 f(int64 stride, double *argument, ..., double *result, ...)`, which returns 0.

    Row k of a group is eight adjacent doubles, k * stride bytes after its pointer. Results must not overlap arguments.
    """

    def __init__(self, address: int, arguments: Sequence[int], results: Sequence[int]) -> None:
        self.address = address
        self._arguments, self._results = arguments, results
        pointers = [ctypes.c_void_p] * (len(arguments) + len(results))
        self._call = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_int64, *pointers)(address)

    def __call__(self, *arguments: ArrayLike) -> list[np.ndarray]:
        """From an array of [row, lane] for each group of arguments, one for each group of results."""
        given = [np.asarray(argument, float) for argument in arguments]
        lanes = max((array.shape[1] for array in given if array.ndim == 2), default=1)
        width = -(-lanes // LANES) * LANES
        groups = [np.zeros((rows, width)) for rows in (*self._arguments, *self._results)]
        for rows, group, array in zip(self._arguments, groups[: len(given)], given, strict=True):
            if rows:
                group[:, :lanes] = array.reshape(rows, -1)
        starts = [group.ctypes.data for group in groups]
        for lane in range(0, width, LANES):
            self._call(8 * width, *(start + 8 * lane for start in starts))
        return [group[:, :lanes] for group in groups[len(given) :]]


def compile_function(arguments: Sequence[Group], results: Sequence[Group]) -> NativeFunction:
    """The arguments are groups of symbols. A row that is None is neither read nor written."""
    text = module(arguments, results)
    key = hashlib.sha256(text.encode()).digest()
    with _compiling:
        if key not in _loaded:
            engine = llvm.create_mcjit_compiler(llvm.parse_assembly(text), _host())
            engine.finalize_object()
            _loaded[key] = engine, engine.get_function_address("f")
    return NativeFunction(_loaded[key][1], list(map(len, arguments)), list(map(len, results)))


def _host() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(cpu, features, opt=2, jit=True)
