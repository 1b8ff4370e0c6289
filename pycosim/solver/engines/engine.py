"""What a batch asks of the thing that runs its model."""

from typing import NamedTuple, Protocol

import numpy as np

from pycosim.fmi.binary import Library
from pycosim.solver.workspace import Workspace


class Account(NamedTuple):
    """Why a lane last failed."""

    reason: str = ""
    is_bug: bool = False  # A block's code is at fault, and not the model.


class Engine(Protocol):
    workspace: Workspace

    def run(self, job: int, samples: int) -> bool:
        """Do a job, and say whether any lane has stopped."""

    def account(self, lane: int) -> Account: ...

    def live_instances(self, lane: int) -> list[tuple[Library, int]] | None:
        """The instances of FMUs that hold some of a lane's state between advances, or None if any is out of reach."""

    def lane_memory(self) -> list[np.ndarray]:
        """Views by lane of all the other numbers that change after a reset."""

    @property
    def messages(self) -> list[str]:
        """The FMU's latest messages."""

    def close(self) -> None: ...
