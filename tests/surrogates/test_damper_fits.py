import dampers
import numpy as np
import pandas as pd
import pytest

import pycosim
from pycosim.rigs.logs import Reading, read_logs

CURRENT, LEVELS = "Current [A]", [0.3, 0.7, 1.15, 1.6]
SETTINGS = ["passive:damperCommand=0", "passive:damperCommand=1"]


@pytest.fixture(scope="module")
def logs():
    """Four steady currents, steps between them, and two runs with currents that the others lack."""
    return dampers.logs(dampers.hydraulic, CURRENT, [*LEVELS, LEVELS, 0.9, [0.3, 0.5, 1.0, 1.4, 1.6]])


def commands(logs, **reading):
    found, conventions = read_logs(logs, Reading(**reading))
    return [float(np.mean(log["valve"])) for log in found if "valve" in log], conventions


def test_a_fit_predicts_currents_that_it_never_saw(logs, caplog):
    result = pycosim.fit(logs[:5], out="damper", test=logs[5:], effort=0.15)
    # With a seventh of the iterations. The long form below has them all.
    assert min(score.r2 for score in result.unseen.values()) > 0.97 and not result.warnings()
    motion = logs[5][["time [s]", "compression [m]"]]
    force = pycosim.predict("damper", motion, conditions={"command": "900mA"})["force"]
    assert np.std(force - logs[5]["force [N]"]) < 0.17 * force.std() and "damperCommand for" not in caplog.text
    pycosim.predict("damper", motion.assign(**{"Coil [mA]": 2500}))
    assert "damperCommand for 100.0% of the time" in caplog.text
    with pytest.raises(pycosim.InputError, match="--column command=NAME"):
        pycosim.predict("damper", motion)
    with pytest.raises(pycosim.InputError, match="is in V"):
        pycosim.predict("damper", motion, conditions={"command": "1V"})
    rides = pycosim.ride("suv", "iso:B", controllers=SETTINGS, damper="damper", duration=3).summaries
    assert rides[SETTINGS[1]].rms["travel"] < 0.7 * rides[SETTINGS[0]].rms["travel"]


@pytest.mark.soak
@pytest.mark.parametrize(
    ("law", "heading", "levels", "unseen", "least"),
    [
        (dampers.hydraulic, CURRENT, LEVELS, [0.9, [0.3, 0.5, 1.0, 1.4, 1.6]], 0.997),
        (dampers.magnetic, "Voltage [V]", [0, 1, 2.5, 5.0], [1.8, [0, 0.5, 2, 3.5, 5]], 0.985),
    ],
)
def test_two_kinds_of_damper_at_full_effort(law, heading, levels, unseen, least):
    logs = dampers.logs(law, heading, [*levels, levels, *unseen])
    assert min(score.r2 for score in pycosim.fit(logs[:5], test=logs[5:]).unseen.values()) > least


@pytest.mark.parametrize("form", ["mA", "valve", "mixed", "noisy", "sheet", "stated", "beside others"])
def test_the_command_runs_from_soft_to_hard_however_it_is_logged(logs, form):
    frames, reading = [], {}
    for k, log in enumerate(logs[:4]):
        current, noise = log[CURRENT], np.random.default_rng(k).normal(0, 0.005, len(log))
        others = {"Command [mm]": 1e3 * log["compression [m]"], "Load cell voltage": log["force [N]"] / 500}
        columns = {
            "mA": {"Coil_mA": 1e3 * current},
            "valve": {"Valve current (A)": current},
            "mixed": {"Current [mA]": 1e3 * current} if k % 2 else {CURRENT: current},
            "noisy": {"I [A]": current + noise},
            "sheet": {},
            "stated": {"Ch3": current},
            "beside others": {CURRENT: current, "Supply voltage": 12 + noise, **others},
        }
        frames.append(log.drop(columns=CURRENT).assign(**columns[form]))
    if form == "sheet":
        reading["sheet"] = {"file": [f"table-{k}" for k in (1, 2, 3, 4)], "Current [mA]": 1e3 * np.array(LEVELS)}
    if form == "stated":
        reading["columns"] = {"command": "Ch3"}
    found, conventions = commands(frames, **reading)
    assert found == pytest.approx((1.6 - np.array(LEVELS)) / 1.3, abs=0.012)
    assert (conventions["command"]["soft"], conventions["command"]["hard"]) == pytest.approx((1.6, 0.3), abs=0.015)
    assert not conventions["unused"]


def test_a_column_that_explains_the_force_is_never_dropped_silently(logs):
    frames = [log.rename(columns={CURRENT: "Ch3"}) for log in logs[:5]]
    with pytest.raises(pycosim.InputError, match="--column 'command=Ch3'"):
        commands(frames)
    assert "'Ch3' explains" in pycosim.fit(frames, "berg", columns={"command": "none"}).warnings()[-1]
    warming = 20 + 10 * dampers.TIME
    frames = [log.assign(**{"Temperature [degC]": warming}) for log in logs[:4]]
    assert not commands(frames)[1]["unused"]
    for frame in frames:
        frame["force [N]"] *= 1.4 - warming / 100
    assert list(commands(frames)[1]["unused"]) == ["temperature"]


def test_echoes_of_the_force_and_the_motion_are_no_command(logs):
    log = logs[0].drop(columns=CURRENT)
    echoes = {"Voltage [V]": log["force [N]"] / 500, "command": log["compression [m]"], "Sample": log.index}
    found, conventions = commands([pd.concat([log, pd.DataFrame(echoes)], axis=1)])
    assert (found, conventions["unused"]) == ([], {}) and "command" not in conventions
