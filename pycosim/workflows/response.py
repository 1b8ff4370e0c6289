"""pycosim response"""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from pycosim.control.catalogue import ControllerLike
from pycosim.control.design.modes import modes
from pycosim.control.sine_response import SineResponse, post_motions, sine_responses
from pycosim.errors import InputError, SimulationError, check_known, check_range
from pycosim.errors.arguments import checked
from pycosim.report.provenance import ride_provenance
from pycosim.report.response_result import FrequencyResponse
from pycosim.roads import Road
from pycosim.roads.base import SPEED
from pycosim.storage.formats import PathLike, TableLike, to_json
from pycosim.storage.outputs import output_folder
from pycosim.tables.units import Quantity, quantity
from pycosim.tables.writer import write_rows
from pycosim.vehicles.vehicle import Vehicle
from pycosim.workflows.conditions import ResponseOptions, RideConditions, inputs_of

_FREQUENCIES = tuple(float(f"{frequency:.3g}") for frequency in np.geomspace(0.5, 25, 60))
_UNSTEADY = 0.01

log = logging.getLogger(__name__)


@checked
def response(
    vehicle: Vehicle | PathLike | None = None,
    controllers: Sequence[ControllerLike] = ("passive",),
    amplitude: Quantity = 0.005,
    frequencies: Sequence[Quantity] | None = None,
    *,
    motions: Sequence[str] = (),
    road: Road | TableLike = "iso:B",
    speed: Quantity = SPEED,
    out: PathLike | None = None,
    overwrite: bool = False,
    **options: Unpack[ResponseOptions],
) -> FrequencyResponse:
    """The passive car's modes, and each controller's gain and phase from a sine road to every signal.

    A car with several corners stands on a rig with a post under each wheel. `motions` are the ways in which the posts
    move, by default all that the car has of heave, pitch, roll and warp.

    The default is 60 frequencies from 0.5 to 25 Hz. `road` and `speed` are those that controllers are designed for,
    and on which the car is linearised for its modes. `options` are further keywords of `ride`.
    """
    height = quantity("amplitude", amplitude, "m")
    check_range("amplitude", height, 1e-5, 0.5, "m")
    hertz = _checked_frequencies(_FREQUENCIES if frequencies is None else frequencies)
    given: dict[str, Any] = {**options, "vehicle": vehicle, "road": road, "speed": speed, "controllers": controllers}
    with output_folder(out, "response", overwrite, inputs_of(given)) as draft:
        conditions = RideConditions(**given)
        car, laws = conditions.setup.vehicle, [conditions.controller(spec) for spec in conditions.specs.values()]
        posts, ratios = post_motions(car.layout), dict[str, dict[str, Any]]()
        for motion in motions:
            check_known(f"motion of the posts under {car.name},", motion, posts)
        found: dict[str, SineResponse] = {}
        for motion in dict.fromkeys(motions or posts):
            responses = sine_responses(conditions.setup, laws, height, hertz, posts[motion])
            for name, one in zip(conditions.specs, responses, strict=True):
                where = f" in {motion}" if len(posts) > 1 else ""
                if one.failure:
                    sine = f"a sine of {1e3 * height:g} mm{where}"
                    raise SimulationError(f"With the controller '{name}', on {sine}: {one.failure}")
                found[name + where], ratios.setdefault(motion, {})[name] = one, one.ratios
        warnings, (values, notes) = _warnings(hertz, found), conditions.stated()
        if len(posts) > 1:
            notes.append("The posts move with no delay between the axles, which would mislead wheelbase preview.")
        try:
            passive_modes = modes(conditions.problem.model, car.layout)
            notes.append(f"The modes are those of the passive car as it moves on {conditions.drive}.")
        except (InputError, SimulationError) as error:
            passive_modes = []
            warnings.append(f"The modes need a linear model, and there is none. {error}")
        for warning in warnings:
            log.warning("%s", warning)
        warnings += filter(None, [car.undriven_warning])  # The vehicle has logged it.

        description = f"{car.name} on sine roads of {1e3 * height:g} mm amplitude, simulated until steady"
        units = {s: car.ports[s].unit for s in car.signals}
        made = ride_provenance(conditions.setup, 0, duration=None, amplitude=height)
        result = FrequencyResponse(
            description, passive_modes, hertz, height, ratios, units, warnings, values, notes, made
        )
        if draft:
            _save(result, draft)
    return result


def _checked_frequencies(given: Sequence[Quantity]) -> np.ndarray:
    check_range("The number of frequencies", len(given), 1, 1000)
    frequencies = [quantity("A frequency", frequency, "Hz") for frequency in given]
    for frequency in frequencies:
        check_range("A frequency", frequency, 0.02, 200, "Hz")
    return np.array(frequencies)


def _warnings(frequencies: np.ndarray, found: Mapping[str, SineResponse]) -> list[str]:
    def where(marks: Mapping[str, np.ndarray]) -> str:
        spans = {name: sorted({*frequencies[mark]}) for name, mark in marks.items() if mark.any()}
        return "; ".join(
            f"with {name} at {span[0]:g} Hz"
            if len(span) == 1
            else f"with {name} between {span[0]:g} and {span[-1]:g} Hz"
            for name, span in spans.items()
        )

    warnings = []
    if places := where({name: one.hits_a_stop for name, one in found.items()}):
        warnings.append(f"The suspension reaches a stop {places}. A smaller amplitude avoids that.")
    if places := where({name: one.unloads_a_tire for name, one in found.items()}):
        warnings.append(f"A tire loses all its load {places}. A smaller amplitude avoids that.")
    if places := where({name: one.change > _UNSTEADY for name, one in found.items()}):
        most = max(one.change.max() for one in found.values())
        warnings.append(
            f"The response does not settle {places}: its last two measurements differ by up to {most:.0%}. "
            "Look for a mode with little damping, or a law that switches irregularly."
        )
    return warnings


def _save(result: FrequencyResponse, folder: Path) -> None:
    from pycosim.report.response import write_response_report

    write_response_report(folder / "report.html", result)
    (folder / "response.json").write_text(to_json(result.to_json()))
    write_rows(folder / "response.csv", result.rows())
