"""Modelica suspension models as fast Gymnasium envs, with controllers to match."""

import importlib
import re
from pathlib import Path
from typing import Any

import gymnasium

# The stub lists the public names. They are imported on first use, so `import pycosim` loads neither Numba nor torch.
_STUB = Path(__file__).with_suffix(".pyi").read_text("utf-8")
_HOMES = {name: module for module, name in re.findall(r"(?m)^from (\S+) import (\w+)", _STUB)}
__all__ = [name for name in _HOMES if name != "Sb3VecEnv"]  # Stable-Baselines3 may not be installed.

for _id, _defaults in {"QuarterCar": {}, "FullCar": {"vehicle": "full-car"}}.items():
    gymnasium.register(
        f"pycosim/{_id}-v0",
        entry_point="pycosim.envs.quarter_car:QuarterCarEnv",
        vector_entry_point="pycosim.envs.quarter_car:QuarterCarVectorEnv",
        kwargs=_defaults,
        # The env makes both checks itself, and each wrapper would add to every step.
        order_enforce=False,
        disable_env_checker=True,
    )


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("pycosim")
    if name not in _HOMES:
        raise AttributeError(f"module 'pycosim' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
