"""One evaluation of the model with its drives and blocks, by whichever engine runs it."""

from pycosim.numerics.jit import Row, routine
from pycosim.numerics.jit.tiles import Group
from pycosim.solver.kernels.access import fail_where, put, serve
from pycosim.solver.kernels.drives import apply_drives
from pycosim.solver.workspace import BLOCKS, ENGINE, Point, Request, Status, Workspace


@routine
def evaluate(w: Workspace, lanes: Group, mask: Row, row: int, point: int) -> None:
    """Put the derivatives at the trial point in a row of `slopes`. A failure is left in `fault`.

    Beyond a stage, fill `trial_outputs`, `indicators` and `crossed` too. In the other lanes of the mask's tiles, that
    row, the trial outputs and the indicators may be overwritten.
    """
    for t in lanes:
        if mask[t] != 0:
            apply_drives(w, t)
            if point != Point.STAGE:
                put(w.crossed, t, mask[t] != 0, 0)
    if w.on_blocks:
        serve(w, BLOCKS, Request.EVALUATE.value, lanes, mask, row, point)
    serve(w, ENGINE, Request.EVALUATE.value, lanes, mask, row, point)
    if point != Point.STAGE:
        for t in lanes:
            marked = mask[t] != 0
            if marked:
                total, crossed = 0 * mask[t], w.crossed[t] != 0
                for j in range(len(w.trial_outputs)):
                    total += 0 * w.trial_outputs[j, t]
                fail_where(w, t, marked & (total != 0), Status.NOT_FINITE.value)
                for j in range(w.switches):
                    now, before = w.indicators[j, t], w.accepted[j, t]
                    crossed |= ((now > 0) & (before <= 0)) | ((now <= 0) & (before > 0))
                put(w.crossed, t, marked, crossed)
