import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pycosim import InputError
from pycosim.storage.outputs import RECORD, claim_folder, output_file, output_folder, output_table


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and file.name != RECORD)
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


def fill(folder, files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)


def write(out, files, overwrite=False, inputs=(), command="ride"):
    with output_folder(out, command, overwrite, inputs) as draft:
        fill(draft, files)


def write_file(out, text, overwrite=False, **options):
    with output_file(out, overwrite, **options) as draft:
        draft.write_text(text)


def test_only_recorded_files_are_replaced(tmp_path):
    write(tmp_path, {"1-a.csv": "old", "2-b.csv": "old"})
    fill(tmp_path, {"01-measured.csv": "mine"})
    with pytest.raises(InputError, match="--overwrite"):
        write(tmp_path, {"1-a.csv": "new"})
    with pytest.raises(InputError, match="from pycosim ride"):
        write(tmp_path, {"1-a.csv": "new"}, overwrite=True, command="rig")
    with output_folder(tmp_path, "ride", True) as draft:
        fill(draft, {"1-a.csv": "new"})
        fill(tmp_path, {"notes.txt": "saved meanwhile"})
    assert contents(tmp_path) == {"1-a.csv": "new", "01-measured.csv": "mine", "notes.txt": "saved meanwhile"}
    assert len(list(tmp_path.iterdir())) == 4


def test_a_name_taken_meanwhile_loses_neither_file(tmp_path):
    with pytest.raises(InputError, match="ride-2"), output_folder(tmp_path / "run", "ride", False) as draft:
        fill(draft, {"report.html": "ours"})
        fill(tmp_path / "run", {"report.html": "mine"})
    with pytest.raises(InputError, match=r"out-2\.csv"), output_file(tmp_path / "out.csv", True) as draft:
        draft.write_text("ours")
        fill(tmp_path, {"out.csv": "mine"})
    expected = {"run/report.html": "mine", "run/ride-2/report.html": "ours", "out.csv": "mine", "out-2.csv": "ours"}
    assert contents(tmp_path) == expected


def test_an_edited_file_is_the_users(tmp_path):
    write(tmp_path, {"a.csv": "old", "b.csv": "old", "c.csv": "old", "weights": "old"})
    fill(tmp_path, {"a.csv": "edit", "b.csv": "edit", "weights": "damage"})
    for _ in range(2):
        write(tmp_path, {"a.csv": "new", "weights": "new"}, overwrite=True)
        assert contents(tmp_path) == {"a.csv": "new", "a-2.csv": "edit", "b.csv": "edit", "weights": "new"}


def test_a_subfolder_goes_with_its_files_unless_it_is_an_input(tmp_path):
    with output_folder(tmp_path, "train", False) as draft:
        fill(draft / "spring", {"a": "old"})
    with pytest.raises(InputError, match="is an input"):
        write(tmp_path, {"b": "new"}, True, [tmp_path / "spring"], "train")
    write(tmp_path, {"b": "new"}, True, command="train")
    assert sorted(entry.name for entry in tmp_path.iterdir()) == [RECORD, "b"]


def test_a_path_has_one_writer_at_a_time(tmp_path):
    with output_folder(tmp_path / "run", "ride", False) as folder, output_file(tmp_path / "a.csv", False) as file:
        fill(folder, {"a": "first"})
        file.write_text("first")
        for _ in range(2):
            with pytest.raises(InputError, match="Another command"):
                write(tmp_path / "run", {"a": "second"}, overwrite=True)
            with pytest.raises(InputError, match="Another command"):
                write_file(tmp_path / "a.csv", "second", overwrite=True)
        write_file(tmp_path / "b.csv", "second")
    assert contents(tmp_path) == {"run/a": "first", "a.csv": "first", "b.csv": "second"}


def test_an_input_is_never_replaced(tmp_path):
    write(tmp_path / "run", {"a.csv": "old"})
    (tmp_path / "link.csv").symlink_to(tmp_path / "run/a.csv")
    for source in (tmp_path / "link.csv", tmp_path / "run", f"{tmp_path}/run/a.csv:offset=1"):
        with pytest.raises(InputError, match="is an input"):
            write(tmp_path / "run", {"b.csv": "new"}, True, [None, "iso:B", {"time": []}, source])
    with (
        pytest.raises(InputError, match="is an input"),
        output_table(tmp_path / "link.csv", True, [tmp_path / "run/a.csv"]),
    ):
        pass
    assert contents(tmp_path / "run") == {"a.csv": "old"}


def test_a_file_is_renewed_only_while_it_is_ours(tmp_path):
    out = tmp_path / "out.csv"
    write_file(out, "one")
    write_file(out, "two")
    assert os.listdir(tmp_path) == ["out.csv"] and out.read_text() == "two"  # noqa: PTH208
    with pytest.raises(InputError, match="--overwrite"):
        write_file(out, "three", renew=False)
    out.write_text("edited")
    with pytest.raises(InputError, match="--overwrite"):
        write_file(out, "three")
    write_file(out, "three", overwrite=True)
    assert contents(tmp_path) == {"out.csv": "three"}


def test_a_failure_leaves_nothing(tmp_path):
    for claim in (output_folder(tmp_path / "a/b", "ride", False), output_file(tmp_path / "a/b.csv", False)):
        with pytest.raises(KeyboardInterrupt), claim:
            raise KeyboardInterrupt
        assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("failing", range(1, 7))
def test_a_failed_move_puts_the_old_run_back(tmp_path, monkeypatch, failing):
    old = {"ride.json": "old", "a.csv": "old", "b.csv": "old"}
    write(tmp_path, old)
    replace, calls = Path.replace, []

    def flaky(source, target):
        calls.append(source)
        if len(calls) == failing:
            raise OSError(28, "No space left on device")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", flaky)
    with pytest.raises(OSError, match="No space"):
        write(tmp_path, {"ride.json": "new", "a.csv": "new", "c.csv": "new"}, overwrite=True)
    assert contents(tmp_path) == old
    assert json.loads((tmp_path / RECORD).read_text())["files"].keys() == old.keys()


def test_a_killed_command_can_be_resumed(tmp_path):
    script = f"""
import os
from pycosim.storage.outputs import claim_folder
with claim_folder({str(tmp_path)!r}, "train") as folder:
    with folder.adding() as draft:
        (draft / "checkpoint").write_text("whole")
    with folder.adding() as draft:
        (draft / "checkpoint").write_text("ha")
        os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    with claim_folder(tmp_path, "train") as folder:
        assert folder.holds("checkpoint") and (tmp_path / "checkpoint").read_text() == "whole"
        with folder.replacing() as draft:
            fill(draft, {"run.json": "done"})
    assert sorted(entry.name for entry in tmp_path.iterdir()) == [RECORD, "run.json"]


def test_the_folder_itself_stays_as_a_mount_point_must(tmp_path):
    (tmp_path / "lost+found").mkdir()
    inode = tmp_path.stat().st_ino
    for text in ("one", "two"):
        with output_folder(tmp_path, "ride", True) as draft:
            assert draft.is_relative_to(tmp_path)
            fill(draft, {"a": text})
    assert tmp_path.stat().st_ino == inode and contents(tmp_path) == {"a": "two"}


def test_a_record_cannot_reach_outside_its_folder(tmp_path):
    fill(tmp_path, {"thesis.txt": "mine"})
    names = ["a", "../thesis.txt", str(tmp_path / "thesis.txt")]
    fill(
        tmp_path / "run",
        {"a": "old", RECORD: json.dumps({"format": 1, "command": "ride", "files": dict.fromkeys(names)})},
    )
    write(tmp_path / "run", {"b": "new"}, overwrite=True)
    assert contents(tmp_path) == {"thesis.txt": "mine", "run/b": "new"}


def test_a_folder_with_no_record_is_told_by_its_contents(tmp_path):
    fill(tmp_path, {"ride.json": '{"mine": 1}', "report.html": "old", "1-skyhook-40.csv": "old", "2-mine.csv": "mine"})
    with pytest.raises(InputError, match="holds other things"):
        write(tmp_path, {"ride.json": "new"}, overwrite=True)
    fill(tmp_path, {"ride.json": '{"skyhook:40": {"cost": 1}}'})
    write(tmp_path, {"ride.json": "new"}, overwrite=True)
    assert contents(tmp_path) == {"ride.json": "new", "2-mine.csv": "mine"}
