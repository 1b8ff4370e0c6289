"""A trained policy, with its prior, its scaling and its limits."""

import functools
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from pycosim.control.actions import Action
from pycosim.control.controller import LinearController
from pycosim.errors import InputError, check_count
from pycosim.networks.graph import Graph
from pycosim.storage.formats import read_versioned

SETTINGS_FILE, _WEIGHTS_FILE = "policy.json", "policy.safetensors"
_FORMAT = 2


@dataclass(frozen=True)
class Policy:
    """[actions, its next memory] = network([observations over their scales, its memory]).

    The policy's memory is the network's, and then the prior's.
    """

    period: float
    observations: Mapping[str, float]  # Each signal, and its scale.
    actions: Mapping[str, Action]
    network: Graph
    prior: LinearController | None = None
    network_memory: int = 0

    @functools.cached_property
    def signals(self) -> tuple[str, ...]:
        return (*self.observations, *(self.prior.signals if self.prior else ()))

    @property
    def commands(self) -> tuple[str, ...]:
        return tuple(self.actions)

    @property
    def memory_size(self) -> int:
        return self.network_memory + (self.prior.memory_size if self.prior else 0)

    @functools.cached_property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        mapping = np.array([list(asdict(action).values())[:4] for action in self.actions.values()])
        return np.array(list(self.observations.values())), *mapping.T

    def act(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray:
        scales, centre, span, low, high = self._arrays
        own, priors = memory[:, : self.network_memory], memory[:, self.network_memory :]
        results = self.network(np.concatenate([readings[:, : len(scales)] / scales, own], axis=1))
        commands, own[:] = centre + span * results[:, : len(span)].clip(-1, 1), results[:, len(span) :]
        if self.prior:
            commands[:, self.commands.index("force")] += self.prior.act(readings[:, len(scales) :], priors)[:, 0]
        return commands.clip(low, high)

    def save(self, folder: Path) -> None:
        from safetensors.numpy import save

        settings = {
            "format": _FORMAT,
            "period": self.period,
            "observations": dict(self.observations),
            "actions": {name: asdict(action) for name, action in self.actions.items()},
            "prior": self.prior.to_json() if self.prior else None,
            "network": self.network.nodes,
            "network_memory": self.network_memory,
        }
        (folder / SETTINGS_FILE).write_text(json.dumps(settings, indent=2))
        (folder / _WEIGHTS_FILE).write_bytes(save(dict(self.network.weights)))

    @classmethod
    def load(cls, folder: Path) -> "Policy":
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        keys = ("period", "observations", "actions", "prior", "network")
        stored = read_versioned(folder / SETTINGS_FILE, _FORMAT, keys, added={"network_memory": 0})
        try:
            policy = cls(
                period=float(stored["period"]),
                observations=dict(stored["observations"]),
                actions={name: Action(**action) for name, action in stored["actions"].items()},
                network=Graph(stored["network"], load_file(folder / _WEIGHTS_FILE)),
                prior=stored["prior"] and LinearController.from_json(stored["prior"]),
                network_memory=stored["network_memory"],
            )
            if not all(np.isfinite(weight).all() for weight in policy.network.weights.values()):
                raise ValueError("a weight is not finite")
            check_count("network_memory", policy.network_memory, 0, 1e6)
            policy.act(np.zeros((1, len(policy.signals))), np.zeros((1, policy.memory_size)))
        except (SafetensorError, OSError, ValueError, TypeError, KeyError, AttributeError, NameError) as error:
            raise InputError(f"The policy in '{folder}' is damaged: {error}. Restore it, or train it again.") from error
        return policy
