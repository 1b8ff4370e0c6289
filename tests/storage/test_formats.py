import json
import math
from types import SimpleNamespace
from typing import TypedDict

import pytest

from pycosim import InputError
from pycosim.storage.formats import read_versioned, to_json


class Layer(TypedDict):
    width: int


TYPES = {"period": float, "ranges": dict[str, tuple[float, float]], "layers": list[Layer], "memory": int}
STORED = {"period": 1, "ranges": {"force": [0, 2.5]}, "layers": [{"width": 3}]}


def read(tmp_path, stored):
    (tmp_path / "a.json").write_text(json.dumps({"format": 1, **stored}))
    return read_versioned(tmp_path / "a.json", 2, TYPES, added={"memory": 0})


def test_an_older_format_takes_the_added_values(tmp_path):
    assert read(tmp_path, STORED) == STORED | {"memory": 0}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"period": "fast"}, "period is 'fast', but must be a number"),
        ({"ranges": {"force": [0]}}, r"ranges\['force'\] has 1 items"),
        ({"layers": [{"width": 1.5}]}, r"layers\[0\]\['width'\] is 1.5, but must be a whole number"),
        ({"layers": [{}]}, "lacks 'width'"),
        ({"memory": None}, "memory is None"),
        ({"format": 3}, "Upgrade pycosim"),
    ],
)
def test_a_wrong_type_is_refused_by_name(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, STORED | change)


def test_json_has_no_nan():
    nested = SimpleNamespace(rms={"a": math.nan}, limits=(-math.inf, 0.1), name="NaN")
    assert json.loads(to_json([nested])) == [{"rms": {"a": None}, "limits": [None, 0.1], "name": "NaN"}]
