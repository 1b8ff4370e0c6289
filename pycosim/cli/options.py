"""The application, and the options that its commands share."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from pycosim.errors import InputError

# Rich is slow to import, and --help should be instant.
app = typer.Typer(
    help="Modelica suspension models as fast Gymnasium envs. Quantities are SI, or carry a unit: --speed 80km/h.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def option(name: str, metavar: str | None, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help)


Texts = list[str] | None
Fmu = Annotated[str, typer.Argument(metavar="FMU", help="An FMU file, a preset, or a class in Suspension.")]
Sources = Annotated[Texts, option("--source", "PATH", "A .mo file or a folder to load. Repeatable.")]
Values = Annotated[Texts, option("--set", "NAME=VALUE", "Set a parameter, or hold an input. Repeatable.")]
Columns = Annotated[Texts, option("--column", "ROLE=NAME", "Choose a table's column by name or number.")]
Units = Annotated[Texts, option("--unit", "ROLE=UNIT", "State the unit of a table's column.")]
Input = Annotated[Path | None, option("--input", "FILE", "A table with time and any of the inputs.")]
Json = Annotated[bool, option("--json", None, "Print only JSON.")]
Seed = Annotated[int, option("--seed", "N", "The same seed gives the same result.")]
Speed = Annotated[str | None, option("--speed", "S", "The car's speed.  [default: 80km/h]")]
Overwrite = Annotated[bool, option("--overwrite", None, "Replace the file, or the finished run, in --out.")]
ROADS = "iso:B, filtered:B, square, bump, pothole, sine, sweep, or a file. Options read bump:height=0.05,length=1."
Road = Annotated[str | None, option("--road", "R", f"{ROADS}  [default: iso:B]")]
Period = Annotated[str | None, option("--period", "T", "Of a classical controller.  [default: 10ms]")]
ForceLimit = Annotated[str | None, option("--force-limit", "F", "By default, none but a policy's own.")]
Delay = Annotated[str | None, option("--delay", "T", "The age of the readings. Designs allow for it.")]
Engine = Annotated[str, option("--engine", "auto|fmu", "With fmu, always run the FMU's own binary.")]


def pairs(items: Texts) -> dict[str, str]:
    for item in items or ():
        if "=" not in item:
            raise InputError(f"'{item}' has no value. Write it as NAME=VALUE.")
    return {name.strip(): value.strip() for name, _, value in (item.partition("=") for item in items or ())}


def split(items: Texts) -> list[str]:
    return [part.strip() for item in items or () for part in item.split(",")]


def given(**options: Any) -> dict[str, Any]:
    """Leave the defaults to the functions."""
    return {name: value for name, value in options.items() if value is not None}


def toml_or_text(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        # The shell has taken the quotes from the items of a list.
        return [toml_or_text(item.strip()) for item in text[1:-1].split(",")] if text[:1] + text[-1:] == "[]" else text
