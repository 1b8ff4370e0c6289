"""Other packages' kernels, which look at each group of lanes as its advance ends: on its thread, and in its cache."""

from pycosim.numerics.jit import Indices, Struct, call, inlined, kernel
from pycosim.solver.workspace import Table

#: The word of a workspace's board that holds the address of its `Observers`, or zero.
OBSERVERS = 3


class Observers(Struct):
    kernels: Table  # Each function, int(memory, first lane, last lane), and its memory. It gives 1 to alert the caller.
    pending: Indices  # By lane, and set for a group's first. An advance may take several jobs, and is observed once.


_observers = Observers.at


@inlined
def observe_group(address: int, first: int, last: int, is_new: bool, is_done: bool) -> int:
    observers, alert = _observers(address), 0
    is_due = is_new or observers.pending[first] != 0
    observers.pending[first] = is_due and not is_done
    for k in range(len(observers.kernels) if is_due and is_done else 0):
        alert |= call(observers.kernels[k, 0], (observers.kernels[k, 1], first, min(last, len(observers.pending))))
    return alert


@kernel
def observe_all(address: int, size: int) -> int:
    """For lanes that were stepped in other processes."""
    return observe_group(address, 0, size, True, True)
