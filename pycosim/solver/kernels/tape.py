"""Recording the accepted steps, and going back along them."""

from typing import Annotated

import numpy as np

from pycosim.numerics.jit import Indices, Pages, Struct, c_function, call, kernel
from pycosim.numerics.jit.lanes import WIDTH, where
from pycosim.numerics.jit.tiles import tile_of
from pycosim.solver.kernels.access import instant
from pycosim.solver.kernels.dopri5 import NODES
from pycosim.solver.kernels.drives import apply_drives
from pycosim.solver.workspace import LAST, Workspace

#: An entry's first fields. `SAMPLE` is the row of `samples` that the step ends on, or -1. The states follow, then the
#: indicators before and after the step, the inputs, and the driven inputs at each distinct stage.
TIME, STEP, SAMPLE, IS_TAPPED, STATES = range(5)


class TapeMemory(Struct):
    """Each tile has `capacity` entries. A lane that did not move has a step of zero in that entry."""

    entries: Pages
    capacity: int
    counts: Indices  # By tile, beyond the capacity too.
    driven: Annotated[np.ndarray, np.int64, 1]  # The columns of the inputs that follow curves.


_workspace, _memory = Workspace.at, TapeMemory.at


@c_function
def serve_tape(place: int, first: int, is_start: int) -> int:
    """Record a tile at the start of an advance, or its attempt that is about to be accepted."""
    w, t, own = _workspace(place), tile_of(first), tile_of(0)
    tape = _memory(w.tape[1])
    tile = t.first // WIDTH
    count = 0 if is_start else tape.counts[tile]
    tape.counts[tile], entry = count + 1, tape.entries[tile * tape.capacity + min(count, tape.capacity - 1)]
    moves = (w.stepping[t] != 0) & (is_start == 0)
    step = where(moves, w.end[t] - w.time[t], 0)
    now = w.end[t] + instant(w, w.end[t])
    entry[TIME, own], entry[STEP, own] = w.time[t], step
    entry[SAMPLE, own] = where(moves & ((w.ticks[t] + 1) * w.interval <= now), w.row[t] + 1, -1)
    entry[IS_TAPPED, own] = moves & (w.next_tap[t] <= now)
    if is_start:
        entry[SAMPLE, own], entry[IS_TAPPED, own] = 0, w.next_tap[t] == np.inf
    k = STATES
    for j in range(len(w.states)):
        entry[k + j, own] = w.states[j, t]
    k += len(w.states)
    for j in range(w.switches):
        entry[k + j, own] = w.accepted[j, t]
        entry[k + w.switches + j, own] = where(moves, w.indicators[j, t], w.accepted[j, t])
    k += 2 * w.switches
    for j in range(len(w.inputs)):
        entry[k + j, own] = w.inputs[j, t]
    k += len(w.inputs)
    for stage in range(LAST if len(tape.driven) else 0):
        w.trial_time[t] = w.time[t] + NODES[stage] * step
        apply_drives(w, t)
        for j in range(len(tape.driven)):
            entry[k + stage * len(tape.driven) + j, own] = w.inputs[tape.driven[j], t]
    return 0


@kernel
def go_back(
    function: int,
    entries: np.ndarray,
    ends: np.ndarray,
    constants: np.ndarray,
    by_sample: np.ndarray,
    adjoints: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Carry `adjoints`, those of the states and then of the inputs, from the end of an advance to its start.

    `by_sample` has the outputs' adjoints by lane, sample and column, with the tap as a last sample. In `adjoints` too
    the lanes come first. In `entries` and `constants` they come last, a tile's at a time.
    """
    size, outputs = adjoints.shape[1], by_sample.shape[2]
    for tile in range(len(constants)):
        first, now, then = tile * WIDTH, 0, size
        lanes = min(WIDTH, len(adjoints) - first)
        for k in range(lanes):
            for j in range(size):
                scratch[j, k] = adjoints[first + k, j]
        for e in range(ends[tile + 1] - 1, ends[tile] - 1, -1):
            for k in range(lanes):
                sample, is_tapped = int(entries[e, SAMPLE, k]), entries[e, IS_TAPPED, k] != 0
                for j in range(outputs):
                    at_sample = by_sample[first + k, sample, j] if sample >= 0 else 0.0
                    scratch[2 * size + j, k] = at_sample + (by_sample[first + k, -1, j] if is_tapped else 0.0)
            call(function, (8 * WIDTH, entries[e], constants[tile], scratch[2 * size :], scratch[now:], scratch[then:]))
            now, then = then, now
        for k in range(lanes):
            for j in range(size):
                adjoints[first + k, j] = scratch[now + j, k]
