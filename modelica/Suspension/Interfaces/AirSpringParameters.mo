within Suspension.Interfaces;
partial model AirSpringParameters "The parameters that describe a double-chamber air spring"
  parameter Units.Area area(min=1e-6) = 0.0124 "Effective area at design height"
    annotation (Dialog(group="Geometry"));
  parameter Real areaSlope(unit="m2/m") = -0.005 "Growth of the effective area with compression"
    annotation (Dialog(group="Geometry"));
  parameter Units.Volume mainVolume(min=1e-6) = 1.7e-3 "Volume of the bellows at design height"
    annotation (Dialog(group="Geometry"));
  parameter Units.Volume auxiliaryVolume(min=1e-6) = 1.0e-3 "Volume of the auxiliary chamber"
    annotation (Dialog(group="Geometry"));
  parameter Units.Temperature ambientTemperature(min=100) = 293.15 "Of the walls, and initially of the air"
    annotation (Dialog(group="Air"));
  parameter Units.Time thermalTime(min=1e-6) = 3 "Time constant of heat exchange with the walls"
    annotation (Dialog(group="Air"));
  parameter Units.Conductance conductance = 5e-8 "Sonic conductance of the open valve"
    annotation (Dialog(group="Valve"));
  parameter Units.Time valveLag(min=1e-6) = 0.015 "Time constant of switching"
    annotation (Dialog(group="Valve"));
  parameter Units.Force friction(min=0) = 10 "Sliding friction"
    annotation (Dialog(group="Rubber"));
  parameter Units.Length frictionDistance(min=1e-6) = 0.001 "Travel over which friction builds up"
    annotation (Dialog(group="Rubber"));
  parameter Units.Stiffness rubberStiffness(min=0) = 1500 "Stiffness that the rubber adds in fast motion"
    annotation (Dialog(group="Rubber"));
  parameter Units.Time rubberTime(min=1e-6) = 0.05 "Relaxation time of that stiffness"
    annotation (Dialog(group="Rubber"));
  annotation (
    Documentation(info="<html>
<p>The spring, its FMU and the air car all extend this, so that a parameter has one name and one default.</p>
<p>The defaults are assumptions, since no geometry is published for the spring that they imitate. They were
chosen to give its measured 27 to 34 N/mm and 10 N of friction at 0.288 MPa gauge, 20 mm and 0.4 Hz, with the
valve open.</p>
</html>"));
end AirSpringParameters;
