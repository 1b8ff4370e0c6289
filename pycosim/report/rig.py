"""The plots of a spring on the rig."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pycosim.report.page import Section, canvas, embed, logarithmic

_COLUMNS = 4
MAX_PANELS = 48

#: Compression and force, by valve setting.
Loops = Mapping[str, tuple[np.ndarray, np.ndarray]]
#: The swept values and the complex stiffness at each, by valve setting.
StiffnessCurves = Mapping[str, tuple[Sequence[float], Sequence[complex]]]

_COLOURS = {"open": "C1", "shut": "C2", "": "C3"}


def loop_section(panels: Mapping[str, Loops]) -> Section:
    shown = list(panels.items())[:MAX_PANELS]
    rows = math.ceil(len(shown) / _COLUMNS)
    with canvas(0.5 + 1.9 * rows + 1.2 * (rows == 1), rows, min(len(shown), _COLUMNS)) as (figure, axes):
        for ax, (title, loops) in zip(axes, shown, strict=False):
            for valve, (compression, force) in loops.items():
                ax.plot(1e3 * compression, force / 1e3, color=_COLOURS[valve], linewidth=0.6)
            ax.set_title(title, fontsize=9)
            ax.tick_params(labelsize=8)
        for ax in axes[len(shown) :]:
            ax.remove()
        figure.supxlabel("Compression [mm]", fontsize=10)
        figure.supylabel("Force [kN]", fontsize=10)
        note = "The last 10 s of each run. Where two runs differ only in the valve, blue is open and orange is shut."
        return Section("Force loops", note, image=embed(figure))


def stiffness_section(by_frequency: StiffnessCurves, by_amplitude: StiffnessCurves, note: str) -> Section:
    with canvas(6.0, 2, 2, sharex="col") as (figure, axes):
        for column, (sweep, label, scale) in enumerate(
            [(by_frequency, "Frequency [Hz]", 1), (by_amplitude, "Amplitude [mm]", 1e3)]
        ):
            for valve, (points, stiffness) in sweep.items():
                for ax, y in (
                    (axes[column], np.abs(stiffness) / 1e3),
                    (axes[2 + column], np.angle(stiffness, deg=True)),
                ):
                    ax.plot(scale * np.array(points), y, "o-", color=_COLOURS[valve], markersize=3)
            logarithmic(axes[2 + column], "x")
            axes[2 + column].set(xlabel=label)
        axes[0].set(ylabel="Dynamic stiffness [N/mm]")
        axes[2].set(ylabel="Loss angle [°]")
        legend = [f"valve {valve}" for valve in by_frequency] if len(by_frequency) > 1 else []
        return Section("Dynamic stiffness and loss angle", note, image=embed(figure, legend))
