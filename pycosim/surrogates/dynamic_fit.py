"""Fit the `dynamic` model by simulating it along the logs."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from scipy.optimize import lsq_linear

from pycosim.networks.from_torch import to_graph
from pycosim.networks.graph import Graph
from pycosim.rigs.logs import RigLog
from pycosim.surrogates.dynamic import FORCES, STATES, Dynamic
from pycosim.surrogates.envelope import COMPRESSION, Envelope
from pycosim.surrogates.least_squares import Limits, minimise
from pycosim.surrogates.thinning import Excerpt, excerpt
from pycosim.vehicles.parts.fitted import INPUTS, Surrogate

_PULL, _NUDGE = 2e-4, 1e-5
# Scored rows, other rows a stroke, and the share of the iterations.
_STAGES = ((12_000, 20, 0.85), (40_000, 100, 0.15))


class _DynamicFit:
    """The parameters are the memory's knobs, and then the frame's weights, which act linearly."""

    def __init__(self, envelope: Envelope) -> None:
        self.model = Dynamic(envelope)
        memory, frame = self.model.memory, self.model.frame
        self.graph, self.force = to_graph(memory), envelope.stiffness / envelope.inverse_half[COMPRESSION]
        # No branch feels another or the gas, so one simulation can nudge a knob of each. All feel the valve.
        entries = [("switching", memory.knobs["switching"], 0, 0, np.ones(FORCES))]
        for prefix, part, first in (("branches", memory.branches, 0), ("gas", memory.gas, FORCES - 1)):
            for turn, (name, knob) in enumerate(part.knobs.items(), start=1):
                entries += [(f"{prefix}.{name}", knob, k, turn, np.eye(FORCES)[first + k]) for k in range(part.width)]
        self.names, knobs, copies, self.turns, self.owners = map(np.array, zip(*entries, strict=True))
        self.units, self.count = np.array([knob.unit for knob in knobs]), len(entries)
        starts = [np.resize(knob.start, k + 1)[k] for knob, k in zip(knobs, copies, strict=True)]
        own = np.arcsinh([starts, [knob.low for knob in knobs], [knob.high for knob in knobs]] / self.units)
        is_load = np.arange(frame.load.in_features + frame.force.in_features) < frame.load.in_features
        self.limits = Limits(
            start=np.r_[own[0], 0 * is_load],
            low=np.r_[own[1], np.where(is_load, -np.inf, 0)],
            high=np.r_[own[2], is_load + np.inf],
            pull=_PULL * np.r_[np.ones(self.count), np.where(is_load, 1e-3, 1)],
        )

    def use(self, data: Excerpt) -> None:
        self.data, self.initial = data, np.zeros((len(data.track.lengths), STATES))
        self.initial[:, 0] = 1 - data.track.initial_valves

    def weights(self, point: np.ndarray) -> dict[str, np.ndarray]:
        values = self.units * np.sinh(point[: self.count])
        return {name: values[self.names == name] for name in dict.fromkeys(self.names.tolist())}

    def simulate(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scored rows' inputs and states, and each part's force there."""
        graph = Graph(self.graph.nodes, {**self.graph.weights, **self.weights(point)})
        given = self.data.track.with_states(graph, self.initial)[self.data.scored]
        return given, graph(given)[:, :FORCES].T

    def terms(self, given: np.ndarray) -> np.ndarray:
        return self.force * torch.cat(self.model.frame.basis(torch.tensor(given)), 1).numpy().T

    def residuals(self, point: np.ndarray) -> np.ndarray:
        given, forces = self.simulate(point)
        return (forces.sum(axis=0) + point[self.count :] @ self.terms(given) - self.data.force) * self.data.weights

    def scaled_start(self) -> np.ndarray:
        """The start, with the best frame and the best strength of each part, which one linear problem gives."""
        point, (given, forces) = self.limits.start.copy(), self.simulate(self.limits.start)
        terms = np.vstack([forces, self.terms(given)]) * self.data.weights
        # A part with no strength would give its other knobs no gradient.
        low = np.r_[np.full(FORCES, 0.1), self.limits.low[self.count :]]
        root = np.linalg.cholesky(
            terms @ terms.T + np.diag(np.r_[np.full(FORCES, _PULL), self.limits.pull[self.count :]] ** 2)
        )
        factors = lsq_linear(
            root.T, np.linalg.solve(root, terms @ (self.data.force * self.data.weights)), (low, np.inf), "bvls"
        ).x
        strengths = np.flatnonzero([name.endswith(("weak", "strong")) for name in self.names])
        point[strengths] = np.arcsinh(np.sinh(point[strengths]) * (self.owners[strengths] @ factors[:FORCES]))
        point[self.count :] = factors[FORCES:]
        return point.clip(self.limits.low, self.limits.high)

    def jacobian(self, point: np.ndarray) -> np.ndarray:
        turns = np.r_[self.turns, np.full(len(point) - self.count, np.nan)]
        points = [point + _NUDGE * (turns == turn) for turn in range(-1, self.turns.max() + 1)]
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            (given, base), *moved = pool.map(self.simulate, points)
        slopes = [owner @ (moved[turn][1] - base) / _NUDGE for turn, owner in zip(self.turns, self.owners, strict=True)]
        terms = self.terms(given)
        slopes[0] += point[self.count :] @ (self.terms(moved[0][0]) - terms) / _NUDGE
        return np.vstack([slopes, terms]) * self.data.weights


def fit_dynamic(logs: Sequence[RigLog], envelope: Envelope, iterations: int) -> Surrogate:
    problem = _DynamicFit(envelope)
    point = problem.limits.start
    for rows, rows_a_stroke, share in _STAGES:
        problem.use(excerpt(logs, envelope, rows, rows_a_stroke))
        if point is problem.limits.start:
            point = problem.scaled_start()
        point = minimise(problem.residuals, problem.jacobian, problem.limits, point, max(1, round(share * iterations)))

    model, data = problem.model, problem.data
    model.memory.load_state_dict({k: torch.tensor(v) for k, v in problem.weights(point).items()}, strict=False)
    linear = torch.tensor(problem.force * point[problem.count :])
    model.frame.load.weight[0], model.frame.force.weight[0] = linear.tensor_split([model.frame.load.in_features])
    given = torch.tensor(problem.simulate(point)[0])
    force, terms, _ = model.parts(given)
    if has_pressure := bool((known := np.isfinite(data.pressure)).any()):
        weighted = (np.column_stack([terms, np.ones(len(terms))]) * data.weights[:, None])[known]
        sizes = np.linalg.norm(weighted, axis=0) + 1e-30
        solution = np.linalg.lstsq(weighted / sizes, (data.pressure * data.weights)[known], 1e-6)[0] / sizes
        model.pressure.weight[0], model.pressure.bias[0] = torch.tensor(solution[:-1]), solution[-1]
    # A solver may follow a state as loosely as its effect on the force allows.
    nudges = _NUDGE * torch.eye(given.shape[1], dtype=torch.float64)[len(INPUTS) + 1 :]
    effects = [float((model.parts(given[::20] + nudge)[0] - force[::20]).abs().mean()) / _NUDGE for nudge in nudges]
    nominals = [2.0, *(problem.force / max(effect, 1e-3 * problem.force) for effect in effects)]
    return envelope.surrogate("dynamic", to_graph(model), nominals, has_pressure=has_pressure)
