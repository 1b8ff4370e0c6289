"""The paper's equations 4 to 9 and its polynomial, which are linear in their coefficients."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from pycosim.networks.builder import GraphBuilder
from pycosim.surrogates.envelope import HEIGHT, PRESSURE, VALVE, Envelope
from pycosim.surrogates.samples import Samples
from pycosim.vehicles.parts.fitted import INPUTS, Surrogate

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


def _basis(terms: Sequence[str], is_switched: bool, inputs: Sequence[Any]) -> list[Any]:
    """Each term of these inputs, which are arrays or a graph's values. Each end of the valve's range has a set."""
    x, v, valve, pressure, height = inputs
    factors = {"1": 0 * x + 1, "x": x, "v": v, "sgn": np.tanh(v / _STICKING), "P0": pressure, "h": height}
    products = [functools.reduce(operator.mul, map(factors.get, term.split())) for term in terms]
    return [product * share for share in (valve, 1 - valve) for product in products] if is_switched else products


def fit_regression(model: str, envelope: Envelope, samples: Samples) -> Surrogate:
    """The static load is a constant, and a term for each of P0 and h that varies."""
    fixed = {name for name, k in (("P0", PRESSURE), ("h", HEIGHT)) if not envelope.varies[k]}
    terms = [term for term in (*_STATIC, *TERMS[model]) if not fixed.intersection(term.split())]
    is_switched = bool(envelope.varies[VALVE])
    settings = ("",) if not is_switched else (", hard", ", soft") if envelope.has_command else (", open", ", shut")
    basis = np.column_stack(_basis(terms, is_switched, list(samples.inputs.T))) * samples.weights[:, None]
    sizes, force = np.linalg.norm(basis, axis=0) + 1e-300, samples.force * samples.weights
    # On one sine, x² and v² add up to a constant. A term that the earlier ones can stand for stays at zero.
    basis, distinct = basis / sizes, list[int]()
    products = basis.T @ basis
    for k, term in enumerate(terms * len(settings)):
        shared = products[k, distinct] @ np.linalg.solve(products[np.ix_(distinct, distinct)], products[distinct, k])
        if products[k, k] - shared > (_INDISTINCT_LOAD if term in _STATIC else _INDISTINCT) ** 2:
            distinct.append(k)
    solution = np.zeros(len(sizes))
    solution[distinct] = np.linalg.lstsq(basis[:, distinct], force)[0] / sizes[distinct]
    builder = GraphBuilder()
    values = _basis(terms, is_switched, [builder.input.take([k]) for k in range(len(INPUTS))])
    core = builder.graph(builder.apply("linear", builder.apply("join", *values), np.stack([solution, 0 * solution])))
    names = [term + setting for setting in settings for term in terms]
    return envelope.surrogate(model, core, details=dict(zip(names, solution.tolist(), strict=True)))
