"""A controller as a law, with its prior, its scaling, its limits and its memory."""

import math
from collections.abc import Sequence
from dataclasses import astuple

import numpy as np

from pycosim.control.controller import Controller, LinearController
from pycosim.control.policy import Policy
from pycosim.errors import InputError, check_known
from pycosim.exporters.law import Law, Port, Wiring
from pycosim.vehicles.ports import look_ahead
from pycosim.vehicles.vehicle import Vehicle

# How the names of the signals end for which production cars have sensors, or which their electronics set.
_MEASURED = ("travel", "acceleration", "pressure", "temperature", "actuatorforce", "valve", "command")


def controller_law(controller: Controller, vehicle: Vehicle, description: str, force_limit: float = math.inf) -> Law:
    """The state is the controller's memory, and then those of its last commands that it reads, less their rest."""
    if not isinstance(controller, LinearController | Policy):
        raise InputError("Only a classical controller or a trained policy can be exported. Give its name or folder.")
    sensed = [name for name in dict.fromkeys(controller.signals) if name not in controller.commands]
    if not sensed:
        raise InputError("This controller reads no signal, so there is nothing to export. Choose another, such as lqr.")
    outputs = [_port(name, vehicle) for name in controller.commands]
    echoed = [k for k, port in enumerate(outputs) if port.signal in controller.signals]
    rests = [outputs[k].rest for k in echoed]

    wiring, start = Wiring(), len(sensed) + controller.memory_size
    known = wiring.apply("add", "input", [0.0] * start + rests) if any(rests) else "input"
    columns = {name: k for k, name in enumerate(sensed)} | {outputs[k].signal: start + n for n, k in enumerate(echoed)}
    readings, memory = [columns[name] for name in controller.signals], range(len(sensed), start)
    if isinstance(controller, Policy):
        commands, *kept = _policy(wiring, controller, known, readings, memory)
    else:
        commands, *kept = _linear(wiring, controller, known, readings, memory)
    if force_limit < math.inf:
        limits = np.array([force_limit if name == "force" else math.inf for name in controller.commands])
        commands = wiring.clip(commands, -limits, limits)
    if echoed:
        kept.append(wiring.apply("sub", wiring.take(commands, echoed), rests))
    wiring.apply("join", commands, *kept)
    inputs, states = [_port(name, vehicle) for name in sensed], controller.memory_size + len(echoed)
    return Law(description, wiring.graph(), inputs, outputs, [1.0] * states, controller.period)


def _linear(
    wiring: Wiring, controller: LinearController, known: str, readings: Sequence[int], memory: Sequence[int]
) -> list[str]:
    """The commands, and then any next memory."""
    if not readings and not memory:
        return [wiring.apply("join", controller.offset)]
    results = wiring.apply("linear", wiring.take(known, [*readings, *memory]), controller.matrix, controller.offset)
    return _split(wiring, results, len(controller.commands), len(memory))


def _policy(wiring: Wiring, policy: Policy, known: str, readings: Sequence[int], memory: Sequence[int]) -> list[str]:
    """The commands, and then any next memory of the network and of the prior."""
    observed, own = len(policy.observations), policy.network_memory
    scales = [*policy.observations.values(), *[1.0] * own]
    scaled = wiring.apply("div", wiring.take(known, [*readings[:observed], *memory[:own]]), scales)
    actions, *kept = _split(wiring, wiring.embed(policy.network, scaled), len(policy.actions), own)
    centre, span, low, high = np.array([astuple(action)[:4] for action in policy.actions.values()], float).T
    commands = wiring.apply("add", centre, wiring.apply("mul", span, wiring.clip(actions, [-1], [1])))
    if policy.prior:
        prior, *prior_kept = _linear(wiring, policy.prior, known, readings[observed:], memory[own:])
        forces = np.outer(np.array(policy.commands) == "force", np.array(policy.prior.commands) == "force")
        commands = wiring.apply("add", commands, wiring.apply("linear", prior, forces.astype(float)))
        kept += prior_kept
    return [wiring.clip(commands, low, high), *kept]


def _split(wiring: Wiring, value: str, first: int, rest: int) -> list[str]:
    return [wiring.take(value, range(first)), wiring.take(value, range(first, first + rest))] if rest else [value]


def _port(name: str, vehicle: Vehicle) -> Port:
    if (ahead := look_ahead(name)) is not None:
        return Port(name, "m", f"Road height {ahead:g} s ahead, less that under the wheel", is_measured=False)
    check_known("signal", name, vehicle.signals)
    variable = vehicle.fmu.variables[name]
    rest = vehicle.values.get(name, variable.start or 0.0) if name in vehicle.commands and name != "force" else 0.0
    is_measured = name == "force" or name.lower().endswith(_MEASURED)
    return Port(name, variable.unit or "1", variable.description or name, rest, is_measured)
