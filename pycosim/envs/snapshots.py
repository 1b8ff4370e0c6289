"""Envs in mid-episode, put aside and brought back.

An episode is first begun again from the generator that drew it, which gives its road and its parameters. Then the
arrays are overwritten, and any FMU that holds a state loads the one it saved. Where that cannot be done, the actions
are played again.
"""

import contextlib
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from pycosim.envs.episodes import Episodes
from pycosim.envs.history import ActionLog, Start, drawn
from pycosim.errors import InputError, SimulationError
from pycosim.fmi.saved_states import load_state, offers_saved_states, save_state

Method = Literal["memory", "saved states", "replay"]
#: Makes this many envs with the same settings.
MakeEpisodes = Callable[[int], Episodes]

_TRIAL_STEPS, _TRIAL_STOPS = 1000, 8


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """One env or several in mid-episode, as `snapshot()` found them. It never changes, and can be pickled.

    Its length is the number of envs. Index it as you would an array, to choose or repeat some of them. `method` says
    how it is restored: from "memory", from the FMU's "saved states", or by a "replay" of its actions.
    """

    method: Method
    _settings: tuple[Any, ...]
    _starts: Sequence[Start]
    _steps: np.ndarray
    _arrays: Sequence[np.ndarray]
    _saved: Sequence[Sequence[bytes]]
    _actions: np.ndarray
    _own_random: Any = None  # The state of a single env's `np_random`, from which a wrapper may have drawn.

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, envs: Any) -> "Snapshot":
        lanes = np.atleast_1d(np.arange(len(self))[envs])
        return replace(
            self,
            _starts=[self._starts[lane] for lane in lanes],
            _steps=self._steps[lanes],
            _arrays=[array[lanes] for array in self._arrays],
            _saved=[self._saved[lane] for lane in lanes] if self._saved else (),
            _actions=self._actions[lanes],
        )

    def __repr__(self) -> str:
        return f"Snapshot(envs={len(self)}, method={self.method!r})"


class Snapshots:
    """Takes and restores those of one set of episodes."""

    def __init__(self, episodes: Episodes, make: MakeEpisodes) -> None:
        self._episodes, self._make, self._log = episodes, make, ActionLog(episodes.actions)
        if not _is_reachable(episodes) or episodes.batch.engine.live_instances(0):
            episodes.log = self._log

    def take(self, own_random: Any = None) -> Snapshot:
        episodes, batch = self._episodes, self._episodes.batch
        if not episodes.is_ready:
            raise InputError("A snapshot needs a running env. Reset it first, and do not close it.")
        starts: list[Any] = episodes.starts.copy()
        for lane, start in enumerate(starts):
            start.drawn = start.drawn or self._drawn(lane)
        saved = []
        if self._method == "saved states":
            # An env that has stopped is only ever reset, and its FMU may take no more calls.
            holders = [[] if batch.status[k] else batch.engine.live_instances(k) or [] for k in range(batch.size)]
            saved = [[save_state(*instance) for instance in instances] for instances in holders]
        actions = self._log.latest(int(episodes.steps.max()) if self._method == "replay" else 0)
        arrays = [array.copy() for array in self._memory]
        return Snapshot(self._method, self._settings, starts, episodes.steps.copy(), arrays, saved, actions, own_random)

    def restore(self, snapshot: Snapshot) -> dict[int, np.random.Generator]:
        """Give the generators of the lanes that had to begin their episode again."""
        episodes, batch = self._episodes, self._episodes.batch
        self._check(snapshot)
        self._method = snapshot.method
        if len(snapshot) != batch.size and snapshot.method != "memory":
            snapshot = snapshot[np.zeros(batch.size, int)]
        starts = list(snapshot._starts) * (batch.size // len(snapshot))
        try:
            if snapshot.method == "replay":
                randoms = self._replay(snapshot)
            else:
                stopped = batch.status.tolist()
                lanes = [k for k, start in enumerate(starts) if start is not episodes.starts[k] or stopped[k]]
                randoms = self._begin(lanes, starts)
        except BaseException:
            episodes.abandon()
            raise
        for lane, states in enumerate(snapshot._saved):
            for instance, state in zip(batch.engine.live_instances(lane) or [], states, strict=False):
                load_state(*instance, state)
        for array, kept in zip(self._memory, snapshot._arrays, strict=True):
            array[...] = kept
        episodes.failures = {}
        return randoms

    def _check(self, snapshot: Snapshot) -> None:
        size = self._episodes.size
        if not isinstance(snapshot, Snapshot):
            raise InputError(f"restore takes what snapshot() returns, and this is a {type(snapshot).__name__}.")
        if len(snapshot) not in (1, size):
            raise InputError(
                f"The snapshot holds {len(snapshot)} envs, and there are {size} to restore. Choose one, as in "
                f"snapshot[0], or a list of {size}."
            )
        for what, theirs, ours in zip(_SETTINGS, snapshot._settings, self._settings, strict=True):
            if theirs != ours:
                raise InputError(_MISMATCH.format(what))

    def _begin(self, lanes: list[int], starts: Sequence[Start]) -> dict[int, np.random.Generator]:
        randoms = {lane: starts[lane].generator() for lane in lanes}
        if lanes:
            self._episodes.reset(np.array(lanes), list(randoms.values()))
        for lane in lanes:
            if self._drawn(lane) != starts[lane].drawn:
                raise InputError(_MISMATCH.format("roads, speeds or parameters") + " This env now needs a reset.")
            self._episodes.starts[lane] = starts[lane]
        return randoms

    def _replay(self, snapshot: Snapshot) -> dict[int, np.random.Generator]:
        """Each lane joins when it has just enough steps left, so that all end together."""
        episodes, longest, randoms = self._episodes, int(snapshot._steps.max()), dict[int, np.random.Generator]()
        joins = {left: np.flatnonzero(snapshot._steps == left).tolist() for left in set(snapshot._steps.tolist())}
        episodes.pause(np.arange(episodes.size))
        for left in range(longest, -1, -1):
            if left in joins:
                randoms |= self._begin(joins[left], snapshot._starts)
            if left:
                episodes.actions[:] = snapshot._actions[:, -left]
                episodes.step()
        if not np.allclose(episodes.batch.outputs, snapshot._arrays[0], rtol=1e-9, atol=1e-12, equal_nan=True):
            raise SimulationError(
                f"{episodes.batch.fmu.name} took another course when its actions were played again, so it cannot be "
                "restored. Look in it, its blocks and its prior for unseeded random numbers, or for something that "
                "is kept from one episode to the next."
            )
        return randoms

    def _drawn(self, lane: int) -> bytes:
        task = self._episodes.task
        return drawn(self._episodes.batch, lane, task.period * task.steps)

    @functools.cached_property
    def _memory(self) -> list[np.ndarray]:
        batch = self._episodes.batch
        return [array for array in (batch.outputs, *batch.engine.lane_memory(), *self._episodes.memory) if array.size]

    @functools.cached_property
    def _settings(self) -> tuple[Any, ...]:
        episodes, batch, task = self._episodes, self._episodes.batch, self._episodes.task
        return (
            batch.fmu.checksum,
            (task.period, task.steps),
            dict(task.actions),
            (list(task.observations.items()), episodes.sensors.by_signal),
            (batch.parameter_column, batch.input_column, batch.column),
            (type(batch.engine).__name__, _is_reachable(episodes), [array.shape[1:] for array in self._memory]),
        )

    @functools.cached_property
    def _method(self) -> Method:
        if not _is_reachable(self._episodes):
            return "replay"
        if not (instances := self._episodes.batch.engine.live_instances(0)):
            return "memory"
        is_offered = all(offers_saved_states(library) for library, _ in instances)
        return "saved states" if is_offered and _saved_states_work(self._make) else "replay"


_SETTINGS = ("FMU", "period or duration", "actions", "observations or sensors", "variables", "engine, prior or blocks")
_MISMATCH = "The snapshot is of an env that differs in its {}. Restore it in an env with the same settings."


def _is_reachable(episodes: Episodes) -> bool:
    """A controller that keeps a state of its own says how it is copied, as `Controller` describes."""
    return episodes.batch.engine.live_instances(0) is not None and not hasattr(episodes.prior, "__copy__")


def _saved_states_work(make: MakeEpisodes) -> bool:
    """FMUs that offer saved states often leave something out. So play an episode whole, and then in pieces.

    Each piece starts from a saved state: once in an instance that has run further, and once in a new one.
    """
    with contextlib.closing(make(1)) as twin, contextlib.suppress(SimulationError, InputError):
        snapshots = Snapshots(twin, make)
        snapshots._method = "saved states"
        actions = np.random.default_rng(0).uniform(-1, 1, (min(twin.task.steps, _TRIAL_STEPS), twin.actions.shape[1]))

        def play(first: int, last: int) -> list[bytes]:
            course = []
            for action in actions[first:last]:
                if not twin.batch.status[0]:
                    twin.step(action)
                    course.append(twin.batch.samples.tobytes())
            return course

        def begin() -> None:
            twin.reset(np.array([0]), [np.random.default_rng(0)])

        begin()
        whole = play(0, len(actions))
        length = -(-len(whole) // _TRIAL_STOPS)
        firsts, stops, course = range(0, len(whole), length), {}, []
        begin()
        for first in firsts:
            stops[first] = snapshots.take()
            course += play(first, first + length)
        if course != whole or len(whole) < 2 or not _is_reachable(twin):
            return False
        for is_new, first in [(False, first) for first in reversed(firsts)] + [(True, first) for first in firsts]:
            if is_new:
                begin()
            snapshots.restore(stops[first])
            if play(first, first + 2 * length) != whole[first : first + 2 * length]:
                return False
        return True
    return False
