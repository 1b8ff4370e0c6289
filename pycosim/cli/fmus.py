"""Commands for any FMU."""

from pathlib import Path
from typing import Annotated

import pycosim
from pycosim.cli.options import Columns, Fmu, Json, Texts, Units, app, given, option, pairs
from pycosim.cli.output import print_json, print_table
from pycosim.errors import InputError


@app.command()
def inspect(fmu: Fmu, json: Json = False) -> None:
    """Describe an FMU, without running it."""
    found = pycosim.inspect(fmu)
    if json:
        return print_json(found)
    print(f"{found.name}: {found.description}".rstrip(": "))
    print(*found.summary, sep="\n")
    for heading, variables in {"Input": found.inputs, "Output": found.outputs, "Parameter": found.parameters}.items():
        rows = [[v.name, "" if v.start is None else f"{v.start:g}", v.unit, v.description] for v in variables]
        if rows:
            print()
            print_table([[heading, "Start", "Unit", "Description"], *rows], text_columns=(0, 2, 3))
    return None


@app.command()
def simulate(
    fmu: Fmu,
    out: Annotated[Path | None, option("--out", "FILE.csv", "Where to write time and the outputs.")] = None,
    report: Annotated[Path | None, option("--report", "FILE.html", "Where to write a page with plots.")] = None,
    start: Annotated[str | None, option("--start", "T", "The first time.  [default: the model's own, or 0]")] = None,
    stop: Annotated[str | None, option("--stop", "T", "The last time.  [default: the model's own]")] = None,
    step: Annotated[
        str | None, option("--step", "H", "The time between rows, not the accuracy.  [default: the model's own]")
    ] = None,
    input: Annotated[
        Path | None, option("--input", "FILE", "A table with time and any of the inputs and tunable parameters.")
    ] = None,
    values: Annotated[
        Texts, option("--set", "NAME=VALUE", "Set a parameter or a state's start value, or hold an input. Repeatable.")
    ] = None,
    outputs: Annotated[Texts, option("--output", "NAME", "Write these variables instead. Repeatable.")] = None,
    tolerance: Annotated[float | None, option("--tolerance", "E", "Per step.  [default: 1e-7]")] = None,
    communication_step: Annotated[
        str | None, option("--communication-step", "T", "For Co-Simulation.  [default: halved until converged]")
    ] = None,
    columns: Columns = None,
    units: Units = None,
    engine: Annotated[
        str, option("--engine", "auto|fmu", "With auto, the FMU's equations are compiled where that is possible.")
    ] = "auto",
    overwrite: Annotated[bool, option("--overwrite", None, "Replace a file that pycosim did not write.")] = False,
) -> None:
    """Simulate any FMU or system, and write its outputs as a table, as a report with plots, or both."""
    if not (out or report):
        raise InputError("Say where the results go, with --out FILE.csv or --report FILE.html.")
    options = given(
        start=start, report=report, outputs=outputs, tolerance=tolerance, columns=pairs(columns), units=pairs(units)
    )
    options |= {"engine": engine, "overwrite": overwrite}
    pycosim.simulate(fmu, stop, step, input, pairs(values), out, communication_step=communication_step, **options)
