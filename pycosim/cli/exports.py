"""The command that exports controllers and surrogates."""

from pathlib import Path
from typing import Annotated

import typer

import pycosim
from pycosim.cli.building import Platform
from pycosim.cli.options import (
    Columns,
    Delay,
    ForceLimit,
    Json,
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


@app.command()
def export(
    source: Annotated[
        str,
        typer.Argument(metavar="SOURCE", help="The folder of a fit or a run, a controller such as lqg, or a system."),
    ],
    out: Annotated[Path, option("--out", "PATH", "A folder for c, and otherwise a file. It names the export.")],
    to: Annotated[
        str | None, option("--to", "FORMAT", "c, modelica, fmu, onnx or ssp.  [default: by the suffix of --out]")
    ] = None,
    platform: Platform = None,
    precision: Annotated[str, option("--precision", "P", "For c: double or single.")] = "double",
    vehicle: Annotated[str | None, option("--vehicle", "V", "By default, a policy's own, or the sedan.")] = None,
    spring: Annotated[str | None, option("--spring", "PATH", "The car's spring, as for ride.")] = None,
    damper: Annotated[str | None, option("--damper", "PATH", "The car's damper, as for ride.")] = None,
    values: Values = None,
    road: Road = None,
    speed: Speed = None,
    contact: Annotated[str | None, option("--contact", "point|cams", "By default, a policy's own, or point.")] = None,
    duration: Annotated[str | None, option("--duration", "T", "Of an SSP's ride. By default, as for ride.")] = None,
    seed: Seed = 0,
    period: Period = None,
    force_limit: ForceLimit = None,
    delay: Delay = None,
    noise: Annotated[Texts, option("--noise", "SIGNAL=RMS", "The noise that lqg expects. Repeatable.")] = None,
    observations: Annotated[Texts, option("--observe", "SIGNAL", "A sensor for lqg. Repeatable.")] = None,
    columns: Columns = None,
    units: Units = None,
    overwrite: Annotated[bool, option("--overwrite", None, "Replace an earlier export in --out.")] = False,
    json: Json = False,
) -> None:
    """Export a controller, a surrogate or a system for other tools."""
    result = pycosim.export(
        source,
        to,
        out,
        platform=platform,
        precision=precision,
        vehicle=vehicle,
        spring=spring,
        damper=damper,
        parameters=pairs(values),
        contact=contact,
        duration=duration,
        seed=seed,
        force_limit=force_limit,
        noise=pairs(split(noise)),
        observations=split(observations),
        columns=pairs(columns),
        units=pairs(units),
        overwrite=overwrite,
        **given(road=road, speed=speed, period=period, delay=delay),
    )
    if json:
        print_json(vars(result) | {"path": str(result.path)})
        return
    notes = dict.fromkeys(result.unmeasured, "A production car does not measure this.")
    rows = [
        [kind, name, unit, notes.get(name, "")]
        for kind, ports in (("input", result.inputs), ("output", result.outputs))
        for name, unit in ports.items()
    ]
    print_table([["Port", "Name", "Unit", ""], *rows], text_columns=range(4))
    print(f"\nWrote {result.path}" + (f", to be run every {result.period:g} s." if result.period else "."))
    if result.error is not None:
        print(f"It agrees with {result.reference} to {result.error:.0e}.")
    if result.ride_error is not None:
        print(f"Its RMS values in OMSimulator agree with pycosim ride to {result.ride_error:.2%}.")
