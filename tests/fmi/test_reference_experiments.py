"""The Reference FMUs as their makers meant them, against their own results and against FMPy."""

import fmpy
import numpy as np
import pytest
from test_reference_fmus import interface, reference, sources  # noqa: F401

import pycosim

# ruff: noqa: F811  The fixtures are imported.
pytestmark = pytest.mark.soak


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("name", ["BouncingBall", "Dahlquist", "VanDerPol", "Stair"])
def test_with_no_settings_they_give_their_own_results(reference, sources, name, version):
    expected = np.genfromtxt(sources / name / f"{name}_out.csv", delimiter=",", names=True)
    result = pycosim.simulate(reference(name, version, "CoSimulation"))
    for column in expected.dtype.names:
        assert result[column] == pytest.approx(expected[column], abs=1e-9)


@pytest.mark.parametrize("version", [2, 3])
def test_a_ball_from_another_height_and_time_bounces_as_in_fmpy(reference, version, interface):
    fmu, values = reference("BouncingBall", version, interface), {"h": 2, "v": 1, "e": 0.9}
    ours = pycosim.simulate(fmu, 7, 0.01, parameters=values, start=5)
    times = {"start_time": 5, "stop_time": 7, "output_interval": 0.01}
    theirs = fmpy.simulate_fmu(fmu, start_values=values, relative_tolerance=1e-9, validate=False, **times)
    assert ours["h"] == pytest.approx(np.interp(ours["time"], theirs["time"], theirs["h"]), abs=1e-5)


@pytest.mark.parametrize("version", [2, 3])
def test_each_bounce_has_the_restitution_of_its_time(reference, version, interface):
    result = pycosim.simulate(
        reference("BouncingBall", version, interface), 2, 0.001, {"time": [0, 1], "e": [0.9, 0.5]}
    )
    peaks = [result["h"][first:last].max() for first, last in ((500, 1200), (1300, 1650))]
    assert peaks == pytest.approx([0.9**2, (0.9 * 0.5) ** 2], rel=0.02)


def test_state_space_at_another_size_and_with_a_matrix_that_changes(reference, sources, interface):
    # This copy counts a size's value before it checks the count, and so refuses every call that sets one.
    model = sources / "StateSpace" / "model.c"
    model.write_text(model.read_text().replace("ASSERT_NVALUES(1);\n            M(", "M("))
    values = {"m": 2, "n": 2, "r": 2, "A": [[0, 0], [0, 0]], "C": "1,0,0,1", "D": [0] * 4, "u": [1, 1]}
    table = {"time": [0, 1], "B[1,1]": [1, 3], "B[1,2]": [0, 0], "B[2,1]": [0, 0], "B[2,2]": [2, 2]}
    result = pycosim.simulate(reference("StateSpace", 3, interface), 2, 1, table, values | {"x0": [0, 0]})
    assert list(result) == ["time", "y[1]", "y[2]"]
    assert [*result["y[1]"], *result["y[2]"]] == pytest.approx([0, 1, 4, 0, 2, 4], abs=1e-6)
