"""The memory that a batch shares with its kernels. A lane is one instance, with its own time and step size."""

from enum import IntEnum
from typing import Annotated

import numpy as np

from pycosim.numerics.jit import Indices, Pages, Row, Rows, Struct, Vector


class Status(IntEnum):
    RUNNING = 0
    ENDED = 1  # The model asked to stop.
    NOT_FINITE = 2
    BLOCK_NOT_FINITE = 3
    REFUSED = 4  # The model refused a point. A shorter step may avoid this and the two above.
    BROKEN = 5  # An FMI call failed, and the instance cannot be trusted again.
    STALLED = 6
    CHATTERING = 7
    ENDLESS_EVENTS = 8
    INTERRUPTED = 9  # A block raised.
    UNSTARTED = 10
    LOST = 11  # The FMU crashed or hung, and its worker process is gone.


class Job(IntEnum):
    """What Python asks of the solver, and the solver of its blocks. The first two apply to every running lane."""

    ADVANCE = 0
    CONTINUE = 1  # Go on with an advance that has stopped to let Python look for Ctrl-C.
    RESET = 2
    PROBE = 3  # Evaluate at the trial time and states. A Co-Simulation FMU steps there.
    EVENT = 4  # Handle an event at the trial time and states.
    ACCEPT = 5  # Take the point last probed as the end of a step.


class Request(IntEnum):
    """What the stepper asks of an engine, of the blocks, or of the kernel for Co-Simulation."""

    START = 0
    READ = 1  # Fill `signals` at the trial point.
    EVALUATE = 2
    COMPLETE = 3  # The point last evaluated is accepted. Mark in `eventful` the lanes that now want an event.
    EVENT = 4  # Handle an event at the point last evaluated, and leave the new states in `trial`.
    COMMUNICATE = 5
    ADVANCE = 6
    PROBE = 7
    # A start in pieces, for a system's members.
    ENTER = 8  # Go into Initialization Mode.
    EXCHANGE = 9  # Set the inputs, and fill `signals`.
    LEAVE = 10
    SETTLE = 11  # Set the inputs, and handle the first event.


class Point(IntEnum):
    """Why the model is evaluated. At all but a stage, its outputs and indicators are wanted too."""

    STAGE = 0
    END = 1
    PROBE = 2  # From here on, held inputs may have changed.
    START = 3  # Relations may change their values.


class Phase(IntEnum):
    """How far an instance has come."""

    ABSENT = 0
    FRESH = 1
    FAILED = 2  # It has had an error, or has not finished its initialisation.
    RUNNING = 3
    ENDED = 4  # It has asked to stop.


class Glance(IntEnum):
    """Whether a Co-Simulation FMU takes tiny extra steps, to show what depends at once on its inputs."""

    NONE = 0
    FULL = 1
    BLIND = 2  # With its inputs left as they are, which shows whether the step itself does harm.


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
# `configure` is int(lane, whether in Initialization Mode): it sets text and structural parameters, and gives a reply.
INSTANCE = np.dtype([(name, np.int64) for name in ("component", "end_flag", "configure", "phase", *FUNCTIONS)])

# Variables of one type that one call reads or writes, with a SLOT for each number that the call passes.
RUN = np.dtype(
    [(name, np.int64) for name in ("sets", "form", "width", "first_reference", "references", "first_slot", "slots")]
)
# Our column holds the FMU's value times scale plus offset. An element that has no column keeps its start.
SLOT = np.dtype([("column", np.int64), *((name, np.float64) for name in ("scale", "offset", "start"))])

References = Annotated[np.ndarray, np.uint32, 1]
Table = Annotated[np.ndarray, np.int64, 2]

# The addresses in `links`. These kernels are compiled apart, since Numba optimises a callee again in each caller.
LINKS = SELF, ENGINE, CONTEXT, BLOCKS, COSIMULATION, TRANSFER = range(6)
# The rows of `slopes` beyond the stages.
FIRST, LAST, TIME_SLOPE, CHORD, SCRATCH = 0, 6, 7, 8, 9
# The rows of `queues`. Each kernel that lists lanes has its own.
QUEUES = BLOCK_QUEUE, ASKED_QUEUE, COSIMULATION_QUEUE, DUE_QUEUE = range(4)
# The fields of `trails`, which `kernels.delays` names.
TRAIL = range(6)


class Workspace(Struct):
    stride: int  # The bytes between the rows of every array of lanes.
    group: int  # The lanes that go through each stage together.
    part_bounds: Indices
    board: Indices  # Where threads find their job and claim its parts.
    links: Indices
    tape: Indices  # A function that records the steps, and its memory, or zeros.
    queues: Annotated[np.ndarray, np.uint32, 2]  # Unsigned, so that indexing needs no check for negatives.

    present: Row  # Zero for the lanes that only fill the last tile.
    paused: Row
    status: Row
    fault: Row  # The worst status met in the current attempt.
    # Masks: the lanes that a job applies to, that take the current step, and that need something after it.
    selected: Row
    stepping: Row
    bracketing: Row
    restarting: Row
    eventful: Row
    marking: Row

    start: float  # The time of a lane that has just been reset.
    interval: float
    tap: float  # How long after its start an advance fills `tapped`, or infinity.
    ticks: Row  # Samples since the reset. Sample times come from this count, so they never drift.
    row: Row  # The last sample written by the current advance.
    next_tap: Row
    parameters: Rows  # And start values.
    state_slots: Annotated[np.ndarray, SLOT, 1]  # By state, where its start value is. Empty if none is given.
    inputs: Rows
    trial_outputs: Rows
    outputs: Rows
    samples: Pages
    tapped: Rows

    tolerance: float
    time_share: float  # No step is longer than this share of the time so far.
    model_states: int  # The blocks' states follow the model's.
    nominal: Vector  # From the description, because OpenModelica's FMUs answer 1 for every state.
    margins: Vector  # By how much each state's range starts out wider, on either side.
    time: Row
    states: Rows
    trial_time: Row
    trial: Rows
    slopes: Pages
    lowest: Rows
    highest: Rows
    end: Row  # Where the current attempt ends.
    step: Row  # The step size that error control would like.
    attempts: Row  # Since the checkpoint.
    checkpoint: Row
    implicit: Row
    votes: Row  # Recent steps that spoke for the other method.
    explicit_step: Row  # What the explicit method managed before it was left.
    jacobians: Annotated[np.ndarray, np.float64, 3]  # By lane, with a spare row for a right side.
    pivots: Table

    drive_columns: Table  # For each drive, the input for its value, and that for its slope or -1.
    drives: Pages  # By drive and by the fields of `kernels.drives`.
    drive_step: Row  # The longest step that still sees every feature of the drives.
    next_knot: Row

    # `indicators` has a row for each switch, whose sign makes events, then for each delayed value, delay and kink.
    switches: int
    delays: int
    kinks: int
    looks_ahead: int  # Whether the model or a block has a switch or a delay.
    remembers: int  # Whether the model or a block has a delay.
    indicators: Rows
    accepted: Rows  # The indicators at the last accepted point.
    rates: Rows  # How fast they changed in the last step.
    least: Rows
    greatest: Rows
    last_step: Row
    wary_step: Row  # The longest next step in which no switch can pass unseen, and delays stay accurate.
    crossed: Row  # Whether the last point evaluated lay beyond a state event.
    next_event: Row
    before_event: Row  # A state event lies between these two times.
    after_event: Row
    events: Row  # State events since `events_start`.
    events_start: Row
    jump_time: Row  # When an event last changed a state.
    jump_gap: Row  # The time between the last two such events, and the longest so far.
    longest_gap: Row
    jump_counts: Rows  # For each switch, how many jumps in a row have found it at zero, with its sign.
    marks: Annotated[np.ndarray, np.float64, 3]  # By lane and delay, a ring of the times at which its value bent.
    trails: Pages  # By delay, how far that ring is filled, and how the value last moved.

    instances: Annotated[np.ndarray, INSTANCE, 1]
    instance_of: Indices  # By lane.
    passes: Row  # How often a lane has entered or left the FMU's code, so odd while that runs.
    on_error: int  # int(lane, reply): keeps the FMU's messages, and gives REFUSED or BROKEN.
    completes_steps: int  # Whether the engine needs to hear of accepted steps.
    model_indicators: int  # The first switches are the FMU's own event indicators.
    replies: Annotated[np.ndarray, np.int32, 2]  # By lane, room for the integers that FMI calls return.
    packed: Annotated[np.ndarray, np.float64, 2]  # By tile, room for a lane's numbers side by side, as FMI has them.
    # Plain variables are continuous doubles that need no conversion. Their columns come first, so that one call
    # serves them all. The others go through runs.
    runs: Annotated[np.ndarray, RUN, 1]  # The other fields with runs list numbers of these.
    references: References
    slots: Annotated[np.ndarray, SLOT, 1]
    accessors: Table  # By instance, the address of each run's function.
    parameter_runs: Indices
    plain_inputs: References
    held_inputs: int  # How many of the plain inputs come before the driven ones.
    continuous_runs: Indices
    discrete_runs: Indices
    plain_outputs: References
    output_runs: Indices

    on_blocks: int  # int(job, first, count, full), or 0 with no blocks: turns `asked` into `answered`, and gives 1.
    compiled_blocks: Table  # For each block, a function that evaluates it and its context, or zeros.
    python_blocks: int  # Whether any has none.
    blocks_listen: int  # Whether any needs to hear of accepted steps.
    read_runs: Indices
    read_states: Indices  # If the blocks read only states, which. They then need no evaluation of the model.
    intercepts: Table  # Pairs of a signal read and the input column that has it.
    write_runs: Indices
    signals: Rows  # What the blocks read,
    written: Rows  # and what they write, followed by the derivatives of their states.
    # The lanes that are asked together take adjacent columns of these.
    asked: Rows  # Time, the signals, the blocks' states.
    answered: Rows  # Whether an event is due, the longest next step, and each block's results.
    answer_rows: Indices  # Where in `answered` each row of `written` is.
    culprit: Row  # The row of `answered` that was last not finite.

    cosimulated: int  # Whether the FMU steps itself.
    splits_steps: int  # Whether it may be given steps of any length.
    communication_step: Row  # Infinite if nothing is co-simulated.
    communications: Row  # Whole such steps since the reset.
    next_communication: Row
    shows_inputs: int  # Whether anything that is read may depend at once on an input.
    takes_glances: int  # Whether it may, which `glances` does not say of an FMU beside others.
    glances: Row
    clock: Row  # Its own time, which glances put ahead of the lane's.
    given_inputs: Rows  # Those that it has.
    previous_inputs: Rows  # Those of the last probe.
    accepted_inputs: Rows  # In a member of a system, those at the end of the system's last step.
    ramped: int  # Whether the blocks answer only at communication points, and straight lines stand in between.
    ramps: Pages  # The last answers, and their slopes.
    ramp_time: Row  # When the blocks last answered.
