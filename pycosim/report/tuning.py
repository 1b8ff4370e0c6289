"""The report of a tuning."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pycosim.control.cost import rms_of_kind
from pycosim.report.charts import BLACK, Chart, Panel, Series, around
from pycosim.report.figures import number
from pycosim.report.page import Card, Section, write_page
from pycosim.report.tuning_result import Setting, Tuning, rms_label
from pycosim.vehicles.ports import describe

_MOST_CARDS = 3


def write_tuning_report(path: Path, result: Tuning) -> None:
    values = result.value_table()
    sections = [
        Section("Result", table=values if len(values) > 1 + _MOST_CARDS else (), cards=_cards(result)),
        Section(
            "On the test roads", "Changes are from the first column." * bool(result.baselines), result.score_table()
        ),
        _trade_off(result),
        *([Section("The front", table=result.front_table(), text_columns=())] if result.front else []),
    ]
    summary = "\n".join([f"{result.description}.", *result.notes])
    write_page(path, "Tuning", summary, sections, result.warnings, result.provenance)


def _cards(result: Tuning) -> list[Card]:
    _, *rows = result.value_table()
    cards = [Card(label, best, f"best from {span}") for label, best, span in rows] if len(rows) <= _MOST_CARDS else []
    changes = [
        f"{result.cost / one.cost - 1:+.1%} from {name}"
        for name, one in result.baselines.items()
        if 0 < one.cost < math.inf
    ]
    cards.append(Card("Cost", number(result.cost), "".join(changes[:1])))
    if kept := result.kept:
        cards.append(Card("Limits kept", f"{sum(kept.values())} of {len(kept)}", "on the test roads"))
    return cards


def _trade_off(result: Tuning) -> Section:
    factor = describe("tireDeflection").shown_factor

    def series(name: str, settings: Sequence[Setting], colour: int, style: str) -> Series:
        x = [factor * rms_of_kind(one.rms, "tireDeflection") for one in settings]
        notes = [", ".join(f"{key} = {value:.5g}" for key, value in one.values.items()) for one in settings]
        return Series(name, x, [one.rms["bodyAcceleration"] for one in settings], colour, style, notes=notes)

    named = {**result.baselines, "tuned": result.tuned}
    colours = {name: k + (k > 0) for k, name in enumerate(result.baselines)} | {"tuned": 1}
    drawn = [series("front", result.front, BLACK, "joined dots")] if result.front else []
    drawn += [series(name, [one], colours[name], "symbols") for name, one in named.items() if math.isfinite(one.cost)]
    x, y = (np.concatenate([getattr(one, axis) for one in drawn]) for axis in "xy")
    if limit := result.limits.get("tireDeflection"):
        drawn.append(
            Series("limit on tireDeflection", [factor * limit] * 2, [0.95 * y.min(), 1.05 * y.max()], 10, "dashed")
        )
    if limit := result.limits.get("bodyAcceleration"):
        drawn.append(Series("limit on bodyAcceleration", [0.95 * x.min(), 1.05 * x.max()], [limit] * 2, 7, "dashed"))
    x_range, y_range = [around(np.concatenate([getattr(one, axis) for one in drawn])) for axis in "xy"]
    note = "Lower left is better."
    note += " The line joins the best compromises that the search found within these ranges." if result.front else ""
    panel = Panel(rms_label("bodyAcceleration"), drawn, rms_label("tireDeflection"), x_range=x_range, y_range=y_range)
    return Section("Comfort against road holding", note, charts=[Chart([[panel]], 340)])
