"""Commands that test springs and fit surrogates."""

from pathlib import Path
from typing import Annotated, Any

import typer

import pycosim
from pycosim.cli.options import Columns, Engine, Overwrite, Seed, Texts, Units, Values, app, given, option, pairs, split
from pycosim.cli.output import print_table


@app.command()
def rig(
    out: Annotated[Path, option("--out", "FOLDER", "Where to write a CSV for each run, and the report.")],
    spring: Annotated[str | None, option("--spring", "FMU", "By default, the library's air spring.")] = None,
    conditions: Annotated[Path | None, option("--conditions", "TOML", "Your own runs.")] = None,
    replay: Annotated[Texts, option("--replay", "FILE", "A log whose motion to repeat. Repeatable.")] = None,
    values: Values = None,
    noise: Annotated[Texts, option("--noise", "COLUMN=RMS", "White noise on a column. Repeatable.")] = None,
    rate: Annotated[str | None, option("--rate", "F", "Rows a second.  [default: 500]")] = None,
    seed: Seed = 0,
    columns: Columns = None,
    units: Units = None,
    overwrite: Overwrite = False,
    engine: Engine = "auto",
) -> None:
    """Test a spring on the virtual rig."""
    logs = pycosim.rig(
        out,
        conditions=conditions,
        replay=replay or (),
        parameters=pairs(values),
        noise=pairs(split(noise)),
        seed=seed,
        columns=pairs(columns),
        units=pairs(units),
        overwrite=overwrite,
        engine=engine,
        **given(spring=spring, rate=rate),
    )
    print(f"Wrote {len(logs)} simulated runs.\nReport: {out / 'report.html'}")


Sheet = Annotated[Path | None, option("--sheet", "FILE", "A row a log: pressure, valve, command, height, start, end.")]
Conditions = Annotated[Texts, option("--set", "NAME=VALUE", "One of the sheet's values, for every log. Repeatable.")]
Signs = Annotated[Texts, option("--sign", "ROLE=-1", "State the sign of compression or force. Repeatable.")]
Pressure = Annotated[str | None, option("--pressure", "gauge|absolute", "State what the logged pressure is.")]
_MODELS = "linear, linear-velocity, quadratic, quadratic-reduced, berg, polynomial, fnn, pinn, pehn, dynamic, modelica."


@app.command()
def fit(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Rig logs, or folders of CSV logs.")],
    out: Annotated[Path, option("--out", "FOLDER", "Where to keep the surrogate and its report.")],
    model: Annotated[str, option("--model", "NAME", _MODELS)] = "dynamic",
    test: Annotated[list[Path] | None, option("--test", "FILE", "A log to score and not fit. Repeatable.")] = None,
    sheet: Sheet = None,
    conditions: Conditions = None,
    columns: Columns = None,
    units: Units = None,
    signs: Signs = None,
    pressure: Pressure = None,
    exponent: Annotated[float | None, option("--exponent", "N", "Of pehn's gas. By default it is learnt.")] = None,
    effort: Annotated[float, option("--effort", "X", "Scales the number of iterations.")] = 1.0,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Fit a model of a spring or a damper to rig logs."""
    reading = _reading(sheet, conditions, columns, units, signs, pressure)
    result = pycosim.fit(
        files, model, out, test or (), exponent=exponent, effort=effort, seed=seed, overwrite=overwrite, **reading
    )
    for table in filter(None, (result.table(), result.values())):
        print_table(table)
        print()
    print(f"Report: {out / 'report.html'}")


@app.command()
def predict(
    surrogate: Annotated[Path, typer.Argument(metavar="FOLDER", help="What pycosim fit wrote.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A log with time and compression.")],
    out: Annotated[Path, option("--out", "FILE.csv", "Where to write time and force.")],
    sheet: Sheet = None,
    conditions: Conditions = None,
    columns: Columns = None,
    units: Units = None,
    signs: Signs = None,
    pressure: Pressure = None,
    overwrite: Overwrite = False,
) -> None:
    """Give a surrogate's force on the motion of a log."""
    reading = _reading(sheet, conditions, columns, units, signs, pressure)
    pycosim.predict(surrogate, file, out, overwrite=overwrite, **reading)


def _reading(
    sheet: Path | None, conditions: Texts, columns: Texts, units: Texts, signs: Texts, pressure: str | None
) -> dict[str, Any]:
    mappings = {"conditions": conditions, "columns": columns, "units": units, "signs": signs}
    return {"sheet": sheet, "pressure": pressure, **{name: pairs(items) for name, items in mappings.items()}}
