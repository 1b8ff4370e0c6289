"""The commands that put a car on a road."""

from pathlib import Path
from typing import Annotated, Any

import typer

import pycosim
from pycosim.cli.conditions import CONTROLLERS, Controllers, with_conditions
from pycosim.cli.options import Json, Overwrite, Seed, Texts, app, given, option, pairs, split
from pycosim.cli.output import print_lines, print_table
from pycosim.storage.formats import to_json

Report = Annotated[Path | None, option("--out", "FOLDER", "Write the report and its figures.")]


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
    opening = [result.ranking()] if len(result) > 1 else []
    _show(result, [*opening, result.table(short=True), result.corner_table()], out, json)


@app.command()
@with_conditions("duration", "contact", "seat")
def response(
    conditions: dict[str, Any],
    controllers: Controllers = None,
    amplitude: Annotated[str | None, option("--amplitude", "A", "The height of the sine road.  [default: 5mm]")] = None,
    frequencies: Annotated[
        Texts,
        option("--frequencies", "F,F,...", "The frequencies of the sine road, in Hz.  [default: 60 from 0.5 to 25 Hz]"),
    ] = None,
    motions: Annotated[
        Texts, option("--motion", "M", "heave, pitch, roll or warp. Repeatable.  [default: all]")
    ] = None,
    out: Report = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Give the modes, and the gain and phase from a sine road.

    A car with several corners stands on a post under each wheel, and the posts move in heave, pitch, roll and warp.
    Controllers are designed for --road and --speed, and the modes are those of the passive car as it moves there.
    """
    own = given(controllers=controllers, amplitude=amplitude, frequencies=split(frequencies) or None)
    result = pycosim.response(**conditions, **own, motions=split(motions), out=out, overwrite=overwrite)
    _show(result, [result.mode_table(), result.gain_table()], out, json)


@app.command()
@with_conditions()
def tune(
    conditions: dict[str, Any],
    vary: Annotated[
        Texts, option("--vary", "NAME=LOW:HIGH", "A parameter or a controller's option. Repeatable.")
    ] = None,
    controller: Annotated[str, option("--controller", "C", f"{CONTROLLERS}.")] = "passive",
    limits: Annotated[
        Texts, option("--limit", "rms.SIGNAL=VALUE", "The most that an RMS value may be. Repeatable.")
    ] = None,
    weights: Annotated[Texts, option("--weight", "SIGNAL=W", "Change a weight of the cost. Repeatable.")] = None,
    front: Annotated[bool, option("--front", None, "Also find the front of comfort against road holding.")] = False,
    effort: Annotated[
        float | None,
        option("--effort", "X", "Scales the number of roads.  [default: 1, or 0.1 for a co-simulated car]"),
    ] = None,
    seed: Seed = 0,
    out: Report = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Find the parameters or gains that cost least within limits."""
    ranges = {name: ends.split(":") for name, ends in pairs(split(vary)).items()}
    result = pycosim.tune(
        **conditions,
        controller=controller,
        vary=ranges,
        limits=pairs(split(limits)),
        weights=pairs(split(weights)),
        front=front,
        effort=effort,
        seed=seed,
        out=out,
        overwrite=overwrite,
    )
    _show(result, [result.value_table(), result.score_table(), result.front_table()], out, json)


def _show(result: Any, tables: list[list[list[str]]], out: Path | None, json: bool) -> None:
    if json:
        print(to_json(result.to_json()))
    else:
        print_lines(result.description, *result.notes)
        for table in tables:
            if table[1:]:
                print()
                print_table(table)
    if out:
        typer.echo(f"\nReport: {out / 'report.html'}", err=json)
