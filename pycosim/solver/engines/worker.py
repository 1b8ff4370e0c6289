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
from pycosim.solver.engines.binary import Account, Instances
from pycosim.solver.workspace import FIRST, Job, Status, Workspace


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
        return [w.inputs, w.parameters, w.lanes["communication_step"]]
    return [w.inputs] if job == Job.ADVANCE else [w.inputs, w.trial, w.lanes["trial_time"]]


def returned(w: Workspace, job: int) -> list[np.ndarray]:
    """What it changes, of all that a batch shows."""
    own = [w.samples] if job == Job.ADVANCE else [w.trial, w.slopes[:, FIRST]]
    # As words, because NumPy is slow to copy records.
    return [w.lanes.view(np.int64).reshape(len(w.lanes), -1), w.outputs, w.states, *own]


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
        # One lane at a time, so that a crash has one suspect.
        instances = Instances(layout, size, threads=1, group=1)
        while True:
            request = pickle.load(sys.stdin.buffer)
            curves.update(request.curves)
            for (lane, name), (curve, rate) in request.curves.items():
                layout.drive(instances.workspace, lane, name, curve, rate)
            send(_do(instances, request))
    except (InputError, SimulationError) as error:
        send(error)
    except (EOFError, BrokenPipeError):
        os._exit(0)


def _do(instances: Instances, request: Request) -> Reply:
    w, mask = instances.workspace, request.mask
    for array, content in zip(asked(w, request.job), request.arrays, strict=True):
        array[mask] = np.frombuffer(content).reshape(array.shape)[mask]
    w.lanes["selected"] = mask
    if request.job == Job.ADVANCE:
        w.lanes["status"][~mask] = Status.UNSTARTED
    instances.run(request.job, request.samples)
    accounts = {lane: instances.account(lane) for lane in np.flatnonzero(mask & (w.lanes["fault"] != 0)).tolist()}
    return Reply([array.tobytes() for array in returned(w, request.job)], accounts, instances.messages)
