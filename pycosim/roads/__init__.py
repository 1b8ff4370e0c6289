"""Roads: random, shaped and measured, and how rough they are."""

from pycosim.roads.base import Road
from pycosim.roads.catalogue import parse_road

__all__ = ["Road", "parse_road"]
