"""A learner taken through its budget of steps: validation, the best policy, the curve and checkpoints."""

import json
import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pycosim.control.policy import Policy
from pycosim.errors import InputError, SimulationError
from pycosim.learning import checkpoint
from pycosim.learning.curves import COLUMNS, write_curves
from pycosim.learning.learner import Learner

_CHECKPOINT_SECONDS = 30.0


class Trainer:
    """`identity` holds the seed and the settings, and `references` the rivals' validation costs.

    A checkpoint is resumed only if both are as they were. The costs stand for the vehicle, the roads and the reward,
    whose files may have been edited.
    """

    def __init__(
        self, learner: Learner, folder: Path, identity: Mapping[str, Any], references: Mapping[str, float]
    ) -> None:
        self.learner, self._folder = learner, folder
        self._identity, self.references = json.loads(json.dumps(identity, default=_describe)), references
        self.rows: list[list[float]] = []  # With the columns of the curve, and the time of day.
        self._best = self._actor_state()
        self._started = self._saved = time.monotonic()

    @property
    def seconds(self) -> float:
        """Since the start, without the time between an interruption and its resumption."""
        return time.monotonic() - self._started

    @property
    def curve(self) -> dict[str, np.ndarray]:
        return dict(zip(COLUMNS, np.array(self.rows).T, strict=False))

    @property
    def lowest_cost(self) -> float:
        return min((row[2] for row in self.rows), default=math.inf)

    def resume(self) -> None:
        record, arrays = checkpoint.load(self._folder)
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        try:
            self._check_unchanged(record)
            self._best = {name: tensors.pop(f"best.{name}") for name in self._best}
            self.learner.load_state_dict(tensors)
            self.rows = record["rows"]
            self._started -= record["seconds"]
        except (KeyError, TypeError, RuntimeError) as error:
            raise checkpoint.damaged(self._folder) from error

    def run(
        self,
        rounds: int,
        validate: Callable[[Policy], float],
        progress: Callable[[float, float], None] | None,
        shows_curves: bool,
    ) -> Policy:
        """Give the policy with the lowest validation cost. The untrained one competes too."""
        learner = self.learner
        while True:
            is_due = not self.rows or int(learner.share_done * rounds) > self.rows[-1][0] * rounds // learner.budget
            if is_due:
                cost = validate(learner.policy())
                if cost < self.lowest_cost:
                    self._best = self._actor_state()
                self.rows.append([int(learner.steps), learner.recent_cost(), cost, time.time()])
            if is_due or time.monotonic() - self._saved > _CHECKPOINT_SECONDS:
                self._save()
            if is_due and shows_curves:
                write_curves(self._folder, self.rows)
            if progress:
                progress(learner.share_done, self.lowest_cost)
            if learner.share_done == 1:
                return learner.policy(self._best)
            learner.iterate()
            if not learner.actor_adam.weights.sum().isfinite():
                raise SimulationError("The learning has diverged. Lower learning_rate and critic_learning_rate.")

    def _actor_state(self) -> dict[str, torch.Tensor]:
        return {name: tensor.to("cpu", copy=True) for name, tensor in self.learner.actor.state_dict().items()}

    def _save(self) -> None:
        tensors = self.learner.state_dict() | {f"best.{name}": tensor for name, tensor in self._best.items()}
        record = {"identity": self._identity, "references": self.references, "rows": self.rows}
        arrays = {name: tensor.cpu().contiguous().numpy() for name, tensor in tensors.items()}
        checkpoint.save(self._folder, record | {"seconds": self.seconds}, arrays)
        self._saved = time.monotonic()

    def _check_unchanged(self, record: Mapping[str, Any]) -> None:
        before, now = record["identity"], self._identity
        for key in (*before, *now):
            if before.get(key) != now.get(key):
                raise InputError(
                    f"The run in '{self._folder}' began with {key} = {before.get(key, 'unset')}, and now it is "
                    f"{now.get(key, 'unset')}. To resume, repeat its recipe, --seed and --set."
                )
        if not all(
            math.isclose(record["references"][name], cost, rel_tol=1e-3) for name, cost in self.references.items()
        ):
            raise InputError(
                f"The vehicle, the roads or the reward have changed since the run in '{self._folder}' began. Change "
                "them back, or start again with --overwrite and no --resume."
            )


def _describe(value: Any) -> str:
    """A name that is the same in the next process, as an object's address is not."""
    return str(value) if isinstance(value, Path) else getattr(value, "__qualname__", type(value).__name__)
