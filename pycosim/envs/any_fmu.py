"""Any FMU as an env."""

import copy
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Required, TypedDict, Unpack

import numpy as np
from gymnasium.vector import AutoresetMode

from pycosim.control.actions import Action
from pycosim.control.cost import checked_weights
from pycosim.control.objective import FAILURE_REWARD, Objective, Reward, Signals
from pycosim.envs.episodes import Episodes
from pycosim.envs.gym import SingleEnv, VectorEnv, limit_given_to_make
from pycosim.envs.spec import EnvTask, scaled, step_limit
from pycosim.errors import check_known
from pycosim.errors.arguments import checked
from pycosim.fmi.archive import Fmu
from pycosim.solver.batch import Batch
from pycosim.solver.blocks import Block
from pycosim.solver.tuning import tuned
from pycosim.storage.formats import PathLike
from pycosim.systems.fmu_block import FmuBlock, with_fmu_blocks
from pycosim.tables.units import Quantity, quantity
from pycosim.vehicles.draws import Drawn, bounds, draw_parameters, split_draws
from pycosim.vehicles.on_road import periods_in
from pycosim.vehicles.ports import by_variable
from pycosim.vehicles.sensor_settings import Delay, SensorSettings
from pycosim.vehicles.sensors import Sensors
from pycosim.vehicles.source import open_fmu


class FmuSettings(TypedDict, total=False):
    """The keywords of the env. docs/fmus.md explains each."""

    actions: Required[Mapping[str, Drawn]]
    observations: Required[Sequence[str] | Mapping[str, Quantity]]
    reward: Required[Reward]
    period: Required[Quantity]
    start: Quantity
    duration: Quantity | None
    parameters: Mapping[str, Any]
    terminate: Callable[[Signals], Any] | None
    blocks: Sequence[Block | FmuBlock]
    noise: Mapping[str, Quantity]
    delay: Delay
    bias: Mapping[str, Drawn]
    quantisation: Mapping[str, Quantity]
    bandwidth: Mapping[str, Quantity]
    failure_reward: float
    terminal_reward: float | None
    max_episode_steps: int | None
    tolerance: float
    communication_step: Quantity | None
    threads: int | None
    isolated: bool
    engine: str


def _episodes(fmu: Fmu, preset: Mapping[str, float], s: FmuSettings, size: int) -> Episodes:
    fmu, blocks = with_fmu_blocks(fmu, s.get("blocks", ()))
    fmu, drawn = fmu.configured(s.get("parameters", {}))
    parameters = fmu.names("parameter")
    fmu = tuned(fmu.adapted(step=s.get("communication_step")), s["actions"])
    middles, ranges = split_draws(fmu, _drawn_elements(fmu, by_variable(fmu, drawn)))
    period, limit = quantity("period", s["period"], "s"), step_limit(s.get("max_episode_steps"))
    duration, reward = s.get("duration"), s["reward"]
    steps = periods_in(period * (limit or 1000) if duration is None else quantity("duration", duration, "s"), period)
    actions, scales = _each_element(fmu, s["actions"]), _each_element(fmu, scaled(s["observations"]))
    for name in actions:
        check_known("input", name, fmu.names("input"))
    limits = {name: bounds(name, ends, fmu.variables[name].unit) for name, ends in actions.items()}
    for name in limits.keys() & parameters:
        for end in limits[name]:
            fmu.checked({name: end})
    if isinstance(reward, Mapping):
        reward = checked_weights(_each_element(fmu, reward), fmu.variables)
    task = EnvTask(
        period=period,
        steps=min(steps, limit or steps),
        actions={name: Action.between(*ends) for name, ends in limits.items()},
        observations=scales,
        objective=Objective(
            reward, s.get("terminate"), s.get("failure_reward", FAILURE_REWARD), s.get("terminal_reward")
        ),
    )
    sensing = SensorSettings(
        s.get("noise", {}), s.get("delay", 0.0), s.get("bias", {}), s.get("quantisation", {}), s.get("bandwidth", {})
    )
    samples, tap = sensing.sampling(period)
    batch = Batch(
        fmu,
        size,
        start=quantity("start", s.get("start", 0.0), "s"),
        interval=period / max(2, samples),
        samples=max(2, samples),
        tap=tap,
        inputs=actions,
        outputs=[*fmu.names("output"), *actions, *scales, *(reward if isinstance(reward, Mapping) else ())],
        values={**preset, **middles},
        blocks=list(map(copy.copy, blocks)),
        tolerance=s.get("tolerance", 1e-6),
        threads=s.get("threads"),
        isolated=s.get("isolated", False),
        engine=s.get("engine", "auto"),
    )
    found = []
    for end in range(2 if ranges else 1):
        for name, ends in ranges.items():
            batch.set(name, ends[end], 0)
        batch.rehearse(limits)
        found.append(batch.communication_step)
    batch.communication_step = min(found)
    sensors = Sensors(batch, period, sensing, scales, tuple(actions))
    return Episodes(batch, sensors, task, functools.partial(draw_parameters, ranges))


def _drawn_elements(fmu: Fmu, drawn: Mapping[str, Any]) -> dict[str, Drawn]:
    """For an array, one value or range holds for each element. A list, or text with commas, has all of their values."""
    each: dict[str, Drawn] = {}
    for name, value in drawn.items():
        is_whole = isinstance(value, list | np.ndarray) or (isinstance(value, str) and "," in value)
        is_array = fmu.elements([name]) != [name]
        each |= fmu.checked({name: value}) if is_whole and is_array else _each_element(fmu, {name: value})
    return each


def _each_element(fmu: Fmu, settings: Mapping[str, Any]) -> dict[str, Any]:
    """What is said of an array holds for each of its elements that is not named itself."""
    return {
        element: settings.get(element, value) for name, value in settings.items() for element in fmu.elements([name])
    }


@checked
class FmuEnv(SingleEnv):
    """`actions` maps inputs to the ranges that [-1, 1] stands for. docs/fmus.md explains the other keywords."""

    def __init__(self, fmu: PathLike, render_mode: str | None = None, **settings: Unpack[FmuSettings]) -> None:
        settings.setdefault("max_episode_steps", limit_given_to_make())
        super().__init__(functools.partial(_episodes, *open_fmu(fmu), settings), render_mode)


@checked
class FmuVectorEnv(VectorEnv):
    """Many of `FmuEnv`, stepped in one compiled loop."""

    def __init__(
        self,
        fmu: PathLike,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **settings: Unpack[FmuSettings],
    ) -> None:
        super().__init__(functools.partial(_episodes, *open_fmu(fmu), settings), num_envs, autoreset_mode, render_mode)
