import json
import os
import time
from pathlib import Path

import numpy as np
import pytest

from pycosim import InputError, SimulationError
from pycosim.sweeps.runner import results, run_trials


def square(settings, folder):
    print("Printing does not disturb the reply.")
    match settings.get("fault"):
        case "crash":
            os._exit(7)
        case "hang":
            time.sleep(600)
        case "refusal":
            raise InputError("x is wrong.")
    (folder / "deep").mkdir()
    (folder / "deep" / "x.txt").write_text(str(settings["x"]))
    texts = [(path / "a.txt" if path.is_dir() else path).read_text() for path in settings.get("files", ())]
    return {"square": np.array([settings["x"]]) ** 2, "texts": texts}


def test_results_and_files_come_back_and_a_failure_stops_nothing_else():
    faults = {fault: {"fault": fault} for fault in ("crash", "refusal")} | {"bug": {}}
    outcomes = run_trials(square, {"../a": {"x": 2}, **faults, "b": {"x": 3}}, "trials", workers=1)
    assert [outcomes[name].result["square"] for name in ("../a", "b")] == [[4], [9]]
    assert (outcomes["b"].folder / "deep" / "x.txt").read_text() == "3"
    assert sorted(Path("trials").iterdir()) == [outcomes["../a"].folder, outcomes["b"].folder]
    assert "status 7" in outcomes["crash"].error
    assert outcomes["bug"].error == "KeyError: 'x'"
    with pytest.raises(SimulationError, match=r"(?s)3 of 5 trials failed.*refusal: x is wrong"):
        results(outcomes)


def test_a_hanging_trial_is_timed_out():
    assert "timeout of 1 s" in run_trials(square, {"a": {"fault": "hang"}}, "trials", timeout=1)["a"].error


def test_a_trial_runs_again_only_if_its_settings_or_files_change():
    Path("logs").mkdir()
    Path("logs/a.txt").write_text("in a folder")
    Path("b.txt").write_text("old")
    trials = {"same": {"x": 1, "files": [Path("logs")]}, "file": {"x": 1, "files": [Path("b.txt")]}, "x": {"x": 2}}
    first = run_trials(square, trials, "trials", workers=1)
    Path("b.txt").write_text("new")
    second = run_trials(square, trials | {"x": {"x": 3}}, "trials", workers=1)
    assert [outcome.was_kept for outcome in second.values()] == [True, False, False]
    assert [result["texts"] for result in results(second).values()] == [["in a folder"], ["new"], []]
    assert (first["x"].folder / "deep" / "x.txt").read_text() == "2"


def test_a_damaged_trial_runs_again_and_its_folder_stays(caplog):
    trials = {name: {"x": 2} for name in ("file", "figure", "type", "whole")}
    first = run_trials(square, trials, "trials", workers=1)
    (first["file"].folder / "deep" / "x.txt").write_text("3")
    (first["whole"].folder / "notes.txt").write_text("mine")
    for name, change in (("figure", {"result": {"square": [5], "texts": []}}), ("type", {"seconds": "long"})):
        record = first[name].folder / "trial.json"
        record.write_text(json.dumps(json.loads(record.read_text()) | change))
    second, third = (run_trials(square, trials, "trials", workers=1) for _ in range(2))
    assert [outcome.was_kept for outcome in second.values()] == [False, False, False, True]
    assert results(second) == results(first) and all(outcome.was_kept for outcome in third.values())
    assert (first["file"].folder / "deep" / "x.txt").read_text() == "3"
    assert "x.txt' is damaged" in caplog.text and "seconds is 'long'" in caplog.text


def test_another_version_reuses_no_trial_and_mixes_with_no_worker(monkeypatch):
    assert not run_trials(square, {"a": {"x": 2}}, "trials")["a"].error
    monkeypatch.setattr("pycosim.sweeps.runner.code_version", lambda: "9.0")
    again = run_trials(square, {"a": {"x": 2}}, "trials")["a"]
    assert not again.was_kept and "and not 9.0" in again.error
