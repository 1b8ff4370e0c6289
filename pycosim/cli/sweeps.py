"""The command that runs many trainings or rides."""

from pathlib import Path
from typing import Annotated

import typer

import pycosim
from pycosim.cli.options import app, option
from pycosim.cli.output import print_table
from pycosim.errors import SimulationError

_SHOWN = 20


@app.command()
def sweep(
    file: Annotated[Path, typer.Argument(metavar="TOML", help="What to train or ride, and what to vary.")],
    out: Annotated[Path | None, option("--out", "FOLDER", "Where to keep the trials.  [default: runs/NAME]")] = None,
    scheduler: Annotated[str | None, option("--scheduler", "ADDRESS", "Run on this Dask cluster.")] = None,
    workers: Annotated[int | None, option("--workers", "N", "Local processes.  [default: one a core]")] = None,
    overwrite: Annotated[bool, option("--overwrite", None, "Replace the table of another sweep in --out.")] = False,
) -> None:
    """Train or ride over a grid or a random search of settings."""
    result = pycosim.sweep(file, out, scheduler=scheduler, workers=workers, overwrite=overwrite)
    print_table(result.table()[: _SHOWN + 1], text_columns=range(len(result.plan.varied)))
    print(f"\nTable: {result.folder / 'results.csv'}\nReport: {result.folder / 'report.html'}")
    if failures := result.failures:
        raise SimulationError(
            f"{len(failures)} of {len(result.trials)} trials failed, and a rerun tries only these. "
            f"The first: {failures[0].outcome.error}"
        )
