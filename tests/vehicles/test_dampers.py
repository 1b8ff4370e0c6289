"""The damper that is given by curves, in Modelica and from a table, and other dampers from outside."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import truth
from linear_surrogate import surrogate
from scipy.interpolate import RegularGridInterpolator
from strict import strict

from pycosim import Component, Connection, System
from pycosim.equations.check import disagreement
from pycosim.errors import InputError
from pycosim.numerics.curves import Polyline
from pycosim.vehicles.parts.curves import DamperCurves
from pycosim.vehicles.source import open_fmu
from pycosim.vehicles.vehicle import Vehicle

AIR_SPRING = "Suspension.FMUs.AirSpring"
THREE = {
    "velocity [m/s]": [-1, -0.1, 0.2, 0.8],
    "soft [N]": [-400, -50, 100, 700],
    "middle [N]": [-900, -200, 400, 1000],
    "firm [N]": [-2500, -800, 1600, 3000],
}


def ride(car, *names):
    """Over a high bump, with commands that jump about and overshoot their range."""
    commands = [name for name in car.commands if name != "force"]
    with car.open_batch(
        1, 0.002, commands, samples=5, driven=car.ports.driven, outputs=[*car.signals, *names]
    ) as batch:
        batch.drive(0, "road", Polyline(np.array([0, 0.05, 0.1]), np.array([0, 0.1, 0])))
        batch.reset()
        rows = []
        for values in np.random.default_rng(0).uniform(-0.1, 1.1, (60, len(commands))):
            batch.inputs[0, [batch.input_column[name] for name in commands]] = values
            batch.advance()
            rows.append(batch.samples[0, 1:].copy())
        batch.raise_failure()
        return {name: np.concatenate(rows)[:, column] for name, column in batch.column.items()}


def difference(one, other):
    return max(truth.error(one[name], other[name]) for name in ("bodyAcceleration", "travel", "tireDeflection"))


def curves_of_the_suv():
    variables = open_fmu("suv")[0].variables
    names = {"velocity [m/s]": "velocities[", "soft [N]": "forces[1,", "firm [N]": "forces[2,"}
    return {key: [variables[f"damper.{name}{k}]"].start for k in range(1, 14)] for key, name in names.items()}


def interpolated(table, velocity, setting):
    """With SciPy, which extends the end segments as we do."""
    velocities, *forces = table.values()
    grid = RegularGridInterpolator((np.linspace(0, 1, len(forces)), velocities), forces, "linear", False, None)
    return grid(np.column_stack(np.broadcast_arrays(np.clip(setting, 0, 1), velocity)))


@pytest.mark.parametrize("model", ["sedan", "air-sedan", "suv", AIR_SPRING])
def test_the_library_runs_on_its_equations(model):
    assert not disagreement(open_fmu(model)[0])


def test_the_suvs_damper_follows_its_curves_through_ratio_and_lag():
    s = ride(Vehicle.load("suv"), "damper.tension", "damper.setting")
    velocity = 0.75 * (s["bodyVelocity"] - s["wheelVelocity"])
    assert np.abs(velocity).max() > 1.5
    assert s["damper.tension"] == pytest.approx(0.75 * interpolated(curves_of_the_suv(), velocity, s["damper.setting"]))
    lagging, setting = [], 0.5
    for command in s["damperCommand"].clip(0, 1):
        lagging.append(setting := command + (setting - command) * np.exp(-0.002 / 0.012))
    assert s["damper.setting"] == pytest.approx(lagging, abs=1e-3)


@pytest.mark.parametrize("engine", ["auto", "fmu"])
def test_a_table_takes_the_cars_ratio_and_lag(engine):
    table, mounting = curves_of_the_suv(), {"damperRatio": 0.9, "damperLag": 0.03}
    doubled = pd.DataFrame(table) * [1, 2, 2]
    own = ride(Vehicle.load("suv", mounting | {"damper.scale": 2}))
    assert difference(ride(Vehicle.load("suv", mounting, damper=doubled, engine=engine)), own) < 1e-3
    slower = Vehicle.load("suv", {"damperRatio": 0.9}, damper=DamperCurves.read(doubled, lag="30ms"), engine=engine)
    assert difference(ride(slower), own) < 1e-3


def test_three_settings_match_a_function_that_reads_the_command():
    def damper(x, v, command):
        return -interpolated(THREE, -v, command)

    assert difference(*(ride(Vehicle.load("air-sedan", damper=part)) for part in (THREE, damper))) < 1e-3


@pytest.mark.parametrize(("options", "damping"), [("", 2000), (":setting=0.25", 1250)])
def test_a_car_without_the_command_holds_one_setting(options, damping):
    Path("curves.csv").write_text("speed [mm/s],soft [kN],firm [kN]\n-1000,-0.5,-3.5\n1000,0.5,3.5\n")
    mounted = Vehicle.load("sedan", {"damperRatio": 0.8}, damper=f"curves.csv{options}")
    assert difference(ride(mounted), ride(Vehicle.load("sedan", {"damping": damping * 0.8**2}))) < 1e-3
    assert difference(ride(mounted), ride(Vehicle.load("sedan", {"damping": damping, "damperRatio": 0.8}))) < 1e-3


@pytest.mark.parametrize("spring", [surrogate(), lambda x, v: 31e3 * x])
@pytest.mark.parametrize("damper", [{"v [m/s]": [-1, 1], "F [N]": [-1500, 1500]}, lambda x, v: 1500 * v])
def test_a_spring_and_a_damper_from_outside_add_up(spring, damper):
    own = ride(Vehicle.load("sedan", {"stiffness": 31e3, "damping": 1500}))
    assert difference(ride(Vehicle.load("sedan", spring=spring, damper=damper)), own) < 1e-3


def test_both_may_have_states():
    own = Vehicle.load("suv", {"area": 0.0124, "mainVolume": 1.7e-3})
    both = Vehicle.load(own, spring=AIR_SPRING, damper=curves_of_the_suv())
    assert difference(ride(both), ride(own)) < 1e-3


def test_a_python_part_reads_commands_by_name():
    class Spring:
        initial_state = (0.0,)

        def __call__(self, state, x, v, damperCommand, valve, unrelated=0):
            return (3e4 + 2e4 * valve) * x + 1000 * damperCommand * v + unrelated, [0 * x]

    apart = {"spring": lambda x, v, opening: (3e4 + 2e4 * opening) * x, "damper": lambda x, v, u: 1000 * u * v}
    together = Vehicle.load("air-sedan", spring=Spring(), damper=lambda x, v: 0 * v)
    assert difference(ride(Vehicle.load("air-sedan", **apart)), ride(together)) < 1e-3
    with pytest.raises(InputError, match=r"takes 'valve'.*only: nothing"):
        Vehicle.load("sedan", spring=lambda x, v, valve: x)
    assert Vehicle.load("sedan", spring=lambda x, v, valve=1: 24e3 * x).rest["travel"] == 0


def test_a_fit_gets_the_command_and_no_load():
    """Its force is 31,000 times the compression plus 200 times its third input."""
    fit = replace(surrogate(), used=("compression", "valve"), conventions={"command": {}})
    fit.network.weights["matrix"][0, 2] = 200
    twin = Vehicle.load("air-sedan", damper=lambda x, v, command: 31e3 * x + 200 * (command - 0.5) * (x != 0))
    assert difference(ride(Vehicle.load("air-sedan", damper=fit)), ride(twin)) < 1e-3
    with pytest.raises(InputError, match="Give it as the damper"):
        Vehicle.load("air-sedan", spring=fit)


def test_an_fmu_as_a_damper_is_not_inflated():
    """Mounted so, the air spring only adds its own stiffness at its own pressure, whatever the car weighs."""
    cars = [Vehicle.load("sedan", {"bodyMass": mass}, damper=AIR_SPRING) for mass in (200, 600)]
    rates = [np.abs(car.linear_model.a[1, 0]) * car.values["bodyMass"] for car in cars]
    assert rates[0] == pytest.approx(rates[1]) and rates[0] > 50e3
    assert cars[0].rest["bodyAcceleration"] == pytest.approx(0, abs=1e-9)


def test_a_run_keeps_its_table_and_refuses_to_lose_its_function():
    car = Vehicle.load("air-sedan", damper=DamperCurves.read(THREE, lag=0.02))
    car.save(Path())
    assert Vehicle.load(".").parts == car.parts and "pressure" in car.signals
    Vehicle.load("air-sedan", damper=lambda x, v: 900 * v).save(Path())
    with pytest.raises(InputError, match="damper="):
        Vehicle.load(".")


@pytest.mark.parametrize(
    "text",
    [
        "v [m/s];0.3 A [N];1.6 A [N]\n0,5;300;900\n0;0;0\n-1;-400;-1000\n",
        ",velocity,soft,firm\n0,-1,-400,-1000\n1,0,0,0\n2,0.5,300,900\n",
        "v [m/s],2 [N],1 [N]\n-1,-400,-1000\n0,0,0\n0.5,300,900\n",
        "velocity [m/s],0 A,1.6 A\n-1,-400,-1000\n0,0,0\n0.5,300,900\n",
        "-1 -400 -1000\n0 0 0\n0.5 300 900\n",
        "Force [N],Force [N],Piston speed [mm/s]\n400,1000,-1000\n0,0,0\n-300,-900,500\n",
        "Compression velocity (m/s),soft,firm\n1,400,1000\n0,0,0\n-0.5,-300,-900\n",
        "compressionVelocity,soft,firm\n1,-400,-1000\n0,0,0\n-0.5,300,900\n",
        "velocity with bump negative [m/s],soft,firm\n-1,-400,-1000\n0,0,0\n0.5,300,900\n",
        "velocity,soft,firm,note\n-1,-550,-1150,bump\n0,-150,-150,gas\n0.5,150,750,rebound\n",
    ],
)
def test_tables_as_people_write_them(text):
    Path("curves.csv").write_text(text)
    curves = DamperCurves.read("curves.csv")
    assert (curves.velocities, curves.forces) == ([-1, 0, 0.5], [[-400, 0, 300], [-1000, 0, 900]])


@pytest.mark.parametrize(
    ("vehicle", "damper", "message"),
    [
        ("sedan", lambda x, v: -1500 * v, "Turn its sign"),
        ("sedan", 1500, "such as damping"),
        ("sedan", np.eye(3), "table with headings"),
        ("Van.mo", None, "build Van --source Van.mo"),
    ],
)
def test_a_newcomers_mistake_is_named(vehicle, damper, message):
    with pytest.raises(InputError, match=message):
        Vehicle.load(vehicle, damper=damper)


@pytest.mark.parametrize(("vehicle", "name"), [("sedan", "damping"), ("suv", "damper.scale")])
def test_a_value_for_the_replaced_damper_is_named_once(vehicle, name, caplog):
    Vehicle.load(vehicle, {name: 2})
    car = Vehicle.load(vehicle, {"damperRatio": 0.8}, damper=THREE)
    assert not caplog.messages
    Vehicle.load(Vehicle.load(car, {name: 2}), {name: 3})
    assert [message.split(":")[0] for message in caplog.messages] == [f"{name} has no effect"]


def test_a_falling_end_goes_on_level():
    curves = DamperCurves.read({"v [m/s]": [-1, 0, 1, 2], "F [N]": [-500, 0, 900, 800]})
    assert curves.forces == [[-1000, -500, 0, 900, 800, 800]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("v,soft\n0,0\n1,500\n", "both directions"),
        ("v,soft\n-1,400\n0,0\n1,500\n", "line 2, 'soft' pushes along"),
        ("v,firm,soft\n-1,-900,-400\n1,900,400\n", "'soft' is softer than 'firm'"),
        ("v,soft\n-1,-400\n1,400\n1,420\n", "lines 3 and 4"),
        ("v,soft\n-500,-400\n500,400\n", "reaches 500 m/s"),
        ("v,soft\n-1,-0.8\n1,1.4\n", "1.4 N, which no damper"),
        ("v,soft,firm [kN]\n-1,-0.4,-1\n1,0.4,1\n", "only some"),
        ("v,soft [mm]\n-1,-400\n1,400\n", "does not convert to N. Head its columns"),
        ("v,soft\n-1,-400\n0,\n1,400\n2,600\n", "line 3"),
        ("velocity,1,2\n-1,-400,-1000\n0,0,0\n0.5,300,900\n", "not a number. Head its columns"),
        ("v,soft,firm\n-1,-400,-900\n0,0,\n1,400,\n2,600,\n", "column 3, is empty"),
    ],
)
def test_a_wrong_table_is_refused(text, message):
    Path("curves.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        Vehicle.load("sedan", damper="curves.csv")


@pytest.mark.parametrize("signals", [{}, {"damperCommand": "law.u"}, {"bodyVelocity": "law.y"}])
def test_a_damper_in_a_system_gets_the_cars_own_command_and_motion(signals):
    def travel(source, values):
        car = Vehicle.load(source, values, damper=THREE)
        with car.batch(1, 0.01, 30) as batch:
            batch.drive(0, "road", Polyline(np.array([0, 0.05, 0.1]), np.array([0, 0.05, 0])))
            return batch.record(30)[0, :, batch.column["travel"]]

    parts = {"car": "air-sedan", "law": Component(strict(".", 2, "ModelExchange"), {"u": 0.8})}
    system = System(parts, {"car.damperCommand": Connection("law.direct", 0.25)}, signals)
    assert truth.error(travel(system, {}), travel("air-sedan", {"damperCommand": 0.2})) < 1e-3
