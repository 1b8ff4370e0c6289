"""Where a batch keeps what changes as it runs: in arrays, and perhaps in instances of FMUs, which may save it."""

import ctypes

import numpy as np

from pycosim.errors import SimulationError
from pycosim.fmi import watchdog
from pycosim.fmi.binary import WARNING, Library
from pycosim.numerics.jit import Pages, Row, Rows
from pycosim.solver.batch import Batch
from pycosim.solver.kernels import drives
from pycosim.solver.workspace import Workspace

# These belong to the process: a count for the watchdog, and addresses of curves.
_LOCAL = ("passes", "drives")


def lane_memory(batch: Batch) -> list[np.ndarray]:
    """Views by lane of all the numbers that change after a reset."""
    w = batch.engine.workspace
    names = [name for name, kind in Workspace.__annotations__.items() if kind in (Row, Rows, Pages)]
    rows = [getattr(w, name) for name in names if name not in _LOCAL] + [w.drives[:, len(drives.IDLE) :]]
    by_lane = [np.moveaxis(array[..., : batch.size], -1, 0) for array in rows]
    return [array for array in (*by_lane, w.marks) if array.size]


def live_instances(batch: Batch, lane: int) -> list[tuple[Library, int]] | None:
    engine = batch.engine
    if type(engine).__name__ == "IsolatedEngine" or batch._layout.wiring.needs_python:
        return None
    instances = engine._instances
    return [] if engine._SHARES_INSTANCES else [(instances._homes[lane], int(instances._table["component"][lane]))]


def offers_saved_states(library: Library) -> bool:
    interface = library._fmu.interface
    return bool(interface.canGetAndSetFMUstate and interface.canSerializeFMUstate)


def save_state(library: Library, component: int) -> bytes:
    state, size = ctypes.c_void_p(), ctypes.c_size_t()
    _call(library, "GetFMUstate", component, ctypes.byref(state))
    try:
        _call(library, "SerializedFMUstateSize", component, state, ctypes.byref(size))
        saved = ctypes.create_string_buffer(size.value)
        _call(library, "SerializeFMUstate", component, state, saved, size.value)
        return saved.raw
    finally:
        _call(library, "FreeFMUstate", component, ctypes.byref(state))


def load_state(library: Library, component: int, saved: bytes) -> None:
    state = ctypes.c_void_p()
    _call(library, "DeSerializeFMUstate", component, saved, len(saved), ctypes.byref(state))
    try:
        _call(library, "SetFMUstate", component, state)
    finally:
        _call(library, "FreeFMUstate", component, ctypes.byref(state))


def _call(library: Library, function: str, *arguments: object) -> None:
    fmu = library._fmu
    if fmu.version == 3:
        function = function.replace("FMUstate", "FMUState").replace("DeSerialize", "Deserialize")
    with library.lock, watchdog.calling(fmu.name):
        if library._call(function, *arguments, result=ctypes.c_int) > WARNING:
            cause = " ".join(library.take_messages()) or "it gave no reason"
            raise SimulationError(f"{fmu.name} refused the call {function}: {cause}")
