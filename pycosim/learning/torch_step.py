"""One control period as a differentiable torch operation."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from pycosim.equations.graph import symbols
from pycosim.errors import InputError, check_count, check_known, check_range
from pycosim.errors.arguments import checked
from pycosim.solver.batch import MAX_INSTANCES, Batch
from pycosim.solver.tape import Tape
from pycosim.storage.formats import PathLike
from pycosim.tables.units import Quantity, quantity
from pycosim.vehicles.ports import Ports, describe
from pycosim.vehicles.source import open_fmu
from pycosim.vehicles.vehicle import Vehicle

_KEPT_SIZES = 4
# A step across a kink, such as a stop, is far less exact in its gradient than in its result.
_TOLERANCE = 1e-9


class Advance(torch.autograd.Function):
    """`Advance.apply(tape, states, inputs)` advances the tape's batch, and gives its new states and its samples.

    `states` must be those that the batch has, and only carries the gradient. `inputs` has all of the batch's input
    columns. The samples are followed by the tapped outputs. A lane that stops is left to the caller.
    """

    @staticmethod
    def forward(context: Any, tape: Tape, states: torch.Tensor, inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        batch = tape.batch
        batch.inputs[:] = inputs.detach().numpy()
        batch.advance()
        context.recording = tape.recording() if any(context.needs_input_grad) else None
        samples = np.concatenate([batch.samples, batch.tapped[:, None]], axis=1)
        return torch.from_numpy(batch.states.copy()), torch.from_numpy(samples)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, by_state: torch.Tensor, by_sample: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return None, *map(torch.from_numpy, context.recording.backward(by_state.numpy(), by_sample.numpy()))


@checked
class TorchStep:
    """One period of a model, differentiable in its state and its inputs.

    `step(state, inputs)` holds the inputs for the period, and gives the new state and the outputs at its end. An input
    that is left out keeps its start value, or the one in `parameters`. Tensors are float64, with a row for each copy of
    the model. `states` names the columns of the state. If the equations use the time, that is a last column.

    On a car with several corners, an input such as `force` sets them all, alike or with a column for each.
    """

    def __init__(
        self,
        model: PathLike,
        period: Quantity = 0.01,
        parameters: Mapping[str, Quantity] = {},
        *,
        spring: Any = None,
        damper: Any = None,
        tolerance: float = _TOLERANCE,
    ) -> None:
        self.period = quantity("period", period, "s")
        check_range("period", self.period, 1e-6, unit="s")
        self._model, self._parameters, self._tolerance = model, parameters, tolerance
        self._parts = {name: part for name, part in (("spring", spring), ("damper", damper)) if part is not None}
        self._tapes: dict[int, tuple[Tape, np.ndarray, torch.Tensor]] = {}
        batch = self._tape(1)[0].batch
        e = batch.engine.expressions  # type: ignore[attr-defined]
        self._is_timed = e.time in symbols([*e.derivatives, *e.outputs, *e.indicators, *e.checks])
        self._size, own = batch.states.shape[1], [name.removeprefix("_D_outputAlias_") for name in batch.fmu.states]
        self.states = (
            *own,
            *(f"{'+'.join(self._parts) or 'parts'}.state[{k + 1}]" for k in range(self._size - len(own))),
            *["time"] * self._is_timed,
        )
        self.inputs, self.outputs = tuple(batch.input_column), tuple(batch.column)
        self._columns: dict[str, list[int]] = {}
        for k, name in enumerate(self.inputs):
            for key in {name, describe(name).kind}:
                self._columns.setdefault(key, []).append(k)

    def __repr__(self) -> str:
        return f"TorchStep({self._model}, period={self.period:g}, {len(self.states)} states)"

    def initial_state(self, rows: int = 1) -> torch.Tensor:
        """The state at rest, with a row for each copy of the model."""
        check_count("The number of rows", rows, 1, MAX_INSTANCES)
        return torch.from_numpy(np.pad(self._tape(1)[1][0], (0, int(self._is_timed)))).repeat(rows, 1)

    def __call__(
        self, state: torch.Tensor, inputs: Mapping[str, Any] = {}
    ) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
        if not isinstance(state, torch.Tensor) or state.ndim != 2 or state.shape[1] != len(self.states):
            raise InputError(
                f"The state must be a tensor with {len(self.states)} columns, as initial_state gives, and a row a copy."
            )
        if not isinstance(inputs, Mapping):
            raise InputError("The inputs must be a dict by name, such as {'force': force}.")
        rows, state = len(state), state.to("cpu", torch.float64)
        tape, rest, resting_inputs = self._tape(rows)
        columns = list(resting_inputs.unbind(1))
        # A corner that is named wins over its kind.
        for name, value in sorted(inputs.items(), key=lambda item: item[0] in self.inputs):
            check_known("input", name, self._columns)
            places = self._columns[name]
            try:
                column = torch.as_tensor(value, dtype=torch.float64, device="cpu")
            except (TypeError, ValueError) as error:
                raise InputError(f"The input {name} is {value!r}, but must be a number or a tensor, in SI.") from error
            if column.shape not in ((), (rows,), (rows, 1), (rows, len(places))):
                raise InputError(f"The input {name} has shape {tuple(column.shape)}. Give one value for each row.")
            parts = column.unbind(1) if column.ndim == 2 else [column.expand(rows)]
            for place, part in zip(places, itertools.cycle(parts)):
                columns[place] = part
        given, numbers = torch.stack(columns, 1) if columns else resting_inputs, state.detach().numpy()
        if not (np.isfinite(numbers).all() and given.isfinite().all()):
            raise InputError("The state or an input is NaN or infinite. Check what computes it.")
        tape.batch.place(numbers[:, : self._size], numbers[:, -1] if self._is_timed else 0.0, rest)
        new, samples = Advance.apply(tape, state[:, : self._size], given)
        tape.batch.raise_failure()
        if self._is_timed:
            new = torch.cat([new, state[:, -1:].detach() + self.period], 1)
        return new, dict(zip(self.outputs, samples[:, 1].unbind(1), strict=True))

    def _tape(self, rows: int) -> tuple[Tape, np.ndarray, torch.Tensor]:
        """A batch of this size, and its states and inputs at rest."""
        if rows not in self._tapes:
            if len(self._tapes) == _KEPT_SIZES:
                del self._tapes[next(iter(self._tapes))]
            batch = self._open(rows)
            tape, resting = Tape(batch), torch.from_numpy(batch.inputs.copy())
            batch.reset()
            batch.raise_failure()
            self._tapes[rows] = tape, batch.states.copy(), resting
        return self._tapes[rows]

    def _open(self, rows: int) -> Batch:
        fmu, preset = open_fmu(self._model)
        if not Ports(fmu).missing or self._parts:
            vehicle = Vehicle.load(self._model, self._parameters, **self._parts)
            ports = vehicle.ports
            inputs = [*ports.commands, *ports.roads, *filter(None, ports.driven.values())]
            return vehicle.open_batch(rows, self.period, inputs, tolerance=self._tolerance)
        inputs = [name for name in fmu.names("input") if fmu.variables[name].kind == "Real"]
        options: Any = {"values": preset | fmu.checked(self._parameters)}
        return Batch(fmu, rows, interval=self.period, inputs=inputs, tolerance=self._tolerance, **options)
