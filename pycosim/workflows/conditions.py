"""What `ride`, `response` and `tune` share: the car, the road, the readings and the controllers that a user gave."""

import inspect
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pycosim.control.catalogue import ControllerLike, is_run, make_controller, name_of
from pycosim.control.controller import Controller
from pycosim.control.design.problem import DesignProblem
from pycosim.control.python import PythonController
from pycosim.errors import InputError, check_known, check_range
from pycosim.errors.arguments import checked
from pycosim.learning.run_record import RUN_FILE, RunRecord
from pycosim.roads import Road, parse_road
from pycosim.storage.formats import PathLike, TableLike
from pycosim.tables.units import Quantity
from pycosim.vehicles.draws import split_draws
from pycosim.vehicles.on_road import CarOnRoad
from pycosim.vehicles.sensors import noise_levels
from pycosim.vehicles.vehicle import Vehicle


class RideConditions:
    """The arguments are those of `ride`."""

    @checked
    def __init__(
        self,
        vehicle: Vehicle | PathLike | None,
        road: Road | TableLike,
        speed: Quantity,
        controllers: Sequence[ControllerLike],
        *,
        spring: Any = None,
        parameters: Mapping[str, Quantity | Sequence[Quantity]] = {},
        duration: Quantity | None = None,
        period: Quantity = 0.01,
        force_limit: Quantity | None = None,
        delay: Quantity | None = None,
        noise: Mapping[str, Quantity] | None = None,
        observations: Sequence[str] = (),
        columns: Mapping[str, str | int] = {},
        units: Mapping[str, str] = {},
        engine: str = "auto",
    ) -> None:
        #: The controllers as they were given, under the names that results show.
        self.specs, self._observations = _named(controllers), observations
        check_range("The number of controllers", len(self.specs), 1)
        source: Any = vehicle or next(filter(is_run, self.specs.values()), "sedan")
        trained = RunRecord.load(Path(source)).env if is_run(source) and (Path(source) / RUN_FILE).is_file() else {}
        senses = {key: value for key, value in {"delay": delay, "noise": noise}.items() if value is not None}
        self._inherited = {key: trained[key] for key in ("delay", "noise") if trained.get(key) and key not in senses}
        self._drawn = {name: ends for name, ends in trained.get("parameters", {}).items() if name not in parameters}
        settings: Any = {"duration": duration, "period": period, "force_limit": force_limit, **senses}
        course, car = parse_road(road, columns, units), Vehicle.load(source, parameters, spring, engine=engine)
        self.setup = CarOnRoad.checked(car, course, speed, **settings, **self._inherited)
        self.problem = DesignProblem(self.setup)
        place = Path(road).name if isinstance(road, str | os.PathLike) else "a road of your own"
        self.drive = f"{place} at {self.setup.speed * 3.6:.3g} km/h"

    @classmethod
    def check_options(cls, command: str, options: Iterable[str], unused: Sequence[str] = ()) -> None:
        """Refuse, in the command's own name, a keyword that it would pass on and that is none of these."""
        known = [name for name, p in inspect.signature(cls).parameters.items() if p.kind is p.KEYWORD_ONLY]
        for name in options:
            check_known(f"argument of {command}", name, [other for other in known if other not in unused])

    def controller(self, spec: ControllerLike, problem: DesignProblem | None = None, prove: bool = True) -> Controller:
        """Made for these conditions, or for a changed car's `problem`."""
        law = make_controller(spec, problem or self.problem, sensors=self._observations, prove=prove)
        if not self._observations:
            return law
        # A controller always knows what it commanded.
        car = self.setup.vehicle
        allowed = (*(car.ports[signal].name for signal in self._observations), *car.commands)
        if isinstance(law, PythonController) and not law.states_its_signals:
            law.signals = tuple(signal for signal in law.signals if signal in allowed)
        if hidden := [signal for signal in dict.fromkeys(law.signals) if signal not in allowed]:
            listed = ", ".join(hidden[:8]) + (", ..." if len(hidden) > 8 else "")
            raise InputError(
                f"'{name_of(spec)}' reads {listed}. Observe these too, or choose one that does without, such as lqg."
            )
        return law

    def stated(self) -> tuple[dict[str, Any], list[str]]:
        """The parameters, the delay and the noise that apply: as numbers, and in words that say which are a run's."""
        setup = self.setup
        car, ranges = setup.vehicle, split_draws(setup.vehicle.fmu, self._drawn)[1]
        noise = noise_levels(setup.noise, "signal", {name: car.ports[name].unit for name in setup.noise})

        def shown(name: str, value: float, unit: str) -> str:
            return f"{name} = {value:g} {unit.removeprefix('1')}".strip()

        values = [
            shown(name, value, car.fmu.variables[name].unit)
            + (" (training drew it from {:g} to {:g})".format(*ranges[name]) if name in ranges else "")
            for name, value in car.values.items()
        ]
        lines = {
            "parameters": values,
            "delay": [f"{1e3 * setup.delay:g} ms"] if setup.delay else [],
            "noise": [shown(name, level, car.ports[name].unit) for name, level in noise.items()],
        }
        notes = [
            f"{key.capitalize()}{', as in training' if key in self._inherited else ''}: {', '.join(items)}."
            for key, items in lines.items()
            if items
        ]
        return {"parameters": dict(car.values), "delay": setup.delay, "noise": noise}, notes


def inputs_of(arguments: Mapping[str, Any]) -> list[Any]:
    """Those that may be files or folders, which the command's output must not replace."""
    return [*map(arguments.get, ("vehicle", "road", "spring")), *arguments["controllers"]]


def _named(controllers: Iterable[ControllerLike]) -> dict[str, ControllerLike]:
    """Different controllers of one name, such as two lambdas, are numbered."""
    specs: dict[str, ControllerLike] = {}
    for spec in controllers:
        name, count = name_of(spec), 1
        while name in specs and not isinstance(spec, str | os.PathLike) and specs[name] is not spec:
            name = f"{name_of(spec)} {(count := count + 1)}"
        specs[name] = spec
    return specs
