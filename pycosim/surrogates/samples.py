"""Rows of logs, for models that have no memory."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from pycosim.rigs.logs import RigLog
from pycosim.rigs.motion import smoothed
from pycosim.surrogates.envelope import error_weights
from pycosim.vehicles.parts.fitted import INPUTS

_ROWS = 250_000


@dataclass(frozen=True)
class Samples:
    inputs: np.ndarray
    force: np.ndarray
    force_rate: np.ndarray  # Along the logged trajectory, if it was asked for.
    pressure: np.ndarray  # NaN where it was not logged.
    weights: np.ndarray  # Turn a force error into a relative one.

    @classmethod
    def of(cls, logs: Sequence[RigLog], random: np.random.Generator, with_rates: bool) -> "Samples":
        """Up to the same number from each log, shuffled."""
        parts = []
        for log, factors in zip(logs, error_weights(logs), strict=True):
            rows = random.permutation(len(log))[: _ROWS // len(logs) + 1]
            inputs = np.column_stack([log[name][rows] for name in INPUTS])
            rates = smoothed(log["force"], log.step)[1] if with_rates else np.full(len(log), np.nan)
            columns = log["force"], rates, log.given(pressure=np.nan)["pressure"]
            parts.append((inputs, *(column[rows] for column in (*columns, factors))))
        whole = cls(*map(np.concatenate, zip(*parts, strict=True)))
        return whole[random.permutation(len(whole.force))]

    def __getitem__(self, rows: np.ndarray | slice) -> "Samples":
        return Samples(*(getattr(self, field.name)[rows] for field in fields(self)))
