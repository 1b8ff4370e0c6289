"""Wall time and peak memory of commands at a usual size, and at ten times that."""

import tempfile
from pathlib import Path

import pycosim
from benchmarks.commands import measure, write_log
from benchmarks.harness import heading, row

_MTS_HEADER = b"\nData Acquisition\t\t\tTime:\t0,9\ts\nRunning Time\tAxial Force\tAcceleration\ns\tkN\tm/s2\n"

#: A command with a gap for its size, and the usual size.
JOBS = {
    "comfort {}-million-rows.csv": 1,
    "comfort {}-million-rows-mts.dat": 1,
    "simulate sedan --stop {}000 --step 1ms --input {}-million-rows.csv --out out.csv": 1,
    "road {}km.csv": 10,
    "ride --road {}km.csv --controller lqr --json": 10,
    "ride --duration {}min --controller lqr --out ride --overwrite": 6,
    "ride --vehicle full-car --contact cams --duration {}min --controller lqr --out ride --overwrite": 1,
    "simulate air-full-car --stop {}0 --step 1ms --set force=100 --report out.html": 1,
}


def write_mts(log, path):
    """The same rows with tabs and decimal commas, and a header every 1,024."""
    with log.open("rb") as source, path.open("wb") as target:
        source.readline()
        for number, line in enumerate(source):
            target.write(_MTS_HEADER * (number % 1024 == 0) + line.translate(bytes.maketrans(b",.", b"\t,")))


def main():
    heading("Command", "N", "Seconds", "At 10 N", "Peak memory, MB", "At 10 N")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for size in (1, 10):
            write_log(folder / f"{size}-million-rows.csv", size * 1_000_000)
            write_mts(folder / f"{size}-million-rows.csv", folder / f"{size}-million-rows-mts.dat")
            pycosim.road("iso:B", size * 10_000, out=folder / f"{10 * size}km.csv")
        for command, size in JOBS.items():
            seconds, memory = zip(
                *(measure(command.replace("{}", str(n)), folder) for n in (size, 10 * size)), strict=True
            )
            cells = [*(f"{value:.1f}" for value in seconds), *(f"{value:,.0f}" for value in memory)]
            row(f"`pycosim {command.replace('{}', '{N}')}`", str(size), *cells)


if __name__ == "__main__":
    main()
