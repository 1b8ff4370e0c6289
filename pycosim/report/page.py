"""One HTML page of tables and plots, which needs no other file and runs no script."""

import base64
import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#7f8790", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
_LETTERS_PER_INCH, _LEGEND_KEY = 12, 8  # A legend's line and the gaps around it take the room of this many letters.
_STYLE: Any = {
    "axes.grid": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e2e6ec",
    "lines.linewidth": 1.0,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "text.parse_math": False,  # Users' labels stay text.
}


@dataclass(frozen=True)
class Section:
    title: str
    note: str = ""
    table: Sequence[Sequence[str]] = ()  # The first row is the header.
    image: str = ""


@contextmanager
def canvas(height: float, rows: int = 1, columns: int = 1, **options: Any) -> Iterator[tuple["Figure", Any]]:
    """A figure in the reports' style, and a flat array of its axes. Call `embed` inside the block."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler

    with matplotlib.rc_context(_STYLE | {"axes.prop_cycle": cycler(color=COLOURS)}):
        figure = Figure((10.4, height), layout="constrained")
        yield figure, figure.subplots(rows, columns, squeeze=False, **options).ravel()


def logarithmic(axes: Any, which: str) -> None:
    """Use log scales with plain numbers, since the usual labels are mathematical text."""
    for name in which:
        getattr(axes, f"set_{name}scale")("log")
        axis = getattr(axes, f"{name}axis")
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")


def add_legend(figure: "Figure", names: Sequence[str]) -> None:
    """Name the lines of the first axes, in as many columns as fit across the figure."""
    room = int(_LETTERS_PER_INCH * figure.get_figwidth())
    columns = min(5, max(1, room // (max(map(len, names)) + _LEGEND_KEY)))
    labels = [textwrap.fill(name, room - _LEGEND_KEY) for name in names]
    legend = figure.legend(figure.axes[0].lines, labels, loc="outside upper center", ncols=columns)
    for text in legend.get_texts():
        text.set_parse_math(False)


def embed(figure: "Figure", legend: Sequence[str] = ()) -> str:
    """The figure for a section, with names for the lines of its first axes."""
    if legend:
        add_legend(figure, legend)
    image = io.BytesIO()
    with warnings.catch_warnings():
        # The browser draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None, "Type": None, "Format": None})
    return base64.b64encode(image.getvalue()).decode()


def write_page(path: Path, title: str, summary: str, sections: Sequence[Section], warnings: Sequence[str] = ()) -> None:
    template = jinja2.Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"), autoescape=True)
    path.write_text(
        template.render(title=title, summary=summary, sections=sections, warnings=warnings), encoding="utf-8"
    )
