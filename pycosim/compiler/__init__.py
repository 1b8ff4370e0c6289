"""Any Modelica model, compiled by OpenModelica: to an FMU, or to a native simulation."""

from pycosim.compiler.build import cached_fmu, current, publish
from pycosim.compiler.model import LIBRARY, Model

__all__ = ["LIBRARY", "Model", "cached_fmu", "current", "publish"]
