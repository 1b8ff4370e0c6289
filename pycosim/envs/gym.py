"""Gymnasium's two interfaces, over `Episodes`."""

import copy
import inspect
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import CloudpickleWrapper, batch_space

from pycosim.control.objective import Signals
from pycosim.envs.episodes import Episodes
from pycosim.envs.snapshots import MakeEpisodes, Snapshot, Snapshots
from pycosim.errors import InputError, check_known

Step = tuple[np.ndarray, Any, Any, Any, dict[str, Any]]
_RENDER_MODES = ["rgb_array"]
_FLOATS = np.dtype(np.float32), np.dtype(np.float64)


def _spaces(episodes: Episodes) -> tuple[Box, Box]:
    largest = float(np.finfo(np.float32).max)
    return Box(-largest, largest, (len(episodes.task.observations),)), Box(-1, 1, (len(episodes.task.actions),))


def _take(episodes: Episodes, actions: Any) -> None:
    """An axis of length one may be left out. No other shape is taken, since it would hand actions to the wrong envs."""
    target = episodes.actions
    wanted = target.shape
    try:
        given = np.asarray(actions)
        is_numeric = given.dtype.kind in "fiub"
        if is_numeric and given.shape in (wanted, wanted[episodes.size == 1 :], target.squeeze().shape):
            target[...] = given.reshape(wanted)
            return
        found = f"has shape {given.shape}" if is_numeric else "does not hold numbers"
    except ValueError:
        found = "has rows of different lengths"
    raise InputError(
        f"The action {found}, and must have shape {wanted[1:] if episodes.size == 1 else wanted}: for each env, a "
        f"number for each of {', '.join(episodes.task.actions)}."
    )


def limit_given_to_make() -> int | None:
    """The `max_episode_steps` of the `gymnasium.make` that is calling, which tells only its wrapper of it."""
    frame = inspect.currentframe()
    while frame and frame.f_code is not gymnasium.make.__code__:
        frame = frame.f_back
    if frame is None:
        return None
    return frame.f_locals["max_episode_steps"] or frame.f_locals["env_spec"].max_episode_steps


def _checked_mode(render_mode: str | None) -> str | None:
    if render_mode not in (None, *_RENDER_MODES):
        raise InputError(f"render_mode is {render_mode!r}, but must be 'rgb_array'. pycosim ride plots a whole ride.")
    return render_mode


def _bars(observations: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """A picture with a bar from the middle for each observation, in blue, and then for each action, in orange."""
    lengths = np.r_[observations / 4, actions][:, None]
    across = np.linspace(-1, 1, 256)
    covered = (np.minimum(lengths, 0) <= across) & (across <= np.maximum(lengths, 0))
    colours = np.repeat([[31, 119, 180], [255, 127, 14]], [len(observations), len(actions)], axis=0)
    picture = np.where(covered[..., None], colours[:, None], 255).astype(np.uint8).repeat(16, axis=0)
    picture[::16], picture[:, 127:129] = 255, 0
    return picture


class _Restorable:
    """A copy of an env is a new one with the same settings, brought to the same point."""

    _OWN: ClassVar[tuple[str, ...]] = ("episodes", "_make", "_snapshots", "_observation")

    def _open(self, make: MakeEpisodes, size: int) -> None:
        self.episodes, self._make = make(size), make
        self._snapshots, self._observation = Snapshots(self.episodes, make), self.episodes.observations[0]

    def snapshot(self) -> Snapshot:
        """The episode as it stands, with its road, its sensors' noise and the draws of later episodes."""
        return self._snapshots.take()

    def __getstate__(self) -> Any:
        others = {name: value for name, value in vars(self).items() if name not in self._OWN}
        state = self._make, self.episodes.size, self.snapshot() if self.episodes.is_ready else None, others
        # Plain pickle would refuse the lambdas that rewards and blocks usually are.
        return CloudpickleWrapper(lambda: state)

    def __setstate__(self, state: Any) -> None:
        make, size, snapshot, others = state()
        self._open(make, size)
        if snapshot:
            self._snapshots.restore(snapshot)
        vars(self).update(others)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        *shared, others = self.__getstate__()()
        twin.__setstate__(lambda: (*shared, copy.deepcopy(others, memo)))
        return twin

    def __copy__(self) -> Self:
        return copy.deepcopy(self)


class SingleEnv(_Restorable, gymnasium.Env[np.ndarray, np.ndarray]):
    """The batch of one. A failure inside the FMU ends the episode, and `info["failure"]` says why."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": _RENDER_MODES}  # type: ignore[misc]

    def __init__(self, make: MakeEpisodes, render_mode: str | None = None) -> None:
        self._open(make, 1)
        episodes, self.render_mode = self.episodes, _checked_mode(render_mode)
        vars(self)["metadata"] = self.metadata | {"render_fps": 1 / episodes.task.period}
        self.observation_space, self.action_space = _spaces(episodes)
        self._shape = episodes.actions[0].shape

    @property
    def signals(self) -> Mapping[str, float]:
        """The true value of every signal now, in SI."""
        return {name: float(values[0]) for name, values in self.episodes.signals.items()}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.episodes.reset(np.array([0]), [self.np_random])
        return self._observation.copy(), {}

    def step(self, action: Any) -> Step:
        episodes = self.episodes
        # The usual case is spelt out, since a call costs a twentieth of the step.
        if type(action) is not np.ndarray or action.shape != self._shape or action.dtype not in _FLOATS:
            _take(episodes, action)
            action = None
        if not episodes.step(action):
            return self._observation.copy(), episodes.rewards.item(), False, False, {}
        info = {"failure": episodes.failures[0]} if episodes.failures else {}
        return (
            self._observation.copy(),
            episodes.rewards.item(),
            episodes.terminated.item(),
            episodes.truncated.item(),
            info,
        )

    def snapshot(self) -> Snapshot:
        """The episode as it stands, with its road, its sensors' noise and the draws of later episodes."""
        return self._snapshots.take(self.np_random.bit_generator.state)

    def restore(self, snapshot: Snapshot) -> np.ndarray:
        """Go back to a snapshot, which may be of another env with the same settings. Returns the observation there."""
        if randoms := self._snapshots.restore(snapshot):
            self.np_random = randoms[0]
        if snapshot._own_random:
            self.np_random.bit_generator.state = snapshot._own_random
        return self._observation.copy()

    def render(self) -> Any:
        return _bars(self._observation, self.episodes.actions[0]) if self.render_mode else None

    def close(self) -> None:
        self.episodes.close()


class VectorEnv(_Restorable, gymnasium.vector.VectorEnv):
    """Env i of a reset with seed s plays the same episodes as a single env with seed s + i."""

    metadata: ClassVar[dict[str, Any]] = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": _RENDER_MODES}  # type: ignore[misc]

    def __init__(
        self,
        make: MakeEpisodes,
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
    ) -> None:
        if isinstance(autoreset_mode, str):
            modes = {label: mode for mode in AutoresetMode for label in (mode.value, mode.name, mode.name.lower())}
            check_known("autoreset mode", autoreset_mode, modes)
            autoreset_mode = modes[autoreset_mode]
        self._open(make, num_envs)
        episodes, self.num_envs, self.autoreset_mode = self.episodes, self.episodes.size, autoreset_mode
        vars(self)["metadata"] = self.metadata | {
            "autoreset_mode": autoreset_mode,
            "render_fps": 1 / episodes.task.period,
        }
        self.render_mode = _checked_mode(render_mode)
        self.single_observation_space, self.single_action_space = _spaces(episodes)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._randoms = [np.random.default_rng() for _ in range(self.num_envs)]
        self._waiting = np.zeros(0, int)  # The envs that are over, and not yet reset.

    @property
    def signals(self) -> Signals:
        """The true value of every signal now, in SI."""
        return self.episodes.signals

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        seeds = [None if seed is None else int(seed) + i for i in range(self.num_envs)] if np.ndim(seed) == 0 else seed
        if len(seeds) != self.num_envs:
            raise InputError(f"There are {len(seeds)} seeds for {self.num_envs} envs. Give one, or one each.")
        super().reset(seed=seeds[0])
        lanes = np.flatnonzero((options or {}).get("reset_mask", np.ones(self.num_envs)))
        for lane in lanes:
            if seeds[lane] is not None:
                self._randoms[lane] = seeding.np_random(seeds[lane])[0]
        self._restart(lanes)
        return self.episodes.observations.copy(), {}

    def step(self, actions: Any) -> Step:
        episodes, info = self.episodes, dict[str, Any]()
        if len(self._waiting) and self.autoreset_mode is AutoresetMode.DISABLED:
            raise InputError(f"Env {self._waiting[0]} is over. Reset it with options={{'reset_mask': ...}} first.")
        _take(episodes, actions)
        if len(self._waiting):
            episodes.pause(self._waiting)
        any_over = episodes.step()
        if len(self._waiting):
            self._restart(self._waiting)
        results = episodes.rewards.copy(), episodes.terminated.copy(), episodes.truncated.copy()
        if any_over:
            over = episodes.terminated | episodes.truncated
            self._waiting = np.flatnonzero(over)
            for lane in filter(over.__getitem__, episodes.failures):
                self._add_info(info, {"failure": episodes.failures[lane]}, lane)
            if self.autoreset_mode is AutoresetMode.SAME_STEP:
                final = np.full(self.num_envs, None)
                for lane in self._waiting.tolist():
                    final[lane] = episodes.observations[lane].copy()
                info |= {"final_obs": final, "_final_obs": over, "final_info": dict(info), "_final_info": over}
                self._restart(self._waiting)
        return episodes.observations.copy(), *results, info

    def restore(self, snapshot: Snapshot) -> np.ndarray:
        """Go back to a snapshot of as many envs, or put every env at that of one. Returns the observations there."""
        for lane, random in self._snapshots.restore(snapshot).items():
            self._randoms[lane] = random
        self._waiting = np.flatnonzero(self.episodes.terminated | self.episodes.truncated)
        return self.episodes.observations.copy()

    def render(self) -> Any:
        return tuple(map(_bars, self.episodes.observations, self.episodes.actions)) if self.render_mode else None

    def close_extras(self, **_: Any) -> None:
        self.episodes.close()

    def _restart(self, lanes: np.ndarray) -> None:
        self.episodes.reset(lanes, [self._randoms[lane] for lane in lanes])
        self._waiting = np.setdiff1d(self._waiting, lanes, assume_unique=True)
