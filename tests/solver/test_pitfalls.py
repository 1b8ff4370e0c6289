"""Faults that users of other FMU tools have reported. Those not here are tested beside their subject:

Results that depend on the step     test_solver: default_accuracy_against_the_matrix_exponential
State events                        test_compiler: verify_agrees_through_a_bump_stop_hit_and_lift_off
Stale outputs                       test_envs: outputs_are_fresh_and_observations_are_scaled
A force that comes one step late    test_blocks: an_undamped_spring_gains_no_energy_in_a_minute
An ignored parameter                test_solver: every_parameter_is_settable_and_moves_the_trajectory
An assert that kills the process    test_envs: one_failure_ends_one_env_and_never_pays
Threads that share memory           test_envs: the_native_vector_env_equals_gymnasiums_own_bit_for_bit
An env that cannot be pickled       test_envs: an_env_gives_the_same_episodes_in_a_worker_process
A late `terminated`                 test_envs: flags_come_on_the_step_that_crosses
Hangs, crashes, other platforms     test_isolation and test_exchange
Exports that need other libraries   test_export
Time limits and saved scaling       test_learners and test_training
A quick start that raises           test_docs
"""

import tempfile
import threading
from pathlib import Path

import foreign
import gymnasium
import numpy as np
import psutil
import pytest
import truth
from scipy import signal

import pycosim
from pycosim.compiler import build
from pycosim.numerics.curves import Polyline
from pycosim.roads import parse_road
from pycosim.storage.cache import cache_folder
from pycosim.storage.outputs import staged
from pycosim.vehicles.vehicle import Vehicle

ID = "pycosim/QuarterCar-v0"
VEHICLES = ["sedan", "air-sedan"]
GAINED = """
from pathlib import Path
from pythonfmu3 import Float64, Fmi3Causality, Fmi3Slave

class Gained(Fmi3Slave):
    def __init__(self, **options):
        super().__init__(**options)
        self.time = self.y = 0.0
        self.register_variable(Float64("time", causality=Fmi3Causality.independent))
        self.register_variable(Float64("y", causality=Fmi3Causality.output))

    def do_step(self, time, step):
        self.y = float(Path(self.resources, "gain.txt").read_text())
        return True
"""


def megabytes():
    return psutil.Process().memory_info().rss / 1e6


def test_a_mass_set_at_reset_moves_the_natural_frequency():
    with Vehicle.load("sedan", {"damping": 0, "bodyMass": 365}).batch(1, 0.005, 1) as batch:
        batch.drive(0, "road", Polyline.constant(0), 1)
        for mass in (365, 730, 365):
            batch.set("bodyMass", mass)
            batch.reset()
            batch.inputs[:, batch.input_column["force"]] = 500
            position = batch.record(2000)[0, :, batch.column["bodyPosition"]]
            peaks = signal.find_peaks(position, prominence=0.01)[0]
            expected = np.abs(np.linalg.eigvals(truth.matrices(bodyMass=mass, damping=0)[0])).min()
            assert 2 * np.pi / (0.005 * np.diff(peaks).mean()) == pytest.approx(expected, rel=5e-3)


@pytest.mark.parametrize("vehicle", VEHICLES)
@pytest.mark.parametrize("resets", [2000, pytest.param(100_000, marks=pytest.mark.soak)])
def test_memory_does_not_grow_with_resets(vehicle, resets):
    env = gymnasium.make(ID, vehicle=vehicle, road="bump", parameters={"bodyMass": (300, 450)})

    def after(count):
        for _ in range(count):
            env.reset()
            env.step([0.1])
        return megabytes()

    before = after(200)
    assert after(resets) - before < 2 + 48 * resets / 100_000


@pytest.mark.soak
def test_3000_envs_opened_and_closed_leave_memory_files_and_folders_flat(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    fmu = pycosim.build("Suspension.FMUs.QuarterCar", out="car.fmu")[0]

    def after(count):
        for _ in range(count):
            envs = gymnasium.make_vec(ID, 2, vehicle=fmu, duration=0.1, threads=2)
            envs.reset()
            envs.step(np.zeros(2))
            envs.close()
        counts = psutil.Process().num_fds(), threading.active_count(), len(psutil.Process().memory_maps())
        return megabytes(), counts, sorted(tmp_path.iterdir())

    before, then = after(50), after(3000)
    assert then[0] - before[0] < 20
    assert then[1:] == before[1:]


@pytest.mark.soak
def test_one_instance_takes_ten_million_steps():
    with Vehicle.load("sedan").batch(1, 0.01, 1000) as batch:
        batch.drive(0, "road", parse_road("sine").profile(np.random.default_rng(0), 20, 1e5), 20)
        batch.reset()
        travel, memory = [], []
        for _ in range(100):
            assert not any(batch.advance() for _ in range(100))
            travel.append(batch.samples[0, :, batch.column["travel"]].copy())
            memory.append(megabytes())
        assert batch.time[0] == 1e5
    assert truth.error(travel[-1], travel[0]) < 1e-3
    assert memory[-1] - memory[1] < 20


@pytest.mark.parametrize("vehicle", VEHICLES)
def test_resets_and_steps_print_nothing(vehicle, capfd):
    env = gymnasium.make(ID, vehicle=vehicle, road="iso:E")
    capfd.readouterr()
    for seed in range(3):
        truth.play(env, np.ones((30, 1)), seed)
    env.close()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("period", "steps"), [(0.1, 100), (0.001, 10_000), (1 / 30, 300), (0.07, 143)])
def test_ten_seconds_are_ten_seconds(period, steps):
    env = gymnasium.make(ID, period=period, duration=10, road="sine:amplitude=0.01,frequency=0.3")
    env.reset()
    assert [env.step([0])[3] for _ in range(steps)] == [False] * (steps - 1) + [True]
    assert env.unwrapped.signals["road"] == pytest.approx(0.01 * np.sin(0.6 * np.pi * period * steps), abs=1e-7)


def test_a_seeded_run_repeats_across_resets():
    def episodes(env):
        return [truth.play(env, np.zeros((5, 1)), seed)["travel"].tolist() for seed in (7, None, None)]

    env = gymnasium.make(ID, speed=(10, 30), parameters={"bodyMass": (300, 450)})
    first = episodes(env)
    assert first == episodes(env) == episodes(gymnasium.make(env.spec))
    assert first[0] != first[1] != first[2]


@pytest.mark.soak
def test_the_linear_model_is_the_same_with_and_without_directional_derivatives(monkeypatch):
    plain = Vehicle.load("sedan")
    monkeypatch.setattr(build, "_FILTER", f"{build._FILTER} -d=-disableDirectionalDerivatives")
    cars = [plain, Vehicle.load("sedan")]
    assert [car.fmu.description.modelExchange.providesDirectionalDerivative for car in cars] == [False, True]
    for model in (car.linear_model for car in cars):
        named = model.c[[model.outputs.index(name) for name in truth.STATES]]
        assert named @ model.a @ np.linalg.inv(named) == pytest.approx(truth.matrices()[0], abs=1e-5)
        assert named @ model.b == pytest.approx(truth.matrices()[1], abs=1e-5)


def test_a_folder_that_cannot_be_replaced_stays_as_it_was(monkeypatch):
    def refuse(path, target):
        raise PermissionError(13, "Access is denied", str(path))

    Path("run").mkdir()
    Path("run/kept.txt").write_text("a week of training")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(PermissionError) as raised, staged("run") as draft:
        draft.mkdir()
    assert raised.value.filename == str(Path("run").resolve())
    assert [path.as_posix() for path in Path().rglob("*")] == ["run", "run/kept.txt"]


def test_a_resource_is_found_under_a_path_with_spaces_and_an_accent(tmp_path, monkeypatch):
    folder = tmp_path / "mes modèles 100%"
    folder.mkdir()
    (folder / "gain.txt").write_text("2.5")
    (folder / "gained.py").write_text(GAINED)
    fmu = foreign.python_fmu(folder, "Gained", folder / "gain.txt", models=folder)
    (folder / "kernels").symlink_to(cache_folder("kernels"))
    monkeypatch.setenv("PYCOSIM_CACHE", str(folder))
    assert pycosim.simulate(fmu, 1, 1)["y"][-1] == 2.5
