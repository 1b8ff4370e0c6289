"""The tables and the plot of a tuning."""

import math

from pycosim.control.cost import rms_of_kind
from pycosim.report.page import Section, canvas, embed
from pycosim.report.tuning_result import Setting, Tuning, rms_label
from pycosim.vehicles.ports import describe


def tuning_sections(result: Tuning) -> list[Section]:
    note = "Lower left is better."
    if result.front:
        note += " Along the line, neither can be lowered within these ranges unless the other rises."
    return [
        Section("Best values", table=result.value_table()),
        Section("On the test roads", "Changes are from the first column.", result.score_table()),
        Section("Comfort against road holding", note, image=_trade_off(result)),
        *([Section("The front", table=result.front_table())] if result.front else []),
    ]


def _trade_off(result: Tuning) -> str:
    factor = describe("tireDeflection").shown_factor

    def place(setting: Setting) -> tuple[float, float]:
        return factor * rms_of_kind(setting.rms, "tireDeflection"), setting.rms["bodyAcceleration"]

    points = {name: one for name, one in {**result.baselines, "tuned": result.tuned}.items() if math.isfinite(one.cost)}
    labels = list(points)
    with canvas(4.6) as (figure, (ax,)):
        for setting, marker in zip(points.values(), "osD^", strict=False):
            ax.plot(*place(setting), marker, markersize=9, alpha=0.85, zorder=3)
        if result.front:
            ax.plot(*zip(*map(place, result.front), strict=True), "k.-")
            labels.append("front")
        for name, draw, scale in (("tireDeflection", ax.axvline, factor), ("bodyAcceleration", ax.axhline, 1)):
            if name in result.limits:
                draw(scale * result.limits[name], color="k", linestyle="--")
                labels.append(f"limit on {name}")
        ax.set(xlabel=rms_label("tireDeflection"), ylabel=rms_label("bodyAcceleration"))
        ax.margins(0.1)
        return embed(figure, labels)
