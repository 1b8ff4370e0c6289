from pathlib import Path

import pytest

from pycosim import InputError
from pycosim.tables.choices import Choice


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("lqr", Choice("lqr", [], {})),
        (" PID : 1, 2 ,k = 3m/s,", Choice("pid", ["1", "2"], {"k": "3m/s"})),
        (r"C:\a,b=c\Law.FMU:k=3N/m", Choice(".fmu", [], {"k": "3N/m"}, Path(r"C:\a,b=c\Law.FMU"))),
        ("a:b/law.py:f", Choice(".py", ["f"], {}, Path("a:b/law.py"))),
        ("Law.fmu", Choice(".fmu", [], {}, Path("Law.fmu"))),
    ],
)
def test_a_choice_is_taken_apart(text, expected):
    assert Choice.parse(text, (".fmu", ".py")) == expected


def test_an_option_given_twice_is_refused():
    with pytest.raises(InputError, match="gives k twice"):
        Choice.parse("lqr:k=1,k=2")
