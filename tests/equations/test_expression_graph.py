import gc

import numpy as np
import pytest

from pycosim.equations import graph
from pycosim.equations.derivatives import reverse
from pycosim.equations.graph import constant, hoist, select, substitute, symbol, symbols
from pycosim.equations.native import compile_function

x, y, p, q = map(symbol, "xypq")
RANDOM = np.random.default_rng(0)
EDGES = [0.0, 1.0, 5e-324, 1e-310, 709.7, 710.4, 745.0, 1e308, np.pi / 2, np.pi, np.inf, np.nan]
SIZES = np.concatenate([10 ** RANDOM.uniform(-300, 300, 500), 10 ** RANDOM.uniform(-3, 10, 2000), RANDOM.random(1500)])
NUMBERS = np.concatenate([SIZES, EDGES, -SIZES, np.negative(EDGES)])


def evaluate(nodes, **values):
    return compile_function([list(map(symbol, values))], [nodes])(np.broadcast_arrays(*values.values()))[0]


def test_equal_expressions_are_one_node():
    assert (x + y) * 2 is 2 * (y + x)
    assert substitute([x * y + 1], {x: 2, y: 3}) == [constant(7)]
    assert set(symbols([select(x > 0, p, p) + y])) == {p, y}


def test_a_long_chain_neither_overflows_nor_stays_in_memory():
    gc.collect()
    before, chain = len(graph._living), x
    for _ in range(3000):
        chain = chain * p + 1
    assert substitute(reverse([chain], [1], [x]), {p: 1}) == [constant(1)]
    del chain
    assert len(graph._living) == before


@pytest.mark.parametrize(
    "name", ["exp", "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "acos", "atan", "sign", "floor"]
)
def test_elementary_functions_match_numpy_over_their_whole_range(name):
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(NUMBERS)
    np.testing.assert_allclose(evaluate([getattr(graph, name)(x)], x=NUMBERS)[0], expected, rtol=3e-15, atol=1e-323)


def test_powers_and_angles_match_numpy():
    exponents = np.concatenate([RANDOM.normal(0, 3, 4000), RANDOM.integers(-9, 9, len(NUMBERS) - 4000)])
    exponents, others = RANDOM.permutation(exponents), RANDOM.permutation(NUMBERS)
    power, angle, near = evaluate([x**y, graph.atan2(x, p), graph.atan2(y, x)], x=NUMBERS, y=exponents, p=others)
    with np.errstate(all="ignore"):
        kept = np.isfinite(NUMBERS) & (NUMBERS != 0)
        np.testing.assert_allclose(power[kept], (NUMBERS**exponents)[kept], rtol=1e-14, atol=1e-323)
    np.testing.assert_allclose(angle, np.arctan2(NUMBERS, others), rtol=3e-15, atol=1e-323)
    np.testing.assert_allclose(near, np.arctan2(exponents, NUMBERS), rtol=3e-15, atol=1e-323)
    assert evaluate([x**y], x=[0, 0, 0, np.inf], y=[1.4, 0, -1, -2]).tolist() == [[0, 1, np.inf, 0]]
    np.testing.assert_allclose(evaluate([x**-2.5, x**7], x=[1.7])[:, 0], [1.7**-2.5, 1.7**7], rtol=1e-15)


def test_nan_is_lost_only_in_a_branch_not_taken():
    kept = [graph.minimum(x, y), graph.maximum(x, y), graph.minimum(x, 1) + graph.maximum(y, 1), 0 * x + y]
    kept += [select(x > y, 1, 2), select((x > 0) & (y > 0), 3, 4), select(x + y, 1, 2), ~graph.equal(x, y), x**y]
    assert np.isnan(evaluate(kept, x=[np.nan, 2], y=[2, np.nan])).all()
    dropped = [select(x > 0, 5, y), select(x < 0, select(y > 0, 1, 2), 5), 5 * ((x > 0) | (y > 0))]
    assert (evaluate(dropped, x=[1], y=[np.nan]) == 5).all()


def test_a_lane_does_not_depend_on_its_neighbours():
    nodes = [graph.sin(x), graph.tanh(x) / x]
    assert (evaluate(nodes, x=[0.7, 1e200, np.nan])[:, 0] == evaluate(nodes, x=[0.7])[:, 0]).all()


def test_groups_may_be_empty_and_rows_unused():
    function = compile_function([[None, x], [], [y]], [[], [x - y, constant(3), x]])
    nothing, rows = function([[9] * 11, range(11)], [], [[1] * 11])
    assert nothing.shape == (0, 11)
    assert rows.tolist() == [list(range(-1, 10)), [3] * 11, list(range(11))]
    with pytest.raises(ValueError, match="depend on p"):
        compile_function([[x]], [[x + p]])


def test_hoisting_leaves_no_work_on_constants():
    nodes = [x / (p + q) + graph.exp(p) * x + q, p * q]
    new, hoisted = hoist(nodes, {p, q}.__contains__)
    assert set(hoisted.values()) == {1 / (p + q), graph.exp(p), p * q}
    assert not {"divide", "exp"} & {node.op for node in graph.ordered(new)}
    point = {"x": [0.3], "p": [0.5], "q": [2.0]}
    np.testing.assert_allclose(evaluate(substitute(new, hoisted), **point), evaluate(nodes, **point), rtol=1e-15)


def test_hoisting_keeps_a_saturated_ratio_at_exactly_one():
    new, hoisted = hoist([graph.sqrt(graph.maximum(x, p) / p - 1), x / p >= 1], {p}.__contains__)
    assert 49 * (1 / 49) < 1
    assert evaluate(substitute(new, hoisted), x=[49], p=[49]).tolist() == [[0], [1]]


def test_derivatives_match_finite_differences():
    unary = [graph.exp, graph.log, graph.sqrt, graph.tan, graph.sinh, graph.cosh, graph.tanh, graph.asin, graph.acos]
    outputs = [function(x * y) for function in unary] + [x**y, x / y, graph.atan2(x, -y), abs(x - y), (x - y) ** 3]
    outputs += [graph.minimum(x, y * y), graph.maximum(x * x, y), select(x > y, x * y, -y), graph.floor(3 * x) * y]
    a, b = RANDOM.uniform(0.1, 0.9, (2, 64))
    slopes = evaluate([slope for output in outputs for slope in reverse([output], [p], [x, y])], x=a, y=b, p=3)
    for k, (da, db) in enumerate(1e-6 * np.eye(2)):
        change = evaluate(outputs, x=a + da, y=b + db) - evaluate(outputs, x=a - da, y=b - db)
        np.testing.assert_allclose(slopes[k::2], 3 * change / 2e-6, rtol=1e-6, atol=1e-8)


def test_derivatives_are_finite_at_zero_and_beside_a_branch_that_is_nan():
    outputs = [select(x > 0, graph.log(x) * graph.sqrt(x) / x, 2 * x), graph.sqrt(x * x), abs(x), abs(x) ** 0.3]
    slopes = evaluate([reverse([output], [1], [x])[0] for output in outputs], x=[0, -1])
    np.testing.assert_allclose(slopes, [[2, 2], [0, -1], [0, -1], [0, -0.3]])
