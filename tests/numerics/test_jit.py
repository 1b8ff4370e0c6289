import importlib
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from pycosim.numerics.jit import Rows, Struct, kernel
from pycosim.numerics.jit.lanes import rough_power, where
from pycosim.numerics.jit.tiles import allocate_rows, group


class Numbers(Struct):
    rows: Rows


_numbers = Numbers.at


@kernel
def powers(address, lanes):
    rows = _numbers(address).rows
    for t in group(0, lanes):
        rows[1, t] = where((rows[0, t] > 1) & ~(rows[0, t] > 1e20), rough_power(rows[0, t], -0.2), -rows[0, t])


def test_lanes_compute_one_by_one_what_numpy_does():
    values = 10 ** np.random.default_rng(0).uniform(-5, 25, 200)
    numbers = Numbers(**allocate_rows({"rows": (2,)}, 200))
    numbers.rows[0] = values
    powers(numbers.address, 200)
    assert numbers.rows[1] == pytest.approx(np.where((values > 1) & (values <= 1e20), values**-0.2, -values), rel=0.1)


def test_cached_code_follows_a_constant_in_another_file_and_survives_damage(tmp_path, monkeypatch):
    import pycosim.numerics
    from pycosim.numerics.jit import code_cache

    monkeypatch.setenv("PYCOSIM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(pycosim.numerics, "__path__", [*pycosim.numerics.__path__, str(tmp_path)])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    imports = "from pycosim.numerics.jit import kernel\nfrom pycosim.numerics.factor import FACTOR\n"
    Path("scaling.py").write_text(f"{imports}@kernel\ndef scale(x):\n    return FACTOR * x\n")

    def run(factor):
        Path("factor.py").write_text(f"FACTOR = {factor}")
        importlib.invalidate_caches()
        code_cache._sources.cache_clear()
        scale = importlib.import_module("pycosim.numerics.scaling").scale
        Path("factor.py").write_text("FACTOR = 0")  # An edit while it runs must not reach its key.
        result = scale(7), bool(scale.stats.cache_hits)
        del sys.modules["pycosim.numerics.scaling"], sys.modules["pycosim.numerics.factor"]
        return result

    assert [run(2), run(2), run(3)] == [(14, False), (14, True), (21, False)]
    for file in (tmp_path / "cache" / "kernels").iterdir():
        file.write_bytes(file.read_bytes()[:-200] + bytes(200))
    assert [run(3), run(3)] == [(21, False), (21, True)]


def test_a_kernel_holds_the_code_of_a_callee_that_came_from_the_cache(tmp_path, monkeypatch):
    """Otherwise it runs here, and crashes in the next process, which has not loaded the callee."""
    monkeypatch.setenv("PYCOSIM_CACHE", str(tmp_path))

    def double(x):
        return 2 * x

    kernel(double)(1)
    callee = kernel(double)

    @kernel
    def caller(x):
        return callee(x) + 1

    assert (caller(3), bool(callee.stats.cache_hits)) == (7, True)
    assert not re.search(r"declare .*@_ZN", caller.inspect_llvm(caller.signatures[0]))
