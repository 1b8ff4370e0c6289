import json
import re
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from spring_runs import RUNS

import pycosim
from pycosim.networks.from_torch import to_graph
from pycosim.papers.bouc_wen import bouc_wen_logs
from pycosim.rigs.conditions import Condition
from pycosim.rigs.logs import Reading, RigLog, read_logs
from pycosim.rigs.response import Score, respond
from pycosim.surrogates.catalogue import fit_model, shuffled
from pycosim.surrogates.dynamic import STATES, Dynamic
from pycosim.surrogates.envelope import Envelope
from pycosim.surrogates.paper_networks import Pehn, Pinn, gas_stiffness
from pycosim.surrogates.settings import Settings
from pycosim.vehicles.parts.fitted import load_spring
from pycosim.vehicles.vehicle import Vehicle


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    return pycosim.rig(tmp_path_factory.mktemp("rig") / "logs", conditions=RUNS)[0].parent


@pytest.fixture(scope="module")
def logs(rig):
    return [log.given(height=0) for log in read_logs(sorted(rig.glob("*.csv")), Reading())[0]]


@pytest.fixture(scope="module")
def dynamic(rig):
    result = pycosim.fit(rig, out=rig.with_name("dynamic"), test=rig / "unseen.csv", effort=0.5)
    assert list(result.unseen) == ["unseen"] and "unseen" not in result.fitted
    return rig.with_name("dynamic")


def sine_log(frequency=1.0, amplitude=0.02, step=0.002, seconds=3):
    time = np.arange(round(seconds / step) + 1) * step
    phase = 2 * np.pi * frequency * time
    motion = {"compression": amplitude * np.sin(phase), "velocity": 2 * np.pi * frequency * amplitude * np.cos(phase)}
    return RigLog("sine", {"time": time, **motion})


@pytest.mark.parametrize(
    ("model", "truth"),
    [
        ("linear-velocity", {"1": 3000, "x": 2e4, "v": 300}),
        ("quadratic", {"1": 3000, "x": 27e3, "v": 150, "x x": -2.8e5, "v v": -2700, "x v": 900}),
        ("berg", {"1": 3000, "x": 33e3, "x x": 2e5, "sgn": 10, "v sgn": 170, "v v sgn": 2e3}),
    ],
)
def test_a_regression_recovers_its_own_law(model, truth):
    logs = []
    for log in (sine_log(1.01), sine_log(2.03, 0.013)):
        factors = {"1": 1, "x": log["compression"], "v": log["velocity"], "sgn": np.tanh(log["velocity"] / 5e-4)}
        force = sum(
            value * np.prod(np.broadcast_arrays(*map(factors.get, term.split())), 0) for term, value in truth.items()
        )
        logs.append(RigLog("sine", {**log.columns, "force": force}))
    assert fit_model(logs, Settings(model)).details == pytest.approx(truth, rel=1e-6)


def test_one_sine_gives_no_wild_coefficients(logs):
    (log,) = (log for log in logs if log.name == "slow")
    full, reduced = (fit_model([log], Settings(model)).details for model in ("quadratic", "quadratic-reduced"))
    assert full["1"] == pytest.approx(reduced["1"], rel=0.02)
    assert full["1"] == pytest.approx(log.at_rest("force"), rel=0.002) and full["v v"] == 0


def test_the_gas_stiffness_is_estimated_from_the_logs(logs):
    assert gas_stiffness(logs) == pytest.approx([0.0124**2 / 1.7e-3, 0.0124**2 / 2.7e-3], rel=0.1)


@pytest.mark.parametrize("kind", [Pinn, lambda *given: Pehn(*given, [0.09, 0.057], None)])
def test_the_physics_loss_acts_on_every_layer(logs, kind):
    samples = shuffled(logs, 0)[:200]
    network = kind(Envelope.of(logs, {}), samples)
    batch = {name: torch.tensor(column, dtype=torch.float32) for name, column in vars(samples).items()}
    network.losses(batch | {"volume": torch.ones(200)})[1].backward()
    assert all(weight.grad.abs().max() > 1e-6 for weight in network.parameters() if weight.ndim == 2)


@pytest.mark.parametrize("model", ["polynomial", "fnn", "pinn", "pehn"])
def test_a_static_model_fits_a_shut_spring_and_restores_beyond_its_logs(logs, model):
    (log,) = (log for log in logs if log.name == "slow")
    spring = fit_model([log], Settings(model, effort=0.05))
    assert Score.of(log, respond(spring, log)).r2 > 0.995
    x = np.r_[np.linspace(-0.3, -0.02, 20), np.linspace(0.02, 0.3, 20)]
    force, _, outside = spring.graph(np.column_stack([x, np.tile([9.0, 1, 3e5, 0], (40, 1))])).T
    assert (np.diff(force) > 0).all() and (outside > 0).all()


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_no_weights_make_the_dynamic_model_create_energy(logs, seed):
    random, envelope = np.random.default_rng(seed), Envelope.of(logs, {})
    model = Dynamic(envelope)
    for part in (model.memory.gas, model.memory.branches):
        for name, knob in part.knobs.items():
            low, high = np.arcsinh(np.array([knob.low, knob.high]) / knob.unit)
            getattr(part, name)[:] = torch.tensor(knob.unit * np.sinh(random.uniform(low, high, part.width)))
    model.frame.force.weight.uniform_(0, 10)
    log = sine_log(random.integers(1, 5), random.uniform(0.001, 0.09), 1e-4, seconds=2)
    valve = np.sin(random.uniform(3, 20) * log["time"]) > 0
    log = RigLog("", {**log.columns, "valve": 1.0 * valve}).given(initialPressure=3e5)
    force = respond(envelope.surrogate("dynamic", to_graph(model), [1.0] * STATES), log)["force"]
    assert np.trapezoid(force, log["compression"]) > 0


def test_the_dynamic_model_predicts_an_unseen_run_from_its_motion(rig, dynamic, cli):
    log = pd.read_csv(rig / "unseen.csv")
    log[["time [s]", "compression [m]", "valve"]].to_csv("motion.csv", index=False)
    refused = cli("predict", dynamic, "motion.csv", "--out", "force.csv")
    assert "--set initialPressure" in refused.stderr and "Traceback" not in refused.stderr
    pycosim.predict(dynamic, "motion.csv", "force.csv", conditions={"initialPressure": "0.28MPa"})
    predicted = pd.read_csv("force.csv")
    assert list(predicted) == ["time", "force"] and predicted["time"].tolist() == log["time [s]"].tolist()
    assert np.sqrt(np.mean((predicted["force"] - log["force [N]"]) ** 2)) < 0.02 * log["force [N]"].std()


@pytest.mark.parametrize("step", [0.0005, 0.01])
def test_the_dynamic_model_follows_its_equations_at_any_step(dynamic, step):
    spring, log = load_spring(dynamic), sine_log(step=step, seconds=1).given(initialPressure=3e5, valve=1)

    def outputs(time, states):
        motion = 0.02 * np.sin(2 * np.pi * time), 0.04 * np.pi * np.cos(2 * np.pi * time)
        return spring.graph(np.array([[*motion, 1, 3e5, 0, *states]]))[0]

    exact = solve_ivp(
        lambda *at: outputs(*at)[3:], (0, 1), np.zeros(STATES), "LSODA", log["time"], rtol=1e-7, atol=1e-10
    )
    force = np.array([outputs(time, states)[0] for time, states in zip(exact.t, exact.y.T, strict=True)])
    assert np.std(respond(spring, log)["force"] - force) < 0.3 * step * force.std()


def test_the_dynamic_model_rides_like_the_modelica_spring(dynamic):
    real, fitted = (pycosim.ride("air-sedan", "iso:C", controllers=["passive"], spring=s) for s in (None, dynamic))
    truth, ours = (ride.traces["passive"].signals["bodyAcceleration"] for ride in (real, fitted))
    assert np.linalg.norm(ours - truth) < 0.02 * np.linalg.norm(truth)
    # Class C moves the spring a little faster than the logs did, at times. Class B stays within them.
    signals, (low, high) = fitted.traces["passive"].signals, load_spring(dynamic).ranges["velocity"]
    velocity = signals["wheelVelocity"] - signals["bodyVelocity"]
    assert velocity.min() < 1.05 * low or velocity.max() > 1.05 * high
    (warning,) = fitted.warnings
    assert re.search(r"its logs: velocity for 0\.\d% of the time\.", warning)
    assert not pycosim.ride("air-sedan", "iso:B", controllers=["passive"], spring=dynamic).warnings
    wild = pycosim.ride("air-sedan", "iso:E", controllers=["passive"], spring=dynamic, duration=3)
    assert "beyond the range of its logs: compression for" in wild.warnings[-1]


def test_training_says_when_the_spring_was_beyond_its_logs(dynamic, caplog):
    settings = {"vehicle": "air-sedan", "spring": dynamic, "road": "iso:F", "prior": None, "actions": ["valve"]}
    result = pycosim.train("quickstart", "run", 0, settings | {"steps": 64, "envs": 2, "roads": 1, "duration": 1})
    for said in (*result.warnings, caplog.text, Path("run/report.html").read_text()):
        assert "beyond the range of its logs: compression for" in said
    assert result.warnings


@pytest.mark.parametrize("values", [{"bodyMass": 600}, {"motionRatio": 0.8, "rideHeight": 0.02, "valve": 0}])
def test_a_surrogate_starts_in_equilibrium_at_any_load(dynamic, values):
    still = pycosim.ride(
        "air-sedan", "sine:amplitude=0", controllers=["passive"], spring=dynamic, parameters=values, duration=1
    )
    assert still.summaries["passive"].peak["bodyAcceleration"] < 1e-6


def test_envs_with_a_kept_surrogate_do_not_depend_on_the_threads(dynamic):
    Vehicle.load("air-sedan", spring=dynamic).save(Path())
    results = []
    for options in ({"vehicle": "air-sedan", "spring": dynamic, "threads": 1}, {"vehicle": ".", "threads": 2}):
        envs = gymnasium.make_vec(
            "pycosim/QuarterCar-v0", 40, parameters={"bodyMass": (300, 450)}, duration=0.1, **options
        )
        envs.reset(seed=0)
        results.append([envs.step(np.zeros((40, 1)))[0] for _ in range(15)])
    assert np.array_equal(*results) and np.ptp(results[0]) > 0


def test_the_dynamic_model_learns_a_textbook_hysteresis():
    motions = ["sine:amplitude=0.02,frequency=1", "sine:amplitude=0.006,frequency=2", "iso:B,low=0.03,high=0.5"]
    conditions = [Condition("run", motion, duration=3, keep=3) for motion in motions]
    (unseen,) = bouc_wen_logs([Condition("run", motions[2], peak=0.015, duration=3, keep=3)], 1)
    springs = [
        fit_model(bouc_wen_logs(conditions, 0), Settings(m, effort=e)) for m, e in (("dynamic", 0.6), ("pehn", 0.1))
    ]
    ours, papers = (Score.of(unseen, respond(spring, unseen)).rms for spring in springs)
    assert ours < 0.1 * papers


def test_the_measured_damper_loads_and_fits(data):
    columns = {"compression": "x_F1", "force": "x_F3"}
    result = pycosim.fit(data / "rigs/labcontrol_mr_4.2.mat", columns=columns, units={"compression": "mm"}, effort=0.5)
    (score,) = result.fitted.values()
    assert score.r2 > 0.99 and abs(score.loop_error) < 0.02


OTHER = {"area": 0.009, "mainVolume": 1.1e-3, "auxiliaryVolume": 1.6e-3, "conductance": 2e-8, "thermalTime": 1.5}


def test_calibration_recovers_what_the_logs_determine_and_names_the_rest():
    truth = OTHER | {"friction": 25}
    runs = [
        {"motion": motion, "valve": valve, "pressure": pressure, "duration": 3, "keep": 3}
        for motion, valve, pressure in [
            ("sine:amplitude=0.02,frequency=0.7", "shut", 3e5),
            ("sweep:amplitude=0.012,low=1,high=8", "open", 4.5e5),
        ]
    ]
    files = pycosim.rig("logs", conditions=runs, parameters=truth, noise={"force": 3, "pressure": 200}, rate=250)
    result = pycosim.fit(files, "modelica", "fitted")
    spring = load_spring("fitted")
    assert "valveLag" in spring.undetermined and "valveLag" in result.warnings()[0]
    assert not set(OTHER) & set(spring.undetermined)
    for name in set(spring.details) - set(spring.undetermined):
        assert spring.details[name] == pytest.approx(truth.get(name, spring.fmu.variables[name].start), rel=0.05)
    rides = [
        pycosim.ride("air-sedan", controllers=["passive"], duration=1, **options).summaries["passive"].rms["travel"]
        for options in ({"spring": "fitted"}, {"parameters": truth})
    ]
    assert rides[0] == pytest.approx(rides[1], rel=0.01)


@pytest.mark.soak
def test_calibration_from_the_noisy_standard_runs_compiles_as_modelica():
    noise = {"force": "5N", "compression": "0.01mm", "pressure": "300Pa"}
    truth = OTHER | {"mainVolume": 1.5e-3, "friction": 25, "areaSlope": 0.008, "valveLag": 0.03}
    pycosim.rig("logs", parameters=truth, noise=noise)
    Path("logs/rig.json").unlink()
    spring = pycosim.fit("logs", "modelica", "fitted").spring
    assert not set(truth) & set(spring.undetermined)
    for name in set(spring.details) - set(spring.undetermined):
        assert spring.details[name] == pytest.approx(truth.get(name, spring.fmu.variables[name].start), rel=0.05)
    (fmu,) = pycosim.build("Fitted.Spring", ["fitted/Fitted.mo"])
    assert pycosim.simulate(fmu, 0.1, 0.1)["force"][0] == pytest.approx(0.009 * 288e3, rel=0.01)


@pytest.mark.parametrize(
    ("model", "message"), [("pehn", "--column pressure"), ("pinn", "--sheet"), ("dinamic", "'dynamic'")]
)
def test_a_model_says_what_it_cannot_do_without(rig, model, message):
    pd.read_csv(rig / "slow.csv").iloc[:, [0, 1, 3]].to_csv("bare.csv", index=False)
    with pytest.raises(pycosim.InputError, match=message):
        pycosim.fit("bare.csv", model, "out")
    assert not Path("out").exists()


@pytest.mark.parametrize("change", [{"nominals": [1.0]}, {"network": []}, {"ranges": {}}, {"format": 99}])
def test_a_damaged_surrogate_is_refused(dynamic, change):
    load_spring(dynamic).save(Path())
    Path("surrogate.json").write_text(json.dumps(json.loads(Path("surrogate.json").read_text()) | change))
    with pytest.raises(pycosim.InputError, match=r"damaged|Upgrade"):
        pycosim.ride("air-sedan", spring=".")


@pytest.mark.soak
def test_the_study_runs_at_its_quick_size():
    tables = {section.title: section.table for section in pycosim.study("air-spring", quick=True).sections}
    ranking = [row[0] for row in tables["The ranking"][1:]]
    assert len(ranking) == 11 and ranking.index("modelica") < ranking.index("linear")
    assert float(tables["Table 3: quadratic-reduced"][1][2]) > 0.99
