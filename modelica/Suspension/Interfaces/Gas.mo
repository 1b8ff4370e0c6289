within Suspension.Interfaces;
partial model Gas "Mass of well-mixed air in a volume that may vary"
  parameter Units.Volume initialVolume(min=0) = 1e-3 "Volume at the start"
    annotation (Dialog(group="Geometry"));
  parameter Units.Pressure initialPressure(min=-1e5) = 288000 "Initial pressure, gauge"
    annotation (Dialog(group="Air"));
  parameter Units.Temperature ambientTemperature(min=100) = 293.15 "Of the wall, and initially of the air"
    annotation (Dialog(group="Air"));
  final parameter Units.Pressure startPressure = initialPressure + Constants.atmosphere "Initial pressure, absolute";
  final parameter Units.Mass startMass = startPressure*initialVolume/(Constants.gasConstant*ambientTemperature)
    "Initial mass";

  AirPort port "Opening"
    annotation (Placement(transformation(origin={0,-100}, extent={{-10,-10},{10,10}})));
  input Units.Volume volume(nominal=1e-3) = initialVolume "Volume now; a bellows makes it vary"
    annotation (Dialog(group="Geometry"));
  Units.Mass mass(start=startMass, fixed=true, nominal=1e-2, stateSelect=StateSelect.always) "Mass of air";
  Units.Pressure p(start=startPressure, nominal=1e5) "Pressure, absolute";
  Units.Temperature T(start=ambientTemperature, nominal=300) "Temperature";
equation
  assert(volume > 0, "An air chamber was squeezed to nothing: shorten the stroke, or enlarge its volume");
  der(mass) = port.massFlow;
  port.p = p;
  port.T = T;
  annotation (
    Icon(coordinateSystem(extent={{-100,-100},{100,100}}), graphics={
      Rectangle(extent={{-80,-70},{80,70}}, lineColor={0,128,192}, fillColor={200,232,250}, fillPattern=FillPattern.Solid, radius=35),
      Line(points={{0,-70},{0,-100}}, color={0,128,192}),
      Text(extent={{-150,80},{150,120}}, textString="%name", textColor={0,0,255})}),
    Documentation(info="<html>
<p>Holds the mass balance. A chamber adds two equations, which give <code>p</code> and <code>T</code>.</p>
</html>"));
end Gas;
