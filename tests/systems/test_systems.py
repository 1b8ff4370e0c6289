import copy
import itertools
import json
import shutil
import zipfile
from pathlib import Path

import foreign
import numpy as np
import pytest
import truth
from conftest import ROOT
from scipy import linalg, optimize, signal, stats
from strict import FORMS, strict

import pycosim
from pycosim import Component, Connection, System
from pycosim.compiler import Model, cached_fmu
from pycosim.vehicles.vehicle import Vehicle

TIME = np.arange(51) * 0.01
ROAD = 0.01 * np.sin(20 * TIME)
LOOP = """
[components.law]
fmu = "Controller.fmu"
parameters = { gain = 30 }
[components.motor]
fmu = "motor/lag.fmu"
[components.car]
fmu = "sedan"

[connections]
"law.velocity" = "car.bodyVelocity"
motor.u = { from = "law.current", factor = 0.1 }
"car.force" = "motor.y"
"""


@pytest.fixture(scope="module")
def controller():
    return cached_fmu(Model.of("Wired.Controller", [ROOT / "benchmarks" / "Wired.mo"]))


def lag(version=2, interface="ModelExchange"):
    """y lags u by 50 ms, and direct = gain * u. It fails every illegal call, and declares no dependencies."""
    Path(folder := f"{interface}{version}").mkdir(exist_ok=True)
    return strict(folder, version, interface)


def write_loop(controller, interface="ModelExchange", text=LOOP):
    shutil.copy(controller, "Controller.fmu")
    Path("motor").mkdir(exist_ok=True)
    foreign.edited(lag(2, interface), "motor/lag.fmu", ('(name="y"[^>]*><Real)', r'\1 unit="kN"'))
    Path("loop.toml").write_text(text)
    return "loop.toml"


def exact_loop(gain=30):
    """The body's velocity and the motor's force at TIME."""
    a, b = truth.matrices()
    full = np.zeros((8, 8))  # The car, the force in kN, the command, the road and its slope.
    full[:4, :4], full[:4, 4], full[:4, 6], full[4, 4:6], full[6, 7] = a, 1000 * b[:, 0], b[:, 1], (-20, 20), 1
    step, state, rows = linalg.expm(full * 0.005), np.zeros(8), [(0, 0)]
    for slope in np.diff(ROAD) / 0.01:
        for _ in range(2):
            state[5], state[7] = -0.1 * gain * state[1], slope
            state = step @ state
        rows.append(state[[1, 4]])
    return np.array(rows).T


@pytest.mark.parametrize(
    ("interface", "engine", "limit"),
    [("ModelExchange", "auto", 1e-6), ("ModelExchange", "fmu", 1e-6), ("CoSimulation", "auto", 1e-4)],
)
def test_a_sampled_loop_meets_the_matrix_exponential(controller, interface, engine, limit):
    file = write_loop(controller, interface)
    result = pycosim.simulate(file, 0.5, 0.01, {"time": TIME, "car.road": ROAD}, {"law.gain": 20}, engine=engine)
    velocity, force = exact_loop(20)
    assert truth.error(result["car.bodyVelocity"], velocity) < limit
    assert truth.error(result["motor.y"], force) < limit
    assert result["law.current"] == pytest.approx(-20 * result["car.bodyVelocity"], abs=100 * limit)


def test_a_chain_mixes_every_form_and_makes_no_illegal_call(monkeypatch):
    monkeypatch.setenv("STRICT_JOURNAL", "journal")
    components = {f"s{k}": lag(*form) for k, form in enumerate(FORMS * 2)}
    connections = {f"s{k + 1}.u": f"s{k}.y" for k in range(7)}
    result = pycosim.simulate(System(components, connections, parameters={"s0.u": 1}), 0.5, 0.01)
    for k in range(8):
        assert truth.error(result[f"s{k}.y"], stats.gamma.cdf(TIME, k + 1, scale=0.05)) < 2e-4
    assert result["s7.direct"] == pytest.approx(result["s6.y"], abs=1e-4)
    journal = Path("journal").read_text()
    assert "illegal" not in journal
    assert journal.count("Instantiate") == journal.count("Terminate") == journal.count("Free")


def test_one_fmu_occurs_many_times_and_systems_nest():
    fmu, size = lag(), 6
    inner = System({f"s{k}": fmu for k in range(size)}, {f"s{k + 1}.u": f"s{k}.y" for k in range(size - 1)})
    Path("inner.toml").write_text(inner.to_toml())
    outer = System({"a": inner, "b": "inner.toml"}, {"b.s0.u": Connection("a.s5.y", 2, 0)}, {"drive": "-a.s0.u"})
    result = pycosim.simulate(outer, 1, 0.02, parameters={"drive": -1})
    assert truth.error(result["b.s5.y"], 2 * stats.gamma.cdf(result["time"], 2 * size, scale=0.05)) < 1e-6


@pytest.mark.parametrize("gain", [-40, -1, 0.5, 3])
def test_a_linear_algebraic_loop_is_solved(gain):
    components = {"a": Component(lag(), {"gain": gain}), "b": lag(3)}
    result = pycosim.simulate(System(components, {"a.u": Connection("b.direct", 1, 1), "b.u": "a.direct"}), 0.5, 0.01)
    assert result["b.direct"] == pytest.approx(gain / (1 - gain), rel=1e-9)
    assert result["b.y"] == pytest.approx(-gain / (1 - gain) * np.expm1(-TIME / 0.05), rel=1e-6)


def test_a_nonlinear_algebraic_loop_follows_its_input(case):
    loop = System({"hard": case("Hard")}, {"hard.target": Connection("hard.root", -3, 5)})
    root = optimize.brentq(lambda r: r * r + np.cos(r) / 2 - 5 + 3 * r, 0, 2)
    assert pycosim.simulate(loop, 0.02, 0.01)["hard.root"] == pytest.approx(root, rel=1e-7)
    # An actuator that pushes against the acceleration adds to the body's mass alone.
    car = System({"car": "sedan"}, {"car.force": Connection("car.bodyAcceleration", -900, convert_units=False)})
    result = pycosim.simulate(car, 0.5, 0.01, {"time": TIME, "car.road": ROAD})
    a, b = truth.matrices()
    feedback = -900 / (1 + 900 * b[1, 0]) * a[1]
    exact = signal.lsim((a + np.outer(b[:, 0], feedback), b[:, 1:2], np.eye(4)[1], 0), ROAD, TIME)[1]
    assert truth.error(result["car.bodyVelocity"], exact) < 1e-6


def test_a_loop_that_cannot_be_solved_is_named():
    with pytest.raises(pycosim.SimulationError, match=r"algebraic loop through a\.direct"):
        pycosim.simulate(System({"a": lag()}, {"a.u": Connection("a.direct", 1, 1)}), 1, 0.1)
    declared = '<Outputs><Unknown index="12" dependencies="14"/></Outputs></ModelStructure>'
    stepping = foreign.edited(lag(2, "CoSimulation"), "direct.fmu", ("</ModelStructure>", declared))
    with pytest.raises(pycosim.InputError, match=r"algebraic loop through a\.direct.*only Co-Simulation"):
        pycosim.inspect(System({"a": stepping}, {"a.u": "-a.direct"}))


def test_events_pass_on_as_integers_and_booleans(case):
    # The order of the components is against that of the signals.
    components = {"counter": Component(case("Events"), {"restitution": 0.9}), "ball": case("Events"), "gate": lag()}
    connections = {"counter.pressed": "ball.rising", "counter.level": "ball.bounces", "gate.on": "counter.presses"}
    result = pycosim.simulate(System(components, connections), 1.5, 0.1, parameters={"gate.u": 1})
    time, bounces = result["time"], truth.bouncing(result["time"])[1]
    impacts = np.sqrt(2 / 9.81) * np.array([1, 2.6])
    assert result["counter.presses"].tolist() == bounces.tolist()
    assert result["counter.area"] == pytest.approx(np.maximum(time[:, None] - impacts, 0).sum(axis=1), abs=1e-6)
    assert result["gate.y"] == pytest.approx(-np.expm1(-np.maximum(time[:, None] - impacts, 0) / 0.05).sum(1), abs=1e-5)


@pytest.mark.parametrize("order", [1, -1])
def test_samplers_in_a_row_act_in_that_order(controller, order):
    second = Component(controller, {"gain": 1, "period": 0.015})
    components = dict([("lag", lag()), ("first", Component(controller, {"gain": 1})), ("second", second)][::order])
    connections = {"first.velocity": "lag.y", "second.velocity": Connection("first.current", convert_units=False)}
    result = pycosim.simulate(System(components, connections), 0.6, 0.015, parameters={"lag.u": 1, "lag.x4": 0.25})
    assert result["second.current"] == pytest.approx(1 - 0.75 * np.exp(-result["time"] / 0.05), abs=1e-6)


@pytest.mark.parametrize("engine", ["auto", "fmu"])
def test_a_steady_start_follows_the_wiring_round_a_loop(engine):
    settled = cached_fmu(Model.of("Quirks.Settled", [ROOT / "tests" / "solver" / "Quirks.mo"]))
    system = System({"b": settled, "a": settled}, {"a.u": Connection("b.x", -9, 12), "b.u": Connection("a.x", 3)})
    # Each rests where u = 2 x^3 + x.
    result = pycosim.simulate(system, 0.2, 0.1, parameters={"a.k": 2, "b.k": 2}, engine=engine)
    assert [*result["a.x"], *result["b.x"]] == pytest.approx([1] * 6, abs=1e-6)


def test_inputs_and_parameters_feed_others_and_tables_travel_inside():
    connections = {"b.u": Connection("a.u", 2), "b.gain": Connection("a.gain", 1, 1)}
    system = System({"a": lag(), "b": lag(3)}, connections, tables={"a.u": ([0, 1], [0, 3])})
    for source in (system, Path(system)):
        result = pycosim.simulate(source, 1, 0.25, parameters={"a.gain": 4}, outputs=["b.direct", "b.u"])
        assert result["b.direct"] == pytest.approx(5 * result["b.u"])
        assert result["b.direct"] == pytest.approx(30 * result["time"])
    assert pycosim.simulate(system, 1, 1, parameters={"a.u": 1})["b.direct"] == pytest.approx(4)


@pytest.mark.parametrize("interface", ["ModelExchange", "CoSimulation"])
def test_a_component_that_fails_is_named_and_one_may_end_the_run(interface):
    system = System({"first": lag(), "second": lag(2, interface)}, {"second.u": "first.y"}, {}, {"first.u": 1})
    with pytest.raises(pycosim.SimulationError, match=r"t = 0\.2.*second \(Strict\) failed: The oil is too hot"):
        pycosim.simulate(system, 1, 0.01, parameters={"second.failAt": 0.205})
    result = pycosim.simulate(system, 1, 0.01, parameters={"second.endAt": 0.2})
    assert result["second.y"] == pytest.approx(stats.gamma.cdf(TIME[:21], 2, scale=0.05), abs=2e-4)


def test_a_python_block_closes_a_loop_round_a_system():
    system = System({"a": lag(), "b": lag(2, "CoSimulation")}, {"b.u": "a.y"})
    result = pycosim.simulate(system, 0.5, 0.01, blocks=[pycosim.FunctionBlock(lambda y: 1 - y, ["b.y"], ["a.u"])])
    assert truth.error(result["b.y"], signal.step(([400], [1, 40, 800]), T=TIME)[1]) < 2e-4


@pytest.mark.parametrize("interface", ["ModelExchange", "CoSimulation"])
def test_envs_draw_act_and_repeat_whatever_their_neighbours_do(controller, interface):
    task = {"actions": {"car.road": (-0.01, 0.01)}, "observations": ["motor.y", "car.force", "car.body.v"]}
    task |= {"reward": {"car.bodyVelocity": 1}, "period": 0.01, "parameters": {"law.gain": (10, 40)}}
    file, actions = write_loop(controller, interface), np.random.default_rng(0).uniform(-1, 1, (20, 10, 1))
    envs, env = pycosim.FmuVectorEnv(file, 10, threads=2, **task), pycosim.FmuEnv(file, **task)
    together, alone = truth.play(envs, actions, seed=0), truth.play(env, actions[:, 9], seed=9)
    assert together["motor.y"][:, 9].tolist() == alone["motor.y"].tolist()
    assert alone["car.force"] == pytest.approx(1000 * alone["motor.y"])
    assert alone["motor.y"].std() > 1e-3
    twin = copy.deepcopy(env)
    assert [twin.step([0.5])[0].tolist() for _ in range(3)] == [env.step([0.5])[0].tolist() for _ in range(3)]


def test_a_system_is_a_vehicle_that_is_designed_for_and_stored():
    motor = {"car.force": "motor.y"}
    Vehicle.load(System({"car": "sedan", "motor": lag()}, motor, {"force": "motor.u"}), {"car.bodyMass": 400}).save(
        Path()
    )
    shutil.rmtree("ModelExchange2")
    vehicle = Vehicle.load(".")
    poles = [*np.linalg.eigvals(truth.matrices(bodyMass=400)[0]), -20]
    found = np.linalg.eigvals(vehicle.linear_model.a)
    assert [np.abs(found - pole).min() for pole in poles] == pytest.approx([0] * 5, abs=1e-4)
    ours = pycosim.ride(".", controllers=["passive", "skyhook:2000"], duration=1)
    plain = pycosim.ride(parameters={"bodyMass": 400}, controllers=["passive"], duration=1)
    assert ours.costs["passive"] == pytest.approx(plain.costs["passive"], rel=1e-3)


def test_blocks_that_version_0_2_stored_beside_their_host_still_run():
    shutil.copy(lag(), "old.fmu")
    block = {
        "fmu": "extra/pycosim/3-0.fmu",
        "inputs": {"u": "u"},
        "outputs": {"direct": "-u"},
        "parameters": {"gain": 4},
    }
    with zipfile.ZipFile("old.fmu", "a") as archive:
        archive.write(lag(3), block["fmu"])
        archive.writestr(
            "extra/pycosim/3.json", json.dumps({"format": 1, "aliases": {}, "step": None, "blocks": [block]})
        )
    result = pycosim.simulate("old.fmu", 0.5, 0.01, parameters={"u": 1})
    assert list(result) == ["time", "y", "direct", "events"]
    assert result["y"] == pytest.approx(4 * np.expm1(-TIME / 0.05), rel=1e-6)


def test_a_fixed_step_is_kept_while_an_fmu_that_allows_one_instance_converges_twice_over():
    once, counting = foreign.lag("once", once=True), Component(foreign.lag("counting", counts=True), {}, "20ms")
    system = System({"a": once, "b": once, "c": counting}, {"b.u": "a.y", "c.u": "b.y"}, parameters={"a.u": 1})
    result = pycosim.simulate(system, 0.5, 0.02, outputs=["b.y", "c.count"])
    assert truth.error(result["b.y"], stats.gamma.cdf(TIME[::2], 2, scale=0.05)) < 1e-4
    assert result["c.count"] == pytest.approx(range(26))


def test_inspect_lists_the_components_and_the_free_inputs(controller):
    found = pycosim.inspect(write_loop(controller, "CoSimulation"))
    assert {"car.road", "motor.on"} <= {v.name for v in found.inputs} and "car.force" not in {
        v.name for v in found.inputs
    }
    assert {v.name: v.start for v in found.parameters}["law.gain"] == 30
    text = " ".join(found.summary)
    assert all(part in text for part in ("3 components", "law (Wired.Controller)", "with its own solver"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"law.velocity" =', '"law.velocty" =', "Did you mean 'law.velocity'"),
        ('"law.velocity" =', '"lwa.velocity" =', "Did you mean 'law'"),
        ('"law.velocity" =', '"law" =', "whole component"),
        ("car.bodyVelocity", "car.bodyvelocity", "Did you mean 'car.bodyVelocity'"),
        ("car.bodyVelocity", "car.travel", "car.travel is in m, but law.velocity is in m/s"),
        ('"car.force" = "motor.y"', '"motor.y" = "car.force"', 'write "car.force" = "motor.y"'),
        ('"car.force" =', '"motor.u" =', "motor.u is given twice"),
        ('"car.force" =', '"motor.on" =', "motor.on is of type Integer, but motor.y is Real"),
        ('"car.force" =', '"motor.gain" =', "cannot change during a run"),
        ('"motor.y"', "5", "must name one variable"),
        ('"motor.y"', '"car.force"', "fed only by what it feeds"),
        ("gain = 30", "gian = 30", "component law of loop: Unknown parameter 'gian'"),
        ("gain = 30", "velocity = 1", "velocity is connected"),
        ("factor = 0.1", "factor = 'x'", "must be a finite number"),
        ("factor", "gain", "Unknown entry of the connection to motor.u"),
        ("motor/lag.fmu", "motor/lost.fmu", "component motor of loop: There is no file"),
        ("motor/lag.fmu", "loop.toml", "contains itself"),
        ('fmu = "sedan"', "", "the component car does not say which FMU"),
        ("[connections]", "[connection]", "Did you mean 'connections'"),
        ("[components.law]", "format = 2\n[components.law]", "Upgrade pycosim"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(controller, old, new, message, monkeypatch):
    monkeypatch.setenv("STRICT_JOURNAL", "journal")
    with pytest.raises(pycosim.InputError, match=message):
        pycosim.simulate(write_loop(controller, text=LOOP.replace(old, new)), 1, 0.1)
    assert not Path("journal").exists()


def test_a_roads_velocity_follows_it_through_tables_names_and_connections():
    damped = {"tireDamping": 800}
    right = pycosim.simulate("sedan", 0.5, 0.01, {"time": TIME, "road": ROAD}, damped)["wheelVelocity"]
    cars, wires = dict.fromkeys("ab", Component("sedan", damped)), {"b.road": Connection("a.road", 2)}
    for result in (
        pycosim.simulate(System(cars, wires, {"dip": "-a.road"}), 0.5, 0.01, {"time": TIME, "dip": -ROAD}),
        pycosim.simulate(System(cars, wires, tables={"a.road": (TIME, ROAD)}), 0.5, 0.01),
    ):
        assert truth.error(result["b.wheelVelocity"], 2 * right) < 1e-6


def test_parameters_take_the_words_for_corners():
    Path("van.toml").write_text('fmu = "half-car"\n[parameters]\n"damping[rear]" = 700')
    system = System({"van": Component("van.toml", {"stiffness[front]": "30 N/mm"})})
    starts = {variable.name: variable.start for variable in pycosim.inspect(system).parameters}
    assert (starts["van.stiffness[1]"], starts["van.damping[2]"]) == pytest.approx((30e3, 700))
    assert starts["van.damping[1]"] != 700


def test_a_connected_input_takes_no_value(controller):
    with pytest.raises(pycosim.InputError, match=r"car\.force has two sources"):
        pycosim.simulate(write_loop(controller), 1, 0.1, parameters={"car.force": 1})


@pytest.mark.parametrize("seed", range(4))
def test_any_wiring_of_lags_and_gains_meets_its_linear_model(seed):
    random, fmu, size = np.random.default_rng(seed), lag(), 5
    gains, sources = random.uniform(-2, 0.9, size), random.integers(0, size, size)
    is_direct, connections = random.random(size) < 0.6, {}
    direct, lagged = np.zeros((2, size, size))
    for k, source in enumerate(sources):
        connections[f"s{k}.u"] = Connection(f"s{source}.{'direct' if is_direct[k] else 'y'}", 0.8, 1)
        (direct if is_direct[k] else lagged)[k, source] = 0.8 * (gains[source] if is_direct[k] else 1)
    system = System({f"s{k}": Component(fmu, {"gain": gain}) for k, gain in enumerate(gains)}, connections)
    inputs = np.linalg.solve(np.eye(size) - direct, np.c_[lagged, np.ones(size)])
    full = np.r_[20 * (inputs - np.eye(size, size + 1)), np.zeros((1, size + 1))]
    result = pycosim.simulate(system, 0.2, 0.05)
    for (row, time), k in itertools.product(enumerate(result["time"]), range(size)):
        assert result[f"s{k}.y"][row] == pytest.approx(linalg.expm(full * time)[k, -1], rel=1e-6, abs=1e-7)


def test_the_outermost_value_wins_under_any_name_of_a_variable():
    Path("named.toml").write_text(f'fmu = "{lag().as_posix()}"\n[signals]\nk = "gain"\n[parameters]\nk = 2')
    inner = System({"a": Component("named.toml", {"gain": 3, "u": 1})})
    assert pycosim.simulate(inner, 1, 1, parameters={"a.k": 5})["a.direct"] == pytest.approx(5)
    assert pycosim.simulate(System({"b": Component(inner, {"a.k": 5})}), 1, 1)["b.a.direct"] == pytest.approx(5)


def test_a_delay_that_would_start_wrongly_is_refused(case, monkeypatch):
    def echo(offset):
        return pycosim.simulate(System({"a": case("Delays")}, {"a.u": Connection("a.z", 0, offset)}), 0.04, 0.02)[
            "a.echo"
        ]

    assert echo(2) == pytest.approx(2)
    monkeypatch.setattr("pycosim.solver.engines.binary.restarts_delays", lambda content: False)
    assert echo(0) == pytest.approx(0)
    with pytest.raises(pycosim.InputError, match=r"first guess of a\.u"):
        echo(2)
    with pytest.raises(pycosim.InputError, match="only if the run starts at 0 s"):
        pycosim.simulate(case("Delays"), 6, 0.1, start=5)


@pytest.mark.parametrize("moment", [0.2312, 0.2351, 0.2203, 0.24])
@pytest.mark.parametrize("version", [2, 3])
def test_a_jump_between_two_communication_points_keeps_its_time(version, moment):
    jump = {"time": [0, moment, moment], "source.u": [0, 0, 1]}
    system = System({"source": lag(), "lag": lag(version, "CoSimulation")}, {"lag.u": "source.direct"})
    result = pycosim.simulate(system, 0.5, 0.02, jump, {"source.gain": 1})
    assert result["lag.y"] == pytest.approx(-np.expm1(-np.maximum(result["time"] - moment, 0) / 0.05), abs=1e-6)
