"""The learning methods. Each has a package of its name, and a table of that name in a recipe."""

import importlib
from dataclasses import dataclass
from typing import Any

from pycosim.learning.apg.settings import ApgSettings
from pycosim.learning.ppo.settings import PpoSettings
from pycosim.learning.settings import LearnerSettings
from pycosim.learning.td3.settings import Td3Settings


@dataclass(frozen=True)
class Method:
    settings: type[LearnerSettings]
    learner: str  # A `Learner` in the package's learner.py. It is only named here, so that recipes need no torch.


METHODS = {"ppo": Method(PpoSettings, "Ppo"), "td3": Method(Td3Settings, "Td3"), "apg": Method(ApgSettings, "Apg")}


def learner_class(method: str) -> Any:
    return getattr(importlib.import_module(f"pycosim.learning.{method}.learner"), METHODS[method].learner)
