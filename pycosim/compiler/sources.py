"""Amend the C sources of an FMU from OpenModelica. Whoever compiles the FMU again gets these changes too."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from pycosim.compiler.ring_buffer import INTERFACE_SOURCE, RING_SOURCE, mended
from pycosim.compiler.syntax import quoted

STANDARD_C_LIBRARIES = ("ModelicaExternalC", "ModelicaStandardTables", "ModelicaIO", "ModelicaMatIO", "zlib")
STANDARD_C_FOLDER = "sources/ModelicaExternalC"
STEP = Path(__file__).with_name("cosimulation.c")

_FLAGS = "sources/fmi-export/fmu_read_flags.c"
_THEIR_STEP = re.compile(rb"(?ms)^fmi2Status fmi2DoStep\(.*?^\}")
# Most of a reset went on parsing the list of equations again, so the parsed list is put aside meanwhile.
_RESET = re.compile(rb"(?s)(fmi2Status fmi2Reset\(.*?)(  setThreadData\(comp\);.*?)modelInfoInit\(&\((\S+)\)\);")
_KEEPING_RESET = rb"""\1  const MODEL_DATA_XML parsed = \3;
  \3.functionNames = NULL;
  \3.equationInfo = NULL;
\2memcpy(&\3, &parsed, sizeof parsed);"""
# A delay gives its first value until its length after the start. Neither may be left from the model or from a trial.
_INITIALIZATION = b"initialization(comp->fmuData, "
_FRESH_START = b"""static DATA *starting_now(DATA *data)
{
  data->simulationInfo->startTime = data->localData[0]->timeValue;
  for (int k = 0; k < data->modelData->nDelayExpressions; k++) {
    RINGBUFFER *history = data->simulationInfo->delayStructure[k];
    if (ringBufferLength(history)) removeLastRingData(history, ringBufferLength(history));
  }
  return data;
}

"""
_TABLE_FILE = re.compile(rb"(ModelicaStandardTables_\w+_init\d?\([^;]*?)MMC_STRINGDATA\(_fileName\)")
_CARRIED = """
#include <stdio.h>
#include <string.h>
#include "simulation_data.h"

/* Where this FMU holds a table that the model names by a plain path. */
static const char *carried_table(threadData_t *threadData, const char *name, char *path)
{
    static const char *const places[][2] = {%s};
    const DATA *data = threadData->localRoots[LOCAL_ROOT_SIMULATION_DATA];
    for (size_t k = 0; k < sizeof places / sizeof *places; k++)
        if (!strcmp(name, places[k][0])) {
            snprintf(path, FILENAME_MAX, "%%s/%%s", data->modelData->resourcesDir, places[k][1]);
            return path;
        }
    return name;
}
"""


def amended_runtime(read: Callable[[str], bytes]) -> dict[str, bytes]:
    """Files to replace, so that the Co-Simulation side locates events, resets are quick, and delays stay whole."""
    if b"pycosim's fmi2DoStep" not in (interface := read(INTERFACE_SOURCE)):
        interface = _THEIR_STEP.sub(lambda _: STEP.read_bytes(), _RESET.sub(_KEEPING_RESET, interface, count=1))
        interface = interface.replace(_INITIALIZATION, b"initialization(starting_now(comp->fmuData), ")
        interface = interface.replace(b"fmi2Status updateIfNeeded(", _FRESH_START + b"fmi2Status updateIfNeeded(", 1)
    return {
        INTERFACE_SOURCE: interface,
        # CVODE would print its settings at each reset.
        _FLAGS: read(_FLAGS).replace(b"omc_useStream[OMC_LOG_SOLVER] = 1;", b""),
        RING_SOURCE: mended(read(RING_SOURCE)),
    }


def carried_tables(files: Mapping[str, bytes], name: str, tables: Mapping[str, Path]) -> dict[str, bytes]:
    """Files to add and replace, so that the FMU holds these tables, and reads them where the model names them."""
    if not tables:
        return {}
    places = {text: f"tables/{k}/{file.name}" for k, (text, file) in enumerate(tables.items())}
    finder = _CARRIED % ", ".join(f"{{{quoted(text)}, {quoted(place)}}}" for text, place in places.items())
    source, own_header = f"sources/{name}_functions.c", f'#include "{name}_functions.h"'.encode()
    code = _TABLE_FILE.sub(
        rb"\1carried_table(threadData, MMC_STRINGDATA(_fileName), (char[FILENAME_MAX]){0})", files[source]
    )
    added = {f"resources/{places[text]}": file.read_bytes() for text, file in tables.items()}
    return added | {source: code.replace(own_header, own_header + finder.encode(), 1)}


def standard_c_code(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The standard library's C code, if the model calls it. OpenModelica packs only a part of that."""
    found = re.search(rb'"([^"\n]*/Modelica[^"\n/]*/Resources/C-Sources)"', files["sources/CMakeLists.txt"])
    code = sorted(Path(found[1].decode()).glob("*.[ch]")) if found else []
    return {f"{STANDARD_C_FOLDER}/{file.name}": file.read_bytes() for file in code}


def unpack(files: Mapping[str, bytes], folder: Path) -> None:
    for parent in {(folder / name).parent for name in files}:
        parent.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
