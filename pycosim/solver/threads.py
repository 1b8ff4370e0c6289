"""Share a job among threads, one part of the batch each.

Waking a thread is slow beside one whole vector step. So a helper keeps watching the board for a moment before it
sleeps, and the caller takes any part that no helper has claimed. Python threads are used because Numba's own abort in
a forked process.
"""

import contextlib
import functools
import math
import os
import threading
from pathlib import Path

from pycosim.numerics.jit import call, kernel, load_atomic, swap_atomic
from pycosim.solver.kernels.jobs import ANY_STOPPED, UNFINISHED, work
from pycosim.solver.workspace import Job, Workspace

_DONE, _POSTED, _CLAIMED = 0, 1, 2
_WORK, _JOB, _SAMPLES, _PARTS = 0, 1, 2, 8  # `kernels.observers` has a word between these.
_LINE = 8  # Words between the parts' flags, so that they share no cache line. Each flag is followed by a result.
_PATIENCE = 600_000  # Looks at the board, a fraction of a millisecond in all.
_CONTINUE = int(Job.CONTINUE)
_CGROUPS = Path("/sys/fs/cgroup")

_workspace = Workspace.at


@functools.cache
def cores() -> int:
    """Those that this process may use. A container sees all of its host's, but may have a quota of their time."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with contextlib.suppress(OSError, ValueError):
            quota, period = (int(word) for name in names for word in (_CGROUPS / name).read_text().split())
            return min(count, max(1, math.floor(quota / period))) if quota > 0 else count
    return count


def board_size(parts: int) -> int:
    return _PARTS + _LINE * parts


@kernel
def _attend(address: int, own: int, job: int, samples: int) -> int:
    """As part 0, post a job, see it done, and give the parts' results as one.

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
            arguments = (address, board[_JOB], w.part_bounds[part], w.part_bounds[part + 1], board[_SAMPLES])
            board[flag + 1] = call(board[_WORK], arguments)
            swap_atomic(board, flag, _CLAIMED, _DONE)
            looks = 0
        if own == 0:
            part += 1
    result = 0
    for part in range(parts if own == 0 else 0):
        while load_atomic(board, _PARTS + _LINE * part) != _DONE:
            pass
        result |= board[_PARTS + _LINE * part + 1]
    return result


class Threads:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._address = workspace.address
        self._dismissed = False
        workspace.board[_WORK] = work()
        self._bells = [threading.Lock() for _ in workspace.part_bounds[2:]]
        for part, bell in enumerate(self._bells, start=1):
            bell.acquire()
            threading.Thread(target=self._help, args=(part, bell), name="pycosim", daemon=True).start()

    def run(self, job: int, samples: int = 0) -> bool:
        """Do a job, and say whether any lane has stopped. A long one comes back each second, so that Ctrl-C works."""
        results = 0
        while True:
            if self._bells:
                self._ring()
            result = _attend(self._address, 0, job, samples)
            # An observer alerts only once, perhaps before another group is done.
            results |= result
            if not result & UNFINISHED:
                return results & ANY_STOPPED != 0
            job = _CONTINUE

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
