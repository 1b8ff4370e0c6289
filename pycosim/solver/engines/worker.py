"""A worker process, which does jobs on its own instances until its parent stops sending them."""

import os
import pickle
import signal
import sys
from dataclasses import dataclass

import numpy as np

from pycosim.errors import InputError, SimulationError
from pycosim.fmi import watchdog
from pycosim.numerics.curves import Curve
from pycosim.solver.engines.binary import BinaryEngine
from pycosim.solver.engines.engine import Account, Engine
from pycosim.solver.workspace import LAST, Job, Workspace


@dataclass(frozen=True)
class Request:
    job: int
    samples: int
    mask: np.ndarray  # The lanes that it is for.
    arrays: list[bytes]  # As `asked` lists them.
    curves: dict[tuple[int, str], tuple[Curve, float]]


@dataclass(frozen=True)
class Reply:
    arrays: list[bytes]  # As `returned` lists them.
    accounts: dict[int, Account]
    messages: list[str]


def asked(w: Workspace, job: int) -> list[np.ndarray]:
    """What a job needs."""
    if job == Job.RESET:
        return [w.inputs, w.parameters, w.communication_step]
    return [w.inputs] if job == Job.ADVANCE else [w.inputs, w.trial, w.trial_time]


def returned(w: Workspace, job: int) -> list[np.ndarray]:
    """What it changes, of all that a batch shows."""
    probed = [w.trial, w.slopes[LAST], w.crossed, w.eventful, w.next_event, w.wary_step]
    return [w.status, w.fault, w.time, w.outputs, w.states, *([w.samples, w.tapped] if job == Job.ADVANCE else probed)]


def take(arrays: list[np.ndarray], contents: list[bytes], mask: np.ndarray, first: int = 0) -> None:
    """Put these lanes of what another process sent into arrays, from a lane on."""
    for array, content in zip(arrays, contents, strict=True):
        own = array[..., first : first + len(mask)]
        np.copyto(own, np.frombuffer(content).reshape(own.shape), where=mask)


def serve() -> None:
    # Whatever the FMU prints must stay out of the replies. Ctrl-C is the parent's to handle.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def send(message: object) -> None:
        pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()

    watchdog.enforce(send)
    try:
        plan, size = pickle.load(sys.stdin.buffer)
        layout, curves = pickle.loads(plan), {}
        engine = BinaryEngine(layout, size, threads=1)
        while True:
            request = pickle.load(sys.stdin.buffer)
            curves.update(request.curves)
            for (lane, name), (curve, rate) in request.curves.items():
                layout.drive(engine.workspace, lane, name, curve, rate)
            send(_do(engine, request))
    except (InputError, SimulationError) as error:
        send(error)
    except (EOFError, BrokenPipeError):
        os._exit(0)


def _do(engine: Engine, request: Request) -> Reply:
    w, mask = engine.workspace, request.mask
    take(asked(w, request.job), request.arrays, mask)
    w.selected[: len(mask)] = mask
    if request.job == Job.ADVANCE:
        w.paused[: len(mask)] = ~mask
    engine.run(request.job, request.samples)
    accounts = {lane: engine.account(lane) for lane in np.flatnonzero(mask & (w.fault[: len(mask)] != 0)).tolist()}
    return Reply([array[..., : len(mask)].tobytes() for array in returned(w, request.job)], accounts, engine.messages)
