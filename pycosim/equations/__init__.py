"""The equations of an FMU from OpenModelica: as a graph, differentiated, and compiled to vector code."""

from pycosim.equations.syntax import Untranslatable
from pycosim.equations.translation import Equations, translate
from pycosim.equations.watching import Watched, watched

__all__ = ["Equations", "Untranslatable", "Watched", "translate", "watched"]
