"""Get and set variables of any type, shape and unit, as doubles in our columns."""

from typing import Any

import numpy as np

from pycosim.fmi.variables import LARGEST_WHOLE
from pycosim.numerics.jit import c_function, call, inlined, pointer
from pycosim.solver.kernels.access import fail
from pycosim.solver.kernels.calls import check, instance, room
from pycosim.solver.workspace import Form, Workspace

_workspace = Workspace.at


@c_function
def transfer(address: int, i: int, numbers: int, count: int, columns: int) -> int:
    """Do the runs whose numbers are at one address, on the lane's values that start at another."""
    w, values = _workspace(address), pointer(columns, np.float64)
    buffer, stride = room(w, i), w.stride // 8
    for k in range(count):
        number = pointer(numbers, np.int64)[k]
        run = w.runs[number]
        for j in range(run.slots if run.sets else 0):
            slot = w.slots[run.first_slot + j]
            value = (values[slot.column * stride] - slot.offset) / slot.scale if slot.column >= 0 else slot.start
            _pack(run, buffer, j, value)
            if run.form != Form.FLOAT and (abs(value) > LARGEST_WHOLE or _unpack(run, buffer, j) != np.rint(value)):
                return _refuse(w, i, run.first_slot + j)
        arguments = (instance(w, i).component, w.references[run.first_reference :], run.references, buffer, run.slots)
        check(w, i, call(w.accessors[w.instance_of[i], number], arguments))
        for j in range(0 if run.sets else run.slots):
            slot = w.slots[run.first_slot + j]
            if slot.column >= 0:
                value = _unpack(run, buffer, j)
                if run.form != Form.FLOAT and abs(value) > LARGEST_WHOLE and not w.fault[i]:
                    return _refuse(w, i, run.first_slot + j)
                values[slot.column * stride] = value * slot.scale + slot.offset
    return 0


@inlined
def _refuse(w: Workspace, i: int, slot: int) -> int:
    """Report a whole number that would not arrive as it is."""
    fail(w, i, call(w.on_error, (np.int64(i), -1 - slot)))
    return 0


@inlined
def _pack(run: Any, buffer: int, j: int, value: float) -> None:
    if run.form != Form.FLOAT:
        # Little-endian, so the next number overwrites the bytes that this one does not need.
        pointer(buffer + j * run.width, np.int64)[0] = np.rint(value)
    elif run.width == 4:
        pointer(buffer, np.float32)[j] = value
    else:
        pointer(buffer, np.float64)[j] = value


@inlined
def _unpack(run: Any, buffer: int, j: int) -> float:
    if run.form == Form.FLOAT:
        return pointer(buffer, np.float32)[j] if run.width == 4 else pointer(buffer, np.float64)[j]
    spare = 64 - 8 * run.width
    bits = pointer(buffer + j * run.width, np.int64)[0] << spare
    return float(bits >> spare) if run.form == Form.SIGNED else float(np.uint64(bits) >> np.uint64(spare))
