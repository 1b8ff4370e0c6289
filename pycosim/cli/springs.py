"""Commands that test springs and fit surrogates."""

from pathlib import Path
from typing import Annotated

import pycosim
from pycosim.cli.options import (
    Columns,
    Overwrite,
    Seed,
    Texts,
    Units,
    Values,
    app,
    given,
    option,
    pairs,
    split,
)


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
        **given(spring=spring, rate=rate),
    )
    print(f"Wrote {len(logs)} simulated runs.\nReport: {out / 'report.html'}")
