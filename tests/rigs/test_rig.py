import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pycosim


def test_the_standard_runs():
    logs = {path.stem: pd.read_csv(path) for path in pycosim.rig("rig", rate=100)}
    assert sum(name.startswith("test-") for name in logs) == 40
    sine = logs["test-08-shut"]
    assert list(sine)[:5] == ["time [s]", "compression [m]", "velocity [m/s]", "force [N]", "pressure [Pa]"]
    assert sine["time [s]"].iloc[[0, -1]].tolist() == [20, 60]
    assert sine["compression [m]"].to_numpy() == pytest.approx(
        0.02 * np.sin(2 * np.pi * sine["time [s]"].to_numpy()), abs=1e-6
    )
    assert sine["pressure [Pa]"].median() == pytest.approx(386e3, rel=0.02)
    assert sine["force [N]"].std() > 1.4 * logs["test-08-open"]["force [N]"].std()
    assert logs["switch-sine-288kPa"]["valve"].diff().abs().sum() > 20
    assert logs["stroke-288kPa-open"]["compression [m]"].abs().max() == pytest.approx(0.1, abs=0.01)
    assert json.loads(Path("rig/rig.json").read_text())["runs"]["test-20-open.csv"]["initialPressure"] == 585e3
    with pytest.raises(pycosim.InputError, match="--overwrite"):
        pycosim.rig("rig")


def test_own_conditions_spring_and_noise(case):
    Path("runs.toml").write_text(
        '[[run]]\nname = "slow"\nmotion = "sine:amplitude=10mm,frequency=0.5"\nduration = 30\n'
    )
    (path,) = pycosim.rig("rig", case("Coil"), "runs.toml", parameters={"stiffness": 3e4}, noise={"force": "5N"})
    log = pd.read_csv(path)
    residual = log["force [N]"] - 3000 - 3e4 * log["compression [m]"]
    assert (path.name, len(log)) == ("slow.csv", 10_001)
    assert (residual.mean(), residual.std()) == pytest.approx((0, 5), abs=0.15)


@pytest.mark.parametrize("sign", [1, -1])
def test_replaying_a_log_in_either_sign_convention_repeats_its_force(sign):
    run = {"motion": "sweep:amplitude=0.02,low=1,high=4", "valve": "switch", "duration": 4, "keep": 4}
    log = pd.read_csv(pycosim.rig("first", conditions=[run], rate=2000)[0])
    offset = log["compression [m]"].mean()
    columns = {"Time (s)": log["time [s]"] + 9, "Displacement (mm)": 40 + sign * 1e3 * log["compression [m]"]}
    pd.DataFrame(columns | {"Force (kN)": sign * log["force [N]"] / 1e3, "Valve": log["valve"]}).to_csv(
        "log.csv", index=False
    )
    again = pd.read_csv(pycosim.rig("second", replay=["log.csv"], rate=2000)[0])
    assert again["compression [m]"].to_numpy() == pytest.approx(log["compression [m]"].to_numpy() - offset, abs=1e-6)
    assert np.corrcoef(again["force [N]"], log["force [N]"])[0, 1] > 0.9999


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ({"motion": "sine", "presure": 1}, "Did you mean 'pressure'"),
        ({"motion": "sine", "pressure": 0.3}, "0.3MPa"),
        ({"motion": "square"}, "no shaker can do"),
        ({"motion": "sine", "name": "../x"}, "cannot name a file"),
        ({"motion": "sine:amplitude=0.2"}, "run-01.*t = 0.1"),
    ],
)
def test_a_wrong_run_is_refused_and_leaves_nothing(run, message):
    with pytest.raises((pycosim.InputError, pycosim.SimulationError), match=message):
        pycosim.rig("rig", conditions=[run])
    assert not list(Path().iterdir())


def test_a_replayed_log_survives_overwrite(case):
    run = {"name": "a", "motion": "sine", "duration": 2}
    (own,) = files = pycosim.rig("rig", case("Coil"), [run], parameters={"stiffness": 3e4})
    assert files.to_frame().to_dict("records") == [{"run": "a", "file": own, "stiffness": 3e4}]
    content, log = own.read_bytes(), pd.read_csv(own)
    with pytest.raises(pycosim.InputError, match="is an input"):
        pycosim.rig("rig", case("Coil"), replay=[own], overwrite=True)
    Path("rig/mine.csv").write_bytes(content)
    pycosim.rig("rig", case("Coil"), replay=["rig/mine.csv", log], overwrite=True)
    assert sorted(path.name for path in Path("rig").glob("*.csv")) == [
        "mine.csv",
        "replay-mine.csv",
        "replay-table-2.csv",
    ]
    assert Path("rig/mine.csv").read_bytes() == content
    pd.testing.assert_frame_equal(pd.read_csv("rig/replay-mine.csv"), pd.read_csv("rig/replay-table-2.csv"))
