"""Sphinx's settings. `make docs` builds these pages into a site that works offline."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Unpack, get_args, get_origin

import typer
from sphinx.application import Sphinx

import pycosim
from pycosim.cli import app as command_line

project = "pycosim"
release = pycosim.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]
html_theme = "furo"
html_show_copyright = html_copy_source = False
html_static_path = html_css_files = ["site.css"]
html_show_search_summary = False  # A page that is opened as a file may not read the others.
default_role = "literal"
highlight_language = "none"
smartquotes = False  # They would turn --option into a dash.
myst_heading_anchors = 3
suppress_warnings = ["misc.highlighting_failure"]  # Pygments knows no CSV.
autodoc_typehints = "signature"
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
python_maximum_signature_line_length = 100
toc_object_entries_show_parents = "hide"

_README = Path(__file__).parents[1] / "README.md"


def _index() -> Iterator[str]:
    """The README, with each row of its table of pages as a group in the sidebar."""
    text = _README.read_text("utf-8").replace("](docs/", "](")
    yield text
    for group, links in re.findall(r"(?m)^\| \*\*(.+?)\*\* \|(.+)", text):
        pages = re.findall(r"\[([^]]+)\]\(([\w-]+)\.md\)", links)
        yield from ("```{toctree}", ":hidden:", f":caption: {group}", *(f"{a} <{b}>" for a, b in pages), "```")


def _commands() -> Iterator[str]:
    group: Any = typer.main.get_command(command_line)
    for name, command in group.commands.items():
        context = typer.Context(command, info_name=f"pycosim {name}")
        usage = command.get_usage(context).removeprefix("Usage: ")
        yield from (f"\n## {name}\n", command.help, f"\n```\n{usage}\n```\n", "| Argument | Meaning |\n| --- | --- |")
        for typed, meaning in filter(None, (parameter.get_help_record(context) for parameter in command.params)):
            # Help is plain text, so its punctuation is escaped.
            cells = typed.replace("|", r"\|"), re.sub(r"[^\w\s]|_", r"\\\g<0>", meaning)
            yield "| `{}` | {} |".format(*cells)


def _api() -> Iterator[str]:
    """The public names, under the comments that group them in the stub, and then the keywords that they share."""
    stub, shared = Path(pycosim.__file__).with_suffix(".pyi").read_text("utf-8"), {}
    for heading, name in re.findall(r"(?m)^# ([A-Z][\w ,]+)$|^from \S+ import (\w+)", stub):
        if heading:
            yield f"\n## {heading}\n"
            continue
        public = getattr(pycosim, name)
        is_class = isinstance(public, type)
        yield _rst(f"autoclass:: pycosim.{name}", ":members:") if is_class else _rst(f"autofunction:: pycosim.{name}")
        parameters = inspect.signature(public.__init__ if is_class else public).parameters.values()
        shared |= {get_args(p.annotation)[0]: None for p in parameters if get_origin(p.annotation) is Unpack}
    yield "\n## Shared keywords\n"
    for keywords in shared:
        yield _rst(f"autoclass:: {keywords.__module__}.{keywords.__name__}", ":members:", ":undoc-members:")


def _rst(directive: str, *options: str) -> str:
    return "```{eval-rst}\n.. " + "\n   ".join([directive, *options]) + "\n```"


def _generate(_: Sphinx, page: str, source: list[str]) -> None:
    if page == "index":
        source[0] = "\n".join(_index())
    elif generator := {"commands": _commands, "api": _api}.get(page):
        source[0] += "\n".join(generator())


def setup(app: Sphinx) -> None:
    app.connect("source-read", _generate)
