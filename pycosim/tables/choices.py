"""A choice as users type it: `KIND:VALUE,...,NAME=VALUE,...`, where the kind may be a file."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pycosim.errors import InputError, check_known, check_range
from pycosim.tables.units import quantity


@dataclass(frozen=True)
class Choice:
    kind: str  # In lower case. For a file it is the suffix, such as ".fmu".
    values: list[str]  # The items that have no name.
    options: dict[str, str]
    file: Path | None = None

    @classmethod
    def parse(cls, text: str, suffixes: Sequence[str] = ()) -> "Choice":
        """Text that names a file with one of these suffixes is split after it, so the path may hold any character."""
        found = re.fullmatch(rf"(.*({'|'.join(map(re.escape, suffixes))}))(?::([^/\\]*|.*=.*))?", text, re.I | re.S)
        if suffixes and found:
            file, kind, rest = Path(found[1]), found[2], found[3] or ""
        else:
            file, (kind, _, rest) = None, text.partition(":")
        values, options = [], {}
        for item in filter(str.strip, rest.split(",")):
            name, equals, value = (part.strip() for part in item.partition("="))
            if not equals:
                values.append(name)
            elif name in options:
                raise InputError(f"'{text}' gives {name} twice. Keep one of them.")
            else:
                options[name] = value
        return cls(kind.strip().lower(), values, options, file)

    @property
    def tail(self) -> str:
        """What follows the kind or the file, with its colon, as `parse` reads it."""
        items = [*self.values, *(f"{name}={value}" for name, value in self.options.items())]
        return f":{','.join(items)}" if items else ""

    def with_option(self, name: str, value: Any) -> str:
        """The whole text, with this option set, as the last."""
        options = {key: text for key, text in self.options.items() if key != name} | {name: value}
        return f"{self.file or self.kind}{dataclasses.replace(self, options=options).tail}"

    def settings(self, subject: str, target: Any) -> dict[str, Any]:
        """The options in SI, for those fields of a dataclass whose metadata give a `unit`, and perhaps a `low`.

        A field whose metadata give `words` takes one of those instead.
        """
        known = {f.name: f.metadata for f in dataclasses.fields(target) if f.metadata.keys() & {"unit", "words"}}
        settings: dict[str, Any] = {}
        for name, value in self.options.items():
            check_known(f"{subject} option", name, known)
            if "words" in known[name]:
                settings[name] = value.lower()
                check_known(name, settings[name], known[name]["words"])
            else:
                settings[name] = quantity(f"The {subject}'s {name}", value, known[name]["unit"])
            if "low" in known[name]:
                check_range(f"The {subject}'s {name}", settings[name], **known[name])
        return settings
