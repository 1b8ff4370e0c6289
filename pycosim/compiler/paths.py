"""Take the builder's folders out of an FMU that OpenModelica has made.

They stand in its messages, its sources and its binary, and in the names of the resources that it carries. The binary's
strings cannot move, so each folder gives way to as many slashes, which a path may repeat freely.
"""

import re
import zipfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

_LOADED = re.compile(rb'#define _OMC_LIT_RESOURCE_\d+_dir_data "(.+)"')
_MODEL_FOLDER = re.compile(rb'->modelDir = "(.+)"')
# The folder of any Modelica file, such as one behind a symbolic link.
_SOURCE_FOLDER = rb'(?<=[\0"\[])(?:[A-Z]:)?/(?!/)[^\0"\n]*/(?=[^/\0"\n]+\.mo[\0":])'
_VERBATIM = re.compile("sources/.*/|sources/config|resources/tables/")  # The runtime, and the user's data.
_END = rb'(?=\0|\\?")'


class PathRemover:
    """Removes these folders, and those that the FMU's Modelica files were loaded from.

    A path that the model itself states, such as a table's file name, stays as it is.
    """

    def __init__(self, fmu: Path, folders: Iterable[Path]) -> None:
        with zipfile.ZipFile(fmu, metadata_encoding="utf-8") as source:
            names = [name for name in source.namelist() if not name.endswith(("/", "static.log"))]
            self.files = {name: source.read(name) for name in names}
        code = self.files[f"sources/{fmu.stem}.c"]
        self._roots = sorted({root.decode() for root in _LOADED.findall(code)}, key=len, reverse=True)
        homes = [home.decode() for home in _MODEL_FOLDER.findall(code)]
        self._patterns = [
            *(_spelled(folder.as_posix()) + rb'(?=[/\0"])' for folder in folders),
            *(_root_pattern(root, homes, names) for root in self._roots),
            *(_spelled(home) + _END for home in homes),
            _SOURCE_FOLDER,
        ]

    def carries(self, path: str) -> bool:
        """Whether OpenModelica has packed the file that had this path."""
        return _carried(path).removesuffix("/") in self.files

    def clean(self, content: bytes) -> bytes:
        for pattern in self._patterns:
            content = re.sub(pattern, _blank, content)
        return content

    def write(self, target: Path, added: dict[str, bytes]) -> None:
        """Write a clean copy of the FMU, with files added."""
        with zipfile.ZipFile(target, "w") as copy:
            for name, content in (self.files | added).items():
                if root := next((root for root in self._roots if name.startswith(_carried(root))), None):
                    name = f"resources{_kept(root)}/{name.removeprefix(_carried(root))}"
                elif name.endswith(".json"):
                    content = re.sub(rb'("file": ?")/+', rb"\1", self.clean(content))
                elif not _VERBATIM.match(name):
                    content = self.clean(content)
                copy.writestr(_entry(name), content, compresslevel=3)


def _blank(match: re.Match[bytes]) -> bytes:
    """In a binary, the linker may have made a string's last word serve as another string too, so that stays."""
    word = match[0].rpartition(b"/")[2] if match.string[match.end() : match.end() + 1] == b"\0" else b""
    return word.rjust(len(match[0]), b"/")


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
    return entry


def _root_pattern(root: str, homes: list[str], files: Iterable[str]) -> bytes:
    """Matches what is to go of a package's folder, wherever OpenModelica has written it down."""
    tails = ["", *(home.removeprefix(root) for home in homes if home.startswith(root))]
    tails += [f"/{name.removeprefix(_carried(root))}" for name in files if name.startswith(_carried(root))]
    endings = b"|".join([rb'/[^\0"\n]*\.mo[\0":]', *(_spelled(tail) + _END for tail in tails)])
    return rb"%s(?=%s(?:%s))" % (_spelled(root.removesuffix(_kept(root))), _spelled(_kept(root)), endings)


def _kept(root: str) -> str:
    """A package's folder has the package's name. The folder of a lone file may be called anything."""
    return f"/{PurePosixPath(root).name}" if Path(root, "package.mo").is_file() else ""


def _carried(root: str) -> str:
    """Where an FMU holds the resources from a folder. Its binary looks there, under whatever path it has for them."""
    return f"resources/{root.replace(':', '').lstrip('/')}/"


def _spelled(text: str) -> bytes:
    """A pattern for text as it is, or as OpenModelica escapes it in JSON."""
    return b"".join(
        re.escape(bytes([byte])) if byte < 128 else rb"(?:%c|\\uffffff%x)" % (byte, byte) for byte in text.encode()
    )
