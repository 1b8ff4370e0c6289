"""Other tools, which run an FMU as it comes. Each row of inputs is held for a step, and gives a row of outputs."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import fmpy
import numpy as np
import pytest

import pycosim
from pycosim.compiler.toolchain import find_program

STEP = 0.01
MINGW = "x86_64-w64-mingw32-gcc"

_PYFMI = """
import json, sys, numpy, pyfmi
path, kind, step, inputs, outputs = json.load(sys.stdin)
columns = numpy.array(list(inputs.values())).T
stop, model = step * len(columns), pyfmi.load_fmu(path, kind=kind)
# A Co-Simulation step takes its inputs from its start, and a solver needs them to hold until its end.
held = lambda time: columns[min(int(time / step + (1e-6 if kind == "CS" else -1e-6)), len(columns) - 1)]
result = model.simulate(0, stop, (list(inputs), held), options={"ncp": len(columns)})
ends = numpy.searchsorted(result["time"], step * numpy.arange(1, len(columns) + 1) - 1e-9)
numpy.save("pyfmi.npy", numpy.column_stack([result[name][ends] for name in outputs]))
"""


def _run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _stairs(inputs, lateness=0.0):
    rows = len(next(iter(inputs.values())))
    time = STEP * np.arange(rows + 1).repeat(2)[1:-1]
    return rows, {"time": time + lateness * (time > 0)} | {name: np.repeat(held, 2) for name, held in inputs.items()}


def in_pycosim(path, inputs):
    """Every output by name, just before each jump."""
    rows, stairs = _stairs(inputs, 1e-9)
    return {name: values[1:] for name, values in pycosim.simulate(path, rows * STEP, STEP, stairs).items()}


def in_fmpy(path, inputs, outputs, fmi_type="CoSimulation"):
    rows, stairs = _stairs(inputs)
    result = fmpy.simulate_fmu(
        path,
        stop_time=rows * STEP,
        output_interval=STEP,
        fmi_type=fmi_type,
        input=np.rec.fromarrays(list(stairs.values()), names=list(stairs)),
        output=outputs,
    )
    ends = np.searchsorted(result["time"], STEP * np.arange(1, rows + 1) - 1e-9)
    return np.column_stack([result[name][ends] for name in outputs])


def in_fmpy_model_exchange(path, inputs, outputs):
    return in_fmpy(path, inputs, outputs, "ModelExchange")


def in_omsimulator(path, inputs, outputs):
    shutil.copyfile(path, "lone.fmu")
    lines = [
        'oms_newModel("m") oms_addSystem("m.s", oms_system_wc) oms_addSubModel("m.s.fmu", "lone.fmu")',
        f'oms_setResultFile("m", "") oms_setStopTime("m", 1000) oms_setFixedStepSize("m", {STEP}) oms_instantiate("m")',
        'rows = io.open("rows.txt", "w")',
    ]
    for k, row in enumerate(zip(*inputs.values(), strict=True)):
        lines += [f'oms_setReal("m.s.fmu.{name}", {value})' for name, value in zip(inputs, row, strict=True)]
        lines += ['oms_initialize("m")'] * (k == 0) + [f'oms_stepUntil("m", {(k + 1) * STEP - 1e-12})']
        lines += [f'rows:write((oms_getReal("m.s.fmu.{name}")), " ")' for name in outputs]
    Path("run.lua").write_text("\n".join([*lines, 'rows:close() oms_terminate("m") oms_delete("m")']))
    _run(find_program("OMSimulator"), "run.lua")
    return np.loadtxt("rows.txt").reshape(-1, len(outputs))


def in_pyfmi(path, inputs, outputs, kind="CS"):
    if "PYFMI_PYTHON" not in os.environ:
        pytest.skip("PYFMI_PYTHON does not name a Python that has conda-forge's pyfmi")
    job = [str(path), kind, STEP, {name: list(map(float, column)) for name, column in inputs.items()}, outputs]
    _run(os.environ["PYFMI_PYTHON"], "-I", "-c", _PYFMI, input=json.dumps(job))
    return np.load("pyfmi.npy")


def in_pyfmi_model_exchange(path, inputs, outputs):
    return in_pyfmi(path, inputs, outputs, "ME")


def in_wine(path, inputs, outputs):
    folder, description = Path(fmpy.extract(path, Path("unpacked").absolute())), fmpy.read_model_description(path)
    _run(MINGW, "-o", "master.exe", Path(__file__).with_name("master.c"), "-I", folder / "sources" / "fmi")
    references = {variable.name: variable.valueReference for variable in description.modelVariables}
    numbers = [*(references[name] for name in (*inputs, *outputs)), *np.array(list(inputs.values())).T.ravel()]
    (library,) = Path("unpacked").glob("binaries/win64/*.dll")
    arguments = [library, description.guid, f"file:///Z:{folder}/resources", STEP, len(inputs), len(outputs)]
    printed = _run("wine", "master.exe", *arguments, input=" ".join(map(str, numbers)))
    return np.array(printed.split(), float).reshape(-1, len(outputs))


ON_LINUX = [in_fmpy, in_fmpy_model_exchange, in_omsimulator, in_pyfmi, in_pyfmi_model_exchange]
needs_wine = pytest.mark.skipif(not (shutil.which("wine") and shutil.which(MINGW)), reason="needs MinGW and Wine")
