"""pycosim study"""

import pkgutil
from dataclasses import dataclass
from pathlib import Path

from pycosim.errors import InputError, check_known
from pycosim.errors.arguments import checked
from pycosim.report.page import Section, write_page
from pycosim.report.provenance import code_version, provenance
from pycosim.storage.formats import PathLike
from pycosim.storage.outputs import claim_folder
from pycosim.tables.results import Result

#: Each study's module and function, and its title.
STUDIES = {
    "air-spring": ("air_spring.run", "Air-spring surrogates"),
    "residual-rl": ("residual_rl.run", "Residual reinforcement learning"),
    "ppo": ("ppo.run", "Suspension control with PPO"),
    "air-ride": ("air_ride.run", "A learnt controller against the best LQG"),
    "semi-active": ("semi_active.run", "A learnt controller against the classical semi-active laws"),
    "full-semi-active": ("semi_active.run_on_the_full_car", "A learnt controller on the whole car"),
}
_MARKER, _REPORT = "study.txt", "report.html"


@dataclass(frozen=True)
class Study(Result):
    """The tables and charts of a study, and the path of the report that shows them."""

    sections: list[Section]
    report: Path

    def _data(self) -> list[dict[str, str]]:
        """A row for each cell of each table, as the report prints it."""
        return [
            {"table": section.title, "row": label, "column": heading, "value": cell}
            for section in self.sections
            for label, *cells in section.table[1:]
            for heading, cell in zip(section.table[0][1:], cells, strict=True)
        ]

    def _headline(self) -> str:
        return f"{len(self.sections)} sections in '{self.report}'"


@checked
def study(name: str, out: PathLike | None = None, *, quick: bool = False, scheduler: str | None = None) -> Study:
    """Make the results of one of the manual's studies again.

    A study that was interrupted goes on from the trials that it had finished.
    """
    check_known("study", name, STUDIES)
    label = name + "-quick" * quick
    folder, (function, title) = Path(out or Path("runs") / label), STUDIES[name]
    with claim_folder(folder, "study") as claimed:
        if claimed.holds(_MARKER) and (folder / _MARKER).read_bytes() != label.encode():
            raise InputError(f"'{folder}' holds another study. Choose a new folder for --out.")
        claimed.check_free([_REPORT])
        with claimed.adding() as draft:
            (draft / _MARKER).write_text(label)
        sections = pkgutil.resolve_name(f"pycosim.papers.{function}")(folder, quick, scheduler)
        summary = f"Our figures are all simulated, by pycosim {code_version()}. Any marked printed are a paper's."
        warnings = ["This is the quick size, which only shows that the study runs."] if quick else []
        with claimed.adding() as draft:
            write_page(draft / _REPORT, title, summary, sections, warnings, provenance())
    return Study(sections, folder / _REPORT)
