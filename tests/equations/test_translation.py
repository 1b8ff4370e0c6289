import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from pycosim.compiler import Model, cached_fmu
from pycosim.equations import Untranslatable, translate, watched
from pycosim.equations.check import disagreement
from pycosim.equations.dependence import inputs_of_start
from pycosim.equations.derivatives import reverse
from pycosim.equations.graph import ordered, substitute, symbols
from pycosim.equations.native import compile_function
from pycosim.fmi.archive import Fmu
from pycosim.fmi.variables import Alias
from pycosim.solver.batch import Batch


def built(name):
    own = Model(name, (Path(__file__).with_name("Constructs.mo"),), needs_library=False)
    return Fmu.open(cached_fmu(own if name.startswith("Constructs") else Model.of(name)))


@pytest.fixture(scope="module")
def smooth():
    return built("Constructs.Smooth")


@pytest.fixture(scope="module")
def car():
    return built("Suspension.FMUs.AirCar")


def edited(fmu, ending, change):
    """A copy in which the text of the files whose names end so has changed. None leaves a file out."""
    path = Path(f"edited{len(list(Path().iterdir()))}.fmu")
    with zipfile.ZipFile(io.BytesIO(fmu.content)) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            if name.endswith(ending):
                text = change(old.read(name).decode())
                assert text != old.read(name).decode()
                if text is not None:
                    new.writestr(name, text)
            elif not name.startswith("sources/") or name.count("/") == 1:
                new.writestr(name, old.read(name))
    return Fmu.open(path)


def with_equation(fmu, variable, **fields):
    def change(text):
        info = json.loads(text)
        next(e for e in info["equations"] if (e.get("section"), e.get("defines")) == ("regular", [variable])).update(
            fields
        )
        return json.dumps(info)

    return edited(fmu, "_info.json", change)


def at(fmu, nodes, **values):
    """With the other variables at their start values, and the relations as after an event."""
    for relation in reversed(translate(fmu).relations):
        nodes = substitute(nodes, {relation.held: relation.indicator})
    names = [str(node).removeprefix("_D_outputAlias_") for node in symbols(nodes)]
    given = [values[name] if name in values else fmu.variables[name].start or 0 for name in names]
    return compile_function([symbols(nodes)], [nodes])(np.broadcast_arrays(*map(np.atleast_1d, given)))[0]


@pytest.mark.parametrize("name", ["QuarterCar", "AirCar", "AirSpring"])
def test_the_library_agrees_with_its_binaries(name):
    assert disagreement(built(f"Suspension.FMUs.{name}")) is None


def test_every_construct_agrees_with_the_binary(smooth):
    assert disagreement(smooth) is None


def test_a_long_table_interpolates_and_has_its_slopes(smooth):
    x, knots = np.linspace(-0.999, 0.999, 500), np.linspace(-1, 1, 200)
    xs, ys = (",".join(map(repr, column.tolist())) for column in (knots, np.sin(3 * knots)))
    fmu = with_equation(smooth, "fine", equation=[f"Constructs.search($outputAlias_x, {{{xs}}}, {{{ys}}})"])
    table = translate(fmu).value("fine")
    value, slope = at(fmu, [table, *reverse([table], [1], [translate(fmu).value("x")])], x=x)
    np.testing.assert_allclose(value, np.interp(x, knots, np.sin(3 * knots)), atol=1e-14)
    np.testing.assert_allclose(slope, 3 * np.cos(3 * x), atol=0.05)
    assert len(ordered([table])) < 10 * len(knots)


def test_only_relations_that_make_events_are_held(smooth):
    equations = translate(smooth)
    assert len(equations.relations) == 8
    pulse = equations.value("pulse")
    assert set(symbols([pulse])) < {relation.held for relation in equations.relations}
    assert at(smooth, [pulse], time=[0.299, 0.3, 0.301, 0.302]).tolist() == [[0, 500, 500, 0]]


def test_asserts_stop_a_run_unless_they_only_warn(smooth):
    def messages(**values):
        found = [(a, at(smooth, [a.violated, *a.values], **values)[:, 0]) for a in translate(smooth).asserts]
        return [assertion.message(numbers[1:]) for assertion, numbers in found if numbers[0]]

    assert messages(x=7) == messages(x=-1) == []
    assert messages(x=60.5) == ["early got 60.5"]
    assert messages(v=6.54321, gear=3) == ['v is "6.54" in gear 3']
    assert messages(mode=1, engaged=1, gear=4) == ["An index lies outside its array"]
    assert messages(mode=2, engaged=1, gear=4) == []


def test_values_follow_the_aliases_of_both_tools(smooth):
    aliases = {"height": Alias("x", "mm", 1000, 5), "push": Alias("u", "kN", -0.001), "v": Alias("v", "", 2)}
    adapted = smooth.adapted(aliases)
    equations = translate(adapted)
    assert set(equations.inputs) == {"push", "engaged", "gear"}
    nodes = list(map(equations.value, ["height", "push", "v", "opposite", "same", "low", "minusJ"]))
    assert at(adapted, nodes, x=0.3, v=2, push=4000)[:, 0].tolist() == [305, -4, 4, -2, 2, 0, -2]
    assert disagreement(adapted) is None


@pytest.mark.parametrize(
    ("ending", "old", "new", "culprit"),
    [
        ("_info.json", "then 500.0", "then 501.0", "pulse"),
        ("_info.json", "if damped then v else 0.0", "if damped then v else 0.001", "der(v)"),
        ("_info.json", "then w[-minusJ]", "then w[1]", "'odd name'"),
        ("_info.json", "v < 6.0", "v < 0.6", "an assert"),
        ("flat.mo", "if x < -0.4 then", "if x < -0.41 then", "der(v)"),
    ],
)
def test_the_check_finds_a_fault_on_a_rare_branch(smooth, ending, old, new, culprit):
    assert culprit in disagreement(edited(smooth, ending, lambda text: text.replace(old, new)))


def test_the_check_finds_a_millionth(car):
    assert "disagree" in disagreement(edited(car, "_info.json", lambda text: text.replace("1.185 ", "1.185001 ")))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pre(travel)", r"uses pre\(\)"),
        ("floor(road, 0)", r"floor\(\) makes events"),
        ("__import__('os')", "does not hold the text of the function __import__"),
        ("unheard.of", "does not show unheard.of"),
        ("travel", "keeps an earlier value of travel"),
        ("road ^ 2 ^ 3", "order .* is unclear"),
        ("road +", "not understood"),
        ("{road, road}", "another shape"),
        ("(" * 5000 + "road" + ")" * 5000, "nests more than"),
        ("sum(zeros(1e6, 1e6))", "over 100,000 elements"),
        ("sum(size(zeros(90000), 1) for i in 1:90)", "too large"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_not_understood_is_refused_with_its_equation(car, text, cause):
    fmu = with_equation(car, "travel", equation=[text])
    with pytest.raises(Untranslatable, match=f"the equation `travel = .*{cause}"):
        translate(fmu)
    watched(fmu)


def test_an_fmu_that_lacks_something_says_what(smooth):
    def reason(ending, change=lambda text: None):
        fmu = edited(smooth, ending, change)
        watched(fmu)
        return disagreement(fmu)

    assert "not an FMI 2.0 FMU from OpenModelica" in reason("n.xml", lambda text: text.replace("OpenModelica", "X"))
    assert "without its equations" in reason("_info.json")
    assert "not in a known form" in reason("_info.json", lambda text: text[:999])
    assert "text of the function" in reason("flat.mo")
    assert "only warns" in reason(("Smooth.c", "_09alg.c"))
    assert "external function" in reason("flat.mo", lambda text: text.replace("algorithm", 'external "C"'))
    assert "while loop" in reason("flat.mo", lambda text: text.replace("high - low > 1", "x > -9"))


def test_relations_and_delays_are_watched_whatever_else_is_untranslatable(car, smooth):
    assert watched(car).indicators == ()
    assert len(watched(smooth).indicators) == 7
    text = "unknown(if road > 2 and noEvent(road < 3) then delay(0, 2 * road, 0.1, 0.1) else 0)"
    found = watched(with_equation(car, "travel", equation=[text]))
    point = {found.variables["road"]: 5}
    assert [node.value for node in substitute([*found.indicators, *found.delays[0]], point)] == [3, 10, 0.1]


def test_lanes_share_an_initialisation_only_where_it_would_be_the_same(car):
    assert inputs_of_start(car, translate(car).parameters) == {"valve"}
    settings = {
        "bodyMass": [400, 400, 400, 400, 500, 500, 500, 500, 500],
        "valve": [1, 1, 0.3, 0.3, 0.3, 0.3, 0.3, 0.3, 0.3],
    }
    settings |= {"road": np.linspace(0, 0.01, 9), "rideHeight": [0, 0, 0, 0, 0, 9, 9, 0, 0]}

    def started(engine):
        with Batch(
            car, 9, interval=0.01, values={name: row[0] for name, row in settings.items()}, engine=engine
        ) as batch:
            for name, row in settings.items():
                batch.set(name, row)
            batch.reset()
            running = batch.status == 0
            return running.tolist(), np.hstack([batch.states, batch.outputs])[running]

    (running, values), (wanted_running, wanted) = started("auto"), started("fmu")
    assert running == wanted_running == [height == 0 for height in settings["rideHeight"]]
    np.testing.assert_allclose(values, wanted, rtol=1e-12, atol=1e-9)


def test_a_pulse_is_watched_in_an_fmu_that_lists_no_equations(smooth):
    found = watched(edited(smooth, "_info.json", lambda text: None))
    timed = [node for node in found.indicators if found.time in symbols([node])]
    point = {found.time: 0.3005, found.variables["start"]: 0.3}
    assert [node.value for node in substitute(timed, point)] == pytest.approx([0.0005, 0.0015])


@pytest.mark.soak
def test_a_model_that_stays_on_its_binary_shows_its_relations_and_delays():
    fmu = built("Constructs.Jumps")
    assert "it uses delay()" in disagreement(fmu)
    found = watched(fmu)
    values = {"_D_outputAlias_h": 0.5, "u": 3, "lag": 0.1}
    assert set(found.variables) == set(values)
    point = {found.variables[name]: value for name, value in values.items()} | {found.time: 1.005}
    indicators = sorted(node.value for node in substitute(found.indicators, point))
    assert indicators == pytest.approx([-0.5, np.sin(0.5) - 0.9, 0.001, 0.001])
    assert [[node.value for node in substitute(pair, point)] for pair in found.delays] == [[6, 0.1]]
