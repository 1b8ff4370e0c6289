"""Commands that train controllers."""

from pathlib import Path
from typing import Annotated

import typer

import pycosim
from pycosim.cli.options import (
    Overwrite,
    Seed,
    Texts,
    app,
    option,
    pairs,
    toml_or_text,
)
from pycosim.cli.output import print_table, progress_bar


@app.command()
def recipe(name: Annotated[str, typer.Argument(metavar="RECIPE")]) -> None:
    """Print a training recipe, to copy and edit."""
    print(pycosim.recipe(name), end="")


@app.command()
def train(
    recipe: Annotated[str, typer.Argument(metavar="RECIPE", help="quickstart, or a TOML file.")],
    out: Annotated[Path, option("--out", "FOLDER", "Where to keep the run.")],
    seed: Seed = 0,
    settings: Annotated[Texts, option("--set", "KEY=VALUE", "Change a setting of the recipe. Repeatable.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a controller."""
    changes = {key: toml_or_text(value) for key, value in pairs(settings).items()}
    with progress_bar() as progress:
        result = pycosim.train(recipe, out, seed, changes, overwrite=overwrite, progress=progress)
    print_table(result.table())
    print(f"\n{result.verdict()}\nReport: {out / 'report.html'}")
