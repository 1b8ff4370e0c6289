"""Other tools' FMUs, against exact solutions and against FMPy's own simulation."""

import functools
import zipfile
from pathlib import Path

import fmpy
import foreign
import gymnasium
import numpy as np
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import pycosim
from pycosim.compiler import LIBRARY, Model, cached_fmu, omc
from pycosim.vehicles.vehicle import Vehicle

TIME = np.linspace(0, 1, 101)
WAVE = np.random.default_rng(0).uniform(-1, 1, len(TIME))
SIGNALS = ("bodyAcceleration", "travel", "tireDeflection", "wheelVelocity")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Make an FMU once, with a function of `foreign`."""
    return functools.cache(lambda make, *args, **options: make(tmp_path_factory.mktemp("fmu"), *args, **options))


def oscillator(model):
    stiffness = model.add("stiffness", "parameter", "tunable", {"start": 4})
    damping = model.add("damping", "parameter", "tunable", {"start": 1})
    force = model.add("force", "input", {"start": 0})
    x, v = model.add("x", "output", {"start": 0, "initial": "exact"}), model.add("v", {"start": 0, "initial": "exact"})
    model.eq(model.der(x), v)
    model.eq(model.der(v), force - stiffness * x - damping * v)


def car(model):
    """The sedan with other names, in mm and kN, with down as positive and the body 450 mm above its zero."""
    road, push = (
        model.add("zr", "input", {"start": 0, "unit": "mm"}),
        model.add("F", "input", {"start": 0, "unit": "kN"}),
    )
    body = model.add("zs", "output", {"start": -450, "initial": "exact", "unit": "mm"})
    wheel = model.add("zu", "output", {"start": 0, "initial": "exact", "unit": "mm"})
    vs, vu = (model.add(name, "output", {"start": 0, "initial": "exact"}) for name in ("vs", "vu"))
    mass = model.add("ms", "parameter", "tunable", {"start": 365, "unit": "kg"})
    strut = 24e3 * (wheel - body - 450) + 1000 * (vu - vs) - 1e6 * push
    for state, rate in [(body, vs), (wheel, vu), (vs, strut / mass), (vu, (350e3 * (road - wheel) - strut) / 43)]:
        model.eq(model.der(state), rate)
    outputs = {"a": (strut / mass / 9806.65, "g"), "travel": (wheel - body - 450, "mm"), "tire": (road - wheel, "mm")}
    for name, (value, unit) in outputs.items():
        model.eq(model.add(name, "output", {"unit": unit}), value)


def damper(model):
    top, bottom = (model.add(name, "input", {"start": 0, "unit": "mm/s"}) for name in ("top", "bottom"))
    model.eq(model.add("tension", "output", {"unit": "kN"}), (top - bottom) / 1000)


CAR_SETTINGS = """
fmu = '{}'
[signals]
road = "-zr"
force = "F"
bodyPosition = {{ variable = "-zs", zero = "-0.45m" }}
wheelPosition = "-zu"
bodyVelocity = {{ variable = "-vs", unit = "mm/s" }}
wheelVelocity = {{ variable = "-vu", unit = "mm/s" }}
bodyAcceleration = "-a"
tireDeflection = "tire"
[parameters]
ms = 400
"""


def response(numerator, denominator, inputs=WAVE, time=TIME):
    """Exact, for an input that is linear between its points."""
    return signal.lsim((numerator, denominator), inputs, time)[1]


def difference(one, other, names=SIGNALS):
    return max(truth.error(one[name], other[name]) for name in names)


def ride(steps=100, **settings):
    env = gymnasium.make("pycosim/QuarterCar-v0", **settings)
    return truth.play(env, np.random.default_rng(0).uniform(-0.3, 0.3, (steps, 1)))


@pytest.mark.parametrize(("stiffness", "damping"), [(400, 1), (1e9, 1e8)])
def test_a_casadi_fmu_stiff_or_not(made, stiffness, damping):
    path, values = made(foreign.casadi_fmu, oscillator), {"stiffness": stiffness, "damping": damping}
    ours = pycosim.simulate(path, 1, 0.01, {"time": TIME, "force": stiffness * WAVE}, values)["x"]
    assert truth.error(ours, response([stiffness], [1, damping, stiffness])) < 1e-5


def test_a_casadi_fmu_as_in_fmpy(made):
    path = made(foreign.casadi_fmu, oscillator)
    theirs = fmpy.simulate_fmu(
        path, stop_time=1, output_interval=0.01, start_values={"force": 2}, relative_tolerance=1e-9, validate=False
    )
    assert truth.error(pycosim.simulate(path, 1, 0.01, parameters={"force": 2})["x"], theirs["x"]) < 1e-6


def test_events_in_fmi_3(made):
    result = pycosim.simulate(made(foreign.python_fmu, "Ball"), 1.5, 0.01)
    height, bounces = truth.bouncing(result["time"])
    assert result["height"] == pytest.approx(height, abs=1e-6)
    assert result["bounces"].tolist() == bounces.tolist()


def test_arrays_whole_numbers_and_switches_in_an_fmu_that_takes_euler_steps(made):
    path = made(foreign.python_fmu, "Tanks")
    inputs = {"time": [0, 1, 2], "inflow": [[1, 0.5]] * 3, "running": [1, 0, 0]}
    result = pycosim.simulate(path, 2, 0.1, inputs, {"drain": "3, 1", "pumps": 4})
    system = [[-3.0, 0], [3, -1]], [[4], [2]], np.eye(2), [[0], [0]]
    exact = signal.lsim(system, 1.0 * (result["time"] < 1), result["time"], interp=False)[1]
    assert list(result) == ["time", "level[1]", "level[2]", "full"]
    assert truth.error(np.c_[result["level[1]"], result["level[2]"]], exact) < 1e-4
    assert result["full"].tolist() == (exact[:, 1] > 1).tolist()


def test_a_stated_step_gives_what_fmpy_gives(made):
    path = made(foreign.python_fmu, "Tanks")
    Path("tanks.toml").write_text(f"fmu = '{path}'\ncommunication_step = '50ms'\n[parameters]\ninflow = [1, 2]")
    theirs = fmpy.simulate_fmu(path, stop_time=1, output_interval=0.05, start_values={"inflow": [1, 2]}, validate=False)
    ours = pycosim.simulate("tanks.toml", 1, 0.1, outputs=["level"])
    assert ours["level[2]"] == pytest.approx(theirs["level"][::2, 1], abs=1e-12)


def test_an_env_on_arrays_is_converged(made):
    settings = {"actions": {"inflow": (0, 2)}, "observations": ["level"], "reward": {"level": 1}, "period": 0.1}
    env = pycosim.FmuEnv(made(foreign.python_fmu, "Tanks"), duration=2, **settings)
    actions = np.random.default_rng(3).uniform(-1, 1, (21, 2))
    ours = truth.play(env, actions[:-1])
    system = [[-2.0, 0], [2, -1]], np.eye(2), np.eye(2), np.zeros((2, 2))
    exact = signal.lsim(system, actions + 1, 0.1 * np.arange(21), interp=False)[1][1:]
    assert truth.error(np.c_[ours["level[1]"], ours["level[2]"]], exact) < 3e-4


@given(st.floats(-1e6, 1e6), st.integers(-128, 127), st.integers(0, 65535))
def test_every_width_of_number_comes_back(made, single, small, word):
    result = pycosim.simulate(
        made(foreign.lag, 3), 1, 1, {"time": [0, 1], "single": [0, single]}, {"small[2]": small, "word": word}
    )
    assert [values[-1] for values in result.values()] == [1, 0, np.float32(single), 1, small, 3, word]


@pytest.mark.parametrize("options", [{}, {"version": 3}, {"variable": False}, {"binary": False}])
def test_cosimulation_follows_a_table_between_its_rows(made, options, capfd):
    result = pycosim.simulate(made(foreign.lag, **options), 1, 0.05, {"time": TIME, "u": WAVE})
    assert truth.error(result["y"], response([1], [0.05, 1])[::5]) < 1e-4
    assert capfd.readouterr().out == ""


def test_a_jump_between_rows_is_met_exactly(made):
    result = pycosim.simulate(made(foreign.lag), 1, 0.5, {"time": [0, 0.4711, 0.4711, 1], "u": [0, 0, 1, 1]})
    assert result["y"] == pytest.approx([0, -np.expm1(-0.0289 / 0.05), -np.expm1(-0.5289 / 0.05)], abs=1e-12)


@pytest.mark.parametrize(
    "options", [{"version": 2, "variable": False, "step": 0.001}, {"version": 2, "variable": False}]
)
def test_an_fmu_that_refuses_finer_steps_gets_the_finest_that_it_takes(made, options):
    grid = options.get("step", 0.0025)
    result = pycosim.simulate(made(foreign.lag, **options), 1, 0.01, {"time": TIME, "u": WAVE}, {"grid": grid})
    assert truth.error(result["y"], response([1], [0.05, 1])) == pytest.approx(0, abs=(grid / 0.05) ** 2)


def test_an_fmu_that_takes_no_step_of_ours_gets_its_own(made):
    result = pycosim.simulate(made(foreign.lag, step=0.003), 0.03, 0.01, parameters={"u": 1, "grid": 0.003})
    assert result["y"] == pytest.approx(-np.expm1(-np.array([0, 0.009, 0.018, 0.03]) / 0.05))


def test_rows_between_the_steps_of_a_fixed_step_fmu_hold(made):
    path = made(foreign.lag, 3, flags='fixedInternalStepSize="0.03"')
    result = pycosim.simulate(path, 0.1, 0.01, parameters={"u": 1})
    assert result["y"] == pytest.approx(-np.expm1(-0.03 * (np.arange(11) // 3) / 0.05))


def test_an_fmu_that_counts_its_steps_needs_its_step_stated(made):
    with pytest.raises(pycosim.SimulationError, match=r"do not converge.*communication-step"):
        pycosim.simulate(made(foreign.lag, counts=True), 1, 0.1, outputs=["count"])
    declared = made(foreign.lag, counts=True, variable=False, step=0.02)
    assert pycosim.simulate(declared, 1, 0.1, outputs=["count"])["count"].tolist() == list(range(0, 51, 5))


@pytest.mark.parametrize("version", [2, 3])
def test_a_cosimulation_can_end_or_fail(made, version):
    def run(fault):
        return pycosim.simulate(
            made(foreign.lag, version), 1, 0.01, None, {"u": 1, "fault": foreign.FAULTS.index(fault)}
        )

    assert run("finish")["time"][-1] == 0.12
    with pytest.raises(pycosim.SimulationError, match=r"Lag stopped at t = 0\.11"):
        run("refuse")


def test_casadis_events(made):
    def ball(model):
        height, speed = (model.add(n, "output", {"start": x, "initial": "exact"}) for n, x in [("h", 1), ("v", 0)])
        model.eq(model.der(height), speed)
        model.eq(model.der(speed), -9.81)
        model.when(height < 0, [model.reinit("v", -0.8 * speed)])

    result = pycosim.simulate(made(foreign.casadi_fmu, ball), 1.5, 0.01)
    assert result["h"] == pytest.approx(truth.bouncing(result["time"])[0], abs=1e-6)


def test_casadis_sources_are_compiled(made):
    result = pycosim.simulate(made(foreign.casadi_fmu, oscillator, False), 1, 0.01, {"time": TIME, "force": WAVE})
    assert truth.error(result["x"], response([1], [1, 1, 4])) < 1e-6


@pytest.fixture(scope="module")
def euler(tmp_path_factory):
    """The sedan, as OMEdit's menu exports it for Co-Simulation."""
    model, folder = Model.of(f"{LIBRARY.name}.FMUs.QuarterCar"), tmp_path_factory.mktemp("euler")
    (built,) = omc.run(model, [f'buildModelFMU({model.name}, version="2.0", fmuType="cs")'], folder)
    return Path(built)


@pytest.fixture(scope="module")
def cvode(tmp_path_factory):
    """Gives a model of the library with nothing but its own solver."""
    return functools.cache(
        lambda name: foreign.cosimulation_only(
            cached_fmu(Model.of(f"{LIBRARY.name}.FMUs.{name}")), tmp_path_factory.mktemp("cvode") / f"{name}.fmu"
        )
    )


def test_openmodelicas_euler_export_is_right(euler):
    inputs = {"time": TIME, "road": 0.01 * (WAVE - WAVE[0]), "force": np.full(len(TIME), 500)}
    exact = truth.exact([500] * 100, inputs["road"], 0.01)
    for path, limit in [(euler, 1e-6), (foreign.cosimulation_only(euler, "euler.fmu"), 1e-4)]:
        result = pycosim.simulate(path, 1, 0.01, inputs, {"tireLiftOff": False})
        assert difference({name: values[1:] for name, values in result.items()}, exact) < limit
    # It lists no equations for the solver to look ahead in, so the steps differ and agree only to the tolerance.
    assert difference(ride(vehicle=euler), ride()) < 1e-6


@pytest.mark.soak
def test_openmodelicas_sources_are_compiled(euler):
    with zipfile.ZipFile(euler) as whole, zipfile.ZipFile("sources.fmu", "w") as archive:
        for entry in (entry for entry in whole.infolist() if not entry.filename.startswith("binaries")):
            archive.writestr(entry, whole.read(entry))
    assert difference(ride(vehicle="sources.fmu"), ride()) < 1e-6


@pytest.mark.soak
def test_an_env_on_euler_steps_is_converged(euler):
    assert difference(ride(vehicle=foreign.cosimulation_only(euler, "euler.fmu")), ride()) < 1e-3


@pytest.mark.soak
def test_a_cosimulated_vehicle_rides_like_the_same_car(cvode):
    assert 0 < difference(ride(vehicle=cvode("QuarterCar"), road="iso:C"), ride(road="iso:C")) < 1e-3
    ours, same = (
        pycosim.ride(v, controllers=["lqr"], duration=1).summaries["lqr"] for v in (cvode("QuarterCar"), None)
    )
    assert ours.rms == pytest.approx(same.rms, rel=2e-3)


def test_a_python_block_on_a_cosimulated_vehicle(cvode):
    class Rubber:
        initial_state = (0.0,)

        def __call__(self, state, x, v):
            return 24e3 * x + state[0], [9000 * v - state[0] / 0.05]

    car = {"spring": Rubber(), "period": 0.002}
    assert difference(ride(vehicle=cvode("QuarterCar"), **car), ride(**car)) < 1e-3


class Lag:
    initial_state = (0.0,)

    def __call__(self, state, command):
        return state[0], [(command - state[0]) / 0.05]


@pytest.mark.parametrize("is_fmu", [False, True])
def test_an_actuator_in_front_of_the_force(made, is_fmu):
    block = pycosim.FunctionBlock(Lag(), ["force"], ["force"])
    if is_fmu:
        block = pycosim.FmuBlock(made(foreign.lag), {"u": "force"}, {"y": "force"})
    result = pycosim.simulate("sedan", 1, 0.01, {"time": TIME, "force": 1000 * WAVE}, blocks=[block])
    a, b = truth.matrices()
    whole = np.block([[a, b[:, :1]], [np.zeros(4), -20]])
    exact = signal.lsim((whole, 20 * np.eye(5)[:, 4:], whole[1], 0), 1000 * WAVE, TIME)[1]
    assert truth.error(result["bodyAcceleration"], exact) < (1e-4 if is_fmu else 1e-6)


def test_a_settings_file_gives_a_car_an_actuator_in_other_units_and_a_damper(made):
    in_kilonewtons = foreign.edited(made(foreign.lag), "actuator.fmu", ("<Real(?=( start=.0.)?/>)", '<Real unit="kN"'))
    Path("car.toml").write_text(f"""
        fmu = "sedan"
        parameters = {{ damping = 0 }}
        [[blocks]]
        fmu = "{in_kilonewtons}"
        inputs = {{ u = "force" }}
        outputs = {{ y = "force" }}
        [[blocks]]
        fmu = '{made(foreign.casadi_fmu, damper)}'
        inputs = {{ top = "bodyVelocity", bottom = "wheelVelocity" }}
        outputs = {{ tension = "-springForce" }}
    """)
    Vehicle.load("car.toml").save(Path())
    in_kilonewtons.unlink()
    actions = np.random.default_rng(0).uniform(-0.3, 0.3, (30, 1))
    ours = truth.play(gymnasium.make("pycosim/QuarterCar-v0", vehicle=".", road="bump:height=0"), actions)
    task = {"actions": {"force": (-2500, 2500)}, "observations": ["force"], "reward": {"force": 1}, "period": 0.01}
    same = pycosim.FmuEnv("sedan", blocks=[pycosim.FunctionBlock(Lag(), ["force"], ["force"])], **task)
    assert difference(ours, truth.play(same, actions), (*SIGNALS, "force")) < 1e-3


def test_a_cosimulated_air_spring_matches_the_air_car(cvode):
    car = {"vehicle": "air-sedan", "period": 0.002}
    assert difference(ride(spring=cvode("AirSpring"), **car), ride(**car)) < 1e-3


@pytest.mark.soak
def test_a_block_whose_force_comes_a_step_late_is_converged_too(made):
    assert difference(ride(spring=made(foreign.python_fmu, "Strut")), ride(parameters={"damping": 1200})) < 1e-3


def test_a_vehicle_with_other_names_units_and_signs(made):
    Path("cars").mkdir()
    Path("cars/car.toml").write_text(CAR_SETTINGS.format(made(foreign.casadi_fmu, car)))
    names, same = (*SIGNALS, "bodyPosition", "force", "road"), ride(parameters={"bodyMass": 400})
    assert difference(ride(vehicle="cars/car.toml"), same, names) < 3e-4
    Vehicle.load("cars/car.toml").save(Path())
    assert difference(ride(vehicle="."), same, names) < 3e-4
    ours = pycosim.ride("cars/car.toml", controllers=["lqr"], duration=1)
    same = pycosim.ride(parameters={"bodyMass": 400}, controllers=["lqr"], duration=1)
    assert ours.costs == pytest.approx(same.costs, rel=1e-3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"F"', '"f"', "Did you mean 'F'"),
        ('"F"', '"zr"', "zr of car is in 'mm', but force needs a unit like N"),
        ('wheelPosition = "-zu"', "", "lacks wheelPosition"),
        ('wheelPosition = "-zu"', 'wheelPosition = "zr"', "mapped twice"),
        ("zero", "zeros", "Did you mean 'zero'"),
        ("[signals]", "[signal]", "Did you mean 'signals'"),
        ("fmu =", "#", "which FMU"),
    ],
)
def test_a_wrong_mapping_is_named(made, old, new, message):
    Path("car.toml").write_text(CAR_SETTINGS.replace(old, new).format(made(foreign.casadi_fmu, car)))
    with pytest.raises(pycosim.InputError, match=message):
        Vehicle.load("car.toml")


def skyhook(model):
    model.eq(model.add("force", "output", {"unit": "kN"}), -3 * model.add("bodyVelocity", "input", {"start": 0}))


def test_a_controller_fmu_acts_with_no_delay(made):
    path = made(foreign.casadi_fmu, skyhook)
    ours, same = pycosim.ride(controllers=[path, "skyhook:3000"], duration=1).summaries.values()
    assert ours.rms == pytest.approx(same.rms, rel=1e-9)


def test_a_cosimulated_controller_takes_one_step_a_period(made):
    Path("filter.toml").write_text(f"fmu = '{made(foreign.lag)}'\n[signals]\ntireLoad = 'u'\nforce = '-y'")
    (trace,) = pycosim.ride(controllers=["filter.toml"], duration=1, period="20ms").traces.values()
    readings, pole = np.r_[trace.signals["tireLoad"][0, 0], trace.signals["tireLoad"][:-1, -1]], np.exp(-0.02 / 0.05)
    assert trace.signals["force"][:, 0] == pytest.approx(-signal.lfilter([1 - pole], [1, -pole], readings))


def test_a_controller_fmu_with_an_unfed_input_is_refused(made):
    Path("filter.toml").write_text(f"fmu = '{made(foreign.lag)}'\n[signals]\nforce = 'y'")
    with pytest.raises(pycosim.InputError, match="input of Lag, 'u'"):
        pycosim.ride(controllers=["filter.toml"])


def test_inspect_says_which_engine_applies(made):
    assert "compiles its equations" in " ".join(pycosim.inspect("sedan").summary)
    assert "slower way, because" in " ".join(pycosim.inspect(made(foreign.casadi_fmu, oscillator)).summary)


def test_inspect_says_what_would_stop_an_fmu_and_runs_none_of_it(made, cli):
    source = made(foreign.lag, 3, once=True)
    assert "worker process for each" in cli("inspect", source).stdout
    with zipfile.ZipFile("windows.fmu", "w") as archive:
        archive.writestr("modelDescription.xml", zipfile.ZipFile(source).read("modelDescription.xml"))
        archive.writestr("binaries/x86-windows/lag.dll", "")
    found = pycosim.inspect("windows.fmu")
    assert "a binary for Windows (x86-windows)" in found.summary[1]
    assert [port.name for port in found.inputs] == ["u", "single", "small[1]", "small[2]", "small[3]", "word"]
    assert repr(found) == "Inspection(Lag, FMI 3.0, inputs=6, outputs=6, parameters=1, states=0)"
    assert found.to_frame().set_index("name").loc["small[2]", "start"] == 2
    with pytest.raises(pycosim.InputError, match=r"neither binaries/.* nor sources, only binaries for x86-windows"):
        pycosim.simulate("windows.fmu", 1, 1)
