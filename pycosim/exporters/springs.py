"""A surrogate of the air spring as a law, and a motion to check it on."""

import numpy as np

from pycosim.exporters.law import Law, Port
from pycosim.exporters.reference import Trajectory
from pycosim.networks.builder import GraphBuilder
from pycosim.vehicles.parts.fitted import INPUTS, OUTPUTS, FittedSpring, Surrogate

# The names are those of Suspension.FMUs.AirSpring, so that an export can take its place.
_PORTS = {
    "compression": ("compression", "m", "Shortening of the spring"),
    "velocity": ("compressionVelocity", "m/s", "Derivative of the compression"),
    "valve": ("valve", "1", "1 opens the valve and 0 shuts it"),
    "damperCommand": ("damperCommand", "1", "0 is the softest setting and 1 the hardest"),
    "initialPressure": ("initialPressure", "Pa", "Pressure at rest and at zero compression, gauge"),
    "height": ("height", "m", "Length beyond design height at zero compression"),
    "force": ("force", "N", "Total force; positive pushes the ends apart"),
    "pressure": ("pressure", "Pa", "Pressure in the bellows, gauge"),
    "outside": ("outside", "1", "Above 0 where the inputs leave the range of the rig logs"),
}
_ROWS, _INTERVAL = 200, 0.001


def spring_law(spring: Surrogate, description: str) -> Law:
    builder, states = GraphBuilder(), len(spring.nominals)
    shown = [k for k, name in enumerate(OUTPUTS) if name != "pressure" or spring.has_pressure]
    names, given = list(INPUTS), builder.input
    # A car would try in vain to inflate it.
    if not spring.is_inflatable:
        place = names.index("initialPressure")
        columns = [*range(len(names) - 1 + states)]
        columns.insert(place, len(columns))
        given = builder.apply("join", builder.input, spring.defaults[names.pop(place)]).take(columns)
    results = [builder.embed(spring.graph, given).take([*shown, *range(len(OUTPUTS), len(OUTPUTS) + states)])]
    if states:
        # The first states follow the valve in a straight line, within the range of the logs.
        low, high = spring.ranges["valve"]
        shut, opened = spring.initial_states(np.array([low, high]))
        slope = (opened - shut) / ((high - low) or 1)
        valve = builder.input.take([names.index("valve")]).clip(low, high)
        results.append(builder.apply("linear", valve, slope[:, None], shut - slope * low))
    inputs = [
        Port(
            *_PORTS[spring.command if name == "valve" else name],
            spring.defaults.get(name, 0.0),
            is_parameter=name in ("initialPressure", "height"),
        )
        for name in names
    ]
    if spring.conventions.get("by_load"):
        description += " Its initialPressure stands for the static load over 0.01 m2."
    return Law(
        description, builder.graph(*results), inputs, [Port(*_PORTS[OUTPUTS[k]]) for k in shown], spring.nominals
    )


def stroke(spring: FittedSpring, time: np.ndarray) -> dict[str, np.ndarray]:
    """One cycle over half the range of the logs, during which the valve switches."""
    amplitude, rate = np.ptp(spring.ranges["compression"]) / 4, 2 * np.pi / time[-1]
    return {
        "compression": amplitude * np.sin(rate * time),
        "compressionVelocity": amplitude * rate * np.cos(rate * time),
        spring.command: np.where(time < time[-1] / 2, *spring.ranges["valve"]),
    }


def spring_trajectory(spring: Surrogate, law: Law) -> Trajectory:
    columns = stroke(spring, _INTERVAL * np.arange(_ROWS))
    inputs = np.column_stack([columns.get(port.name, np.full(_ROWS, port.rest)) for port in law.inputs])
    return Trajectory.through_torch(law, _INTERVAL, inputs)
