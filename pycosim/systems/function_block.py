"""A block that is a Python callable or a torch module, with or without states of its own."""

import copy
import inspect
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from pycosim.errors import InputError
from pycosim.errors.arguments import checked
from pycosim.solver.blocks import Block


@checked
class FunctionBlock(Block):
    """A Python function that feeds an FMU's inputs from its variables, at every stage of the solver.

    The function takes an array for each name in `reads`, with one value an instance, and returns one such array for
    each name in `writes`. If it has an attribute `initial_state`, it takes its states first, a row each, and returns
    `(outputs, derivatives of the states)`.
    """

    def __init__(self, function: Any, reads: Sequence[str], writes: Sequence[str], name: str | None = None) -> None:
        if not callable(function):
            raise InputError(f"A block must be a function, a torch module or the path of an FMU, not {function!r}.")
        self.name = name or getattr(function, "__name__", type(function).__name__)
        self.reads, self.writes = tuple(reads), tuple(writes)
        self._initial = np.ravel(getattr(function, "initial_state", ())).astype(float)
        self.nominals = [1.0] * len(self._initial)
        # A torch module can only exist once its user has imported torch.
        torch = sys.modules.get("torch")
        self._function = _TorchCall(function) if torch and isinstance(function, torch.nn.Module) else function

    def reset(self, lanes: np.ndarray, signals: np.ndarray, states: np.ndarray) -> None:
        states[:] = self._initial[:, None]

    def evaluate(
        self, lanes: np.ndarray, time: np.ndarray, signals: np.ndarray, states: np.ndarray, results: np.ndarray
    ) -> None:
        count = len(self.writes)
        # The function gets copies, which it may change or keep.
        given = [signals[k].copy() for k in range(len(signals))]
        if self.nominals:
            answer = self._function(states.copy(), *given)
            if not isinstance(answer, tuple) or len(answer) != 2:
                raise InputError("it has an initial_state, so it must return (outputs, derivatives of its states).")
            outputs, derivatives = answer
            _store(derivatives, results[count:], "derivatives")
        else:
            outputs = self._function(*given)
        _store(outputs, results[:count], "outputs")


def _store(values: Any, target: np.ndarray, what: str) -> None:
    rows, lanes = target.shape
    if rows == 1 and type(values) is np.ndarray and values.shape == (lanes,):
        target[0] = values
        return
    shape = np.shape(values)
    if values is None or not (shape == target.shape or (rows == 1 and shape in ((lanes,), (lanes, 1)))):
        found = "None" if values is None else f"{what} of shape {shape}"
        wanted = (lanes,) if rows == 1 else target.shape
        raise InputError(f"it returned {found}. Return shape {wanted}: one value for each instance that it is given.")
    target[:] = np.reshape(values, target.shape)


class _TorchCall:
    """Calls a module with a tensor a signal or, if it takes a single argument, with the signals as columns."""

    def __init__(self, module: Any) -> None:
        # Dropout and batch statistics would make the force random, and the caller's module is not ours to switch.
        self._module = copy.deepcopy(module).cpu().eval()
        self._dtype = next((weight.dtype for weight in self._module.parameters()), None)
        self._stacks = len(inspect.signature(module.forward).parameters) == 1

    def __call__(self, *arrays: np.ndarray) -> Any:
        torch = sys.modules["torch"]
        with torch.inference_mode():
            given = [np.column_stack(arrays)] if self._stacks else arrays
            answer = self._module(*(torch.as_tensor(array, dtype=self._dtype) for array in given))
        if isinstance(answer, tuple):
            return tuple(part.numpy() for part in answer)
        return answer.numpy().T if self._stacks else answer.numpy()
