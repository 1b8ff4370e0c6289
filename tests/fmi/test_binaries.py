"""Binaries and their instances: from a damaged cache, after a failure, and from old versions of OpenModelica."""

import os
import shutil
import subprocess

import foreign
import numpy as np
import pytest
from strict import strict

import pycosim
from pycosim.fmi import archive
from pycosim.fmi.archive import Fmu
from pycosim.fmi.binary import Library
from pycosim.solver.batch import Batch
from pycosim.vehicles.source import open_fmu

# What the runtime of each version declares, with a model that warns as it starts.
WARNS = """
typedef struct { const char *file; int line, a, b, c, d; } Place;
void (*messageFunction)(int type, int stream, %s int indent, char *text, int subline, const int *indices);
void *fmi2Instantiate(void) {
    volatile long rubbish[8] = {-1, -1, -1, -1, -1, -1, -1, -1};
    messageFunction(2, 1, %s 0, "Mind the gap", 0, 0);
    return "instance";
}
"""


@pytest.mark.parametrize(
    ("version", "place", "message"),
    [
        ("v1.18.0", ("", ""), "Mind the gap"),
        ("OpenModelica 1.20.0~dev-250", ("", ""), "Mind the gap"),
        ("v1.21.0", ("Place place,", '(Place){"////Lab/Gap.mo", 7},'), "Mind the gap (Lab/Gap.mo:7)"),
    ],
)
def test_each_version_of_openmodelica_can_log(tmp_path, version, place, message):
    tool = ('guid="lag"', f'guid="lag" generationTool="OpenModelica Compiler {version}"')
    fmu = Fmu.open(foreign.edited(foreign.lag(".", binary=False), "old.fmu", tool))
    binary = tmp_path / "binaries" / "linux64" / "lag.so"
    binary.parent.mkdir(parents=True)
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", binary], input=WARNS % place, text=True, check=True)
    library = Library(fmu, binary, 0)
    library.instantiate()
    assert library.take_messages() == [message]


@pytest.mark.parametrize("engine", ["auto", "fmu"])
def test_a_lane_that_fails_to_start_leaves_no_mark_on_the_next_lane_or_run(engine):
    fmu, _ = open_fmu("air-sedan")

    def play(masses):
        with Batch(fmu, 3, interval=0.01, inputs=["force"], values={"bodyMass": 0}, threads=1, engine=engine) as batch:
            batch.set("bodyMass", masses)
            batch.set("force", 500)
            return batch.record(5), batch.status.tolist(), batch.time.tolist()

    before, (faulty, status, time), after = play([365, 365, 400])[0], play([365, -1e4, 400]), play([365, 365, 400])[0]
    assert (status[0], bool(status[1]), time[1], status[2]) == (0, True, 0, 0)
    assert (faulty[::2] == before[::2]).all()
    assert (after == before).all()


@pytest.mark.parametrize("prefixed", [False, pytest.param(True, marks=pytest.mark.soak)])
def test_a_damaged_binary_in_the_cache_is_made_again(monkeypatch, prefixed):
    path = strict(".", 2, "CoSimulation", prefixed=prefixed, step=0.125)
    fmu = Fmu.open(path)
    for damage in (lambda: os.truncate(fmu.folder / fmu.binary, 2000), lambda: shutil.rmtree(fmu.folder)):
        damage()
        monkeypatch.setattr(archive, "_folders", {})  # As in a new process.
        assert pycosim.simulate(path, 0.05, 0.05, parameters={"u": 1})["y"][-1] == pytest.approx(1 - np.exp(-1))
