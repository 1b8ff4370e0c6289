"""The report of a frequency response."""

from pathlib import Path

import numpy as np

from pycosim.report.charts import Chart, Panel, Series
from pycosim.report.figures import NOTHING, number, reported
from pycosim.report.histories import colours_of
from pycosim.report.page import Card, Section, write_page
from pycosim.report.response_result import FrequencyResponse
from pycosim.vehicles.ports import describe

_MOST_CARDS = 4


def write_response_report(path: Path, result: FrequencyResponse) -> None:
    cards = [
        Card(mode.name, f"{number(mode.frequency)} Hz", f"with a damping ratio of {mode.damping:.3f}")
        for mode in result.modes[:_MOST_CARDS]
    ]
    modes = Section(
        "Modes", "Of the passive car.", result.mode_table() if result.modes[_MOST_CARDS:] else (), cards=cards
    )
    sections = [*([modes] if cards else []), Section("Gains", table=result.gain_table()), _curves(result)]
    summary = " ".join([f"{result.description}.", *result.notes])
    write_page(path, "Frequency response", summary, sections, result.warnings, result.provenance)


def _curves(result: FrequencyResponse) -> Section:
    order, colours = np.argsort(result.frequencies), colours_of(result.ratios)
    frequencies, style = result.frequencies[order], "joined dots" if len(order) < 20 else "line"
    marks = [mode.frequency for mode in result.modes if frequencies[0] <= mode.frequency <= frequencies[-1]]
    own = [signal for signal in result.units if not describe(signal).is_known]
    rows = []
    for signal in (*result.shown, *reported(result.units, ["force"]), *own):
        gains, phases = [], []
        for name, colour in colours.items():
            gain, phase = result.gain(signal, name)[order], np.unwrap(result.phase(signal, name)[order], period=360)
            if gain.max() > NOTHING:
                hidden = np.where(gain > NOTHING, 1, np.nan)
                gains.append(Series(name, frequencies, gain * hidden, colour, style))
                # Curves that start on either side of 180 degrees belong together.
                phases.append(Series(name, frequencies, (phase + 360 * (phase[0] < -135)) * hidden, colour, style))
        if gains:
            parts = (result.gain_label(signal), gains, "xy"), ("Phase [°]", phases, "x")
            rows.append([Panel(title, series, "Frequency [Hz]", log, x_marks=marks) for title, series, log in parts])
    note = "The part of each signal that has the road's frequency, per metre of road. Harmonics are left out."
    note += " Dotted lines mark the passive car's modes." if marks else ""
    return Section("Gain and phase", note, charts=[Chart(rows, 170, share_x=True)] if rows else [])
