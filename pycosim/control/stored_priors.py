"""A policy's prior in a run's folder. Reading one back never runs Python from that folder."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.control.controller import Controller, LinearController
from pycosim.control.fmu import FmuController
from pycosim.control.graphs import GraphController, as_graph, responses
from pycosim.control.python import PythonController, load_law
from pycosim.errors import InputError
from pycosim.networks.graph import Graph
from pycosim.tables.choices import Choice
from pycosim.vehicles.on_road import CarOnRoad
from pycosim.vehicles.vehicle import Vehicle

Weights = Mapping[str, np.ndarray]
_REMEMBERED_STEPS = 8


class MissingPriorError(InputError):
    """The stored policy is sound, and cannot run without the user's own code."""


def save_prior(prior: Controller, folder: Path, keep_memory: bool) -> tuple[dict[str, Any], Weights]:
    """Its settings and its weights. Of code that no graph can stand for, only what it takes to recognise it."""
    if isinstance(prior, LinearController):
        return {"kind": "linear", **prior.to_json()}, {}
    if isinstance(prior, FmuController):
        return {"kind": "fmu", **prior.save(folder)}, {}
    with contextlib.suppress(InputError):
        law = as_graph(prior)
        if not keep_memory or law.memory_size == prior.memory_size:
            ports = {"period": law.period, "signals": law.signals, "commands": law.commands, "memory": law.memory_size}
            return {"kind": "graph", **ports, "network": law.graph.nodes}, law.graph.weights
    known_by = {"period": prior.period, "signals": prior.signals, "commands": prior.commands}
    name, answers = getattr(prior, "name", type(prior).__name__), responses(prior, _REMEMBERED_STEPS).tolist()
    return {"kind": "code", "name": name, **known_by, "responses": answers}, {}


def load_prior(stored: Mapping[str, Any], weights: Weights, folder: Path, given: Any) -> Controller:
    kind = stored.get("kind", "linear")
    if kind == "code":
        return _recognised(stored, folder, given)
    if kind == "graph":
        ports = tuple(stored["signals"]), tuple(stored["commands"])
        return GraphController(stored["period"], *ports, Graph(stored["network"], weights), stored["memory"])
    return {"fmu": lambda: FmuController.load(folder, stored), "linear": lambda: LinearController.from_json(stored)}[
        kind
    ]()


def _recognised(stored: Mapping[str, Any], folder: Path, given: Any) -> Controller:
    name = stored["name"]
    if given is None:
        raise MissingPriorError(
            f"The policy in '{folder}' adds to the Python controller '{name}', and a run holds no code. In Python, "
            "give it as pycosim.Policy.load(folder, prior=...)."
        )
    prior = given
    if not hasattr(given, "act"):
        law = load_law(Choice.parse(given, [".py"])) if isinstance(given, str) else given
        prior = PythonController(
            law, CarOnRoad.checked(Vehicle.load(folder), period=stored["period"]), stored["signals"]
        )
    same_ports = [*prior.signals] == stored["signals"] and [*prior.commands] == stored["commands"]
    if not (same_ports and np.allclose(responses(prior, _REMEMBERED_STEPS), stored["responses"], 1e-6, 1e-9)):
        raise MissingPriorError(f"The policy in '{folder}' was trained on another prior, '{name}'. Give that one.")
    return prior
