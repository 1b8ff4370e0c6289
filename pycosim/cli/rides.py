"""The command that compares controllers."""

from pathlib import Path
from typing import Annotated

import typer

import pycosim
from pycosim.cli.options import (
    Columns,
    Delay,
    ForceLimit,
    Json,
    Overwrite,
    Period,
    Road,
    Seed,
    Speed,
    Texts,
    Units,
    Values,
    app,
    given,
    option,
    pairs,
    split,
)
from pycosim.cli.output import print_json, print_table

_CONTROLLERS = "passive, skyhook, pid, lqr, lqg, preview, gain:K1,K2,K3,K4, a run's folder, an FMU, or FILE.py:NAME"


@app.command()
def ride(
    vehicle: Annotated[str | None, option("--vehicle", "V", "A preset, an FMU, or a training run's folder.")] = None,
    road: Road = None,
    speed: Speed = None,
    controllers: Annotated[Texts, option("--controller", "C", f"{_CONTROLLERS}. Repeatable.")] = None,
    spring: Annotated[
        str | None, option("--spring", "FOLDER_OR_FMU", "A surrogate or an FMU to use as the spring.")
    ] = None,
    values: Values = None,
    duration: Annotated[str | None, option("--duration", "T", "By default, a measured road's, or 10 s.")] = None,
    seed: Seed = 0,
    period: Period = None,
    force_limit: ForceLimit = None,
    delay: Delay = None,
    noise: Annotated[Texts, option("--noise", "SIGNAL=RMS", "White noise on a reading. Repeatable.")] = None,
    observations: Annotated[Texts, option("--observe", "SIGNAL", "Allow only these readings. Repeatable.")] = None,
    columns: Columns = None,
    units: Units = None,
    engine: Annotated[str | None, option("--engine", "auto|fmu", "With fmu, always run the FMU's own binary.")] = None,
    out: Annotated[Path | None, option("--out", "FOLDER", "Write the report and the signals.")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Compare controllers on the same road."""
    result = pycosim.ride(
        vehicle,
        spring=spring,
        parameters=pairs(values),
        duration=duration,
        seed=seed,
        force_limit=force_limit,
        noise=pairs(split(noise)) or None,
        observations=split(observations),
        columns=pairs(columns),
        units=pairs(units),
        out=out,
        overwrite=overwrite,
        **given(road=road, speed=speed, controllers=controllers, period=period, delay=delay, engine=engine),
    )
    if json:
        print_json(result.to_json())
    else:
        print(result.description, *result.notes, "", sep="\n")
        print_table(result.table())
    if out:
        typer.echo(f"\nReport: {out / 'report.html'}", err=json)
