"""run.json: what a finished training run was."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_type_hints

from pycosim.errors import InputError
from pycosim.storage.formats import read_versioned, to_json

RUN_FILE = "run.json"
_FORMAT = 3
#: What formats 1 and 2 lack. They did not say whether the test roads were unseen.
_ADDED: dict[str, Any] = {
    "device": "cpu",
    "failures": 0,
    "unseen": None,
    "versions": [],
    "inputs": {},
    "warnings": [],
    "provenance": {},
}


@dataclass(frozen=True)
class RunRecord:
    seed: int
    recipe: dict[str, dict[str, Any]]  # Its tables, with every change made.
    device: str
    versions: list[str]  # Of the code that trained it: several, if it was resumed after an upgrade.
    inputs: dict[str, str]  # The checksum of each file that the recipe names.
    seconds: float
    failures: int
    test_costs: dict[str, float | None]  # None where a car failed.
    unseen: bool | None
    warnings: list[str]
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def env(self) -> dict[str, Any]:
        return self.recipe["env"]

    def save(self, folder: Path) -> None:
        (folder / RUN_FILE).write_text(to_json({"format": _FORMAT, **vars(self)}))

    @classmethod
    def load(cls, folder: Path) -> "RunRecord":
        record = cls(**read_versioned(folder / RUN_FILE, _FORMAT, get_type_hints(cls), _ADDED))
        if "env" not in record.recipe:
            raise InputError(f"'{folder / RUN_FILE}' is damaged: its recipe lacks env. Restore it, or train it again.")
        return record
