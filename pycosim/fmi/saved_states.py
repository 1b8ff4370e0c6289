"""The states that an FMU can save as bytes, and load again."""

import ctypes

from pycosim.errors import SimulationError
from pycosim.fmi import watchdog
from pycosim.fmi.binary import WARNING, Library


def offers_saved_states(library: Library) -> bool:
    interface = library.fmu.interface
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
    fmu = library.fmu
    if fmu.version == 3:
        function = function.replace("FMUstate", "FMUState").replace("DeSerialize", "Deserialize")
    with library.lock, watchdog.calling(fmu.name):
        if library.call(function, *arguments, result=ctypes.c_int) > WARNING:
            cause = " ".join(library.take_messages()) or "it gave no reason"
            raise SimulationError(f"{fmu.name} refused the call {function}: {cause}")
