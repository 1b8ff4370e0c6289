"""Which engine runs an FMU."""

from pycosim.equations.check import disagreement
from pycosim.fmi.archive import Fmu
from pycosim.solver.engines.binary import BinaryEngine
from pycosim.solver.engines.equations import EquationEngine
from pycosim.solver.engines.local import LocalEngine
from pycosim.solver.engines.system import SystemEngine
from pycosim.solver.layout import Layout

#: What users may ask for. The first takes the equations wherever they can be translated and agree with the binary.
ENGINES = ("auto", "fmu")


def runs_equations(fmu: Fmu, engine: str) -> bool:
    """A system does if all of its members do."""
    return engine == "auto" and not any(leaf.is_cosimulated or disagreement(leaf) for leaf in fmu.leaves)


def local_engine(layout: Layout, size: int, threads: int) -> LocalEngine:
    if layout.fmu.composition:
        return SystemEngine(layout, size, threads, _engine_of_one)
    return _engine_of_one(layout, size, threads)


def _engine_of_one(layout: Layout, size: int, threads: int, copy: int = 0) -> BinaryEngine:
    return (EquationEngine if runs_equations(layout.fmu, layout.engine) else BinaryEngine)(layout, size, threads, copy)
