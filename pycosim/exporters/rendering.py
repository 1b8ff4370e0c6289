"""The templates, and the filters that keep users' text as text in C, Modelica and XML."""

import math
import re
import textwrap
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from pycosim.compiler.syntax import quoted


def _comment(text: str) -> str:
    """Nothing that could end a C comment, continue its line or form a trigraph."""
    return re.sub(r"[^\w.,;:()\[\]=+'%/-]+", " ", text, flags=re.ASCII).strip()


def _number(value: float) -> str:
    """A C literal that reads back exactly."""
    return repr(value) if math.isfinite(value) else f"{'-' if value < 0 else ''}HUGE_VAL"


def _initializer(array: np.ndarray, indent: str = "    ") -> str:
    if array.ndim > 1:
        return "{\n" + ",\n".join(indent + _initializer(row, indent + " ") for row in array) + "}"
    return "{" + textwrap.fill(", ".join(map(_number, array.tolist())), 100, subsequent_indent=indent) + "}"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=jinja2.select_autoescape(["ssd", "ssv", "xml"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    # Modelica's annotations are full of double braces.
    variable_start_string="${",
    variable_end_string="}",
)
_TEMPLATES.filters |= {"comment": _comment, "initializer": _initializer, "quoted": quoted}


def render(template: str, name: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values, name=name, NAME=name.upper())
