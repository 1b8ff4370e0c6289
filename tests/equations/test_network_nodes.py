import numpy as np
import pytest

from pycosim.equations.derivatives import reverse
from pycosim.equations.graph import select, substitute, symbol
from pycosim.equations.native import compile_function
from pycosim.equations.networks import network_outputs
from pycosim.networks.graph import Graph
from pycosim.networks.operations import BINARY, OPERATIONS, UNARY

RANDOM = np.random.default_rng(0)
INPUTS = list(map(symbol, "abc"))


def perceptron(activation, width):
    shapes = {"w1": (width, 3), "b1": width, "w2": (width + 3, width), "w3": (2, width + 3), "b3": 2}
    nodes = [["l1", "linear", "input", "w1", "b1"], ["h1", activation, "l1"], ["l2", "linear", "h1", "w2"]]
    nodes += [["h2", activation, "l2"], ["out", "linear", "h2", "w3", "b3"]]
    return Graph(nodes, {name: RANDOM.normal(0, 0.3, shape) for name, shape in shapes.items()})


def test_every_operation_matches_the_evaluator_of_networks():
    nodes = [["one", "take", "input", "first"], ["shifted", "sub", "input", "half"]]
    nodes += [[name, name, "input" if name in ("log", "sqrt") else "shifted"] for name in UNARY]
    nodes += [[name, name, "shifted", "one"] for name in BINARY] + [["linear", "linear", "input", "matrix"]]
    nodes.append(["all", "join", *UNARY, *BINARY, "linear"])
    assert {node[1] for node in nodes} == set(OPERATIONS)
    network = Graph(nodes, {"first": np.array([0]), "half": np.array([0.5]), "matrix": RANDOM.normal(size=(2, 3))})
    points = RANDOM.random((3, 20))
    (found,) = compile_function([INPUTS], [network_outputs(network, INPUTS)])(points)
    np.testing.assert_allclose(found, network(points.T).T, rtol=1e-11)


@pytest.mark.parametrize(("activation", "width"), [("relu", 128), ("tanh", 21), ("sigmoid", 16)])
def test_wide_layers_give_the_values_and_the_slopes_whatever_the_other_lanes_hold(activation, width):
    network, points = perceptron(activation, width), RANDOM.normal(size=(3, 16))
    outputs = substitute(network_outputs(network, [symbol("z"), *INPUTS[1:]]), {symbol("z"): INPUTS[0]})
    function = compile_function([INPUTS], [outputs, reverse(outputs, [2, -1], INPUTS)])
    values, slopes = function(points)
    np.testing.assert_allclose(values, network(points.T).T, atol=1e-11)
    for slope, step in zip(slopes, 1e-6 * np.eye(3), strict=True):
        np.testing.assert_allclose(
            slope, (network(points.T + step) - network(points.T - step)) @ [2, -1] / 2e-6, atol=1e-7
        )

    kept = np.isin(range(16), [1, 6, 8, 9, 10, 11, 15])
    points[1, ~kept] = np.nan
    few_values, few_slopes = function(points)
    assert np.isnan(few_values[:, ~kept]).all()
    assert (few_values == values)[:, kept].all()
    assert (few_slopes == slopes)[:, kept].all()


def test_inputs_that_are_zero_in_a_whole_tile_change_nothing():
    network, points = perceptron("relu", 32), np.repeat([[0, 0.5], [0, 0], [0, -1]], 8, axis=1)
    (values,) = compile_function([INPUTS], [network_outputs(network, INPUTS)])(points)
    np.testing.assert_allclose(values, network(points.T).T, atol=1e-13)


def test_a_layer_in_a_branch_not_taken_leaves_no_nan_in_the_slopes():
    a, b, c = INPUTS
    output = select(a > 0, network_outputs(perceptron("tanh", 16), [a**0.5, b, c])[0], 3 * b)
    assert compile_function([INPUTS], [reverse([output], [1], INPUTS)])([-1, 1, 1])[0].tolist() == [[0], [3], [0]]
