"""What `ride`, `response` and `tune` share: the car, the road, the readings and the controllers that a user gave."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

import numpy as np

from pycosim.control.catalogue import KINDS as CONTROLLERS
from pycosim.control.catalogue import ControllerLike, is_run, make_controller, name_of
from pycosim.control.controller import Controller
from pycosim.control.cost import by_signal
from pycosim.control.design.problem import DesignProblem
from pycosim.control.python import PythonController
from pycosim.errors import InputError, check_range
from pycosim.learning.run_record import RUN_FILE, RunRecord
from pycosim.roads import Road, parse_road
from pycosim.roads.catalogue import KINDS as ROADS
from pycosim.storage.formats import PathLike, TableLike
from pycosim.tables.units import Quantity
from pycosim.vehicles.draws import Drawn, split_draws
from pycosim.vehicles.on_road import CarOnRoad
from pycosim.vehicles.parts.storage import by_corners
from pycosim.vehicles.ports import covered
from pycosim.vehicles.sensor_settings import Delay
from pycosim.vehicles.vehicle import Vehicle

_FAULTS = ("delay", "noise", "bias", "quantisation", "bandwidth")  # Of the sensors.
_ELEMENT = re.compile(r"\[\d+\]$")


class ResponseOptions(TypedDict, total=False):
    """The keywords of `ride` that `response` takes too."""

    spring: Any
    damper: Any
    parameters: Mapping[str, Quantity | Sequence[Quantity]]
    period: Quantity
    force_limit: Quantity | None
    delay: Delay | None
    noise: Mapping[str, Quantity] | None
    bias: Mapping[str, Drawn] | None
    quantisation: Mapping[str, Quantity] | None
    bandwidth: Mapping[str, Quantity] | None
    observations: Sequence[str]
    columns: Mapping[str, str | int]
    units: Mapping[str, str]
    engine: str


class RideOptions(ResponseOptions, total=False):
    """The further keywords of `ride`, which `tune` takes too. Each is also an option of the command."""

    duration: Quantity | None
    contact: str | None
    seat: str | Sequence[Quantity]


class RideConditions:
    """The arguments are those of `ride`."""

    def __init__(
        self,
        vehicle: Vehicle | PathLike | None,
        road: Road | TableLike,
        speed: Quantity,
        controllers: Sequence[ControllerLike],
        **options: Unpack[RideOptions],
    ) -> None:
        #: The controllers as they were given, under the names that results show.
        self.specs, self._observations = _named(controllers), options.get("observations", ())
        parameters, spring, damper = options.get("parameters", {}), options.get("spring"), options.get("damper")
        check_range("The number of controllers", len(self.specs), 1)
        source: Any = vehicle or next(filter(is_run, self.specs.values()), "sedan")
        trained = RunRecord.load(Path(source)).env if is_run(source) and (Path(source) / RUN_FILE).is_file() else {}
        senses = {key: value for key, value in options.items() if key in _FAULTS and value is not None}
        self._inherited = {key: trained[key] for key in _FAULTS if trained.get(key) and key not in senses}
        self._drawn = {name: ends for name, ends in trained.get("parameters", {}).items() if name not in parameters}
        settings: Any = {key: options.get(key) for key in ("duration", "force_limit")} | senses
        settings["period"] = options.get("period", 0.01)
        settings["contact"] = options.get("contact") or trained.get("contact", "point")
        settings["seat"] = options.get("seat", ())
        course = parse_road(road, options.get("columns", {}), options.get("units", {}))
        car = Vehicle.load(source, parameters, spring, damper=damper, engine=options.get("engine", "auto"))
        self._parts = by_corners("spring", spring) | by_corners("damper", damper)
        self.setup = CarOnRoad.checked(car, course, speed, **settings, **self._inherited)
        self.problem = DesignProblem(self.setup)
        place = Path(road).name if isinstance(road, str | os.PathLike) else "a road of your own"
        self.drive = f"{place} at {self.setup.speed * 3.6:.3g} km/h"

    def controller(self, spec: ControllerLike, problem: DesignProblem | None = None, prove: bool = True) -> Controller:
        """Made for these conditions, or for a changed car's `problem`."""
        law = make_controller(spec, problem or self.problem, sensors=self._observations, prove=prove)
        if not self._observations:
            return law
        # A controller always knows what it commanded.
        car = self.setup.vehicle
        observed = by_signal(car.ports, dict.fromkeys(self._observations))
        allowed = (*(car.ports[signal].name for signal in observed), *car.commands)
        if isinstance(law, PythonController) and not law.states_its_signals:
            law.signals = tuple(signal for signal in law.signals if signal in allowed)
        if hidden := [signal for signal in dict.fromkeys(law.signals) if signal not in allowed]:
            listed = ", ".join(hidden[:8]) + (", ..." if len(hidden) > 8 else "")
            raise InputError(
                f"'{name_of(spec)}' reads {listed}. Observe these too, or choose one that does without, such as lqg."
            )
        return law

    def stated(self) -> tuple[dict[str, Any], list[str]]:
        """The parameters and the sensors' faults that apply: as numbers, and in words that say which are a run's."""
        setup = self.setup
        car, settings = setup.vehicle, setup.sensor_settings
        units = {name: car.ports[(*car.ports.of(name), name)[0]].unit for name in settings.named}
        sensors = settings.by_signal(units, setup.period, ())
        tables = {fault: getattr(setup, "delays" if fault == "delay" else fault) for fault in _FAULTS}
        faults = {fault: {name: getattr(sensors[name], fault) for name in table} for fault, table in tables.items()}

        def shown(name: str, value: Any, unit: str) -> str:
            ends = dict.fromkeys(f"{end:g}" for end in np.ravel(value))
            return f"{name} = {' to '.join(ends)} {unit.removeprefix('1')}".strip()

        lines = {"parameters": [*_parameters_in_words(car, self._drawn)]}
        for fault, table in faults.items():
            unit = {"delay": "s", "bandwidth": "Hz"}.get(fault)
            lines[fault] = [shown(name, value, unit or units[name]) for name, value in table.items()]
        parts = {key: _part_name(self._parts.get(key)) for key in car.parts}
        lines |= {key: [name] for key, name in parts.items()}
        if setup.delay and not setup.delays:
            lines["delay"] = [f"{1e3 * setup.delay:g} ms"]
        notes = [
            f"{key.capitalize()}{', as in training' if key in self._inherited else ''}: {', '.join(items)}."
            for key, items in lines.items()
            if items
        ]
        given = {fault: table for fault, table in faults.items() if table} | ({"parts": parts} if parts else {})
        return {"parameters": dict(car.values), "delay": setup.delay, "noise": {}} | given, notes


def inputs_of(arguments: Mapping[str, Any]) -> list[Any]:
    """Those that may be files or folders, which the command's output must not replace."""
    kinds = [(arguments["road"], ROADS), *((spec, CONTROLLERS) for spec in arguments["controllers"])]
    named = [spec for spec, known in kinds if not (isinstance(spec, str) and spec.partition(":")[0].lower() in known)]
    parts = [part for kind in ("spring", "damper") for part in by_corners(kind, arguments.get(kind)).values()]
    return [arguments["vehicle"], *parts, *named]


def _parameters_in_words(car: Vehicle, drawn: Mapping[str, Drawn]) -> Iterator[str]:
    """An array that is set whole is named once, with one value if its elements are alike."""
    ends = {one: both for name, both in split_draws(car.fmu, drawn)[1].items() for one in covered(car.fmu, name)}
    ranges = {name: (low, high) for name, (low, high) in ends.items() if low < high}
    arrays = defaultdict(list)
    for name in car.fmu.variables:
        arrays[_ELEMENT.sub("", name)].append(name)
    groups: dict[str, list[str]] = {}
    for name in car.values:
        elements = arrays[array := _ELEMENT.sub("", name)]
        is_whole = all(one in car.values and ranges.get(one) == ranges.get(name) for one in elements)
        groups |= {array: elements} if is_whole else {name: [name]}
    for label, names in groups.items():
        values = [f"{car.values[name]:g}" for name in names]
        text = values[0] if len({*values}) == 1 else f"[{', '.join(values)}]"
        origin = " (training drew it from {:g} to {:g})".format(*ranges[names[0]]) if names[0] in ranges else ""
        yield f"{label} = {text} {car.fmu.variables[names[0]].unit.removeprefix('1')}".strip() + origin


def _part_name(given: Any) -> str:
    if isinstance(given, str | os.PathLike):
        return Path(given).name
    return "the one that the vehicle brings" if given is None else getattr(given, "__name__", "one of your own")


def _named(controllers: Iterable[ControllerLike]) -> dict[str, ControllerLike]:
    """Different controllers of one name, such as two lambdas, are numbered."""
    specs: dict[str, ControllerLike] = {}
    for spec in controllers:
        name, count = name_of(spec), 1
        while name in specs and not isinstance(spec, str | os.PathLike) and specs[name] is not spec:
            name = f"{name_of(spec)} {(count := count + 1)}"
        specs[name] = spec
    return specs
