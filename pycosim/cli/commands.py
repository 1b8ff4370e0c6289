"""Each command parses its options, calls the function of the same name, and prints the result."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

import pycosim
from pycosim.cli.output import print_figures, print_json, print_table, progress_bar
from pycosim.errors import InputError, SimulationError

# Rich is slow to import, and --help should be instant.
app = typer.Typer(
    help="Modelica suspension models as fast Gymnasium envs. Quantities are SI, or carry a unit: --speed 80km/h.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _option(name: str, metavar: str | None, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help)


Texts = list[str] | None
Fmu = Annotated[str, typer.Argument(metavar="FMU", help="An FMU file, a preset, or a class in Suspension.")]
Sources = Annotated[Texts, _option("--source", "PATH", "A .mo file or a folder to load. Repeatable.")]
Values = Annotated[Texts, _option("--set", "NAME=VALUE", "Set a parameter, or hold an input. Repeatable.")]
Columns = Annotated[Texts, _option("--column", "ROLE=NAME", "Choose a table's column by name or number.")]
Units = Annotated[Texts, _option("--unit", "ROLE=UNIT", "State the unit of a table's column.")]
Input = Annotated[Path | None, _option("--input", "FILE", "A table with time and any of the inputs.")]
Json = Annotated[bool, _option("--json", None, "Print only JSON.")]
Seed = Annotated[int, _option("--seed", "N", "The same seed gives the same result.")]
Speed = Annotated[str | None, _option("--speed", "S", "The car's speed.  [default: 80km/h]")]
Overwrite = Annotated[bool, _option("--overwrite", None, "Replace a finished run in --out.")]
_ROADS = "iso:B, filtered:B, square, bump, pothole, sine, sweep, or a file. Options read bump:height=0.05,length=1."


def _pairs(items: Texts) -> dict[str, str]:
    for item in items or ():
        if "=" not in item:
            raise InputError(f"'{item}' has no value. Write it as NAME=VALUE.")
    return {name.strip(): value.strip() for name, _, value in (item.partition("=") for item in items or ())}


def _split(items: Texts) -> list[str]:
    return [part.strip() for item in items or () for part in item.split(",")]


def _given(**options: Any) -> dict[str, Any]:
    """Leave the defaults to the functions."""
    return {name: value for name, value in options.items() if value is not None}


@app.command()
def build(
    name: Annotated[str | None, typer.Argument(metavar="[CLASS]", help="By default, all of Suspension.FMUs.")] = None,
    sources: Sources = None,
    out: Annotated[Path | None, _option("--out", "FILE.fmu", "By default, a file in fmus/ that follows edits.")] = None,
) -> None:
    """Compile a Modelica class to an FMU."""
    for path in pycosim.build(name, sources or (), out):
        print(path)


@app.command()
def edit(sources: Sources = None) -> None:
    """Open the Modelica library in OMEdit."""
    pycosim.edit(sources or ())


@app.command()
def inspect(fmu: Fmu, json: Json = False) -> None:
    """Describe an FMU, without running it."""
    found = pycosim.inspect(fmu)
    if json:
        return print_json(found)
    print(f"{found.name}: {found.description}".rstrip(": "))
    print(f"FMI {found.fmi_version} for {' and '.join(found.interfaces)}, made by {found.tool}.")
    print(f"It holds {', '.join(found.platforms) or 'no binary'}, and ", end="")
    print(f"cannot run here: {found.obstacle}." if found.obstacle else "runs here.")
    print(f"It has {len(found.states)} states and {found.event_indicators} event indicators, and ", end="")
    print("is a vehicle." if found.is_vehicle else "lacks a vehicle's signals.")
    for heading, variables in {"Input": found.inputs, "Output": found.outputs, "Parameter": found.parameters}.items():
        rows = [[v.name, "" if v.start is None else f"{v.start:g}", v.unit, v.description] for v in variables]
        if rows:
            print()
            print_table([[heading, "Start", "Unit", "Description"], *rows], text_columns=(0, 2, 3))
    return None


@app.command()
def simulate(
    fmu: Fmu,
    stop: Annotated[str, _option("--stop", "T", "The last time.")],
    step: Annotated[str, _option("--step", "H", "The time between rows. It does not set the accuracy.")],
    out: Annotated[Path, _option("--out", "FILE.csv", "Where to write time and the outputs.")],
    input: Input = None,
    values: Values = None,
    outputs: Annotated[Texts, _option("--output", "NAME", "Write these variables instead. Repeatable.")] = None,
    tolerance: Annotated[float | None, _option("--tolerance", "E", "Per step.  [default: 1e-7]")] = None,
    columns: Columns = None,
    units: Units = None,
) -> None:
    """Simulate any FMU, and write its outputs."""
    options = _given(outputs=outputs, tolerance=tolerance, columns=_pairs(columns), units=_pairs(units))
    pycosim.simulate(fmu, stop, step, input, _pairs(values), out, **options)


@app.command()
def verify(
    name: Annotated[str, typer.Argument(metavar="CLASS")],
    sources: Sources = None,
    stop: Annotated[str | None, _option("--stop", "T", "By default, the class's own stop time.")] = None,
    input: Input = None,
    values: Values = None,
    json: Json = False,
) -> None:
    """Compare an FMU with OpenModelica's own simulation."""
    result = pycosim.verify(name, sources or (), stop, input, _pairs(values))
    if json:
        print_json(result)
    else:
        print_table(
            [["Output", "Relative RMS error"], *([key, f"{error:.1e}"] for key, error in result.errors.items())]
        )
    if not result.passed:
        raise SimulationError(f"The FMU departs from OpenModelica's own simulation by more than {result.limit:g}.")
    typer.echo(f"The FMU agrees with OpenModelica's own simulation to {result.limit:g}.", err=json)


@app.command()
def road(
    road: Annotated[str, typer.Argument(metavar="ROAD", help=_ROADS)],
    length: Annotated[str | None, _option("--length", "L", "How much of the road to rate.")] = None,
    speed: Speed = None,
    seed: Seed = 0,
    out: Annotated[Path | None, _option("--out", "FILE.csv", "Write the profile as a car would ride it.")] = None,
    columns: Columns = None,
    units: Units = None,
    json: Json = False,
) -> None:
    """Give a road's ISO 8608 class and IRI."""
    result = pycosim.road(
        road, length, seed=seed, out=out, columns=_pairs(columns), units=_pairs(units), **_given(speed=speed)
    )
    labels = {"iso_class": "ISO 8608 class", "gd_n0": "Gd(n0) [m³]", "iri": "IRI [m/km]", "length": "Length [m]"}
    print_json(result) if json else print_figures(result, labels | {"rms_height": "Height, RMS [m]"})


@app.command()
def comfort(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A log of time and vertical acceleration.")],
    hours: Annotated[float | None, _option("--hours", "H", "Exposure a day.  [default: 8]")] = None,
    days: Annotated[float | None, _option("--days", "N", "Days of exposure a year.  [default: 240]")] = None,
    age: Annotated[float | None, _option("--age", "N", "Age when the exposure starts.  [default: 20]")] = None,
    years: Annotated[int | None, _option("--years", "N", "Years of exposure.  [default: 20]")] = None,
    sex: Annotated[str | None, _option("--sex", "male|female", "For the shock risk.  [default: male]")] = None,
    columns: Columns = None,
    units: Units = None,
    json: Json = False,
) -> None:
    """Give the ISO 2631 figures of a measured log."""
    exposure = _given(hours=hours, days=days, age=age, years=years, sex=sex)
    result = pycosim.comfort(file, columns=_pairs(columns), units=_pairs(units), **exposure)
    labels = {
        "rms": "Acceleration, RMS [m/s²]",
        "peak": "Acceleration, peak [m/s²]",
        "aw": "Weighted acceleration [m/s²]",
        "vdv": "Vibration dose [m/s^1.75]",
        "crest_factor": "Crest factor",
        "band": "Comfort",
        "a8": "Daily exposure A(8) [m/s²]",
        "health_zone": "Health zone",
        "shock_dose": "Shock dose [m/s²]",
        "shock_risk_factor": "Shock risk factor R",
    }
    print_json(result) if json else print_figures(result, labels)


@app.command()
def ride(
    vehicle: Annotated[str | None, _option("--vehicle", "V", "A preset, an FMU, or a training run's folder.")] = None,
    road: Annotated[str | None, _option("--road", "R", f"{_ROADS}  [default: iso:B]")] = None,
    speed: Speed = None,
    controllers: Annotated[
        Texts, _option("--controller", "C", "passive, skyhook, lqr, gain:K1,K2,K3,K4, or a run's folder. Repeatable.")
    ] = None,
    spring: Annotated[str | None, _option("--spring", "FMU", "Use this spring in place of the vehicle's.")] = None,
    values: Values = None,
    duration: Annotated[str | None, _option("--duration", "T", "By default, a measured road's, or 10 s.")] = None,
    seed: Seed = 0,
    period: Annotated[str | None, _option("--period", "T", "Of classical controllers.  [default: 10ms]")] = None,
    force_limit: Annotated[str | None, _option("--force-limit", "F", "By default, none but a policy's own.")] = None,
    delay: Annotated[str | None, _option("--delay", "T", "The age of the readings.")] = None,
    noise: Annotated[Texts, _option("--noise", "SIGNAL=RMS", "White noise on a reading. Repeatable.")] = None,
    observations: Annotated[Texts, _option("--observe", "SIGNAL", "Allow only these readings. Repeatable.")] = None,
    columns: Columns = None,
    units: Units = None,
    out: Annotated[Path | None, _option("--out", "FOLDER", "Write the report and the signals.")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Compare controllers on the same road."""
    result = pycosim.ride(
        vehicle,
        spring=spring,
        parameters=_pairs(values),
        duration=duration,
        seed=seed,
        force_limit=force_limit,
        noise=_pairs(_split(noise)),
        observations=_split(observations),
        columns=_pairs(columns),
        units=_pairs(units),
        out=out,
        overwrite=overwrite,
        **_given(road=road, speed=speed, controllers=controllers, period=period, delay=delay),
    )
    if json:
        print_json(result.to_json())
    else:
        print(f"{result.description}\n")
        print_table(result.table())
    if out:
        typer.echo(f"\nReport: {out / 'report.html'}", err=json)


@app.command()
def rig(
    out: Annotated[Path, _option("--out", "FOLDER", "Where to write a CSV for each run, and the report.")],
    spring: Annotated[str | None, _option("--spring", "FMU", "By default, the library's air spring.")] = None,
    conditions: Annotated[Path | None, _option("--conditions", "TOML", "Your own runs.")] = None,
    replay: Annotated[Texts, _option("--replay", "FILE", "A log whose motion to repeat. Repeatable.")] = None,
    values: Values = None,
    noise: Annotated[Texts, _option("--noise", "COLUMN=RMS", "White noise on a column. Repeatable.")] = None,
    rate: Annotated[str | None, _option("--rate", "F", "Rows a second.  [default: 500]")] = None,
    seed: Seed = 0,
    columns: Columns = None,
    units: Units = None,
    overwrite: Overwrite = False,
) -> None:
    """Test a spring on the virtual rig."""
    logs = pycosim.rig(
        out,
        conditions=conditions,
        replay=replay or (),
        parameters=_pairs(values),
        noise=_pairs(_split(noise)),
        seed=seed,
        columns=_pairs(columns),
        units=_pairs(units),
        overwrite=overwrite,
        **_given(spring=spring, rate=rate),
    )
    print(f"Wrote {len(logs)} simulated runs.\nReport: {out / 'report.html'}")


@app.command()
def recipe(name: Annotated[str, typer.Argument(metavar="RECIPE")]) -> None:
    """Print a training recipe, to copy and edit."""
    print(pycosim.recipe(name), end="")


@app.command()
def train(
    recipe: Annotated[str, typer.Argument(metavar="RECIPE", help="quickstart, or a TOML file.")],
    out: Annotated[Path, _option("--out", "FOLDER", "Where to keep the run.")],
    seed: Seed = 0,
    settings: Annotated[Texts, _option("--set", "KEY=VALUE", "Change a setting of the recipe. Repeatable.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a controller."""
    changes = {key: _toml_or_text(value) for key, value in _pairs(settings).items()}
    with progress_bar() as progress:
        result = pycosim.train(recipe, out, seed, changes, overwrite=overwrite, progress=progress)
    print_table(result.table())
    print(f"\n{result.verdict()}\nReport: {out / 'report.html'}")


def _toml_or_text(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        # The shell has taken the quotes from the items of a list.
        return [_toml_or_text(item.strip()) for item in text[1:-1].split(",")] if text[:1] + text[-1:] == "[]" else text
