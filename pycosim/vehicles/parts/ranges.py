"""Whether rides took a fitted part beyond its logs."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from pycosim.vehicles.parts.fitted import INPUTS, FittedSpring
from pycosim.vehicles.parts.slots import Linkage, Slot


def range_warning(
    part: FittedSpring,
    slot: Slot,
    rides: Sequence[Mapping[str, np.ndarray]],
    read_at_rest: Callable[[Sequence[str]], Mapping[str, float]],
) -> str:
    """How often the part was beyond its logs, if ever. What a ride does not hold is taken from the vehicle at rest."""
    linkage, tire = Linkage(slot, [part.command], slot.kind.setup, prefers_states=False), slot.variable("tireLoad")
    rest = read_at_rest([*linkage.reads, *filter(None, [tire])])
    found = []
    for ride in rides:
        signals = np.array(
            np.broadcast_arrays(*(np.ravel(ride.get(name, rest[name])) for name in linkage.reads)), float
        )
        inputs = dict(zip(INPUTS, linkage.at_part(signals), strict=False)) | linkage.setup(signals)
        if not part.is_inflatable:
            inputs.pop("load", None)
        elif "load" in inputs and tire and tire in ride:
            # A drawn payload shows only in the tire's load at the start.
            inputs["load"] += (np.ravel(ride[tire])[0] - rest[tire]) / linkage.ratio(signals)
        found.append(inputs)
    beyond = part.beyond({name: np.concatenate([inputs[name] for inputs in found]) for name in found[0]})
    return part.describe(beyond, slot.name) if beyond else ""
