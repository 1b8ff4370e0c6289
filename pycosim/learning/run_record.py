"""run.json: what a finished training run was."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pycosim.storage.formats import read_versioned

RUN_FILE = "run.json"


@dataclass(frozen=True)
class RunRecord:
    recipe: Mapping[str, Mapping[str, Any]]

    @property
    def env(self) -> Mapping[str, Any]:
        return self.recipe["env"]

    @classmethod
    def load(cls, folder: Path) -> "RunRecord":
        return cls(**read_versioned(folder / RUN_FILE, 3, ["recipe"]))
