"""A batch's instances in worker processes, for FMUs that allow one instance a process, or that may crash or hang.

When one instance takes its worker down, a new worker replays what the others were given since their resets. They go on
as if nothing had happened.
"""

import itertools
import pickle
from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.vector.utils import CloudpickleWrapper

from pycosim.errors import InputError, SimulationError
from pycosim.fmi import watchdog
from pycosim.fmi.child import Child
from pycosim.numerics.curves import Curve
from pycosim.solver.engines.engine import Account
from pycosim.solver.engines.worker import Reply, WorkerJob, asked, returned, serve, take
from pycosim.solver.layout import Layout
from pycosim.solver.workspace import Job, Status, Workspace

MAX_WORKERS = 64

Curves = Mapping[tuple[int, str], tuple[Curve, float]]


class IsolatedEngine:
    """Its workspace mirrors those of the workers, each of which has a range of the lanes."""

    def __init__(self, layout: Layout, size: int, count: int, curves: Curves) -> None:
        watchdog.timeout()
        try:
            plan = pickle.dumps(CloudpickleWrapper(lambda: layout))
        except Exception as error:  # Pickling runs the blocks' own code.
            raise InputError(f"A block cannot be sent to a worker process: {error}. Leave that out of it.") from error
        self.workspace = w = layout.allocate(np.array([0, size]))
        self._accounts = [Account()] * size
        bounds = np.linspace(0, size, count + 1).astype(int).tolist()
        self._workers = [
            _Worker(plan, w, slice(first, last), curves, self._accounts) for first, last in itertools.pairwise(bounds)
        ]

    def run(self, job: int, samples: int) -> bool:
        w = self.workspace
        status = w.status[: len(self._accounts)]
        selected = ((w.status == Status.RUNNING) & (w.paused == 0) if job == Job.ADVANCE else w.selected != 0)[
            : len(status)
        ]
        if job == Job.ADVANCE:
            w.samples[:], w.tapped[:] = w.outputs, w.outputs
        elif job == Job.RESET:
            w.paused[w.selected != 0] = 0
        try:
            for worker in [worker for worker in self._workers if worker.post(job, samples, selected)]:
                worker.collect()
        except BaseException:
            # Replies are still on their way, so nothing that the workers say next could be trusted.
            for worker in self._workers:
                worker.stop()
            status[:] = Status.UNSTARTED
            raise
        return bool(status.any())

    def account(self, lane: int) -> Account:
        return self._accounts[lane]

    def live_instances(self, lane: int) -> None:
        return None

    def lane_memory(self) -> list[np.ndarray]:
        """Only what the workers send back."""
        return [np.moveaxis(rows[..., : len(self._accounts)], -1, 0) for rows in returned(self.workspace, Job.ADVANCE)]

    @property
    def messages(self) -> list[str]:
        return [message for worker in self._workers for message in worker.messages]

    def close(self) -> None:
        for worker in self._workers:
            worker.stop(watchdog.timeout())


class _Worker:
    def __init__(self, plan: bytes, w: Workspace, lanes: slice, curves: Curves, accounts: list[Account]) -> None:
        self._plan, self._w, self._lanes, self._curves, self._accounts = plan, w, lanes, curves, accounts
        self._status = w.status[lanes]
        self._process: Any = None
        self._is_fresh = True
        # The requests since the oldest reset that still matters, and the number of each lane's latest.
        self._history: deque[WorkerJob] = deque()
        self._count, self._resets = 0, np.zeros(len(self._status), int)
        self.messages: list[str] = []
        self._start()

    def post(self, job: int, samples: int, selected: np.ndarray) -> bool:
        """Send its share of a job, and say whether it has any."""
        mask, first = selected[self._lanes].copy(), self._lanes.start
        if not mask.any():
            return False
        curves = {}
        if job == Job.RESET:
            names = {name for _, name in self._curves}
            curves = {(k, name): self._curves[first + k, name] for k in np.flatnonzero(mask).tolist() for name in names}
            self._status[mask] = Status.UNSTARTED
        self._request = WorkerJob(
            job, samples, mask, [a[..., self._lanes].tobytes() for a in asked(self._w, job)], curves
        )
        if self._process is None:
            self._start()
        if not self._is_fresh:
            self._process.send(self._request)
        return True

    def collect(self) -> None:
        request = self._request
        while request.mask.any():
            answer = self._catch_up(request) if self._is_fresh else self._process.receive()
            if isinstance(answer, Reply):
                return self._take(request, answer)
            request = replace(request, mask=request.mask & ~self._bury(answer))
            if request.mask.any():
                self._start()
        return None

    def stop(self, patience: float = 0.0) -> None:
        """With patience, it first frees its instances."""
        if process := self._process:
            self._process = None
            process.stop(0 if self._is_fresh else patience)

    def _start(self) -> None:
        self._process = Child(serve)
        self._is_fresh = True

    def _catch_up(self, request: WorkerJob) -> Reply | watchdog.Fault | None:
        """Bring a new process to where its running lanes are, and then make the request."""
        self._is_fresh = False
        self._process.send((self._plan, len(self._status)))
        running = self._status == Status.RUNNING
        for number, past in enumerate(self._history, start=self._count - len(self._history)):
            if (mask := past.mask & running & (self._resets <= number)).any():
                self._process.send(replace(past, mask=mask))
                if not isinstance(answer := self._process.receive(), Reply):
                    return answer
        self._process.send(request)
        return self._process.receive()

    def _take(self, request: WorkerJob, reply: Reply) -> None:
        mask = request.mask
        take(returned(self._w, request.job), reply.arrays, mask, self._lanes.start)
        for lane, account in reply.accounts.items():
            self._accounts[self._lanes.start + lane] = account
        self.messages = reply.messages
        # A lone lane has no neighbours to bring back.
        if len(mask) > 1:
            self._history.append(request)
            if request.job == Job.RESET:
                self._resets[mask] = self._count
            self._count += 1
            if request.job == Job.RESET:
                oldest = self._resets[self._status == Status.RUNNING].min(initial=self._count)
                while len(self._history) > self._count - oldest:
                    self._history.popleft()

    def _bury(self, fault: watchdog.Fault | None) -> np.ndarray:
        """Stop the lane that took the process down or, if that is not known, all of them. Give those stopped."""
        code, self._process = self._process.stop(watchdog.timeout()), None
        w, lost = self._w, np.ones(len(self._status), bool)
        reason = f"its worker process ended with status {code}. The system may have run out of memory"
        if fault:
            reason = fault.reason
            if fault.lane is None:
                raise SimulationError(f"{fault.fmu} stopped while it was being loaded or closed: {reason}.")
            lost[:] = np.arange(len(lost)) == fault.lane
            w.time[self._lanes][lost] = fault.time
        for lane in self._lanes.start + np.flatnonzero(lost):
            w.status[lane] = w.fault[lane] = Status.LOST
            self._accounts[lane] = Account(reason)
        return lost
