"""Vehicles by name: a Modelica class, and the values in which each departs from its defaults."""

_STEEL = "Suspension.FMUs.QuarterCar"
_AIR = "Suspension.FMUs.AirCar"

PRESETS: dict[str, tuple[str, dict[str, float]]] = {
    "sedan": (_STEEL, {}),
    "sedan-soft-tire": (_STEEL, {"tireStiffness": 35_000}),
    "compact": (
        _STEEL,
        {"bodyMass": 300, "wheelMass": 30, "stiffness": 40_000, "damping": 1385, "tireStiffness": 22_000},
    ),
    "air-sedan": (_AIR, {}),
    "air-sedan-comfort": (_AIR, {"rideHeight": 0.015, "valve": 1}),
    "air-sedan-sport": (_AIR, {"rideHeight": -0.02, "valve": 0}),
    "air-sedan-off-road": (_AIR, {"rideHeight": 0.04, "valve": 1}),
    "suv": ("Suspension.FMUs.Suv", {}),
    "half-car": ("Suspension.FMUs.HalfCar", {}),
    "full-car": ("Suspension.FMUs.FullCar", {}),
    "air-full-car": ("Suspension.FMUs.AirFullCar", {}),
}
