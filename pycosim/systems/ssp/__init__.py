"""Reading System Structure and Parameterization, versions 1 and 2, as a system."""

from pycosim.systems.ssp.files import is_ssp
from pycosim.systems.ssp.reader import open_ssp

__all__ = ["is_ssp", "open_ssp"]
