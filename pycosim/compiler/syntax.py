"""Names and text, as Modelica takes them."""

import re

_KEYWORDS = """
    algorithm and annotation block break class connect connector constant constrainedby der discrete each else elseif
    elsewhen encapsulated end enumeration equation expandable extends external false final flow for function if import
    impure in initial inner input loop model not operator or outer output package parameter partial protected public
    pure record redeclare replaceable return stream then true type when while within
"""
_TEXT = re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*)"|//[^\n]*|/\*.*?\*/', re.DOTALL)


def is_identifier(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)) and name not in _KEYWORDS.split()


def quoted(text: object) -> str:
    """A Modelica string literal."""
    return '"' + str(text).replace("\\", "\\\\").replace('"', '\\"') + '"'


def literals(code: str) -> list[str]:
    """The values of the string literals of one line that stand in some code."""
    return [re.sub(r"\\(.)", r"\1", text) for text in _TEXT.findall(code) if text and "\n" not in text]


def without_text(code: str) -> str:
    """Without its comments and string literals."""
    return _TEXT.sub(" ", code)
