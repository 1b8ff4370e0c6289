"""A worker process, which does jobs on its own instances until its parent stops sending them."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycosim.numerics.curves import Curve
from pycosim.solver.engines.choice import local_engine
from pycosim.solver.engines.engine import Account, Engine
from pycosim.solver.workspace import LAST, Job, Workspace


@dataclass(frozen=True)
class WorkerJob:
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
        return [w.inputs, w.parameters, w.communication_step, w.glances]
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


def serve(requests: Iterator[Any]) -> Iterator[Reply]:
    """The first request is a pickled layout and a number of lanes."""
    if not (first := next(requests, None)):
        return
    plan, size = first
    layout, curves = pickle.loads(plan)(), {}
    engine = local_engine(layout, size, threads=1)
    try:
        for request in requests:
            curves.update(request.curves)
            for (lane, name), (curve, rate) in request.curves.items():
                layout.drive(engine.workspace, lane, name, curve, rate)
            yield _do(engine, request)
    finally:
        engine.close()


def _do(engine: Engine, request: WorkerJob) -> Reply:
    w, mask = engine.workspace, request.mask
    take(asked(w, request.job), request.arrays, mask)
    w.selected[: len(mask)] = mask
    if request.job == Job.ADVANCE:
        w.paused[: len(mask)] = ~mask
    engine.run(request.job, request.samples)
    accounts = {lane: engine.account(lane) for lane in np.flatnonzero(mask & (w.fault[: len(mask)] != 0)).tolist()}
    return Reply([array[..., : len(mask)].tobytes() for array in returned(w, request.job)], accounts, engine.messages)
