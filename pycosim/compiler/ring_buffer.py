"""Mend the buffer in which OpenModelica keeps a delay's history.

It doubles when it is full, but leaves the entries that had wrapped round at its start, where they are not looked for.
"""

import io
import re
import zipfile

RING_SOURCE, INTERFACE_SOURCE = "sources/util/ringbuffer.c", "sources/fmi-export/fmu2_model_interface.c"
_RING_GROWTH = re.compile(rb"(void expandRingBuffer\(RINGBUFFER \*rb\)\s*\{(?:(?!mem(?:cpy|move))[^}])*)\}")
_UNWRAP = b"  memcpy((char*)rb->buffer + rb->bufferSize/2*rb->itemSize, rb->buffer, rb->firstElement*rb->itemSize);\n}"


def mended(ring: bytes) -> bytes:
    return _RING_GROWTH.sub(lambda found: found[1] + _UNWRAP, ring)


def restarts_delays(content: bytes) -> bool:
    """Whether an FMU begins its delays afresh each time that it is initialised, as those that we build do."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return INTERFACE_SOURCE in archive.namelist() and b"starting_now(" in archive.read(INTERFACE_SOURCE)


def mended_sources(content: bytes, identifier: str) -> dict[str, bytes]:
    """Files to replace in an FMU. There are none unless its sources show both a delay and the fault."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            delays, ring = map(archive.read, (f"sources/{identifier}_07dly.c", RING_SOURCE))
    except KeyError:
        return {}
    return {RING_SOURCE: mended(ring)} if b"storeDelayedExpression(" in delays and mended(ring) != ring else {}
