"""A controller as a law, with its prior, its scaling, its limits and its memory."""

import numpy as np

from pycosim.control.graphs import GraphController
from pycosim.errors import InputError
from pycosim.exporters.law import Law, Port
from pycosim.networks.builder import GraphBuilder
from pycosim.vehicles.on_road import CarOnRoad
from pycosim.vehicles.ports import Signal


def controller_law(controller: GraphController, setup: CarOnRoad, description: str) -> Law:
    """The state is the controller's memory, and then those of its last commands that it reads, less their rest."""
    sensed = [name for name in dict.fromkeys(controller.signals) if name not in controller.commands]
    if not sensed:
        raise InputError("This controller reads no signal, so there is nothing to export. Choose another, such as lqr.")
    inputs, outputs = ([_port(setup.vehicle.ports[name]) for name in names] for names in (sensed, controller.commands))
    echoed = [k for k, port in enumerate(outputs) if port.signal in controller.signals]
    rests = [outputs[k].rest for k in echoed]

    builder, start = GraphBuilder(), len(sensed) + controller.memory_size
    known = builder.input + np.r_[np.zeros(start), rests] if any(rests) else builder.input
    columns = {name: k for k, name in enumerate(sensed)} | {outputs[k].signal: start + n for n, k in enumerate(echoed)}
    commands, *kept = controller.wire(known, [columns[name] for name in controller.signals], range(len(sensed), start))
    limits = np.array([setup.limits[name] for name in controller.commands]).T
    if np.isfinite(limits).any():
        commands = commands.clip(*limits)
    if echoed:
        kept.append(commands.take(echoed) - np.array(rests))
    states = controller.memory_size + len(echoed)
    return Law(description, builder.graph(commands, *kept), inputs, outputs, [1.0] * states, controller.period)


def _port(signal: Signal) -> Port:
    rest = signal.rest if signal.role == "command" else None
    return Port(signal.name, signal.unit or "1", signal.description, float(rest or 0), signal.is_measured)
