"""The data files that a model's text names."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from pycosim.compiler.syntax import literals

_ADDRESS = re.compile(r"modelica://([\w.]+)/(.*)", re.IGNORECASE)

log = logging.getLogger(__name__)


def may_read_files(text: str) -> bool:
    return bool(re.search("fileName|loadResource|uriToFilename", text))


def named_files(text: str, entries: Sequence[Path], own: Path) -> Iterator[tuple[str, Path]]:
    """Each literal in the file `own`, with each file that it leads to. A name may be built on a folder's address."""
    for literal in dict.fromkeys(literals(text)):
        if "\0" in literal or max(map(len, literal.encode().split(b"/"))) > 255 or len(literal) > 1000:
            continue  # No file has such a name, and asking for one would fail.
        if address := _ADDRESS.fullmatch(literal):
            first, *inner = address[1].split(".")
            homes = [
                entry.parent
                for entry in entries
                if entry.name != "package.mo" or entry.parent.name.split(" ")[0] == first
            ]
            for place in (home.joinpath(*inner, address[2]) for home in homes):
                files = sorted(place.iterdir()) if place.is_dir() else [place]
                yield from ((literal, file) for file in files if file.is_file())
        elif re.search(r"\.\w{1,5}$", literal):
            # A relative path starts at the file, at its package, or beside that package.
            homes = [own.parent, *(entry.parent for entry in entries)]
            homes += [entry.parents[1] for entry in entries if entry.name == "package.mo"]
            files = [home / literal.removeprefix("file://") for home in homes]
            yield from [(literal, file) for file in files if file.is_file()][:1]


def plain_tables(flat: str, named: Mapping[str, Path], is_packed: Callable[[str], bool]) -> dict[str, Path]:
    """The files that a flat model's tables name by a plain path. OpenModelica packs only those of `loadResource`."""
    values = dict(re.findall(r'(?m)^ +(?:\w+ )*(?:String|Boolean) (\S+) = ("(?:[^"\\]|\\.)*"|[^\s;]+)', flat))

    def value(name: str) -> str:
        return value(values[name]) if name in values else name

    tables = {}
    for block in (name.removesuffix("tableOnFile") for name in values if name.endswith("tableOnFile")):
        if value(f"{block}tableOnFile") == "true" and (text := value(f"{block}fileName")).startswith('"'):
            (path,) = literals(text)
            if path in named:
                tables[path] = named[path]
            elif path != "NoName" and not is_packed(path):
                log.warning("The table '%s' is not beside the model, so the FMU will look for it when it runs.", path)
    return tables
