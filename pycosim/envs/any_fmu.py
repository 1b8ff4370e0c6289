"""Any FMU as an env."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gymnasium.vector import AutoresetMode

from pycosim.control.cost import checked_weights
from pycosim.control.policy import Action
from pycosim.envs.episodes import Episodes
from pycosim.envs.gym import SingleEnv, VectorEnv
from pycosim.envs.spec import Drawn, Reward, Signals, Task, bounds, scaled, split_draws, timing
from pycosim.errors import check_known
from pycosim.fmi.archive import Fmu
from pycosim.solver.batch import Batch
from pycosim.solver.blocks import Block
from pycosim.storage.formats import PathLike
from pycosim.systems.fmu_block import attached_blocks
from pycosim.tables.units import Quantity
from pycosim.vehicles.source import open_fmu


def _episodes(
    size: int,
    source: PathLike,
    *,
    actions: Mapping[str, tuple[Quantity, Quantity]],
    observations: Sequence[str] | Mapping[str, float],
    reward: Reward,
    period: Quantity,
    duration: Quantity | None = None,
    parameters: Mapping[str, Drawn] = {},
    terminate: Callable[[Signals], Any] | None = None,
    blocks: Sequence[Block] = (),
    noise: Mapping[str, Quantity] = {},
    delay: Quantity = 0.0,
    failure_reward: float = Task.failure_reward,
    tolerance: float = 1e-6,
    communication_step: Quantity | None = None,
    threads: int | None = None,
    isolated: bool = False,
) -> Episodes:
    fmu, preset = open_fmu(source)
    fmu = fmu.adapted(step=communication_step)
    middles, ranges = split_draws(fmu, parameters)
    period, steps = timing(period, period if duration is None else duration)
    actions, scales = _each_element(fmu, actions), _each_element(fmu, scaled(observations))
    for name in actions:
        check_known("input", name, fmu.names("input"))
    limits = {name: bounds(name, ends, fmu.variables[name].unit) for name, ends in actions.items()}
    if isinstance(reward, Mapping):
        reward = checked_weights(_each_element(fmu, reward), fmu.variables)
    task = Task(
        period=period,
        steps=1000 if duration is None else steps,
        actions={name: Action.between(*ends) for name, ends in limits.items()},
        observations=scales,
        reward=reward,
        terminate=terminate,
        ranges=ranges,
        noise=noise,
        delay=delay,
        failure_reward=failure_reward,
    )
    batch = Batch(
        fmu,
        size,
        interval=period / 2,
        samples=2,
        inputs=actions,
        outputs=[*fmu.names("output"), *actions, *scales, *(reward if isinstance(reward, Mapping) else ())],
        values=preset | middles,
        blocks=[*map(copy.copy, blocks), *attached_blocks(fmu)],
        tolerance=tolerance,
        threads=threads,
        isolated=isolated,
    )
    found = []
    for end in range(2 if ranges else 1):
        for name, ends in ranges.items():
            batch.set(name, ends[end], 0)
        batch.rehearse(limits)
        found.append(batch.communication_step)
    batch.communication_step = min(found)
    return Episodes(batch, task, task.draw_parameters)


def _each_element(fmu: Fmu, settings: Mapping[str, Any]) -> dict[str, Any]:
    """What is said of an array holds for each of its elements."""
    return {element: value for name, value in settings.items() for element in fmu.elements([name])}


class FmuEnv(SingleEnv):
    """`actions` maps inputs to the ranges that [-1, 1] stands for. docs/fmus.md explains the other keywords."""

    def __init__(self, fmu: PathLike, **settings: Any) -> None:
        super().__init__(_episodes(1, fmu, **settings))


class FmuVectorEnv(VectorEnv):
    """Many of `FmuEnv`, stepped in one compiled loop."""

    def __init__(
        self,
        fmu: PathLike,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **settings: Any,
    ) -> None:
        super().__init__(_episodes(num_envs, fmu, **settings), autoreset_mode)
