"""The engine that calls the FMU's own code, with an instance for each lane."""

from typing import Any

import numpy as np

from pycosim.compiler.ring_buffer import mended_sources
from pycosim.equations import watched
from pycosim.equations.graph import substitute
from pycosim.equations.native import compile_function
from pycosim.fmi import watchdog
from pycosim.fmi.binary import Library
from pycosim.numerics.jit.lanes import WIDTH
from pycosim.numerics.jit.tiles import allocate_rows, padded
from pycosim.solver.blocks import Coupling
from pycosim.solver.engines.engine import Account
from pycosim.solver.engines.expressions import as_rows
from pycosim.solver.engines.history_room import make_room
from pycosim.solver.engines.instances import Instances
from pycosim.solver.kernels.binary import Watch, serve_binary
from pycosim.solver.kernels.block_exchange import serve_blocks
from pycosim.solver.kernels.cosimulation import serve_cosimulation
from pycosim.solver.kernels.transfer import transfer
from pycosim.solver.layout import Layout
from pycosim.solver.threads import Threads
from pycosim.solver.workspace import Job, Status

# Lanes that are stepped together. Few stay in the processor's cache, and many share the cost of calling Python.
_GROUP_WITH_NETWORK, _GROUP_WITH_PYTHON = 16, 128
_RESET = int(Job.RESET)


class BinaryEngine:
    """The equation engine replaces the attributes and methods that say how the model is evaluated."""

    _GROUP, _SHARES_INSTANCES = WIDTH, False
    _needs_room = False  # For the history of its delays.

    def __init__(self, layout: Layout, size: int, threads: int) -> None:
        wiring, tiles = layout.wiring, padded(size) // WIDTH
        # Python blocks hold the interpreter's lock, so more threads would only wait.
        parts = 1 if wiring.needs_python else min(threads, tiles)
        group = _GROUP_WITH_PYTHON if wiring.needs_python else _GROUP_WITH_NETWORK if wiring.blocks else self._GROUP
        self._libraries = [Library.get(layout.fmu, copy) for copy in range(parts)]
        bounds = np.minimum(np.linspace(0, tiles, parts + 1).astype(np.int64) * WIDTH, size)
        part_of = np.repeat(np.arange(parts), np.diff(bounds))
        instance_of = part_of if self._SHARES_INSTANCES else np.arange(size)
        homes = self._libraries if self._SHARES_INSTANCES else [self._libraries[part] for part in part_of]
        self._instances = Instances(layout, homes, instance_of)
        self._coupling = Coupling(wiring, size)
        on_error = self._instances.on_error
        serve, self._context, needs = self._prepare(layout, size)
        self.workspace = w = layout.allocate(
            bounds, group=group, instance_of=instance_of, on_error=on_error, on_blocks=self._coupling.address, **needs
        )
        w.links[:] = (
            *(w.address, serve, self._context.address),
            serve_blocks() if wiring.blocks else 0,
            serve_cosimulation() if layout.cosimulated else 0,
            transfer() if layout.accessors else 0,
        )
        self._unwatch = watchdog.watch(layout.fmu.name, (w.passes, w.time))
        self._coupling.connect(w)
        self._instances.connect(w)
        self._threads = Threads(w)

    def _prepare(self, layout: Layout, size: int) -> tuple[int, Any, dict[str, Any]]:
        """The kernel that serves the stepper, its `Struct`, and what these need of the workspace."""
        fmu, function = layout.fmu, 0
        if fmu.is_cosimulated:
            return serve_binary(), Watch(0, layout.plan_reads(()), **allocate_rows({"variables": (0,)}, size)), {}
        found, self._needs_room = watched(fmu), bool(mended_sources(fmu.content, fmu.interface.modelIdentifier))
        if nodes := [*found.indicators, *(node for part in zip(*found.delays, strict=True) for node in part)]:
            rows, meanings = as_rows(fmu, found.variables)
            function = compile_function([[found.time], rows], [substitute(nodes, meanings)]).address
        variables = allocate_rows({"variables": (len(found.variables),)}, size)
        needs = {
            "model_indicators": fmu.description.numberOfEventIndicators,
            "relations": len(found.indicators),
            "delays": len(found.delays),
            "completes_steps": self._libraries[0].completes_steps,
        }
        return serve_binary(), Watch(function, layout.plan_reads(found.variables), **variables), needs

    def run(self, job: int, samples: int) -> bool:
        for library in self._libraries:
            library.lock.acquire()
            if library.is_fatal:
                self._instances.abandon(library)
        try:
            if job == _RESET:
                self._instances.renew()
            any_stopped = self._threads.run(job, samples)
            if job == _RESET and self._needs_room:
                make_room(self.workspace)
        finally:
            for library in self._libraries:
                library.lock.release()
        if (any_stopped or job > _RESET) and self._coupling.blocks:
            self._raise_interruption()
        return any_stopped

    def _raise_interruption(self) -> None:
        w = self.workspace
        if (interrupted := w.fault == Status.INTERRUPTED).any():
            w.status[interrupted], w.fault[interrupted] = Status.UNSTARTED, 0
            self._coupling.raise_error()

    def account(self, lane: int) -> Account:
        if self.workspace.fault[lane] == Status.BLOCK_NOT_FINITE:
            return Account(self._coupling.blame(lane), self._coupling.is_bug(lane))
        return Account(self._instances.reasons[lane])

    @property
    def messages(self) -> list[str]:
        return [message for library in self._libraries for message in library.messages]

    def close(self) -> None:
        self._unwatch()
        self._threads.dismiss()
        self._coupling.close()
        self._instances.close()
