"""The files of an SSP. What a package names must lie inside it, and nothing is ever fetched."""

import io
import math
import os
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from pycosim.errors import InputError
from pycosim.fmi.files import MAX_UNPACKED_BYTES, checked_names
from pycosim.storage.formats import existing_file

MAIN = "SystemStructure.ssd"
MAX_XML_BYTES = 64 << 20

_NAME = re.compile(r"(.*?\.ss[pd])(?:#([^/\\]+))?", re.IGNORECASE | re.DOTALL)
T = TypeVar("T")


@dataclass(frozen=True)
class SspFile:
    path: Path
    package: Path | None = None  # The folder that its package is unpacked in.
    package_name: str = ""

    def __str__(self) -> str:
        return (
            f"{self.package_name}/{self.path.relative_to(self.package).as_posix()}" if self.package else self.path.name
        )

    def follow(self, reference: str) -> "SspFile":
        """The file that a relative URI in this one names."""
        name = unquote(reference.partition("#")[0]).replace("\\", "/")
        if re.match(r"\s*([A-Za-z][\w+.-]*:|/)", name) or "\0" in name:
            raise InputError(
                f"{self} refers to '{reference}', but URLs and absolute paths are not followed. Put that file beside "
                "the others, and name it by a relative path"
            )
        path = Path(os.path.normpath(self.path.parent / name)) if name else self.path
        if self.package and not path.is_relative_to(self.package):
            raise InputError(f"{self} refers to '{reference}', which lies outside the package. Pack that file into it")
        if not os.path.isfile(path):  # noqa: PTH113  Path raises for a name that is too long.
            raise InputError(f"{self} refers to '{reference}', but there is no such file. Add it, or mend the name")
        return SspFile(path, self.package, self.package_name)


class SspFiles:
    """Reads each file once. Packages are unpacked in a scratch folder, under one limit for all of them."""

    def __init__(self, scratch: Path) -> None:
        self._scratch, self._room = scratch, MAX_UNPACKED_BYTES
        self._read: dict[tuple[Any, Path], Any] = {}

    def first(self, source: str) -> tuple[SspFile, str]:
        """The file that a user names, and the variant or the system that they have chosen in it."""
        name, fragment = _parts(source)
        return SspFile(existing_file(name).absolute()), fragment

    def read(self, file: SspFile, how: Callable[[Path], T], key: Any = None) -> T:
        if (known := (key or how, file.path)) not in self._read:
            try:
                self._read[known] = how(file.path)
            except InputError as error:
                raise InputError(str(error).replace(str(file.path), str(file))) from error
        return self._read[known]

    def inside(self, archive: SspFile) -> SspFile:
        """Where references into an archive start from."""
        folder = self.read(archive, self._unpacked)
        return SspFile(folder / MAIN, folder, str(archive))

    def root(self, file: SspFile, tag: str) -> Element:
        return versioned(self.read(file, _parsed), tag, str(file))

    def _unpacked(self, path: Path) -> Path:
        folder = self._scratch / os.urandom(4).hex()
        try:
            if path.stat().st_size > MAX_UNPACKED_BYTES:
                raise ValueError("it is over the limit of 4 GB")
            with zipfile.ZipFile(io.BytesIO(content := path.read_bytes())) as archive:
                self._room -= sum(entry.file_size for entry in archive.infolist())
                if self._room < 0:
                    raise ValueError("it unpacks to more than 4 GB")
                for entry, name in zip(archive.infolist(), checked_names(content), strict=True):
                    if not entry.filename.endswith(("/", "\\")):
                        entry.filename = name
                        archive.extract(entry, folder)
        # The decompressors have errors of their own.
        except Exception as error:
            raise InputError(f"{path} is not a usable archive: {error}. Export it again") from error
        return folder


def is_ssp(source: object) -> bool:
    """Whether a path is that of a package or a description, perhaps with a variant after a `#`."""
    return isinstance(source, str | Path) and bool(_NAME.fullmatch(str(source)))


def versioned(element: Element | None, tag: str, owner: str) -> Element:
    if element is None or tag_of(element) != tag:
        raise InputError(f"{owner} holds no {tag}. Check that it is the right file")
    if not re.fullmatch(r"[12](\.\d+)*", version := element.get("version", "1.0").strip()):
        raise InputError(f"{owner} is of SSP version '{version}', which is not supported. Export it as 1.0 or 2.0")
    return element


def tag_of(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def required(element: Element, attribute: str) -> str:
    if (text := element.get(attribute)) is None:
        named = f" {element.get('name')}" if element.get("name") else ""
        raise InputError(f"the {tag_of(element)}{named} lacks its attribute {attribute}. Export the file again")
    return text


def number(text: str, what: str) -> float:
    """As XML writes one, which includes a Boolean."""
    try:
        value = float({"true": "1", "false": "0"}.get(text.strip().lower(), text))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{what} is '{text}', but must be a finite number. Write decimals with a point")
    return value


def attribute_number(element: Element, attribute: str, default: float) -> float:
    return number(element.get(attribute, str(default)), f"the {attribute} of a {tag_of(element)}")


def _parts(source: str) -> tuple[str, str]:
    found = _NAME.fullmatch(source)
    return (found[1], found[2] or "") if found else (source, "")


def _parsed(path: Path) -> Element:
    if path.stat().st_size > MAX_XML_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_XML_BYTES >> 20} MB. Split it into several files")
    try:
        # This parser fetches no entity, and limits how far one may expand.
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not XML: {error}. Mend it there, or export it again") from error
    for system in root.iterfind("{*}System"):
        _apply_notes(system)
    return root


def _apply_notes(system: Element) -> None:
    """Our own exports keep what SSP has no place for in one annotation. Put each fact on its element."""
    owners = {None: system} | {element.get("name"): element for element in system.iterfind("{*}Elements/*")}
    subjects = {(name, c.get("name")): c for name, own in owners.items() for c in own.iterfind("{*}Connectors/*")}
    subjects |= {(name, None): owner for name, owner in owners.items()}
    for note in system.iterfind("{*}Annotations/{*}Annotation[@type='pycosim']/Notes/Note"):
        if (subject := subjects.get((note.get("element"), note.get("connector")))) is not None:
            subject.attrib.update({f"pycosim.{name}": value for name, value in note.attrib.items()})
            subject.extend(note)
