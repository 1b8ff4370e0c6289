"""The memory that a batch shares with its kernels. A lane is one instance, with its own time and step size."""

from enum import IntEnum
from typing import Annotated

import numpy as np

from pycosim.compiled import Indices, Matrix, Stack, Struct, Vector


class Status(IntEnum):
    RUNNING = 0
    ENDED = 1  # The model asked to stop.
    NOT_FINITE = 2
    BLOCK_NOT_FINITE = 3
    REFUSED = 4  # An FMI call failed. A shorter step may avoid this and the two above.
    BROKEN = 5  # An FMI call failed, and the instance cannot be trusted again.
    STALLED = 6
    INTERRUPTED = 7  # A block raised.
    UNSTARTED = 8


class Job(IntEnum):
    RESET = 0
    ADVANCE = 1
    PROBE = 2  # Evaluate at the trial time and states.
    EVENT = 3  # Handle an event at the trial time and states.


class Kind(IntEnum):
    REAL = 0
    INTEGER = 1
    BOOLEAN = 2


FUNCTIONS = (
    *("Reset", "SetupExperiment", "EnterInitializationMode", "ExitInitializationMode"),
    *("GetReal", "GetInteger", "GetBoolean", "SetReal", "SetInteger", "SetBoolean"),
    *("SetTime", "SetContinuousStates", "GetContinuousStates", "GetDerivatives"),
    *("GetEventIndicators", "CompletedIntegratorStep", "EnterEventMode", "NewDiscreteStates"),
    "EnterContinuousTimeMode",
)
# Addresses. The flag is set when an instance of that library asks to stop.
INSTANCE = np.dtype([(name, np.int64) for name in ("component", "end_flag", *FUNCTIONS)])

LANE = np.dtype(
    [
        ("status", np.int64),
        ("fault", np.int64),  # The worst status met in the current attempt.
        ("selected", np.int64),  # Whether a job other than ADVANCE applies to this lane.
        ("home", np.int64),  # The first lane of its part, and so the first column that the part has in `asked`.
        ("ticks", np.int64),  # Samples since the reset. Sample times come from this count, so they never drift.
        ("row", np.int64),  # The last sample written by the current job.
        ("time", np.float64),
        ("trial_time", np.float64),
        ("end", np.float64),  # Where the current attempt ends.
        ("step", np.float64),  # The step size that error control would like.
        ("longest_step", np.float64),  # The longest that still sees every feature of the drives.
        ("next_knot", np.float64),
        ("next_event", np.float64),
        ("before_event", np.float64),  # A state event lies between these two times.
        ("after_event", np.float64),
        ("crossed", np.int64),  # Whether the last full evaluation lay beyond a state event.
        ("implicit", np.int64),
        ("votes", np.int64),  # Recent steps that spoke for the other method.
        ("explicit_step", np.float64),  # What the explicit method managed before it was left.
        ("attempts", np.int64),  # Attempts since the checkpoint.
        ("checkpoint", np.float64),
    ]
)

# A curve that feeds an input: a spline if it has no knots. `x` is time times rate.
DRIVE = np.dtype(
    [
        *((name, np.int64) for name in ("values", "knots", "count", "cursor", "periodic", "column", "slope_column")),
        ("rate", np.float64),
    ]
)

References = Annotated[np.ndarray, np.uint32, 1]

# The rows of `slopes` beyond the stages.
FIRST, LAST, TIME_SLOPE, CHORD, SCRATCH = 0, 6, 7, 8, 9


class Workspace(Struct):
    instances: Annotated[np.ndarray, INSTANCE, 1]
    lanes: Annotated[np.ndarray, LANE, 1]
    drives: Annotated[np.ndarray, DRIVE, 2]
    replies: Annotated[np.ndarray, np.int32, 2]  # Room for the integers that FMI calls return.
    # Room for lists of lanes, unsigned so that indexing needs no check for negatives. The last goes with `asked`.
    queues: Annotated[np.ndarray, np.uint32, 2]
    group: int
    part_bounds: Indices
    board: Indices  # Where threads find their job and claim its parts.

    # Real variables come first in each group, so that one call serves them all.
    parameter_references: References
    parameter_kinds: Indices
    parameters: Matrix
    input_references: References
    input_kinds: Indices
    held_inputs: int  # How many of the real inputs come before the driven ones.
    real_inputs: int
    inputs: Matrix
    output_references: References
    output_kinds: Indices
    real_outputs: int
    outputs: Matrix
    samples: Stack  # By lane, sample and output.

    interval: float
    longest_step: float
    tolerance: float
    model_states: int  # The blocks' states follow the model's.
    states: Matrix
    trial: Matrix
    slopes: Stack
    nominal: Vector  # From the description, because OpenModelica's FMUs answer 1 for every state.
    lowest: Matrix
    highest: Matrix
    jacobian: Stack
    pivots: Annotated[np.ndarray, np.int64, 2]
    signs: Matrix  # The event indicators at the last accepted point.
    indicators: Matrix

    on_error: int  # int(lane): keeps the FMU's messages, and gives REFUSED or BROKEN.
    on_blocks: int  # int(job, first, count, full), or 0 with no blocks: turns `asked` into `answered`, and gives 1.
    compiled_block: Indices  # A function and its context that evaluate in place of `on_blocks`, or zeros.
    read_references: References
    read_states: Indices  # If the blocks read only states, which. They then need no evaluation of the model.
    write_references: References
    asked: Matrix  # A column a lane: time, the signals read, the blocks' states.
    answered: Matrix  # A column a lane: whether an event is due, the signals written, the states' derivatives.
    exchange: Matrix  # Room for a row a lane.
