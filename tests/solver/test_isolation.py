"""FMUs that crash, hang, allow one instance a process, or are not what they claim to be."""

import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import foreign
import gymnasium
import numpy as np
import psutil
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st

import pycosim
from pycosim.fmi.archive import Fmu

SETTINGS = {"actions": {"u": (0, 1)}, "observations": ["y"], "reward": {"y": 1}, "period": 0.01}
SOAK = pytest.mark.soak


@pytest.fixture(scope="module")
def lag(tmp_path_factory):
    return foreign.lag(tmp_path_factory.mktemp("lag"))


@pytest.fixture(autouse=True)
def short_timeout(monkeypatch):
    monkeypatch.setenv("PYCOSIM_TIMEOUT", "1")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("segfault", "crashed, with a segmentation fault"),
        ("hang", "hung for 1 s"),
        ("exit", "called exit()"),
        pytest.param("abort", "crashed, with a call to abort()", marks=SOAK),
        pytest.param("overflow", "crashed, with a segmentation fault", marks=SOAK),
    ],
)
def test_the_command_line_names_an_fmu_that_crashes_or_hangs(lag, cli, fault, cause):
    values = ["--set", "u=1", "--set", f"fault={foreign.FAULTS.index(fault)}"]
    done = cli("simulate", lag, "--stop", 1, "--step", 0.01, *values, "--out", "out.csv")
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(f"Error: Lag stopped at t = 0.11 s: its own code {cause}")
    assert not list(Path().iterdir())


def test_ctrl_c_ends_a_command_whose_fmu_hangs(lag, monkeypatch):
    monkeypatch.setenv("PYCOSIM_TIMEOUT", "1000")
    values = ["--set", "u=1", "--set", f"fault={foreign.FAULTS.index('hang')}", "--out", "out.csv"]
    command = [Path(sys.executable).with_name("pycosim"), "simulate", lag, "--stop", "1", "--step", "0.01", *values]
    default = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **default) as running:
        process, started = psutil.Process(running.pid), None
        while started is None or process.cpu_times().user < started + 0.3:
            if started is None and any(part.path.endswith("lag.so") for part in process.memory_maps()):
                started = process.cpu_times().user
            time.sleep(0.05)
        running.send_signal(signal.SIGINT)
        try:
            assert "at t = 0.11 s: it was interrupted" in running.communicate(timeout=60)[1]
        finally:
            running.kill()
    assert running.returncode == 130


@pytest.mark.parametrize(
    ("fault", "cause"), [("segfault", "segmentation fault"), pytest.param("hang", "hung", marks=SOAK)]
)
def test_an_isolated_fault_ends_one_episode_and_leaves_the_others_unchanged(lag, fault, cause):
    def play(**settings):
        envs = pycosim.FmuVectorEnv(lag, 4, "SAME_STEP", duration=0.2, threads=1, **SETTINGS, **settings)
        envs.reset(seed=0)
        actions = np.random.default_rng(0).uniform(-1, 0.5, (45, 4))
        actions[:, 2] = 1
        steps = [envs.step(action) for action in actions]
        envs.close()
        return steps

    drawn, children = {"tau": (0.04, 0.05)}, psutil.Process().children()
    faulty = play(parameters={**drawn, "fault": foreign.FAULTS.index(fault)}, isolated=True)
    sound = play(parameters=drawn)
    for one, other in zip(faulty, sound, strict=True):
        assert all((one[k][[0, 1, 3]] == other[k][[0, 1, 3]]).all() for k in range(4))
    failures = [step for step in faulty if step[2].any()]
    assert len(failures) >= 3
    assert all(cause in step[4]["failure"][2] and step[1][2] < -100 for step in failures)
    assert set(psutil.Process().children()) <= set(children)


def test_an_isolated_car_gives_the_same_numbers():
    def play(**settings):
        envs = gymnasium.make_vec("pycosim/QuarterCar-v0", 3, spring=lambda x, v: 3e4 * x, duration=0.1, **settings)
        return truth.play(envs, np.random.default_rng(0).uniform(-1, 1, (25, 3, 1)))["bodyAcceleration"]

    assert (play(isolated=True) == play()).all()


def test_a_worker_that_is_killed_ends_its_episodes_and_comes_back(lag):
    before = set(psutil.Process().children())
    env = pycosim.FmuEnv(lag, isolated=True, **SETTINGS)
    env.reset()
    (worker,) = set(psutil.Process().children()) - before
    worker.kill()
    assert "worker process ended" in env.step([1])[4]["failure"]
    env.reset()
    assert env.step([1])[0] == pytest.approx(-np.expm1(-0.2))
    env.close()
    assert set(psutil.Process().children()) <= before


def test_an_fmu_that_allows_one_instance_a_process_vectorises():
    path = foreign.lag(".", once=True)
    alone, envs = pycosim.FmuEnv(path, **SETTINGS), pycosim.FmuVectorEnv(path, 2, **SETTINGS)
    actions = np.tile([[1.0], [0.0]], (10, 1, 1))
    exact = -np.expm1(-0.2 * np.arange(1, 11))
    assert truth.play(envs, actions)["y"] == pytest.approx(np.c_[exact, exact / 2])
    assert truth.play(alone, actions[:, 0])["y"] == pytest.approx(exact)
    with pytest.raises(pycosim.InputError, match="64 or fewer"):
        pycosim.FmuVectorEnv(path, 65, **SETTINGS)


def with_entry(fmu, name, content="", **claims):
    Path("bad.fmu").write_bytes(fmu.read_bytes())
    with zipfile.ZipFile("bad.fmu", "a") as archive:
        archive.writestr(name, content)
        for claim, value in claims.items():
            setattr(archive.infolist()[-1], claim, value)
    return "bad.fmu"


@pytest.mark.parametrize("name", ["../up.txt", "/root.txt", "resources/../../up.txt", r"..\up.txt", "C:/drive.txt"])
def test_an_archive_that_would_unpack_outside_its_folder_is_refused(lag, name):
    with pytest.raises(pycosim.InputError, match="outside its own folder"):
        pycosim.inspect(with_entry(lag, name))


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [("resources/table", 1 << 40, "more than 4 GB"), ("sources/buildDescription.xml", 1 << 30, "over 256 MB")],
)
def test_an_archive_of_absurd_size_is_refused_unread(lag, name, size, message):
    with pytest.raises(pycosim.InputError, match=message):
        pycosim.inspect(with_entry(lag, name, file_size=size))


@pytest.mark.parametrize(
    ("version", "old", "new", "message"),
    [
        (3, 'Dimension start="3"', 'Dimension start="3000000000"', "array elements"),
        (2, 'modelIdentifier="lag"', 'modelIdentifier="../../lag"', "is not a name"),
        (2, "</ModelVariables>", "", "not a usable FMU"),
        (2, "<CoSimulation.*</CoSimulation>", "", "neither Model Exchange nor Co-Simulation"),
        (2, 'File name="lag.c"', 'File name="lost.c"', r"(?s)do not compile here.*sources/lost\.c"),
    ],
)
def test_a_wrong_description_is_named(version, old, new, message):
    with pytest.raises(pycosim.InputError, match=message):
        pycosim.simulate(foreign.edited(foreign.lag(".", version, binary=False), "bad.fmu", (old, new)), 1, 1)


def test_a_binary_that_is_not_one_is_named():
    path = foreign.lag(".", binary=False)
    with pytest.raises(pycosim.InputError, match="binary of Lag does not load"):
        pycosim.simulate(with_entry(path, Fmu.open(path).binary, "text"), 1, 1)


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_damage_anywhere_is_refused_or_harmless(lag, place, flip, cut):
    content, target = bytearray(lag.read_bytes()), lag.with_name("damaged.fmu")
    content[int(place * len(content))] ^= flip
    target.write_bytes(content[: int(place * len(content))] if cut else content)
    try:
        result = pycosim.simulate(target, 0.05, 0.05, parameters={"u": 1})
    except pycosim.InputError as error:
        assert "damaged.fmu" in str(error) or "cannot run here" in str(error)
    else:
        assert result["y"][-1] == pytest.approx(1 - np.exp(-1))
