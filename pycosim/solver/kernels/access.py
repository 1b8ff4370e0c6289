"""Small steps that every kernel takes."""

from typing import Any

from pycosim.numerics.jit import Row, Rows, call, inlined, routine
from pycosim.numerics.jit.lanes import Mask, where
from pycosim.numerics.jit.tiles import Group, Tile, address
from pycosim.solver.workspace import SELF, Workspace


@inlined
def serve(w: Workspace, link: int, request: int, lanes: Group, mask: Row, row: int, point: int) -> int:
    """Hand the lanes of a mask to a kernel that is compiled apart."""
    return call(w.links[link], (w.links[SELF], request, lanes.first, lanes.last, address(mask, 0), row, point))


@routine
def listed(w: Workspace, lanes: Group, mask: Row, queue: int) -> int:
    """List the lanes of a mask in a queue, from the first lane's place on, and give their count."""
    found, count = w.queues[queue, lanes.first :], 0
    for i in range(lanes.first, min(lanes.last, w.queues.shape[1])):
        if mask[i]:
            found[count] = i
            count += 1
    return count


@inlined
def any_of(mask: Row, t: Tile) -> bool:
    return bool(mask[t] != 0)


@inlined
def fail(w: Workspace, i: int, status: int) -> None:
    w.fault[i] = max(w.fault[i], status)


@inlined
def fail_where(w: Workspace, t: Tile, mask: Mask, status: int) -> None:
    if mask:
        w.fault[t] = where(mask, max(w.fault[t], status), w.fault[t])


@inlined
def put(row: Row, t: Tile, mask: Mask, value: Any) -> None:
    row[t] = where(mask, value, row[t])


@inlined
def copy(source: Rows, target: Rows, lanes: Tile | int) -> None:
    for j in range(max(len(source), len(target))):
        target[j, lanes] = source[j, lanes]


@inlined
def copy_where(source: Rows, target: Rows, t: Tile, mask: Mask) -> None:
    """A page of `Pages` does not know its length, so the other array must."""
    for j in range(max(len(source), len(target))):
        target[j, t] = where(mask, source[j, t], target[j, t])


@inlined
def instant(w: Workspace, time: Any) -> Any:
    """Times closer than this are the same but for rounding."""
    return 1e-13 * max(time, max(w.interval, abs(w.start)))


@inlined
def next_sample(w: Workspace, lanes: Tile | int) -> Any:
    return w.start + (w.ticks[lanes] + 1) * w.interval


@inlined
def next_meeting(w: Workspace, lanes: Tile | int) -> Any:
    """The time of the communication point after those that have been counted."""
    return w.start + (w.communications[lanes] + 1) * w.communication_step[lanes]


@inlined
def stage_time(w: Workspace, t: Tile, node: float, stages_left: int) -> Any:
    """A delay would take two values at the end of a step for a jump, so there each stage has a time of its own."""
    early = 1 - node if node < 1 else 1e-5 * stages_left * w.remembers
    return w.end[t] - early * (w.end[t] - w.time[t])
