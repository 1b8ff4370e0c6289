"""Any Modelica model, compiled by OpenModelica: to an FMU, or to a native simulation."""

from pycosim.compiler.build import cached_fmu, check_platform, publish, with_platform
from pycosim.compiler.model import LIBRARY, Model, copy_library
from pycosim.compiler.origin import current

__all__ = ["LIBRARY", "Model", "cached_fmu", "check_platform", "copy_library", "current", "publish", "with_platform"]
