"""Envs that a network drives, and the way back through their steps: the car, the sensors, the prior and the network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pycosim.control.actions import action_arrays
from pycosim.control.graphs import GraphController, as_graph
from pycosim.envs.episodes import Episodes
from pycosim.errors import InputError
from pycosim.learning.apg.adjoint_graph import adjoint_graph
from pycosim.learning.apg.sensor_gradients import SensorGradients
from pycosim.learning.apg.solenoids import Solenoids
from pycosim.metrics.trace import quadrature
from pycosim.networks.graph import Graph
from pycosim.solver.tape import Recording, Tape
from pycosim.vehicles.ports import describe


@dataclass(frozen=True)
class PlayedStep:
    """Each array has a row for each env."""

    inputs: np.ndarray  # The network's.
    prior_inputs: np.ndarray
    timers: np.ndarray  # The solenoids', before it.
    actions: np.ndarray
    commands: np.ndarray
    recording: Recording
    deviations: np.ndarray  # Of the charged signals from rest, by sample.
    rewards: np.ndarray  # Without those of episodes that ended early.
    failures: int
    ended: np.ndarray  # The envs that began a new episode after it.


class Unrolled:
    """`charged` are the signals whose squares make the cost. The envs step as they do for any agent."""

    def __init__(
        self, episodes: Episodes, charged: Sequence[str], memory_size: int, observes_prior: bool, solenoids: Solenoids
    ) -> None:
        task, batch, sensors = episodes.task, episodes.batch, episodes.sensors
        self._episodes, self._tape, self._prior = episodes, Tape(batch), _differentiable_prior(episodes)
        self._memory = np.zeros((episodes.size, memory_size))
        self._solenoids, self._timers = solenoids, np.zeros(episodes.actions.shape)
        self._seen_of_prior = episodes.prior_memory if observes_prior else episodes.prior_memory[:, :0]
        self._charged = np.array([batch.column[name] for name in charged])
        self._rests = np.zeros((episodes.size, 1, len(charged)))
        self._from_rest = np.array([describe(name).rest is None for name in charged])
        self._written = np.array([batch.input_column[name] for name in task.actions])
        _, self._spans, self._lows, self._highs = action_arrays(task.actions)
        read = self._prior.signals if self._prior else ()
        self._sensed = SensorGradients(sensors, batch, [*task.observations, *read])
        self._observing = self._sensed.picking([*task.observations]) / np.c_[list(task.observations.values())]
        self._read, self._prior_size = sensors.columns(read), self._prior.memory_size if self._prior else 0
        if self._prior:
            added = [[a.residual and name == own for own in self._prior.commands] for name, a in task.actions.items()]
            self._adding, self._reading = np.array(added, float), self._sensed.picking(read)
            self._prior_back = adjoint_graph(self._prior.graph, len(self._read) + self._prior_size)

    def begin(self, lanes: np.ndarray) -> None:
        """These envs have been reset."""
        self._memory[lanes] = self._timers[lanes] = 0
        self._rests[lanes, 0] = self._episodes.batch.outputs[lanes][:, self._charged] * self._from_rest

    def play(self, network: Callable[[np.ndarray], np.ndarray], restart: Callable[[np.ndarray], None]) -> PlayedStep:
        episodes, batch, count = self._episodes, self._episodes.batch, len(self._spans)
        inputs = np.concatenate([episodes.observations, self._memory, self._seen_of_prior], axis=1)
        known = episodes.sensors.readings[:, self._read], episodes.prior_memory[:, : self._prior_size]
        prior_inputs, results = np.concatenate(known, axis=1), network(inputs)
        timers, self._memory[:] = self._timers.copy(), results[:, count:]
        episodes.actions[:], self._timers[:] = self._solenoids.in_training(results[:, :count], timers)
        is_any_over = episodes.step()
        step = PlayedStep(
            inputs,
            prior_inputs,
            timers,
            results[:, :count],
            batch.inputs[:, self._written],
            self._tape.recording(),
            batch.samples[:, :, self._charged] - self._rests,
            episodes.rewards[~episodes.terminated],
            len(episodes.failures),
            np.flatnonzero(episodes.terminated | episodes.truncated) if is_any_over else np.empty(0, int),
        )
        if is_any_over:
            restart(step.ended)
            self.begin(step.ended)
        return step

    @np.errstate(invalid="ignore", over="ignore")
    def gradients(self, steps: Sequence[PlayedStep], back: Graph, weights: np.ndarray) -> np.ndarray:
        """Of the cost of all these steps, in the network's outputs at each. An env whose car failed has none.

        `back` is the network's adjoint.
        """
        batch, observed = self._episodes.batch, len(self._observing)
        lanes, samples, columns = batch.samples.shape
        count, remembered = len(self._spans), observed + self._memory.shape[1]
        slopes = 2 * np.outer(quadrature(samples - 1), weights)
        commands = np.array([step.commands for step in steps])
        # An on-off prior sits on its limits. An untrained residual, which is zero, could never leave them otherwise.
        is_free = (self._lows < commands) & (commands < self._highs) | np.array([step.actions == 0 for step in steps])
        # A switch has no slope. The gradient in its command passes straight through, to the action that last set it.
        is_free = is_free & self._solenoids.is_continuous | self._solenoids.is_switched
        held = self._solenoids.held(np.array([step.timers for step in steps]))

        self._sensed.begin(len(steps))
        by_outputs = np.zeros((len(steps), lanes, count + self._memory.shape[1]))
        by_state, by_memory = np.zeros(batch.states.shape), np.zeros(self._memory.shape)
        by_prior_memory, by_held = np.zeros((lanes, self._prior_size)), np.zeros((lanes, count))
        for k, step in reversed(list(enumerate(steps))):
            if len(step.ended):
                by_state[step.ended] = by_memory[step.ended] = by_prior_memory[step.ended] = 0
                self._sensed.cut(k, step.ended)
            by_sample = np.zeros((lanes, samples + 1, columns))
            by_sample[:, :samples, self._charged] = slopes * step.deviations
            self._sensed.add_to(by_sample, k)
            by_state, by_input = step.recording.backward(by_state, by_sample)
            by_command = by_input[:, self._written] * is_free[k] + by_held
            by_command, by_held = by_command * (1 - held[k]), by_command * held[k]
            by_outputs[k, :, :count], by_outputs[k, :, count:] = by_command * self._spans, by_memory
            by_seen = back(np.concatenate([step.inputs, by_outputs[k]], axis=1))
            by_reading, by_memory = by_seen[:, :observed] @ self._observing, by_seen[:, observed:remembered]
            if self._prior:
                given = step.prior_inputs, by_command @ self._adding, by_prior_memory
                by_known = self._prior_back(np.concatenate(given, axis=1))
                by_reading += by_known[:, : len(self._read)] @ self._reading
                by_prior_memory = by_known[:, len(self._read) :]
                if self._seen_of_prior.size:
                    by_prior_memory += by_seen[:, remembered:]
            self._sensed.read(by_reading, k)
        by_outputs[:, ~np.isfinite(by_outputs).all(axis=(0, 2))] = 0
        return by_outputs


def _differentiable_prior(episodes: Episodes) -> GraphController | None:
    """None too if it reads nothing, and so passes no gradient on."""
    if not (episodes.prior and episodes.prior.signals):
        return None
    try:
        law = as_graph(episodes.prior)
    except InputError as error:
        raise InputError(
            "[apg] needs the prior's gradient, which an FMU, or Python that is no plain formula, does not have. Choose "
            "another prior, or learn with [ppo]."
        ) from error
    return law if law.signals else None
