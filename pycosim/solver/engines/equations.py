"""The engine that runs an FMU's own equations on vector instructions. Its binary only initialises each lane."""

import functools
from typing import Any

import numpy as np

from pycosim.equations.native import compile_function
from pycosim.fmi.archive import Fmu
from pycosim.numerics.jit.tiles import allocate_rows
from pycosim.solver.blocks import BlockEquations
from pycosim.solver.engines.binary import BinaryEngine
from pycosim.solver.engines.expressions import Expressions
from pycosim.solver.kernels.block_exchange import serve_blocks
from pycosim.solver.kernels.equations import CompiledModel, serve_equations, serve_resets
from pycosim.solver.layout import Layout
from pycosim.solver.workspace import BLOCKS, Status


class EquationEngine(BinaryEngine):
    _GROUP, _SHARES_INSTANCES = 16, True

    def __init__(self, layout: Layout, size: int, threads: int, copy: int = 0) -> None:
        super().__init__(layout, size, threads, copy)
        if self._coupling.is_in_model:
            self.workspace.links[BLOCKS] = serve_resets()

    def _prepare(self, layout: Layout, size: int) -> tuple[int, Any, dict[str, Any]]:
        wiring = layout.wiring
        blocks = () if wiring.needs_python else tuple(map(BlockEquations.of, wiring.blocks))
        self._coupling.is_in_model = bool(blocks)
        reads = () if wiring.read_states and not blocks else wiring.reads
        ports = layout.input_column, wiring.writes, layout.column, reads
        expressions, addresses = _compiled(layout.fmu, blocks, *map(tuple, ports))
        addresses = addresses | {"reset_blocks": serve_blocks() if blocks else 0}
        shapes = {"initial": (len(expressions.initial),), "constants": (len(expressions.constants),)}
        rows = allocate_rows(shapes | dict.fromkeys(("checks", "failed_checks"), (len(expressions.checks),)), size)
        self.expressions, self.constants = expressions, rows["constants"]
        rows["settings"] = self._coupling.settings
        rows["start_inputs"] = np.array(expressions.start_inputs, np.int64)
        causes, results = len(layout.parameter_column) + len(rows["start_inputs"]), len(layout.fmu.states)
        rows["last_causes"] = np.full((len(self.libraries), 1 + causes), np.nan)
        rows["last_results"] = np.zeros((len(self.libraries), results + len(expressions.initial)))
        fields: dict[str, Any] = {**addresses, **rows}
        model = CompiledModel(**fields, initial_runs=layout.plan_reads(expressions.initial))
        return serve_equations(), model, {"relations": len(expressions.held), "kinks": len(expressions.kinks)}

    def reason(self, lane: int) -> str:
        failed, *numbers = self._context.failed_checks[:, lane].tolist()
        if not failed or self.workspace.fault[lane] != Status.REFUSED:
            return super().reason(lane)
        *earlier, check = self.expressions.asserts[: int(failed)]
        first = sum(len(other.values) for other in earlier)
        return f"an assert failed: {check.message(numbers[first : first + len(check.values)])}"


@functools.lru_cache(maxsize=64)
def _compiled(
    fmu: Fmu, blocks: tuple[BlockEquations, ...], *ports: tuple[str, ...]
) -> tuple[Expressions, dict[str, int]]:
    inputs, written, outputs, reads = ports
    e = Expressions(fmu, inputs, written, outputs, reads, blocks)
    return e, {
        "prepare": compile_function([e.initial_rows, e.settings], [e.prepared]).address,
        "stage": compile_function(e.arguments, [e.derivatives]).address,
        "full": compile_function(e.arguments, [e.derivatives, e.outputs, [*e.indicators, *e.kinks], e.checks]).address,
        "read": compile_function(e.arguments, [e.reads]).address if e.reads else 0,
    }
