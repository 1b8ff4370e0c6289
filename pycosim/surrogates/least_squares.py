"""Levenberg and Marquardt's method with bounds, for many residuals that are slow to get.

SciPy's own decomposes the whole Jacobian at each step, which would cost more here than the simulations do.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

Function = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Limits:
    """Each parameter's bounds, and how hard it is drawn to its start."""

    start: np.ndarray
    low: np.ndarray
    high: np.ndarray
    pull: np.ndarray


def minimise(
    residuals: Function, jacobian: Function, limits: Limits, point: np.ndarray, iterations: int, gain: float = 2e-3
) -> np.ndarray:
    """Stop after two steps in a row that gain less than this share. The Jacobian has a row for each parameter."""

    def cost(errors: np.ndarray, at: np.ndarray) -> float:
        return errors @ errors + np.square(limits.pull * (at - limits.start)).sum()

    errors, damping, idle, scale = residuals(point), 1e-2, 0, np.zeros(len(point))
    for _ in range(iterations):
        slopes = jacobian(point)
        curvature = slopes @ slopes.T + np.diag(limits.pull**2)
        gradient = slopes @ errors + limits.pull**2 * (point - limits.start)
        scale = np.maximum(scale / 2, np.sqrt(curvature.diagonal()) + 1e-12)
        before = cost(errors, point)
        for _ in range(12):
            root = linalg.cholesky(curvature / np.outer(scale, scale) + damping * np.eye(len(point)))
            target = -linalg.solve_triangular(root, gradient / scale, trans="T")
            bounds = scale * (limits.low - point), scale * (limits.high - point) + 1e-12
            trial = point + optimize.lsq_linear(root, target, bounds, "bvls").x / scale
            trial = trial.clip(limits.low, limits.high)
            if cost(tried := residuals(trial), trial) < before:
                point, errors, damping = trial, tried, max(damping / 5, 1e-10)
                break
            damping *= 4
        idle = idle + 1 if cost(errors, point) > (1 - gain) * before else 0
        if idle == 2:
            break
    return point
