"""The tables and plots of a frequency response."""

import numpy as np
from matplotlib.ticker import LogLocator

from pycosim.report.figures import reported
from pycosim.report.page import Section, canvas, embed, logarithmic
from pycosim.report.response_result import FrequencyResponse
from pycosim.vehicles.ports import describe

_NOTHING = 1e-7  # A gain that only rounding makes, such as a symmetric car's roll.


def response_sections(result: FrequencyResponse) -> list[Section]:
    note = (
        "The part of each signal that has the road's frequency, per metre of road. Harmonics are left out. "
        "Dotted lines mark the passive car's modes."
    )
    return [
        *([Section("Modes", table=result.mode_table())] if result.modes else []),
        Section("Gains", table=result.gain_table()),
        Section("Gain and phase", note, image=_curves(result)),
    ]


def _curves(result: FrequencyResponse) -> str:
    order = np.argsort(result.frequencies)
    frequencies, style = result.frequencies[order], "o-" if len(order) < 20 else "-"
    own = [signal for signal in result.units if not describe(signal).is_known]
    signals = [
        signal
        for signal in (*result.shown, *reported(result.units, ["force"]), *own)
        if any(result.gain(signal, name).max() > _NOTHING for name in result.ratios)
    ]
    with canvas(0.6 + 2.1 * len(signals), len(signals), 2, sharex=True) as (figure, axes):
        for signal, (gains, phases) in zip(signals, axes.reshape(-1, 2), strict=True):
            for name in result.ratios:
                gain = result.gain(signal, name)[order]
                hidden = np.where(gain > _NOTHING, 1, np.nan)
                gains.plot(frequencies, gain * hidden, style, markersize=3)
                phase = np.unwrap(result.phase(signal, name)[order], period=360)
                # Curves that start on either side of 180 degrees belong together.
                phases.plot(frequencies, (phase + 360 * (phase[0] < -135)) * hidden, style, markersize=3)
            logarithmic(gains, "xy")
            for axis, (low, high) in ((gains.xaxis, gains.get_xlim()), (gains.yaxis, gains.get_ylim())):
                axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
            gains.set_title(result.gain_label(signal), loc="left", fontsize=10)
            phases.set_title("Phase [°]", loc="left", fontsize=10)
        for ax in axes:
            marks = [mode.frequency for mode in result.modes if frequencies[0] <= mode.frequency <= frequencies[-1]]
            ax.vlines(marks, 0, 1, "k", "dotted", linewidth=0.8, transform=ax.get_xaxis_transform())
        for ax in axes[-2:]:
            ax.set(xlabel="Frequency [Hz]")
        return embed(figure, list(result.ratios))
