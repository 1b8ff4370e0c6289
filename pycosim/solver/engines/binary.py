"""The engine that calls the FMU's own code, with an instance for each lane."""

from typing import Any

import numpy as np

from pycosim.compiler.ring_buffer import mended_sources, restarts_delays
from pycosim.equations import watched
from pycosim.equations.graph import substitute
from pycosim.equations.native import compile_function
from pycosim.errors import InputError
from pycosim.fmi import watchdog
from pycosim.fmi.binary import Library
from pycosim.numerics.jit.tiles import allocate_rows
from pycosim.solver.engines.expressions import as_rows
from pycosim.solver.engines.history_room import make_room
from pycosim.solver.engines.instances import Instances
from pycosim.solver.engines.local import LocalEngine
from pycosim.solver.kernels.binary import Watch, serve_binary
from pycosim.solver.layout import Layout


class BinaryEngine(LocalEngine):
    """The equation engine replaces the attributes and methods that say how the model is evaluated.

    Each thread has a copy of the binary, and `copy` is the number of the first.
    """

    _SHARES_INSTANCES = False
    _needs_room = False  # For the history of its delays.
    has_rigid_delays = False  # They begin at the model's own start time, and with the first value that they see.

    def __init__(self, layout: Layout, size: int, threads: int, copy: int = 0) -> None:
        super().__init__(layout, size, threads)
        parts = len(self._bounds) - 1
        self.libraries = [Library.get(layout.fmu, copy + part) for part in range(parts)]
        part_of = np.repeat(np.arange(parts), np.diff(self._bounds))
        instance_of = part_of if self._SHARES_INSTANCES else np.arange(size)
        self._homes = self.libraries if self._SHARES_INSTANCES else [self.libraries[part] for part in part_of]
        self._instances = Instances(layout, self._homes, instance_of)
        serve, context, needs = self._prepare(layout, size)
        w = self._allocate(serve, instance_of=instance_of, on_error=self._instances.on_error, **needs)
        self._attend(context)
        self._unwatch = watchdog.watch(layout.fmu.name, (w.passes, w.time))
        self._instances.connect(w)

    def _prepare(self, layout: Layout, size: int) -> tuple[int, Any, dict[str, Any]]:
        """The kernel that serves the stepper, its `Struct`, and what these need of the workspace."""
        fmu, function = layout.fmu, 0
        if fmu.is_cosimulated:
            return serve_binary(), Watch(0, layout.plan_reads(()), **allocate_rows({"variables": (0,)}, size)), {}
        found, self._needs_room = watched(fmu), bool(mended_sources(fmu.content, fmu.interface.modelIdentifier))
        self.has_rigid_delays = bool(found.delays) and not restarts_delays(fmu.content)
        if self.has_rigid_delays and layout.start != (own := fmu.experiment.start or 0):
            raise InputError(
                f"The delay() in {fmu.name} is right only if the run starts at {own:g} s. Start it there, or build "
                "the model again with `pycosim build`."
            )
        if nodes := [*found.indicators, *(node for part in zip(*found.delays, strict=True) for node in part)]:
            rows, meanings = as_rows(fmu, found.variables)
            function = compile_function([[found.time], rows], [substitute(nodes, meanings)]).address
        variables = allocate_rows({"variables": (len(found.variables),)}, size)
        needs = {
            "model_indicators": fmu.description.numberOfEventIndicators,
            "relations": len(found.indicators),
            "delays": len(found.delays),
            "completes_steps": self.libraries[0].completes_steps,
        }
        return serve_binary(), Watch(function, layout.plan_reads(found.variables), **variables), needs

    def abandon(self, library: Library) -> None:
        self._instances.abandon(library)

    def before_reset(self) -> None:
        self._instances.renew()

    def after_reset(self) -> None:
        if self._needs_room:
            make_room(self.workspace)

    def reason(self, lane: int) -> str:
        return self._instances.reasons[lane]

    def _own_instances(self, lane: int) -> list[tuple[Library, int]]:
        return [] if self._SHARES_INSTANCES else [(self._homes[lane], int(self.workspace.instances["component"][lane]))]

    def close(self) -> None:
        self._unwatch()
        super().close()
        self._instances.close()
