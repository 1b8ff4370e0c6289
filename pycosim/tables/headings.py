"""A column's heading: its name and its unit."""

import re
import unicodedata
from dataclasses import dataclass

from pycosim.errors import InputError
from pycosim.tables.cells import words_of
from pycosim.tables.units import conversion, looks_like_unit, units_among


@dataclass(frozen=True)
class Heading:
    text: str
    name: str
    unit: str  # At the end of the text.
    below: str  # In the row of units.

    @classmethod
    def parse(cls, text: str, below: str) -> "Heading":
        text = " ".join(unicodedata.normalize("NFKC", text).split())
        if bracketed := re.fullmatch(r"(.+?)[\s_]*[\[({<]\s*(?:in )?([^\d\s].*?)\s*[\])}>]", text):
            return cls(text, bracketed[1], bracketed[2].strip("-"), below)
        # MATLAB and R turn brackets into underscores and points.
        bare = text.rstrip("_.")
        for gap in re.finditer(r"\s+in\s+|_in_|\s*[/,:]\s*|[\s_.-]+|(?<=[a-z])(?=[A-Z][A-Za-z]|[A-Z]$)", bare):
            if gap.start() and looks_like_unit(bare[gap.end() :]):
                return cls(text, bare[: gap.start()], bare[gap.end() :], below)
        return cls(text, text, "", below)

    @property
    def words(self) -> list[str]:
        return words_of(self.name)

    def fits(self, si: str | None, if_unstated: bool) -> bool:
        unit = self.below or self.unit
        return conversion(unit, si or "") is not None if unit else if_unstated

    def unit_for(self, si: str) -> str:
        """The unit that it states for a quantity of this kind. It may be in the midst of the name: Force_kN_1."""
        if factor := re.search(r"(\b[xX]|[\u00d7*]) ?10+\b.*|\b10 ?\^.*", self.text):
            return factor[0].strip("[]() ")
        others = () if looks_like_unit(self.unit) else units_among(self.text)
        named = [unit for unit in (self.unit, *others) if unit and conversion(unit, si)]
        if named and self.below and (other := conversion(self.below, si)) and other != conversion(named[0], si):
            raise InputError(f"the name '{self.text}' and the unit '{self.below}' disagree. Mend one of them")
        return self.below or next(iter(named), self.unit)
