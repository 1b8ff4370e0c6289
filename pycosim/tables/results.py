"""What every result has: a short repr, a DataFrame, and a display in notebooks."""

import html
import numbers
import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

_SHOWN_ROWS = 40


class Result:
    """By default it is one row of its attributes that are numbers or text. Override `_data` and `_headline`."""

    def __init_subclass__(cls) -> None:
        # A dataclass would write a repr of all its fields, unless it has one of its own.
        cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def _data(self) -> Mapping[str, Any] | Sequence[Mapping[str, Any]]:
        """The columns by name, or a dict for each row."""
        return [self._figures()]

    def _headline(self) -> str:
        """What the repr says within its brackets."""
        return ", ".join(f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v!r}" for k, v in self._figures().items())

    def _figures(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if isinstance(v, numbers.Real | str | None) and k[0] != "_"}

    def to_frame(self) -> "pd.DataFrame":
        """The result as a pandas DataFrame, in SI."""
        import pandas as pd

        data = self._data()
        return pd.DataFrame(dict(data) if isinstance(data, Mapping) else data)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({textwrap.shorten(self._headline(), 200, placeholder=' ...')})"

    def _repr_html_(self) -> str:
        # The classes keep MathJax from typesetting a name that has dollar signs.
        table = self.to_frame().to_html(index=False, max_rows=_SHOWN_ROWS, border=0, float_format="{:.4g}".format)
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{html.escape(repr(self))}</p>{table}</div>'


class TimeSeries(Result, dict[str, np.ndarray]):
    """A dict of arrays of one length, the first of which is `time`."""

    def _data(self) -> Mapping[str, Any]:
        return self

    def _headline(self) -> str:
        return f"{len(next(iter(self.values()), ())):,} rows of {', '.join(self)}"
