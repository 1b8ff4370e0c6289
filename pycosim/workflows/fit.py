"""pycosim fit"""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pycosim.errors import InputError, check_range
from pycosim.errors.arguments import checked
from pycosim.report.page import Card, Section, write_page
from pycosim.report.provenance import provenance
from pycosim.report.surrogate import run_section
from pycosim.rigs.logs import Reading, read_logs
from pycosim.rigs.response import Score, respond
from pycosim.storage.formats import PathLike, TableLike
from pycosim.storage.outputs import output_folder
from pycosim.surrogates.catalogue import fit_model
from pycosim.surrogates.record import modelica_record
from pycosim.surrogates.settings import Settings
from pycosim.tables.results import Result
from pycosim.tables.units import Quantity
from pycosim.vehicles.parts.fitted import (
    RECORD_FILE,
    UNITS,
    Calibrated,
    Surrogate,
)

MAX_FILES = 1000
_POOR = 0.9

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fit(Result):
    """The spring, and its scores by run: on the runs that it was fitted to, and on those that it never saw."""

    spring: Surrogate | Calibrated
    fitted: Mapping[str, Score]
    unseen: Mapping[str, Score]

    def _data(self) -> list[dict[str, Any]]:
        groups = {"test": self.unseen, "fit": self.fitted}
        return [{"run": name, "use": use, **vars(score)} for use in groups for name, score in groups[use].items()]

    def _headline(self) -> str:
        scores = self.unseen or self.fitted
        worst = f"lowest R2 {min(score.r2 for score in scores.values()):.4f}"
        return f"{self.spring.model}, {worst} on {len(scores)} {'test' if self.unseen else 'fitted'} runs"

    def table(self) -> list[list[str]]:
        """The errors on each run, as rows of text under a header."""
        rows = [["Run", "Used to", "RMS error [N]", "R²", "Loop area error", "Pressure R²"]]
        for use, scores in (("test", self.unseen), ("fit", self.fitted)):
            for name, s in scores.items():
                pressure = "" if s.pressure_r2 is None else f"{s.pressure_r2:.5f}"
                rows.append([name, use, f"{s.rms:.3g}", f"{s.r2:.5f}", f"{s.loop_error:+.1%}", pressure])
        return rows

    def values(self) -> list[list[str]]:
        """The coefficients worth reading, if the model has any."""
        spring = self.spring
        if not isinstance(spring, Calibrated):
            rows = [[term, f"{value:.5g}"] for term, value in spring.details.items()]
            return [["Term", "Coefficient, in SI"], *rows] if rows else []
        rows = [["Parameter", "Value", "Unit", "Two standard deviations"]]
        for name, value in spring.details.items():
            spread = "not determined" if name in spring.undetermined else f"{spring.uncertainties[name]:.2%}"
            rows.append([name, f"{value:.5g}", spring.fmu.variables[name].unit, spread])
        return rows

    def warnings(self) -> list[str]:
        found = []
        if poor := [name for name, score in {**self.unseen, **self.fitted}.items() if not score.r2 >= _POOR]:
            found.append(f"R² is below {_POOR} on {len(poor)} of the runs, such as {poor[0]}. Look at their loops.")
        for name, share in self.spring.conventions.get("unused", {}).items():
            found.append(
                f"The column '{name}' explains {min(share, 1):.1%} of the force's variance, and the model has no input "
                "for it. Fit only logs in which it has the value that matters to you."
            )
        if isinstance(self.spring, Calibrated) and self.spring.undetermined:
            found.append(f"The logs do not determine {', '.join(self.spring.undetermined)}. Do not rely on these.")
        return found


@checked
def fit(
    files: TableLike | Sequence[TableLike],
    model: str = "dynamic",
    out: PathLike | None = None,
    test: TableLike | Sequence[TableLike] = (),
    *,
    sheet: TableLike | None = None,
    conditions: Mapping[str, Quantity] = {},
    columns: Mapping[str, str | int] = {},
    units: Mapping[str, str] = {},
    signs: Mapping[str, float | str] = {},
    pressure: str | None = None,
    exponent: float | None = None,
    effort: float = 1.0,
    seed: int = 0,
    overwrite: bool = False,
) -> Fit:
    """Fit a model of a spring or a damper to rig logs. A folder stands for its CSV files.

    The `test` logs are only scored, even if they are among `files` too. `out` gets the surrogate and its report.
    """
    settings = Settings(model.lower(), seed, effort, exponent)
    held, listed = _listed(test, sheet), _listed(files, sheet)
    used = [source for place, source in listed.items() if place not in held]
    if not used:
        raise InputError("No log is left to fit. Give at least one that is not a --test file.")
    check_range("The number of logs", len(used) + len(held), 1, MAX_FILES)
    with output_folder(out, "fit", overwrite, [*used, *held.values(), sheet]) as draft:
        reading = Reading(sheet, conditions, columns, units, signs, pressure)
        logs, conventions = read_logs(used, reading)
        tests = read_logs(list(held.values()), reading, conventions, label="test")[0]
        spring = fit_model(logs, settings, conventions)
        # The same name may be in both sets, from two folders.
        responses = [{one.name: (one, respond(spring, one)) for one in group} for group in (logs, tests)]
        result = Fit(spring, *({name: Score.of(*pair) for name, pair in group.items()} for group in responses))
        for warning in result.warnings():
            log.warning("%s", warning)
        if draft:
            plotted = {f"{name} (test)": pair for name, pair in responses[1].items()} | responses[0]
            _save(
                result, run_section({name: (one.columns, own) for name, (one, own) in plotted.items()}), draft, settings
            )
    return result


def _listed(given: Any, sheet: TableLike | None) -> dict[object, TableLike]:
    """Each log once. A file is known by its real place."""
    logs: dict[object, TableLike] = {}
    for source in [given] if isinstance(given, str | os.PathLike) or hasattr(given, "items") else given:
        if isinstance(source, str | os.PathLike):
            path = Path(source)
            logs |= {
                file.resolve(): file for file in (sorted(path.glob("*.[cC][sS][vV]")) if path.is_dir() else [path])
            }
        else:
            logs[id(source)] = source
    if isinstance(sheet, str | os.PathLike):
        logs.pop(Path(sheet).resolve(), None)
    return logs


def _save(result: Fit, plots: Section, folder: Path, settings: Settings) -> None:
    spring = result.spring
    spans = {f"{name} [{UNITS[name]}]": spring.ranges[name] for name in spring.used} | {"load [N]": spring.loads}
    if command := spring.conventions.get("command"):
        label = f"command [{command['unit'] or 1}], softest at {command['soft']:.3g}"
        spans = {name: span for name, span in spans.items() if not name.startswith("valve")}
        spans[label] = sorted([command["soft"], command["hard"]])
    ranges = [[name, *(f"{end:.6g}" for end in span)] for name, span in spans.items()]
    scores, use = (result.unseen, "test") if result.unseen else (result.fitted, "fitted")
    worst = {
        "Lowest R²": (min(scores, key=lambda run: scores[run].r2), "{0.r2:.4f}"),
        "Largest RMS error": (max(scores, key=lambda run: scores[run].rms), "{0.rms:.3g} N"),
        "Largest error of a loop's area": (
            max(scores, key=lambda run: abs(scores[run].loop_error)),
            "{0.loop_error:+.1%}",
        ),
    }
    cards = [Card(label, form.format(scores[run]), f"on the {use} run {run}") for label, (run, form) in worst.items()]
    sections = [
        Section(
            "Errors", "R² is about each run's own mean, so the static load does not count.", result.table(), cards=cards
        ),
        *([Section("Fitted values", table=result.values())] if result.values() else []),
        Section("Range of the logs", table=[["Input", "Least", "Greatest"], *ranges]),
        plots,
    ]
    summary = f"Runs fitted: {len(result.fitted)}. Runs that it never saw: {len(result.unseen)}."
    spring.save(folder)
    if isinstance(spring, Calibrated):
        (folder / RECORD_FILE).write_text(modelica_record(spring), encoding="utf-8")
    fmu, values = (spring.fmu, spring.details) if isinstance(spring, Calibrated) else (None, {})
    made = provenance(fmu, values, **vars(settings))
    write_page(folder / "report.html", f"Surrogate: {spring.model}", summary, sections, result.warnings(), made)
