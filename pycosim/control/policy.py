"""A trained policy, with its prior, its scaling and its limits."""

import copy
import functools
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np

from pycosim.control.actions import Action, action_arrays, to_command
from pycosim.control.controller import Controller, LinearController
from pycosim.control.graphs import GraphController, as_graph, split
from pycosim.control.stored_priors import MissingPriorError, load_prior, save_prior
from pycosim.errors import InputError, check_count, check_range
from pycosim.errors.arguments import checked
from pycosim.networks.builder import GraphBuilder
from pycosim.networks.graph import Graph
from pycosim.storage.formats import PathLike, read_versioned
from pycosim.vehicles.checksums import check_files, checksums

SETTINGS_FILE, _WEIGHTS_FILE, _PRIOR_FILE = "policy.json", "policy.safetensors", "prior.fmu"
_FORMAT = 3
_OF_PRIOR = "prior/"


class _StoredAction(TypedDict):
    centre: float
    span: float
    low: float
    high: float
    residual: NotRequired[bool]


_STORED = {
    "format": int,
    "period": float,
    "observations": dict[str, float],
    "actions": dict[str, _StoredAction],
    "prior": dict[str, Any] | None,
    "network": list[list[str]],
    "network_memory": int,
    "observes_prior": bool,
    "checksums": dict[str, str],
}
_ADDED = {"network_memory": 0, "observes_prior": False, "checksums": {}}


@dataclass(frozen=True, repr=False)
class Policy:
    """A trained controller. `Policy.load(folder)` opens that of a training run, and `ride` takes it.

    [actions, its next memory] = network([observations over their scales, its memory]).

    The policy's memory is the network's, and then the prior's. With `observes_prior` the network is given both, as
    they are before the prior acts.
    """

    period: float
    observations: Mapping[str, float]  # Each signal, and its scale.
    actions: Mapping[str, Action]
    network: Graph
    prior: Controller | None = None
    network_memory: int = 0
    observes_prior: bool = False
    folder: Path | None = field(default=None, compare=False)  # From which it was loaded.

    @property
    def __name__(self) -> str:
        """Results call it what they would call its folder."""
        return str(self.folder or "Policy")

    @functools.cached_property
    def signals(self) -> tuple[str, ...]:
        return (*self.observations, *(self.prior.signals if self.prior else ()))

    @property
    def commands(self) -> tuple[str, ...]:
        return tuple(self.actions)

    @property
    def memory_size(self) -> int:
        return self.network_memory + (self.prior.memory_size if self.prior else 0)

    def __repr__(self) -> str:
        return f"Policy({', '.join(self.commands)} from {', '.join(self.observations)}, every {self.period:g} s)"

    def __copy__(self) -> "Policy":
        return replace(self, prior=copy.copy(self.prior))

    @functools.cached_property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        """The observations' scales, the matrix that adds the prior's commands to ours, and the actions' mapping."""
        given = self.prior.commands if self.prior else ()
        adding = [[action.residual and name == other for other in given] for name, action in self.actions.items()]
        return np.array(list(self.observations.values()), float), np.array(adding, float), *action_arrays(self.actions)

    def act(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray:
        scales, adding, centre, span, low, high = self._arrays
        own, priors = memory[:, : self.network_memory], memory[:, self.network_memory :]
        seen = memory if self.observes_prior else own
        results = self.network(np.concatenate([readings[:, : len(scales)] / scales, seen], axis=1))
        own[:] = results[:, len(span) :]
        if self.prior:
            centre = centre + self.prior.act(readings[:, len(scales) :], priors) @ adding.T
        return to_command(results[:, : len(span)], centre, span, low, high)

    def as_graph(self) -> GraphController:
        scales, adding, centre, span, low, high = self._arrays
        builder, prior = GraphBuilder(), as_graph(self.prior) if self.prior else None
        signals = (*self.observations, *(prior.signals if prior else ()))
        memory = range(len(signals), len(signals) + self.network_memory + (prior.memory_size if prior else 0))
        seen = memory if self.observes_prior else memory[: self.network_memory]
        scaled = builder.input.take([*range(len(scales)), *seen]) / np.r_[scales, np.ones(len(seen))]
        actions, *kept = split(builder.embed(self.network, scaled), len(span), self.network_memory)
        centres: Any = centre
        if prior:
            readings = range(len(scales), len(signals))
            given, *prior_kept = prior.wire(builder.input, readings, memory[self.network_memory :])
            centres, kept = builder.apply("linear", given, adding, centre), kept + prior_kept
        graph = builder.graph(to_command(actions, centres, span, low, high), *kept)
        return GraphController(self.period, signals, self.commands, graph, len(memory))

    def save(self, folder: Path) -> None:
        from safetensors.numpy import save

        prior, weights = save_prior(self.prior, folder, self.observes_prior) if self.prior else (None, {})
        weights = {**self.network.weights, **{_OF_PRIOR + name: array for name, array in weights.items()}}
        (folder / _WEIGHTS_FILE).write_bytes(save(weights))
        settings = {
            "format": _FORMAT,
            "period": self.period,
            "observations": dict(self.observations),
            "actions": {name: asdict(action) for name, action in self.actions.items()},
            "prior": prior,
            "network": self.network.nodes,
            "network_memory": self.network_memory,
            "observes_prior": self.observes_prior,
            "checksums": checksums(folder, _files(prior)),
        }
        (folder / SETTINGS_FILE).write_text(json.dumps(settings, indent=2))

    @classmethod
    @checked
    def load(cls, folder: PathLike, prior: Any = None) -> "Policy":
        """From a run's folder. `prior` is needed only if that was a Python controller which is no plain formula."""
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        folder = Path(folder)
        stored = read_versioned(folder / SETTINGS_FILE, _FORMAT, _STORED, added=_ADDED)
        if stored["format"] >= 3:
            check_files(folder, {name: stored["checksums"].get(name, "") for name in _files(stored["prior"])})
        try:
            weights = load_file(folder / _WEIGHTS_FILE)
            if not all(np.isfinite(weight).all() for name, weight in weights.items() if not name.startswith(_OF_PRIOR)):
                raise ValueError("a weight is not finite")
            priors = {
                name.removeprefix(_OF_PRIOR): weights.pop(name) for name in [*weights] if name.startswith(_OF_PRIOR)
            }
            # Before format 3, a prior added to the force and to nothing else.
            residual = {name: {"residual": bool(stored["prior"]) and name == "force"} for name in stored["actions"]}
            policy = cls(
                period=float(stored["period"]),
                observations=dict(stored["observations"]),
                actions={name: Action(**residual[name] | action) for name, action in stored["actions"].items()},
                network=Graph(stored["network"], weights),
                prior=stored["prior"] and load_prior(stored["prior"], priors, folder, prior),
                network_memory=stored["network_memory"],
                observes_prior=stored["observes_prior"],
                folder=folder,
            )
            check_range("period", policy.period, 1e-6, 10, "s")
            check_count("network_memory", policy.network_memory, 0, 1e6)
            check_count("The size of the memory", policy.memory_size, policy.network_memory, 2e6)
            seen = len(policy.observations) + (policy.memory_size if policy.observes_prior else policy.network_memory)
            if policy.network(np.zeros((1, seen))).shape[1] != len(policy.actions) + policy.network_memory:
                raise ValueError("the network does not give one value for each action")
            if isinstance(policy.prior, LinearController | GraphController):
                policy.act(np.zeros((1, len(policy.signals))), np.zeros((1, policy.memory_size)))
        except MissingPriorError:
            raise
        except (SafetensorError, OSError, ValueError, TypeError, LookupError, AttributeError, NameError) as error:
            reason = str(error).rstrip(".")
            raise InputError(
                f"The policy in '{folder}' is damaged: {reason}. Restore it, or train it again."
            ) from error
        return policy


def _files(prior: Mapping[str, Any] | None) -> list[str]:
    return [_WEIGHTS_FILE, _PRIOR_FILE] if prior and prior.get("kind") == "fmu" else [_WEIGHTS_FILE]
