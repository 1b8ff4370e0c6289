import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import pycosim
from pycosim.learning import checkpoint
from pycosim.learning.checkpoint import Checkpoint
from pycosim.learning.run_record import RunRecord
from pycosim.report.provenance import code_version
from pycosim.vehicles.vehicle import Vehicle

SIZES = {"steps": 4096, "envs": 8, "rounds": 4, "roads": 1, "duration": 1}
SMALL = SIZES | {"prior": "skyhook:2000"}  # It spares each call a search for the gain.
CHECKPOINT = Path("run", checkpoint.FILE)


def interrupted(recipe="quickstart", share=0.55, changes=None, **options):
    def stop(done, cost):
        if done >= share:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pycosim.train(recipe, "run", 0, changes or SMALL, progress=stop, **options)


def curve():
    return np.genfromtxt("run/curve.csv", delimiter=",", skip_header=1, ndmin=2)


@pytest.mark.parametrize("recipe", ["quickstart", "residual-td3"])
def test_a_run_goes_on_from_its_last_checkpoint(recipe):
    interrupted(recipe)
    before, saved = curve(), Checkpoint.load(Path("run")).arrays
    interrupted(recipe, share=0, resume=True)
    shares = []
    pycosim.train(recipe, "run", 0, SMALL, resume=True, progress=lambda done, cost: shares.append(done))
    assert 0.5 <= shares[0] == saved["steps"] / 4096 < 0.6 and saved["actor_adam.moments"].any()
    assert len(before) == 3 and len(curve()) == 5 and np.array_equal(curve()[:3], before, equal_nan=True)
    assert not CHECKPOINT.exists() and [path.name for path in Path("run").glob("*.csv")] == ["curve.csv"]
    with pytest.raises(pycosim.InputError, match="is finished"):
        pycosim.train(recipe, "run", 0, SMALL, resume=True)


def test_resuming_restores_every_weight_and_the_replay(monkeypatch):
    interrupted("residual-td3")
    saved = Checkpoint.load(Path("run")).arrays
    monkeypatch.setattr("pycosim.learning.trainer._CHECKPOINT_SECONDS", -1)
    Path("run/.pycosim-folder").mkdir()  # What a killed process left.
    interrupted("residual-td3", share=0, resume=True)
    again = Checkpoint.load(Path("run")).arrays
    assert not list(Path("run").glob(".pycosim-*"))
    assert saved["replay.rows"].any() and all(np.array_equal(saved[name], again[name]) for name in saved)


def test_an_unfinished_run_is_neither_replaced_nor_changed_unasked():
    Path("mine.toml").write_text('[env]\nreward = "mine.py:reward"\n')
    Path("mine.py").write_text("def reward(signals): return -signals['travel'] ** 2")
    interrupted("mine.toml")
    content = CHECKPOINT.read_bytes()
    Path("mine.py").write_text("def reward(signals): return -signals['bodyVelocity'] ** 2")
    for seed, changes, resume, message in (
        (0, {}, False, "Pass --resume"),
        (1, {}, True, "seed = 0, and now it is 1"),
        (0, {"hidden": [8]}, True, "hidden = "),
        (0, {}, True, "'mine.py' has changed"),
    ):
        with pytest.raises(pycosim.InputError, match=message):
            pycosim.train("mine.toml", "run", seed, SMALL | changes, resume=resume)
    assert CHECKPOINT.read_bytes() == content


def test_a_changed_dataframe_is_refused_even_where_validation_does_not_ride():
    distance = np.arange(0, 300, 0.1)
    road = pd.DataFrame({"distance [m]": distance, "height [m]": 0.004 * np.sin(distance)})
    interrupted(share=0, changes=SMALL | {"road": road})
    interrupted(share=0, changes=SMALL | {"road": road.copy()}, resume=True)
    road.loc[100, "height [m]"] += 1e-6
    with pytest.raises(pycosim.InputError, match="began with road = a DataFrame with the checksum"):
        pycosim.train("quickstart", "run", 0, SMALL | {"road": road}, resume=True)


def test_an_edited_training_reward_is_refused_wherever_its_code_lies():
    Path("mine.py").write_text("def reward(signals): return -signals['travel'] ** 2")
    named, weight = {"training_reward": "mine.py:reward"}, [1.0]
    given = {"training_reward": lambda signals: -weight[0] * signals["travel"] ** 2}
    for changes, message in ((named, "'mine.py' has changed"), (given, "the reward have changed")):
        interrupted(share=0, changes=SMALL | changes, overwrite=True)
        interrupted(share=0, changes=SMALL | changes, resume=True)
        Path("mine.py").write_text("def reward(signals): return -signals['bodyVelocity'] ** 2")
        weight[0] *= 2
        with pytest.raises(pycosim.InputError, match=message):
            pycosim.train("quickstart", "run", 0, SMALL | changes, resume=True)


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        ("quickstart", {"horizon": 16, "road": "iso:E", "history": 1}),
        ("residual-td3", {"critic_lstm_units": 2, "buffer": 64}),
    ],
)
def test_a_checkpoint_of_the_first_format_goes_on_with_its_linear_tire(recipe, changes):
    # Version 0.2.0 wrote these, halfway through a run with these settings.
    changes = SIZES | {"steps": 1024, "duration": 0.5, "hidden": [4]} | changes
    CHECKPOINT.parent.mkdir()
    shutil.copy(Path(__file__).with_name("stored") / f"{recipe}.safetensors", CHECKPOINT)
    old = Checkpoint.load(Path("run"))
    interrupted(recipe, 0.7, changes, resume=True)
    pycosim.train(recipe, "run", 0, changes, resume=True)
    assert curve()[: len(old.rows)] == pytest.approx(np.array(old.rows)[:, :3], nan_ok=True) and len(curve()) == 5
    assert Vehicle.load("run").values["tireLiftOff"] == 0
    assert RunRecord.load(Path("run")).versions == ["0.2.0", code_version()]


def test_a_run_keeps_the_settings_that_its_built_in_recipe_has_changed_since():
    before = {"period": 0.002, "observations": ["bodyAcceleration", "wheelPosition"], "epochs": 2, "minibatch": 1024}
    interrupted("ppo-paper", changes=SIZES | before)
    with pytest.raises(pycosim.InputError, match="began with epochs = 2"):
        interrupted("ppo-paper", changes=SIZES | {"ppo.epochs": 1}, resume=True)
    pycosim.train("ppo-paper", "run", 0, SIZES, resume=True)
    assert RunRecord.load(Path("run")).recipe["env"]["period"] == 0.002


def test_two_trainings_never_share_a_folder():
    def meddle(done, cost):
        with pytest.raises(pycosim.InputError, match="Another command is writing"):
            pycosim.train("quickstart", "run", 1, SMALL, overwrite=True)
        Path("run/notes.txt").write_text("mine")

    pycosim.train("quickstart", "run", 0, SMALL, progress=meddle)
    assert RunRecord.load(Path("run")).seed == 0 and Path("run/notes.txt").read_text() == "mine"


def test_a_finished_run_stays_whole_until_its_replacement_is():
    pycosim.train("quickstart", "run", 1, SMALL)
    kept = {path: path.read_bytes() for path in Path("run").iterdir()}
    interrupted(overwrite=True)
    assert all(path.read_bytes() == content for path, content in kept.items() if path.name != ".pycosim.json")
    pycosim.train("quickstart", "run", 0, SMALL, resume=True)
    assert set(Path("run").iterdir()) == set(kept) and '"seed": 0' in Path("run/run.json").read_text()


def test_a_damaged_checkpoint_is_refused():
    interrupted()
    whole = CHECKPOINT.read_bytes()
    flipped = whole[:-5000] + bytes([whole[-5000] ^ 1]) + whole[-4999:]
    for content in (b"", whole[:-1], flipped, b"\xff" * 8 + whole[8:], b"cos\nsystem\n(S'touch ran'\ntR."):
        CHECKPOINT.write_bytes(content)
        with pytest.raises(pycosim.InputError, match="damaged"):
            pycosim.train("quickstart", "run", 0, SMALL, resume=True)
    CHECKPOINT.write_bytes(whole)
    sound = Checkpoint.load(Path("run"))
    for change, message in (
        ({"rows": [[0, 1, "2", 3]]}, r"rows\[0\]\[2\] is '2'"),
        ({"seconds": None}, "seconds is None"),
        ({"identity": []}, "identity is"),
        ({"arrays": sound.arrays | {"best.network.layers.0.bias": np.zeros(3)}}, "layers.0.bias does not fit"),
    ):
        replace(sound, **change).save(Path("run"))
        with pytest.raises(pycosim.InputError, match=message):
            pycosim.train("quickstart", "run", 0, SMALL, resume=True)


def test_a_full_disk_keeps_the_last_whole_checkpoint(monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    interrupted()
    whole = CHECKPOINT.read_bytes()
    with monkeypatch.context() as patch, pytest.raises(pycosim.InputError, match=r"No space left.*--resume"):
        patch.setattr(os, "fsync", full)
        pycosim.train("quickstart", "run", 0, SMALL, resume=True)
    assert CHECKPOINT.read_bytes() == whole
    pycosim.train("quickstart", "run", 0, SMALL, resume=True)
    assert len(curve()) == 5


def test_a_killed_run_goes_on_from_what_it_had_saved():
    """SIGKILL lets nothing be tidied up. It comes while the third checkpoint is being written."""
    script = f"""
import itertools, os, signal, pycosim
from pycosim.learning.checkpoint import Checkpoint
count, save = itertools.count(1), Checkpoint.save
def save_and_die(self, folder):
    save(self, folder)
    if next(count) == 3:
        os.truncate(folder / {checkpoint.FILE!r}, 100)
        os.kill(os.getpid(), signal.SIGKILL)
Checkpoint.save = save_and_die
pycosim.train("quickstart", "run", 0, {SMALL})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    before, shares = curve(), []
    pycosim.train("quickstart", "run", 0, SMALL, resume=True, progress=lambda done, cost: shares.append(done))
    assert len(before) == 2 and shares[0] == before[-1, 0] / SMALL["steps"] > 0
    assert len(curve()) == 5 and np.array_equal(curve()[:2], before, equal_nan=True)
    assert not list(Path("run").glob(".pycosim-*")) and pycosim.Policy.load("run").commands == ("force",)


@pytest.mark.soak
def test_an_isolated_run_survives_the_death_of_its_fmus_process():
    others, killed = set(psutil.Process().children()), []

    def kill(done, cost):
        if done > 0.3 and not killed:
            killed.extend(set(psutil.Process().children()) - others)
            for worker in killed:
                worker.kill()

    result = pycosim.train("quickstart", "run", 0, SMALL | {"isolated": True, "rounds": 1, "threads": 1}, progress=kill)
    assert killed and result.failures and "The FMU failed in" in result.verdict()
    assert result.costs["policy"] < result.costs["passive"]


@pytest.mark.soak
def test_a_run_survives_being_killed_again_and_again():
    def heed():
        # A shell starts a background job with Ctrl-C ignored, and its children inherit that.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [Path(sys.executable).with_name("pycosim"), "train", "quickstart", "--out", "run", "--resume"]
    command += ["--set", "steps=5e5", "--set", "rounds=30", "--set", "roads=2"]
    for rounds, how in ((3, signal.SIGKILL), (9, signal.SIGINT), (15, signal.SIGKILL)):
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
            while process.poll() is None and not (Path("run/curve.csv").exists() and len(curve()) > rounds):
                time.sleep(0.01)
            process.send_signal(how)
            assert "Traceback" not in process.communicate()[1] and process.returncode
    assert "closes" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert (np.diff(curve()[:, 0]) > 0).all() and curve()[-1, 0] >= 5e5
