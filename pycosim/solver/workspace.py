"""The memory that a batch shares with its kernels. A lane is one instance, with its own time and step size."""

from enum import IntEnum
from typing import Annotated

import numpy as np

from pycosim.numerics.jit import Indices, Matrix, Stack, Struct, Vector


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
    LOST = 9  # The FMU crashed or hung, and its worker process is gone.


class Job(IntEnum):
    RESET = 0
    ADVANCE = 1
    PROBE = 2  # Evaluate at the trial time and states. A Co-Simulation FMU steps there.
    EVENT = 3  # Handle an event at the trial time and states.


class Task(IntEnum):
    """What the solver asks of the kernel for Co-Simulation."""

    COMMUNICATE = 0
    OBSERVE = 1
    ADVANCE = 2
    PROBE = 3


class Form(IntEnum):
    FLOAT = 0
    SIGNED = 1
    UNSIGNED = 2


# By their names in FMI 2.0.
FUNCTIONS = (
    *("SetTime", "SetContinuousStates", "SetReal", "GetDerivatives", "GetReal", "GetEventIndicators"),
    *("CompletedIntegratorStep", "DoStep", "GetBooleanStatus"),
    *("EnterEventMode", "NewDiscreteStates", "EnterContinuousTimeMode", "GetContinuousStates"),
    *("Reset", "SetupExperiment", "EnterInitializationMode", "ExitInitializationMode"),
)
# Addresses, with 0 for a function not to be called. The flag is set when an instance of that library asks to stop.
INSTANCE = np.dtype([(name, np.int64) for name in ("component", "end_flag", *FUNCTIONS)])

LANE = np.dtype(
    [
        ("status", np.int64),
        ("fault", np.int64),  # The worst status met in the current attempt.
        ("selected", np.int64),  # Whether a job other than ADVANCE applies to this lane.
        ("passes", np.int64),  # How often a job has entered or left this lane, so odd while the FMU may run.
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
        ("communication_step", np.float64),  # Infinite if nothing is co-simulated.
        ("communications", np.int64),  # Whole such steps since the reset.
        ("next_communication", np.float64),
        ("ramp_time", np.float64),  # When the blocks last answered.
    ]
)

# A curve that feeds an input: a spline if it has no knots. `x` is time times rate.
DRIVE = np.dtype(
    [
        *((name, np.int64) for name in ("values", "knots", "count", "cursor", "periodic", "column", "slope_column")),
        ("rate", np.float64),
    ]
)

# Variables of one type that one call reads or writes, with a SLOT for each number that the call passes.
RUN = np.dtype(
    [(name, np.int64) for name in ("sets", "form", "width", "first_reference", "references", "first_slot", "slots")]
)
# Our column holds the FMU's value times scale plus offset. An element that has no column keeps its start.
SLOT = np.dtype([("column", np.int64), *((name, np.float64) for name in ("scale", "offset", "start"))])

References = Annotated[np.ndarray, np.uint32, 1]

# The addresses in `links`. These two kernels are compiled apart, since Numba optimises a callee again in each caller.
SELF, TRANSFER, COSIMULATE = range(3)
# The rows of `slopes` beyond the stages.
FIRST, LAST, TIME_SLOPE, CHORD, SCRATCH = 0, 6, 7, 8, 9


class Workspace(Struct):
    instances: Annotated[np.ndarray, INSTANCE, 1]
    lanes: Annotated[np.ndarray, LANE, 1]
    drives: Annotated[np.ndarray, DRIVE, 2]
    replies: Annotated[np.ndarray, np.int32, 2]  # Room for the integers that FMI calls return.
    # Room for lists of lanes, unsigned so that indexing needs no check for negatives. Row 3 goes with `asked`.
    queues: Annotated[np.ndarray, np.uint32, 2]
    group: int
    part_bounds: Indices
    links: Indices
    board: Indices  # Where threads find their job and claim its parts.

    # Plain variables are continuous doubles that need no conversion. Their columns come first, so that one call
    # serves them all in place. The others go through runs.
    runs: Annotated[np.ndarray, RUN, 1]  # The other fields with runs list numbers of these.
    references: References
    slots: Annotated[np.ndarray, SLOT, 1]
    accessors: Annotated[np.ndarray, np.int64, 2]  # By lane, the address of each run's function.
    buffers: Matrix  # Room for a run's numbers as the FMU has them.
    parameter_runs: Indices
    parameters: Matrix
    plain_inputs: References
    held_inputs: int  # How many of the plain inputs come before the driven ones.
    continuous_runs: Indices
    discrete_runs: Indices
    inputs: Matrix
    plain_outputs: References
    output_runs: Indices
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
    reads: int
    read_runs: Indices
    read_states: Indices  # If the blocks read only states, which. They then need no evaluation of the model.
    intercepts: Annotated[np.ndarray, np.int64, 2]  # Pairs of a signal read and the input column that has it.
    writes: int
    write_runs: Indices
    asked: Matrix  # A column a lane: time, the signals read, the blocks' states.
    answered: Matrix  # A column a lane: whether an event is due, the signals written, the states' derivatives.
    exchange: Matrix  # Room for a row a lane.

    cosimulated: int  # Whether the FMU steps itself.
    splits_steps: int  # Whether it may be given steps of any length.
    previous_inputs: Matrix  # Those of the last probe.
    ramped: int  # Whether the blocks answer only at communication points, and straight lines stand in between.
    ramps: Stack  # By lane: the last answers, and their slopes.
