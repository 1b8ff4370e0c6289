"""A controller's score on the episodes of a scenario."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pycosim.control.catalogue import ControllerLike
from pycosim.envs.quarter_car import Scenario
from pycosim.errors import check_count
from pycosim.errors.arguments import checked
from pycosim.tables.results import Result
from pycosim.vehicles.on_road import Seed


@dataclass(frozen=True)
class RideScore(Result):
    """The cost is minus the mean reward. The others are totals over all episodes."""

    cost: float
    bump_stop_hits: int
    time_off_ground: float


@checked
def score(scenario: Scenario, controller: ControllerLike, seeds: Sequence[Seed | int]) -> RideScore:
    """Ride an episode for each seed, with any controller that `ride` takes. If a car fails, the cost is infinite."""
    words = [np.ravel(seed).tolist() for seed in seeds]
    for word in itertools.chain(*words):
        check_count("A seed", word, 0)
    (result,) = scenario.play([scenario.classical(controller)], words, record=True)
    contacts = [] if result.failure else [trace.contact() for trace in result.traces]
    return RideScore(
        result.cost,
        sum(contact.bump_stop_hits or 0 for contact in contacts),
        sum(contact.time_off_ground or 0.0 for contact in contacts),
    )
