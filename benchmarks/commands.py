"""Wall time and peak memory of whole commands, on small and large inputs."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import pycosim
from benchmarks.harness import heading, row
from pycosim.tables.writer import write_csv

# A child's `ru_maxrss` starts at its parent's, so the child reports its own peak.
_PROGRAM = """
import atexit, pathlib, re, pycosim.cli
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: pathlib.Path("peak").write_text(re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1]))
pycosim.cli.main()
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
    "road 500m.csv": 3,
    "comfort thousand.csv": 3,
    "comfort million.csv": 1,
    "ride --speed 80km/h --json": 3,
    "ride --out ride --overwrite": 1,
    "ride --vehicle air-sedan --duration 10min --controller lqr --json": 1,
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
    "sweep 2-rides.toml": 1,
    "sweep 200-rides.toml": 1,
}


def measure(command, folder):
    """Seconds, and the main process's peak memory in MB."""
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", _PROGRAM, *command.split()], cwd=folder, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"{command}: {done.stderr}")
    return time.perf_counter() - start, int(Path(folder, "peak").read_text()) / 1000


def write_log(path, rows):
    noise = np.random.default_rng(0).normal(size=rows + 1).round(4)
    write_csv(path, {"time [s]": np.arange(rows + 1) / 1000, "force [kN]": noise, "bodyAcceleration [m/s2]": noise})


def main():
    heading("Command", "Seconds", "Peak memory, MB")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pycosim.road("iso:B", 500, out=folder / "500m.csv")
        for size, rows in {"thousand": 1000, "million": 1_000_000}.items():
            write_log(folder / f"{size}.csv", rows)
            times = np.arange(rows + 1) / 1000
            write_csv(folder / f"{size}-rig.csv", {"time [s]": times, "compression [mm]": np.sin(9 * times).round(4)})
        for count in (2, 200):
            (folder / f"{count}-rides.toml").write_text(_SWEEP.format(list(range(1000, 1000 + count))))
        for command, repeats in COMMANDS.items():
            seconds, memory = map(
                statistics.median, zip(*(measure(command, folder) for _ in range(repeats)), strict=True)
            )
            row(f"`pycosim {command}`", f"{seconds:.2f}", f"{memory:.0f}")


if __name__ == "__main__":
    main()
