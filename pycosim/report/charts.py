"""Charts as plain data, and the Plotly figures that they become. Plotly's own objects take 10 ms for each trace."""

import base64
import html
import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

#: Grey for a baseline. Those after it start with Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = (
    *("#8a929c", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#6a3d9a", "#8c510a", "#9aa800", "#b2182b", "#01665e"),
)
BLACK = -1
WIDTH = 1100
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x")
_STYLES: dict[str, dict[str, Any]] = {
    "line": {"mode": "lines", "line": {"width": 1.3}},
    "steps": {"mode": "lines", "line": {"width": 1.3, "shape": "hv"}},
    "dashed": {"mode": "lines", "line": {"width": 1.5, "dash": "6px,3px"}},
    "joined dots": {"mode": "lines+markers", "line": {"width": 1.6}, "marker": {"size": 6}},
    "dots": {"mode": "markers", "marker": {"size": 7, "opacity": 0.7}},
    "symbols": {"mode": "markers", "marker": {"size": 13, "opacity": 0.9, "line": {"width": 1, "color": "#fff"}}},
}
# In pixels: the room around a panel for its title, its ticks and its axis label, and the size of a letter.
_LEFT, _TITLE, _TICKS, _LABEL, _LINE, _LETTER = 62, 28, 24, 22, 21, 7.6
_LEGEND_LETTERS = 38  # Three columns of these fit.
_AXIS = {
    **{"gridcolor": "#e6e9ee", "linecolor": "#aab3c0", "showline": True, "zeroline": False, "automargin": True},
    **{"exponentformat": "power", "minexponent": 5, "separatethousands": True, "tickfont": {"size": 12}},
}


@dataclass(frozen=True)
class Series:
    """Series of one name share an entry of the legend, and are hidden together. One with no name has no entry."""

    name: str
    x: ArrayLike
    y: ArrayLike
    colour: int = 1  # Counts through `COLOURS`, or is `BLACK`.
    style: str = "line"  # Or steps, dashed, joined dots, dots or symbols.
    hidden: bool = False  # Until the reader clicks on its name.
    notes: Sequence[str] = ()  # What the pointer shows at each point, beside its values.


@dataclass(frozen=True)
class Panel:
    """One pair of axes. The title says what is plotted upward, with its unit."""

    title: str
    series: Sequence[Series]
    x_label: str = ""
    logarithmic: str = ""  # "x", "y" or "xy".
    x_range: tuple[float, float] | None = None  # By default each axis fits the series that are shown.
    y_range: tuple[float, float] | None = None
    y_group: str = ""  # The panels of one group have one scale.
    x_names: Sequence[str] = ()  # Stand for 0, 1, 2, ...
    x_marks: Sequence[float] = ()  # Get a dotted line.


@dataclass(frozen=True)
class Chart:
    """Rows of panels under one legend. Each row shares out the width, and None leaves its share empty."""

    rows: Sequence[Sequence[Panel | None]]
    height: int = 200  # Of each panel's axes, in pixels.
    share_x: bool = False  # All panels zoom together, and only the lowest label their axis.
    legend: bool = True
    row_titles: Sequence[str] = ()

    @property
    def series(self) -> list[Series]:
        return [series for row in self.rows for panel in row if panel for series in panel.series]

    @property
    def heading_room(self) -> int:
        return _TITLE + _LINE * bool(self.row_titles)

    def pieces(self, height: int) -> list["Chart"]:
        """The same rows, in even charts of about this height at most."""
        row = self.heading_room + self.height + _TICKS + _LABEL * (not self.share_x)
        count = math.ceil(len(self.rows) / max(1, height // row))
        size = math.ceil(len(self.rows) / count)
        return [
            replace(self, rows=self.rows[k : k + size], row_titles=self.row_titles[k : k + size])
            for k in range(0, len(self.rows), size)
        ]


def grid(panels: Sequence[Panel], columns: int) -> list[list[Panel | None]]:
    """Rows of panels that all have one width."""
    columns = min(columns, len(panels))
    padded = [*panels, *[None] * (-len(panels) % columns)]
    return [padded[k : k + columns] for k in range(0, len(padded), columns)]


def around(values: ArrayLike) -> tuple[float, float]:
    """An axis for a few positive values. It is wide enough that a trifling difference does not look large."""
    low, high = float(np.min(values)), float(np.max(values))
    margin = max(0.2 * (high - low), 0.1 * high, 1e-9)
    return max(0, low - margin), high + margin


def extremes(values: np.ndarray, most: int) -> np.ndarray:
    """The indices of about `most` points: both ends, and the lowest and highest of each stretch, so no peak is lost."""
    if len(values) <= most:
        return np.arange(len(values))
    width = -(-2 * len(values) // most)
    whole = len(values) // width * width
    stretches, rest = values[:whole].reshape(-1, width), values[-width:]
    inner = np.arange(0, whole, width) + np.array([stretches.argmin(axis=1), stretches.argmax(axis=1)])
    return np.unique(np.r_[0, inner.ravel(), len(values) - width + np.array([rest.argmin(), rest.argmax(), width - 1])])


def plotly_figure(chart: Chart) -> dict[str, Any]:
    """The `data` and the `layout` that Plotly takes, in Python and in a page."""
    names = list(dict.fromkeys(series.name for series in chart.series if series.name and chart.legend))
    labelled = [
        any(panel and panel.x_label and _is_lowest(chart, k, j) for j, panel in enumerate(row))
        for k, row in enumerate(chart.rows)
    ]
    tops = np.cumsum(
        [0, *(chart.heading_room + chart.height + _TICKS + _LABEL * has_label for has_label in labelled)]
    ).tolist()
    layout = _layout(chart, names, tops[-1])
    data, unlisted, count = [], set(names), 0
    scales: dict[str, str] = {}
    for k, row in enumerate(chart.rows):
        gap = _LEFT if len(row) > 2 else _LEFT + 30  # For long tick labels, where there is room.
        width = (WIDTH - _LEFT + gap) / len(row)
        for j, panel in enumerate(row):
            if not panel:
                continue
            count += 1
            x, y = _axis_name("x", count), _axis_name("y", count)
            across = [j * width / (WIDTH - _LEFT), min(1, ((j + 1) * width - gap) / (WIDTH - _LEFT))]
            upward = [1 - (tops[k] + chart.heading_room + below) / tops[-1] for below in (chart.height, 0)]
            x_axis, y_axis = _axes(panel, _is_lowest(chart, k, j), width - gap)
            x_axis |= {"matches": "x"} if chart.share_x and count > 1 else {}
            y_axis |= (
                {"matches": scales[panel.y_group]} if panel.y_group and scales.setdefault(panel.y_group, y) != y else {}
            )
            layout[_axis_name("xaxis", count)] = x_axis | {"domain": across, "anchor": y}
            layout[_axis_name("yaxis", count)] = y_axis | {"domain": upward, "anchor": x}
            layout["annotations"].append(_title(panel.title, x, y, width - (gap if j == len(row) - 1 else 30)))
            if chart.row_titles and j == 0:
                heading = {"yshift": _LINE - 2, "font": {"weight": 600, "size": 14}}
                layout["annotations"].append(_title(chart.row_titles[k], x, y, 0.8 * WIDTH) | heading)
            mark = {"type": "line", "xref": x, "yref": f"{y} domain", "y0": 0, "y1": 1, "layer": "below"}
            dotted = {"color": "#8a929c", "width": 1, "dash": "dot"}
            layout["shapes"] += [mark | {"x0": place, "x1": place, "line": dotted} for place in panel.x_marks]
            for series in panel.series:
                listing: dict[str, Any] = {"showlegend": series.name in unlisted}
                listing |= {"legendgroup": str(names.index(series.name))} if series.name in names else {}
                data.append(_trace(series, panel) | listing | {"xaxis": x, "yaxis": y})
                unlisted.discard(series.name)
    return {"data": data, "layout": layout}


def _layout(chart: Chart, names: Sequence[str], height: int) -> dict[str, Any]:
    """Plotly gives each entry of the legend the width of the longest."""
    entries = [textwrap.wrap(name, _LEGEND_LETTERS) or [""] for name in names]
    widest = max((len(line) for lines in entries for line in lines), default=0)
    in_a_row = max(1, int((WIDTH - _LEFT) / (_LETTER * widest + 45)))
    in_a_row = len(names) if sum(_LETTER * len(name) + 45 for name in names) < WIDTH - _LEFT else in_a_row
    lines = sum(max(map(len, entries[k : k + in_a_row])) for k in range(0, len(names), in_a_row or 1))
    top = 26 + _LINE * (lines)  # The buttons lie above the legend.
    legend = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal", "maxheight": 2000}
    return {
        **{"height": top + height + 4, "margin": {"l": _LEFT, "r": 16, "t": top, "b": 4}, "template": {}},
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#1c2430"},
        "legend": legend | {"itemsizing": "constant"},
        **{"showlegend": bool(names), "hovermode": "closest", "annotations": [], "shapes": []},
    }


def _is_lowest(chart: Chart, k: int, j: int) -> bool:
    """Whether the panel needs its own label below."""
    below = chart.rows[k + 1] if k + 1 < len(chart.rows) else ()
    return not (chart.share_x and below and below[min(j, len(below) - 1)])


def _axis_name(stem: str, count: int) -> str:
    return f"{stem}{count}" if count > 1 else stem


def _axes(panel: Panel, is_labelled: bool, width: float) -> list[dict[str, Any]]:
    axes = []
    for letter, span in (("x", panel.x_range), ("y", panel.y_range)):
        axis: dict[str, Any] = _AXIS | (
            _logarithmic(panel, letter, span) if letter in panel.logarithmic else {"type": "linear"}
        )
        if span:
            axis["range"] = (np.log10(span) if letter in panel.logarithmic else np.array(span, float)).tolist()
        axes.append(axis)
    if is_labelled:
        axes[0]["title"] = {"text": _text(_cut(panel.x_label, width)), "standoff": 6, "font": {"size": 13}}
    if panel.x_names:
        ticks = [_text(_cut(name, max(130, width / len(panel.x_names)))) for name in panel.x_names]
        axes[0] |= {"tickvals": list(range(len(ticks))), "ticktext": ticks, "range": [-0.5, len(ticks) - 0.5]}
    return axes


def _logarithmic(panel: Panel, letter: str, span: tuple[float, float] | None) -> dict[str, Any]:
    """Plotly's own choice of ticks crowds a small panel."""
    values = np.concatenate([np.ravel(span or getattr(series, letter)) for series in panel.series])
    decades = np.ptp(np.log10(values[values > 0])) if (values > 0).any() else 0
    if decades > 2.4:
        return {"type": "log", "dtick": math.ceil(decades / 6), "tickformat": "~g" if letter == "x" else ""}
    return {"type": "log", "tickformat": "~g"} | ({"dtick": "D2"} if decades > 0.8 else {"nticks": 5})


def _title(title: str, x: str, y: str, width: float) -> dict[str, Any]:
    place = {"xref": f"{x} domain", "yref": f"{y} domain", "x": 0, "y": 1, "xanchor": "left", "yanchor": "bottom"}
    shown = _cut(title, width + 14)
    whole = {} if shown == title else {"hovertext": _lines(title)}
    return place | whole | {"text": _text(shown), "showarrow": False, "xshift": -2}


def _trace(series: Series, panel: Panel) -> dict[str, Any]:
    style, colour = (
        _STYLES[series.style],
        "#1c2430" if series.colour == BLACK else COLOURS[series.colour % len(COLOURS)],
    )
    symbol = _SYMBOLS[series.colour % len(_SYMBOLS)] if series.style == "symbols" else "circle"
    values = [
        f"{_lines(panel.title)}: <b>%{{y:.5~g}}</b>",
        *([] if panel.x_names else [f"{_text(panel.x_label)}: %{{x:.7~g}}"]),
        *(["%{text}"] if series.notes else []),
    ]
    return {
        **{"type": "scatter", "mode": style["mode"], "name": _lines(series.name)},
        **{"x": _array(series.x), "y": _array(series.y), "visible": "legendonly" if series.hidden else True},
        "line": {"color": colour, **style.get("line", {})},
        "marker": {"color": colour, "symbol": symbol, **style.get("marker", {})},
        "hovertemplate": "<br>".join(filter(None, [_lines(series.name), *values])) + "<extra></extra>",
        **({"text": list(map(_lines, series.notes))} if series.notes else {}),
    }


def _cut(text: str, width: float) -> str:
    """Without its middle, if it is wider than this. Names mostly differ at their ends."""
    half = int(width / _LETTER) // 2
    return text if len(text) <= 2 * half + 1 else f"{text[:half]}…{text[-half:]}"


def _text(text: str) -> str:
    """Plotly reads tags and entities in all text, `%{` as a field, and in notebooks `$` as mathematics."""
    return html.escape(text, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def _lines(text: str) -> str:
    return "<br>".join(map(_text, textwrap.wrap(text, _LEGEND_LETTERS) if len(text) > _LEGEND_LETTERS else [text]))


def _array(values: ArrayLike) -> dict[str, str]:
    """In binary, and in single precision unless that would blur small changes of a large value."""
    numbers = np.asarray(values, "<f8")
    finite = numbers[np.isfinite(numbers)]
    largest = np.abs(finite).max(initial=0)
    kind = "f4" if not largest or (1e-30 < largest < 1e30 and largest < 100 * np.ptp(finite)) else "f8"
    return {"dtype": kind, "bdata": base64.b64encode(numbers.astype(f"<{kind}").tobytes()).decode()}
