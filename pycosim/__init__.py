"""Modelica suspension models as fast Gymnasium envs, with controllers to match."""

import importlib
from typing import Any

import gymnasium

from pycosim.errors import InputError, SimulationError

# Names are imported on first use, so that `import pycosim` loads neither Numba nor torch.
_HOMES = {
    "ride": "workflows.ride",
    "train": "workflows.train",
    "recipe": "learning.recipe",
    "export": "workflows.export",
    "edit": "workflows.edit",
    "library": "workflows.library",
    "build": "workflows.build",
    "verify": "workflows.verify",
    "inspect": "workflows.inspect",
    "simulate": "workflows.simulate",
    "rig": "workflows.rig",
    "fit": "workflows.fit",
    "predict": "workflows.predict",
    "road": "workflows.road",
    "comfort": "workflows.comfort",
    "sweep": "sweeps.sweep",
    "study": "papers.catalogue",
    "FmuEnv": "envs.any_fmu",
    "FmuVectorEnv": "envs.any_fmu",
    "Sb3VecEnv": "envs.sb3",
    "FunctionBlock": "systems.function_block",
    "FmuBlock": "systems.fmu_block",
}
__all__ = ["InputError", "SimulationError", *(name for name in _HOMES if name != "Sb3VecEnv")]

gymnasium.register(
    "pycosim/QuarterCar-v0",
    entry_point="pycosim.envs.quarter_car:QuarterCarEnv",
    vector_entry_point="pycosim.envs.quarter_car:QuarterCarVectorEnv",
    # The env makes both checks itself, and each wrapper would add to every step.
    order_enforce=False,
    disable_env_checker=True,
)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pycosim' has no attribute '{name}'")
    return getattr(importlib.import_module(f"pycosim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
