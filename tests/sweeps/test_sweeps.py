import csv
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import foreign
import numpy as np
import psutil
import pytest

import pycosim
from pycosim import InputError
from pycosim.sweeps.plan import SweepPlan

RIDES = """
seeds = [3, 4]
rank_by = "aw"
[ride]
road = "iso:A"
duration = 2
controllers = ["passive", "skyhook:2000"]
[grid]
parameters.damping = [800, "2 kN.s/m", -1]
"""
TRAININGS = """
recipe = "quickstart"
seeds = 2
[settings]
steps = 2048
envs = 16
duration = 1
road = "road.csv"
validation = { rounds = 1, roads = 1 }
[ride]
road = "bump"
duration = 1
[grid]
learning_rate = [1e-3, 1e-2]
"""


def saved(text, name="sweep.toml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def test_a_grid_of_rides_gives_what_each_ride_gives_and_a_rerun_only_what_is_missing(cli):
    done = cli("sweep", saved(RIDES), "--workers", 1)
    assert done.returncode == 1
    assert "4 of 12 trials failed" in done.stderr
    rows = list(csv.DictReader(Path("runs/sweep/results.csv").read_text().splitlines()))
    ridden = pycosim.ride(
        "sedan", "iso:A", controllers=["skyhook:2000"], duration=2, seed=4, parameters={"damping": 2000}
    )
    assert [rows[9][key] for key in ("controller", "parameters.damping", "seed")] == ["skyhook:2000", "2 kN.s/m", "4"]
    assert float(rows[9]["aw"]) == ridden.summaries["skyhook:2000"].comfort.aw
    assert "damping is -1" in rows[-1]["error"]
    assert "damping is -1" in Path("runs/sweep/report.html").read_text()

    grown = pycosim.sweep(saved(RIDES.replace("-1", "1200")), workers=1)
    assert [trial.outcome.was_kept for trial in grown.trials] == 2 * [True, True, True, True, False, False]
    means = np.reshape([row["aw"] for row in grown.rows()], (-1, 2)).mean(axis=1)
    assert grown.best == grown.trials[2 * means.argmin()].point
    assert grown.to_frame()["aw"].tolist() == [row["aw"] for row in grown.rows()] and "12 trials" in repr(grown)

    with pytest.raises(InputError, match="4 trials that this sweep lacks"):
        pycosim.sweep(saved(RIDES.replace(", -1", "")))
    assert len(pycosim.sweep("sweep.toml", overwrite=True).trials) == 8
    assert len(list(Path("runs/sweep/trials").iterdir())) == 12


def test_random_draws_fill_their_ranges_and_more_draws_keep_the_earlier():
    text = """
    [ride]
    [random]
    period = { low = 1e-3, high = 1e-1, log = true }
    speed = { low = "40km/h", high = "120km/h" }
    parameters.valve = { low = 0, high = 2, whole = true }
    road = ["bump", "iso:B"]
    """
    few, many = (list(SweepPlan.load(saved(f"draws = {n}{text}")).points.values()) for n in (5, 1000))
    assert many[:5] == few
    columns = {key: [point[key] for point in many] for key in many[0]}
    assert np.quantile(np.log10(columns["period"]), [0, 0.5, 1]) == pytest.approx([-3, -2, -1], abs=0.1)
    speeds = [float(speed.removesuffix("km/h")) for speed in columns["speed"]]
    assert np.quantile(speeds, [0, 0.5, 1]) == pytest.approx([40, 80, 120], abs=4)
    assert (set(columns["parameters.valve"]), set(columns["road"])) == ({0, 1, 2}, {"bump", "iso:B"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no settings"),
        ("timeout = 00:30:00\n[ride]", "Write a duration as text"),
        ("[ride]\ncolumns = 3", "must be a table"),
        ("seeds = 2", "no trial to run"),
        ("seed = 3\n[ride]", "Did you mean 'seeds'"),
        ("[ride]\nseeds = 3", "Move it to the top"),
        ("[ride]\n[grid]\nsped = [1, 2]", "Did you mean 'speed'"),
        ("[ride]\n[grid]\nspeed = 20", "must be a list"),
        ("[ride]\n[grid]\nparameters.dampng = [1]", "Did you mean 'damping'"),
        ("[ride]\n[grid]\nroad = ['bump', 'gone.csv']", "no file 'gone.csv'"),
        ("[ride]\n[random]\nspeed = [1, 2]", "draws = N"),
        ("draws = 2\n[ride]\n[random]\nspeed = {low = '5km/h', high = 30}", "one unit at both ends"),
        ("draws = 2\n[ride]\n[random]\nspeed = {low = 5, hihg = 30}", "Did you mean 'high'"),
        ("draws = 1000000000\n[ride]\n[random]\nspeed = [1]", "the limit is 10,000"),
        ("rank_by = 'rms.travl'\n[ride]", "Did you mean 'rms.travel'"),
        ("recipe = 'quickstart'\n[grid]\nlearnin_rate = [1]", "Did you mean 'learning_rate'"),
        ("recipe = 'quickstart'\n[grid]\nride.speed = [1]", "there is no ride"),
    ],
)
def test_a_faulty_file_is_refused_before_anything_runs(text, message):
    with pytest.raises(InputError, match=message):
        pycosim.sweep(saved(text))
    assert not Path("runs").exists()


def test_other_files_are_left_alone_and_labels_stay_text():
    with pytest.raises(InputError, match="holds other things"):
        pycosim.sweep(saved("[ride]", "mine/sweep.toml"), "mine")
    pycosim.sweep(saved("[ride]\n[grid]\ncontroller = ['=1+1', '<b>']"), "out", workers=1)
    assert Path("out/results.csv").read_text().splitlines()[1].startswith("'=1+1,")
    assert "<b>" not in Path("out/report.html").read_text()


def test_mapped_fmus_travel_and_one_that_crashes_or_hangs_fails_only_its_trial(tmp_path, monkeypatch):
    monkeypatch.setenv("PYCOSIM_TIMEOUT", "1")
    foreign.lag(tmp_path / "project")
    (fmu,) = Path("project").glob("*.fmu")
    names = [f"{fault}.toml" for fault in ("segfault", "hang", "none")]
    for name in names:
        mapping = f"fmu = '{fmu.name}'\n[signals]\ntireLoad = 'u'\nforce = '-y'\n[parameters]\n"
        saved(f"{mapping}fault = {foreign.FAULTS.index(Path(name).stem)}", f"project/{name}")
    rows = pycosim.sweep(saved(f"[ride]\nduration = 1\ncontrollers = {names}", "project/sweep.toml"), workers=1).rows()
    assert "segmentation fault" in rows[0]["error"] and "hung for 1 s" in rows[1]["error"]
    assert [rows[2]["cost"]] == list(pycosim.ride(controllers=["project/none.toml"], duration=1).costs.values())


def test_a_users_law_travels_and_an_fmus_options_vary(tmp_path):
    foreign.lag(tmp_path / "project")
    (fmu,) = Path("project").glob("*.fmu")
    saved(f"fmu = '{fmu.name}'\n[signals]\nbodyVelocity = 'u'\nforce = '-y'\n", "project/lag.toml")
    law = saved("def law(signals):\n    return {'force': -4000 * signals['bodyVelocity']}\n", "project/laws.py")
    file = saved("[ride]\nduration = 1\ncontrollers = ['laws.py:law', 'skyhook:4000']", "project/own.toml")
    own, built_in = (row["cost"] for row in pycosim.sweep(file, workers=1).rows())
    assert own == pytest.approx(built_in)
    Path(law).write_text(Path(law).read_text().replace("4000", "2000"))
    assert [trial.outcome.was_kept for trial in pycosim.sweep(file, workers=1).trials] == [False, True]

    file = saved(
        "[ride]\nduration = 1\ncontroller = 'lag.toml'\n[grid]\ncontroller.tau = [0.02, 0.2]", "project/k.toml"
    )
    costs = pycosim.ride(controllers=[f"project/lag.toml:tau={tau}" for tau in (0.02, 0.2)], duration=1).costs
    assert [row["cost"] for row in pycosim.sweep(file, workers=1).rows()] == list(costs.values())
    assert len(set(costs.values())) == 2


def test_a_sweep_of_the_first_format_runs_afresh_in_its_folder():
    # As 0.2.0 left it, for this sweep file.
    old = Path("out/trials/speed=10-seed=0-5f81b408d1/trial.json")
    old.parent.mkdir(parents=True)
    old.write_text(json.dumps({"format": 1, "seconds": 0.2, "result": {"cost": 99}}))
    saved(json.dumps({"format": 1, "trials": ["7e674f24398ed7ea", "a8025066b9fb18a5"]}), "out/sweep.json")
    saved("speed,cost\n10,99\n", "out/results.csv")
    with pytest.raises(InputError, match="1 trials that this sweep lacks"):
        pycosim.sweep(saved("[ride]\nduration = 1\n[grid]\nspeed = [10]"), "out")
    result = pycosim.sweep(saved("[ride]\nduration = 1\n[grid]\nspeed = [10, 20]"), "out", workers=1)
    assert result.to_frame()["cost"].between(0.1, 2).all() and old.exists()


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on loopback. The workers have a folder and a cache of their own, and no compiler."""
    from distributed import Client

    from pycosim.storage.cache import cache_folder

    remote = tmp_path / "remote"
    (remote / "cache").mkdir(parents=True)
    (remote / "cache" / "kernels").symlink_to(cache_folder("kernels"))
    environment = os.environ | {"PATH": "", "OPENMODELICAHOME": "", "PYCOSIM_CACHE": str(remote / "cache")}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", "scheduler.json", *local]
            process = stack.enter_context(subprocess.Popen(command, cwd=remote, env=environment))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        until(lambda: (remote / "scheduler.json").exists() and (remote / "scheduler.json").read_text().endswith("}"))
        address = json.loads((remote / "scheduler.json").read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers
    assert not (remote / "cache" / "fmus").exists()


@pytest.mark.parametrize("text", [RIDES, TRAININGS], ids=["rides", "trainings"])
@pytest.mark.soak
def test_a_cluster_that_loses_a_worker_gives_the_local_results(text, cluster):
    address, workers = cluster
    file = saved(text.replace('"iso:A"', '"road.csv"'), "project/sweep.toml")
    pycosim.road("iso:A", 60, out="project/road.csv")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(pycosim.sweep, file, "cluster", scheduler=address)
        (trial,) = until(lambda: running.done() or psutil.Process(workers[0].pid).children())
        workers[0].kill()
        remote = running.result()
    until(lambda: not trial.is_running() or trial.status() == psutil.STATUS_ZOMBIE)
    local = pycosim.sweep(file, "local", workers=1)
    assert remote.rows() == local.rows()
    assert len(remote.failures) == (4 if text == RIDES else 0)
    for there, here in zip(
        *(sorted(Path(out).glob("trials/*/*.safetensors")) for out in ("cluster", "local")), strict=True
    ):
        assert there.read_bytes() == here.read_bytes()


def test_a_trial_that_trains_is_the_same_training_and_can_be_ridden(tmp_path):
    """The vehicle is a system file. The run needs none of its files afterwards."""
    foreign.lag(tmp_path / "parts")
    wiring = '[connections]\n"car.force" = "motor.y"\n[signals]\nforce = "motor.u"\n'
    saved(f'[components]\ncar = "sedan"\nmotor = "lag.fmu"\n{wiring}', "parts/driven.toml")
    pycosim.road("iso:A", 60, out="road.csv")
    Path("mine.py").write_text("def calm(signals):\n    return -signals['bodyAcceleration'] ** 2")
    own = 'reward = "mine.py:calm"\nspeed = { "road.csv" = 15 }\n'
    recipe = pycosim.recipe("quickstart").replace('speed = "80km/h"', own)
    recipe = recipe.replace('"sedan"', '"parts/driven.toml"').replace('"skyhook"', '"skyhook:1000"')
    saved(recipe.replace("[ppo]\n", '[ppo]\ntraining_reward = "mine.py:calm"\n'), "mine.toml")
    text = TRAININGS.replace("seeds = 2", "seeds = [5]").replace("1e-3, ", "").replace("quickstart", "mine.toml")
    (trial,) = pycosim.sweep(saved(text + "parameters.car.bodyMass = [300]")).trials
    settings = {"steps": 2048, "envs": 16, "duration": 1, "road": "road.csv", "rounds": 1, "roads": 1}
    alone = pycosim.train("mine.toml", "alone", 5, settings | {"learning_rate": 1e-2, "parameters.car.bodyMass": 300})
    shutil.rmtree("parts")
    assert not trial.outcome.error
    assert trial.outcome.result["cost"] == alone.costs["policy"]
    (cost,) = pycosim.ride(road="bump", controllers=[trial.outcome.folder], duration=1).costs.values()
    assert trial.outcome.result["ride.cost"] == cost


def test_a_whole_cars_rides_get_their_contact_their_seat_and_an_axles_damper():
    saved("velocity [m/s],force [N]\n-1,-900\n0,0\n1,2000\n", "project/curves.csv")
    text = """
    [ride]
    vehicle = "half-car"
    road = "pothole"
    duration = 1
    damper.rear = "curves.csv"
    parameters.stiffness = 25000
    [grid]
    contact = ["point", "cams"]
    seat = [[0, 0, 0], [1, 0, 0.5]]
    """
    rows = pycosim.sweep(saved(text, "project/sweep.toml"), workers=1).rows()
    car = {"damper": "rear=project/curves.csv", "parameters": {"stiffness": 25000}, "duration": 1}
    ridden = pycosim.ride("half-car", "pothole", controllers=["passive"], contact="cams", seat=[1, 0, 0.5], **car)
    assert rows[-1]["aw"] == ridden.summaries["passive"].comfort.aw and len({row["aw"] for row in rows}) == 4
