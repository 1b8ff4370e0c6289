"""A user's own controller: a Python function or object from the readings by name to the commands by name."""

import copy
import functools
import inspect
import runpy
import traceback
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pycosim.errors import InputError, check_known, check_range
from pycosim.storage.formats import existing_file
from pycosim.tables.choices import Choice
from pycosim.tables.units import quantity
from pycosim.vehicles.on_road import CarOnRoad
from pycosim.vehicles.ports import describe


class PythonController:
    """`law(signals)` gets an array with a value for each car under each name. It may have `reset(mask)`, `period`, and
    `reads`, without which it gets every signal of the vehicle and all that is among `sensors`.

    A trial call at rest shows which commands it gives. The first batch is driven by the user's own object, and each
    further one by a copy of it as it was given.
    """

    memory_size = 1  # Whether the law has been reset.

    def __init__(self, law: Any, setup: CarOnRoad, sensors: Sequence[str] = (), name: str | None = None) -> None:
        self.name = name or law_name(law)
        self.law = law = self._guarded(law) if isinstance(law, type) else law
        if not callable(law):
            raise InputError(
                f"The controller is of the type {type(law).__name__}, but must be a name such as 'lqr', a file, or a "
                "function from the signals to the commands."
            )
        car, reads = setup.vehicle, getattr(law, "reads", None)
        self.period = quantity(f"The period of '{self.name}'", getattr(law, "period", None) or setup.period, "s")
        check_range(f"The period of '{self.name}'", self.period, 1e-6, 10, "s")
        self.states_its_signals = reads is not None
        reads = (*car.signals, *sensors) if reads is None else [reads] if isinstance(reads, str) else reads
        named = [car.ports[name] for key in reads for name in car.ports.of(key) or [key]]
        whole = tuple(dict.fromkeys(signal.name for signal in named))
        # A quarter car's law reads by kind, and only its answer shows whether this is one.
        kinds = [signal.name.partition("[")[0] for signal in named if signal.corner]
        self.signals = tuple(dict.fromkeys([*whole, *kinds]))

        self._unused, self._fresh, self._running = [law], _copied(law), _copied(law)
        rests = [car.rest.get((*car.ports.of(name), name)[0], 0.0) for name in self.signals]
        self.commands = tuple(self._call(np.array([rests]), np.ones(1, bool)))
        known = [describe(name).kind for name in car.commands]
        if any(describe(name).corner for name in self.commands):
            self.signals, known = whole, [*car.commands]
        for command in self.commands:
            check_known(f"command from '{self.name}',", command, dict.fromkeys(known))
        self._running = None

    def __copy__(self) -> "PythonController":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _running=None)
        return twin

    def act(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray:
        if self._running is None:
            self._running = self._unused.pop() if self._unused else _copied(self._fresh)
        answer = self._call(readings, memory[:, 0] == 0)
        memory[:] = 1
        if answer.keys() != set(self.commands):
            raise InputError(f"'{self.name}' gave {', '.join(self.commands)} at rest. It must always give just those.")
        commands = np.empty((len(readings), len(self.commands)))
        for k, name in enumerate(self.commands):
            try:
                commands[:, k] = answer[name]
            except (ValueError, TypeError):
                raise InputError(
                    f"'{self.name}' must give as {name} a number, or one for each car: shape ({len(readings)},)."
                ) from None
        if not np.isfinite(commands).all():
            raise InputError(
                f"'{self.name}' gave a command that is NaN or infinite. Look in it for a division by zero."
            )
        return commands

    def _call(self, readings: np.ndarray, starting: np.ndarray) -> Mapping[str, Any]:
        if starting.any() and hasattr(self._running, "reset"):
            self._guarded(self._running.reset, starting)
        answer = self._guarded(self._running, _Readings(zip(self.signals, readings.T.copy(), strict=True)))
        if not (isinstance(answer, Mapping) and answer):
            raise InputError(f"'{self.name}' must return its commands by name, as in {{'force': ...}}.")
        return answer

    def _guarded(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            raise InputError(f"The controller '{self.name}' failed: {_account(error)}") from error


class _Readings(dict[str, np.ndarray]):
    def __missing__(self, name: str) -> None:
        check_known("signal", name, self)


def law_name(law: Any) -> str:
    named = law.func if isinstance(law, functools.partial) else law
    return str(getattr(named, "__name__", type(named).__name__))


def load_law(choice: Choice) -> Any:
    """`FILE.py:NAME`. Options after it, as in `law.py:Skyhook,c=3000`, are keywords of the class or the function."""
    if len(choice.values) != 1:
        raise InputError(f"Name one function or object in {choice.file}, as in {choice.file}:law.")
    path, (name,) = existing_file(choice.file or ""), choice.values
    keywords = {key: quantity(key, value, "") for key, value in choice.options.items()}
    try:
        defined = runpy.run_path(str(path))
        check_known(f"function of {path},", name, [key for key, value in defined.items() if callable(value)])
        if inspect.isclass(law := defined[name]):
            return law(**keywords)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path} cannot be run: {_account(error)}") from error
    if keywords and not inspect.isfunction(law):
        raise InputError(f"{name} is an object already, so it takes no option {min(keywords)}. Name its class.")
    return functools.update_wrapper(functools.partial(law, **keywords), law) if keywords else law


def _copied(law: Any) -> Any:
    """One that holds a connection or a lock cannot be copied, and is shared."""
    try:
        return copy.deepcopy(law)
    except (TypeError, ValueError, RuntimeError):
        return law


def _account(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[1:]
    where = next((f" at {frame.filename}:{frame.lineno}" for frame in place if "runpy" not in frame.filename), "")
    return f"{type(error).__name__}{where}: {error}"
