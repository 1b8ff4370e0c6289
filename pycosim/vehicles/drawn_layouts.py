"""Where the wheels are when parameters differ from lane to lane."""

from collections.abc import Mapping, Sequence

import numpy as np

from pycosim.vehicles.draws import Ranges, set_covered, variable_of
from pycosim.vehicles.layout import WheelLayout, place_names
from pycosim.vehicles.vehicle import Vehicle


def layouts(vehicle: Vehicle, values: Mapping[str, Sequence[float]]) -> list[WheelLayout]:
    """For a copy of the vehicle with each of these values. A place may follow from them, so the FMU works it out."""
    layout, ports, count = vehicle.layout, vehicle.ports, max(map(len, values.values()))
    if len(ports.corners) == 1:
        return [layout] * count
    names = [name for name in (*place_names(ports, "X"), *place_names(ports, "Y")) if name in vehicle.fmu.variables]
    with vehicle.open_batch(count, 1.0, (*vehicle.commands, *ports.roads), outputs=names, threads=1) as batch:
        for name, each in values.items():
            set_covered(batch, name, each)
        batch.reset()
        rows = [dict(zip(batch.column, row, strict=True)) for row in batch.outputs.tolist()]
        # A car that cannot start says so when it is ridden.
        return [
            layout if failed else layout.at(vehicle.fmu, ports, row)
            for failed, row in zip(batch.status, rows, strict=True)
        ]


def moving_wheels(vehicle: Vehicle, ranges: Ranges) -> list[str]:
    """The parameters that change a wheelbase or a track over their ranges. Shifting the centre of mass does not."""
    real = {name: ends for name, ends in ranges.items() if variable_of(vehicle.fmu, name).kind == "Real"}
    if not real:
        return []
    trials = {
        name: [end if other == name else sum(ends) / 2 for other in real for end in ends] for name, ends in real.items()
    }
    sizes = [(*layout.behind, layout.track) for layout in layouts(vehicle, trials)]
    return [name for k, name in enumerate(real) if not np.allclose(sizes[2 * k], sizes[2 * k + 1], 0, 1e-9)]
