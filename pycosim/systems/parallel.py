"""Blocks side by side, whose results add up in one input."""

import functools
import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from pycosim.equations.graph import ZERO, Node
from pycosim.equations.native import compile_function
from pycosim.solver.blocks import Block, BlockEquations


def summed(blocks: Iterable[Block]) -> list[Block]:
    """Each of these writes one input. Those that write the same one become one block."""
    groups: dict[tuple[str, ...], list[Block]] = {}
    for block in blocks:
        groups.setdefault(block.writes, []).append(block)
    return [_Sum(group) if len(group) > 1 else group[0] for group in groups.values()]


class _Sum(Block):
    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks, self.name, self.writes = blocks, " + ".join(block.name for block in blocks), blocks[0].writes
        self.reads = tuple(name for block in blocks for name in block.reads)
        self.nominals = [nominal for block in blocks for nominal in block.nominals]
        self.cosimulated = [fmu for block in blocks for fmu in block.cosimulated]
        self.has_equations = all(block.has_equations for block in blocks)
        self.setting_count = sum(block.setting_count for block in blocks)
        counts = zip(*((len(block.reads), block.size, block.setting_count) for block in blocks), strict=True)
        #: Each block, with its rows of the signals, of the states and of the settings.
        self._shares = list(zip(blocks, *map(_slices, counts), strict=True))

    def open(self, lanes: int) -> None:
        self._compiled = {}
        for block, _, _, settings in self._shares:
            block.engine, block.start, block.settings = self.engine, self.start, self.settings[settings]
            block.open(lanes)
            if block.has_equations and not self.has_equations:
                *arguments, nodes = BlockEquations.of(block)
                self._compiled[block] = compile_function(arguments, [nodes])
        self.listens = any(block.listens for block in self._blocks)
        self.has_delay = any(block.has_delay for block in self._blocks)

    def close(self) -> None:
        for block in self._blocks:
            block.close()

    def equations(self, signals: Sequence[Node], states: Sequence[Node], settings: Sequence[Node]) -> list[Node]:
        each = [block.equations(signals[a], states[b], settings[c]) for block, a, b, c in self._shares]
        return [sum((own[0] for own in each), ZERO), *(rate for own in each for rate in own[1:])]

    def reset(self, lanes: np.ndarray, signals: np.ndarray, states: np.ndarray) -> None:
        for block, reads, rows, _ in self._shares:
            block.glances = self.glances
            block.reset(lanes, signals[reads], states[rows])

    def evaluate(
        self, lanes: np.ndarray, time: np.ndarray, signals: np.ndarray, states: np.ndarray, results: np.ndarray
    ) -> None:
        results[0] = 0
        for block, reads, rows, _ in self._shares:
            if block.has_equations:
                (own,) = self._compiled[block](signals[reads], states[rows], block.settings[:, lanes])
            else:
                own = np.empty((1 + block.size, len(lanes)))
                block.evaluate(lanes, time, signals[reads], states[rows], own)
            results[0] += own[0]
            results[1:][rows] = own[1:]

    def has_event(self, lanes: np.ndarray) -> np.ndarray | bool:
        return functools.reduce(np.logical_or, (block.has_event(lanes) for block in self._blocks))

    def handle_event(self, lanes: np.ndarray, states: np.ndarray) -> None:
        for block, _, rows, _ in self._shares:
            block.handle_event(lanes, states[rows])

    def accept(self, lanes: np.ndarray) -> tuple[np.ndarray | bool, np.ndarray | float]:
        due, longest = zip(*(block.accept(lanes) for block in self._blocks), strict=True)
        return functools.reduce(np.logical_or, due), functools.reduce(np.minimum, longest)

    def complaint(self, lane: int) -> str:
        return next(filter(None, (block.complaint(lane) for block in self._blocks)), "")


def _slices(counts: Iterable[int]) -> list[slice]:
    return list(itertools.starmap(slice, itertools.pairwise(itertools.accumulate(counts, initial=0))))
