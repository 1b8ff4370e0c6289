"""Which engine runs an FMU."""

from pycosim.equations.check import disagreement
from pycosim.solver.engines.binary import BinaryEngine
from pycosim.solver.engines.equations import EquationEngine
from pycosim.solver.layout import Layout

#: What users may ask for. The first takes the equations wherever they can be translated and agree with the binary.
ENGINES = ("auto", "fmu")


def local_engine(layout: Layout, size: int, threads: int) -> BinaryEngine:
    is_translated = layout.engine == "auto" and not layout.fmu.is_cosimulated and not disagreement(layout.fmu)
    return (EquationEngine if is_translated else BinaryEngine)(layout, size, threads)
