"""Commands that work on Modelica."""

from pathlib import Path
from typing import Annotated

import typer

import pycosim
from pycosim.cli.options import Input, Json, Sources, Values, app, option, pairs
from pycosim.cli.output import print_json, print_table
from pycosim.errors import SimulationError

Platform = Annotated[str | None, option("--platform", "win64", "Add a Windows binary, made with MinGW.")]


@app.command()
def build(
    name: Annotated[str | None, typer.Argument(metavar="[CLASS]", help="By default, all of Suspension.FMUs.")] = None,
    sources: Sources = None,
    out: Annotated[Path | None, option("--out", "FILE.fmu", "By default, a file in fmus/ that follows edits.")] = None,
    platform: Platform = None,
    overwrite: Annotated[bool, option("--overwrite", None, "Replace a file that pycosim did not write.")] = False,
) -> None:
    """Compile a Modelica class to an FMU."""
    for path in pycosim.build(name, sources or (), out, platform, overwrite):
        print(path)


@app.command()
def edit(sources: Sources = None) -> None:
    """Open the Modelica library in OMEdit."""
    pycosim.edit(sources or ())


@app.command()
def library(folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to put the copy.")]) -> None:
    """Copy the Modelica library out, to edit it."""
    copy = pycosim.library(folder)
    print(copy)
    typer.echo(f"Give it to a command with --source, or to all by setting PYCOSIM_LIBRARY={copy.resolve()}", err=True)


@app.command()
def verify(
    name: Annotated[str, typer.Argument(metavar="CLASS", help="Its full name, such as MyCars.Van.")],
    sources: Sources = None,
    stop: Annotated[str | None, option("--stop", "T", "By default, the class's own stop time.")] = None,
    input: Input = None,
    values: Values = None,
    json: Json = False,
) -> None:
    """Compare both sides of a class's FMU, Model Exchange and Co-Simulation, with OpenModelica's own simulation."""
    result = pycosim.verify(name, sources or (), stop, input, pairs(values))
    if json:
        print_json(result)
    else:
        sides = (result.errors, result.cosimulation_errors)
        rows = [[key, *(f"{side[key]:.1e}" if key in side else "" for side in sides)] for key in result.errors]
        print_table([["Output", "Relative RMS error", "As Co-Simulation"], *rows])
    if not result.passed:
        raise SimulationError(f"The FMU departs from OpenModelica's own simulation by more than {result.limit:g}.")
    typer.echo(f"The FMU agrees with OpenModelica's own simulation to {result.limit:g}.", err=json)
