"""Compile a kernel with all that it calls in one go.

Numba optimises each routine and makes machine code of it, and does both again for every caller further up.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler


class _RoutineLibrary(codegen.JITCodeLibrary):
    """Holds a routine's LLVM code as it was written, for kernels to link."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    @classmethod
    def _unserialize(cls, generator: Any, state: Any) -> Any:
        """A kernel that another calls may come from the cache, and then it is machine code already."""
        with _making(generator, _KernelLibrary):
            return _KernelLibrary._unserialize(generator, state)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    def _get_module_for_linking(self) -> Any:
        """The routine with its callees. A user's own Numba code may ask too, for Numba's helpers are shared."""
        module, routines, others = self._final_module.clone(), {self}, []
        waiting = list(self._linking_libraries)
        while waiting:
            if not isinstance(library := waiting.pop(), _RoutineLibrary):
                others.append(library)
            elif library not in routines:
                routines.add(library)
                module.link_in(library._final_module, preserve=True)
                waiting += library._linking_libraries
        for library in dict.fromkeys(others):
            module.link_in(library._get_module_for_linking(), preserve=True)
        for function in module.functions:
            if not function.is_declaration and function.linkage == binding.Linkage.external:
                function.linkage = "linkonce_odr"
        return module


class _KernelLibrary(codegen.JITCodeLibrary):
    _optimize_functions = _RoutineLibrary._optimize_functions

    def _optimize_final_module(self) -> None:
        # LLVM may then fit each routine to its callers.
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.linkonce_odr:
                function.linkage = "internal"
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class KernelCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        generator = self.state.targetctx.codegen()
        self.state.library = _KernelLibrary(generator, function.__qualname__)
        self.state.library.enable_object_caching()
        was_collecting = gc.isenabled()
        gc.disable()  # Numba makes millions of objects, and keeps most.
        try:
            with _making(generator, _RoutineLibrary):
                return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


@contextmanager
def _making(generator: Any, library: type) -> Iterator[None]:
    """Have Numba make its libraries of this class. Its lock keeps other threads from compiling meanwhile."""
    usual, generator._library_class = generator._library_class, library
    try:
        yield
    finally:
        generator._library_class = usual
