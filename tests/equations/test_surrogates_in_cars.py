import numpy as np
import pytest
import torch

import pycosim
from pycosim.networks.graph import Graph
from pycosim.solver.blocks import Coupling
from pycosim.vehicles.parts.fitted import INPUTS, Surrogate
from pycosim.vehicles.vehicle import Vehicle


@pytest.fixture(scope="module")
def spring():
    """It inflates, has a state that follows the valve, and has two wide layers."""
    random = np.random.default_rng(0)
    weights = {
        "plain": np.array([[31e3, 500, 0, 0.01, 0, 0], [0] * 6, [0] * 6, [0, 0, -20, 0, 0, -20], [0] * 6], float),
        "bias": np.array([0, 0, 0, 20.0, 20]),
        "w1": random.normal(size=(24, 6)) * [30, 2, 1, 1e-6, 1, 1],
        "w2": random.normal(0, 0.3, (24, 24)),
        "w3": np.outer([60, 0, 0, 0, 0], random.normal(size=24)),
    }
    nodes = [["a", "linear", "input", "w1"], ["b", "tanh", "a"], ["c", "linear", "b", "w2"], ["d", "tanh", "c"]]
    nodes += [["e", "linear", "d", "w3"], ["f", "linear", "input", "plain", "bias"], ["out", "add", "e", "f"]]
    ranges = dict(zip(INPUTS, [(-0.1, 0.1), (-2, 2), (0, 1), (2e5, 6e5), (0, 0)], strict=True))
    network = Graph(nodes, weights)
    return Surrogate(model="wide", ranges=ranges, used=INPUTS[:4], loads=(0, 9e3), network=network, nominals=[1.0])


def ride(spring, masses, engine="auto", forces=(900, -600, 300) * 3):
    car = Vehicle.load("air-sedan", {"bodyMass": 400}, spring=spring)
    with car.open_batch(len(masses), 0.02, ["force", "valve"], engine=engine, tolerance=1e-10) as batch:
        batch.reset()
        batch.set("bodyMass", masses)
        for lane in range(len(masses)):
            batch.reset([lane])
        for k, force in enumerate(forces):
            batch.set("force", force)
            batch.set("valve", 0.2 + 0.05 * k)
            assert not batch.advance()
        return batch.outputs[:, batch.column["bodyAcceleration"]].copy()


def test_both_engines_agree_and_each_lane_keeps_its_own_inflation(spring):
    masses = np.linspace(300, 500, 11)
    found = ride(spring, masses)
    assert ride(spring, masses, "fmu") == pytest.approx(found, rel=1e-7)
    assert ride(spring, masses[9:10]) == found[9]
    assert ride(spring, masses[9:10], "fmu") == pytest.approx(found[9], rel=1e-7)


def test_the_equations_never_ask_the_block_for_its_force(spring, monkeypatch):
    couplings, connect = [], Coupling.connect
    monkeypatch.setattr(Coupling, "connect", lambda self, w: (couplings.append(w), connect(self, w)))
    ride(spring, [400]), ride(spring, [400], "fmu")
    assert [w.answered[2:, 0].any() for w in couplings[-2:]] == [False, True]


def test_gradients_pass_through_a_surrogate(spring):
    step = pycosim.TorchStep("air-sedan", 0.02, {"bodyMass": 400}, spring=spring)
    forces = torch.tensor([900.0, -600, 300, 100], dtype=torch.float64, requires_grad=True)
    state = step.initial_state()
    for k, force in enumerate(forces):
        state, signals = step(state, {"force": force, "valve": 0.2 + 0.05 * k})
    signals["bodyAcceleration"].backward()
    given = forces.detach().numpy()
    changes = [ride(spring, [400], "fmu", given + d) - ride(spring, [400], "fmu", given - d) for d in 0.1 * np.eye(4)]
    assert forces.grad.numpy() == pytest.approx(np.ravel(changes) / 0.2, rel=1e-3)
