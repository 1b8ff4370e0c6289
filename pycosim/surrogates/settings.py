"""Which model to fit, and how."""

from dataclasses import dataclass

from pycosim.errors import InputError, check_count, check_known, check_range

REGRESSIONS = ("linear", "linear-velocity", "quadratic", "quadratic-reduced", "berg", "polynomial")
MODELS = (*REGRESSIONS, "fnn", "pinn", "pehn", "dynamic", "modelica")


@dataclass(frozen=True)
class Settings:
    model: str = "dynamic"
    seed: int = 0
    effort: float = 1.0  # Scales the number of iterations.
    exponent: float | None = None  # Of pehn's gas. None makes it an output of the second network.
    noise: float = 0.0  # On P0 and V0, as in the paper's Table 4.

    def __post_init__(self) -> None:
        check_known("model", self.model, MODELS)
        check_count("seed", self.seed, 0, 2**32)
        check_range("effort", self.effort, 0.01, 100)
        if self.exponent is not None:
            check_range("exponent", self.exponent, 1, 1.67)
            if self.model != "pehn":
                raise InputError(f"Only pehn has an exponent, and the model is {self.model}. Leave it out.")
