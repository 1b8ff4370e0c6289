"""Wall time of whole commands, on small and large inputs."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import pycosim
from pycosim.tables.writer import write_csv

COMMANDS = {
    "--help": 9,
    "ride --speed 80km/h --json": 5,
    "ride --out ride --overwrite": 3,
    "ride --duration 1h --controller lqr --json": 1,
    "rig --out rig --overwrite": 3,
    "simulate sedan --stop 1 --step 1ms --out out.csv": 3,
    "simulate sedan --stop 1000 --step 1ms --input million.csv --out out.csv": 1,
    "road 500m.csv": 3,
    "road 100km.csv": 1,
    "comfort million.csv": 1,
}


def timings() -> Iterator[tuple[str, float]]:
    with tempfile.TemporaryDirectory() as name:
        folder, random = Path(name), np.random.default_rng(0)
        pycosim.road("iso:B", 500, out=folder / "500m.csv")
        pycosim.road("iso:B", 100_000, out=folder / "100km.csv")
        time_, noise = np.arange(1_000_001) / 1000, random.normal(size=1_000_001).round(4)
        write_csv(folder / "million.csv", {"time [s]": time_, "force [kN]": noise, "bodyAcceleration [m/s2]": noise})
        for command, repeats in COMMANDS.items():
            yield command, statistics.median(_run(command, folder) for _ in range(repeats))


def _run(command, folder):
    start = time.perf_counter()
    program = Path(sys.executable).with_name("pycosim")
    subprocess.run([program, *command.split()], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start
