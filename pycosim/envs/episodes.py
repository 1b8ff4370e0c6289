"""A task played on a batch. The single env, the vector env and our learners all step this."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pycosim.control.controller import Controller
from pycosim.control.policy import Action
from pycosim.envs.spec import Prepare, Signals, Task
from pycosim.envs.step_kernels import Scoreboard, command, score
from pycosim.errors import InputError, SimulationError, check_known
from pycosim.metrics.trace import quadrature
from pycosim.solver.batch import Batch
from pycosim.solver.workspace import Status
from pycosim.vehicles.sensors import Sensors

_UNLIMITED = Action(0.0, 1.0, -math.inf, math.inf)


class Episodes:
    """Each step reuses `observations`, `rewards`, `terminated`, `truncated` and `failures` for its results."""

    def __init__(self, batch: Batch, task: Task, prepare: Prepare, also_sensed: Sequence[str] = ()) -> None:
        self.batch, self.task, self.size, self._prepare = batch, task, batch.size, prepare
        weights = {} if callable(task.reward) else task.reward
        for name in weights:
            check_known("signal", name, batch.column)
        sensed = (*task.observations, *(task.prior.signals if task.prior else ()), *also_sensed)
        self._sensors = Sensors(batch, task.period, task.noise, task.delay, signals=sensed)
        actions = task.actions.values()
        self._board = board = Scoreboard(
            actions=np.zeros((self.size, len(actions))),
            centres=np.tile(np.array([action.centre for action in actions], float), (self.size, 1)),
            spans=np.array([action.span for action in actions], float),
            lows=np.array([action.low for action in actions], float),
            highs=np.array([action.high for action in actions], float),
            action_columns=np.array([batch.input_column[name] for name in task.actions], np.int64),
            inputs=batch.inputs,
            readings=self._sensors.readings,
            observed_columns=self._columns(task.observations),
            scales=np.array(list(task.observations.values()), float),
            observations=np.zeros((self.size, len(task.observations)), np.float32),
            samples=batch.samples,
            quadrature=quadrature(batch.samples.shape[1] - 1),
            cost_columns=self._columns(weights),
            cost_weights=np.array(list(weights.values()), float),
            rewards=np.zeros(self.size),
            steps=np.zeros(self.size, np.int64),
            step_limit=task.steps,
            truncated=np.zeros(self.size, bool),
            worst=np.zeros(self.size),
        )
        self.actions, self.observations, self.rewards = board.actions, board.observations, board.rewards
        self.terminated, self.truncated = np.zeros(self.size, bool), board.truncated
        self.steps, self.worst = board.steps, board.worst
        self.failures: dict[int, str] = {}
        self._address, self._own_reward = board.address, task.reward if callable(task.reward) else None
        self._resting_inputs = batch.inputs[0].copy()
        held = dict(zip(batch.input_column, self._resting_inputs, strict=True))
        held |= task.prior.held if task.prior else {}
        #: The actions that leave each input where the prior holds it, or else the vehicle itself.
        self.resting_actions = (np.array([held[name] for name in task.actions]) - board.centres[0]) / board.spans
        self._force = list(task.actions).index("force") if "force" in task.actions else None
        self._prior_columns = self._columns(task.prior.signals if task.prior else ())
        self._prior_memory = np.zeros((self.size, task.prior.memory_size if task.prior else 0))
        self._started = False

    @property
    def signals(self) -> Signals:
        """The true value of every signal now, in SI."""
        return _Named(zip(self.batch.column, self.batch.outputs.T.copy(), strict=True))

    def reset(self, lanes: np.ndarray, randoms: Sequence[np.random.Generator]) -> None:
        batch = self.batch
        batch.inputs[lanes] = self._resting_inputs
        for lane, random in zip(lanes.tolist(), randoms, strict=True):
            self._prepare(batch, lane, random)
        batch.reset(lanes)
        batch.raise_failure(lanes)
        # Noise has a stream of its own, so that it does not change the roads of later episodes.
        self._sensors.reset(lanes, [] if self._sensors.ideal else [random.spawn(1)[0] for random in randoms])
        self._board.steps[lanes], self._board.worst[lanes], self._prior_memory[lanes] = 0, self.task.failure_reward, 0
        self.terminated[lanes] = self.truncated[lanes] = False
        self._started = True
        score(self._address, False)

    def step(self) -> bool:
        """Apply `actions` for one period, and say whether any episode is over."""
        if not self._started:
            raise InputError("Call reset before the first step.")
        self._ask_prior()
        if not command(self._address):
            raise InputError("An action is NaN or infinite. Actions must lie in [-1, 1]; check the policy.")
        return self._advance()

    def play(self, controller: Controller, seeds: Sequence[Sequence[int]]) -> float:
        """Let a controller drive an episode for each seed. Give minus the mean reward, or infinity if a car fails."""
        batch, board = self.batch, self._board
        self.reset(np.arange(self.size), [np.random.default_rng(seed) for seed in seeds])
        read, written = self._columns(controller.signals), [batch.input_column[name] for name in controller.commands]
        limits = [self.task.actions.get(name, _UNLIMITED) for name in controller.commands]
        lows, highs = np.array([[limit.low, limit.high] for limit in limits]).T
        memory, running, total = np.zeros((self.size, controller.memory_size)), np.ones(self.size, bool), 0.0
        for _ in range(board.step_limit):
            self._ask_prior()
            batch.inputs[:, written] = controller.act(board.readings.take(read, axis=1), memory).clip(lows, highs)
            any_over = self._advance()
            total += self.rewards[running].sum()
            if any_over:
                if running[list(self.failures)].any():
                    return math.inf
                running &= ~self.terminated
        return float(-total / (self.size * board.step_limit))

    def _ask_prior(self) -> None:
        if prior := self.task.prior:
            forces = prior.act(self._sensors.readings.take(self._prior_columns, axis=1), self._prior_memory)
            self._board.centres[:, self._force] = forces[:, 0]

    def _advance(self) -> bool:
        task = self.task
        any_stopped = self.batch.advance()
        self._sensors.update()
        if self._own_reward:
            self._call_reward(self._own_reward)
        any_over = score(self._address, True)
        self.failures = {}
        if task.terminate:
            self.terminated[:] = self._one_each(task.terminate(self.signals), "terminate function")
            any_over |= bool(self.terminated.any())
        if any_stopped:
            self._end_stopped()
        return any_over or any_stopped

    def _call_reward(self, reward: Callable[[Signals], Any]) -> None:
        """Average the reward over the period, so that a policy cannot look good at the control instants alone."""
        moments = self.batch.samples.transpose(1, 2, 0).copy()
        column, further = self.batch.column, {}
        if self._force is not None:
            commanded = self.batch.inputs[:, self.batch.input_column["force"]]
            further["residualForce"] = commanded - self._board.centres[:, self._force]
        if "bodyPosition" in column:
            further["previousBodyPosition"] = moments[0, column["bodyPosition"]]
        values = [reward(_Named(zip(column, moment, strict=True), **further)) for moment in moments]
        self.rewards[:] = self._board.quadrature @ [self._one_each(value, "reward") for value in values]
        if not np.isfinite(self.rewards[self.batch.status == 0]).all():
            raise InputError("The reward is NaN or infinite. Look in it for a division by a signal that can be zero.")

    def _one_each(self, values: Any, what: str) -> np.ndarray:
        if values is None or np.shape(values) not in ((), (self.size,)):
            found = "None" if values is None else f"shape {np.shape(values)}"
            raise InputError(f"The {what} returned {found}. Return one value an env: shape ({self.size},).")
        return values if np.ndim(values) else np.full(self.size, values)

    def _end_stopped(self) -> None:
        """A failure costs the rest of the episode at the worst rate, so that causing one never pays."""
        board = self._board
        for lane in np.flatnonzero(self.batch.status).tolist():
            if self.batch.has_faulty_block(lane):
                raise SimulationError(self.batch.failure(lane))
            self.terminated[lane] = True
            if self.batch.status[lane] != Status.ENDED:
                self.failures[lane] = self.batch.failure(lane)
                self.rewards[lane] = board.worst[lane] * max(1, board.step_limit - board.steps[lane] + 1)

    def _columns(self, names: Any) -> np.ndarray:
        return np.array([self._sensors.column[name] for name in names], np.int64)


class _Named(dict[str, np.ndarray]):
    def __missing__(self, name: str) -> None:
        check_known("signal", name, self)
