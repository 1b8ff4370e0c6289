"""The paper's equations 4 to 9 and its polynomial, which are linear in their coefficients."""

import numpy as np
import torch
from torch import Tensor, nn

from pycosim.surrogates.envelope import HEIGHT, PRESSURE, VALVE, Envelope
from pycosim.surrogates.samples import Samples
from pycosim.vehicles.parts.fitted import Surrogate

#: Each term is a product of the compression x, its velocity v, sgn v, the initial pressure P0 and the height h.
TERMS = {
    "linear": ("x",),
    "linear-velocity": ("x", "v"),
    "quadratic": ("x", "v", "x x", "v v", "x v"),
    "quadratic-reduced": ("x", "v", "x x"),
    "berg": ("x", "x x", "sgn", "v sgn", "v v sgn"),
    "polynomial": ("x", "v", "x x", "v v", "x v", "P0 P0", "P0 x", "P0 v", "h x"),
}
_STATIC = ("1", "P0", "h")
_INDISTINCT, _INDISTINCT_LOAD = 5e-3, 1e-6  # The share of a term that must be its own.
_STICKING = 5e-4  # m/s. A solver cannot step through a true jump.


class Regression(nn.Module):
    """The static load is a constant, and a term for each of P0 and h that varies. Each valve state has its own set."""

    def __init__(self, model: str, envelope: Envelope) -> None:
        super().__init__()
        fixed = {name for name, k in (("P0", PRESSURE), ("h", HEIGHT)) if not envelope.varies[k]}
        self.terms = [term for term in (*_STATIC, *TERMS[model]) if not fixed.intersection(term.split())]
        self.valves: tuple[str, ...] = ("",)
        if envelope.varies[VALVE]:
            self.valves = (", hard", ", soft") if envelope.has_command else (", open", ", shut")
        self.coefficients = nn.Linear(len(self.terms) * len(self.valves), 2, bias=False, dtype=torch.float64)

    def basis(self, inputs: Tensor) -> Tensor:
        x, v, valve, pressure, height = (inputs[:, k : k + 1] for k in range(5))
        factors = {"1": 0 * x + 1, "x": x, "v": v, "sgn": torch.tanh(v / _STICKING), "P0": pressure, "h": height}
        products = []
        for first, *others in map(str.split, self.terms):
            products.append(factors[first])
            for name in others:
                products[-1] = products[-1] * factors[name]
        terms = torch.cat(products, 1)
        return torch.cat([terms * valve, terms * (1 - valve)], 1) if len(self.valves) > 1 else terms

    def forward(self, inputs: Tensor) -> Tensor:
        return self.coefficients(self.basis(inputs))


def fit_regression(model: str, envelope: Envelope, samples: Samples) -> Surrogate:
    core = Regression(model, envelope).requires_grad_(False)
    basis = core.basis(torch.tensor(samples.inputs)).numpy() * samples.weights[:, None]
    sizes, force = np.linalg.norm(basis, axis=0) + 1e-300, samples.force * samples.weights
    # On one sine, x² and v² add up to a constant. A term that the earlier ones can stand for stays at zero.
    basis, distinct = basis / sizes, list[int]()
    products = basis.T @ basis
    for k, term in enumerate(core.terms * len(core.valves)):
        shared = products[k, distinct] @ np.linalg.solve(products[np.ix_(distinct, distinct)], products[distinct, k])
        if products[k, k] - shared > (_INDISTINCT_LOAD if term in _STATIC else _INDISTINCT) ** 2:
            distinct.append(k)
    solution = np.zeros(len(sizes))
    solution[distinct] = np.linalg.lstsq(basis[:, distinct], force)[0] / sizes[distinct]
    core.coefficients.weight[:] = torch.tensor(np.stack([solution, 0 * solution]))
    names = [term + valve for valve in core.valves for term in core.terms]
    return envelope.surrogate(model, core, details=dict(zip(names, solution.tolist(), strict=True)))
