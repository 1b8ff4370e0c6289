"""Wall time and peak memory of whole commands, on small and large inputs."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import pycosim
from benchmarks.harness import heading, row
from pycosim.compiler.toolchain import find_omc
from pycosim.tables.writer import write_csv

# A child's `ru_maxrss` starts at its parent's, so the child reports its own peak.
_PROGRAM = """
import atexit, pathlib, re, pycosim.cli
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: pathlib.Path("peak").write_text(re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1]))
pycosim.cli.main()
"""
# A second call in one process costs what the command's Python function does. Its outputs are removed before it.
_TWICE = """
import os, pathlib, shutil, time, pycosim.cli
before = set(os.listdir())
for _ in range(2):
    for name in set(os.listdir()) - before:
        shutil.rmtree(name) if os.path.isdir(name) else os.remove(name)
    start = time.perf_counter()
    pycosim.cli.app(standalone_mode=False)
    seconds = time.perf_counter() - start
for name in set(os.listdir()) - before:
    shutil.rmtree(name) if os.path.isdir(name) else os.remove(name)
pathlib.Path("peak").write_text(str(seconds * 1000))
"""
_PAIR = """
components = { plain = "sedan", active = "sedan" }
[connections]
"active.road" = "plain.road"
"active.force" = { from = "active.bodyVelocity", factor = -3000, convert_units = false }
"""
_SWEEP = "[ride]\n[grid]\nparameters.damping = {}\n"

#: Each command, and how often it runs. Later ones use what earlier ones wrote.
COMMANDS = {
    "--help": 9,
    "build": 1,
    "library copy": 1,
    "inspect air-sedan": 3,
    "verify Suspension.FMUs.QuarterCar": 1,
    "simulate sedan --stop 1 --step 1ms --out out.csv": 3,
    "simulate sedan --stop 1000 --step 1ms --input million.csv --out out.csv": 1,
    "simulate pair.toml --stop 10 --step 1ms --set active.bodyMass=400 --report out.html": 1,
    "export pair.toml --out pair.ssp": 1,
    "simulate pair.ssp --stop 10 --step 1ms --out out.csv": 1,
    "road 500m.csv": 3,
    "comfort thousand.csv": 3,
    "comfort million.csv": 1,
    "ride --speed 80km/h --json": 3,
    "ride --out ride --overwrite": 1,
    "ride --vehicle air-sedan --duration 10min --controller lqr --json": 1,
    "ride --vehicle full-car --out car": 1,
    "ride --vehicle air-full-car --contact cams --duration 1min --controller lqg --json": 1,
    "response --vehicle full-car --controller passive --controller skyhook --json": 1,
    "rig --out rig --overwrite": 1,
    "fit rig --model linear --out linear": 1,
    "fit rig --model pehn --effort 0.1 --out pehn": 1,
    "predict pehn thousand-rig.csv --set initialPressure=0.5MPa --set valve=open --out out.csv": 1,
    "predict pehn million-rig.csv --set initialPressure=0.5MPa --set valve=open --out out.csv": 1,
    "ride --vehicle air-sedan --spring pehn --controller passive --json": 1,
    "train quickstart --set steps=100_000 --out run": 1,
    "ride --controller run --json": 1,
    "export run --to c --out c": 1,
    "export run --to onnx --out run.onnx": 1,
    "export run --to fmu --out run.fmu": 1,
    "sweep 2-rides.toml --out 2-rides": 1,
    "sweep 200-rides.toml --out 200-rides": 1,
}
#: Each of these also runs with an empty cache.
FIRST_USES = ("simulate sedan --stop 1 --step 1ms --out new.csv", "ride --vehicle air-full-car --controller lqr --json")


def measure(command, folder, program=_PROGRAM, **environment):
    """Seconds, and the main process's peak memory in MB, or with `_TWICE` the seconds of the second call."""
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", program, *command.split()],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{command}: {done.stderr}")
    return time.perf_counter() - start, float(Path(folder, "peak").read_text()) / 1000


def write_log(path, rows):
    noise = np.random.default_rng(0).normal(size=rows + 1).round(4)
    write_csv(path, {"time [s]": np.arange(rows + 1) / 1000, "force [kN]": noise, "bodyAcceleration [m/s2]": noise})


def main():
    heading("Command", "Seconds", "In a running process", "Peak memory, MB")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pycosim.road("iso:B", 500, out=folder / "500m.csv")
        for size, rows in {"thousand": 1000, "million": 1_000_000}.items():
            write_log(folder / f"{size}.csv", rows)
            times = np.arange(rows + 1) / 1000
            write_csv(folder / f"{size}-rig.csv", {"time [s]": times, "compression [mm]": np.sin(9 * times).round(4)})
        for count in (2, 200):
            (folder / f"{count}-rides.toml").write_text(_SWEEP.format(list(range(1000, 1000 + count))))
        (folder / "pair.toml").write_text(_PAIR)
        for command, repeats in COMMANDS.items():
            _, again = measure(command, folder, _TWICE)
            seconds, memory = map(
                statistics.median, zip(*(measure(command, folder) for _ in range(repeats)), strict=True)
            )
            row(f"`pycosim {command}`", f"{seconds:.2f}", f"{again:.2f}", f"{memory:.0f}")
        heading("With an empty cache", "Seconds")
        for number, command in enumerate(FIRST_USES):
            cold = {"PYCOSIM_CACHE": str(folder / f"cache{number}"), "OPENMODELICAHOME": str(find_omc().parents[1])}
            row(f"`pycosim {command}`", f"{measure(command, folder, **cold)[0]:.0f}")


if __name__ == "__main__":
    main()
