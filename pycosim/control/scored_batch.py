"""A batch that is read, scored and ended a period at a time. Envs and the closed loop both step this."""

import copy
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np

from pycosim.control.objective import Objective, Signals
from pycosim.errors import InputError, SimulationError, check_known
from pycosim.metrics.trace import quadrature
from pycosim.numerics.jit import Indices, Pages, Row, Rows, Struct, Vector, c_function
from pycosim.numerics.jit.tiles import allocate_rows, group
from pycosim.solver.batch import Batch
from pycosim.solver.workspace import Status
from pycosim.vehicles.ports import Ports
from pycosim.vehicles.sensors import Sensors

Flags = Annotated[np.ndarray, np.bool_, 1]
#: Draws the roads and the parameters of these lanes, each from its own generator, before their reset.
Prepare = Callable[[Batch, np.ndarray, Sequence[np.random.Generator]], None]


class Scoreboard(Struct):
    samples: Pages
    quadrature: Vector
    cost_columns: Indices
    cost_weights: Vector
    rests: Rows  # What each weighted signal is measured from.
    rewards: Row
    lowest: Row  # Of each episode's rewards so far.
    steps: Indices
    step_limit: int
    running: Flags
    truncated: Flags


_scoreboard = Scoreboard.at


@c_function
def _score(address: int, first: int, last: int) -> int:
    """Work out a quadratic reward, count a step, and say whether any episode is out of time."""
    s, any_truncated = _scoreboard(address), False
    for t in group(first, last if len(s.cost_weights) else first):
        cost = 0 * s.rests[0, t]
        for j in range(len(s.cost_weights)):
            column, rest = s.cost_columns[j], s.rests[j, t]
            for k in range(len(s.quadrature)):
                departure = s.samples[k, column, t] - rest
                cost += s.cost_weights[j] * s.quadrature[k] * departure * departure
        s.rewards[t] = -1 * cost
        s.lowest[t] = min(s.lowest[t], -1 * cost)
    for i in range(first, last):
        if s.running[i]:
            s.steps[i] += 1
            s.truncated[i] = is_over = s.steps[i] >= s.step_limit
            any_truncated |= is_over
        else:
            s.rewards[i] = 0.0
    return int(any_truncated)


class ScoredBatch:
    """Each step reuses `rewards`, `terminated`, `truncated`, `charged` and `failures` for its results.

    `charged` marks the episodes that ended early at the price of a failure. With a vehicle's `ports`, a weight on a
    signal that depends on the load, such as `tireLoad`, is on its departure from the episode's first value.
    """

    def __init__(
        self, batch: Batch, sensors: Sensors, objective: Objective, steps: int, ports: Ports | None = None
    ) -> None:
        self.batch, self.sensors, self.objective, self.size = batch, sensors, objective, batch.size
        weights = objective.weights
        for name in weights:
            check_known("signal", name, batch.column)
        self._board = board = Scoreboard(
            samples=np.moveaxis(batch.samples, 0, -1),
            quadrature=quadrature(batch.samples.shape[1] - 1),
            cost_columns=np.array([batch.column[name] for name in weights], np.int64),
            cost_weights=np.array(list(weights.values()), float),
            **allocate_rows({"rests": (len(weights),), "rewards": (), "lowest": ()}, self.size),
            steps=np.zeros(self.size, np.int64),
            step_limit=steps,
            running=np.zeros(self.size, bool),
            truncated=np.zeros(self.size, bool),
        )
        self.rewards, self._lowest = board.rewards[: self.size], board.lowest[: self.size]
        self.steps, self.running, self.truncated = board.steps, board.running, board.truncated
        self.terminated, self.charged = np.zeros(self.size, bool), np.zeros(self.size, bool)
        self.failures: dict[int, str] = {}
        batch.observe(_score(), board)
        self._from_rest = np.array([ports is not None and ports[name].rest is None for name in weights], bool)
        self._own_reward = objective.reward if callable(objective.reward) else None
        self._terminate = objective.terminate
        self._resting_inputs = batch.inputs[0].copy()

        # A controller may keep a state for the lanes of one batch, so each batch has its own.
        self.prior = prior = copy.copy(objective.prior)
        if prior and not np.isclose(prior.period, sensors.period):
            raise InputError(f"The prior runs every {prior.period:g} s, so set period={prior.period:g}.")
        self._prior_columns = sensors.columns(prior.signals if prior else ())
        self.prior_memory = np.zeros((self.size, prior.memory_size if prior else 0))
        self._prior_commands = np.zeros((self.size, len(prior.commands) if prior else 0))

    @property
    def signals(self) -> Signals:
        """The true value of every signal now, in SI."""
        return _SignalsByName(zip(self.batch.column, self.batch.outputs.T.copy(), strict=True))

    @property
    def memory(self) -> list[np.ndarray]:
        """All that changes during an episode outside the batch, by lane."""
        flags = self.running, self.truncated, self.terminated, self.charged
        return [self.rewards, self._lowest, self.steps, *flags, self.prior_memory, *self.sensors.memory]

    def start(self, lanes: np.ndarray, randoms: Sequence[np.random.Generator], prepare: Prepare) -> None:
        """Begin an episode in each of these lanes. One that fails to start shows in the batch's status."""
        batch, board = self.batch, self._board
        batch.inputs[lanes] = self._resting_inputs
        prepare(batch, lanes, randoms)
        batch.reset(lanes)
        self.sensors.reset(lanes, randoms)
        if self._from_rest.any():
            board.rests[:, lanes] = (batch.outputs[lanes][:, board.cost_columns] * self._from_rest).T
        board.steps[lanes], board.lowest[lanes], board.running[lanes], self.prior_memory[lanes] = 0, np.inf, True, 0
        self.terminated[lanes] = self.truncated[lanes] = self.charged[lanes] = False

    def pause(self, lanes: np.ndarray) -> None:
        """Neither step nor score these lanes until their next start."""
        self.running[lanes] = False
        self.batch.pause(lanes)

    def ask_prior(self) -> np.ndarray:
        """Its commands for the coming period, by lane."""
        assert self.prior
        readings = self.sensors.readings[:, self._prior_columns]
        self._prior_commands = self.prior.act(readings, self.prior_memory)
        return self._prior_commands

    def advance(self) -> bool:
        """Apply the batch's inputs for one period, and say whether any episode is over."""
        if self.sensors.previews:
            self.sensors.look_ahead()
        return self._conclude(self.batch.advance())

    def _conclude(self, alert: bool) -> bool:
        if self._own_reward:
            self._call_reward(self._own_reward)
        if self.failures:
            self.failures = {}
        if alert or self._terminate:
            return self._end_early() or bool((self.truncated & self.running).any())
        return False

    def _call_reward(self, reward: Callable[[Signals], Any]) -> None:
        """Average the reward over the period, so that a policy cannot look good at the control instants alone."""
        batch, moments = self.batch, self.batch.samples.transpose(1, 2, 0).copy()
        priors = dict(zip(self.prior.commands if self.prior else (), self._prior_commands.T, strict=True))
        further = {
            f"residual{name[0].upper()}{name[1:]}": batch.inputs[:, batch.input_column[name]] - priors.get(name, 0.0)
            for name in self.sensors.commands
        }
        if "bodyPosition" in batch.column:
            further["previousBodyPosition"] = moments[0, batch.column["bodyPosition"]]
        values = [reward(_SignalsByName(zip(batch.column, moment, strict=True), **further)) for moment in moments]
        means = self._board.quadrature @ [self._one_each(value, "reward") for value in values]
        self.rewards[:] = np.where(self.running, means, 0)
        np.fmin(self._lowest, self.rewards, out=self._lowest)
        if not np.isfinite(self.rewards[self.running & (batch.status == 0)]).all():
            raise InputError("The reward is NaN or infinite. Look in it for a division by a signal that can be zero.")

    def _one_each(self, values: Any, what: str) -> np.ndarray:
        if values is not None and np.ndim(values) == 0 and self.size == 1:
            return np.reshape(values, 1)
        if np.shape(values) != (self.size,):
            found = f"shape {np.shape(values)}" if np.ndim(values) else "None" if values is None else "a single value"
            raise InputError(
                f"The {what} returned {found}. Return one value an env, of shape ({self.size},), and take no sum, "
                "mean or any() over the envs."
            )
        return values

    def _end_early(self) -> bool:
        """End the episodes that have stopped or that `terminate` names, and price the steps that they leave out."""
        batch, board, objective = self.batch, self._board, self.objective
        ended = batch.status != 0
        if self._terminate:
            ended |= np.asarray(self._one_each(self._terminate(self.signals), "terminate function"), bool)
        ended &= self.running
        if not ended.any():
            return False
        self.terminated |= ended
        failed = ended & (batch.status != 0) & (batch.status != Status.ENDED)
        for lane in np.flatnonzero(failed).tolist():
            if batch.has_faulty_block(lane):
                raise SimulationError(batch.failure(lane))
            self.failures[lane] = batch.failure(lane)
        left = np.maximum(0, board.step_limit - board.steps)
        worst = np.fmin(self._lowest, objective.failure_reward)
        self.rewards[failed] = (worst * (left + 1))[failed]
        chosen = ended & ~failed
        if objective.terminal_reward is not None:
            self.rewards[chosen] += objective.terminal_reward * left[chosen]
        # Where every step has earned something, the loss of those left is price enough.
        priced = chosen & (objective.terminal_reward is None) & ((self._lowest <= 0) | bool(objective.weights))
        self.rewards[priced] += (worst * left)[priced]
        self.charged |= failed | priced
        return True


class _SignalsByName(dict[str, np.ndarray]):
    def __missing__(self, name: str) -> None:
        check_known("signal", name, self)
