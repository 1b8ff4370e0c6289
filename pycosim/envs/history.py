"""How each env came to where it is: the draw that began its episode, and the actions since."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycosim.errors import InputError
from pycosim.solver.batch import Batch

MOST_BYTES = 2**30


@dataclass(eq=False, slots=True)
class Start:
    """A generator as it was before it drew an episode. Copies of an env that play that episode share this."""

    kind: type[np.random.BitGenerator]
    state: Any
    sequence: Any
    children: int  # Sensors spawn their streams from the sequence, which counts them.
    drawn: bytes = b""  # A checksum of the parameters and roads, once a snapshot has needed it.

    @staticmethod
    def of(random: np.random.Generator) -> "Start":
        bits: Any = random.bit_generator
        return Start(type(bits), bits.state, bits.seed_seq, bits.seed_seq.n_children_spawned)

    def generator(self) -> np.random.Generator:
        bits = self.kind(np.random.SeedSequence(**self.sequence.state | {"n_children_spawned": self.children}))
        bits.state = self.state
        return np.random.Generator(bits)


def drawn(batch: Batch, lane: int, duration: float) -> bytes:
    """A checksum of what a lane was given at its reset."""
    w, times = batch.engine.workspace, np.linspace(0, duration, 1024)
    roads = [batch.driven_values(lane, name, times) for name in batch.driven]
    return hashlib.sha1(np.concatenate([w.parameters[:, lane], *roads]).tobytes()).digest()


class ActionLog:
    """The actions of the latest steps, for a replay."""

    def __init__(self, actions: np.ndarray) -> None:
        self._actions, self._log = actions, bytearray()

    def append(self) -> None:
        self._log += self._actions.data
        if len(self._log) > MOST_BYTES:
            self.keep(MOST_BYTES // 2 // self._actions.nbytes)

    def keep(self, steps: int) -> None:
        del self._log[: max(0, len(self._log) - steps * self._actions.nbytes)]

    def latest(self, steps: int) -> np.ndarray:
        """By env, step and action."""
        first = len(self._log) - steps * self._actions.nbytes
        if first < 0:
            raise InputError(
                f"This env is restored by a replay, and the actions of its episodes have passed {MOST_BYTES >> 30} GB. "
                "Use shorter episodes, or fewer envs."
            )
        return np.frombuffer(self._log[first:]).reshape(steps, *self._actions.shape).swapaxes(0, 1)
