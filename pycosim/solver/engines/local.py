"""What the engines that run in this process have in common: threads, blocks, and the locks of the binaries."""

import functools
from typing import Any

import numpy as np

from pycosim.fmi.binary import Library
from pycosim.numerics.jit import Pages, Row, Rows
from pycosim.numerics.jit.lanes import WIDTH
from pycosim.numerics.jit.tiles import padded
from pycosim.solver.blocks import Coupling
from pycosim.solver.engines.engine import Account
from pycosim.solver.kernels.block_exchange import serve_blocks
from pycosim.solver.kernels.cosimulation import serve_cosimulation
from pycosim.solver.kernels.drives import IDLE
from pycosim.solver.kernels.transfer import transfer
from pycosim.solver.layout import Layout
from pycosim.solver.threads import Threads
from pycosim.solver.workspace import CONTEXT, Job, Status, Workspace

# Lanes that are stepped together. Few stay in the processor's cache, and many share the cost of calling Python.
_GROUP_WITH_NETWORK, _GROUP_WITH_PYTHON = 16, 128
_RESET = int(Job.RESET)


class LocalEngine:
    _GROUP = WIDTH
    workspace: Workspace
    libraries: list[Library]

    def __init__(self, layout: Layout, size: int, threads: int) -> None:
        tiles = padded(size) // WIDTH
        # Python blocks hold the interpreter's lock, so more threads would only wait.
        parts = 1 if layout.wiring.needs_python else min(threads, tiles)
        self._bounds = np.minimum(np.linspace(0, tiles, parts + 1).astype(np.int64) * WIDTH, size)
        self._layout, self._coupling = layout, Coupling(layout.wiring, size)

    def _allocate(self, serve: int, **needs: Any) -> Workspace:
        """Make the workspace, which this kernel serves. `_attend` gives that kernel its own memory."""
        layout, wiring = self._layout, self._layout.wiring
        group = _GROUP_WITH_PYTHON if wiring.needs_python else _GROUP_WITH_NETWORK if wiring.blocks else self._GROUP
        self.workspace = w = layout.allocate(self._bounds, group=group, on_blocks=self._coupling.address, **needs)
        w.links[:] = (
            *(w.address, serve, 0),
            serve_blocks() if wiring.blocks else 0,
            serve_cosimulation() if layout.cosimulated else 0,
            transfer() if layout.accessors else 0,
        )
        self._coupling.connect(w)
        return w

    def _attend(self, context: Any) -> None:
        self._context, self.workspace.links[CONTEXT] = context, context.address

    @functools.cached_property
    def _threads(self) -> Threads:
        """A system's members are never run on their own, and so start none."""
        return Threads(self.workspace)

    @functools.cached_property
    def _in_locking_order(self) -> list[Library]:
        """The same for all engines, so that two on different threads cannot wait for each other."""
        return sorted(self.libraries, key=id)

    def run(self, job: int, samples: int) -> bool:
        for library in self._in_locking_order:
            library.lock.acquire()
            if library.is_fatal:
                self.abandon(library)
        try:
            if job == _RESET:
                self.before_reset()
            any_stopped = self._threads.run(job, samples)
            if job == _RESET:
                self.after_reset()
        finally:
            for library in self.libraries:
                library.lock.release()
        if (any_stopped or job > _RESET) and self._coupling.blocks:
            self._raise_interruption()
        return any_stopped

    def abandon(self, library: Library) -> None:
        """Call none of a library's instances again."""
        raise NotImplementedError

    def before_reset(self) -> None:
        raise NotImplementedError

    def after_reset(self) -> None:
        raise NotImplementedError

    def reason(self, lane: int) -> str:
        """Why the model last failed in a lane."""
        raise NotImplementedError

    def live_instances(self, lane: int) -> list[tuple[Library, int]] | None:
        return None if self._layout.wiring.needs_python else self._own_instances(lane)

    def _own_instances(self, lane: int) -> list[tuple[Library, int]]:
        raise NotImplementedError

    def lane_memory(self) -> list[np.ndarray]:
        w = self.workspace
        names = [name for name, kind in Workspace.__annotations__.items() if kind in (Row, Rows, Pages)]
        # The count for the watchdog belongs to the process, and so do the addresses of curves.
        rows = [getattr(w, name) for name in names if name not in ("passes", "drives")] + [w.drives[:, len(IDLE) :]]
        return [*map(self._by_lane, rows), w.marks]

    def _by_lane(self, rows: np.ndarray) -> np.ndarray:
        return np.moveaxis(rows[..., : self._bounds[-1]], -1, 0)

    def _raise_interruption(self) -> None:
        w = self.workspace
        if (interrupted := w.fault == Status.INTERRUPTED).any():
            w.status[interrupted], w.fault[interrupted] = Status.UNSTARTED, 0
            self._coupling.raise_error()

    def account(self, lane: int) -> Account:
        if self.workspace.fault[lane] == Status.BLOCK_NOT_FINITE:
            return Account(self._coupling.blame(lane), self._coupling.is_bug(lane))
        return Account(self.reason(lane))

    @property
    def messages(self) -> list[str]:
        return [message for library in self.libraries for message in library.messages]

    def close(self) -> None:
        if "_threads" in vars(self):
            self._threads.dismiss()
        self._coupling.close()
