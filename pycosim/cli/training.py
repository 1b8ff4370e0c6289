"""Commands that train controllers."""

from pathlib import Path
from typing import Annotated, Any

import typer

import pycosim
from pycosim.cli.options import Overwrite, Seed, Texts, app, option, pairs, toml_or_text
from pycosim.cli.output import print_table, progress_bar

_RECIPES = "quickstart, apg, residual-td3, residual-td3-paper, td3, ppo, ppo-paper, air-ride, air-ride-ppo, semi-active"


@app.command()
def recipe(name: Annotated[str, typer.Argument(metavar="RECIPE", help=f"{_RECIPES}.")]) -> None:
    """Print a training recipe, to copy and edit."""
    print(pycosim.recipe(name), end="")


@app.command()
def train(
    recipe: Annotated[str, typer.Argument(metavar="RECIPE", help=f"{_RECIPES}, or a TOML file.")],
    out: Annotated[Path, option("--out", "FOLDER", "Where to keep the run.")],
    seed: Seed = 0,
    settings: Annotated[Texts, option("--set", "KEY=VALUE", "Change a setting of the recipe. Repeatable.")] = None,
    overwrite: Overwrite = False,
    resume: Annotated[bool, option("--resume", None, "Go on from the last checkpoint in --out.")] = False,
    device: Annotated[str, option("--device", "NAME", "Where the networks learn: cpu, cuda, cuda:1, ...")] = "cpu",
    engine: Annotated[str | None, option("--engine", "auto|fmu", "Whether to force the FMU's own binary.")] = None,
) -> None:
    """Train a controller."""
    changes = {key: toml_or_text(value) for key, value in pairs(settings).items()} | (
        {"engine": engine} if engine else {}
    )
    options: dict[str, Any] = {"overwrite": overwrite, "resume": resume, "device": device}
    try:
        with progress_bar() as progress:
            result = pycosim.train(recipe, out, seed, changes, progress=progress, **options)
    except KeyboardInterrupt:
        typer.echo("Stopped. To go on from the last checkpoint, repeat the command with --resume.", err=True)
        raise
    print_table(result.table())
    print(f"\n{result.verdict()}\nReport: {out / 'report.html'}")
