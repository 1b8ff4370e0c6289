"""Blocks: Python code that is wired to an FMU's variables and solved together with it."""

import ctypes
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pycosim.equations.graph import Node, symbol
from pycosim.equations.native import compile_function
from pycosim.errors import InputError, SimulationError, check_known
from pycosim.fmi.archive import Fmu
from pycosim.numerics.jit.tiles import allocate_rows
from pycosim.solver.kernels.block_equations import CompiledBlock, run_block
from pycosim.solver.kernels.block_exchange import IS_DUE, LONGEST_STEP, RESULTS
from pycosim.solver.workspace import ASKED_QUEUE, Glance, Job, Workspace

_Callback = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_int64] * 4)
_PROBE = int(Job.PROBE)  # A plain int, because it is compared at every stage.


class Block:
    """What the solver asks of a block. Arrays have a row for each signal or state, and a column for each lane.

    Calls come at trial points, in any order of time, so a block keeps all its memory in its states. A block
    that reads an input that it also writes sits in front of that input, and reads what would have gone there.
    """

    name: str
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    nominals: Sequence[float] = ()  # The usual size of each state, or 1 if that is not known.
    cosimulated: Sequence[Fmu] = ()  # The FMUs in it that step themselves. With any, calls come in order of time.
    has_equations = False  # They take the place of `evaluate`. Python then only resets it, so it runs on many threads.
    setting_count = 0
    settings: (
        np.ndarray
    )  # For `equations`, a row for each number that `reset` fixes for a lane. It is set before `open`.
    glances = Glance.NONE  # For those FMUs. The solver says so before each reset.
    engine = "auto"  # That of its host, for any FMU in it.
    start = 0.0  # The time at which its host starts.
    listens = False  # Whether it needs `accept`. `open` may decide this and the next.
    has_delay = False  # Whether it keeps a history of what it reads.

    @property
    def size(self) -> int:
        return len(self.nominals)

    def open(self, lanes: int) -> None:
        """Prepare for a batch of this many lanes."""

    def equations(self, signals: Sequence[Node], states: Sequence[Node], settings: Sequence[Node]) -> list[Node]:
        """If `has_equations`, what `evaluate` would write."""
        raise NotImplementedError

    def close(self) -> None:
        """Release whatever `open` took."""

    def reset(self, lanes: np.ndarray, signals: np.ndarray, states: np.ndarray) -> None:
        """Write the initial states."""

    def evaluate(
        self, lanes: np.ndarray, time: np.ndarray, signals: np.ndarray, states: np.ndarray, results: np.ndarray
    ) -> None:
        """Write the values of `writes`, and after them the derivatives of the states."""
        raise NotImplementedError

    def has_event(self, lanes: np.ndarray) -> np.ndarray | bool:
        """Whether the point last evaluated lies beyond an event of the block's own."""
        return False

    def handle_event(self, lanes: np.ndarray, states: np.ndarray) -> None:
        """Act on any event that is due, and write the new states."""

    def accept(self, lanes: np.ndarray) -> tuple[np.ndarray | bool, np.ndarray | float]:
        """Learn that the point last evaluated ends a step. Say whether an event is due, and the longest next step."""
        return False, math.inf

    def complaint(self, lane: int) -> str:
        """Why it last answered NaN for a lane, if it knows."""
        return ""


class BlockEquations(NamedTuple):
    """Three groups of symbols, and a block's results in terms of them. Those of like blocks are equal."""

    signals: tuple[Node, ...]
    states: tuple[Node, ...]
    settings: tuple[Node, ...]
    results: tuple[Node, ...]

    @staticmethod
    def of(block: Block) -> "BlockEquations":
        counts = {"signal": len(block.reads), "state": block.size, "setting": block.setting_count}
        signals, states, settings = (tuple(symbol(f"{kind} {k}") for k in range(n)) for kind, n in counts.items())
        return BlockEquations(signals, states, settings, tuple(block.equations(signals, states, settings)))


class Wiring:
    """What a list of blocks reads and writes, in the order of their rows."""

    def __init__(self, fmu: Fmu, blocks: Sequence[Block], reads: Sequence[str] = ()) -> None:
        self.blocks = tuple(blocks)
        self.reads = [*(name for block in blocks for name in block.reads), *reads]
        self.writes = [name for block in blocks for name in block.writes]
        _check_wiring(fmu, blocks, self.writes)
        self.intercepted = [name for block in blocks for name in block.writes if name in block.reads]
        states = () if fmu.is_cosimulated else fmu.states
        are_states = not reads and all(name in states and fmu.storages[name].is_plain for name in self.reads)
        self.read_states = [states.index(name) for name in self.reads] if are_states else []
        self.nominals = [nominal for block in blocks for nominal in block.nominals]
        self.size = len(self.nominals)
        self.needs_python = not all(block.has_equations for block in blocks)
        # Each block's results are adjacent, so that it writes straight into the solver's memory.
        ends = np.cumsum([RESULTS, *(len(block.writes) + block.size for block in blocks)]).tolist()
        self.result_rows = [range(first, last) for first, last in itertools.pairwise(ends)]
        splits = [(rows, len(block.writes)) for rows, block in zip(self.result_rows, blocks, strict=True)]
        self.answer_rows = [row for rows, count in splits for row in rows[:count]]
        self.answer_rows += [row for rows, count in splits for row in rows[count:]]


class Coupling:
    """Answers the solver's calls with a list of blocks."""

    def __init__(self, wiring: Wiring, lanes: int) -> None:
        self._wiring, self.blocks = wiring, wiring.blocks
        self._error: BaseException | None = None
        self._callback = _Callback(self._answer)
        self.address = (ctypes.cast(self._callback, ctypes.c_void_p).value or 0) if self.blocks else 0
        self.is_in_model = False  # Whether the engine has made the blocks' equations part of the model's.
        # An idle lane keeps these NaN, which spares a network its work.
        shape = (sum(block.setting_count for block in self.blocks),)
        self.settings, self._gathered = allocate_rows({"settings": shape, "gathered": shape}, lanes).values()
        self.settings[:] = np.nan
        ends = itertools.accumulate((block.setting_count for block in self.blocks), initial=0)
        self._setting_rows = list(itertools.starmap(slice, itertools.pairwise(ends)))
        for block, rows in zip(self.blocks, self._setting_rows, strict=True):
            block.settings = self.settings[rows]
            block.open(lanes)

    def connect(self, w: Workspace) -> None:
        self._lanes, self._culprits, self._glances = w.queues[ASKED_QUEUE], w.culprit, w.glances
        self._asked, self._answered = w.asked[:, : len(self._lanes)], w.answered[:, : len(self._lanes)]
        self._wired, self._compiled = [], []
        read, state = 1, 1 + len(w.signals)
        for k, (block, rows) in enumerate(zip(self.blocks, self._wiring.result_rows, strict=True)):
            signals = self._asked[read : (read := read + len(block.reads))]
            states = self._asked[state : (state := state + block.size)]
            results = self._answered[rows.start : rows.stop]
            if block.has_equations and not self.is_in_model:
                *arguments, nodes = BlockEquations.of(block)
                function = compile_function(arguments, [nodes]).address
                arrays = signals, states, results, block.settings, self._gathered[self._setting_rows[k]]
                self._compiled.append(CompiledBlock(function, w.stride, self._lanes, *arrays))
                w.compiled_blocks[k] = run_block(), self._compiled[-1].address
            self._wired.append((block, signals, states, results))

    def close(self) -> None:
        for block in self.blocks:
            block.close()

    def raise_error(self) -> None:
        """Raise what interrupted the solver. Only Ctrl-C can strike outside the reach of `_answer`."""
        error, self._error = self._error, None
        raise error or KeyboardInterrupt

    def is_bug(self, lane: int) -> bool:
        """Whether the answer that was not finite came with no reason, as from faulty code and not a failed model."""
        return not self._culprit(lane).complaint(lane)

    def blame(self, lane: int) -> str:
        """Name the block whose answer for a lane was not finite."""
        block = self._culprit(lane)
        complaint = block.complaint(lane)
        return f"the block '{block.name}' " + (f"failed: {complaint}" if complaint else "returned NaN or infinity")

    def _culprit(self, lane: int) -> Block:
        return self.blocks[sum(rows.stop <= self._culprits[lane] for rows in self._wiring.result_rows)]

    def _answer(self, job: int, first: int, count: int, full: int) -> int:
        if self._error:
            return 0
        columns = slice(first, first + count)
        lanes = self._lanes[columns]
        due: Any = False
        longest: Any = math.inf
        try:
            for block, signals, states, results in self._wired:
                if job == _PROBE:
                    if not block.has_equations:
                        time = self._asked[0, columns]
                        block.evaluate(lanes, time, signals[:, columns], states[:, columns], results[:, columns])
                    if full:
                        self._answered[IS_DUE, columns] = due = due | block.has_event(lanes)
                elif job == Job.ACCEPT:
                    is_due, step = block.accept(lanes)
                    self._answered[IS_DUE, columns] = due = due | is_due
                    self._answered[LONGEST_STEP, columns] = longest = np.minimum(longest, step)
                elif job == Job.RESET:
                    block.glances = Glance(int(self._glances[lanes[0]]))
                    block.reset(lanes, signals[:, columns], states[:, columns])
                else:
                    block.handle_event(lanes, states[:, columns])
        except Exception as error:
            cause = error if isinstance(error, InputError | SimulationError) else f"{type(error).__name__}: {error}"
            self._error = SimulationError(
                f"The block '{block.name}' failed at t = {self._asked[0, first]:.6g} s: {cause}"
            )
            self._error.__cause__ = error
        except BaseException as error:
            self._error = error
        return self._error is None


def _check_wiring(fmu: Fmu, blocks: Sequence[Block], writes: list[str]) -> None:
    reals = [name for name, variable in fmu.variables.items() if variable.kind == "Real"] if blocks else []
    for block in blocks:
        for name in block.writes:
            check_known("real input", name, [name for name in fmu.names("input") if fmu.variables[name].is_continuous])
        for name in block.reads:
            check_known("real variable", name, reals)
            if name in block.writes:
                continue
            if looped := {name, *fmu.dependencies.get(name, ())}.intersection(writes):
                raise InputError(
                    f"The block '{block.name}' reads {name}, which depends at once on {min(looped)}, which a block "
                    "writes. Break this algebraic loop with a state, such as a first-order lag."
                )
