"""A task played on a batch. The single env, the vector env and our learners all step this."""

from collections.abc import Sequence

import numpy as np

from pycosim.control.actions import action_arrays
from pycosim.control.scored_batch import Prepare, ScoredBatch
from pycosim.envs.history import ActionLog, Start
from pycosim.envs.spec import EnvTask
from pycosim.envs.step_kernels import AgentPorts, command, observe, observe_starts, step_alone
from pycosim.errors import InputError
from pycosim.solver.batch import Batch
from pycosim.vehicles.ports import Ports
from pycosim.vehicles.sensors import Sensors


class Episodes(ScoredBatch):
    """Fill `actions` and `step`. Each step reuses `observations` for its results."""

    def __init__(
        self, batch: Batch, sensors: Sensors, task: EnvTask, prepare: Prepare, ports: Ports | None = None
    ) -> None:
        super().__init__(batch, sensors, task.objective, task.steps, ports)
        self.task, self._prepare = task, prepare
        centres, spans, lows, highs = action_arrays(task.actions)
        self._agent = agent = AgentPorts(
            running=self.running,
            actions=np.zeros((self.size, len(spans))),
            centres=np.tile(centres, (self.size, 1)),
            spans=spans,
            lows=lows,
            highs=highs,
            action_columns=np.array([batch.input_column[name] for name in task.actions], np.int64),
            inputs=batch.inputs,
            direct_call=np.array(batch.direct_call() or (), np.int64),
            readings=sensors.readings,
            observed_columns=sensors.columns(task.observations),
            inverse_scales=1 / np.array(list(task.observations.values()), float),
            observations=np.zeros((self.size, len(task.observations)), np.float32),
        )
        self.actions, self.observations, self._agent_address = agent.actions, agent.observations, agent.address
        batch.observe(observe(), agent)
        residual = [name for name, action in task.actions.items() if action.residual]
        self._residual = np.array([list(task.actions).index(name) for name in residual], int)
        self._of_prior = np.array([self.prior.commands.index(name) for name in residual] if self.prior else [], int)
        self._offsets = centres[self._residual]
        held = dict(zip(batch.input_column, batch.inputs[0], strict=True)) | getattr(task.prior, "held", {})
        #: The actions that leave each input to the prior, or else where the vehicle itself holds it.
        self.resting_actions = (np.array([held[name] for name in task.actions]) - centres) / spans
        self.resting_actions[self._residual] = 0
        self._started = self._is_direct = False
        self.starts: list[Start | None] = [None] * self.size
        self.log: ActionLog | None = None

    @property
    def is_ready(self) -> bool:
        """Whether every lane has begun an episode."""
        return self._started and None not in self.starts

    @property
    def memory(self) -> list[np.ndarray]:
        return [*super().memory, self.actions, self.observations]

    def reset(self, lanes: np.ndarray, randoms: Sequence[np.random.Generator]) -> None:
        for lane, random in zip(lanes.tolist(), randoms, strict=True):
            self.starts[lane] = Start.of(random)
        self.start(lanes, randoms, self._prepare)
        if self.log:
            self.log.keep(int(self.steps.max()))
        self.batch.raise_failure(lanes)
        needs_python = self.prior or self.sensors.previews or self._own_reward or self._terminate or self.log
        self._started, self._is_direct = True, len(self._agent.direct_call) > 0 and not needs_python
        observe_starts(self._agent_address, lanes.astype(np.int64))

    def step(self, action: np.ndarray | None = None) -> bool:
        """Apply `actions`, or else a single env's action, for one period. Say whether any episode is over."""
        if self._is_direct:
            result = command(self._agent_address, True) if action is None else step_alone(self._agent_address, action)
            if not result and not self.failures:
                return False
        elif not self._started:
            raise InputError("Call reset before the first step.")
        else:
            if action is not None:
                self.actions[0] = action
            if self.prior:
                self._agent.centres[:, self._residual] = self._offsets + self.ask_prior().take(self._of_prior, axis=1)
            result = command(self._agent_address, False)
        if result < 0:
            raise InputError("An action is NaN or infinite. Actions must lie in [-1, 1]; check the policy.")
        if self._is_direct:
            return self._conclude(self.batch.resume(result))
        if self.log:
            self.log.append()
        return self.advance()

    def abandon(self) -> None:
        """Take no step until the next reset."""
        self._started = self._is_direct = False
        self.starts = [None] * self.size

    def close(self) -> None:
        self._is_direct, self.starts = False, [None] * self.size
        self.batch.close()
