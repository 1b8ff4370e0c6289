"""The report of a frequency response."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from pycosim.report.charts import Chart, Panel, Series, grid
from pycosim.report.corners import corner_key, corner_names
from pycosim.report.figures import NOTHING, number, reported
from pycosim.report.histories import colours_of
from pycosim.report.page import Card, Section, write_page
from pycosim.report.response_result import FrequencyResponse
from pycosim.vehicles.ports import describe

_MOST_CARDS = 3
_SHORT = 10  # A table with more rows comes after the plots.


def write_response_report(path: Path, result: FrequencyResponse) -> None:
    cards = [
        Card(mode.name, f"{number(mode.frequency)} Hz", f"with a damping ratio of {mode.damping:.3f}")
        for mode in result.modes[:_MOST_CARDS]
    ]
    table = result.mode_table() if result.modes[_MOST_CARDS:] else ()
    modes = [Section("Modes", "Of the passive car.", table, cards=cards)] if cards else []
    gains = Section("Gains", table=result.gain_table())
    sections = [*modes, *_curves(result), gains] if len(gains.table) > _SHORT else [*modes, gains, *_curves(result)]
    summary = "\n".join([f"{result.description}.", *result.notes])
    write_page(path, "Frequency response", summary, sections, result.warnings, result.provenance)


def _curves(result: FrequencyResponse) -> list[Section]:
    """A single motion has each gain beside its phase. Four motions would be long, so only the body's phase is drawn."""
    note = "The part of each signal that has the road's frequency, per metre of road. Harmonics are left out."
    note += " Dotted lines mark the passive car's modes." if _marks(result) else ""
    own = [signal for signal in result.units if not describe(signal).is_known]
    forces = reported(result.units, ["force"])
    if len(result.motions) == 1:
        (motion,) = result.motions
        pairs = [pair for signal in (*result.shown, *forces, *own) if (pair := _panels(result, signal, motion))]
        return [Section("Gain and phase", note, charts=[Chart(pairs, 150, share_x=True)])] if pairs else []
    sections: list[Section] = []
    phases = []
    for motion in result.motions:
        pairs = [_panels(result, signal, motion) for signal in (*result.shown_in(motion), forces[0], forces[-1], *own)]
        if gains := [pair[0] for pair in pairs if pair]:
            rows = grid([*gains[::2], *gains[1::2]], min(4, -(-len(gains) // 2)))
            sections.append(
                Section(
                    f"Gain in {motion}",
                    "" if sections else note + corner_key(corner_names(result.units)),
                    charts=[Chart(rows, 150, True)],
                )
            )
        if pairs[0]:
            phases.append(replace(pairs[0][1], title=f"Phase in {motion} [°]"))
    note = "Of the body's own motion, which in warp is roll. response.csv has the gain and the phase of every signal."
    return [*sections, *([Section("Phase", note, charts=[Chart([phases], 170, share_x=True)])] if phases else [])]


def _panels(result: FrequencyResponse, signal: str, motion: str) -> list[Panel]:
    """The gain and the phase, unless the signal stands still."""
    order = np.argsort(result.frequencies)
    frequencies, style = result.frequencies[order], "joined dots" if len(order) < 20 else "line"
    gains, phases, start = [], [], None
    for name, colour in colours_of(result.ratios).items():
        gain = result.gain(signal, name, motion)[order]
        if gain.max() > NOTHING:
            phase = np.unwrap(result.phase(signal, name, motion)[order], period=360)
            # Curves that start on either side of 180 degrees belong together.
            phase += 360 * round(((45 if start is None else start) - phase[0]) / 360)
            start, hidden = phase[0] if start is None else start, np.where(gain > NOTHING, 1, np.nan)
            gains.append(Series(name, frequencies, gain * hidden, colour, style))
            phases.append(Series(name, frequencies, phase * hidden, colour, style))
    label = result.gain_label(signal)
    parts = [(label, gains, "xy"), ("Phase [°]", phases, "x")] if gains else []
    return [Panel(title, series, "Frequency [Hz]", log, x_marks=_marks(result)) for title, series, log in parts]


def _marks(result: FrequencyResponse) -> list[float]:
    low, high = result.frequencies.min(), result.frequencies.max()
    return [mode.frequency for mode in result.modes if low <= mode.frequency <= high]
