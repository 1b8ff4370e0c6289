"""Runs a block's equations where they are not part of the model's."""

from typing import Annotated

import numpy as np

from pycosim.numerics.jit import Rows, Struct, c_function, call
from pycosim.numerics.jit.lanes import WIDTH
from pycosim.numerics.jit.tiles import address


class CompiledBlock(Struct):
    """But for `settings`, the arrays have a column for each lane that is asked, as `lanes` lists them."""

    function: int
    stride: int
    lanes: Annotated[np.ndarray, np.uint32, 1]
    signals: Rows
    states: Rows
    results: Rows
    settings: Rows
    gathered: Rows  # The settings, by column.


_block = CompiledBlock.at


@c_function
def run_block(place: int, first: int, count: int) -> int:
    b = _block(place)
    for start in range(first - first % WIDTH, first + count, WIDTH):
        for column in range(start, start + WIDTH):
            for j in range(len(b.settings)):
                b.gathered[j, column] = b.settings[j, b.lanes[column]] if 0 <= column - first < count else np.nan
        given = address(b.signals, start), address(b.states, start), address(b.gathered, start)
        call(b.function, (b.stride, *given, address(b.results, start)))
    return 1
