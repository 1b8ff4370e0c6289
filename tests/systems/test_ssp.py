"""Reading SSP. The FMU is a gain, `direct = gain * u`, with a lag `y`, so each expected value is plain arithmetic."""

import zipfile
from pathlib import Path

import foreign
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strict import strict

import pycosim
from pycosim.errors import InputError
from pycosim.systems.ssp import files, open_ssp

SPACES = " ".join(
    f'xmlns:{short}="http://ssp-standard.org/SSP1/SystemStructure{name}"'
    for short, name in {"d": "Description", "c": "Common", "v": "ParameterValues", "m": "ParameterMapping"}.items()
)
UNITS = (
    '<c:Unit name="m"><c:BaseUnit m="1"/></c:Unit><c:Unit name="span"><c:BaseUnit m="1" factor="0.25"/></c:Unit>'
    '<c:Unit name="K"><c:BaseUnit K="1"/></c:Unit><c:Unit name="C"><c:BaseUnit K="1" offset="273.15"/></c:Unit>'
    '<c:Unit name="mm"><c:BaseUnit/></c:Unit><c:Unit name="km"><c:BaseUnit/></c:Unit>'
)


def connectors(*listed):
    """Each is `name kind`, or `name kind unit`."""
    each = ((name, kind, "".join(f' unit="{u}"' for u in unit)) for name, kind, *unit in map(str.split, listed))
    inner = "".join(
        f'<d:Connector name="{name}" kind="{kind}"><c:Real{unit}/></d:Connector>' for name, kind, unit in each
    )
    return f"<d:Connectors>{inner}</d:Connectors>"


def part(name, *inner, source="resources/gain.fmu", more=""):
    return f'<d:Component name="{name}" source="{source}" {more}>{"".join(inner)}</d:Component>'


def wire(start, end, inner="", more=""):
    ends = zip(("start", "end"), (name.rpartition(":") for name in (start, end)), strict=True)
    text = " ".join(f'{side}Element="{e}" ' * bool(e) + f'{side}Connector="{c}"' for side, (e, _, c) in ends)
    return f"<d:Connection {text} {more}>{inner}</d:Connection>"


def linear(factor, offset=0):
    return f'<c:LinearTransformation factor="{factor}" offset="{offset}"/>'


def system(name, elements, wires=(), *head, more=""):
    body = f"<d:Elements>{''.join(elements)}</d:Elements><d:Connections>{''.join(wires)}</d:Connections>"
    return f'<d:System name="{name}" {more}>{"".join(head)}{body}</d:System>'


def value_set(values):
    """A value is a number, or its whole element."""
    typed = {name: v if isinstance(v, str) else f'<v:Real value="{v}"/>' for name, v in values.items()}
    inner = "".join(f'<v:Parameter name="{name}">{value}</v:Parameter>' for name, value in typed.items())
    body = f"<v:Parameters>{inner}</v:Parameters><v:Units>{UNITS}</v:Units>"
    return f'<v:ParameterSet {SPACES} version="1.0" name="p">{body}</v:ParameterSet>'


def bound(*bindings):
    """Each is the values of an inline binding, or its whole element."""
    inline = "<d:ParameterBinding><d:ParameterValues>{}</d:ParameterValues></d:ParameterBinding>"
    inner = "".join(b if isinstance(b, str) else inline.format(value_set(b)) for b in bindings)
    return f"<d:ParameterBindings>{inner}</d:ParameterBindings>"


def ssd(root, version="1.0", experiment=""):
    return (
        f'<d:SystemStructureDescription {SPACES} version="{version}" name="s">{root}<d:Units>{UNITS}</d:Units>'
        f"<d:DefaultExperiment {experiment}/></d:SystemStructureDescription>"
    )


@pytest.fixture(scope="module")
def gain(tmp_path_factory):
    return strict(tmp_path_factory.mktemp("gain"), 2, "ModelExchange").read_bytes()


@pytest.fixture(scope="module")
def package(gain):
    def make(root, others={}, name="s.ssp", **settings):  # noqa: B006
        main = {"SystemStructure.ssd": ssd(root, **settings)} if root else {}
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            for file, content in (main | {"resources/gain.fmu": gain} | others).items():
                archive.writestr(zipfile.ZipInfo(file), content, zipfile.ZIP_DEFLATED)
        return name

    return make


def last(source, *names, **settings):
    result = pycosim.simulate(source, 0.01, 0.01, outputs=names, **settings)
    return [result[name][-1] for name in names]


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_a_nested_loop_runs_its_own_experiment(package, version):
    # With u = 3 - 2 y, the lag of 0.05 s becomes three times as fast, and settles at 1.
    inner = system(
        "plant",
        [part("lag")],
        [wire("in", "lag:u"), wire("out", "lag:y")],  # Start and end do not give the direction.
        connectors("in input", "out output"),
    )
    wires = [
        wire("plant:out", "law:u"),
        wire("law:direct", "plant:in", linear(-1, 3)),
        wire("plant:out", "mm", linear(1000)),
    ]
    root = system("root", [inner, part("law", bound({"gain": 2}))], wires, connectors("mm output"))
    result = pycosim.simulate(package(root, version=version, experiment='startTime="1" stopTime="1.2"'))
    assert result["time"][[0, -1]].tolist() == [1, 1.2]
    assert result["mm"] == pytest.approx(1000 * (1 - np.exp(-60 * (result["time"] - 1))), abs=1e-2)


def test_an_input_feeds_several_in_their_units_and_makes_an_env(package):
    parts = [part("a", connectors("u input span")), part("b", connectors("u input mm")), part("c")]
    wires = [wire("x", "a:u"), wire("x", "b:u", linear(2, 1)), wire("x", "c:u")]
    source = package(system("root", parts, wires, connectors("x input m"), bound({"x": 3})))
    names = "a.direct", "b.direct", "c.direct"
    assert last(source, *names) == pytest.approx([12, 6001, 3])
    assert last(source, *names, input={"time": [0], "x [cm]": [50]}) == pytest.approx([2, 1001, 0.5])
    env = pycosim.FmuEnv(source, actions={"x": (0, 2)}, observations=names, reward={"c.y": 1}, period=0.01)
    env.reset(seed=0)
    assert env.step(np.ones(1))[0] == pytest.approx([8, 4001, 2])


@pytest.mark.parametrize(
    ("source", "target", "inner", "more", "expected"),
    [
        ("span", "m", "", "", 2),
        ("C", "K", linear(2, 1), "", 563.3),  # Units come first.
        ("span", "m", linear(2, 1), 'suppressUnitConversion="true"', 17),
        ("km", "mm", "", "", 8e6),  # Their definitions are empty, as OMSimulator writes them.
        ("mm", "m", "", "", 0.008),
        ("", "m", "", "", 8),
    ],
)
def test_units_and_transformations(package, source, target, inner, more, expected):
    parts = [
        part("a", connectors(f"direct output {source}"), bound({"u": 8})),
        part("b", connectors(f"u input {target}")),
    ]
    assert last(package(system("root", parts, [wire("a:direct", "b:u", inner, more)])), "b.direct") == pytest.approx(
        [expected]
    )


def test_a_unit_passes_through_a_connector_that_has_none(package):
    inner = system(
        "s",
        [part("a", connectors("direct output span"), bound({"u": 8}))],
        [wire("a:direct", "o")],
        connectors("o output"),
    )
    root = system("root", [inner, part("b", connectors("u input m"))], [wire("s:o", "b:u")])
    assert last(package(root), "b.direct") == pytest.approx([2])


@given(st.lists(st.tuples(st.floats(-3, 3), st.floats(-3, 3)), min_size=1, max_size=6))
def test_transformations_compose_through_any_depth(package, steps):
    root, expected = part("e", bound({"u": 1})), 1.0
    for depth, (factor, offset) in enumerate(steps):
        root = system(
            "e", [root], [wire("e:o" if depth else "e:direct", "o", linear(factor, offset))], connectors("o output")
        )
        expected = factor * expected + offset
    found = open_ssp(package(system("root", [root, part("b")], [wire("e:o", "b:u")]))).connections["b.u"]
    assert (found.source, found.factor + found.offset) == (
        "e." * len(steps) + "e.direct",
        pytest.approx(expected, abs=1e-9),
    )


def test_later_and_higher_bindings_win(package, caplog):
    own = bound({"u": 1, "gain": 2}, {"gain": 3})
    inner = system(
        "s", [part(name, own) for name in "abc"], (), bound({"b.gain": 4, "c.gain": 4, "b.gian": 1, "b.direct": 1})
    )
    source = package(system("root", [inner], (), bound({"s.c.gain": 5})))
    assert last(source, "s.a.direct", "s.b.direct", "s.c.direct") == [3, 4, 5]
    assert "left out: s.b.gian, s.b.direct." in caplog.text
    assert last(source, "s.c.direct", parameters={"s.c.gain": 6}) == [6]


def test_files_prefixes_and_mappings(package):
    entries = (
        f'<m:MappingEntry source="p.k" target="b.gain">{linear(10, 1)}</m:MappingEntry>'
        '<m:MappingEntry source="p.k" target="c.gain" suppressUnitConversion="true"/>'
        '<m:MappingEntry source="p.n" target="c.on">'
        '<c:IntegerMappingTransformation><c:MapEntry source="7" target="2"/>'
        "</c:IntegerMappingTransformation></m:MappingEntry>"
    )
    others = {
        "resources/my set.ssv": value_set({"gain": 7}),
        "resources/mapped.ssv": value_set(
            {"k": '<v:Real value="8" unit="span"/>', "n": '<v:Integer value="7"/>', "a.u": 9}
        ),
        "resources/map.ssm": f'<m:ParameterMapping {SPACES} version="1.0">{entries}</m:ParameterMapping>',
    }
    bindings = bound(
        '<d:ParameterBinding source="resources/my%20set.ssv" prefix="a."/>',
        '<d:ParameterBinding source="resources\\mapped.ssv" prefix="p.">'
        '<d:ParameterMapping source="./resources/map.ssm"/></d:ParameterBinding>',
    )
    parts = [part(name, connectors("gain parameter m"), bound({"u": 1})) for name in "abc"]
    assert last(package(system("root", parts, (), bindings), others), "a.direct", "b.direct", "c.direct") == [7, 21, 16]


def test_a_systems_parameter_feeds_those_of_its_components(package):
    parts = [part(name, bound({"u": 1, "gain": 9})) for name in "abc"]
    wires = [wire("k", "a:gain"), wire("k", "b:gain", linear(2, 1)), wire("unset", "c:gain")]
    source = package(system("root", parts, wires, connectors("k parameter", "unset parameter"), bound({"k": 3})))
    names = "a.direct", "b.direct", "c.direct"
    assert last(source, *names) == [3, 7, 9]
    assert last(source, *names, parameters={"k": 5, "unset": 2}) == [5, 11, 2]


def test_systems_by_reference_and_values_inside_an_fmu(package, gain):
    Path("own.fmu").write_bytes(gain)
    with zipfile.ZipFile("own.fmu", "a") as archive:
        archive.writestr("resources/own.ssv", value_set({"u": 1, "gain": 6}))
    unit = system(
        "unit",
        [part("g", bound({"u": 1}))],
        [wire("g:direct", "o")],
        connectors("o output"),
        bound({"g.gain": 2}),
        more='id="U"',
    )
    others = {
        "resources/inner.ssp": Path(
            package(unit, {"Other.ssd": ssd(unit.replace('value="2"', 'value="3"'))})
        ).read_bytes(),
        "resources/deep/inner.ssd": ssd(unit.replace("resources/", "../")),
        "resources/own.fmu": Path("own.fmu").read_bytes(),
    }
    parts = [
        unit,
        part("again", bound({"g.gain": 5}), source="#U"),
        part("packed", source="resources/inner.ssp", more='type="application/x-ssp-package"'),
        part("variant", source="resources/inner.ssp#Other.ssd"),
        part("loose", bound({"g.gain": 4}), source="resources/deep/inner.ssd"),
        part(
            "own",
            bound('<d:ParameterBinding source="resources/own.ssv" sourceBase="component"/>'),
            source="resources/own.fmu",
        ),
    ]
    names = [f"{name}.g.direct" for name in ("unit", "again", "packed", "variant", "loose")]
    source = package(system("root", parts), others | {"B.ssd": ssd(unit)})
    assert last(source, *names, "own.direct") == [2, 5, 2, 3, 4, 6]
    assert last(f"{source}#B.ssd", "o") == [2]
    zipfile.ZipFile(source).extractall("my files é")
    assert last("my files é/SystemStructure.ssd", *names) == [2, 5, 2, 3, 4]


def test_a_table_drives_inputs_unless_the_user_does(package):
    parts = [part("t", connectors("h output"), source="t.csv", more='type="text/csv"'), part("a"), part("b")]
    wires = [wire("t:h", "a:u"), wire("t:h", "b:u", linear(2))]
    source = package(system("root", parts, wires), {"t.csv": "time,h\n0,0\n0.02,6\n"})
    assert last(source, "a.direct", "b.direct") == pytest.approx([3, 6])
    assert last(source, "b.direct", parameters={"t.h": 1}) == [2]
    assert last(source, "b.direct", input={"time": [0], "t.h": [4]}) == [8]


def test_the_stated_implementation_is_the_one_that_runs(package):
    both = foreign.edited(
        strict(".", 2, "ModelExchange"),
        "both.fmu",
        ("</ModelExchange>", '</ModelExchange><CoSimulation modelIdentifier="strict"/>'),
    )
    parts = [part(name, source="both.fmu", more=f'implementation="{name}"') for name in ("any", "CoSimulation")]
    components = open_ssp(package(system("root", parts), {"both.fmu": both.read_bytes()})).components
    assert [component.fmu.is_cosimulated for component in components.values()] == [False, True]


def pair(*wires):
    return system("root", [part("a", connectors("direct output K")), part("b", connectors("u input m"))], wires)


def alone(*inner, **settings):
    return system("root", [part("a", *inner, **settings)])


@pytest.mark.parametrize(
    ("root", "cause"),
    [
        (
            system("r", ['<d:SignalDictionaryReference name="bus" dictionary="b"/>']),
            "bus is a SignalDictionaryReference",
        ),
        (alone(more='type="text/x-modelica; path=A.B"'), "a is of type 'text/x-modelica'"),
        (alone(more='implementation="ScheduledExecution"'), "ScheduledExecution, which is not supported"),
        (alone(more='implementation="CoSimulation"'), "gain.fmu lacks"),
        (alone(source=""), "a has no source"),
        (alone(source="resources/none.fmu"), "no such file"),
        (alone(source="../gain.fmu"), "outside the package"),
        (alone(source="resources/%2e%2e/%2e%2e/gain.fmu"), "outside the package"),
        (alone(source="/gain.fmu"), "absolute paths are not followed"),
        (alone(source="https://example.invalid/gain.fmu"), "URLs and absolute paths"),
        (alone(source="SystemStructure.ssd"), "contains itself"),
        (alone(bound('<d:ParameterBinding source="file:p.ssv"/>')), "URLs"),
        (
            alone(bound('<d:ParameterBinding type="application/x-cdf" source="p"/>')),
            "'application/x-cdf' are not supported",
        ),
        (alone(bound('<d:ParameterBinding source="SystemStructure.ssd"/>')), "holds no ParameterSet"),
        (alone(bound({"gain": '<v:Binary value="00"/>'})), "gain is Binary"),
        (alone(bound({"gain": '<v:Real value="1,5"/>'})), "gain is '1,5'"),
        (alone(bound({"gain": '<v:Real value="1 2"/>'})), "gain has 2 values"),
        (alone(bound({"on": 0.5})), "in a, on is 0.5"),
        (pair(wire("a:events", "b:on", "<c:IntegerMappingTransformation/>")), "has IntegerMappingTransformation"),
        (pair(wire("a:y", "b:u", more='startIndices="1"')), "has startIndices"),
        (pair(wire("a:direct", "b:u")), "b.u is in m, but is given a value in K"),
        (pair(wire("a:y", "b:gain")), "parameter b.gain is fed by a.y"),
        (pair(wire("a:y", "b:y")), "joins the kinds output and output"),
        (pair(wire("a:y", "b:u"), wire("b:y", "b:u")), "fed by both a.y and b.y"),
        (pair(wire("a:dirct", "b:u")), "Did you mean 'direct'"),
        (pair(wire("c:y", "b:u")), "Unknown element"),
        (system("r", [part("a"), part("a")]), "names two elements"),
        (system("r", [part("s.a"), system("s", [part("a")])]), "whole name s.a"),
        (system("r", []), "holds no FMU"),
        ("<d:System>", "SystemStructure.ssd is not XML"),
    ],
)
def test_what_is_wrong_or_not_supported_is_named(package, gain, root, cause):
    Path("gain.fmu").write_bytes(gain)
    with pytest.raises(InputError, match=cause):
        pycosim.inspect(package(root))


def test_archives_that_are_not_to_be_opened(package, monkeypatch):
    def refused(source, cause):
        with pytest.raises(InputError, match=cause):
            open_ssp(source)

    refused(package(alone(), version="3.0"), "version '3.0'")
    refused(package(alone(), {"../escaped.txt": "x"}), "outside its own folder")
    refused(package("", {"folder/SystemStructure.ssd": ssd(alone())}), "no SystemStructure.ssd at its top")
    refused(package(alone(), {"resources/gain.fmu": "text"}), r"'s.ssp/resources/gain.fmu' is not a usable FMU")
    Path("cut.ssp").write_bytes(Path("s.ssp").read_bytes()[:200])
    refused("cut.ssp", "cut.ssp is not a usable archive")
    entities = "".join(f'<!ENTITY e{k + 1} "{f"&e{k};" * 10}">' for k in range(9))
    refused(package("", {"SystemStructure.ssd": f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><a>&e9;</a>'}), "not XML")
    # Each level holds the next twice, which would make a million components.
    levels = [system(f"s{k}", [part(n, source=f"#s{k + 1}") for n in "ab"], more=f'id="s{k}"') for k in range(20)]
    refused(package(system("r", [*levels, system("end", [], more='id="s20"')])), "more than 5,000")
    monkeypatch.setattr(files, "MAX_XML_BYTES", 100)
    refused(package(alone()), "over the limit")
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 100_000)
    refused(package(alone(), {"zeros": bytes(200_000)}), "unpacks to more than")


def test_an_enumeration_is_given_by_its_item(package):
    items = '<Item name="off" value="0"/><Item name="twice" value="2"/>'
    types = (
        f'<TypeDefinitions><SimpleType name="Gear"><Enumeration>{items}</Enumeration></SimpleType></TypeDefinitions>'
    )
    changes = (
        ("<ModelVariables>", f"{types}<ModelVariables>"),
        ('<Integer start="1"', '<Enumeration declaredType="Gear" start="0"'),
    )
    others = {
        "resources/gain.fmu": foreign.edited(strict(".", 2, "ModelExchange"), "geared.fmu", *changes).read_bytes()
    }
    assert last(package(alone(bound({"u": 3, "on": '<v:Enumeration value="twice"/>'})), others), "a.direct") == [6]
    with pytest.raises(InputError, match="'thrice', but must be one of: off, twice"):
        open_ssp(package(alone(bound({"on": '<v:Enumeration value="thrice"/>'})), others))
