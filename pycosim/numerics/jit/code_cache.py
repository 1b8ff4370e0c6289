"""Kernels' machine code on disk. Numba's own cache misses an edit to a callee, and trusts a damaged file."""

import functools
import hashlib
import inspect
import logging
import pickle
import re
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize

from pycosim.storage.cache import cache_folder
from pycosim.storage.outputs import staged

log = logging.getLogger(__name__)


class CodeCache(caching.NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        # Now, since the files may have changed by the time that the function is first called.
        self._name, self._sources = function.__name__, _sources(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            # zlib checks a sum of all that it unpacks.
            stored = zlib.decompress(self._file(signature, context.codegen()).read_bytes())
        except (OSError, zlib.error):
            _announce()
            return None
        return compiler.CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: Any, result: Any) -> None:
        with staged(self._file(signature, result.codegen)) as draft:
            draft.write_bytes(zlib.compress(serialize.dumps(result._reduce()), 1))

    def _file(self, signature: Any, codegen: Any) -> Path:
        key = (self._sources, str(signature), codegen.magic_tuple(), numba.__version__, sys.version)
        return cache_folder("kernels") / f"{self._name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}"


@functools.cache
def _announce() -> None:
    log.info("Compiling the kernels. This happens once.")


@functools.cache
def _sources(module: str) -> str:
    """A digest of the module, and of each module with kernels that it imports, and of all that these import."""
    texts: dict[str, str] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in texts and name in sys.modules and name != __name__:
            texts[name] = text = Path(inspect.getfile(sys.modules[name])).read_text("utf-8")
            # Any module may hold a constant that a kernel uses, but only one with kernels can lead to more.
            if "pycosim.numerics.jit" in text:
                for package, members in re.findall(r"(?m)^from (pycosim[\w.]*) import ([\w, ]*)", text):
                    waiting += [package, *(f"{package}.{member}" for member in members.split(", "))]
    return hashlib.sha256(repr(sorted(texts.items())).encode()).hexdigest()
