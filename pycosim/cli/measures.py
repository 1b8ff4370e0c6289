"""Commands that rate a road or a log."""

from pathlib import Path
from typing import Annotated

import typer

import pycosim
from pycosim.cli.options import ROADS, Columns, Json, Overwrite, Seed, Speed, Units, app, given, option, pairs
from pycosim.cli.output import print_figures, print_json


@app.command()
def road(
    road: Annotated[str, typer.Argument(metavar="ROAD", help=ROADS)],
    length: Annotated[str | None, option("--length", "L", "How much of the road to rate.")] = None,
    speed: Speed = None,
    track_width: Annotated[
        str | None, option("--track-width", "W", "Rate two tracks this far apart, of a random road or a surface.")
    ] = None,
    seed: Seed = 0,
    out: Annotated[Path | None, option("--out", "FILE.csv", "Write the profile as a car would ride it.")] = None,
    columns: Columns = None,
    units: Units = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Give a road's ISO 8608 class and IRI. For two tracks, give each one's and their mean."""
    result = pycosim.road(
        road,
        length,
        seed=seed,
        out=out,
        overwrite=overwrite,
        columns=pairs(columns),
        units=pairs(units),
        **given(speed=speed, track_width=track_width),
    )
    labels = {"iso_class": "ISO 8608 class", "gd_n0": "Gd(n0) [m³]", "iri": "IRI [m/km]", "length": "Length [m]"}
    print_json(result) if json else print_figures(result, labels | {"rms_height": "Height, RMS [m]"})
    for side, track in () if json else result.tracks.items():
        grade = f"class {track.iso_class}, " if track.iso_class else ""
        print(f"The {side} track: {grade}IRI {track.iri:.4g} m/km.")
    if result.iso_class is None and not json:
        from pycosim.roads.roughness import SHORTEST_FOR_CLASS

        print(f"The profile is too short or too coarse for a class, which takes {SHORTEST_FOR_CLASS} m.")


@app.command()
def comfort(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A log of time and acceleration.")],
    hours: Annotated[float | None, option("--hours", "H", "Exposure a day.  [default: 8]")] = None,
    days: Annotated[float | None, option("--days", "N", "Days of exposure a year.  [default: 240]")] = None,
    age: Annotated[float | None, option("--age", "N", "Age when the exposure starts.  [default: 20]")] = None,
    years: Annotated[int | None, option("--years", "N", "Years of exposure.  [default: 20]")] = None,
    sex: Annotated[str | None, option("--sex", "male|female", "For the shock risk.  [default: male]")] = None,
    seat: Annotated[str | None, option("--seat", "X,Y,Z", "Its place forward, left and up from the sensor.")] = None,
    columns: Columns = None,
    units: Units = None,
    json: Json = False,
) -> None:
    """Give the ISO 2631 figures of a measured log.

    The log needs a vertical acceleration. The total value also counts its rollAcceleration and pitchAcceleration. With
    --column, it counts a rollRate, a pitchRate, a longitudinalAcceleration or a lateralAcceleration too.
    """
    exposure = given(hours=hours, days=days, age=age, years=years, sex=sex, seat=seat)
    result = pycosim.comfort(file, columns=pairs(columns), units=pairs(units), **exposure)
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
    if len(result.axes) > 1 and not json:
        each = (
            f"{axis} {value:.3g} {'rad' if axis in ('roll', 'pitch') else 'm'}/s²"
            for axis, value in result.axes.items()
        )
        print(f"The weighted acceleration is the total value of: {', '.join(each)}.")
