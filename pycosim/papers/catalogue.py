"""pycosim study"""

import importlib
from dataclasses import dataclass
from pathlib import Path

from pycosim.errors import InputError, check_known
from pycosim.report.page import Section, write_page
from pycosim.storage.formats import PathLike
from pycosim.storage.outputs import staged

#: Each study's module, and its title.
STUDIES = {
    "air-spring": ("air_spring", "Air-spring surrogates"),
    "residual-rl": ("residual_rl", "Residual reinforcement learning"),
    "ppo": ("ppo", "Suspension control with PPO"),
    "air-ride": ("air_ride", "A learnt controller against the best LQG"),
}
_MARKER = "study.txt"


@dataclass(frozen=True)
class Study:
    sections: list[Section]
    report: Path


def study(name: str, out: PathLike | None = None, *, quick: bool = False, scheduler: str | None = None) -> Study:
    """Regenerate a paper's results. A study that was interrupted goes on from the trials that it had finished."""
    check_known("study", name, STUDIES)
    label = name + "-quick" * quick
    folder, (module, title) = Path(out or Path("runs") / label), STUDIES[name]
    marker = folder / _MARKER
    if folder.exists() and any(folder.iterdir()) and not (marker.is_file() and marker.read_text() == label):
        raise InputError(f"'{folder}' exists and holds other things. Choose a new folder for --out.")
    with staged(marker) as draft:
        draft.write_text(label)
    sections = importlib.import_module(f"pycosim.papers.{module}").run(folder, quick, scheduler)
    warnings = ["This is the quick size, which only shows that the study runs."] if quick else []
    with staged(folder / "report.html") as draft:
        write_page(draft, title, "Our figures are all simulated. Printed ones are the paper's.", sections, warnings)
    return Study(sections, folder / "report.html")
