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
from pycosim.errors import InputError, check_known, check_range
from pycosim.errors.annotations import mismatch
from pycosim.networks.graph import Graph
from pycosim.tables.choices import Choice
from pycosim.vehicles.on_road import CarOnRoad
from pycosim.vehicles.vehicle import Vehicle

Weights = Mapping[str, np.ndarray]
_REMEMBERED_STEPS = 8
# What each kind stores beside its period and its signals. A linear prior from before format 3 states no kind.
_ENTRIES: dict[str, dict[str, Any]] = {
    "linear": {"matrix": list[list[float]], "commands": list[str], "offset": list[float], "limit": float},
    "fmu": {"values": dict[str, float]},
    "graph": {"commands": list[str], "memory": int, "network": list[list[str]]},
    "code": {"name": str, "commands": list[str], "responses": list[list[list[float]]]},
}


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
    check_known("kind of prior", kind, _ENTRIES)
    for key, annotation in ({"period": float, "signals": list[str]} | _ENTRIES[kind]).items():
        if key in stored and (fault := mismatch(f"the prior's {key}", stored[key], annotation)):
            raise ValueError(fault)
    check_range("the prior's period", stored["period"], 1e-6, 10, "s")
    if kind == "code":
        return _recognised(stored, folder, given)
    if kind == "graph":
        ports = tuple(stored["signals"]), tuple(stored["commands"])
        return GraphController(stored["period"], *ports, Graph(stored["network"], weights), stored["memory"])
    return FmuController.load(folder, stored) if kind == "fmu" else LinearController.from_json(stored)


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
