"""A learner taken through its budget of steps: validation, the best policy, the curve and checkpoints."""

import math
import time
from collections.abc import Callable

import numpy as np
import torch

from pycosim.control.policy import Policy
from pycosim.errors import SimulationError
from pycosim.learning.checkpoint import Checkpoint, damaged
from pycosim.learning.curves import COLUMNS, FILES, Row, write_curves
from pycosim.learning.identity import RunIdentity
from pycosim.learning.learner import Learner
from pycosim.report.provenance import code_version
from pycosim.storage.outputs import OutputFolder

_CHECKPOINT_SECONDS = 30.0


class Trainer:
    def __init__(
        self, learner: Learner, folder: OutputFolder, identity: RunIdentity, validate: Callable[[Policy], float]
    ) -> None:
        self.learner, self._folder, self._identity, self._validate = learner, folder, identity, validate
        self.rows: list[Row] = []
        self.versions, self.lowest_cost = [code_version()], math.inf
        self._best = self._actor_state()
        self._started = self._saved = time.monotonic()

    @property
    def seconds(self) -> float:
        """Since the start, without the time between an interruption and its resumption."""
        return time.monotonic() - self._started

    @property
    def curve(self) -> dict[str, np.ndarray]:
        return dict(zip(COLUMNS, np.array(self.rows).T, strict=False))

    def resume(self, earlier: Checkpoint) -> None:
        self._identity.check_continues(earlier, self._folder.path)
        tensors = {name: torch.from_numpy(array) for name, array in earlier.arrays.items()}
        expected = self._state()
        for name in sorted({*expected, *tensors}):
            if (
                len({(t.shape, t.dtype) if (t := own.get(name)) is not None else None for own in (expected, tensors)})
                > 1
            ):
                raise damaged(self._folder.path, f"{name} does not fit the networks.")
        self._best = {name: tensors.pop(f"best.{name}") for name in self._best}
        self.learner.load_state_dict(tensors)
        self.rows, self.lowest_cost = earlier.rows, earlier.lowest_cost
        self._started -= earlier.seconds
        if earlier.versions[-1:] == self.versions:
            self.versions = earlier.versions
        else:
            # Later policies must compete with the best one on the same terms.
            self.versions = [*earlier.versions, *self.versions]
            self.lowest_cost = self._validate(self.learner.policy(self._best))

    def run(self, rounds: int, progress: Callable[[float, float], None] | None, shows_curves: bool) -> Policy:
        """Give the policy with the lowest validation cost. The untrained one competes too."""
        learner = self.learner
        while True:
            is_due = not self.rows or int(learner.share_done * rounds) > self.rows[-1][0] * rounds // learner.budget
            if is_due:
                cost = self._validate(learner.policy())
                if cost < self.lowest_cost:
                    self._best, self.lowest_cost = self._actor_state(), cost
                self.rows.append((int(learner.steps), learner.recent_cost(), cost, time.time()))
            if is_due or time.monotonic() - self._saved > _CHECKPOINT_SECONDS:
                self._save()
            if is_due and shows_curves:
                self._show_curves()
            if progress:
                progress(learner.share_done, self.lowest_cost)
            if learner.share_done == 1:
                return learner.policy(self._best)
            learner.iterate()
            if not learner.actor_adam.weights.sum().isfinite():
                raise SimulationError("The learning has diverged. Lower the learning rates.")

    def _actor_state(self) -> dict[str, torch.Tensor]:
        return {name: tensor.to("cpu", copy=True) for name, tensor in self.learner.actor.state_dict().items()}

    def _state(self) -> dict[str, torch.Tensor]:
        return self.learner.state_dict() | {f"best.{name}": tensor for name, tensor in self._best.items()}

    def _save(self) -> None:
        """The last checkpoint stays until the new one is whole, and on the disk."""
        identity = self._identity
        arrays = {name: tensor.cpu().contiguous().numpy() for name, tensor in self._state().items()}
        known = identity.settings, identity.inputs, identity.references
        with self._folder.adding() as draft:
            Checkpoint(*known, self.versions, self.rows, self.lowest_cost, self.seconds, arrays).save(draft)
        self._saved = time.monotonic()

    def _show_curves(self) -> None:
        # TensorBoard keeps its file open, and would not see another that took its name.
        with self._folder.adding() as draft:
            write_curves(draft, self.rows, self._folder.path if self._folder.holds(FILES[1]) else None)
