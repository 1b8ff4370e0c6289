"""How long an export takes, its check included. No FMU comes from the cache."""

import shutil
import tempfile
import time
import uuid
from pathlib import Path

import pycosim
from benchmarks.harness import heading, row

FORMATS = {"c": "", "onnx": ".onnx", "modelica": ".mo", "fmu": ".fmu"}


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pycosim.train("residual-td3", folder / "run", 0, {"steps": 2000, "rounds": 1, "roads": 1, "duration": 1})
        heading("Export of an LSTM policy with 64 units", "Seconds")
        # The name is part of the Modelica, so a new one is built afresh.
        stem = folder / f"policy{uuid.uuid4().hex[:8]}"
        jobs = [(to, suffix, None) for to, suffix in FORMATS.items()]
        for to, suffix, platform in jobs + [("fmu", ".fmu", "win64")] * bool(shutil.which("x86_64-w64-mingw32-gcc")):
            started = time.perf_counter()
            pycosim.export(folder / "run", to, stem.with_suffix(suffix), platform=platform, overwrite=True)
            label = f"Adding `{platform}` to that" if platform else f"`{to}`"
            row(label, f"{time.perf_counter() - started:.1f}")


if __name__ == "__main__":
    main()
