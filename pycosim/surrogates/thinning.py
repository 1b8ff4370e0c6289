"""Choose the rows of long logs on which a model with states is fitted.

The states need a run's whole history, but only its outline. So a run is followed coarsely, except in a few windows,
which are followed closely and scored.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pycosim.rigs.logs import RigLog
from pycosim.rigs.motion import settled_from
from pycosim.rigs.response import Track, history
from pycosim.surrogates.envelope import COMPRESSION, VALVE, VELOCITY, Envelope, error_weights

_ROWS_A_CYCLE, _WINDOWS = 60, 6
_COARSE_STEP, _SWITCHING = 0.08, 0.2


@dataclass(frozen=True)
class Excerpt:
    track: Track
    scored: np.ndarray  # Rows of the track.
    weights: np.ndarray
    force: np.ndarray
    pressure: np.ndarray  # NaN where it was not logged.


def excerpt(logs: Sequence[RigLog], envelope: Envelope, budget: int, rows_a_stroke: int) -> Excerpt:
    """With about this many scored rows in all. The squared weights give the mean of the runs' relative errors."""
    runs, times, parts = list[np.ndarray](), [], []
    for log, factors in zip(logs, error_weights(logs), strict=True):
        inputs = history(log)
        past, stroke = len(inputs) - len(log), envelope.high[COMPRESSION] - envelope.low[COMPRESSION]
        rows, is_scored = _thin(inputs, log, stroke / rows_a_stroke, budget / len(logs))
        own = rows[is_scored] - past
        shares = np.gradient(rows)[is_scored].clip(max=np.quantile(np.diff(own), 0.9))
        weights = factors[own] * np.sqrt(shares / shares.sum() / len(logs))
        scored = sum(map(len, runs)) + np.flatnonzero(is_scored)
        parts.append((scored, weights, log["force"][own], log.given(pressure=np.nan)["pressure"][own]))
        runs.append(inputs[rows])
        times.append(log.step * rows)
    return Excerpt(Track.through(runs, times), *map(np.concatenate, zip(*parts, strict=True)))


def _thin(inputs: np.ndarray, log: RigLog, distance: float, budget: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows to follow, and which of them to score. A density is the share of rows that are kept."""
    index, past = np.arange(len(inputs)), len(inputs) - len(log)
    switches = np.abs(np.diff(inputs[:, VALVE], append=inputs[-1, VALVE])) > 0.05
    since = log.step * (index - np.maximum.accumulate(np.where(switches, index, -len(index) / log.step)))
    switching = np.where(since < 2 * log.step, 1, log.step / (since / 4 + 1e-9) * (since < _SWITCHING))
    travelled = np.abs(np.gradient(inputs[:, COMPRESSION])) / distance
    coarse = np.minimum(1, travelled + log.step / _COARSE_STEP + switching)
    turning = np.diff(inputs[past:, VELOCITY]).std() / inputs[past:, VELOCITY].std() / (2 * np.pi)
    close = np.minimum(1, coarse + _ROWS_A_CYCLE * turning)

    first = past + settled_from(log.columns)
    share = min(1, budget / close[first:].sum())
    is_scored = (index >= first) & ((index - first) * _WINDOWS / (len(index) - first) % 1 >= 1 - share)
    density = np.where(is_scored, close, coarse)
    rows = np.flatnonzero(np.diff(np.floor(np.cumsum(density)), prepend=-1) + switches + np.roll(switches, 1))
    return rows, is_scored[rows]
