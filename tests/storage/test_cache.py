import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pycosim.storage.cache import cached

DAMAGES = {
    "truncated": lambda folder: (folder / "in/a").write_bytes(b"who"),
    "zeroed": lambda folder: (folder / "in/a").write_bytes(b"who\0\0"),
    "file gone": lambda folder: (folder / "in/a").unlink(),
    "folder gone": shutil.rmtree,
    "checksums cut": lambda folder: folder.with_suffix(".checksums").write_text('{"in/a'),
}


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.setenv("PYCOSIM_CACHE", str(tmp_path))

    def make(folder):
        make.calls += 1
        (folder / "in").mkdir()
        time.sleep(0.01)
        (folder / "in/a").write_bytes(b"whole")

    make.calls = 0
    return make


@pytest.mark.parametrize("damage", DAMAGES)
def test_an_entry_is_made_once_and_again_when_damaged(make, damage):
    with ThreadPoolExecutor(3) as pool:
        (folder,) = set(pool.map(lambda _: cached("things", "key", make), range(3)))
    assert make.calls == 1
    DAMAGES[damage](folder)
    assert (cached("things", "key", make) / "in/a").read_bytes() == b"whole" and make.calls == 2


def test_a_failed_entry_is_not_kept(make):
    with pytest.raises(ZeroDivisionError):
        cached("things", "key", lambda folder: (make(folder), 1 / 0))
    cached("things", "key", make, adopt=lambda folder: (folder / "in/a").exists())
    assert make.calls == 2


def test_an_adopted_entry_is_checked_from_then_on(make, tmp_path):
    (folder := tmp_path / "things/key").mkdir(parents=True)
    make(folder)
    cached("things", "key", make, adopt=lambda _: True)
    assert make.calls == 1
    DAMAGES["zeroed"](folder)
    cached("things", "key", make, adopt=lambda _: True)
    assert make.calls == 2
