"""Names and text, as Modelica takes them."""

import re

_KEYWORDS = """
    algorithm and annotation block break class connect connector constant constrainedby der discrete each else elseif
    elsewhen encapsulated end enumeration equation expandable extends external false final flow for function if import
    impure in initial inner input loop model not operator or outer output package parameter partial protected public
    pure record redeclare replaceable return stream then true type when while within
"""


def is_identifier(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)) and name not in _KEYWORDS.split()


def quoted(text: object) -> str:
    """A Modelica string literal."""
    return '"' + str(text).replace("\\", "\\\\").replace('"', '\\"') + '"'
