"""The engine that runs an FMU's own equations on vector instructions. Its binary only initialises each lane."""

import functools
from typing import Any

from pycosim.equations.native import compile_function
from pycosim.fmi.archive import Fmu
from pycosim.numerics.jit.tiles import allocate_rows
from pycosim.solver.engines.binary import BinaryEngine
from pycosim.solver.engines.engine import Account
from pycosim.solver.engines.expressions import Expressions
from pycosim.solver.kernels.equations import CompiledModel, serve_equations
from pycosim.solver.layout import Layout
from pycosim.solver.workspace import Status


class EquationEngine(BinaryEngine):
    _GROUP, _SHARES_INSTANCES = 16, True

    def _prepare(self, layout: Layout, size: int) -> tuple[int, Any, dict[str, Any]]:
        reads = () if layout.wiring.read_states else layout.wiring.reads
        ports = layout.input_column, layout.wiring.writes, layout.column, reads
        expressions, addresses = _compiled(layout.fmu, *map(tuple, ports))
        shapes = {"initial": (len(expressions.initial),), "constants": (len(expressions.constants),)}
        rows = allocate_rows(shapes | dict.fromkeys(("checks", "failed_checks"), (len(expressions.checks),)), size)
        self.expressions, self.constants = expressions, rows["constants"]
        model = CompiledModel(**addresses, initial_runs=layout.plan_reads(expressions.initial), **rows)
        return serve_equations(), model, {"relations": len(expressions.held)}

    def account(self, lane: int) -> Account:
        failed, *numbers = self._context.failed_checks[:, lane].tolist()
        if not failed or self.workspace.fault[lane] != Status.REFUSED:
            return super().account(lane)
        *earlier, check = self.expressions.asserts[: int(failed)]
        first = sum(len(other.values) for other in earlier)
        return Account(f"an assert failed: {check.message(numbers[first : first + len(check.values)])}")


@functools.lru_cache(maxsize=64)
def _compiled(fmu: Fmu, *ports: tuple[str, ...]) -> tuple[Expressions, dict[str, int]]:
    e = Expressions(fmu, *ports)
    return e, {
        "prepare": compile_function([e.initial_rows], [e.prepared]).address,
        "stage": compile_function(e.arguments, [e.derivatives]).address,
        "full": compile_function(e.arguments, [e.derivatives, e.outputs, e.indicators, e.checks]).address,
        "read": compile_function(e.arguments, [e.reads]).address if e.reads else 0,
    }
