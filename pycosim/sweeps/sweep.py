"""pycosim sweep"""

import hashlib
import json
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.errors import InputError
from pycosim.errors.arguments import checked
from pycosim.learning.run_record import RunRecord
from pycosim.report.figures import number
from pycosim.report.provenance import of_parts, provenance
from pycosim.storage.formats import PathLike, read_versioned
from pycosim.storage.outputs import OutputFolder, claim_folder
from pycosim.sweeps.packing import Packer
from pycosim.sweeps.plan import Point, SweepPlan, shown
from pycosim.sweeps.runner import TrialResult, run_trials
from pycosim.sweeps.trial import RIDE_FILE, check_ranking, figure_names, run_trial
from pycosim.tables.results import Result
from pycosim.tables.writer import write_rows

_RECORD, _TABLE, _REPORT = "sweep.json", "results.csv", "report.html"
_FORMAT = 1
_HEADLINES = ("cost", "ratio_to_passive", "ratio_to_prior", "ratio_to_lqr", "aw", "rms.travel", "rms.tireDeflection")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trial:
    point: Point
    seed: int
    outcome: TrialResult


@dataclass(frozen=True)
class SweepResult(Result):
    """A finished sweep: its folder, and the settings and the outcome of each trial."""

    folder: Path
    plan: SweepPlan
    trials: Sequence[Trial]

    @property
    def failures(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.outcome.error]

    @property
    def warnings(self) -> list[str]:
        warned = [trial.outcome.warnings[0] for trial in self.trials if trial.outcome.warnings]
        return [f"{len(warned)} of {len(self.trials)} trials have warnings. The first: {warned[0]}"] if warned else []

    @property
    def best(self) -> Point:
        """The settings with the lowest mean over the seeds."""
        return self._ranked()[0][0].point

    def rows(self) -> list[dict[str, Any]]:
        """One for each trial, as in results.csv."""
        found = (name for trial in self.trials for name in trial.outcome.result)
        figures = dict.fromkeys([*figure_names(self.plan), *found, self.plan.rank_by])
        return [
            {**trial.point, "seed": trial.seed}
            | {name: trial.outcome.result.get(name) for name in figures}
            | {
                "warnings": " ".join(trial.outcome.warnings),
                "error": trial.outcome.error,
                "folder": "" if trial.outcome.error else trial.outcome.folder.name,
            }
            for trial in self.trials
        ]

    def table(self) -> list[list[str]]:
        """One row for each point, the best first, with the mean and the standard deviation over the seeds."""
        found = {name for trial in self.trials for name in trial.outcome.result}
        wanted = (self.plan.rank_by, *_HEADLINES, *(f"ride.{name}" for name in _HEADLINES))
        figures = [name for name in dict.fromkeys(wanted) if name in found]
        rows = [
            [
                *map(shown, trials[0].point.values()),
                *(_spread(_values(trials, name)) for name in figures),
                f"{sum(not trial.outcome.error for trial in trials)} of {len(trials)}",
            ]
            for trials in self._ranked()
        ]
        return [[*self.plan.varied, *figures, "seeds"], *rows]

    def _data(self) -> list[dict[str, Any]]:
        return self.rows()

    def _headline(self) -> str:
        best = f", best {shown(self.best)}" if self.best and len(self.failures) < len(self.trials) else ""
        return f"{len(self.trials)} trials in '{self.folder}', {len(self.failures)} failed{best}"

    def _ranked(self) -> list[Sequence[Trial]]:
        def rank(trials: Sequence[Trial]) -> tuple[int, float]:
            # A point must not win because its bad seeds failed.
            values = _values(trials, self.plan.rank_by)
            return -len(values), float(np.nan_to_num(np.mean(values or [math.inf]), nan=math.inf))

        seeds = len(self.plan.seeds)
        return sorted((self.trials[k : k + seeds] for k in range(0, len(self.trials), seeds)), key=rank)


@checked
def sweep(
    file: PathLike,
    out: PathLike | None = None,
    *,
    scheduler: str | None = None,
    workers: int | None = None,
    overwrite: bool = False,
) -> SweepResult:
    """Run the trials of a TOML file that `out` lacks, and write one table and one report there.

    `out` is `runs/` and the file's name by default. `scheduler` is the address of a Dask cluster.
    """
    from pycosim.sweeps.report import write_report

    plan = SweepPlan.load(file)
    if scheduler and workers:
        raise InputError("--workers counts local processes. On a cluster, start as many Dask workers as you want.")
    folder, packer = Path("runs", plan.path.stem) if out is None else Path(out), Packer(plan)
    places, trials = {}, {}
    for label, point in plan.points.items():
        settings = packer.settings(point)
        for seed in plan.seeds:
            name = f"{label}, seed={seed}".removeprefix(", ")
            places[name], trials[name] = (point, seed), settings | {"seed": seed}
    check_ranking(plan, trials.values())
    digests = {name: _digest(plan, *place) for name, place in places.items()}
    with claim_folder(folder, "sweep", [file]) as claimed:
        _check_none_lost(claimed, set(digests.values()), overwrite)
        log.info("Keeping the trials in %s", folder)
        outcomes = run_trials(run_trial, trials, folder / "trials", scheduler, workers, plan.timeout)
        result = SweepResult(folder, plan, [Trial(*places[name], outcome) for name, outcome in outcomes.items()])
        rows = [{k: shown(v) if isinstance(v, list | dict) else v for k, v in row.items()} for row in result.rows()]
        made = provenance(seed=plan.seeds, **of_parts(_first_records(result)))
        with claimed.adding() as draft:
            write_rows(draft / _TABLE, rows)
            write_report(draft / _REPORT, plan, rows, result.table(), result.warnings, made)
            _record(draft, [digests[name] for name, outcome in outcomes.items() if not outcome.error], provenance=made)
    for warning in result.warnings:
        log.warning("%s", warning)
    return result


def _first_records(result: SweepResult) -> dict[str, Any]:
    """What made the first trial that finished. Each trial's folder has its own."""
    records = {}
    for folder in [trial.outcome.folder for trial in result.trials if not trial.outcome.error][:1]:
        if result.plan.recipe is not None:
            records["first training"] = RunRecord.load(folder).provenance
        if result.plan.ride is not None:
            (ride,) = json.loads((folder / RIDE_FILE).read_bytes()).values()
            records["first ride"] = ride["provenance"]
    return records


def _digest(plan: SweepPlan, point: Point, seed: int) -> str:
    """What the sweep file says of a trial."""
    text = json.dumps([plan.recipe, plan.settings, plan.ride, point, seed], sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _check_none_lost(folder: OutputFolder, digests: set[str], overwrite: bool) -> None:
    """A sweep may grow in its folder, but its table loses rows only if the user asks."""
    folder.check_free((_RECORD, _TABLE, _REPORT))
    if not folder.holds(_RECORD):
        with folder.adding() as draft:
            _record(draft, [])
    elif not overwrite:
        listed = read_versioned(folder.path / _RECORD, _FORMAT, {"trials": list[str]})["trials"]
        if lost := set(listed) - digests:
            raise InputError(
                f"The table in '{folder.path}' has {len(lost)} trials that this sweep lacks. Choose another --out, or "
                "pass --overwrite to replace the table and the report. The trials' folders stay either way."
            )


def _record(folder: Path, digests: Sequence[str], **more: Any) -> None:
    (folder / _RECORD).write_text(json.dumps({"format": _FORMAT, "trials": digests, **more}))


def _values(trials: Sequence[Trial], figure: str) -> list[float]:
    return [trial.outcome.result[figure] for trial in trials if figure in trial.outcome.result]


def _spread(values: Sequence[float]) -> str:
    mean = float(np.mean(values)) if values else math.nan
    if len(values) > 1 and mean and math.isfinite(mean):
        return f"{number(mean)}\N{NO-BREAK SPACE}±{np.std(values, ddof=1) / abs(mean):.1%}"
    return number(mean) if values else ""
