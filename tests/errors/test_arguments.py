import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from pycosim import InputError
from pycosim.errors.arguments import checked
from pycosim.storage.formats import TableLike


@checked
def drive(road: TableLike, speed: float | str = 1, *, names: Sequence[str] = (), gains: Mapping[str, float] = {}):
    return names


@checked
@dataclass(frozen=True)
class Car:
    seats: int = 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: drive("a", sped=3), "Did you mean 'speed'"),
        (lambda: drive(), "missing a required argument: 'road'"),
        (lambda: drive("a", 1, 2), "too many positional"),
        (lambda: drive(3), "road is 3, but must be text or a path or a DataFrame"),
        (lambda: drive("a", None), "speed is None, but must be a number or text"),
        (lambda: drive("a", names=["b", 2]), r"names\[1\] is 2"),
        (lambda: drive("a", gains={"k": [1]}), r"gains\['k'\] is \[1\]"),
        (lambda: Car(seats=2.5), "In Car, seats is 2.5, but must be a whole number"),
    ],
)
def test_a_wrong_argument_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_what_acts_like_the_type_is_taken(tmp_path):
    drive(tmp_path, np.float32(2), names=np.array(["a"]), gains=pd.Series({"k": 1}))
    assert list(drive(pd.DataFrame(), np.array(2.0), names=iter("ab"))) == ["a", "b"]
    assert drive({}, names="travel") == ["travel"]
    assert Car(np.int64(2)).seats == 2
    assert list(inspect.signature(drive).parameters) == ["road", "speed", "names", "gains"]


def test_a_frame_is_one_table_and_not_a_list_of_its_names():
    @checked
    def count(logs: Sequence[TableLike]):
        return len(logs)

    assert count(pd.DataFrame({"a": [1, 2, 3], "b": 4})) == 1
