"""How much of the force a column explains that no role has claimed."""

from collections.abc import Mapping, Sequence

import numpy as np

#: Shares of the force's variance. The first is an error of 5% RMS.
NOTABLE, LARGE = 0.0025, 0.05
_ROWS, _ECHO = 60_000, 0.7

Columns = Mapping[str, np.ndarray]


def explained_share(runs: Sequence[Columns], spares: Sequence[np.ndarray]) -> tuple[float, float]:
    """The share of the force's variance that a column explains beyond the known inputs, and how it changes the damping.

    A column that only echoes the force or the motion, as a load cell's voltage or the shaker's command do, has none.
    """
    rows = [np.linspace(0, len(z) - 1, min(len(z), _ROWS // len(runs) + 50), dtype=int) for z in spares]

    def pooled(columns: Sequence[np.ndarray]) -> np.ndarray:
        values = np.concatenate([column[own] for column, own in zip(columns, rows, strict=True)])
        return values / (values.std() or np.inf)

    def known(name: str) -> np.ndarray:
        return pooled([run.get(name, np.broadcast_to(0.0, len(run["time"]))) for run in runs])

    if np.median([_echo(run, z) for run, z in zip(runs, spares, strict=True)]) > _ECHO:
        return 0.0, 0.0
    x, v, force, spare = known("compression"), known("velocity"), known("force"), pooled(spares)
    spare -= spare.mean()
    damping = np.stack([v, np.tanh(5 * v)])
    shape = np.vstack([0 * x + 1, x, x * x, x**3, damping, np.abs(damping)])
    setting, conditions = known("valve"), [known(name) for name in ("initialPressure", "height")]
    basis = np.vstack([shape * factor for factor in (1, setting, setting * setting, *conditions)])
    before, _ = _fitted(basis, force)
    after, weights = _fitted(np.vstack([basis, shape * spare]), force)
    # Against the spread within the runs, since static loads may differ by far more.
    spread = np.mean([part.var() for part in np.split(force, np.cumsum([len(own) for own in rows])[:-1])])
    is_real = before - after > 0.25 * before and spread > 0
    return float((before - after) / spread) if is_real else 0.0, float(weights[len(basis) :] @ shape @ v)


def is_damper(runs: Sequence[Columns]) -> bool:
    """Whether the force follows the velocity more than the compression."""
    leads = [
        abs(correlation(run["force"], run["velocity"])) - abs(correlation(run["force"], run["compression"]))
        for run in runs
    ]
    return bool(np.median(leads) > 0)


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.mean((a - a.mean()) * (b - b.mean())) / (a.std() * b.std() + 1e-300))


def _echo(run: Columns, spare: np.ndarray) -> float:
    if not np.ptp(spare):
        return 0.0
    signals = [run[name] for name in ("force", "compression", "velocity")] + [np.gradient(run["velocity"])]
    return max(abs(correlation(spare, signal)) for signal in signals)


def _fitted(basis: np.ndarray, force: np.ndarray) -> tuple[float, np.ndarray]:
    weights = np.linalg.lstsq(basis @ basis.T, basis @ force, 1e-10)[0]
    return float(np.mean(np.square(weights @ basis - force))), weights
