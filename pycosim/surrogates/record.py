"""A calibrated spring as Modelica."""

from pycosim.vehicles.parts.fitted import Calibrated


def modelica_record(spring: Calibrated) -> str:
    """The package Fitted: a record of the parameters, and the library's spring and car with them."""
    declarations = []
    for name, value in spring.details.items():
        variable = spring.fmu.variables[name]
        trust = "not determined by the logs" if name in spring.undetermined else f"+-{spring.uncertainties[name]:.1%}"
        declarations.append(
            f'    parameter Real {name}(unit="{variable.unit}") = {value:.6g} "{variable.description} ({trust})";'
        )
    modifiers = ",\n".join(f"      {name}=fitted.{name}" for name in spring.details)
    lines = ['package Fitted "An air spring, calibrated to rig logs"', '  record Parameters "The calibrated values"']
    lines += [*declarations, "  end Parameters;"]
    for name, base, what in (
        ("Spring", "AirSpring", "The spring on a shaker"),
        ("Car", "AirCar", "The air car with it"),
    ):
        lines += ["", f'  model {name} "{what}"', '    parameter Parameters fitted "The calibrated values";']
        lines += [f"    extends Suspension.FMUs.{base}(\n{modifiers});", f"  end {name};"]
    return "\n".join([*lines, "end Fitted;", ""])
