"""How kernels are compiled, and what they are written in. No other package touches Numba's internals."""

from pycosim.numerics.jit.compilation import c_function, inlined, kernel, routine
from pycosim.numerics.jit.native import call, load_atomic, pointer, seconds, swap_atomic
from pycosim.numerics.jit.structs import Indices, Matrix, Pages, Row, Rows, Stack, Struct, Vector

__all__ = [
    "Indices",
    "Matrix",
    "Pages",
    "Row",
    "Rows",
    "Stack",
    "Struct",
    "Vector",
    "c_function",
    "call",
    "inlined",
    "kernel",
    "load_atomic",
    "pointer",
    "routine",
    "seconds",
    "swap_atomic",
]
