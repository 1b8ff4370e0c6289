"""A recipe's [apg] table. docs/learners.md explains each setting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pycosim.control.laws.dwell import DWELL
from pycosim.errors import InputError, check_count, check_range
from pycosim.learning.settings import LearnerSettings
from pycosim.tables.units import Quantity, quantity


@dataclass(frozen=True)
class ApgSettings(LearnerSettings):
    steps: int = 500_000
    envs: int = 64
    hidden: Sequence[int] = (32,)
    learning_rate: float = 3e-3
    horizon: int = 50  # Steps of each env between updates.
    lookahead: int = 50  # The least number of later steps whose cost an action is charged with.
    gated: bool = True
    history: int = 0  # How many earlier observations the policy keeps.
    memory: int = 0  # How many states of its own it learns to keep.
    observe_prior: bool = False
    shared: bool = False  # Whether one network serves each corner of the car, with `memory` states for each.
    start: Mapping[str, Quantity] = field(default_factory=dict)  # Commands of the untrained policy, if not at rest.
    dwell: Quantity = DWELL  # The least time for which a valve stays open or shut. With zero it is proportional.
    rms: Mapping[str, Quantity] = field(default_factory=dict)  # Limits, each a value or a controller's name.

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_counts("horizon")
        self._check_flags("gated", "observe_prior", "shared")
        if self.shared and self.observe_prior:
            raise InputError("A prior's memory belongs to no corner, so set shared or observe_prior to false.")
        check_count("lookahead", self.lookahead, 0)
        check_range("envs times the sum of horizon and lookahead", self.envs * (self.horizon + self.lookahead), 1, 1e6)
        check_count("history", self.history, 0, 64)
        check_count("memory", self.memory, 0, 256)
        check_range("dwell", quantity("dwell", self.dwell, "s"), 0, 60, "s")
        if not isinstance(self.start, Mapping):
            raise InputError(
                f"start is {self.start!r}, but must name actions. Write, for instance, start.valve = 0.55."
            )
        if not isinstance(self.rms, Mapping):
            raise InputError(f'rms is {self.rms!r}, but must name signals. Write, for instance, rms.travel = "20mm".')

    @property
    def limits(self) -> Mapping[str, Quantity]:
        return self.rms
