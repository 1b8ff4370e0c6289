"""Models on which OpenModelica's FMUs do something unexpected."""

import functools
import sys
from pathlib import Path

import numpy as np
import pytest

import pycosim
from pycosim.compiler import Model, cached_fmu
from pycosim.compiler.ring_buffer import mended_sources
from pycosim.equations.check import disagreement
from pycosim.fmi.archive import Fmu
from pycosim.solver.batch import Batch


@functools.cache
def built(name):
    return cached_fmu(Model.of(f"Quirks.{name}", [Path(__file__).with_name("Quirks.mo")]))


def drifted_area():
    """The blow lasts from when t - 0.1 - 0.2 t^2 is 0.804 until it is 0.806."""
    first, last = (np.roots([0.2, -1, 0.1 + edge]).min() for edge in (0.804, 0.806))
    return 500 * (last - first)


@pytest.mark.parametrize("lag", [0.3, 0.5003, 1.1])
@pytest.mark.parametrize("step", [0.001, 0.01, 2])
def test_a_delay_gives_back_short_blows_whole(step, lag):
    spike = {"time": [0, 0.7, 0.7002, 0.7004], "u": [0, 0, 5000, 0]}
    result = pycosim.simulate(built("Echoes"), 2, step, spike, {"lag": lag})
    assert [result[name][-1] for name in ("blown", "fed", "drifted")] == pytest.approx([1, 1, drifted_area()], abs=1e-4)


@pytest.mark.parametrize("is_mended", [True, pytest.param(False, marks=pytest.mark.soak)])
def test_a_delays_history_survives_when_it_grows_late(monkeypatch, is_mended):
    fmu = built("Echoes")
    if not is_mended:
        # Another text gives another entry of the cache.
        text = Path(__file__).with_name("Quirks.mo").read_text()
        Path("Quirks.mo").write_text(text.replace("Short blows", "Unmended blows"))
        monkeypatch.setattr("pycosim.compiler.sources.mended", lambda ring: ring)
        fmu = cached_fmu(Model.of("Quirks.Echoes", ["Quirks.mo"]))
    assert bool(mended_sources(fmu.read_bytes(), "Echoes")) == (not is_mended or sys.platform != "linux")
    time = np.r_[0, np.linspace(2, 3, 6001)]
    u = np.sin(40 * (time - 2)) * (time > 2)
    result = pycosim.simulate(fmu, 3.5, 0.01, {"time": time, "u": u})
    exact = (1 - np.cos(40 * np.maximum(0, result["time"] - 2.5))) / 40
    assert result["fed"] == pytest.approx(exact, abs=1e-6)


def test_a_blocks_delay_gives_them_back_whole_too(case):
    block = pycosim.FmuBlock(built("Echoes"), {"u": "x"}, {"blown": "u"})
    result = pycosim.simulate(case("Hard"), 2, 0.1, blocks=[block], outputs=["u", "x"])
    assert (result["u"][-1], result["x"][-1]) == pytest.approx((1, 2 - 1.305), abs=1e-4)


@pytest.mark.parametrize("engine", ["auto", "fmu"])
def test_each_lane_starts_steady_under_its_own_input_and_parameter(engine):
    fmu, x, k = Fmu.open(built("Settled")), np.array([1, 1, 2, 2, 1.0]), np.array([2, 2, 2, 3, 0.5])
    assert disagreement(fmu) is None
    with Batch(fmu, len(x), interval=0.1, inputs=["u"], values={"k": 2}, engine=engine) as batch:
        batch.set("k", k)
        batch.set("u", k * x**3 + x)
        batch.reset()
        assert not batch.advance()
        assert batch.outputs[:, batch.column["x"]] == pytest.approx(x)
        assert batch.outputs[:, batch.column["gain"]] == pytest.approx([4, 4, 4, 9, 1])
