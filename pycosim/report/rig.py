"""The plots of a spring on the rig."""

from collections.abc import Mapping, Sequence

import numpy as np

from pycosim.report.charts import Chart, Panel, Series, grid
from pycosim.report.figures import number
from pycosim.report.page import Card, Section

MAX_PANELS = 48

#: Compression and force, by valve setting.
Loops = Mapping[str, tuple[np.ndarray, np.ndarray]]
#: The swept values and the complex stiffness at each, by valve setting.
StiffnessCurves = Mapping[str, tuple[Sequence[float], Sequence[complex]]]

_COLOURS = {"open": 1, "shut": 2, "": 3}


def loop_section(panels: Mapping[str, Loops]) -> Section:
    shown = [
        Panel(
            title,
            [Series(valve and f"valve {valve}", 1e3 * x, f / 1e3, _COLOURS[valve]) for valve, (x, f) in loops.items()],
            "Compression [mm]",
        )
        for title, loops in list(panels.items())[:MAX_PANELS]
    ]
    more = f" Only the first {MAX_PANELS} are drawn." if len(panels) > MAX_PANELS else ""
    return Section(
        "Force loops",
        f"The force in kN, over at most the last 10 s of each run.{more}",
        charts=[Chart(grid(shown, 4), 150)],
    )


def stiffness_section(
    by_frequency: StiffnessCurves, by_amplitude: StiffnessCurves, amplitude: float, frequency: float
) -> Section:
    """Frequency varies at this amplitude, and amplitude at this frequency."""
    names = {valve: f"valve {valve}" if len(by_frequency) > 1 else "" for valve in by_frequency}
    parts = {"Dynamic stiffness [N/mm]": lambda k: np.abs(k) / 1e3, "Loss angle [°]": lambda k: np.angle(k, deg=True)}
    rows = [
        [
            Panel(
                title,
                [
                    Series(names[v], np.multiply(scale, x), part(k), _COLOURS[v], "joined dots")
                    for v, (x, k) in sweep.items()
                ],
                label,
                "x",
            )
            for sweep, label, scale in [(by_frequency, "Frequency [Hz]", 1), (by_amplitude, "Amplitude [mm]", 1e3)]
        ]
        for title, part in parts.items()
    ]
    cards = [
        Card(
            ", ".join(filter(None, [f"At {frequency:g} Hz", names[valve]])),
            f"{number(abs(k) / 1e3)} N/mm",
            f"with a loss angle of {np.angle(k, deg=True):.1f}°",
        )
        for valve, curve in by_frequency.items()
        for hertz, k in zip(*curve, strict=True)
        if hertz == frequency
    ]
    note = (
        "From the first harmonic, in tests apart from the runs. "
        f"Frequency varies at {1e3 * amplitude:g} mm, and amplitude at {frequency:g} Hz."
    )
    return Section("Dynamic stiffness and loss angle", note, charts=[Chart(rows)], cards=cards)
