"""The command that makes a study's results again."""

from pathlib import Path
from typing import Annotated

import typer

import pycosim
from pycosim.cli.options import app, option
from pycosim.cli.output import print_table


@app.command()
def study(
    name: Annotated[
        str,
        typer.Argument(metavar="NAME", help="air-spring, residual-rl, ppo, air-ride, semi-active or full-semi-active."),
    ],
    out: Annotated[Path | None, option("--out", "FOLDER", "Where to keep it.  [default: runs/NAME]")] = None,
    quick: Annotated[bool, option("--quick", None, "A small size, which only shows that it runs.")] = False,
    scheduler: Annotated[str | None, option("--scheduler", "ADDRESS", "Run the trials on a Dask cluster.")] = None,
) -> None:
    """Make the results of one of the manual's studies again."""
    result = pycosim.study(name, out, quick=quick, scheduler=scheduler)
    for section in result.sections:
        if section.table:
            print(f"\n{section.title}\n")
            print_table(section.table)
    print(f"\nReport: {result.report}")
