"""Comfort and health figures of the accelerations at a seat, following ISO 2631-1 and ISO 2631-5."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pycosim.errors import check_known, check_range
from pycosim.metrics.weighting import seat_to_spine, wd, we, weighted, wk
from pycosim.tables.results import Result

#: Each axis's weighting, and its factor k in a seated person's comfort. For a rotation k is in m/rad.
AXES = {"vertical": (wk, 1.0), "longitudinal": (wd, 1.0), "lateral": (wd, 1.0), "roll": (we, 0.63), "pitch": (we, 0.4)}
# Health is judged on the worst translation, after these factors.
_HEALTH_FACTORS = {"vertical": 1.0, "longitudinal": 1.4, "lateral": 1.4}
# ISO 2631-1's bands overlap, so a value may lie in two.
_BANDS = {
    "not uncomfortable": (0, 0.315),
    "a little uncomfortable": (0.315, 0.63),
    "fairly uncomfortable": (0.5, 1),
    "uncomfortable": (0.8, 1.6),
    "very uncomfortable": (1.25, 2.5),
    "extremely uncomfortable": (2, math.inf),
}
_CAUTION_ZONE = (0.45, 0.90)
# Stress per acceleration in MPa s2/m, strength lost a year in MPa, and the Weibull scale and shape of the risk.
_SPINES = {"male": (0.029, 0.052, 1.613, 2.799), "female": (0.025, 0.039, 0.959, 3.709)}


@dataclass(frozen=True)
class Exposure:
    """How much a person rides like this."""

    hours: float = 8.0
    days: float = 240.0
    age: float = 20.0
    years: int = 20
    sex: str = "male"

    def __post_init__(self) -> None:
        check_range("hours", self.hours, 1e-6, 24)
        check_range("days", self.days, 1, 366)
        check_range("age", self.age, 10, 80)
        check_range("years", self.years, 1, 100 - self.age)
        check_known("sex", self.sex, _SPINES)


@dataclass(frozen=True)
class Comfort(Result):
    """Comfort and health at a seat. Accelerations and doses are in m/s2, and the VDV is in m/s^1.75.

    `aw` is ISO 2631-1's total value: the root sum of squares of `axes`, in which roll counts 0.63 m/rad and pitch
    0.4 m/rad. `band` follows from it, and `a8` from the worst translation. All other figures are of the vertical axis.
    """

    duration: float
    rms: float  # Unweighted, about the mean.
    peak: float
    aw: float  # With only a vertical axis, the RMS after the Wk weighting.
    vdv: float
    mtvv: float  # The largest weighted RMS over one second.
    crest_factor: float
    band: str
    a8: float  # The day's exposure, scaled to 8 hours.
    health_zone: str
    shock_dose: float  # Dz, of this record.
    daily_shock_dose: float
    shock_risk_factor: float  # R.
    injury_probability: float
    axes: dict[str, float]  # The weighted RMS of each axis that moves. Those of roll and pitch are in rad/s2.

    def _headline(self) -> str:
        return f"aw={self.aw:.3g} m/s2, {self.band}, over {self.duration:.4g} s"


def assess(
    acceleration: np.ndarray, rate: float, exposure: Exposure | None = None, others: Mapping[str, np.ndarray] = {}
) -> Comfort:
    """Rate evenly sampled vertical acceleration, with that along or about any `others` of the `AXES`.

    Each one's mean, which in a log is gravity and sensor offset, is taken off.
    """
    exposure = exposure or Exposure()
    motion, duration = acceleration - acceleration.mean(), len(acceleration) / rate
    felt, fine_rate = weighted(motion, rate, wk)
    power = felt * felt
    axes = {"vertical": (vertical := math.sqrt(power.mean()))}
    for axis in filter(others.__contains__, AXES):
        axes[axis] = math.sqrt(np.mean(weighted(others[axis] - others[axis].mean(), rate, AXES[axis][0])[0] ** 2))
    aw = math.hypot(*(AXES[axis][1] * value for axis, value in axes.items()))
    second, energy = min(round(fine_rate), len(power)), np.r_[0, np.cumsum(power)]
    a8 = max(factor * axes.get(axis, 0) for axis, factor in _HEALTH_FACTORS.items()) * math.sqrt(exposure.hours / 8)
    dose = shock_dose(weighted(motion, rate, seat_to_spine)[0])
    daily_dose = dose * (exposure.hours * 3600 / duration) ** (1 / 6)
    risk_factor, probability = shock_risk(daily_dose, exposure)
    return Comfort(
        duration=duration,
        rms=float(motion.std()),
        peak=float(np.abs(motion).max()),
        aw=aw,
        vdv=float(np.dot(power, power) / fine_rate) ** 0.25,
        mtvv=math.sqrt((energy[second:] - energy[:-second]).max() / second),
        crest_factor=math.sqrt(power.max()) / vertical if vertical else 0.0,
        band=comfort_band(aw),
        a8=a8,
        health_zone=("below caution", "caution", "above caution")[np.searchsorted(_CAUTION_ZONE, a8)],
        shock_dose=dose,
        daily_shock_dose=daily_dose,
        shock_risk_factor=risk_factor,
        injury_probability=probability,
        axes=axes,
    )


def axes_of(signals: Mapping[str, np.ndarray], rate: float) -> dict[str, np.ndarray]:
    """The acceleration of each axis for which there is a signal such as `rollAcceleration`, or else `rollRate`."""
    found = {}
    for axis in AXES:
        if f"{axis}Acceleration" in signals:
            found[axis] = signals[f"{axis}Acceleration"]
        elif f"{axis}Rate" in signals:
            found[axis] = np.gradient(signals[f"{axis}Rate"], 1 / rate)
    return found


def comfort_band(aw: float) -> str:
    """How a weighted acceleration feels, such as 'a little to fairly uncomfortable'."""
    names = " to ".join(name for name, (low, high) in _BANDS.items() if low <= aw < high)
    return names.replace("a little uncomfortable to", "a little to").replace("very uncomfortable to", "very to")


def shock_dose(spine: np.ndarray) -> float:
    """Dz = 1.07 (sum of A^6)^(1/6), with one peak A for each time that the spine's acceleration is positive."""
    starts = np.flatnonzero(np.diff(spine > 0, prepend=False) & (spine > 0))
    return 1.07 * float(np.sum(np.maximum.reduceat(spine, starts) ** 6)) ** (1 / 6) if len(starts) else 0.0


def shock_risk(daily_dose: float, exposure: Exposure) -> tuple[float, float]:
    """The risk factor R, and the probability of lumbar injury that goes with it."""
    stress, ageing, scale, shape = _SPINES[exposure.sex]
    strength = 6.75 - ageing * (exposure.age + np.arange(exposure.years)) - 9.81 * stress
    factor = float(np.sum(exposure.days * (stress * daily_dose / strength) ** 6)) ** (1 / 6)
    return factor, -math.expm1(-((factor / scale) ** shape))
