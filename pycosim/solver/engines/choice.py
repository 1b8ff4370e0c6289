"""Which engine runs an FMU."""

from pycosim.equations.check import disagreement
from pycosim.fmi.archive import Fmu
from pycosim.solver.engines.binary import BinaryEngine
from pycosim.solver.engines.equations import EquationEngine
from pycosim.solver.layout import Layout

#: What users may ask for. The first takes the equations wherever they can be translated and agree with the binary.
ENGINES = ("auto", "fmu")


def runs_equations(fmu: Fmu, engine: str) -> bool:
    return engine == "auto" and not fmu.is_cosimulated and not disagreement(fmu)


def local_engine(layout: Layout, size: int, threads: int) -> BinaryEngine:
    return (EquationEngine if runs_equations(layout.fmu, layout.engine) else BinaryEngine)(layout, size, threads)
