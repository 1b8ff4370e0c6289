"""Share a job among threads, one part of the batch each.

Waking a thread is slow beside one whole vector step. So a helper keeps watching the board for a moment before it
sleeps, and the caller takes any part that no helper has claimed. Python threads are used because Numba's own abort in
a forked process.
"""

import os
import threading

from pycosim.numerics.jit import kernel, load_atomic, swap_atomic
from pycosim.solver.kernels.stepper import work
from pycosim.solver.workspace import Workspace

_DONE, _POSTED, _CLAIMED = 0, 1, 2
_JOB, _SAMPLES, _PARTS = 0, 1, 8
_LINE = 8  # Words between the parts' flags, so that they share no cache line.
_PATIENCE = 600_000  # Looks at the board, a fraction of a millisecond in all.
_SAMPLES_PER_THREAD = 48  # Less work than this does not pay for sharing it.

_workspace = Workspace.at


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_threads(lanes: int, samples: int) -> int:
    return max(1, min(cores(), lanes * samples // _SAMPLES_PER_THREAD))


def board_size(parts: int) -> int:
    return _PARTS + _LINE * parts


@kernel
def _attend(address: int, own: int, job: int, samples: int) -> bool:
    """As part 0, post a job, see it done, and say whether any lane has stopped.

    As any other, do that part of each job until they stop coming.
    """
    w = _workspace(address)
    board, parts = w.board, len(w.part_bounds) - 1
    if own == 0:
        board[_JOB], board[_SAMPLES] = job, samples
        for part in range(parts):
            swap_atomic(board, _PARTS + _LINE * part, _DONE, _POSTED)
    part, looks = own, 0
    while part < parts and looks < _PATIENCE:
        flag = _PARTS + _LINE * part
        looks += 1
        if load_atomic(board, flag) == _POSTED and swap_atomic(board, flag, _POSTED, _CLAIMED):
            work(w, board[_JOB], w.part_bounds[part], w.part_bounds[part + 1], board[_SAMPLES])
            swap_atomic(board, flag, _CLAIMED, _DONE)
            looks = 0
        if own == 0:
            part += 1
    if own == 0:
        for part in range(parts):
            while load_atomic(board, _PARTS + _LINE * part) != _DONE:
                pass
        for i in range(len(w.lanes)):
            if w.lanes[i].status:
                return True
    return False


class Crew:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._address = workspace.address
        self._dismissed = False
        self._bells = [threading.Lock() for _ in workspace.part_bounds[2:]]
        for part, bell in enumerate(self._bells, start=1):
            bell.acquire()
            threading.Thread(target=self._help, args=(part, bell), name="pycosim", daemon=True).start()

    def run(self, job: int, samples: int = 0) -> bool:
        self._ring()
        return _attend(self._address, 0, job, samples)

    def dismiss(self) -> None:
        self._dismissed = True
        self._ring()

    def _ring(self) -> None:
        for bell in self._bells:
            if bell.locked():
                bell.release()

    def _help(self, part: int, bell: threading.Lock) -> None:
        while bell.acquire() and not self._dismissed:
            _attend(self._address, part, 0, 0)
