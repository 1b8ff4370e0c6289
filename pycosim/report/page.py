"""One HTML page of tables and charts, which needs no other file and no network."""

import base64
import functools
import gzip
import importlib.resources
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from pycosim.report.charts import WIDTH, Chart, plotly_figure
from pycosim.report.columns import LONGEST_WORD, ColumnBlock, Rows, blocks

_LETTERS = 132  # That fit across a table.
_PRINTED_HEIGHT = 1450  # The pixels of a chart that fit on a sheet of paper.
_CHANGE = re.compile(r"(?s)(.*?)(?: (\([+-][\d.]+%\)))?")


class Card(NamedTuple):
    """A figure that decides, in large type."""

    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    note: str = ""
    table: Rows = ()
    charts: Sequence[Chart] = ()
    cards: Sequence[Card] = ()
    text_columns: Sequence[int] = (0,)  # The table's other columns are figures.
    provenance: Mapping[str, Any] = field(default_factory=dict)  # Of its own runs, which the page's end lists.


def write_page(
    path: Path,
    title: str,
    summary: str,
    sections: Sequence[Section],
    warnings: Sequence[str] = (),
    provenance: Mapping[str, Any] = {},
) -> None:
    """All text is shown as it is. `provenance` is what the function of that name gives."""
    shown = [
        {
            **vars(section),
            "id": re.sub(r"\W+", "-", section.title.lower()),
            "tables": [*map(_table, blocks(section.table, _LETTERS, section.text_columns))] if section.table else [],
            "figures": [
                (chart.share_x, plotly_figure(piece))
                for chart in section.charts
                for piece in chart.pieces(_PRINTED_HEIGHT)
            ],
        }
        for section in sections
    ]
    library = _library() if any(section.charts for section in sections) else ""
    provenance = {**provenance, **{key: own for section in sections for key, own in section.provenance.items()}}
    texts = {"title": title, "summary": summary, "warnings": warnings, "provenance": [*_record(provenance)]}
    page = _template().render(**texts, sections=shown, library=library, width=WIDTH)
    path.write_text(page, encoding="utf-8", errors="replace")


def _table(block: ColumnBlock) -> dict[str, Any]:
    """Each cell as its text and any change in brackets after it, which is set apart so that the figures line up."""
    header, *body = block.rows
    cells = [[match.groups("") for match in map(_CHANGE.fullmatch, row) if match] for row in body]
    columns = []
    for k, (heading, width, is_text) in enumerate(zip(header, block.widths, block.is_text, strict=True)):
        is_wordy = any(len(word) > min(width, LONGEST_WORD) for row in block.rows for word in row[k].split(" "))
        columns.append(
            {"heading": heading, "share": 100 * width / sum(block.widths), "is_text": is_text}
            | {"classes": "text " * is_text + "wordy" * is_wordy}
            | {"room": 0.68 * max((len(row[k][1]) for row in cells), default=0)}
        )
    return {"columns": columns, "cells": cells, "is_narrow": sum(block.widths) < _LETTERS / 2}


def _record(provenance: Mapping[str, Any], within: str = "") -> Iterator[tuple[str, dict[str, str]]]:
    """Headings, each with its values by name. A table within a table gets a heading of its own."""
    for key, value in provenance.items():
        entries = value if isinstance(value, Mapping) and value else {"": value}
        inner = {name: item for name, item in entries.items() if isinstance(item, Mapping) and item}
        if own := {name: _value(item) for name, item in entries.items() if name not in inner}:
            yield within + key, own
        yield from _record(inner, f"{within}{key}: ")


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"({', '.join(f'{name} {_value(item)}' for name, item in value.items())})" if value else "none"
    if isinstance(value, list):
        return ", ".join(f"({_value(item)})" if isinstance(item, list) else _value(item) for item in value) or "none"
    return f"{value:.10g}" if isinstance(value, float) else value if isinstance(value, str) else str(value).lower()


@functools.cache
def _template() -> jinja2.Template:
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    return jinja2.Template(source, autoescape=True, trim_blocks=True)


@functools.cache
def _library() -> str:
    """Packed, it takes half the room, and a sweep has a report for each training."""
    script = importlib.resources.files("plotly").joinpath("package_data/plotly.min.js").read_bytes()
    return base64.b64encode(gzip.compress(script, 1, mtime=0)).decode()
