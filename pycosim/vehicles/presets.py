"""Vehicles by name: a Modelica class, and the values in which each departs from its defaults."""

_LINEAR = "Suspension.FMUs.QuarterCar"

PRESETS: dict[str, tuple[str, dict[str, float]]] = {
    "sedan": (_LINEAR, {}),
    "sedan-soft-tire": (_LINEAR, {"tireStiffness": 35_000}),
    "compact": (
        _LINEAR,
        {"bodyMass": 300, "wheelMass": 30, "stiffness": 40_000, "damping": 1385, "tireStiffness": 22_000},
    ),
}
