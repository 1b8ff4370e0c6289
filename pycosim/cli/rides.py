"""The commands that put a car on a road."""

from pathlib import Path
from typing import Annotated, Any

import typer

import pycosim
from pycosim.cli.conditions import Controllers, with_conditions
from pycosim.cli.options import Json, Overwrite, Seed, app, given, option
from pycosim.cli.output import print_json, print_table


@app.command()
@with_conditions()
def ride(
    conditions: dict[str, Any],
    controllers: Controllers = None,
    seed: Seed = 0,
    out: Annotated[Path | None, option("--out", "FOLDER", "Write the report and the signals.")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Compare controllers on the same road."""
    result = pycosim.ride(**conditions, **given(controllers=controllers), seed=seed, out=out, overwrite=overwrite)
    _show(result, [result.table()], out, json)


def _show(result: Any, tables: list[list[list[str]]], out: Path | None, json: bool) -> None:
    if json:
        print_json(result.to_json())
    else:
        print(result.description, *result.notes, sep="\n")
        for table in tables:
            print()
            print_table(table)
    if out:
        typer.echo(f"\nReport: {out / 'report.html'}", err=json)
