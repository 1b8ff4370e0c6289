"""What a batch asks of the thing that runs its model."""

from typing import NamedTuple, Protocol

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

    @property
    def messages(self) -> list[str]:
        """The FMU's latest messages."""

    def close(self) -> None: ...
