"""What a reader asks of a column."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Role:
    """What a column is for. `words` are those by which people name it, the surest first.

    A `unit` of "" is not known, so the column must be plain SI. None means that the scale does not matter.
    """

    name: str
    unit: str | None
    words: tuple[str, ...] = ()
    required: bool = True
    text: bool = False  # Its cells go to `Table.texts` as they are. Such a table needs a header.
    blanks: bool = False  # A cell may be empty, and is then NaN or "".
    labels: Mapping[str, int] = field(default_factory=dict)  # Words that stand for numbers, in lower case.
    alternative: str = ""  # What the user may choose in its place.

    @property
    def way_out(self) -> str:
        """The end of a message about its column."""
        if self.alternative:
            return f", or {self.alternative}"
        return "" if self.required else f", or do without by --column {self.name}=none"
