"""A policy's valves as solenoids: open while their action is above zero, else shut, and never switched too soon."""

from dataclasses import replace
from typing import Any

import numpy as np

from pycosim.control.laws.dwell import dwell_periods, switched
from pycosim.control.policy import Policy
from pycosim.envs.spec import EnvTask
from pycosim.networks.builder import GraphBuilder
from pycosim.vehicles.ports import describe

# The shares of a run between which its valves turn from proportional into switched. With a switch from the start, the
# gradient is so rough that a policy can end with its valve shut for good.
_HARDENING = (0.2, 0.5)


class Solenoids:
    """There are none if `dwell` is zero. One that the prior switches is left to it, since a residual would blur it."""

    def __init__(self, task: EnvTask, dwell: float) -> None:
        is_valve = np.array([bool(dwell) and describe(name).kind == "valve" for name in task.actions])
        is_residual = np.array([action.residual for action in task.actions.values()])
        #: By action.
        self.is_switched, self.is_continuous = is_valve & ~is_residual, ~is_valve
        self._periods = dwell_periods(dwell, task.period)
        self._hardness = 1.0

    def harden(self, share_done: float) -> None:
        self._hardness = float(np.interp(share_done, _HARDENING, (0, 1)))

    def in_training(self, actions: np.ndarray, timers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The actions that the car gets, and the next timers, of which each action has one."""
        if self.is_continuous.all():
            return actions, timers
        hard, timers = self._switch(actions, timers)
        return hard + (1 - self._hardness) * self.is_switched * (actions - hard), timers

    def held(self, timers: np.ndarray) -> np.ndarray:
        """The share of each command in training that an earlier action set, because its valve may not switch yet."""
        shut, opened = (switched(wanted, timers, self._periods)[0] for wanted in (0.0, 1.0))
        return self._hardness * ((shut == opened) & self.is_switched)

    def fitted_to(self, policy: Policy) -> Policy:
        """The policy with this logic inside its network, and so in every ride and export."""
        if self.is_continuous.all():
            return policy
        builder, count = GraphBuilder(), len(policy.actions)
        first = len(policy.observations) + policy.network_memory
        of_prior = range(first + count, first + count + (policy.memory_size - policy.network_memory))
        seen = builder.input.take([*range(first), *(of_prior if policy.observes_prior else ())])
        results = builder.embed(policy.network, seen)
        actions, timers = self._switch(results.take(range(count)), builder.input.take(range(first, first + count)))
        kept = [results.take(range(count, count + policy.network_memory))] if policy.network_memory else []
        return replace(
            policy, network=builder.graph(actions, *kept, timers), network_memory=policy.network_memory + count
        )

    def _switch(self, actions: Any, timers: Any) -> tuple[Any, Any]:
        """It takes arrays and a graph's values alike."""
        is_open, timers = switched(1.0 * (actions > 0), timers, self._periods)
        return actions * (1.0 * self.is_continuous) + (2 * is_open - 1) * (1.0 * self.is_switched), timers
