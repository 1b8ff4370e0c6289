import numpy as np

from pycosim.networks.graph import Graph
from pycosim.vehicles.parts.fitted import INPUTS, Surrogate


def surrogate():
    """A linear spring, as if fitted to logs of 20 mm and 0.5 m/s."""
    weights = {"matrix": np.outer([31e3, 0, 0], np.eye(len(INPUTS))[0])}
    ranges = dict(zip(INPUTS, [(-0.02, 0.02), (-0.5, 0.5), (1, 1), (0, 0), (0, 0)], strict=True))
    network = Graph([["result", "linear", "input", "matrix"]], weights)
    return Surrogate(model="linear", ranges=ranges, used=INPUTS[:2], loads=(0, 0), network=network)
