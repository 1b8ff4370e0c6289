"""The elementary functions, written in operations that vector units have.

Each reduces its argument to a short interval, and sums a Taylor series there. NaN passes through the arithmetic.
"""

import math
from collections.abc import Callable, Sequence

from pycosim.equations.graph import NAN, Node, Operand, apply, constant, floor, maximum, minimum

# Each of these constants is the sum of its parts, to more digits than a double holds.
_LOG_2 = (0.6931471805599453, 2.3190468138462996e-17)
_HALF_PI = (1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33)


def test(predicate: str, a: Operand, b: Operand) -> Node:
    """One of LLVM's comparisons. Unlike the graph's own, it is never NaN."""
    return apply("test", a, b, value=predicate)


def blend(mask: Node, yes: Operand, no: Operand) -> Node:
    return apply("blend", mask, yes, no)


def _polynomial(x: Node, coefficients: Sequence[float]) -> Node:
    """Estrin's scheme, whose steps wait less for one another than Horner's."""
    terms = list(map(constant, coefficients))
    while len(terms) > 1:
        pairs = [apply("multiply_add", high, x, low) for low, high in zip(terms[::2], terms[1::2], strict=False)]
        terms, x = pairs + terms[2 * len(pairs) :], x * x
    return terms[0]


def _reduced(x: Node, period: Sequence[float]) -> tuple[Node, Node]:
    """The nearest whole number of periods, and what is left."""
    count = apply("round", x * (1 / period[0]))
    for part in period:
        x = apply("fused", count, -part, x)
    return count, x


def _clipped(x: Node, limit: float) -> Node:
    return minimum(maximum(x, -limit), limit)


def _small_expm1(x: Node) -> Node:
    return apply("multiply_add", x * x, _polynomial(x, [1 / math.factorial(k) for k in range(2, 14)]), x)


def _scaled(x: Node, exponent: Node) -> Node:
    """Two factors reach the subnormal numbers and infinity."""
    half = floor(exponent * 0.5)
    return x * apply("two_to", half) * apply("two_to", exponent - half)


def _exp(x: Node) -> Node:
    count, rest = _reduced(_clipped(x, 750), _LOG_2)
    return _scaled(1 + _small_expm1(rest), count)


def _expm1(x: Node) -> Node:
    """For |x| under 700."""
    count, rest = _reduced(x, _LOG_2)
    scale = apply("two_to", count)
    return apply("multiply_add", scale, _small_expm1(rest), scale - 1)


def _tanh(x: Node) -> Node:
    grown = _expm1(2 * _clipped(x, 20))
    return grown / (grown + 2)


def _sinh_and_cosh(x: Node) -> tuple[Node, Node]:
    """From those of half the argument, which do not overflow early."""
    grown = _expm1(minimum(abs(x), 720) * 0.5)
    half_sinh = 0.5 * (grown + grown / (grown + 1))
    return apply("copysign", 2 * half_sinh * (grown + 1 - half_sinh), x), 1 + 2 * half_sinh * half_sinh


def _log_parts(x: Node) -> tuple[Node, Node]:
    """A whole power of two, and the logarithm of the factor that is left."""
    is_tiny = test("olt", x, 2.0**-1022)
    normal = blend(is_tiny, x * 2.0**54, x)
    mantissa = apply("mantissa", normal)
    is_high = test("ogt", mantissa, math.sqrt(2))
    mantissa = blend(is_high, mantissa * 0.5, mantissa)
    s = (mantissa - 1) / (mantissa + 1)
    rest = apply("multiply_add", s * (s * s), _polynomial(s * s, [2 / k for k in range(3, 21, 2)]), s + s)
    unusual = blend(test("oeq", x, 0), -math.inf, blend(test("olt", x, 0), NAN, x))
    is_usual = blend(test("ogt", x, 0), test("olt", x, math.inf), 0)
    return apply("exponent", normal) + blend(is_tiny, -54, 0) + is_high, blend(is_usual, rest, unusual)


def _log(x: Node) -> Node:
    exponent, rest = _log_parts(x)
    return apply("multiply_add", exponent, _LOG_2[0], rest)


def _is_whole(x: Node) -> Node:
    return test("oeq", floor(x), x)


def _power(x: Node, y: Node) -> Node:
    exponent, rest = _log_parts(abs(x))
    rough = y * (exponent + rest * (1 / _LOG_2[0]))
    count = apply("round", _clipped(rough, 1100))
    # The whole powers of two are taken off before rounding, so that a large result keeps its digits.
    left = apply("multiply_add", apply("fused", y, exponent, -count), _LOG_2[0], y * rest)
    size = _scaled(1 + _small_expm1(blend(test("ogt", abs(rough), 1100), 0, left)), count)
    sign = blend(_is_whole(y), blend(_is_whole(y * 0.5), 1, -1), NAN)
    return blend(test("oeq", y, 0), blend(test("uno", x, x), x, 1), size * blend(test("olt", x, 0), sign, 1))


def _sine(x: Node, quarter_turns: int) -> Node:
    count, r = _reduced(x, _HALF_PI)
    series = [(-1) ** (k // 2) / math.factorial(k) for k in range(17)]
    sine = apply("multiply_add", r * (r * r), _polynomial(r * r, series[3::2]), r)
    cosine = apply("multiply_add", r * r, _polynomial(r * r, series[2::2]), 1)
    halves = (count + quarter_turns) * 0.5
    size = blend(_is_whole(halves), sine, cosine)
    return apply("far", x, blend(_is_whole(floor(halves) * 0.5), size, -size), value="cos" if quarter_turns else "sin")


def _arctan2(y: Node, x: Node) -> Node:
    low, high = minimum(abs(x), abs(y)), maximum(abs(x), abs(y))
    is_wide = test("ogt", low, high * math.tan(math.pi / 8))
    t = blend(is_wide, 0.5 * (low - high), low) / blend(is_wide, 0.5 * low + 0.5 * high, maximum(high, 5e-324))
    series = _polynomial(t * t, [(-1) ** k / (2 * k + 1) for k in range(1, 19)])
    angle = apply("multiply_add", t * (t * t), series, t) + blend(is_wide, math.pi / 4, 0)
    angle = blend(test("ogt", abs(y), abs(x)), math.pi / 2 - angle, angle)
    return apply("copysign", blend(test("olt", apply("copysign", 1, x), 0), math.pi - angle, angle), y)


EXPANSIONS: dict[str, Callable[..., Node]] = {
    "exp": _exp,
    "log": _log,
    "power": _power,
    "sin": lambda x: _sine(x, 0),
    "cos": lambda x: _sine(x, 1),
    "sinh": lambda x: _sinh_and_cosh(x)[0],
    "cosh": lambda x: _sinh_and_cosh(x)[1],
    "tanh": _tanh,
    "arctan2": _arctan2,
    "exact": lambda x: x,
    "gate": lambda switch, x: blend(test("oeq", switch, 0), 0, x),
}
