"""A grid of small plots as SVG. Matplotlib takes 30 ms for each, and a fit's report has hundreds."""

import base64
import html
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

_WIDTH, _ROW = 1000, 168
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 12, 28, 36
_STYLE = (
    "text{font:10px sans-serif;text-anchor:middle}.title{font-size:13px;text-anchor:start}.y{text-anchor:end}"
    "path{fill:none;stroke-linejoin:round}.grid{stroke:#e2e6ec}.axes{stroke:#000}.dashed{stroke-dasharray:4 2}"
    ".dots{stroke-width:7;stroke-linecap:round}.specks{stroke-width:3.5;stroke-linecap:round}.band{fill:currentColor}"
)


@dataclass(frozen=True)
class Series:
    x: np.ndarray
    y: np.ndarray
    colour: str
    style: str = "line"  # Or dashed, dots, specks, or band for a filled outline.


@dataclass(frozen=True)
class Panel:
    label: str
    series: Sequence[Series]
    is_spectrum: bool = False  # Then x is logarithmic, and y starts at zero.


def draw_panels(rows: Mapping[str, Sequence[Panel]]) -> str:
    """The image for a section, with a row under each title."""
    width, parts = _WIDTH / max(map(len, rows.values())), []
    for k, (title, panels) in enumerate(rows.items()):
        parts.append(f'<text class="title" x="{_LEFT}" y="{k * _ROW + _TOP - 9}">{html.escape(title)}</text>')
        for j, panel in enumerate(panels):
            place = f"translate({j * width + _LEFT:.0f},{k * _ROW + _TOP})"
            parts += [f'<g transform="{place}">', *_draw(panel, width - _LEFT - _RIGHT, _ROW - _TOP - _BOTTOM), "</g>"]
    start = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {len(rows) * _ROW}">'
    background = '<rect width="100%" height="100%" fill="#fff"/>'
    svg = f"{start}<style>{_STYLE}</style>{background}{''.join(parts)}</svg>"
    return base64.b64encode(svg.encode(errors="replace")).decode()


def _draw(panel: Panel, width: float, height: float) -> Iterator[str]:
    xs = [np.log10(series.x) if panel.is_spectrum else series.x for series in panel.series]
    x_span, y_span = _span(xs), _span([series.y for series in panel.series])
    x_ticks = {tick: f"{tick:g}" for tick in _ticks(*x_span)}
    if panel.is_spectrum:
        x_span, y_span = (x_span[0] - 0.55, x_span[1] + 0.55), (0, 1.25 * y_span[1])
        x_ticks = {power: f"{10.0**power:g}" for power in range(math.ceil(x_span[0]), math.floor(x_span[1]) + 1)}
    for tick, text in x_ticks.items():
        x = np.interp(tick, x_span, (0, width))
        yield f'<path class="grid" d="M{x:.1f} 0V{height}"/><text x="{x:.1f}" y="{height + 13}">{text}</text>'
    for tick in _ticks(*y_span):
        y = np.interp(tick, y_span, (height, 0))
        yield f'<path class="grid" d="M0 {y:.1f}H{width}"/><text class="y" x="-4" y="{y + 3:.1f}">{tick:g}</text>'
    for series, own in zip(panel.series, xs, strict=True):
        points = np.column_stack([np.interp(own, x_span, (0, width)), np.interp(series.y, y_span, (height, 0))])
        pairs = [f"{x:.1f} {y:.1f}" for x, y in points[np.isfinite(points).all(axis=1)].tolist()]
        route = ("h0M" if series.style in ("dots", "specks") else " ").join(pairs)
        yield f'<path class="{series.style}" color="{series.colour}" stroke="{series.colour}" d="M{route}h0"/>'
    yield f'<path class="axes" d="M0 0V{height}H{width}"/>'
    yield f'<text x="{width / 2}" y="{height + 27}">{html.escape(panel.label)}</text>'


def _span(columns: Sequence[np.ndarray]) -> tuple[float, float]:
    values = np.concatenate(columns)
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    margin = 0.05 * np.ptp(values) or 1e-3 * abs(values[0]) or 1e-3
    return values.min() - margin, values.max() + margin


def _ticks(low: float, high: float) -> list[float]:
    """Two to five round values."""
    decade = 10.0 ** math.floor(math.log10((high - low) / 2))
    step = next(decade * factor for factor in (5, 2, 1) if high - low >= 1.999 * decade * factor)
    return [k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1)]
