"""The part of PPO's critic that is solved for, not learned: a quadratic form, which is a linear car's exact value."""

import numpy as np
import torch
from torch import nn

WIDEST = 16
#: How much the error that twins share counts, against that by which they differ. Only the difference steers the policy.
SHARED_WEIGHT = 0.03
_RIDGE = 1e-5
_PAIRS_A_TERM = 50


class QuadraticForm(nn.Module):
    """Least squares follow a changing policy at once. Gradient steps lag, and lead it into instability."""

    weights: torch.Tensor
    gram: torch.Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self._rows, self._columns = np.triu_indices(width + 1)
        self.register_buffer("weights", torch.zeros(len(self._rows), dtype=torch.float64))
        self.register_buffer("gram", torch.outer(self.weights, self.weights))

    def terms(self, states: np.ndarray) -> np.ndarray:
        """A row for each product of two states, or of a state and one."""
        factors = np.vstack([states.T, np.ones(len(states))])
        return factors[self._rows] * factors[self._columns]

    def value(self, terms: np.ndarray) -> np.ndarray:
        return self.weights.numpy() @ terms

    def correct(self, terms: np.ndarray, errors: np.ndarray, usable: np.ndarray) -> None:
        """Take on as much of the errors as a form can. Twins are neighbours, and `usable` has a flag for each pair."""
        both = np.vstack([terms, errors])
        first, second = both[:, ::2] * usable, both[:, 1::2] * usable
        apart, shared = first - second, first + second
        products = apart @ apart.T + SHARED_WEIGHT * (shared @ shared.T)
        # A rollout too small to decide every term counts together with those before it, and moves the form less.
        share, gram = min(1.0, max(1, usable.sum()) / (_PAIRS_A_TERM * len(terms))), self.gram.numpy()
        gram[:] = (1 - share) * gram + products[:-1, :-1]
        ridge = np.diag(_RIDGE / share**2 * gram.diagonal() + 1e-300)
        self.weights += torch.from_numpy(np.linalg.solve(gram + ridge, products[:-1, -1]))
